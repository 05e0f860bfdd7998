//! Seeded results for functions without a body, such as those of an RTL library.

use rustc_hash::FxHashMap;

use super::{ExternalCall, Item};
use crate::ir::Module;
use crate::ir::builtins::float_to_word;
use crate::random::Random;
use crate::sema::Scalar;

/// A result depends on the seed, the function and how many calls the launch has made,
/// so two programs that make the same calls get the same results under any schedule.
/// In a kernel that covers a range it depends on the arguments instead, since a task that stands
/// for that kernel makes the calls of all its work-items.
pub struct StandIns<'a> {
    seed: u64,
    calls: FxHashMap<usize, u64>,
    module: &'a Module,
}

impl<'a> StandIns<'a> {
    pub fn new(seed: u64, module: &'a Module) -> Self {
        Self { seed, calls: FxHashMap::default(), module }
    }

    /// Sets the result, and whatever the call may write through a pointer.
    pub fn answer(&mut self, item: &Item, call: &mut ExternalCall) {
        let count = self.calls.entry(item.instance).or_default();
        *count += 1;
        let mix = |seed: u64, part: u64| Random::new(seed).bits() ^ part;
        let seed = if self.module.kernels[item.kernel].covers_range() {
            // What a call may write is often not set before it.
            let inputs = call.arguments.iter().zip(&call.function.arguments);
            let inputs = inputs.filter(|(_, slot)| slot.pointee.is_none_or(|(_, is_writable)| !is_writable));
            inputs.flat_map(|(bytes, _)| bytes).map(|&byte| byte.into()).fold(self.seed, mix)
        } else {
            item.global_id.into_iter().chain([*count]).fold(self.seed, mix)
        };
        let mut random = Random::named(seed, &call.function.name);
        fill(&mut call.result, call.function.result.lanes.map(|(scalar, _)| scalar), &mut random);
        for (bytes, slot) in call.arguments.iter_mut().zip(&call.function.arguments) {
            if slot.pointee.is_some_and(|(_, is_writable)| is_writable) {
                fill(bytes, None, &mut random);
            }
        }
    }
}

/// Bytes of an unknown type stay below 64, which makes any float among them finite.
fn fill(bytes: &mut [u8], scalar: Option<Scalar>, random: &mut Random) {
    for slot in bytes.chunks_mut(scalar.map_or(1, |scalar| scalar.size() as usize)) {
        let word = match scalar {
            Some(scalar) if scalar.is_float() => float_to_word(scalar, random.fraction() * 2.0 - 0.5),
            Some(Scalar::Bool) => random.below(2),
            Some(scalar) => scalar.wrap((random.bits() >> random.below(64)) as i64) as u64,
            None => random.below(64),
        };
        slot.copy_from_slice(&word.to_le_bytes()[..slot.len()]);
    }
}
