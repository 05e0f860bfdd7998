//! Operations of a port that hold for fewer inputs or launches than the original's, and that the
//! interpreter runs alike. C++ has none of them, so only two programs in OpenCL C are compared.

use super::Reason;
use super::pairing::Pairing;
use crate::dialect::Design;
use crate::ir::Site;
use crate::preprocess::Pragma;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, WorkItemQuery};

const ADVICE: &str = "if your inputs allow it, do the same in the original and check again";

/// Functions of floats that OpenCL leaves undefined somewhere, where that is, and what may have stood there.
const PARTIAL_FUNCTIONS: [(&str, &str, &[&str]); 4] = [
    ("max", "for NaN and infinity", &["fmax"]),
    ("min", "for NaN and infinity", &["fmin"]),
    ("clamp", "if its bounds are the wrong way round", &["min", "max", "fmin", "fmax"]),
    ("mix", "outside 0 to 1", &[]),
];

pub(super) fn doubts(pairing: &Pairing) -> Vec<Reason> {
    if pairing.sides().iter().any(|side| side.is_cpp()) {
        return Vec::new();
    }
    let whole = [new_partial_function(pairing), new_contraction(pairing), new_alignment(pairing)];
    whole.into_iter().flatten().chain(lost_built_ins(pairing)).collect()
}

fn all(design: &Design, wanted: impl Fn(ExprId) -> bool) -> Vec<ExprId> {
    design.exprs.ids().filter(|&expr| wanted(expr)).collect()
}

fn is_float(design: &Design, expr: ExprId) -> bool {
    design.types.lanes(design[expr].ty).is_some_and(|(lane, _)| lane.is_float())
}

/// The calls of the functions with these names. Of those on integers, only `clamp` is partial.
fn calls(design: &Design, names: &[&str], with_integers: bool) -> Vec<ExprId> {
    all(design, |expr| {
        matches!(design.as_builtin(expr), Some((Builtin::Math(_), _)))
            && names.contains(&design.unit.text(design[expr].tokens.first))
            && (with_integers || is_float(design, expr))
    })
}

fn new_partial_function(pairing: &Pairing) -> Option<Reason> {
    PARTIAL_FUNCTIONS.into_iter().find_map(|(name, gap, rivals)| {
        let of = |names: &[&str]| pairing.sides().map(|side| calls(side.design, names, name == "clamp"));
        let ([old, new], [old_rivals, new_rivals]) = (of(&[name]), of(rivals));
        // A port may copy a call, as for each compute unit.
        let added = new.get(old.len()).filter(|_| old.is_empty() || new_rivals.len() < old_rivals.len());
        // With as many of each on both sides, their order shows one that took a rival's place.
        let rank = |call: &ExprId, rivals: &[ExprId]| rivals.partition_point(|rival| rival < call);
        let is_balanced = (old.len(), old_rivals.len()) == (new.len(), new_rivals.len());
        let mut pairs = old.iter().zip(&new).filter(|_| is_balanced);
        let moved = pairs.find(|(old, new)| rank(old, &old_rivals) != rank(new, &new_rivals));
        let &call = added.or(moved.map(|(_, new)| new))?;
        let message = format!("only the port calls `{name}` here, which is undefined {gap}");
        Some(Reason::new(message).at(pairing.port.place(Site::Expr(call))).advice(ADVICE))
    })
}

/// The interpreter never fuses `a * b + c`, and a compiler may unless it is told not to.
fn new_contraction(pairing: &Pairing) -> Option<Reason> {
    let [old, new] = pairing.sides().map(|side| {
        let unit = &side.design.unit;
        let setting = |pragma: &Pragma| {
            let text = unit.expanded_text(pragma.tokens).replace([' ', '('], "").to_ascii_lowercase();
            Some((text.split_once("contract")?.1.starts_with("off"), pragma.span))
        };
        let mut settings: Vec<_> = unit.pragmas.iter().filter_map(setting).collect();
        settings.dedup_by_key(|&mut (is_off, _)| is_off);
        settings.into_iter().skip_while(|&(is_off, _)| !is_off).collect::<Vec<_>>()
    });
    // The settings alternate, starting with off. One alone leaves nothing to fuse.
    let place = match old.first() {
        _ if new.len() == 1 => return None,
        Some(&(_, span)) if new.len() != old.len() => pairing.original.design.unit.sources.place(span),
        _ => pairing.port.place(Site::Expr(new_product_in_sum(pairing)?)),
    };
    let message = "the port lets the compiler fuse floating-point operations that the original keeps apart";
    Some(Reason::new(message).at(place).advice("to check the rest, turn `FP_CONTRACT` off on both sides"))
}

