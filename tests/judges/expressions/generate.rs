//! Random typed expressions whose values OpenCL C defines: operands, conversions and vector plumbing.
//!
//! Operations that must be exact nest freely. One that may be some ULP off stands only at the root.
//! Where an operand could make the result undefined, a guard around it keeps it in range.

use hlsport::launch::Number;
use hlsport::random::Random;
use hlsport::sema::Scalar;

use super::types::{LANES, Ty, operand};

/// Elements of each operand buffer that one work-item sees.
pub const OPERANDS: u64 = 128;

const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

pub struct Case {
    pub ty: Ty,
    /// Of the temporaries that the expression assigns to.
    pub declarations: String,
    pub expression: String,
    /// How far from a judge's result ours may be.
    pub ulps: u64,
}

pub struct Generator<'a> {
    pub(super) random: Random,
    scalars: &'a [Scalar],
    declarations: Vec<String>,
    /// Levels of operations that may still nest.
    depth: u32,
}

impl<'a> Generator<'a> {
    pub fn case(seed: u64, scalars: &'a [Scalar]) -> Case {
        let mut generator =
            Generator { random: Random::new(seed), scalars, declarations: Vec::new(), depth: 0 };
        generator.depth = *generator.random.pick(&[1, 1, 2, 2, 3]);
        let ty = generator.any_type();
        let (expression, ulps) = if ty.is_float() && generator.random.one_in(2) {
            generator.depth -= 1;
            generator.inexact_call(ty)
        } else {
            (generator.operation(ty), 0)
        };
        Case { ty, declarations: generator.declarations.concat(), expression, ulps }
    }

    pub(super) fn choose<T: Copy>(&mut self, items: &[T]) -> T {
        *self.random.pick(items)
    }

    /// Floating-point types are few, and have most of the built-ins, so they get more than their share.
    pub(super) fn any_scalar(&mut self) -> Scalar {
        let wants_float = self.random.one_in(5);
        self.scalar_where(|scalar| scalar.is_float() || !wants_float).unwrap()
    }

    pub(super) fn scalar_where(&mut self, wanted: impl Fn(Scalar) -> bool) -> Option<Scalar> {
        let scalars: Vec<_> = self.scalars.iter().copied().filter(|&scalar| wanted(scalar)).collect();
        (!scalars.is_empty()).then(|| self.choose(&scalars))
    }

    fn any_type(&mut self) -> Ty {
        let lanes = if self.random.one_in(2) { 1 } else { self.choose(&LANES[1..]) };
        Ty { scalar: self.any_scalar(), lanes }
    }

    /// An expression of exactly this type, which needs no parentheses.
    pub(super) fn expression(&mut self, ty: Ty) -> String {
        if self.depth == 0 || self.random.one_in(4) { self.leaf(ty) } else { self.operation(ty) }
    }

    fn operation(&mut self, ty: Ty) -> String {
        self.depth -= 1;
        let text = loop {
            let attempt = match self.random.below(26) {
                0..=3 => self.arithmetic(ty),
                4 => self.shift(ty),
                5 | 6 => self.truth(ty),
                7 => self.unary(ty),
                8 => self.conditional(ty),
                9 => self.assignment(ty),
                10 | 11 => self.cast(ty),
                12..=14 => Some(self.conversion(ty)),
                15 => self.reinterpretation(ty),
                16 => self.vector_literal(ty),
                17 => self.swizzle(ty),
                18 => self.through_memory(ty),
                19..=22 => self.exact_call(ty),
                _ => self.irregular_call(ty),
            };
            if let Some(text) = attempt {
                break text;
            }
        };
        self.depth += 1;
        text
    }

    fn leaf(&mut self, ty: Ty) -> String {
        let Ty { scalar, lanes } = ty;
        let index = self.random.below(OPERANDS / u64::from(lanes.next_power_of_two()));
        match self.random.below(6) {
            0 if lanes == 1 => self.literal(scalar),
            _ if lanes == 1 => format!("{scalar}s[{index}]"),
            0 => format!("vload{lanes}({index}, {scalar}s)"),
            _ => format!("((global const {ty} *){scalar}s)[{index}]"),
        }
    }

    fn literal(&mut self, scalar: Scalar) -> String {
        let suffix = match scalar {
            Scalar::UInt => "u",
            Scalar::Long => "L",
            Scalar::ULong => "UL",
            Scalar::Half | Scalar::Float => "f",
            _ => "",
        };
        let text = match operand(&mut self.random, scalar) {
            Number::Float(value) if value.is_nan() => "NAN".into(),
            Number::Float(value) if value.is_infinite() => {
                if value < 0.0 { "-INFINITY" } else { "INFINITY" }.into()
            }
            Number::Float(value) => format!("{value:e}{suffix}"),
            Number::Integer(value) if self.random.one_in(3) => format!("{:#x}", value as u64),
            Number::Integer(value) if value == i64::MIN.into() => "LONG_MIN".into(),
            Number::Integer(value) => format!("{value}{suffix}"),
        };
        format!("(({scalar}){text})")
    }

    /// Declares a variable that starts as an operand.
    pub(super) fn temporary(&mut self, ty: Ty) -> String {
        let (name, value) = (format!("t{}", self.declarations.len()), self.leaf(ty));
        self.declarations.push(format!("{ty} {name} = {value}; "));
        name
    }

