//! Shares the processor among the running kernels, and notices when none can go on.

use std::collections::{BTreeMap, VecDeque};

use super::channel::Queue;
use super::comparison::Probe;
use super::instance::Instance;
use super::{Device, Fault, FaultKind, Job, Launch, Observer, Outcome, Pause, StandIns, Waiter};
use crate::ir::{ChannelId, Module};
use crate::random::Random;
use crate::sema::Space;

/// The steps in a kernel's turn under the natural schedule.
const SLICE: u64 = 1 << 16;
/// What a turn costs by itself.
const SWITCH_STEPS: u64 = 16;
/// Rounds without a transfer after which polling kernels are looked at more closely.
const PATIENCE: u64 = 64;
/// The least steps that background kernels get to pass on what is in flight when the job is done.
const DRAIN_STEPS: u64 = 1 << 20;

/// Runs a job until each of its queues is empty, or until a fault.
pub fn run(module: &Module, job: Job, observer: &mut dyn Observer) -> Outcome {
    run_with_progress(module, job, observer, &mut |_| {})
}

/// `progress` is called now and then with the steps run so far.
pub fn run_with_progress<'a>(
    module: &'a Module,
    job: Job,
    observer: &'a mut dyn Observer,
    progress: &mut dyn FnMut(u64),
) -> Outcome {
    let Job {
        buffers,
        launches,
        companions,
        capacities,
        feeds,
        stand_ins,
        is_complete,
        tracks_writes,
        settings,
    } = job;
    let mut device = Device {
        module,
        settings,
        watches_channels: observer.watches_channels(),
        observer,
        written: buffers
            .iter()
            .filter(|_| tracks_writes)
            .map(|buffer| vec![false; buffer.bytes.len()])
            .collect(),
        buffers,
        growths: 0,
        globals: module
            .statics
            .iter()
            .map(|object| if object.space == Space::Constant { Vec::new() } else { object.bytes.clone() })
            .collect(),
        channels: module.channels.values().map(|channel| Queue::new(channel.depth)).collect(),
        transfers: 0,
        steps: 0,
        native_steps: 0,
        free_bytes: settings.memory,
        counts: vec![0; module.counters.len()],
        comparisons: module.comparisons.iter().map(|&(site, scalar)| Probe::new(site, scalar)).collect(),
        printed: Vec::new(),
        printed_bytes: 0,
        warnings: Vec::new(),
        stand_ins: stand_ins.map(|seed| StandIns::new(seed, module)),
    };
    for (channel, capacity) in capacities {
        device.channels[channel] = Queue::new(capacity);
    }
    for (channel, feed) in feeds {
        device.channels[channel].feed = Some((feed, 0));
    }
    let mut scheduler = Scheduler {
        is_complete,
        queues: BTreeMap::new(),
        companions: companions
            .into_iter()
            .map(|[leader, own]| (leader, own, launches[own].clone()))
            .collect(),
        running: Vec::new(),
        random: Random::new(settings.schedule),
    };
    let fault =
        scheduler.start(&mut device, launches).and_then(|()| scheduler.run(&mut device, progress)).err();
    let Device { buffers, mut written, printed, counts, channels, warnings, steps, native_steps, .. } =
        device;
    for marks in &mut written {
        // Whole blocks first, which is much faster.
        let blank = marks.rchunks(64).take_while(|block| **block == [false; 64]).count();
        let last = marks[..marks.len() - 64 * blank].iter().rposition(|&is_written| is_written);
        marks.truncate(last.map_or(0, |last| last + 1));
    }
    let comparisons = device.comparisons.iter().filter_map(Probe::seen).collect();
    let filled = channels.iter().filter(|(_, queue)| queue.fill() > 0);
    let held = filled
        .map(|(channel, queue)| (channel, queue.contents(module.channels[channel].element_size as usize)))
        .collect();
    let channels = channels.values().map(Queue::traffic).collect();
    Outcome {
        buffers,
        written,
        printed,
        counts,
        comparisons,
        channels,
        held,
        steps,
        native_steps,
        warnings,
        fault,
    }
}

