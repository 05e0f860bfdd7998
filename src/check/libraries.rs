//! What runs cannot tell of the memory that a function without a body gets through its pointers.
//!
//! Its stand-in reads and fills a whole variable. Of a buffer, or of an array that a pointer leads into, it
//! knows only one element, and the real function may use any other.

use rustc_hash::FxHashMap;

use super::Reason;
use super::pairing::Pairing;
use super::side::Side;
use crate::arena::Arena;
use crate::dialect::Design;
use crate::ir::{self, KernelId, Site};
use crate::sema::{ExprId, ExprKind, Type, TypeId};

/// Gives each pointer argument the fewest bytes that any of the original's calls gives it. The stand-ins of
/// the two sides then read and write alike, however the port spells its pointers.
pub(super) fn share_extents([original, port]: [&mut Side; 2]) {
    let mut extents = FxHashMap::<_, u64>::default();
    for call in &original.module.calls {
        for (position, (size, _)) in call.arguments.iter().filter_map(|it| it.pointee).enumerate() {
            extents.entry((call.name.clone(), position)).and_modify(|it| *it = size.min(*it)).or_insert(size);
        }
    }
    for call in original.module.calls.iter_mut().chain(&mut port.module.calls) {
        for (position, (size, _)) in
            call.arguments.iter_mut().filter_map(|it| it.pointee.as_mut()).enumerate()
        {
            *size = extents.get(&(call.name.clone(), position)).copied().unwrap_or(*size);
        }
    }
}

/// The calls of functions without a body that these kernels can make: each with the name and the arguments.
fn calls<'a>(side: &Side<'a>, kernels: Vec<KernelId>) -> Vec<(ExprId, &'a str, &'a [ExprId])> {
    let design = side.design;
    let exprs = kernels.into_iter().flat_map(|id| design.reachable_exprs(side.module.kernels[id].function));
    let call = |expr: ExprId| match design[expr].kind {
        ExprKind::Call { function, ref arguments } if design[function].body.is_none() => {
            Some((expr, &design[function].name[..], &arguments[..]))
        }
        _ => None,
    };
    exprs.filter_map(call).collect()
}

fn holds_pointer(design: &Design, ty: TypeId) -> bool {
    match design.types[design.types.dimensions(ty).0] {
        Type::Record(record) => {
            design.types.records[record].members.iter().any(|it| holds_pointer(design, it.ty))
        }
        other => matches!(other, Type::Pointer { .. }),
    }
}

/// Whether the stand-in gets all that the original's function can reach through these arguments.
fn is_seen_whole(original: &Side, name: &str, arguments: &[ExprId]) -> bool {
    let design = original.design;
    let Some(packed) = original.module.calls.iter().find(|call| call.name == name) else { return true };
    arguments.iter().zip(&packed.arguments).all(|(&argument, slot)| match slot.pointee {
        Some((size, _)) => ir::whole_pointee(design, argument)
            .is_some_and(|ty| design.types.size(ty) == size && !holds_pointer(design, ty)),
        None => !holds_pointer(design, slot.ty),
    })
}

/// Whether the function may write through one pointer what it reads through another, as no stand-in does.
fn may_share_memory(design: &Design, arguments: &[ExprId]) -> bool {
    let facts = design.facts();
    let pointer = |&argument: &ExprId| match design.types[design[argument].ty] {
        Type::Pointer { is_const, .. } => Some((!is_const, facts.objects_behind(argument))),
        _ => None,
    };
    let pointers: Vec<_> = arguments.iter().filter_map(pointer).collect();
    let mut pairs =
        pointers.iter().enumerate().flat_map(|(at, a)| pointers[..at].iter().map(move |b| (a, b)));
    pairs.any(|((writes, own), (also_writes, other))| {
        let meet = |(own, other): (&Vec<_>, &Vec<_>)| {
            own.iter().any(|&a| other.iter().any(|&b| facts.may_overlap(a, b)))
        };
        (*writes || *also_writes) && own.as_ref().zip(other.as_ref()).is_none_or(meet)
    })
}

/// About the kernels that are not proved.
pub(super) fn doubt(pairing: &Pairing, is_proved: &Arena<KernelId, bool>) -> Option<Reason> {
    let [original, port] = pairing.sides();
    original.module.calls.first()?;
    let open: Vec<_> = is_proved.ids().filter(|&id| !is_proved[id]).collect();
    let (its, own) = (calls(port, pairing.port_kernels(open.iter().copied())), calls(original, open));
    if let Some(&(call, name, _)) = own.iter().find(|it| !is_seen_whole(original, it.1, it.2)) {
        let message =
            format!("`{name}` has no body, so no run shows how much memory it uses through its pointers");
        let advice = "give it a body in both programs, or pass it whole variables of one size";
        return Some(Reason::new(message).at(original.place(Site::Expr(call))).advice(advice));
    }
    [(original, own), (port, its)].into_iter().find_map(|(side, calls)| {
        let (call, name, _) = calls.into_iter().find(|it| may_share_memory(side.design, it.2))?;
        let message = format!("`{name}` has no body, so no run shows what it does if its pointers overlap");
        let advice = "give it a body in both programs, or pass it separate variables";
        Some(Reason::new(message).at(side.place(Site::Expr(call))).advice(advice))
    })
}
