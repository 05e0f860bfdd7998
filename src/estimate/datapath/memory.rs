//! Loads, stores and channel calls. What a block has read or written, it does not read again.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::address::Address;
use super::block::{Need, Resource};
use super::{Builder, Part, Value};
use crate::dialect;
use crate::estimate::constants::*;
use crate::estimate::graph::{NodeId, ResourceId, Timing};
use crate::estimate::operators::Operators;
use crate::estimate::pipelining::Level;
use crate::estimate::storage::{BundleId, Storage};
use crate::estimate::{Pattern, Transfer};
use crate::facts::{Access, AccessId, Route};
use crate::sema::{ChannelOp, ExprId, Type, VarId};

/// An object, with a number for each time that the unrolled code declares it.
pub type Instance = (Option<VarId>, u32);

/// A bank of an object, and an address in it.
pub type CellKey = ((Instance, u64), Address);

#[derive(Default)]
pub struct State {
    pub instances: u32,
    declared: FxHashMap<VarId, u32>,
    /// How each loop uses each object, worked out when it is first asked for.
    habits: FxHashMap<Level, FxHashMap<Option<VarId>, Habit>>,
    hoisted: FxHashSet<(Instance, Address, NodeId)>,
    /// The channel of each call.
    channels: Option<FxHashMap<(crate::facts::FrameId, ExprId), Option<VarId>>>,
}

#[derive(Clone, Copy, Default)]
pub struct Habit {
    is_written: bool,
    /// Whether an address changes from one iteration to the next, or others must see each access.
    pub moves: bool,
    /// The most copies that unrolling makes of one access.
    lanes: u64,
}

/// What the open block knows of one bank of one object.
#[derive(Default)]
pub struct Contents {
    pub cells: BTreeMap<Address, Cell>,
    /// The last store, with the base of its address, and the last before it that had another base.
    last: Option<(Address, NodeId)>,
    last_other: Value,
}

#[derive(Clone, Copy)]
pub struct Cell {
    size: u64,
    pub value: Value,
    /// The time of the access, as the handle that was next.
    age: NodeId,
    pub is_stored: bool,
    /// False after a conditional store to a RAM, which a load must wait for.
    is_known: bool,
}

impl Cell {
    pub fn holding(self, value: Value) -> Cell {
        Cell { value, ..self }
    }
}

impl Contents {
    /// The last store that may or may not be to `address`.
    fn doubtful(&self, address: Address) -> Value {
        self.last
            .and_then(|(last, node)| if last.base == address.base { self.last_other } else { Some(node) })
    }

    fn overlapping(&self, address: Address, size: u64) -> impl Iterator<Item = (&Address, &Cell)> {
        let end = Address { position: address.position.saturating_add(size as i64), ..address };
        let overlaps = move |(at, cell): &(&Address, &Cell)| {
            at.base == address.base && at.position.saturating_add(cell.size as i64) > address.position
        };
        self.cells.range(..end).rev().take_while(overlaps)
    }
}

/// An access in one copy of the code.
struct Target<'a> {
    id: AccessId,
    access: &'a Access,
    instance: Instance,
    bank: u64,
    address: Address,
    /// The word that holds it, and the ports that serve it. None for a register.
    port: Option<(Address, Resource)>,
    is_switched: bool,
    /// Whether it stays in one register while the loop runs.
    is_promoted: bool,
}

impl<'a> Builder<'a> {
    pub(super) fn declare(&mut self, var: VarId, value: Value) {
        let (design, declared) = (self.synthesis.design, &self.synthesis.design[var]);
        let is_object = design.types.pointee(declared.ty).is_none() && !declared.is_static;
        if !is_object || !self.synthesis.memories.objects.contains_key(&Some(var)) {
            return self.set(var, value);
        }
        self.memory.instances += 1;
        self.memory.declared.insert(var, self.memory.instances);
        if value.is_some() || !matches!(design.types[declared.ty], Type::Array { .. }) {
            let (size, age) = (design.types.size(declared.ty), self.graph.next());
            let contents = self.open.contents.entry(((Some(var), self.memory.instances), 0)).or_default();
            contents
                .cells
                .insert(Address::default(), Cell { size, value, age, is_stored: true, is_known: true });
        }
    }

    pub(super) fn instance(&self, object: Option<VarId>) -> Instance {
        (object, object.and_then(|var| self.memory.declared.get(&var).copied()).unwrap_or(0))
    }

