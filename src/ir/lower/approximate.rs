//! The built-ins that promise less than the operation that the interpreter computes for them.

use super::*;
use crate::sema::{Builtin, Math};

/// How a call falls short of the plain function or operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Approximation {
    /// A `native_` function, or `mad`: the device sets its accuracy.
    Native,
    /// A `half_` or `fast_` function, which is right to 10 bits.
    Half,
    /// `mul24` or `mad24` of a value that may have more than 24 bits.
    Narrow,
}

impl Approximation {
    /// With the name that `call` uses. None for any other expression.
    pub fn of(program: &Program, call: ExprId) -> Option<(Self, &str)> {
        let (Builtin::Math(math), arguments) = program.as_builtin(call)? else { return None };
        // C++ may name a namespace first.
        let before_arguments = program[call].tokens.first.0..program[*arguments.first()?].tokens.first.0;
        before_arguments.map(|token| program.unit.text(crate::preprocess::TokenId(token))).find_map(|name| {
            let kind = match (name.split_once('_'), name) {
                (Some(("native", _)), _) => Self::Native,
                (Some(("half" | "fast", _)), _) => Self::Half,
                (_, "mad") if math == Math::Mad => Self::Native,
                (_, "mul24" | "mad24") if !arguments[..2].iter().all(|&it| has_24_bits(program, it)) => {
                    Self::Narrow
                }
                _ => return None,
            };
            Some((kind, name))
        })
    }
}

/// Whether an operand's own type or constant value keeps it within the domain of `mul24`.
fn has_24_bits(program: &Program, operand: ExprId) -> bool {
    let Some((scalar, _)) = program.types.lanes(program[operand].ty) else { return false };
    let domain = Scalar::Exact { bits: 24, signed: scalar.is_signed() };
    let written = program.types.lanes(program[program.written_expr(operand)].ty);
    program.constant_integer(operand).is_some_and(|value| domain.wrap(value) == value)
        || written.is_some_and(|(own, _)| own.bits() < 24 && (scalar.is_signed() || !own.is_signed()))
}

impl Lowering<'_, '_> {
    /// Flips one bit in each lane of the result of an approximate call, if the probes ask for that.
    pub(super) fn mark_approximation(&mut self, call: ExprId, result: Value) -> Value {
        let found = self.shared.probes.approximations.then(|| Approximation::of(self.design, call));
        let Some((kind, _)) = found.flatten() else { return result };
        // A high bit of the fraction, so that rounding and thresholds rarely hide it.
        let bit = match self.element(call) {
            Scalar::Half => 8 - kind as u32,
            Scalar::Float => 21 - kind as u32,
            Scalar::Double => 50 - kind as u32,
            _ => 0,
        };
        let marked =
            result.into_lanes().into_iter().map(|word| self.code.with_constant(Op::Xor, word, 1 << bit));
        Value::Lanes(marked.collect())
    }

    /// The product of the low 24 bits. OpenCL leaves it open where an operand has more.
    pub(super) fn mul24(&mut self, scalar: Scalar, operands: [Reg; 2]) -> Reg {
        let low =
            operands.map(|word| self.wrap(word, Scalar::Exact { bits: 24, signed: scalar.is_signed() }));
        let product = self.code.compute(Op::Mul64, &low);
        let mut product = self.wrap(product, scalar);
        if self.shared.probes.wild_conversions {
            let undefined = self.undefined(scalar, 1)[0];
            for (whole, low) in operands.into_iter().zip(low) {
                let fits = self.code.compute(Op::Equal, &[whole, low]);
                product = self.code.compute(Op::Select, &[fits, product, undefined]);
            }
        }
        product
    }
}
