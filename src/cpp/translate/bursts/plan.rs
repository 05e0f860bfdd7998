//! Decides which buffers of a kernel get burst ports.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::elements::Elements;
use super::groups::{Group, Grouping, Member};
use super::movers::{Reader, Writer};
use super::ordering::{Freedom, keeps_order_in_place};
use super::prologue::Parts;
use super::slice::Slice;
use crate::dialect::{Design, Dialect};
use crate::edit::{Assumption, Expr, numbered, unused_name};
use crate::estimate::{self, Settings};
use crate::facts::{Poly, Trace};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::memory::{Independent, MOST_BATCH_LOOPS, RULE, buffers};
use crate::sema::*;

/// The loads that may share one port. Each takes a FIFO of 16 or 32 KiB.
const MOST_LOADS: i64 = 32;
/// The same for streams of stores.
const MOST_STORES: i64 = 16;
/// A kernel whose loads need more FIFOs of 16 KiB than this gets none that depend on others, which keeps it within the
/// usual budget.
const MOST_FIFOS: usize = 48;

/// The most buffers that an address may pass through.
const MOST_LEVELS: usize = 3;

/// A group with the names of its token and its request.
pub(super) struct Stream {
    pub group: Group,
    pub token: String,
    pub request: String,
    /// As a template argument. The groups that share a stream have the lanes of the widest.
    pub lanes: Expr,
    /// The number of its first stream among those of the buffer.
    pub first: i64,
    /// Whether only the addresses of other streams rest on its loads, so that the computation never reads it.
    pub is_only_an_index: bool,
}

impl Stream {
    pub fn has_rows(&self) -> bool {
        self.group.members[0].row.is_some()
    }

    pub fn numbers(&self) -> std::ops::Range<i64> {
        self.first..self.first + self.group.rows
    }

    pub fn number(&self, member: &Member) -> Expr {
        member.row.clone().map_or(self.first.into(), |row| row + self.first)
    }
}

pub(in crate::cpp) struct Buffer {
    pub var: VarId,
    /// Whether processes of its own move it. If not, the computation uses the port itself.
    pub is_streamed: bool,
    /// The argument that takes the writes, if a streamed buffer is also read.
    pub write_port: Option<String>,
    pub(super) part: Option<Scalar>,
    pub(super) size: u64,
    pub(super) loads: Vec<Stream>,
    pub(super) stores: Vec<Stream>,
    /// One for all loads of a streamed buffer, and else one for each that has a range.
    pub(super) slices: Vec<Slice>,
    pub(super) assumptions: Vec<Assumption>,
    pub(super) reader: Reader,
    pub(super) writer: Writer,
}

impl Buffer {
    /// Whether the address process of another buffer may repeat its loads.
    pub(super) fn is_source(&self) -> bool {
        self.is_streamed && self.stores.is_empty() && self.reader != Reader::Window
    }

    pub(super) fn store_count(&self) -> i64 {
        self.stores.last().map_or(0, |last| last.numbers().end)
    }

    /// The numbers of the loads that the computation takes.
    pub(super) fn consumed(&self) -> Vec<i64> {
        self.loads.iter().filter(|it| !it.is_only_an_index).flat_map(Stream::numbers).collect()
    }

    pub fn load_count(&self) -> i64 {
        self.loads.last().map_or(0, |last| last.first + last.group.rows)
    }
}

/// The burst ports of one kernel.
pub(in crate::cpp) struct BurstPorts {
    /// Each after the sources of its addresses.
    pub buffers: Vec<Buffer>,
    pub(super) parts: Parts,
}

