//! Declares each variable of a split kernel in its home.

use super::homes::Home;
use super::split::Splitter;
use crate::edit::{Code, Expr};
use crate::preprocess::Tokens;
use crate::rules::loops::copies;
use crate::sema::*;

impl Splitter<'_, '_> {
    /// Turns each `x` into `x[item]`.
    pub fn index_per_item_variables(&mut self) {
        let (design, item) = (self.design, self.item());
        for (&var, _) in self.homes.of.iter().filter(|&(_, &home)| home == Home::PerItem) {
            for &used in design.facts().uses(var) {
                copies::index(design, self.editor, used, &design[var].name, &item);
            }
        }
    }

    /// Adds to `before` what goes above the loop of a region. Tells whether anything is left inside.
    pub fn move_variables(&mut self, stmt: StmtId, vars: &[VarId], region: usize, before: &mut Code) -> bool {
        let (design, homes) = (self.design, self.homes);
        let tokens = Tokens::new(design[stmt].lead, design[stmt].tokens.last);
        if vars.iter().all(|&var| homes.stays_in(var, region)) && !homes.is_for_group(design, stmt) {
            return true;
        }
        let mut span = self.editor.before(tokens.first).to(self.editor.after(tokens.last));
        let (mut above, mut left) = (std::mem::take(before), Code::default());
        if homes.is_for_group(design, stmt) {
            // It moves as it is, with its comment.
            let comment = span.after().to(self.editor.past_comment(span));
            above = above.then(Code::written(
                [&self.editor.verbatim(tokens), design.unit.sources.text(comment)].concat(),
            ));
            span = span.to(comment);
        }
        for &var in vars.iter().filter(|_| !homes.is_for_group(design, stmt)) {
            match homes.of[&var] {
                Home::Group => above = above.then(copies::alone(design, self.editor, var)),
                Home::Unset => {
                    above = above.then(self.editor.declared_as(design, var, &design[var].name, true))
                }
                Home::PerItem => {
                    let name = Expr::name(&design[var].name);
                    let (whole, own) = (name.clone().index(&self.capacity), name.index(self.item()));
                    above = above.then(copies::array(design, self.editor, var, whole, false));
                    left = left.then(
                        design[var].init.map(|it| copies::initialize(design, self.editor, var, it, own)),
                    );
                }
                _ => {
                    left = left
                        .then(homes.stays_in(var, region).then(|| copies::alone(design, self.editor, var)))
                }
            }
        }
        *before = above;
        self.editor.replace_span(span, &left);
        !left.is_empty()
    }
}
