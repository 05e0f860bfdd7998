//! Decides whether an array becomes a line buffer, and what happens to each access.

use super::Obstacle;
use super::conditions::Conditions;
use super::family::{Access, Family};
use super::gaps::{Axis, LEAST_DEPTH, Layout, Tap};
use super::nest::{Nest, NestReader, Rows, Work};
use super::positions::{Context, Interval, Position, Positions, ROW};
use super::schedule::{self, Anchored, Claim};
use crate::dialect::Design;
use crate::facts::{Atom, MacroNames, Poly};
use crate::sema::{ExprKind, Program, Scope, StmtId, StmtKind, Type, TypeId, VarId};

/// A shorter gap stays in registers if the others leave few enough: it would waste a block RAM.
const WORTHWHILE_BITS: i64 = 2048;
/// Every position must fit the `int`s of the port, with room for sums.
const LONGEST: u64 = 1 << 29;

#[derive(Clone, Debug)]
pub enum Role {
    /// Part of a shift or a fill.
    InNest,
    /// Only ever reaches these positions, which stay in registers.
    Tap(Vec<Interval>),
    /// May reach into a gap, so it finds its element at run time. The loops must not be unrolled any more.
    RunTime(Vec<StmtId>),
}

pub struct LineBuffer {
    pub family: Family,
    pub dimension: usize,
    pub extents: Vec<Poly>,
    pub element: TypeId,
    pub layout: Layout,
    pub shifts: Vec<Anchored>,
    pub fills: Vec<Anchored>,
    /// One for each access of the family.
    pub roles: Vec<Role>,
    pub claims: Vec<Claim>,
    pub conditions: Conditions,
    /// What the array holds between its taps, in gaps of any useful length.
    pub untapped_bits: i64,
}

impl LineBuffer {
    pub fn other_extents(&self) -> impl Iterator<Item = &Poly> {
        self.extents
            .iter()
            .enumerate()
            .filter(|&(index, _)| index != self.dimension)
            .map(|(_, extent)| extent)
    }

    pub fn rows(&self) -> Poly {
        self.other_extents().fold(1.into(), |product, extent| &product * extent)
    }

    pub fn is_indexed_at_run_time(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::RunTime(_)))
    }

    /// Whether the rows may be at different places in their delay lines.
    pub fn is_per_row(&self) -> bool {
        let rows = self.shifts.iter().chain(&self.fills).flat_map(|anchored| &anchored.nest.rows);
        self.layout.is_skewed() || rows.into_iter().any(|rows| *rows != Rows::All)
    }

    /// Whether the delay lines give out one remembered value until they have been filled by shifting.
    pub fn fills_lazily(&self, design: &Design, array: VarId) -> bool {
        !self.is_indexed_at_run_time()
            && (design[array].init.is_some() || self.fills.iter().any(|it| it.nest.array == array))
    }
}

pub fn bits(program: &Program, ty: TypeId) -> i64 {
    program.types.scalar(ty).map_or(program.types.size(ty).saturating_mul(8), |it| it.bits().into()) as i64
}

pub fn plan(design: &Design, family: Family, dimension: usize, limit: u64) -> Result<LineBuffer, Obstacle> {
    let element = check_declarations(design, &family, dimension)?;
    let names = MacroNames::within(design, family.scope(design));
    let trace = |&array: &VarId| {
        let Scope::Block(function) = design[array].scope else { return None };
        Some(design.facts().trace_with_macros(function, &names)).filter(|trace| trace.is_complete)
    };
    let traces: Vec<_> = family
        .arrays
        .iter()
        .map(trace)
        .collect::<Option<_>>()
        .ok_or(Obstacle::new("too many chains of calls lead to it"))?;
    let mut positions =
        Positions { design, family: &family, traces: &traces, conditions: Conditions::default() };
    let extents = extents(&mut positions)?;
    let mut reader = NestReader { positions: &mut positions, dimension, extents: &extents };
    let shifts = reader.read_all(true);
    let fills = reader.read_all(false);
    let shifts = schedule::anchor_all(design, shifts)?;
    let fills = schedule::anchor_all(design, fills).unwrap_or_default();
    let axis = axis(&mut positions, &shifts, &extents[dimension])?;
    let rows = extents.iter().map(Poly::now).product::<i64>() / axis.length.now();
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    let mut planner = Planner { positions, dimension, shifts, fills, axis, rows, limit };

    let before = (planner.positions.conditions.clone(), planner.fills.clone());
    let mut attempt = planner.attempt(bits(design, element));
    if !attempt.as_ref().is_ok_and(|(layout, ..)| planner.fits(layout))
        && extents.len() == 2
        && family.pointers.is_empty()
    {
        (planner.positions.conditions, planner.fills) = before;
        planner.axis.skewed_rows = Some(extents[1 - dimension].clone());
        let skewed = planner.attempt(bits(design, element));
        if skewed.as_ref().is_ok_and(|(layout, ..)| planner.fits(layout)) {
            attempt = skewed;
        }
    }
    let (layout, roles, untapped_bits) = attempt?;
    if !planner.fits(&layout) {
        return Err(Obstacle::new(match layout.kept() * rows {
            _ if layout.gaps.is_empty() => "its taps leave no gap".into(),
            kept => format!("its taps alone need {kept} registers"),
        }));
    }
    let Planner { mut positions, shifts, fills, .. } = planner;
    layout.assume(&mut positions.conditions);
    let at_run_time = family.accesses.iter().zip(&roles).filter(|(_, role)| matches!(role, Role::RunTime(_)));
    let at_run_time: Vec<_> = at_run_time.map(|(access, _)| access.stmt).collect();
    let claims = schedule::claims(&mut positions, &layout, &shifts, &at_run_time);
    let conditions = positions.conditions;
    Ok(LineBuffer {
        family,
        dimension,
        extents,
        element,
        layout,
        shifts,
        fills,
        roles,
        claims,
        conditions,
        untapped_bits,
    })
}

