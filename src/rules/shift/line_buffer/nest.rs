//! Reads the loops that shift a whole array, or fill it with one value.

use super::assignment::Assignment;
use super::evaluate::{Evaluator, Interval};
use super::family::{Access, Context, Family};
use super::formula::{Factor, Formula};
use super::statements::{is_separable, is_unchanged_by};
use crate::limits::deep;
use crate::sema::{ExprId, ExprKind, StmtId, StmtKind, Type, TypeId, Types, VarId};
use crate::source::text::one_line;

/// The largest element whose members may be moved one by one.
const LARGEST_ELEMENT: u64 = 1 << 16;

/// What a nest covers in a dimension other than the one that is shifted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rows {
    All,
    Between(Interval),
    /// The index as written. It does not change while the nest runs.
    One(String),
}

impl Rows {
    /// Whether two nests are sure to have no row in common.
    pub fn are_apart(a: &[Rows], b: &[Rows]) -> bool {
        let number = |rows: &Rows| if let Rows::One(index) = rows { index.parse::<u64>().ok() } else { None };
        a.iter().zip(b).any(|(a, b)| number(a).zip(number(b)).is_some_and(|(a, b)| a != b))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// The source's index less the target's.
    Shift(Formula),
    /// With the value, if whole elements are assigned.
    Fill(Option<ExprId>),
}

#[derive(Clone, Debug)]
pub struct Nest {
    pub array: VarId,
    pub context: Context,
    /// The array or pointer that it goes through.
    pub var: VarId,
    pub work: Work,
    /// The outermost loop.
    pub top: StmtId,
    /// The assignments: one, or one for each member of a struct.
    pub stmts: Vec<StmtId>,
    pub targets: Interval,
    pub rows: Vec<Rows>,
    /// Those of the `if`s inside the loops, which all iterations take alike.
    pub conditions: Vec<ExprId>,
    /// The loops along the array with their upper bounds, if lowering these is all that a shorter array needs.
    pub bounds: Option<Vec<(StmtId, ExprId)>>,
    /// Whether its loops also treat the end of the array in their own way.
    pub is_fed: bool,
    /// How often each byte of an element is assigned. Empty for whole elements.
    bytes: Vec<u8>,
}

pub struct NestReader<'a, 'b> {
    pub evaluator: &'b mut Evaluator<'a>,
    pub family: &'b Family,
    pub dimension: usize,
    pub extents: &'b [Formula],
}

impl NestReader<'_, '_> {
    /// The shifts, or else the fills.
    pub fn read_all(&mut self, shifts: bool) -> Vec<Nest> {
        let (design, family) = (self.evaluator.design, self.family);
        let targets = family.accesses.iter().filter(|access| !family.displaced.contains(&access.var));
        let assignments = targets.filter_map(|target| Assignment::to(design, family, target, self.dimension));
        let mut assignments: Vec<_> = assignments.filter(|it| it.source.is_some() == shifts).collect();
        // Those that fail, such as the copy from the end of one row to the next, make the others' nests smaller.
        let before = self.evaluator.assumptions.clone();
        let mut nests: Vec<Nest> = Vec::new();
        loop {
            let alike: Vec<_> = assignments.iter().flat_map(Assignment::stmts).collect();
            let count = assignments.len();
            assignments.retain(|assignment| {
                let routes = family.routes(assignment.target.var).iter();
                let read = routes.map(|(array, context)| self.read(*array, context, assignment, &alike));
                let found = read.collect::<Option<Vec<_>>>();
                found.map(|found| found.into_iter().for_each(|nest| merge(&mut nests, nest))).is_some()
            });
            if assignments.len() == count {
                break;
            }
            (self.evaluator.assumptions, nests) = (before.clone(), Vec::new());
        }
        let element = design.types.dimensions(design[family.arrays[0]].ty).0;
        let is_whole = |nest: &Nest| nest.bytes.is_empty() || covers(&design.types, element, &nest.bytes);
        // Whatever else a loop does with the array would see the elements half moved.
        let is_alone = |nest: &Nest| {
            let siblings: Vec<_> = nests.iter().filter(|other| other.top == nest.top).collect();
            let is_apart =
                |other: &Nest| other.stmts == nest.stmts || Rows::are_apart(&nest.rows, &other.rows);
            let mut inside = family.accesses[family.accesses_in(design, design[nest.top].tokens)].iter();
            inside.all(|access| siblings.iter().any(|other| other.stmts.contains(&access.stmt)))
                && siblings.iter().all(|other| is_whole(other) && is_apart(other))
        };
        nests.iter().filter(|nest| is_alone(nest)).cloned().collect()
    }

