//! Which values and which branches are the same in all slots, and which values a slot can compute again.

use std::collections::{BTreeMap, BTreeSet};

use super::Nest;
use crate::dialect::Design;
use crate::facts::Trace;
use crate::preprocess::{TokenId, Tokens};
use crate::rules::loops::lifetimes::{self, Lifetime};
use crate::rules::loops::names::{declares_type, hides_another};
use crate::sema::*;

/// A position in [`Values::all`].
pub type Value = usize;

pub struct Values {
    /// Of the variables that the spine declares, or that the body assigns to from outside. In source order.
    pub all: Vec<Lifetime>,
    /// By the tokens that name them.
    named: BTreeMap<TokenId, Value>,
    vars: BTreeSet<VarId>,
    /// The variables that an iteration hands to the next.
    pub carried: BTreeSet<VarId>,
    /// Those that are the same in all slots.
    pub uniform: BTreeSet<Value>,
    /// The loops and branches of the spine whose heads differ between slots.
    pub divergent: BTreeSet<StmtId>,
    /// The statements `if (...) continue;` that stand before a part of the spine.
    pub skips: Vec<StmtId>,
}

impl Values {
    /// None if the spine holds a label, or a declaration that cannot be moved, or a pointer leads to a variable outside.
    pub fn of(design: &Design, nest: &Nest) -> Option<Values> {
        let (facts, body) = (design.facts(), nest.innermost().body);
        let (effects, inside) = (facts.effects(body), design[body].tokens);
        let on_spine = Vec::from_iter(design.stmts_in(body).filter(|&it| nest.is_on_spine(design, it)));
        let is_plain = |&stmt: &StmtId| match design[stmt].kind {
            StmtKind::Declaration(id) => {
                let is_automatic = |&var: &VarId| match design[var].space {
                    Space::Local => nest.copies.is_some(),
                    space => space == Space::Private && !design[var].is_static,
                };
                design[id].vars.iter().all(is_automatic) && !declares_type(design, stmt)
            }
            // With no `goto`, the label of a loop is only its name.
            StmtKind::Loop(_) if nest.copies.is_some() => true,
            _ => design[stmt].labels.is_empty(),
        };
        let declared = || on_spine.iter().flat_map(|&stmt| design.declared_by(stmt));
        (on_spine.iter().all(is_plain) && !hides_another(design, nest.levels[0].stmt, declared()))
            .then_some(())?;

        let is_pointer = |var: VarId| design.types.pointee(design[var].ty).is_some();
        let changed = effects.writes.iter().filter(|&&var| !is_pointer(var)).chain(&effects.assigns).copied();
        let outer = changed.filter(|&var| {
            let is_array = design.types.is_array(design[var].ty);
            !inside.contains(design[var].name_token) && design[var].space == Space::Private && !is_array
        });
        let mut vars = BTreeSet::from_iter(declared().chain(outer));
        let (mut all, mut carried) = (Vec::new(), BTreeSet::new());
        for &var in &vars {
            (inside.contains(design[var].name_token) || !facts.escapes(var)).then_some(())?;
            let own = Vec::from_iter(
                lifetimes::of(design, var).into_iter().filter(|it| inside.contains(it.tokens)),
            );
            let uses = facts.uses(var).iter().map(|&used| design[used].tokens);
            let mut uses = uses.filter(|&used| design[nest.levels[0].stmt].tokens.contains(used));
            match uses.all(|used| own.iter().any(|it| it.tokens.contains(used))) {
                true => all.extend(own),
                false => _ = carried.insert(var),
            }
        }
        vars.retain(|var| !carried.contains(var));
        all.sort_by_key(|it| it.tokens.first);
        let names = all.iter().enumerate().flat_map(|(value, it)| {
            let uses = it.uses(design).into_iter().map(|used| design[used].tokens.first);
            uses.chain(it.is_declared.then_some(design[it.var].name_token)).map(move |token| (token, value))
        });
        let may_be_uniform = |&value: &Value| {
            let var = all[value].var;
            !facts.is_addressed(var) && (design.types.is_integer(design[var].ty) || !facts.is_assigned(var))
        };
        let (named, uniform) = (names.collect(), (0..all.len()).filter(may_be_uniform).collect());
        let mut values = Values {
            all,
            named,
            vars,
            carried,
            uniform,
            divergent: BTreeSet::new(),
            skips: skips(design, nest),
        };
        values.settle(design, nest);
        Some(values)
    }

    pub fn has_lifetimes(&self, var: VarId) -> bool {
        self.vars.contains(&var)
    }

