//! The libraries of Vitis HLS C and C++, which need no vendor's header here.
//!
//! Numbers, streams and burst ports are types of the program model, and what is done with them becomes
//! ordinary expressions. The rest is C++ in `headers/`. Each hook gives None for what is not its business.

mod functions;
mod headers;
mod locks;
mod methods;
mod operators;
mod pragmas;
mod proxies;
mod selections;
mod streams;

pub(super) use functions::Overloads;
pub use headers::library_header;
pub(super) use pragmas::attach_pragmas;

use super::Resolver;
use crate::preprocess::Tokens;
use crate::sema::*;

#[derive(Clone, Copy)]
pub(super) enum TemplateArgument {
    Type(TypeId),
    Value(i64),
}

/// Whether a template that a built-in header declares and does not define is one of ours.
pub(super) fn is_template(name: &str) -> bool {
    matches!(
        name,
        "ap_int"
            | "ap_uint"
            | "ap_fixed"
            | "ap_ufixed"
            | "stream"
            | "burst_maxi"
            | "__half"
            | "__without_enum"
    )
}

impl Resolver {
    pub(super) fn library_type(
        &mut self,
        name: &str,
        arguments: &[TemplateArgument],
        tokens: Tokens,
    ) -> Option<TypeId> {
        use TemplateArgument::Value;
        let signed = !name.starts_with("ap_u");
        let scalar = match (name, arguments) {
            ("stream", &[TemplateArgument::Type(element), Value(depth)]) => {
                return Some(self.stream_type(element, depth));
            }
            ("burst_maxi", &[TemplateArgument::Type(to)]) => {
                let port = Type::Pointer { to, space: Space::Global, is_const: false, is_volatile: false };
                return Some(self.program.types.intern(port));
            }
            ("__without_enum", &[TemplateArgument::Type(ty)]) => {
                return Some(self.underlying_type(ty).unwrap_or(ty));
            }
            ("__half", _) => Ok(Scalar::Half),
            (_, &[Value(bits), ..]) if !(1..=Scalar::MOST_BITS.into()).contains(&bits) => {
                Err(format!("`{name}` takes 1 to {} bits, not {bits}", Scalar::MOST_BITS))
            }
            (_, &[Value(bits)]) => Ok(Scalar::Exact { bits: bits as u16, signed }),
            (
                _,
                &[
                    Value(bits),
                    Value(integer_bits),
                    Value(quantization),
                    Value(overflow),
                    Value(saturation_bits),
                ],
            ) => fixed_point(signed, [bits, integer_bits, quantization, overflow, saturation_bits])
                .map(Scalar::Fixed)
                .ok_or_else(|| format!("there is no `{name}` with these modes or this many integer bits")),
            _ => return None,
        };
        Some(match scalar {
            Ok(scalar) => self.program.types.numeric(scalar, 1),
            Err(message) => {
                self.error(tokens, message);
                Types::UNKNOWN
            }
        })
    }

    /// The template and the arguments that give `ty`.
    pub(super) fn library_template_of(
        &mut self,
        ty: TypeId,
    ) -> Option<(&'static str, Vec<TemplateArgument>)> {
        let values = |values: &[i64]| values.iter().copied().map(TemplateArgument::Value).collect();
        Some(match self.program.types[ty] {
            Type::Scalar(Scalar::Exact { bits, signed }) => {
                (if signed { "ap_int" } else { "ap_uint" }, values(&[bits.into()]))
            }
            Type::Scalar(Scalar::Fixed(format)) => {
                let FixedPoint { bits, integer_bits, signed, quantization, overflow, saturation_bits } =
                    format;
                let all = [
                    bits.into(),
                    integer_bits.into(),
                    quantization as i64,
                    overflow as i64,
                    saturation_bits.into(),
                ];
                (if signed { "ap_fixed" } else { "ap_ufixed" }, values(&all))
            }
            Type::Channel(element) => {
                let depth = self.program.types.stream_depths.get(&ty).map_or(0, |&depth| depth as i64);
                ("stream", vec![TemplateArgument::Type(element), TemplateArgument::Value(depth)])
            }
            Type::Pointer { to, space: Space::Global, .. } => {
                ("burst_maxi", vec![TemplateArgument::Type(to)])
            }
            _ => return None,
        })
    }

    pub(super) fn library_constant(&mut self, ty: TypeId, name: &str, tokens: Tokens) -> Option<ExprId> {
        let scalar = self.program.types.scalar(ty).filter(|&scalar| scalar.is_arbitrary())?;
        let value = match (name, scalar) {
            ("width", _) => scalar.bits().into(),
            ("sign_flag", Scalar::Exact { signed, .. }) => signed.into(),
            ("iwidth", Scalar::Fixed(format)) => format.integer_bits.into(),
            ("qmode", Scalar::Fixed(format)) => format.quantization as i64,
            ("omode", Scalar::Fixed(format)) => format.overflow as i64,
            _ => return None,
        };
        Some(self.int(value, tokens))
    }

    pub(super) fn library_task(&mut self, call: ExprId, tokens: Tokens) -> ExprId {
        self.intrinsic(Intrinsic::Task, vec![call], Types::VOID, tokens)
    }

    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: Vec<ExprId>,
        ty: TypeId,
        tokens: Tokens,
    ) -> ExprId {
        self.push(ExprKind::Builtin { builtin: Builtin::Intrinsic(intrinsic), arguments }, ty, tokens)
    }

    /// A constant that nobody wrote, at the last of `tokens`.
    fn int(&mut self, value: i64, tokens: Tokens) -> ExprId {
        self.push(ExprKind::Integer(value), Types::INT, tokens.last.into())
    }

    /// The type of a number as C++ sees it.
    fn scalar_of(&self, expr: ExprId) -> Option<Scalar> {
        self.program.types.scalar(self.static_type(expr))
    }

    fn cast_number(&mut self, value: ExprId, to: Scalar, tokens: Tokens) -> ExprId {
        let ty = self.program.types.numeric(to, 1);
        self.explicit_conversion(value, ty, tokens)
    }
}

fn fixed_point(
    signed: bool,
    [bits, integer_bits, quantization, overflow, saturation_bits]: [i64; 5],
) -> Option<FixedPoint> {
    let overflow = Overflow::NAMED.get(usize::try_from(overflow).ok()?)?.0;
    (integer_bits.unsigned_abs() <= Scalar::MOST_BITS.into()
        && (signed || overflow != Overflow::SignMagnitude))
        .then_some(FixedPoint {
            quantization: Quantization::NAMED.get(usize::try_from(quantization).ok()?)?.0,
            overflow,
            saturation_bits: saturation_bits.try_into().ok()?,
            ..FixedPoint::plain(bits as u16, integer_bits as i16, signed)
        })
}
