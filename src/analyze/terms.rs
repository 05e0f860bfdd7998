//! Integers as polynomials in what only a run can tell: arguments, IDs and the numbers of iterations.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::arena::{Arena, handle};
use crate::limits::deep;
use crate::sema::{BinaryOp, Scalar, VarId, WorkItemQuery};

handle! {
    /// Equal handles are equal values.
    AtomId
}
handle! {
    /// A loop of one kernel. A loop in a helper has a handle for each call.
    LoopId
}

/// A larger polynomial, or a larger nest of operations, counts as unknown.
const MOST_TERMS: usize = 24;
const MOST_FACTORS: usize = 4;
const MOST_WEIGHT: u32 = 400;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    Argument(VarId),
    Query(WorkItemQuery, u8),
    /// How many iterations came before this one.
    Iteration(LoopId),
    /// A counter that does not move evenly, with its value in each iteration.
    Listed(LoopId, Vec<i64>),
    /// On operands of this type.
    Operation(BinaryOp, Scalar, Sum, Sum),
    Choice(Sum, Sum, Sum),
    /// Equal to no other atom.
    Unknown(usize),
}

/// What a value changes with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// A bit for each loop around it, the outermost first.
    pub loops: u64,
    pub work_item: bool,
    /// Whether it comes from memory or a channel.
    pub data: bool,
}

impl Inputs {
    pub fn of_loop(depth: usize) -> Self {
        Self { loops: 1 << depth.min(63), ..Self::default() }
    }

    /// The loop at `depth` and all inside it.
    pub fn of_loops_from(depth: usize) -> Self {
        Self { loops: !0 << depth.min(63), ..Self::default() }
    }

    pub fn with(self, other: Inputs) -> Self {
        Self {
            loops: self.loops | other.loops,
            work_item: self.work_item || other.work_item,
            data: self.data || other.data,
        }
    }

    pub fn meets(self, other: Inputs) -> bool {
        self.loops & other.loops != 0 || (self.work_item && other.work_item)
    }
}

/// Products of atoms, each with a factor that is not zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum(BTreeMap<Vec<AtomId>, i64>);

impl From<i64> for Sum {
    fn from(value: i64) -> Self {
        Sum((value != 0).then_some((Vec::new(), value)).into_iter().collect())
    }
}

impl Sum {
    pub fn constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// `self + times * other`
    pub fn plus(&self, other: &Sum, times: i64) -> Sum {
        let mut sum = self.clone();
        for (atoms, factor) in &other.0 {
            let total = sum.0.entry(atoms.clone()).or_default();
            *total = total.wrapping_add(factor.wrapping_mul(times));
        }
        sum.0.retain(|_, factor| *factor != 0);
        sum
    }

    pub fn times(&self, other: &Sum) -> Sum {
        self.0.iter().fold(Sum::default(), |sum, (own, &factor)| {
            let products = other.0.iter().map(|(atoms, &factor)| {
                let mut all = [&own[..], atoms].concat();
                all.sort();
                (all, factor)
            });
            sum.plus(&Sum(products.collect()), factor)
        })
    }

    /// The whole number that `unit` must be multiplied by to give this.
    pub fn quotient(&self, unit: &Sum) -> Option<i64> {
        let (atoms, &factor) = unit.0.first_key_value()?;
        let times = self.0.get(atoms).copied().unwrap_or(0).checked_div(factor)?;
        self.plus(unit, times.wrapping_neg()).is_zero().then_some(times)
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> + '_ {
        self.0.keys().flatten().copied()
    }
}

/// The values of atoms, where they are known.
pub type Known<'a> = &'a dyn Fn(&Atom) -> Option<i64>;

/// The atoms of one kernel.
#[derive(Debug, Default)]
pub struct Terms {
    /// Each with its inputs, and the number of atoms that it is made of.
    atoms: Arena<AtomId, (Atom, Inputs, u32)>,
    ids: FxHashMap<Atom, AtomId>,
}

impl Terms {
    pub fn atom(&self, id: AtomId) -> &Atom {
        &self.atoms[id].0
    }

    /// The atom that `sum` consists of, if it is no more than that.
    pub fn as_atom(&self, sum: &Sum) -> Option<&Atom> {
        let (atoms, &factor) = sum.0.first_key_value().filter(|_| sum.0.len() == 1)?;
        (atoms.len() == 1 && factor == 1).then(|| self.atom(atoms[0]))
    }

    pub fn leaf(&mut self, atom: Atom, inputs: Inputs) -> Sum {
        self.intern(atom, inputs, 1)
    }

    fn intern(&mut self, atom: Atom, inputs: Inputs, weight: u32) -> Sum {
        let id = *self.ids.entry(atom.clone()).or_insert_with(|| self.atoms.push((atom, inputs, weight)));
        Sum([(vec![id], 1)].into())
    }

    pub fn unknown(&mut self, inputs: Inputs) -> Sum {
        let id = self.atoms.push((Atom::Unknown(self.atoms.len()), inputs, 1));
        Sum([(vec![id], 1)].into())
    }

    pub fn inputs(&self, sum: &Sum) -> Inputs {
        sum.atoms().fold(Inputs::default(), |all, id| all.with(self.atoms[id].1))
    }

    fn compound(&mut self, parts: &[&Sum], atom: Atom) -> Sum {
        let inputs = parts.iter().fold(Inputs::default(), |all, part| all.with(self.inputs(part)));
        let weight = 1 + parts.iter().flat_map(|part| part.atoms()).map(|id| self.atoms[id].2).sum::<u32>();
        if weight > MOST_WEIGHT { self.unknown(inputs) } else { self.intern(atom, inputs, weight) }
    }

