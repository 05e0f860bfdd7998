//! The native forms of the probes that guide a check: coverage counters and comparisons.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::host::Context;
use super::translate::{CHECKED, Translator};
use super::values::View;
use crate::interp::Comparison;
use crate::interp::comparison::Probe;
use crate::ir::{Instruction, Kind, Reg};
use crate::sema::Scalar;

impl Translator<'_> {
    pub fn count(&mut self, instruction: &Instruction) {
        let counts = self.field(I64, offset_of!(Context, counts));
        self.increment(counts, instruction.immediates[0] * 8);
    }

    /// Adds 1 to a word in memory.
    pub fn increment(&mut self, address: Value, offset: i32) {
        let (old, one) = (self.cursor.ins().load(I64, CHECKED, address, offset), self.word(1));
        let new = self.cursor.ins().iadd(old, one);
        self.cursor.ins().store(CHECKED, new, address, offset);
    }

    /// As [`Probe::see`].
    pub fn probe_comparison(&mut self, instruction: &Instruction) {
        let (number, [a, b, _]) = (instruction.immediates[0] as usize, instruction.operands);
        let (site, scalar) = self.module.comparisons[number];
        if scalar == Scalar::Half {
            return self.always_slowly();
        }
        let words = [a, b].map(|operand| self.get(operand, View::Word));
        let (probes, done) = (self.field(I64, offset_of!(Context, probes)), self.block(None));
        let field = |offset: usize| (number * size_of::<Probe>() + offset) as i32;
        let store_words = |this: &mut Self, offset: usize| {
            this.cursor.ins().store(CHECKED, words[0], probes, field(offset));
            this.cursor.ins().store(CHECKED, words[1], probes, field(offset + 8));
        };
        store_words(self, offset_of!(Probe, last));
        let outcomes = self.cursor.ins().load(I8, CHECKED, probes, field(offset_of!(Probe, outcomes)));
        if Probe::settles(site) {
            let is_unsettled =
                self.cursor.ins().icmp_imm(IntCC::NotEqual, outcomes, i64::from(Comparison::ALL));
            self.go_on_if(is_unsettled, done);
        }
        let (outcome, rank) = match scalar.is_float() {
            true => self.aside(|this| this.measure_floats([a, b], scalar, done)),
            false => self.measure_integers(words, scalar.is_signed()),
        };
        let outcomes = self.cursor.ins().bor(outcomes, outcome);
        self.cursor.ins().store(CHECKED, outcomes, probes, field(offset_of!(Probe, outcomes)));
        let best = self.cursor.ins().load(I64, CHECKED, probes, field(offset_of!(Probe, rank)));
        let is_nearer = self.cursor.ins().icmp(IntCC::UnsignedLessThan, rank, best);
        self.go_on_if(is_nearer, done);
        store_words(self, offset_of!(Probe, nearest));
        self.cursor.ins().store(CHECKED, rank, probes, field(offset_of!(Probe, rank)));
        self.cursor.ins().jump(done, &[]);
        self.switch_to(done);
    }

    /// Gives the outcome and the rank. With a NaN it goes to `done`.
    fn measure_floats(&mut self, operands: [Reg; 2], scalar: Scalar, done: Block) -> (Value, Value) {
        let kind = if scalar == Scalar::Float { Kind::F32 } else { Kind::F64 };
        let [a, b] = operands.map(|operand| {
            let value = self.get(operand, View::of(kind));
            self.widened(value, kind)
        });
        let is_ordered = self.cursor.ins().fcmp(FloatCC::Ordered, a, b);
        self.go_on_if(is_ordered, done);
        let difference = self.cursor.ins().fsub(a, b);
        let distance = self.cursor.ins().fabs(difference);
        let gap = self.bits_of(distance);
        let [is_less, is_equal] =
            [FloatCC::LessThan, FloatCC::Equal].map(|test| self.cursor.ins().fcmp(test, a, b));
        self.outcome_and_rank(is_less, is_equal, gap)
    }

    fn measure_integers(&mut self, [a, b]: [Value; 2], is_signed: bool) -> (Value, Value) {
        let less = if is_signed { IntCC::SignedLessThan } else { IntCC::UnsignedLessThan };
        let [is_less, is_equal] = [less, IntCC::Equal].map(|test| self.cursor.ins().icmp(test, a, b));
        let (below, above) = (self.cursor.ins().isub(b, a), self.cursor.ins().isub(a, b));
        let gap = self.cursor.ins().select(is_less, below, above);
        self.outcome_and_rank(is_less, is_equal, gap)
    }

    fn outcome_and_rank(&mut self, is_less: Value, is_equal: Value, gap: Value) -> (Value, Value) {
        let [less, equal, greater] = [Comparison::LESS, Comparison::EQUAL, Comparison::GREATER]
            .map(|outcome| self.cursor.ins().iconst(I8, i64::from(outcome)));
        let unequal = self.cursor.ins().select(is_less, less, greater);
        let (rank, equal_rank) = (self.cursor.ins().iadd_imm(gap, -1), self.word(Probe::EQUAL_RANK));
        (
            self.cursor.ins().select(is_equal, equal, unequal),
            self.cursor.ins().select(is_equal, equal_rank, rank),
        )
    }
}