/// Gives the type of the elements.
fn check_declarations(design: &Design, family: &Family, dimension: usize) -> Result<TypeId, Obstacle> {
    let (element, extents) = design.types.dimensions(design[family.arrays[0]].ty);
    for &array in &family.arrays {
        let var = &design[array];
        let refuse = |why: &str| Err(Obstacle::at(var.declarator, why));
        if var.extents.len() != extents.len() || var.extents.contains(&None) || dimension >= extents.len() {
            return refuse("its declaration does not spell out the extent that is shifted");
        } else if extents.iter().fold(1u64, |product, &extent| product.saturating_mul(extent)) > LONGEST {
            return refuse("it is longer than any FPGA can hold");
        }
        match design.types[element] {
            Type::Scalar(_) | Type::Vector(..) => {}
            Type::Record(record) if design.types.records[record].name.is_some() => {}
            _ => return refuse("the type of its elements has no name"),
        }
    }
    let bodies = family.functions(design).into_iter().filter_map(|function| design[function].body);
    for stmt in bodies.flat_map(|body| design.stmts_in(body)) {
        if matches!(design[stmt].kind, StmtKind::Goto(_)) {
            return Err(Obstacle::at(design[stmt].tokens, "a `goto` hides the order in which it is used"));
        }
    }
    Ok(element)
}

fn extents(positions: &mut Positions) -> Result<Vec<Poly>, Obstacle> {
    let (design, family) = (positions.design, positions.family);
    let mut first: Option<Vec<Poly>> = None;
    for &array in &family.arrays {
        let lengths = design.types.dimensions(design[array].ty).1;
        let extents = design[array].extents.iter().flatten().zip(lengths).map(|(&extent, length)| {
            positions
                .constant(positions.declaring(array), extent)
                .filter(|it| length > 0 && it.now() == length as i64)
        });
        let unknown = || Obstacle::at(design[array].declarator, "its length is not known");
        let extents: Vec<_> = extents.collect::<Option<_>>().ok_or_else(unknown)?;
        for (own, shared) in extents.iter().zip(first.get_or_insert(extents.clone()).iter()) {
            positions.conditions.equal(own, shared);
        }
    }
    Ok(first.unwrap_or_default())
}

fn axis(positions: &mut Positions, shifts: &[Anchored], length: &Poly) -> Result<Axis, Obstacle> {
    let parts = |anchored: &Anchored| match &anchored.nest.work {
        Work::Shift(stride) => {
            [stride.clone(), anchored.nest.targets.from.clone(), anchored.nest.targets.to.clone()]
        }
        Work::Fill(_) => unreachable!("these are the shifts"),
    };
    let first =
        shifts.first().ok_or(Obstacle::new("no loop shifts most of it and does nothing else with it"))?;
    for anchored in shifts {
        if !parts(anchored)
            .iter()
            .zip(&parts(first))
            .all(|(own, shared)| positions.conditions.equal(own, shared))
        {
            return Err(Obstacle::at(
                positions.design[anchored.nest.top].tokens,
                "it is shifted in more than one way",
            ));
        }
    }
    let [stride, ..] = parts(first);
    let descends = stride.now() > 0;
    let has_margin = shifts.iter().any(|anchored| !anchored.nest.calls.is_empty());
    let stride = &stride * if descends { 1 } else { -1 };
    Ok(Axis { length: length.clone(), stride, descends, skewed_rows: None, has_margin })
}