/// A compiler fuses only within one expression. With as many products on each side, one that has joined a sum shows.
fn new_product_in_sum(pairing: &Pairing) -> Option<ExprId> {
    let [(old_products, old), (new_products, new)] = pairing.sides().map(|side| {
        let design = side.design;
        let operator = |expr: ExprId| match design[expr].kind {
            ExprKind::Binary(op, ..) | ExprKind::Update { op, .. } => Some(op),
            _ => None,
        };
        let products =
            all(design, |expr| operator(expr) == Some(BinaryOp::Multiply) && is_float(design, expr));
        let is_in_sum = |&expr: &ExprId| {
            matches!(design.parent_expr(expr).and_then(operator), Some(BinaryOp::Add | BinaryOp::Subtract))
        };
        (products.len(), products.into_iter().filter(is_in_sum).collect::<Vec<_>>())
    });
    new.get(old.len()).copied().filter(|_| old_products == new_products)
}

/// `vload4` needs only the alignment of a lane, and a pointer to a vector needs that of the whole.
fn new_alignment(pairing: &Pairing) -> Option<Reason> {
    let [(old_calls, old_casts), (new_calls, new_casts)] = pairing.sides().map(|side| {
        let (design, types) = (side.design, &side.design.types);
        let alignment = |expr: ExprId| types.pointee(design[expr].ty).map(|to| types.alignment(to));
        let is_call = |expr| {
            matches!(
                design.as_builtin(expr),
                Some((Builtin::VectorLoad { .. } | Builtin::VectorStore { .. }, _))
            )
        };
        let is_cast = |expr: ExprId| {
            matches!(design[expr].kind, ExprKind::Convert { operand, .. }
                if alignment(operand).is_some() && alignment(expr) > alignment(operand))
        };
        (all(design, is_call), all(design, is_cast))
    });
    let &cast = new_casts
        .get(old_casts.len())
        .filter(|_| old_casts.is_empty() || new_calls.len() < old_calls.len())?;
    let message = "the port needs this address aligned, and the original does not";
    Some(Reason::new(message).at(pairing.port.place(Site::Expr(cast))).advice(ADVICE))
}

/// Built-ins that matter in launches which the check may not make.
fn lost_built_ins(pairing: &Pairing) -> Vec<Reason> {
    let (original, port, mut reasons) = (pairing.original, pairing.port, Vec::new());
    for (id, partner) in pairing.kernels.iter() {
        let Some(partner) = partner.as_ref().filter(|it| it.added.is_empty()) else { continue };
        let (own, its) = (&original.module.kernels[id], &port.module.kernels[partner.kernel]);
        let [old, new] = [(original.design, own), (port.design, its)].map(|(design, kernel)| {
            let called = design.reachable_exprs(kernel.function).filter_map(|it| design.as_builtin(it));
            called.map(|(builtin, _)| builtin).collect::<Vec<_>>()
        });
        let loses = |wanted: &dyn Fn(&Builtin) -> bool| old.iter().any(wanted) && !new.iter().any(wanted);
        let loses_query = |queries: &[WorkItemQuery]| {
            !own.shape.is_single_work_item
                && loses(&|it| matches!(it, Builtin::WorkItem(query) if queries.contains(query)))
        };
        let lost = [
            (
                loses(&|it| matches!(it, Builtin::Atomic(_))),
                "has lost its atomic functions, so updates from elsewhere may be lost",
            ),
            (
                original.design.allows_global_offset(own.function)
                    && (loses_query(&[WorkItemQuery::GlobalOffset])
                        || loses_query(&[WorkItemQuery::GlobalId, WorkItemQuery::GlobalOffset])),
                "no longer follows the global offset of a launch",
            ),
            (
                loses(&|it| matches!(it, Builtin::WaitForCopies))
                    && new.iter().any(|it| matches!(it, Builtin::AsyncCopy { .. })),
                "no longer waits for its asynchronous copies",
            ),
            (loses_query(&[WorkItemQuery::Dimensions]), "no longer follows the dimensions of a launch"),
        ];
        reasons.extend(lost.into_iter().filter(|&(is_lost, _)| is_lost).map(|(_, what)| {
            Reason::new(format!("`{}` {what}", its.name)).at(port.kernel_place(partner.kernel)).advice(ADVICE)
        }));
    }
    reasons
}
