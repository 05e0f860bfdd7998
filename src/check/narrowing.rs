//! Finds the values that a port holds in fewer bits than its original. Small inputs show nothing of that, so each
//! must be shown to fit, or else be made to overflow in a compared run.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Reason;
use super::intervals::{Interval, Intervals};
use super::pairing::Pairing;
use super::side::Side;
use crate::dialect::Design;
use crate::ir::{KernelId, Site, Watch};
use crate::launch::LaunchFile;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, Scalar, Type, VarId};

/// The cuts that are tried although they are no doubt, and the fewest bits that ordinary inputs do not outgrow.
const MOST_GUESSES: usize = 4;
const LEAST_GUESSED_BITS: u32 = 13;

/// A variable, a member or a cast of the port that is not known to hold all that it is given.
#[derive(Clone, Debug)]
pub(super) struct Narrowing {
    /// None for a cast.
    name: Option<String>,
    /// The values that it is given.
    pub exprs: Vec<ExprId>,
    pub scalar: Scalar,
    /// False if it is only worth trying: its sign is another, or the original may well cut it in the same way.
    pub is_doubt: bool,
}

impl Narrowing {
    /// With the first values that do not fit.
    pub fn watches(&self) -> impl Iterator<Item = Watch> {
        let Interval { low, high } = Interval::of(self.scalar);
        self.exprs.iter().map(move |&expr| Watch { expr, ends: [low - 1, high + 1].map(|it| it as f64) })
    }

    pub fn doubt(&self, port: &Side) -> Option<Reason> {
        let subject = self.name.as_ref().map_or("this value".into(), |name| format!("`{name}`"));
        let Interval { low, high } = Interval::of(self.scalar);
        let message = format!(
            "the port holds {subject} in fewer bits than the original; it is not shown to stay within {low} and {high}, and no run shows what happens beyond"
        );
        let advice =
            "give it a wider type, or bound the sizes behind it under `[arguments]` in a launch file";
        self.is_doubt.then(|| Reason::new(message).at(port.place(Site::Expr(self.exprs[0]))).advice(advice))
    }
}

/// What is written to: a variable, or the members of one name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder<'a> {
    Var(VarId),
    Member(&'a str),
}

/// The type of a number, or of the numbers in a vector or an array.
fn element(design: &Design, ty: crate::sema::TypeId) -> Option<Scalar> {
    design.types.lanes(design.types.dimensions(ty).0).map(|it| it.0).filter(|it| it.is_plain())
}

fn holder(design: &Design, place: ExprId) -> Option<Holder<'_>> {
    let facts = design.facts();
    std::iter::successors(Some(place), |&part| facts.whole_of(part)).find_map(|part| {
        match design[part].kind {
            ExprKind::Var(var) => Some(Holder::Var(var)),
            ExprKind::Member { base, member } => match design.types[design[base].ty] {
                Type::Record(record) => {
                    Some(Holder::Member(&design.types.records[record].members[member].name))
                }
                _ => None,
            },
            _ => None,
        }
    })
}

/// The type that a conversion, or a pair of shifts that extends a sign, cuts a value to, with that value.
fn cut(design: &Design, expr: ExprId) -> Option<(Scalar, ExprId)> {
    let own =
        design.types.scalar(design[expr].ty).filter(|it| it.is_plain() && !it.is_float() && it.bits() > 1)?;
    let uncast = |expr: ExprId| {
        let inner = |&it: &ExprId| match design[it].kind {
            ExprKind::Convert { operand, .. }
                if design.types.size(design[operand].ty) == u64::from(own.size()) =>
            {
                Some(operand)
            }
            _ => None,
        };
        std::iter::successors(Some(expr), inner).last().unwrap_or(expr)
    };
    let converted = |operand: ExprId| {
        let from = design.types.scalar(design[operand].ty).filter(|it| it.is_plain() && !it.is_float())?;
        (own.bits() < from.bits().min(32)).then_some((own, operand))
    };
    match design[expr].kind {
        ExprKind::Convert { operand, .. } => converted(operand),
        ExprKind::Builtin { builtin: Builtin::Convert { .. }, ref arguments } => converted(arguments[0]),
        ExprKind::Binary(BinaryOp::ShiftRight, shifted, count) => {
            let ExprKind::Binary(BinaryOp::ShiftLeft, value, first) = design[uncast(shifted)].kind else {
                return None;
            };
            let count =
                design.constant_integer(count).filter(|&it| design.constant_integer(first) == Some(it))?;
            let bits = u16::try_from(i64::from(own.bits()) - count).ok().filter(|it| (2..64).contains(it))?;
            Some((Scalar::Exact { bits, signed: own.is_signed() }, uncast(value))).filter(|_| count > 0)
        }
        _ => None,
    }
}

