//! What counts as a load from global memory, as the source spells it.

use crate::dialect::Design;
use crate::sema::{ExprId, ExprKind, Space, Type, VarId};
use crate::source::Span;

/// Whether `expr` reads a number or a struct from a buffer, and does nothing else to it.
pub(super) fn is_load(design: &Design, expr: ExprId) -> bool {
    let types = &design.types;
    let is_place = match design[expr].kind {
        ExprKind::Deref(_) | ExprKind::Member { .. } => true,
        // A lane has no address, so it is the vector that is loaded.
        ExprKind::Index { base, .. } => types.lanes(design[base].ty).is_none(),
        _ => false,
    };
    let is_read = || {
        // A lane that is assigned makes the whole vector a target.
        let mut place = expr;
        while let Some(parent) = design.parent_expr(place) {
            match design[parent].kind {
                ExprKind::Swizzle { base, .. } | ExprKind::Index { base, .. } if base == place => {
                    place = parent
                }
                ExprKind::Member { .. } | ExprKind::AddressOf(_) => return false,
                ref other => return other.target() != Some(place),
            }
        }
        true
    };
    let is_buffer = |var: VarId| types.pointee(design[var].ty).is_some();
    is_place
        && !design.has_volatile_access(expr)
        && matches!(types[design[expr].ty], Type::Scalar(_) | Type::Vector(..) | Type::Record(_))
        && matches!(design.space_of(expr), Some(Space::Global | Space::Constant))
        && design.root_var(expr).is_some_and(is_buffer)
        && is_read()
}

/// Its text in plain code. A macro that stands for it in parentheses counts.
pub(super) fn span(design: &Design, load: ExprId) -> Option<Span> {
    design.unit.plain(design[load].tokens).or_else(|| design.unit.plain(design[load].outer_tokens()))
}
