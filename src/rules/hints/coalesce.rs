use crate::dialect::{Dialect, Hint};
use crate::finding::Fidelity::Approximate;
use crate::rules::engine::marks::Memo;
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule, Unseen};
use crate::sema::{AnnotationId, LoopForm, StmtId, StmtKind};

pub(super) const RULE: Rule = Rule {
    name: "coalesce",
    explanation: "\
Translates the merging of nested loops.

Intel's `loop_coalesce` goes on the outer loop and takes any nest. Xilinx's `xcl_flatten_loop` goes on each
inner loop and needs a nest with nothing but declarations between the loops, so it stops at the first level
that has more. `xcl_flatten_loop(1)` turns flattening off, and never becomes `loop_coalesce`.

```c
// Intel
#pragma loop_coalesce 2
for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)

// Xilinx
for (int y = 0; y < h; y++)
    __attribute__((xcl_flatten_loop))
    for (int x = 0; x < w; x++)
```",
    apply: |rw| if rw.goes_to_intel() { to_intel(rw) } else { to_xilinx(rw) },
};

/// The rolled loop that is all of the body of `outer`, but for declarations without effects.
fn only_inner_loop(rw: &Rewriter, outer: StmtId) -> Option<StmtId> {
    let design = rw.design;
    let mut inner = design.as_loop(outer)?.body;
    while let StmtKind::Block(all) = &design[inner].kind {
        let mut working = all.iter().filter(|&&stmt| {
            !matches!(design[stmt].kind, StmtKind::Declaration(_) | StmtKind::Empty)
                || design.own_exprs(stmt).any(|expr| design.facts().has_side_effects(expr))
        });
        inner = *working.next().filter(|_| working.next().is_none())?;
    }
    (design.as_loop(inner)?.form != LoopForm::Do && !rw.design.facts().is_unrolled(inner)).then_some(inner)
}

fn to_xilinx(rw: &mut Rewriter) {
    let design = rw.design;
    let mut flattened = rustc_hash::FxHashSet::default();
    for (stmt, _) in design.loops() {
        for (id, hint) in rw.open_hints(&design[stmt].annotations) {
            let Hint::Coalesce(levels) = hint else { continue };
            let depth =
                levels.as_ref().and_then(|levels| levels.value).map(|levels| levels.max(1) as usize - 1);
            let nest = std::iter::successors(Some(stmt), |&outer| only_inner_loop(rw, outer)).skip(1);
            let nest: Vec<_> = nest.take(depth.unwrap_or(usize::MAX)).collect();
            if nest.is_empty() {
                let reason = "Xilinx flattens only a nest with nothing between its loops";
                rw.drop_hint(id, rw.dropped(id, reason));
                continue;
            }
            let is_bare = |&inner: &StmtId| {
                flattened.insert(inner)
                    && !rw.has_annotation(&design[inner].annotations, &["xcl_flatten_loop"])
            };
            let bare: Vec<_> = nest.iter().copied().filter(is_bare).collect();
            let is_told_back = depth == Some(bare.len())
                && levels.is_some_and(|levels| levels.is_literal())
                && rw.can_move(id, rw.anchor(Owner::Stmt(stmt)));
            for inner in bare {
                let report =
                    Report::new(rw.place_of(id), Approximate, "the loops inside got `xcl_flatten_loop`");
                let memo = (!is_told_back).then_some(Memo::Implied(Dialect::Intel));
                rw.annotate(Owner::Stmt(inner), rw.spell(&[Hint::Flatten(true)]), memo, report);
            }
            rw.replace_annotation(
                id,
                vec![],
                if is_told_back { Keep::Nothing } else { Keep::Original },
                None,
            );
        }
    }
}

fn flatten_hint(rw: &Rewriter, stmt: StmtId) -> Option<AnnotationId> {
    let mut hints = rw.open_hints(&rw.design[stmt].annotations).into_iter();
    let (id, _) = hints.find(|(_, hint)| *hint == Hint::Flatten(true))?;
    rw.can_move(id, rw.anchor(Owner::Stmt(stmt))).then_some(id)
}

fn to_intel(rw: &mut Rewriter) {
    let (design, unseen) = (rw.design, Unseen::new(rw));
    // Outer loops come first, so that each nest is met at its top.
    for stmt in design.stmts.ids().rev() {
        let next = |&(outer, _): &(StmtId, _)| {
            only_inner_loop(rw, outer).and_then(|it| Some((it, Some(flatten_hint(rw, it)?))))
        };
        let nest: Vec<_> = std::iter::successors(Some((stmt, None)), next).filter_map(|(_, id)| id).collect();
        let Some(anchor) = nest.first().and_then(|_| rw.anchor(Owner::Stmt(stmt))) else { continue };
        const NAME: &[&str] = &["loop_coalesce"];
        if !rw.has_annotation(&design[stmt].annotations, NAME)
            && !unseen.precedes(design[stmt].lead, anchor, NAME)
        {
            let hints = rw.spell(&[Hint::Coalesce(Some((nest.len() as i64 + 1).into()))]);
            let report = rw.became(nest[0], &hints, Approximate, " on the loop around it");
            rw.annotate(Owner::Stmt(stmt), hints, None, report);
        }
        for id in nest {
            rw.replace_annotation(id, vec![], Keep::Nothing, None);
        }
    }
}
