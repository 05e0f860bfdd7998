//! Ways to walk and query a program. None recurses, since trees get very deep.

use std::collections::BTreeSet;

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;

use super::*;
use crate::arena::Arena;
use crate::preprocess::{TokenKind, Tokens, literal};

/// Visits a tree in preorder.
fn preorder<T: Copy>(
    roots: Vec<T>,
    mut push_children: impl FnMut(T, &mut Vec<T>),
) -> impl Iterator<Item = T> {
    let mut pending = roots;
    pending.reverse();
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        let start = pending.len();
        push_children(next, &mut pending);
        pending[start..].reverse();
        Some(next)
    })
}

impl StmtKind {
    /// The statements directly inside, in source order.
    pub fn children(&self) -> impl Iterator<Item = StmtId> + '_ {
        let (few, many): (_, &[StmtId]) = match *self {
            StmtKind::Block(ref all) => ([None, None], all),
            StmtKind::If { then, otherwise, .. } => ([Some(then), otherwise], &[]),
            StmtKind::Switch { body, .. } => ([Some(body), None], &[]),
            StmtKind::Loop(Loop { init, body, .. }) => ([init, Some(body)], &[]),
            _ => ([None, None], &[]),
        };
        few.into_iter().flatten().chain(many.iter().copied())
    }
}

impl Program {
    pub fn kernels(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.functions.iter().filter(|(_, function)| function.is_kernel && function.body.is_some())
    }

    /// Program-scope channels and pipes, and arrays of them.
    pub fn channels(&self) -> impl Iterator<Item = (VarId, &Var)> {
        self.vars
            .iter()
            .filter(|(_, var)| var.scope == Scope::Program && self.types.channel_element(var.ty).is_some())
    }

