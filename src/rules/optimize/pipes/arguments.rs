//! Intel's own pipes, which are arguments of the kernels at their ends.

use std::collections::BTreeMap;

use crate::dialect::pipe_models::{Call, Lowering, Refusal, calls, is_extended, text};
use crate::dialect::{Design, Dialect, Hint};
use crate::edit::{Declaration, Text};
use crate::finding::Fidelity;
use crate::rules::engine::{Pass, Reads, Report, Rewriter, Rule};
use crate::sema::{ExprKind, FunctionId, Scope, VarId};

const RULE: Rule = Rule {
    name: "pipe-argument",
    explanation: "\
Moves a pipe that is an argument of two kernels to program scope, the only place where Xilinx has pipes.

Intel joins the two ends by their name. They become one channel, which the other rules then port, and the calls
of an end that is `blocking` become blocking calls. The kernels lose the argument, so the host no longer sets it.
The way back gives a channel.

```c
// Intel
kernel void source(int x, write_only pipe int __attribute__((blocking)) p) { write_pipe(p, &x); }

// Xilinx
pipe int p __attribute__((xcl_reqd_pipe_depth(16)));
kernel void source(int x) { write_pipe_block(p, &x); }
```",
    apply,
};

pub const TO_XILINX: &[Pass] = &[Pass::once(Reads::Source, &[&RULE])];

#[derive(Clone, Copy)]
struct End {
    kernel: FunctionId,
    var: VarId,
}

/// The pipes that join two kernels and lead nowhere else, by name.
fn joined(design: &Design) -> BTreeMap<&str, [End; 2]> {
    let mut ends = BTreeMap::<_, Vec<_>>::new();
    for (kernel, function) in design.kernels() {
        for &var in &function.parameters {
            let keyword = design[design[var].declaration].channel_keyword;
            if keyword.is_some_and(|word| design.unit.text(word) == "pipe") {
                ends.entry(&*design[var].name).or_default().push(End { kernel, var });
            }
        }
    }
    let can_move = |&End { kernel, var }: &End| {
        let leads_outside = |&id: &_| matches!(&*design.annotations[id].name, "io" | "intel_host_accessible");
        let name = &design[var].name;
        !is_extended(design, var)
            && !design[var].annotations.iter().any(leads_outside)
            && design[kernel].prototypes.is_empty()
            && design.vars.values().all(|other| other.scope != Scope::Program || other.name != *name)
            && design.functions.values().all(|other| other.name != *name)
    };
    let pairs = ends.into_iter().filter_map(|(name, ends)| Some((name, <[End; 2]>::try_from(ends).ok()?)));
    pairs
        .filter(|(_, ends)| ends.iter().all(can_move) && design[ends[0].var].ty == design[ends[1].var].ty)
        .collect()
}

/// What cannot be moved stays an argument, which `channel-ends` reports.
fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    let mut pipes = joined(design);
    if pipes.is_empty() || rw.is_inactive_reading() {
        return;
    }
    let (mut lowering, written, calls) = (Lowering::new(design, false), rw.text(), calls(design));
    let mut declarations = BTreeMap::<_, Vec<_>>::new();
    pipes.retain(|name, ends| {
        let before = lowering.edits.len();
        if ends.iter().all(|&end| argument_calls(&mut lowering, end, &calls, &written).is_some()) {
            let depths = ends.iter().filter_map(|end| design.declared_depth(end.var));
            let depth = depths.max_by_key(|depth| depth.value);
            let attribute = depth.and_then(|depth| Hint::Depth(depth).write(Dialect::Intel));
            let bare = Declaration::new(format_args!("channel {}", lowering.type_of(ends[0].var)), name);
            let line = attribute.iter().fold(bare, |line, it| line.attribute(it.inner()));
            declarations.entry(design[ends[0].kernel].tokens.first).or_default().push(line);
            return true;
        }
        lowering.edits.truncate(before);
        false
    });
    let Some([first, _]) = pipes.values().next() else { return };
    for (kernel, lines) in declarations {
        lowering.insert_above(kernel, lines.into_iter().collect());
    }
    let is_moved =
        |var: VarId| pipes.get(&*design[var].name).is_some_and(|ends| ends.iter().any(|end| end.var == var));
    let removed: Result<(), Refusal> = design
        .kernels()
        .try_for_each(|(_, kernel)| lowering.remove_parameters(&kernel.parameters, &is_moved));
    if removed.is_ok() {
        let names: Vec<_> = pipes.keys().map(|name| format!("`{name}`")).collect();
        let message = format!("{} moved from the kernels' arguments to program scope", names.join(", "));
        let report = Report::new(rw.locate(design[first.var].name_token), Fidelity::Exact, message);
        rw.change(report.warning().help("the host must no longer create or set these pipes"), lowering.edits);
    }
}

/// Makes the calls of a `blocking` end block. The others mean the same on Xilinx, and stay.
/// None if the pipe is named elsewhere too, as in a skipped branch, where a call would stop blocking.
fn argument_calls(
    lowering: &mut Lowering,
    End { kernel, var }: End,
    calls: &[Call],
    written: &Text,
) -> Option<()> {
    let (design, name) = (lowering.design, &lowering.design[var].name);
    let is_ours = |call: &&Call| call.function == kernel && text(&design.unit, call.arguments[0]) == *name;
    let calls: Vec<_> = calls.iter().filter(is_ours).collect();
    let whole = lowering.span(design[kernel].tokens).ok()?;
    let tokens = written.position(whole)..written.position(whole.after());
    let mentions =
        tokens.filter(|&at| written.word(at) == name && !matches!(written.word_before(at, 1), "." | "->"));
    let expanded =
        design.exprs_of(kernel).filter(|&expr| matches!(design[expr].kind, ExprKind::Var(it) if it == var));
    if mentions.count() != calls.len() + 1 || expanded.count() != calls.len() {
        return None;
    }
    let blocks = design.is_blocking(var);
    calls.into_iter().filter(|_| blocks).try_for_each(|call| lowering.sdf_call(call).ok())
}
