//! Floating-point arithmetic as arithmetic on words, so that the solver can find operands.
//!
//! No proof rests on this. It steers the search for a difference, which the interpreter then confirms, so it
//! may cut corners: a product of doubles uses only the top 30 bits of each.

use crate::ir::word::{self, Function};
use crate::ir::{Op, builtins};
use crate::sema::{Math, Rounding, Scalar};
use crate::symbolic::term::{Kind, Node, Range, Term, Terms};

#[derive(Clone, Copy)]
struct Format {
    fraction: u8,
    exponent: u8,
}

impl Format {
    const SINGLE: Format = Format { fraction: 23, exponent: 8 };
    const DOUBLE: Format = Format { fraction: 52, exponent: 11 };

    fn of(scalar: Scalar) -> Option<Format> {
        [(Scalar::Float, Format::SINGLE), (Scalar::Double, Format::DOUBLE)]
            .into_iter()
            .find(|it| it.0 == scalar)
            .map(|it| it.1)
    }

    fn of_kind(kind: word::Kind) -> Format {
        if kind == word::Kind::F32 { Format::SINGLE } else { Format::DOUBLE }
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent - 1)) - 1
    }

    fn infinity(self) -> i64 {
        ((1 << self.exponent) - 1) << self.fraction
    }
}

/// `significand * 2^exponent` with a sign, unless it is infinite or a NaN.
#[derive(Clone, Copy)]
struct Number {
    is_negative: Term,
    significand: Term,
    exponent: Term,
    is_infinite: Term,
    is_nan: Term,
}

/// None for `round`, which takes a half away from zero.
type Direction = Option<Rounding>;

/// What a call means, if it is one of the operations that are known here.
pub fn expand(terms: &mut Terms, call: Term) -> Option<Term> {
    let Node { kind: Kind::Apply(op, immediates), operands: [a, b, _] } = terms.node(call) else {
        return None;
    };
    let mut floats = Floats(terms);
    match (op, op.meaning()) {
        (Op::Math, _) => {
            let (function, scalar) = builtins::math_of(immediates)?;
            let direction = match function {
                Math::Floor => Some(Rounding::Down),
                Math::Ceil => Some(Rounding::Up),
                Math::Trunc => Some(Rounding::Zero),
                Math::Rint => Some(Rounding::NearestEven),
                Math::Round => None,
                _ => return None,
            };
            Some(floats.round_to_whole(a, Format::of(scalar)?, direction))
        }
        (Op::Convert, _) => {
            let (from, to, saturates, rounding) = builtins::conversion_of(immediates);
            let format = Format::of(from).filter(|_| !to.is_float())?;
            Some(floats.convert_to_integer(a, format, to, saturates, rounding))
        }
        (_, Some(meaning)) if meaning.operand.is_float() => floats.compute(meaning, a, b),
        (_, Some(meaning)) if meaning.result.is_float() => {
            Some(floats.convert_integer(a, Format::of_kind(meaning.result)))
        }
        _ => None,
    }
}

struct Floats<'t>(&'t mut Terms);

