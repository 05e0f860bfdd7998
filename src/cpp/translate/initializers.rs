//! Braced initialisers: C++14 has no designators, and refuses conversions that narrow.

use std::collections::BTreeMap;

use super::{Translation, closing};
use crate::dialect::Design;
use crate::edit::{Assumption, portable_text};
use crate::limits::deep;
use crate::preprocess::{TokenKind, Tokens};
use crate::sema::*;

impl Translation<'_, '_> {
    pub(super) fn initializers(&mut self) {
        let (design, unit) = (self.design, &self.design.unit);
        for (id, expr) in design.exprs.iter() {
            let ExprKind::Aggregate(parts) = &expr.kind else { continue };
            self.cast_parts(id);
            let open = expr.tokens.iter().find(|&token| unit.text(token) == "{");
            let designates = |token| {
                matches!(unit.text(token), "." | "[") && matches!(unit.text(token.previous()), "{" | ",")
            };
            // C lets a string fill an array with no room for its closing zero.
            let is_tight_string = open.is_none() && parts.len() as u64 == design.types.size(expr.ty);
            let mut depths = expr.tokens.iter().scan(0, |depth, token| {
                *depth += i32::from(unit.text(token) == "{") - i32::from(unit.text(token) == "}");
                Some(*depth)
            });
            let deepest = nesting(&design.types, expr.ty);
            if expr.tokens.iter().any(designates) || is_tight_string || depths.any(|depth| depth > deepest) {
                // The values go where the constants in the designators, and the layout of the type, put them now.
                let indexes = expr.tokens.iter().filter(|&token| {
                    unit.text(token) == "[" && matches!(unit.text(token.previous()), "{" | "," | "]")
                });
                indexes.for_each(|open| {
                    self.assume(open, Assumption::Expansion(Tokens::new(open, closing(design, open))))
                });
                self.assume(expr.tokens, Assumption::Choices(expr.tokens));
                self.assume_target_type(id);
                let values = parts.iter().map(|&(offset, part)| ((offset, design[part].ty), part)).collect();
                let text = self.positional(expr.ty, 0, &values);
                self.editor.replace(Tokens::new(open.unwrap_or(expr.tokens.first), expr.tokens.last), text);
            }
        }
    }

    /// Casts the values that narrow. In an array of numbers the cast keeps the user's name for their type.
    fn cast_parts(&mut self, aggregate: ExprId) {
        let (design, unit) = (self.design, &self.design.unit);
        let has_numbers = design.types.scalar(design.types.dimensions(design[aggregate].ty).0).is_some();
        let declared = self.initialized.get(&aggregate).filter(|&&var| {
            has_numbers && design.types.dimensions(design[var].ty).1.len() == design[var].extents.len()
        });
        let written = declared.and_then(|&var| design[design[var].declaration].type_tokens);
        let name = written
            .filter(|ty| ty.iter().all(|token| unit.text(token) != "enum"))
            .map(|ty| (portable_text(unit, ty), ty));
        let may_change = name.as_ref().is_some_and(|(_, ty)| unit[ty.first].group.is_some());
        for part in design[aggregate].kind.operands() {
            let is_computed = matches!(
                design[design.written_expr(part)].kind,
                ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Conditional { .. }
            );
            if !(narrows(design, part)
                || (may_change && is_computed && design.constant(part, &|_| None).is_none()))
            {
                continue;
            }
            match &name {
                Some((name, ty)) if may_change || ty.first != ty.last => {
                    self.cast(part, &format!("({name})"))
                }
                Some((name, _)) => self.cast(part, name),
                None => {
                    self.assume_target_type(part);
                    self.cast(part, &design.types.name(design[part].ty));
                }
            }
        }
    }