    pub fn loops(&self) -> impl Iterator<Item = (StmtId, Loop)> + '_ {
        self.stmts.ids().filter_map(|stmt| Some((stmt, self.as_loop(stmt)?)))
    }

    pub fn as_loop(&self, stmt: StmtId) -> Option<Loop> {
        if let StmtKind::Loop(parts) = self[stmt].kind { Some(parts) } else { None }
    }

    /// The loop or `switch` that a `break` or `continue` belongs to. None for any other statement.
    pub fn jump_target(&self, jump: StmtId) -> Option<StmtId> {
        let is_break = match self[jump].kind {
            StmtKind::Break => true,
            StmtKind::Continue => false,
            _ => return None,
        };
        self.ancestors(jump).find(|&outer| match self[outer].kind {
            StmtKind::Switch { .. } => is_break,
            ref other => matches!(other, StmtKind::Loop(_)),
        })
    }

    /// Whether `stmt` is a jump that can go to a place outside `tokens`.
    pub fn leaves(&self, stmt: StmtId, tokens: Tokens) -> bool {
        match self[stmt].kind {
            StmtKind::Break | StmtKind::Continue => {
                !self.jump_target(stmt).is_some_and(|target| tokens.contains(self[target].tokens))
            }
            ref kind => matches!(kind, StmtKind::Return(_) | StmtKind::Goto(_)),
        }
    }

    /// Whether control can leave `root` other than at its end.
    pub fn jumps_out(&self, root: StmtId) -> bool {
        self.stmts_in(root).any(|stmt| self.leaves(stmt, self[root].tokens))
    }

    /// Whether `stmt` is a jump that can end the loop `looped` before its condition does.
    pub fn ends_loop(&self, stmt: StmtId, looped: StmtId) -> bool {
        match self[stmt].kind {
            StmtKind::Break => self.jump_target(stmt) == Some(looped),
            ref kind => matches!(kind, StmtKind::Return(_) | StmtKind::Goto(_)),
        }
    }

    /// The `for` loop whose first clause is `stmt`.
    pub fn loop_started_by(&self, stmt: StmtId) -> Option<StmtId> {
        self[stmt].parent.filter(|&outer| self.as_loop(outer).is_some_and(|parts| parts.init == Some(stmt)))
    }

    /// The statements of a body or a branch, with or without braces.
    pub fn statements_of(&self, body: StmtId) -> Vec<StmtId> {
        if let StmtKind::Block(all) = &self[body].kind { all.clone() } else { vec![body] }
    }

    pub fn declared_by(&self, stmt: StmtId) -> impl Iterator<Item = VarId> + '_ {
        let vars = if let StmtKind::Declaration(id) = self[stmt].kind { &self[id].vars[..] } else { &[] };
        vars.iter().copied()
    }

    /// `root` and every statement inside it, in source order.
    pub fn stmts_in(&self, root: StmtId) -> impl Iterator<Item = StmtId> + '_ {
        preorder(vec![root], |stmt, pending| pending.extend(self[stmt].kind.children()))
    }

    /// The statements that a `goto` or a `switch` can enter through a label in them.
    pub fn entered_by_jumps(&self) -> rustc_hash::FxHashSet<StmtId> {
        let mut entered = rustc_hash::FxHashSet::default();
        let with_goto: rustc_hash::FxHashSet<_> = self
            .stmts
            .values()
            .filter(|stmt| matches!(stmt.kind, StmtKind::Goto(_)))
            .map(|stmt| stmt.function)
            .collect();
        for (id, stmt) in self.stmts.iter() {
            // Most named labels are there for synthesis reports, and nothing jumps to them.
            let is_named = |label: &super::Label| matches!(label.kind, super::LabelKind::Named(_));
            let is_goto_target = stmt.labels.iter().any(is_named) && with_goto.contains(&stmt.function);
            if is_goto_target || !stmt.labels.iter().all(is_named) {
                let is_reached =
                    |&outer: &StmtId| is_goto_target || !matches!(self[outer].kind, StmtKind::Switch { .. });
                entered.extend([id].into_iter().chain(self.ancestors(id).take_while(is_reached)));
            }
        }
        entered
    }

    /// Whether other statements can stand beside `stmt` without new braces.
    pub fn is_in_block(&self, stmt: StmtId) -> bool {
        self[stmt].parent.is_some_and(|outer| matches!(self[outer].kind, StmtKind::Block(_)))
    }

    /// The statement in a block of one, and else `stmt` itself.
    pub fn unbraced(&self, stmt: StmtId) -> StmtId {
        match self[stmt].kind {
            StmtKind::Block(ref stmts) if stmts.len() == 1 => stmts[0],
            _ => stmt,
        }
    }

    /// The statements around `stmt`, innermost first.
    pub fn ancestors(&self, stmt: StmtId) -> impl Iterator<Item = StmtId> + '_ {
        std::iter::successors(self[stmt].parent, |&outer| self[outer].parent)
    }

    /// The whole expressions of a statement itself, without those of statements inside it.
    pub fn own_exprs(&self, stmt: StmtId) -> impl Iterator<Item = ExprId> + '_ {
        let (few, vars): (_, &[VarId]) = match self[stmt].kind {
            StmtKind::Expr(value)
            | StmtKind::If { condition: value, .. }
            | StmtKind::Switch { value, .. } => ([Some(value), None], &[]),
            StmtKind::Return(value) => ([value, None], &[]),
            StmtKind::Loop(Loop { condition, step, .. }) => ([condition, step], &[]),
            StmtKind::Declaration(declaration) => ([None, None], &self[declaration].vars),
            _ => ([None, None], &[]),
        };
        few.into_iter().flatten().chain(vars.iter().filter_map(|&var| self[var].init))
    }

    /// `root` and every expression inside it, each before its operands.
    pub fn subexprs(&self, root: ExprId) -> impl Iterator<Item = ExprId> + '_ {
        preorder(vec![root], |expr, pending| pending.extend(self[expr].kind.operands()))
    }

    /// Every expression in `root` and in the statements inside it.
    pub fn exprs_in(&self, root: StmtId) -> impl Iterator<Item = ExprId> + '_ {
        let roots = self.stmts_in(root).flat_map(|stmt| self.own_exprs(stmt)).collect();
        preorder(roots, |expr, pending| pending.extend(self[expr].kind.operands()))
    }

    /// Every expression in a function's body.
    pub fn exprs_of(&self, function: FunctionId) -> impl Iterator<Item = ExprId> + '_ {
        self[function].body.into_iter().flat_map(|body| self.exprs_in(body))
    }

    pub fn parent_expr(&self, expr: ExprId) -> Option<ExprId> {
        if let Parent::Expr(parent) = self[expr].parent { Some(parent) } else { None }
    }

    /// The statement that an expression is part of.
    pub fn stmt_of(&self, expr: ExprId) -> Option<StmtId> {
        let root = std::iter::successors(Some(expr), |&inner| self.parent_expr(inner)).last()?;
        if let Parent::Stmt(stmt) = self[root].parent { Some(stmt) } else { None }
    }

    /// The statement that consists of `expr` alone.
    pub fn as_statement(&self, expr: ExprId) -> Option<StmtId> {
        let Parent::Stmt(stmt) = self[expr].parent else { return None };
        matches!(self[stmt].kind, StmtKind::Expr(_)).then_some(stmt)
    }

    /// False for a statement, a loop's step, the left of a comma, and what is cast to `void`.
    pub fn is_value_used(&self, mut expr: ExprId) -> bool {
        while let Some(outer) = self.parent_expr(expr) {
            match self[outer].kind {
                ExprKind::Comma(first, _) if first == expr => return false,
                ExprKind::Comma(..) => expr = outer,
                ExprKind::Conditional { condition, .. } if condition == expr => return true,
                ExprKind::Convert { .. } | ExprKind::Conditional { .. } => {
                    return self[outer].ty != Types::VOID;
                }
                _ => return true,
            }
        }
        let is_step = |stmt| self.as_loop(stmt).is_some_and(|parts| parts.step == Some(expr));
        self.as_statement(expr).is_none() && !self.stmt_of(expr).is_some_and(is_step)
    }

    /// The parameter that gets `value` as its argument, or the variable that gets it as its first value.
    pub fn receiver(&self, value: ExprId) -> Option<VarId> {
        match self[value].parent {
            Parent::Expr(call) => {
                let ExprKind::Call { function, ref arguments } = self[call].kind else { return None };
                self[function].parameters.get(arguments.iter().position(|&it| it == value)?).copied()
            }
            Parent::Stmt(stmt) => self.declared_by(stmt).find(|&var| self[var].init == Some(value)),
            Parent::None => None,
        }
    }

    /// Whether an operation evaluates its operands in order, or only some of them. A vector's literal does
    /// if it has braces, as a port to C++ writes it.
    pub fn is_sequenced(&self, expr: ExprId) -> bool {
        match self[expr].kind {
            ExprKind::Binary(op, ..) => op.is_logical(),
            ExprKind::Conditional { condition, .. } => {
                !matches!(self.types[self[condition].ty], Type::Vector(..))
            }
            ref kind => matches!(kind, ExprKind::Comma(..) | ExprKind::Aggregate(_) | ExprKind::Vector(_)),
        }
    }

    /// Whether a `?:`, `&&` or `||` around it may leave it unevaluated.
    pub fn may_be_skipped(&self, expr: ExprId) -> bool {
        std::iter::successors(Some(expr), |&inner| self.parent_expr(inner)).any(|inner| {
            self.parent_expr(inner).is_some_and(|outer| match self[outer].kind {
                ExprKind::Conditional { condition, .. } => inner != condition,
                ExprKind::Binary(op, _, second) => op.is_logical() && inner == second,
                _ => false,
            })
        })
    }

    /// The functions that `root` calls, directly or not, each once.
    pub fn callees(&self, root: StmtId) -> Vec<FunctionId> {
        let (mut found, mut bodies) = (Vec::new(), vec![root]);
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(body) = bodies.pop() {
            for expr in self.exprs_in(body) {
                if let ExprKind::Call { function, .. } = self[expr].kind
                    && seen.insert(function)
                {
                    found.push(function);
                    bodies.extend(self[function].body);
                }
            }
        }
        found
    }

    /// For each function, all that `find` gives for its [reachable expressions](Self::reachable_exprs).
    /// Each body is walked once, however deep the calls go.
    pub fn gathered<T: Ord + Clone, Found: IntoIterator<Item = T>>(
        &self,
        find: impl Fn(ExprId) -> Found,
    ) -> Arena<FunctionId, BTreeSet<T>> {
        let mut callers: Arena<FunctionId, BTreeSet<_>> =
            self.functions.ids().map(|_| BTreeSet::new()).collect();
        let mut pending = Vec::new();
        for (caller, expr) in
            self.functions.ids().flat_map(|id| self.exprs_of(id).map(move |expr| (id, expr)))
        {
            if let ExprKind::Call { function, .. } = self[expr].kind {
                callers[function].insert(caller);
            }
            pending.extend(find(expr).into_iter().map(|found| (caller, found)));
        }
        let mut all: Arena<FunctionId, BTreeSet<T>> = self.functions.ids().map(|_| BTreeSet::new()).collect();
        while let Some((function, found)) = pending.pop() {
            if all[function].insert(found.clone()) {
                pending.extend(callers[function].iter().map(|&caller| (caller, found.clone())));
            }
        }
        all
    }

    /// The bodies of the functions that `root` calls, and then `root` itself.
    pub fn code_from(&self, root: StmtId) -> impl Iterator<Item = StmtId> + '_ {
        self.callees(root).into_iter().filter_map(|function| self[function].body).chain([root])
    }

    /// Every expression that running `function` can reach, those of its callees included.
    pub fn reachable_exprs(&self, function: FunctionId) -> impl Iterator<Item = ExprId> + '_ {
        let callees = self[function].body.map(|body| self.callees(body)).unwrap_or_default();
        std::iter::once(function).chain(callees).flat_map(|function| self.exprs_of(function))
    }

    /// Keeps the order of these variables and their first values, but puts each constant before those that read it.
    /// C++ is resolved on demand and has templates, so neither handles nor tokens give that order.
    pub fn in_order_of_need(
        &self,
        values: impl IntoIterator<Item = (VarId, ExprId)>,
    ) -> Vec<(VarId, ExprId)> {
        let values = Vec::from_iter(values);
        let positions = rustc_hash::FxHashMap::from_iter(values.iter().zip(0..).map(|(it, at)| (it.0, at)));
        let mut needs = DiGraphMap::<usize, ()>::new();
        for (at, &(_, value)) in values.iter().enumerate() {
            let called = self.subexprs(value).filter_map(|expr| match self[expr].kind {
                ExprKind::Call { function, .. } => Some(self.reachable_exprs(function)),
                _ => None,
            });
            let read = called.flatten().chain(self.subexprs(value)).filter_map(|expr| self.as_var(expr));
            let constants = read.filter(|&var| self[var].is_const || self[var].space == Space::Constant);
            needs.add_node(at);
            needs.extend(constants.filter_map(|var| Some((at, *positions.get(&var)?))));
        }
        let (mut walk, mut order) = (DfsPostOrder::empty(&needs), Vec::new());
        for at in 0..values.len() {
            walk.move_to(at);
            order.extend(std::iter::from_fn(|| walk.next(&needs)).map(|it| values[it]));
        }
        order
    }

    /// The expression as it was written, under any implicit conversions.
    pub fn written_expr(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Convert { operand, is_cast: false } | ExprKind::Decay(operand) = self[expr].kind {
            expr = operand;
        }
        expr
    }

    /// The variable that the expression names, under any implicit conversions.
    pub fn as_var(&self, expr: ExprId) -> Option<VarId> {
        if let ExprKind::Var(var) = self[self.written_expr(expr)].kind { Some(var) } else { None }
    }

    pub fn as_builtin(&self, expr: ExprId) -> Option<(Builtin, &[ExprId])> {
        if let ExprKind::Builtin { builtin, arguments } = &self[expr].kind {
            Some((*builtin, arguments))
        } else {
            None
        }
    }

    pub fn is_barrier(&self, expr: ExprId) -> bool {
        matches!(self.as_builtin(expr), Some((Builtin::Barrier, _)))
    }

    /// Whether it starts an `hls::task`.
    pub fn is_task(&self, expr: ExprId) -> bool {
        matches!(self.as_builtin(expr), Some((Builtin::Intrinsic(Intrinsic::Task), _)))
    }

    /// Splits `a[i][j]` into `a` and its indexes, outermost first.
    pub fn subscripts(&self, mut expr: ExprId) -> (ExprId, Vec<ExprId>) {
        let mut indexes = Vec::new();
        while let ExprKind::Index { base, index } = self[expr].kind {
            indexes.push(index);
            expr = base;
        }
        indexes.reverse();
        (expr, indexes)
    }

    /// The variable that a place or a pointer is derived from: `a` for `a[i].x`, `*(a + 1)` and `&a[2]`.
    pub fn root_var(&self, mut expr: ExprId) -> Option<VarId> {
        use ExprKind::*;
        loop {
            expr = match self[expr].kind {
                Var(var) => return Some(var),
                Index { base, .. }
                | Member { base, .. }
                | Swizzle { base, .. }
                | Bits { base, .. }
                | Offset { pointer: base, .. }
                | Convert { operand: base, .. }
                | Decay(base)
                | AddressOf(base)
                | Deref(base) => base,
                _ => return None,
            };
        }
    }

    /// The address space of a place. None for a value that is not stored anywhere.
    pub fn space_of(&self, mut place: ExprId) -> Option<Space> {
        use ExprKind::*;
        loop {
            place = match self[place].kind {
                Var(var) => return Some(self[var].space),
                String(_) => return Some(Space::Constant),
                Aggregate(_) => return Some(Space::Private),
                Index { base, .. }
                | Member { base, .. }
                | Swizzle { base, .. }
                | Bits { base, .. }
                | Deref(base) => {
                    if let Type::Pointer { space, .. } = self.types[self[base].ty] {
                        return Some(space);
                    }
                    base
                }
                _ => return None,
            };
        }
    }

    /// The text of an argument that is one bare word or one string.
    pub fn word(&self, argument: &Argument) -> Option<String> {
        let token = Some(argument.tokens.first).filter(|&first| first == argument.tokens.last)?;
        match (self.unit[token].kind, self.unit.text(token)) {
            (TokenKind::Identifier, word) => Some(word.into()),
            (TokenKind::String, quoted) => Some(String::from_utf8_lossy(&literal::unquote(quoted)).into()),
            _ => None,
        }
    }
}
