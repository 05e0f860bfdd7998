//! The values of words on a few fixed inputs. Two that differ there are not worth a question to the solver.

use super::{Kind, Node, Range, Term, Terms};
use crate::random::Random;

/// For each input, the bits of its numbers. Small ones keep sums from saturating, and positions within their words.
const MAGNITUDES: [u32; 16] = [64, 64, 64, 64, 32, 32, 24, 16, 16, 12, 8, 8, 5, 3, 2, 1];
/// A load looks through so many writes, and takes what lies beneath them for unknown.
const MOST_WRITES: usize = 64;

pub type Sample = [u64; MAGNITUDES.len()];

/// One for each term, in their order.
#[derive(Default)]
pub struct Samples(Vec<Sample>);

fn noise(seeds: impl IntoIterator<Item = u64>) -> u64 {
    seeds.into_iter().fold(0, |all, seed| Random::new(all ^ seed).bits())
}

/// A number in `range` that depends on nothing but the input and the `seeds`.
fn unknown(input: usize, range: Range, seeds: impl IntoIterator<Item = u64>) -> u64 {
    let value = noise(seeds.into_iter().chain([input as u64])) as i64 >> (64 - MAGNITUDES[input]);
    match range.high.abs_diff(range.low).checked_add(1) {
        Some(count) if value < range.low || value > range.high => {
            range.low.wrapping_add((value.unsigned_abs() % count) as i64) as u64
        }
        _ => value as u64,
    }
}

impl Samples {
    pub fn of(&mut self, terms: &Terms, term: Term) -> Sample {
        for next in (self.0.len() as u32..=term.0).map(Term) {
            self.0.push(std::array::from_fn(|input| self.word(terms, next, input)));
        }
        self.0[term.0 as usize]
    }

    fn known(&self, term: Term, input: usize) -> u64 {
        self.0.get(term.0 as usize).map_or(0, |sample| sample[input])
    }

    fn word(&self, terms: &Terms, term: Term, input: usize) -> u64 {
        let Node { kind, operands } = terms.node(term);
        let [a, b, c] = operands.map(|it| self.known(it, input));
        let (signed_a, signed_b) = (a as i64, b as i64);
        match kind {
            Kind::Constant(word) => word,
            Kind::Variable(_) | Kind::Address(_) => unknown(input, terms.range(term), [term.0.into()]),
            Kind::Apply(op, _) => unknown(input, terms.range(term), [op as u64, noise([a]) ^ noise([b]), c]),
            Kind::Plus(word) => a.wrapping_add(word),
            Kind::Scaled(word) => a.wrapping_mul(word).wrapping_add(b),
            Kind::Product | Kind::Multiply => a.wrapping_mul(b),
            Kind::Field { low, bits, signed: true } => (signed_a << (64 - low - bits) >> (64 - bits)) as u64,
            Kind::Field { low, bits, signed: false } => a << (64 - low - bits) >> (64 - bits),
            Kind::And => a & b,
            Kind::Or => a | b,
            Kind::Xor => a ^ b,
            Kind::ShiftLeft => a << (b % 64),
            Kind::ShiftRight { signed: true } => (signed_a >> (b % 64)) as u64,
            Kind::ShiftRight { signed: false } => a >> (b % 64),
            Kind::Quotient { .. } | Kind::Remainder { .. } if b == 0 => 0,
            Kind::Quotient { signed: true } => signed_a.wrapping_div(signed_b) as u64,
            Kind::Quotient { signed: false } => a / b,
            Kind::Remainder { signed: true } => signed_a.wrapping_rem(signed_b) as u64,
            Kind::Remainder { signed: false } => a % b,
            Kind::Equal => (a == b).into(),
            Kind::Less { signed } => if signed { signed_a < signed_b } else { a < b }.into(),
            Kind::Decision | Kind::Choice => [c, b][usize::from(a != 0)],
            Kind::Load(size) => (0..size).rev().fold(0, |word, byte| {
                word << 8 | u64::from(self.byte(terms, operands[0], b.wrapping_add(byte.into()), input))
            }),
            Kind::Filled | Kind::Table(_) | Kind::Store(_) | Kind::Splice(_) | Kind::View => 0,
        }
    }

    fn byte(&self, terms: &Terms, mut array: Term, mut at: u64, input: usize) -> u8 {
        for _ in 0..MOST_WRITES {
            let Node { kind, operands: [a, b, c] } = terms.node(array);
            let value = |term| self.known(term, input);
            let distance = at.wrapping_sub(value(b));
            (array, at) = match kind {
                Kind::Filled => return value(a) as u8,
                Kind::Table(table) => {
                    return terms.tables[table as usize].get(at as usize).copied().unwrap_or(0);
                }
                Kind::Store(size) if distance < size.into() => return (value(c) >> (8 * distance)) as u8,
                Kind::Splice(length) if distance < length => (c, distance),
                Kind::Store(_) | Kind::Splice(_) => (a, at),
                Kind::View => (a, at.wrapping_add(value(b))),
                Kind::Choice => (if value(a) == 0 { c } else { b }, at),
                _ => break,
            };
        }
        // Memory has no types, so it holds numbers of the smallest size that this input's magnitude leaves room in.
        let size = u64::from(MAGNITUDES[input].next_power_of_two().clamp(8, 32)) / 4;
        (unknown(input, Range::ALL, [array.0.into(), at / size]) >> (8 * (at % size))) as u8
    }
}
