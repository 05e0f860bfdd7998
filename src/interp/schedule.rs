//! Shares the processor among the running kernels, and notices when none can go on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use super::comparison::Probe;
use super::instance::Instance;
use super::parts::Wave;
use super::{Device, Fault, FaultKind, Launch, Pause, Waiter};
use crate::ir::ChannelId;
use crate::random::Random;

/// The steps in a kernel's turn under the natural schedule.
const SLICE: u64 = 1 << 16;
/// What a turn costs by itself.
const SWITCH_STEPS: u64 = 16;
/// Rounds without a transfer after which polling kernels are looked at more closely.
const PATIENCE: u64 = 64;
/// The least steps that background kernels get to pass on what is in flight when the job is done.
const DRAIN_STEPS: u64 = 1 << 20;

/// Runs the launches of a [`Job`](super::Job) until each queue is empty.
pub(super) fn run(
    device: &mut Device,
    launches: Vec<Launch>,
    companions: Vec<[usize; 2]>,
    is_complete: bool,
    progress: &mut dyn FnMut(u64),
) -> Result<(), Fault> {
    let mut scheduler = Scheduler {
        is_complete,
        queues: BTreeMap::new(),
        companions: companions
            .into_iter()
            .map(|[leader, own]| (leader, own, launches[own].clone()))
            .collect(),
        running: Vec::new(),
        awake: Vec::new(),
        due: BinaryHeap::new(),
        is_shuffled: false,
        random: Random::new(device.settings.schedule),
    };
    scheduler.start(device, launches)?;
    scheduler.run(device, progress)
}

impl Device<'_> {
    fn gets_more_steps(&mut self) -> bool {
        let seen = Vec::from_iter(self.comparisons.iter().filter_map(Probe::seen));
        let more = self.observer.more_steps(&seen).filter(|&budget| budget >= self.steps);
        self.settings.steps = more.unwrap_or(self.settings.steps);
        more.is_some()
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
    /// False while it is blocked and none of its neighbours has moved an element.
    is_awake: bool,
    /// The positions of the others that share a channel with it.
    neighbours: Vec<usize>,
    /// The instance's first group and the device's steps at its start, while it may yet be parted.
    start: Option<(u64, u64)>,
    /// What runs when the instance has ended.
    wave: Option<Wave>,
}

impl<'a> Running<'a> {
    /// After a turn of a launch that has the device to itself. Tells whether it has finished.
    fn share_groups(&mut self, device: &mut Device<'a>, is_done: bool) -> Result<bool, Fault> {
        if let Some((first, steps)) = self.start.filter(|_| !is_done && self.wave.is_none()) {
            self.wave = self.instance.plan_wave(device, first, device.steps - steps);
        }
        let Some(wave) = self.wave.take_if(|_| is_done) else { return Ok(is_done) };
        let (rest, has_paid) = wave.run(device, &self.instance);
        if rest.groups.is_empty() {
            return Ok(true);
        }
        let (number, launch) = (self.instance.item.instance, self.instance.launch.clone());
        self.start = has_paid.then_some((rest.groups.start, device.steps));
        self.instance = Instance::start(device, number, launch, Some(&rest))?;
        Ok(false)
    }

    fn is_blocked(&self) -> bool {
        self.waits.is_some_and(|(.., polls)| !polls)
    }
}

