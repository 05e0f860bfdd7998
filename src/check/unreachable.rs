//! Shows that no input reaches a place, by following integers through assignments, loops and calls.
//!
//! This finds more than `dead`, such as the cases of a general helper that its callers' constant arguments
//! never choose. It also costs more, so it is asked only about the changed places that no run has reached.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dialect::Design;
use crate::ir::Site;
use crate::limits::deep;
use crate::sema::{BinaryOp, ExprId, ExprKind, FunctionId, Loop, LoopForm, Space, StmtId, StmtKind, VarId};

/// After so many statements, loops are no longer followed trip by trip.
const MOST_STEPS: u64 = 1_000_000;

/// The variables whose value is the same on every path to a point.
type Known = FxHashMap<VarId, i64>;

/// None stands for a point that no path reaches.
fn join(a: Option<Known>, b: Option<Known>) -> Option<Known> {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            a.retain(|var, value| b.get(var) == Some(value));
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

/// Those of `sites` that no launch can reach.
pub(super) fn among(design: &Design, sites: FxHashSet<Site>) -> FxHashSet<Site> {
    if sites.is_empty() {
        return sites;
    }
    let lent = design.exprs.values().flat_map(|expr| match (&expr.kind, expr.kind.target()) {
        (&ExprKind::AddressOf(place), _) => Vec::from_iter(design.root_var(place)),
        (_, Some(parts)) if design.as_builtin(parts).is_some() => {
            design.subexprs(parts).filter_map(|part| design.as_var(part)).collect()
        }
        _ => Vec::new(),
    });
    let mut walk = Walk {
        design,
        leading: leading_to(design, &sites),
        entered: design.entered_by_jumps(),
        lent: lent.collect(),
        unreached: sites,
        reached: Vec::new(),
        continued: None,
        steps: 0,
    };
    design.kernels().for_each(|(kernel, _)| walk.function(kernel, Known::default()));
    walk.unreached
}

/// The statements that hold one of `sites`, themselves or in what they call.
fn leading_to(design: &Design, sites: &FxHashSet<Site>) -> FxHashSet<StmtId> {
    let mut callers = FxHashMap::<_, Vec<_>>::default();
    for (id, expr) in design.exprs.iter() {
        if let ExprKind::Call { function, .. } = expr.kind {
            callers.entry(function).or_default().extend(design.stmt_of(id));
        }
    }
    let own = sites.iter().filter_map(|&site| match site {
        Site::Stmt(stmt) => Some(stmt),
        Site::Expr(expr) => design.stmt_of(expr),
    });
    let (mut leading, mut pending) = (FxHashSet::default(), Vec::from_iter(own));
    while let Some(stmt) = pending.pop() {
        match design[stmt].parent {
            _ if !leading.insert(stmt) => {}
            Some(outer) => pending.push(outer),
            None => pending.extend(callers.remove(&design[stmt].function).unwrap_or_default()),
        }
    }
    leading
}

struct Walk<'a> {
    design: &'a Design,
    leading: FxHashSet<StmtId>,
    /// Nothing is known where a `goto` or a `switch` may land.
    entered: FxHashSet<StmtId>,
    /// The variables that can change without being named as a target: through a pointer, or in a concatenation.
    lent: FxHashSet<VarId>,
    unreached: FxHashSet<Site>,
    /// In the order in which they left `unreached`.
    reached: Vec<Site>,
    /// What is known at the `continue`s of the innermost loop.
    continued: Option<Known>,
    steps: u64,
}

