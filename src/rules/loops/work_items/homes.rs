//! Where each variable of a split kernel lives.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::jumps::{self, Jump};
use super::regions::{Region, Regions};
use crate::dialect::Design;
use crate::preprocess::Tokens;
use crate::rules::loops::counting::{is_formula, mentions};
use crate::rules::loops::lifetimes;
use crate::rules::loops::names::keeps_its_words;
use crate::sema::*;

/// Where a variable that a region declares ends up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// No other region needs it.
    Region,
    /// Before the region's loop: there is one for the group, or its value never crosses a barrier.
    Group,
    /// The same, without the value that it is declared with, which nothing reads.
    Unset,
    /// It is computed again in each region that needs it.
    Recomputed,
    /// In an array with an element for each work-item.
    PerItem,
}

#[derive(Default)]
pub struct Homes {
    pub of: BTreeMap<VarId, Home>,
    /// For each region, the recomputed and per-item variables that it uses.
    pub needed: Vec<BTreeSet<VarId>>,
    /// Shared loops and `if`s whose conditions the group cannot evaluate once for all. Outer ones come first.
    pub divergent: Vec<StmtId>,
    /// The statements `if (...) break;` and `if (...) continue;` whose conditions it can.
    pub uniform_jumps: Vec<StmtId>,
    /// Those of [`Regions::uniform`] that get a value which the group cannot compute.
    pub not_uniform: BTreeSet<VarId>,
    /// The assignments that only give a recomputed variable its first value again, for the next region.
    pub restorers: Vec<StmtId>,
    is_split: bool,
}

impl Homes {
    pub fn of(design: &Design, regions: &Regions) -> Homes {
        let is_outer = |stmt: &StmtId| design[*stmt].parent.is_some_and(|it| regions.shared.contains(&it));
        let vars: Vec<_> =
            design.stmts_in(regions.body).filter(is_outer).flat_map(|it| design.declared_by(it)).collect();
        let mut declared = FxHashMap::<_, Vec<_>>::default();
        vars.iter().for_each(|&var| declared.entry(design[var].name.as_str()).or_default().push(var));
        let has_waits = jumps::find(design, regions).iter().any(|jump| jump.skips.is_some());
        let mut search = Search {
            design,
            regions,
            movable: FxHashMap::default(),
            declared,
            has_waits,
            divergent: Vec::new(),
            uniform_jumps: Vec::new(),
            not_uniform: BTreeSet::new(),
        };
        search.walk(regions.body);
        search.place(&vars)
    }

    pub fn has_only_uniform(&self, design: &Design, jumps: &[Jump]) -> bool {
        jumps.iter().all(|jump| design.ancestors(jump.stmt).any(|it| self.uniform_jumps.contains(&it)))
    }

    /// Whether a statement declares nothing but types, and variables that the group has once.
    pub fn is_for_group(&self, design: &Design, stmt: StmtId) -> bool {
        self.is_split
            && matches!(design[stmt].kind, StmtKind::Declaration(_))
            && design.declared_by(stmt).all(|var| self.of[&var] == Home::Group)
    }

    /// Whether a variable keeps its declaration inside the loop of its own region.
    pub fn stays_in(&self, var: VarId, region: usize) -> bool {
        self.of[&var] == Home::Region
            || (self.of[&var] == Home::Recomputed && self.needed[region].contains(&var))
    }

    /// The whole expressions that are left in a region.
    pub fn computed_in<'a>(
        &self,
        design: &'a Design,
        region: &'a Region,
        index: usize,
    ) -> impl Iterator<Item = ExprId> + 'a {
        let vars = region.stmts.iter().flat_map(|&stmt| design.declared_by(stmt));
        let gone = vars.filter(|var| self.of[var] != Home::PerItem && !self.stays_in(*var, index));
        let gone: BTreeSet<_> = gone.filter_map(|var| design[var].init).collect();
        let all =
            region.stmts.iter().flat_map(|&stmt| design.stmts_in(stmt)).flat_map(|it| design.own_exprs(it));
        all.filter(move |root| !gone.contains(root))
    }
}

/// Who can compute a value that rests on no memory that changes. It may be computed anywhere in its scope.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Group,
    Item,
}

