//! The channel calls of one kernel in their order, where that is the same in every run.

use std::collections::BTreeSet;
use std::ops::Range;

use super::depths::{Call, Script};
use crate::dialect::graph::Instance;
use crate::dialect::{Design, KernelShape};
use crate::facts::{Atom, Jump, LoopId, Poly, Step, Trace, any_step, iteration_among};
use crate::ir::Site;
use crate::limits::deep;
use crate::sema::{ChannelOp, ExprId, VarId, WorkItemQuery};

/// Steps to expand for one kernel, and calls to write out for one that ends.
const MOST_STEPS: u64 = 2_000_000;
/// Loops that are tried as the main one.
const MOST_CHOICES: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub before: Vec<Call>,
    /// One iteration of the main loop, one work-item or work-group, or else the whole kernel.
    pub firing: Vec<Call>,
    pub after: Vec<Call>,
    pub firings: Firings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Firings {
    Fixed(u64),
    /// An argument or the number of work-items decides, and then these are added: 3 for `i < n + 3`.
    Open(i64),
    #[default]
    Endless,
}

/// Why a kernel has no fixed rates.
#[derive(Clone, Copy, Debug)]
pub struct Varies {
    pub site: Site,
    /// Completes "the channel calls here ...".
    pub cause: &'static str,
}

impl Varies {
    pub fn beside_loop(call: &Call) -> Varies {
        Varies { site: Site::Expr(call.site), cause: "stand beside a loop of unknown length" }
    }
}

/// The number of the channel that a call names, and whether the call blocks. None for one that has
/// its other end outside the program.
pub type Resolve<'a> = &'a dyn Fn(VarId, u64, ChannelOp) -> Option<(u32, bool)>;

/// One compute unit of a kernel.
#[derive(Clone, Copy)]
pub struct Actor<'a> {
    trace: &'a Trace,
    shape: KernelShape,
    unit: [u64; 3],
    resolve: Resolve<'a>,
}

impl<'a> Actor<'a> {
    pub fn new(design: &'a Design, &Instance { kernel, unit }: &Instance, resolve: Resolve<'a>) -> Self {
        Self { trace: design.facts().trace(kernel), shape: design.kernel_shape(kernel), unit, resolve }
    }
}

impl Behaviour {
    pub fn of(actor: Actor) -> Result<Behaviour, Varies> {
        Self::of_any_item(actor).or_else(|varies| Self::of_group(actor).ok_or(varies))
    }

    /// With a work-group of the required size as the firing. All its work-items pass one stretch between
    /// barriers before any starts the next.
    fn of_group(actor @ Actor { trace, shape, .. }: Actor) -> Option<Behaviour> {
        let [width, height, depth] = shape.required_group_size.filter(|_| !shape.is_single_work_item)?;
        let (mut stretches, mut steps) = (Vec::<Vec<Call>>::new(), 0);
        for at in 0..width.checked_mul(height)?.checked_mul(depth)? {
            let item = Some([at % width, at / width % height, at / width / height]);
            let mut walk = Expansion { item, ..Expansion::new(actor) };
            walk.all(&trace.steps).ok()?;
            steps += walk.steps + 1;
            (walk.main.is_none() && steps < MOST_STEPS).then_some(())?;
            let cuts =
                [0].into_iter().chain(walk.barriers.iter().map(|&(at, _)| at)).chain([walk.calls.len()]);
            let cuts: Vec<_> = cuts.collect();
            stretches.resize(stretches.len().max(cuts.len()), Vec::new());
            stretches
                .iter_mut()
                .zip(cuts.windows(2))
                .for_each(|(all, cut)| all.extend(&walk.calls[cut[0]..cut[1]]));
        }
        let firings = if shape.is_autorun { Firings::Endless } else { Firings::Open(0) };
        Some(Behaviour { firing: stretches.concat(), firings, ..Behaviour::default() })
    }

