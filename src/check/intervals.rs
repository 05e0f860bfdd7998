//! Bounds on the whole numbers that expressions and variables can come to, wherever execution is.

use rustc_hash::FxHashMap;

use crate::dialect::Design;
use crate::facts::Use;
use crate::launch::{LaunchFile, Number};
use crate::limits::deep;
use crate::sema::{
    BinaryOp, Builtin, ExprId, ExprKind, FunctionId, Math, Scalar, Scope, Space, StmtId, StmtKind, Type,
    UnaryOp, VarId,
};

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    /// Beyond any type of 64 bits, and with room to add two.
    const ALL: Self = Self { low: -(1 << 100), high: 1 << 100 };

    /// The whole numbers that a type holds with no gap.
    pub fn of(scalar: Scalar) -> Self {
        let [low, high] = match scalar {
            Scalar::Half => [-(1 << 11), 1 << 11],
            Scalar::Float => [-(1 << 24), 1 << 24],
            Scalar::Double => [-(1 << 53), 1 << 53],
            _ if !scalar.is_plain() => return Self::ALL,
            _ if scalar.is_signed() => [-(1 << (scalar.bits() - 1)), (1 << (scalar.bits() - 1)) - 1],
            _ => [0, (1 << scalar.bits()) - 1],
        };
        Self { low, high }
    }

    fn only(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// For an operation whose extremes lie at those of its operands.
    fn corners(self, other: Self, operation: fn(i128, i128) -> i128) -> Self {
        let all = [self.low, self.high].map(|a| [other.low, other.high].map(|b| Self::only(operation(a, b))));
        let all = all.into_iter().flatten().reduce(Self::union);
        all.filter(|&it| Self::ALL.contains(it)).unwrap_or(Self::ALL)
    }

    fn binary(self, op: BinaryOp, other: Self) -> Self {
        use BinaryOp::*;
        let is_natural = self.low >= 0 && other.low >= 0;
        match op {
            Add => self.corners(other, i128::saturating_add),
            Subtract => self.corners(other, i128::saturating_sub),
            Multiply => self.corners(other, i128::saturating_mul),
            Divide if other.low > 0 => self.corners(other, |a, b| a / b),
            Remainder if other.low >= 0 => {
                let most = (other.high - 1).max(0);
                Self { low: self.low.clamp(-most, 0), high: self.high.clamp(0, most) }
            }
            ShiftRight if Self { low: 0, high: 63 }.contains(other) => self.corners(other, |a, b| a >> b),
            ShiftLeft if Self { low: 0, high: 31 }.contains(other) => {
                self.corners(other, |a, b| a.saturating_mul(1 << b))
            }
            BitAnd if is_natural => Self { low: 0, high: self.high.min(other.high) },
            BitAnd if other.low >= 0 => Self { low: 0, ..other },
            BitOr | BitXor if is_natural => {
                Self { low: 0, high: (self.high.max(other.high) as u128 + 1).next_power_of_two() as i128 - 1 }
            }
            _ if op.is_comparison() || op.is_logical() => Self { low: 0, high: 1 },
            _ => Self::ALL,
        }
    }
}

pub(super) struct Intervals<'a> {
    design: &'a Design,
    /// With the user's bounds on the arguments of kernels.
    launch_file: &'a LaunchFile,
    /// None while it is being worked out.
    written: FxHashMap<VarId, Option<Interval>>,
    returned: FxHashMap<FunctionId, Interval>,
}

impl<'a> Intervals<'a> {
    pub fn new(design: &'a Design, launch_file: &'a LaunchFile) -> Self {
        Self { design, launch_file, written: FxHashMap::default(), returned: FxHashMap::default() }
    }

    /// What is left of `exact` in the type of `expr`. Of a float that may be no whole number, nothing is known.
    fn cut(&self, expr: ExprId, exact: Interval) -> Interval {
        match self.design.types.scalar(self.design[expr].ty) {
            Some(scalar) if scalar.is_plain() && Interval::of(scalar).contains(exact) => exact,
            Some(scalar) if !scalar.is_float() => Interval::of(scalar),
            _ => Interval::ALL,
        }
    }

