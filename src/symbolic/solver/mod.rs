//! Asks a SAT solver whether truths can hold together.
//!
//! A query looks only so far into its terms, and takes what lies beyond for any word in its range. So "no"
//! is always right, and "yes" only if the query was whole.

mod circuit;
mod floats;

use std::collections::{BTreeMap, VecDeque};

use circuit::{Bit, Circuit, FALSE, TRUE, constant};
use rustc_hash::FxHashMap;

use super::term::{ALIGNMENT, Kind, Node, Range, Term, Terms};
use crate::limits::deep;

/// What a gate and a conflict cost, and what it costs to start the solver, in the unit of [`Terms::spend`].
const GATE_WORK: u64 = 8;
const CONFLICT_WORK: u64 = 250;
const START_WORK: u64 = 1_500;
/// The entries of the largest table whose contents a query knows.
const MOST_ENTRIES: usize = 256;

/// How far a query goes.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The nodes that it looks into, for each truth.
    pub nodes: usize,
    /// Whether it knows products and divisions of two unknowns, and not only that they are functions.
    pub multiplies: bool,
    /// Whether it is for a solution: it then knows floating-point arithmetic, and tells where its loads are.
    pub is_exact: bool,
    /// Of two calls of one function, how many pairs are told that equal operands give equal results.
    pub pairs: usize,
    pub gates: u64,
    pub conflicts: u64,
}

pub struct Query<'t> {
    terms: &'t mut Terms,
    effort: Effort,
    circuit: Circuit,
    /// The terms that have been looked into, each with the term that says what it means.
    opened: FxHashMap<Term, Term>,
    /// The loads and calls that have been met, and whose values are left to the solver.
    calls: Vec<Term>,
    /// The lowest bits of each term, as many as were needed.
    bits: FxHashMap<Term, Vec<Bit>>,
    /// In each, one truth must have the value beside it.
    clauses: Vec<Vec<(Term, bool)>>,
    /// Two words that must differ.
    difference: Option<[Term; 2]>,
    /// The arrays whose contents are tried at their edges first.
    pub data: Vec<Term>,
    /// Whether more effort would add nothing to it.
    pub is_whole: bool,
}

impl<'t> Query<'t> {
    pub fn new(terms: &'t mut Terms, effort: Effort) -> Self {
        let (opened, calls, bits, clauses) = Default::default();
        Self {
            terms,
            effort,
            circuit: Circuit::new(),
            opened,
            calls,
            bits,
            clauses,
            difference: None,
            data: Vec::new(),
            is_whole: true,
        }
    }

    /// Requires one of these truths to have the value beside it.
    pub fn require(&mut self, clause: &[(Term, bool)]) {
        clause.iter().for_each(|&(truth, _)| self.open(truth));
        self.clauses.push(clause.to_vec());
    }

    /// Requires two words to differ. It looks into the parts that only one of them has, and into the newest `shared` others.
    pub fn require_difference(&mut self, words: [Term; 2], mut shared: usize) {
        const BOTH: u8 = 3;
        // A term is newer than its operands, so all that lead to one come before it.
        let (mut pending, mut left) = (BTreeMap::from([(words[0], 1), (words[1], 2)]), self.effort.nodes);
        while let Some((term, sides)) = pending.pop_last() {
            let allowance = if sides == BOTH { &mut shared } else { &mut left };
            for part in self.look_into(term, allowance) {
                *pending.entry(part).or_default() |= sides;
            }
        }
        self.difference = Some(words);
    }

    /// Looks into `root`, breadth first.
    fn open(&mut self, root: Term) {
        let (mut pending, mut left) = (VecDeque::from([root]), self.effort.nodes);
        while let Some(term) = pending.pop_front() {
            pending.extend(self.look_into(term, &mut left));
        }
    }