/// A work-item's turn in its group, its next instruction and its frame.
type State = (usize, usize, Vec<u64>);

struct Running<'a> {
    instance: Instance<'a>,
    /// The channel call that ended its last turn: the channel, whether it writes, and whether it polls.
    waits: Option<(ChannelId, bool, bool)>,
    /// The device's count of transfers at that time.
    transfers: u64,
    /// A state that it had while polling, and whether it has come back to that.
    remembered: Option<(State, bool)>,
}

struct Scheduler<'a> {
    is_complete: bool,
    /// The launches that have not started, with their numbers.
    queues: BTreeMap<u32, VecDeque<(usize, Launch)>>,
    /// Those that start with another launch: the number of that, then their own.
    companions: Vec<(usize, usize, Launch)>,
    running: Vec<Running<'a>>,
    random: Random,
}

impl<'a> Scheduler<'a> {
    fn start(&mut self, device: &mut Device<'a>, launches: Vec<Launch>) -> Result<(), Fault> {
        let (module, is_complete) = (device.module, self.is_complete);
        let autorun = module
            .kernels
            .iter()
            .take_while(|_| !is_complete)
            .filter(|(_, kernel)| kernel.shape.is_autorun)
            .map(|(id, kernel)| {
                let size = kernel.shape.required_group_size.unwrap_or([1; 3]);
                Launch { dimensions: 3, global: size, local: size, ..Launch::task(id, Vec::new(), None) }
            });
        for (number, launch) in launches.into_iter().chain(autorun).enumerate() {
            match launch.queue {
                _ if self.companions.iter().any(|&(_, own, _)| own == number) => {}
                Some(queue) if self.queues.contains_key(&queue) => {
                    self.queues.entry(queue).or_default().push_back((number, launch))
                }
                queue => {
                    self.queues.extend(queue.map(|queue| (queue, VecDeque::new())));
                    self.launch(device, number, launch)?;
                }
            }
        }
        Ok(())
    }

    fn launch(&mut self, device: &mut Device<'a>, number: usize, launch: Launch) -> Result<(), Fault> {
        let (companions, queue) = (self.companions.iter().filter(|it| it.0 == number), launch.queue);
        let companions = companions.map(|(_, own, launch)| (*own, Launch { queue, ..launch.clone() }));
        for (number, launch) in std::iter::once((number, launch)).chain(companions) {
            let instance = Instance::start(device, number, launch)?;
            self.running.push(Running { instance, waits: None, transfers: 0, remembered: None });
        }
        Ok(())
    }

    fn run(&mut self, device: &mut Device<'a>, progress: &mut dyn FnMut(u64)) -> Result<(), Fault> {
        let (mut idle_rounds, mut drain_end) = (0u64, None);
        let mut reported = 0;
        loop {
            if self.queues.is_empty() {
                let allowance = if self.is_complete { u64::MAX } else { (device.steps / 4).max(DRAIN_STEPS) };
                let end = *drain_end.get_or_insert(device.steps.saturating_add(allowance));
                if self.running.is_empty()
                    || idle_rounds > PATIENCE
                    || device.steps > end.min(device.settings.steps)
                {
                    return Ok(());
                }
            } else if device.steps > device.settings.steps {
                let busiest = self
                    .running
                    .iter()
                    .min_by_key(|running| (running.instance.launch.queue.is_none(), running.waits.is_some()));
                return Err(busiest
                    .expect("a queue has a running launch")
                    .instance
                    .fault(FaultKind::OutOfSteps { budget: device.settings.steps }));
            }
            let (transfers, finished) = (device.transfers, self.round(device)?);
            let is_idle = !finished
                && transfers == device.transfers
                && self.running.iter().all(|running| running.waits.is_some());
            idle_rounds = if is_idle { idle_rounds + 1 } else { 0 };
            if is_idle && self.is_stuck(idle_rounds) {
                return if self.queues.is_empty() { Ok(()) } else { Err(self.deadlock(device)) };
            }
            if device.steps - reported > 1 << 24 {
                reported = device.steps;
                progress(device.steps);
            }
        }
    }

