//! Writes the accesses to a buffer of structs or vectors as loads and stores of numbers, where whole elements cannot
//! be its lanes: they do not divide a word, or some store writes only a part of one.

use super::{buffers, element_behind, is_repeatable, kernels};
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::facts::Use;
use crate::rules::engine::{Report, Rewriter};
use crate::sema::*;

/// A copy with more numbers than this stays whole.
const MOST_NUMBERS: usize = 64;

pub(super) fn apply(rw: &mut Rewriter) {
    let (design, facts) = (rw.design, rw.design.facts());
    for kernel in kernels(rw) {
        for buffer in buffers(design, kernel) {
            let elements = facts.uses(buffer).iter().map(|&used| element_behind(design, used));
            let Some(elements) = elements.collect::<Option<Vec<_>>>() else { continue };
            if are_lanes(design, buffer, &elements) {
                continue;
            }
            let places = Vec::from_iter(elements.into_iter().map(|it| facts.smallest_part(it)));
            let is_mixed = places.iter().any(|&it| design[it].ty != design[places[0]].ty);
            for place in places {
                // Numbers of several types move as their bits, which an update cannot work on.
                let is_number = design.types.scalar(design[place].ty).is_some();
                let is_update = matches!(facts.use_of(place), Use::Assigned(it) if !matches!(design[it].kind, ExprKind::Assign { .. }));
                if !is_number || is_mixed && is_update {
                    name_subscript(rw, kernel, place)
                        .or_else(|| write_out_update(rw, kernel, place))
                        .or_else(|| write_by_numbers(rw, kernel, place));
                }
            }
        }
    }
}

/// Whether the `elements` that a kernel uses of `buffer` can move whole.
pub fn are_lanes(design: &Design, buffer: VarId, elements: &[ExprId]) -> bool {
    let (facts, types) = (design.facts(), &design.types);
    types.pointee(design[buffer].ty).is_some_and(|ty| {
        let is_whole = |&it: &ExprId| {
            design[it].ty == ty && (facts.use_of(it) == Use::Read || facts.smallest_part(it) == it)
        };
        64u64.is_multiple_of(types.size(ty))
            && !matches!(types[ty], Type::Array { .. })
            && elements.iter().all(is_whole)
    })
}

/// The operands in `place` that must be evaluated only once: a store may change what they read.
fn unrepeatable(design: &Design, place: ExprId) -> impl Iterator<Item = ExprId> {
    let (facts, is_load) = (design.facts(), design.facts().use_of(place) == Use::Read);
    let parts = std::iter::successors(Some(place), move |&it| facts.whole_of(it));
    let own = parts.flat_map(move |part| {
        design[part].kind.operands().filter(move |&it| facts.whole_of(part) != Some(it))
    });
    own.filter(move |&it| !if is_load { facts.effects_of(it).is_pure() } else { is_repeatable(design, it) })
}

fn has_repeatable_address(design: &Design, place: ExprId) -> bool {
    !design.facts().is_volatile(place) && unrepeatable(design, place).next().is_none()
}

/// Puts such a subscript of a store, as in `out[count++] = value;`, into a variable.
fn name_subscript(rw: &mut Rewriter, kernel: FunctionId, place: ExprId) -> Option<()> {
    let (design, mut editor) = (rw.design, rw.editor());
    let Use::Assigned(assignment) = design.facts().use_of(place) else { return None };
    let subscript = unrepeatable(design, place).find(|&it| design.types.is_integer(design[it].ty))?;
    let (stmt, at) = (design.as_statement(assignment)?, rw.locate(design[subscript].tokens));
    let name = Expr::name(rw.name(at, "stored_at"));
    let declared = Declaration::new("const long", &name).init(Expr::of(design, subscript));
    editor.replace(design[subscript].outer_tokens(), name);
    editor.surround(design, stmt, declared.into(), Code::default());
    rw.restructure(kernel, Report::note(at, "this subscript was given a name"), editor).then_some(())
}

/// Turns the statement `place += value;` into `place = place + value;`.
pub(super) fn write_out_update(rw: &mut Rewriter, kernel: FunctionId, place: ExprId) -> Option<()> {
    let (design, mut editor) = (rw.design, rw.editor());
    let Use::Assigned(update) = design.facts().use_of(place) else { return None };
    let (op, value) = match design[update].kind {
        ExprKind::Update { op, value, .. } => (op, editor.expr(design, value)),
        ExprKind::Step { up, .. } => (if up { BinaryOp::Add } else { BinaryOp::Subtract }, 1.into()),
        _ => return None,
    };
    (design.as_statement(update).is_some() && has_repeatable_address(design, place)).then_some(())?;
    let target = editor.expr(design, place);
    editor.replace(design[update].tokens, target.clone().assign(target.binary(op, value)));
    let report = Report::note(rw.locate(design[update].tokens), "this update became a load and a store");
    rw.restructure(kernel, report, editor).then_some(())
}

