//! Expressions whose root is a built-in function.
//!
//! The tables give a name and then a letter for each argument:
//!
//! | Letter | Argument |
//! |---|---|
//! | `x` | Anything of the result's type |
//! | `s` | That, or a scalar |
//! | `f` | Finite |
//! | `p` | Above 0 and at most 8 |
//! | `w` | A whole number from -8 to 7, so that sums of products are exact in any order |
//! | `u` | 0, 1/4, 1/2 or 3/4 |
//! | `i` | Any `int` lanes |
//! | `k` | Small `int` lanes |
//! | `m` | Of 24 bits or fewer |
//! | `o`, `e` | A pointer to a second result: of the same type, or `int` lanes |

use hlsport::sema::Scalar;

use super::generate::Generator;
use super::types::{LANES, Ty};

/// The emulator's `step` mistakes NaNs.
const EXACT_FLOAT: &str = "ceil x, floor x, trunc x, round x, rint x, fabs x, logb x, sqrt x, sign x, copysign xf, \
    fdim xx, fmod xx, remainder xx, nextafter xx, fma xxx, mad www, mix wwu, step ff, ldexp xi, ldexp xk, \
    fract xo, modf xo, frexp xe, remquo wpe, bitselect www";

/// Given both zeros, these may return either.
const CHOOSING_FLOAT: &str = "fmax xs, fmin xs, maxmag xx, minmag xx, max ff, min ff";

const INTEGER: &str = "clz x, popcount x, add_sat xx, sub_sat xx, hadd xx, rhadd xx, mul_hi xx, rotate xx, \
    mad_hi xxx, min xs, max xs, bitselect xxx";

const RELATIONAL: &str = "isfinite x, isinf x, isnan x, isnormal x, signbit f, isequal xx, isnotequal xx, \
    isgreater xx, isgreaterequal xx, isless xx, islessequal xx, islessgreater xx, isordered xx, isunordered xx";

/// By the error in ULP that OpenCL allows. It sets no limit for `lgamma`, nor for the `native_` functions,
/// which get that of their `half_` kin.
const INEXACT: [(u64, &str); 7] = [
    (2, "cbrt x, log1p x, rsqrt x, degrees x, radians x"),
    (3, "exp x, exp2 x, exp10 x, expm1 x, log x, log2 x, log10 x"),
    (
        4,
        "acos x, acosh x, asin x, asinh x, cos x, cosh x, cospi x, hypot xx, sin x, sinh x, sinpi x, sincos xo",
    ),
    (5, "acospi x, asinpi x, atan x, atanpi x, atanh x, tan x, tanh x"),
    (6, "atan2 xx, atan2pi xx, tanpi x"),
    (16, "erf x, erfc x, pow xx, pow px, powr xx, pown xk, rootn xk, tgamma x, lgamma p, lgamma_r pe"),
    (
        8192,
        "cos u, divide pp, exp p, exp2 p, exp10 p, log u, log2 u, log10 u, powr pp, recip p, rsqrt p, sin u, sqrt p, tan u",
    ),
];

