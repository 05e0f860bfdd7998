//! Finds the variables of an input space that a place in the code rests on.

use super::influence::{Origins, Question};
use super::space::{InputSpace, Role, Variable};
use crate::check::side::Side;
use crate::dialect::Design;
use crate::ir::Site;
use crate::sema::VarId;

impl InputSpace<'_> {
    /// The variables behind an answer about `side`. The port's arguments are known by their names.
    pub(super) fn variables(&self, side: &Side, question: Question) -> Vec<Variable> {
        let origins = side.influences().answer(question);
        let Origins { vars, has_work_size } = &*origins;
        let is_channel = |design: &Design, var: VarId| design.types.channel_element(design[var].ty).is_some();
        let is_origin = |own: VarId| match std::ptr::eq(side, self.side) {
            true => vars.contains(&own),
            false => vars.iter().any(|&its| {
                side.design[its].name == self.side.design[own].name
                    || is_channel(side.design, its) && is_channel(self.side.design, own)
            }),
        };
        let is_about_counts = !matches!(question, Question::Value(_));
        let fields = (0..self.fields.len()).filter(|&field| match self.fields[field].role {
            Role::Argument(var) => is_origin(var),
            Role::Local | Role::Groups => *has_work_size,
            Role::Offset => false,
            Role::FeedLength => is_about_counts,
        });
        let sources = (0..self.sources.len()).filter(|&source| is_origin(self.sources[source].var));
        fields.map(Variable::Field).chain(sources.map(Variable::Source)).collect()
    }

    pub(super) fn integer_variables(&self, question: Question) -> Vec<Variable> {
        self.variables(self.side, question)
            .into_iter()
            .filter(|&variable| self.is_integer(variable))
            .collect()
    }

    /// Those of `variables` that a comparison names itself, as `levels` in `levels[v] == 7`.
    pub(super) fn operands_among(
        &self,
        variables: &[Variable],
        side: &Side,
        comparison: Site,
    ) -> Vec<Variable> {
        let Site::Expr(expr) = comparison else { return Vec::new() };
        let is_operand = |own: VarId| {
            let mut named =
                side.design[expr].kind.operands().filter_map(|operand| side.design.root_var(operand));
            named.any(|var| side.design[var].name == self.side.design[own].name)
        };
        let is_named = |variable: &Variable| match *variable {
            Variable::Field(field) => {
                matches!(self.fields[field].role, Role::Argument(var) if is_operand(var))
            }
            Variable::Source(source) => is_operand(self.sources[source].var),
        };
        variables.iter().copied().filter(is_named).collect()
    }
}
