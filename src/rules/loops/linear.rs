//! Integers that rise or fall by one with a loop's counter, in the user's spelling.
//!
//! A polynomial of `facts` forgets types and names. A new bound must be written in C before its loop, and
//! must wrap where the user's expression does, so it is copied from that expression.

use super::counting::{index_type, is_fixed_in, mentions};
use super::lifetimes;
use crate::dialect::Design;
use crate::dialect::signature::WorkSize;
use crate::edit::{Assumption, Expr};
use crate::facts::{Atom, Trace};
use crate::sema::*;

/// Variables that are followed to their definitions in one expression. Each use is written out again.
const MOST_DEFINITIONS: usize = 16;

/// `offset + slope * counter`.
pub struct Linear {
    /// None for 0.
    pub offset: Option<Expr>,
    pub slope: i64,
    /// Whether all its terms are known not to be negative, so that an unsigned type holds it too.
    pub is_natural: bool,
}

impl Linear {
    /// `expr`, which stands in the loop `nest`. What the answer rests on is added to `assumed`.
    pub fn of(
        design: &Design,
        expr: ExprId,
        nest: StmtId,
        counter: VarId,
        assumed: &mut Vec<Assumption>,
    ) -> Option<Linear> {
        assumed.push(Assumption::Form(design[expr].tokens));
        Reader { design, nest, counter, assumed, definitions: 0 }.read(expr)
    }

    /// The offset as a `long`, for an expression of type `scalar`. None if that type may not hold the values.
    pub fn long_offset(&self, scalar: Scalar) -> Option<Expr> {
        let widened = |offset: Expr| if scalar == Scalar::ULong { offset.cast("long") } else { offset };
        (scalar.is_signed() || self.is_natural).then(|| self.offset.clone().map_or(0.into(), widened))
    }
}

/// Whether it is a sum of products of work sizes, counts of iterations and numbers that are not negative.
pub fn is_natural(design: &Design, expr: ExprId) -> bool {
    let is_count = |atom: &Atom| match *atom {
        Atom::Argument(var) => {
            WorkSize::named(&design[var].name).is_some()
                && design.types.scalar(design[var].ty) == Some(Scalar::UInt)
        }
        ref other => matches!(other, Atom::Iteration(..)),
    };
    let function = design.stmt_of(expr).map(|stmt| design[stmt].function);
    let value = function.and_then(|it| design.facts().trace(it).value(Trace::ROOT, expr));
    value.is_some_and(|it| {
        it.terms().all(|(atoms, times)| (1..1 << 31).contains(&times) && atoms.iter().all(is_count))
    })
}

/// [`is_natural`], which then rests on the signs of the macros behind `expr`.
pub fn assume_natural(design: &Design, expr: ExprId, assumed: &mut Vec<Assumption>) -> bool {
    let is_number =
        |it: ExprId| design.constant_integer(it).is_some() && mentions(design, it).next().is_none();
    let is_setting = |&it: &ExprId| {
        is_number(it)
            && design.constant_integer(it).is_some_and(|value| (0..1 << 31).contains(&value))
            && !design.parent_expr(it).is_some_and(is_number)
            && design.unit.has_macro(design[it].tokens)
    };
    let holds = is_natural(design, expr);
    let settings = design.facts().sources(holds.then_some(expr)).into_iter().filter(is_setting);
    assumed.extend(settings.map(|it| Assumption::HoldsInC(Expr::of(design, it).cast("int").ge(0))));
    holds
}

struct Reader<'a> {
    design: &'a Design,
    nest: StmtId,
    counter: VarId,
    assumed: &'a mut Vec<Assumption>,
    definitions: usize,
}

impl Reader<'_> {
    fn read(&mut self, expr: ExprId) -> Option<Linear> {
        let design = self.design;
        if is_fixed_in(design, expr, self.nest) {
            let offset = Some(Expr::of(design, expr));
            return Some(Linear { offset, slope: 0, is_natural: assume_natural(design, expr, self.assumed) });
        }
        let scalar = index_type(design, design[expr].ty)?;
        crate::limits::deep(|| match design[expr].kind {
            ExprKind::Var(var) if var == self.counter => Some(Linear {
                offset: None,
                slope: 1,
                is_natural: assume_natural(design, expr, self.assumed),
            }),
            ExprKind::Var(var) => {
                let lifetime = lifetimes::around(design, expr)?;
                self.definitions += 1;
                (design[self.nest].tokens.contains(lifetime.tokens) && self.definitions <= MOST_DEFINITIONS)
                    .then_some(())?;
                let value = lifetime.definition(design)?;
                self.assumed.extend([Assumption::TypeOfVar(var), Assumption::Form(design[value].tokens)]);
                let inner = self.read(value)?;
                Some(self.typed(inner, value, scalar))
            }
            ExprKind::Convert { operand, is_cast } => {
                let (from, inner) = (index_type(design, design[operand].ty)?, self.read(operand)?);
                // An unsigned value may wrap, which a signed or a wider type would not follow.
                let wraps_alike = !scalar.is_signed() && from.bits() >= scalar.bits();
                let keeps_slope = from.is_signed() || wraps_alike || inner.is_natural;
                (keeps_slope || inner.slope == 0).then_some(())?;
                Some(if is_cast { self.typed(inner, operand, scalar) } else { inner })
            }
            ExprKind::Binary(op, left, right) => {
                let (a, b) = (self.read(left)?, self.read(right)?);
                let slope = match op {
                    BinaryOp::Add => a.slope + b.slope,
                    BinaryOp::Subtract => a.slope - b.slope,
                    BinaryOp::Multiply if a.slope == 0 && b.slope == 0 => 0,
                    _ => return None,
                };
                let is_natural = a.is_natural && b.is_natural && op != BinaryOp::Subtract;
                // Where a zero is left out, the other operand must bring the type of both.
                let offset = match (op, a.offset.is_some(), b.offset.is_some()) {
                    (_, true, true) => Some(a.offset?.binary(op, b.offset?)),
                    (BinaryOp::Multiply, ..) => None,
                    (_, _, false) => self.typed(a, left, scalar).offset,
                    (BinaryOp::Subtract, ..) => self.typed(b, right, scalar).offset.map(|it| -it),
                    _ => self.typed(b, right, scalar).offset,
                };
                Some(Linear { offset, slope, is_natural })
            }
            _ => None,
        })
    }

    /// `value`, which was read from `expr`, with a cast if it is written in another type than `scalar`.
    fn typed(&self, value: Linear, expr: ExprId, scalar: Scalar) -> Linear {
        let written = self.design.types.scalar(self.design[self.design.written_expr(expr)].ty);
        let cast = |offset: Expr| if written == Some(scalar) { offset } else { offset.cast(scalar) };
        Linear { offset: value.offset.map(cast), ..value }
    }
}