    fn read(
        &mut self,
        array: VarId,
        context: &Context,
        assignment: &Assignment,
        alike: &[StmtId],
    ) -> Option<Nest> {
        let (design, dimension) = (self.evaluator.design, self.dimension);
        let &Assignment { target, value, source, edge, .. } = assignment;
        let along = self.evaluator.formula(target.indexes[dimension], context).ok()?;
        let part = self.part(target, context)?;
        let other_indexes =
            |access: &Access| [&access.indexes[..dimension], &access.indexes[dimension + 1..]].concat();
        let row_indexes = other_indexes(target);
        let work = match source {
            Some(source) => {
                let stride = &self.evaluator.formula(source.indexes[dimension], context).ok()? - &along;
                let text = |index: ExprId| design.unit.expanded_text(design[index].tokens);
                let is_straight = source.var == target.var
                    && stride.counter().is_none()
                    && stride.value() != 0
                    && self.part(source, context)? == part
                    && other_indexes(source).into_iter().map(text).eq(row_indexes.iter().copied().map(text));
                is_straight.then_some(Work::Shift(stride))?
            }
            None => Work::Fill((target.place == target.element()).then_some(value)),
        };
        let stride = if let Work::Shift(stride) = &work { Some(stride) } else { None };
        let (mut targets, bound) = self.extent(&along, stride, context)?;
        let mut bounds = bound.map(|bound| vec![bound]);
        if let Some(edge) = edge {
            let (stmt, _) = bound?;
            let (moved, test) = edge.narrow(self.evaluator, (stmt, &along), &targets, context)?;
            bounds.as_mut()?.extend(test.map(|test| (stmt, test)));
            targets = moved;
        }
        (targets.length().saturating_mul(2) > self.extents[dimension].value()).then_some(())?;

        let mut needed = [counters(&along), counters(&part)].concat();
        let row_loops: Vec<_> = row_indexes.iter().map(|&index| self.row_loop(index, context)).collect();
        let rows: Vec<_> = row_indexes
            .iter()
            .zip(&row_loops)
            .map(|(&index, row)| (index, row.as_ref().map(|it| it.0)))
            .collect();
        let (top, conditions) = self.outermost(assignment, alike, &needed, &rows)?;
        let is_inside = |top: StmtId, stmt: StmtId| design[top].tokens.contains(design[stmt].tokens);

        let other_extents = self.extents.iter().enumerate().filter(|&(index, _)| index != dimension);
        let mut rows = Vec::new();
        for ((index, row_loop), (_, extent)) in row_indexes.into_iter().zip(row_loops).zip(other_extents) {
            rows.push(match row_loop.filter(|&(stmt, _)| is_inside(top, stmt)) {
                Some((stmt, interval)) => {
                    needed.push(stmt);
                    let assumptions = &mut self.evaluator.assumptions;
                    let is_all = interval.length() == extent.value()
                        && assumptions.equal(&interval.from, &0.into())
                        && assumptions.equal(&interval.to, extent);
                    if is_all { Rows::All } else { Rows::Between(interval) }
                }
                None => Rows::One(self.plain_text(index)),
            });
        }
        // A counter that stands in two subscripts walks along a diagonal.
        needed.iter().enumerate().all(|(index, stmt)| !needed[..index].contains(stmt)).then_some(())?;
        let is_unrolled =
            source.is_none() || needed.iter().all(|&stmt| self.evaluator.usage.hardware.is_unrolled(stmt));
        let bounds = bounds.filter(|_| is_unrolled || edge.is_some());
        let bytes = self.bytes(target, &part, context)?;
        let stmts = assignment.stmts().collect();
        let (context, var, is_fed) = (context.clone(), target.var, edge.is_some());
        Some(Nest { array, context, var, work, top, stmts, targets, rows, conditions, bounds, is_fed, bytes })
    }