    /// `sum`, or an unknown in its place if it has grown too large.
    pub fn bounded(&mut self, sum: Sum) -> Sum {
        let is_small = sum.0.len() <= MOST_TERMS && sum.0.keys().all(|atoms| atoms.len() <= MOST_FACTORS);
        if is_small { sum } else { self.unknown(self.inputs(&sum)) }
    }

    /// Sums and products are taken not to wrap.
    pub fn operation(&mut self, op: BinaryOp, scalar: Scalar, a: &Sum, b: &Sum) -> Sum {
        let sum = match (op, a.constant(), b.constant()) {
            (BinaryOp::Add, ..) => a.plus(b, 1),
            (BinaryOp::Subtract, ..) => a.plus(b, -1),
            (BinaryOp::Multiply, ..) => a.times(b),
            (BinaryOp::ShiftLeft, None, Some(count @ 0..31)) => a.times(&(1 << count).into()),
            (BinaryOp::And, Some(0), _) | (BinaryOp::And, _, Some(0)) => 0.into(),
            (_, Some(a), Some(b)) => apply(op, scalar, a, b).unwrap_or(0).into(),
            _ => self.compound(&[a, b], Atom::Operation(op, scalar, a.clone(), b.clone())),
        };
        self.bounded(sum)
    }

    pub fn choice(&mut self, condition: &Sum, then: &Sum, otherwise: &Sum) -> Sum {
        match condition.constant() {
            Some(0) => otherwise.clone(),
            None if then != otherwise => {
                let atom = Atom::Choice(condition.clone(), then.clone(), otherwise.clone());
                self.compound(&[condition, then, otherwise], atom)
            }
            _ => then.clone(),
        }
    }

    pub fn value(&self, sum: &Sum, known: Known) -> Option<i64> {
        sum.0.iter().try_fold(0i64, |total, (atoms, &factor)| {
            let times = |product: i64, &id| Some(product.wrapping_mul(self.value_of(self.atom(id), known)?));
            Some(total.wrapping_add(atoms.iter().try_fold(factor, times)?))
        })
    }

    fn value_of(&self, atom: &Atom, known: Known) -> Option<i64> {
        let value = |sum| deep(|| self.value(sum, known));
        match atom {
            Atom::Listed(id, values) => values.get(known(&Atom::Iteration(*id))? as usize).copied(),
            Atom::Operation(op, scalar, a, b) => match (op, value(a), value(b)) {
                (BinaryOp::And, Some(0), _) | (BinaryOp::And, _, Some(0)) => Some(0),
                (BinaryOp::Or, Some(one), _) | (BinaryOp::Or, _, Some(one)) if one != 0 => Some(1),
                (_, a, b) => apply(*op, *scalar, a?, b?),
            },
            Atom::Choice(condition, then, otherwise) => {
                value(if value(condition)? != 0 { then } else { otherwise })
            }
            _ => known(atom),
        }
    }

    /// How much `sum` grows with each step of the atoms that are `moving`. None unless that is even,
    /// and no other atom changes along `axis`.
    pub fn stride(&self, sum: &Sum, axis: Inputs, moving: impl Fn(&Atom) -> bool) -> Option<Sum> {
        let mut stride = Sum::default();
        for (atoms, &factor) in &sum.0 {
            let (moved, rest): (Vec<_>, Vec<_>) = atoms.iter().partition(|&&id| self.atoms[id].1.meets(axis));
            match moved[..] {
                [] => {}
                [one] if moving(self.atom(one)) => stride = stride.plus(&Sum([(rest, factor)].into()), 1),
                _ => return None,
            }
        }
        Some(stride)
    }

    /// The terms of `sum` that do not change along `axis`.
    pub fn rest(&self, sum: &Sum, axis: Inputs) -> Sum {
        let mut rest = sum.clone();
        rest.0.retain(|atoms, _| atoms.iter().all(|&id| !self.atoms[id].1.meets(axis)));
        rest
    }

    /// The terms of `sum` that have no atom which is `unwanted`.
    pub fn without(&self, sum: &Sum, unwanted: impl Fn(&Atom) -> bool) -> Sum {
        let mut rest = sum.clone();
        rest.0.retain(|atoms, _| !atoms.iter().any(|&id| unwanted(self.atom(id))));
        rest
    }

    /// A text by which the sums of different kernels can be compared. All arguments read alike.
    /// None if the sum has an unknown.
    pub fn signature(&self, sum: &Sum) -> Option<String> {
        let inner = |sum| deep(|| self.signature(sum));
        let name = |&id: &AtomId| {
            Some(match self.atom(id) {
                Atom::Argument(_) => "argument".into(),
                Atom::Query(query, axis) => format!("{query:?}{axis}"),
                Atom::Iteration(_) => format!("iteration{}", self.atoms[id].1.loops),
                Atom::Listed(_, values) => format!("{values:?}"),
                Atom::Operation(op, _, a, b) => format!("({} {} {})", inner(a)?, op.spelling(), inner(b)?),
                Atom::Choice(a, b, c) => format!("({} ? {} : {})", inner(a)?, inner(b)?, inner(c)?),
                Atom::Unknown(_) => return None,
            })
        };
        let mut terms = Vec::new();
        for (atoms, factor) in &sum.0 {
            let mut names = atoms.iter().map(name).collect::<Option<Vec<_>>>()?;
            names.sort();
            terms.push(format!("{factor} {}", names.join(" ")));
        }
        terms.sort();
        Some(terms.join(" + "))
    }
}

fn apply(op: BinaryOp, scalar: Scalar, a: i64, b: i64) -> Option<i64> {
    Some(scalar.wrap(op.on_integers(scalar, scalar.wrap(a), scalar.wrap(b))?))
}
