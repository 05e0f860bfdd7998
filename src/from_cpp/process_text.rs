//! Writes the calls and loops that lead to the processes which one kernel keeps.

use super::processes::{MOST_COPIES, Position};
use super::types::Written;
use super::{Translator, text};
use crate::edit::Expr;
use crate::sema::{ExprId, ExprKind, Space, StmtId, StmtKind};

impl Translator<'_> {
    /// The call in `stmt`, of a function that keeps only the processes of this kernel.
    pub(super) fn entered_call(&mut self, stmt: StmtId, position: &Position) -> Option<String> {
        let StmtKind::Expr(call) = self.design[stmt].kind else { return None };
        let ExprKind::Call { function, ref arguments } = self.design[call].kind else { return None };
        let inside = Position { path: [&position.path[..], &[(stmt, 0)]].concat(), ..*position };
        Some(format!("{};", self.call(call, function, arguments, Some(inside))))
    }

    /// The copies of an unrolled loop's body that hold processes of this kernel.
    pub(super) fn unrolled_processes(
        &mut self,
        stmt: StmtId,
        position: &Position,
        indentation: &str,
    ) -> Option<String> {
        let (design, counted) = (self.design, self.design.counted_loop(stmt)?);
        [counted.start, counted.condition, counted.step]
            .into_iter()
            .for_each(|part| self.hold(design[part].tokens));
        let written = Written { is_const: true, ..Written::default() };
        let counter = self.declare(
            design[counted.counter].ty,
            &self.local_name(counted.counter),
            Space::Private,
            &written,
        );
        let mut copies = Vec::new();
        for value in counted.values(design, MOST_COPIES, &|_| None)? {
            let path = [&position.path[..], &[(stmt, value)]].concat();
            if self.slices[position.slice].role(&path, counted.body).is_some() {
                self.frame.position = Some(Position { path, ..*position });
                let body = self.statement_text(counted.body, indentation);
                let inside = body.strip_prefix('{').map_or(format!(" {body} }}"), String::from);
                copies.push(format!(
                    "{{\n{indentation}{}{counter} = {};{inside}",
                    text::STEP,
                    Expr::from(value)
                ));
            }
        }
        let before = if design[stmt].labels.is_empty() {
            String::new()
        } else {
            format!("{}\n{indentation}", text::GONE)
        };
        Some(before + &copies.join(&format!("\n{indentation}")))
    }

    /// The statement for a task, whose kernel starts again each time it ends.
    pub(super) fn task(&mut self, task: ExprId) -> Option<String> {
        Some(self.expr(self.design[task].kind.operands().next()?).to_string())
    }
}
