//! A buffer's accesses, as elements of one type that divides a word of memory.

use super::super::Translation;
use crate::dialect::Design;
use crate::edit::Expr;
use crate::facts::{AccessId, Poly, RegionId, Route, Trace, Use};
use crate::rules::memory::{are_lanes, element_behind};
use crate::sema::*;

/// One read or one write.
#[derive(Clone)]
pub(super) struct Element {
    /// The argument's element, or a scalar in it.
    pub place: ExprId,
    pub stmt: StmtId,
    pub access: AccessId,
    pub index: Poly,
    /// How many lanes it covers, from `index` on.
    pub width: i64,
    pub region: Option<RegionId>,
    /// Whether it is a load, or a whole statement of the form `place = value;`.
    pub is_simple: bool,
}

pub(super) struct Elements {
    /// None if the lanes are the argument's own elements, and else the scalars that these consist of.
    pub part: Option<Scalar>,
    pub size: u64,
    pub loads: Vec<Element>,
    pub stores: Vec<Element>,
}

impl Elements {
    /// None if the buffer is used in any other way than by subscripts.
    pub fn of(design: &Design, trace: &Trace, buffer: VarId) -> Option<Self> {
        let (facts, types) = (design.facts(), &design.types);
        let ty = types.pointee(design[buffer].ty).filter(|_| !design[buffer].is_volatile)?;
        let mut wholes = Vec::new();
        for &used in facts.uses(buffer).iter().filter(|&&it| design[it].parent != Parent::None) {
            let whole = element_behind(design, used)?;
            matches!(facts.use_of(whole), Use::Read | Use::Assigned(_)).then(|| wholes.push(whole))?;
        }
        let is_named = design[buffer].declarator.iter().any(|it| matches!(design.unit.text(it), "*" | "["))
            && design[design[buffer].declaration].type_tokens.is_some();
        let is_lane =
            is_named && are_lanes(design, buffer, &wholes) && !types.scalar(ty).is_some_and(Scalar::is_wide);
        let part = if is_lane { None } else { Some(common_lane(design, &wholes)?) };
        let (size, mut all) = (part.map_or(types.size(ty), |it| it.size().into()), Vec::new());
        for whole in wholes {
            let (smallest, stmt) = (facts.smallest_part(whole), design.stmt_of(whole)?);
            let place = if is_lane { whole } else { smallest };
            let (subscripts, _) = steps(design, place, size)?;
            let width = (types.size(design[place].ty) / size) as i64;
            let is_in_header = design.as_loop(stmt).is_some() || design.loop_started_by(stmt).is_some();
            let ids = trace.accesses_at(Trace::ROOT, smallest);
            (!ids.is_empty() && !is_in_header).then_some(())?;
            for &id in ids {
                let access = &trace.accesses[id];
                (access.route == Route::Plain && !access.is_volatile).then_some(())?;
                let index = match subscripts[..] {
                    [(index, 1)] if is_lane => trace.value(Trace::ROOT, index)?.clone(),
                    _ if is_lane && smallest != whole => return None,
                    _ => access.offset.divided_by(size as i64)?,
                };
                let is_statement = matches!(design[stmt].kind, StmtKind::Expr(root)
                    if matches!(design[root].kind, ExprKind::Assign { target, .. } if target == place));
                let is_simple = !access.writes || is_statement;
                (is_simple || is_lane || types.scalar(design[place].ty) == part).then_some(())?;
                all.push(Element { place, stmt, access: id, index, width, region: access.region, is_simple });
            }
        }
        all.sort_by_key(|it| it.access);
        let (stores, loads) = all.into_iter().partition(|it| trace.accesses[it.access].writes);
        Some(Self { part, size, loads, stores })
    }
}

/// The lane for the numbers that are used of these elements. Those of several types move as their bits, and the wider
/// ones as several lanes.
fn common_lane(design: &Design, elements: &[ExprId]) -> Option<Scalar> {
    let places = || elements.iter().map(|&it| design.facts().smallest_part(it));
    let scalars = places().map(|it| design.types.scalar(design[it].ty).filter(|it| !it.is_wide()));
    let scalars = scalars.collect::<Option<Vec<_>>>()?;
    let fits = |lane: &Scalar| {
        scalars.iter().all(|it| it.size() >= lane.size())
            && places().all(|it| steps(design, it, lane.size().into()).is_some())
    };
    let own = scalars.first().copied().filter(|first| scalars.iter().all(|it| it == first));
    let are_numbers =
        !scalars.iter().any(|it| matches!(it, Scalar::Bool | Scalar::Half | Scalar::Exact { .. }));
    let bits = [64, 32, 16, 8].into_iter().filter(|_| are_numbers).map(|bits| Scalar::integer(bits, false));
    own.into_iter().chain(bits).find(fits).filter(|_| !elements.is_empty())
}

/// The subscripts and offsets that lead from an argument to `place`, outermost first, each with the lanes that it
/// steps by, and the lanes that its members add. There is at least one.
pub(super) fn steps(design: &Design, mut place: ExprId, size: u64) -> Option<(Vec<(ExprId, i64)>, i64)> {
    let (types, mut subscripts, mut offset) = (&design.types, Vec::new(), 0);
    let lanes = |bytes: u64| bytes.is_multiple_of(size).then(|| (bytes / size) as i64);
    loop {
        let ty = design[place].ty;
        place = match design[place].kind {
            ExprKind::Index { base, index } => {
                subscripts.insert(0, (index, lanes(types.size(ty))?));
                base
            }
            ExprKind::Offset { pointer, index, backwards } => {
                let step = lanes(types.size(types.pointee(ty)?)).filter(|&it| it > 0)?;
                subscripts.insert(0, (index, if backwards { -step } else { step }));
                pointer
            }
            ExprKind::Member { base, member } => {
                let Type::Record(record) = types[design[base].ty] else { return None };
                offset += lanes(types.records[record].members[member].offset)?;
                base
            }
            ExprKind::Swizzle { base, lanes: ref picked } if picked.len() == 1 => {
                offset += i64::from(picked[0]) * lanes(types.size(ty))?;
                base
            }
            ExprKind::Deref(inner)
            | ExprKind::AddressOf(inner)
            | ExprKind::Convert { operand: inner, .. } => inner,
            ExprKind::Var(_) => return (!subscripts.is_empty()).then_some((subscripts, offset)),
            _ => return None,
        };
    }
}

impl Translation<'_, '_> {
    /// The index of `place` among the lanes of its buffer.
    pub(super) fn lane_index(&mut self, place: ExprId, size: u64) -> Expr {
        let (subscripts, offset) = steps(self.design, place, size).expect("`Elements::of` has tried it");
        if let ([(index, 1)], 0) = (&subscripts[..], offset) {
            return self.copy(*index);
        }
        let term = |(index, lanes): (ExprId, i64)| self.copy(index).cast("long") * Expr::from(lanes);
        subscripts.into_iter().map(term).reduce(|sum, term| sum + term).expect("a buffer has a subscript")
            + offset
    }
}
