//! The term for the result of each pure instruction.

use super::term::{Kind, Range, Term, Terms};
use crate::ir::word::{self, Function, Meaning};
use crate::ir::{Instruction, Op, builtins};
use crate::sema::{Math, Scalar};

pub fn commutes(op: Op) -> bool {
    op.meaning().is_some_and(|it| matches!(it.function, Function::Add | Function::Mul | Function::Equal))
}

impl Terms {
    /// `op` is that of `instruction`, or the comparison that it jumps on.
    pub fn compute(&mut self, instruction: &Instruction, op: Op, operands: [Term; 3]) -> Term {
        let immediates = if op == instruction.op { instruction.immediates } else { [0; 3] };
        if let [Some(a), Some(b), Some(c)] = operands.map(|it| self.value(it)) {
            return self.constant(Instruction { op, ..*instruction }.evaluate([a, b, c]));
        }
        let op = match (op == Op::Math).then(|| builtins::math_of(immediates)).flatten() {
            Some((Math::MulHi, Scalar::ULong)) => Op::MulHigh64,
            Some((Math::Clz, Scalar::ULong)) => Op::LeadingZeros,
            _ => op,
        };
        let (known, range) = match (op, op.meaning()) {
            (Op::Offset, _) => return self.offset(instruction, operands),
            (_, Some(meaning)) if meaning.operand.is_float() || meaning.result.is_float() => {
                return self.float_operation(op, meaning, operands);
            }
            (_, Some(meaning)) => (self.integer_operation(meaning, operands), Range::ALL),
            (Op::Convert, _) => {
                let (from, to, saturates, _) = builtins::conversion_of(immediates);
                let is_whole = !from.is_float() && !to.is_float() && from.bits() < 64 && to != Scalar::Bool;
                (is_whole.then(|| self.narrow(operands[0], to, saturates)), Range::of_scalar(to))
            }
            (Op::Math, _) => {
                builtins::math_of(immediates).map_or((None, Range::ALL), |(function, scalar)| {
                    let is_narrow = !scalar.is_float() && scalar.bits() <= 32;
                    let range = match function {
                        Math::Ilogb | Math::Upsample | Math::Nan => Range::ALL,
                        Math::Abs | Math::AbsDiff => Range::of_bits(scalar.bits(), false),
                        _ => Range::of_scalar(scalar),
                    };
                    (is_narrow.then(|| self.integer_function(function, scalar, operands)).flatten(), range)
                })
            }
            _ => (None, Range::ALL),
        };
        known.unwrap_or_else(|| self.make_within(Kind::Apply(op, immediates), &operands, range))
    }

    /// The address of a memory access.
    pub fn offset(&mut self, instruction: &Instruction, [pointer, first, second]: [Term; 3]) -> Term {
        let [first_scale, second_scale, bytes] = instruction.immediates.map(|it| it as u64);
        let partial = self.add_scaled(pointer, first, first_scale);
        let whole = self.add_scaled(partial, second, second_scale);
        self.plus(whole, bytes)
    }

    fn cut(&mut self, term: Term, kind: word::Kind) -> Term {
        self.wrap(term, kind.bits(), kind.is_signed())
    }

    fn integer_operation(&mut self, meaning: Meaning, [a, b, c]: [Term; 3]) -> Option<Term> {
        let (kind, signed) = (meaning.operand, meaning.operand.is_signed());
        let result = match meaning.function {
            Function::Move => a,
            Function::Select => {
                let holds = self.truth(a);
                self.choose(holds, b, c)
            }
            Function::SignExtend => self.wrap(a, 64 - (self.value(b)? % 64) as u32, true),
            Function::Add => self.add(a, b),
            Function::Sub => self.subtract(a, b),
            Function::Mul => self.multiply(a, b),
            Function::ShlPair | Function::ShrPair => self.shift_pair(meaning.function, [a, b, c]),
            Function::LowOnes => self.low_ones(a),
            Function::ReverseBits => self.reversed(a),
            Function::MulHigh => {
                self.make_within(Kind::Apply(Op::MulHigh64, [0; 3]), &[a.min(b), a.max(b)], Range::ALL)
            }
            Function::LeadingZeros => {
                let count =
                    self.make_within(Kind::Apply(Op::LeadingZeros, [0; 3]), &[a], Range::of_bits(6, false));
                let (is_set, all) = (self.truth(a), self.constant(64));
                self.choose(is_set, count, all)
            }
            Function::Shl | Function::Shr => {
                let (a, count) = (self.cut(a, kind), self.wrap(b, kind.bits().ilog2(), false));
                match meaning.function {
                    Function::Shl => self.shift_left(a, count),
                    _ => self.shift_right(a, count, signed),
                }
            }
            function => {
                let (a, b) = (self.cut(a, kind), self.cut(b, kind));
                match function {
                    Function::Div => self.quotient(a, b, signed),
                    Function::Rem => self.remainder(a, b, signed),
                    Function::And => self.bitwise(Kind::And, a, b),
                    Function::Or => self.bitwise(Kind::Or, a, b),
                    Function::Xor => self.bitwise(Kind::Xor, a, b),
                    Function::Min | Function::Max => self.extreme(function == Function::Min, a, b, signed),
                    Function::Equal => self.equal(a, b),
                    Function::Less => self.less(a, b, signed),
                    _ => return None,
                }
            }
        };
        Some(self.cut(result, meaning.result))
    }

