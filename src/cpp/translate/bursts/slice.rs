//! The part of a kernel that decides which elements some loads read.
//!
//! It is a backward slice over variables. It needs nothing from a channel, and from global memory only
//! what streams can bring it.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::elements::steps;
use super::groups::Group;
use super::plan::Buffer;
use crate::dialect::Design;
use crate::preprocess::TokenId;
use crate::rules::memory::{deciding, is_buffer};
use crate::sema::*;

#[derive(Default)]
pub(super) struct Slice {
    pub stmts: FxHashSet<StmtId>,
    /// The loops, branches and switches that stay as such.
    pub controls: FxHashSet<StmtId>,
    /// The expressions that are copied whole.
    pub copied: FxHashSet<ExprId>,
    /// Those, the loads, and the expressions around either.
    pub reached: FxHashSet<ExprId>,
    pub vars: BTreeSet<VarId>,
    /// Those of them that get their first values outside the sliced statements.
    pub inputs: BTreeSet<VarId>,
    /// The inputs that the slice changes.
    pub changed: BTreeSet<VarId>,
    /// The variables from outside that only count the slice's loops.
    pub counters: BTreeSet<VarId>,
    /// The loads whose values it needs, each as a position among the sources and one among that buffer's loads.
    pub sources: BTreeSet<(usize, usize)>,
}

enum Need {
    Value(ExprId),
    Reach(ExprId),
    Stmt(StmtId),
    Control(StmtId),
}

struct Slicer<'a> {
    design: &'a Design,
    sources: &'a [Buffer],
    slice: Slice,
    pending: Vec<Need>,
    /// The sliced statements, with those inside them.
    inside: FxHashSet<StmtId>,
    declarations: FxHashMap<VarId, StmtId>,
    /// For each variable, the token up to which its assignments are in the slice.
    horizons: FxHashMap<VarId, TokenId>,
    /// Where the slice does something, which a jump might skip.
    places: BTreeSet<TokenId>,
}

impl Slice {
    /// `stmts` stand in one block, and hold the `groups`. The slice may repeat the loads of `sources`.
    pub fn of(
        design: &Design,
        stmts: &[StmtId],
        groups: &[Group],
        size: u64,
        sources: &[Buffer],
    ) -> Option<Slice> {
        let (body, all) =
            (design[*stmts.first()?].parent?, || stmts.iter().flat_map(|&it| design.stmts_in(it)));
        let declared = all().flat_map(|stmt| match design[stmt].kind {
            StmtKind::Declaration(id) => Vec::from_iter(design[id].vars.iter().map(|&var| (var, stmt))),
            _ => Vec::new(),
        });
        let (slice, pending, horizons, places) = Default::default();
        let (inside, declarations) = (all().collect(), declared.collect());
        let mut slicer = Slicer { design, sources, slice, pending, inside, declarations, horizons, places };
        for group in groups {
            for member in group.members.iter().filter(|it| !it.is_repeat) {
                let subscripts = steps(design, member.element.place, size)?.0;
                slicer.pending.extend(subscripts.into_iter().map(|(index, _)| Need::Value(index)));
            }
            slicer.pending.extend(group.range.into_iter().flatten().map(Need::Stmt));
        }
        let is_jump = |&it: &StmtId| {
            matches!(
                design[it].kind,
                StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) | StmtKind::Goto(_)
            )
        };
        let jumps = Vec::from_iter(all().filter(is_jump));
        while !slicer.pending.is_empty() {
            while let Some(need) = slicer.pending.pop() {
                slicer.meet(need)?;
            }
            for &jump in &jumps {
                if !slicer.slice.stmts.contains(&jump) && slicer.matters(jump, body)? {
                    slicer.pending.push(Need::Stmt(jump));
                }
            }
        }
        let Slicer { mut slice, declarations, horizons, .. } = slicer;
        let outer = slice.vars.iter().copied().filter(|var| !declarations.contains_key(var));
        (slice.inputs, slice.counters) = outer.partition(|var| horizons.contains_key(var));
        let assigned =
            design.facts().effects_among(slice.copied.iter().flat_map(|&it| design.subexprs(it))).assigns;
        slice.changed = &slice.inputs & &assigned;
        Some(slice)
    }
}

