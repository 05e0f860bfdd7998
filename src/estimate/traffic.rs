//! How busy a buffer keeps its bank, roughly and cheaply, for the choice of banks that precedes any estimate.

use super::constants::{BANK_BANDWIDTH, MEMORY_WORD, NOMINAL_SIZE, WRITE_REQUEST_TIME};
use crate::dialect::Design;
use crate::facts::{Access, Atom};
use crate::sema::{FunctionId, VarId};

/// The bytes that `buffer` takes from its bank if each argument and each unknown count is the least nominal size.
/// Conditions are taken to hold.
pub(crate) fn rough_traffic(design: &Design, kernel: FunctionId, buffer: VarId) -> u64 {
    let trace = design.facts().trace(kernel);
    let nominal = |atom: &Atom| match atom {
        Atom::Argument(_) => Some(NOMINAL_SIZE as i64),
        Atom::Iteration(..) => Some(0),
        _ => None,
    };
    let trips = |id| {
        let known = trace.loops[id].trips.as_ref().and_then(|it| it.value(&nominal));
        known.map_or(NOMINAL_SIZE, |it| it.max(1) as u64)
    };
    let bytes = |access: &Access| {
        let stride = |id| trace.stride(&access.offset, id)?.value(&nominal).map(i64::unsigned_abs);
        // A word is kept for as long as the address stands still.
        let moving = trace.loops_around(access.region).skip_while(|&id| stride(id) == Some(0));
        let moving = Vec::from_iter(moving);
        // Unrolled copies that lie far apart each get a stream, which moves with the loop around them.
        let step = moving.iter().find(|&&id| !trace.loops[id].is_unrolled).and_then(|&id| stride(id));
        let lanes = moving.first().filter(|&&id| trace.loops[id].is_unrolled).and_then(|&id| stride(id));
        let request = if access.writes { (WRITE_REQUEST_TIME * BANK_BANDWIDTH) as u64 } else { 0 };
        let each = match step.into_iter().chain(lanes).min() {
            Some(step) if step <= MEMORY_WORD => access.size,
            _ => access.size.max(MEMORY_WORD) + request,
        };
        moving.into_iter().map(trips).fold(each, u64::saturating_mul)
    };
    trace.accesses.values().filter(|it| it.object == Some(buffer)).map(bytes).fold(0, u64::saturating_add)
}
