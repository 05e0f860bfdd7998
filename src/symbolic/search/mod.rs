//! Solves for inputs on which a port differs from its original, or that reach a given place.
//!
//! Both sides run from their entry, as one work-item for each kernel and with loops written out a few times.
//! An input is only a suggestion: it counts once the interpreter has run it.

mod bounded;

use bounded::{BUFFER_BYTES, Bounded};
use rustc_hash::FxHashMap;

use super::machine::{Access, Launch, Machine, Routine, State};
use super::solver::{Effort, Query};
use super::term::{Term, Terms};
use super::{Pair, Step};
use crate::ir::{ChannelId, Instruction, Op, ParameterKind};
use crate::sema::Scalar;

const EFFORT: Effort =
    Effort { nodes: 6_000, multiplies: true, is_exact: true, pairs: 1_500, gates: 120_000, conflicts: 6_000 };
/// How many of the results that may differ are asked about: the first ones, and the last.
const RESULTS: usize = 3;
/// The conditions of the original that a query is given, and those of the port that it may break.
const MOST_CONDITIONS: usize = 400;

/// Some bytes of an argument, a buffer or a feed: their position, their number and their value.
pub type Piece = (u64, u8, u64);

/// What it does not mention may be anything.
#[derive(Debug, Default)]
pub struct Solution {
    /// By the position of the pair, and of the original's parameter.
    pub arguments: FxHashMap<(usize, usize), Vec<Piece>>,
    pub feeds: FxHashMap<ChannelId, Vec<Piece>>,
}

/// The least and the greatest value of each scalar of an argument or of its buffer, as words.
#[derive(Clone, Copy)]
pub struct Limits {
    pub scalar: Scalar,
    pub words: [u64; 2],
}

/// The kernels of one network, with writers before readers, as terms of their inputs.
pub struct Unrolled {
    terms: Terms,
    sides: [Bounded; 2],
    /// For each pair, the arrays of the original's arguments.
    arguments: Vec<Vec<Term>>,
    /// Guards with conditions that an input must satisfy.
    assumptions: Vec<(Term, Term)>,
    /// Each holds where the two sides differ in one result.
    differences: Vec<Term>,
    /// Holds where each of the port's kernels that can end does so.
    port_ends: Term,
    /// What [`Unrolled::reaching_again`] has asked.
    repeated: Vec<Term>,
    buffers: Vec<Term>,
}

impl Unrolled {
    /// `limits` takes the positions of a pair and of a parameter.
    pub fn of(
        pairs: &[Pair],
        limits: &dyn Fn(usize, usize) -> Option<Limits>,
        depth: usize,
        work: u64,
    ) -> Step<Self> {
        let (sides, (arguments, assumptions, differences, repeated, buffers)) =
            ([(); 2].map(|()| Bounded { depth, ..Bounded::default() }), Default::default());
        let mut this = Self {
            terms: Terms::new(work),
            sides,
            arguments,
            assumptions,
            differences,
            port_ends: Term::ONE,
            repeated,
            buffers,
        };
        let is_written = |id: &ChannelId| pairs.iter().any(|pair| pair.original.kernel.writes.contains(id));
        for pair in pairs {
            for &id in pair.original.kernel.reads.iter().filter(|id| !is_written(id)) {
                let feed = this.terms.array();
                this.sides[0].feeds.insert(id, feed);
                this.sides[1].feeds.extend(pair.channels[id].map(|its| (its, feed)));
            }
        }
        for (position, pair) in pairs.iter().enumerate() {
            this.run(pair, &|parameter| limits(position, parameter))?;
        }
        let is_read = |id: &ChannelId| pairs.iter().any(|pair| pair.original.kernel.reads.contains(id));
        for pair in pairs {
            pair.original
                .kernel
                .writes
                .iter()
                .filter(|id| !is_read(id))
                .try_for_each(|&id| this.compare_sink(pair, id))?;
        }
        this.assumptions.append(&mut this.sides[0].conditions);
        Ok(this)
    }

    pub fn work_left(&self) -> u64 {
        self.terms.allowance()
    }

    /// Whether a greater depth would add paths.
    pub fn is_cut(&self) -> bool {
        self.sides.iter().any(|side| side.is_cut)
    }

