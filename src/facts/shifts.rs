//! Finds the arrays whose elements are moved along by a fixed distance, again and again.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Atom, Facts, Trace};
use crate::dialect::Design;
use crate::sema::{Builtin, ExprId, ExprKind, Program, Scope, Space, StmtId, VarId};

#[derive(Clone, Debug)]
pub struct ShiftRegister {
    /// The private or local variable that holds it, also where a helper shifts it through a pointer.
    pub array: VarId,
    /// In all dimensions. None if an extent depends on a macro that is not defined.
    pub elements: Option<u64>,
    /// Whether what is shifted is an array inside a struct. `elements` then counts its elements.
    pub is_member: bool,
    /// Never empty.
    pub shifts: Vec<Shift>,
}

/// One assignment such as `a[i] = a[i + 1]`.
#[derive(Clone, Debug)]
pub struct Shift {
    /// The element that it copies.
    pub source: ExprId,
    /// The subscript that differs between the two sides. 0 is the leftmost.
    pub dimension: usize,
    /// The source's index less the target's: positive if data moves towards index 0.
    pub stride: i64,
    /// The loops whose counters its subscripts use, innermost first. Empty for a shift written out.
    pub loops: Vec<StmtId>,
    /// Whether all of `loops` are fully unrolled, as Intel's compiler needs to build a shift register.
    pub is_unrolled: bool,
}

impl ShiftRegister {
    pub fn is_unrolled(&self) -> bool {
        self.shifts.iter().any(|shift| shift.is_unrolled)
    }
}

impl<'a> Facts<'a> {
    /// Every shift register of a design in either dialect, in the order of their declarations.
    pub fn shift_registers(self) -> &'a [ShiftRegister] {
        self.cache.shift_registers.get_or_init(|| find_all(self))
    }

    /// The arrays and pointers from outside a loop that an `ivdep` on it with no array named covers in effect.
    /// Intel's compiler builds shift registers and small arrays from registers, whose dependences it keeps.
    pub fn claimed_arrays(self, stmt: StmtId) -> Vec<VarId> {
        let (design, effects) = (self.design, self.effects(stmt));
        let named = design.exprs_in(stmt).filter_map(|expr| design.as_var(expr));
        let is_written = |var: VarId| {
            let objects =
                self.uses(var).first().filter(|_| self.is_pointer(var)).map(|&it| self.objects_behind(it));
            let objects = objects.unwrap_or(Some(vec![var])).filter(|_| !effects.is_opaque);
            objects.is_none_or(|all| {
                all.iter().any(|&it| effects.writes.contains(&it) && !self.is_in_registers(it))
            })
        };
        let is_claimed = |&var: &VarId| {
            (self.is_pointer(var) || design.types.is_array(design[var].ty))
                && design.types.channel_element(design[var].ty).is_none()
                && !design[stmt].tokens.contains(design[var].name_token)
                && !self.is_in_registers(var)
                && is_written(var)
        };
        named.collect::<std::collections::BTreeSet<_>>().into_iter().filter(is_claimed).collect()
    }

    /// Whether Intel's compiler may keep an object, as its own function names it, out of any memory.
    pub fn is_in_registers(self, object: VarId) -> bool {
        let is_shifted = |var: VarId| self.shift_registers().iter().any(|register| register.array == var);
        self.in_callers(vec![object])
            .into_iter()
            .flatten()
            .any(|var| self.is_register(var) || is_shifted(var))
    }
}

fn find_all(facts: Facts) -> Vec<ShiftRegister> {
    let design = facts.design;
    let mut by_array: BTreeMap<VarId, Vec<Shift>> = BTreeMap::new();
    for shift in design.exprs.ids().filter_map(|expr| read_shift(facts, expr)) {
        for array in
            facts.objects(shift.source).into_iter().flatten().filter(|&var| is_own_memory(design, var))
        {
            by_array.entry(array).or_default().push(shift.clone());
        }
    }
    let registers = by_array.into_iter().map(|(array, shifts)| {
        let (_, extents) = design.types.dimensions(design[array].ty);
        let is_member = shifts.iter().all(|shift| shift.dimension >= extents.len());
        let elements = match is_member {
            true => design
                .types
                .size(design[array].ty)
                .checked_div(design.types.size(design[shifts[0].source].ty)),
            false => extents.iter().try_fold(1u64, |product, &extent| product.checked_mul(extent)),
        };
        ShiftRegister { array, elements: elements.filter(|&count| count > 0), is_member, shifts }
    });
    registers.filter(|register| is_chain(design, register)).collect()
}

/// Whether no other work-item can see the variable.
fn is_own_memory(design: &Design, var: VarId) -> bool {
    let Scope::Block(function) = design[var].scope else { return false };
    match design[var].space {
        Space::Private => true,
        Space::Local => design.kernel_shape(function).is_single_work_item,
        Space::Global | Space::Constant => false,
    }
}

/// One stray copy between two elements of a longer array makes no shift register.
fn is_chain(design: &Design, register: &ShiftRegister) -> bool {
    let (_, extents) = design.types.dimensions(design[register.array].ty);
    let first = &register.shifts[0];
    let is_alike = |other: &Shift| (other.dimension, other.stride) == (first.dimension, first.stride);
    register.shifts.iter().any(|shift| !shift.loops.is_empty())
        || register.shifts[1..].iter().any(is_alike)
        || (register.shifts.len() == 1 && extents.get(first.dimension) == Some(&2))
}

