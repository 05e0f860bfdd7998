//! The code that stays outside a kernel's region: the statements before it, on whose loads and channel calls
//! addresses rest, and the loops that run it once for each batch.

use std::collections::BTreeSet;

use crate::dialect::Design;
use crate::dialect::graph::ChannelGraph;
use crate::rules::loops::lifetimes;
use crate::rules::memory::is_buffer;
use crate::sema::*;

/// The statements of a kernel's body.
#[derive(Default)]
pub(super) struct Parts {
    /// With the declarations of constants, which are in the region too.
    pub prologue: Vec<StmtId>,
    pub region: Vec<StmtId>,
    /// The variables that the prologue hands to the region.
    pub results: Vec<VarId>,
    /// The loops that run the region once for each batch, outermost first.
    pub loops: Vec<StmtId>,
}

fn declared(design: &Design, stmt: StmtId) -> &[VarId] {
    if let StmtKind::Declaration(id) = design[stmt].kind { &design[id].vars } else { &[] }
}

/// Whether the region's processes could not repeat it.
fn is_seed(design: &Design, stmt: StmtId) -> bool {
    let effects = design.facts().effects(stmt);
    effects.is_ordered()
        || effects.reads.union(&effects.writes).any(|&var| is_buffer(design, var))
        || design.stmts_in(stmt).any(|it| matches!(design[it].kind, StmtKind::Return(_)))
}

fn has_loop(design: &Design, stmt: StmtId) -> bool {
    design.stmts_in(stmt).any(|it| design.as_loop(it).is_some() && !design.runs_once(it))
}

/// How many of `stmts` reach up to the last one that loads or receives before a loop does.
fn count_leading(design: &Design, stmts: &[StmtId]) -> Option<usize> {
    let end = stmts.iter().position(|&it| has_loop(design, it) && is_seed(design, it))?;
    Some(stmts[..end].iter().rposition(|&it| is_seed(design, it))? + 1)
}

/// The statements that start `loops`, and all the expressions in their heads.
fn heads(design: &Design, loops: &[StmtId]) -> (Vec<StmtId>, Vec<ExprId>) {
    let starts = Vec::from_iter(loops.iter().filter_map(|&it| design.as_loop(it)?.init));
    let roots = loops.iter().chain(&starts).flat_map(|&it| design.own_exprs(it));
    let exprs = roots.flat_map(|it| design.subexprs(it)).collect();
    (starts, exprs)
}

impl Parts {
    pub fn whole(design: &Design, kernel: FunctionId) -> Self {
        let region = design[kernel].body.into_iter().flat_map(|body| design[body].kind.children());
        Self { region: region.collect(), ..Self::default() }
    }

    /// None if nothing is loaded or received before the first rolled loop, or what is cannot be moved.
    pub fn with_prologue(design: &Design, kernel: FunctionId) -> Option<Self> {
        let all = Self::whole(design, kernel).region;
        let count = count_leading(design, &all)?;
        Self::divided(design, kernel, &all[..count], Vec::new(), &all[count..])
    }

    /// The region is the body of so many loops, each of which ends the one before. None if it needs more than its
    /// buffers from the batch before. Each batch may have a prologue too.
    pub fn in_batches(design: &Design, kernel: FunctionId, count: usize, has_prologue: bool) -> Option<Self> {
        let (mut before, mut loops, mut body) = (Vec::new(), Vec::new(), design[kernel].body?);
        for _ in 0..count {
            before.extend(design.statements_of(body));
            loops.push(before.pop()?);
            body = design.as_loop(loops[loops.len() - 1])?.body;
        }
        let effects = design.facts().effects(body);
        let mut changed =
            effects.assigns.iter().chain(effects.writes.iter().filter(|&&it| !is_buffer(design, it)));
        let is_fresh = |&var: &VarId| lifetimes::stays_within(design, var, design[body].tokens);
        (changed.all(is_fresh) && !design.jumps_out(body)).then_some(())?;
        if !has_prologue {
            return Self::divided(design, kernel, &before, loops, &[body]);
        }
        let all = design.statements_of(body);
        let (leading, rest) = all.split_at(count_leading(design, &all)?);
        Self::divided(design, kernel, &[&before, leading].concat(), loops, rest)
    }