    /// Gives what `term` is made of, unless that is known already or no nodes are `left`.
    fn look_into(&mut self, term: Term, left: &mut usize) -> Vec<Term> {
        if self.opened.contains_key(&term) || self.terms.is_array(term) {
            return Vec::new();
        }
        let Node { kind, operands } = self.terms.node(term);
        if !matches!(kind, Kind::Decision | Kind::Constant(_) | Kind::Variable(_) | Kind::Address(_)) {
            if *left == 0 || self.terms.is_exhausted() {
                self.is_whole = false;
                return Vec::new();
            }
            *left -= 1;
        }
        let meaning = match kind {
            Kind::Load(_) => self.terms.expand_load(term, MOST_ENTRIES),
            Kind::Apply(..) => self.effort.is_exact.then(|| floats::expand(self.terms, term)).flatten(),
            Kind::Product | Kind::Multiply | Kind::Quotient { .. } | Kind::Remainder { .. }
                if !self.effort.multiplies && self.terms.value(operands[1]).is_none() =>
            {
                self.is_whole = false;
                None
            }
            _ => Some(term),
        };
        self.terms.spend(1);
        self.opened.insert(term, meaning.unwrap_or(term));
        self.calls.extend(meaning.is_none().then_some(term));
        meaning.filter(|&meaning| meaning != term).map_or(operands.into(), |meaning| vec![meaning])
    }

    /// Whether all that is required can hold. None if that is not known within the effort.
    pub fn solve(&mut self) -> Option<bool> {
        let before = self.circuit.size();
        for &call in &self.calls.clone() {
            self.opened.remove(&call);
        }
        for clause in std::mem::take(&mut self.clauses) {
            let bits: Vec<_> = clause
                .into_iter()
                .map(|(truth, value)| self.bits(truth, 1)[0] * if value { 1 } else { -1 })
                .collect();
            self.circuit.require(&bits);
        }
        if let Some([a, b]) = self.difference.take() {
            let is_equal = self.equal(a, b);
            self.circuit.require(&[-is_equal]);
        }
        self.share_bytes();
        self.relate_calls();
        self.terms.spend((self.circuit.size() - before) * GATE_WORK + START_WORK);
        if self.circuit.size() > self.effort.gates {
            return None;
        }
        if !self.effort.is_exact && self.circuit.holds_by_chance() || self.holds_at_an_edge() {
            return Some(true);
        }
        // The solver does not tell how many conflicts it has had, so it is given them in portions.
        let (mut portion, mut left) = (50, self.effort.conflicts);
        while left > 0 && !self.terms.is_exhausted() {
            if let Some(answer) = self.circuit.solve(&[], portion.min(left)) {
                return Some(answer);
            }
            self.terms.spend(portion.min(left) * CONFLICT_WORK);
            (left, portion) = (left.saturating_sub(portion), portion * 3);
        }
        None
    }

    /// Tries the lowest and the highest numbers as data, which a solver is slow to find through a product.
    fn holds_at_an_edge(&mut self) -> bool {
        let is_data = |call: &&Term| self.data.contains(&self.terms.node(**call).operands[0]);
        let words: Vec<_> =
            self.calls.iter().filter(is_data).filter_map(|call| self.bits.get(call)).collect();
        let signs = [[1, -1], [-1, 1], [1, 1]].into_iter().filter(|_| !words.is_empty());
        signs.into_iter().any(|[top, rest]| {
            let bits = words.iter().flat_map(|word| {
                (1..).zip(*word).map(|(at, bit)| bit * if at == word.len() { top } else { rest })
            });
            self.circuit.solve(&bits.collect::<Vec<_>>(), 50) == Some(true)
        })
    }

    /// Says that loads of any sizes from one place have the same bytes there.
    fn share_bytes(&mut self) {
        let mut bytes = FxHashMap::default();
        for call in &self.calls {
            let (Node { kind: Kind::Load(_), operands: [array, at, _] }, Some(bits)) =
                (self.terms.node(*call), self.bits.get(call))
            else {
                continue;
            };
            let (base, offset) = self.terms.split(at);
            for (position, own) in (0..).zip(bits.chunks(8)) {
                let first = *bytes.entry((array, base, offset.wrapping_add(position))).or_insert(own);
                let is_equal = self.circuit.equal(first, own);
                self.circuit.require(&[is_equal]);
            }
        }
    }

