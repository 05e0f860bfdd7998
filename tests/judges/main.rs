//! Holds hlsport against outside judges: PoCL, Intel's FPGA emulator and clang.
//!
//! `cargo test` leaves this suite out. See docs/judges.md for how to install the judges and run it.

mod arbitrary_precision;
mod bursts;
mod corpus;
mod expressions;
mod generated_host;
mod host;
mod html_report;
mod opencl;
mod pipes;
mod portable;
mod ported_hosts;
mod preprocessor;
#[path = "../corpus/support.rs"]
mod support;
mod tolerance;
mod vitis_cpp;
mod way_back;
