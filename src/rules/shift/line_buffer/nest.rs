//! Reads the loops that shift a whole array, or fill it with one value.

use super::assignment::Assignment;
use super::family::Access;
use super::positions::{Context, Interval, Position, Positions};
use super::statements::is_separable;
use crate::edit::Expr;
use crate::facts::{LoopId, Poly};
use crate::limits::deep;
use crate::sema::{ExprId, ExprKind, StmtId, StmtKind, Type, TypeId, Types, VarId};

/// The largest element whose members may be moved one by one.
const LARGEST_ELEMENT: u64 = 1 << 16;

/// What a nest covers in a dimension other than the one that is shifted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rows {
    All,
    Between(Interval),
    /// The index, which does not change while the nest runs, and its value if no macro can change that.
    One(Expr, Option<i64>),
}

impl Rows {
    /// Whether two nests are sure to have no row in common.
    pub fn are_apart(a: &[Rows], b: &[Rows]) -> bool {
        let number = |rows: &Rows| if let Rows::One(_, number) = *rows { number } else { None };
        a.iter().zip(b).any(|(a, b)| number(a).zip(number(b)).is_some_and(|(a, b)| a != b))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// The source's index less the target's.
    Shift(Poly),
    /// With the value, if whole elements are assigned.
    Fill(Option<ExprId>),
}

#[derive(Clone, Debug)]
pub struct Nest {
    pub array: VarId,
    /// Those that lead to it from the function that declares the array, innermost first.
    pub calls: Vec<ExprId>,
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
    /// The tests by which its loops treat the end of the array in their own way.
    pub edge_tests: Vec<ExprId>,
    /// How often each byte of an element is assigned. Empty for whole elements.
    bytes: Vec<u8>,
}

impl Nest {
    pub fn moves_members(&self) -> bool {
        !self.bytes.is_empty()
    }
}

pub struct NestReader<'a, 'b> {
    pub positions: &'b mut Positions<'a>,
    pub dimension: usize,
    pub extents: &'b [Poly],
}

impl NestReader<'_, '_> {
    /// The shifts, or else the fills.
    pub fn read_all(&mut self, shifts: bool) -> Vec<Nest> {
        let (design, family) = (self.positions.design, self.positions.family);
        let targets = family.accesses.iter().filter(|access| !family.displaced.contains(&access.var));
        let assignments = targets.filter_map(|target| Assignment::to(design, family, target, self.dimension));
        let mut assignments: Vec<_> = assignments.filter(|it| it.source.is_some() == shifts).collect();
        // Those that fail, such as the copy from the end of one row to the next, make the others' nests smaller.
        let before = self.positions.conditions.clone();
        let mut nests: Vec<Nest> = Vec::new();
        loop {
            let alike: Vec<_> = assignments.iter().flat_map(Assignment::stmts).collect();
            let count = assignments.len();
            assignments.retain(|assignment| {
                let contexts = self.positions.contexts(assignment.target).into_iter();
                let read = contexts.map(|context| self.read(context, assignment, &alike));
                let found = read.collect::<Option<Vec<_>>>();
                found.map(|found| found.into_iter().for_each(|nest| merge(&mut nests, nest))).is_some()
            });
            if assignments.len() == count {
                break;
            }
            (self.positions.conditions, nests) = (before.clone(), Vec::new());
        }
        let element = design.types.dimensions(design[family.arrays[0]].ty).0;
        let is_whole = |nest: &Nest| nest.bytes.is_empty() || covers(&design.types, element, &nest.bytes);
        // Whatever else a loop does with the array would see the elements half moved.
        let is_alone = |nest: &Nest| {
            let siblings: Vec<_> = nests.iter().filter(|other| other.top == nest.top).collect();
            let is_apart =
                |other: &Nest| other.stmts == nest.stmts || Rows::are_apart(&nest.rows, &other.rows);
            let mut inside = family.accesses_in(design, nest.top).iter();
            inside.all(|access| siblings.iter().any(|other| other.stmts.contains(&access.stmt)))
                && siblings.iter().all(|other| is_whole(other) && is_apart(other))
        };
        nests.iter().filter(|nest| is_alone(nest)).cloned().collect()
    }

