//! The functions of the C library and of `hls_math.h`. They need no declaration.

use super::*;
use crate::sema::builtin::{Parameter, Returns};

/// The functions that OpenCL C has too, under the same names.
const MATHS: &str = "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt ceil copysign cos cosh \
    cospi erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb isfinite isgreater \
    isgreaterequal isinf isless islessequal islessgreater isnan isnormal isunordered ldexp lgamma log log10 log1p log2 \
    logb modf nextafter pow pown powr remainder remquo rint rootn round rsqrt signbit sin sinh sinpi sqrt tan tanh \
    tanpi tgamma trunc";

/// Whose overloads of the maths functions a call can see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sema::resolve) enum Overloads {
    /// Only C's functions.
    None,
    Standard,
    /// Those of `hls_math.h`, which also take `half` and integers.
    Amds,
}

fn math_function(name: &str) -> Option<Math> {
    match (name, Builtin::named(name)) {
        ("nearbyint", _) => Some(Math::Rint),
        ("scalbn", _) => Some(Math::Ldexp),
        (_, Some((Builtin::Math(math), _))) if MATHS.split(' ').any(|known| known == name) => Some(math),
        _ => None,
    }
}

impl Resolver {
    pub(in crate::sema::resolve) fn library_function(
        &mut self,
        name: &str,
        arguments: &[ExprId],
        overloads: Overloads,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let name = name.strip_prefix("__builtin_").unwrap_or(name);
        let is_pointer =
            |this: &Self, expr| matches!(this.type_of(expr), Type::Pointer { .. } | Type::Array { .. });
        Some(match (name, arguments) {
            ("memcpy" | "memmove" | "memset", &[to, from, length])
                if is_pointer(self, to) && is_pointer(self, from) == (name != "memset") =>
            {
                let (to, length) = (self.decay(to), self.convert(length, Types::ULONG));
                let (intrinsic, from) = match name {
                    "memset" => (Intrinsic::Fill, self.convert(from, Types::INT)),
                    _ => (Intrinsic::Copy { may_overlap: name == "memmove" }, self.decay(from)),
                };
                self.intrinsic(intrinsic, vec![to, from, length], self.ty(to), tokens)
            }
            ("__hlsport_assert" | "assume", &[condition, ref message @ ..]) => {
                let condition = self.as_truth(condition);
                let condition = self.decay(condition);
                let arguments = [self.convert(condition, Types::BOOL)]
                    .into_iter()
                    .chain(message.iter().copied())
                    .collect();
                self.intrinsic(Intrinsic::Assert, arguments, Types::VOID, tokens)
            }
            ("__hlsport_fence", []) | ("fence", _) => {
                // All of `mem_fence`'s flags.
                let arguments = vec![self.int(7, tokens)];
                self.push(ExprKind::Builtin { builtin: Builtin::Fence, arguments }, Types::VOID, tokens)
            }
            ("printf", &[format, ..]) if is_pointer(self, format) => {
                let arguments = arguments.iter().map(|&argument| self.printable(argument)).collect();
                self.push(ExprKind::Builtin { builtin: Builtin::Printf, arguments }, Types::INT, tokens)
            }
            ("malloc" | "calloc" | "realloc" | "free", _) => {
                self.refuse(tokens, &format!("`{name}`, which Vitis cannot synthesise"))
            }
            // Synthesis drops these.
            ("fprintf" | "puts" | "putchar" | "fflush" | "_ssdm_op_Wait", _) => {
                let zero = self.int(0, tokens);
                arguments.iter().rfold(zero, |rest, &argument| {
                    self.push(ExprKind::Comma(argument, rest), Types::INT, tokens)
                })
            }
            ("recip" | "recipf", &[value]) if overloads == Overloads::Amds => {
                let scalar = self.scalar_of(value).filter(|it| it.is_float())?;
                let scalar = if name == "recip" { scalar } else { Scalar::Float };
                let (one, value) =
                    (self.real(1.0, scalar, tokens), self.convert_to_numeric(value, scalar, 1));
                self.push(ExprKind::Binary(BinaryOp::Divide, one, value), self.ty(value), tokens)
            }
            ("expect", &[value, _]) => self.cast_number(value, Scalar::Long, tokens),
            ("inf" | "huge_val", []) => self.real(f64::INFINITY, Scalar::Double, tokens),
            ("inff" | "huge_valf", []) => self.real(f64::INFINITY, Scalar::Float, tokens),
            ("nan", [_]) => self.real(f64::NAN, Scalar::Double, tokens),
            ("nanf", [_]) => self.real(f64::NAN, Scalar::Float, tokens),
            ("abs" | "labs" | "llabs", &[value]) => self.absolute(name == "abs", overloads, value, tokens)?,
            (
                "lround" | "llround" | "lroundf" | "llroundf" | "lrint" | "llrint" | "lrintf" | "llrintf",
                [_],
            ) => {
                let whole =
                    self.library_function(name.trim_start_matches('l'), arguments, overloads, tokens)?;
                self.cast_number(whole, Scalar::Long, tokens)
            }
            _ => {
                return self
                    .bit_count(name, arguments, tokens)
                    .or_else(|| self.maths(name, arguments, overloads, tokens));
            }
        })
    }

    fn real(&mut self, value: f64, scalar: Scalar, tokens: Tokens) -> ExprId {
        let ty = self.program.types.numeric(scalar, 1);
        self.push(ExprKind::Float(value), ty, tokens)
    }

