//! Several work-groups run side by side, each in a copy of the local memory.
//!
//! This interleaves the loop over work-groups. The spine holds only what all groups run alike, so there are no
//! masks. The loop over the slots is unrolled, unless it reaches global memory.

use std::collections::BTreeSet;

use super::layout::{Home, Layout};
use super::values::Values;
use super::{Nest, ways_to, write};
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr, layout};
use crate::finding::Fidelity::Approximate;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::*;
use crate::rules::loops::names::has_loose_directive;
use crate::rules::loops::{lanes, reaches_global_memory};
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "side-by-side",
    explanation: "\
Runs several work-groups side by side, for `--target vitis-cpp`.

Intel fills the pipelines between a kernel's barriers with many work-groups. A port fills and drains one for each
stretch of each group, and more lanes do not help where the group is small or its indexes meet in one bank. So
each array gets a copy for each of a few groups. A loop that stays on the chip then works on all copies in the
same cycle, whatever its indexes. A loop that reaches global memory takes the groups in turn, which keeps its
bursts. The number of groups is doubled until the estimate is within 1.25 of the original's, up to
`--widen-limit`, and a finding gives it. Kernels with atomic functions, channels or fences are left alone.

```cpp
int tile[4][256];
#pragma HLS array_partition variable=tile complete dim=1
for (int half = 128; half > 0; half /= 2)
    for (size_t local_id_0 = 0; local_id_0 < half; local_id_0++)
        for (int copy = 0; copy < 4; copy++) {
            #pragma HLS unroll
            if (copy < groups) tile[copy][local_id_0] += tile[copy][local_id_0 + half];
        }
```",
    apply: |rw| {
        for (kernel, _) in rw.design.kernels() {
            join(rw, kernel);
        }
    },
};

/// The size of a `__local` argument that declares none, and its default. The port's header has both.
const LOCAL_BYTES: (&str, u64) = ("LOCAL_ARGUMENT_BYTES", 16384);

fn join(rw: &mut Rewriter, kernel: FunctionId) -> Option<()> {
    let (design, facts, name) = (rw.design, rw.design.facts(), &rw.design[kernel].name);
    let copies = 1 << rw.options.tuning.widths.get(name).filter(|it| it.groups > 0)?.groups;
    let level = loop_over_groups(rw, kernel).filter(|_| rw.may_restructure(kernel))?;
    let effects = facts.effects(level.stmt);
    let leaves = |it: StmtId| matches!(design[it].kind, StmtKind::Goto(_) | StmtKind::Return(_));
    (!effects.is_ordered() && !design.stmts_in(level.stmt).any(leaves)).then_some(())?;
    let at = rw.locate(design[kernel].name_token);
    let is_local = |var: &VarId| facts.space(*var) == Space::Local && !facts.uses(*var).is_empty();
    let arguments = Vec::from_iter(design[kernel].parameters.iter().copied().filter(is_local));
    if !arguments.is_empty() {
        let editor = declare_in_group(rw, kernel, level.body, &arguments)?;
        let report = Report::note(at, "each work-group declares the memory of the `__local` arguments");
        return rw.restructure(kernel, report, editor).then_some(());
    }

    let spine = spine(rw, level.body);
    let mut nest = Nest { levels: vec![level], spine, is_parallel: true, copies: Some(copies) };
    let values = loop {
        let values = Values::of(design, &nest).filter(|it| it.carried.is_empty() && it.skips.is_empty())?;
        let parted =
            Vec::from_iter(nest.spine.iter().copied().filter(|&it| values.parts_slots(design, &nest, it)));
        if parted.is_empty() {
            break values;
        }
        parted.into_iter().flat_map(|it| design.stmts_in(it)).for_each(|it| _ = nest.spine.remove(&it));
    };
    let layout = Layout::of(design, &nest, &values)?;
    // Vitis has no arrays of pointers.
    let mut kept = values.all.iter().zip(&layout.homes).filter(|&(_, &home)| home == Home::Slots);
    let copied = design.stmts_in(level.stmt).filter(|&it| layout.is_copied(it));
    (kept.all(|(it, _)| design.types.pointee(design[it.var].ty).is_none())
        && !has_loose_directive(design, level.stmt, copied))
    .then_some(())?;
    let mut editor = write::write(rw, &nest, &values, &layout, copies)?;
    editor.assume(Assumption::Choices(design[level.stmt].tokens));
    let message = format!("to keep the original's speed, `{name}` runs {copies} work-groups side by side");
    rw.restructure(kernel, Report::new(at, Approximate, message).warning().help(lanes::AREA), editor)
        .then_some(())
}