    pub fn of(&mut self, expr: ExprId) -> Interval {
        let design = self.design;
        let is_whole = design.types.is_integer(design[expr].ty);
        let exact = deep(|| match design[expr].kind {
            _ if is_whole && let Some(value) = design.constant_integer(expr) => Interval::only(value.into()),
            ExprKind::Convert { operand, .. } | ExprKind::Unary(UnaryOp::Plus, operand) => self.of(operand),
            ExprKind::Unary(UnaryOp::Negate, operand) => {
                Interval::only(0).binary(BinaryOp::Subtract, self.of(operand))
            }
            ExprKind::Unary(UnaryOp::Not, _) => Interval::of(Scalar::Bool),
            ExprKind::Binary(op, left, right) if is_whole => {
                let (left, right) = (self.of(left), self.of(right));
                let width = 8 * i128::from(design.types.size(design[expr].ty));
                // A count wraps at the width.
                if op == BinaryOp::ShiftRight && right.high >= width {
                    Interval::ALL
                } else {
                    left.binary(op, right)
                }
            }
            ExprKind::Conditional { then, otherwise, .. } => self.of(then).union(self.of(otherwise)),
            ExprKind::Builtin { builtin: Builtin::Math(function), ref arguments } => {
                match (function, &arguments[..]) {
                    (Math::Min, &[a, b]) => self.of(a).corners(self.of(b), i128::min),
                    (Math::Max, &[a, b]) => self.of(a).corners(self.of(b), i128::max),
                    (Math::Clamp, &[_, low, high]) => self.of(low).union(self.of(high)),
                    _ => Interval::ALL,
                }
            }
            ExprKind::Call { function, .. } => self.returned_by(function),
            _ => design.facts().variable_holding(expr).map_or(Interval::ALL, |var| self.written_to(var)),
        });
        self.cut(expr, exact)
    }

    fn returned_by(&mut self, function: FunctionId) -> Interval {
        if let Some(&known) = self.returned.get(&function) {
            return known;
        }
        // It may be asked for again, through an argument.
        self.returned.insert(function, Interval::ALL);
        let design = self.design;
        let stmts = design[function].body.into_iter().flat_map(|it| design.stmts_in(it));
        let values =
            stmts.filter_map(|it| if let StmtKind::Return(value) = design[it].kind { value } else { None });
        let all = values.map(|it| self.of(it)).reduce(Interval::union).unwrap_or(Interval::ALL);
        self.returned.insert(function, all);
        all
    }

    /// The value of `expr` before the conversions around it.
    pub fn before_conversions(&mut self, expr: ExprId) -> Interval {
        self.of(self.design.written_expr(expr))
    }

    /// All that is written to a number or an array of numbers, before it is cut to fit.
    pub fn written_to(&mut self, var: VarId) -> Interval {
        if let Some(known) = self.written.get(&var) {
            return known.unwrap_or(Interval::ALL);
        }
        self.written.insert(var, None);
        let all = self.find_written(var).unwrap_or(Interval::ALL);
        self.written.insert(var, Some(all));
        all
    }

    fn find_written(&mut self, var: VarId) -> Option<Interval> {
        let (design, facts) = (self.design, self.design.facts());
        let scalar = design.types.scalar(design.types.dimensions(design[var].ty).0)?;
        let is_named = |&it: &ExprId| matches!(facts.use_of(it), Use::Read | Use::Assigned(_));
        facts.uses(var).iter().all(is_named).then_some(())?;
        let mut set: Vec<_> = facts.arguments(var).map(|it| self.before_conversions(it)).collect();
        match (design[var].scope, design[var].init.map(|it| (it, &design[it].kind))) {
            (Scope::Parameter(kernel), _) if design[kernel].is_kernel => set.push(
                match self
                    .launch_file
                    .guide(&design[kernel].name, &design[var].name)
                    .map(|it| [it.low, it.high])
                {
                    Some([Number::Integer(low), Number::Integer(high)]) if !scalar.is_float() => {
                        Interval { low, high }
                    }
                    _ if scalar.is_float() => return None,
                    _ => Interval::of(scalar),
                },
            ),
            (_, Some((_, ExprKind::Aggregate(parts)))) => {
                set.extend(parts.iter().map(|it| self.before_conversions(it.1)).chain([Interval::only(0)]))
            }
            (_, Some((init, _))) => set.push(self.before_conversions(init)),
            _ => set.extend(design[var].is_static.then_some(Interval::only(0))),
        }
        // What the updates can add in all to a value that was set.
        let mut added = Interval::only(0);
        for &write in facts.assignments(var) {
            (design[design[write].kind.target()?].ty == design.types.dimensions(design[var].ty).0)
                .then_some(())?;
            let step = match design[write].kind {
                ExprKind::Assign { value, .. } => {
                    // A shift within an array adds no value.
                    let is_own = facts.variable_holding(value) == Some(var);
                    set.extend((!is_own).then(|| self.before_conversions(value)));
                    continue;
                }
                ExprKind::Step { up, .. } => Interval::only(if up { 1 } else { -1 }),
                ExprKind::Update { op: op @ (BinaryOp::Add | BinaryOp::Subtract), value, .. } => {
                    Interval::only(0).binary(op, self.of(value))
                }
                _ => return None,
            };
            match self.counted(var, write, step) {
                Some(values) => set.push(values),
                None => {
                    let times = Interval { low: 0, high: self.repeats(var, write)? };
                    added = added.binary(BinaryOp::Add, step.binary(BinaryOp::Multiply, times))
                }
            }
        }
        Some(set.into_iter().reduce(Interval::union)?.binary(BinaryOp::Add, added))
    }

