//! The processes `read_bursts` and `write_bursts` of a port's header, and their kin, which do on Vitis what a coalescing
//! load-store unit does on Intel.
//!
//! Each takes a stream of tokens that name neighbouring elements. It holds the words of one token, moves only
//! those words of the next that it lacks, and joins rising neighbours into bursts. How well that goes depends on
//! the addresses alone, so these are replayed for some short stretches of the run.

mod carried;
mod words;

use std::collections::BTreeMap;

use super::counts::Counts;
use crate::dialect::Design;
use crate::facts::{Access, AccessId, FrameId, Poly, Trace};
use crate::sema::{ExprId, Type, VarId};
use carried::Carried;
pub use words::Demand;
use words::{Event, Keeps, Unit};

/// One call of such a process.
#[derive(Debug)]
pub struct Coalescer {
    /// The access with which it moves its words.
    pub access: AccessId,
    /// The streams that it reads and writes. The first brings the addresses.
    pub streams: Vec<VarId>,
    element_size: i64,
    keeps: Keeps,
}

const PROCESSES: [(&str, Keeps); 6] = [
    ("read_bursts", Keeps::Last { rises: true }),
    ("read_table", Keeps::Table),
    ("read_window", Keeps::Window),
    ("write_bursts", Keeps::Last { rises: true }),
    ("write_combined", Keeps::Recent),
    ("write_falling", Keeps::Last { rises: false }),
];

impl Coalescer {
    pub fn at(design: &Design, trace: &Trace, frame: FrameId) -> Option<Coalescer> {
        let &(_, keeps) = PROCESSES.iter().find(|it| it.0 == design[trace.frames[frame].function].name)?;
        let mut objects = passed_objects(design, trace, frame);
        let port = objects.next()?;
        let (access, _) = accesses_in(trace, frame).find(|(_, it)| it.object == Some(port))?;
        Some(Coalescer {
            access,
            streams: objects.collect(),
            element_size: element_size(design, port)?,
            keeps,
        })
    }

    pub fn all(design: &Design, trace: &Trace) -> Vec<Coalescer> {
        trace.frames.ids().filter_map(|frame| Coalescer::at(design, trace, frame)).collect()
    }

    /// The events of each stream of addresses, in the order of the source.
    pub fn events<'a>(&self, design: &Design, trace: &'a Trace) -> Vec<Vec<Event<'a>>> {
        let mut streams = BTreeMap::<&[Poly], BTreeMap<AccessId, Event>>::new();
        let addresses = self.streams.first().copied();
        for send in trace.channel_calls.iter().filter(|it| it.op.writes() && it.channel == addresses) {
            let token = design[send.call].kind.operands().last();
            if let Some(&read) = token.and_then(|it| trace.accesses_at(send.frame, it).first()) {
                streams
                    .entry(&send.subscripts)
                    .or_default()
                    .extend(token_events(design, trace, send.frame, read));
            }
        }
        streams.into_values().map(|events| events.into_values().collect()).collect()
    }

    /// For each stream of addresses, in the whole launch.
    pub fn demands(&self, design: &Design, trace: &Trace, counts: &Counts) -> Vec<Demand> {
        let unit =
            Unit { element_size: self.element_size, keeps: self.keeps, carried: Carried::of(design, trace) };
        let streams = self.events(design, trace);
        match self.keeps {
            Keeps::Window => unit.window_demands(&streams, counts),
            _ => streams.iter().map(|events| unit.demand(events, counts)).collect(),
        }
    }
}

/// What the calls ask for, if `access` is the transfer in the header's `read_lanes` or `write_lanes`. These
/// make one request for each token that has elements, where the computation stands.
pub fn demand_in_place(design: &Design, trace: &Trace, access: &Access, counts: &Counts) -> Option<Demand> {
    is_call_of(design, trace, access.frame, ["read_lanes", "write_lanes"]).then_some(())?;
    let token = passed_objects(design, trace, access.frame).nth(1)?;
    let (read, _) = accesses_in(trace, access.frame).find(|(_, it)| it.object == Some(token))?;
    let events = token_events(design, trace, trace.frames[access.frame].caller?.0, read);
    let unit = Unit {
        element_size: element_size(design, access.object?)?,
        keeps: Keeps::Nothing,
        carried: Carried::default(),
    };
    Some(unit.demand(&Vec::from_iter(events.into_values()), counts))
}

