//! Works out which positions an index reaches, through loops, local variables and calls.

use super::family::{Access, Context, Family, Usage};
use super::formula::{Assumptions, Factor, Formula};
use super::names::Names;
use crate::dialect::Design;
use crate::limits::deep;
use crate::sema::{BinaryOp, CountedLoop, ExprId, ExprKind, Scope, StmtId, UnaryOp, VarId};

/// Parts of expressions that are evaluated for one access. Past that it counts as a run-time index.
const MOST_STEPS: usize = 200_000;
/// Iterations of one loop that are gone through one by one.
const MOST_ITERATIONS: usize = 4096;
/// Products of sums grow fast, and a formula beyond this would not be readable anyway.
const LARGEST_FORMULA: usize = 40;

#[derive(Clone, Copy, Debug)]
pub enum Stop {
    /// It can be worked out for each iteration of this loop by itself.
    Bind(StmtId),
    RunTime,
}

/// The values of a counter, from the least to the greatest.
pub struct Range {
    pub least: Formula,
    pub greatest: Formula,
    pub step: i64,
    /// The start or the limit, whichever is at the greatest value.
    pub upper_bound: ExprId,
}

impl Range {
    pub fn count(&self) -> i64 {
        ((&self.greatest - &self.least).value().div_euclid(self.step.abs()).saturating_add(1)).max(0)
    }
}

/// The positions from `from` up to `to`, which is not one of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interval {
    pub from: Formula,
    pub to: Formula,
}

impl Interval {
    pub fn length(&self) -> i64 {
        (&self.to - &self.from).value()
    }
}

/// What an access reaches, and the loops that take it there.
#[derive(Default)]
pub struct Reach {
    pub intervals: Vec<Interval>,
    pub loops: Vec<StmtId>,
}

