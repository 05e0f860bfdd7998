//! The processes `read_bursts` and `write_bursts` of a port's header, which do on Vitis what a coalescing
//! load-store unit does on Intel.
//!
//! Each takes a stream of tokens that name neighbouring elements. It holds the words of one token, moves only
//! those words of the next that it lacks, and joins rising neighbours into bursts. How well that goes depends on
//! the addresses alone, so these are replayed for some short stretches of the run.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::{ControlFlow, Range};

use super::constants::MEMORY_WORD;
use super::counts::{Counts, Point};
use crate::dialect::Design;
use crate::facts::{AccessId, Atom, FrameId, Poly, RegionId, Trace};
use crate::sema::{BinaryOp, ExprId, ExprKind, Type, VarId};

/// The stretches that are replayed for one stream, and the tokens that are measured in each.
const STRETCHES: u64 = 32;
const TOKENS: usize = 8;

/// One call of such a process.
#[derive(Debug)]
pub struct Coalescer {
    /// The access with which it moves its words.
    pub access: AccessId,
    /// The streams that it reads and writes. The first brings the addresses.
    pub streams: Vec<VarId>,
    element_size: i64,
}

/// What the tokens of one stream, or of all, ask for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    pub tokens: f64,
    /// A token takes a cycle for each word that it moves, and at least one.
    pub cycles: f64,
    pub words: f64,
    /// The words that do not follow the one before.
    pub jumps: f64,
}

/// A place where a token is prepared or sent.
pub struct Event<'a> {
    pub region: Option<RegionId>,
    /// The index of an element that joins the next token. None where that token is sent.
    index: Option<&'a Poly>,
}

impl Coalescer {
    pub fn at(design: &Design, trace: &Trace, frame: FrameId) -> Option<Coalescer> {
        is_coalescer(design, trace, frame).then_some(())?;
        let (caller, call) = trace.frames[frame].caller?;
        let mut objects = design[call].kind.operands().filter_map(|argument| trace.object(caller, argument));
        let port = objects.next()?;
        let Type::Record(word) = design.types[design.types.pointee(design[port].ty)?] else { return None };
        let element = design.types.dimensions(design.types.records[word].members.first()?.ty).0;
        let (access, _) = trace.accesses.iter().find(|(_, it)| {
            it.object == Some(port) && trace.frames_around(it.frame).any(|outer| outer == frame)
        })?;
        Some(Coalescer {
            access,
            streams: objects.collect(),
            element_size: design.types.size(element) as i64,
        })
    }

    pub fn all(design: &Design, trace: &Trace) -> Vec<Coalescer> {
        trace.frames.ids().filter_map(|frame| Coalescer::at(design, trace, frame)).collect()
    }

    /// The events of each stream of addresses, in the order of the source.
    pub fn events<'a>(&self, design: &Design, trace: &'a Trace) -> Vec<Vec<Event<'a>>> {
        let mut streams = BTreeMap::<&[Poly], BTreeMap<AccessId, Event>>::new();
        let sends = trace
            .channel_calls
            .iter()
            .filter(|it| it.op.writes() && it.channel == self.streams.first().copied());
        for send in sends {
            let token = design[send.call].kind.operands().last();
            let Some(&read) = token.and_then(|it| trace.accesses_at(send.frame, it).first()) else {
                continue;
            };
            let events = streams.entry(&send.subscripts).or_default();
            events.insert(read, Event { region: send.region, index: None });
            // What was put into this variable since it was last read as a whole.
            let earlier = trace.accesses.iter().rev().skip_while(|&(id, _)| id >= read);
            let earlier = earlier.filter(|(_, it)| it.object == trace.accesses[read].object);
            let mut frames = Vec::new();
            for (id, access) in earlier.take_while(|(_, it)| it.writes || it.size < trace.accesses[read].size)
            {
                if let Some(index) =
                    index_named(design, trace, access.frame).filter(|_| !frames.contains(&access.frame))
                {
                    frames.push(access.frame);
                    events.insert(id, Event { region: access.region, index: Some(index) });
                }
            }
        }
        streams.into_values().map(|events| events.into_values().collect()).collect()
    }

    /// For each stream of addresses, in the whole launch.
    pub fn demands(&self, design: &Design, trace: &Trace, counts: &Counts) -> Vec<Demand> {
        let rising = output_counters(design, trace);
        let demand = |events: Vec<Event>| {
            let regions: Vec<_> = events.iter().map(|event| event.region).collect();
            let sends: Vec<_> = events.iter().filter(|event| event.index.is_none()).collect();
            let mut all = Demand::default();
            for send in &sends {
                let mut sample = Demand::default();
                let stretches = (STRETCHES / sends.len().next_power_of_two() as u64).max(4);
                for (number, start) in (0..).zip(counts.starts(send.region, stretches)) {
                    let weight = start.runs();
                    let mut stretch = Stretch::new(self.element_size, &rising, number * TOKENS as i64);
                    counts.replay(&regions, start, &mut |at, point| stretch.meet(&events[at], point));
                    sample.add(stretch.per_token(), weight);
                }
                let alone = Demand { tokens: 1.0, cycles: 1.0, words: 1.0, jumps: 1.0 };
                let sample = if sample.tokens > 0.0 { sample } else { alone };
                all.add(sample, counts.runs(send.region) / sample.tokens);
            }
            all
        };
        self.events(design, trace).into_iter().map(demand).collect()
    }
}

