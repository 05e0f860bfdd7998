//! The types that Vitis takes in ports, in streams and in casts. Rules avoid the others, and ports are held to them.

use crate::dialect::{Design, Target};
use crate::sema::{ExprId, ExprKind, Scalar, Type, TypeId, Types};

fn is_union(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty], Type::Record(record) if types.records[record].is_union)
}

/// Whether `ty`, or any member or element inside it, is `wanted`.
fn holds(types: &Types, ty: TypeId, wanted: &dyn Fn(TypeId) -> bool) -> bool {
    let ty = types.dimensions(ty).0;
    let Type::Record(record) = types[ty] else { return wanted(ty) };
    wanted(ty)
        || types.records[record].members.iter().any(|it| crate::limits::deep(|| holds(types, it.ty, wanted)))
}

pub(super) fn holds_union(types: &Types, ty: TypeId) -> bool {
    holds(types, ty, &|inner| is_union(types, inner))
}

pub fn holds_pointer(types: &Types, ty: TypeId) -> bool {
    holds(types, ty, &|inner| types.pointee(inner).is_some())
}

/// Why an `m_axi` port cannot point to `element`, as words that follow "points to".
pub fn unfit_for_memory_port(types: &Types, element: TypeId) -> Option<String> {
    let bits = types.size(types.dimensions(element).0).saturating_mul(8);
    match element {
        Types::VOID => Some("`void`".into()),
        _ if holds_union(types, element) => Some("a union".into()),
        _ => (bits > Target::WIDEST_MEMORY_PORT)
            .then(|| format!("{bits} bits, where {} is the most", Target::WIDEST_MEMORY_PORT)),
    }
}

/// Whether a stream must carry the bits of `element` in its place: it holds a union, or is a class of our header.
pub fn needs_plain_word(types: &Types, element: TypeId) -> bool {
    matches!(
        types[element],
        Type::Vector(..) | Type::Scalar(Scalar::Half | Scalar::Exact { bits: ..=64, .. })
    ) || holds_union(types, element)
}

/// The two element types, if `expr` converts between pointers to different types that are not both numbers.
pub fn cast_between_classes(design: &Design, expr: ExprId) -> Option<[TypeId; 2]> {
    let (types, ExprKind::Convert { operand, .. }) = (&design.types, &design[expr].kind) else { return None };
    let element = |ty| types.dimensions(types.pointee(ty).unwrap_or(ty)).0;
    let to = element(types.pointee(design[expr].ty)?);
    let is_class = |ty| matches!(types[ty], Type::Vector(..) | Type::Record(_));
    let differs = |&from: &TypeId| {
        types[from] != types[to] && [from, to].iter().all(|it| ![Types::VOID, Types::UNKNOWN].contains(it))
    };
    // A `void *` stands for what it was made from.
    let sources = match element(types.pointee(design[*operand].ty)?) {
        Types::VOID => {
            let objects =
                design.facts().objects_behind(*operand).and_then(|it| design.facts().in_callers(it))?;
            objects.into_iter().map(|var| element(design[var].ty)).collect()
        }
        from => vec![from],
    };
    sources.into_iter().filter(differs).find(|&from| is_class(from) || is_class(to)).map(|from| [from, to])
}
