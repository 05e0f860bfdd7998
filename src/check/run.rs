//! Runs a case on one side, and records its results and what the search can learn from it.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHasher};

use super::side::Side;
use super::{Call, Case, Results};
use crate::arena::Arena;
use crate::interp::{
    self, Access, Comparison, ExternalCall, Fault, Item, Job, Memory, MemoryId, Observer, StandIns, Traffic,
    Watch,
};
use crate::ir::{ChannelId, Site};
use crate::launch::Number;
use crate::sema::VarId;

/// What a run costs in steps before it starts, and what each event that is recorded costs.
const SET_UP_STEPS: u64 = 4_000;
const EVENT_STEPS: u64 = 10;

pub(super) struct Run {
    pub results: Results,
    /// For each buffer, whether each byte was written. It may be shorter than the buffer.
    pub written: Vec<Vec<bool>>,
    pub fault: Option<Fault>,
    /// How often it has read beyond a private or local array, which gives an undefined value.
    pub reads_beyond: u64,
    /// False if kernels in the background were still busy when the steps ran out.
    pub is_settled: bool,
    pub steps: u64,
    pub counts: Vec<u64>,
    pub traffic: Arena<ChannelId, Traffic>,
    pub comparisons: Vec<Comparison>,
    /// How far each of the followed shift registers was shifted.
    pub passes: Vec<Passes>,
    /// For a kernel that runs alone, a digest of the order in which it used its channels.
    pub channel_order: u64,
    /// Those of the side's changed table bytes that were read.
    pub changed_table_bytes: BTreeSet<(usize, u64)>,
}

/// The operands `words` of a comparison.
pub(super) fn operands(seen: &Comparison, words: [u64; 2]) -> [Number; 2] {
    words.map(|word| Number::from_bits(word, seen.scalar))
}

/// In whole lengths of a shift register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passes {
    pub var: VarId,
    pub made: f64,
    pub before_last_result: f64,
}

/// One run of a shift register, from the start of its work-item.
struct Shifting {
    /// A register with several rows is followed by the first.
    row: u64,
    made: f64,
    /// A position in the list of passes.
    position: usize,
}

type Extend<'a> = &'a mut dyn FnMut(&[Comparison]) -> Option<u64>;

struct Recorder<'a> {
    case: &'a Case,
    extend: Extend<'a>,
    budget: u64,
    calls: Vec<Call>,
    call_bytes: usize,
    stand_ins: StandIns<'a>,
    passes: Vec<Passes>,
    shifting: FxHashMap<(usize, VarId), Shifting>,
    has_shifted: bool,
    channel_order: FxHasher,
    changed_table_bytes: &'a BTreeSet<(usize, u64)>,
    read_table_bytes: BTreeSet<(usize, u64)>,
    events: u64,
}

impl Side<'_> {
    pub fn run(&self, case: &Case) -> Run {
        self.run_following(case, &[])
    }

    /// Also measures the passes of the shift registers in `lines`.
    pub fn run_following(&self, case: &Case, lines: &[VarId]) -> Run {
        self.run_extending(case, lines, &mut |_| None)
    }

    /// If the steps run out, `extend` sees the comparisons so far, and may give a new budget.
    pub fn run_extending(&self, case: &Case, lines: &[VarId], extend: Extend) -> Run {
        let mut recorder = Recorder {
            case,
            extend,
            budget: case.settings.steps,
            calls: Vec::new(),
            call_bytes: 0,
            stand_ins: StandIns::new(case.stand_ins, &self.module),
            passes: lines.iter().map(|&var| Passes { var, made: 0.0, before_last_result: 0.0 }).collect(),
            shifting: FxHashMap::default(),
            has_shifted: false,
            channel_order: FxHasher::default(),
            changed_table_bytes: &self.changed_table_bytes,
            read_table_bytes: BTreeSet::new(),
            events: 0,
        };
        let mut outcome = interp::run(&self.module, Job { tracks_writes: true, ..case.job() }, &mut recorder);
        let buffers: Vec<_> = outcome.buffers.into_iter().map(|buffer| buffer.bytes).collect();
        let bytes = buffers.iter().map(Vec::len).sum::<usize>()
            + outcome.written.iter().map(Vec::len).sum::<usize>()
            + self.module.comparisons.len()
            + self.module.channels.len()
            + outcome.held.values().map(Vec::len).sum::<usize>();
        self.spend(SET_UP_STEPS + outcome.steps + recorder.events * EVENT_STEPS + 2 * bytes as u64);
        // Work-items call in any order, also where one task stands for them.
        let covers_range = |call: &Call| {
            case.launches.get(call.caller).is_some_and(|it| self.module.kernels[it.kernel].covers_range())
        };
        recorder.calls.sort_by_cached_key(|call| (call.caller, covers_range(call).then(|| call.bytes())));
        let sinks =
            case.sinks.iter().map(|sink| outcome.held.remove(&sink.channel).unwrap_or_default()).collect();
        Run {
            results: Results {
                buffers,
                sinks,
                printed: in_order(case, outcome.printed),
                calls: recorder.calls,
            },
            written: outcome.written,
            fault: outcome.fault,
            reads_beyond: outcome.reads_beyond,
            is_settled: outcome.steps <= recorder.budget
                || case.launches.iter().all(|launch| launch.queue.is_some()),
            steps: outcome.steps,
            counts: outcome.counts,
            traffic: outcome.channels,
            comparisons: outcome.comparisons,
            passes: recorder.passes,
            channel_order: recorder.channel_order.finish(),
            changed_table_bytes: recorder.read_table_bytes,
        }
    }
}

