//! Finds the memory dependences that the iterations of loops really have. It needs `Probes::loops`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Layout;
use crate::arena::Arena;
use crate::dialect::Design;
use crate::interp::{Access, Item, Memory, MemoryId, Observer, Watch};
use crate::ir::Site;
use crate::ir::op::LoopEvent;
use crate::sema::{FunctionId, Scope, Space, StmtId, VarId};

/// Places whose last accesses are remembered. Further ones are not followed.
const MOST_CELLS: usize = 1 << 21;
/// Neighbouring places that are looked up together.
const PAGE: u64 = 16;

/// A launch and a work-item in its group.
type Actor = (usize, u32);
/// The memory, its owner, its grain, and the page's number.
type PageKey = (MemoryId, Actor, u64, u64);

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
    actor: Actor,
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

/// How the accesses through one variable are followed.
#[derive(Clone, Copy, Default)]
struct Watched {
    /// The greatest power of two that divides the size of its smallest scalar.
    grain: u64,
    last_page: Option<(PageKey, usize)>,
}

pub struct Dependences<'a> {
    design: &'a Design,
    /// For each loop that is followed, the functions that it calls.
    loops: FxHashMap<StmtId, FxHashSet<FunctionId>>,
    is_wanted: Box<dyn Fn(&Memory) -> bool + 'a>,
    /// Whether accesses within one iteration are listed too.
    pub lists_within_iterations: bool,
    watched: Arena<VarId, Watched>,
    /// The last to act with the loops that it is in, and the others with theirs.
    current: (Actor, Vec<OpenLoop>),
    open: FxHashMap<Actor, Vec<OpenLoop>>,
    /// Positions in `pages`, which has positions in `cells`.
    page_numbers: FxHashMap<PageKey, usize>,
    pages: Vec<[Option<u32>; PAGE as usize]>,
    cells: Vec<Cell>,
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
            lists_within_iterations: true,
            watched: design.vars.ids().map(|_| Watched::default()).collect(),
            current: Default::default(),
            open: FxHashMap::default(),
            page_numbers: FxHashMap::default(),
            pages: Vec::new(),
            cells: Vec::new(),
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

    fn loops_of(&mut self, actor: Actor) -> &mut Vec<OpenLoop> {
        if self.current.0 != actor {
            let own = self.open.remove(&actor).unwrap_or_default();
            let (other, its) = std::mem::replace(&mut self.current, (actor, own));
            self.open.insert(other, its);
        }
        &mut self.current.1
    }

    /// None once there are too many.
    fn cell(&mut self, var: VarId, key: PageKey, position: usize) -> Option<&mut Cell> {
        let has_room = self.cells.len() < MOST_CELLS;
        let page = match self.watched[var].last_page {
            Some((last, page)) if last == key => page,
            _ if has_room => *self.page_numbers.entry(key).or_insert_with(|| {
                self.pages.push(Default::default());
                self.pages.len() - 1
            }),
            _ => *self.page_numbers.get(&key)?,
        };
        self.watched[var].last_page = Some((key, page));
        let slot = &mut self.pages[page][position];
        if slot.is_none() && has_room {
            *slot = Some(self.cells.len() as u32);
            self.cells.push(Cell::default());
        }
        Some(&mut self.cells[(*slot)? as usize])
    }

    fn note(&mut self, memory: Memory, direction: Direction, earlier: Touch, later: Touch) {
        let design = self.design;
        for &OpenLoop { stmt, ref starts } in self.current.1.iter().filter(|_| earlier.actor == later.actor) {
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
            let is_listed = match distance {
                0 => self.lists_within_iterations,
                _ => !memory.var.is_none_or(is_declared_inside),
            };
            if begun > 0 && is_listed {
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
        let grain = layout.scalars.iter().map(|(_, scalar)| u64::from(scalar.size())).min();
        self.watched[var].grain = 1 << grain.unwrap_or(1).trailing_zeros();
        Watch::Everything
    }

    fn watches_channels(&self) -> bool {
        false
    }

    fn access(&mut self, item: &Item, access: &Access) {
        let (actor, memory) = ((item.instance, item.local), access.memory);
        let Some(var) = memory.var.filter(|_| !self.loops_of(actor).is_empty()) else { return };
        self.time += 1;
        let now = Touch { time: self.time, actor, site: access.site };
        let owner = if matches!(memory.id, MemoryId::Own(_)) { actor } else { (0, 0) };
        let grain = self.watched[var].grain;
        let [first, end] =
            [0, access.bytes.len() as u64 + grain - 1].map(|it| (access.offset + it) >> grain.ilog2());
        for place in first..end {
            let key = (memory.id, owner, grain, place / PAGE);
            let Some(cell) = self.cell(var, key, (place % PAGE) as usize) else { continue };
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
        self.current.1.retain(|_| self.current.0.0 != item.instance);
        self.open.retain(|&(instance, _), _| instance != item.instance);
    }

    fn loop_event(&mut self, item: &Item, stmt: StmtId, event: LoopEvent) {
        if !self.loops.contains_key(&stmt) {
            return;
        }
        self.time += 1;
        let (time, open) = (self.time, self.loops_of((item.instance, item.local)));
        // A `goto` leaves loops without a word, so whatever lies inside this one is over too.
        let position = open.iter().rposition(|outer| outer.stmt == stmt);
        match (event, position) {
            (LoopEvent::Iteration, Some(position)) => {
                open.truncate(position + 1);
                open[position].starts.push(time);
            }
            _ => {
                open.truncate(position.unwrap_or(open.len()));
                open.extend((event == LoopEvent::Enter).then(|| OpenLoop { stmt, starts: Vec::new() }));
            }
        }
    }
}
