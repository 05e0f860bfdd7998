//! The jumps that take a work-item out of its region.

use super::regions::Regions;
use crate::dialect::Design;
use crate::sema::{StmtId, StmtKind};

/// Where a work-item waits until the others have caught up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    KernelEnd,
    AfterLoop(StmtId),
    IterationEnd(StmtId),
    Before(StmtId),
}

pub struct Jump {
    pub stmt: StmtId,
    pub region: usize,
    /// None if nothing is left to skip after its region.
    pub waits_at: Option<Place>,
    /// Whether a loop inside the region would catch a `continue`.
    pub is_in_loop: bool,
}

pub fn find(design: &Design, regions: &Regions) -> Vec<Jump> {
    let jump = |stmt: StmtId| {
        let region = regions.at(design[stmt].tokens.first)?;
        let is_loop = |outer: &StmtId| design.as_loop(*outer).is_some();
        let shared = |outer: Option<StmtId>| outer.filter(|outer| regions.shared.contains(outer));
        let place = match design[stmt].kind {
            StmtKind::Return(_) => Place::KernelEnd,
            StmtKind::Goto(_) => Place::Before(*regions.far_gotos.get(&stmt)?),
            StmtKind::Continue => Place::IterationEnd(shared(design.ancestors(stmt).find(is_loop))?),
            StmtKind::Break => {
                let catches =
                    |outer: &StmtId| is_loop(outer) || matches!(design[*outer].kind, StmtKind::Switch { .. });
                Place::AfterLoop(shared(design.ancestors(stmt).find(catches))?)
            }
            _ => return None,
        };
        let ends = |block: StmtId| design[block].tokens.last == regions.all[region].tokens.last.next();
        let is_last = match place {
            Place::KernelEnd => ends(regions.body),
            Place::IterationEnd(outer) => design.as_loop(outer).is_some_and(|parts| ends(parts.body)),
            Place::AfterLoop(_) | Place::Before(_) => false,
        };
        let is_in_loop =
            design.ancestors(stmt).any(|outer| is_loop(&outer) && !regions.shared.contains(&outer));
        Some(Jump { stmt, region, waits_at: (!is_last).then_some(place), is_in_loop })
    };
    design.stmts_in(regions.body).filter_map(jump).collect()
}

impl Jump {
    /// Whether it takes a work-item out of the loop `outer` for good.
    pub fn leaves(&self, design: &Design, outer: StmtId) -> bool {
        let is_inside = |stmt: StmtId| design[outer].tokens.contains(design[stmt].tokens);
        is_inside(self.stmt)
            && self.waits_at.is_some_and(|place| match place {
                Place::KernelEnd => true,
                Place::AfterLoop(other) => other == outer || !is_inside(other),
                Place::IterationEnd(other) => !is_inside(other),
                Place::Before(other) => other == outer || !is_inside(other),
            })
    }
}
