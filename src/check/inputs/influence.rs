//! Which arguments and channels an expression may depend on. It only steers the search, so it
//! ignores the order of statements and may be wrong either way.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dialect::Design;
use crate::ir::Site;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, FunctionId, Parent, Scope, StmtId, StmtKind, VarId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Var(VarId),
    Result(FunctionId),
    WorkSize,
    /// A whole expression, which is looked into only when it is reached.
    Expr(ExprId),
}

/// Where a value comes from.
#[derive(Default)]
pub(super) struct Origins {
    /// Parameters of kernels, and channels.
    pub vars: FxHashSet<VarId>,
    pub has_work_size: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    /// What a site computes with.
    Value(Site),
    /// What decides how often the loops around a statement run.
    Repeats(StmtId),
    /// What decides whether a statement runs.
    Guards(StmtId),
    /// What decides how often any loop runs.
    AllRepeats,
    /// The same, and all that indexes are made of.
    AllSteering,
}

pub(in crate::check) struct Influences<'a> {
    design: &'a Design,
    sources: FxHashMap<Node, Vec<Node>>,
    callers: FxHashMap<FunctionId, Vec<StmtId>>,
    /// For each loop, the conditions under which it is left.
    exits: FxHashMap<StmtId, Vec<ExprId>>,
    answers: RefCell<FxHashMap<Question, Rc<Origins>>>,
}

fn condition(design: &Design, stmt: StmtId) -> Option<ExprId> {
    match design[stmt].kind {
        StmtKind::If { condition, .. } | StmtKind::Switch { value: condition, .. } => Some(condition),
        StmtKind::Loop(parts) => parts.condition,
        _ => None,
    }
}

impl<'a> Influences<'a> {
    pub fn of(design: &'a Design) -> Self {
        let (sources, callers, exits, answers) = Default::default();
        let mut all = Self { design, sources, callers, exits, answers };
        for (var, declared) in design.vars.iter() {
            all.flow(Some(Node::Var(var)), declared.init.map(Node::Expr));
        }
        for (stmt, statement) in design.stmts.iter() {
            match statement.kind {
                StmtKind::Return(value) => {
                    all.flow(Some(Node::Result(statement.function)), value.map(Node::Expr))
                }
                StmtKind::Loop(parts) => all.exits.entry(stmt).or_default().extend(parts.condition),
                _ => {}
            }
            if matches!(statement.kind, StmtKind::Break | StmtKind::Return(_)) {
                let mut outwards = design.ancestors(stmt).take(8);
                let guard = outwards.by_ref().find_map(|outer| condition(design, outer));
                let repeated = outwards.find(|&outer| design.as_loop(outer).is_some());
                repeated
                    .into_iter()
                    .for_each(|repeated| all.exits.entry(repeated).or_default().extend(guard));
            }
        }
        design.exprs.ids().for_each(|expr| all.follow(expr));
        all
    }

    fn flow(&mut self, to: Option<Node>, from: impl IntoIterator<Item = Node>) {
        if let Some(to) = to {
            self.sources.entry(to).or_default().extend(from);
        }
    }

    fn follow(&mut self, expr: ExprId) {
        let design = self.design;
        let root = |place: ExprId| design.root_var(place).map(Node::Var);
        match design[expr].kind {
            ExprKind::Assign { target, value } | ExprKind::Update { target, value, .. } => {
                self.flow(root(target), [Node::Expr(value)]);
                // A flag tells of the condition under which it is set.
                if let (Parent::Stmt(stmt), ExprKind::Integer(_)) =
                    (design[expr].parent, &design[design.written_expr(value)].kind)
                {
                    let guard = design.ancestors(stmt).take(2).find_map(|outer| condition(design, outer));
                    self.flow(root(target), guard.map(Node::Expr));
                }
            }
            ExprKind::Call { function, ref arguments } => {
                self.callers.entry(function).or_default().extend(design.stmt_of(expr));
                for (&parameter, &argument) in design[function].parameters.iter().zip(arguments) {
                    self.flow(Some(Node::Var(parameter)), [Node::Expr(argument)]);
                    if matches!(design[design.written_expr(argument)].kind, ExprKind::AddressOf(_)) {
                        self.flow(root(argument), [Node::Var(parameter)]);
                    }
                }
            }
            ExprKind::Builtin { builtin, ref arguments } if arguments.len() > 1 => {
                let (to, from) = match builtin {
                    Builtin::Channel(op) if op.reads() => (1, 0),
                    Builtin::Channel(_) | Builtin::AsyncCopy { .. } | Builtin::Atomic(_) => (0, 1),
                    _ => return,
                };
                self.flow(root(arguments[to]), [Node::Expr(arguments[from])]);
            }
            _ => {}
        }
    }