    /// The outermost loop that does nothing with the array but the statements `alike`, and the conditions
    /// inside it. It holds the loops `needed`, and as many as it can of those that the indexes of `rows` follow.
    fn outermost(
        &self,
        assignment: &Assignment,
        alike: &[StmtId],
        needed: &[StmtId],
        rows: &[(ExprId, Option<StmtId>)],
    ) -> Option<(StmtId, Vec<ExprId>)> {
        let (design, usage, family) = (self.evaluator.design, self.evaluator.usage, self.family);
        let is_inside = |top: StmtId, stmt: StmtId| design[top].tokens.contains(design[stmt].tokens);
        let is_shift = assignment.source.is_some();
        let holds_nothing_else = |top: StmtId| {
            let inside = &family.accesses[family.accesses_in(design, design[top].tokens)];
            inside.iter().all(|access| alike.contains(&access.stmt))
                && !family.handovers.iter().any(|it| design[top].tokens.contains(design[it.name].tokens))
        };
        let (mut found, mut conditions) = (None, Vec::from_iter(assignment.enable));
        for outer in design.ancestors(assignment.edge.map_or(assignment.target.stmt, |edge| edge.outermost)) {
            match design[outer].kind {
                StmtKind::If { condition, otherwise: None, .. } => conditions.push(condition),
                StmtKind::Block(_) => {}
                _ if design.runs_once(outer) => {}
                _ if needed.contains(&outer) || rows.iter().any(|&(_, stmt)| stmt == Some(outer)) => {
                    let single_rows =
                        rows.iter().filter(|(_, stmt)| !stmt.is_some_and(|stmt| is_inside(outer, stmt)));
                    let filling = (!is_shift).then_some(assignment.value);
                    let mut steady =
                        single_rows.map(|&(index, _)| index).chain(conditions.iter().copied()).chain(filling);
                    if !(is_separable(usage, outer)
                        && holds_nothing_else(outer)
                        && steady.all(|it| is_unchanged_by(usage, it, outer)))
                    {
                        break;
                    }
                    found = Some((outer, conditions.clone()));
                }
                _ => break,
            }
        }
        found.filter(|&(top, _)| needed.iter().all(|&stmt| is_inside(top, stmt)))
    }

    fn plain_text(&self, expr: ExprId) -> String {
        let design = self.evaluator.design;
        one_line(&super::text::text_of(design, design[expr].outer_tokens()))
    }

    /// The loop whose counter `index` follows one for one, and the rows that it covers.
    fn row_loop(&mut self, index: ExprId, context: &Context) -> Option<(StmtId, Interval)> {
        let formula = self.evaluator.formula(index, context).ok()?;
        let [stmt] = counters(&formula)[..] else { return None };
        Some((stmt, self.extent(&formula, None, context)?.0))
    }

    /// The positions that `index` takes, if they are all different and leave no hole, and if a shift by `stride`
    /// reads each before it writes it. With them comes the loop and its bound that decide the last one.
    fn extent(
        &mut self,
        index: &Formula,
        stride: Option<&Formula>,
        context: &Context,
    ) -> Option<(Interval, Option<(StmtId, ExprId)>)> {
        let mut levels = Vec::new();
        for stmt in counters(index) {
            let range = self.evaluator.range(stmt, context).ok().filter(|range| range.count() > 0)?;
            let slope = self.evaluator.assumptions.fix(&index.slope(&Factor::Counter(stmt))?);
            levels.push((slope.checked_mul(range.step)?, slope, stmt, range));
        }
        levels.sort_by_key(|(pace, .., range)| (pace.unsigned_abs(), range.count()));
        let (mut from, mut last, mut covered, mut inner) = (index.clone(), index.clone(), 1i64, None);
        for (pace, slope, stmt, range) in &levels {
            (pace.unsigned_abs() == covered.unsigned_abs()).then_some(())?;
            covered = covered.checked_mul(range.count())?;
            if let [_, _, ..] = levels[..] {
                self.evaluator.assumptions.fix(&(&range.greatest - &range.least));
                self.evaluator.assumptions.fix(stride.unwrap_or(&Formula::default()));
            }
            // The lanes of one word may be moved in any order.
            if let Some(stride) =
                stride.map(Formula::value).filter(|it| levels.len() == 1 || it % covered != 0)
            {
                (pace.signum() == stride.signum() && inner < Some(*stmt)).then_some(())?;
                inner = Some(*stmt);
            }
            let [low, high] =
                if *slope > 0 { [&range.least, &range.greatest] } else { [&range.greatest, &range.least] };
            (from, last) =
                (from.with(&Factor::Counter(*stmt), low), last.with(&Factor::Counter(*stmt), high));
        }
        let bound = match &levels[..] {
            [] => return None,
            [(_, 1, stmt, range)] => Some((*stmt, range.upper_bound)),
            _ => None,
        };
        Some((Interval { from, to: &last + 1 }, bound))
    }

