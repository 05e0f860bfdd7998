//! Rules for the hints on loops, memories and kernels, and for vendor built-ins and macros.

use super::engine::Pass;

pub(super) const TO_XILINX: &[Pass] = &[];
pub(super) const TO_INTEL: &[Pass] = &[];
