//! Counts what each line buffer does for its loop: the port bound before and after, on one input.

use super::ports::{LoopLoad, MemoryLoad, Ports};
use crate::dialect::Design;
use crate::finding::Finding;
use crate::interp::{self, Job, Settings};
use crate::ir::{self, Probes};
use crate::rules::shift::{LINE_BUFFER_RULE, is_delay_line_of, shift_registers};
use crate::sema::{StmtId, VarId};
use crate::source::Level;

/// The first iterations tell all, but what comes before them may be long.
const STEPS: [u64; 3] = [100_000, 1_000_000, 10_000_000];

/// A finding for each array of `original` that is a line buffer in `port`. The jobs give both the same input.
pub fn findings(original: &Design, port: &Design, jobs: &[Job; 2]) -> Vec<Finding> {
    let is_line = |array: VarId, var: VarId| is_delay_line_of(&port[var].name, &original[array].name);
    let mut arrays: Vec<_> = shift_registers(original).into_iter().map(|register| register.array).collect();
    arrays.retain(|&array| port.vars.ids().any(|var| is_line(array, var)));
    if arrays.is_empty() {
        return Vec::new();
    }
    let before = busiest(original, &jobs[0], &arrays, &|array, var| array == var);
    let (arrays, before): (Vec<_>, Vec<_>) =
        arrays.into_iter().zip(before).filter_map(|(array, load)| Some((array, load?))).unzip();
    let after = busiest(port, &jobs[1], &arrays, &is_line);
    let mut findings = Vec::new();
    for ((array, (stmt, literal)), after) in arrays.into_iter().zip(before).zip(after) {
        let Some((_, ours)) = after else { continue };
        let message = format!(
            "counted in a run, `{}` bounds the initiation interval of this loop at {} as a line buffer, and at {} in \
             a literal port, where an iteration makes {} reads and {} writes in one memory",
            original[array].name, ours.interval, literal.interval, literal.reads, literal.writes
        );
        let place = original.unit.place(original[stmt].tokens.first);
        findings.push(Finding::new(LINE_BUFFER_RULE, Level::Note, place, message));
    }
    findings
}

/// For each array, the greatest load that a loop which reads and writes it puts on a memory that `holds` it.
fn busiest(
    design: &Design,
    job: &Job,
    arrays: &[VarId],
    holds: &dyn Fn(VarId, VarId) -> bool,
) -> Vec<Option<(StmtId, MemoryLoad)>> {
    let mut found = vec![None; arrays.len()];
    let Ok(module) = ir::lower(design, Probes { loops: true, ..Probes::default() }) else { return found };
    for steps in STEPS {
        let mut ports = Ports::new(design);
        let outcome = interp::run(
            &module,
            Job { settings: Settings { steps, ..job.settings }, ..job.clone() },
            &mut ports,
        );
        let loops = ports.finish();
        let loads = || {
            loops
                .iter()
                .flat_map(|LoopLoad { stmt, memories, .. }| memories.iter().map(|load| (*stmt, *load)))
        };
        for (slot, &array) in found.iter_mut().zip(arrays) {
            let own = loads().filter(|(_, load)| holds(array, load.var) && load.reads > 0 && load.writes > 0);
            *slot = own.max_by_key(|(_, load)| load.interval);
        }
        if outcome.fault.is_none() || found.iter().all(Option::is_some) {
            break;
        }
    }
    found
}