    /// The offset in bytes of the place that an access picks from its element.
    fn part(&mut self, access: &Access, context: &Context) -> Option<Formula> {
        let design = self.evaluator.design;
        let (mut offset, mut place) = (Formula::default(), access.place);
        while place != access.element() {
            let size = design.types.size(design[place].ty) as i64;
            let (base, more) = match design[place].kind {
                ExprKind::Member { base, member } => {
                    let Type::Record(record) = design.types[design[base].ty] else { return None };
                    (base, (design.types.records[record].members[member].offset as i64).into())
                }
                ExprKind::Index { base, index } if design.types.pointee(design[base].ty).is_none() => {
                    (base, &self.evaluator.formula(index, context).ok()? * size)
                }
                ExprKind::Swizzle { base, ref lanes } if lanes.len() == 1 => {
                    (base, (i64::from(lanes[0]) * size).into())
                }
                _ => return None,
            };
            (offset, place) = (&offset + &more, base);
        }
        Some(offset)
    }

    fn bytes(&mut self, access: &Access, part: &Formula, context: &Context) -> Option<Vec<u8>> {
        let design = self.evaluator.design;
        if access.place == access.element() {
            return Some(Vec::new());
        }
        let [whole, size] = [access.element(), access.place].map(|place| design.types.size(design[place].ty));
        (whole <= LARGEST_ELEMENT).then_some(())?;
        let mut offsets = vec![self.evaluator.assumptions.fix(part)];
        for stmt in counters(part) {
            let (range, slope) =
                (self.evaluator.range(stmt, context).ok()?, part.slope(&Factor::Counter(stmt))?);
            let [least, _] =
                [&range.least, &range.greatest].map(|bound| self.evaluator.assumptions.fix(bound));
            ((offsets.len() as u64).saturating_mul(range.count() as u64) <= whole).then_some(())?;
            let value =
                |step: i64| least.saturating_add(step * range.step.abs()).saturating_mul(slope.value());
            offsets = offsets
                .iter()
                .flat_map(|at| (0..range.count()).map(|step| at.saturating_add(value(step))))
                .collect();
        }
        let mut bytes = vec![0u8; whole as usize];
        for offset in offsets {
            let assigned = bytes.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..size as usize)?;
            assigned.iter_mut().for_each(|count| *count = count.saturating_add(1));
        }
        Some(bytes)
    }
}

/// Joins the assignments to the members of one element.
fn merge(nests: &mut Vec<Nest>, new: Nest) {
    let key = |nest: &Nest| (nest.array, nest.top, nest.context.calls.clone(), nest.conditions.clone());
    let is_shift = matches!(new.work, Work::Shift(_));
    let same = nests.iter_mut().find(|old| {
        key(old) == key(&new)
            && (&old.rows, &old.targets, old.bytes.len()) == (&new.rows, &new.targets, new.bytes.len())
            && !new.bytes.is_empty()
            && (!is_shift || old.work == new.work)
    });
    let Some(old) = same else { return nests.push(new) };
    old.stmts.extend(new.stmts);
    old.is_fed |= new.is_fed;
    old.bytes.iter_mut().zip(new.bytes).for_each(|(count, more)| *count = count.saturating_add(more));
    old.bounds = old.bounds.take().zip(new.bounds).map(|(old, new)| [old, new].concat());
}

fn counters(formula: &Formula) -> Vec<StmtId> {
    let counter = |factor: &Factor| if let Factor::Counter(stmt) = *factor { Some(stmt) } else { None };
    let mut all: Vec<_> = formula.factors().filter_map(counter).collect();
    all.sort();
    all.dedup();
    all
}

/// Whether every byte of a `ty`, padding aside, is assigned exactly once.
fn covers(types: &Types, ty: TypeId, bytes: &[u8]) -> bool {
    let size = |ty| types.size(ty) as usize;
    let once = |length: usize| bytes[..length].iter().all(|&count| count == 1);
    deep(|| match types[ty] {
        Type::Record(record) => {
            types.records[record].members.iter().all(|it| covers(types, it.ty, &bytes[it.offset as usize..]))
        }
        Type::Array { element, .. } => {
            bytes[..size(ty)].chunks(size(element).max(1)).all(|it| covers(types, element, it))
        }
        Type::Vector(scalar, lanes) => once(scalar.size() as usize * usize::from(lanes)),
        _ => once(size(ty)),
    })
}
