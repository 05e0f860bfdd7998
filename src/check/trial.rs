//! Runs the port on a case that the original has finished, and decides whether the two differ.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::claims::{Claims, Violation};
use super::expected::{CONFIRMATIONS, Mismatch, Tolerance};
use super::lapses::Strict;
use super::limits::Pace;
use super::lowered::Lowered;
use super::pairing::Pairing;
use super::run::Run;
use super::side::Side;
use super::{Case, Expected, Output, RULE, Reason};
use crate::finding::Finding;
use crate::interp::{self, Fault, FaultKind, Race};
use crate::ir::{self, ChannelId, Probes, Site};
use crate::sema::VarId;
use crate::source::{Level, Place};

/// What is spent on showing that the results of an original that polls depend on timing.
const TIMING_STEPS: u64 = 20_000_000;
const MOST_SCHEDULES: u64 = 400;

pub(super) enum Symptom {
    Mismatch(Mismatch),
    /// The port faults, deadlocks or does not end.
    Fault(Fault),
    Race(Race),
    FalseClaim(Violation),
    /// This channel of the port still holds so many elements, where the original leaves all empty.
    Leftover(ChannelId, u64),
}

pub(super) struct Difference {
    pub case: Case,
    pub symptom: Symptom,
}

pub(super) enum Ruling {
    /// With the port's run.
    Same(Box<Run>),
    /// The case is no evidence either way.
    Void,
    Different(Box<Difference>),
}

pub(super) struct Trial<'a> {
    pub pairing: &'a Pairing<'a>,
    pub claims: [Claims<'a>; 2],
    /// Whether the port claims more than the original about some loop.
    pub has_new_claim: bool,
    pub deeper_channels: Vec<(ChannelId, u64)>,
    /// See [`super::Options::is_sized`].
    pub excuses_leftovers: bool,
    pub is_on_launch_file: bool,
    pub ulp: u64,
    pub findings: Vec<Finding>,
    /// What cases that were no evidence may have hidden.
    pub doubts: Vec<Reason>,
    /// The doubt from a difference on a launch that may be the cause of the original's race. A search can take it
    /// back, by starting again without such launches.
    pub provisional_doubt: Option<Reason>,
    /// Where the original overflows, whenever that has excused a difference.
    pub excusing_overflow: Option<Site>,
    /// The accesses that race on every launch of the original. While there are any, the search looks for a
    /// difference that their races do not account for.
    pub inherent_races: FxHashSet<Site>,
    pub pace: Pace,
    /// For each side.
    pub strict: [Strict; 2],
    /// The port, with nothing defined beyond each row.
    pub with_lone_rows: OnceCell<Option<Side<'a>>>,
    for_solver: OnceCell<Option<Rc<Lowered<'a>>>>,
    /// Cases in which the port wrote other bytes than the original, yet left the same values.
    write_backs: usize,
    /// For the first kernel of each network, the steps of the longest case that `memory` has repeated.
    pub longest_repeated: FxHashMap<ir::KernelId, u64>,
}

impl<'a> Trial<'a> {
    pub fn new(pairing: &'a Pairing<'a>, ulp: u64) -> Self {
        Self {
            pairing,
            claims: [pairing.original, pairing.port].map(Claims::of),
            has_new_claim: false,
            deeper_channels: pairing.deeper_channels(),
            excuses_leftovers: false,
            is_on_launch_file: false,
            ulp,
            findings: Vec::new(),
            doubts: Vec::new(),
            provisional_doubt: None,
            excusing_overflow: None,
            inherent_races: FxHashSet::default(),
            pace: Pace::default(),
            strict: Default::default(),
            with_lone_rows: OnceCell::new(),
            for_solver: OnceCell::new(),
            write_backs: 0,
            longest_repeated: FxHashMap::default(),
        }
    }

    /// One for each message.
    pub fn doubt(&mut self, reason: Reason) {
        if self.doubts.iter().all(|known| known.message != reason.message) {
            self.doubts.push(reason);
        }
    }

