//! Ports OpenCL kernels between Intel's and Xilinx's FPGA dialects, and checks each port by running it.

pub mod analyze;
pub mod arena;
pub mod check;
pub mod cli;
pub mod cpp;
pub mod dialect;
pub mod finding;
pub mod host;
pub mod interp;
pub mod ir;
pub mod launch;
pub mod limits;
pub mod migrate;
pub mod port;
pub mod preprocess;
pub mod random;
pub mod report;
pub mod rules;
pub mod run;
pub mod sema;
pub mod source;
pub mod syntax;
pub mod tune;
