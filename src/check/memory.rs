//! What equal results under one schedule do not show of a C++ port's use of global memory.

use super::run::Run;
use super::trial::{Difference, Ruling, Trial};
use super::{Case, Reason};
use crate::interp::{self, Access, Item, Memory, MemoryId, Observer, Settings, Watch};
use crate::ir::{Module, Site};

/// The longest run that is repeated.
const MOST_STEPS: u64 = 20_000_000;
/// From here on the two sides are repeated side by side.
const LONG_STEPS: u64 = 50_000;

/// For each word of each buffer, a place that reads it. The lists may be shorter than the buffers.
#[derive(Default)]
struct WordsRead(Vec<Vec<Option<Site>>>);

impl WordsRead {
    fn has(&self, buffer: usize, word: usize) -> bool {
        self.0.get(buffer).and_then(|words| words.get(word)).is_some_and(Option::is_some)
    }

    /// Each buffer and word that was read, in order, with the place.
    fn all(&self) -> impl Iterator<Item = (usize, usize, Site)> {
        let words =
            self.0.iter().enumerate().flat_map(|(buffer, own)| (0..).zip(own).map(move |it| (buffer, it)));
        words.filter_map(|(buffer, (word, &site))| Some((buffer, word, site?)))
    }
}

impl Observer for WordsRead {
    fn watches(&mut self, memory: &Memory) -> Watch {
        if matches!(memory.id, MemoryId::Buffer(_)) { Watch::Reads } else { Watch::Nothing }
    }

    fn watches_channels(&self) -> bool {
        false
    }

    fn access(&mut self, _: &Item, access: &Access) {
        let MemoryId::Buffer(buffer) = access.memory.id else { return };
        let end = (access.offset + access.bytes.len() as u64).div_ceil(Settings::WORD_BYTES) as usize;
        if self.0.get(buffer).is_none_or(|words| words.len() < end) {
            self.0.resize(self.0.len().max(buffer + 1), Vec::new());
            self.0[buffer].resize(end, None);
        }
        self.0[buffer][(access.offset / Settings::WORD_BYTES) as usize..end].fill(Some(access.site));
    }
}

/// With the work that it took. None if the run does not end as it did before.
fn words_read(module: &Module, job: interp::Job) -> (Option<WordsRead>, u64) {
    /// What a step costs while every read is followed.
    const SLOWDOWN: u64 = 4;
    let mut words = WordsRead::default();
    let outcome = interp::run(module, job, &mut words);
    (outcome.fault.is_none().then_some(words), outcome.steps * SLOWDOWN)
}

impl Trial<'_> {
    /// Repeats a case on which the two sides agreed as `runs`, if it is much longer than those before it.
    pub fn find_memory_hazard(&mut self, case: &Case, runs: [&Run; 2]) -> Option<Difference> {
        let [original, port] = self.pairing.sides();
        let key = case.launches.iter().map(|launch| launch.kernel).min()?;
        let longest = self.longest_repeated.entry(key).or_default();
        (port.is_cpp() && runs[0].steps > *longest * 2 && runs[1].steps <= MOST_STEPS).then_some(())?;
        *longest = runs[0].steps;
        self.look_for_other_reads(case, runs);
        let kernels = self.pairing.port_kernels(case.launches.iter().map(|launch| launch.kernel));
        kernels.iter().any(|&id| port.module.kernels[id].processes.len() > 1).then_some(())?;
        [Settings::UPSTREAM_FIRST, Settings::DOWNSTREAM_FIRST].into_iter().find_map(|schedule| {
            let extreme = Case { settings: Settings { schedule, ..case.settings }, ..case.clone() };
            let run = Some(original.run(&extreme)).filter(|run| run.fault.is_none())?;
            if let Ruling::Different(found) = self.compare(&extreme, &run, &[]) { Some(*found) } else { None }
        })
    }

    /// A buffer on the card may end with the last word that the original reads.
    fn look_for_other_reads(&mut self, case: &Case, runs: [&Run; 2]) -> Option<()> {
        let [original, port] = self.pairing.sides();
        // What kernels read in the background, or by polling, depends on timing.
        (!original.polls_in(case) && runs.iter().all(|run| run.is_settled)).then_some(())?;
        let job = |case: &Case, run: &Run| case.with_steps(run.steps * 2).job();
        let (own, its) = (job(case, runs[0]), job(&self.pairing.translate(case)?, runs[1]));
        let jobs = [(&original.module, own), (&port.module, its)];
        let found =
            crate::threads::map(jobs, runs[0].steps > LONG_STEPS, |(module, job)| words_read(module, job));
        [original, port].into_iter().zip(&found).for_each(|(side, (_, work))| side.spend(*work));
        let (allowed, read) = (found[0].0.as_ref()?, found[1].0.as_ref()?);
        let is_other = |&(buffer, word, _): &(usize, usize, Site)| {
            let mut marks = runs[0].written[buffer]
                .iter()
                .skip(word * Settings::WORD_BYTES as usize)
                .take(Settings::WORD_BYTES as usize);
            !allowed.has(buffer, word) && !marks.any(|&is_written| is_written)
        };
        let (buffer, word, site) = read.all().find(is_other)?;
        let word = word as u64;
        let message = format!(
            "the port reads bytes {} to {} of `{}`, and the original touches none of them",
            word * Settings::WORD_BYTES,
            (word + 1) * Settings::WORD_BYTES - 1,
            case.buffers[buffer].name
        );
        let help = format!(
            "the buffer may end before them; seen with {}",
            case.describe(original.design, &original.module)
        );
        let span = port.design.unit[site.tokens(port.design).last].span;
        if port.design.cpp.own_header.is_some_and(|header| header.contains(span)) {
            self.doubt(Reason::new(message).at(port.place(site)).advice(help));
        } else {
            self.warn(port.place(site), message, help);
        }
        Some(())
    }
}
