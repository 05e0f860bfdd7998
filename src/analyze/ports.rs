//! Counts the reads and writes of each memory in each loop iteration, and works out the least
//! initiation interval that Xilinx's memory ports allow. It is a bound: dependences and the
//! scheduler can only add to it.
//!
//! An array is one memory with two ports for each of its partitions, and registers have no ports.
//! A design in Intel's dialect counts as its literal port, with its banks turned into partitions.
//! What a compiler can save is left out: a word is read once and written once in an iteration,
//! and a read of a word that the iteration has written is free.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dialect::{Design, Dialect, Hardware, Hint, Split, SplitKind, Unroll, partition_for_banks};
use crate::interp::{Access, Item, Memory, MemoryId, Observer, Watch};
use crate::ir::Site;
use crate::ir::op::LoopEvent;
use crate::sema::{Space, StmtId, VarId};

const PORTS: u64 = 2;
/// What the widest bus to global memory moves in a cycle, in each direction.
const BUS_BYTES: u64 = 64;

/// The busiest iteration of a loop, as one memory sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryLoad {
    /// The array, or the first parameter that points to the buffer.
    pub var: VarId,
    /// Whether it is a buffer in global memory, and no array on the chip.
    pub is_external: bool,
    /// Words in all partitions together.
    pub reads: u64,
    pub writes: u64,
    pub partitions: u64,
    /// The cycles that its busiest partition, or its bus, needs for them.
    pub interval: u64,
}

/// A loop that stays a loop. It counts the loops that are unrolled inside it, but no others.
#[derive(Clone, Debug)]
pub struct LoopLoad {
    pub stmt: StmtId,
    /// Those that ran to their end.
    pub iterations: u64,
    /// The busiest first. Registers are not among them.
    pub memories: Vec<MemoryLoad>,
}

impl LoopLoad {
    /// The bound that the memories chosen by `counts` set.
    pub fn interval(&self, counts: impl Fn(&MemoryLoad) -> bool) -> u64 {
        self.memories.iter().filter(|load| counts(load)).map(|load| load.interval).fold(1, u64::max)
    }
}

/// How a partition or a reshape divides one dimension.
#[derive(Clone, Copy)]
struct Division {
    /// Elements from one index in this dimension to the next.
    step: u64,
    extent: u64,
    pieces: u64,
    is_cyclic: bool,
    /// A reshape joins the pieces into wide words again.
    is_reshape: bool,
}

struct Storage {
    element_size: u64,
    divisions: Vec<Division>,
}

impl Storage {
    fn of(design: &Design, var: VarId) -> Storage {
        let (element, extents) = design.types.dimensions(design[var].ty);
        let element = design.types.pointee(element).filter(|_| extents.is_empty()).unwrap_or(element);
        let hinted = design.hints(&design[var].annotations).filter_map(|(_, hint)| match hint {
            Hint::Partition(split) => Some((split, false)),
            Hint::Reshape(split) => Some((split, true)),
            _ => None,
        });
        let banked = partition_for_banks(design, var).filter(|_| design.dialect == Dialect::Intel);
        let mut divisions = Vec::new();
        for (Split { kind, dimension }, is_reshape) in hinted.chain(banked.map(|it| (it.hints, false))) {
            for (index, &extent) in extents.iter().enumerate().filter(|&(_, &extent)| extent > 0) {
                let pieces = match &kind {
                    SplitKind::Complete => extent,
                    SplitKind::Cyclic(factor) | SplitKind::Block(factor) => {
                        (factor.value.unwrap_or(1).max(1) as u64).min(extent)
                    }
                };
                if [Some(0), Some(index as i64 + 1)].contains(&dimension.value) {
                    let (step, is_cyclic) =
                        (extents[index + 1..].iter().product(), !matches!(kind, SplitKind::Block(_)));
                    divisions.push(Division { step, extent, pieces, is_cyclic, is_reshape });
                }
            }
        }
        Storage { element_size: design.types.size(element).max(1), divisions }
    }

    fn pieces(&self, is_reshape: bool) -> u64 {
        self.divisions
            .iter()
            .filter(|it| it.is_reshape == is_reshape)
            .fold(1, |all, it| all.saturating_mul(it.pieces))
    }

    /// The partition of an element, and its word, which goes by the first element in it.
    fn locate(&self, element: u64) -> (u64, u64) {
        let (mut partition, mut word) = (0u64, element);
        for &Division { step, extent, pieces, is_cyclic, is_reshape } in &self.divisions {
            let (index, block) = (element / step.max(1) % extent, extent.div_ceil(pieces));
            let (piece, pitch) = if is_cyclic { (index % pieces, 1) } else { (index / block, block) };
            match is_reshape {
                true => word = word.wrapping_sub(piece * pitch * step),
                false => partition = partition.wrapping_mul(pieces).wrapping_add(piece),
            }
        }
        (partition, word)
    }
}

/// The memories that an array is divided into.
pub fn partitions(design: &Design, array: VarId) -> u64 {
    Storage::of(design, array).pieces(false)
}

/// What one iteration has done to one memory so far.
#[derive(Default)]
struct Traffic {
    read: FxHashSet<(u64, u64)>,
    written: FxHashSet<(u64, u64)>,
    /// Elements that shift loops have moved. Each is a read and a write.
    moved: u64,
}

