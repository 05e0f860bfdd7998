//! Which statements of a C or C++ program run at the same time.

use rustc_hash::FxHashSet;

use super::{Inlining, Pragma};
use crate::dialect::{Design, Language, Unroll};
use crate::sema::{AnnotationId, ExprKind, StmtId, StmtKind};

/// Where the processes of a design start.
#[derive(Default)]
pub struct Regions {
    /// The blocks whose statements run together.
    pub blocks: FxHashSet<StmtId>,
    /// The statements that are processes. Each copy of an unrolled loop's body has its own.
    pub processes: FxHashSet<StmtId>,
}

impl Regions {
    pub fn of(design: &Design) -> Regions {
        if design.language == Language::OpenCl {
            return Regions::default();
        }
        let has = |annotations: &[AnnotationId], wanted: Pragma| {
            design.hls_pragmas(annotations).any(|own| own == wanted)
        };
        let functions =
            design.functions.values().filter(|function| has(&function.annotations, Pragma::Dataflow));
        let marked = design.stmts.ids().filter(|&stmt| has(&design[stmt].annotations, Pragma::Dataflow));
        let with_tasks = design.exprs.ids().filter(|&expr| design.is_task(expr));
        let mut pending: Vec<_> = (functions.filter_map(|function| function.body))
            .chain(marked.map(|stmt| design.as_loop(stmt).map_or(stmt, |parts| parts.body)))
            .chain(with_tasks.filter_map(|task| design[design[design.stmt_of(task)?].function].body))
            .collect();
        let mut regions = Regions::default();
        while let Some(block) = pending.pop() {
            let StmtKind::Block(stmts) = &design[block].kind else { continue };
            let is_result = |stmt: &&StmtId| matches!(design[**stmt].kind, StmtKind::Return(_));
            let mut members =
                stmts[..stmts.len() - usize::from(stmts.last().filter(is_result).is_some())].to_vec();
            if members.iter().any(|&member| design.jumps_out(member)) || !regions.blocks.insert(block) {
                continue;
            }
            while let Some(member) = members.pop() {
                regions.processes.insert(member);
                match design[member].kind {
                    StmtKind::Block(ref inner) => members.extend(inner),
                    StmtKind::Loop(parts)
                        if design.unroll(member) == Some(Unroll::Full) && !design.jumps_out(parts.body) =>
                    {
                        members.push(parts.body)
                    }
                    // The statements of an inlined function become processes of its caller.
                    StmtKind::Expr(call) => {
                        if let ExprKind::Call { function, .. } = design[call].kind
                            && has(&design[function].annotations, Pragma::Inline(Inlining::On))
                        {
                            pending.extend(design[function].body);
                        }
                    }
                    _ => {}
                }
            }
        }
        regions
    }
}