    fn run(&mut self, pair: &Pair, limits: &dyn Fn(usize) -> Option<Limits>) -> Step {
        let mut launch = Launch::first_item(&mut self.terms, pair);
        let routines = Routine::of(&mut self.terms, &mut launch, pair)?;
        let mut ends: Vec<Option<State>> = Vec::new();
        for (number, (routine, side)) in routines.iter().zip(&mut self.sides).enumerate() {
            let mut machine = Machine::new(&mut self.terms, routine, &launch);
            machine.faults_on_overflow = number == 0;
            side.accesses.clear();
            machine.run_kernel(side)?;
            let states = std::mem::take(&mut side.ends);
            ends.push((!states.is_empty()).then(|| machine.merge_all(side, states)));
        }
        for (position, parameter) in pair.original.kernel.parameters.iter().enumerate() {
            let (Some(limits), array) = (limits(position), launch.arguments[position]) else { continue };
            let reads = self.sides.iter().flat_map(|side| &side.accesses).map(|&(_, access)| access);
            let places: Vec<_> = match parameter.kind {
                ParameterKind::Number(scalar, lanes) => (0..lanes.into())
                    .map(|lane: u64| self.terms.constant(lane * u64::from(scalar.size())))
                    .collect(),
                _ => reads.filter(|it| launch.shared[it.slot - 1].initial == array).map(|it| it.at).collect(),
            };
            places.into_iter().for_each(|at| self.limit(array, at, limits, &pair.original.kernel.code[0]));
        }
        if pair.original.kernel.can_end() && !pair.original.kernel.shape.is_autorun {
            let [own, its] = [0, 1].map(|side| ends[side].as_ref().map_or(Term::ZERO, |end| end.guard));
            self.assumptions.push((Term::ONE, own));
            self.port_ends = self.terms.and(self.port_ends, its);
        }
        if let [Some(own), Some(its)] = &ends[..] {
            self.compare_memory(&launch, [own, its]);
        }
        self.buffers.extend(launch.shared.iter().map(|memory| memory.initial));
        self.arguments.push(launch.arguments);
        Ok(())
    }

    fn limit(&mut self, array: Term, at: Term, Limits { scalar, words }: Limits, any: &Instruction) {
        let terms = &mut self.terms;
        let (word, [low, high]) =
            (terms.load(array, at, scalar.size() as u8), words.map(|it| terms.constant(it)));
        let [low, value, high] =
            [low, word, high].map(|it| terms.wrap(it, scalar.bits(), scalar.is_signed()));
        for [a, b] in [[low, value], [value, high]] {
            let holds = match scalar {
                Scalar::Float => terms.compute(any, Op::AtMostF32, [a, b, Term::ZERO]),
                Scalar::Double => terms.compute(any, Op::AtMostF64, [a, b, Term::ZERO]),
                _ => {
                    let is_above = terms.less(b, a, scalar.is_signed());
                    terms.not(is_above)
                }
            };
            self.assumptions.push((Term::ONE, holds));
        }
    }

    fn add_difference(&mut self, guard: Term, own: Term, its: Term) {
        let is_equal = self.terms.equal(own, its);
        let differs = self.terms.unless(guard, is_equal);
        if differs != Term::ZERO && !self.differences.contains(&differs) {
            self.differences.push(differs);
        }
    }

    fn compare_memory(&mut self, launch: &Launch, ends: [&State; 2]) {
        let writes =
            self.sides.iter().flat_map(|side| &side.accesses).filter(|(_, it)| it.writes && it.size <= 8);
        let writes: Vec<(Term, Access)> =
            writes.filter(|(_, it)| launch.shared[it.slot - 1].is_result).copied().collect();
        // Each look at memory goes through all writes, so a long list is sampled at its ends.
        let sampled = writes.iter().enumerate().filter(|(at, _)| *at < 48 || at + 16 >= writes.len());
        for (_, &(guard, Access { slot, at, size, .. })) in sampled {
            let [own, its] = ends.map(|end| {
                self.terms.load(end.get(slot).expect("shared memory is never empty"), at, size as u8)
            });
            self.add_difference(guard, own, its);
        }
    }