/// `read` hands on a token that `frame` has filled since it last did so.
fn token_events<'a>(
    design: &Design,
    trace: &'a Trace,
    frame: FrameId,
    read: AccessId,
) -> BTreeMap<AccessId, Event<'a>> {
    let token = &trace.accesses[read];
    let mut events = BTreeMap::from([(read, Event { region: token.region, index: None, is_packed: false })]);
    let earlier = (0..read.0).rev().map(AccessId).map(|id| (id, &trace.accesses[id]));
    let earlier = earlier
        .filter(|(_, it)| it.object == token.object && trace.frames_around(it.frame).any(|it| it == frame));
    let mut frames = Vec::new();
    for (id, access) in earlier.take_while(|(_, it)| it.writes || it.size < token.size) {
        if let Some(index) =
            index_named(design, trace, access.frame).filter(|_| !frames.contains(&access.frame))
        {
            frames.push(access.frame);
            let is_packed = trace
                .frames_around(access.frame)
                .any(|it| is_call_of(design, trace, it, ["want_next", "at_next"]));
            events.insert(id, Event { region: access.region, index: Some(index), is_packed });
        }
    }
    events
}

fn is_call_of(design: &Design, trace: &Trace, frame: FrameId, names: [&str; 2]) -> bool {
    names.contains(&&design[trace.frames[frame].function].name[..])
}

/// The objects that the pointers and references in a call lead to.
fn passed_objects(design: &Design, trace: &Trace, frame: FrameId) -> impl Iterator<Item = VarId> {
    let calls = trace.frames[frame].caller.into_iter();
    calls.flat_map(move |(caller, call)| {
        design[call].kind.operands().filter_map(move |it| trace.object(caller, it))
    })
}

fn accesses_in(trace: &Trace, frame: FrameId) -> impl DoubleEndedIterator<Item = (AccessId, &Access)> {
    trace.accesses.iter().filter(move |(_, it)| trace.frames_around(it.frame).any(|outer| outer == frame))
}

/// Of the lanes in a port's word.
fn element_size(design: &Design, port: VarId) -> Option<i64> {
    let types = &design.types;
    let Type::Record(word) = types[types.pointee(design[port].ty)?] else { return None };
    Some(types.size(types.dimensions(types.records[word].members.first()?.ty).0) as i64)
}

/// The call of such a process that some code belongs to, so that it is not scheduled like the user's.
pub fn coalescer_around(design: &Design, trace: &Trace, frame: FrameId) -> Option<ExprId> {
    let outer = trace.frames_around(frame).find(|&outer| Coalescer::at(design, trace, outer).is_some())?;
    Some(trace.frames[outer].caller?.1)
}

pub fn is_in_coalescer(design: &Design, trace: &Trace, frame: FrameId) -> bool {
    coalescer_around(design, trace, frame).is_some()
}

/// Whether a stream leads to or from such a process, or lies inside one.
pub fn is_coalescer_stream(design: &Design, trace: &Trace, stream: VarId) -> bool {
    trace
        .channel_calls
        .iter()
        .any(|it| it.channel == Some(stream) && is_in_coalescer(design, trace, it.frame))
}

/// The index in a call of `want(token, lane, index)` or `at(token, lane, index)`, which put an element into a token.
fn index_named<'a>(design: &Design, trace: &'a Trace, frame: FrameId) -> Option<&'a Poly> {
    is_call_of(design, trace, frame, ["want", "at"]).then_some(())?;
    let (caller, call) = trace.frames[frame].caller?;
    trace.value(caller, design[call].kind.operands().nth(2)?)
}