    /// Says that a function gives equal results for equal operands.
    fn relate_calls(&mut self) {
        let (calls, mut left) = (self.calls.clone(), self.effort.pairs);
        let mut by_function: FxHashMap<_, Vec<Term>> = FxHashMap::default();
        for call in calls {
            let Node { kind, operands } = self.terms.node(call);
            let is_load = matches!(kind, Kind::Load(_));
            let earlier = by_function.entry((kind, is_load.then_some(operands[0]))).or_default();
            for &other in earlier.iter() {
                let its = self.terms.node(other).operands;
                let [(base, offset), (its_base, its_offset)] =
                    [operands[1], its[1]].map(|it| self.terms.split(it));
                self.terms.spend(1);
                if base == its_base && offset != its_offset {
                    continue;
                } else if left == 0 {
                    self.is_whole = false;
                    return;
                }
                left -= 1;
                let mut clause = vec![self.equal(call, other)];
                clause.extend(
                    (0..3).filter(|&at| operands[at] != its[at]).map(|at| -self.equal(operands[at], its[at])),
                );
                self.circuit.require(&clause);
            }
            earlier.push(call);
        }
    }

    /// In the solution that was just found, what is loaded from each array: its position, size and value.
    pub fn inputs(&self) -> FxHashMap<Term, Vec<(u64, u8, u64)>> {
        let value =
            |term: Term| Some(self.circuit.value(&self.extended(term, self.bits.get(&term)?.clone(), 64)));
        let mut all: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &call in &self.calls {
            if let Node { kind: Kind::Load(size), operands: [array, at, _] } = self.terms.node(call) {
                all.entry(array)
                    .or_default()
                    .extend(value(at).zip(value(call)).map(|(at, value)| (at, size, value)));
            }
        }
        all
    }

    fn extended(&self, term: Term, mut bits: Vec<Bit>, width: usize) -> Vec<Bit> {
        let is_natural = self.terms.range(term).is_natural();
        let fill = bits.last().copied().filter(|_| !is_natural).unwrap_or(FALSE);
        bits.resize(width, fill);
        bits
    }

    /// The lowest `width` bits of a word.
    fn bits(&mut self, term: Term, width: usize) -> Vec<Bit> {
        let needed = width.min(self.terms.range(term).bits() as usize);
        if self.bits.get(&term).is_none_or(|known| known.len() < needed) {
            let bits = match self.opened.get(&term).copied() {
                _ if self.circuit.size() > self.effort.gates => vec![FALSE; needed],
                Some(meaning) if meaning != term => deep(|| self.bits(meaning, needed)),
                Some(_) => deep(|| self.build(term, needed)),
                None => self.unknown(term),
            };
            self.bits.insert(term, bits);
        }
        self.extended(term, self.bits[&term].clone(), width)
    }

    /// Any word in the range of `term`, with all its bits.
    fn unknown(&mut self, term: Term) -> Vec<Bit> {
        let (range, kind) = (self.terms.range(term), self.terms.kind(term));
        let (width, signed) = (range.bits() as usize, !range.is_natural());
        let mut bits = match kind {
            Kind::Constant(word) => return constant(word, width),
            _ => (0..width).map(|_| self.circuit.input()).collect::<Vec<_>>(),
        };
        if matches!(kind, Kind::Address(_)) {
            bits[..ALIGNMENT.ilog2() as usize].fill(FALSE);
        } else if range != Range::of_bits(width as u32, signed) {
            let [low, high] = [range.low, range.high].map(|bound| constant(bound as u64, width));
            let outside = [self.circuit.less(&bits, &low, signed), self.circuit.less(&high, &bits, signed)];
            outside.into_iter().for_each(|bit| self.circuit.require(&[-bit]));
        }
        if let Node { kind: Kind::Load(_), operands: [_, at, _] } = self.terms.node(term)
            && self.effort.is_exact
        {
            self.bits(at, 64);
        }
        bits
    }

    /// Two words in as few bits as hold both, and whether the top one is a sign.
    fn both(&mut self, a: Term, b: Term) -> (Vec<Bit>, Vec<Bit>, bool) {
        let range = self.terms.range(a).union(self.terms.range(b));
        let width = range.bits().max(1) as usize;
        (self.bits(a, width), self.bits(b, width), !range.is_natural())
    }

