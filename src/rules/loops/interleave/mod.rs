//! Independent iterations take turns inside the loops that each of them runs.
//!
//! The statements around the inner loops form a *spine*, which runs once for a whole tile of iterations. Each
//! run of other statements is a *region*, and gets a loop over the *slots* of the tile. `values` finds what is
//! the same in all slots, `layout` divides the body, and `write` gives the new code.

pub(super) mod groups;
mod layout;
mod values;
pub(super) mod while_loops;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use super::counting::*;
use super::disjoint::iterations_share_nothing;
use super::names::has_loose_directive;
use crate::dialect::Design;
use crate::edit::Assumption;
use crate::facts::{Access, Trace, Variance};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::*;
use layout::Layout;
use values::Values;

pub(super) const RULE: Rule = Rule {
    name: "interleave",
    explanation: "\
Moves the loop over work-items inside the loops that each work-item runs, for `--target vitis-cpp`.

Intel fills the pipeline of such a loop with other work-items. Vitis runs one after another, so it drains the
pipeline for each, and a sum waits for its adder: real reports give a `double` sum an interval of 7 at 300 MHz.
Interleaved, neighbouring cycles work on different sums, and each sum keeps its order. A loop of a single
work-item is treated alike if it holds such a sum, or an exit that waits for global memory. What its iterations share must then lie in one stretch of code
between the inner loops, where they keep their order.

A value that outlives a step gets an element for each slot of a tile. An inner loop runs once for all if its
count is the same for all, or only its start or its end moves with the work-item. Any other runs until the last
slot has left it, so the slowest of a tile sets the time.

```c
// Before
for (int x = 0; x < width; x++) {
    float sum = 0;
    for (int y = 0; y < height; y++) sum += in[y * width + x];
    out[x] = sum;
}

// After, for each tile of x
float sum[1024];
for (int slot = 0; slot < slots; slot++) sum[slot] = 0;
for (int y = 0; y < height; y++)
    for (int slot = 0; slot < slots; slot++) sum[slot] += in[y * width + tile + slot];
for (int slot = 0; slot < slots; slot++) out[tile + slot] = sum[slot];
```",
    apply,
};

/// The loops whose iterations are interleaved.
struct Nest {
    /// Outermost first. There are several only if they run over a work-group of a fixed size.
    levels: Vec<Counting>,
    /// The blocks, branches and loops in the body that hold a rolled loop or are one.
    spine: BTreeSet<StmtId>,
    /// False if an iteration may use an element that another writes.
    is_parallel: bool,
    /// If the iterations are work-groups, how many run side by side.
    copies: Option<u64>,
}

impl Nest {
    fn innermost(&self) -> &Counting {
        &self.levels[self.levels.len() - 1]
    }

    /// The `break`s of a loop that not all slots take together.
    fn breaks<'a>(&'a self, design: &'a Design, stmt: StmtId) -> impl Iterator<Item = StmtId> + 'a {
        let inside = design.as_loop(stmt).into_iter().flat_map(|parts| design.stmts_in(parts.body));
        let all =
            inside.filter(|&it| matches!(design[it].kind, StmtKind::Break) && !self.spine.contains(&it));
        all.filter(move |&it| design.jump_target(it) == Some(stmt))
    }

    /// Whether a statement is a part of the spine or stands directly beside one.
    fn is_on_spine(&self, design: &Design, stmt: StmtId) -> bool {
        let is_open = |it: StmtId| self.spine.contains(&it) || it == self.innermost().stmt;
        let is_block = |it: StmtId| matches!(design[it].kind, StmtKind::Block(_));
        let is_body = |it: StmtId| design[it].parent.is_some_and(|outer| is_open(outer) && !is_block(outer));
        design[stmt].parent.is_some_and(|outer| is_open(outer) || is_block(outer) && is_body(outer))
    }
}

