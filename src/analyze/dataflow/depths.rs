//! The least depths with which fixed sequences of blocking calls run to their end.
//!
//! Such kernels form a Kahn network: whether they deadlock does not depend on who runs first. So one
//! simulation decides it. It runs a kernel only when another waits for it, and deepens a channel only
//! when a ring of waiting kernels leaves no other way.

use crate::sema::ExprId;

/// Calls to simulate in one run, and in all the runs that lower depths again.
const MOST_CALLS: u64 = 32_000_000;
const MOST_CALLS_IN_ALL: u64 = 200_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub channel: u32,
    pub writes: bool,
    pub site: ExprId,
}

impl PartialEq for Call {
    fn eq(&self, other: &Call) -> bool {
        (self.channel, self.writes) == (other.channel, other.writes)
    }
}

/// What one kernel, or one queue of kernels, does.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub calls: Vec<Call>,
    /// Where it goes on after its last call, if it never ends.
    pub repeats_from: Option<usize>,
    /// The calls that it must get through.
    pub goal: usize,
}

/// Why no depths will do.
#[derive(Clone, Debug)]
pub enum Stuck {
    /// Each of these reads waits for the kernel of the next. The flag tells whether no token ever moved among them.
    Cycle(Vec<Call>, bool),
    /// The writer has finished.
    Starved(Call),
    TooLong,
}

/// Depths with which each scenario runs, and of which none can be lowered by itself.
pub fn least(scenarios: &[Vec<Script>], channels: usize) -> Result<Vec<u64>, Stuck> {
    let (mut depths, mut chosen, mut work) = (vec![1; channels], vec![scenarios.len() > 1; channels], 0);
    for scripts in scenarios {
        simulate(scripts, &mut depths, Some(&mut chosen), &mut work)?;
    }
    for channel in (0..channels).filter(|&channel| chosen[channel]) {
        lower(&mut depths, channel, |depths| {
            work < MOST_CALLS_IN_ALL
                && scenarios.iter().all(|scripts| simulate(scripts, depths, None, &mut work).is_ok())
        });
    }
    Ok(depths)
}

/// Lowers one depth as far as the design still `runs`.
pub fn lower(depths: &mut [u64], channel: usize, mut runs: impl FnMut(&mut [u64]) -> bool) {
    let (mut fails, mut works) = (0, depths[channel]);
    // Most depths are right already, so one less is tried first.
    depths[channel] -= 1;
    while depths[channel] > fails {
        *(if runs(depths) { &mut works } else { &mut fails }) = depths[channel];
        depths[channel] = (fails + works) / 2;
    }
    depths[channel] = works;
}

/// With `chosen`, channels grow as needed, and it marks those that grew where another might have.
fn simulate(
    scripts: &[Script],
    depths: &mut [u64],
    mut chosen: Option<&mut [bool]>,
    work: &mut u64,
) -> Result<(), Stuck> {
    // The reader and the writer of each channel.
    let mut ends = vec![[None; 2]; depths.len()];
    for (actor, script) in scripts.iter().enumerate() {
        script
            .calls
            .iter()
            .for_each(|call| ends[call.channel as usize][usize::from(call.writes)] = Some(actor));
    }
    let (mut fill, mut is_used) = (vec![0u64; depths.len()], vec![false; depths.len()]);
    let (mut next, mut done) = (vec![0; scripts.len()], vec![0; scripts.len()]);
    let (mut is_waiting, limit) = (vec![false; scripts.len()], *work + MOST_CALLS);
    for root in 0..scripts.len() {
        // Each waits for the one after it, and the last for `actor`.
        let (mut chain, mut actor) = (Vec::<(usize, Call)>::new(), root);
        while done[root] < scripts[root].goal {
            *work += 1;
            if *work > limit {
                return Err(Stuck::TooLong);
            }
            let can_make = |call: Call| {
                let channel = call.channel as usize;
                if call.writes { fill[channel] < depths[channel] } else { fill[channel] > 0 }
            };
            if let Some((waiter, _)) = chain.pop_if(|&mut (_, call)| can_make(call)) {
                (is_waiting[waiter], actor) = (false, waiter);
                continue;
            }
            let mut ring = None;
            if let Some(&call) = scripts[actor].calls.get(next[actor]) {
                let channel = call.channel as usize;
                if can_make(call) {
                    fill[channel] = if call.writes { fill[channel] + 1 } else { fill[channel] - 1 };
                    is_used[channel] = true;
                    done[actor] += 1;
                    next[actor] += 1;
                    if next[actor] == scripts[actor].calls.len() {
                        next[actor] = scripts[actor].repeats_from.unwrap_or(next[actor]);
                    }
                    continue;
                }
                chain.push((actor, call));
                is_waiting[actor] = true;
                match ends[channel][usize::from(!call.writes)] {
                    Some(other) if !is_waiting[other] => {
                        actor = other;
                        continue;
                    }
                    other => ring = chain.iter().position(|&(waiter, _)| Some(waiter) == other),
                }
            }
            let full: Vec<_> = (0..chain.len()).filter(|&at| chain[at].1.writes).collect();
            let cost = |&&at: &&usize| (Some(at) < ring, depths[chain[at].1.channel as usize]);
            let (Some(&at), Some(chosen)) = (full.iter().min_by_key(cost), &mut chosen) else {
                let reads: Vec<_> =
                    chain[ring.unwrap_or(chain.len() - 1)..].iter().map(|&(_, call)| call).collect();
                let is_fresh = reads.iter().all(|call| !is_used[call.channel as usize]);
                return Err(if ring.is_some() {
                    Stuck::Cycle(reads, is_fresh)
                } else {
                    Stuck::Starved(reads[0])
                });
            };
            let channel = chain[at].1.channel as usize;
            depths[channel] += 1;
            chosen[channel] |= full.len() > 1;
            actor = chain[at].0;
            chain.drain(at..).for_each(|(waiter, _)| is_waiting[waiter] = false);
        }
    }
    Ok(())
}
