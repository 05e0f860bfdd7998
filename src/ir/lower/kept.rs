//! Finds the variables that a task keeps in a channel from one launch to the next.
//!
//! Such a kernel declares the variable with a constant, fills it from the channel if that holds anything, and writes it
//! back last of all. That is what a static variable does, and a proof takes it for one. So are the variables that an
//! autorun kernel declares before its endless loop, if the loop stands for the restarts of a C++ kernel.

use super::*;
use crate::sema::{Builtin, ChannelOp, ExprKind, StmtKind};

#[derive(Default)]
pub(super) struct Kept {
    pub vars: FxHashSet<VarId>,
    /// The statements that fill them and write them back.
    pub transfers: FxHashSet<StmtId>,
    /// The loops of which one pass is all that their kernel does before it restarts.
    pub restarts: FxHashSet<StmtId>,
}

impl Shared<'_> {
    pub(super) fn kept_variables(&self) -> Kept {
        let (design, mut kept) = (self.design, Kept::default());
        let mut mentions = FxHashMap::<VarId, usize>::default();
        for var in design.exprs.ids().filter_map(|expr| design.as_var(expr)) {
            *mentions.entry(var).or_default() += 1;
        }
        for (id, kernel) in design.kernels() {
            let (shape, Some(body)) = (design.kernel_shape(id), kernel.body) else { continue };
            let returns = design.stmts_in(body).any(|stmt| matches!(design[stmt].kind, StmtKind::Return(_)));
            if !shape.is_single_work_item || shape.compute_units != [1; 3] || returns {
                continue;
            }
            let stmts = design.statements_of(body);
            let is_plain =
                |stmt: &&StmtId| design.stmts_in(**stmt).all(|inner| design[inner].labels.is_empty());
            let first =
                stmts.iter().take_while(is_plain).take_while(|&&stmt| declares_constants(design, stmt));
            let declared = Vec::from_iter(first.clone().flat_map(|&stmt| design.declared_by(stmt)));
            let rest = &stmts[first.count()..];
            if shape.is_autorun {
                if let &[only] = rest
                    && self.probes.loops_are_restarts
                    && only_repeats(design, only)
                {
                    kept.vars.extend(declared);
                    kept.restarts.insert(only);
                }
                continue;
            }
            let restores = rest.iter().take_while(is_plain);
            let restores = restores.map_while(|&stmt| Some((transfer(design, stmt, restored)?, stmt)));
            let saves = stmts.iter().rev().take_while(is_plain);
            let saves = Vec::from_iter(saves.map_while(|&stmt| Some((transfer(design, stmt, saved)?, stmt))));
            let restores = Vec::from_iter(restores);
            for &((var, channel), restore) in &restores {
                let Some(&(_, save)) = saves.iter().find(|(its, _)| *its == (var, channel)) else { continue };
                let elements: u64 = design.types.dimensions(design[var].ty).1.iter().product();
                let depth = self.channels.get(&channel).map(|&id| self.module.channels[id].depth);
                let is_depth = |&hint: &_| matches!(design.hint(hint), Some(crate::dialect::Hint::Depth(_)));
                let has_room = depth >= Some(elements) && design[channel].annotations.iter().all(is_depth);
                let is_alone = restores.iter().filter(|((its, _), _)| *its == var).count() == 1;
                if declared.contains(&var) && is_alone && mentions[&channel] == 2 && has_room {
                    kept.vars.insert(var);
                    kept.transfers.extend([restore, save]);
                }
            }
        }
        kept
    }
}

/// Whether it is `while (true)`, and each pass runs to its end.
fn only_repeats(design: &Design, stmt: StmtId) -> bool {
    design.as_loop(stmt).is_some_and(|parts| {
        let holds =
            parts.condition.and_then(|it| design.constant(it, &|_| None)).is_some_and(|it| it.is_true());
        holds
            && parts.init.is_none()
            && parts.step.is_none()
            && design[stmt].labels.is_empty()
            && design[stmt].annotations.is_empty()
            && design.stmts_in(stmt).all(|it| design.jump_target(it) != Some(stmt))
    })
}