fn apply(rw: &mut Rewriter) {
    let (design, mut done) = (rw.design, BTreeSet::new());
    let has_items = |rw: &Rewriter, stmt| design.stmts_in(stmt).skip(1).any(|it| rw.is_parallel_loop(it));
    for (inner, _) in design.loops().filter(|&(it, _)| design.facts().is_rolled(it)) {
        if design.facts().holds_rolled_loop(inner) || rw.is_parallel_loop(inner) {
            continue;
        }
        let around = Vec::from_iter(design.ancestors(inner).filter(|&it| design.facts().is_rolled(it)));
        let candidates = match around.iter().find(|&&it| rw.is_parallel_loop(it)) {
            Some(&items) => vec![items],
            None if carries_float(design, inner) || exits_on_data(design, inner) => around,
            None => continue,
        };
        for outer in candidates {
            if done.contains(&outer) || has_items(rw, outer) || !rw.may_restructure(design[outer].function) {
                break;
            }
            if interleave(rw, outer).is_some() || rw.is_parallel_loop(outer) {
                done.extend(design.stmts_in(outer).chain(design.ancestors(outer)));
                break;
            }
        }
    }
}

/// Whether each iteration waits for floating-point arithmetic of the last.
fn carries_float(design: &Design, stmt: StmtId) -> bool {
    let trace = design.facts().trace(design[stmt].function);
    let is_float = |ty| design.types.lanes(ty).is_some_and(|(scalar, _)| scalar.is_float());
    trace.loop_at(Trace::ROOT, stmt).is_some_and(|id| {
        let stays = |it: &Access| trace.stride(&it.offset, id).is_some_and(|stride| stride.is_zero());
        trace.loops[id].carried.iter().any(|&var| is_float(design[var].ty))
            || trace.accesses_in(id).any(|(_, it)| it.writes && stays(it) && is_float(design[it.expr].ty))
    })
}

fn interleave(rw: &mut Rewriter, stmt: StmtId) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    let (level, effects, is_items) =
        (Counting::over_range(design, stmt)?, facts.effects(stmt), rw.is_parallel_loop(stmt));
    // Work-items may use atomic functions in any order.
    let is_seen = effects.is_opaque || effects.channel || effects.prints || effects.fence || effects.barrier;
    let leaves = |it: StmtId| design.ends_loop(it, stmt);
    (!is_seen && (is_items || !effects.is_ordered()) && !design.stmts_in(stmt).any(leaves)).then_some(())?;

    let mut nest =
        Nest { levels: vec![level], spine: spine(design, level.body), is_parallel: true, copies: None };
    let values = Values::of(design, &nest).filter(|_| !nest.spine.is_empty())?;
    let layout = Layout::of(design, &nest, &values)?;
    let mut shared = if is_items { Vec::new() } else { shared_memory(design, stmt, &values)? };
    nest.is_parallel = shared.is_empty();
    let is_inside = |expr: &ExprId| design[stmt].tokens.contains(design[*expr].tokens);
    shared.extend(
        values.carried.iter().map(|&var| facts.uses(var).iter().copied().filter(is_inside).collect()),
    );
    shared.into_iter().all(|uses| layout.keeps_order(design, &nest, uses.into_iter())).then_some(())?;
    let room = rw.options.on_chip_budget / 2 / layout.bytes_for_each_slot(design, &values).max(1);
    let outer = std::iter::successors(loop_around(design, stmt), |&it| loop_around(design, it));
    let outer = outer.map_while(|it| Counting::over_range(design, it).filter(|_| rw.is_parallel_loop(it)));
    let group = Vec::from_iter(Vec::from_iter(outer).into_iter().rev().chain([level]));
    let (values, layout) =
        match write::fixed_slots(design, &group).filter(|&slots| slots <= room && group.len() > 1) {
            Some(_) => {
                nest.levels = group;
                let values = Values::of(design, &nest)?;
                let layout = Layout::of(design, &nest, &values)?;
                (values, layout)
            }
            None => (values, layout),
        };
    let whole = nest.levels[0].stmt;
    let copied = design.stmts_in(whole).filter(|&it| layout.is_copied(it));
    (!has_loose_directive(design, whole, copied)).then_some(())?;

    let mut editor = write::write(rw, &nest, &values, &layout, room)?;
    editor.assume(Assumption::Choices(design[whole].tokens));
    let first = nest
        .spine
        .iter()
        .copied()
        .filter(|&it| design.as_loop(it).is_some())
        .min_by_key(|&it| design[it].tokens.first)?;
    let who = if is_items {
        "work-items".into()
    } else {
        format!("iterations over `{}`", design[level.counter].name)
    };
    let message = format!("the {who} take turns inside this loop, so that they overlap in its pipeline");
    // A change in a macro waits for the next round, in which this loop comes first again.
    let is_pending = !editor.expansions().is_empty();
    let report = Report::note(rw.locate(design[first].tokens.first), message);
    (rw.restructure(design[stmt].function, report, editor) || is_pending).then_some(())
}

