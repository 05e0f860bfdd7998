//! The values of constant expressions.

use super::{BinaryOp, Builtin, ExprId, ExprKind, Language, Math, Program, Scalar, Space, Type, UnaryOp};
use crate::limits::deep;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// Wrapped to its type, as by [`Scalar::wrap`].
    Integer(i64),
    Float(f64),
}

impl From<Constant> for ExprKind {
    fn from(value: Constant) -> Self {
        match value {
            Constant::Integer(value) => ExprKind::Integer(value),
            Constant::Float(value) => ExprKind::Float(value),
        }
    }
}

impl Constant {
    pub fn is_true(self) -> bool {
        self != Constant::Integer(0) && self != Constant::Float(0.0)
    }

    pub fn integer(self) -> Option<i64> {
        if let Constant::Integer(value) = self { Some(value) } else { None }
    }
}

/// Gives values to variables and calls that are not constant, such as an unrolled loop's counter.
pub type Assumptions<'a> = &'a dyn Fn(ExprId) -> Option<i64>;

impl Program {
    /// The value of an integer expression that needs no run to know it.
    pub fn constant_integer(&self, expr: ExprId) -> Option<i64> {
        self.integer_assuming(expr, &|_| None)
    }

    pub fn integer_assuming(&self, expr: ExprId, assume: Assumptions) -> Option<i64> {
        self.constant(expr, assume)?.integer()
    }

    /// The value of a scalar expression, following `const` variables and tables.
    pub fn constant(&self, expr: ExprId, assume: Assumptions) -> Option<Constant> {
        let scalar = self.types.scalar(self[expr].ty).filter(|scalar| scalar.is_plain())?;
        let value = deep(|| self.unwrapped_constant(expr, assume))?;
        Some(match (value, scalar) {
            (_, Scalar::Bool) => Constant::Integer(value.is_true().into()),
            (Constant::Integer(value), _) => Constant::Integer(scalar.wrap(value)),
            (Constant::Float(value), Scalar::Float) => Constant::Float((value as f32).into()),
            (Constant::Float(value), Scalar::Half) => Constant::Float(half::f16::from_f64(value).into()),
            (Constant::Float(_), _) => value,
        })
    }

    /// The integer that an assignment of any kind, a `++` or a `--` leaves in its target.
    pub fn assigned_integer(&self, expr: ExprId, assume: Assumptions) -> Option<i64> {
        let integer = |part| self.integer_assuming(part, assume);
        let new = match self[expr].kind {
            ExprKind::Assign { value, .. } => integer(value)?,
            ExprKind::Update { op, target, value, through } => {
                let (operand, through) = (integer(value)?, self.types.scalar(through)?);
                let is_masked = op.is_shift() && operand as u64 >= through.bits().into();
                (through.is_plain() && (!is_masked || self.language == Language::OpenCl)).then_some(())?;
                op.on_integers(through, through.wrap(integer(target)?), operand)?
            }
            ExprKind::Step { target, up, .. } => integer(target)?.wrapping_add(if up { 1 } else { -1 }),
            _ => return None,
        };
        Some(self.types.scalar(self[expr].ty)?.wrap(new))
    }

