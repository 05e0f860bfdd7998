//! Rules for channels, pipes and autorun kernels.

use super::engine::Pass;

pub(super) const TO_XILINX: &[Pass] = &[];
pub(super) const TO_INTEL: &[Pass] = &[];