/// Replaces the statement `place = value;` by the `stores` of a variable that holds the value.
pub(super) fn store_by(
    rw: &mut Rewriter,
    editor: &mut Editor,
    place: ExprId,
    stores: impl FnOnce(Expr) -> Option<Code>,
) -> Option<()> {
    let design = rw.design;
    let assignment = design.parent_expr(place)?;
    let ExprKind::Assign { value, .. } = design[assignment].kind else { return None };
    let (stmt, ty) = (design.as_statement(assignment)?, type_name(&design.types, design[place].ty)?);
    let name = Expr::name(rw.name(rw.locate(design[place].tokens), "stored"));
    let declared = Declaration::new(ty, &name).init(editor.expr(design, value));
    editor.replace_statement(design, stmt, Code::block(Code::from(declared).then(stores(name)?)));
    editor.assume(Assumption::TypeOf(place));
    Some(())
}

fn type_name(types: &Types, ty: TypeId) -> Option<String> {
    match types[ty] {
        Type::Record(record) => types.records[record].name.clone(),
        _ => types.lanes(ty).map(|_| types.name(ty)),
    }
}

/// The lanes, fields or elements of `whole`, with the types of those that have parts again.
fn parts(types: &Types, ty: TypeId, whole: &Expr) -> Option<Vec<(Expr, Option<TypeId>)>> {
    let part = |place, ty| match types.scalar(ty) {
        Some(scalar) => (scalar != Scalar::Bool && scalar.is_plain()).then_some((place, None)),
        None => Some((place, Some(ty))),
    };
    match types[ty] {
        Type::Vector(_, lanes) => Some((0..lanes).map(|lane| (lane_of(whole, lane), None)).collect()),
        Type::Array { element, .. } => {
            let count = types.dimensions(ty).1.first().copied().filter(|&it| it <= MOST_NUMBERS as u64)?;
            (0..count as i64).map(|at| part(whole.clone().index(at), element)).collect()
        }
        Type::Record(record) => {
            let record = Some(&types.records[record]).filter(|it| !it.is_union && !it.has_volatile_member)?;
            let named =
                |it: &Member| part(whole.clone().member(Some(&it.name).filter(|it| !it.is_empty())?), it.ty);
            record.members.iter().map(named).collect()
        }
        _ => None,
    }
}

pub(super) fn lane_of(vector: &Expr, lane: u8) -> Expr {
    vector.clone().member(format_args!("s{lane:x}"))
}

/// Adds the places of the numbers in these `parts` to `all`, and gives the initialiser of a `ty` that is made of them.
fn numbers(types: &Types, ty: TypeId, own: Vec<(Expr, Option<TypeId>)>, all: &mut Vec<Expr>) -> Option<Expr> {
    let value = |(place, ty): (Expr, Option<TypeId>)| match ty {
        Some(ty) => crate::limits::deep(|| numbers(types, ty, parts(types, ty, &place)?, all)),
        None => (all.len() < MOST_NUMBERS).then(|| all.push(place.clone())).map(|()| place),
    };
    let values = own.into_iter().map(value).collect::<Option<Vec<_>>>()?;
    Some(match types[ty] {
        Type::Vector(..) => Expr::call(format_args!("({})", types.name(ty)), values),
        _ => Expr::list(values),
    })
}

fn write_by_numbers(rw: &mut Rewriter, kernel: FunctionId, place: ExprId) -> Option<()> {
    let (design, types, ty, mut editor) = (rw.design, &rw.design.types, rw.design[place].ty, rw.editor());
    has_repeatable_address(design, place).then_some(())?;
    let own = match &design[place].kind {
        ExprKind::Swizzle { base, lanes } => {
            let (vector, count) = (editor.expr(design, *base), types.lanes(design[*base].ty)?.1);
            lanes.iter().map(|&lane| (lane < count).then(|| (lane_of(&vector, lane), None))).collect()
        }
        _ => parts(types, ty, &editor.expr(design, place)),
    };
    let mut places = Vec::new();
    let value = numbers(types, ty, own?, &mut places)?;
    match design.facts().use_of(place) {
        Use::Read => {
            let value = if types.lanes(ty).is_some() { value } else { value.cast(type_name(types, ty)?) };
            editor.replace(design[place].tokens, value.parenthesized());
            editor.assume(Assumption::TypeOf(place));
        }
        Use::Assigned(_) => store_by(rw, &mut editor, place, |stored| {
            let mut values = Vec::new();
            numbers(types, ty, parts(types, ty, &stored)?, &mut values)?;
            Some(places.into_iter().zip(values).map(|(place, value)| place.assign(value)).collect())
        })?,
        _ => return None,
    }
    let report = Report::note(rw.locate(design[place].tokens), "this copy was written out by its fields");
    rw.restructure(kernel, report, editor).then_some(())
}