impl BurstPorts {
    pub(super) fn sources<'a>(&'a self, slice: &'a Slice) -> impl Iterator<Item = (&'a Buffer, &'a Stream)> {
        slice.sources.iter().map(|&(source, load)| (&self.buffers[source], &self.buffers[source].loads[load]))
    }

    /// How many other buffers the addresses of `buffer` pass through, one after another.
    pub(super) fn level(&self, buffer: &Buffer) -> usize {
        let sources = buffer.slices.iter().flat_map(|slice| self.sources(slice));
        sources.map(|(source, _)| self.level(source) + 1).max().unwrap_or(0)
    }

    /// The loads that each address process of `buffer` repeats, by their buffers and numbers.
    pub(super) fn repeated_by(&self, buffer: &Buffer) -> Vec<(VarId, i64)> {
        let loads = buffer.slices.iter().flat_map(|slice| self.sources(slice));
        loads.flat_map(|(source, load)| load.numbers().map(|number| (source.var, number))).collect()
    }

    /// The streams that the reader of `buffer` fills: the number of the load in each, and the buffer whose address
    /// process takes it. The computation takes the first ones.
    pub(super) fn streams_of(&self, buffer: &Buffer) -> Vec<(i64, Option<VarId>)> {
        let mut all = Vec::from_iter(buffer.consumed().into_iter().map(|number| (number, None)));
        for other in self.streamed() {
            let own = self.repeated_by(other).into_iter().filter(|it| it.0 == buffer.var);
            let own = Vec::from_iter(own.map(|(_, number)| (number, Some(other.var))));
            if !own.is_empty() {
                all.extend(own.repeat(self.streams_of(other).len()));
            }
        }
        all
    }

    /// A load of several lanes takes twice as much on chip.
    fn fifos(&self) -> usize {
        let size =
            |it: &Buffer| if it.loads.iter().all(|it| it.group.lanes.constant() == Some(1)) { 1 } else { 2 };
        self.streamed().map(|it| self.streams_of(it).len() * size(it)).sum()
    }

    /// The rules that have shaped them.
    pub fn rules(&self) -> impl Iterator<Item = &'static Rule> {
        self.buffers.iter().flat_map(|it| [it.reader.rule(), it.writer.rule()]).flatten().chain([&RULE])
    }

    pub fn streamed(&self) -> impl Iterator<Item = &Buffer> + Clone {
        self.buffers.iter().filter(|buffer| buffer.is_streamed)
    }

    /// The computation leaves out the index of a streamed load, with the loads in it, unless that has an effect.
    fn mark_indexes(&mut self, design: &Design) {
        let mut dropped = BTreeSet::new();
        for buffer in self.streamed() {
            let stored = Vec::from_iter(
                buffer.stores.iter().flat_map(|it| &it.group.members).map(|it| it.element.place),
            );
            let is_dropped = |it: &ExprId| !stored.contains(it) && design.facts().effects_of(*it).is_pure();
            let loads = buffer.loads.iter().filter(|it| !it.group.is_packed);
            for place in loads.flat_map(|it| &it.group.members).map(|it| it.element.place).filter(is_dropped)
            {
                dropped.extend(design.subexprs(place).filter(|&it| it != place));
            }
        }
        for load in self.buffers.iter_mut().flat_map(|it| &mut it.loads) {
            load.is_only_an_index = load.group.members.iter().all(|it| dropped.contains(&it.element.place));
        }
    }
}

/// The ports of each kernel that has any, and why each other buffer that is slow is not streamed.
pub(in crate::cpp::translate) fn plan(rw: &Rewriter) -> (BTreeMap<FunctionId, Rc<BurstPorts>>, Vec<Report>) {
    let (design, mut all, mut notes) = (rw.design, BTreeMap::new(), Vec::new());
    for (kernel, _) in design.kernels() {
        let is_free = buffers(design, kernel).next().is_some() && rw.may_restructure_as(&RULE, kernel);
        let wanted = if is_free { slow_buffers(design, kernel) } else { Vec::new() };
        if wanted.is_empty() || redefines_macros(design, kernel) {
            continue;
        }
        let trace = design.facts().named_trace(kernel);
        let planner = Planner { rw, design, trace, kernel, freedom: Freedom::of(design, kernel) };
        let has_batches = |&loops: &usize| {
            wanted.iter().any(|&var| rw.independence(kernel, var, Independent::ReadsInBatch(loops)).is_some())
        };
        let loops = (1..=MOST_BATCH_LOOPS).find(has_batches);
        let in_batches =
            [false, true].map(|has_prologue| Parts::in_batches(design, kernel, loops?, has_prologue));
        let choices = [Some(Parts::whole(design, kernel)), Parts::with_prologue(design, kernel)];
        let plans =
            choices.into_iter().chain(in_batches).flatten().map(|parts| planner.streams(&wanted, parts));
        // A plain port costs the more, the deeper in loops it is used.
        let cost = |&(var, _): &(VarId, _)| {
            let own = trace.accesses.values().filter(|it| it.object == Some(var));
            let depths = own
                .map(|it| trace.loops_around(it.region).filter(|&id| !trace.loops[id].is_unrolled).count());
            16u64.pow(depths.max().unwrap_or(0).min(8) as u32)
        };
        let best = plans.min_by_key(|(_, refused)| refused.iter().map(cost).sum::<u64>());
        let (mut ports, refused) = best.expect("the whole is one");
        for (var, why) in refused {
            let message = format!("`{}` is not streamed, since {why}", design[var].name);
            notes.push(Report::note(rw.locate(design[var].name_token), message));
            ports.buffers.extend(planner.in_place(var, &ports.parts));
        }
        all.extend((!ports.buffers.is_empty()).then(|| (kernel, Rc::new(ports))));
    }
    (all, notes)
}