/// The type that a mask of low bits cuts a value to, and that value.
fn mask(design: &Design, expr: ExprId) -> Option<(Scalar, ExprId)> {
    let ExprKind::Binary(BinaryOp::BitAnd, value, mask) = design[expr].kind else { return None };
    let mask = design.constant_integer(mask).filter(|&it| it >= 0xFF && it & it.wrapping_add(1) == 0)?;
    Some((Scalar::Exact { bits: mask.count_ones() as u16, signed: false }, value))
}

/// The widest mask that only the original has, and the widths of all its masks.
fn lost_mask([original, port]: [&Side; 2]) -> Option<(u32, FxHashSet<u32>)> {
    let [own, its] = [original.design, port.design].map(|design| {
        design.exprs.ids().filter_map(|it| Some(mask(design, it)?.0.bits())).collect::<FxHashSet<_>>()
    });
    Some((*own.difference(&its).max()?, own))
}

/// The types in which the original holds numbers.
struct Known<'a> {
    /// By name, and by name and function.
    named: FxHashMap<(&'a str, Option<&'a str>), Vec<Scalar>>,
    /// The widths that it cuts any value to, or counts in.
    widths: FxHashSet<u32>,
    /// The text of each value that it cuts or masks, with the width.
    cuts: FxHashSet<(u32, String)>,
}

fn spelled(design: &Design, (scalar, value): (Scalar, ExprId)) -> (u32, String) {
    (scalar.bits(), design.unit.expanded_text(design[value].tokens))
}

fn function_of(design: &Design, var: VarId) -> Option<&str> {
    Some(&design[design[var].scope.function()?].name)
}

impl<'a> Known<'a> {
    fn of(design: &'a Design) -> Self {
        let vars = design
            .vars
            .iter()
            .flat_map(|(id, var)| [None, function_of(design, id)].map(|it| (&var.name, it, var.ty)));
        let members =
            design.types.records.values().flat_map(|it| &it.members).map(|it| (&it.name, None, it.ty));
        let mut named = FxHashMap::<_, Vec<_>>::default();
        for (name, function, ty) in vars.chain(members) {
            // A fixed-point number is held as the integer that its bits make.
            let fixed = design
                .types
                .scalar(design.types.dimensions(ty).0)
                .filter(|it| it.is_fixed() && !it.is_wide());
            (element(design, ty).or(fixed.map(|it| it.words().0)))
                .into_iter()
                .for_each(|scalar| named.entry((&name[..], function)).or_default().push(scalar));
        }
        let width = |expr: ExprId| match design[expr].kind {
            ExprKind::Update { .. } | ExprKind::Step { .. } | ExprKind::Builtin { .. } => {
                element(design, design[expr].ty)
            }
            _ => cut(design, expr).map(|it| it.0),
        };
        let mut widths = FxHashSet::from_iter(
            design.exprs.ids().filter_map(width).filter(|it| !it.is_float()).map(Scalar::bits),
        );
        // Bit-fields and numbers of any width are cut as they are stored, which a port may spell out.
        for expr in design.exprs.values() {
            let ty = if let ExprKind::Bits { base, .. } = expr.kind { design[base].ty } else { expr.ty };
            match design.types.scalar(ty) {
                Some(it) if !it.is_plain() || matches!(expr.kind, ExprKind::Bits { .. }) => {
                    widths.extend([it.bits(), 8 * it.size()]);
                }
                Some(it @ Scalar::Exact { .. }) => widths.extend([it.bits()]),
                _ => {}
            }
        }
        let cuts = design.exprs.ids().filter_map(|it| cut(design, it).or_else(|| mask(design, it)));
        Self { named, widths, cuts: cuts.map(|it| spelled(design, it)).collect() }
    }