    /// Of the statements `before`, those go into the prologue that must, and the others stay with the `rest`.
    fn divided(
        design: &Design,
        kernel: FunctionId,
        before: &[StmtId],
        loops: Vec<StmtId>,
        rest: &[StmtId],
    ) -> Option<Self> {
        let facts = design.facts();
        let is_shared = |&var: &VarId| match design[var].scope {
            Scope::Program => false,
            Scope::Parameter(_) => facts.is_changed(var),
            Scope::Block(_) => design[var].constant.is_none(),
        };
        let named = |stmt: StmtId| {
            let used = design.exprs_in(stmt).filter_map(|it| design.as_var(it));
            BTreeSet::from_iter(used.chain(declared(design, stmt).iter().copied()).filter(is_shared))
        };
        // The seeds go first, and with them all that shares a variable with one.
        let (starts, in_heads) = heads(design, &loops);
        let mut vars =
            BTreeSet::from_iter(in_heads.iter().filter_map(|&it| design.as_var(it)).filter(is_shared));
        // The region starts afresh in each batch, so it cannot count the iterations of a loop around it.
        let is_carried = |stmt: StmtId| {
            let (effects, level) =
                (facts.effects(stmt), design.ancestors(stmt).find(|it| loops.contains(it)));
            level.and_then(|it| design.as_loop(it)).is_some_and(|Loop { body, .. }| {
                let mut changed = effects.assigns.iter().chain(&effects.writes);
                changed.any(|&var| is_shared(&var) && !design[body].tokens.contains(design[var].name_token))
            })
        };
        let mut moved = BTreeSet::new();
        for _ in 0..2 * before.len() {
            let count = moved.len();
            for &stmt in before.iter().rev() {
                let is_empty = matches!(design[stmt].kind, StmtKind::Empty);
                if (is_seed(design, stmt) || is_carried(stmt) || is_empty || !named(stmt).is_disjoint(&vars))
                    && moved.insert(stmt)
                {
                    vars.extend(named(stmt));
                }
            }
            if moved.len() == count {
                break;
            }
        }
        let is_constant =
            |&it: &StmtId| declared(design, it).iter().any(|&var| design[var].constant.is_some());
        let is_value = |&var: &VarId| {
            !matches!(design.types[design[var].ty], Type::Array { .. } | Type::Pointer { .. })
                && !design[var].is_static
                && !facts.escapes(var)
        };
        let is_plain = |&it: &StmtId| {
            let is_type = matches!(design[it].kind, StmtKind::Declaration(id) if design[id].vars.is_empty());
            let has_jump = design
                .stmts_in(it)
                .any(|it| matches!(design[it].kind, StmtKind::Goto(_)) || !design[it].labels.is_empty());
            let effects = facts.effects(it);
            let mut changed = effects.assigns.iter().chain(&effects.writes);
            let is_global = changed.any(|&var| design[var].scope == Scope::Program);
            !(is_type
                || is_global
                || has_jump
                || moved.contains(&it) && (has_loop(design, it) || is_constant(&it)))
        };
        let is_local =
            |var: VarId| matches!(design.types[design[var].ty], Type::Pointer { space: Space::Local, .. });
        let uses_local =
            moved.iter().flat_map(|&it| design.exprs_in(it)).filter_map(|it| design.as_var(it)).any(is_local);
        (vars.iter().all(is_value)
            && before.iter().all(is_plain)
            && !uses_local
            && !feeds_itself(design, kernel))
        .then_some(())?;

        let prologue = before.iter().copied().filter(|it| moved.contains(it) || is_constant(it)).collect();
        let region = Vec::from_iter(before.iter().chain(rest).copied().filter(|it| !moved.contains(it)));
        let needed = BTreeSet::from_iter(region.iter().flat_map(|&it| named(it)));
        let results = moved
            .iter()
            .chain(&starts)
            .flat_map(|&it| declared(design, it))
            .copied()
            .filter(|it| needed.contains(it));
        let results = Vec::from_iter(results);
        // A result becomes a parameter, which must hide nothing and which nothing may hide.
        let outer = before
            .iter()
            .chain(&starts)
            .flat_map(|&it| declared(design, it))
            .chain(&design[kernel].parameters);
        let is_unique =
            |&var: &VarId| outer.clone().all(|&it| it == var || design[it].name != design[var].name);
        results.iter().all(is_unique).then_some(Self { prologue, region, results, loops })
    }

    pub fn is_in_prologue(&self, design: &Design, var: VarId) -> bool {
        let all = self.prologue.iter().flat_map(|&it| design.exprs_in(it));
        all.chain(heads(design, &self.loops).1).any(|it| design.as_var(it) == Some(var))
    }
}

/// A channel that stays inside a kernel is declared in its computation.
fn feeds_itself(design: &Design, kernel: FunctionId) -> bool {
    let graph = ChannelGraph::of(design);
    let own = graph.accesses.iter().filter(|it| it.instance.kernel == kernel);
    own.flat_map(|it| &it.elements).any(|it| graph.readers(it) == graph.writers(it))
}