    pub fn keep_provisional_doubt(&mut self) {
        if let Some(reason) = self.provisional_doubt.take() {
            self.doubt(reason);
        }
    }

    /// One for each place.
    pub fn warn(&mut self, place: Place, message: String, help: String) {
        if self.findings.iter().all(|known| known.place != place) {
            self.findings.push(Finding::new(RULE, Level::Warning, place, message).help(help));
        }
    }

    /// A depth is a least depth on Intel, so a design may count on more. If the original has
    /// deadlocked, but finishes with the port's depths, `case` gets those.
    pub fn run_deeper(&mut self, case: &mut Case, failed: &Run, lines: &[VarId]) -> Option<Run> {
        let Some(Fault { kind: FaultKind::Deadlock(waiters), .. }) = &failed.fault else { return None };
        let original = self.pairing.original;
        // Where the reader has finished, the counts do not fit, and more room would only hide that.
        let is_awaited = |channel| {
            waiters.iter().any(|waiter| original.module.kernels[waiter.item.kernel].reads.contains(&channel))
        };
        let mut full = waiters.iter().filter(|waiter| waiter.writes && is_awaited(waiter.channel));
        let &(channel, depth) =
            full.find_map(|waiter| self.deeper_channels.iter().find(|deeper| deeper.0 == waiter.channel))?;
        let deeper = Case { depths: self.deeper_channels.clone(), ..case.clone() };
        let run = original.run_following(&deeper, lines);
        let fits =
            |&(channel, _): &(ChannelId, _)| run.traffic[channel].sent <= run.traffic[channel].received;
        let is_inner = |&&(channel, _): &&(ChannelId, _)| !case.drains(channel);
        (run.fault.is_none() && deeper.depths.iter().filter(is_inner).all(fits)).then_some(())?;
        let (declared, input) =
            (&original.module.channels[channel], case.describe(original.design, &original.module));
        self.warn(
            original.channel_place(channel),
            format!(
                "the original deadlocks unless the depth of `{}` is rounded up from {}",
                declared.name, declared.depth
            ),
            format!("it works with the port's depth of {depth}; seen with {input}"),
        );
        *case = deeper;
        Some(run)
    }