impl Floats<'_> {
    fn constant(&mut self, value: i64) -> Term {
        self.0.constant(value as u64)
    }

    fn is_below(&mut self, term: Term, bound: i64) -> Term {
        let bound = self.constant(bound);
        self.0.less(term, bound, true)
    }

    /// A number from 0 to `most`, or the nearest such.
    fn clamp(&mut self, term: Term, most: i64) -> Term {
        let (high, raised) = (self.constant(most), self.0.extreme(false, term, Term::ZERO, true));
        let clamped = self.0.extreme(true, raised, high, true);
        self.0.wrap(clamped, Range { low: 0, high: most }.bits(), false)
    }

    fn magnitude(&mut self, word: Term, format: Format) -> Term {
        self.0.field(word, 0, format.fraction + format.exponent, false)
    }

    fn unpack(&mut self, word: Term, format: Format) -> Number {
        let (magnitude, infinity) = (self.magnitude(word, format), self.constant(format.infinity()));
        let terms = &mut *self.0;
        let (biased, fraction) = (
            terms.field(word, format.fraction, format.exponent, false),
            terms.field(word, 0, format.fraction, false),
        );
        let is_normal = terms.truth(biased);
        let biased = terms.choose(is_normal, biased, Term::ONE);
        Number {
            is_negative: terms.field(word, format.fraction + format.exponent, 1, false),
            significand: terms.add_scaled(fraction, is_normal, 1 << format.fraction),
            exponent: terms.plus(biased, (-format.bias() - i64::from(format.fraction)) as u64),
            is_infinite: terms.equal(magnitude, infinity),
            is_nan: terms.less(infinity, magnitude, true),
        }
    }

    /// Divides a natural number below 2^62 by two to the power `count`, which is from 1 to 63.
    fn shift_and_round(&mut self, value: Term, count: Term, is_negative: Term, direction: Direction) -> Term {
        let terms = &mut *self.0;
        let fewer = terms.plus(count, u64::MAX);
        let doubled = terms.shift_right(value, fewer, true);
        let (kept, half, is_odd) = (
            terms.field(doubled, 1, 62, false),
            terms.field(doubled, 0, 1, false),
            terms.field(doubled, 1, 1, false),
        );
        let back = terms.shift_left(doubled, fewer);
        let is_even_half = terms.equal(back, value);
        let is_exact = terms.unless(is_even_half, half);
        let goes_up = match direction {
            None => half,
            Some(Rounding::Zero) => Term::ZERO,
            Some(Rounding::Down) => terms.unless(is_negative, is_exact),
            Some(Rounding::Up) => {
                let stays = terms.or(is_negative, is_exact);
                terms.not(stays)
            }
            Some(Rounding::NearestEven) => {
                let stays = terms.unless(is_even_half, is_odd);
                terms.unless(half, stays)
            }
        };
        terms.add(kept, goes_up)
    }

    /// Rounds to the nearest. The significand is below 2^62.
    fn pack(&mut self, number: Number, format: Format) -> Term {
        let width = self.0.range(number.significand).bits().clamp(u32::from(format.fraction) + 3, 62);
        let (mut significand, mut exponent) =
            (self.0.wrap(number.significand, width, false), number.exponent);
        for step in (0..=width.ilog2()).rev().map(|stage| 1 << stage) {
            let (has_room, moved) =
                (self.is_below(significand, 1 << (width - step)), self.0.scale(significand, 1 << step));
            let moved = self.0.wrap(moved, width, false);
            significand = self.0.choose(has_room, moved, significand);
            exponent = self.0.add_scaled(exponent, has_room, u64::from(step).wrapping_neg());
        }
        // The leading bit of a normal number adds one to its exponent field.
        let field = self.0.plus(exponent, (i64::from(width) - 2 + format.bias()) as u64);
        let (dropped, shortfall) =
            (i64::from(width) - 1 - i64::from(format.fraction), self.0.scale(field, u64::MAX));
        let shortfall = self.clamp(shortfall, 63 - dropped);
        let count = self.0.plus(shortfall, dropped as u64);
        let rounded = self.shift_and_round(significand, count, Term::ZERO, Some(Rounding::NearestEven));
        let field = self.clamp(field, 2 * format.bias());
        let magnitude = self.0.add_scaled(rounded, field, 1 << format.fraction);
        let [infinity, nan] =
            [0, 1 << (format.fraction - 1)].map(|quiet| self.constant(format.infinity() | quiet));
        let terms = &mut *self.0;
        let (is_zero, finite) =
            (terms.equal(number.significand, Term::ZERO), terms.extreme(true, magnitude, infinity, false));
        let finite = terms.choose(is_zero, Term::ZERO, finite);
        let magnitude = terms.choose(number.is_infinite, infinity, finite);
        let signed =
            terms.add_scaled(magnitude, number.is_negative, 1 << (format.fraction + format.exponent));
        terms.choose(number.is_nan, nan, signed)
    }

    fn compute(&mut self, meaning: word::Meaning, a: Term, b: Term) -> Option<Term> {
        let format = Format::of_kind(meaning.operand);
        let (x, mut y) = (self.unpack(a, format), self.unpack(b, format));
        let result = match meaning.function {
            Function::Add | Function::Sub => {
                if meaning.function == Function::Sub {
                    y.is_negative = self.0.not(y.is_negative);
                }
                let [own, its] = [a, b].map(|word| self.magnitude(word, format));
                let is_second_larger = self.0.less(own, its, true);
                self.add(x, y, is_second_larger, format)
            }
            Function::Mul => self.multiply(x, y, format),
            Function::Convert if meaning.result.is_float() => x,
            Function::Equal | Function::Less | Function::AtMost => {
                return Some(self.compare(meaning.function, a, b, format));
            }
            Function::Min | Function::Max => {
                let [lesser, greater] = if meaning.function == Function::Min { [b, a] } else { [a, b] };
                let is_less = self.compare(Function::Less, lesser, greater, format);
                let takes_second = self.0.or(x.is_nan, is_less);
                return Some(self.0.choose(takes_second, b, a));
            }
            _ => return None,
        };
        Some(self.pack(result, Format::of_kind(meaning.result)))
    }

    fn compare(&mut self, function: Function, a: Term, b: Term, format: Format) -> Term {
        let [(own, own_is_nan), (its, its_is_nan)] = [a, b].map(|word| {
            let (number, magnitude) = (self.unpack(word, format), self.magnitude(word, format));
            let negated = self.0.scale(magnitude, u64::MAX);
            (self.0.choose(number.is_negative, negated, magnitude), number.is_nan)
        });
        let terms = &mut *self.0;
        let (is_less, is_equal, is_unordered) =
            (terms.less(own, its, true), terms.equal(own, its), terms.or(own_is_nan, its_is_nan));
        let holds = match function {
            Function::Less => is_less,
            Function::Equal => is_equal,
            _ => terms.or(is_less, is_equal),
        };
        terms.unless(holds, is_unordered)
    }

    fn add(&mut self, x: Number, y: Number, is_second_larger: Term, format: Format) -> Number {
        let mut ordered = |own: Term, its: Term| {
            [self.0.choose(is_second_larger, its, own), self.0.choose(is_second_larger, own, its)]
        };
        let [large, small] = ordered(x.significand, y.significand);
        let ([exponent, lower], [is_negative, _]) =
            (ordered(x.exponent, y.exponent), ordered(x.is_negative, y.is_negative));
        let distance = self.0.subtract(exponent, lower);
        let distance = self.clamp(distance, i64::from(format.fraction) + 4);
        let terms = &mut *self.0;
        // Three more bits, of which the last stands for all that is shifted out.
        let small = terms.scale(small, 8);
        let aligned = terms.shift_right(small, distance, true);
        let back = terms.shift_left(aligned, distance);
        let is_exact = terms.equal(back, small);
        let sticky = terms.not(is_exact);
        let (aligned, large) = (terms.bitwise(Kind::Or, aligned, sticky), terms.scale(large, 8));
        let (subtracts, sum, difference) = (
            terms.differ(x.is_negative, y.is_negative),
            terms.add(large, aligned),
            terms.subtract(large, aligned),
        );
        let significand = terms.choose(subtracts, difference, sum);
        let significand = terms.wrap(significand, u32::from(format.fraction) + 5, false);
        let (is_zero, both_infinite, has_nan) = (
            terms.equal(significand, Term::ZERO),
            terms.and(x.is_infinite, y.is_infinite),
            terms.or(x.is_nan, y.is_nan),
        );
        let (cancels, is_invalid) = (terms.and(subtracts, is_zero), terms.and(subtracts, both_infinite));
        Number {
            is_negative: terms.unless(is_negative, cancels),
            significand,
            exponent: terms.plus(exponent, 3u64.wrapping_neg()),
            is_infinite: terms.or(x.is_infinite, y.is_infinite),
            is_nan: terms.or(has_nan, is_invalid),
        }
    }

    fn multiply(&mut self, x: Number, y: Number, format: Format) -> Number {
        let (terms, ignored) = (&mut *self.0, format.fraction.saturating_sub(29));
        let [own, its] =
            [x, y].map(|it| terms.field(it.significand, ignored, format.fraction + 1 - ignored, false));
        let significand = terms.make_within(
            Kind::Multiply,
            &[own, its],
            Range::of_bits(2 * u32::from(format.fraction + 1 - ignored), false),
        );
        let (is_infinite, is_zero) =
            (terms.or(x.is_infinite, y.is_infinite), terms.equal(significand, Term::ZERO));
        let (has_nan, is_invalid, exponent) = (
            terms.or(x.is_nan, y.is_nan),
            terms.and(is_infinite, is_zero),
            terms.add(x.exponent, y.exponent),
        );
        Number {
            is_negative: terms.differ(x.is_negative, y.is_negative),
            significand,
            exponent: terms.plus(exponent, 2 * u64::from(ignored)),
            is_infinite,
            is_nan: terms.or(has_nan, is_invalid),
        }
    }

    fn convert_integer(&mut self, word: Term, format: Format) -> Term {
        let (is_negative, negated) = (self.is_below(word, 0), self.0.scale(word, u64::MAX));
        let (magnitude, bits) = (self.0.choose(is_negative, negated, word), self.0.range(word).bits());
        let significand = self.0.wrap(magnitude, bits.min(62), false);
        self.pack(
            Number {
                is_negative,
                significand,
                exponent: Term::ZERO,
                is_infinite: Term::ZERO,
                is_nan: Term::ZERO,
            },
            format,
        )
    }

    /// The magnitude of a number with a negative exponent, rounded to a whole number.
    fn whole_part(&mut self, number: Number, direction: Direction) -> Term {
        let minus_one = self.constant(-1);
        let fewer = self.0.subtract(minus_one, number.exponent);
        let fewer = self.clamp(fewer, 62);
        let count = self.0.plus(fewer, 1);
        self.shift_and_round(number.significand, count, number.is_negative, direction)
    }

    fn round_to_whole(&mut self, word: Term, format: Format, direction: Direction) -> Term {
        let number = self.unpack(word, format);
        let (has_fraction, whole) = (self.is_below(number.exponent, 0), self.whole_part(number, direction));
        let significand = self.0.wrap(whole, u32::from(format.fraction) + 1, false);
        let rounded = self.pack(Number { significand, exponent: Term::ZERO, ..number }, format);
        let changes = self.0.or(has_fraction, number.is_nan);
        self.0.choose(changes, rounded, word)
    }

    /// What the type cannot hold is undefined unless it saturates, and gives 0 so that it shows no difference.
    fn convert_to_integer(
        &mut self,
        word: Term,
        format: Format,
        to: Scalar,
        saturates: bool,
        rounding: Rounding,
    ) -> Term {
        let number = self.unpack(word, format);
        let (has_fraction, whole) =
            (self.is_below(number.exponent, 0), self.whole_part(number, Some(rounding)));
        let count = self.clamp(number.exponent, 61 - i64::from(format.fraction));
        let terms = &mut *self.0;
        let raised = terms.shift_left(number.significand, count);
        let magnitude = terms.choose(has_fraction, whole, raised);
        let negated = terms.scale(magnitude, u64::MAX);
        let value = terms.choose(number.is_negative, negated, magnitude);
        let narrowed = terms.narrow(value, to, saturates);
        let fits = if saturates { Term::ONE } else { terms.equal(narrowed, value) };
        let is_defined = terms.unless(fits, number.is_nan);
        terms.choose(is_defined, narrowed, Term::ZERO)
    }
}