/// What Vitis makes of each access through a plain port.
pub(in crate::cpp::translate) fn transfers(design: &Design, kernel: FunctionId) -> Vec<estimate::Transfer> {
    let mut settings = Settings::new(Dialect::Xilinx);
    // Pointers share a bundle only where no loop uses both.
    settings.has_port_for_each_pointer = true;
    estimate::transfers(design, kernel, &settings)
}

/// Those with an access in a loop that Vitis would not move in one long burst at the loop's own width.
fn slow_buffers(design: &Design, kernel: FunctionId) -> Vec<VarId> {
    let trace = design.facts().trace(kernel);
    let is_slow = |transfer: &estimate::Transfer| {
        let access = &trace.accesses[transfer.access];
        let rolled = trace.loops_around(access.region).filter(|&id| !trace.loops[id].is_unrolled).count();
        let is_wide = transfer.width >= transfer.span.max(trace.copies(access.region) * access.size).min(64);
        // The taps of a stencil make a short burst in each iteration, and an obstacle says why it ends there.
        let is_whole = transfer.obstacle.is_none();
        rolled > usize::from(transfer.is_hoisted) && !(transfer.bursts && is_wide && is_whole)
    };
    let slow = Vec::from_iter(
        transfers(design, kernel)
            .into_iter()
            .filter(is_slow)
            .filter_map(|it| trace.accesses[it.access].object),
    );
    buffers(design, kernel).filter(|var| slow.contains(var)).collect()
}

/// Copies of the kernel's code stand after it, where its macros must still mean the same.
fn redefines_macros(design: &Design, kernel: FunctionId) -> bool {
    let (unit, tokens) = (&design.unit, design[kernel].tokens);
    let (start, end) = (unit.use_site(tokens.first), unit.use_site(tokens.last));
    start.file != end.file
        || crate::source::text::words(unit.sources.text(start.to(end))).any(|it| it == "undef")
}

struct Planner<'a> {
    rw: &'a Rewriter<'a>,
    design: &'a Design,
    trace: &'a Trace,
    kernel: FunctionId,
    freedom: Freedom,
}

fn ensure(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}

