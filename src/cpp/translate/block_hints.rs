//! The hints that are about a function, a block or a table at program scope.

use std::collections::BTreeSet;

use super::Translation;
use super::pragmas::Outcomes;
use crate::dialect::Hint;
use crate::dialect::hls::Pragma;
use crate::finding::Fidelity::{self, Approximate, Exact};
use crate::sema::*;

impl Translation<'_, '_> {
    pub(super) fn block_hints(&mut self, outcomes: &mut Outcomes) {
        let design = self.design;
        let bodies = design.functions.values().filter_map(|it| Some((it.body?, &it.annotations)));
        let blocks = design.stmts.iter().filter(|(_, it)| matches!(it.kind, StmtKind::Block(_)));
        for (block, annotations) in bodies.chain(blocks.map(|(id, it)| (id, &it.annotations))) {
            for &id in annotations {
                if let Some((fidelity, pragma)) = self.block_hint(id) {
                    let pragmas = vec![pragma];
                    self.open_with_pragmas(block, &pragmas);
                    outcomes.insert(id, (fidelity, pragmas));
                }
            }
        }
    }

    /// The pragma for a hint on a function, a block or a loop's body.
    pub(super) fn block_hint(&mut self, id: AnnotationId) -> Option<(Fidelity, Pragma)> {
        let design = self.design;
        let other = |name: &str, options| Pragma::Other { name: name.into(), options };
        Some(match design[id].name.as_str() {
            _ if design.hint(id) == Some(Hint::Dataflow) => (Exact, Pragma::Dataflow),
            // Without `force`, Vitis merges only where that is safe.
            "loop_fuse" => (Approximate, other("loop_merge", Vec::new())),
            "xcl_latency" => {
                let bounds = ["min", "max"].into_iter().enumerate().filter_map(|(at, key)| {
                    Some((key.into(), Some(self.spell(id, design.amount(id, at)?, "latency"))))
                });
                (Exact, other("latency", bounds.collect()))
            }
            _ => return None,
        })
    }

    /// No pragma can stand at program scope, so those of a table go into each function that reads it.
    pub(super) fn table_hints(&mut self, outcomes: &mut Outcomes) {
        let design = self.design;
        let is_table = |var: &Var| {
            var.scope == Scope::Program && var.space == Space::Constant && !var.annotations.is_empty()
        };
        for (var, _) in design.vars.iter().filter(|(_, var)| is_table(var)) {
            let stmts = design.facts().uses(var).iter().filter_map(|&expr| design.stmt_of(expr));
            let bodies: BTreeSet<_> = stmts.filter_map(|stmt| design[design[stmt].function].body).collect();
            for body in bodies {
                let pragmas = self.storage_hints(var, outcomes);
                self.open_with_pragmas(body, &pragmas);
            }
        }
    }
}
