//! Variables outside functions, and static ones inside them.
//!
//! One that nothing changes is `constant`. Intel has no other kind outside a kernel, so the rest become the
//! state of the kernel that uses them.

use super::state::State;
use super::types::Written;
use super::{Subject, Translator};
use crate::edit::Expr;
use crate::sema::{Scope, Space, VarId};

impl Translator<'_> {
    /// Whether a static variable can change.
    pub(super) fn is_state(&self, var: VarId) -> bool {
        let (design, facts) = (self.design, self.design.facts());
        let mut bodies = design.kernels().filter_map(|(_, kernel)| kernel.body);
        design[var].space != Space::Constant
            && (facts.is_assigned(var) || bodies.any(|body| facts.may_write(facts.effects(body), var)))
    }

    /// The declaration of a static variable with its first value.
    pub(super) fn static_declaration(&mut self, id: VarId, name: &str, space: Space, hints: &str) -> String {
        let (var, written) = (&self.design[id], self.written(id));
        if self.design.types.pointee(self.design.types.dimensions(var.ty).0).is_some() {
            self.refuse(var.name_token, "a static pointer or reference");
        }
        let written = Written { is_const: false, ..written };
        let value =
            var.init.map_or(self.zero(var.ty).into(), |init| self.initializer(init, var.ty).to_string());
        format!("{}{hints} = {value};", self.declare(var.ty, name, space, &written))
    }

    /// Its name. A constant is defined now if it was not yet.
    pub(super) fn static_name(&mut self, id: VarId) -> String {
        let (design, var) = (self.design, &self.design[id]);
        let declaration = &design[var.declaration];
        let is_alone = declaration.vars.len() == 1 && !design.cpp.hidden_vars.contains(&id);
        let write = |this: &mut Self, name: &str| {
            if this.is_state(id) {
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
        if self.is_state(var) {
            self.state_place(State::Static(var))
        } else {
            Expr::name(self.static_name(var))
        }
    }
}
