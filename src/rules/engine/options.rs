//! What a caller can ask of the rules.

use crate::dialect::Target;
use crate::dialect::pipe_models::PipeSizes;
use crate::dialect::placement::Placement;
use crate::sema::{StmtId, VarId};

#[derive(Clone, Debug)]
pub struct Options {
    pub target: Target,
    pub shift_register: ShiftStyle,
    /// The most elements of an array that a rule may partition completely by its own choice.
    pub partition_limit: u64,
    /// Going to Intel, turn Xilinx's target for an initiation interval into a requirement.
    pub require_ii: bool,
    /// Keep the shape of the original in a port to C++, with no rewrite for speed.
    pub literal: bool,
    /// Let a port to C++ split a floating-point sum into parts, which changes how it is rounded.
    pub reorder_sums: bool,
    /// The most bytes of arrays and FIFOs that rewrites for speed may add to a kernel.
    pub on_chip_budget: u64,
    /// The largest factor by which a port to C++ may multiply an NDRange kernel's hardware to keep its speed.
    pub widen_limit: u64,
    /// The card, and the banks of memory that arguments point into.
    pub placement: Placement,
    #[doc(hidden)]
    pub tuning: Tuning,
}

impl Options {
    /// A mebibyte, which is 228 block RAMs of 36 kbit.
    pub const ON_CHIP_BUDGET: u64 = 1 << 20;
    pub const WIDEN_LIMIT: u64 = 16;

    pub fn new(target: Target) -> Self {
        Self {
            target,
            shift_register: Default::default(),
            partition_limit: Target::PARTITION_LIMIT,
            require_ii: false,
            literal: false,
            reorder_sums: false,
            on_chip_budget: Self::ON_CHIP_BUDGET,
            widen_limit: Self::WIDEN_LIMIT,
            placement: Default::default(),
            tuning: Default::default(),
        }
    }
}

/// What a shift register becomes on Xilinx.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum ShiftStyle {
    /// A line buffer if it is above the partition limit or has 16 kbit between its taps, else registers
    #[default]
    Auto,
    /// Registers, whatever its length
    Partition,
    /// A line buffer wherever there is a gap between its taps
    LineBuffer,
}

/// What to change. Handles are those of the design that is tuned.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    pub reuse_loads: bool,
    pub pipelined_loads: bool,
    /// With these, `sdf` and `bsp` pipes become channels.
    pub pipe_sizes: Option<PipeSizes>,
    pub depths: Vec<(VarId, u64)>,
    /// 0 unrolls a loop fully, and partitions an array completely.
    pub unrolls: Vec<(StmtId, u64)>,
    pub partitions: Vec<(VarId, u64)>,
    /// Whether ports are spread over the banks of the usual card if none is named.
    pub spreads_ports: bool,
    /// The rewrites for speed that are not to be made.
    pub declined: super::Rewrites,
    /// By the names of kernels.
    pub widths: std::collections::BTreeMap<String, Widths>,
}

/// How many times a kernel's hardware is doubled, beyond its own lanes and compute units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Widths {
    /// The lanes of the loops over work-items that reach global memory, and those of the others.
    pub memory_lanes: u32,
    pub other_lanes: u32,
    /// The work-groups that run side by side.
    pub groups: u32,
}

impl Widths {
    /// The most copies that it makes of any loop's body.
    pub fn factor(self) -> u64 {
        2u64.saturating_pow(self.memory_lanes.max(self.other_lanes + self.groups))
    }
}