    /// What a loop's counter can be after `write`, if that is the loop's step and its test limits it.
    fn counted(&mut self, var: VarId, write: ExprId, step: Interval) -> Option<Interval> {
        let design = self.design;
        let counted = design
            .facts()
            .counted(design.stmt_of(write)?)
            .filter(|it| (it.counter, it.step) == (var, write))?;
        let ExprKind::Binary(op, left, bound) = design[counted.condition].kind else { return None };
        (design.as_var(left) == Some(var) && !self.has_goto(counted.body)).then_some(())?;
        let (start, bound) = (self.before_conversions(counted.start), self.of(bound));
        let gap = i128::from(matches!(op, BinaryOp::Less | BinaryOp::Greater));
        let values = match op {
            BinaryOp::Less | BinaryOp::LessEqual if step.low >= 0 => {
                let last = (bound.high - gap).min(self.last_subscript(var, counted.body));
                Interval { high: start.high.max(last + step.high), ..start }
            }
            BinaryOp::Greater | BinaryOp::GreaterEqual if step.high <= 0 => {
                Interval { low: start.low.min(bound.low + gap + step.low), ..start }
            }
            _ => return None,
        };
        // The test must see the counter as it is.
        (self.cut(left, values) == values).then_some(values)
    }

    /// The most that a counter can be where `body` is defined, if each iteration takes it for a subscript.
    fn last_subscript(&self, counter: VarId, body: StmtId) -> i128 {
        let design = self.design;
        let all = design.statements_of(body);
        // The condition of the first statement that may leave is still computed.
        let last = all.iter().position(|&it| design.jumps_out(it)).unwrap_or(all.len());
        let always = all.into_iter().take(last + 1);
        let exprs = always.filter(|&it| design.as_loop(it).is_none()).flat_map(|it| design.own_exprs(it));
        let last = |expr: ExprId| {
            let ExprKind::Index { base, index } = design[expr].kind else { return None };
            let Type::Array { length, .. } = design.types[design[base].ty] else { return None };
            (design.as_var(index) == Some(counter) && !design.may_be_skipped(expr))
                .then_some(i128::from(length?) - 1)
        };
        exprs.flat_map(|it| design.subexprs(it)).filter_map(last).min().unwrap_or(Interval::ALL.high)
    }

    fn has_goto(&self, inside: StmtId) -> bool {
        let (design, body) = (self.design, self.design[self.design[inside].function].body);
        body.into_iter()
            .flat_map(|it| design.stmts_in(it))
            .any(|it| matches!(design[it].kind, StmtKind::Goto(_)))
    }

    /// How often `write` can run in one life of a private variable.
    fn repeats(&mut self, var: VarId, write: ExprId) -> Option<i128> {
        let (design, own) = (self.design, self.design.stmt_of(write)?);
        (!design[var].is_static && design[var].space == Space::Private && !self.has_goto(own))
            .then_some(())?;
        let mut times = 1i128;
        for outer in std::iter::once(own).chain(design.ancestors(own)) {
            let Some(parts) = design.as_loop(outer) else { continue };
            if !design[parts.body].tokens.contains(design[var].name_token) {
                times = times.checked_mul(self.trips(outer)? + i128::from(outer == own))?;
            }
        }
        Some(times)
    }

    fn trips(&mut self, stmt: StmtId) -> Option<i128> {
        let (design, counted) = (self.design, self.design.facts().counted(stmt)?);
        let step = match design[counted.step].kind {
            ExprKind::Step { up, .. } => Interval::only(if up { 1 } else { -1 }),
            ExprKind::Update { op: op @ (BinaryOp::Add | BinaryOp::Subtract), value, .. } => {
                Interval::only(0).binary(op, self.of(value))
            }
            _ => return None,
        };
        let values =
            self.counted(counted.counter, counted.step, step).filter(|_| step.low > 0 || step.high < 0)?;
        let own = design.types.scalar(design[counted.counter].ty).map(Interval::of)?;
        own.contains(values).then(|| (values.high - values.low) / step.low.abs().min(step.high.abs()))
    }
}
