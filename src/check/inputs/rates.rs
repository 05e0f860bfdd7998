//! Fits the counts of a network to the rates at which its kernels write and read, without running it.

use std::collections::BTreeMap;

use super::recipe::{Recipe, integer};
use super::space::{InputSpace, Role};
use crate::check::run::Run;
use crate::facts::{Atom, ChannelCall, Trace};
use crate::launch::Number;
use crate::random::Random;
use crate::sema::VarId;

/// Each round raises one count. Rates such as 7 and 13 meet after about 20.
const ROUNDS: usize = 200;
const LARGEST_COUNT: i128 = 1 << 20;
/// Each launch has a cost of its own, and a host seldom makes more for one launch of a partner.
pub(super) const MOST_LAUNCHES: u32 = 256;

/// The writing or the reading end of a channel, or of an array of them.
struct End<'a> {
    member: usize,
    trace: &'a Trace,
    calls: Vec<&'a ChannelCall>,
}

/// A recipe, and how often each kernel that never ends goes round its loop.
struct Fit {
    recipe: Recipe,
    rounds: Vec<u64>,
}

impl InputSpace<'_> {
    /// Raises the lesser end of each channel until the two agree, which finds the least counts that fit.
    /// None if they agree already, or if they do not come to.
    pub(super) fn fit_rates(&self, recipe: &Recipe, random: &mut Random) -> Option<Recipe> {
        let channels = self.channel_ends();
        let mut fit = Fit { recipe: recipe.clone(), rounds: vec![1; self.members.len()] };
        let lagging = |fit: &Fit| {
            channels.iter().find_map(|[writer, reader]| {
                let (sent, taken) = (self.tokens(writer, fit)?, self.tokens(reader, fit)?);
                (sent != taken).then_some(if sent < taken { (writer, taken) } else { (reader, sent) })
            })
        };
        lagging(&fit)?;
        for field in (0..self.fields.len()).filter(|&field| self.is_count(field) && random.one_in(2)) {
            let small = integer(fit.recipe.values[field]).clamp(1, 2);
            self.set(&mut fit.recipe, field, Number::Integer(small));
        }
        for _ in 0..ROUNDS {
            let Some((end, wanted)) = lagging(&fit) else {
                // Counts that fit only if every kernel is repeated are a mistake, and no design.
                let mut launches = self.members.iter().zip(&fit.recipe.launches);
                return launches
                    .any(|(member, &times)| member.queue.is_some() && times == 1)
                    .then_some(fit.recipe);
            };
            self.raise(&mut fit, end, wanted, random)?;
        }
        None
    }

    /// Whether a channel between two of its kernels is not empty after `run`.
    pub(super) fn leaves_tokens(&self, run: &Run) -> bool {
        let mut read = self.kernels().flat_map(|kernel| &self.side.module.kernels[kernel].reads);
        read.any(|&channel| run.traffic[channel].sent > run.traffic[channel].received)
    }

    fn is_count(&self, field: usize) -> bool {
        let field = &self.fields[field];
        field.role == Role::Groups || (field.counts && !field.scalar.is_float())
    }

    /// The channels with one kernel at each end, and only blocking calls.
    fn channel_ends(&self) -> Vec<[End<'_>; 2]> {
        let mut ends: BTreeMap<VarId, [Vec<End>; 2]> = BTreeMap::new();
        for (member, kernel) in self.kernels().enumerate() {
            let trace = self.side.design.facts().trace(self.side.module.kernels[kernel].function);
            for call in &trace.channel_calls {
                let Some(channel) = call.channel else { continue };
                let ends = &mut ends.entry(channel).or_default()[usize::from(!call.op.writes())];
                match ends.last_mut().filter(|end| end.member == member) {
                    Some(end) => end.calls.push(call),
                    None => ends.push(End { member, trace, calls: vec![call] }),
                }
            }
        }
        let only = |ends: Vec<_>| <[End; 1]>::try_from(ends).ok().map(|[end]| end);
        let pairs =
            ends.into_values().filter_map(|[writers, readers]| Some([only(writers)?, only(readers)?]));
        let blocks = |end: &End| end.calls.iter().all(|call| call.op.blocks());
        pairs.filter(|pair| pair[0].member != pair[1].member && pair.iter().all(blocks)).collect()
    }

    /// None if data or counters decide it.
    fn tokens(&self, end: &End, fit: &Fit) -> Option<u64> {
        let (member, trace) = (&self.members[end.member], end.trace);
        let known = &|atom: &Atom| {
            let &Atom::Argument(var) = atom else { return None };
            let field = self.fields.iter().position(|field| field.role == Role::Argument(var))?;
            integer(fit.recipe.values[field]).try_into().ok()
        };
        let per_item = end.calls.iter().try_fold(0u64, |sum, call| {
            let mut times = 1u64;
            for guard in trace.guards(call.region) {
                times *= u64::from(guard.value(known)? != 0);
            }
            for id in trace.loops_around(call.region) {
                let is_endless = member.queue.is_none() && trace.loops[id].parent.is_none();
                let trips = trace.trip_count(id, known).or(is_endless.then_some(fit.rounds[end.member]));
                times = times.checked_mul(trips?)?;
            }
            sum.checked_add(times)
        })?;
        let items = fit.recipe.launch(member, Vec::new()).global;
        items.into_iter().chain([fit.recipe.launches[end.member].into()]).try_fold(per_item, u64::checked_mul)
    }

    /// Gives one count of the kernel at `end` the least value at which that moves `wanted` tokens or more.
    fn raise(&self, fit: &mut Fit, end: &End, wanted: u64, random: &mut Random) -> Option<()> {
        let is_own = |&field: &usize| self.fields[field].member == end.member && self.is_count(field);
        let mut fields: Vec<_> = (0..self.fields.len()).filter(is_own).collect();
        random.shuffle(&mut fields);
        for field in fields {
            let old = integer(fit.recipe.values[field]);
            let mut suffices = |value| {
                self.set(&mut fit.recipe, field, Number::Integer(value));
                self.tokens(end, fit).is_some_and(|tokens| tokens >= wanted)
            };
            if suffices(LARGEST_COUNT) {
                let (mut low, mut high) = (old, LARGEST_COUNT);
                while low + 1 < high {
                    let middle = low.midpoint(high);
                    *if suffices(middle) { &mut high } else { &mut low } = middle;
                }
                return suffices(high).then_some(());
            }
            suffices(old);
        }
        let now = self.tokens(end, fit).filter(|&now| now > 0)?;
        let raised = |old: u64| wanted.checked_mul(old).map(|all| all.div_ceil(now));
        if self.members[end.member].queue.is_none() {
            fit.rounds[end.member] = raised(fit.rounds[end.member])?;
        } else {
            let launches = &mut fit.recipe.launches[end.member];
            *launches = u32::try_from(raised((*launches).into())?).ok().filter(|&it| it <= MOST_LAUNCHES)?;
        }
        Some(())
    }
}
