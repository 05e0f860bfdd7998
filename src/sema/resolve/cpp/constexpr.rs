//! Runs `constexpr` functions of integers while a program is read.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use crate::sema::resolve::Resolver;
use crate::sema::*;

/// Statements that one call may run. Beyond them it is left as a call.
const MOST_STEPS: u32 = 1 << 20;
const DEEPEST_CALL: u32 = 512;

impl Resolver {
    /// The value of a call of a `constexpr` function, or the call itself if that takes a run to know.
    pub(super) fn fold_call(&mut self, call: ExprId, function: FunctionId) -> ExprId {
        let (program, ty) = (&self.program, self.ty(call));
        let is_constant = |argument| program.constant(argument, &|_| None).is_some();
        if program.types.scalar(ty).is_none() || !program[call].kind.operands().all(is_constant) {
            return call;
        }
        let (mut reached, mut next) = (vec![function], 0);
        while let Some(&id) = reached.get(next) {
            if !self.resolve_body(id).is_empty() {
                return call;
            }
            for expr in self.program.exprs_of(id) {
                if let ExprKind::Call { function, .. } = self.program[expr].kind
                    && !reached.contains(&function)
                {
                    reached.push(function);
                }
            }
            next += 1;
        }
        let steps = Cell::new(0);
        let frame = Frame { program: &self.program, steps: &steps, depth: 0, vars: RefCell::default() };
        frame.call(call).map_or(call, |value| self.implicit(value.into(), ty, call))
    }
}

/// One call that is being run. Its methods give None for whatever is not constant.
struct Frame<'a> {
    program: &'a Program,
    steps: &'a Cell<u32>,
    depth: u32,
    vars: RefCell<FxHashMap<VarId, i64>>,
}

enum Flow {
    Next,
    Break,
    Continue,
    Return(Constant),
}

impl Frame<'_> {
    fn value(&self, expr: ExprId) -> Option<Constant> {
        self.program.constant(expr, &|part| self.effect(part))
    }

    fn call(&self, call: ExprId) -> Option<Constant> {
        let ExprKind::Call { function, ref arguments } = self.program[call].kind else { return None };
        let callee = &self.program[function];
        let values = arguments.iter().map(|&argument| self.value(argument)?.integer());
        let vars = callee
            .parameters
            .iter()
            .zip(values)
            .map(|(&var, value)| Some((var, value?)))
            .collect::<Option<_>>()?;
        let inner = Frame { depth: self.depth + 1, vars: RefCell::new(vars), ..*self };
        match inner.run(callee.body.filter(|_| self.depth < DEEPEST_CALL)?)? {
            Flow::Return(value) => Some(value),
            _ => None,
        }
    }

    /// The expressions that [`Program::constant`] leaves to its caller.
    fn effect(&self, expr: ExprId) -> Option<i64> {
        let (program, kind) = (self.program, &self.program[expr].kind);
        match *kind {
            ExprKind::Var(var) => return self.vars.borrow().get(&var).copied(),
            ExprKind::Call { .. } => return self.call(expr)?.integer(),
            ExprKind::Comma(first, last) => return self.value(first).and(self.value(last))?.integer(),
            _ => {}
        }
        let var = program.as_var(kind.target()?).filter(|&var| !program[var].is_static)?;
        let new = program.assigned_integer(expr, &|part| self.effect(part))?;
        let old = self.vars.borrow_mut().insert(var, new);
        if matches!(kind, ExprKind::Step { postfix: true, .. }) { old } else { Some(new) }
    }

    fn run(&self, stmt: StmtId) -> Option<Flow> {
        self.steps.set(self.steps.get() + 1);
        (self.steps.get() < MOST_STEPS).then_some(())?;
        let run = |inner| crate::limits::deep(|| self.run(inner));
        match self.program[stmt].kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => _ = self.value(expr)?,
            StmtKind::Declaration(declaration) => {
                for &var in &self.program[declaration].vars {
                    let value = self.value(self.program[var].init?)?.integer()?;
                    self.vars.borrow_mut().insert(var, value);
                }
            }
            StmtKind::Block(ref all) => return self.run_all(all),
            StmtKind::If { condition, then, otherwise } => {
                let taken = if self.value(condition)?.is_true() { Some(then) } else { otherwise };
                return taken.map_or(Some(Flow::Next), run);
            }
            StmtKind::Switch { value, body } => {
                let (value, StmtKind::Block(all)) = (self.value(value)?.integer()?, &self.program[body].kind)
                else {
                    return None;
                };
                let start = |kind| {
                    all.iter()
                        .position(|&one| self.program[one].labels.iter().any(|label| label.kind == kind))
                };
                let start =
                    start(LabelKind::Case(value)).or_else(|| start(LabelKind::Default)).unwrap_or(all.len());
                return self
                    .run_all(&all[start..])
                    .map(|flow| if let Flow::Break = flow { Flow::Next } else { flow });
            }
            StmtKind::Loop(Loop { form, init, condition, step, body }) => {
                init.map_or(Some(Flow::Next), run)?;
                let mut is_untested = form == LoopForm::Do;
                while std::mem::take(&mut is_untested)
                    || condition.map_or(Some(true), |test| self.value(test).map(Constant::is_true))?
                {
                    match run(body)? {
                        Flow::Break => break,
                        flow @ Flow::Return(_) => return Some(flow),
                        _ => step.map_or(Some(()), |step| self.value(step).map(drop))?,
                    }
                }
            }
            StmtKind::Break => return Some(Flow::Break),
            StmtKind::Continue => return Some(Flow::Continue),
            StmtKind::Return(value) => return self.value(value?).map(Flow::Return),
            StmtKind::Goto(_) => return None,
        }
        Some(Flow::Next)
    }

    fn run_all(&self, statements: &[StmtId]) -> Option<Flow> {
        for &stmt in statements {
            match crate::limits::deep(|| self.run(stmt))? {
                Flow::Next => {}
                other => return Some(other),
            }
        }
        Some(Flow::Next)
    }
}
