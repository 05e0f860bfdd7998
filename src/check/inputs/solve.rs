//! Asks the solver for the inputs that a search by chance has not found.

use std::rc::Rc;

use super::budget::{SOLVED_STEPS, SOLVER_WORK, STRETCHED_SIZE};
use super::pattern::{Kind, Pattern, word};
use super::recipe::{Recipe, Start};
use super::search::{Search, Step};
use super::space::{InputSpace, Member, Slot, Variable};
use crate::check::Data;
use crate::check::trial::Trial;
use crate::interp::Growth;
use crate::ir::{Site, builtins};
use crate::launch::Number;
use crate::sema::StmtKind;
use crate::symbolic::{Limits, Piece, Solution, Unrolled};

/// How often loops go round: mostly twice is enough, and far cheaper.
const DEPTHS: [usize; 2] = [2, 5];
/// The kernels of the largest network that is solved for, and the unreached places that are asked about.
const MOST_KERNELS: usize = 8;
const MOST_PLACES: usize = 4;
/// The unreached places that those are chosen among.
const MOST_CANDIDATES: usize = 256;

/// The bytes that the solver has chosen for each source.
#[derive(Debug)]
pub(super) struct Solved {
    pieces: Vec<Vec<Piece>>,
    /// Whether the rest of each source repeats them.
    repeats: bool,
}

impl Solved {
    pub fn write(&self, source: usize, data: &mut Data) {
        let pieces = self.pieces.get(source).map_or(&[][..], Vec::as_slice);
        let Some(end) = pieces.iter().map(|&(at, size, _)| at as usize + usize::from(size)).max() else {
            return;
        };
        let period = end.next_multiple_of(data.layout.size);
        let mut bytes = data.continued(&[], period.next_multiple_of(Growth::STEP as usize)).into_owned();
        for &(at, size, value) in pieces {
            bytes[at as usize..][..size.into()].copy_from_slice(&value.to_le_bytes()[..size.into()]);
        }
        match data.growth.as_mut().filter(|_| self.repeats) {
            Some(growth) => {
                growth.fill = std::sync::Arc::new(move |start, rest: &mut [u8]| {
                    (start..).zip(rest).for_each(|(at, byte)| *byte = bytes[at % period])
                })
            }
            None => data.bytes = bytes,
        }
    }
}

impl InputSpace<'_> {
    /// Writers before readers, as far as the channels allow.
    fn members_in_order(&self) -> Vec<&Member> {
        let (kernels, mut left, mut all) =
            (&self.side.module.kernels, Vec::from_iter(&self.members), Vec::new());
        while !left.is_empty() {
            let feeds = |from: &Member, to: &Member| {
                from.kernel != to.kernel
                    && kernels[from.kernel].writes.iter().any(|id| kernels[to.kernel].reads.contains(id))
            };
            let ready = left.iter().position(|to| left.iter().all(|from| !feeds(from, to)));
            all.push(left.remove(ready.unwrap_or(0)));
        }
        all
    }

    fn limits(&self, slot: &Slot) -> Option<Limits> {
        let (scalar, range) = match slot {
            &Slot::Buffer(source) => (self.sources[source].layout.element(), self.sources[source].range?),
            Slot::Value(_, fields) => {
                self.fields[fields.clone()].first().and_then(|it| Some((it.scalar, it.range?)))?
            }
            Slot::Local(_) => return None,
        };
        Some(Limits { scalar, words: range.map(|number| word(number, scalar)) })
    }

    fn apply(&self, recipe: &mut Recipe, members: &[&Member], solution: &Solution, repeats: bool) {
        let mut pieces = vec![Vec::new(); self.sources.len()];
        for (&(member, parameter), found) in &solution.arguments {
            match &members[member].arguments[parameter] {
                &Slot::Buffer(source) => pieces[source].clone_from(found),
                Slot::Value(layout, fields) => {
                    for (&(offset, scalar), field) in layout.scalars.iter().zip(fields.clone()) {
                        let Some(&(.., bits)) = found.iter().filter(|it| it.0 == offset as u64).max() else {
                            continue;
                        };
                        let number = match scalar.wrap(bits as i64) {
                            _ if scalar.is_float() => Number::Float(builtins::float_from_word(scalar, bits)),
                            value if scalar.is_signed() => Number::Integer(value.into()),
                            value => Number::Integer((value as u64).into()),
                        };
                        self.set_alone(recipe, field, number);
                    }
                }
                Slot::Local(_) => {}
            }
        }
        for feed in &self.feeds {
            pieces[feed.source] = solution.feeds.get(&feed.channel).cloned().unwrap_or_default();
        }
        // The solver may not know all that the user has said of a buffer.
        let is_allowed = |source: usize, &(at, size, bits): &Piece| {
            let Some(range) = self.sources[source].range else { return true };
            self.sources[source].layout.scalar_at(at as usize).is_some_and(|(start, scalar)| {
                let value = match scalar.wrap(bits as i64) {
                    _ if scalar.is_float() => builtins::float_from_word(scalar, bits),
                    value if scalar.is_signed() => value as f64,
                    value => value as u64 as f64,
                };
                (start as u64, scalar.size()) == (at, size.into())
                    && (range[0].as_f64()..=range[1].as_f64()).contains(&value)
            })
        };
        (0..)
            .zip(&mut pieces)
            .for_each(|(source, own): (usize, &mut Vec<_>)| own.retain(|it| is_allowed(source, it)));
        recipe.solved = Some(Rc::new(Solved { pieces, repeats }));
    }
}

