//! Ranges of bits and concatenations, which can be read and assigned to.

use super::wide::Integer;
use super::*;
use crate::sema::{BinaryOp, Intrinsic};

/// A place made of bits of other places. It is read as an unsigned integer of `bits` bits.
#[derive(Debug)]
pub(super) struct Field {
    bits: u32,
    /// How many of those it really has.
    length: Reg,
    parts: Parts,
}

#[derive(Debug)]
enum Parts {
    Range {
        whole: Operand,
        lowest: Reg,
        is_reversed: Reg,
    },
    /// The first is the more significant.
    Pair(Operand, Operand),
}

/// A place with the type of its number.
#[derive(Debug)]
struct Operand {
    place: Lvalue,
    ty: TypeId,
    scalar: Scalar,
}

impl Lowering<'_, '_> {
    fn operand(&mut self, expr: ExprId) -> Operand {
        Operand { place: self.place(expr), ty: self.design[expr].ty, scalar: self.scalar_type(expr) }
    }

    fn length_of(&mut self, operand: &Operand) -> Reg {
        match &operand.place {
            Lvalue::Field(field) => field.length,
            _ => self.code.constant(operand.scalar.bits().into()),
        }
    }

    /// Its bits, as an unsigned integer.
    fn bits_of(&mut self, operand: &Operand) -> Integer {
        let words = self.read(&operand.place, operand.ty).into_lanes();
        self.resized(&Integer::new(words, operand.scalar), operand.scalar.bits(), false)
    }

    fn set_bits(&mut self, operand: &Operand, value: &Integer) {
        let value = self.resized(value, operand.scalar.bits(), operand.scalar.is_signed());
        self.write(&operand.place, Value::Lanes(value.words), operand.ty);
    }

    /// The bits from `high` to `low`, which are in reverse order if `high` is the lower.
    pub(super) fn range(&mut self, expr: ExprId, base: ExprId, high: ExprId, low: Option<ExprId>) -> Lvalue {
        let (whole, high) = (self.operand(base), self.scalar(high));
        let low = low.map_or(high, |low| self.scalar(low));
        let [highest, lowest] =
            [Op::MaxUnsigned, Op::MinUnsigned].map(|op| self.code.compute(op, &[high, low]));
        let width = self.length_of(&whole);
        let is_inside = self.code.compute(Op::LessUnsigned, &[highest, width]);
        self.require(is_inside, "a bit beyond the width of its number is selected");
        let (length, is_reversed) = if high == low {
            (self.code.constant(1), Reg::ZERO)
        } else {
            let distance = self.code.compute(Op::Sub64, &[highest, lowest]);
            (
                self.code.with_constant(Op::Add64, distance, 1),
                self.code.compute(Op::LessUnsigned, &[high, low]),
            )
        };
        let parts = Parts::Range { whole, lowest, is_reversed };
        Lvalue::Field(Rc::new(Field { bits: self.scalar_type(expr).bits(), length, parts }))
    }

    pub(super) fn concatenation(&mut self, arguments: &[ExprId]) -> Lvalue {
        let (high, low) = (self.operand(arguments[0]), self.operand(arguments[1]));
        let lengths = [self.length_of(&high), self.length_of(&low)];
        let (bits, length) = (high.scalar.bits() + low.scalar.bits(), self.code.compute(Op::Add64, &lengths));
        Lvalue::Field(Rc::new(Field { bits, length, parts: Parts::Pair(high, low) }))
    }

    pub(super) fn read_field(&mut self, field: &Field) -> Vec<Reg> {
        match &field.parts {
            Parts::Range { whole, lowest, is_reversed } => {
                let all = self.bits_of(whole);
                let moved = self.shifted(false, &all, *lowest);
                self.trimmed(&moved, field, *is_reversed).words
            }
            Parts::Pair(high, low) => {
                let parts = [self.bits_of(high), self.bits_of(low)];
                let [upper, lower] = parts.map(|part| self.resized(&part, field.bits, false));
                let distance = self.length_of(low);
                let upper = self.shifted(true, &upper, distance);
                self.combined(BinaryOp::BitOr, &upper, &lower).words
            }
        }
    }

