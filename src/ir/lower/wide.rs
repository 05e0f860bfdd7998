//! Integers of any width, as the operations on 64-bit words that they come to.
//!
//! The instruction set knows nothing of them. So words that are constant fold, and words that
//! nothing reads are dropped: 32 bits at a known place in 512 cost one shift.

use super::*;
use crate::sema::BinaryOp;

#[derive(Clone, Debug)]
pub(super) struct Integer {
    /// The lowest first. The highest is extended by the integer's signedness.
    pub words: Vec<Reg>,
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    pub fn new(words: Vec<Reg>, scalar: Scalar) -> Self {
        Self { words, bits: scalar.bits(), signed: scalar.is_signed() }
    }

    pub fn word(word: Reg, signed: bool) -> Self {
        Self { words: vec![word], bits: 64, signed }
    }

    fn top(&self) -> Reg {
        self.words[self.words.len() - 1]
    }
}

impl Lowering<'_, '_> {
    /// The integer whose bits are the low ones of `words`.
    pub(super) fn wrapped(&mut self, mut words: Vec<Reg>, bits: u32, signed: bool) -> Integer {
        let top = (bits as usize - 1) / 64;
        words.resize(top + 1, Reg::ZERO);
        words[top] = self.wrap(words[top], Scalar::Exact { bits: (bits - 64 * top as u32) as u16, signed });
        Integer { words, bits, signed }
    }

    /// What the words above its highest would hold.
    fn extension(&mut self, a: &Integer) -> Reg {
        if a.signed { self.code.with_constant(Op::ShrI64, a.top(), 63) } else { Reg::ZERO }
    }

    /// 0 or 1.
    pub(super) fn is_negative(&mut self, a: &Integer) -> Reg {
        if a.signed { self.code.compute(Op::LessSigned, &[a.top(), Reg::ZERO]) } else { Reg::ZERO }
    }

    /// Non-zero exactly when one of `words` is.
    pub(super) fn any_set(&mut self, words: &[Reg]) -> Reg {
        words[1..].iter().fold(words[0], |all, &word| self.code.compute(Op::Or, &[all, word]))
    }

    /// Converts it as C converts integers.
    pub(super) fn resized(&mut self, a: &Integer, bits: u32, signed: bool) -> Integer {
        let mut words = a.words.clone();
        words.resize(bits.div_ceil(64) as usize, self.extension(a));
        let holds_all = (bits, signed) == (a.bits, a.signed) || (bits > a.bits && (signed || !a.signed));
        if holds_all { Integer { words, bits, signed } } else { self.wrapped(words, bits, signed) }
    }

    /// A constant of the same type as `like`.
    pub(super) fn small_like(&mut self, like: &Integer, value: i64) -> Integer {
        let word = self.code.constant(value as u64);
        self.resized(&Integer::word(word, true), like.bits, like.signed)
    }

    fn word_by_word(&mut self, op: Op, first: &[Reg], a: &Integer, b: &Integer) -> Integer {
        let pairs = a.words.iter().zip(&b.words);
        let words = pairs.map(|(&a, &b)| self.code.compute(op, &[first, &[a, b]].concat())).collect();
        Integer { words, ..*a }
    }

    /// `a` if `condition` is non-zero, and else `b`.
    pub(super) fn chosen(&mut self, condition: Reg, a: &Integer, b: &Integer) -> Integer {
        self.word_by_word(Op::Select, &[condition], a, b)
    }

    pub(super) fn complemented(&mut self, a: &Integer) -> Integer {
        let ones = self.small_like(a, -1);
        self.word_by_word(Op::Xor, &[], a, &ones)
    }

    pub(super) fn negated(&mut self, a: &Integer) -> Integer {
        let zero = self.small_like(a, 0);
        self.combined(BinaryOp::Subtract, &zero, a)
    }

    /// Its absolute value, unsigned.
    pub(super) fn magnitude(&mut self, a: &Integer) -> Integer {
        let (is_negative, negated) = (self.is_negative(a), self.negated(a));
        let absolute = self.chosen(is_negative, &negated, a);
        self.resized(&absolute, a.bits, false)
    }

