//! The contents of a buffer of any length, from a few numbers.

use std::sync::Arc;

use crate::check::Layout;
use crate::interp::Fill;
use crate::ir::builtins::float_to_word;
use crate::launch::Number;
use crate::random::Random;
use crate::sema::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// From 1 to the bound.
    Positive,
    FromZero,
    Signed,
    /// Any bits, or floats of either sign and many scales.
    Wide,
    /// Integers of every length.
    Scattered,
    /// Rising, as offsets and permutations do.
    Ramp,
    Constant,
    /// Mostly zeros.
    Sparse,
    /// The ends of the type's range among ordinary values.
    Edges,
}

impl Kind {
    pub const ALL: [Kind; 9] = {
        use Kind::*;
        [Positive, FromZero, Signed, Wide, Scattered, Ramp, Constant, Sparse, Edges]
    };

    /// Whether its integers ignore the pattern's bound.
    pub fn is_unbounded(self) -> bool {
        matches!(self, Kind::Wide | Kind::Scattered | Kind::Edges)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pattern {
    pub kind: Kind,
    /// Floats are scaled so that [`Pattern::UNIT`] gives numbers near 1.
    pub bound: u64,
    /// Values that some elements take instead, since the code compares with them.
    pub specials: Vec<Number>,
    /// One element in so many is special.
    pub rarity: u64,
}

/// The bits of the `scalar` that is nearest to `number`, or that has its low bits.
pub(super) fn word(number: Number, scalar: Scalar) -> u64 {
    match number {
        _ if scalar.is_float() => float_to_word(scalar, number.as_f64()),
        Number::Integer(value) => scalar.wrap(value as i64) as u64,
        Number::Float(value) => scalar.wrap(value as i64) as u64,
    }
}

impl Pattern {
    pub const UNIT: u64 = 8;

    pub fn new(kind: Kind, bound: u64) -> Self {
        Self { kind, bound, specials: Vec::new(), rarity: 4 }
    }

    /// Whether its floats are all positive and of one scale.
    pub fn is_tame(&self) -> bool {
        matches!(self.kind, Kind::Positive | Kind::Constant)
            && self.bound == Self::UNIT
            && self.specials.is_empty()
    }

    /// `range` is the user's, and overrides the kind.
    pub fn fill(&self, layout: &Arc<Layout>, range: Option<[Number; 2]>, seed: u64) -> Arc<Fill> {
        let (pattern, layout) = (self.clone(), layout.clone());
        Arc::new(move |start, bytes| {
            // Arrays and vectors of one type are most of all data.
            let scalar = layout.scalars.first().map_or(Scalar::Bool, |&(_, scalar)| scalar);
            let size = scalar.size() as usize;
            let is_next = |(position, &own): (usize, &(usize, Scalar))| own == (size * position, scalar);
            let is_dense =
                layout.size == size * layout.scalars.len() && layout.scalars.iter().enumerate().all(is_next);
            let word = |index: usize, scalar| pattern.value(scalar, index as u64, range, seed).to_le_bytes();
            // With a constant type, each of these loops is compiled without the tests that the type settles.
            macro_rules! fill_densely {
                ($($name:ident: $size:literal),*) => {
                    match scalar {
                        $(Scalar::$name => {
                            for (index, slot) in (start / $size..).zip(bytes.as_chunks_mut::<$size>().0) {
                                let value = pattern.value(Scalar::$name, index as u64, range, seed);
                                slot.copy_from_slice(&value.to_le_bytes()[..$size]);
                            }
                            return;
                        })*
                        _ => {}
                    }
                };
            }
            if is_dense && (start | bytes.len()).is_multiple_of(size) {
                fill_densely!(Char: 1, UChar: 1, Short: 2, UShort: 2, Int: 4, UInt: 4, Float: 4, Double: 8);
            }
            let end = start + bytes.len();
            for element in start / layout.size..end.div_ceil(layout.size) {
                for (position, &(offset, scalar)) in layout.scalars.iter().enumerate() {
                    let (first, size) = (element * layout.size + offset, scalar.size() as usize);
                    let word = word(element * layout.scalars.len() + position, scalar);
                    let (from, to) = (first.max(start), (first + size).min(end));
                    if from < to {
                        bytes[from - start..to - start].copy_from_slice(&word[from - first..to - first]);
                    }
                }
            }
        })
    }

    #[inline(always)]
    fn value(&self, scalar: Scalar, index: u64, range: Option<[Number; 2]>, seed: u64) -> u64 {
        let random = &mut Random::new(seed ^ index.wrapping_mul(0xD6E8_FEB8_6659_FD93));
        let is_special = !self.specials.is_empty() && random.one_in(self.rarity);
        let special = is_special.then(|| *random.pick(&self.specials));
        let number = match (special, range) {
            (Some(special), Some([low, high]))
                if (low.as_f64()..=high.as_f64()).contains(&special.as_f64()) =>
            {
                special
            }
            (Some(special), None) => special,
            (_, Some(range)) => within(range, scalar, random),
            _ if scalar == Scalar::Bool && !matches!(self.kind, Kind::Constant | Kind::Sparse) => {
                Number::Integer(random.below(2).into())
            }
            _ if scalar.is_float() => return float_to_word(scalar, self.float(index, random)),
            _ => return scalar.wrap(self.integer(scalar, index, random)) as u64,
        };
        word(number, scalar)
    }

    #[inline(always)]
    fn integer(&self, scalar: Scalar, index: u64, random: &mut Random) -> i64 {
        let bound = self.bound as i64;
        match self.kind {
            Kind::Sparse if !random.one_in(4) => 0,
            Kind::Edges if random.one_in(2) => {
                let top = 1i64 << (scalar.bits() - 1);
                *random.pick(&[0, 1, -1, top, top.wrapping_sub(1), top.wrapping_add(1)])
            }
            Kind::Positive | Kind::Sparse => random.between(1, bound.max(1)),
            Kind::FromZero => random.between(0, bound),
            Kind::Signed => random.between(-bound, bound),
            Kind::Wide => random.bits() as i64,
            Kind::Scattered | Kind::Edges => {
                random.bits() as i64 >> (63 - random.below(scalar.bits().into()))
            }
            Kind::Ramp => index.wrapping_mul((self.bound / Self::UNIT).max(1)) as i64,
            Kind::Constant => bound,
        }
    }

    #[inline(always)]
    fn float(&self, index: u64, random: &mut Random) -> f64 {
        let (scale, share) = (self.bound as f64 / Self::UNIT as f64, random.fraction());
        match self.kind {
            Kind::Sparse if !random.one_in(4) => 0.0,
            Kind::Edges if random.one_in(8) => *random.pick(&[
                0.0,
                -0.0,
                1.0,
                -1.0,
                0.5,
                1e-40,
                3e38,
                f64::INFINITY,
                f64::NEG_INFINITY,
                f64::NAN,
            ]),
            Kind::Positive | Kind::Sparse => (share + 0.5) * scale,
            Kind::FromZero => share * scale,
            Kind::Signed | Kind::Edges => (share * 2.0 - 1.0) * scale,
            Kind::Wide => (share * 2.0 - 1.0) * f64::from(1 << random.below(12)) / 16.0,
            // Whole numbers, so that some are equal.
            Kind::Scattered => random.between(-2, 5) as f64,
            Kind::Ramp => (index as f64 + share) * scale / 16.0,
            Kind::Constant => scale,
        }
    }
}

pub(super) fn within(range: [Number; 2], scalar: Scalar, random: &mut Random) -> Number {
    match range {
        [Number::Integer(low), Number::Integer(high)] if !scalar.is_float() => {
            Number::Integer(low + i128::from(random.between(0, (high - low) as i64) as u64))
        }
        [low, high] => Number::Float(low.as_f64() + (high.as_f64() - low.as_f64()) * random.fraction()),
    }
}
