//! What a fence orders.

use crate::sema::{ExprId, Program};

/// The flags of `mem_fence`: in the low three bits for loads, and in the next three for stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FenceFlags(pub u8);

impl FenceFlags {
    pub const LOCAL: Self = Self(0b001_001);
    pub const GLOBAL: Self = Self(0b010_010);
    pub const CHANNELS: Self = Self(0b100_100);
    pub const ALL: Self = Self(0b111_111);

    /// Those of a call with the argument `flags`.
    pub fn of(program: &Program, call: ExprId, flags: u64) -> Self {
        let flags = flags as u8 & 0b111;
        Self(match program.unit.text(program[call].tokens.first) {
            "read_mem_fence" => flags,
            "write_mem_fence" => flags << 3,
            _ => flags | flags << 3,
        })
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn contains(self, other: Self) -> bool {
        other.within(self) == other
    }
}
