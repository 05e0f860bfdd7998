//! Joins the regions on both sides of a barrier that orders nothing between them.

use super::jumps;
use super::regions::Regions;
use crate::dialect::Design;
use crate::rules::engine::Rule;
use crate::sema::{Space, StmtId, VarId};

pub const RULE: Rule = Rule {
    name: "fuse-stretches",
    explanation: "\
Runs the code on both sides of a barrier in one loop over the work-items, for `--target vitis-cpp`.

Kernels tuned for Intel have barriers that only spare ports of a RAM, or that guard the next pass of a loop. If
neither side touches an array that the other writes, one loop does the work of two in half the time, and the
variables between them need no arrays. Sides with loops of their own, jumps, atomic functions or channels stay apart.

```c
// Before
float left = tile[x - 1], right = tile[x + 1];
barrier(CLK_LOCAL_MEM_FENCE);
sum += left + right;

// After
for (size_t local_id_0 = 0; local_id_0 < local_size_0; local_id_0++) {
    float left = tile[x - 1], right = tile[x + 1];
    /* barrier */
    sum[item] += left + right;
}
```",
    // The loops are written by `cpp-work-items`.
    apply: |_| {},
};

/// Gives the barriers that now stand inside a region.
pub fn fuse(design: &Design, regions: &mut Regions) -> Vec<StmtId> {
    let (facts, jumps, mut fused) = (design.facts(), jumps::find(design, regions), Vec::new());
    if jumps.iter().any(|jump| jump.skips.is_some()) {
        return fused;
    }
    let is_straight = |stmt: &StmtId| {
        let has_loop = facts.is_rolled(*stmt) || facts.holds_rolled_loop(*stmt);
        !(has_loop || design.jumps_out(*stmt) || facts.effects(*stmt).is_ordered())
    };
    let is_shared = |var: &VarId| facts.space(*var) != Space::Private;
    let feeds = |writer: StmtId, other: StmtId| {
        let (own, its) = (facts.effects(writer), facts.effects(other));
        own.writes.iter().filter(|it| is_shared(it)).any(|&written| {
            its.reads
                .union(&its.writes)
                .any(|&it| it == written || is_shared(&it) && facts.may_overlap(it, written))
        })
    };
    let is_barrier = |stmt: StmtId| {
        design[stmt].labels.is_empty()
            && matches!(design[stmt].kind, crate::sema::StmtKind::Expr(expr) if design.is_barrier(expr))
    };
    // The statements of the regions that have been joined up to here.
    let mut earlier = Vec::<StmtId>::new();
    for region in &regions.all {
        let (first, later) = (region.stmts[0], &region.stmts);
        let siblings = design[first].parent.map(|block| design.statements_of(block)).unwrap_or_default();
        let before = siblings.into_iter().take_while(|&it| it != first);
        let between = Vec::from_iter(before.skip_while(|it| earlier.last() != Some(it)).skip(1));
        let is_free = !between.is_empty()
            && between.iter().copied().all(is_barrier)
            && earlier.iter().chain(later).all(is_straight)
            && !regions.starts_region(first)
            && !earlier.iter().any(|&a| later.iter().any(|&b| feeds(a, b) || feeds(b, a)));
        if is_free {
            fused.extend(between);
        } else {
            earlier.clear();
        }
        earlier.extend(later);
    }
    fused.iter().for_each(|barrier| _ = regions.shared.remove(barrier));
    regions.divide(design);
    fused
}