    pub fn named_in(&self, tokens: Tokens) -> impl Iterator<Item = Value> + '_ {
        self.named.range(tokens.first..=tokens.last).map(|(_, &value)| value)
    }

    /// Starts from the hope that everything is uniform, and gives up what rests on something that is not.
    fn settle(&mut self, design: &Design, nest: &Nest) {
        loop {
            let heads = nest.spine.iter().copied().filter(|&it| !self.has_uniform_head(design, nest, it));
            let divergent = BTreeSet::from_iter(heads.chain(self.divergent.iter().copied()));
            let uniform = self.uniform.iter().copied().filter(|&it| self.stays_uniform(design, nest, it));
            let uniform = BTreeSet::from_iter(uniform);
            if (&divergent, &uniform) == (&self.divergent, &self.uniform) {
                return;
            }
            (self.divergent, self.uniform) = (divergent, uniform);
        }
    }

    /// Whether some slots may stay out of a part of the spine that others enter.
    pub fn parts_slots(&self, design: &Design, nest: &Nest, stmt: StmtId) -> bool {
        self.divergent.contains(&stmt) || nest.breaks(design, stmt).next().is_some()
    }

    /// Whether it may be reached with no slot that would run it.
    pub fn is_masked(&self, design: &Design, nest: &Nest, stmt: StmtId) -> bool {
        self.skips.first().is_some_and(|&skip| design[skip].tokens.last < design[stmt].tokens.first)
            || design.ancestors(stmt).any(|it| nest.spine.contains(&it) && self.parts_slots(design, nest, it))
    }

    fn has_uniform_head(&self, design: &Design, nest: &Nest, stmt: StmtId) -> bool {
        let init = design.as_loop(stmt).and_then(|parts| parts.init);
        let declares_uniform =
            |init: StmtId| self.named_in(design[init].tokens).all(|it| self.uniform.contains(&it));
        // With no slot in it, nothing says that a loop ends.
        let ends = || {
            let trace = design.facts().trace(design[stmt].function);
            let looped = trace.loop_at(Trace::ROOT, stmt).map(|id| &trace.loops[id]);
            looped.is_some_and(|it| it.trips.is_some() && it.assumes.is_empty())
        };
        let mut head = init.into_iter().flat_map(|init| design.own_exprs(init)).chain(design.own_exprs(stmt));
        head.all(|expr| self.is_uniform(design, nest, expr))
            && init.is_none_or(declares_uniform)
            && design.as_loop(stmt).is_none_or(|parts| {
                parts.form != LoopForm::Do && (!self.is_masked(design, nest, stmt) || ends())
            })
    }

    /// Whether one evaluation serves all slots.
    pub fn is_uniform(&self, design: &Design, nest: &Nest, root: ExprId) -> bool {
        let (facts, own) = (design.facts(), design.facts().effects_of(root));
        let is_masked = design.stmt_of(root).is_none_or(|stmt| self.is_masked(design, nest, stmt));
        let is_steady =
            |&it: &VarId| self.has_lifetimes(it) || !facts.may_write(facts.effects(nest.levels[0].stmt), it);
        let is_safe = |expr: ExprId| match design[expr].kind {
            ExprKind::Var(var) => {
                !self.carried.contains(&var) && nest.levels.iter().all(|level| level.counter != var)
            }
            ExprKind::Call { .. } => false,
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor)
            | ExprKind::Update { op: BinaryOp::Divide | BinaryOp::Remainder, value: divisor, .. } => {
                !is_masked || design.constant_integer(divisor).is_some_and(|it| it > 0)
            }
            ExprKind::Index { .. }
            | ExprKind::Deref(_)
            | ExprKind::Builtin { builtin: Builtin::Load(_) | Builtin::VectorLoad { .. }, .. } => !is_masked,
            _ => true,
        };
        self.named_in(design[root].tokens).all(|it| self.uniform.contains(&it))
            && design.subexprs(root).all(is_safe)
            && !own.is_ordered()
            && own.reads.iter().all(is_steady)
            && own.writes.iter().all(|&it| self.has_lifetimes(it))
    }

    /// The statements that give a value to a variable. A loop stands for its step.
    pub fn setters(&self, design: &Design, value: Value) -> Vec<StmtId> {
        let changes = self.all[value].changes.iter().filter_map(|&change| design.stmt_of(change));
        changes.chain([self.all[value].start]).collect()
    }

    fn stays_uniform(&self, design: &Design, nest: &Nest, value: Value) -> bool {
        let lifetime = &self.all[value];
        let is_own_loop =
            |it: StmtId| design.as_loop(it).is_some_and(|parts| parts.init == Some(lifetime.start));
        let is_together = |&it: &StmtId| match is_own_loop(it) {
            true => nest.spine.contains(&it) && !self.divergent.contains(&it),
            false => !lifetime.tokens.contains(design[it].tokens) || !self.parts_slots(design, nest, it),
        };
        self.setters(design, value).into_iter().all(|stmt| {
            let is_computed_once = match design[stmt].kind {
                StmtKind::Declaration(_) => lifetime.value.is_none_or(|it| self.is_uniform(design, nest, it)),
                StmtKind::Expr(expr) => self.is_uniform(design, nest, expr),
                _ => nest.spine.contains(&stmt) && !self.divergent.contains(&stmt),
            };
            is_computed_once
                && nest.is_on_spine(design, stmt)
                && design.ancestors(stmt).chain([stmt]).all(|it| is_together(&it))
        })
    }
}

fn skips(design: &Design, nest: &Nest) -> Vec<StmtId> {
    let mut all = design.statements_of(nest.innermost().body);
    all.truncate(all.iter().rposition(|it| nest.spine.contains(it)).unwrap_or(0));
    all.retain(|&stmt| match design[stmt].kind {
        StmtKind::If { then, otherwise: None, .. } => {
            matches!(design[design.unbraced(then)].kind, StmtKind::Continue)
        }
        _ => false,
    });
    all
}