impl Search<'_, '_> {
    /// Solves for a difference, and then for each changed place that has not run.
    pub(super) fn solve(&mut self) -> Step {
        let (space, members) = (self.space, self.space.members_in_order());
        let is_suited = self.goal.may_solve && !space.alone && members.len() <= MOST_KERNELS;
        let has_processes = |trial: &Trial| space.kernels().any(|id| trial.pairing.has_new_processes(id));
        let is_suited =
            is_suited && !(self.goal.wanted.is_empty() && self.trial.as_deref().is_some_and(has_processes));
        let Some(lowered) = self.trial.as_ref().filter(|_| is_suited).and_then(|trial| trial.lowered())
        else {
            return Ok(());
        };
        let Some(pairs) =
            members.iter().map(|member| lowered.pair(member.kernel)).collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        let limits = |member: usize, parameter: usize| space.limits(&members[member].arguments[parameter]);
        let plain = Recipe {
            steps: SOLVED_STEPS,
            ..space.recipe(Start::all(1, 1, 1, Kind::Positive), &mut self.random)
        };
        let recipe = |solution: &Solution, repeats: bool| {
            let mut recipe = plain.clone();
            space.apply(&mut recipe, &members, solution, repeats);
            recipe
        };
        let mut work = SOLVER_WORK * self.goal.effort;
        work = work.min((2 * work).saturating_sub(self.evidence.solver_work));
        for depth in DEPTHS {
            let Ok(mut unrolled) = Unrolled::of(&pairs, &limits, depth, work) else {
                self.evidence.solver_work += work / 2;
                break;
            };
            for question in unrolled.questions() {
                if let Some(solution) = unrolled.solve(&question) {
                    self.pursue(recipe(&solution, false), 0)?;
                }
            }
            let mut asked = Vec::new();
            for (side, site, counters) in self.places_to_reach(lowered.has_port()) {
                if asked.len() == MOST_PLACES || self.evidence.has_reached(side, &counters) {
                    continue;
                }
                // The statements of one block are one question.
                let question = unrolled.reaching(side, &lowered.counters(side, site));
                if question.is_empty() || asked.contains(&question) {
                    continue;
                }
                if let Some(solution) = unrolled.solve(&question) {
                    self.pursue(recipe(&solution, false), 0)?;
                }
                asked.push(question);
            }
            if depth == DEPTHS[0] && unrolled.is_cut() && self.changes_a_declaration() {
                let mut bases = vec![self.largest_data(plain.clone())];
                for site in self.goal.changed.iter().filter(|(side, _)| *side == 0).map(|it| it.1).take(64) {
                    let question = unrolled.reaching_again(&lowered.counters(0, site));
                    bases.extend(
                        (bases.len() < MOST_PLACES)
                            .then(|| unrolled.solve(&question))
                            .flatten()
                            .map(|it| recipe(&it, true)),
                    );
                }
                bases.into_iter().try_for_each(|base| self.stretch(base))?;
            }
            self.evidence.solver_work += work - unrolled.work_left();
            work = unrolled.work_left();
            if !unrolled.is_cut() {
                break;
            }
        }
        Ok(())
    }

    /// Without the port, its unreached places are most likely reached along with those of the original.
    fn places_to_reach(&self, has_port: bool) -> Vec<(usize, Site, Vec<usize>)> {
        let mut all = self.goal.wanted.clone();
        if !has_port && !all.is_empty() {
            all.retain(|&(side, ..)| side == 0);
            let unreached = self.corpus.counters[0].iter().filter(|&&it| !self.evidence.reached[0][it]);
            all.extend(unreached.map(|&it| (0, self.sides[0].module.counters[it][0], vec![it])));
        }
        all.truncate(MOST_CANDIDATES);
        all
    }

    /// Whether a variable may have another type.
    fn changes_a_declaration(&self) -> bool {
        let declares = |&(side, site): &(usize, Site)| matches!(site, Site::Stmt(stmt) if matches!(self.sides[side].design[stmt].kind, StmtKind::Declaration(_)));
        [0, 1].map(|side| self.goal.changed.iter().any(|it| it.0 == side && declares(it))) == [true; 2]
    }

    /// With the greatest odd number that keeps a long sum within an `int` in each source of integers.
    fn largest_data(&self, mut recipe: Recipe) -> Recipe {
        for (source, pattern) in
            self.space.sources.iter().zip(&mut recipe.patterns).filter(|(it, _)| !it.steers)
        {
            let scalar = source.layout.element();
            let most = (1 << (scalar.bits() - u32::from(scalar.is_signed())).min(13)) - 1;
            *pattern = Pattern::new(Kind::Constant, most);
        }
        recipe
    }

    /// Runs each loop in turn until a counter of 16 bits has wrapped, and a sum has outgrown a `float`.
    fn stretch(&mut self, base: Recipe) -> Step {
        let space = self.space;
        let counts = (0..space.fields.len())
            .filter(|&field| space.fields[field].counts && space.is_integer(Variable::Field(field)));
        for field in counts.take(3) {
            let mut recipe = base.clone();
            let twins =
                (0..space.fields.len()).filter(|&twin| space.fields[twin].name == space.fields[field].name);
            twins.for_each(|twin| space.set_alone(&mut recipe, twin, Number::Integer(STRETCHED_SIZE)));
            if self.spent() < self.goal.allowance {
                self.pursue(recipe, 0)?;
            }
        }
        Ok(())
    }
}