    /// `original` is the original's run of `case`, without a fault. The port's run follows `lines`.
    pub fn compare(&mut self, case: &Case, original: &Run, lines: &[VarId]) -> Ruling {
        let Some(ported) = self.pairing.translate(case) else { return Ruling::Void };
        let Some(port) = self.run_port([case, &ported], original, lines) else { return Ruling::Void };
        self.pace.add(original, &port);
        let ignores_length = !original.is_settled;
        // The lines of work-items are in no order, also where the port prints them all from one task.
        let ranges = |case: &Case| case.launches.iter().filter(|launch| launch.global != [1; 3]).count();
        let ignores_line_order = ranges(&ported) < ranges(case);
        let tolerance =
            Tolerance { ulp: self.ulp, ignores_length, ignores_line_order, ..Tolerance::default() };
        let mut expected = Expected::new(original);
        // What differs at first may be undefined, and a few more runs show most of that.
        for variations in [0, 2, CONFIRMATIONS] {
            if !expected.vary(self.pairing.original, case, &self.deeper_channels, variations) {
                return Ruling::Void;
            }
            if port.fault.is_none() && expected.mismatch(case, &port.results, tolerance).is_none() {
                return match self.leftover(case, original, &port) {
                    Some(symptom) => self.blame(case, original, symptom),
                    None => self.compare_writes(case, original, port, &expected),
                };
            }
        }
        let port = match self.run_with_lone_rows(&ported, original, &port) {
            Some(lone) if lone.fault.is_some() || lone.reads_beyond == 0 => port,
            Some(lone) if expected.mismatch(case, &lone.results, tolerance).is_some() => lone,
            // It agrees with one undefined value by luck, where the original reads none.
            Some(lone) if lone.reads_beyond > original.reads_beyond => {
                self.doubt(Reason::new("the port differs where only it has a subscript beyond its array"));
                return Ruling::Void;
            }
            Some(_) if port.fault.is_none() => return Ruling::Same(Box::new(port)),
            Some(_) => return Ruling::Void,
            None => port,
        };
        if let Some(fault) = port.fault {
            if self.is_stuck_on_surplus(case, original, &fault) {
                return Ruling::Void;
            }
            return self.blame(case, original, Symptom::Fault(fault));
        }
        let is_relative_to_largest = self.ulp > 0 && case.may_cancel;
        let tolerance = Tolerance { is_relative_to_largest, ..tolerance };
        let Some(mismatch) = expected.mismatch(case, &port.results, tolerance) else { return Ruling::Void };
        // The two sides take different numbers of steps, so one schedule does not time them alike.
        // Where timing shows in the original's results, it may have agreed with itself by luck.
        let polls = self.pairing.original.polls_in(case);
        let agrees_at_times = || {
            let mut runs = (0..8)
                .map(|number| self.pairing.port.run(&ported.variation(number).with_steps(port.steps * 8)));
            runs.any(|run| {
                run.fault.is_none() && expected.mismatch(case, &run.results, tolerance) != Some(mismatch)
            })
        };
        let is_contended = matches!(mismatch.output, Output::Buffer(index) if case.is_contended(index));
        let kernels = &self.pairing.original.module.kernels;
        let is_concurrent =
            case.launches.len() > 1 || case.launches.iter().any(|it| kernels[it.kernel].processes.len() > 1);
        let is_in_flight = ignores_length && !matches!(mismatch.output, Output::Sink(_));
        if is_in_flight {
            return Ruling::Void;
        }
        if (is_contended || polls && is_concurrent) && agrees_at_times() {
            // A short run has few moments at which timing can show, so it takes many schedules to hit one.
            let schedules = (TIMING_STEPS / original.steps.max(1)).min(MOST_SCHEDULES) as usize;
            if is_contended
                || expected.bytes_left_out() > 0
                || !expected.vary(self.pairing.original, case, &self.deeper_channels, schedules)
                || expected.bytes_left_out() > 0
            {
                return Ruling::Void;
            }
        }
        self.blame(case, original, Symptom::Mismatch(mismatch))
    }