    /// `stmt`, the statements around it, and those around the calls that lead to it.
    fn around(&self, stmt: StmtId) -> Vec<StmtId> {
        let (mut all, mut starts, mut seen) = (Vec::new(), vec![stmt], FxHashSet::default());
        while let Some(start) = starts.pop() {
            all.extend(std::iter::once(start).chain(self.design.ancestors(start)));
            let function = self.design[start].function;
            if seen.insert(function) {
                starts.extend(self.callers.get(&function).into_iter().flatten());
            }
        }
        all
    }

    /// The conditions that end the loops around `stmt`, innermost first.
    pub(super) fn exits_around(&self, stmt: StmtId) -> Vec<ExprId> {
        self.around(stmt).iter().filter_map(|outer| self.exits.get(outer)).flatten().copied().collect()
    }

    pub fn has_input_in_loops_around(&self, stmt: StmtId) -> bool {
        let is_endless = |outer: &StmtId| {
            let exits = self.exits.get(outer);
            exits.is_some_and(|exits| {
                exits.iter().all(|&exit| self.design.constant_integer(exit).is_some_and(|it| it != 0))
            })
        };
        !self.answer(Question::Repeats(stmt)).vars.is_empty() || self.around(stmt).iter().any(is_endless)
    }

    pub(super) fn answer(&self, question: Question) -> Rc<Origins> {
        let design = self.design;
        let all_exits = || self.exits.values().flatten().copied();
        let steering = |expr: &crate::sema::Expr| match expr.kind {
            ExprKind::Index { index, .. } | ExprKind::Offset { index, .. } => Some(index),
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, by)
                if design.types.is_integer(expr.ty) =>
            {
                Some(by)
            }
            _ => None,
        };
        let roots = || match question {
            Question::Value(Site::Expr(expr)) => vec![expr],
            Question::Value(Site::Stmt(stmt)) => design.own_exprs(stmt).collect(),
            Question::Repeats(stmt) => self.exits_around(stmt),
            Question::Guards(stmt) => {
                self.around(stmt).into_iter().filter_map(|outer| condition(design, outer)).collect()
            }
            Question::AllRepeats => all_exits().collect(),
            Question::AllSteering => all_exits().chain(design.exprs.values().filter_map(steering)).collect(),
        };
        self.answers.borrow_mut().entry(question).or_insert_with(|| Rc::new(self.origins(roots()))).clone()
    }

    fn origins(&self, roots: Vec<ExprId>) -> Origins {
        let design = self.design;
        let mut pending: Vec<_> = roots.into_iter().map(Node::Expr).collect();
        let (mut seen, mut origins) = (FxHashSet::default(), Origins::default());
        while let Some(node) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            pending.extend(self.sources.get(&node).into_iter().flatten());
            match node {
                Node::Expr(root) => {
                    pending.extend(design.subexprs(root).filter_map(|expr| match design[expr].kind {
                        ExprKind::Var(var) => Some(Node::Var(var)),
                        ExprKind::Call { function, .. } => Some(Node::Result(function)),
                        ExprKind::Builtin { builtin: Builtin::WorkItem(_), .. } => Some(Node::WorkSize),
                        _ => None,
                    }))
                }
                Node::Var(var) => {
                    let is_argument =
                        matches!(design[var].scope, Scope::Parameter(function) if design[function].is_kernel);
                    let is_channel = design.types.channel_element(design[var].ty).is_some();
                    origins.vars.extend((is_argument || is_channel).then_some(var));
                }
                Node::WorkSize => origins.has_work_size = true,
                Node::Result(_) => {}
            }
        }
        origins
    }
}