    fn equal(&mut self, a: Term, b: Term) -> Bit {
        let (a, b, _) = self.both(a, b);
        self.circuit.equal(&a, &b)
    }

    fn build(&mut self, term: Term, width: usize) -> Vec<Bit> {
        let Node { kind, operands: [a, b, c] } = self.terms.node(term);
        match kind {
            Kind::Field { low, bits, signed } => {
                let mut field = self.bits(a, usize::from(low) + width.min(bits.into())).split_off(low.into());
                field.resize(width, field.last().copied().filter(|_| signed).unwrap_or(FALSE));
                field
            }
            Kind::ShiftLeft => {
                let (mut bits, count) = (self.bits(a, width), self.bits(b, 6));
                bits.reverse();
                self.circuit.shift_down(bits, &count, FALSE).into_iter().rev().collect()
            }
            Kind::ShiftRight { signed } => {
                let own =
                    if signed { (self.terms.range(a).bits() as usize + 1).clamp(width, 64) } else { 64 };
                let (bits, count) = (self.bits(a, own), self.bits(b, 6));
                let fill = if signed { bits[own - 1] } else { FALSE };
                self.circuit.shift_down(bits, &count, fill)[..width].to_vec()
            }
            Kind::Quotient { signed } | Kind::Remainder { signed } => {
                let mut bits = self.divide(a, b, signed, matches!(kind, Kind::Quotient { .. }));
                bits.resize(width, bits.last().copied().filter(|_| signed).unwrap_or(FALSE));
                bits
            }
            Kind::Equal => vec![self.equal(a, b)],
            Kind::Less { signed } => {
                let (a, b, has_sign) = self.both(a, b);
                vec![self.circuit.less(&a, &b, signed && has_sign)]
            }
            Kind::Decision | Kind::Choice => {
                let (test, then, otherwise) = (self.bits(a, 1)[0], self.bits(b, width), self.bits(c, width));
                self.circuit.choose_word(test, &then, &otherwise)
            }
            Kind::Constant(_) | Kind::Variable(_) | Kind::Address(_) => self.unknown(term),
            _ => {
                let (a, b) = (self.bits(a, width), self.bits(b, width));
                self.combine(kind, &a, &b)
            }
        }
    }

    /// The operations whose low bits need only the low bits of their operands.
    fn combine(&mut self, kind: Kind, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        let circuit = &mut self.circuit;
        let gate = match kind {
            Kind::Plus(word) => return circuit.add(a, &constant(word, a.len())),
            Kind::Scaled(word) => {
                let product = circuit.multiply(a, &constant((word as i64).unsigned_abs(), a.len()));
                return if (word as i64) < 0 {
                    circuit.subtract(b, &product)
                } else {
                    circuit.add(b, &product)
                };
            }
            Kind::Product | Kind::Multiply => return circuit.multiply(a, b),
            Kind::And => Circuit::and,
            Kind::Or => Circuit::or,
            Kind::Xor => Circuit::xor,
            other => unreachable!("{other:?} is no word, or is left to the solver"),
        };
        a.iter().zip(b).map(|(&a, &b)| gate(circuit, a, b)).collect()
    }

    fn divide(&mut self, a: Term, b: Term, signed: bool, wants_quotient: bool) -> Vec<Bit> {
        let range = self.terms.range(a).union(self.terms.range(b));
        // One more bit holds the lowest number divided by -1.
        let width = if signed || range.is_natural() { (range.bits() as usize + 1).min(64) } else { 64 };
        let (a, b) = (self.bits(a, width), self.bits(b, width));
        let [a_sign, b_sign] = [&a, &b].map(|bits| if signed { bits[width - 1] } else { -TRUE });
        let (a, b) = (self.circuit.negate_if(a_sign, &a), self.circuit.negate_if(b_sign, &b));
        let [quotient, remainder] = self.circuit.divide(&a, &b);
        let (bits, sign) =
            if wants_quotient { (quotient, self.circuit.xor(a_sign, b_sign)) } else { (remainder, a_sign) };
        self.circuit.negate_if(sign, &bits)
    }
}