    /// Whether `scalar` has fewer bits than a type of the original's for `name`, or else another sign. None if it
    /// holds all that one of them does, or if the original has no whole number of that name.
    fn compare(&self, name: &str, function: Option<&str>, scalar: Scalar) -> Option<bool> {
        let all = self.named.get(&(name, function)).or_else(|| self.named.get(&(name, None)))?;
        let is_held = |it: &Scalar| it.is_float() || Interval::of(scalar).contains(Interval::of(*it));
        let is_wider = |it: &Scalar| scalar.is_float() || it.bits() > scalar.bits();
        (!all.iter().any(is_held)).then(|| all.iter().all(is_wider))
    }
}

/// Whether a variable that the original lacks counts or sums whole numbers in a type that is small for that.
fn is_small_total(design: &Design, var: VarId, scalar: Scalar) -> bool {
    let facts = design.facts();
    let is_whole = |it: ExprId| design.types.is_integer(design[design.written_expr(it)].ty);
    let given = |&write: &ExprId| match design[write].kind {
        ExprKind::Assign { value, .. } | ExprKind::Update { value, .. } => Some(value),
        _ => None,
    };
    let accumulates = |&write: &ExprId| match design[write].kind {
        ExprKind::Assign { value, .. } => {
            matches!(
                design[design.written_expr(value)].kind,
                ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, ..)
            ) && design.subexprs(value).any(|it| design.as_var(it) == Some(var))
        }
        ExprKind::Update { op, .. } => matches!(op, BinaryOp::Add | BinaryOp::Subtract),
        _ => true,
    };
    let is_small = match scalar.is_float() {
        true => facts.assignments(var).iter().filter_map(given).chain(design[var].init).all(is_whole),
        false => (2..32).contains(&scalar.bits()),
    };
    is_small && facts.assignments(var).iter().any(accumulates)
}

