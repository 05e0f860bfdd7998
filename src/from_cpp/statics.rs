//! Variables outside functions, and static ones inside them.
//!
//! One that nothing changes is `constant`. Intel has no other kind outside a kernel, so the rest become the
//! state of the kernel that uses them.

use super::expressions::integer_literal;
use super::numbers::hexadecimal;
use super::state::State;
use super::types::Written;
use super::{Subject, Translator};
use crate::edit::Expr;
use crate::ir::{self, Probes};
use crate::sema::{ExprId, ExprKind, Scalar, Scope, Space, VarId};

impl Translator<'_> {
    /// The declaration of a static variable with its first value.
    pub(super) fn static_declaration(&mut self, id: VarId, name: &str, space: Space, hints: &str) -> String {
        let (var, written) = (&self.design[id], self.written(id));
        if self.design.types.pointee(self.design.types.dimensions(var.ty).0).is_some() {
            self.refuse(var.name_token, "a static pointer or reference");
        }
        let written = Written { is_const: false, ..written };
        let value = var.init.map_or(self.zero(var.ty).into(), |init| {
            self.computed_value(id, init).unwrap_or_else(|| self.initializer(init, var.ty)).to_string()
        });
        format!("{}{hints} = {value};", self.declare(var.ty, name, space, &written))
    }

    /// The first value of a number or an array of them, if that takes a call, which no constant of OpenCL C may hold.
    fn computed_value(&mut self, var: VarId, init: ExprId) -> Option<Expr> {
        let design = self.design;
        let (element, extents) = design.types.dimensions(design[var].ty);
        let scalar = design.types.scalar(element).filter(|it| *it != Scalar::Half)?;
        let needs_call = |expr: ExprId| match design[expr].kind {
            ExprKind::Call { .. } | ExprKind::Builtin { .. } | ExprKind::Bits { .. } => true,
            _ if self.scalar_of(expr).is_some_and(Scalar::is_wide) => true,
            ExprKind::Convert { operand, .. } => {
                let (from, to) = (self.scalar_of(operand), self.scalar_of(expr));
                let is_integer = to.is_some_and(|it| it.is_arbitrary() && !it.is_fixed());
                let has_fixed = [from, to].into_iter().flatten().any(Scalar::is_fixed);
                has_fixed && design.constant(operand, &|_| None).is_none()
                    || is_integer && from.is_some_and(Scalar::is_float)
            }
            _ => false,
        };
        design.subexprs(init).any(needs_call).then_some(())?;
        let module = self.module.get_or_init(|| ir::lower(design, Probes::default()).ok()).as_ref()?;
        let bytes = &module.statics.iter().find(|object| object.var == Some(var))?.bytes;
        let literal = |bytes: &[u8]| {
            if scalar.is_wide() {
                // The words beyond its width repeat its sign.
                let words = bytes.chunks(8).map(|it| ir::builtins::word_from_bytes(Scalar::ULong, it));
                let mut words = Vec::from_iter(words.take(scalar.bits().div_ceil(64) as usize));
                let fill = if scalar.is_signed() { (*words.last()? as i64 >> 63) as u64 } else { 0 };
                words.resize(bytes.len() / 8, fill);
                return Some(Expr::list([Expr::list(words.into_iter().map(hexadecimal))]));
            }
            let word = ir::builtins::word_from_bytes(scalar.words().0, bytes);
            match scalar {
                Scalar::Float => Some(f32::from_le_bytes(bytes.try_into().ok()?))
                    .filter(|it| it.is_finite())
                    .map(|it| Expr::name(format!("{it:?}f"))),
                Scalar::Double => Some(f64::from_bits(word))
                    .filter(|it| it.is_finite())
                    .map(|it| Expr::name(format!("{it:?}"))),
                _ => Some(integer_literal(scalar.words().0.wrap(word as i64), scalar)),
            }
        };
        let mut values = bytes.chunks(scalar.size() as usize).map(literal).collect::<Option<Vec<_>>>()?;
        for &extent in extents.iter().rev() {
            values = values.chunks(extent as usize).map(|row| Expr::list(row.to_vec())).collect();
        }
        self.hold(design[init].tokens);
        values.pop()
    }

    /// Its name. A constant is defined now if it was not yet.
    pub(super) fn static_name(&mut self, id: VarId) -> String {
        let (design, var) = (self.design, &self.design[id]);
        let declaration = &design[var.declaration];
        let is_alone = declaration.vars.len() == 1 && !design.cpp.hidden_vars.contains(&id);
        let write = |this: &mut Self, name: &str| {
            if this.design.facts().is_state(id) {
                this.excuse(declaration.tokens);
                return String::new();
            }
            let comment = if var.scope == Scope::Program && is_alone {
                this.copier.comment_above(declaration.tokens.first)
            } else {
                String::new()
            };
            comment + &this.static_declaration(id, name, Space::Constant, "")
        };
        let source = if is_alone { declaration.tokens } else { var.tokens };
        self.define(Subject::Variable(id), Some(source), |this| this.names.keep(&var.name), write).name
    }

    pub(super) fn static_variable(&mut self, var: VarId) -> Expr {
        if self.design.facts().is_state(var) {
            self.state_place(State::Static(var))
        } else {
            Expr::name(self.static_name(var))
        }
    }
}