    /// Any operator but a shift, a comparison, `&&` or `||`, on operands of one type.
    pub(super) fn combined(&mut self, op: BinaryOp, a: &Integer, b: &Integer) -> Integer {
        if let ([x], [y]) = (&a.words[..], &b.words[..]) {
            let scalar = Scalar::Exact { bits: a.bits as u16, signed: a.signed };
            return Integer::new(vec![self.arithmetic(op, scalar, *x, *y)], scalar);
        }
        let words = match op {
            BinaryOp::Add | BinaryOp::Subtract => self.carried(op == BinaryOp::Add, &a.words, &b.words),
            BinaryOp::Multiply => self.product(&a.words, &b.words),
            BinaryOp::Divide | BinaryOp::Remainder => self.divided(op == BinaryOp::Divide, a, b).words,
            BinaryOp::BitAnd => return self.word_by_word(Op::And, &[], a, b),
            BinaryOp::BitOr => return self.word_by_word(Op::Or, &[], a, b),
            _ => return self.word_by_word(Op::Xor, &[], a, b),
        };
        self.wrapped(words, a.bits, a.signed)
    }

    /// The sum or the difference.
    fn carried(&mut self, adds: bool, a: &[Reg], b: &[Reg]) -> Vec<Reg> {
        let mut carry = Reg::ZERO;
        let word = |(&x, &y): (&Reg, &Reg)| {
            let (mut result, terms) = (x, [y, std::mem::replace(&mut carry, Reg::ZERO)]);
            for term in terms.into_iter().filter(|&term| term != Reg::ZERO) {
                let next = self.code.compute(if adds { Op::Add64 } else { Op::Sub64 }, &[result, term]);
                let wrapped = self.code.compute(Op::LessUnsigned, &[if adds { next } else { result }, term]);
                (result, carry) = (next, self.code.compute(Op::Add64, &[carry, wrapped]));
            }
            result
        };
        a.iter().zip(b).map(word).collect()
    }

    /// As many words of the product as each factor has.
    fn product(&mut self, a: &[Reg], b: &[Reg]) -> Vec<Reg> {
        let mut total = vec![Reg::ZERO; a.len()];
        for (place, &factor) in b.iter().enumerate().filter(|&(_, &factor)| factor != Reg::ZERO) {
            for (op, start) in [(Op::Mul64, place), (Op::MulHigh64, place + 1)] {
                let row: Vec<_> =
                    a[..a.len() - start].iter().map(|&word| self.code.compute(op, &[word, factor])).collect();
                let sum = self.carried(true, &total[start..], &row);
                total[start..].copy_from_slice(&sum);
            }
        }
        total
    }

    /// The quotient or the remainder, rounded towards zero.
    fn divided(&mut self, gives_quotient: bool, a: &Integer, b: &Integer) -> Integer {
        let (dividend, divisor) = (self.magnitude(a), self.magnitude(b));
        let is_long = self.any_set(&divisor.words[1..]);
        let unsigned = if self.code.value_of(is_long) == Some(0) {
            self.short_division(gives_quotient, &dividend, divisor.words[0])
        } else {
            let result: Vec<_> = a.words.iter().map(|_| self.new_variable(Reg::ZERO)).collect();
            let [long, end] = [(); 2].map(|()| self.code.label());
            self.code.jump_if(is_long, true, long);
            let words = self.short_division(gives_quotient, &dividend, divisor.words[0]);
            self.code.assign(&result, &words);
            self.code.jump(end);
            self.code.place(long);
            let words = self.long_division(gives_quotient, &dividend, &divisor);
            self.code.assign(&result, &words);
            self.code.place(end);
            result
        };
        let signs = [self.is_negative(a), if gives_quotient { self.is_negative(b) } else { Reg::ZERO }];
        let (is_negative, unsigned) = (self.code.compute(Op::Xor, &signs), Integer { words: unsigned, ..*a });
        let negated = self.negated(&unsigned);
        self.chosen(is_negative, &negated, &unsigned)
    }

    /// By one word, a word at a time.
    fn short_division(&mut self, gives_quotient: bool, dividend: &Integer, divisor: Reg) -> Vec<Reg> {
        if self.code.value_of(divisor).is_none_or(|word| word == 0) {
            self.code.effect(Op::CheckDivisor, &[divisor]);
        }
        let (mut quotient, mut rest) = (dividend.words.clone(), vec![Reg::ZERO; dividend.words.len()]);
        for word in quotient.iter_mut().rev() {
            let operands = [*word, rest[0], divisor];
            [*word, rest[0]] = [Op::DivPair, Op::RemPair].map(|op| self.code.compute(op, &operands));
        }
        if gives_quotient { quotient } else { rest }
    }

