//! Where each variable is named, and what is done with it there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Facts;
use crate::sema::{ExprId, ExprKind, FunctionId, Scalar, Scope, StmtKind, Types, VarId};

/// What is done with a variable, or with a part of it, where an expression names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    /// By this assignment, `++` or `--`.
    Assigned(ExprId),
    /// A function gets its address, and keeps it no longer than the call lasts.
    Lent,
    /// Its address may be kept.
    Escapes,
}

#[derive(Debug, Default)]
pub(super) struct Mentions {
    uses: FxHashMap<VarId, Vec<ExprId>>,
    calls: FxHashMap<FunctionId, Vec<ExprId>>,
    assignments: FxHashMap<VarId, Vec<ExprId>>,
    addressed: FxHashSet<VarId>,
}

impl<'a> Facts<'a> {
    fn mentions(self) -> &'a Mentions {
        self.cache.mentions.get_or_init(|| {
            let mut all = Mentions::default();
            for (id, expr) in self.design.exprs.iter() {
                match expr.kind {
                    ExprKind::Var(var) => all.uses.entry(var).or_default().push(id),
                    ExprKind::Call { function, .. } => all.calls.entry(function).or_default().push(id),
                    ExprKind::AddressOf(place) | ExprKind::Decay(place) => {
                        all.addressed.extend(self.variable_holding(place))
                    }
                    ref other => {
                        let Some(place) = other.target() else { continue };
                        match self.variable_holding(place) {
                            Some(var) => all.assignments.entry(var).or_default().push(id),
                            // A concatenation holds references to its parts.
                            None => all.addressed.extend(
                                self.design
                                    .joined_places(place)
                                    .into_iter()
                                    .filter_map(|it| self.variable_holding(it)),
                            ),
                        }
                    }
                }
            }
            all
        })
    }

    /// Every expression that names `var`, those in hints too.
    pub fn uses(self, var: VarId) -> &'a [ExprId] {
        self.mentions().uses.get(&var).map_or(&[], Vec::as_slice)
    }

    /// Every call of `function`.
    pub fn calls(self, function: FunctionId) -> &'a [ExprId] {
        self.mentions().calls.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Every assignment, `++` and `--` that names `var` or a part of it.
    pub fn assignments(self, var: VarId) -> &'a [ExprId] {
        self.mentions().assignments.get(&var).map_or(&[], Vec::as_slice)
    }

    pub fn is_assigned(self, var: VarId) -> bool {
        !self.assignments(var).is_empty()
    }

    /// Whether a pointer to it, or to a part of it, is ever made.
    pub fn is_addressed(self, var: VarId) -> bool {
        self.mentions().addressed.contains(&var)
    }

    /// Whether ranges of its bits may be set one by one, here or through a pointer. That keeps the others, so they need a value.
    pub fn is_filled_in_parts(self, var: VarId) -> bool {
        let (design, ty) = (self.design, self.design[var].ty);
        let is_set_part = |expr: ExprId| {
            matches!(design[expr].kind, ExprKind::Bits { base, .. } if design.root_var(base) == Some(var))
                && design.parent_expr(expr).is_some_and(|outer| design[outer].kind.target() == Some(expr))
        };
        let around = |&name: &ExprId| std::iter::successors(Some(name), |&it| design.parent_expr(it));
        let is_number = design.types.scalar(ty).is_some_and(Scalar::is_arbitrary);
        design.types.pointee(ty).is_none() && self.uses(var).iter().flat_map(around).any(is_set_part)
            || is_number && self.is_addressed(var)
    }

    /// Whether it may ever hold another value than its first.
    pub fn is_changed(self, var: VarId) -> bool {
        self.is_assigned(var) || self.is_addressed(var)
    }

    /// Whether a pointer to it may outlast the expression that makes it.
    pub fn escapes(self, var: VarId) -> bool {
        self.is_addressed(var) && self.uses(var).iter().any(|&used| self.use_of(used) == Use::Escapes)
    }

    /// Whether a place, or a call of a built-in, accesses volatile memory.
    pub fn is_volatile(self, access: ExprId) -> bool {
        self.design.is_volatile(access)
    }

    /// What `place` is an element, a member or some lanes of, unless a pointer leads there.
    pub fn whole_of(self, place: ExprId) -> Option<ExprId> {
        use ExprKind::{Bits, Index, Member, Swizzle};
        let (Index { base, .. } | Member { base, .. } | Swizzle { base, .. } | Bits { base, .. }) =
            self.design[place].kind
        else {
            return None;
        };
        self.design.types.pointee(self.design[base].ty).is_none().then_some(base)
    }

    /// The variable that `place` is, or is a part of.
    pub fn variable_holding(self, place: ExprId) -> Option<VarId> {
        let whole = std::iter::successors(Some(place), |&part| self.whole_of(part)).last()?;
        if let ExprKind::Var(var) = self.design[whole].kind { Some(var) } else { None }
    }

    /// `place` with all the subscripts, members and lanes that are picked from it.
    pub fn smallest_part(self, place: ExprId) -> ExprId {
        let part =
            |&whole: &ExprId| self.design.parent_expr(whole).filter(|&it| self.whole_of(it) == Some(whole));
        std::iter::successors(Some(place), part).last().unwrap_or(place)
    }

    pub fn use_of(self, place: ExprId) -> Use {
        let (design, part) = (self.design, self.smallest_part(place));
        let mut users = std::iter::successors(design.parent_expr(part), |&inner| design.parent_expr(inner));
        let Some(user) = users.next() else { return Use::Read };
        match &design[user].kind {
            ExprKind::AddressOf(_) | ExprKind::Decay(_) => {
                let mut takers = users.map(|outer| &design[outer].kind);
                match takers.find(|kind| !matches!(kind, ExprKind::Convert { .. })) {
                    Some(ExprKind::Builtin { .. }) => Use::Lent,
                    Some(&ExprKind::Call { function, .. }) if self.keeps_no_pointer(function) => Use::Lent,
                    _ => Use::Escapes,
                }
            }
            kind if kind.target() == Some(part) => Use::Assigned(user),
            _ => Use::Read,
        }
    }

    fn keeps_no_pointer(self, function: FunctionId) -> bool {
        let (design, returns) = (self.design, self.design[function].returns);
        let is_stored_pointer = |place: ExprId| {
            design.types.pointee(design[place].ty).is_some() && design.as_var(place).is_none()
        };
        (design.types.lanes(returns).is_some() || returns == Types::VOID)
            && !design
                .reachable_exprs(function)
                .filter_map(|it| design[it].kind.target())
                .any(is_stored_pointer)
    }

    /// What `call` passes for `parameter`.
    pub fn argument(self, call: ExprId, parameter: VarId) -> Option<ExprId> {
        let ExprKind::Call { function, ref arguments } = self.design[call].kind else { return None };
        arguments.get(self.design[function].parameters.iter().position(|&it| it == parameter)?).copied()
    }

    /// What all calls pass for `var`, if it is a parameter.
    pub fn arguments(self, var: VarId) -> impl Iterator<Item = ExprId> + 'a {
        let calls = if let Scope::Parameter(it) = self.design[var].scope { self.calls(it) } else { &[] };
        calls.iter().filter_map(move |&call| self.argument(call, var))
    }

    /// Every expression that the values of `roots` may rest on: their parts, what their scalar variables and
    /// tables are given, and the conditions under which they are. The macros in these are the macros behind them.
    pub fn sources(self, roots: impl IntoIterator<Item = ExprId>) -> Vec<ExprId> {
        let design = self.design;
        let (mut found, mut pending, mut seen) = (Vec::new(), Vec::from_iter(roots), FxHashSet::default());
        while let Some(expr) = pending.pop() {
            if !seen.insert(expr) {
                continue;
            }
            found.push(expr);
            pending.extend(design[expr].kind.operands());
            match design[expr].kind {
                ExprKind::Var(var) if !design.types.is_array(design[var].ty) => {
                    pending.extend(design[var].init.into_iter().chain(self.arguments(var)));
                    for &assignment in self.assignments(var) {
                        let stmt = design.stmt_of(assignment);
                        let around =
                            stmt.into_iter().chain(stmt.into_iter().flat_map(|it| design.ancestors(it)));
                        let deciding =
                            around.take_while(|&it| !design[it].tokens.contains(design[var].name_token));
                        pending.push(assignment);
                        pending.extend(deciding.flat_map(|it| design.own_exprs(it)));
                    }
                }
                ExprKind::Var(var) if !self.is_assigned(var) => pending.extend(design[var].init),
                ExprKind::Call { function, .. } => {
                    let body = design[function].body.into_iter().flat_map(|body| design.stmts_in(body));
                    let deciding = body.filter(|&it| !matches!(design[it].kind, StmtKind::Expr(_)));
                    pending.extend(deciding.flat_map(|it| design.own_exprs(it)));
                }
                _ => {}
            }
        }
        found
    }
}