    /// The initialiser of the object at `offset`, with its values in order.
    fn positional(&mut self, ty: TypeId, offset: u64, values: &BTreeMap<(u64, TypeId), ExprId>) -> String {
        let (design, types) = (self.design, &self.design.types);
        if let Some(&value) = values.get(&(offset, ty)) {
            return match design[value].kind {
                ExprKind::Integer(code)
                    if design.unit[design[value].tokens.first].kind == TokenKind::String =>
                {
                    code.to_string()
                }
                _ => self.editor.render(design[value].outer_tokens()),
            };
        }
        let last = values.range((offset, TypeId(0))..(offset + types.size(ty), TypeId(0))).next_back();
        let Some((&(last, last_type), _)) = last else {
            return if types.scalar(ty).is_some() { "0" } else { "{}" }.into();
        };
        let slots: Vec<(String, TypeId, u64)> = match types[ty] {
            Type::Array { element, .. } => {
                let size = types.size(element).max(1);
                (0..=(last - offset) / size)
                    .map(|index| (String::new(), element, offset + index * size))
                    .collect()
            }
            Type::Record(record) if types.records[record].is_union => {
                let members = &types.records[record].members;
                let holds = |member: &&Member| {
                    holds(types, member.ty, last_type) && last < offset + types.size(member.ty)
                };
                let chosen = members
                    .iter()
                    .find(|member| member.ty == last_type)
                    .or_else(|| members.iter().find(holds));
                // No position names a union's later members, and compilers take this designator as an extension.
                chosen.map(|member| (format!(".{} = ", member.name), member.ty, offset)).into_iter().collect()
            }
            Type::Record(record) => {
                let members =
                    types.records[record].members.iter().take_while(|member| offset + member.offset <= last);
                members
                    .map(|member| (format!("/* {} */ ", member.name), member.ty, offset + member.offset))
                    .collect()
            }
            _ => Vec::new(),
        };
        let items = slots.into_iter().map(|(name, ty, at)| name + &deep(|| self.positional(ty, at, values)));
        format!("{{{}}}", items.collect::<Vec<_>>().join(", "))
    }
}

/// The most braces that C++ allows around a value.
fn nesting(types: &Types, ty: TypeId) -> i32 {
    deep(|| match types[ty] {
        Type::Array { element, .. } => 1 + nesting(types, element),
        Type::Record(record) => {
            1 + types.records[record]
                .members
                .iter()
                .map(|member| nesting(types, member.ty))
                .max()
                .unwrap_or(0)
        }
        other => matches!(other, Type::Vector(..)).into(),
    })
}

fn holds(types: &Types, outer: TypeId, inner: TypeId) -> bool {
    outer == inner
        || deep(|| match types[outer] {
            Type::Array { element, .. } => holds(types, element, inner),
            Type::Record(record) => {
                types.records[record].members.iter().any(|member| holds(types, member.ty, inner))
            }
            _ => false,
        })
}

fn narrows(design: &Design, part: ExprId) -> bool {
    let ExprKind::Convert { operand, is_cast: false } = design[part].kind else { return false };
    let [Some(from), Some(to)] = [operand, part].map(|expr| design.types.scalar(design[expr].ty)) else {
        return false;
    };
    // Sema knows more values than C++ takes as constant.
    let is_plain = design.subexprs(operand).all(|expr| match design[expr].kind {
        ExprKind::Var(var) => design.types.is_integer(design[var].ty),
        ExprKind::Builtin { .. } => false,
        _ => true,
    });
    match (design.constant(operand, &|_| None).filter(|_| is_plain), to.is_float()) {
        (Some(Constant::Integer(value)), true) => value.unsigned_abs() > 1 << 24,
        (Some(Constant::Integer(value)), false) => {
            to.wrap(value) != value || (value < 0 && from.is_signed() != to.is_signed())
        }
        (Some(Constant::Float(value)), true) => value.abs() > f32::MAX.into(),
        _ if from.is_float() != to.is_float() || (from.is_signed() && !to.is_signed()) => true,
        _ => to.bits() <= from.bits(),
    }
}
