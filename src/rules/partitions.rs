//! The partitions that let the unrolled copies in each pipeline reach an array in one cycle.
//!
//! Intel's compiler banks a memory by itself. A RAM on Xilinx has two ports, unless a hint divides it.

use std::collections::{BTreeMap, BTreeSet};

use crate::dialect::{Amount, Design, Dialect, Hint, Split, SplitKind, Unroll};
use crate::facts::{Access, LoopId, Poly, Trace, iteration_among};
use crate::sema::{FunctionId, Scope, Space, VarId};

const RAM_PORTS: usize = 2;
/// The copies of one access that are looked at.
const MOST_COPIES: u64 = 4096;
/// A partition may have this many pieces for each that one cycle uses.
const MOST_WASTE: u64 = 4;

/// The indexes that one cycle uses in one dimension: constants, by the rest of the sum that they are added to.
#[derive(Default)]
struct Indexes {
    by_base: BTreeMap<Poly, BTreeSet<i64>>,
    /// What each moves by from one cycle to the next, where that is a constant.
    steps: BTreeSet<Option<i64>>,
}

#[derive(Default)]
struct Demand {
    accesses: usize,
    dimensions: Vec<Indexes>,
}

/// A way to divide one dimension. The better one compares as greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Division {
    pieces: u64,
    is_cyclic: bool,
}

/// For each array that needs any, its partitions, the finest first. None has more than `limit` pieces in all.
pub fn needed(design: &Design, limit: u64) -> BTreeMap<VarId, Vec<Split>> {
    let mut best = BTreeMap::<VarId, BTreeMap<usize, Division>>::new();
    for (kernel, _) in design.kernels().filter(|_| design.dialect == Dialect::Intel) {
        for ((array, _), demand) in
            demands(design, kernel).into_iter().filter(|(_, it)| it.accesses > RAM_PORTS)
        {
            for (axis, (indexes, extent)) in demand.dimensions.iter().zip(extents(design, array)).enumerate()
            {
                if let Some(division) = indexes.division(extent).filter(|_| !is_divided(design, array, axis))
                {
                    let own = best.entry(array).or_default().entry(axis).or_insert(division);
                    *own = division.max(*own);
                }
            }
        }
    }
    let splits = |(array, divisions): (VarId, BTreeMap<usize, Division>)| {
        let (mut divisions, mut all) = (Vec::from_iter(divisions), 1u64);
        divisions.sort_by_key(|&(_, division)| std::cmp::Reverse(division));
        divisions.retain(|(_, it)| {
            all.saturating_mul(it.pieces) <= limit && {
                all *= it.pieces;
                true
            }
        });
        let split = |(axis, Division { pieces, is_cyclic }): (usize, _)| {
            let kind = match (pieces == extents(design, array)[axis], is_cyclic) {
                (true, _) => SplitKind::Complete,
                (_, true) => SplitKind::Cyclic(spelled(design, array, pieces)),
                (_, false) => SplitKind::Block(spelled(design, array, pieces)),
            };
            Split { kind, dimension: (axis as i64 + 1).into() }
        };
        (!divisions.is_empty()).then(|| (array, divisions.into_iter().map(split).collect()))
    };
    best.into_iter().filter_map(splits).collect()
}

/// What a finding says of such a partition.
pub fn reason(array: &str) -> String {
    format!("`{array}` is partitioned: a pipeline needs more than two ports of it, which Intel's banks give")
}

/// The first extent of a `__local` argument is not known, and counts as endless.
fn extents(design: &Design, array: VarId) -> Vec<u64> {
    let row = design.types.pointee(design[array].ty);
    row.map(|_| u64::MAX)
        .into_iter()
        .chain(design.types.dimensions(row.unwrap_or(design[array].ty)).1)
        .collect()
}

/// Whether a hint has said how to divide this dimension, or the array has no need of it.
fn is_divided(design: &Design, array: VarId, axis: usize) -> bool {
    let hints = design[array]
        .annotations
        .iter()
        .filter_map(|&id| design.hint(id).or_else(|| design.xilinx_attribute(id)));
    let splits = hints.filter_map(|hint| match hint {
        Hint::Partition(split) | Hint::Reshape(split) => Some(split),
        Hint::Banks(_) | Hint::BankWidth(_) | Hint::BankBits(_) => {
            Some(crate::dialect::partition_for_banks(design, array)?.hints)
        }
        _ => None,
    });
    let is_shifted = design.facts().shift_registers().iter().any(|it| it.array == array);
    is_shifted
        || design.facts().is_register(array)
        || splits.into_iter().any(|it| it.dimension.value.is_none_or(|it| it == 0 || it == axis as i64 + 1))
}

/// What each pipeline of a kernel asks of each array. None stands for the work-items' own pipeline.
fn demands(design: &Design, kernel: FunctionId) -> BTreeMap<(VarId, Option<LoopId>), Demand> {
    let (facts, trace, mut all) =
        (design.facts(), design.facts().trace(kernel), BTreeMap::<_, Demand>::new());
    let is_ram = |&var: &VarId| match design[var].scope {
        Scope::Block(_) => !design[var].is_const && !design[var].is_static && !design[var].is_volatile,
        _ => facts.space(var) == Space::Local,
    };
    for access in trace.accesses.values().filter(|it| it.space != Space::Global) {
        let Some((array, subscripts)) = access.object.filter(is_ram).zip(access.subscripts.as_ref()) else {
            continue;
        };
        let pipeline = trace.loops_around(access.region).find(|&id| !trace.loops[id].is_unrolled);
        let is_pipelined = match pipeline {
            Some(id) => !facts.holds_rolled_loop(trace.loops[id].stmt),
            None => !design.kernel_shape(kernel).is_single_work_item,
        };
        let rank = extents(design, array).len();
        let Some(copies) =
            copies(trace, access, pipeline).filter(|_| is_pipelined && subscripts.len() >= rank)
        else {
            continue;
        };
        let demand = all.entry((array, pipeline)).or_default();
        demand.accesses += copies.len();
        demand.dimensions.resize_with(rank, Indexes::default);
        for (indexes, subscript) in demand.dimensions.iter_mut().zip(subscripts) {
            indexes.add(trace, subscript, &copies, pipeline);
        }
    }
    all
}