impl Slicer<'_> {
    /// Whether a jump can skip a part of the slice. None for a `goto`.
    fn matters(&self, jump: StmtId, body: StmtId) -> Option<bool> {
        let design = self.design;
        (!matches!(design[jump].kind, StmtKind::Goto(_))).then_some(())?;
        let target = design.jump_target(jump).unwrap_or(body);
        let is_repeated = |it: StmtId| design.as_loop(it).is_some() && self.slice.controls.contains(&it);
        let ends_a_loop = match design[jump].kind {
            StmtKind::Return(_) => design.ancestors(jump).any(is_repeated),
            StmtKind::Break => is_repeated(target),
            _ => false,
        };
        let rest = design[jump].tokens.last..=design[target].tokens.last;
        Some(ends_a_loop || self.places.range(rest).next().is_some())
    }

    fn meet(&mut self, need: Need) -> Option<()> {
        let (design, facts) = (self.design, self.design.facts());
        match need {
            Need::Value(expr) if self.slice.copied.insert(expr) => {
                let (mut parts, mut own) = (vec![expr], Vec::new());
                while let Some(part) = parts.pop() {
                    if self.take_from_source(part).is_none() {
                        own.push(part);
                        parts.extend(design[part].kind.operands());
                    }
                }
                let effects = facts.effects_among(own.iter().copied());
                let is_global = |&var: &VarId| is_buffer(design, var) || facts.space(var) == Space::Global;
                (!effects.is_ordered() && !effects.reads.iter().chain(&effects.writes).any(is_global))
                    .then_some(())?;
                for part in own {
                    if let ExprKind::Var(var) = design[part].kind {
                        self.variable(var, part)?;
                    }
                }
                self.pending.push(Need::Reach(expr));
            }
            Need::Reach(expr) if self.slice.reached.insert(expr) => match design[expr].parent {
                Parent::Expr(user) => {
                    self.pending.extend(deciding(design, user).filter(|&it| it != expr).map(Need::Value));
                    self.pending.push(Need::Reach(user));
                }
                Parent::Stmt(stmt) if design.as_loop(stmt).is_some() => {
                    self.pending.push(Need::Control(stmt))
                }
                Parent::Stmt(stmt) => self.pending.push(Need::Stmt(stmt)),
                Parent::None => {}
            },
            Need::Stmt(stmt) if self.slice.stmts.insert(stmt) => {
                self.places.insert(design[stmt].tokens.first);
                self.pending
                    .extend(design[stmt].parent.filter(|it| self.inside.contains(it)).map(Need::Control));
            }
            Need::Control(stmt) if self.slice.controls.insert(stmt) => {
                let init = design.as_loop(stmt).and_then(|parts| parts.init);
                let header = [stmt].into_iter().chain(init).flat_map(|it| design.own_exprs(it));
                self.pending.extend(header.map(Need::Value).chain([Need::Stmt(stmt)]));
            }
            _ => {}
        }
        Some(())
    }

    /// Some if `place` is a load that a source can bring. Only what picks its lane is needed then.
    fn take_from_source(&mut self, place: ExprId) -> Option<()> {
        let design = self.design;
        let sources = self.sources.iter().enumerate().filter(|(_, it)| it.is_source());
        let mut loads = sources
            .flat_map(|(source, it)| it.loads.iter().enumerate().map(move |(at, load)| ((source, at), load)));
        let (position, load) =
            loads.find(|(_, it)| it.group.members.iter().any(|it| it.element.place == place))?;
        design.facts().effects_of(place).is_pure().then_some(())?;
        if load.group.is_packed {
            let (subscripts, _) = steps(design, place, self.sources[position.0].size)?;
            self.pending.extend(subscripts.into_iter().map(|(index, _)| Need::Value(index)));
        }
        self.slice.sources.insert(position);
        self.pending.extend(load.group.range.map(|[first, _]| Need::Stmt(first)));
        Some(())
    }

    /// Takes in what gives `var` its value where `used` names it.
    fn variable(&mut self, var: VarId, used: ExprId) -> Option<()> {
        let (design, facts) = (self.design, self.design.facts());
        let declared = &design[var];
        let is_fixed = declared.is_const || declared.space == Space::Constant;
        let is_plain = is_fixed || !(facts.is_addressed(var) || declared.is_static);
        (design.types.pointee(declared.ty).is_none() && is_plain).then_some(())?;
        if declared.scope == Scope::Program {
            return is_fixed.then_some(());
        }
        if self.slice.vars.insert(var) {
            let own = self.declarations.get(&var).copied();
            self.pending.extend(own.map(Need::Stmt));
            self.pending.extend(
                declared.extents.iter().flatten().filter(|_| own.is_some()).copied().map(Need::Value),
            );
        }
        let stmt = design.stmt_of(used).or(self.declarations.get(&var).copied());
        let around =
            Vec::from_iter(stmt.into_iter().flat_map(|it| [it].into_iter().chain(design.ancestors(it))));
        // A loop's header says all about its counter, whichever other loops use the same variable.
        let counts = |&it: &StmtId| {
            let is_own = |own: CountedLoop| {
                own.counter == var && !design[own.start].tokens.contains(design[used].tokens)
            };
            facts.counted(it).is_some_and(is_own)
        };
        if around.iter().filter(|it| self.inside.contains(it)).any(counts) {
            return Some(());
        }
        let is_local = declared.space == Space::Local;
        let repeats = |it: &&StmtId| {
            design
                .as_loop(**it)
                .is_some_and(|parts| is_local || !design[parts.body].tokens.contains(declared.name_token))
        };
        let horizon =
            around.iter().rfind(repeats).map_or(design[used].tokens.last, |&it| design[it].tokens.last);
        if self.horizons.get(&var).is_none_or(|&known| known < horizon) {
            self.horizons.insert(var, horizon);
            let earlier = facts.assignments(var).iter().filter(|&&it| design[it].tokens.first <= horizon);
            let is_inside = |&it: &ExprId| design.stmt_of(it).is_some_and(|it| self.inside.contains(&it));
            self.pending.extend(earlier.copied().chain(declared.init).filter(is_inside).map(Need::Value));
        }
        Some(())
    }
}