impl Traffic {
    fn load(&self, memory: &Memory, var: VarId, storage: &Storage) -> MemoryLoad {
        let (partitions, moved) = (storage.pieces(false), self.moved / storage.pieces(true));
        let [reads, writes] = [&self.read, &self.written].map(|words| moved.max(words.len() as u64));
        let is_external = matches!(memory.id, MemoryId::Buffer(_));
        let interval = if is_external {
            (reads.max(writes) * storage.element_size).div_ceil(BUS_BYTES)
        } else {
            let mut by_partition = FxHashMap::<u64, u64>::default();
            self.read
                .iter()
                .chain(&self.written)
                .for_each(|&(partition, _)| *by_partition.entry(partition).or_default() += 1);
            by_partition.into_values().fold((2 * moved).div_ceil(partitions), u64::max).div_ceil(PORTS)
        };
        MemoryLoad { var, is_external, reads, writes, partitions, interval }
    }
}

/// A loop that a work-item is in.
struct Frame {
    stmt: StmtId,
    /// Iterations of the source that make one in hardware, and how many have begun.
    factor: u64,
    begun: u64,
    traffic: FxHashMap<MemoryId, (Memory, Traffic)>,
}

/// Needs `Probes::loops`.
pub struct Ports<'a> {
    design: &'a Design,
    hardware: Hardware<'a>,
    storage: FxHashMap<VarId, Storage>,
    frames: FxHashMap<(usize, u64, u32), Vec<Frame>>,
    loops: FxHashMap<StmtId, LoopLoad>,
}

impl<'a> Ports<'a> {
    pub fn new(design: &'a Design) -> Self {
        let (storage, frames, loops) = Default::default();
        Self { design, hardware: Hardware::of(design), storage, frames, loops }
    }

    /// The loops that have run, in the order of the source.
    pub fn finish(self) -> Vec<LoopLoad> {
        let mut loops: Vec<_> = self.loops.into_values().collect();
        loops.sort_by_key(|load| self.design[load.stmt].tokens);
        loops
            .iter_mut()
            .for_each(|load| load.memories.sort_by_key(|it| (std::cmp::Reverse(it.interval), it.var)));
        loops
    }

    fn traffic(&mut self, item: &Item, memory: &Memory) -> Option<(&mut Traffic, &Storage)> {
        let frame = self.frames.get_mut(&key(item))?.last_mut()?;
        let (_, traffic) = frame.traffic.entry(memory.id).or_insert_with(|| (*memory, Traffic::default()));
        Some((traffic, self.storage.get(&memory.var?)?))
    }

    fn end_iteration(&mut self, frame: &mut Frame) {
        let stmt = frame.stmt;
        let known = self.loops.entry(stmt).or_insert(LoopLoad { stmt, iterations: 0, memories: Vec::new() });
        known.iterations += 1;
        frame.begun = 0;
        for (_, (memory, traffic)) in frame.traffic.drain() {
            let Some(var) = memory.var else { continue };
            let load = traffic.load(&memory, var, &self.storage[&var]);
            let weight = |it: &MemoryLoad| (it.interval, it.reads + it.writes);
            match known.memories.iter_mut().find(|it| it.var == var) {
                Some(busiest) => *busiest = std::cmp::max_by_key(load, *busiest, weight),
                None => known.memories.push(load),
            }
        }
    }
}

fn key(item: &Item) -> (usize, u64, u32) {
    (item.instance, item.group, item.local)
}

impl Observer for Ports<'_> {
    fn watches(&mut self, memory: &Memory) -> Watch {
        let design = self.design;
        let is_memory = |&var: &VarId| {
            let is_array = !design.types.dimensions(design[var].ty).1.is_empty();
            let is_table = is_array && (design[var].is_const || memory.space == Space::Constant);
            // A table is copied as often as it is read.
            (is_array || design.types.pointee(design[var].ty).is_some())
                && !is_table
                && !self.hardware.is_register(var)
        };
        let Some(var) = memory.var.filter(is_memory) else { return Watch::Nothing };
        self.storage.entry(var).or_insert_with(|| Storage::of(design, var));
        Watch::Everything
    }

    fn access(&mut self, item: &Item, access: &Access) {
        let Some((traffic, storage)) = self.traffic(item, &access.memory) else { return };
        let end = access.offset + access.bytes.len() as u64;
        for element in access.offset / storage.element_size..end.div_ceil(storage.element_size) {
            let word = storage.locate(element);
            if access.kind.writes() {
                traffic.written.insert(word);
            } else if !traffic.written.contains(&word) {
                traffic.read.insert(word);
            }
        }
    }

    fn shift(&mut self, item: &Item, site: Site, memory: &Memory, from: Range<u64>, _: u64, _: u64) {
        let is_unrolled = matches!(site, Site::Stmt(stmt) if self.hardware.is_unrolled(stmt));
        if let Some((traffic, storage)) = self.traffic(item, memory).filter(|_| is_unrolled) {
            traffic.moved += (from.end - from.start) / storage.element_size;
        }
    }

    fn loop_event(&mut self, item: &Item, stmt: StmtId, event: LoopEvent) {
        if self.hardware.is_unrolled(stmt) {
            return;
        }
        let mut frames = self.frames.remove(&key(item)).unwrap_or_default();
        if event == LoopEvent::Enter {
            let factor =
                if let Some(Unroll::By(factor)) = self.design.unroll(stmt) { factor.value } else { None };
            frames.push(Frame {
                stmt,
                factor: factor.unwrap_or(1).max(1) as u64,
                begun: 0,
                traffic: FxHashMap::default(),
            });
        } else if let Some(depth) = frames.iter().rposition(|frame| frame.stmt == stmt) {
            // A `goto` leaves loops without a word.
            frames.truncate(depth + 1);
            let frame = &mut frames[depth];
            if frame.begun == frame.factor || (event == LoopEvent::Exit && frame.begun > 0) {
                self.end_iteration(frame);
            }
            frame.begun += 1;
            frames.truncate(depth + usize::from(event == LoopEvent::Iteration));
        }
        if !frames.is_empty() {
            self.frames.insert(key(item), frames);
        }
    }
}