/// Those in these kernels of the port.
pub(super) fn find(pairing: &Pairing, kernels: &[KernelId], launch_file: &LaunchFile) -> Vec<Narrowing> {
    let (port, design) = (pairing.port, pairing.port.design);
    let mut functions: Vec<_> = kernels.iter().map(|&id| port.module.kernels[id].function).collect();
    functions.dedup();
    let helpers: Vec<_> =
        functions.iter().filter_map(|&it| design[it].body).flat_map(|it| design.callees(it)).collect();
    let functions: std::collections::BTreeSet<_> = functions.into_iter().chain(helpers).collect();
    let bodies = functions.into_iter().filter(|&it| !design.is_library(it)).filter_map(|it| design[it].body);
    let lost_mask = lost_mask(pairing.sides());
    let (mut writes, mut casts) = (BTreeMap::<_, Vec<ExprId>>::new(), Vec::new());
    for stmt in bodies.flat_map(|body| design.stmts_in(body)).filter(|&it| port.live_site(it).is_some()) {
        let mut write = |holder, ty, value: ExprId| {
            let Some(scalar) = element(design, ty) else { return };
            writes.entry((holder, scalar.to_string())).or_default().push(value);
        };
        if let crate::sema::StmtKind::Declaration(declaration) = design[stmt].kind {
            let vars = design[declaration].vars.iter().filter_map(|&var| Some((var, design[var].init?)));
            vars.for_each(|(var, init)| write(Holder::Var(var), design[var].ty, init));
        }
        for expr in design.own_exprs(stmt).flat_map(|root| design.subexprs(root)) {
            match (&design[expr].kind, design[expr].kind.target()) {
                (ExprKind::Call { function, arguments }, _) if !design.is_library(*function) => {
                    let parameters = design[*function].parameters.iter().zip(arguments);
                    parameters.for_each(|(&var, &given)| write(Holder::Var(var), design[var].ty, given));
                }
                (kind, Some(target)) => {
                    let value = if let ExprKind::Assign { value, .. } = *kind { value } else { target };
                    holder(design, target).into_iter().for_each(|it| write(it, design[target].ty, value));
                }
                _ => casts.extend(cut(design, expr).or_else(|| mask(design, expr)).map(|it| (expr, it))),
            }
        }
    }
    if writes.is_empty() && casts.is_empty() {
        return Vec::new();
    }
    let (known, mut intervals) = (Known::of(pairing.original.design), Intervals::new(design, launch_file));
    let (mut all, mut named) = (Vec::new(), FxHashSet::default());
    for ((holder, _), mut exprs) in writes {
        let Some(scalar) = element(design, design[exprs[0]].ty) else { continue };
        let (name, function) = match holder {
            Holder::Var(var) => (&design[var].name[..], function_of(design, var)),
            Holder::Member(name) => (name, None),
        };
        if known.named.contains_key(&(name, None)) {
            named.extend(exprs.iter().copied());
        }
        let is_new_total = || {
            let is_new = !known.named.contains_key(&(name, None));
            // `count_of` is most likely the original's `count` for each work-item.
            let mut stems = name.match_indices('_').map(|(end, _)| &name[..end]);
            let is_as_narrow =
                |stem| known.named.contains_key(&(stem, None)) && known.compare(stem, None, scalar).is_none();
            matches!(holder, Holder::Var(var) if is_new && is_small_total(design, var, scalar))
                .then(|| !stems.any(is_as_narrow))
        };
        let Some(is_doubt) = known.compare(name, function, scalar).or_else(is_new_total) else {
            continue;
        };
        named.extend(exprs.iter().copied());
        let is_updated =
            |expr: ExprId| design.parent_expr(expr).is_some_and(|it| design[it].kind.target() == Some(expr));
        let holds = |values| Interval::of(scalar).contains(values);
        // What was computed in the type itself has been cut already, and `+=` is followed with its variable.
        exprs.retain(|&expr| match holder {
            Holder::Var(var) if is_updated(expr) => !holds(intervals.written_to(var)),
            _ => is_updated(expr) || !holds(intervals.before_conversions(expr)),
        });
        let exprs: Vec<_> = exprs.into_iter().map(|it| design.written_expr(it)).collect();
        all.extend((!exprs.is_empty()).then(|| Narrowing {
            name: Some(name.into()),
            exprs,
            scalar,
            is_doubt,
        }));
    }
    let mut guesses = 0;
    for (expr, (scalar, value)) in casts {
        // What goes into a variable of the original's name has been judged by that.
        let is_judged = named.contains(&expr) && design.written_expr(expr) != expr;
        if is_judged || Interval::of(scalar).contains(intervals.of(value)) {
            continue;
        }
        let bits = scalar.bits();
        let is_doubt = !known.widths.contains(&bits)
            && (mask(design, expr).is_none()
                || lost_mask.as_ref().is_some_and(|(lost, masks)| bits < *lost && !masks.contains(&bits)));
        let is_guess = !is_doubt
            && guesses < MOST_GUESSES
            && bits >= LEAST_GUESSED_BITS
            && !known.cuts.contains(&spelled(design, (scalar, value)));
        guesses += usize::from(is_guess);
        all.extend((is_doubt || is_guess).then(|| Narrowing {
            name: None,
            exprs: vec![value],
            scalar,
            is_doubt,
        }));
    }
    all
}