impl Walk<'_> {
    fn reach(&mut self, site: Site) {
        self.reached.extend(self.unreached.take(&site));
    }

    fn set(&self, known: &mut Known, id: VarId, value: Option<i64>) {
        let var = &self.design[id];
        let is_own =
            var.space == Space::Private && !(var.is_static || var.is_volatile || self.lent.contains(&id));
        match value.filter(|_| is_own && self.design.types.is_integer(var.ty)) {
            Some(value) => known.insert(id, value),
            None => known.remove(&id),
        };
    }

    fn named(&self, expr: ExprId, known: &Known) -> Option<i64> {
        if let ExprKind::Var(var) = self.design[expr].kind { known.get(&var).copied() } else { None }
    }

    /// Gives the integer that `expr` comes to, if it does so without side effects, and then follows it.
    fn value(&mut self, expr: ExprId, known: &mut Known) -> Option<i64> {
        let value = self.design.integer_assuming(expr, &|part| self.named(part, known));
        self.expr(expr, known);
        value
    }

    fn expr(&mut self, expr: ExprId, known: &mut Known) {
        let design = self.design;
        self.reach(Site::Expr(expr));
        deep(|| match design[expr].kind {
            ExprKind::Conditional { condition, then, otherwise } => {
                self.choice(condition, [Some(then), Some(otherwise)], known)
            }
            ExprKind::Binary(BinaryOp::And, first, second) => self.choice(first, [Some(second), None], known),
            ExprKind::Binary(BinaryOp::Or, first, second) => self.choice(first, [None, Some(second)], known),
            ExprKind::Call { function, ref arguments } => {
                let mut given = Known::default();
                for (position, &argument) in arguments.iter().enumerate() {
                    let value = self.value(argument, known);
                    design[function]
                        .parameters
                        .get(position)
                        .into_iter()
                        .for_each(|&it| self.set(&mut given, it, value));
                }
                self.function(function, given);
            }
            ref kind => {
                let new = design.assigned_integer(expr, &|part| self.named(part, known));
                kind.operands().for_each(|operand| self.expr(operand, known));
                if let Some(target) = kind.target()
                    && let Some(var) = design.root_var(target)
                {
                    self.set(known, var, new.filter(|_| design.as_var(target).is_some()));
                }
            }
        })
    }

    /// Follows the first arm if `condition` may hold, and the second if it may not.
    fn choice(&mut self, condition: ExprId, arms: [Option<ExprId>; 2], known: &mut Known) {
        let [then, otherwise] = self.test(condition, Some(std::mem::take(known)));
        let [then, otherwise] =
            [(arms[0], then), (arms[1], otherwise)].map(|(arm, known)| self.maybe(arm, known));
        *known = join(then, otherwise).unwrap_or_default();
    }

    fn maybe(&mut self, expr: Option<ExprId>, mut known: Option<Known>) -> Option<Known> {
        expr.zip(known.as_mut()).into_iter().for_each(|(expr, known)| self.expr(expr, known));
        known
    }

    /// What is known where `condition` has held, and where it has not.
    fn test(&mut self, condition: ExprId, mut known: Option<Known>) -> [Option<Known>; 2] {
        match known.as_mut().and_then(|known| self.value(condition, known)) {
            Some(0) => [None, known],
            Some(_) => [known, None],
            None => [known.clone(), known],
        }
    }

    fn function(&mut self, function: FunctionId, arguments: Known) {
        if let Some(body) = self.design[function].body.filter(|body| self.leading.contains(body)) {
            // A call from inside itself is not followed again. No program that runs has one.
            self.leading.remove(&body);
            self.statement(body, Some(arguments));
            self.leading.insert(body);
        }
    }

    fn statement(&mut self, stmt: StmtId, known: Option<Known>) -> Option<Known> {
        let design = self.design;
        let mut known = if self.entered.contains(&stmt) { Known::default() } else { known? };
        self.steps += 1;
        self.reach(Site::Stmt(stmt));
        deep(|| {
            match design[stmt].kind {
                StmtKind::Empty => {}
                StmtKind::Expr(expr) => self.expr(expr, &mut known),
                StmtKind::Declaration(declaration) => {
                    for &var in &design[declaration].vars {
                        let value = design[var].init.and_then(|init| self.value(init, &mut known));
                        self.set(&mut known, var, value);
                    }
                }
                StmtKind::Block(ref all) => {
                    let mut known = Some(known);
                    all.iter().for_each(|&inner| known = self.statement(inner, known.take()));
                    return known;
                }
                StmtKind::If { condition, then, otherwise } => {
                    let [holds, fails] = self.test(condition, Some(known));
                    let after = self.statement(then, holds);
                    return join(
                        after,
                        if let Some(it) = otherwise { self.statement(it, fails) } else { fails },
                    );
                }
                StmtKind::Switch { value, body } => {
                    self.expr(value, &mut known);
                    self.statement(body, None);
                    known.clear();
                }
                StmtKind::Loop(parts) => return Some(self.repeat(stmt, parts, known)),
                StmtKind::Continue => {
                    self.continued = join(self.continued.take(), Some(known));
                    return None;
                }
                StmtKind::Return(value) => return self.maybe(value, Some(known)).and(None),
                StmtKind::Break | StmtKind::Goto(_) => return None,
            }
            Some(known)
        })
    }

    /// Every loop is taken to end, since a dataflow process after an endless one runs too.
    fn repeat(&mut self, stmt: StmtId, parts: Loop, known: Known) -> Known {
        let design = self.design;
        let first = if let Some(init) = parts.init { self.statement(init, Some(known)) } else { Some(known) };
        // What the loop does not assign to is known in every trip, and after the last.
        let mut steady = first.clone().filter(|_| !self.entered.contains(&stmt)).unwrap_or_default();
        for var in design.exprs_in(stmt).filter_map(|expr| design.root_var(design[expr].kind.target()?)) {
            steady.remove(&var);
        }
        let before = self.reached.len();
        if self.leading.contains(&stmt) {
            self.trip(parts, Some(steady.clone()));
        }
        // With the counters known, that may not be reached after all.
        if self.reached.len() > before && !self.entered.contains(&stmt) && self.steps < MOST_STEPS {
            self.unreached.extend(self.reached.drain(before..));
            let mut next = first;
            while let Some(known) = &next
                && parts
                    .condition
                    .is_some_and(|it| design.constant(it, &|part| self.named(part, known)).is_some())
                && self.steps < MOST_STEPS
            {
                next = self.trip(parts, next);
            }
            self.trip(parts, next.map(|_| steady.clone()));
        }
        steady
    }

    /// Gives what is known at the start of the next one.
    fn trip(&mut self, parts: Loop, known: Option<Known>) -> Option<Known> {
        let test = |this: &mut Self, known, is_here: bool| match parts.condition.filter(|_| is_here) {
            Some(condition) => this.test(condition, known)[0].take(),
            None => known,
        };
        let (outer, known) = (self.continued.take(), test(self, known, parts.form != LoopForm::Do));
        let known = self.statement(parts.body, known);
        let known = join(known, std::mem::replace(&mut self.continued, outer));
        let known = self.maybe(parts.step, known);
        test(self, known, parts.form == LoopForm::Do)
    }
}