    /// None outside loops.
    pub(super) fn habit(&mut self, object: Option<VarId>) -> Option<Habit> {
        let (synthesis, trace, level) = (self.synthesis, self.trace, self.context.level?);
        let habits = self.memory.habits.entry(level).or_insert_with(|| {
            let range = if let Level::Loop(id) = level {
                trace.loops[id].accesses.clone()
            } else {
                0..trace.accesses.len() as u32
            };
            let mut habits = FxHashMap::<_, Habit>::default();
            for access in range.map(|at| &trace.accesses[AccessId(at)]) {
                let mut inner =
                    trace.loops_around(access.region).map(Level::Loop).take_while(|&it| it != level);
                let own = habits.entry(access.object).or_default();
                own.is_written |= access.writes;
                own.lanes = own.lanes.max(synthesis.lanes(access));
                own.moves |= access.offset.variance().meets(synthesis.axis(level))
                    || inner.any(|it| synthesis.is_rolled(it))
                    || access.is_volatile
                    || access.route == Route::Copy
                    || (access.route == Route::Atomic && synthesis.bundle_of(access).is_some())
                    || level == Level::Items;
            }
            habits
        });
        habits.get(&object).copied()
    }

    fn is_sequential(&self) -> bool {
        !self.context.is_pipelined && !self.synthesis.settings.is_intel()
    }

    fn is_shifted(&self, access: &Access) -> bool {
        self.synthesis.facts.shift_registers().iter().any(|register| Some(register.array) == access.object)
    }

