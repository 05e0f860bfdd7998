//! A buffer's accesses, as elements of one type that divides a word of memory.

use super::super::Translation;
use crate::dialect::Design;
use crate::edit::Expr;
use crate::facts::{AccessId, Poly, RegionId, Route, Trace, Use};
use crate::sema::*;

/// One read or one write.
#[derive(Clone)]
pub(super) struct Element {
    /// The argument's element, or a scalar in it.
    pub place: ExprId,
    pub stmt: StmtId,
    pub access: AccessId,
    pub index: Poly,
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
    /// None if the buffer is used in any other way than by plain subscripts.
    pub fn of(design: &Design, trace: &Trace, buffer: VarId) -> Option<Self> {
        let (facts, types) = (design.facts(), &design.types);
        let ty = types.pointee(design[buffer].ty).filter(|_| !design[buffer].is_volatile)?;
        let mut wholes = Vec::new();
        for &used in facts.uses(buffer).iter().filter(|&&it| design[it].parent != Parent::None) {
            let whole = design.parent_expr(used).filter(|&it| design.subscripts(it).0 == used)?;
            matches!(facts.use_of(whole), Use::Read | Use::Assigned(_)).then(|| wholes.push(whole))?;
        }
        let is_partly_written =
            |&whole: &ExprId| facts.use_of(whole) != Use::Read && facts.smallest_part(whole) != whole;
        let is_named = design[buffer].declarator.iter().any(|it| matches!(design.unit.text(it), "*" | "["))
            && design[design[buffer].declaration].type_tokens.is_some();
        let is_lane = is_named
            && 64u64.is_multiple_of(types.size(ty))
            && !matches!(types[ty], Type::Array { .. })
            && !types.scalar(ty).is_some_and(Scalar::is_wide)
            && !wholes.iter().any(is_partly_written);
        let part_ty = |whole: ExprId| design[facts.smallest_part(whole)].ty;
        let lane = if is_lane { ty } else { part_ty(*wholes.first()?) };
        // Fields of one size and several types move as their bits.
        let is_mixed = !is_lane && wholes.iter().any(|&it| part_ty(it) != lane);
        let part = if is_lane { None } else { Some(types.scalar(lane).filter(|it| !it.is_wide())?) };
        let part = part.map(|it| if is_mixed { Scalar::integer(8 * it.size(), false) } else { it });
        let is_number = |it: Scalar| !matches!(it, Scalar::Bool | Scalar::Half | Scalar::Exact { .. });
        let fits = |whole| {
            types
                .scalar(part_ty(whole))
                .is_some_and(|it| Some(it.size()) == part.map(Scalar::size) && (!is_mixed || is_number(it)))
        };
        let (size, mut all) = (types.size(lane), Vec::new());
        for whole in wholes {
            let (smallest, stmt) = (facts.smallest_part(whole), design.stmt_of(whole)?);
            let place = if is_lane { whole } else { Some(smallest).filter(|_| fits(whole))? };
            steps(design, place, size)?;
            let is_in_header = design.as_loop(stmt).is_some() || design.loop_started_by(stmt).is_some();
            let ids = trace.accesses_at(Trace::ROOT, smallest);
            (!ids.is_empty() && !is_in_header).then_some(())?;
            for &id in ids {
                let access = &trace.accesses[id];
                (access.route == Route::Plain && !access.is_volatile).then_some(())?;
                let index = match design[place].kind {
                    ExprKind::Index { index, .. } if is_lane => trace.value(Trace::ROOT, index)?.clone(),
                    _ => access.offset.divided_by(size as i64)?,
                };
                let is_statement = matches!(design[stmt].kind, StmtKind::Expr(root)
                    if matches!(design[root].kind, ExprKind::Assign { target, .. } if target == place));
                let is_simple = !access.writes || is_statement;
                (is_simple || !is_mixed).then_some(())?;
                all.push(Element { place, stmt, access: id, index, region: access.region, is_simple });
            }
        }
        all.sort_by_key(|it| it.access);
        let (stores, loads) = all.into_iter().partition(|it| trace.accesses[it.access].writes);
        Some(Self { part, size, loads, stores })
    }
}

/// The subscripts that lead from an argument to `place`, outermost first, each with the lanes that it steps by,
/// and the lanes that its members add.
pub(super) fn steps(design: &Design, place: ExprId, size: u64) -> Option<(Vec<(ExprId, i64)>, i64)> {
    let (types, mut subscripts, mut offset) = (&design.types, Vec::new(), 0);
    let lanes = |bytes: u64| bytes.is_multiple_of(size).then(|| (bytes / size) as i64);
    for part in std::iter::successors(Some(place), |&part| design.facts().whole_of(part)) {
        match design[part].kind {
            ExprKind::Index { index, .. } => {
                subscripts.insert(0, (index, lanes(types.size(design[part].ty))?))
            }
            ExprKind::Member { base, member } => {
                let Type::Record(record) = types[design[base].ty] else { return None };
                offset += lanes(types.records[record].members[member].offset)?;
            }
            ExprKind::Swizzle { lanes: ref picked, .. } if picked.len() == 1 => {
                offset += i64::from(picked[0])
            }
            _ => return None,
        }
    }
    Some((subscripts, offset))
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
