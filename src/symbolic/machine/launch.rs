//! What the two kernels have in common: one unknown launch, and the memory that others can see.

use rustc_hash::FxHashMap;

use crate::dialect::Dialect;
use crate::dialect::signature::WorkSize;
use crate::ir::{FenceFlags, Op, Reg};
use crate::symbolic::Pair;
use crate::symbolic::term::{Range, Term, Terms};

/// Intel's compiler takes far fewer work-items in a group with barriers, unless the kernel declares more.
const INTEL_GROUP_LIMIT: i64 = 1024;
const MOST_ITEMS: i64 = u32::MAX as i64;

/// What makes a piece of memory the same on both sides.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RegionName {
    Argument(usize),
    /// With the number of earlier variables of that name.
    Variable(String, usize),
    /// With the number of earlier ones that have these contents and this name.
    Table(Term, Option<String>, usize),
    /// One that has no counterpart.
    Own(usize),
}

pub struct Region {
    pub address: Term,
    /// What reads beyond its bounds give.
    pub beyond: Term,
}

/// Memory that other work-items, other kernels or the host can see.
pub struct SharedMemory {
    pub initial: Term,
    /// False for local memory, which ends with its group.
    pub is_result: bool,
}

/// How a region lies in shared memory.
#[derive(Clone, Copy)]
pub struct Sharing {
    pub slot: usize,
    /// The size of its smallest scalar.
    pub grain: u8,
    /// Whether other buffers may overlap it, so that it lies at its address and not at 0.
    pub may_overlap: bool,
    /// None for an argument.
    pub size: Option<u64>,
    /// Its contents when the program is loaded, if it is a static variable.
    pub contents: Option<Term>,
    pub is_local: bool,
}

/// One axis of the NDRange, and where the work-item lies on it.
#[derive(Clone, Copy)]
pub struct Axis {
    pub local_id: Term,
    pub local_size: Term,
    pub group_id: Term,
    pub group_count: Term,
    /// The global ID without the offset.
    pub position: Term,
    pub global_size: Term,
    pub offset: Term,
}

impl Axis {
    const UNUSED: Axis = Axis {
        local_id: Term::ZERO,
        local_size: Term::ONE,
        group_id: Term::ZERO,
        group_count: Term::ONE,
        position: Term::ZERO,
        global_size: Term::ONE,
        offset: Term::ZERO,
    };
}

pub struct Launch {
    numbers: FxHashMap<RegionName, u32>,
    pub regions: Vec<Region>,
    /// The memory in each slot from 1 on.
    pub shared: Vec<SharedMemory>,
    pub sharings: FxHashMap<u32, Sharing>,
    /// The bytes of each argument of the original, or what its buffer holds.
    pub arguments: Vec<Term>,
    pub axes: [Axis; 3],
    pub dimensions: Term,
    pub largest_group: u64,
    /// Whether it is one plain case, as a search for inputs needs: no buffers overlap, and all runs as written.
    pub is_plain: bool,
    /// Whether each access to shared memory is an event, since their order can matter to others.
    pub orders_accesses: bool,
    /// Whether the role is also told of each access to a private array at a position that varies.
    pub reports_private_accesses: bool,
    /// The private regions of which it is told every access.
    pub watched: Vec<u32>,
    /// The fences that are events.
    pub fences: FenceFlags,
    /// What holds for every launch.
    pub facts: Vec<Term>,
}

impl Launch {
    /// The first work-item of one group, as if it ran alone.
    pub fn first_item(terms: &mut Terms, pair: &Pair) -> Self {
        let mut launch = Self { is_plain: true, dimensions: Term::ONE, ..Self::task(terms, pair) };
        for (axis, size) in
            launch.axes.iter_mut().zip(pair.original.kernel.shape.required_group_size.unwrap_or([1; 3]))
        {
            [axis.local_size, axis.global_size] = [terms.constant(size); 2];
        }
        launch
    }

    fn task(terms: &mut Terms, pair: &Pair) -> Self {
        let (numbers, regions, shared, sharings, facts) = Default::default();
        let arguments = pair.original.kernel.parameters.iter().map(|_| terms.array()).collect();
        let (axes, dimensions) = ([Axis::UNUSED; 3], terms.variable(Range { low: 1, high: 3 }));
        Self {
            numbers,
            regions,
            shared,
            sharings,
            arguments,
            axes,
            dimensions,
            largest_group: 1,
            is_plain: false,
            orders_accesses: false,
            reports_private_accesses: false,
            watched: Vec::new(),
            fences: pair.fences,
            facts,
        }
    }

