//! One generated job for a whole program, for analyses that need to see it run.

use super::Options;
use super::campaign::Campaign;
use super::networks::networks;
use super::side::Side;
use crate::dialect::Design;
use crate::interp::{Argument, Job};

/// For each network of kernels, the case that reached the most within its share of `steps`.
/// None if no network was brought to its end.
pub fn typical_job(design: &Design, options: &Options, steps: u64) -> Option<Job> {
    let side = Side::new(design).ok()?;
    let (mut campaign, networks) = (Campaign::new(vec![&side], options).ok()?, networks(&side));
    let share = steps / networks.len().max(1) as u64;
    let jobs = networks.iter().filter_map(|network| {
        let cases = campaign.search_part(network, false, false, share, None).cases;
        cases.into_iter().max_by_key(|&(_, reached)| reached).map(|(case, _)| case.job())
    });
    jobs.reduce(joined)
}

/// Networks share nothing, so the second gets buffers and queues of its own.
fn joined(mut first: Job, second: Job) -> Job {
    let queues = first.launches.iter().filter_map(|launch| launch.queue).max().map_or(0, |last| last + 1);
    for mut launch in second.launches {
        launch.queue = launch.queue.map(|queue| queue + queues);
        for argument in &mut launch.arguments {
            if let Argument::Buffer(at) = argument {
                *at += first.buffers.len();
            }
        }
        first.launches.push(launch);
    }
    first.buffers.extend(second.buffers);
    first.capacities.extend(second.capacities);
    first.feeds.extend(second.feeds);
    first
}
