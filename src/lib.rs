//! Ports OpenCL kernels between Intel's and Xilinx's FPGA dialects, and checks each port by running it.
//!
//! [`port()`] ports a program and checks the port, [`compare`] checks any two programs, and [`run()`]
//! runs one on a launch file. None of them writes a file.
//!
//! ```
//! use hlsport::{Flags, Input, Target, check::Outcome};
//!
//! let kernel = "
//!     kernel void triple(global int *data) {
//!         #pragma unroll 4
//!         for (int i = 0; i < 64; i++) data[i] *= 3;
//!     }";
//! let input = Input::from_text("triple.cl", kernel, Flags::default());
//! let port = hlsport::port(&input, &hlsport::port::Options::new(Target::Vitis))?;
//!
//! assert!(String::from_utf8_lossy(&port.files[0].text).contains("opencl_unroll_hint(4)"));
//! assert_eq!(port.verdict.unwrap().outcome, Outcome::Proved);
//! # Ok::<(), hlsport::Diagnostic>(())
//! ```
//!
//! `examples/library.rs` uses all three. What this documentation does not show is internal, and
//! changes without notice.
//!
//! Results and enums gain fields and variants, and are `non_exhaustive`. Settings gain fields too: start
//! from their `new` or `default`, as in `check::Options { seed: 7, ..Default::default() }`.

pub mod check;
pub mod finding;
pub mod launch;
pub mod port;
pub mod run;

mod interrupt;
mod symbolic;

pub use dialect::{Design, Dialect, Input, Target};
pub use port::{compare, port};
pub use preprocess::Flags;
pub use run::run;
pub use source::{Diagnostic, Level, Place};

// Public only for the binary, the tests and the benchmarks.
#[doc(hidden)]
pub mod analyze;
#[doc(hidden)]
pub mod arena;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod cpp;
#[doc(hidden)]
pub mod dialect;
#[doc(hidden)]
pub mod edit;
#[doc(hidden)]
pub mod estimate;
#[doc(hidden)]
pub mod facts;
#[doc(hidden)]
pub mod from_cpp;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod interp;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod migrate;
#[doc(hidden)]
pub mod preprocess;
#[doc(hidden)]
pub mod random;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod sema;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod tune;
#[doc(hidden)]
pub mod write;

mod threads;
