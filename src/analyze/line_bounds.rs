//! What each line buffer does for its loop: the bound that ports set, before and after.

use crate::dialect::{Design, Dialect};
use crate::estimate::{Estimate, MemoryLoad, Settings, Sizes};
use crate::finding::Finding;
use crate::rules::shift::{LINE_BUFFER_RULE, is_delay_line_of};
use crate::sema::{StmtId, VarId};
use crate::source::Level;

/// A finding for each array of `original` that is a line buffer in `port`.
pub fn findings(original: &Design, port: &Design) -> Vec<Finding> {
    let is_line = |array: VarId, var: VarId| is_delay_line_of(&port[var].name, &original[array].name);
    let mut arrays: Vec<_> =
        original.facts().shift_registers().iter().map(|register| register.array).collect();
    arrays.retain(|&array| port.vars.ids().any(|var| is_line(array, var)));
    if arrays.is_empty() {
        return Vec::new();
    }
    // Built by Xilinx's compiler, the original is its own literal port.
    let [before, after] =
        [original, port].map(|it| Estimate::of(it, &Settings::new(Dialect::Xilinx), &Sizes::default()));
    let finding = |array: VarId| {
        let (stmt, literal) = busiest(&before, |var| var == array)?;
        let (_, ours) = busiest(&after, |var| is_line(array, var))?;
        let message = format!(
            "by the estimate, `{}` bounds the initiation interval of this loop at {} as a line buffer, and at {} in \
             a literal port, where an iteration makes {} reads and {} writes in one memory",
            original[array].name, ours.interval, literal.interval, literal.reads, literal.writes
        );
        Some(Finding::new(
            LINE_BUFFER_RULE,
            Level::Note,
            original.unit.place(original[stmt].tokens.first),
            message,
        ))
    };
    arrays.into_iter().filter_map(finding).collect()
}

/// The greatest load that a loop which reads and writes it puts on an array that is `wanted`.
fn busiest(estimate: &Estimate, wanted: impl Fn(VarId) -> bool) -> Option<(StmtId, MemoryLoad)> {
    let loops = estimate.kernels.iter().flat_map(|kernel| kernel.loops.values());
    let loads = loops.flat_map(|looped| looped.memories.iter().map(|&load| (looped.stmt, load)));
    loads
        .filter(|(_, it)| wanted(it.array) && it.reads > 0 && it.writes > 0)
        .max_by_key(|(_, it)| it.interval)
}
