//! Operations of a port that hold for fewer inputs or launches than the original's, and that the
//! interpreter runs alike. C++ has none of them, so only a port in OpenCL C is held to this.

use rustc_hash::FxHashMap;

use super::Reason;
use super::pairing::Pairing;
use super::side::Side;
use crate::dialect::Design;
use crate::ir::{KernelId, Site};
use crate::preprocess::Pragma;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, FunctionId, StmtKind, Type, WorkItemQuery};

const ADVICE: &str = "if your inputs allow it, do the same in the original and check again";

/// Functions of floats that OpenCL leaves undefined somewhere, where that is, and what may have stood there.
const PARTIAL_FUNCTIONS: [(&str, &str, &[&str]); 4] = [
    ("max", "for NaN and infinity", &["fmax"]),
    ("min", "for NaN and infinity", &["fmin"]),
    ("clamp", "if its bounds are the wrong way round", &["min", "max", "fmin", "fmax"]),
    ("mix", "outside 0 to 1", &[]),
];

pub(super) fn doubts(pairing: &Pairing) -> Vec<Reason> {
    if pairing.port.is_cpp() {
        return Vec::new();
    }
    let mut doubts = Vec::from_iter(new_partial_function(pairing).into_iter().chain(new_alignment(pairing)));
    if !pairing.original.is_cpp() {
        doubts.extend(new_contraction(pairing).into_iter().chain(lost_built_ins(pairing)));
    }
    doubts
}

fn all(design: &Design, wanted: impl Fn(ExprId) -> bool) -> Vec<ExprId> {
    let is_users = |expr: ExprId| !design.is_in_library(design.unit.use_site(design[expr].tokens.first));
    design.exprs.ids().filter(|&expr| wanted(expr) && is_users(expr)).collect()
}

/// For each pair of kernels, the sum of `weight` over what each side reaches. A helper counts once for each
/// call, so that inlining changes nothing.
fn totals(pairing: &Pairing, weight: &dyn Fn(&Design, ExprId) -> u64) -> Vec<(KernelId, [u64; 2])> {
    type Known = FxHashMap<FunctionId, u64>;
    fn total(
        design: &Design,
        function: FunctionId,
        weight: &dyn Fn(ExprId) -> u64,
        known: &mut Known,
    ) -> u64 {
        if let Some(&sum) = known.get(&function) {
            return sum;
        }
        known.insert(function, 0);
        let each = design.exprs_of(function).map(|expr| match design[expr].kind {
            ExprKind::Call { function, .. } => crate::limits::deep(|| total(design, function, weight, known)),
            _ => weight(expr),
        });
        let sum = each.fold(0, u64::saturating_add);
        known.insert(function, sum);
        sum
    }
    let mut known = [Known::default(), Known::default()];
    let pairs = pairing.kernels.iter().filter_map(|(id, partner)| Some([id, partner.as_ref()?.kernel]));
    let of_pair = |pair: [KernelId; 2]| {
        let sums = [0, 1].map(|at| {
            let Side { design, module, .. } = pairing.sides()[at];
            total(design, module.kernels[pair[at]].function, &|it| weight(design, it), &mut known[at])
        });
        (pair[1], sums)
    };
    pairs.map(of_pair).collect()
}

fn is_signed(design: &Design, expr: ExprId) -> bool {
    design.types.lanes(design[expr].ty).is_some_and(|(lane, _)| lane.is_signed())
}

fn is_float(design: &Design, expr: ExprId) -> bool {
    design.types.lanes(design[expr].ty).is_some_and(|(lane, _)| lane.is_float())
}

/// Whether it calls a function with one of these names. Of those on integers, only `clamp` is partial, unless
/// its bounds are constants in order.
fn calls(design: &Design, expr: ExprId, names: &[&str], with_integers: bool) -> bool {
    let Some((Builtin::Math(_), arguments)) = design.as_builtin(expr) else { return false };
    let bounds =
        || design.constant_integer(*arguments.get(1)?).zip(design.constant_integer(*arguments.get(2)?));
    !bounds().is_some_and(|(low, high)| low <= high && (low >= 0 || is_signed(design, expr)))
        && names.contains(&design.unit.text(design[expr].tokens.first))
        && (with_integers || is_float(design, expr))
}

