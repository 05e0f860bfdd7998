//! Static variables whose first value takes a run to know. Each is assigned once, behind a flag.

use crate::preprocess::Tokens;
use crate::sema::resolve::Resolver;
use crate::sema::*;

impl Resolver {
    /// Takes the initialiser away from a static variable, unless it is constant.
    pub(super) fn take_computed_value(&mut self, var: VarId) -> Option<ExprId> {
        self.fold_lookups(var);
        self.fold_local_constants(var);
        let program = &self.program;
        let init = program[var].init.filter(|_| program[var].is_static && program[var].constant.is_none())?;
        let needs_run = |part: ExprId| match program[part].kind {
            ExprKind::Var(read) => {
                program[read].constant.is_none()
                    && (program[read].space != Space::Constant
                        || program.types.lanes(program[read].ty).is_none())
            }
            ExprKind::AddressOf(place) => program
                .as_var(place)
                .is_some_and(|it| !program[it].is_static && program[it].scope != Scope::Program),
            ExprKind::Aggregate(_) => part != init,
            ExprKind::Call { .. } => true,
            _ => false,
        };
        // A task starts anew in each run.
        if self.is_task(program[var].ty) || !program.subexprs(init).any(needs_run) {
            return None;
        }
        self.program.vars[var].space = Space::Global;
        self.program.vars[var].init.take()
    }

    /// A static constant that is worked out from a table gets its value, since no load runs before the kernel does.
    fn fold_lookups(&mut self, var: VarId) {
        let Var { init: Some(init), constant: Some(value), is_static: true, ty, .. } = self.program[var]
        else {
            return;
        };
        let is_lookup = |part: ExprId| {
            matches!(self.program[part].kind, ExprKind::Index { .. } | ExprKind::Member { .. })
        };
        if self.program.subexprs(init).any(is_lookup)
            && self.program.types.scalar(ty).is_some_and(Scalar::is_plain)
        {
            self.program.vars[var].init = Some(self.push(value.into(), ty, self.program[init].tokens));
        }
    }

    /// A static variable is there before the constants of its function are.
    fn fold_local_constants(&mut self, var: VarId) {
        let init = self.program[var].init.filter(|_| self.program[var].is_static);
        let parts = Vec::from_iter(init.into_iter().flat_map(|it| self.program.subexprs(it)));
        for &part in &parts {
            if let ExprKind::Var(read) = self.program[part].kind
                && let Var { constant: Some(value), is_static: false, .. } = self.program[read]
                && !parts
                    .iter()
                    .any(|&it| matches!(self.program[it].kind, ExprKind::AddressOf(of) if of == part))
            {
                self.program.exprs[part].kind = value.into();
            }
        }
    }

    /// A statement that gives the variables their values when it first runs.
    pub(super) fn first_time(&mut self, values: Vec<(VarId, ExprId)>, tokens: Tokens) -> StmtId {
        let flag = self.hidden_var("is_initialised", Types::BOOL, None, tokens);
        (self.program.vars[flag].is_static, self.program.vars[flag].space) = (true, Space::Global);
        let truth = self.push(ExprKind::Integer(1), Types::BOOL, tokens);
        let assign = |(var, value)| {
            let place = self.push(ExprKind::Var(var), self.program[var].ty, tokens);
            self.store(place, Some(value), tokens)
        };
        let assignments = values.into_iter().chain([(flag, truth)]).map(assign).collect();
        let then = self.hidden_statement(StmtKind::Block(assignments), tokens);
        let is_set = self.push(ExprKind::Var(flag), Types::BOOL, tokens);
        let condition = self.push(ExprKind::Unary(UnaryOp::Not, is_set), Types::INT, tokens);
        self.hidden_statement(StmtKind::If { condition, then, otherwise: None }, tokens)
    }

    /// Makes each kernel begin with a call that initialises the variables outside functions, in their order.
    pub(super) fn compute_globals(&mut self) {
        let mut values = std::mem::take(&mut self.cpp.computed_globals);
        values.sort_by_key(|&(var, _)| self.program[var].name_token);
        let values = self.program.in_order_of_need(values);
        let Some(tokens) = values.first().map(|&(var, _)| self.program[var].tokens) else { return };
        let function = self.new_function("initialise_globals".into(), tokens, Types::VOID);
        self.program.cpp.functions.insert(function, FunctionOrigin::default());
        self.function = Some(function);
        let once = self.first_time(values, tokens);
        self.program.functions[function].body =
            Some(self.hidden_statement(StmtKind::Block(vec![once]), tokens));
        for kernel in self.program.kernels().map(|(id, _)| id).collect::<Vec<_>>() {
            let Some(old) = self.program[kernel].body else { continue };
            let Stmt { kind: StmtKind::Block(statements), tokens, annotations, .. } =
                self.program[old].clone()
            else {
                continue;
            };
            self.function = Some(kernel);
            let call = self.push(
                ExprKind::Call { function, arguments: Vec::new() },
                Types::VOID,
                tokens.first.into(),
            );
            let first = self.hidden_statement(StmtKind::Expr(call), tokens.first.into());
            // A statement's handle must be larger than those inside it, so the body is made anew.
            (self.program.stmts[old].kind, self.program.stmts[old].annotations) =
                (StmtKind::Empty, Vec::new());
            let block = StmtKind::Block([vec![first], statements].concat());
            self.program.functions[kernel].body =
                Some(self.push_statement(block, tokens, |stmt| Stmt { annotations, ..stmt }));
        }
        self.function = None;
    }
}
