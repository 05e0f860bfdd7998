//! The statements that run before a kernel's region starts, since addresses rest on what they load or receive.

use std::collections::BTreeSet;

use crate::dialect::Design;
use crate::dialect::graph::ChannelGraph;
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
}

fn declared(design: &Design, stmt: StmtId) -> &[VarId] {
    if let StmtKind::Declaration(id) = design[stmt].kind { &design[id].vars } else { &[] }
}

impl Parts {
    pub fn whole(design: &Design, kernel: FunctionId) -> Self {
        let region = design[kernel].body.into_iter().flat_map(|body| design[body].kind.children());
        Self { region: region.collect(), ..Self::default() }
    }

    /// None if nothing is loaded or received before the first rolled loop, or what is cannot be moved.
    pub fn with_prologue(design: &Design, kernel: FunctionId) -> Option<Self> {
        let (facts, all) = (design.facts(), Self::whole(design, kernel).region);
        let is_seed = |stmt: StmtId| {
            let effects = facts.effects(stmt);
            effects.is_ordered()
                || effects.reads.union(&effects.writes).any(|&var| is_buffer(design, var))
                || design.stmts_in(stmt).any(|it| matches!(design[it].kind, StmtKind::Return(_)))
        };
        let has_loop = |stmt: StmtId| {
            design.stmts_in(stmt).any(|it| design.as_loop(it).is_some() && !design.runs_once(it))
        };
        let end = all.iter().position(|&it| has_loop(it) && is_seed(it))?;
        let before = &all[..=all[..end].iter().rposition(|&it| is_seed(it))?];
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
        let (mut moved, mut vars) = (BTreeSet::new(), BTreeSet::new());
        for _ in 0..2 * before.len() {
            let count = moved.len();
            for &stmt in before.iter().rev() {
                let is_empty = matches!(design[stmt].kind, StmtKind::Empty);
                if (is_seed(stmt) || is_empty || !named(stmt).is_disjoint(&vars)) && moved.insert(stmt) {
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
            !(is_type || is_global || has_jump || moved.contains(&it) && (has_loop(it) || is_constant(&it)))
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
        let region = Vec::from_iter(all.iter().copied().filter(|it| !moved.contains(it)));
        let needed = BTreeSet::from_iter(region.iter().flat_map(|&it| named(it)));
        let results =
            moved.iter().flat_map(|&it| declared(design, it)).copied().filter(|it| needed.contains(it));
        Some(Self { prologue, region, results: results.collect() })
    }

    pub fn is_in_prologue(&self, design: &Design, var: VarId) -> bool {
        self.prologue.iter().flat_map(|&it| design.exprs_in(it)).any(|it| design.as_var(it) == Some(var))
    }
}

/// A channel that stays inside a kernel is declared in its computation.
fn feeds_itself(design: &Design, kernel: FunctionId) -> bool {
    let graph = ChannelGraph::of(design);
    let own = graph.accesses.iter().filter(|it| it.instance.kernel == kernel);
    own.flat_map(|it| &it.elements).any(|it| graph.readers(it) == graph.writers(it))
}
