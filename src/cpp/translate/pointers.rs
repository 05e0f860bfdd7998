//! Conversions of pointers, which C makes by itself and C++ only with a cast.

use rustc_hash::FxHashSet;

use super::Translation;
use crate::cpp::names::type_name;
use crate::dialect::Design;
use crate::edit::Assumption;
use crate::sema::*;

impl Translation<'_, '_> {
    pub(super) fn pointer_conversions(&mut self) {
        let design = self.design;
        let mut stored = FxHashSet::from_iter(design.vars.values().filter_map(|var| var.init));
        stored.extend(design.stmts.values().filter_map(|stmt| match stmt.kind {
            StmtKind::Return(value) => value,
            _ => None,
        }));
        for (id, expr) in design.exprs.iter().rev() {
            match expr.kind {
                ExprKind::Assign { value, .. } => _ = stored.insert(value),
                ExprKind::Call { .. } | ExprKind::Aggregate(_) => stored.extend(expr.kind.operands()),
                _ => {}
            }
            let is_implicit = matches!(expr.kind, ExprKind::Convert { is_cast: false, .. });
            if (is_implicit || stored.contains(&id)) && expr.tokens.last.0 < design.unit.code_length {
                self.convert_pointer(id);
            }
        }
    }

    /// Guards the type of what receives a value, for a cast that names that type.
    pub(super) fn assume_target_type(&mut self, value: ExprId) {
        let design = self.design;
        let mut outwards = std::iter::successors(Some(value), |&inner| design.parent_expr(inner));
        let is_whole = |&it: &ExprId| {
            design.parent_expr(it).is_none_or(|user| !matches!(design[user].kind, ExprKind::Aggregate(_)))
        };
        let (tokens, value) = (design[value].tokens, outwards.find(is_whole).unwrap_or(value));
        let assumption = match design.parent_expr(value).map(|user| (user, &design[user].kind)) {
            Some((_, ExprKind::Call { function, arguments })) => {
                let mut pairs = arguments.iter().zip(&design[*function].parameters);
                pairs.find(|(argument, _)| **argument == value).map(|(_, &var)| Assumption::TypeOfVar(var))
            }
            Some((user, _)) => Some(Assumption::TypeOf(user)),
            None => match (self.initialized.get(&value), design.stmt_of(value)) {
                (Some(&var), _) => design[design[var].declaration].type_tokens.map(Assumption::Expansion),
                (None, stmt) => stmt.map(|it| Assumption::Expansion(design[design[it].function].specifiers)),
            },
        };
        assumption.into_iter().for_each(|assumption| self.assume(tokens, assumption));
    }

    fn convert_pointer(&mut self, id: ExprId) {
        let (design, types) = (self.design, &self.design.types);
        let from = match design[id].kind {
            ExprKind::Convert { operand, is_cast: false } => operand,
            _ => id,
        };
        let is_null_macro = design.unit.sources[design.unit[design[from].tokens.first].span.file].built_in;
        let cast = match (types[design[from].ty], types[design[id].ty]) {
            (Type::Pointer { .. }, _) if is_null_macro => return,
            (
                Type::Pointer { to: old, is_volatile: was_volatile, .. },
                Type::Pointer { to: new, space, is_const, is_volatile },
            ) => {
                let is_const = is_const || space == Space::Constant;
                let is_stored = design.parent_expr(id).is_none_or(|user| {
                    !matches!(
                        design[user].kind,
                        ExprKind::Binary(..) | ExprKind::Conditional { .. } | ExprKind::Builtin { .. }
                    )
                });
                let loses_qualifier =
                    (points_to_const(design, from) && !is_const) || (was_volatile && !is_volatile);
                if (old == new || new == Types::VOID) && !(is_stored && loses_qualifier) {
                    return;
                }
                let constant =
                    if is_const || (!is_stored && points_to_const(design, from)) { "const " } else { "" };
                format!(
                    "({constant}{}{})",
                    if is_volatile { "volatile " } else { "" },
                    type_name(design, design[id].ty)
                )
            }
            (Type::Scalar(_), Type::Pointer { .. }) if matches!(design[from].kind, ExprKind::Integer(0)) => {
                return;
            }
            (Type::Scalar(_), Type::Pointer { .. }) => {
                format!("({})(size_t)", type_name(design, design[id].ty))
            }
            (Type::Pointer { .. }, Type::Scalar(scalar)) if scalar != Scalar::Bool => "(size_t)".into(),
            _ => return,
        };
        self.assume_target_type(id);
        let [open, close] = crate::edit::Expr::brackets_for_prefix(design, id);
        self.editor.wrap(design[id].outer_tokens(), format!("{cast}{open}"), close);
    }
}

/// Sema's types forget the `const` of an array or variable whose address is taken.
fn points_to_const(design: &Design, mut expr: ExprId) -> bool {
    use ExprKind::*;
    let mut is_place = false;
    loop {
        (expr, is_place) = match (&design[expr].kind, is_place) {
            (&(Decay(place) | AddressOf(place)), false) => (place, true),
            (&(Offset { pointer, .. } | Convert { operand: pointer, is_cast: false }), false) => {
                (pointer, false)
            }
            (&Conditional { then, otherwise, .. }, false) => {
                return [then, otherwise]
                    .into_iter()
                    .any(|arm| crate::limits::deep(|| points_to_const(design, arm)));
            }
            (_, false) => {
                let ty = design.types[design[expr].ty];
                return matches!(
                    ty,
                    Type::Pointer { is_const: true, .. } | Type::Pointer { space: Space::Constant, .. }
                );
            }
            (&(Index { base, .. } | Member { base, .. } | Swizzle { base, .. } | Deref(base)), true) => {
                (base, design.types.pointee(design[base].ty).is_none())
            }
            (&Var(var), true) => return design[var].is_const || design[var].space == Space::Constant,
            (other, true) => return matches!(other, String(_)),
        }
    }
}