/// The innermost one whose groups differ. Along an axis that the kernel never asks for, a host starts only one.
fn loop_over_groups(rw: &Rewriter, kernel: FunctionId) -> Option<Counting> {
    let design = rw.design;
    let all = design.stmts_in(design[kernel].body?).filter(|&it| design.as_loop(it).is_some());
    let is_over_groups = |it: &Counting| {
        let Var { name, name_token, .. } = &design[it.counter];
        name.starts_with("group_id_")
            && rw.is_generated(rw.locate(*name_token))
            && design.exprs_in(it.body).any(|expr| design.as_var(expr) == Some(it.counter))
    };
    let is_joined = |stmt: StmtId| {
        design.facts().counted(stmt).is_some_and(|it| design[it.counter].name.starts_with(write::FIRST_GROUP))
    };
    let all = Vec::from_iter(all);
    (!all.iter().copied().any(is_joined)).then_some(())?;
    all.into_iter().filter_map(|it| Counting::over_range(design, it)).rfind(is_over_groups)
}

/// The pipelines that stay on the chip, the loops that hold several others, and the jumps out of the latter.
fn spine(rw: &Rewriter, body: StmtId) -> BTreeSet<StmtId> {
    let (design, facts) = (rw.design, rw.design.facts());
    let has_loops = |stmt: StmtId| design.facts().is_rolled(stmt) || facts.holds_rolled_loop(stmt);
    let is_around_items = |stmt: StmtId| {
        design.as_loop(stmt).is_some() && design.stmts_in(stmt).skip(1).any(|it| rw.is_parallel_loop(it))
    };
    let is_wanted = |&stmt: &StmtId| match design[stmt].kind {
        StmtKind::Loop(parts) if facts.holds_rolled_loop(stmt) => {
            design.statements_of(parts.body).into_iter().filter(|&it| has_loops(it)).count() > 1
        }
        StmtKind::Loop(_) => design.facts().is_rolled(stmt) && !reaches_global_memory(design, stmt),
        _ => false,
    };
    let can_split =
        |it: StmtId| matches!(design[it].kind, StmtKind::Block(_) | StmtKind::If { .. } | StmtKind::Loop(_));
    let mut spine = ways_to(design, body, design.stmts_in(body).filter(is_wanted), can_split);
    let is_shared =
        |it: StmtId| design.jump_target(it).is_some_and(|to| spine.contains(&to) && is_around_items(to));
    let is_jump = |it: StmtId| matches!(design[it].kind, StmtKind::Break | StmtKind::Continue);
    let jumps = design.stmts_in(body).filter(|&it| is_jump(it) && is_shared(it));
    let jumps = ways_to(design, body, jumps, |it| is_jump(it) || can_split(it));
    spine.extend(jumps);
    spine
}

/// Declares an array in the place of each `__local` argument, which can then be copied like any other.
fn declare_in_group<'a>(
    rw: &Rewriter<'a>,
    kernel: FunctionId,
    group: StmtId,
    arguments: &[VarId],
) -> Option<Editor<'a>> {
    let (design, mut editor) = (rw.design, rw.editor());
    let arrays = arguments.iter().map(|&var| array_for(design, &mut editor, var, group));
    let arrays = arrays.collect::<Option<Code>>()?;
    editor.open_with(design, group, arrays);
    let (name, bytes) = LOCAL_BYTES;
    if design.unit.macro_named(name).is_none() {
        let default = Code::conditional(Code::directive("ifndef", name), Code::define(name, None, bytes));
        editor.add(layout::lines_above_definition(
            &design.unit,
            design[kernel].tokens,
            default.then(Code::blank()),
        ));
    }
    Some(editor)
}

fn array_for(design: &Design, editor: &mut Editor, var: VarId, group: StmtId) -> Option<Declaration> {
    let Var { name, ty, declarator, declaration, annotations, .. } = &design[var];
    let element = design.types.pointee(*ty).filter(|&it| it != Types::VOID)?;
    let is_inside = |&used: &ExprId| {
        design.stmt_of(used).is_none_or(|it| design[group].tokens.contains(design[it].tokens))
    };
    let is_redeclared = design[group]
        .kind
        .children()
        .flat_map(|it| design.declared_by(it))
        .any(|it| design[it].name == *name);
    (!design.types.is_array(element)
        && declarator.iter().any(|it| design.unit.text(it) == "*")
        && design.facts().uses(var).iter().all(is_inside)
        && !design.facts().is_changed(var)
        && !is_redeclared)
        .then_some(())?;
    let (sizes, hints): (Vec<_>, Vec<_>) =
        annotations.iter().partition(|&&id| design[id].name == "local_mem_size");
    let bytes = sizes.first().and_then(|&&id| design[id].arguments.first()?.value);
    let (bytes, ty) =
        (bytes.map(|it| Expr::of(design, it)), editor.render(design[*declaration].type_tokens?));
    let count = bytes.unwrap_or(Expr::name(LOCAL_BYTES.0)) / Expr::call("sizeof", [Expr::name(&ty)]);
    let array = Declaration::new(format!("__local {ty}"), name).array(count);
    Some(hints.into_iter().fold(array, |array, &hint| array.attribute(editor.render(design[hint].tokens))))
}
