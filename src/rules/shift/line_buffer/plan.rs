//! Decides whether an array becomes a line buffer, and what happens to each access.

use super::Obstacle;
use super::evaluate::{Evaluator, Interval};
use super::family::{Access, Context, Family, Usage};
use super::formula::{Assumptions, Factor, Formula};
use super::gaps::{Axis, LEAST_DEPTH, Layout, Tap};
use super::nest::{Nest, NestReader, Rows, Work};
use super::schedule::{self, Claim, Site};
use crate::dialect::Design;
use crate::sema::{ExprKind, Program, StmtId, StmtKind, Type, TypeId, VarId};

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
    Roaming(Vec<StmtId>),
}

pub struct Plan {
    pub family: Family,
    pub dimension: usize,
    pub extents: Vec<Formula>,
    pub element: TypeId,
    pub layout: Layout,
    pub shifts: Vec<Site>,
    pub fills: Vec<Site>,
    /// One for each access of the family.
    pub roles: Vec<Role>,
    pub claims: Vec<Claim>,
    pub assumptions: Assumptions,
    /// What the array holds between its taps, in gaps of any useful length.
    pub untapped_bits: i64,
}

impl Plan {
    pub fn other_extents(&self) -> impl Iterator<Item = &Formula> {
        self.extents
            .iter()
            .enumerate()
            .filter(|&(index, _)| index != self.dimension)
            .map(|(_, extent)| extent)
    }

    pub fn rows(&self) -> Formula {
        self.other_extents().fold(1.into(), |product, extent| &product * extent)
    }

    pub fn is_roamed(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Roaming(_)))
    }

    /// Whether the rows may be at different places in their delay lines.
    pub fn is_per_row(&self) -> bool {
        let rows = self.shifts.iter().chain(&self.fills).flat_map(|site| &site.nest.rows);
        self.layout.is_skewed() || rows.into_iter().any(|rows| *rows != Rows::All)
    }

    /// Whether the delay lines give out one remembered value until they have been filled by shifting.
    pub fn fills_lazily(&self, design: &Design, array: VarId) -> bool {
        !self.is_roamed()
            && (design[array].init.is_some() || self.fills.iter().any(|it| it.nest.array == array))
    }
}

pub fn bits(program: &Program, ty: TypeId) -> i64 {
    program.types.scalar(ty).map_or(program.types.size(ty).saturating_mul(8), |it| it.bits().into()) as i64
}