    fn of_any_item(actor @ Actor { trace, shape, .. }: Actor) -> Result<Behaviour, Varies> {
        let expand = |chosen| {
            let mut walk = Expansion { chosen, ..Expansion::new(actor) };
            walk.all(&trace.steps).map(|_| walk)
        };
        // Where every loop has a constant trip count, the main one uses the most channels, and then the most often.
        let counted = trace.steps.iter().filter_map(|step| match step {
            Step::Loop { id, body, .. } if has_calls(body) => Some((trace.trip_count(*id, &|_| None)?, *id)),
            _ => None,
        });
        let weight = |(trips, walk): &(u64, Expansion)| {
            let firing = walk.main.as_ref().map_or(&[][..], |(range, _)| &walk.calls[range.clone()]);
            let channels: BTreeSet<_> = firing.iter().map(|call| (call.channel, call.writes)).collect();
            (channels.len(), trips.saturating_mul(firing.len() as u64))
        };
        let is_task = shape.is_single_work_item && !shape.is_autorun;
        let choices = counted
            .rev()
            .take(MOST_CHOICES)
            .filter(|_| is_task)
            .filter_map(|(trips, id)| Some((trips, expand(Some(id)).ok()?)));
        let longest = choices.max_by_key(weight).map(|(_, walk)| walk);
        let Expansion { calls, barriers, main, .. } = longest.map_or_else(|| expand(None), Ok)?;
        let (range, firings) = main.unwrap_or((0..calls.len(), Firings::Fixed(1)));
        let (before, firing, after) = (&calls[..range.start], &calls[range.clone()], &calls[range.end..]);
        let mut own =
            Behaviour { before: before.into(), firing: firing.into(), after: after.into(), firings };
        if firings == Firings::Endless {
            own.after.clear();
        } else if !is_task {
            if let Some(call) = before.first().or(after.first()) {
                return Err(Varies::beside_loop(call));
            }
            own.firings = if shape.is_autorun { Firings::Endless } else { Firings::Open(0) };
        }
        let is_between =
            |&(at, _): &(usize, ExprId)| 0 < at && at < calls.len() && !shape.is_single_work_item;
        match barriers.iter().copied().find(is_between) {
            Some((_, barrier)) => {
                Err(Varies { site: Site::Expr(barrier), cause: "depend on the size of the work-group" })
            }
            None => Ok(own),
        }
    }

    /// The same with one whole launch as its firing, if it has a fixed length that is not too great.
    pub fn flattened(&self) -> Option<Behaviour> {
        let Firings::Fixed(count) = self.firings else {
            return (self.firings == Firings::Endless).then(|| self.clone());
        };
        Some(Behaviour {
            firing: self.finite(count)?.calls,
            firings: Firings::Fixed(1),
            ..Behaviour::default()
        })
    }

    /// The firings that come on top of whole periods.
    pub fn extra(&self) -> i64 {
        if let Firings::Open(extra) = self.firings { extra } else { 0 }
    }

    /// A launch with `count` firings. An endless kernel only runs while others wait for it.
    pub fn finite(&self, count: u64) -> Option<Script> {
        if self.firings == Firings::Endless {
            return Some(Script { goal: 0, ..self.periodic(0) });
        }
        (count.saturating_mul(self.firing.len() as u64) <= MOST_STEPS).then(|| {
            let calls = [&self.before[..], &self.firing.repeat(count as usize), &self.after].concat();
            Script { goal: calls.len(), calls, repeats_from: None }
        })
    }

    /// Firings without end, of which it must get through `count`. If each kernel gets through one
    /// period, they run for ever, since a deadlock in a later period would show in the first too.
    pub fn periodic(&self, count: u64) -> Script {
        let goal = self.before.len().saturating_add(self.firing.len().saturating_mul(count as usize));
        let repeats_from = (!self.firing.is_empty()).then_some(self.before.len());
        Script { calls: [&self.before[..], &self.firing].concat(), repeats_from, goal }
    }
}

fn has_calls(steps: &[Step]) -> bool {
    any_step(steps, &|step| matches!(step, Step::Channel { .. }))
}

struct Expansion<'a> {
    actor: Actor<'a>,
    /// A loop to take as the main one although its trip count is constant.
    chosen: Option<LoopId>,
    /// The local ID, where work-items are followed one by one.
    item: Option<[u64; 3]>,
    calls: Vec<Call>,
    /// Each with the number of calls before it.
    barriers: Vec<(usize, ExprId)>,
    iterations: Vec<(LoopId, i64)>,
    /// The calls of the main loop.
    main: Option<(Range<usize>, Firings)>,
    /// A jump that may have been taken. It matters only if a call follows before it lands.
    doubt: Option<(Jump, Varies)>,
    steps: u64,
}