    fn target(&mut self, id: AccessId) -> Target<'a> {
        let (synthesis, access) = (self.synthesis, &self.trace.accesses[id]);
        let (instance, address) = (self.instance(access.object), self.address(&access.offset));
        self.open.touches.note(access);
        let habit = self.habit(access.object);
        // What a loop updates in one place stays in a register until the loop ends.
        let fits = |lanes: u64| match synthesis.storage(access) {
            Storage::Ram(ram) if ram.can_partition && self.context.is_pipelined => {
                lanes <= dialect::Target::PARTITION_LIMIT
            }
            Storage::Ram(ram) => lanes <= ram.banks().max(MOST_PROMOTED),
            _ => lanes <= MOST_PROMOTED,
        };
        let is_promoted =
            habit.is_some_and(|it| it.is_written && !it.moves && fits(it.lanes)) && !self.is_shifted(access);
        let mut is_switched = false;
        let (bank, port) = match synthesis.storage(access) {
            Storage::Wire => {
                return Target {
                    id,
                    access,
                    instance,
                    bank: 0,
                    address: Address::default(),
                    port: None,
                    is_switched,
                    is_promoted,
                };
            }
            Storage::Ram(ram) if !is_promoted => {
                let word = self.word(ram, access, address);
                is_switched = word.is_switched;
                let (bank, group) = ((word.bank, word.rotation), word.group);
                (word.bank, Some((word.address, Resource::Ram { instance, bank, group })))
            }
            &Storage::Bus(bundle) if !is_promoted => {
                let width = synthesis.transfers[&id].width.max(1) as i64;
                let word = if synthesis.settings.is_intel() {
                    address
                } else {
                    address.map(|it| it.div_euclid(width))
                };
                (0, Some((word, Resource::Bus { bundle, writes: access.writes })))
            }
            _ => (0, None),
        };
        Target { id, access, instance, bank, address, port, is_switched, is_promoted }
    }

    pub(super) fn load(&mut self, id: AccessId, from: Value) -> Value {
        let target = self.target(id);
        self.load_from(&target, from)
    }

    fn load_from(&mut self, target: &Target, from: Value) -> Value {
        let Target { id, access, instance, bank, address, .. } = *target;
        let is_shared = access.is_volatile || access.route == Route::Atomic;
        let waits = self.is_sequential() && matches!(target.port, Some((_, Resource::Bus { .. })));
        let contents = self.open.contents.entry((instance, bank)).or_default();
        // Outside a pipeline, a read waits for the response to any write to its buffer.
        let doubtful = if waits { contents.last.map(|(_, store)| store) } else { contents.doubtful(address) };
        let cells: Vec<_> = contents.overlapping(address, access.size).map(|(_, cell)| *cell).collect();
        let mut inputs: Vec<_> = cells.iter().map(|cell| cell.value).collect();
        let is_known = |cell: &Cell| cell.is_known && doubtful.is_none_or(|store| store < cell.age);
        if !is_shared
            && cells.iter().map(|cell| cell.size).sum::<u64>() >= access.size
            && cells.iter().all(is_known)
        {
            return self.operation(Timing::default(), &inputs);
        } else if !is_shared && self.is_hoisted(target, from) {
            let is_new = self.memory.hoisted.insert((instance, address, self.context.first));
            self.hoisted += if is_new && target.port.is_some() { 1.0 / f64::from(RAM_PORTS) } else { 0.0 };
            return Some(NodeId(0));
        }
        inputs.extend([from, doubtful]);
        let node = self.transfer(target, &inputs);
        let cell = Cell { size: access.size, value: Some(node), age: node, is_stored: false, is_known: true };
        let contents = self.open.contents.entry((instance, bank)).or_default();
        if cells.is_empty() {
            contents.cells.insert(address, cell);
            self.open.loads.push((id, (instance, bank), address, node));
        }
        Some(node)
    }

    /// Whether a load gives the same value in each iteration, and so is made before the loop.
    fn is_hoisted(&mut self, target: &Target, from: Value) -> bool {
        let (synthesis, access) = (self.synthesis, target.access);
        let Some((level, habit)) = self.context.level.zip(self.habit(access.object)) else { return false };
        let is_fixed =
            !access.offset.variance().meets(synthesis.axis(level)) && from < Some(self.context.first);
        !habit.is_written
            && match synthesis.storage(access) {
                Storage::Wire => true,
                Storage::Bus(_) if !synthesis.settings.is_intel() => {
                    is_fixed && synthesis.transfers[&target.id].is_hoisted
                }
                _ => is_fixed,
            }
    }

    pub(super) fn store(&mut self, id: AccessId, to: Value, mut value: Value) {
        let target = self.target(id);
        let Target { access, instance, bank, address, port, .. } = target;
        if self.predicate.is_some() && port.is_none() {
            let operands = [self.predicate, self.load_from(&target, to), value];
            value = self.select(&operands);
            let old = self.open.contents.get(&(instance, bank)).and_then(|it| it.cells.get(&address));
            let old = old.filter(|cell| cell.size == access.size);
            self.open.overwritten.extend(old.map(|&cell| (((instance, bank), address), cell)));
        }
        let doubtful = self.open.contents.entry((instance, bank)).or_default().doubtful(address);
        let is_wire = port.is_none() && to.is_none() && doubtful.is_none();
        let node = if is_wire {
            value
        } else {
            Some(self.transfer(&target, &[to, value, self.predicate, doubtful]))
        };
        let is_known = port.is_none() || self.predicate.is_none();
        let (value, age) = (if is_known && port.is_some() { value } else { node }, self.graph.next());
        let contents = self.open.contents.entry((instance, bank)).or_default();
        let is_covered =
            |(at, cell): &(&Address, &Cell)| at.position >= address.position && cell.size <= access.size;
        let covered: Vec<_> =
            contents.overlapping(address, access.size).filter(is_covered).map(|(at, _)| *at).collect();
        covered.iter().for_each(|at| _ = contents.cells.remove(at));
        contents.cells.insert(address, Cell { size: access.size, value, age, is_stored: true, is_known });
        if let Some(node) = node {
            (contents.last_other, contents.last) = (doubtful, Some((address, node)));
            self.open.stores.push((id, node));
        }
        // The branch that picks a bank ends the block, unless a pipeline turns it into conditions.
        if target.is_switched && self.is_sequential() {
            self.end_block();
        }
    }

    /// Adds the operation that moves a word, and notes what it asks of the ports.
    fn transfer(&mut self, target: &Target, inputs: &[Value]) -> NodeId {
        let (access, inputs) = (target.access, inputs.iter().flatten().copied());
        let Some((word, resource)) = target.port else {
            let is_fixed = target.is_promoted || target.address.base == Address::default().base;
            let timing = if is_fixed { Timing::default() } else { self.operators.logic(SELECT_DELAY) };
            return self.graph.add(timing, inputs, None);
        };
        let port = self.open.resource(resource);
        let is_new =
            self.open.words.insert((target.instance, port, access.writes, word)) || access.is_volatile;
        let timing = match resource {
            Resource::Bus { bundle, .. } => self.bus_transfer(target, bundle, port, is_new),
            _ => {
                // Intel's compiler puts addresses that are a constant distance apart into different banks.
                let is_banked = self.synthesis.settings.is_intel()
                    && !self.open.words.insert((
                        target.instance,
                        port,
                        access.writes,
                        Address { position: i64::MIN, ..word },
                    ));
                self.open
                    .demands
                    .extend((is_new && !is_banked).then_some((Need::Port(port, access.writes), 1.0)));
                self.operators.ram(access.writes)
            }
        };
        self.graph.add(timing, inputs, is_new.then_some(port))
    }

    fn bus_transfer(
        &mut self,
        target: &Target,
        bundle: BundleId,
        port: ResourceId,
        is_new_word: bool,
    ) -> Timing {
        let (synthesis, access) = (self.synthesis, target.access);
        let &Transfer { pattern, width, span, is_cached, reach, .. } = &synthesis.transfers[&target.id];
        let (size, share) = (access.size as f64, access.size as f64 / span.max(access.size) as f64);
        let whole_words = span.max(access.size).next_multiple_of(MEMORY_WORD) as f64 * share;
        self.operator_count += 1.0;
        if synthesis.settings.is_intel() {
            let bytes = if pattern <= Pattern::Sequential { size } else { whole_words };
            self.open.demands.push((Need::Bytes(target.id), bytes));
            return Operators::bus(INTEL_MEMORY_LATENCY);
        }
        let words = access.size.div_ceil(width.min(2 * MEMORY_WORD)) as f64;
        self.open.demands.extend(is_new_word.then_some((Need::Port(port, access.writes), words)));
        let own = &synthesis.memories.bundles[bundle];
        if let Some(line) =
            own.cache_line.filter(|_| is_cached).map(|words| (u64::from(words) * width) as f64)
        {
            // An address that does not rise is taken to miss every time, unless all that it can reach fits.
            let fits = reach.is_some_and(|bytes| bytes as f64 <= line * f64::from(own.cache_lines));
            let misses = match pattern {
                _ if fits => 0.0,
                Pattern::Fixed | Pattern::Sequential => size / line,
                _ => 1.0,
            };
            self.open
                .demands
                .extend([(Need::Bytes(target.id), misses * line), (Need::Requests(target.id), misses)]);
            return Operators::bus(1);
        } else if synthesis.is_streamed(target.id) {
            let burst = width * u64::from(own.burst_length[usize::from(access.writes)]);
            self.open
                .demands
                .extend([(Need::Bytes(target.id), size), (Need::Requests(target.id), size / burst as f64)]);
            return Operators::bus(1);
        }
        self.open.demands.extend([(Need::Bytes(target.id), whole_words), (Need::Requests(target.id), share)]);
        let wait = if access.writes { 1 + WRITE_RESPONSE } else { READ_REQUEST };
        Operators::bus(own.latency + wait + 1)
    }

    pub(super) fn copy_memory(&mut self, accesses: &[AccessId]) {
        let bytes = self.synthesis.copied_bytes(&self.trace.accesses[accesses[0]]);
        let Some(bytes) = bytes.and_then(|it| self.constant(&it)).filter(|_| self.is_flat()) else {
            self.end_block();
            return self.push(Part::Copy { accesses: accesses.into(), copies: self.copies.clone() });
        };
        for &id in accesses {
            let (target, element) = (self.target(id), self.synthesis.element_size(&self.trace.accesses[id]));
            let Some((_, resource)) = target.port else { continue };
            let together = match self.synthesis.storage(target.access) {
                Storage::Ram(ram) => element * ram.dimensions.last().map_or(1, |it| it.pieces),
                _ => self.synthesis.transfers.get(&id).map_or(element, |it| it.width),
            };
            let need = Need::Port(self.open.resource(resource), target.access.writes);
            self.open.demands.push((need, (bytes.max(0) as u64).div_ceil(together) as f64));
        }
    }

    pub(super) fn channel_call(
        &mut self,
        call: ExprId,
        channel: ExprId,
        op: ChannelOp,
        operands: &[Value],
    ) -> NodeId {
        let calls = self.trace.channel_calls.iter().map(|it| ((it.frame, it.call), it.channel));
        let var = self
            .memory
            .channels
            .get_or_insert_with(|| calls.collect())
            .get(&(self.frame, call))
            .copied()
            .flatten();
        let index =
            self.trace.value(self.frame, channel).map(|index| self.address(index)).unwrap_or_default();
        let fifo = var.filter(|_| op.reads() || op.writes());
        let port = fifo.map(|var| self.open.resource(Resource::Fifo { var, index, writes: op.writes() }));
        self.open.touches.channels.extend(var);
        self.open.demands.extend(port.map(|port| (Need::Port(port, op.writes()), 1.0)));
        let inputs = operands.iter().chain([&self.predicate]).flatten().copied();
        self.graph.add(self.operators.logic(FIFO_DELAY), inputs, port)
    }
}
