//! `hls::write_lock`, whose block goes into its stream where the lock's scope ends.

use super::*;

impl Resolver {
    /// The stream of the lock that `expr` constructs.
    fn locked_stream(&self, expr: ExprId) -> Option<ExprId> {
        let ExprKind::Call { function, ref arguments } = self.program[expr].kind else { return None };
        let class = self.program.cpp.functions.get(&function).filter(|it| it.is_constructor)?.class?;
        arguments.get(1).copied().filter(|_| self.program.types.name(class).starts_with("hls::write_lock<"))
    }

    /// What releases the locks that the `statements` of a block declare, last first.
    pub(in crate::sema::resolve) fn releases(&mut self, statements: &[StmtId]) -> Vec<ExprId> {
        let mut locks = Vec::new();
        for (position, &stmt) in statements.iter().enumerate() {
            let StmtKind::Declaration(declaration) = self.program[stmt].kind else { continue };
            for &var in &self.program[declaration].vars {
                let calls =
                    self.program[var].init.into_iter().flat_map(|it| self.program[it].kind.operands());
                let lock = |call| Some((var, call, self.locked_stream(call)?, &statements[position + 1..]));
                locks.extend(calls.filter_map(lock).filter(|lock| self.is_released_at_end(lock.2, lock.3)));
            }
        }
        let release = |(var, call, stream, _): (VarId, ExprId, ExprId, _)| {
            let (tokens, stream) = (self.program[var].tokens, self.duplicate(stream)?);
            let base = self.push(ExprKind::Var(var), self.program[var].ty, tokens);
            let block = self.program.types.channel_element(self.ty(stream))?;
            let block = self.push(ExprKind::Member { base, member: 0 }, block, tokens);
            self.cpp.released_locks.insert(call);
            self.library_method(stream, "write", &[block], tokens)
        };
        locks.into_iter().rev().filter_map(release).collect()
    }

    /// Whether the `rest` of a lock's scope runs to its end, and `stream` is still the same stream there.
    fn is_released_at_end(&self, stream: ExprId, rest: &[StmtId]) -> bool {
        let program = &self.program;
        let leaves = |stmt: StmtId| match program[stmt].kind {
            // The loops around the block have no statements yet, so a jump to one has no target.
            StmtKind::Break | StmtKind::Continue => program.jump_target(stmt).is_none(),
            ref kind => matches!(kind, StmtKind::Return(_) | StmtKind::Goto(_)),
        };
        let moves = |expr: ExprId| {
            let place = if let ExprKind::AddressOf(place) = program[expr].kind {
                Some(place)
            } else {
                program[expr].kind.target()
            };
            let var = place.and_then(|place| program.as_var(place));
            var.is_some() && program.subexprs(stream).any(|part| program.as_var(part) == var)
        };
        !rest.iter().any(|&stmt| program.stmts_in(stmt).any(leaves) || program.exprs_in(stmt).any(moves))
    }

    pub(in crate::sema::resolve) fn refuse_unreleased_locks(&mut self) {
        let all = self.program.functions.ids().flat_map(|function| self.program.exprs_of(function));
        let is_held =
            |call: &ExprId| self.locked_stream(*call).is_some() && !self.cpp.released_locks.contains(call);
        for call in Vec::from_iter(all.filter(is_held)) {
            self.refuse(
                self.program[call].tokens,
                "a `write_lock` that is no variable of a block, or whose block may end early",
            );
        }
    }
}
