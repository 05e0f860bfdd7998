//! The stretches of code in which a variable holds a value.
//!
//! Older C declares `int i;` once and uses it in many loops. Each use after a fresh assignment is then as good
//! as a variable of its own.

use super::counting::mentions;
use crate::dialect::Design;
use crate::preprocess::Tokens;
use crate::sema::*;

pub struct Lifetime {
    pub var: VarId,
    /// The declaration, or the assignment that nothing earlier shows through.
    pub start: StmtId,
    pub is_declared: bool,
    pub tokens: Tokens,
    /// What `start` gives it, if that statement does nothing else to it.
    pub value: Option<ExprId>,
    /// The other assignments.
    pub changes: Vec<ExprId>,
}

impl Lifetime {
    /// The value that it has throughout.
    pub fn definition(&self, design: &Design) -> Option<ExprId> {
        self.value.filter(|_| self.changes.is_empty() && !design.facts().is_addressed(self.var))
    }

    pub fn uses(&self, design: &Design) -> Vec<ExprId> {
        let all = design.facts().uses(self.var).iter().copied();
        all.filter(|&used| self.tokens.contains(design[used].tokens)).collect()
    }
}

/// The statement that declares a variable of a block.
pub fn declaration(design: &Design, var: VarId) -> Option<StmtId> {
    let Scope::Block(function) = design[var].scope else { return None };
    let holds = |&stmt: &StmtId| design[stmt].tokens.contains(design[var].name_token);
    let inwards = std::iter::successors(design[function].body, |&it| design[it].kind.children().find(holds));
    inwards.last().filter(|&stmt| design.declared_by(stmt).any(|it| it == var))
}

/// In source order. A parameter has none.
pub fn of(design: &Design, var: VarId) -> Vec<Lifetime> {
    let facts = design.facts();
    let changes = |tokens: Tokens, first: Option<ExprId>| {
        let all = facts.assignments(var).iter().copied();
        all.filter(|&it| tokens.contains(design[it].tokens) && Some(it) != first).collect()
    };
    let is_unseen = design[var].init.is_none_or(|init| !facts.has_side_effects(init));
    if let Some(stretches) = after_assignments(design, var, &|_| false).filter(|_| is_unseen) {
        let assigned = |(assignment, tokens): (ExprId, Tokens)| {
            let start = design.stmt_of(assignment).expect("it was found in one");
            let (first, value) = match design[assignment].kind {
                ExprKind::Assign { value, .. } if design.parent_expr(assignment).is_none() => {
                    (Some(assignment), Some(value))
                }
                _ => (None, None),
            };
            Lifetime { var, start, is_declared: false, tokens, value, changes: changes(tokens, first) }
        };
        return stretches.into_iter().map(assigned).collect();
    }
    let declared = declaration(design, var).map(|start| {
        let tokens = design[var].tokens.to(design[design[start].parent.unwrap_or(start)].tokens);
        Lifetime {
            var,
            start,
            is_declared: true,
            tokens,
            value: design[var].init,
            changes: changes(tokens, None),
        }
    });
    declared.into_iter().collect()
}

/// The outermost assignments that run before each use of `var`, with the code that each covers.
/// None if a use may see an older value. No stretch goes on into a statement that `ends` it.
pub fn after_assignments(
    design: &Design,
    var: VarId,
    ends: &dyn Fn(StmtId) -> bool,
) -> Option<Vec<(ExprId, Tokens)>> {
    let facts = design.facts();
    let covered = |&assignment: &ExprId| {
        let ExprKind::Assign { target, value } = design[assignment].kind else { return None };
        let mut users =
            std::iter::successors(design.parent_expr(assignment), |&inner| design.parent_expr(inner));
        let stmt = design.stmt_of(assignment)?;
        let is_certain = matches!(design[stmt].kind, StmtKind::Expr(_))
            && users.all(|user| matches!(design[user].kind, ExprKind::Comma(..)));
        let is_whole = design.as_var(target).is_some();
        (is_whole && is_certain && !mentions(design, value).any(|other| other == var)).then_some(())?;
        let outer = design[stmt].parent?;
        let last = match &design[outer].kind {
            StmtKind::Loop(parts) if parts.init == Some(stmt) => outer,
            StmtKind::Block(all) => {
                let later = all.iter().skip_while(|&&other| other != stmt).skip(1);
                *later.take_while(|&&it| !ends(it) && design[it].labels.is_empty()).last().unwrap_or(&stmt)
            }
            _ => stmt,
        };
        Some((assignment, design[target].tokens.to(design[last].tokens)))
    };
    let mut stretches: Vec<_> = facts.assignments(var).iter().filter_map(covered).collect();
    stretches.sort_by_key(|(_, tokens)| tokens.first);
    stretches.dedup_by(|later, first| first.1.contains(later.1));
    let is_covered = |&used: &ExprId| {
        let at = stretches.partition_point(|(_, tokens)| tokens.first <= design[used].tokens.first);
        stretches[..at].last().is_some_and(|(_, tokens)| tokens.contains(design[used].tokens))
    };
    let is_own = matches!(design[var].scope, Scope::Block(_)) && !facts.escapes(var);
    (is_own && facts.uses(var).iter().all(is_covered)).then_some(stretches)
}

/// The lifetime that holds one use of a variable.
pub fn around(design: &Design, used: ExprId) -> Option<Lifetime> {
    of(design, design.as_var(used)?).into_iter().find(|it| it.tokens.contains(design[used].tokens))
}

/// Whether `var` gets and loses each of its values within one run through `tokens`.
pub fn stays_within(design: &Design, var: VarId, tokens: Tokens) -> bool {
    let is_inside = |(_, stretch): &(ExprId, Tokens)| {
        tokens.contains(*stretch) || stretch.last < tokens.first || tokens.last < stretch.first
    };
    match tokens.contains(design[var].name_token) {
        true => !design[var].is_static,
        false => after_assignments(design, var, &|_| false).is_some_and(|all| all.iter().all(is_inside)),
    }
}