impl Demand {
    pub fn add(&mut self, other: Demand, times: f64) {
        self.tokens += other.tokens * times;
        self.cycles += other.cycles * times;
        self.words += other.words * times;
        self.jumps += other.jumps * times;
    }
}

fn is_coalescer(design: &Design, trace: &Trace, frame: FrameId) -> bool {
    matches!(&design[trace.frames[frame].function].name[..], "read_bursts" | "write_bursts")
}

/// Whether code belongs to such a process, so that it is not scheduled like the user's.
pub fn is_in_coalescer(design: &Design, trace: &Trace, frame: FrameId) -> bool {
    trace.frames_around(frame).any(|outer| Coalescer::at(design, trace, outer).is_some())
}

/// The index in a call of `want(token, lane, index)` or `at(token, lane, index)`, which put an element into a token.
fn index_named<'a>(design: &Design, trace: &'a Trace, frame: FrameId) -> Option<&'a Poly> {
    matches!(&design[trace.frames[frame].function].name[..], "want" | "at").then_some(())?;
    let (caller, call) = trace.frames[frame].caller?;
    trace.value(caller, design[call].kind.operands().nth(2)?)
}

/// The values of the variables that a loop only ever raises by one, under conditions on data.
fn output_counters<'a>(design: &Design, trace: &'a Trace) -> Vec<&'a Atom> {
    let is_step = |&it: &ExprId| match design[it].kind {
        ExprKind::Step { up, .. } => up,
        ExprKind::Update { op: BinaryOp::Add, value, .. } => design.constant_integer(value) == Some(1),
        _ => false,
    };
    let mut found = Vec::new();
    for (looped, &var) in
        trace.loops.values().flat_map(|looped| looped.carried.iter().map(move |var| (looped, var)))
    {
        let all = design.facts().assignments(var).iter().copied();
        let inside: Vec<_> =
            all.filter(|&it| design[looped.stmt].tokens.contains(design[it].tokens.first)).collect();
        if inside.iter().all(is_step) {
            let values = inside.iter().filter_map(|&step| trace.value(looped.frame, step));
            found.extend(values.flat_map(Poly::atoms).filter(|atom| matches!(atom, Atom::Unknown(..))));
        }
    }
    found
}

/// What a coalescer does with some consecutive tokens. The first only tells what it holds.
struct Stretch<'a> {
    element_size: i64,
    rising: &'a [&'a Atom],
    /// The words of the token that is being prepared, and of the last one that had any.
    wanted: Option<Range<i64>>,
    held: Range<i64>,
    /// The word that would continue the burst.
    next: i64,
    sent: usize,
    /// The value of an output counter, which rises with each token that has elements.
    filled: i64,
    first: Demand,
    rest: Demand,
}

impl<'a> Stretch<'a> {
    /// Output counters start at `filled`.
    fn new(element_size: i64, rising: &'a [&'a Atom], filled: i64) -> Self {
        let (wanted, sent, first, rest) = Default::default();
        Self { element_size, rising, wanted, held: 0..0, next: i64::MIN, sent, filled, first, rest }
    }

    /// What comes from data is scattered: it is another number in each iteration of the loops that change it.
    fn index(&self, index: &Poly, point: &Point) -> i64 {
        let scattered = |atom: &Atom| match self.rising.contains(&atom) {
            true => self.filled,
            false => {
                (rustc_hash::FxBuildHasher.hash_one((atom, point.digest(atom.variance()))) % (1 << 24)) as i64
            }
        };
        index.value(&|atom| point.known(atom).or_else(|| Some(scattered(atom)))).unwrap_or(0)
    }

    fn meet(&mut self, event: &Event, point: &Point) -> ControlFlow<()> {
        if let Some(index) = event.index {
            let word =
                self.index(index, point).wrapping_mul(self.element_size).div_euclid(MEMORY_WORD as i64);
            let wanted = self.wanted.get_or_insert(word..word + 1);
            *wanted = wanted.start.min(word)..wanted.end.max(word + 1);
            return ControlFlow::Continue(());
        }
        let mut own = Demand { tokens: 1.0, cycles: 1.0, ..Demand::default() };
        if let Some(wanted) = self.wanted.take() {
            let fresh = match (self.held.contains(&wanted.start), self.held.contains(&(wanted.end - 1))) {
                (true, _) => self.held.end..wanted.end,
                (_, true) => wanted.start..self.held.start,
                _ => wanted.clone(),
            };
            if !fresh.is_empty() {
                own.words = (fresh.end - fresh.start) as f64;
                (own.cycles, own.jumps, self.next) =
                    (own.words, f64::from(fresh.start != self.next), fresh.end);
            }
            (self.held, self.filled) = (wanted, self.filled + 1);
        }
        if self.sent == 0 { &mut self.first } else { &mut self.rest }.add(own, 1.0);
        self.sent += 1;
        if self.sent > TOKENS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn per_token(&self) -> Demand {
        let (mut mean, measured) = (Demand::default(), if self.sent > 1 { self.rest } else { self.first });
        mean.add(measured, 1.0 / measured.tokens.max(1.0));
        mean
    }
}
