//! What is known of a program without running it. Each fact is worked out when it is first asked
//! for, and kept in the [`Design`].
//!
//! Uses, pointers and effects hold wherever execution is. A [`Trace`] follows execution through one
//! function and its calls, and gives each integer as a [`Poly`].

mod atom;
mod cases;
mod dependence;
mod effects;
mod flow;
mod formula;
mod hardware;
mod inequalities;
mod macros;
mod pointers;
mod poly;
mod shifts;
mod trace;
mod uses;

use std::sync::OnceLock;

pub use atom::{Atom, Known, MacroName, Operation, Operator, Variance};
pub use dependence::Distance;
pub use effects::Effects;
pub use flow::Between;
pub use inequalities::project;
pub use macros::{MacroNames, macros_defined_in};
pub use poly::{Poly, gcd};
pub use shifts::{Shift, ShiftRegister};
pub use trace::*;
pub use uses::Use;

use crate::arena::Handle;
use crate::dialect::Design;
use crate::sema::{CountedLoop, ExprId, FunctionId, StmtId, VarId};

/// The way to ask a design what is known of it.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub design: &'a Design,
    cache: &'a Cache,
}

/// The answers so far.
#[derive(Debug, Default)]
pub struct Cache {
    mentions: OnceLock<uses::Mentions>,
    origins: Table<VarId, Option<Vec<VarId>>>,
    effects: Table<StmtId, Effects>,
    is_recursive: Table<FunctionId, bool>,
    counted: Table<StmtId, Option<CountedLoop>>,
    traces: Table<FunctionId, Trace>,
    named_traces: Table<FunctionId, Trace>,
    shift_registers: OnceLock<Vec<ShiftRegister>>,
    hardware: hardware::Answers,
}

/// An answer for each handle of one kind.
#[derive(Debug)]
struct Table<H, T>(OnceLock<Vec<OnceLock<Box<T>>>>, std::marker::PhantomData<H>);

impl<H, T> Default for Table<H, T> {
    fn default() -> Self {
        Self(OnceLock::new(), std::marker::PhantomData)
    }
}

impl<H: Handle, T> Table<H, T> {
    /// `count` is the number of handles. `work_out` must not ask for the same entry.
    fn get(&self, count: usize, handle: H, work_out: impl FnOnce() -> T) -> &T {
        let entries = self.0.get_or_init(|| (0..count).map(|_| OnceLock::new()).collect());
        entries[handle.index()].get_or_init(|| Box::new(crate::limits::deep(work_out)))
    }
}

impl<'a> Facts<'a> {
    pub fn of(design: &'a Design) -> Self {
        Self { design, cache: &design.facts }
    }

    pub fn counted(self, stmt: StmtId) -> Option<CountedLoop> {
        self.design.as_loop(stmt)?;
        *self.cache.counted.get(self.design.stmts.len(), stmt, || self.design.counted_loop(stmt))
    }

    /// How often a loop runs, if that is a constant and no jump can end it early.
    pub fn trip_count(self, stmt: StmtId) -> Option<u64> {
        let trace = self.trace(self.design[stmt].function);
        let id = trace.loop_at(Trace::ROOT, stmt).filter(|_| trace.is_complete)?;
        let looped = &trace.loops[id];
        let is_certain = !looped.has_exit && looped.assumes.is_empty() && !looped.condition.assumes_no_wrap();
        trace.trip_count(id, &|_| None).filter(|_| is_certain)
    }

    /// The trace of a function, with each macro replaced by its value.
    pub fn trace(self, function: FunctionId) -> &'a Trace {
        self.cache.traces.get(self.design.functions.len(), function, || Trace::of(self, function, None))
    }

    /// A trace that holds for other values of the macros too: those that `names` accepts stay in the
    /// polynomials, and no branch is left out as dead.
    pub fn trace_with_macros(self, function: FunctionId, names: &MacroNames) -> Trace {
        Trace::of(self, function, Some(names))
    }

    /// The same with the macros that mean one thing throughout the function.
    pub fn named_trace(self, function: FunctionId) -> &'a Trace {
        let names = || MacroNames::within(self.design, self.design[function].tokens);
        self.cache
            .named_traces
            .get(self.design.functions.len(), function, || self.trace_with_macros(function, &names()))
    }

    /// Whether all work-items of a group that reach `expr` together get the same value from it.
    pub fn is_uniform(self, kernel: FunctionId, expr: ExprId) -> bool {
        let trace = self.trace(kernel);
        let mut values = trace.frames.ids().filter_map(|frame| trace.value(frame, expr));
        trace.is_complete && values.all(|value| !value.variance().work_item)
    }
}