    pub(super) fn write_field(&mut self, field: &Field, words: Vec<Reg>) {
        let words = words.into_iter().map(|word| self.code.snapshot(word)).collect();
        let value = Integer { words, bits: field.bits, signed: false };
        match &field.parts {
            Parts::Range { whole, lowest, is_reversed } => {
                let (value, bits) = (self.trimmed(&value, field, *is_reversed), whole.scalar.bits());
                let parts = [self.resized(&value, bits, false), self.low_ones(bits, field.length)];
                let [value, mask] = parts.map(|part| self.shifted(true, &part, *lowest));
                let old = self.bits_to_keep(whole);
                let new = self.merged(&old, &value, &mask);
                self.set_bits(whole, &new);
            }
            Parts::Pair(high, low) => {
                let distance = self.length_of(low);
                let upper = self.shifted(false, &value, distance);
                self.set_bits(low, &value);
                self.set_bits(high, &upper);
            }
        }
    }

    /// The value of an assignment of `words` to `field`.
    pub(super) fn cut_to_field(&mut self, field: &Field, words: Vec<Reg>) -> Vec<Reg> {
        self.trimmed(&Integer { words, bits: field.bits, signed: false }, field, Reg::ZERO).words
    }

    /// Filling a new variable range by range is no use of its undefined bits, so they are read through a copy.
    fn bits_to_keep(&mut self, whole: &Operand) -> Integer {
        let Lvalue::Memory(address) = whole.place else { return self.bits_of(whole) };
        let size = self.design.types.size(whole.ty);
        let copy = self.temporary(size);
        self.copy(copy, address, size);
        self.bits_of(&Operand { place: Lvalue::Memory(copy), ..*whole })
    }

    /// The bits of `new` where `mask` is set, and those of `old` elsewhere.
    pub(super) fn merged(&mut self, old: &Integer, new: &Integer, mask: &Integer) -> Integer {
        let word = |at: usize| {
            let mask = mask.words[at];
            let others = self.code.with_constant(Op::Xor, mask, u64::MAX);
            let parts = [[old.words[at], others], [new.words[at], mask]]
                .map(|pair| self.code.compute(Op::And, &pair));
            self.code.compute(Op::Or, &parts)
        };
        Integer { words: (0..old.words.len()).map(word).collect(), ..*old }
    }

    /// As many of the low bits of `a` as `field` has, in reverse order if `is_reversed` is non-zero.
    fn trimmed(&mut self, a: &Integer, field: &Field, is_reversed: Reg) -> Integer {
        let mask = self.low_ones(field.bits, field.length);
        let straight = self.combined(
            BinaryOp::BitAnd,
            &mask,
            &Integer { words: a.words[..mask.words.len()].into(), ..mask },
        );
        if is_reversed == Reg::ZERO {
            return straight;
        }
        // Ranges are rarely reversed, so a run passes over this part.
        let is_known = self.code.value_of(is_reversed).is_some();
        let (result, end) = (
            straight.words.iter().map(|&word| self.new_variable(word)).collect::<Vec<_>>(),
            self.code.label(),
        );
        self.code.jump_if(is_reversed, false, end);
        let words: Vec<_> =
            straight.words.iter().rev().map(|&word| self.code.compute(Op::ReverseBits, &[word])).collect();
        let mirrored = Integer { bits: 64 * words.len() as u32, words, signed: false };
        let all = self.code.constant(mirrored.bits.into());
        let unused = self.code.compute(Op::Sub64, &[all, field.length]);
        let reversed = self.shifted(false, &mirrored, unused).words;
        self.code.assign(&result, &reversed);
        self.code.place(end);
        Integer { words: if is_known { reversed } else { result }, ..straight }
    }

    /// The intrinsics that ask about the bits of one number, range or concatenation.
    pub(super) fn bit_query(&mut self, query: Intrinsic, argument: ExprId) -> Reg {
        let operand = self.operand(argument);
        let (length, bits) = (self.length_of(&operand), self.bits_of(&operand));
        match query {
            Intrinsic::AllSet => {
                let ones = self.low_ones(bits.bits, length);
                self.compared(BinaryOp::Equal, &bits, &ones)
            }
            Intrinsic::Parity => {
                let folded =
                    bits.words.iter().fold(Reg::ZERO, |all, &word| self.code.compute(Op::Xor, &[word, all]));
                let popcount = builtins::math_immediates(crate::sema::Math::Popcount, Scalar::ULong, false);
                let count = self.code.compute_with(Op::Math, &[folded], popcount);
                self.code.with_constant(Op::And, count, 1)
            }
            Intrinsic::LeadingZeros => self.leading_zeros(&bits),
            _ => length,
        }
    }
}