    /// An expression that is no infinity and no NaN, whose sign and payload would be anybody's guess.
    pub(super) fn finite(&mut self, ty: Ty) -> String {
        let text = self.expression(ty);
        if ty.is_float() { format!("finite_{ty}({text})") } else { text }
    }

    /// An expression that can be converted to `target` without saturation.
    pub(super) fn convertible(&mut self, ty: Ty, target: Scalar) -> String {
        if !ty.is_float() || target.is_float() || target == Scalar::Bool {
            return self.expression(ty);
        }
        let high = 0.75
            * 2f64
                .powi((target.bits() - u32::from(target.is_signed())).min(ty.scalar.bits() * 15 / 16) as i32);
        let low = if target.is_signed() { -high } else { 0.0 };
        format!("clamp({}, ({ty}){low:e}f, ({ty}){high:e}f)", self.finite(ty))
    }

    fn cast(&mut self, ty: Ty) -> Option<String> {
        let from = Ty::one(self.any_scalar());
        Some(match self.random.below(8) {
            0 => format!("(({ty})({})(bool){})", ty.scalar, self.expression(from)),
            1 | 2 if !ty.is_vector() => {
                format!("({} = {})", self.temporary(ty), self.convertible(from, ty.scalar))
            }
            3 if !ty.is_float() => {
                let measured = self.any_type();
                format!("(({ty}){}({}))", self.choose(&["sizeof", "vec_step"]), self.expression(measured))
            }
            _ => format!("(({ty})({}))", self.convertible(from, ty.scalar)),
        })
    }

    fn conversion(&mut self, ty: Ty) -> String {
        let (from, rounding) = (ty.of(self.any_scalar()), self.choose(&ROUNDINGS));
        if !ty.is_float() && self.random.one_in(2) {
            format!("convert_{ty}_sat{rounding}({})", self.expression(from))
        } else {
            format!("convert_{ty}{rounding}({})", self.convertible(from, ty.scalar))
        }
    }

    fn reinterpretation(&mut self, ty: Ty) -> Option<String> {
        let scalar = self.any_scalar();
        let lanes = *LANES
            .iter()
            .find(|&&lanes| u32::from(lanes) * scalar.size() == u32::from(ty.lanes) * ty.scalar.size())?;
        let text = format!("as_{ty}({})", self.finite(Ty { scalar, lanes }));
        // Arbitrary bits may be a signalling NaN, which functions such as `fmax` need not treat alike.
        Some(if ty.is_float() { format!("finite_{ty}({text})") } else { text })
    }

    fn vector_literal(&mut self, ty: Ty) -> Option<String> {
        let mut left = Some(ty.lanes).filter(|&lanes| lanes > 1)?;
        let mut pieces = Vec::new();
        while left > 0 {
            let lanes = self.choose(&LANES);
            if lanes <= left && lanes < ty.lanes {
                pieces.push(self.expression(ty.with_lanes(lanes)));
                left -= lanes;
            }
        }
        Some(format!("(({ty})({}))", pieces.join(", ")))
    }

    /// What picks `lanes` lanes out of `whole`, after the dot.
    pub(super) fn selector(&mut self, whole: u8, lanes: u8, may_repeat: bool) -> String {
        if whole == 2 * lanes && self.random.one_in(2) {
            return self.choose(&["lo", "hi", "even", "odd"]).into();
        }
        let mut picked: Vec<_> = (0..whole).collect();
        self.random.shuffle(&mut picked);
        if may_repeat {
            picked = (0..lanes).map(|_| self.choose(&picked)).collect();
        }
        let (prefix, names) = match self.random.below(3) {
            0 | 1 if whole <= 4 => ("", "xyzw"),
            0 => ("S", "0123456789ABCDEF"),
            _ => ("s", "0123456789abcdef"),
        };
        picked[..lanes.into()].iter().fold(prefix.into(), |text, &lane| text + &names[lane.into()..][..1])
    }

    fn swizzle(&mut self, ty: Ty) -> Option<String> {
        let whole = self.choose(&LANES[1..]);
        Some(format!("{}.{}", self.expression(ty.with_lanes(whole)), self.selector(whole, ty.lanes, true)))
    }

    /// A vector store and then a load, plain or as `half`.
    fn through_memory(&mut self, ty: Ty) -> Option<String> {
        let (lanes, name) = (ty.suffix(), format!("t{}", self.declarations.len()));
        let (store, load, element, from) = if ty.scalar == Scalar::Float && self.random.below(4) > 0 {
            let aligned = if ty.is_vector() { self.choose(&["", "a"]) } else { "" };
            let store = format!("vstore{aligned}_half{lanes}{}", self.choose(&ROUNDINGS));
            let from = self.choose(&[Scalar::Float, Scalar::Double]);
            (store, format!("vload{aligned}_half{lanes}"), Scalar::Half, ty.of(from))
        } else {
            ty.is_vector().then(|| (format!("vstore{lanes}"), format!("vload{lanes}"), ty.scalar, ty))?
        };
        self.declarations.push(format!("ulong16 {name}[2]; "));
        let place = format!("{}, ({element} *){name}", self.random.below(2));
        Some(format!("({store}({}, {place}), {load}({place}))", self.expression(from)))
    }
}