fn declares_constants(design: &Design, stmt: StmtId) -> bool {
    let is_constant = |expr: ExprId| match design[expr].kind {
        ExprKind::Aggregate(ref parts) => {
            parts.iter().all(|&(_, part)| design.constant(part, &|_| None).is_some())
        }
        _ => design.constant(expr, &|_| None).is_some(),
    };
    matches!(design[stmt].kind, StmtKind::Declaration(_))
        && design.declared_by(stmt).all(|var| design[var].init.is_some_and(is_constant))
}

/// The variable and the channel, if `stmt` does `one` to each element of the variable in order.
fn transfer(
    design: &Design,
    stmt: StmtId,
    one: fn(&Design, StmtId) -> Option<(ExprId, ExprId)>,
) -> Option<(VarId, VarId)> {
    let (mut loops, mut inner) = (Vec::new(), design.unbraced(stmt));
    while let Some(counted) = design.counted_loop(inner) {
        let parts = design.as_loop(inner)?;
        let only_counts =
            parts.step == Some(counted.step) && design.declared_by(parts.init?).eq([counted.counter]);
        loops.push(only_counts.then_some(counted)?);
        inner = design.unbraced(counted.body);
    }
    let (place, channel) = one(design, inner)?;
    let (whole, indexes) = design.subscripts(place);
    let (var, channel) = (design.as_var(whole)?, design.as_var(channel)?);
    let (element, extents) = design.types.dimensions(design[var].ty);
    let runs_through = |((counted, &index), &extent): ((&crate::sema::CountedLoop, &ExprId), &u64)| {
        design.as_var(index) == Some(counted.counter)
            && counted
                .values(design, extent as usize, &|_| None)
                .is_some_and(|all| all.into_iter().eq(0..extent as i64))
    };
    let is_whole = [loops.len(), indexes.len()] == [extents.len(); 2]
        && loops.iter().zip(&indexes).zip(&extents).all(runs_through);
    (is_whole && design.types.channel_element(design[channel].ty) == Some(element)).then_some((var, channel))
}

/// The place and the channel of `write_channel_intel(channel, place);`.
fn saved(design: &Design, stmt: StmtId) -> Option<(ExprId, ExprId)> {
    let StmtKind::Expr(call) = design[stmt].kind else { return None };
    match design.as_builtin(call)? {
        (Builtin::Channel(ChannelOp::Write), &[channel, place]) => Some((place, channel)),
        _ => None,
    }
}

/// The same for `{ bool is_read; T value = read_channel_nb_intel(channel, &is_read); if (is_read) place = value; }`.
fn restored(design: &Design, stmt: StmtId) -> Option<(ExprId, ExprId)> {
    let [first, second, last] = design.statements_of(stmt)[..] else { return None };
    let only =
        |stmt| Some(Vec::from_iter(design.declared_by(stmt))).filter(|all| all.len() == 1).map(|all| all[0]);
    let (flag, value) = (only(first).filter(|&flag| design[flag].init.is_none())?, only(second)?);
    let (Builtin::Channel(ChannelOp::TryRead), &[channel, address]) =
        design.as_builtin(design[value].init?)?
    else {
        return None;
    };
    let StmtKind::If { condition, then, otherwise: None } = design[last].kind else { return None };
    let StmtKind::Expr(assignment) = design[design.unbraced(then)].kind else { return None };
    let ExprKind::Assign { target, value: given } = design[assignment].kind else { return None };
    let ExprKind::AddressOf(told) = design[design.written_expr(address)].kind else { return None };
    let names = [told, condition, given].map(|expr| design.as_var(expr));
    (names == [flag, flag, value].map(Some)).then_some((target, channel))
}