pub fn plan(usage: &Usage, family: Family, dimension: usize, limit: u64) -> Result<Plan, Obstacle> {
    let design = usage.design;
    let element = check_declarations(design, &family, dimension)?;
    let mut evaluator = Evaluator::new(usage, &family);
    let extents = extents(&mut evaluator, &family)?;
    let mut reader = NestReader { evaluator: &mut evaluator, family: &family, dimension, extents: &extents };
    let shifts = reader.read_all(true);
    let fills = reader.read_all(false);
    let shifts = schedule::sites(usage, shifts)?;
    let fills = schedule::sites(usage, fills).unwrap_or_default();
    let axis = axis(&mut evaluator, &shifts, &extents[dimension])?;
    let rows = extents.iter().map(Formula::value).product::<i64>() / axis.length.value();
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    let mut planner = Planner { evaluator, family: &family, dimension, shifts, fills, axis, rows, limit };

    let before = (planner.evaluator.assumptions.clone(), planner.fills.clone());
    let mut attempt = planner.attempt(bits(design, element));
    if !attempt.as_ref().is_ok_and(|(layout, ..)| planner.fits(layout))
        && extents.len() == 2
        && family.pointers.is_empty()
    {
        (planner.evaluator.assumptions, planner.fills) = before;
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
    let Planner { mut evaluator, shifts, fills, .. } = planner;
    layout.assume(&mut evaluator.assumptions);
    let roaming = family.accesses.iter().zip(&roles).filter(|(_, role)| matches!(role, Role::Roaming(_)));
    let roaming: Vec<_> = roaming.map(|(access, _)| access.stmt).collect();
    let claims = schedule::claims(&mut evaluator, &layout, &shifts, &roaming);
    let assumptions = evaluator.assumptions;
    Ok(Plan {
        family,
        dimension,
        extents,
        element,
        layout,
        shifts,
        fills,
        roles,
        claims,
        assumptions,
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
        } else if var.is_volatile || var.is_static {
            return refuse("it is volatile or static");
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

fn extents(evaluator: &mut Evaluator, family: &Family) -> Result<Vec<Formula>, Obstacle> {
    let design = evaluator.design;
    let mut first: Option<Vec<Formula>> = None;
    for &array in &family.arrays {
        let lengths = design.types.dimensions(design[array].ty).1;
        let extents = design[array].extents.iter().flatten().zip(lengths).map(|(&extent, length)| {
            evaluator
                .constant(extent, &Context::default())
                .filter(|it| length > 0 && it.value() == length as i64)
        });
        let unknown = || Obstacle::at(design[array].declarator, "its length is not known");
        let extents: Vec<_> = extents.collect::<Option<_>>().ok_or_else(unknown)?;
        for (own, shared) in extents.iter().zip(first.get_or_insert(extents.clone()).iter()) {
            evaluator.assumptions.equal(own, shared);
        }
    }
    Ok(first.unwrap_or_default())
}

fn axis(evaluator: &mut Evaluator, shifts: &[Site], length: &Formula) -> Result<Axis, Obstacle> {
    let parts = |site: &Site| match &site.nest.work {
        Work::Shift(stride) => [stride.clone(), site.nest.targets.from.clone(), site.nest.targets.to.clone()],
        Work::Fill(_) => unreachable!("these are the shifts"),
    };
    let first =
        shifts.first().ok_or(Obstacle::new("no loop shifts most of it and does nothing else with it"))?;
    for site in shifts {
        if !parts(site)
            .iter()
            .zip(&parts(first))
            .all(|(own, shared)| evaluator.assumptions.equal(own, shared))
        {
            return Err(Obstacle::at(
                evaluator.design[site.nest.top].tokens,
                "it is shifted in more than one way",
            ));
        }
    }
    let [stride, ..] = parts(first);
    let descends = stride.value() > 0;
    let has_margin = shifts.iter().any(|site| !site.nest.context.calls.is_empty());
    let stride = &stride * if descends { 1 } else { -1 };
    Ok(Axis { length: length.clone(), stride, descends, skewed_rows: None, has_margin })
}

struct Planner<'a, 'b> {
    evaluator: Evaluator<'a>,
    family: &'b Family,
    dimension: usize,
    shifts: Vec<Site>,
    fills: Vec<Site>,
    axis: Axis,
    rows: i64,
    limit: i64,
}

impl Planner<'_, '_> {
    fn fits(&self, layout: &Layout) -> bool {
        let is_even = !layout.is_skewed() || !layout.skewed_loss().has_row();
        is_even
            && !layout.gaps.is_empty()
            && layout.kept() < self.axis.length.value()
            && layout.kept() * self.rows <= self.limit
    }

    fn attempt(&mut self, element_bits: i64) -> Result<(Layout, Vec<Role>, i64), Obstacle> {
        let mut roles = self.roles();
        // A value that is only remembered cannot be found in a delay line, so there the fills must store it.
        let is_roamed = roles.iter().any(|role| matches!(role, Role::Roaming(_)));
        let shares_call = |fill: &Site| {
            !fill.nest.context.calls.is_empty() && self.shifts.iter().any(|it| it.anchor == fill.anchor)
        };
        if !self.fills.is_empty() && (is_roamed || self.fills.iter().any(shares_call)) {
            self.fills.clear();
            roles = self.roles();
        }
        self.axis.has_margin |= self.fills.iter().any(|site| !site.nest.context.calls.is_empty());
        let mut taps = Vec::new();
        for (access, role) in self.family.accesses.iter().zip(&roles) {
            match role {
                Role::InNest => {}
                Role::Tap(intervals) => taps.extend(intervals.iter().map(|interval| Tap {
                    interval: interval.clone(),
                    reads: access.reads,
                    writes: access.writes,
                })),
                Role::Roaming(_) => self.check_roaming(access)?,
            }
        }
        taps.extend(self.edges()?);
        let word_bits =
            self.axis.stride.value().saturating_mul(self.rows).saturating_mul(element_bits).max(1);
        let mut finest = Layout::new(&self.axis, taps.clone(), LEAST_DEPTH);
        if finest.is_skewed() {
            finest.drop_idle_lines();
        }
        let untapped =
            (self.axis.length.value() - finest.kept()).saturating_mul(self.rows).saturating_mul(element_bits);
        let coarse = Layout::new(&self.axis, taps, LEAST_DEPTH.max((WORTHWHILE_BITS - 1) / word_bits + 1));
        Ok((if !finest.is_skewed() && self.fits(&coarse) { coarse } else { finest }, roles, untapped))
    }

    /// The ends of the array, and whatever the shifts, the fills and the initialisers treat specially.
    fn edges(&mut self) -> Result<Vec<Tap>, Obstacle> {
        let (design, Axis { length, stride, descends, .. }) = (self.evaluator.design, &self.axis);
        let writes = self.shifts.iter().any(|site| site.nest.is_fed);
        let tap = |from, to| Tap { interval: Interval { from, to }, reads: false, writes };
        let (zero, moved) = (Formula::default(), &self.shifts[0].nest.targets);
        let moved = match descends {
            true => Interval { from: moved.from.clone(), to: &moved.to + stride },
            false => Interval { from: &moved.from - stride, to: moved.to.clone() },
        };
        let mut taps = Vec::new();
        for covered in self.fills.iter().map(|site| &site.nest.targets).chain([&moved]) {
            let assumptions = &mut self.evaluator.assumptions;
            if self.axis.skewed_rows.is_some()
                && !(assumptions.equal(&covered.from, &zero) && assumptions.equal(&covered.to, length))
            {
                return Err(Obstacle::new("only a part of it is shifted or filled"));
            }
            taps.push(tap(zero.clone(), &covered.from + stride));
            taps.push(tap(
                &covered.to - stride,
                std::cmp::max_by_key(length, &covered.to, |it| it.value()).clone(),
            ));
        }
        for &array in &self.family.arrays {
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
        let nests: Vec<&Nest> = self.shifts.iter().chain(&self.fills).map(|site| &site.nest).collect();
        let in_nests: Vec<_> = nests.iter().flat_map(|nest| nest.stmts.iter().copied()).collect();
        let accesses = &self.family.accesses;
        let role = |access: &Access| {
            if in_nests.contains(&access.stmt) {
                return Role::InNest;
            }
            let before = self.evaluator.assumptions.clone();
            let role = self.role(access).unwrap_or(Role::Roaming(Vec::new()));
            if matches!(role, Role::Roaming(_)) {
                self.evaluator.assumptions = before;
            }
            role
        };
        accesses.iter().map(role).collect()
    }

    fn role(&mut self, access: &Access) -> Option<Role> {
        let design = self.evaluator.design;
        let grain = self.axis.stride.value().saturating_mul(LEAST_DEPTH);
        let (mut intervals, mut loops) = (Vec::new(), Vec::new());
        for (_, context) in self.family.routes(access.var) {
            let mut context = context.clone();
            if self.axis.skewed_rows.is_some() {
                context.bound.extend(self.row_binding(access, &context));
            }
            let reach = self.evaluator.reach(access, self.dimension, grain, context)?;
            intervals.extend(reach.intervals);
            loops.extend(reach.loops);
        }
        for interval in &intervals {
            self.evaluator.assumptions.fix(&interval.from.slope(&Factor::Row)?);
            self.evaluator.assumptions.fix(&interval.to.slope(&Factor::Row)?);
        }
        // A loop that loads or drains the array would otherwise make a tap of every element.
        let width = intervals.iter().map(Interval::length).fold(0, i64::saturating_add);
        let is_wide = width > grain.max((self.limit / self.rows).min(self.axis.length.value()) / 4);
        let with_shifts = self.shifts.iter().any(|site| site.repeats_in(design, access.stmt));
        let unrolled: Vec<_> =
            loops.iter().copied().filter(|&stmt| self.evaluator.usage.hardware.is_unrolled(stmt)).collect();
        let is_parallel = with_shifts && unrolled.len() == loops.len();
        Some(match is_wide && !is_parallel && self.family.arrays.contains(&access.var) {
            true => Role::Roaming(if with_shifts { Vec::new() } else { unrolled }),
            false => Role::Tap(intervals),
        })
    }

    /// Makes the counter that picks the row of `access` stand for the row.
    fn row_binding(&mut self, access: &Access, context: &Context) -> Option<(StmtId, Formula)> {
        let row = self.evaluator.formula(access.indexes[1 - self.dimension], context).ok()?;
        let stmt = row.counter()?;
        let offset = &row - &Factor::Counter(stmt).into();
        offset.counter().is_none().then(|| (stmt, &Formula::from(Factor::Row) - &offset))
    }

    fn check_roaming(&self, access: &Access) -> Result<(), Obstacle> {
        let design = self.evaluator.design;
        let refuse = |why: &str| Err(Obstacle::at(design[access.place].tokens, why));
        let user = design.parent_expr(access.place);
        let is_statement = user.is_some_and(|user| {
            matches!(design[access.stmt].kind, StmtKind::Expr(whole) if whole == user && design[user].parentheses == 0)
                && design[user].tokens.first == design[access.name].tokens.first
                && design[access.stmt].parent.and_then(|it| design.as_loop(it)).is_none_or(|it| it.body == access.stmt)
        });
        let is_shifting_call = self.shifts.iter().any(|site| site.anchor == access.stmt);
        if !self.family.pointers.contains(&access.var)
            && self.family.arrays.len() == 1
            && !is_shifting_call
            && self.axis.skewed_rows.is_none()
        {
            let is_pure = |&index| {
                !design.has_side_effects(index)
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
