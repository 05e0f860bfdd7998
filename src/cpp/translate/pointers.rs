//! Conversions of pointers, which C makes by itself and C++ only with a cast.

use rustc_hash::FxHashMap;

use super::Translation;
use super::expressions::is_postfix;
use crate::cpp::names::type_name;
use crate::dialect::Design;
use crate::sema::*;

impl Translation<'_, '_> {
    pub(super) fn pointer_conversions(&mut self) {
        let design = self.design;
        // Each value that is stored somewhere, and whether it may point to something volatile there.
        let mut stored = FxHashMap::default();
        stored.extend(design.vars.values().filter_map(|var| Some((var.init?, var.is_volatile))));
        stored.extend(design.stmts.values().filter_map(|stmt| match stmt.kind {
            StmtKind::Return(value) => Some((value?, false)),
            _ => None,
        }));
        for (id, expr) in design.exprs.iter().rev() {
            match expr.kind {
                ExprKind::Assign { target, value } => _ = stored.insert(value, is_volatile(design, target)),
                ExprKind::Call { function, ref arguments } => {
                    let parameters = design[function].parameters.iter().map(|&var| design[var].is_volatile);
                    stored.extend(arguments.iter().copied().zip(parameters));
                }
                ExprKind::Aggregate(ref parts) => stored.extend(parts.iter().map(|&(_, part)| (part, false))),
                _ => {}
            }
            let is_implicit = matches!(expr.kind, ExprKind::Convert { is_cast: false, .. });
            if (is_implicit || stored.contains_key(&id)) && expr.tokens.last.0 < design.unit.code_length {
                self.convert_pointer(id, stored.get(&id).copied().unwrap_or(true));
            }
        }
    }

    fn convert_pointer(&mut self, id: ExprId, may_be_volatile: bool) {
        let (design, types) = (self.design, &self.design.types);
        let from = match design[id].kind {
            ExprKind::Convert { operand, is_cast: false } => operand,
            _ => id,
        };
        let is_null_macro = design.unit.sources[design.unit[design[from].tokens.first].span.file].built_in;
        let cast = match (types[design[from].ty], types[design[id].ty]) {
            (Type::Pointer { .. }, _) if is_null_macro => return,
            (Type::Pointer { to: old, .. }, Type::Pointer { to: new, space, is_const, .. }) => {
                let is_const = is_const || space == Space::Constant;
                let is_stored = design.parent_expr(id).is_none_or(|user| {
                    !matches!(
                        design[user].kind,
                        ExprKind::Binary(..) | ExprKind::Conditional { .. } | ExprKind::Builtin { .. }
                    )
                });
                let loses_qualifier = (points_to_const(design, from) && !is_const)
                    || (is_volatile(design, from) && !may_be_volatile && types.scalar(old).is_some());
                if (old == new || new == Types::VOID) && !(is_stored && loses_qualifier) {
                    return;
                }
                format!(
                    "({}{})",
                    if is_const || (!is_stored && points_to_const(design, from)) { "const " } else { "" },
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
        let is_plain = design[id].parentheses > 0 || is_postfix(design, from);
        let (open, close) = if is_plain { ("", "") } else { ("(", ")") };
        self.editor.wrap(design[id].outer_tokens(), format!("{cast}{open}"), close);
    }
}

fn is_volatile(design: &Design, expr: ExprId) -> bool {
    let is_cast = matches!(design[expr].kind, ExprKind::Convert { is_cast: true, .. });
    let spells_it = || {
        design[expr]
            .tokens
            .iter()
            .map(|token| design.unit.text(token))
            .take_while(|&word| word != ")")
            .any(|word| word == "volatile")
    };
    if is_cast { spells_it() } else { design.root_var(expr).is_some_and(|var| design[var].is_volatile) }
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
