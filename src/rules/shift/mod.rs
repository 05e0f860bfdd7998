//! Rules for shift registers and line buffers.

use super::engine::Pass;

pub(super) const TO_XILINX: &[Pass] = &[];
pub(super) const TO_INTEL: &[Pass] = &[];
