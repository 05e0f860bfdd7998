//! What a port is written for, and the limits of each target.

use std::ops::RangeInclusive;

use super::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    Intel,
    /// Vitis, in OpenCL C.
    Vitis,
    Sdaccel,
    /// Vitis, in HLS C++.
    VitisCpp,
}

impl Target {
    pub const XILINX: [Target; 3] = [Target::Vitis, Target::Sdaccel, Target::VitisCpp];
    /// Xilinx's back end refuses a complete partition into more pieces than this.
    pub const PARTITION_LIMIT: u64 = 1024;
    /// Xilinx takes a larger required work-group only together with `xcl_max_work_group_size`.
    pub const GROUP_LIMIT: u64 = 4096;
    /// A Xilinx pipe's depth is a power of two in this range.
    pub const PIPE_DEPTHS: RangeInclusive<u64> = 16..=32768;
    /// In bits.
    pub const WIDEST_STREAM: u64 = 4096;
    pub const WIDEST_MEMORY_PORT: u64 = 1024;

    /// The least depth of a pipe that holds `items`.
    pub fn pipe_depth(items: u64) -> u64 {
        items.max(*Target::PIPE_DEPTHS.start()).checked_next_power_of_two().unwrap_or(items)
    }

    pub fn dialect(self) -> Dialect {
        if self == Target::Intel { Dialect::Intel } else { Dialect::Xilinx }
    }

    /// As `--target` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Target::Intel => "intel",
            Target::Vitis => "vitis",
            Target::Sdaccel => "sdaccel",
            Target::VitisCpp => "vitis-cpp",
        }
    }

    pub fn has_non_blocking_calls(self) -> bool {
        self != Target::Vitis
    }
}