    /// Any launch that the original allows, as any one of its work-items sees it. With `is_flat`, nothing
    /// ties the work-item's position to its group.
    pub fn any(terms: &mut Terms, pair: &Pair, is_flat: bool) -> Self {
        let (mut launch, original) = (Self::task(terms, pair), pair.original);
        let shape = original.kernel.shape;
        if shape.is_single_work_item {
            return launch;
        }
        let has_barriers = original.kernel.code.iter().any(|instruction| instruction.op == Op::Barrier);
        let limit = match shape.required_group_size.or(shape.max_group_size) {
            Some(sizes) => sizes.into_iter().fold(1, u64::saturating_mul).min(MOST_ITEMS as u64) as i64,
            None if has_barriers && !pair.added.is_empty() && original.design.dialect == Dialect::Intel => {
                INTEL_GROUP_LIMIT
            }
            None => MOST_ITEMS,
        };
        // A task is only given the axes that the original asks about, and sizes of 32 bits.
        let needed = WorkSize::of(original.design, original.kernel.function);
        let is_used = |axis: usize| pair.added.is_empty() || needed.contains(&WorkSize::Global(axis));
        let most = if pair.added.is_empty() { i64::MAX } else { MOST_ITEMS };
        for axis in (0..3).filter(|&axis| is_used(axis)) {
            let required = shape.required_group_size.map(|sizes| sizes[axis].min(limit as u64) as i64);
            let sizes = Range { low: required.unwrap_or(1), high: required.unwrap_or(limit) };
            launch.axes[axis] = launch.axis(terms, sizes, most, is_flat);
            if original.design.allows_global_offset(original.kernel.function) {
                launch.axes[axis].offset = terms.variable(Range { low: 0, high: most });
            }
        }
        let (size, bound) = (launch.group_size(terms), terms.constant(limit as u64 + 1));
        launch.facts.push(terms.less(size, bound, false));
        Self { largest_group: limit as u64, ..launch }
    }

    fn axis(&mut self, terms: &mut Terms, local_sizes: Range, most: i64, is_flat: bool) -> Axis {
        let local_size = terms.variable(local_sizes);
        let global_size = terms.variable(Range { low: local_sizes.low, high: most });
        let mut group_count = global_size;
        if local_size != Term::ONE {
            let quotient = terms.quotient(global_size, local_size, false);
            group_count = terms.variable(Range { low: 1, high: most / local_sizes.low });
            terms.define(quotient, group_count);
        }
        let [local_id, group_id] = [local_size, group_count]
            .map(|size| terms.variable(Range { low: 0, high: terms.range(size).high - 1 }));
        let position = if is_flat {
            terms.variable(Range { low: 0, high: most - 1 })
        } else {
            let start = terms.multiply(group_id, local_size);
            terms.add(start, local_id)
        };
        let bounds = [(local_id, local_size), (group_id, group_count), (position, global_size)];
        self.facts.extend(bounds.map(|(id, size)| terms.less(id, size, false)));
        Axis { local_id, local_size, group_id, group_count, position, global_size, offset: Term::ZERO }
    }

    pub fn group_size(&self, terms: &mut Terms) -> Term {
        self.axes.iter().fold(Term::ONE, |size, axis| terms.multiply(size, axis.local_size))
    }

    /// The number of the work-item in its group.
    pub fn item(&self, terms: &mut Terms) -> Term {
        self.axes.iter().rev().fold(Term::ZERO, |outer, axis| {
            let start = terms.multiply(outer, axis.local_size);
            terms.add(start, axis.local_id)
        })
    }

    /// The contents of the registers that every kernel has. A task that stands for a range sees none of it.
    pub fn fixed_registers(&self, terms: &mut Terms, sees_range: bool) -> [Term; Reg::FIXED] {
        let mut registers = [Term::ZERO; Reg::FIXED];
        registers[Reg::DIMENSIONS.index()] = if sees_range { self.dimensions } else { Term::ONE };
        for (number, axis) in if sees_range { self.axes } else { [Axis::UNUSED; 3] }.iter().enumerate() {
            for (first, value) in [
                (Reg::GLOBAL_ID, terms.add(axis.position, axis.offset)),
                (Reg::LOCAL_ID, axis.local_id),
                (Reg::GROUP_ID, axis.group_id),
                (Reg::GLOBAL_SIZE, axis.global_size),
                (Reg::LOCAL_SIZE, axis.local_size),
                (Reg::GROUP_COUNT, axis.group_count),
            ] {
                registers[first.index() + number] = value;
            }
        }
        registers
    }

    pub fn work_size(&self, size: WorkSize) -> Term {
        match size {
            WorkSize::Global(axis) => self.axes[axis].global_size,
            WorkSize::Local(axis) => self.axes[axis].local_size,
            WorkSize::Offset(axis) => self.axes[axis].offset,
            WorkSize::Dimensions => self.dimensions,
        }
    }

    pub fn region(&mut self, terms: &mut Terms, name: RegionName) -> u32 {
        let (fresh, may_be_null) = (self.regions.len() as u32, matches!(name, RegionName::Argument(_)));
        *self.numbers.entry(name).or_insert_with(|| {
            self.regions.push(Region { address: terms.address(fresh, may_be_null), beyond: terms.array() });
            fresh
        })
    }

    /// Gives its slot.
    pub fn add_shared(&mut self, initial: Term, is_result: bool) -> usize {
        self.shared.push(SharedMemory { initial, is_result });
        self.shared.len()
    }
}
