//! Runs the processes of one work-item: those of its dataflow regions, and its tasks.
//!
//! They share the work-item's frame, so each is no more than a position in the code. One runs until
//! it must wait, and then the next that can.

use rustc_hash::FxHashMap;

use super::instance::Instance;
use super::{Device, Pause, Settings};
use crate::ir::{ChannelId, Kernel, Op};
use crate::random::Random;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    /// Not started, or done.
    #[default]
    Idle,
    /// Its region has started, but some processes that it comes after may not be done.
    Queued,
    Ready,
    /// Its region's processes run, and this many are not done.
    Joining(usize),
    /// On a channel, to write if the first flag is set, by polling if the second is.
    Waiting(ChannelId, bool, bool),
}

#[derive(Default)]
pub(super) struct Processes {
    /// By the numbers of the kernel's processes: each one's state and next instruction.
    all: Vec<(State, usize)>,
    running: usize,
    /// The one whose code is being executed.
    pub current: usize,
    /// A bit for each that may be able to run. The others are passed over, so a turn costs nothing for them.
    awake: u128,
    /// For each, the bits of those that it can wake through a channel.
    neighbours: Vec<u128>,
    /// The device's count of transfers when one of them last ran.
    transfers: u64,
    /// The last poll that failed: the count of transfers then, its channel, and whether it was to write.
    last_poll: Option<(u64, ChannelId, bool)>,
}

/// With fewer processes, finding the neighbours takes longer than asking all.
const MANY_PROCESSES: usize = 6;

/// Processes that are this many apart share a bit.
fn bit(process: usize) -> u128 {
    1 << (process % u128::BITS as usize)
}

/// For each process, those that use a channel which it may use.
fn neighbours(kernel: &Kernel) -> Vec<u128> {
    let channels = |process: usize| {
        let code = kernel.code[kernel.processes[process].start..kernel.processes[process].end].iter();
        code.filter(|it| it.op.uses_channel()).map(|call| kernel.constant(call.operands[0]))
    };
    // Under None, those with a call whose channel only a run can tell.
    let mut users = FxHashMap::<_, u128>::default();
    for process in 0..kernel.processes.len() {
        channels(process).for_each(|channel| *users.entry(channel).or_default() |= bit(process));
    }
    let anywhere = users.get(&None).copied().unwrap_or(0);
    let of_channel = |channel: Option<u64>| channel.map_or(u128::MAX, |_| users[&channel]);
    (0..kernel.processes.len())
        .map(|process| channels(process).fold(anywhere, |all, it| all | of_channel(it)))
        .collect()
}

impl Processes {
    /// How many in a row are asleep, from `first` upwards or downwards to the end of the list.
    fn sleeping(&self, first: usize, goes_down: bool) -> usize {
        if goes_down {
            let shift = u128::BITS - 1 - first as u32 % u128::BITS;
            (self.awake.rotate_left(shift).leading_zeros() as usize).min(first + 1)
        } else {
            (self.awake.rotate_right(first as u32).trailing_zeros() as usize).min(self.all.len() - first)
        }
    }

    /// The instruction of each process that waits, its channel, whether it writes and whether it polls.
    pub fn waiting(&self) -> impl Iterator<Item = (usize, ChannelId, bool, bool)> + '_ {
        self.all.iter().filter_map(|&(state, next)| match state {
            State::Waiting(channel, writes, polls) => Some((next, channel, writes, polls)),
            _ => None,
        })
    }
}

