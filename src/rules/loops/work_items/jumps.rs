//! The jumps that take a work-item out of its region.

use super::regions::Regions;
use crate::dialect::Design;
use crate::preprocess::{TokenId, Tokens};
use crate::sema::{StmtId, StmtKind};

pub struct Jump {
    pub stmt: StmtId,
    pub region: usize,
    /// The code that the others may run while the work-item waits. It goes on after the last of these tokens.
    /// None if nothing is left to skip after its region.
    pub skips: Option<Tokens>,
    /// Whether a loop inside the region would catch a `continue`.
    pub is_in_loop: bool,
}

pub fn find(design: &Design, regions: &Regions) -> Vec<Jump> {
    let is_loop = |outer: &StmtId| design.as_loop(*outer).is_some();
    let is_shared = |outer: &StmtId| regions.shared.contains(outer);
    let before_end = |block: StmtId| design[block].tokens.last.previous();
    let jump = |stmt: StmtId| {
        let region = regions.at(design[stmt].tokens.first)?;
        let resumes_after: TokenId = match design[stmt].kind {
            StmtKind::Return(_) => before_end(regions.body),
            StmtKind::Goto(_) => design[*regions.far_gotos.get(&stmt)?].lead.previous(),
            StmtKind::Continue => {
                before_end(design.as_loop(design.jump_target(stmt).filter(is_shared)?)?.body)
            }
            StmtKind::Break => design[design.jump_target(stmt).filter(is_shared)?].tokens.last,
            _ => return None,
        };
        // The others may go round a loop that this work-item has left.
        let is_left = |outer: &StmtId| is_shared(outer) && design[*outer].tokens.last <= resumes_after;
        let from = design.ancestors(stmt).filter(is_loop).filter(is_left).last().unwrap_or(stmt);
        let skips = Tokens::new(design[from].tokens.first, resumes_after);
        Some(Jump {
            stmt,
            region,
            skips: (resumes_after != regions.all[region].tokens.last).then_some(skips),
            is_in_loop: design.ancestors(stmt).any(|outer| is_loop(&outer) && !is_shared(&outer)),
        })
    };
    design.stmts_in(regions.body).filter_map(jump).collect()
}