/// The rolled loops in `body` that only blocks, branches and other such loops lead to, and those statements.
fn spine(design: &Design, body: StmtId) -> BTreeSet<StmtId> {
    let can_split = |it: StmtId| {
        matches!(design[it].kind, StmtKind::Block(_) | StmtKind::If { .. }) || design.facts().is_rolled(it)
    };
    ways_to(design, body, design.stmts_in(body).filter(|&it| design.facts().is_rolled(it)), can_split)
}

/// Each of `ends` with the statements around it in `body`, if they can all be split.
fn ways_to(
    design: &Design,
    body: StmtId,
    ends: impl Iterator<Item = StmtId>,
    can_split: impl Fn(StmtId) -> bool,
) -> BTreeSet<StmtId> {
    let way_to = |inner| {
        let around =
            design.ancestors(inner).take_while(|&it| design[body].tokens.contains(design[it].tokens));
        Some(Vec::from_iter(around.chain([inner]))).filter(|way| way.iter().all(|&it| can_split(it)))
    };
    ends.filter_map(way_to).flatten().collect()
}

/// For each store of a task's loop that is not to the iteration's own element, whatever the macros, the accesses
/// that it may meet. Vitis takes two arguments for two buffers, and a finding says so.
fn shared_memory(design: &Design, stmt: StmtId, values: &Values) -> Option<Vec<Vec<ExprId>>> {
    let (facts, function) = (design.facts(), design[stmt].function);
    let trace = facts.named_trace(function);
    let id = trace.loop_at(Trace::ROOT, stmt).filter(|_| trace.is_complete)?;
    let is_private = |var: VarId| {
        let is_outside = design[var].scope != Scope::Block(function) && !design[var].is_static;
        let is_of_helper = is_outside && matches!(design[var].scope, Scope::Block(_));
        values.has_lifetimes(var) || is_of_helper || design[stmt].tokens.contains(design[var].name_token)
    };
    let accesses = trace.accesses_in(id).map(|(_, access)| access);
    let accesses = Vec::from_iter(accesses.filter(|it| !it.object.is_some_and(is_private)));
    let meets = |a: &Access, b: &Access| match (a.object, b.object) {
        (Some(a), Some(b)) => a == b || !design[function].is_kernel && facts.may_overlap(a, b),
        _ => true,
    };
    let inside = Variance::of_loops_from(trace.loops[id].depth + 1);
    let is_own = |store: &&&Access| {
        let stride = trace.stride(&store.offset, id).and_then(|stride| stride.constant());
        let is_same =
            |it: &&&Access| it.object == store.object && it.offset == store.offset && it.size <= store.size;
        stride.is_some_and(|stride| (store.size..1 << 20).contains(&stride.unsigned_abs()))
            && !store.offset.variance().meets(inside)
            && accesses.iter().filter(|other| meets(store, other)).all(|it| is_same(&it))
    };
    let place = |access: &&Access| trace.calls_to(access.frame).last().unwrap_or(access.expr);
    let is_proved = |store: &Access| {
        let all = Vec::from_iter(trace.accesses_in(id).filter(|(_, it)| meets(store, it)));
        all.iter().all(|(_, it)| it.object.is_some() && it.object == store.object)
            && iterations_share_nothing(design, trace, id, &Vec::from_iter(all.iter().map(|it| it.0)))
    };
    let mut proofs = BTreeMap::new();
    let stores = accesses
        .iter()
        .filter(|it| it.writes && !is_own(it) && !*proofs.entry(it.object).or_insert_with(|| is_proved(it)));
    Some(stores.map(|store| accesses.iter().filter(|it| meets(store, it)).map(place).collect()).collect())
}