    /// The two programs as the solver takes them. It cannot follow dataflow processes, but can still lead the original.
    pub fn lowered(&self) -> Option<Rc<Lowered<'a>>> {
        let probes = Probes { coverage: true, keeps_loops: true, ..Probes::default() };
        let has_processes = self.pairing.kernels.ids().any(|id| self.pairing.has_new_processes(id));
        let lower = if has_processes { Lowered::of_original } else { Lowered::of };
        self.for_solver.get_or_init(|| lower(self.pairing, probes).ok().map(Rc::new)).clone()
    }

    /// Whether the port only has less room for elements that nobody reads, in a case that gives two
    /// kernels different values for one argument. No host does that. Sized depths need no such sign.
    fn is_stuck_on_surplus(&self, case: &Case, original: &Run, fault: &Fault) -> bool {
        let FaultKind::Deadlock(waiters) = &fault.kind else { return false };
        let mut values = FxHashMap::default();
        let mut arguments = case.launches.iter().flat_map(|launch| {
            self.pairing.original.module.kernels[launch.kernel].parameters.iter().zip(&launch.arguments)
        });
        let is_mismatched = arguments.any(|(parameter, argument)| {
            matches!(argument, interp::Argument::Value(_))
                && *values.entry(&parameter.name).or_insert(argument) != argument
        });
        let is_surplus = |(id, depth): (ChannelId, u64)| {
            original.traffic[id].sent > original.traffic[id].received + depth
                && waiters
                    .iter()
                    .any(|waiter| waiter.writes && self.pairing.channels[id] == Some(waiter.channel))
        };
        // A source in the background fills any channel, so what it leaves says nothing of the launches.
        let is_source = |launch: &interp::Launch| {
            launch.queue.is_none() && self.pairing.original.module.kernels[launch.kernel].reads.is_empty()
        };
        let is_excused = self.excuses_leftovers && !case.launches.iter().any(is_source);
        (is_mismatched || is_excused) && self.pairing.shallower_channels().any(is_surplus)
    }

    /// Elements that stay in a channel spoil no result of this run, but those of the next launch.
    fn leftover(&self, case: &Case, original: &Run, port: &Run) -> Option<Symptom> {
        let (side, held) = (self.pairing.original, |run: &Run, id| {
            let traffic: interp::Traffic = run.traffic[id];
            traffic.sent.saturating_sub(traffic.received)
        });
        let mut inner = side.module.channels.ids().filter(|&id| !case.drains(id));
        let is_timed = side.polls_in(case);
        let (id, count) = inner.find_map(|id| {
            let its = self.pairing.channels[id].filter(|_| !is_timed && port.is_settled)?;
            Some((its, held(port, its))).filter(|&(_, count)| count > 0)
        })?;
        let is_clean = side.module.channels.ids().all(|id| case.drains(id) || held(original, id) == 0);
        is_clean.then_some(Symptom::Leftover(id, count))
    }

    /// The values agree. Where only one side wrote a byte that may be chance, so run again with other
    /// contents there.
    fn compare_writes(&mut self, case: &Case, original: &Run, port: Run, expected: &Expected) -> Ruling {
        const MOST_TRIES: usize = 8;
        if original.written == port.written || self.write_backs >= MOST_TRIES {
            return Ruling::Same(Box::new(port));
        }
        let mut lone = Vec::new();
        for (index, (own, its)) in original.written.iter().zip(&port.written).enumerate() {
            let is_lone = |&byte: &usize| {
                own.get(byte).unwrap_or(&false) != its.get(byte).unwrap_or(&false)
                    && case.buffers[index].layout.scalar_at(byte).is_some()
                    && !expected.is_left_out(Output::Buffer(index), byte)
            };
            lone.extend((0..own.len().max(its.len())).filter(is_lone).map(|byte| (index, byte)));
        }
        let Some(&(index, byte)) = lone.first() else { return Ruling::Same(Box::new(port)) };
        let mut other = original.fix(case, &self.pairing.original.module, &port.results.buffers);
        // With other contents either side may read further.
        other.buffers.iter_mut().zip(&case.buffers).for_each(|(data, own)| data.growth = own.growth.clone());
        for &(index, byte) in &lone {
            let data = &mut other.buffers[index];
            data.bytes[byte] ^= u8::from(data.layout.scalar_at(byte).is_some_and(|(start, _)| start == byte));
        }
        let (run, tries) =
            (self.pairing.original.run(&other), std::mem::replace(&mut self.write_backs, MOST_TRIES));
        let ruling = if run.fault.is_none() { self.compare(&other, &run, &[]) } else { Ruling::Void };
        self.write_backs = tries + usize::from(!matches!(ruling, Ruling::Different(_)));
        if let Ruling::Different(_) = ruling {
            return ruling;
        }
        let launch =
            case.launches.iter().find(|launch| launch.arguments.contains(&interp::Argument::Buffer(index)));
        let writer = if port.written[index].get(byte) == Some(&true) { "the port" } else { "the original" };
        if let Some(launch) = launch {
            self.warn(
                self.pairing.original.kernel_place(launch.kernel),
                format!(
                    "only {writer} writes byte {byte} of `{}`, with the value that was there",
                    case.buffers[index].name
                ),
                "that shows only if the host or another kernel writes there at the same time".into(),
            );
        }
        Ruling::Same(Box::new(port))
    }
}