    fn unwrapped_constant(&self, expr: ExprId, assume: Assumptions) -> Option<Constant> {
        use Constant::{Float, Integer};
        let value = |operand| self.constant(operand, assume);
        let scalar = |operand: ExprId| self.types.scalar(self[operand].ty);
        let truth = |holds: bool| Integer(holds.into());
        Some(match self[expr].kind {
            ExprKind::Integer(value) => Integer(value),
            ExprKind::Float(value) => Float(value),
            ExprKind::Var(var) => self[var].constant.or_else(|| assume(expr).map(Integer))?,
            ExprKind::Unary(op, operand) => match (op, value(operand)?) {
                (UnaryOp::Plus, operand) => operand,
                (UnaryOp::Not, operand) => truth(!operand.is_true()),
                (UnaryOp::Negate, Integer(operand)) => Integer(operand.wrapping_neg()),
                (UnaryOp::Negate, Float(operand)) => Float(-operand),
                (UnaryOp::Complement, operand) => Integer(!operand.integer()?),
            },
            ExprKind::Binary(BinaryOp::And, a, b) => truth(value(a)?.is_true() && value(b)?.is_true()),
            ExprKind::Binary(BinaryOp::Or, a, b) => truth(value(a)?.is_true() || value(b)?.is_true()),
            ExprKind::Binary(op, a, b) => match (value(a)?, value(b)?) {
                // Only OpenCL C takes the count modulo the width.
                (_, Integer(count))
                    if op.is_shift()
                        && self.language != Language::OpenCl
                        && count as u64 >= scalar(a)?.bits().into() =>
                {
                    return None;
                }
                (Integer(left), Integer(right)) => Integer(op.on_integers(scalar(a)?, left, right)?),
                (Float(left), Float(right)) => match op {
                    BinaryOp::Add => Float(left + right),
                    BinaryOp::Subtract => Float(left - right),
                    BinaryOp::Multiply => Float(left * right),
                    BinaryOp::Divide => Float(left / right),
                    _ => truth(op.compare(left, right)?),
                },
                _ => return None,
            },
            ExprKind::Conditional { condition, then, otherwise } => {
                value(if value(condition)?.is_true() { then } else { otherwise })?
            }
            ExprKind::Convert { operand, .. } => match (value(operand)?, scalar(expr)?) {
                (Integer(whole), Scalar::Float) => Float((widen(scalar(operand)?, whole) as f32).into()),
                (Integer(whole), to) if to.is_float() => Float(widen(scalar(operand)?, whole) as f64),
                (Float(real), to) if !to.is_float() && to != Scalar::Bool => {
                    let whole = real as i128;
                    // Out of range, the result is the device's own business.
                    (real.is_finite() && widen(to, to.wrap(whole as i64)) == whole)
                        .then_some(Integer(whole as i64))?
                }
                (same, _) => same,
            },
            ExprKind::Builtin { builtin: Builtin::Math(math @ (Math::Min | Math::Max)), ref arguments } => {
                let [a, b] = arguments[..] else { return None };
                let (left, right) = (value(a)?.integer()?, value(b)?.integer()?);
                let left_is_less = BinaryOp::Less.on_integers(scalar(a)?, left, right)? != 0;
                Integer(if left_is_less == (math == Math::Min) { left } else { right })
            }
            ExprKind::Index { .. } => self.table_entry(expr, assume).or_else(|| assume(expr).map(Integer))?,
            _ => Integer(assume(expr)?),
        })
    }

    fn table_entry(&self, entry: ExprId, assume: Assumptions) -> Option<Constant> {
        let (table, indexes) = self.subscripts(entry);
        let table = &self[self.as_var(table)?];
        let ExprKind::Aggregate(parts) = &self[table.init?].kind else { return None };
        let (mut ty, mut offset) = (table.ty, 0u64);
        for index in indexes {
            let Type::Array { element, length } = self.types[ty] else { return None };
            let index =
                u64::try_from(self.integer_assuming(index, assume)?).ok().filter(|&at| Some(at) < length)?;
            (ty, offset) = (element, offset.checked_add(index.checked_mul(self.types.size(element))?)?);
        }
        let &(_, value) = parts.iter().rfind(|&&(at, _)| at == offset)?;
        // An entry that reads its own table would never end.
        let is_fixed = (table.is_const || table.space == Space::Constant)
            && table.init < Some(entry)
            && !table.is_volatile;
        is_fixed.then(|| self.constant(value, &|_| None))?
    }
}

/// The number that the bits of an integer stand for.
fn widen(scalar: Scalar, bits: i64) -> i128 {
    if scalar.is_signed() { bits.into() } else { (bits as u64).into() }
}

impl BinaryOp {
    fn compare<T: PartialOrd>(self, a: T, b: T) -> Option<bool> {
        Some(match self {
            BinaryOp::Less => a < b,
            BinaryOp::LessEqual => a <= b,
            BinaryOp::Greater => a > b,
            BinaryOp::GreaterEqual => a >= b,
            BinaryOp::Equal => a == b,
            BinaryOp::NotEqual => a != b,
            _ => return None,
        })
    }

    /// The result for operands of type `scalar`, not yet wrapped. None for a division by zero.
    pub fn on_integers(self, scalar: Scalar, left: i64, right: i64) -> Option<i64> {
        let (a, b) = (widen(scalar, left), widen(scalar, right));
        // OpenCL C takes shift counts modulo the width.
        let count = right as u32 & (scalar.bits().next_power_of_two() - 1);
        Some(match self {
            BinaryOp::Add => a + b,
            BinaryOp::Subtract => a - b,
            BinaryOp::Multiply => a.wrapping_mul(b),
            BinaryOp::Divide => a.checked_div(b)?,
            BinaryOp::Remainder => a.checked_rem(b)?,
            BinaryOp::ShiftLeft => a << count,
            BinaryOp::ShiftRight => a >> count,
            BinaryOp::BitAnd => a & b,
            BinaryOp::BitOr => a | b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::And => (a != 0 && b != 0).into(),
            BinaryOp::Or => (a != 0 || b != 0).into(),
            _ => self.compare(a, b)?.into(),
        } as i64)
    }
}