    fn printable(&mut self, argument: ExprId) -> ExprId {
        match self.scalar_of(argument) {
            Some(scalar) if scalar.is_float() || scalar.is_fixed() => {
                self.convert_to_numeric(argument, Scalar::Double, 1)
            }
            Some(scalar) => self.convert_to_numeric(
                argument,
                Scalar::integer(scalar.bits(), scalar.is_signed()).promoted(),
                1,
            ),
            None => self.decay(argument),
        }
    }

    fn call_math(&mut self, math: Math, arguments: Vec<ExprId>, result: Scalar, tokens: Tokens) -> ExprId {
        let ty = self.program.types.numeric(result, 1);
        self.push(ExprKind::Builtin { builtin: Builtin::Math(math), arguments }, ty, tokens)
    }

    /// Only the overloads of `abs` take more than an `int`.
    fn absolute(
        &mut self,
        is_plain: bool,
        overloads: Overloads,
        value: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let own = self.scalar_of(value).filter(|scalar| scalar.is_plain())?;
        let keeps_type = is_plain && overloads == Overloads::Amds && own.bits() <= 32 && !own.is_arbitrary();
        let bits = match (is_plain, overloads != Overloads::None) {
            (true, true) if own.is_float() => return self.maths("fabs", &[value], overloads, tokens),
            _ if keeps_type && !own.is_signed() => return Some(self.cast_number(value, own, tokens)),
            _ if keeps_type => own.bits(),
            (true, true) if own.is_arbitrary() => 64,
            (true, true) => own.promoted().bits(),
            (true, _) => 32,
            (false, _) => 64,
        };
        let value = self.convert_to_numeric(value, Scalar::integer(bits, true), 1);
        let magnitude = self.call_math(Math::Abs, vec![value], Scalar::integer(bits, false), tokens);
        Some(self.cast_number(magnitude, Scalar::integer(bits, true), tokens))
    }

    /// `__builtin_clzl` and its kin.
    fn bit_count(&mut self, name: &str, arguments: &[ExprId], tokens: Tokens) -> Option<ExprId> {
        let stem = name.trim_end_matches('l');
        let math = [Math::Clz, Math::Ctz, Math::Popcount].into_iter().find(|math| math.name() == stem)?;
        let (&[value], scalar) = (arguments, if stem == name { Scalar::UInt } else { Scalar::ULong }) else {
            return None;
        };
        let value = self.convert_to_numeric(value, scalar, 1);
        let count = self.call_math(math, vec![value], scalar, tokens);
        Some(self.cast_number(count, Scalar::Int, tokens))
    }

    /// `sqrtf` computes in `float`. `sqrt` does so only where it is overloaded, and only if no argument is a `double` or an integer.
    fn maths(
        &mut self,
        name: &str,
        arguments: &[ExprId],
        overloads: Overloads,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let suffixed = |suffix, scalar| Some((math_function(name.strip_suffix(suffix)?)?, Some(scalar)));
        let (math, named) = (math_function(name).map(|math| (math, None)))
            .or_else(|| suffixed('f', Scalar::Float))
            .or_else(|| suffixed('l', Scalar::Double))?;
        let (_, parameters, returns) = math.signature();
        (parameters.len() == arguments.len()).then_some(())?;
        let generic =
            parameters.iter().zip(arguments).filter(|(parameter, _)| **parameter == Parameter::Generic);
        let given: Vec<_> = generic.map(|(_, &argument)| self.scalar_of(argument)).collect::<Option<_>>()?;
        // AMD's overloads for integers give integers, by algorithms of their own. These three have none for plain ones.
        let is_amds = overloads == Overloads::Amds;
        let gives_integer = is_amds
            && given.iter().all(|it| !it.is_float())
            && (given.iter().any(|&it| it.is_arbitrary())
                || !matches!(math, Math::Floor | Math::Ceil | Math::Trunc));
        if named.is_none() && (gives_integer || given.iter().any(|scalar| scalar.is_fixed())) {
            let operand = if given.iter().any(|it| it.is_fixed()) { "an `ap_fixed`" } else { "an integer" };
            let message = format!("hlsport does not know the bits that AMD's `{name}` gives for {operand}");
            return Some(self.invalid(arguments.to_vec(), tokens, message));
        }
        let is_overloaded = overloads != Overloads::None || returns == Returns::Truth;
        let widened = given.into_iter().map(|scalar| match scalar {
            Scalar::Half if is_overloaded && !is_amds => Scalar::Float,
            _ if scalar.is_float() && is_overloaded => scalar,
            _ => Scalar::Double,
        });
        let scalar = named.or(widened.reduce(Scalar::common))?;
        let mut converted = Vec::new();
        for (parameter, &argument) in parameters.iter().zip(arguments) {
            converted.push(match parameter {
                Parameter::Generic => self.convert_to_numeric(argument, scalar, 1),
                Parameter::Output => {
                    let (pointer, second) =
                        (self.decay(argument), if math == Math::Modf { scalar } else { Scalar::Int });
                    let types = &self.program.types;
                    (types.scalar(types.pointee(self.ty(pointer))?)? == second).then_some(pointer)?
                }
                _ => self.convert(argument, Types::INT),
            });
        }
        let call = self.call_math(
            math,
            converted,
            if returns == Returns::Same { scalar } else { Scalar::Int },
            tokens,
        );
        Some(if returns == Returns::Truth { self.cast_number(call, Scalar::Bool, tokens) } else { call })
    }
}