struct Search<'a> {
    design: &'a Design,
    regions: &'a Regions,
    /// The variables that keep one such value.
    movable: FxHashMap<VarId, Owner>,
    /// The variables that regions and shared loops declare, by name.
    declared: FxHashMap<&'a str, Vec<VarId>>,
    /// Whether a work-item may skip code that the group runs.
    has_waits: bool,
    divergent: Vec<StmtId>,
    uniform_jumps: Vec<StmtId>,
    not_uniform: BTreeSet<VarId>,
}

impl Search<'_> {
    /// None if the expression cannot move. It may change the `counters` of a shared loop, and uniform variables.
    fn owner(&self, root: ExprId, counters: &[VarId]) -> Option<Owner> {
        let (design, facts) = (self.design, self.design.facts());
        let effects = facts.effects_among(design.subexprs(root).filter(|&it| !lacks_a_constant(design, it)));
        let is_fixed = |object: VarId| matches!(facts.space(object), Space::Constant | Space::Private);
        let is_steady = |&object: &VarId| is_fixed(object) || !self.has_waits && self.is_only_read(object);
        let is_groups = |var: &VarId| counters.contains(var) || self.regions.uniform.contains(var);
        (!effects.is_ordered()
            && effects.writes.union(&effects.assigns).all(is_groups)
            && effects.reads.iter().all(is_steady))
        .then_some(())?;
        let owner_of = |expr: ExprId| match design[expr].kind {
            ExprKind::Var(var) => match (design[var].scope, design[var].space) {
                (Scope::Parameter(_), _) | (_, Space::Constant | Space::Local) => Some(Owner::Group),
                _ if is_groups(&var) => Some(Owner::Group),
                _ => self.movable.get(&var).copied(),
            },
            ExprKind::Builtin {
                builtin: Builtin::WorkItem(WorkItemQuery::GlobalId | WorkItemQuery::LocalId),
                ..
            } => Some(Owner::Item),
            ExprKind::Call { function, .. } => is_formula(design, function).then_some(Owner::Group),
            // The work-items may have jumped past it because it would fault.
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, operand)
            | ExprKind::Update { op: BinaryOp::Divide | BinaryOp::Remainder, value: operand, .. }
            | ExprKind::Index { index: operand, .. }
                if self.has_waits && design.constant_integer(operand).is_none() =>
            {
                None
            }
            ExprKind::Deref(_) | ExprKind::Builtin { builtin: Builtin::VectorLoad { .. }, .. }
                if self.has_waits =>
            {
                None
            }
            _ => Some(Owner::Group),
        };
        let owner =
            design.subexprs(root).try_fold(Owner::Group, |owner, expr| Some(owner.max(owner_of(expr)?)))?;
        // A work-item keeps what it has loaded, which is cheaper than loading it again.
        (owner == Owner::Group || effects.reads.iter().all(|&it| is_fixed(it))).then_some(owner)
    }

    /// Whether it is a buffer that nothing changes while the kernel runs.
    fn is_only_read(&self, object: VarId) -> bool {
        let facts = self.design.facts();
        let effects = facts.effects(self.regions.body);
        facts.space(object) == Space::Global
            && !(effects.is_opaque || effects.channel || effects.fence)
            && !effects.writes.iter().any(|&other| facts.may_overlap(object, other))
    }

    /// If each region that changes `var` ends by giving it its first value again, the statements that do so.
    fn restorers(&self, var: VarId) -> Option<Vec<StmtId>> {
        let (design, facts, regions) = (self.design, self.design.facts(), self.regions);
        let source = design.as_var(design[var].init?).filter(|it| self.movable.contains_key(it))?;
        let is_only = self.declared.get(design[source].name.as_str()).is_some_and(|all| all.len() == 1);
        (is_only && !facts.is_addressed(var) && !design[var].is_volatile).then_some(())?;
        let changed = facts.assignments(var).iter().map(|&it| regions.at(design[it].tokens.first));
        let restorer = |region: usize| {
            let stmts = &regions.all[region].stmts;
            let uses_it = |it: &&StmtId| design.exprs_in(**it).any(|it| design.as_var(it) == Some(var));
            let &last = stmts.iter().rfind(uses_it)?;
            let StmtKind::Expr(expr) = design[last].kind else { return None };
            let ExprKind::Assign { target, value } = design[expr].kind else { return None };
            let is_straight = stmts.iter().all(|&it| !design.jumps_out(it) && design[it].labels.is_empty());
            ([target, value].map(|it| design.as_var(it)) == [Some(var), Some(source)] && is_straight)
                .then_some(last)
        };
        changed.collect::<Option<BTreeSet<_>>>()?.into_iter().map(restorer).collect()
    }

    fn walk(&mut self, root: StmtId) {
        let (design, mut counters) = (self.design, Vec::new());
        match design[root].kind {
            StmtKind::Declaration(_) => return self.learn(root),
            StmtKind::Expr(expr) => {
                let changed = &design.facts().effects(root).assigns & &self.regions.uniform;
                let differs = !changed.is_empty() && self.owner(expr, &[]) != Some(Owner::Group);
                return self.not_uniform.extend(changed.into_iter().filter(|_| differs));
            }
            StmtKind::If { condition, then, otherwise: None } if !self.regions.shared.contains(&root) => {
                let jumps =
                    matches!(design[design.unbraced(then)].kind, StmtKind::Break | StmtKind::Continue);
                let is_plain = jumps && design.stmts_in(root).all(|it| design[it].labels.is_empty());
                let is_uniform = is_plain && self.owner(condition, &[]) == Some(Owner::Group);
                return self.uniform_jumps.extend(is_uniform.then_some(root));
            }
            _ if !self.regions.shared.contains(&root) => return,
            StmtKind::If { condition, .. } if self.owner(condition, &[]) != Some(Owner::Group) => {
                self.divergent.push(root)
            }
            StmtKind::Loop(parts) => match self.group_counters(root, parts) {
                Some(found) => counters = found,
                None => self.divergent.push(root),
            },
            _ => {}
        }
        self.movable.extend(counters.iter().map(|&counter| (counter, Owner::Group)));
        let init = design.as_loop(root).and_then(|parts| parts.init);
        for child in design[root].kind.children().filter(|&child| Some(child) != init) {
            crate::limits::deep(|| self.walk(child));
        }
        counters.iter().for_each(|counter| _ = self.movable.remove(counter));
    }

    fn learn(&mut self, stmt: StmtId) {
        let design = self.design;
        let scope =
            Tokens::new(design[stmt].tokens.last, design[design[stmt].parent.unwrap_or(stmt)].tokens.last);
        for var in design.declared_by(stmt).filter(|var| self.regions.uniform.contains(var)) {
            let differs = design[var].init.is_some_and(|init| self.owner(init, &[]) != Some(Owner::Group));
            self.not_uniform.extend(differs.then_some(var));
        }
        for var in design
            .declared_by(stmt)
            .filter(|&var| !design.facts().is_changed(var) && !design[var].is_volatile)
        {
            let Some(init) = design[var].init else { continue };
            // An initialiser that is written again in later regions must mean the same there.
            let may_differ = |other: VarId| {
                let mut namesakes = self.declared.get(design[other].name.as_str()).into_iter().flatten();
                namesakes.any(|&it| it != other && scope.contains(design[it].name_token))
                    || self.regions.uniform.contains(&other)
            };
            let lasts = || !mentions(design, init).any(may_differ) && keeps_its_words(design, init, scope);
            let owner = self.owner(init, &[]).filter(|&it| it == Owner::Group || lasts());
            self.movable.extend(owner.map(|owner| (var, owner)));
        }
    }

    /// The variables that a loop's header sets, if the group can run that header once for all.
    fn group_counters(&self, stmt: StmtId, parts: Loop) -> Option<Vec<VarId>> {
        let (design, facts) = (self.design, self.design.facts());
        let counters = Vec::from_iter(
            parts.init.into_iter().flat_map(|init| &facts.effects(init).assigns - &self.regions.uniform),
        );
        let is_own = |&var: &VarId| {
            !facts.is_addressed(var)
                && !facts.effects(parts.body).assigns.contains(&var)
                && (design[stmt].tokens.contains(design[var].name_token) || self.never_crosses(var))
        };
        let mut header =
            parts.init.into_iter().flat_map(|init| design.own_exprs(init)).chain(design.own_exprs(stmt));
        (counters.iter().all(is_own) && header.all(|expr| self.owner(expr, &counters) == Some(Owner::Group)))
            .then_some(counters)
    }

    /// Whether the group can declare it as it is written, and no value of it crosses a barrier.
    fn never_crosses(&self, var: VarId) -> bool {
        self.design[var].init.is_none_or(|init| self.design.constant_integer(init).is_some())
            && self.is_set_before_use(var)
    }

    /// Whether every use follows an assignment in the same region, or lies in a `for` that starts with one.
    fn is_set_before_use(&self, var: VarId) -> bool {
        let (design, regions) = (self.design, self.regions);
        let ends_region = |stmt: StmtId| {
            regions.at(design[stmt].lead).is_none_or(|region| regions.all[region].stmts[0] == stmt)
        };
        design[var].init.is_none_or(|init| !design.facts().has_side_effects(init))
            && lifetimes::after_assignments(design, var, &ends_region).is_some()
    }

    /// `vars` are in source order.
    fn place(self, vars: &[VarId]) -> Homes {
        let (design, facts, regions) = (self.design, self.design.facts(), self.regions);
        let needed = vec![BTreeSet::new(); regions.all.len()];
        let mut homes = Homes { needed, is_split: regions.is_split, ..Homes::default() };
        let is_in_movable_init = |token| {
            let at = vars.partition_point(|&other| design[other].tokens.last < token);
            let init =
                vars.get(at).filter(|other| self.movable.contains_key(other)).and_then(|&it| design[it].init);
            init.is_some_and(|init| design[init].tokens.contains(token))
        };
        // The regions in which each variable is wanted. None stands for the group's own statements.
        let mut wanted = FxHashMap::<VarId, BTreeSet<Option<usize>>>::default();
        // Later variables come first, since wherever one is computed, those in its initialiser are wanted.
        for &var in vars.iter().rev() {
            let Some(own) = regions.at(design[var].name_token) else { continue };
            let direct = facts.uses(var).iter().map(|&used| design[used].tokens.first);
            let direct =
                direct.filter(|&token| token.0 < design.unit.code_length && !is_in_movable_init(token));
            let mut places = wanted.remove(&var).unwrap_or_default();
            places.extend(direct.map(|token| regions.at(token)));
            let crosses = places.iter().any(|&it| it != Some(own))
                || (facts.escapes(var) && own + 1 < regions.all.len());
            let is_common = design[var].space != Space::Private
                || design[var].is_static
                || design[var].constant.is_some();
            let home = match self.movable.get(&var) {
                _ if is_common && regions.is_split || regions.uniform.contains(&var) => Home::Group,
                _ if !crosses => Home::Region,
                Some(Owner::Group) => Home::Group,
                Some(Owner::Item) => Home::Recomputed,
                None if self.never_crosses(var) => Home::Group,
                None if self.is_set_before_use(var) => Home::Unset,
                None => match self.restorers(var) {
                    Some(stmts) => {
                        homes.restorers.extend(stmts);
                        Home::Recomputed
                    }
                    None => Home::PerItem,
                },
            };
            if matches!(home, Home::Recomputed | Home::PerItem) {
                places.iter().flatten().for_each(|&region| _ = homes.needed[region].insert(var));
            }
            if home == Home::PerItem && design[var].init.is_some() {
                homes.needed[own].insert(var);
            }
            let computed_in = match home {
                Home::Group => [None].into(),
                Home::Unset => [].into(),
                Home::Recomputed => places,
                Home::Region | Home::PerItem => [Some(own)].into(),
            };
            for source in design[var].init.into_iter().flat_map(|init| mentions(design, init)) {
                wanted.entry(source).or_default().extend(&computed_in);
            }
            homes.of.insert(var, home);
        }
        Homes {
            divergent: self.divergent,
            uniform_jumps: self.uniform_jumps,
            not_uniform: self.not_uniform,
            ..homes
        }
    }
}

/// Whether an expression is invalid only for a name that nothing declares, which is as a rule a missing `-D`.
fn lacks_a_constant(design: &Design, expr: ExprId) -> bool {
    let ExprKind::Invalid(operands) = &design[expr].kind else { return false };
    match operands[..] {
        [] => design[expr].tokens.first == design[expr].tokens.last,
        // A condition of unknown type.
        [only] => design[only].tokens == design[expr].tokens,
        [left, _] => BinaryOp::spelled(design.unit.text(design[left].outer_tokens().last.next())).is_some(),
        _ => false,
    }
}