type Flow = Result<Option<Jump>, Varies>;

impl<'a> Expansion<'a> {
    fn new(actor: Actor<'a>) -> Self {
        let (chosen, item, calls, barriers, iterations, main, doubt, steps) = Default::default();
        Self { actor, chosen, item, calls, barriers, iterations, main, doubt, steps }
    }

    fn known(&self, atom: &Atom) -> Option<i64> {
        match *atom {
            Atom::Query(WorkItemQuery::ComputeId, axis) => Some(self.actor.unit[usize::from(axis)] as i64),
            Atom::Query(WorkItemQuery::LocalId, axis) => Some(self.item?[usize::from(axis)] as i64),
            Atom::Query(WorkItemQuery::LocalSize, axis) => {
                Some(self.actor.shape.required_group_size?[usize::from(axis)] as i64)
            }
            _ => iteration_among(&self.iterations, atom),
        }
    }

    fn value(&self, value: &Poly) -> Option<i64> {
        value.value(&|atom| self.known(atom))
    }

    fn varies(&self, site: Site, with: &Poly) -> Varies {
        let cause = match with.variance() {
            inputs if inputs.data => "depend on data",
            inputs if inputs.work_item || inputs.work_group => "depend on the work-item",
            inputs if inputs.loops != 0 => "differ from one iteration to the next",
            _ => "depend on an argument",
        };
        Varies { site, cause }
    }

    fn all(&mut self, steps: &[Step]) -> Flow {
        for step in steps {
            if let Some(jump) = deep(|| self.step(step))? {
                return Ok(Some(jump));
            }
        }
        Ok(None)
    }

    /// What is left of `flow` where a `jump` lands.
    fn land(&mut self, jump: Jump, flow: Option<Jump>) -> Option<Jump> {
        self.doubt.take_if(|(doubted, _)| *doubted == jump);
        flow.filter(|&taken| taken != jump)
    }

    fn step(&mut self, step: &Step) -> Flow {
        self.steps += 1;
        match step {
            &Step::Channel { call, op, channel, ref index } => {
                let site = Site::Expr(call);
                let index = self.value(index).ok_or_else(|| self.varies(site, index))?;
                let channel = channel.ok_or(Varies { site, cause: "choose their channel in a run" })?;
                if let Some((channel, blocks)) = (self.actor.resolve)(channel, index as u64, op) {
                    let polls = (!blocks).then_some(Varies { site, cause: "do not block" });
                    polls.or(self.doubt.map(|(_, varies)| varies)).map_or(Ok(()), Err)?;
                    self.calls.push(Call { channel, writes: op.writes(), site: call });
                }
                Ok(None)
            }
            &Step::Barrier(call) => {
                self.barriers.push((self.calls.len(), call));
                Ok(None)
            }
            Step::Loop { id, test, body } => self.repeat(*id, test, body),
            Step::Branch { at, condition, then, otherwise } => match self.value(condition) {
                Some(value) => self.all(if value != 0 { then } else { otherwise }),
                None => self.any_of(&[then, otherwise], self.varies(Site::Expr(*at), condition), None),
            },
            Step::Switch { at, value, entries, body } => {
                let entry =
                    |case| entries.iter().find(|(own, _)| *own == case).map(|&(_, start)| &body[start..]);
                let flow = match self.value(value) {
                    Some(case) => self.all(entry(Some(case)).or(entry(None)).unwrap_or_default())?,
                    None => {
                        let arms = entries.iter().map(|&(_, start)| &body[start..]);
                        let arms: Vec<_> = arms.chain([entry(None).unwrap_or_default()]).collect();
                        self.any_of(&arms, self.varies(Site::Expr(*at), value), Some(Jump::Break))?
                    }
                };
                Ok(self.land(Jump::Break, flow))
            }
            Step::Call(body) => {
                let flow = self.all(body)?;
                Ok(self.land(Jump::Return, flow))
            }
            &Step::Jump(Jump::Goto, stmt) => Err(Varies { site: Site::Stmt(stmt), cause: "follow a `goto`" }),
            &Step::Jump(jump, _) => Ok(Some(jump)),
        }
    }