pub struct Evaluator<'a> {
    pub design: &'a Design,
    pub usage: &'a Usage<'a>,
    pub assumptions: Assumptions,
    /// The names that are valid at the array's declaration, where the guard stands.
    names: Names<'a>,
    /// Those that are valid from the first helper function on. The others must be fixed.
    early_names: Option<Names<'a>>,
    steps: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(usage: &'a Usage<'a>, family: &Family) -> Self {
        let (design, assumptions) = (usage.design, Assumptions::default());
        let scope = family.scope(design);
        let declaration = design[design[family.arrays[0]].declaration].tokens;
        let early_names = (scope.first < declaration.first).then(|| Names::within(design, scope));
        Self {
            design,
            usage,
            assumptions,
            names: Names::within(design, declaration.to(scope)),
            early_names,
            steps: 0,
        }
    }

    /// A formula without counters, or None.
    pub fn constant(&mut self, expr: ExprId, context: &Context) -> Option<Formula> {
        self.formula(expr, context).ok().filter(|formula| formula.counter().is_none())
    }

    pub fn formula(&mut self, expr: ExprId, context: &Context) -> Result<Formula, Stop> {
        self.steps += 1;
        if self.steps > MOST_STEPS || !self.design.types.is_integer(self.design[expr].ty) {
            return Err(Stop::RunTime);
        }
        deep(|| self.named(expr, false).map_or_else(|| self.composed(expr, context), Ok))
    }

    fn named(&mut self, expr: ExprId, as_text: bool) -> Option<Formula> {
        let formula = Factor::Name(self.names.of(expr, as_text, &mut self.assumptions)?).into();
        let is_early = |names: &Names| names.of(expr, as_text, &mut Assumptions::default()).is_some();
        Some(if self.early_names.as_ref().is_none_or(is_early) {
            formula
        } else {
            self.assumptions.fix(&formula).into()
        })
    }

    fn composed(&mut self, expr: ExprId, context: &Context) -> Result<Formula, Stop> {
        let design = self.design;
        let is_integer = |operand: ExprId| design.types.is_integer(design[operand].ty);
        let size = |operand: ExprId| design.types.size(design[operand].ty);
        let formula = match design[expr].kind {
            ExprKind::Integer(value) => {
                self.names.keep_definitions(design[expr].tokens.first, None, &mut self.assumptions);
                Some(value.into())
            }
            ExprKind::Var(var) => Some(self.variable(var, expr, context)?),
            // A conversion to a narrow type may wrap.
            ExprKind::Convert { operand, .. } if is_integer(operand) && size(expr) >= 4 => {
                Some(self.formula(operand, context)?)
            }
            ExprKind::Unary(UnaryOp::Plus, operand) => Some(self.formula(operand, context)?),
            ExprKind::Unary(UnaryOp::Negate, operand) => Some(&self.formula(operand, context)? * -1),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply), a, b) => {
                let (a, b) = (self.formula(a, context)?, self.formula(b, context)?);
                Some(match op {
                    BinaryOp::Add => &a + &b,
                    BinaryOp::Subtract => &a - &b,
                    _ => &a * &b,
                })
            }
            _ => self.named(expr, true),
        };
        match formula.filter(|formula| formula.size() <= LARGEST_FORMULA) {
            Some(formula) => Ok(formula),
            None => {
                let inputs = self.fix_inputs(&[expr], None, context)?;
                let value = design.integer_assuming(expr, &|part| inputs.value_of(design.as_var(part)?));
                value.map(Formula::from).ok_or(Stop::RunTime)
            }
        }
    }

    fn variable(&mut self, var: VarId, used: ExprId, context: &Context) -> Result<Formula, Stop> {
        let design = self.design;
        if let Some(stmt) = self.usage.loop_counting(var, used) {
            let bound = context.bound.iter().find(|(bound, _)| *bound == stmt);
            return Ok(bound.map_or_else(|| Factor::Counter(stmt).into(), |(_, value)| value.clone()));
        }
        let value = match design[var].scope {
            Scope::Parameter(_) => self.usage.argument(var, context),
            _ => self.usage.only_value(var, used),
        };
        self.formula(value.ok_or(Stop::RunTime)?, context)
    }

    fn fixed(&mut self, formula: &Formula) -> Result<i64, Stop> {
        match formula.counter() {
            Some(stmt) => Err(Stop::Bind(stmt)),
            None if formula.has_row() => Err(Stop::RunTime),
            None => Ok(self.assumptions.fix(formula)),
        }
    }

    /// Fixes every name in `roots`, and finds the values of their variables other than `counter`.
    fn fix_inputs(
        &mut self,
        roots: &[ExprId],
        counter: Option<VarId>,
        context: &Context,
    ) -> Result<Inputs, Stop> {
        let (design, mut inputs, mut pending) = (self.design, Vec::new(), roots.to_vec());
        let mut followed = Vec::new();
        while let Some(expr) = pending.pop() {
            self.steps += 1;
            if let Some(name) = self.named(expr, false) {
                self.assumptions.fix(&name);
                continue;
            }
            match design[expr].kind {
                ExprKind::Var(var) if Some(var) == counter || followed.contains(&var) => {}
                ExprKind::Var(var) if design.types.is_integer(design[var].ty) => {
                    let formula = self.formula(expr, context)?;
                    inputs.push((var, self.fixed(&formula)?));
                }
                // A table of constants, or a real number.
                ExprKind::Var(var) => {
                    followed.push(var);
                    pending.extend(design[var].init);
                }
                ExprKind::Integer(_) => {
                    self.names.keep_definitions(design[expr].tokens.first, None, &mut self.assumptions)
                }
                ref other => pending.extend(other.operands()),
            }
        }
        Ok(Inputs(inputs))
    }

    /// The values of a loop's counter, one by one.
    fn values(&mut self, stmt: StmtId, context: &Context) -> Result<Vec<i64>, Stop> {
        let (design, counted) = (self.design, self.usage.hardware.counted(stmt).ok_or(Stop::RunTime)?);
        let header = [counted.start, counted.condition, counted.step];
        let inputs = self.fix_inputs(&header, Some(counted.counter), context)?;
        counted
            .values(design, MOST_ITERATIONS, &|part| inputs.value_of(design.as_var(part)?))
            .ok_or(Stop::RunTime)
    }

    fn step(&mut self, counted: &CountedLoop, context: &Context) -> Option<i64> {
        let design = self.design;
        let (op, amount) = match design[counted.step].kind {
            ExprKind::Step { up, .. } => return Some(if up { 1 } else { -1 }),
            ExprKind::Update { op, value, .. } => (op, value),
            ExprKind::Assign { value, .. } => match design[design.written_expr(value)].kind {
                ExprKind::Binary(op, old, amount) if design.as_var(old) == Some(counted.counter) => {
                    (op, amount)
                }
                _ => return None,
            },
            _ => return None,
        };
        let amount = self.constant(amount, context)?;
        let amount = self.fixed(&amount).ok().filter(|amount| (1..1 << 31).contains(amount))?;
        match op {
            BinaryOp::Add => Some(amount),
            BinaryOp::Subtract => Some(-amount),
            _ => None,
        }
    }

    /// The values of a counter that moves by a constant step, without going through them.
    pub fn range(&mut self, stmt: StmtId, context: &Context) -> Result<Range, Stop> {
        let (design, counted) = (self.design, self.usage.hardware.counted(stmt).ok_or(Stop::RunTime)?);
        let irregular = Stop::Bind(stmt);
        let step = self.step(&counted, context).ok_or(irregular)?;
        let ExprKind::Binary(op, left, right) = design[design.written_expr(counted.condition)].kind else {
            return Err(irregular);
        };
        let is_counter = |side| design.as_var(side) == Some(counted.counter);
        let (limit, towards) = match (is_counter(left), is_counter(right)) {
            (true, false) => (right, step.signum()),
            (false, true) => (left, -step.signum()),
            _ => return Err(irregular),
        };
        let short_by = match (op, towards) {
            (BinaryOp::Less, 1) | (BinaryOp::Greater, -1) => step.signum(),
            (BinaryOp::LessEqual, 1) | (BinaryOp::GreaterEqual, -1) => 0,
            (BinaryOp::NotEqual, _) if step.abs() == 1 => step,
            _ => return Err(irregular),
        };
        let (first, mut last) =
            (self.formula(counted.start, context)?, &self.formula(limit, context)? + -short_by);
        if let Some(outer) = first.counter().or(last.counter()) {
            return Err(Stop::Bind(outer));
        }
        if step.abs() > 1 {
            let distance = self.fixed(&(&last - &first))?.saturating_mul(step.signum());
            last = &first + distance.div_euclid(step.abs()).saturating_mul(step);
        }
        // A counter that wraps never meets its limit.
        let scalar = design.types.scalar(design[counted.counter].ty).ok_or(Stop::RunTime)?;
        let beyond = last.value().saturating_add(step);
        let compares_signed = design.types.scalar(design[left].ty).is_some_and(|it| it.is_signed());
        if scalar.wrap(beyond) != beyond || (beyond < 0 && !(scalar.is_signed() && compares_signed)) {
            return Err(irregular);
        }
        Ok(match step > 0 {
            true => Range { least: first, greatest: last, step, upper_bound: limit },
            false => Range { least: last, greatest: first, step, upper_bound: counted.start },
        })
    }

    /// How many times a loop runs, which may not change from now on.
    pub fn trips(&mut self, stmt: StmtId) -> Option<usize> {
        self.values(stmt, &Context::default()).ok().map(|values| values.len())
    }

    /// The position in the array that a pointer into it, or the array's own name, stands for.
    fn position(&mut self, pointer: ExprId, context: &Context) -> Result<Formula, Stop> {
        let design = self.design;
        match design[design.written_expr(pointer)].kind {
            ExprKind::Offset { pointer, index, backwards } => {
                let start = deep(|| self.position(pointer, context))?;
                Ok(&start + &(&self.formula(index, context)? * if backwards { -1 } else { 1 }))
            }
            // A family holds no other address than that of a first element.
            ExprKind::AddressOf(first) => deep(|| self.position(design.subscripts(first).0, context)),
            ExprKind::Var(var) if design.types.pointee(design[var].ty).is_none() => Ok(Formula::default()),
            ExprKind::Var(var) => {
                let value = design[var].init.or_else(|| self.usage.argument(var, context));
                deep(|| self.position(value.ok_or(Stop::RunTime)?, context))
            }
            _ => Err(Stop::RunTime),
        }
    }

    /// The positions that `access` reaches in `dimension`. Holes of less than `grain` are counted in.
    pub fn reach(
        &mut self,
        access: &Access,
        dimension: usize,
        grain: i64,
        context: Context,
    ) -> Option<Reach> {
        let (mut reach, mut pending) = (Reach::default(), vec![context]);
        self.steps = 0;
        while let Some(context) = pending.pop() {
            match self.hull(access, dimension, grain, &context, &mut reach.loops) {
                Ok(interval) => reach.intervals.push(interval),
                Err(stop) => {
                    let (stmt, values) = self.unblock(stop, &context)?;
                    reach.loops.push(stmt);
                    pending.extend(values.into_iter().rev().map(|value| {
                        let mut context = context.clone();
                        context.bound.push((stmt, value.into()));
                        context
                    }));
                }
            }
        }
        reach.loops.sort();
        reach.loops.dedup();
        self.steps = 0;
        Some(reach)
    }

    /// The loop to go through next, and its values. Its bounds may hold the counter of an outer loop.
    fn unblock(&mut self, mut stop: Stop, context: &Context) -> Option<(StmtId, Vec<i64>)> {
        while let Stop::Bind(stmt) = stop {
            match self.values(stmt, context) {
                Ok(values) => return Some((stmt, values)),
                Err(earlier) => stop = earlier,
            }
        }
        self.steps = 0;
        None
    }

    fn hull(
        &mut self,
        access: &Access,
        dimension: usize,
        grain: i64,
        context: &Context,
        loops: &mut Vec<StmtId>,
    ) -> Result<Interval, Stop> {
        let at = &self.position(access.name, context)? + &self.formula(access.indexes[dimension], context)?;
        let (mut from, mut last) = (at.clone(), at);
        while let Some(stmt) = from.counter() {
            let counter = Factor::Counter(stmt);
            let slope = from.slope(&counter).ok_or(Stop::Bind(stmt))?;
            let range = self.range(stmt, context)?;
            if range.count() == 0 || slope.value().saturating_mul(range.step).saturating_abs() > grain {
                return Err(Stop::Bind(stmt));
            }
            loops.push(stmt);
            let rises = slope.value() >= 0;
            self.assumptions.at_most(&Formula::default(), &(&slope * if rises { 1 } else { -1 }));
            let [low, high] =
                if rises { [range.least, range.greatest] } else { [range.greatest, range.least] };
            (from, last) = (from.with(&counter, &low), last.with(&counter, &high));
        }
        Ok(Interval { from, to: &last + 1 })
    }
}

struct Inputs(Vec<(VarId, i64)>);

impl Inputs {
    fn value_of(&self, var: VarId) -> Option<i64> {
        self.0.iter().find(|&&(known, _)| known == var).map(|&(_, value)| value)
    }
}
