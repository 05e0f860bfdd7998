//! Predicts the fastest of Boyi's execution models from the patterns of a program.

use super::patterns::{Model, Patterns};
use crate::dialect::{Design, Dialect, Language};
use crate::estimate::{Form, KernelEstimate, Pattern, Settings};

/// For Boyi, a sequential access moves this much in a cycle, and any other takes two cycles.
const BUS_BYTES: f64 = 64.0;

const SCATTERED_CYCLES: f64 = 2.0;

impl Patterns {
    /// The predicted model and the reason for it. There is no choice left to predict for tuned single work-items.
    pub(super) fn predict(&self, design: &Design) -> (Option<Model>, String) {
        let is_tuned = design.language != Language::OpenCl
            || design.channels().next().is_some()
            || design.loops().any(|(stmt, _)| design.hints(&design[stmt].annotations).next().is_some());
        if is_tuned && design.kernels().all(|(kernel, _)| design.kernel_shape(kernel).is_single_work_item) {
            return (None, "the kernels are tuned single work-items already".into());
        }
        let cause = match (self.atomic, self.multi_pass) {
            (true, _) => "atomic operations suit one work-item",
            (_, true) => "several passes become one in one work-item",
            _ => "nothing calls for a single work-item",
        };
        let stalled = (self.atomic || self.multi_pass).then(|| stalled_loop(design)).flatten();
        let (model, further) = match (self.atomic || self.multi_pass, self.kernel_to_kernel, stalled) {
            (false, false, _) => (Model::NdRange, "and no buffer could be a channel".into()),
            (false, true, _) => (Model::NdRangeWithChannels, "and a buffer could be a channel".into()),
            (true, true, _) => (Model::SingleWorkItemWithChannels, "and a buffer could be a channel".into()),
            (true, false, None) => (
                Model::SingleWorkItem,
                "and no loop's computing keeps it from an iteration in every cycle".into(),
            ),
            (true, false, Some((line, true))) => (
                Model::SingleWorkItemWithChannels,
                format!(
                    "and the loop in line {line} stalls while computing outweighs memory, so split the work among kernels"
                ),
            ),
            (true, false, Some(_)) => (
                Model::SingleWorkItem,
                "and memory outweighs computing, so more kernels would not help".into(),
            ),
        };
        (Some(model), format!("{cause}, {further}"))
    }
}

/// The line of a loop that one work-item on Intel could not start an iteration of in every cycle, and
/// whether computing takes as long as memory, by Boyi's formulas.
fn stalled_loop(design: &Design) -> Option<(u32, bool)> {
    let (mut stalled, mut compute, mut memory) = (None, 0.0, 0.0);
    for (kernel, _) in design.kernels() {
        let estimate = KernelEstimate::as_single_work_item(design, kernel, &Settings::new(Dialect::Intel));
        let trace = design.facts().trace(kernel);
        let times = |region| trace.loops_around(region).map(|id| estimate.loops[id].trips).product::<f64>();
        for (id, looped) in estimate.loops.iter().filter(|(_, it)| it.form != Form::Unrolled) {
            // One work-item would have no loops around barriers, and waits for global memory count as memory.
            let is_waiting = design.facts().effects(looped.stmt).barrier
                || looped.dependences.iter().any(|it| it.is_global);
            let interval = looped.interval.filter(|_| !is_waiting).unwrap_or(1);
            compute += times(trace.loops[id].region) * looped.trips * interval as f64;
            stalled =
                stalled.or((interval > 1).then(|| design.unit.place(design[looped.stmt].tokens.first).line));
        }
        for transfer in &estimate.transfers {
            let access = &trace.accesses[transfer.access];
            let words = access.size as f64 / BUS_BYTES;
            let cycles =
                if transfer.pattern <= Pattern::Sequential { words } else { SCATTERED_CYCLES * words.ceil() };
            memory += times(access.region) * cycles;
        }
    }
    Some((stalled?, compute >= memory))
}
