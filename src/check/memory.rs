//! What equal results under one schedule do not show of a C++ port's use of global memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::run::Run;
use super::side::Side;
use super::trial::{Difference, Ruling, Trial};
use super::{Case, Reason};
use crate::interp::{self, Access, Item, Memory, MemoryId, Observer, Settings, Watch};
use crate::ir::Site;

/// The longest run that is repeated.
const MOST_STEPS: u64 = 20_000_000;

/// The words of buffers that a run reads, each with a place that does.
#[derive(Default)]
struct WordsRead(FxHashMap<(usize, u64), Site>);

impl Observer for WordsRead {
    fn watches(&mut self, memory: &Memory) -> Watch {
        if matches!(memory.id, MemoryId::Buffer(_)) { Watch::Everything } else { Watch::Nothing }
    }

    fn watches_channels(&self) -> bool {
        false
    }

    fn access(&mut self, _: &Item, access: &Access) {
        if let (MemoryId::Buffer(buffer), false) = (access.memory.id, access.kind.writes()) {
            let end = access.offset + access.bytes.len() as u64;
            let words = access.offset / Settings::WORD_BYTES..end.div_ceil(Settings::WORD_BYTES);
            self.0.extend(words.map(|word| ((buffer, word), access.site)));
        }
    }
}

/// None if the run does not end as it did before.
fn words_read(side: &Side, case: &Case, run: &Run) -> Option<FxHashMap<(usize, u64), Site>> {
    /// What a step costs while every read is followed.
    const SLOWDOWN: u64 = 4;
    let mut words = WordsRead::default();
    let outcome = interp::run(&side.module, case.with_steps(run.steps * 2).job(), &mut words);
    side.spend(outcome.steps * SLOWDOWN);
    outcome.fault.is_none().then_some(words.0)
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
        let is_timed = case.launches.iter().any(|it| original.traits[it.kernel].polls);
        (!is_timed && runs.iter().all(|run| run.is_settled)).then_some(())?;
        let allowed = FxHashSet::from_iter(words_read(original, case, runs[0])?.into_keys());
        let read = words_read(port, &self.pairing.translate(case)?, runs[1])?;
        let is_other = |&((buffer, word), _): &((usize, u64), Site)| {
            let bytes = (word * Settings::WORD_BYTES) as usize..((word + 1) * Settings::WORD_BYTES) as usize;
            let is_written = |byte| runs[0].written[buffer].get(byte) == Some(&true);
            !allowed.contains(&(buffer, word)) && !bytes.into_iter().any(is_written)
        };
        let ((buffer, word), site) = read.into_iter().filter(is_other).min_by_key(|&(word, _)| word)?;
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
