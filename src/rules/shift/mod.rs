//! Rules for shift registers and line buffers.

mod line_buffer;
mod linear;
mod partition;
mod recognize;

pub use line_buffer::{LINE_BUFFER_RULE, is_delay_line_of};
pub use recognize::{Shift, ShiftRegister, shift_registers};

use super::engine::{Pass, Reads};

/// What a shift register becomes on Xilinx.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Style {
    /// A line buffer if it is above the partition limit or has 16 kbit between its taps, else registers
    #[default]
    Auto,
    /// Registers, whatever its length
    Partition,
    /// A line buffer wherever there is a gap between its taps
    LineBuffer,
}

pub(crate) const TO_XILINX: &[Pass] = &[
    Pass { reads: Reads::Source, rules: &[&line_buffer::RULE] },
    Pass { reads: Reads::Source, rules: &[&partition::RULE] },
];
pub(super) const TO_INTEL: &[Pass] = &[Pass { reads: Reads::Target, rules: &[&line_buffer::RULE] }];