fn new_partial_function(pairing: &Pairing) -> Option<Reason> {
    PARTIAL_FUNCTIONS.into_iter().find_map(|(name, gap, rivals)| {
        let is_call = |design: &Design, expr, names: &[&str]| calls(design, expr, names, name == "clamp");
        let of = |names: &[&str]| {
            pairing.sides().map(|side| all(side.design, |it| is_call(side.design, it, names)))
        };
        let ([old, new], [old_rivals, new_rivals]) = (of(&[name]), of(rivals));
        // A port may copy a call, as for each compute unit, but no kernel may make more of them.
        let has_more = || {
            let all = totals(pairing, &|design, expr| is_call(design, expr, &[name]).into());
            old.is_empty()
                || new_rivals.len() < old_rivals.len()
                || all.iter().any(|(_, [old, new])| new > old)
        };
        let added = new.get(old.len()).filter(|_| has_more());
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
    let [old, new] = pairing.sides().map(|side| Products::of(side.design));
    // A compiler fuses only within one expression. With as many products on each side, one that has joined a sum shows.
    let is_comparable = old.count == new.count || old.is_forbidden && old.fusible.is_empty();
    let &product = new
        .fusible
        .get(old.fusible.len())
        .filter(|_| is_comparable || old.is_forbidden && !new.is_forbidden)?;
    let message = "the port lets the compiler fuse floating-point operations that the original keeps apart";
    let reason = Reason::new(message).at(pairing.port.place(Site::Expr(product)));
    Some(reason.advice("to check the rest, turn `FP_CONTRACT` off on both sides"))
}

/// The floating-point products of a program.
struct Products {
    count: usize,
    /// Those in a sum that no pragma keeps apart from it.
    fusible: Vec<ExprId>,
    /// Whether some pragma turns contraction off.
    is_forbidden: bool,
}

impl Products {
    fn of(design: &Design) -> Products {
        // A setting holds to the end of its block, or of the file.
        let setting = |pragma: &Pragma| {
            let text = design.unit.expanded_text(pragma.tokens).replace([' ', '('], "").to_ascii_lowercase();
            let is_off = text.split_once("contract")?.1.starts_with("off");
            let blocks = design.stmts.values().filter(|it| matches!(it.kind, StmtKind::Block(_)));
            let around =
                blocks.filter(|it| it.tokens.first < pragma.before && pragma.before <= it.tokens.last);
            Some((is_off, pragma.before, around.map(|it| it.tokens.last).min()))
        };
        let settings = Vec::from_iter(design.unit.pragmas.iter().filter_map(setting));
        let operator = |expr: ExprId| match design[expr].kind {
            ExprKind::Binary(op, ..) | ExprKind::Update { op, .. } => Some(op),
            _ => None,
        };
        let is_fusible = |&expr: &ExprId| {
            let at = design[expr].tokens.first;
            let setting = settings.iter().rfind(|(_, from, to)| *from <= at && to.is_none_or(|to| at <= to));
            matches!(design.parent_expr(expr).and_then(operator), Some(BinaryOp::Add | BinaryOp::Subtract))
                && !setting.is_some_and(|&(is_off, ..)| is_off)
        };
        let products =
            all(design, |expr| operator(expr) == Some(BinaryOp::Multiply) && is_float(design, expr));
        Products {
            count: products.len(),
            fusible: products.into_iter().filter(is_fusible).collect(),
            is_forbidden: settings.iter().any(|&(is_off, ..)| is_off),
        }
    }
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
                // The wide numbers and classes of C++ have other alignments than what stands for them.
                && (!pairing.original.is_cpp() || types.pointee(design[expr].ty).is_some_and(|to| matches!(types[to], Type::Vector(..))))
        };
        (all(design, is_call), all(design, is_cast))
    });
    let &cast = new_casts
        .get(old_casts.len())
        .filter(|_| old_casts.is_empty() || new_calls.len() < old_calls.len())?;
    let message = "the port needs this address aligned, and the original does not";
    Some(Reason::new(message).at(pairing.port.place(Site::Expr(cast))).advice(ADVICE))
}

/// The port's kernels in which fewer events are waited for than in the original, beyond the copies that went.
fn with_unawaited_copies(pairing: &Pairing) -> Vec<KernelId> {
    let copies = totals(pairing, &|design, expr| {
        matches!(design.as_builtin(expr), Some((Builtin::AsyncCopy { .. }, _))).into()
    });
    let waits = totals(pairing, &|design, expr| match design.as_builtin(expr) {
        Some((Builtin::WaitForCopies, &[count, ..])) => {
            design.constant_integer(count).map_or(1, i64::unsigned_abs)
        }
        _ => 0,
    });
    let lacking = copies.into_iter().zip(waits).filter(|((_, copies), (_, waits))| {
        let has_none = waits[1] == 0 && waits[0] > 0 && copies[1] > 0;
        has_none || copies[1].saturating_sub(waits[1]) > copies[0].saturating_sub(waits[0])
    });
    lacking.map(|((kernel, _), _)| kernel).collect()
}

/// Built-ins that matter in launches which the check may not make.
fn lost_built_ins(pairing: &Pairing) -> Vec<Reason> {
    let (original, port, mut reasons) = (pairing.original, pairing.port, Vec::new());
    let unawaited = with_unawaited_copies(pairing);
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
            (unawaited.contains(&partner.kernel), "no longer waits for all its asynchronous copies"),
            (loses_query(&[WorkItemQuery::Dimensions]), "no longer follows the dimensions of a launch"),
        ];
        reasons.extend(lost.into_iter().filter(|&(is_lost, _)| is_lost).map(|(_, what)| {
            Reason::new(format!("`{}` {what}", its.name)).at(port.kernel_place(partner.kernel)).advice(ADVICE)
        }));
    }
    reasons
}