struct Scheduler<'a> {
    is_complete: bool,
    /// The launches that have not started, with their numbers.
    queues: BTreeMap<u32, VecDeque<(usize, Launch)>>,
    /// Those that start with another launch: the number of that, then their own.
    companions: Vec<(usize, usize, Launch)>,
    running: Vec<Running<'a>>,
    /// The positions of those that get a turn in the next round, and with their ranks, in this one.
    /// So a round costs nothing for the kernels that only wait.
    awake: Vec<usize>,
    due: BinaryHeap<Reverse<(u64, usize)>>,
    is_shuffled: bool,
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
            let instance = Instance::start(device, number, launch, None)?;
            let start = instance.may_be_parted(device).then_some((0, device.steps));
            let (waits, remembered, neighbours) = Default::default();
            self.running.push(Running {
                instance,
                waits,
                transfers: 0,
                remembered,
                is_awake: true,
                neighbours,
                start,
                wave: None,
            });
        }
        Ok(())
    }

    /// Finds the neighbours and wakes all, after kernels have started or finished.
    fn connect(&mut self, device: &Device) {
        let (mut ends, mut processes) = (Vec::new(), 0);
        for (position, running) in self.running.iter_mut().enumerate() {
            let kernel = running.instance.kernel;
            ends.extend(kernel.reads.iter().chain(&kernel.writes).map(|&channel| (channel, position)));
            processes += kernel.processes.len().max(1);
            running.neighbours.clear();
            running.is_awake = true;
        }
        ends.sort_unstable();
        // Channels that join the same kernels add nothing, and an array of them may be long.
        let users = ends.chunk_by(|a, b| a.0 == b.0).map(|ends| ends.iter().map(|&(_, position)| position));
        let mut groups: Vec<Vec<usize>> =
            users.filter(|users| users.len() > 1).map(Iterator::collect).collect();
        groups.dedup();
        for (&own, group) in groups.iter().flat_map(|group| group.iter().map(move |own| (own, group))) {
            self.running[own].neighbours.extend(group.iter().filter(|&&other| other != own));
        }
        self.awake = (0..self.running.len()).collect();
        self.is_shuffled = device.settings.schedule != 0 && processes > 1;
    }

    /// Wakes the kernels that have not tried again since the last transfer, and tells whether there were any.
    /// A stray index can reach a channel of which its kernel is not known to be a user.
    fn wake_the_rest(&mut self, device: &Device) -> bool {
        let before = self.awake.len();
        for (position, running) in self.running.iter_mut().enumerate() {
            if running.transfers != device.transfers && !std::mem::replace(&mut running.is_awake, true) {
                self.awake.push(position);
            }
        }
        self.awake.len() > before
    }

    /// Orders the turns of a round.
    fn rank(&mut self, position: usize) -> u64 {
        if self.is_shuffled { self.random.bits() } else { position as u64 }
    }

    fn run(&mut self, device: &mut Device<'a>, progress: &mut dyn FnMut(u64)) -> Result<(), Fault> {
        let (mut idle_rounds, mut drain_end) = (0u64, None);
        let mut reported = 0;
        self.connect(device);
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
            } else if device.steps > device.settings.steps && !device.gets_more_steps() {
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
                && self.awake.iter().all(|&position| self.running[position].waits.is_some())
                && !self.wake_the_rest(device);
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

    /// Gives each kernel that is awake a turn, and tells whether one has finished.
    fn round(&mut self, device: &mut Device<'a>) -> Result<bool, Fault> {
        while let Some(position) = self.awake.pop() {
            let rank = self.rank(position);
            self.due.push(Reverse((rank, position)));
        }
        let mut finished = Vec::new();
        while let Some(Reverse((rank, position))) = self.due.pop() {
            let transfers = device.transfers;
            if self.turn(device, position)? {
                finished.push(position);
            }
            let running = &mut self.running[position];
            running.is_awake = !running.is_blocked();
            self.awake.extend(running.is_awake.then_some(position));
            for index in 0..if transfers == device.transfers { 0 } else { running.neighbours.len() } {
                let other = self.running[position].neighbours[index];
                if !std::mem::replace(&mut self.running[other].is_awake, true) {
                    match self.rank(other) {
                        later if later > rank => self.due.push(Reverse((later, other))),
                        _ => self.awake.push(other),
                    }
                }
            }
        }
        finished.sort_unstable();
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
        if !finished.is_empty() {
            self.connect(device);
        }
        Ok(!finished.is_empty())
    }

    /// Tells whether the kernel at `position` has finished.
    fn turn(&mut self, device: &mut Device<'a>, position: usize) -> Result<bool, Fault> {
        let (is_alone, running) = (self.running.len() == 1, &mut self.running[position]);
        if running.is_blocked() && running.transfers == device.transfers {
            return Ok(false);
        }
        let slice =
            if self.is_shuffled { 1 << self.random.below(SLICE.ilog2().into()) } else { SLICE as i64 };
        let mut fuel = slice;
        let pause = running.instance.resume(device, &mut fuel);
        device.steps += (slice - fuel) as u64 + SWITCH_STEPS;
        running.transfers = device.transfers;
        running.waits = match pause {
            Pause::Blocked(channel, writes) => Some((channel, writes, false)),
            Pause::Polled(channel, writes) => Some((channel, writes, true)),
            Pause::Fault(kind) => return Err(running.instance.fault(*kind)),
            Pause::Done | Pause::OutOfTime | Pause::Marker | Pause::Barrier(_) | Pause::Yield => None,
        };
        let is_done = matches!(pause, Pause::Done);
        if is_alone && running.start.is_some() { running.share_groups(device, is_done) } else { Ok(is_done) }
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
