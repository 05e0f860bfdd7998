//! Finds the memory dependences that the iterations of loops really have. It needs `Probes::loops`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Layout;
use crate::dialect::Design;
use crate::interp::{Access, Item, Memory, MemoryId, Observer, Watch};
use crate::ir::Site;
use crate::ir::op::LoopEvent;
use crate::sema::{FunctionId, Scope, Space, StmtId, VarId};

/// Places whose last accesses are remembered. Further ones are not followed.
const MOST_CELLS: usize = 1 << 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

impl Direction {
    /// As Xilinx spells it.
    pub fn name(self) -> &'static str {
        ["RAW", "WAR", "WAW"][self as usize]
    }
}

/// Two accesses to one place during one run of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    /// The loop.
    pub stmt: StmtId,
    pub memory: Memory,
    pub direction: Direction,
    /// The least that was seen, in iterations. Accesses within one iteration are listed apart, with 0.
    pub distance: u64,
    /// The earlier access and the later one.
    pub sites: [Site; 2],
}

#[derive(Clone, Copy)]
struct Touch {
    time: u64,
    actor: (usize, u32),
    site: Site,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    read: Option<Touch>,
    write: Option<Touch>,
}

struct OpenLoop {
    stmt: StmtId,
    /// The time at which each iteration began.
    starts: Vec<u64>,
}

pub struct Dependences<'a> {
    design: &'a Design,
    /// For each loop that is followed, the functions that it calls.
    loops: FxHashMap<StmtId, FxHashSet<FunctionId>>,
    is_wanted: Box<dyn Fn(&Memory) -> bool + 'a>,
    /// The size of the smallest scalar in each object.
    grains: FxHashMap<Option<VarId>, usize>,
    open: FxHashMap<(usize, u32), Vec<OpenLoop>>,
    cells: FxHashMap<(MemoryId, (usize, u32), u64), Cell>,
    time: u64,
    found: FxHashMap<(StmtId, MemoryId, Direction, bool, [Site; 2]), Carried>,
}

impl<'a> Dependences<'a> {
    /// Follows `loops`, through the objects that `is_wanted` holds for.
    pub fn new(
        design: &'a Design,
        loops: impl IntoIterator<Item = StmtId>,
        is_wanted: impl Fn(&Memory) -> bool + 'a,
    ) -> Self {
        Self {
            design,
            loops: loops.into_iter().map(|stmt| (stmt, design.callees(stmt).into_iter().collect())).collect(),
            is_wanted: Box::new(is_wanted),
            grains: FxHashMap::default(),
            open: FxHashMap::default(),
            cells: FxHashMap::default(),
            time: 0,
            found: FxHashMap::default(),
        }
    }

    /// One for each loop, object, direction and pair of places.
    pub fn found(&self) -> Vec<&Carried> {
        let mut all = Vec::from_iter(&self.found);
        all.sort_unstable_by_key(|&(key, _)| key);
        all.into_iter().map(|(_, carried)| carried).collect()
    }

    /// How many accesses and iterations it has seen.
    pub fn events(&self) -> u64 {
        self.time
    }

    fn note(&mut self, memory: Memory, direction: Direction, earlier: Touch, later: Touch) {
        let design = self.design;
        let Some(open) = self.open.get(&later.actor).filter(|_| earlier.actor == later.actor) else { return };
        for &OpenLoop { stmt, ref starts } in open {
            let begun = match starts[..] {
                [first, ..] if earlier.time < first => continue,
                [.., last] if last <= earlier.time => starts.len(),
                _ => starts.partition_point(|&start| start <= earlier.time),
            };
            // Each iteration has its own copy of what is declared inside it.
            let is_declared_inside = |var: VarId| match design[var].scope {
                Scope::Block(function) | Scope::Parameter(function) if memory.space == Space::Private => {
                    design[stmt].tokens.contains(design[var].name_token)
                        || self.loops[&stmt].contains(&function)
                }
                _ => false,
            };
            let distance = (starts.len() - begun) as u64;
            if begun > 0 && (distance == 0 || !memory.var.is_none_or(is_declared_inside)) {
                let sites = [earlier.site, later.site];
                let new = Carried { stmt, memory, direction, distance, sites };
                let known =
                    self.found.entry((stmt, memory.id, direction, distance == 0, sites)).or_insert(new);
                known.distance = known.distance.min(distance);
            }
        }
    }
}

impl Observer for Dependences<'_> {
    fn watches(&mut self, memory: &Memory) -> Watch {
        let Some(var) = memory.var.filter(|_| memory.space != Space::Constant && (self.is_wanted)(memory))
        else {
            return Watch::Nothing;
        };
        let (types, ty) = (&self.design.types, self.design[var].ty);
        let layout = Layout::of(types, types.dimensions(types.pointee(ty).unwrap_or(ty)).0);
        let grain = layout.scalars.iter().map(|(_, scalar)| scalar.size() as usize).min();
        self.grains.insert(memory.var, grain.unwrap_or(1));
        Watch::Everything
    }

    fn watches_channels(&self) -> bool {
        false
    }

    fn access(&mut self, item: &Item, access: &Access) {
        let (actor, memory) = ((item.instance, item.local), access.memory);
        if self.open.get(&actor).is_none_or(Vec::is_empty) {
            return;
        }
        self.time += 1;
        let now = Touch { time: self.time, actor, site: access.site };
        let owner = if matches!(memory.id, MemoryId::Own(_)) { actor } else { (0, 0) };
        for offset in
            (access.offset..access.offset + access.bytes.len() as u64).step_by(self.grains[&memory.var])
        {
            let key = (memory.id, owner, offset);
            if self.cells.len() >= MOST_CELLS && !self.cells.contains_key(&key) {
                continue;
            }
            let cell = self.cells.entry(key).or_default();
            let earlier = if access.kind.writes() {
                let write = cell.write.replace(now).map(|write| (Direction::WriteAfterWrite, write));
                [write, cell.read.take().map(|read| (Direction::WriteAfterRead, read))]
            } else {
                cell.read = Some(now);
                [cell.write.map(|write| (Direction::ReadAfterWrite, write)), None]
            };
            earlier
                .into_iter()
                .flatten()
                .for_each(|(direction, earlier)| self.note(memory, direction, earlier, now));
        }
    }

    fn group_started(&mut self, item: &Item) {
        self.open.retain(|&(instance, _), _| instance != item.instance);
    }

    fn loop_event(&mut self, item: &Item, stmt: StmtId, event: LoopEvent) {
        if !self.loops.contains_key(&stmt) {
            return;
        }
        self.time += 1;
        let open = self.open.entry((item.instance, item.local)).or_default();
        // A `goto` leaves loops without a word, so whatever lies inside this one is over too.
        let position = open.iter().rposition(|outer| outer.stmt == stmt);
        match (event, position) {
            (LoopEvent::Iteration, Some(position)) => {
                open.truncate(position + 1);
                open[position].starts.push(self.time);
            }
            _ => {
                open.truncate(position.unwrap_or(open.len()));
                open.extend((event == LoopEvent::Enter).then(|| OpenLoop { stmt, starts: Vec::new() }));
            }
        }
    }
}