struct Planner<'a> {
    positions: Positions<'a>,
    dimension: usize,
    shifts: Vec<Anchored>,
    fills: Vec<Anchored>,
    axis: Axis,
    rows: i64,
    limit: i64,
}

impl Planner<'_> {
    fn fits(&self, layout: &Layout) -> bool {
        let is_even = !layout.is_skewed() || !layout.skewed_loss().has_row();
        is_even
            && !layout.gaps.is_empty()
            && layout.kept() < self.axis.length.now()
            && layout.kept() * self.rows <= self.limit
    }

    fn attempt(&mut self, element_bits: i64) -> Result<(Layout, Vec<Role>, i64), Obstacle> {
        let mut roles = self.roles();
        // A value that is only remembered cannot be found in a delay line, so there the fills must store it.
        let is_at_run_time = roles.iter().any(|role| matches!(role, Role::RunTime(_)));
        let shares_call = |fill: &Anchored| {
            !fill.nest.calls.is_empty() && self.shifts.iter().any(|it| it.anchor == fill.anchor)
        };
        if !self.fills.is_empty() && (is_at_run_time || self.fills.iter().any(shares_call)) {
            self.fills.clear();
            roles = self.roles();
        }
        self.axis.has_margin |= self.fills.iter().any(|anchored| !anchored.nest.calls.is_empty());
        let mut taps = Vec::new();
        for (access, role) in self.positions.family.accesses.iter().zip(&roles) {
            match role {
                Role::InNest => {}
                Role::Tap(intervals) => taps.extend(intervals.iter().map(|interval| Tap {
                    interval: interval.clone(),
                    reads: access.reads,
                    writes: access.writes,
                })),
                Role::RunTime(_) => self.check_run_time(access)?,
            }
        }
        taps.extend(self.edges()?);
        let word_bits = self.axis.stride.now().saturating_mul(self.rows).saturating_mul(element_bits).max(1);
        let mut finest = Layout::new(&self.axis, taps.clone(), LEAST_DEPTH);
        if finest.is_skewed() {
            finest.drop_idle_lines();
        }
        let untapped =
            (self.axis.length.now() - finest.kept()).saturating_mul(self.rows).saturating_mul(element_bits);
        let coarse = Layout::new(&self.axis, taps, LEAST_DEPTH.max((WORTHWHILE_BITS - 1) / word_bits + 1));
        Ok((if !finest.is_skewed() && self.fits(&coarse) { coarse } else { finest }, roles, untapped))
    }

    /// The ends of the array, and whatever the shifts, the fills and the initialisers treat specially.
    fn edges(&mut self) -> Result<Vec<Tap>, Obstacle> {
        let (design, Axis { length, stride, descends, .. }) = (self.positions.design, &self.axis);
        let writes = self.shifts.iter().any(|anchored| !anchored.nest.edge_tests.is_empty());
        let tap = |from, to| Tap { interval: Interval { from, to }, reads: false, writes };
        let (zero, moved) = (Poly::default(), &self.shifts[0].nest.targets);
        let moved = match descends {
            true => Interval { from: moved.from.clone(), to: &moved.to + stride },
            false => Interval { from: &moved.from - stride, to: moved.to.clone() },
        };
        let mut taps = Vec::new();
        for covered in self.fills.iter().map(|anchored| &anchored.nest.targets).chain([&moved]) {
            let conditions = &mut self.positions.conditions;
            if self.axis.skewed_rows.is_some()
                && !(conditions.equal(&covered.from, &zero) && conditions.equal(&covered.to, length))
            {
                return Err(Obstacle::new("only a part of it is shifted or filled"));
            }
            taps.push(tap(zero.clone(), &covered.from + stride));
            taps.push(tap(
                &covered.to - stride,
                std::cmp::max_by_key(length, &covered.to, |it| it.now()).clone(),
            ));
        }
        for &array in &self.positions.family.arrays {
            let Some(init) = design[array].init else { continue };
            let ExprKind::Aggregate(values) = &design[init].kind else {
                return Err(Obstacle::at(design[init].tokens, "its initialiser is no list"));
            };
            let (element, extents) = design.types.dimensions(design[array].ty);
            let step =
                design.types.size(element).max(1) * extents[self.dimension + 1..].iter().product::<u64>();
            let given = values.iter().map(|(offset, _)| offset / step % extents[self.dimension] + 1).max();
            let is_zero = |&(_, value): &(u64, _)| {
                design.constant(design.written_expr(value), &|_| None).is_some_and(|it| !it.is_true())
            };
            if self.axis.skewed_rows.is_some() && !values.iter().all(is_zero) {
                return Err(Obstacle::at(design[init].tokens, "its rows do not start alike"));
            }
            taps.push(tap(zero.clone(), (given.unwrap_or(0) as i64).into()));
        }
        Ok(taps)
    }

    fn roles(&mut self) -> Vec<Role> {
        let nests: Vec<&Nest> =
            self.shifts.iter().chain(&self.fills).map(|anchored| &anchored.nest).collect();
        let in_nests: Vec<_> = nests.iter().flat_map(|nest| nest.stmts.iter().copied()).collect();
        let accesses = &self.positions.family.accesses;
        let role = |access: &Access| {
            if in_nests.contains(&access.stmt) {
                return Role::InNest;
            }
            let before = self.positions.conditions.clone();
            let role = self.role(access).unwrap_or(Role::RunTime(Vec::new()));
            if matches!(role, Role::RunTime(_)) {
                self.positions.conditions = before;
            }
            role
        };
        accesses.iter().map(role).collect()
    }

    fn role(&mut self, access: &Access) -> Option<Role> {
        let design = self.positions.design;
        let grain = self.axis.stride.now().saturating_mul(LEAST_DEPTH);
        let (mut intervals, mut loops) = (Vec::new(), Vec::new());
        for context in self.positions.contexts(access) {
            let index = self.positions.subscript(context, access, self.dimension)?;
            let row = self.axis.skewed_rows.is_some().then(|| self.row_binding(access, context)).flatten();
            let reach = self.positions.reach(context.trace, &index, grain, Vec::from_iter(row))?;
            intervals.extend(reach.intervals);
            loops.extend(reach.loops);
        }
        for interval in &intervals {
            self.positions.conditions.fix(&interval.from.slope(&ROW)?);
            self.positions.conditions.fix(&interval.to.slope(&ROW)?);
        }
        // A loop that loads or drains the array would otherwise make a tap of every element.
        let width = intervals.iter().map(|it| it.length().now()).fold(0, i64::saturating_add);
        let is_wide = width > grain.max((self.limit / self.rows).min(self.axis.length.now()) / 4);
        let with_shifts = self.shifts.iter().any(|anchored| anchored.repeats_in(design, access.stmt));
        let unrolled: Vec<_> =
            loops.iter().copied().filter(|&stmt| design.facts().is_unrolled(stmt)).collect();
        let is_parallel = with_shifts && unrolled.len() == loops.len();
        Some(match is_wide && !is_parallel && self.positions.family.arrays.contains(&access.var) {
            true => Role::RunTime(if with_shifts { Vec::new() } else { unrolled }),
            false => Role::Tap(intervals),
        })
    }

    /// The iteration that picks the row of `access`, in terms of the row.
    fn row_binding(&mut self, access: &Access, context: Context) -> Option<(Atom, Poly)> {
        let row = self.positions.value(context, access.indexes[1 - self.dimension])?;
        let iteration = context.trace.iteration(*row.loops().first()?);
        let (sign, first) = (row.slope(&iteration)?.constant()?, row.with(&iteration, &0.into()));
        (sign.unsigned_abs() == 1 && first.is_closed())
            .then(|| (iteration, &(&Poly::from(ROW) - &first) * sign))
    }

    fn check_run_time(&self, access: &Access) -> Result<(), Obstacle> {
        let design = self.positions.design;
        let refuse = |why: &str| Err(Obstacle::at(design[access.place].tokens, why));
        let user = design.parent_expr(access.place);
        let is_statement = user.is_some_and(|user| {
            matches!(design[access.stmt].kind, StmtKind::Expr(whole) if whole == user && design[user].parentheses == 0)
                && design[user].tokens.first == design[access.name].tokens.first
                && design[access.stmt].parent.and_then(|it| design.as_loop(it)).is_none_or(|it| it.body == access.stmt)
        });
        let is_shifting_call = self.shifts.iter().any(|anchored| anchored.anchor == access.stmt);
        if !self.positions.family.pointers.contains(&access.var)
            && self.positions.family.arrays.len() == 1
            && !is_shifting_call
            && self.axis.skewed_rows.is_none()
        {
            let is_pure = |&index| {
                !design.facts().has_side_effects(index)
                    && !matches!(design[design.written_expr(index)].kind, ExprKind::Comma(..))
            };
            match access.indexes.iter().all(is_pure) {
                false => refuse("an index here has side effects"),
                true if access.writes && !is_statement => {
                    refuse("here it is written at a run-time index, inside a larger expression")
                }
                true => Ok(()),
            }
        } else {
            refuse("this index, which a helper function shares, is only known at run time")
        }
    }
}