impl Planner<'_> {
    /// The streamed buffers, and why each of the others is not. Those that need the loads of others come second.
    fn streams(&self, wanted: &[VarId], parts: Parts) -> (BurstPorts, Vec<(VarId, &'static str)>) {
        let (mut ports, mut refused) = (BurstPorts { buffers: Vec::new(), parts }, Vec::new());
        for &var in wanted {
            match self.streamed(var, &ports.parts, &[]) {
                Ok(buffer) => ports.buffers.push(buffer),
                Err(why) => refused.push((var, why)),
            }
        }
        // A buffer that is fast by itself becomes a stream too, if the addresses of another rest on it.
        let others =
            buffers(self.design, self.kernel).filter(|it| !wanted.contains(it) && !refused.is_empty());
        let spare = Vec::from_iter(others.filter_map(|var| self.streamed(var, &ports.parts, &[]).ok()));
        let first_spare = ports.buffers.len();
        ports.buffers.extend(spare.into_iter().filter(|it| it.is_source() && !it.loads.is_empty()));
        let sources = ports.buffers.len();
        for _ in 0..MOST_LEVELS {
            let known = ports.buffers.len();
            refused.retain(|&(var, _)| {
                let Ok(buffer) = self.streamed(var, &ports.parts, &ports.buffers[..known]) else {
                    return true;
                };
                ports.buffers.push(buffer);
                let fits = ports.fifos() <= MOST_FIFOS;
                ports.buffers.truncate(ports.buffers.len() - usize::from(!fits));
                !fits
            });
            if ports.buffers.len() == known {
                break;
            }
        }
        let needed = ports.buffers.iter().flat_map(|it| &it.slices).flat_map(|it| &it.sources).map(|it| it.0);
        let needed = Vec::from_iter(needed);
        for idle in (first_spare..sources).rev().filter(|at| !needed.contains(at)) {
            ports.buffers.remove(idle);
            for slice in ports.buffers.iter_mut().flat_map(|it| &mut it.slices) {
                slice.sources =
                    slice.sources.iter().map(|&(at, load)| (at - usize::from(at > idle), load)).collect();
            }
        }
        ports.mark_indexes(self.design);
        (ports, refused)
    }

    fn elements(
        &self,
        var: VarId,
        parts: &Parts,
        may_pack: bool,
    ) -> Result<(Elements, Grouping<'_>), &'static str> {
        let (design, trace) = (self.design, self.trace);
        let elements = Elements::of(design, trace, var)
            .ok_or("not all of its uses are subscripts that lead to numbers")?;
        ensure(!parts.is_in_prologue(design, var), "the addresses of others rest on it")?;
        let assumptions = Vec::from_iter(elements.part.map(|_| Assumption::TypeOfVar(var)));
        let grouping = Grouping { design, trace, size: elements.size as i64, assumptions, may_pack };
        Ok((elements, grouping))
    }

    /// Stores must leave in their own order, so no token may be open while another is.
    fn store_groups(&self, elements: &Elements, grouping: &mut Grouping) -> Option<Vec<Group>> {
        let are_in_order = |groups: &Vec<Group>| {
            let mut all = Vec::from_iter(groups.iter().map(|it| it.tokens(self.design)));
            all.sort_by_key(|it| it.first);
            all.windows(2).all(|pair| pair[0].last < pair[1].first)
        };
        [1, 0].into_iter().find_map(|rows| grouping.groups(&elements.stores, true, rows).filter(are_in_order))
    }

    fn streamed(&self, var: VarId, parts: &Parts, sources: &[Buffer]) -> Result<Buffer, &'static str> {
        let (elements, mut grouping) = self.elements(var, parts, true)?;
        let [reads, writes] = [&elements.loads, &elements.stores].map(|all| !all.is_empty());
        let is_free = (!reads || self.freedom.reads_early) && (!writes || self.freedom.writes_late);
        ensure(is_free, "others could tell if it were read early or written late")?;
        if reads && writes {
            let proof = [Independent::Reads, Independent::ReadsInBatch(parts.loops.len())]
                .into_iter()
                .find_map(|which| self.rw.independence(self.kernel, var, which))
                .ok_or("a read of it may depend on a write")?;
            grouping.assumptions.extend_from_slice(proof);
        }
        let fit = |groups: &Vec<Group>| groups.iter().map(|it| it.rows).sum::<i64>() <= MOST_LOADS;
        let loads = [MOST_LOADS, 1]
            .into_iter()
            .find_map(|rows| grouping.groups(&elements.loads, false, rows).filter(fit));
        let mut loads = loads.ok_or("it is read in too many places")?;
        let may_apply = |rule: &Rule| self.rw.may_restructure_as(rule, self.kernel);
        let reader = Reader::choose(&grouping, &mut loads, may_apply);
        // Stores that never meet need no order, so those that lie far apart each get bursts of their own.
        let apart = self.rw.independence(self.kernel, var, Independent::Writes).and_then(|proof| {
            let mut own = Grouping { assumptions: proof.to_vec(), ..grouping };
            let groups = own.groups(&elements.stores, true, MOST_STORES)?;
            (2..=MOST_STORES)
                .contains(&groups.iter().map(|it| it.rows).sum())
                .then_some((groups, own.assumptions))
        });
        let (apart, proof) = apart.unzip();
        grouping.assumptions.extend(proof.into_iter().flatten());
        let share_a_stream = apart.is_none();
        let stores = apart
            .or_else(|| self.store_groups(&elements, &mut grouping))
            .ok_or("one statement stores to it twice")?;
        let slice = reads.then(|| Slice::of(self.design, &parts.region, &loads, elements.size, sources));
        let slice = slice.map(|it| it.ok_or("what it reads depends on data")).transpose()?;
        let writer = Writer::choose(&grouping, &stores, share_a_stream, may_apply);
        let mut buffer =
            Buffer { reader, writer, ..self.buffer(var, elements, grouping, [loads, stores], true) };
        buffer.slices.extend(slice);
        buffer.stores.iter_mut().filter(|_| share_a_stream).for_each(|it| it.first = 0);
        let name = &self.design[var].name;
        buffer.write_port =
            (reads && writes).then(|| unused_name(&self.design.unit, &format!("{name}_written")));
        Ok(buffer)
    }

    /// A port that the computation uses itself, if that makes one request of several lanes.
    fn in_place(&self, var: VarId, parts: &Parts) -> Option<Buffer> {
        let (design, (elements, mut grouping)) = (self.design, self.elements(var, parts, false).ok()?);
        let (mut loads, mut slices) = (Vec::new(), Vec::new());
        for group in grouping.groups(&elements.loads, false, 1)? {
            let slice =
                Slice::of(design, &group.stmts(design), std::slice::from_ref(&group), elements.size, &[]);
            match slice.filter(|it| it.changed.is_empty() && group.range.is_some()) {
                Some(slice) => {
                    loads.push(group);
                    slices.push(slice);
                }
                None => {
                    let each = Vec::from_iter(group.members.into_iter().map(|it| it.element));
                    let singles = grouping.groups(&each, false, 0);
                    loads.extend(singles.filter(|all| all.iter().all(|it| it.range.is_none()))?);
                }
            }
        }
        let stores = self.store_groups(&elements, &mut grouping)?;
        let has_lanes = loads.iter().chain(&stores).any(|it| it.lanes.value(&|_| None) > Some(2));
        (has_lanes && keeps_order_in_place(self.rw, self.trace, (var, elements.size), &loads, &stores))
            .then_some(())?;
        Some(Buffer { slices, ..self.buffer(var, elements, grouping, [loads, stores], false) })
    }

    fn buffer(
        &self,
        var: VarId,
        elements: Elements,
        mut grouping: Grouping,
        groups: [Vec<Group>; 2],
        is_streamed: bool,
    ) -> Buffer {
        let (unit, name) = (&self.design.unit, &self.design[var].name);
        let is_updated = groups.iter().all(|all| !all.is_empty());
        let mut streams = |groups: Vec<Group>, stem: &str| {
            let widest = groups
                .iter()
                .filter(|_| is_streamed)
                .fold(Poly::from(1), |most, it| grouping.greater(&most, &it.lanes));
            let stems = [stem, "request"].map(|stem| format!("{name}_{stem}"));
            let mut names =
                stems.each_ref().map(|stem| numbered(stem).filter(|it| unit.symbols.find(it).is_none()));
            let mut next = 0;
            let stream = |group: Group| {
                let [token, request] = names.each_mut().map(|all| all.next().expect("the numbers never end"));
                let lanes = Expr::from(if is_streamed { &widest } else { &group.lanes });
                // A `>` would end the list of template arguments.
                let lanes = if lanes.to_string().contains('>') { lanes.parenthesized() } else { lanes };
                next += group.rows;
                Stream { first: next - group.rows, group, token, request, lanes, is_only_an_index: false }
            };
            Vec::from_iter(groups.into_iter().map(stream))
        };
        let [loads, stores] = groups;
        let (loads, stores) =
            (streams(loads, "lanes"), streams(stores, if is_updated { "new" } else { "lanes" }));
        let (Elements { part, size, .. }, assumptions) = (elements, grouping.assumptions);
        Buffer {
            var,
            is_streamed,
            write_port: None,
            part,
            size,
            loads,
            stores,
            slices: Vec::new(),
            assumptions,
            reader: Reader::default(),
            writer: Writer::default(),
        }
    }
}