    /// Gives each running kernel a turn, and tells whether one has finished.
    fn round(&mut self, device: &mut Device<'a>) -> Result<bool, Fault> {
        let processes: usize = self.running.iter().map(|it| it.instance.kernel.processes.len().max(1)).sum();
        let is_shuffled = device.settings.schedule != 0 && processes > 1;
        if is_shuffled {
            self.random.shuffle(&mut self.running);
        }
        let mut finished = Vec::new();
        for (position, running) in self.running.iter_mut().enumerate() {
            if running.waits.is_some_and(|(.., polls)| !polls) && running.transfers == device.transfers {
                continue;
            }
            let slice = if is_shuffled { 1 << self.random.below(SLICE.ilog2().into()) } else { SLICE as i64 };
            let mut fuel = slice;
            let pause = running.instance.resume(device, &mut fuel);
            device.steps += (slice - fuel) as u64 + SWITCH_STEPS;
            running.transfers = device.transfers;
            running.waits = match pause {
                Pause::Blocked(channel, writes) => Some((channel, writes, false)),
                Pause::Polled(channel, writes) => Some((channel, writes, true)),
                Pause::Fault(kind) => return Err(running.instance.fault(*kind)),
                Pause::Done => {
                    finished.push(position);
                    None
                }
                Pause::OutOfTime | Pause::Marker | Pause::Barrier(_) | Pause::Yield => None,
            };
        }
        for &position in finished.iter().rev() {
            let Some(queue) = self.running.remove(position).instance.launch.queue else { continue };
            if self.running.iter().any(|companion| companion.instance.launch.queue == Some(queue)) {
                continue;
            }
            match self.queues.get_mut(&queue).and_then(VecDeque::pop_front) {
                Some((number, launch)) => self.launch(device, number, launch)?,
                None => _ = self.queues.remove(&queue),
            }
        }
        Ok(!finished.is_empty())
    }

    /// After a round in which no element moved. A kernel that polls is stuck only once it comes back
    /// to an earlier state, which is renewed at each power of two so that any period is found.
    fn is_stuck(&mut self, idle_rounds: u64) -> bool {
        let mut is_stuck = true;
        for running in
            self.running.iter_mut().filter(|running| running.waits.is_some_and(|(.., polls)| polls))
        {
            let (turn, next, frame) = running.instance.state();
            match &mut running.remembered {
                _ if idle_rounds < PATIENCE => running.remembered = None,
                _ if idle_rounds.is_power_of_two() => {
                    running.remembered = Some(((turn, next, frame.collect()), false))
                }
                Some((state, has_returned)) => {
                    *has_returned |= (state.0, state.1) == (turn, next) && frame.eq(state.2.iter().copied())
                }
                None => {}
            }
            is_stuck &= running.remembered.as_ref().is_some_and(|&(_, has_returned)| has_returned);
        }
        is_stuck
    }

    fn deadlock(&mut self, device: &Device) -> Fault {
        self.running
            .sort_by_key(|running| (running.instance.launch.queue.is_none(), running.instance.item.instance));
        let mut waiters = Vec::new();
        for Running { instance, waits, .. } in &self.running {
            let own = waits.map(|(channel, writes, polls)| (instance.next, channel, writes, polls));
            let all =
                instance.processes.waiting().chain(own.filter(|_| instance.kernel.processes.len() == 1));
            waiters.extend(all.map(|(next, channel, writes, polls)| {
                let (site, queue) =
                    (instance.kernel.code[next - usize::from(polls)].site, &device.channels[channel]);
                Waiter {
                    item: instance.item,
                    site,
                    channel,
                    writes,
                    polls,
                    fill: queue.fill(),
                    capacity: queue.capacity,
                }
            }));
        }
        Fault { item: waiters[0].item, site: waiters[0].site, kind: FaultKind::Deadlock(waiters) }
    }
}