/// The text of each launch in turn. Work-items print in any order, so their lines are sorted.
fn in_order(case: &Case, mut printed: Vec<(usize, Vec<u8>)>) -> Vec<u8> {
    printed.sort_by_key(|&(launch, _)| launch);
    let of_launch = |pieces: &[(usize, Vec<u8>)]| {
        let text: Vec<u8> = pieces.iter().flat_map(|(_, text)| text).copied().collect();
        if case.launches[pieces[0].0].global == [1; 3] { text } else { sorted_lines(&text) }
    };
    printed.chunk_by(|a, b| a.0 == b.0).flat_map(of_launch).collect()
}

pub(super) fn sorted_lines(text: &[u8]) -> Vec<u8> {
    let mut lines: Vec<_> = text.lines_with_terminator().collect();
    lines.sort();
    lines.concat()
}

impl Run {
    pub fn has_results(&self) -> bool {
        let Results { sinks, printed, calls, .. } = &self.results;
        self.written.iter().any(|written| !written.is_empty())
            || sinks.iter().any(|sink| !sink.is_empty())
            || !(printed.is_empty() && calls.is_empty())
    }

    /// Makes the case that this ran on plain bytes, enough for this run and for `other`.
    pub fn fix(&self, case: &Case, module: &crate::ir::Module, other: &[Vec<u8>]) -> Case {
        let mut case = case.clone();
        for (index, data) in case.buffers.iter_mut().enumerate() {
            let length = self.results.buffers[index].len().max(other.get(index).map_or(0, Vec::len));
            data.fix(length.max(1).next_multiple_of(data.layout.size));
        }
        for (channel, data) in &mut case.feeds {
            // What is left over lets a port that reads too much show it.
            let enough = (self.traffic[*channel].received * 2 + 16) * module.channels[*channel].element_size;
            data.fix(data.growth.as_ref().map_or(0, |growth| growth.limit.min(enough)) as usize);
        }
        case
    }
}

impl Recorder<'_> {
    fn result(&mut self) {
        if std::mem::take(&mut self.has_shifted) {
            for shifting in self.shifting.values() {
                let passes = &mut self.passes[shifting.position];
                passes.before_last_result = passes.before_last_result.max(shifting.made);
            }
        }
    }

    fn transfer(&mut self, channel: ChannelId) {
        if self.case.alone {
            // By position, since the two sides number their channels differently.
            let feeds = self.case.feeds.iter().map(|&(channel, _)| channel);
            let mut ends = feeds.chain(self.case.sinks.iter().map(|sink| sink.channel));
            ends.position(|end| end == channel).hash(&mut self.channel_order);
        }
        self.events += 2;
    }
}

impl Observer for Recorder<'_> {
    fn watches(&mut self, memory: &Memory) -> Watch {
        if let MemoryId::Static(table) = memory.id
            && self.changed_table_bytes.range((table, 0)..(table + 1, 0)).next().is_some()
        {
            return Watch::Everything;
        }
        let is_followed = self.passes.iter().any(|passes| Some(passes.var) == memory.var);
        let shows_passes = !self.passes.is_empty() && matches!(memory.id, MemoryId::Buffer(_));
        if is_followed || shows_passes { Watch::Writes } else { Watch::Nothing }
    }

    fn access(&mut self, _: &Item, access: &Access) {
        self.events += 2;
        if let MemoryId::Static(table) = access.memory.id {
            let end = access.offset + access.bytes.len() as u64;
            self.read_table_bytes
                .extend(self.changed_table_bytes.range((table, access.offset)..(table, end)));
        } else if let MemoryId::Buffer(_) = access.memory.id {
            self.result();
        }
    }

    fn shift(&mut self, item: &Item, _: Site, memory: &Memory, from: std::ops::Range<u64>, to: u64, _: u64) {
        let Some(position) = self.passes.iter().position(|passes| Some(passes.var) == memory.var) else {
            return;
        };
        let passes = &mut self.passes[position];
        let shifting = self.shifting.entry((item.instance, passes.var)).or_insert(Shifting {
            row: to,
            made: 0.0,
            position,
        });
        if shifting.row == to {
            shifting.made += from.start.abs_diff(to) as f64 / (from.end - from.start) as f64;
            passes.made = passes.made.max(shifting.made);
            self.has_shifted = true;
        }
    }

    fn more_steps(&mut self, seen: &[Comparison]) -> Option<u64> {
        (self.extend)(seen).inspect(|&budget| self.budget = budget)
    }

    fn group_started(&mut self, item: &Item) {
        self.shifting.retain(|&(instance, _), _| instance != item.instance);
    }

    fn watches_channels(&self) -> bool {
        self.case.alone || !self.passes.is_empty()
    }

    fn sent(&mut self, _: &Item, _: Site, channel: ChannelId, _: &[u8]) {
        self.transfer(channel);
        if self.has_shifted && self.case.drains(channel) {
            self.result();
        }
    }

    fn received(&mut self, _: &Item, _: Site, channel: ChannelId, _: &[u8]) {
        self.transfer(channel);
    }

    fn external(&mut self, item: &Item, _: Site, call: &mut ExternalCall) -> bool {
        /// In bytes. Later calls are still answered, so they show in the results.
        const MOST_RECORDED: usize = 16 << 20;
        let arguments = call.arguments.clone();
        let size = size_of::<Call>() + arguments.iter().map(|it| size_of_val(it) + it.len()).sum::<usize>();
        self.stand_ins.answer(item, call);
        (self.events, self.call_bytes) = (self.events + 50 + size as u64 / 8, self.call_bytes + size);
        if self.call_bytes <= MOST_RECORDED {
            self.calls.push(Call { caller: item.instance, name: call.function.name.clone(), arguments });
        }
        true
    }
}
