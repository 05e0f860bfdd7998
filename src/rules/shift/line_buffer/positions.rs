//! The positions that an index reaches, as polynomials in the user's macros.

use super::conditions::Conditions;
use super::family::{Access, Family};
use crate::dialect::Design;
use crate::facts::{Atom, FrameId, LoopId, MOST_COUNTED, Poly, Trace};
use crate::sema::{ExprId, Scope, StmtId, VarId};

/// The row of an array whose taps differ from row to row. It is a parameter of the port's macros.
pub const ROW: Atom = Atom::Symbol("(row)");
/// An index that reaches more separate stretches than this counts as known only at run time.
const MOST_INTERVALS: usize = 20_000;

pub trait Position {
    /// Its value with the macros as they are now, in row 0.
    fn now(&self) -> i64;
    fn has_row(&self) -> bool;
    /// Whether it is made of macros and the row alone.
    fn is_closed(&self) -> bool;
}

impl Position for Poly {
    fn now(&self) -> i64 {
        self.value(&|_| Some(0)).unwrap_or(0)
    }

    fn has_row(&self) -> bool {
        self.all_atoms().any(|atom| *atom == ROW)
    }

    fn is_closed(&self) -> bool {
        self.atoms().all(|atom| matches!(atom, Atom::Macro(_)) || *atom == ROW)
    }
}

/// The positions from `from` up to `to`, which is not one of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interval {
    pub from: Poly,
    pub to: Poly,
}

impl Interval {
    pub fn at(position: &Poly) -> Self {
        Self { from: position.clone(), to: position + 1 }
    }

    pub fn length(&self) -> Poly {
        &self.to - &self.from
    }

    /// All that it covers while `iteration` counts up to `trips`.
    pub fn swept(&self, iteration: &Atom, trips: &Poly, rises: bool) -> Self {
        let (first, last) = (Poly::default(), trips + -1);
        let [low, high] = if rises { [first, last] } else { [last, first] };
        Self { from: self.from.with(iteration, &low), to: self.to.with(iteration, &high) }
    }
}

/// What an index reaches, and the loops that take it there.
#[derive(Default)]
pub struct Reach {
    pub intervals: Vec<Interval>,
    pub loops: Vec<StmtId>,
}

/// The function that declares an array, or one call that it leads to.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub array: VarId,
    pub trace: &'a Trace,
    pub frame: FrameId,
}

pub struct Positions<'a> {
    pub design: &'a Design,
    pub family: &'a Family,
    /// One for each array of the family: that of the function that declares it.
    pub traces: &'a [Trace],
    pub conditions: Conditions,
}

