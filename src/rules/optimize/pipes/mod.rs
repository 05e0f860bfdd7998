//! Ports the pipes that Xilinx does not have, by making channels of them first.

pub mod arguments;

use crate::dialect::pipe_models::{self, Refusal};
use crate::finding::Fidelity;
use crate::rules::engine::{Pass, Reads, Report, Rewriter, Rule};
use crate::sema::Scope;

pub const RULE: Rule = Rule {
    name: pipe_models::RULE,
    explanation: "\
Lowers `sdf` and `bsp` pipes to channels, which the other rules then port.

An `sdf` pipe must have fixed rates. Its calls block, and it gets the least depth that avoids deadlock. A `bsp` pipe
gets a local array at each end, and each `barrier(CLK_BSP_MEM_FENCE)` moves the one into the other. A pipe that was an
argument moves to program scope, so the host no longer sets it.

```c
// before
kernel void source(__attribute__((sdf)) pipe int p) { int x = 1; write_pipe(p, &x); }

// after
channel int p __attribute__((depth(1)));
kernel void source() { int x = 1; write_channel_intel(p, x); }
```",
    apply,
};

/// Either way the text is read as Intel's.
pub const TO_XILINX: &[Pass] = &[Pass::once(Reads::Source, &[&RULE])];
pub const TO_INTEL: &[Pass] = &[Pass::once(Reads::Target, &[&RULE])];

fn apply(rw: &mut Rewriter) {
    let (design, options) = (rw.design, rw.options);
    let vars: Vec<_> = design.vars.ids().filter(|&var| pipe_models::is_extended(design, var)).collect();
    let Some(&first) = vars.first().filter(|_| !rw.is_inactive_reading()) else { return };
    let at = rw.locate(design[first].name_token);
    let Some(sizes) = &options.tuning.pipe_sizes else {
        return rw.report(Report::new(at, Fidelity::Manual, "the rates of these pipes were not analysed"));
    };
    let edits = match sizes.lower(design) {
        Ok(edits) => edits,
        Err(Refusal(at, why)) => return rw.report(Report::new(rw.locate(at), Fidelity::Manual, why)),
    };
    for fault in &sizes.faults {
        rw.report(Report { help: fault.help.clone(), ..Report::new(at, Fidelity::Manual, &fault.message) });
    }
    let report = Report::new(at, Fidelity::Exact, sizes.describe(design));
    let has_arguments = vars.iter().any(|&var| design[var].scope != Scope::Program);
    let advice = "these pipes are no longer arguments, so the host must not set them";
    if rw.change(if has_arguments { report.warning().help(advice) } else { report }, edits) {
        // The depths follow from the trip counts, and the slots from the sizes of the groups.
        super::rates::guard(rw, "the depths of its pipes");
    }
}