impl Instance<'_> {
    /// As [`Instance::execute`], for a kernel that has processes.
    pub(super) fn execute_processes(&mut self, device: &mut Device, fuel: &mut i64) -> Pause {
        let count = self.kernel.processes.len();
        self.processes.all.resize(count, Default::default());
        if self.next == 0 {
            (self.processes.all[0], self.processes.running) = ((State::Ready, 0), 0);
        }
        if self.processes.neighbours.is_empty() && count >= MANY_PROCESSES {
            self.processes.neighbours = neighbours(self.kernel);
        }
        if self.next == 0 || self.processes.transfers != device.transfers || device.watches_channels {
            self.processes.awake = u128::MAX;
        }
        // How many processes in a row have got nowhere.
        let mut stalled = 0;
        while stalled < count {
            let (next, transfers) = (self.processes.running, device.transfers);
            let number = match device.settings.schedule {
                Settings::UPSTREAM_FIRST => stalled,
                Settings::DOWNSTREAM_FIRST => count - 1 - stalled,
                _ => next,
            };
            let sleeping =
                self.processes.sleeping(number, device.settings.schedule == Settings::DOWNSTREAM_FIRST);
            let passed = sleeping.clamp(1, count - stalled);
            self.processes.running = if number + passed >= count { 0 } else { number + passed };
            stalled += passed;
            if sleeping > 0 {
                continue;
            } else if !self.can_run(device, number) {
                // A bit that is shared stays set.
                self.processes.awake &= if count <= u128::BITS as usize { !bit(number) } else { u128::MAX };
                continue;
            }
            let had_waited = matches!(self.processes.all[number].0, State::Waiting(..));
            (self.next, self.processes.current) = (self.processes.all[number].1, number);
            let pause = self.execute(device, fuel);
            let has_only_moved = matches!(pause, Pause::Blocked(..) | Pause::Polled(..) | Pause::OutOfTime);
            let woken =
                self.processes.neighbours.get(number).filter(|_| has_only_moved && !device.watches_channels);
            self.processes.awake |= woken.copied().unwrap_or(u128::MAX);
            self.processes.transfers = device.transfers;
            let fruitless = self.poll_before_restart(device, &pause);
            let state = match pause {
                Pause::Blocked(channel, writes) => State::Waiting(channel, writes, false),
                Pause::Polled(channel, writes) => {
                    self.processes.last_poll = Some((device.transfers, channel, writes));
                    State::Waiting(channel, writes, true)
                }
                Pause::OutOfTime => State::Ready,
                Pause::Done => State::Idle,
                Pause::Marker => self.pass_marker(device, number),
                _ => return pause,
            };
            self.processes.all[number] = (state, self.next);
            if let Some(pause) = fruitless.or((*fuel <= 0).then_some(Pause::OutOfTime)) {
                // Position 0 would mean that the work-item starts again.
                self.next = self.next.max(1);
                return pause;
            }
            if !(had_waited && matches!(state, State::Waiting(..)) && transfers == device.transfers) {
                stalled = 0;
            }
        }
        self.stall()
    }

    /// If the kernel starts a region again after its processes have polled in vain, it polls as a whole.
    fn poll_before_restart(&mut self, device: &Device, pause: &Pause) -> Option<Pause> {
        let Processes { all, current: 0, last_poll, .. } = &mut self.processes else { return None };
        let is_start = matches!(pause, Pause::Marker) && self.kernel.code[self.next].op == Op::Fork;
        let (transfers, channel, writes) = last_poll.take_if(|_| is_start)?;
        let is_idle = transfers == device.transfers && all[1..].iter().all(|it| it.0 != State::Ready);
        is_idle.then_some(Pause::Polled(channel, writes))
    }

    fn can_run(&self, device: &Device, number: usize) -> bool {
        let is_done = |&earlier: &usize| self.processes.all[earlier].0 == State::Idle;
        match self.processes.all[number].0 {
            State::Idle | State::Joining(_) => false,
            State::Queued => self.kernel.processes[number].after.iter().all(is_done),
            State::Waiting(channel, writes, false) => !device.is_blocked(channel, writes),
            State::Ready | State::Waiting(..) => true,
        }
    }

    /// Process `number` is at a marker. Gives its new state, and moves `self.next` to where it goes on.
    fn pass_marker(&mut self, device: &Device, number: usize) -> State {
        let (code, processes) = (&self.kernel.code, &self.kernel.processes);
        let starting_after = |marker: usize| processes.partition_point(|process| process.start <= marker);
        let (marker, all) = (code[self.next].op, &mut self.processes.all);
        if matches!(marker, Op::NextProcess | Op::Join) {
            let parent = &mut all[processes[number].parent].0;
            *parent = match *parent {
                State::Joining(left) if left > 1 => State::Joining(left - 1),
                _ => State::Ready,
            };
            return State::Idle;
        }
        let next = |&child: &usize| {
            Some(processes[child].end).filter(|&end| code[end].op == Op::NextProcess).map(starting_after)
        };
        let children: Vec<_> = std::iter::successors(Some(starting_after(self.next)), next).collect();
        for &child in &children {
            // A task that an earlier call has started just goes on.
            if all[child].0 == State::Idle {
                all[child] = (State::Queued, processes[child].start);
            }
        }
        self.next = processes[children[children.len() - 1]].end + 1;
        self.processes.running = match device.settings.schedule {
            0 => children[0],
            seed => children[Random::new(seed ^ device.transfers).below(children.len() as u64) as usize],
        };
        if marker == Op::Spawn { State::Ready } else { State::Joining(children.len()) }
    }

    /// No process can go on. The work-item is done if its own code is, and its tasks only wait for input.
    fn stall(&mut self) -> Pause {
        let waiting = || self.processes.waiting();
        let is_over = self.processes.all[0].0 == State::Idle && waiting().all(|(_, _, writes, _)| !writes);
        let first = waiting().find(|&(.., polls)| polls).or_else(|| waiting().next());
        let has_tasks = self.kernel.processes.iter().any(|process| process.is_task);
        // A kernel that starts by itself would only find its tasks running already.
        let Some((next, channel, writes, polls)) =
            first.filter(|_| !is_over || (has_tasks && self.kernel.shape.is_autorun && self.is_all_tasks()))
        else {
            return Pause::Done;
        };
        self.next = next.max(1);
        if polls { Pause::Polled(channel, writes) } else { Pause::Blocked(channel, writes) }
    }

    /// Whether only its tasks use channels.
    fn is_all_tasks(&self) -> bool {
        let tasks = || self.kernel.processes.iter().filter(|process| process.is_task);
        let mut calls =
            self.kernel.code.iter().enumerate().filter(|(_, instruction)| instruction.op.uses_channel());
        calls.all(|(at, _)| tasks().any(|task| (task.start..task.end).contains(&at)))
    }
}