    fn compare_sink(&mut self, pair: &Pair, id: ChannelId) -> Step {
        let queue = |side: usize, id: Option<ChannelId>| {
            id.and_then(|id| self.sides[side].queues.get(&id).cloned()).unwrap_or_default()
        };
        let (own, its) = (queue(0, Some(id)), queue(1, pair.channels[id]));
        for token in own.tokens.iter().take(16) {
            let Some(other) = its.element(&mut self.terms, token.guard, token.position) else { continue };
            let [wanted, given] =
                [token.element, other].map(|it| pair.original.scalars(&mut self.terms, token.ty, it));
            wanted?.into_iter().zip(given?).for_each(|(own, its)| self.add_difference(token.guard, own, its));
        }
        self.add_difference(Term::ONE, own.sent, its.sent);
        Ok(())
    }

    /// The questions that may show a difference. Each holds if any of its truths does.
    pub fn questions(&mut self) -> Vec<Vec<Term>> {
        let (count, mut all) = (self.differences.len(), Vec::new());
        for (_, &differs) in
            self.differences.iter().enumerate().filter(|(at, _)| at + 1 < RESULTS || at + 1 == count)
        {
            all.push(vec![self.terms.and(differs, self.port_ends)]);
        }
        if count > RESULTS {
            let rest = self.differences.iter().take(MOST_CONDITIONS / 8);
            all.push(rest.map(|&differs| self.terms.and(differs, self.port_ends)).collect());
        }
        let own = self.sides[1]
            .conditions
            .iter()
            .filter(|it| !self.assumptions.contains(it))
            .take(MOST_CONDITIONS / 8);
        all.push(own.map(|&(guard, condition)| self.terms.unless(guard, condition)).collect());
        all
    }

    /// The question whether a side can reach any of these coverage counters.
    pub fn reaching(&self, side: usize, counters: &[usize]) -> Vec<Term> {
        counters
            .iter()
            .filter_map(|counter| self.sides[side].reached.get(counter))
            .flatten()
            .copied()
            .take(16)
            .collect()
    }

    /// The question whether the original can reach these counters in each of several iterations. It is empty
    /// if that was asked before.
    pub fn reaching_again(&mut self, counters: &[usize]) -> Vec<Term> {
        let guards = self.reaching(0, counters);
        let all = guards.iter().fold(Term::ONE, |all, &guard| self.terms.and(all, guard));
        let is_new = guards.len() > 1 && !self.repeated.contains(&all);
        self.repeated.push(all);
        is_new.then_some(all).into_iter().collect()
    }

    /// An input on which the original is defined, and on which one of these truths holds.
    pub fn solve(&mut self, question: &[Term]) -> Option<Solution> {
        let wanted: Vec<_> = question.iter().filter(|&&it| it != Term::ZERO).map(|&it| (it, true)).collect();
        (!wanted.is_empty() && !self.terms.is_exhausted()).then_some(())?;
        let is_related = |&&(guard, condition): &&(Term, Term)| {
            guard == Term::ONE || question.iter().any(|&it| self.terms.may_be_related(it, condition))
        };
        let assumptions: Vec<_> = self.assumptions.iter().filter(is_related).take(MOST_CONDITIONS).collect();
        let mut query = Query::new(&mut self.terms, EFFORT);
        query.data = self.buffers.iter().chain(self.sides[0].feeds.values()).copied().collect();
        query.require(&wanted);
        assumptions
            .into_iter()
            .for_each(|&(guard, condition)| query.require(&[(condition, true), (guard, false)]));
        query.solve()?.then_some(())?;
        let (mut pieces, mut solution) = (query.inputs(), Solution::default());
        pieces.values_mut().for_each(|own| own.retain(|&(at, ..)| at <= BUFFER_BYTES as u64));
        for (pair, arrays) in self.arguments.iter().enumerate() {
            let found =
                arrays.iter().enumerate().filter_map(|(at, array)| Some(((pair, at), pieces.remove(array)?)));
            solution.arguments.extend(found);
        }
        solution
            .feeds
            .extend(self.sides[0].feeds.iter().filter_map(|(&id, feed)| Some((id, pieces.remove(feed)?))));
        Some(solution)
    }
}