/// The iterations of the loops around an access that run in one cycle of `pipeline`.
fn copies(trace: &Trace, access: &Access, pipeline: Option<LoopId>) -> Option<Vec<Vec<(LoopId, i64)>>> {
    let unrolled = trace.loops_around(access.region).take_while(|&id| Some(id) != pipeline);
    unrolled.chain(pipeline).try_fold(vec![Vec::new()], |outer: Vec<Vec<_>>, id| {
        let width = trace.width(id).max(1);
        let each =
            |copy: &Vec<_>| Vec::from_iter((0..width as i64).map(|at| [&copy[..], &[(id, at)]].concat()));
        (width.saturating_mul(outer.len() as u64) <= MOST_COPIES)
            .then(|| outer.iter().flat_map(each).collect())
    })
}

impl Indexes {
    fn add(
        &mut self,
        trace: &Trace,
        subscript: &Poly,
        copies: &[Vec<(LoopId, i64)>],
        pipeline: Option<LoopId>,
    ) {
        let is_copied = |atoms: &[crate::facts::Atom]| {
            let term = atoms.iter().fold(Poly::from(1), |all, atom| &all * &Poly::from(atom.clone()));
            term.value(&|atom| iteration_among(&copies[0], atom)).is_some()
        };
        let (own, rest) = (
            subscript.filtered(|atoms, _| is_copied(atoms)),
            subscript.filtered(|atoms, _| !is_copied(atoms)),
        );
        let step = pipeline.map_or(Some(0), |id| {
            trace.stride(subscript, id)?.constant()?.checked_mul(trace.width(id) as i64)
        });
        // Indexes that move at different speeds meet in any bank.
        let base = &rest + &(&Poly::from(crate::facts::Atom::Symbol("cycle")) * step.unwrap_or(1));
        self.steps.insert(step);
        let constants = copies.iter().filter_map(|copy| own.value(&|atom| iteration_among(copy, atom)));
        self.by_base.entry(base).or_default().extend(constants);
    }

    /// The fewest pieces in which the indexes of one cycle do not meet.
    fn division(&self, extent: u64) -> Option<Division> {
        let widest =
            self.by_base.values().max_by_key(|it| it.len()).filter(|it| it.len() > 1 && extent > 1)?;
        let (count, first) = (widest.len() as u64, *widest.first()?);
        let most = count * MOST_WASTE;
        let parts = |pieces: u64| {
            let banks = |all: &BTreeSet<i64>| {
                BTreeSet::from_iter(all.iter().map(|it| it.rem_euclid(pieces as i64))).len()
            };
            banks(widest) == widest.len()
        };
        // With another number than a power of two, only a copy that stays in its bank needs no divider.
        let stays = self.steps.iter().all(|step| step.is_some_and(|it| it % count as i64 == 0))
            && self.by_base.keys().all(|base| base.divided_by(count as i64).is_some());
        let powers = std::iter::successors(Some(count.next_power_of_two()), |it| Some(it * 2))
            .take_while(|&it| it <= most);
        let cyclic =
            stays.then_some(count).into_iter().chain(powers).map(|it| it.min(extent)).find(|&it| parts(it));
        // The rows of a matrix that is kept in one dimension, with at most two lanes in each.
        let rows = widest.iter().skip(1).take(RAM_PORTS).map(|it| it.abs_diff(first)).filter(|&row| row > 2);
        let mut rows = rows.filter(|&row| extent.is_multiple_of(row) && extent / row <= most);
        let is_even = |&row: &u64| widest.iter().all(|it| it.abs_diff(first) % row < RAM_PORTS as u64);
        let block = rows.find(is_even).map(|row| extent / row);
        cyclic
            .map(|pieces| Division { pieces, is_cyclic: true })
            .or(block.map(|pieces| Division { pieces, is_cyclic: false }))
    }
}

/// The macro of a partial unroll that has this value and is known where the array is declared, or else the number.
fn spelled(design: &Design, array: VarId, pieces: u64) -> Amount {
    let (unit, declared) = (&design.unit, design.unit.use_site(design[array].name_token));
    let is_known = |it: &Amount| {
        let defined = unit.macro_named(&it.text).map(|id| unit.macros[id].directive);
        it.value == Some(pieces as i64)
            && defined.is_some_and(|at| at.file != declared.file || at.end <= declared.start)
    };
    let uses = design.facts().uses(array).iter().filter_map(|&used| design.stmt_of(used));
    let mut factors =
        uses.flat_map(|stmt| design.ancestors(stmt)).filter_map(|it| match design.unroll(it)? {
            Unroll::By(factor) => Some(factor),
            _ => None,
        });
    factors.find(is_known).unwrap_or((pieces as i64).into())
}