/// One step from a variable towards a place in it.
#[derive(PartialEq)]
enum Selector<'a> {
    Index(ExprId),
    Member(usize),
    Lanes(&'a [u8]),
}

fn path(program: &Program, mut place: ExprId) -> Option<Vec<Selector<'_>>> {
    let mut selectors = Vec::new();
    loop {
        let (whole, selector) = match program[program.written_expr(place)].kind {
            ExprKind::Var(_) => return Some(selectors.into_iter().rev().collect()),
            ExprKind::Index { base, index } => (base, Some(Selector::Index(index))),
            ExprKind::Deref(pointer) => match program[pointer].kind {
                ExprKind::Offset { pointer, index, backwards: false } => {
                    (pointer, Some(Selector::Index(index)))
                }
                _ => (pointer, None),
            },
            ExprKind::Member { base, member } => (base, Some(Selector::Member(member))),
            ExprKind::Swizzle { base, ref lanes } => (base, Some(Selector::Lanes(lanes))),
            _ => return None,
        };
        selectors.extend(selector);
        place = whole;
    }
}

/// The places whose value `value` may pass on unchanged: both arms of `i > 0 ? a[i - 1] : x`.
fn passed_on(program: &Program, value: ExprId) -> Vec<ExprId> {
    let (mut found, mut pending) = (Vec::new(), vec![value]);
    while let Some(expr) = pending.pop().map(|expr| program.written_expr(expr)) {
        match &program[expr].kind {
            ExprKind::Conditional { then, otherwise, .. } => pending.extend([otherwise, then]),
            ExprKind::Builtin { builtin: Builtin::FpgaRegister, arguments } => pending.extend(arguments),
            _ => found.push(expr),
        }
    }
    found
}

fn read_shift(facts: Facts, assignment: ExprId) -> Option<Shift> {
    let design = facts.design;
    let ExprKind::Assign { target, value } = design[assignment].kind else { return None };
    let root = design.root_var(target).filter(|_| design.space_of(target) != Some(Space::Global))?;
    let mut sources = passed_on(design, value).into_iter().filter(|&it| design.root_var(it) == Some(root));
    sources.find_map(|source| read_move(facts, design.stmt_of(assignment)?, target, source))
}

fn read_move(facts: Facts, stmt: StmtId, target: ExprId, source: ExprId) -> Option<Shift> {
    let design = facts.design;
    let (to, from) = (path(design, target)?, path(design, source)?);
    (to.len() == from.len()).then_some(())?;
    let value = |index| facts.trace(design[stmt].function).value(Trace::ROOT, index);
    let text = |index: ExprId| design.unit.expanded_text(design[index].tokens);
    let variables = |index| {
        let named = design.subexprs(index).filter_map(|part| design.as_var(part));
        named.filter(|&var| design[var].constant.is_none()).collect::<Vec<_>>()
    };
    // For each subscript, how far the two sides are apart, and its variables if it is linear in them.
    let mut subscripts = Vec::new();
    for pair in to.iter().zip(&from) {
        let (&Selector::Index(to), &Selector::Index(from)) = pair else {
            (pair.0 == pair.1).then_some(())?;
            continue;
        };
        let distance = (value(from)? - value(to)?).constant().or((text(to) == text(from)).then_some(0))?;
        let is_linear = distance != 0 || !value(to)?.atoms().any(|it| matches!(it, Atom::Operation(_)));
        subscripts.push((distance, is_linear.then(|| variables(to))));
    }
    let dimension = subscripts.iter().position(|&(distance, _)| distance != 0)?;
    let mut counters: FxHashSet<_> =
        subscripts.iter().flat_map(|it| it.1.iter().flatten().copied()).collect();
    let (mut loops, mut is_unrolled) = (Vec::new(), true);
    let mut repeats = !design[design[stmt].function].is_kernel;
    for outer in
        design.ancestors(stmt).filter(|&outer| design.as_loop(outer).is_some() && !design.runs_once(outer))
    {
        let counted = if counters.is_empty() { None } else { facts.counted(outer) };
        let Some(counted) = counted.filter(|counted| counters.contains(&counted.counter)) else {
            repeats = true;
            continue;
        };
        let unrolled = facts.is_unrolled(outer);
        // A rolled loop between run-time bounds moves a varying part, as an insertion does.
        if !unrolled && !facts.has_fixed_trips(outer) {
            repeats = true;
            continue;
        }
        counters.remove(&counted.counter);
        is_unrolled &= unrolled;
        loops.push(outer);
    }
    // `rows[1][x] = rows[0][x]` in a rolled loop over `x` is a memory, with a column moved at a time.
    let (stride, along) = (subscripts[dimension].0, subscripts[dimension].1.as_ref()?);
    let is_shift = match along.is_empty() {
        true => is_unrolled && counters.is_empty() && subscripts.iter().all(|it| it.1.is_some()),
        // The row may be picked at run time.
        false => along.iter().all(|counter| !counters.contains(counter)),
    };
    (is_shift && repeats).then_some(Shift { source, dimension, stride, loops, is_unrolled })
}
