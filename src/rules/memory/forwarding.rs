//! Hands a value that one iteration stores to the next ones that read it, in variables.

use super::independence::fixed_parts;
use super::{buffers, each_statement};
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::facts::{Access, Route, Trace};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::{Counting, is_fixed_in, plus};
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "store-forwarding",
    explanation: "\
Keeps the last values that a loop has stored, for the iterations that read them back, for `--target vitis-cpp`.

A running sum or a recursive filter reads what the iteration before has written, and so waits about 150 cycles for memory
each time. With those values in registers only the first iterations read them from the buffer, which can then be
streamed. The loop must store to the buffer once in each iteration, and read at most 8 iterations back.

```c
for (int i = 1; i < n; i++) y[i] = x[i] + decay * y[i - 1];
```

```c
float y_back_1 = 0;
for (int i = 1; i < n; i++) y_back_1 = y[i] = x[i] + decay * (i < 2L ? y[i - 1] : y_back_1);
```",
    apply: |rw| {
        each_statement(rw, |rw, kernel, stmt| {
            buffers(rw.design, kernel).map(|buffer| forward(rw, kernel, buffer, stmt)).fold(None, Option::or)
        })
    },
};

const FARTHEST: i64 = 8;

fn forward(rw: &mut Rewriter, kernel: FunctionId, buffer: VarId, stmt: StmtId) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    (facts.is_rolled(stmt) && facts.effects(stmt).writes.contains(&buffer)).then_some(())?;
    let (looped, trace) = (Counting::over_range(design, stmt)?, facts.trace(kernel));
    let id = trace.loop_at(Trace::ROOT, stmt)?;
    // A pointer that the trace cannot follow may lead into this buffer.
    let may_reach = |it: &&Access| it.object.map_or(it.writes && it.is_global(design), |var| var == buffer);
    let own = trace.accesses_in(id).map(|(_, it)| it).filter(may_reach);
    let (stores, loads): (Vec<_>, Vec<_>) = own.partition(|it| it.writes);
    let [store] = stores[..] else { return None };
    (store.object.is_some() && trace.is_complete).then_some(())?;
    let assignment = design.parent_expr(store.expr).filter(|&it| {
        matches!(design[it].kind, ExprKind::Assign { .. } | ExprKind::Update { .. })
            && design[it].kind.target() == Some(store.expr)
    })?;
    let storing =
        design.as_statement(assignment).filter(|it| design.statements_of(looped.body).contains(it))?;
    let (ty, stride) = (design[store.expr].ty, trace.stride(&store.offset, id)?);
    let hides_counter =
        facts.effects(looped.body).assigns.iter().any(|&it| design[it].name == design[looped.counter].name);
    (store.frame == Trace::ROOT
        && design.types.scalar(ty).is_some()
        && stride.constant()?.unsigned_abs() >= store.size
        && is_fixed_in(design, looped.start, stmt)
        && !facts.effects(looped.body).assigns.iter().any(|&var| {
            design[looped.start].tokens.iter().any(|it| design.unit.text(it) == design[var].name)
        })
        && !(hides_counter || facts.effects(stmt).synchronizes() || design.jumps_out(looped.body)))
    .then_some(())?;

    let early = loads
        .iter()
        .filter(|it| it.frame == Trace::ROOT && it.route == Route::Plain && design[it.expr].ty == ty);
    let early = early
        .filter(|it| design[it.expr].tokens.last <= design[storing].tokens.last && it.expr != store.expr);
    let distances = early.filter_map(|it| Some((it.expr, (&store.offset - &it.offset).quotient(&stride)?)));
    let near = Vec::from_iter(distances.filter(|(_, distance)| (1..=FARTHEST).contains(distance)));
    let farthest = near.iter().map(|it| it.1).max()?;
    near.iter().all(|it| facts.effects_of(it.0).is_pure()).then_some(())?;

    let (mut editor, at) = (rw.editor(), rw.locate(design[near[0].0].tokens));
    let names = Vec::from_iter(
        (1..=farthest).map(|it| Expr::name(rw.name(at, &format!("{}_back_{it}", design[buffer].name)))),
    );
    for &(load, distance) in &near {
        let is_early = Expr::name(&design[looped.counter].name).lt(plus(looped.first(design), distance));
        let value = Expr::choose(is_early, editor.expr(design, load), names[distance as usize - 1].clone());
        editor.replace_by_choice(design, load, value);
    }
    let declare = |name| Declaration::new(design.types.name(ty), name).init(0);
    editor.insert_before(design, stmt, names.iter().map(declare).collect::<Code>());
    // The newest value is set last, since the store may read them all.
    let stored = editor.expr(design, assignment);
    let code = match &names[..] {
        [only] => Code::from(only.clone().assign(stored)),
        _ => {
            let newest = Expr::name(rw.name(at, &format!("{}_stored", design[buffer].name)));
            let sources = names[..names.len() - 1].iter().rev().chain([&newest]);
            let moves: Code =
                names.iter().rev().zip(sources).map(|(to, from)| to.clone().assign(from)).collect();
            Code::block(Code::from(Declaration::new(design.types.name(ty), &newest).init(stored)).then(moves))
        }
    };
    editor.replace_statement(design, storing, code);
    editor.assume(Assumption::TypeOf(store.expr));
    editor.assume_all(fixed_parts(design, kernel, buffer, None));
    editor.assume(Assumption::Choices(design[stmt].tokens));
    let message = format!(
        "what this reads of `{}` comes from a register, once the loop has stored it",
        design[buffer].name
    );
    rw.restructure(kernel, Report::note(at, message), editor).then_some(())
}
