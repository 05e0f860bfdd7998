//! The calls of built-in functions that this front end resolves, and that clang finds ambiguous.

use super::builtin::{Domain, Parameter};
use super::{Builtin, ExprId, Program, Scalar};

/// How far a value is from a parameter's type: 0 if it has it, 1 for a promotion and 2 for a conversion.
fn distance(from: Scalar, to: Scalar) -> u8 {
    let is_promotion = from.promoted() == to || (from, to) == (Scalar::Float, Scalar::Double);
    u8::from(from != to) + u8::from(from != to && !is_promotion)
}

impl Program {
    /// The arguments of `call` that are converted to its generic type, if no overload fits best.
    pub fn ambiguous_arguments(&self, call: ExprId) -> Vec<ExprId> {
        use Scalar::*;
        let Some((Builtin::Math(math), arguments)) = self.as_builtin(call) else { return Vec::new() };
        let (domain, parameters, _) = math.signature();
        let generic =
            parameters.iter().zip(arguments).filter(|(parameter, _)| **parameter == Parameter::Generic);
        let types = |(_, &it): (_, &ExprId)| {
            Some((it, self.types.scalar(self[self.written_expr(it)].ty)?, self.types.scalar(self[it].ty)?))
        };
        let Some(generic) = generic.map(types).collect::<Option<Vec<_>>>() else { return Vec::new() };
        let is_beaten = |rival: Scalar| {
            let mut orders =
                generic.iter().map(|&(_, own, chosen)| distance(own, chosen).cmp(&distance(own, rival)));
            generic.iter().all(|it| it.2 == rival)
                || orders.clone().all(|it| it.is_le()) && orders.any(|it| it.is_lt())
        };
        let all = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double].into_iter();
        let mut rivals =
            all.filter(|it| domain == Domain::Numbers || it.is_float() == (domain == Domain::Floats));
        let is_clear = rivals.all(is_beaten);
        generic.iter().filter(|(_, own, chosen)| own != chosen && !is_clear).map(|it| it.0).collect()
    }
}
