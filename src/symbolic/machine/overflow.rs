//! Where signed arithmetic leaves its type, which C leaves undefined.

use super::{Machine, Role, State};
use crate::dialect::Language;
use crate::ir::{Instruction, Op, Site, builtins, shows_overflow};
use crate::sema::{Math, Scalar};
use crate::symbolic::term::{Kind, Range, Term, Terms};

/// What a kernel does where a value is not in the range that it must be in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lapse {
    Overflow,
    /// OpenCL C defines it, and C++ does not.
    ShiftOverflow,
    Subscript,
    /// Beyond a private array. It gives any value, so it only excuses a subscript of the port.
    StrayRead,
}

impl Machine<'_> {
    /// Why a proof must rule out this lapse of the present instruction. None if it does no harm.
    pub fn harm_of(&self, lapse: Lapse) -> Option<&'static str> {
        let design = self.routine.subject.design;
        let is_shown = || matches!(self.site, Site::Expr(expr) if shows_overflow(design, expr));
        match lapse {
            Lapse::StrayRead => None,
            Lapse::Subscript => Some("a subscript may be out of range"),
            Lapse::ShiftOverflow if design.language == Language::OpenCl => None,
            _ => is_shown().then_some("it may overflow a signed integer"),
        }
    }

    /// Tells the role of a pure instruction that can overflow.
    pub(super) fn check_overflow(&mut self, role: &mut dyn Role, state: &State, instruction: &Instruction) {
        use Op::*;
        let (op, signed_bits) = (instruction.op, instruction.immediates[0] as u32);
        let is_marked = matches!(op, Add64 | Sub64 | Mul64 | ShlI32 | Shl64 | DivSigned) && signed_bits > 0;
        if !matches!(op, AddI32 | SubI32 | MulI32) && (!is_marked || self.faults_on_overflow) {
            return;
        }
        let [a, b, _] = instruction.operands.map(|register| self.register(state, register));
        let (terms, int) = (&mut *self.terms, Range::of_scalar(Scalar::Int));
        let never = Range { low: 0, high: 0 };
        // An `int` has its exact result, and for the others a truth tells whether they overflow.
        let (value, range, lapse) = match op {
            AddI32 => (terms.add(a, b), int, Lapse::Overflow),
            SubI32 => (terms.subtract(a, b), int, Lapse::Overflow),
            MulI32 => (terms.multiply(a, b), int, Lapse::Overflow),
            ShlI32 | Shl64 => (terms.shift_overflows(a, b, signed_bits), never, Lapse::ShiftOverflow),
            DivSigned => (terms.quotient_overflows(a, b, signed_bits), never, Lapse::Overflow),
            _ => (terms.word_overflows(state.guard, op, a, b), never, Lapse::Overflow),
        };
        if self.faults_on_overflow {
            let fits = terms.is_within(value, range.low, range.high);
            role.require(self, state.guard, fits);
        } else if !range.contains(terms.range(value)) {
            role.expect_within(self, state.guard, value, range, lapse);
        }
    }
}

impl Terms {
    /// Of a sum, difference or product of two `long`s, where `guard` holds.
    fn word_overflows(&mut self, guard: Term, op: Op, a: Term, b: Term) -> Term {
        // A constant comes second, and the order of the others does not matter.
        let is_sorted = op == Op::Sub64 || (self.value(a).is_some(), a) < (self.value(b).is_some(), b);
        let (a, b) = if is_sorted { (a, b) } else { (b, a) };
        let [own, its] = [a, b].map(|it| self.range_given(guard, it));
        let exact = match op {
            Op::Add64 => own.plus(its),
            Op::Sub64 if its.low > i64::MIN => own.plus(Range { low: -its.high, high: -its.low }),
            Op::Sub64 => Range::ALL,
            _ => own.times(its),
        };
        if exact != Range::ALL {
            return Term::ZERO;
        }
        let (result, should_fall) = match op {
            Op::Add64 => (self.add(a, b), self.less(b, Term::ZERO, true)),
            Op::Sub64 => (self.subtract(a, b), self.less(Term::ZERO, b, true)),
            _ => return self.product_overflows(a, b),
        };
        let falls = self.less(result, a, true);
        self.differ(falls, should_fall)
    }

    fn product_overflows(&mut self, a: Term, b: Term) -> Term {
        let fits = match self.value(b).map(|factor| factor as i64) {
            Some(factor @ 1..) => self.is_within(a, i64::MIN / factor, i64::MAX / factor),
            _ => {
                let saturating = builtins::math_immediates(Math::MadSat, Scalar::Long, false);
                let nearest = self.make_within(Kind::Apply(Op::Math, saturating), &[a, b], Range::ALL);
                let product = self.multiply(a, b);
                self.equal(nearest, product)
            }
        };
        self.not(fits)
    }

    fn quotient_overflows(&mut self, a: Term, b: Term, bits: u32) -> Term {
        let [lowest, minus_one] = [u64::MAX << (bits - 1), u64::MAX].map(|word| self.constant(word));
        let (is_lowest, negates) = (self.equal(a, lowest), self.equal(b, minus_one));
        self.and(is_lowest, negates)
    }

    /// C++ may shift a 1 into the sign bit, but none out of it, and no negative number.
    fn shift_overflows(&mut self, a: Term, count: Term, bits: u32) -> Term {
        let (count, ones) = (self.wrap(count, bits.ilog2(), false), self.constant(u64::MAX >> (64 - bits)));
        let most = self.shift_right(ones, count, false);
        let (is_negative, is_large) = (self.less(a, Term::ZERO, true), self.less(most, a, false));
        self.or(is_negative, is_large)
    }
}
