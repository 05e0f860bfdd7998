//! Limits on input, each far above what real kernels need.

/// Bytes in one source file.
pub const FILE_BYTES: u64 = 64 << 20;
/// Nested `#include`s.
pub const INCLUDE_DEPTH: usize = 200;
/// Tokens that preprocessing may handle for one program, macro expansions included.
pub const TOKENS: usize = 16_000_000;
/// The same for one macro call, with all that it calls. This stops a runaway macro while it is still small.
pub const CALL_TOKENS: usize = 2_000_000;
/// Open brackets, and macro calls inside the arguments of macro calls.
pub const NESTING: usize = 1_000;

/// Runs one level of a recursive walk. A long sum or `else if` chain makes a very deep tree,
/// so the stack grows on demand.
pub fn deep<R>(walk: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 << 10, 4 << 20, walk)
}
