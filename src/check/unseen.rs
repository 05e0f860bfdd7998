//! Changes that can alter results on a card, and that no run of the interpreter would show.

use rustc_hash::FxHashSet;

use super::changes::Changes;
use super::pairing::Pairing;
use super::side::Side;
use super::{Reason, promises, undefined, volatile, weaker};
use crate::dialect::{Hint, hls};
use crate::ir::{Approximation, ChannelId, Kernel, Site};
use crate::preprocess::Pragma;
use crate::sema::{Builtin, ChannelOp, ExprId, Scope, VarId};

/// Each of them keeps the verdict from `proved` and from `tested`.
pub(super) fn doubts(pairing: &Pairing, changes: &Changes) -> Vec<Reason> {
    let mut doubts = pairing.lost_launches();
    doubts.extend(volatile::doubt(pairing.sides(), changes));
    doubts.extend(new_approximation(pairing, changes));
    doubts.extend(weaker::doubts(pairing));
    doubts.extend(undefined::doubts(pairing, changes));
    doubts.extend(promises::doubts(pairing));
    doubts.extend(new_reassociation(pairing));
    doubts.extend(new_claim_outside_loops(pairing));
    for (id, partner) in pairing.channels.iter() {
        let Some(partner) = *partner else { continue };
        doubts.extend(other_interface(pairing, id, partner));
        doubts.extend(new_poll(pairing, id, partner));
    }
    doubts
}

/// The approximate calls in the port's live, changed statements, each with its name.
pub(super) fn changed_approximations<'a>(port: &Side<'a>, changes: &Changes) -> Vec<(ExprId, &'a str)> {
    let design = port.design;
    let stmts = changes.sites[1].iter().filter_map(|site| match *site {
        Site::Stmt(stmt) => port.live_site(stmt).and(Some(stmt)),
        Site::Expr(_) => None,
    });
    let exprs = stmts.flat_map(|stmt| design.own_exprs(stmt)).flat_map(|root| design.subexprs(root));
    exprs.filter_map(|expr| Some((expr, Approximation::of(design, expr)?.1))).collect()
}

/// The interpreter computes `native_sin` as `sin`, and a card need not.
pub(super) fn approximation_doubt(port: &Side, (call, name): (ExprId, &str)) -> Reason {
    let limit =
        if name.ends_with("24") { "it holds only for 24 bits" } else { "the device sets its accuracy" };
    Reason::new(format!("the port does not call `{name}` just where the original does, and {limit}"))
        .at(port.place(Site::Expr(call)))
        .advice("to check the rest, call the same function on both sides")
}

/// One that the original never calls. For the others it takes runs to tell whether they have moved.
fn new_approximation(pairing: &Pairing, changes: &Changes) -> Option<Reason> {
    let (original, calls) = (pairing.original.design, changed_approximations(pairing.port, changes));
    calls.first()?;
    let known: std::collections::BTreeSet<_> =
        original.exprs.ids().filter_map(|expr| Some(Approximation::of(original, expr)?.1)).collect();
    let new = calls.into_iter().find(|(_, name)| !known.contains(name))?;
    Some(approximation_doubt(pairing.port, new))
}

/// A pragma that lets the compiler reorder floating-point operations, which the interpreter never does.
fn new_reassociation(pairing: &Pairing) -> Option<Reason> {
    let [old, new] = pairing.sides().map(|Side { design, .. }| {
        let reassociates = |pragma: &&Pragma| {
            let text = design.unit.expanded_text(pragma.tokens).replace(' ', "");
            text.contains("reassoc(on)") || text.contains("reassociate(on)")
        };
        design.unit.pragmas.iter().filter(reassociates).collect::<Vec<_>>()
    });
    new.first().filter(|_| old.is_empty()).map(|pragma| {
        Reason::new("only the port lets the compiler reorder floating-point operations")
            .at(pairing.port.design.unit.sources.place(pragma.span))
            .advice("to check the rest, allow the same on both sides")
    })
}

/// Claims are tested loop by loop, and in C++ one can stand anywhere.
fn new_claim_outside_loops(pairing: &Pairing) -> Option<Reason> {
    let [old, new] = pairing.sides().map(|Side { design, .. }| {
        let on_loops: FxHashSet<_> = design.loops().flat_map(|(stmt, _)| &design[stmt].annotations).collect();
        let is_claim = |&id: &_| {
            matches!(design.hls_pragma(id), Some(hls::Pragma::Dependence(claim)) if !claim.exists || claim.distance.is_some())
        };
        design.annotations.ids().filter(|id| !on_loops.contains(id)).filter(is_claim).collect::<Vec<_>>()
    });
    new.get(old.len()).filter(|_| pairing.port.is_cpp()).map(|&claim| {
        let design = pairing.port.design;
        Reason::new("only the port makes this claim, and outside a loop no run tests it")
            .at(design.unit.place(design[claim].tokens))
            .advice("move it into the loop that it is about")
    })
}

fn other_interface(pairing: &Pairing, own: ChannelId, partner: ChannelId) -> Option<Reason> {
    let interface = |side: &Side, channel: ChannelId| {
        let mut hints = side.design.hints(&side.design[side.module.channels[channel].var].annotations);
        hints.find_map(|(_, hint)| if let Hint::Io(name) = hint { Some(name) } else { None })
    };
    let (old, new) = (interface(pairing.original, own)?, interface(pairing.port, partner)?);
    (old != new).then(|| {
        let name = &pairing.port.module.channels[partner].name;
        Reason::new(format!("the port joins `{name}` to the interface `{new}`, and the original to `{old}`"))
            .at(pairing.port.channel_place(partner))
            .advice("to check the rest, name the same interface on both sides")
    })
}

/// In a run the world outside is always ready, so a call that does not wait for it never fails.
fn new_poll(pairing: &Pairing, own: ChannelId, partner: ChannelId) -> Option<Reason> {
    let kernels = &pairing.original.module.kernels;
    let is_open = kernels.values().any(|it| it.reads.contains(&own))
        != kernels.values().any(|it| it.writes.contains(&own));
    let call = is_open.then(|| poll_of(pairing.port, partner)).flatten()?;
    poll_of(pairing.original, own).is_none().then(|| {
        let name = &pairing.port.module.channels[partner].name;
        Reason::new(format!(
            "only the port does not wait for `{name}`, whose other end is always ready in a check"
        ))
        .at(pairing.port.place(Site::Expr(call)))
        .advice("use a blocking call, or add a kernel for the other end to both programs")
    })
}

/// A non-blocking call, or a test of whether a call would block, that may be on `channel`.
fn poll_of(side: &Side, channel: ChannelId) -> Option<ExprId> {
    let (design, var) = (side.design, side.module.channels[channel].var);
    let uses = |kernel: &Kernel| kernel.reads.contains(&channel) || kernel.writes.contains(&channel);
    let is_poll = |expr: ExprId, polls: bool| {
        let Some((Builtin::Channel(op), &[first, ..])) = design.as_builtin(expr) else { return false };
        let may_be_it = |root: VarId| root == var || !matches!(design[root].scope, Scope::Program);
        let is_test = matches!(op, ChannelOp::IsEmpty | ChannelOp::IsFull)
            && design.types.channel_element(design[first].ty) == Some(side.module.channels[channel].element);
        (is_test || polls && (op.reads() || op.writes()) && !op.blocks())
            && design.root_var(first).is_none_or(may_be_it)
    };
    side.module.kernels.iter().filter(|(_, kernel)| uses(kernel)).find_map(|(id, kernel)| {
        design.reachable_exprs(kernel.function).find(|&expr| is_poll(expr, side.traits[id].polls))
    })
}