    fn read(&mut self, context: Context, assignment: &Assignment, alike: &[StmtId]) -> Option<Nest> {
        let (design, dimension) = (self.positions.design, self.dimension);
        let &Assignment { target, value, source, edge, .. } = assignment;
        let along = self.positions.value(context, target.indexes[dimension])?;
        let part = self.part(target, context)?;
        let other_indexes =
            |access: &Access| [&access.indexes[..dimension], &access.indexes[dimension + 1..]].concat();
        let row_indexes = other_indexes(target);
        let work = match source {
            Some(source) => {
                let stride = &self.positions.value(context, source.indexes[dimension])? - &along;
                let text = |index: ExprId| design.unit.expanded_text(design[index].tokens);
                let is_straight = source.var == target.var
                    && stride.is_closed()
                    && stride.now() != 0
                    && self.part(source, context)? == part
                    && other_indexes(source).into_iter().map(text).eq(row_indexes.iter().copied().map(text));
                is_straight.then_some(Work::Shift(stride))?
            }
            None => Work::Fill((target.place == target.element()).then_some(value)),
        };
        let stride = if let Work::Shift(stride) = &work { Some(stride) } else { None };
        let (mut targets, bound) = (self.extent(&along, stride, context)?, self.upper_bound(&along, context));
        let mut bounds = bound.map(|bound| vec![bound]);
        if let Some(edge) = edge {
            let (stmt, _) = bound?;
            let (moved, test) = edge.narrow(self.positions, stmt, &along, &targets, context)?;
            bounds.as_mut()?.extend(test.map(|test| (stmt, test)));
            targets = moved;
        }
        (targets.length().now().saturating_mul(2) > self.extents[dimension].now()).then_some(())?;

        let mut needed: Vec<_> = [along.loops(), part.loops()]
            .concat()
            .into_iter()
            .map(|id| context.trace.loops[id].stmt)
            .collect();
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
                    let is_all = interval.length().now() == extent.now()
                        && self.positions.conditions.equal(&interval.from, &0.into())
                        && self.positions.conditions.equal(&interval.to, extent);
                    if is_all { Rows::All } else { Rows::Between(interval) }
                }
                None => {
                    Rows::One(Expr::of(design, index), context.trace.value(context.frame, index)?.constant())
                }
            });
        }
        // A counter that stands in two subscripts walks along a diagonal.
        needed.iter().enumerate().all(|(index, stmt)| !needed[..index].contains(stmt)).then_some(())?;
        let is_unrolled = source.is_none() || needed.iter().all(|&stmt| design.facts().is_unrolled(stmt));
        let bounds = bounds.filter(|_| is_unrolled || edge.is_some());
        let bytes = self.bytes(target, &part, context)?;
        let (stmts, calls) = (assignment.stmts().collect(), context.trace.calls_to(context.frame).collect());
        let (array, var, edge_tests) =
            (context.array, target.var, Vec::from_iter(edge.map(|edge| edge.test)));
        Some(Nest {
            array,
            calls,
            var,
            work,
            top,
            stmts,
            targets,
            rows,
            conditions,
            bounds,
            edge_tests,
            bytes,
        })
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
        let (design, family) = (self.positions.design, self.positions.family);
        let is_inside = |top: StmtId, stmt: StmtId| design[top].tokens.contains(design[stmt].tokens);
        let is_shift = assignment.source.is_some();
        let holds_nothing_else = |top: StmtId| {
            let inside = family.accesses_in(design, top);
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
                    if !(is_separable(design, outer)
                        && holds_nothing_else(outer)
                        && steady.all(|it| design.facts().is_invariant(it, outer)))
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

    /// The loop that `index` follows one for one, and the rows that it covers.
    fn row_loop(&mut self, index: ExprId, context: Context) -> Option<(StmtId, Interval)> {
        let row = self.positions.value(context, index)?;
        let [id] = row.loops()[..] else { return None };
        Some((context.trace.loops[id].stmt, self.extent(&row, None, context)?))
    }

    /// The positions that `index` takes, if they are all different and leave no hole, and if a shift by `stride`
    /// reads each before it writes it.
    fn extent(&mut self, index: &Poly, stride: Option<&Poly>, context: Context) -> Option<Interval> {
        let mut levels = Vec::new();
        for id in index.loops() {
            let trips = self.positions.trips(context, id).filter(|trips| trips.now() > 0)?;
            let pace = index.slope(&context.trace.iteration(id)).filter(Poly::is_closed)?;
            levels.push((self.positions.conditions.fix(&pace), id, trips));
        }
        levels.sort_by_key(|(pace, _, trips)| (pace.unsigned_abs(), trips.now()));
        let (mut interval, mut covered, mut inner) = (Interval::at(index), 1i64, LoopId(u32::MAX));
        for &(pace, id, ref trips) in &levels {
            (pace.unsigned_abs() == covered.unsigned_abs()).then_some(())?;
            covered = covered.checked_mul(trips.now())?;
            if levels.len() > 1 {
                [trips].into_iter().chain(stride).for_each(|it| _ = self.positions.conditions.fix(it));
            }
            // The lanes of one word may be moved in any order.
            if let Some(stride) = stride.map(Poly::now).filter(|it| levels.len() == 1 || it % covered != 0) {
                (pace.signum() == stride.signum() && id < inner).then_some(())?;
                inner = id;
            }
            interval = interval.swept(&context.trace.iteration(id), trips, pace > 0);
        }
        (!levels.is_empty() && interval.from.is_closed()).then_some(interval)
    }

    /// The loop whose counter `index` follows at a fixed distance, and its start or limit, whichever is higher.
    fn upper_bound(&self, index: &Poly, context: Context) -> Option<(StmtId, ExprId)> {
        let (design, &[id]) = (self.positions.design, &index.loops()[..]) else { return None };
        let looped = &context.trace.loops[id];
        let counted = design.facts().counted(looped.stmt)?;
        let counter = looped.counters.iter().find(|it| it.var == counted.counter)?;
        let step = context
            .trace
            .stride(&counter.value, id)
            .filter(|it| Some(it) == context.trace.stride(index, id).as_ref())?;
        let ExprKind::Binary(_, left, right) = design[design.written_expr(counted.condition)].kind else {
            return None;
        };
        let (_, limit) =
            [(left, right), (right, left)].into_iter().find(|it| design.as_var(it.0) == Some(counter.var))?;
        Some((looped.stmt, if step.now() > 0 { limit } else { counted.start }))
    }

    /// The offset in bytes of the place that an access picks from its element.
    fn part(&mut self, access: &Access, context: Context) -> Option<Poly> {
        let (design, Context { trace, frame, .. }) = (self.positions.design, context);
        let mut parts = std::iter::successors(Some(access.place), |&part| design.facts().whole_of(part));
        (!parts.any(|it| matches!(&design[it].kind, ExprKind::Swizzle { lanes, .. } if lanes.len() > 1)))
            .then_some(())?;
        let offset = &trace.accesses[*trace.accesses_at(frame, access.place).first()?].offset;
        access.indexes.iter().zip(&access.subscripts).try_fold(
            offset.clone(),
            |offset, (&index, &element)| {
                Some(&offset - &(trace.value(frame, index)? * design.types.size(design[element].ty) as i64))
            },
        )
    }

    fn bytes(&mut self, access: &Access, part: &Poly, context: Context) -> Option<Vec<u8>> {
        let design = self.positions.design;
        if access.place == access.element() {
            return Some(Vec::new());
        }
        let [whole, size] = [access.element(), access.place].map(|place| design.types.size(design[place].ty));
        let mut bytes = vec![0u8; (whole <= LARGEST_ELEMENT).then_some(whole as usize)?];
        for Interval { from, .. } in self.positions.reach(context.trace, part, 0, Vec::new())?.intervals {
            let offset = usize::try_from(self.positions.conditions.fix(&from)).ok()?;
            bytes
                .get_mut(offset..)?
                .get_mut(..size as usize)?
                .iter_mut()
                .for_each(|it| *it = it.saturating_add(1));
        }
        Some(bytes)
    }
}

/// Joins the assignments to the members of one element.
fn merge(nests: &mut Vec<Nest>, new: Nest) {
    let key = |nest: &Nest| (nest.array, nest.top, nest.calls.clone(), nest.conditions.clone());
    let is_shift = matches!(new.work, Work::Shift(_));
    let same = nests.iter_mut().find(|old| {
        key(old) == key(&new)
            && (&old.rows, &old.targets, old.bytes.len()) == (&new.rows, &new.targets, new.bytes.len())
            && !new.bytes.is_empty()
            && (!is_shift || old.work == new.work)
    });
    let Some(old) = same else { return nests.push(new) };
    old.stmts.extend(new.stmts);
    old.edge_tests.extend(new.edge_tests);
    old.bytes.iter_mut().zip(new.bytes).for_each(|(count, more)| *count = count.saturating_add(more));
    old.bounds = old.bounds.take().zip(new.bounds).map(|(old, new)| [old, new].concat());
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
