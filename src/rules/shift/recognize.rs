//! Finds the arrays whose elements are moved along by a fixed distance, again and again.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::Linear;
use crate::dialect::{Design, Hardware};
use crate::sema::{Builtin, ExprId, ExprKind, Program, Scope, Space, StmtId, Type, VarId};

type LazyHardware<'a> = LazyCell<Hardware<'a>, Box<dyn FnOnce() -> Hardware<'a> + 'a>>;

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

/// Every shift register of a design in either dialect, in the order of their declarations.
pub fn shift_registers(design: &Design) -> Vec<ShiftRegister> {
    // Most designs have no assignment that looks like a shift.
    let hardware: LazyHardware = LazyCell::new(Box::new(|| Hardware::of(design)));
    let shifts: Vec<_> = design.exprs.ids().filter_map(|expr| read_shift(design, &hardware, expr)).collect();
    if shifts.is_empty() {
        return Vec::new();
    }
    let pointers = Pointers::new(design);
    let mut by_array: BTreeMap<VarId, Vec<Shift>> = BTreeMap::new();
    for (root, shift) in shifts {
        for array in pointers.variables_behind(root).into_iter().filter(|&var| is_own_memory(design, var)) {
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
enum Step {
    Index(Linear),
    /// An index that is not linear, as it expands.
    Opaque(String),
    Member(usize),
    Lanes(Vec<u8>),
}

fn path(program: &Program, mut place: ExprId) -> Option<(VarId, Vec<Step>)> {
    let mut steps = Vec::new();
    let indexed = |index| {
        Linear::of(program, index)
            .map_or_else(|| Step::Opaque(program.unit.expanded_text(program[index].tokens)), Step::Index)
    };
    loop {
        place = match program[program.written_expr(place)].kind {
            ExprKind::Var(var) => {
                steps.reverse();
                return Some((var, steps));
            }
            ExprKind::Index { base, index } => {
                steps.push(indexed(index));
                base
            }
            ExprKind::Deref(pointer) => match program[pointer].kind {
                ExprKind::Offset { pointer, index, backwards: false } => {
                    steps.push(indexed(index));
                    pointer
                }
                _ => pointer,
            },
            ExprKind::Member { base, member } => {
                steps.push(Step::Member(member));
                base
            }
            ExprKind::Swizzle { base, ref lanes } => {
                steps.push(Step::Lanes(lanes.clone()));
                base
            }
            _ => return None,
        };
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

fn read_shift(design: &Design, hardware: &LazyHardware, assignment: ExprId) -> Option<(VarId, Shift)> {
    let ExprKind::Assign { target, value } = design[assignment].kind else { return None };
    let root = design.root_var(target)?;
    let mut sources = passed_on(design, value);
    sources.retain(|&source| design.root_var(source) == Some(root));
    let shift =
        sources.into_iter().find_map(|source| read_move(design, hardware, assignment, target, source))?;
    Some((root, shift))
}

fn read_move(
    design: &Design,
    hardware: &LazyHardware,
    assignment: ExprId,
    target: ExprId,
    source: ExprId,
) -> Option<Shift> {
    let ((_, to), (_, from)) = (path(design, target)?, path(design, source)?);
    (to.len() == from.len()).then_some(())?;
    let (mut indexes, mut distances, mut is_opaque) = (Vec::new(), Vec::new(), false);
    for pair in to.iter().zip(&from) {
        match pair {
            (Step::Index(to), Step::Index(from)) => {
                indexes.push(Some(to));
                distances.push(from.clone().plus(to, -1)?.as_constant()?);
            }
            (Step::Opaque(to), Step::Opaque(from)) if to == from => {
                indexes.push(None);
                distances.push(0);
                is_opaque = true;
            }
            (to, from) => (to == from).then_some(())?,
        }
    }
    let dimension = distances.iter().position(|&distance| distance != 0)?;
    let stmt = design.stmt_of(assignment)?;
    let mut counters: FxHashSet<_> =
        indexes.iter().flatten().flat_map(|index| index.factors.keys().copied()).collect();
    let (mut loops, mut is_unrolled) = (Vec::new(), true);
    let mut repeats = !design[design[stmt].function].is_kernel;
    for outer in
        design.ancestors(stmt).filter(|&outer| design.as_loop(outer).is_some() && !design.runs_once(outer))
    {
        let counted = if counters.is_empty() { None } else { hardware.counted(outer) };
        let Some(counted) = counted.filter(|counted| counters.contains(&counted.counter)) else {
            repeats = true;
            continue;
        };
        let unrolled = hardware.is_unrolled(outer);
        // A rolled loop between run-time bounds moves a varying part, as an insertion does.
        if !unrolled && !hardware.has_fixed_trips(outer) {
            repeats = true;
            continue;
        }
        counters.remove(&counted.counter);
        is_unrolled &= unrolled;
        loops.push(outer);
    }
    // `rows[1][x] = rows[0][x]` in a rolled loop over `x` is a memory, with a column moved at a time.
    let along = &indexes[dimension]?.factors;
    let is_shift = match along.is_empty() {
        true => is_unrolled && counters.is_empty() && !is_opaque,
        // The row may be picked at run time.
        false => along.keys().all(|counter| !counters.contains(counter)),
    };
    let stride = distances[dimension];
    (is_shift && repeats).then_some(Shift { source, dimension, stride, loops, is_unrolled })
}

/// Which variables each pointer is given its value from.
struct Pointers {
    sources: FxHashMap<VarId, Vec<VarId>>,
}

impl Pointers {
    fn new(program: &Program) -> Self {
        let mut sources: FxHashMap<VarId, Vec<VarId>> = FxHashMap::default();
        let mut add = |var: VarId, value: ExprId| {
            if matches!(program.types[program[var].ty], Type::Pointer { .. }) {
                sources.entry(var).or_default().extend(program.root_var(value));
            }
        };
        program
            .vars
            .iter()
            .filter_map(|(id, var)| Some((id, var.init?)))
            .for_each(|(var, init)| add(var, init));
        for expr in program.exprs.values() {
            match expr.kind {
                ExprKind::Call { function, ref arguments } => {
                    let pairs = program[function].parameters.iter().zip(arguments);
                    pairs.for_each(|(&parameter, &argument)| add(parameter, argument));
                }
                ExprKind::Assign { target, value } => {
                    program.as_var(target).map_or((), |var| add(var, value))
                }
                _ => {}
            }
        }
        Self { sources }
    }

    /// The variables that `root` may point into, or itself if it is no pointer.
    fn variables_behind(&self, root: VarId) -> Vec<VarId> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![root], FxHashSet::from_iter([root]));
        while let Some(var) = pending.pop() {
            match self.sources.get(&var) {
                Some(sources) => pending.extend(sources.iter().filter(|&&source| seen.insert(source))),
                None => found.push(var),
            }
        }
        found
    }
}