impl Generator<'_> {
    fn entry(&mut self, table: &'static str) -> (&'static str, &'static str) {
        self.choose(&table.split(", ").collect::<Vec<_>>()).split_once(' ').unwrap()
    }

    fn argument(&mut self, letter: char, ty: Ty) -> String {
        let mut converted = |scalar, how: &str| {
            let text = self.expression(ty.of(scalar));
            format!("convert_{ty}({})", how.replace('T', &ty.of(scalar).to_string()).replace('@', &text))
        };
        match letter {
            'p' => format!("(({} + ({ty})1) / ({ty})32)", converted(Scalar::UChar, "@")),
            'w' => converted(Scalar::Char, "@ >> 4"),
            'u' => format!("({} / ({ty})4)", converted(Scalar::UChar, "@ >> 6")),
            'f' => self.finite(ty),
            'i' => self.expression(ty.of(Scalar::Int)),
            'k' => format!("({} % 24)", self.expression(ty.of(Scalar::Int))),
            // A signed product must not overflow either.
            'm' => format!("({} >> {})", self.expression(ty), if ty.scalar.is_signed() { 17 } else { 8 }),
            'o' => format!("&{}", self.temporary(ty)),
            'e' => format!("&{}", self.temporary(ty.of(Scalar::Int))),
            's' if self.random.one_in(3) => self.expression(Ty::one(ty.scalar)),
            _ => self.expression(ty),
        }
    }

    fn call(&mut self, (name, letters): (&str, &str), ty: Ty) -> String {
        let arguments: Vec<_> = letters.chars().map(|letter| self.argument(letter, ty)).collect();
        let text = format!("{name}({})", arguments.join(", "));
        match arguments.last().and_then(|last| last.strip_prefix('&')) {
            Some(second) if letters.ends_with('o') && self.random.one_in(2) => format!("({text}, {second})"),
            _ => text,
        }
    }

    pub(super) fn exact_call(&mut self, ty: Ty) -> Option<String> {
        let is_choosing = ty.is_float() && self.random.one_in(5);
        let entry = self.entry(if is_choosing {
            CHOOSING_FLOAT
        } else if ty.is_float() {
            EXACT_FLOAT
        } else {
            INTEGER
        });
        let text = self.call(entry, ty);
        // Adding 0 turns -0 into 0.
        let zero_may_differ = is_choosing || matches!(entry.0, "mad" | "mix");
        Some(if zero_may_differ { format!("({text} + ({ty})0)") } else { text })
    }

    /// A call, and how far apart two results may be when each is within its limit.
    pub(super) fn inexact_call(&mut self, ty: Ty) -> (String, u64) {
        if self.random.one_in(12) {
            let text = self.inexact_formula(ty);
            let is_fast = ty.scalar == Scalar::Float && !text.starts_with("smooth") && self.random.one_in(2);
            return if is_fast { (format!("fast_{text}"), 8192) } else { (text, 16) };
        }
        loop {
            let (limit, table) = self.choose(&INEXACT);
            let (name, letters) = self.entry(table);
            if limit < 8192 {
                // Ours should be within 1 ULP of the true value, and rounding the limit up costs another.
                return (self.call((name, letters), ty), limit + 2);
            } else if ty.scalar == Scalar::Float {
                let name = format!("{}_{name}", self.choose(&["native", "half"]));
                return (self.call((&name, letters), ty), limit);
            }
        }
    }

    /// The functions that OpenCL defines by a formula, on operands that cancel nothing.
    fn inexact_formula(&mut self, ty: Ty) -> String {
        let (name, operands) = match ty.lanes {
            1 if self.random.below(4) > 0 => {
                (self.choose(&["length", "distance"]), ty.with_lanes(self.choose(&LANES[..4])))
            }
            ..=4 if self.random.one_in(2) => ("normalize", ty),
            _ => return format!("smoothstep(({ty})0.5f, ({ty})6, {})", self.argument('p', ty)),
        };
        self.call((name, if name == "distance" { "ww" } else { "p" }), operands)
    }

    /// A function whose arguments are not all of the result's type, or that exists for few types.
    pub(super) fn irregular_call(&mut self, ty: Ty) -> Option<String> {
        let (scalar, signed) = (ty.scalar, self.random.one_in(2));
        let float = ty.of(self.scalar_where(Scalar::is_float)?);
        let truth = if ty.is_vector() { float.integer(true) } else { Ty::one(Scalar::Int) };
        Some(match self.random.below(14) {
            0 if !ty.is_float() && !scalar.is_signed() => {
                let entry = self.entry("abs x, abs_diff xx");
                self.call(entry, ty.integer(signed))
            }
            1..=3 if ty == truth => {
                let entry = self.entry(RELATIONAL);
                self.call(entry, float)
            }
            4 if ty == Ty::one(Scalar::Int) => {
                let tested = Ty { scalar: self.scalar_where(Scalar::is_signed)?, lanes: self.choose(&LANES) };
                format!("{}({})", self.choose(&["any", "all"]), self.expression(tested))
            }
            5 if !ty.is_float() && scalar.bits() > 8 => {
                let high = ty.of(Scalar::integer(scalar.bits() / 2, scalar.is_signed()));
                format!("upsample({}, {})", self.expression(high), self.expression(high.integer(false)))
            }
            6 if matches!(scalar, Scalar::Int | Scalar::UInt) => {
                let entry = self.entry("mul24 mm, mad24 mmm");
                self.call(entry, ty)
            }
            7 => {
                let [no, yes, mask] = [ty, ty, ty.integer(signed)].map(|ty| self.expression(ty));
                format!("select({no}, {yes}, {mask})")
            }
            8 if ty.is_vector() && ty.lanes != 3 => {
                let from = ty.with_lanes(self.choose(&[2, 4, 8, 16]));
                let (name, count) = self.choose(&[("shuffle", 1), ("shuffle2", 2)]);
                let sources: Vec<_> = (0..count).map(|_| self.expression(from)).collect();
                format!("{name}({}, {})", sources.join(", "), self.expression(ty.integer(false)))
            }
            9 if self.random.one_in(2) => {
                // The bounds must be in order.
                let bounds = if signed { ty } else { Ty::one(scalar) };
                let [one, other] = [(); 2].map(|()| self.temporary(bounds));
                let [one, other] = [one, other]
                    .map(|name| if ty.is_float() { format!("finite_{bounds}({name})") } else { name });
                let text = format!("clamp({}, min({one}, {other}), max({one}, {other}))", self.finite(ty));
                if ty.is_float() { format!("({text} + ({ty})0)") } else { text }
            }
            10 if scalar == Scalar::Int => self.exponent(float),
            11 if ty.is_float() && ty.lanes == 1 => {
                let lanes = self.choose(&LANES[..4]);
                format!("({} + ({ty})0)", self.call(("dot", "ww"), ty.with_lanes(lanes)))
            }
            12 if ty.is_float() && matches!(ty.lanes, 3 | 4) => {
                format!("({} + ({ty})0)", self.call(("cross", "ww"), ty))
            }
            13 if ty.is_float() && self.random.one_in(8) => {
                format!("nan({})", self.expression(ty.integer(false)))
            }
            // Both judges get some vectors wrong.
            13 if !ty.is_float() && !ty.is_vector() => self.call(("mad_sat", "xxx"), ty),
            _ => return None,
        })
    }

    /// An `int` that a function of a `float` gives, maybe through a pointer.
    fn exponent(&mut self, float: Ty) -> String {
        let result = self.temporary(float.of(Scalar::Int));
        let [any, whole, positive] = ['f', 'w', 'p'].map(|letter| self.argument(letter, float));
        match self.random.below(4) {
            0 => format!("ilogb(fmax(fabs({any}), nextafter(({float})0, ({float})1)))"),
            1 => format!("(frexp({any}, &{result}), {result})"),
            2 => format!("(lgamma_r(({float})0.51f - {positive}, &{result}), {result})"),
            // Only the low seven bits of the quotient are promised.
            _ => format!("(remquo({whole}, {positive}, &{result}), {result} % 128)"),
        }
    }
}