impl<'a> Positions<'a> {
    pub fn declaring(&self, array: VarId) -> Context<'a> {
        let position = self.family.arrays.iter().position(|&it| it == array).expect("it is of the family");
        Context { array, trace: &self.traces[position], frame: Trace::ROOT }
    }

    /// Each way in which execution comes to an access.
    pub fn contexts(&self, access: &Access) -> Vec<Context<'a>> {
        if self.family.arrays.contains(&access.var) {
            return vec![self.declaring(access.var)];
        }
        let roots = self.family.arrays.iter().map(|&array| self.declaring(array));
        let all = roots.flat_map(|root| root.trace.frames.ids().map(move |frame| Context { frame, ..root }));
        let is_own = |it: &Context| {
            it.frame == Trace::ROOT
                || self.design[it.array].scope != Scope::Block(it.trace.frames[it.frame].function)
        };
        all.filter(|it| it.trace.object(it.frame, access.name) == Some(it.array) && is_own(it)).collect()
    }

    /// `poly` with each operation on constants replaced by its value. The macros in those are fixed from now on.
    fn settled(&mut self, poly: &Poly) -> Poly {
        poly.rewritten(&mut |atom| {
            let is_constant =
                matches!(atom, Atom::Operation(_)) && Poly::from(atom.clone()).value(&|_| None).is_some();
            is_constant.then(|| self.conditions.fix(&atom.clone().into()).into())
        })
    }

    pub fn value(&mut self, context: Context, expr: ExprId) -> Option<Poly> {
        Some(self.settled(context.trace.value(context.frame, expr)?))
    }

    pub fn constant(&mut self, context: Context, expr: ExprId) -> Option<Poly> {
        self.value(context, expr).filter(Poly::is_closed)
    }

    /// How often a loop runs, if that is a constant.
    pub fn trips(&mut self, context: Context, id: LoopId) -> Option<Poly> {
        Some(self.settled(context.trace.loops[id].trips.as_ref()?)).filter(Poly::is_closed)
    }

    /// The subscript of an access in `dimension`, counted from the start of the array.
    pub fn subscript(&mut self, context: Context, access: &Access, dimension: usize) -> Option<Poly> {
        let moved = match self.design.types.pointee(self.design[access.var].ty).filter(|_| dimension == 0) {
            Some(element) => {
                self.value(context, access.name)?.divided_by(self.design.types.size(element) as i64)?
            }
            None => 0.into(),
        };
        Some(&moved + &self.value(context, access.indexes[dimension])?)
    }

    /// The positions that `index` takes, with some iterations `bound` to values. Holes up to `grain` are counted in.
    pub fn reach(
        &mut self,
        trace: &Trace,
        index: &Poly,
        grain: i64,
        bound: Vec<(Atom, Poly)>,
    ) -> Option<Reach> {
        let mut loops = trace.loops_behind([index]);
        loops.retain(|&id| bound.iter().all(|(atom, _)| *atom != trace.iteration(id)));
        let mut reach =
            Reach { intervals: Vec::new(), loops: loops.iter().map(|&it| trace.loops[it].stmt).collect() };
        let mut pending = vec![(Interval::at(index), &loops[..], bound)];
        for _ in 0..2 * MOST_INTERVALS {
            let Some((Interval { from, to }, loops, bound)) = pending.pop() else { return Some(reach) };
            let substituted =
                |poly: &Poly| bound.iter().fold(poly.clone(), |it, (atom, value)| it.with(atom, value));
            let [from, to] = [from, to].map(|end| self.settled(&substituted(&end)));
            let Some((&id, inner)) = loops.split_first() else {
                reach.intervals.push(from.is_closed().then_some(Interval { from, to })?);
                continue;
            };
            let (iteration, looped) = (trace.iteration(id), &trace.loops[id]);
            let is_constant = |poly: &Poly| poly.is_closed() && !poly.has_row();
            let trips =
                looped.trips.as_ref().map(|trips| self.settled(&substituted(trips))).filter(is_constant);
            let counts =
                inner.iter().map(|&it| trace.loops[it].trips.as_ref().unwrap_or(&trace.loops[it].condition));
            let is_even = |slope: &Poly| is_constant(slope) && slope.now().saturating_abs() <= grain;
            let slope =
                from.slope(&iteration).filter(is_even).filter(|_| !trace.loops_behind(counts).contains(&id));
            if let Some((slope, trips)) = slope.zip(trips.filter(|trips| trips.now() > 0)) {
                let rises = slope.now() >= 0;
                self.conditions.at_most(&Poly::default(), &(&slope * if rises { 1 } else { -1 }));
                pending.push((Interval { from, to }.swept(&iteration, &trips, rises), inner, bound));
                continue;
            }
            // Each iteration is taken by itself, so their number may not change.
            self.conditions.fix(&substituted(looped.trips.as_ref().unwrap_or(&looped.condition)));
            let known = |atom: &Atom| bound.iter().find(|(known, _)| known == atom)?.1.constant();
            let count = trace.trip_count(id, &known).filter(|&count| count <= MOST_COUNTED as u64)?;
            pending.extend((0..count as i64).rev().map(|at| {
                let bound = [&bound[..], &[(iteration.clone(), at.into())]].concat();
                (Interval { from: from.clone(), to: to.clone() }, inner, bound)
            }));
        }
        None
    }
}
