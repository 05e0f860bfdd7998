//! Rules for shift registers and line buffers.

mod line_buffer;
mod partition;

pub use line_buffer::{LINE_BUFFER_RULE, is_delay_line_of};

use super::engine::{Pass, Reads};

pub(crate) const TO_XILINX: &[Pass] =
    &[Pass::once(Reads::Source, &[&line_buffer::RULE]), Pass::once(Reads::Source, &[&partition::RULE])];
pub(super) const TO_INTEL: &[Pass] = &[Pass::once(Reads::Target, &[&line_buffer::RULE])];