    /// One of `arms` runs, so all must make the same calls. The jump that is `harmless` only ends an arm.
    fn any_of(&mut self, arms: &[&[Step]], varies: Varies, harmless: Option<Jump>) -> Flow {
        let (start, had_main) = (self.calls.len(), self.main.is_some());
        let mut outcomes = Vec::new();
        for arm in arms {
            let flow = self.all(arm)?.filter(|&jump| Some(jump) != harmless);
            outcomes.push((self.calls.split_off(start), flow));
            self.barriers.retain(|&(at, _)| at <= start);
        }
        if self.main.is_some() != had_main || outcomes.iter().any(|(calls, _)| *calls != outcomes[0].0) {
            return Err(varies);
        }
        self.calls.append(&mut outcomes[0].0);
        if outcomes.iter().all(|(_, flow)| *flow == outcomes[0].1) {
            return Ok(outcomes[0].1);
        }
        let jumps = outcomes.iter().filter_map(|&(_, flow)| Some((flow?, varies))).chain(self.doubt);
        self.doubt = jumps.max_by_key(|&(jump, _)| (jump == Jump::Return, jump == Jump::Break));
        Ok(None)
    }

    fn iteration(&mut self, test: &[Step], body: &[Step]) -> Flow {
        let start = self.calls.len();
        self.all(test)?;
        let flow = self.all(body)?;
        let flow = self.land(Jump::Continue, flow);
        self.doubt.filter(|_| self.calls.len() > start).map_or(Ok(flow), |(_, varies)| Err(varies))
    }

    /// The part of a trip count that does not grow with the arguments.
    fn extra_trips(&self, id: LoopId) -> Option<i64> {
        // Whatever a bound is divided by is likely to divide this.
        const ARGUMENT: i64 = 720_720;
        let trips = |argument| {
            let known = |atom: &Atom| {
                if matches!(atom, Atom::Argument(_)) { Some(argument) } else { self.known(atom) }
            };
            i32::try_from(self.actor.trace.trip_count(id, &known)?).ok().map(i64::from)
        };
        Some(2 * trips(ARGUMENT)? - trips(2 * ARGUMENT)?).filter(|extra| extra.abs() < ARGUMENT / 16)
    }

    fn repeat(&mut self, id: LoopId, test: &[Step], body: &[Step]) -> Flow {
        let looped = &self.actor.trace.loops[id];
        let (site, trips) =
            (Site::Stmt(looped.stmt), self.actor.trace.trip_count(id, &|atom| self.known(atom)));
        if let Some(trips) = trips.filter(|_| self.chosen != Some(id) && (has_calls(test) || has_calls(body)))
        {
            let mut flow = None;
            for iteration in 0..trips {
                self.steps += 1;
                if self.steps > MOST_STEPS {
                    return Err(Varies { site, cause: "are too many to write out" });
                }
                self.iterations.push((id, iteration as i64));
                flow = self.iteration(test, body)?;
                self.iterations.pop();
                if flow.is_some() {
                    break;
                }
            }
            if flow.is_none() && !looped.is_tested_last {
                self.all(test)?;
            }
            return Ok(self.land(Jump::Break, flow));
        }
        let (start, earlier) = (self.calls.len(), self.main.take());
        let flow = self.iteration(test, body)?;
        let (range, inner) = (start..self.calls.len(), self.main.take());
        if range.is_empty() || flow.is_some() {
            self.main = earlier.or(inner);
            return Ok(self.land(Jump::Break, flow));
        }
        let inputs = looped.condition.variance();
        if inputs.data || inputs.work_item || inputs.work_group || has_calls(test) {
            return Err(self.varies(site, &looped.condition));
        }
        if earlier.is_some() || inner.as_ref().is_some_and(|(calls, _)| *calls != range) {
            return Err(Varies {
                site,
                cause: "are in one of several loops whose lengths only a run can tell",
            });
        }
        let firings = match trips {
            _ if self.value(&looped.condition).is_some_and(|value| value != 0) => Firings::Endless,
            Some(trips) if inner.is_none() => Firings::Fixed(trips),
            _ => Firings::Open(self.extra_trips(id).filter(|_| inner.is_none()).unwrap_or(0)),
        };
        self.main = Some((range, firings));
        Ok(None)
    }
}
