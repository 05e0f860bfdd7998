//! Changes that can alter results on a card, and that no run of the interpreter would show.

use rustc_hash::FxHashMap;

use super::Reason;
use super::pairing::Pairing;
use super::side::Side;
use crate::dialect::{Design, Hint};
use crate::ir::{ChannelId, Kernel, Site};
use crate::sema::{Builtin, ExprId, Math, Scope, VarId};

/// Each of them keeps the verdict from `proved` and from `tested`.
pub(super) fn doubts(pairing: &Pairing) -> Vec<Reason> {
    let mut doubts = new_approximations(pairing);
    for (id, partner) in pairing.channels.iter() {
        let Some(partner) = *partner else { continue };
        doubts.extend(other_interface(pairing, id, partner));
        doubts.extend(new_poll(pairing, id, partner));
    }
    doubts
}

/// The calls of one maths function.
#[derive(Default)]
struct Calls {
    exact: usize,
    approximate: Vec<ExprId>,
}

fn math_calls(design: &Design) -> FxHashMap<Math, Calls> {
    let mut all: FxHashMap<_, Calls> = FxHashMap::default();
    for expr in design.exprs.ids() {
        let Some((Builtin::Math(math), _)) = design.as_builtin(expr) else { continue };
        let (name, calls) = (called_name(design, expr), all.entry(math).or_default());
        if ["native_", "half_", "fast_"].iter().any(|prefix| name.starts_with(prefix)) {
            calls.approximate.push(expr);
        } else {
            calls.exact += 1;
        }
    }
    all
}

fn called_name(design: &Design, call: ExprId) -> String {
    design.unit.expanded_text(design[call].tokens.first)
}

/// The interpreter computes `native_sin` as `sin`, and a card need not.
fn new_approximations(pairing: &Pairing) -> Vec<Reason> {
    let [old, new] = [pairing.original, pairing.port].map(|side| math_calls(side.design));
    let added = new.iter().filter_map(|(math, its)| {
        // More calls of both kinds may only be copied code.
        let is_new = old.get(math).is_none_or(|own| {
            own.approximate.is_empty()
                || own.approximate.len() < its.approximate.len() && own.exact > its.exact
        });
        its.approximate.first().copied().filter(|_| is_new)
    });
    let mut added: Vec<_> = added.collect();
    added.sort();
    let doubt = |call| {
        let name = called_name(pairing.port.design, call);
        Reason::new(format!(
            "the port calls `{name}` where the original does not, and the device sets its accuracy"
        ))
        .at(pairing.port.place(Site::Expr(call)))
        .advice("to check the rest, call the same function on both sides")
    };
    added.into_iter().map(doubt).collect()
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

/// A non-blocking call that may be on `channel`.
fn poll_of(side: &Side, channel: ChannelId) -> Option<ExprId> {
    let (design, var) = (side.design, side.module.channels[channel].var);
    let uses = |kernel: &Kernel| kernel.reads.contains(&channel) || kernel.writes.contains(&channel);
    let is_poll = |&expr: &ExprId| {
        let Some((Builtin::Channel(op), &[first, ..])) = design.as_builtin(expr) else { return false };
        let may_be_it = |root: VarId| root == var || !matches!(design[root].scope, Scope::Program);
        (op.reads() || op.writes()) && !op.blocks() && design.root_var(first).is_none_or(may_be_it)
    };
    let kernels = side.module.kernels.iter().filter(|&(id, kernel)| side.traits[id].polls && uses(kernel));
    kernels.flat_map(|(_, kernel)| design.reachable_exprs(kernel.function)).find(is_poll)
}