    /// A bit at a time, in a loop. The dividend moves up into the remainder, and the quotient follows it.
    fn long_division(&mut self, gives_quotient: bool, dividend: &Integer, divisor: &Integer) -> Vec<Reg> {
        let count = dividend.words.len();
        let first = [&dividend.words[..], &vec![Reg::ZERO; count]].concat();
        let state: Vec<_> = first.into_iter().map(|word| self.new_variable(word)).collect();
        let (rounds, head) = (self.code.constant(64 * count as u64), self.code.label());
        let rounds = self.new_variable(rounds);
        if self.code.is_reachable() {
            self.code.place_for_later_jumps(head);
        }
        let whole =
            |words: &[Reg]| Integer { words: words.to_vec(), bits: 64 * words.len() as u32, signed: false };
        let mut moved = self.shifted_by(true, &whole(&state), 1).words;
        let (rest, divisor) = (whole(&moved[count..]), whole(&divisor.words));
        let fits = self.compared(BinaryOp::GreaterEqual, &rest, &divisor);
        let less = self.combined(BinaryOp::Subtract, &rest, &divisor);
        moved[count..].copy_from_slice(&self.chosen(fits, &less, &rest).words);
        moved[0] = self.code.compute(Op::Or, &[moved[0], fits]);
        self.code.assign(&state, &moved);
        let left = self.code.with_constant(Op::Sub64, rounds, 1);
        self.code.assign(&[rounds], &[left]);
        self.code.jump_if(rounds, true, head);
        state[if gives_quotient { 0 } else { count }..][..count].to_vec()
    }

    /// 0 or 1, for operands of one type.
    pub(super) fn compared(&mut self, op: BinaryOp, a: &Integer, b: &Integer) -> Reg {
        let top = a.words.len() - 1;
        let scalar = |at| Scalar::integer(64, a.signed && at == top);
        let lowest = self.compare(op, scalar(0), a.words[0], b.words[0]);
        // The highest word that differs decides.
        (1..=top).fold(lowest, |below, at| {
            let is_equal = self.code.compute(Op::Equal, &[a.words[at], b.words[at]]);
            let own = self.compare(op, scalar(at), a.words[at], b.words[at]);
            self.code.compute(Op::Select, &[is_equal, below, own])
        })
    }

    pub(super) fn shifted_by(&mut self, is_left: bool, a: &Integer, count: u32) -> Integer {
        let count = self.code.constant(count.into());
        self.shifted(is_left, a, count)
    }

    /// `count` is unsigned, and may be beyond the width.
    pub(super) fn shifted(&mut self, is_left: bool, a: &Integer, count: Reg) -> Integer {
        let fill = if is_left { Reg::ZERO } else { self.extension(a) };
        let reach = a.words.len().next_power_of_two() as u64 * 64;
        // A left shift is the same on the words in reverse.
        let mut words = a.words.clone();
        if is_left {
            words.reverse();
        }
        let next = |words: &[Reg], at: usize| words.get(at).copied().unwrap_or(fill);
        for distance in (0..(reach / 64).ilog2()).rev().map(|power| 1usize << power) {
            let moves = self.code.with_constant(Op::And, count, 64 * distance as u64);
            let moved = |at| self.code.compute(Op::Select, &[moves, next(&words, at + distance), words[at]]);
            words = (0..words.len()).map(moved).collect();
        }
        let is_near = self.code.with_constant(Op::LessUnsigned, count, reach);
        let moved = |at| {
            let op = if is_left { Op::ShlPair } else { Op::ShrPair };
            let word = self.code.compute(op, &[words[at], next(&words, at + 1), count]);
            self.code.compute(Op::Select, &[is_near, word, fill])
        };
        let mut words: Vec<_> = (0..words.len()).map(moved).collect();
        if !is_left {
            return Integer { words, ..*a };
        }
        words.reverse();
        self.wrapped(words, a.bits, a.signed)
    }

    /// An unsigned integer of `bits` bits, of which the lowest `count` are set.
    pub(super) fn low_ones(&mut self, bits: u32, count: Reg) -> Integer {
        let word = |at: u32| {
            let left = self.code.with_constant(Op::Sub64, count, 64 * u64::from(at));
            self.code.compute(Op::LowOnes, &[left])
        };
        let words = (0..bits.div_ceil(64)).map(word).collect();
        self.wrapped(words, bits, false)
    }

    /// Of its own bits. All of them for zero.
    pub(super) fn leading_zeros(&mut self, a: &Integer) -> Reg {
        let words = self.resized(a, a.bits, false).words;
        let all = words.iter().fold(Reg::ZERO, |below, &word| {
            let own = self.code.compute(Op::LeadingZeros, &[word]);
            let with_lower = self.code.with_constant(Op::Add64, below, 64);
            self.code.compute(Op::Select, &[word, own, with_lower])
        });
        self.code.with_constant(Op::Sub64, all, 64 * words.len() as u64 - u64::from(a.bits))
    }
}
