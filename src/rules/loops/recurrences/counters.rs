//! A counter in global memory stays in a variable while a loop changes it with atomic functions.

use super::atomics::AtomicCall;
use super::{loops_around, private_accesses};
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::facts::{Route, Step, Trace, Variance, any_step};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::mentions;
use crate::rules::memory::is_buffer;
use crate::sema::*;

pub(super) const RULE: Rule = Rule {
    name: "atomic-counters",
    explanation: "\
Keeps a counter in a variable while a loop changes it with atomic functions, for `--target vitis-cpp`.

In a C++ port the work-items run one after another, so an atomic function is a read and a write. In global memory
each read then waits for the response to the last write: a real report gave such a loop an interval of 153. Here the
first use reads the counter, and it is written once after the loop.

Nobody else may need the counter meanwhile. So the rule leaves it alone if another kernel has atomic functions or volatile
reads on global memory, or if the loop writes to a channel, has a fence or a plain volatile access, or may be waiting for it to change.

```c
// Before
for (int i = 0; i < n; i++)
    if (in[i] > 0) out[atomic_inc(count)] = in[i];

// After
int count_value = 0;
bool count_is_read = false;
for (int i = 0; i < n; i++)
    if (in[i] > 0) {
        if (!count_is_read) count_value = *count;
        count_is_read = true;
        const int old = count_value;
        count_value += 1;
        out[old] = in[i];
    }
if (count_is_read) *count = count_value;
```",
    apply: |rw| {
        let design = rw.design;
        for (kernel, _) in design.kernels().filter(|&(it, _)| has_global_atomics(design, it)) {
            let is_alone = design.kernels().all(|(it, _)| it == kernel || !may_watch_counters(design, it));
            if is_alone && rw.may_restructure(kernel) {
                // The other counters of a loop get their turns in later rounds.
                let calls = design.exprs_of(kernel).filter_map(|it| AtomicCall::of(design, it));
                calls.into_iter().any(|call| hold(rw, kernel, &call).is_some());
            }
        }
    },
};

fn has_global_atomics(design: &Design, kernel: FunctionId) -> bool {
    let accesses = || design.facts().trace(kernel).accesses.values();
    design[kernel].body.is_some_and(|body| design.facts().effects(body).atomic)
        && accesses().any(|it| it.route == Route::Atomic && it.is_global(design))
}

/// Whether a kernel may read a counter while another changes it.
fn may_watch_counters(design: &Design, kernel: FunctionId) -> bool {
    let mut accesses = design.facts().trace(kernel).accesses.values();
    accesses.any(|it| (it.route == Route::Atomic || it.is_volatile && !it.writes) && it.is_global(design))
}

fn hold(rw: &mut Rewriter, kernel: FunctionId, first: &AtomicCall) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    let trace = facts.trace(kernel);
    let buffer = trace.object(Trace::ROOT, first.pointer).filter(|&it| is_buffer(design, it))?;
    let is_argument = |var: VarId| design[var].scope == Scope::Parameter(kernel) && !facts.is_changed(var);
    let is_fixed = trace.value(Trace::ROOT, first.pointer)?.variance() == Variance::default();
    (is_fixed && mentions(design, first.pointer).all(is_argument)).then_some(())?;
    let nests =
        loops_around(design, first.call).map_while(|it| Some((it, calls_in(design, it, buffer, first)?)));
    let (nest, calls) = nests.last()?;

    let (mut editor, at, name) = (rw.editor(), rw.locate(design[first.call].tokens), &design[buffer].name);
    let [held, is_read] = ["value", "is_read"].map(|it| Expr::name(rw.name(at, &format!("{name}_{it}"))));
    let cell = match design[design.written_expr(first.pointer)].kind {
        ExprKind::AddressOf(place) => editor.expr(design, place),
        _ => editor.expr(design, first.pointer).deref(),
    };
    let read = Code::when_briefly(!is_read.clone(), held.clone().assign(&cell));
    let read = read.then(is_read.clone().assign(Expr::name("true")));
    calls.iter().for_each(|call| call.write_out(rw, &mut editor, &held, [read.clone(), Code::default()]));
    let declared = Code::comment("This counter stays on chip until the loop has ended.")
        .then(Declaration::new(design.types.name(first.ty), &held).init(0))
        .then(Declaration::new("bool", &is_read).init(Expr::name("false")));
    editor.insert_before(design, nest, declared);
    editor.insert_after(design, nest, Code::when_briefly(is_read, cell.assign(held)));
    editor.assume(Assumption::Choices(design[nest].tokens));
    calls.iter().for_each(|call| editor.assume(Assumption::Expansion(design[call.pointer].tokens)));
    let message = format!("this counter in `{name}` stays on chip while its loop runs");
    rw.restructure(kernel, Report::note(at, message), editor).then_some(())
}

/// All that the loop does with `buffer`, if that is calls on the same element as `first`, which nobody waits for.
fn calls_in(design: &Design, looped: StmtId, buffer: VarId, first: &AtomicCall) -> Option<Vec<AtomicCall>> {
    let (trace, unit) = (design.facts().trace(design[looped].function), &design.unit);
    let (id, accesses) = private_accesses(design, looped, buffer)?;
    let spelling = |call: &AtomicCall| unit.expanded_text(design[call.pointer].tokens);
    let is_bounded = |it| trace.loops[it].trips.is_some() && !trace.loops[it].has_exit;
    let mut atomics =
        trace.accesses_in(id).filter(|(_, it)| it.route == Route::Atomic && it.is_global(design));
    let never_waits = atomics.all(|(_, it)| trace.loops_around(it.region).all(is_bounded));
    let is_write = |step: &Step| matches!(step, Step::Channel { op, .. } if op.writes());
    let signals = design.facts().effects(looped).channel && any_step(&trace.steps, &is_write);
    (never_waits && !signals).then_some(())?;
    let mut calls = Vec::new();
    for access in accesses {
        let call = AtomicCall::of(design, access.expr).filter(|_| access.frame == Trace::ROOT)?;
        let is_same = spelling(&call) == spelling(first)
            && trace.value(Trace::ROOT, call.pointer) == trace.value(Trace::ROOT, first.pointer);
        is_same.then_some(())?;
        calls.extend(access.writes.then_some(call));
    }
    // Two calls in one statement would need their order.
    let statements = std::collections::BTreeSet::from_iter(calls.iter().map(|it| design.stmt_of(it.call)));
    (statements.len() == calls.len()).then_some(calls)
}