    fn shift_pair(&mut self, function: Function, [word, neighbour, count]: [Term; 3]) -> Term {
        let (count, last) = (self.wrap(count, 6, false), self.constant(63));
        let rest = self.subtract(last, count);
        let (own, incoming) = if function == Function::ShlPair {
            let half = self.shift_right(neighbour, Term::ONE, false);
            (self.shift_left(word, count), self.shift_right(half, rest, false))
        } else if neighbour == self.shift_right(word, last, true) {
            return self.shift_right(word, count, true);
        } else {
            let double = self.scale(neighbour, 2);
            (self.shift_right(word, count, false), self.shift_left(double, rest))
        };
        self.bitwise(Kind::Or, own, incoming)
    }

    fn low_ones(&mut self, count: Term) -> Term {
        let [ones, width] = [u64::MAX, 64].map(|word| self.constant(word));
        let (has_any, lacks_any) = (self.less(Term::ZERO, count, true), self.less(count, width, true));
        let unused = self.subtract(width, count);
        let some = self.shift_right(ones, unused, false);
        let some = self.choose(lacks_any, some, ones);
        self.choose(has_any, some, Term::ZERO)
    }

    /// Swaps neighbouring bits, then pairs of them, and so on.
    fn reversed(&mut self, word: Term) -> Term {
        (0..6).map(|power| 1 << power).fold(word, |word, width: u64| {
            let [mask, count] = [u64::MAX / ((1 << width) + 1), width].map(|it| self.constant(it));
            let (down, low) = (self.shift_right(word, count, false), self.bitwise(Kind::And, word, mask));
            let (high, up) = (self.bitwise(Kind::And, down, mask), self.shift_left(low, count));
            self.bitwise(Kind::Or, high, up)
        })
    }

    /// The lesser of two words, or the greater.
    pub fn extreme(&mut self, least: bool, a: Term, b: Term, signed: bool) -> Term {
        let (a, b) = (a.min(b), a.max(b));
        let is_less = self.less(a, b, signed);
        if least { self.choose(is_less, a, b) } else { self.choose(is_less, b, a) }
    }

    /// The only identities are those that hold for every operand, NaNs and signed zeros too.
    fn float_operation(&mut self, op: Op, meaning: Meaning, [a, b, _]: [Term; 3]) -> Term {
        let (mut op, mut operands) = (op, [a, b].map(|it| self.cut(it, meaning.operand)));
        let is_double = meaning.operand == word::Kind::F64;
        let scalar = if is_double { Scalar::Double } else { Scalar::Float };
        let multiply = if is_double { Op::MulF64 } else { Op::MulF32 };
        // A power of two whose inverse is a normal number of any type.
        let divisor = self.value(operands[1]).map(|word| builtins::float_from_word(scalar, word));
        let divisor = divisor.filter(|it| it.to_bits() << 12 == 0 && (1e-30..1e30).contains(&it.abs()));
        match (meaning.function, divisor) {
            (Function::Div, Some(divisor)) => {
                (op, operands[1]) = (multiply, self.constant(builtins::float_to_word(scalar, 1.0 / divisor)))
            }
            (Function::Add, _) if operands[0] == operands[1] => {
                (op, operands[1]) = (multiply, self.constant(builtins::float_to_word(scalar, 2.0)))
            }
            _ => {}
        }
        if commutes(op) {
            operands.sort();
        }
        let range = match meaning.function {
            Function::Equal | Function::Less | Function::AtMost => Range::TRUTH,
            _ => Range::of_bits(meaning.result.bits(), meaning.result.is_signed()),
        };
        self.make_within(Kind::Apply(op, [0; 3]), &operands, range)
    }

    /// A signed word as an integer of the type `to`.
    pub fn narrow(&mut self, term: Term, to: Scalar, saturates: bool) -> Term {
        let mut term = term;
        if saturates {
            let range = Range::of_scalar(to);
            let [low, high] =
                [if to.is_signed() { range.low } else { 0 }, range.high].map(|it| self.constant(it as u64));
            let raised = self.extreme(false, term, low, true);
            term = self.extreme(true, raised, high, true);
        }
        self.wrap(term, to.bits(), to.is_signed())
    }

    /// The built-ins on integers of at most 32 bits, which cannot overflow a word.
    fn integer_function(&mut self, function: Math, scalar: Scalar, [a, b, _]: [Term; 3]) -> Option<Term> {
        let (sum, difference, bits) = (self.add(a, b), self.subtract(a, b), scalar.bits());
        Some(match function {
            Math::Abs | Math::AbsDiff => {
                let own = if function == Math::Abs { a } else { difference };
                let (is_negative, negated) = (self.less(own, Term::ZERO, true), self.scale(own, u64::MAX));
                let magnitude = self.choose(is_negative, negated, own);
                self.wrap(magnitude, bits, false)
            }
            Math::AddSat => self.narrow(sum, scalar, true),
            Math::SubSat => self.narrow(difference, scalar, true),
            Math::Hadd | Math::Rhadd => {
                let rounded = self.plus(sum, (function == Math::Rhadd).into());
                self.field(rounded, 1, bits as u8, scalar.is_signed())
            }
            Math::MulHi => {
                let product = self.multiply(a, b);
                self.field(product, bits as u8, bits as u8, scalar.is_signed())
            }
            _ => return None,
        })
    }
}
