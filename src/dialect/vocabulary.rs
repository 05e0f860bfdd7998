//! The names that belong to one vendor alone.

use super::Dialect::{self, Intel, Xilinx};
use crate::preprocess::{Symbols, Token, TokenKind};
use crate::sema::{Annotation, Syntax};

/// The vendor of an attribute. Standard ones, such as `opencl_unroll_hint`, have none.
pub fn attribute(name: &str) -> Option<Dialect> {
    match name.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")).unwrap_or(name) {
        "task"
        | "max_global_work_dim"
        | "autorun"
        | "num_compute_units"
        | "num_simd_work_items"
        | "num_vector_lanes"
        | "num_share_resources"
        | "max_share_resources"
        | "max_unroll_loops"
        | "max_work_group_size"
        | "uses_global_work_offset"
        | "scheduler_target_fmax_mhz"
        | "stall_free"
        | "use_stall_enable_clusters"
        | "stall_enable"
        | "cluster"
        | "register"
        | "memory"
        | "numbanks"
        | "bankwidth"
        | "bank_bits"
        | "singlepump"
        | "doublepump"
        | "numreadports"
        | "numwriteports"
        | "numports_readonly_writeonly"
        | "max_replicates"
        | "private_copies"
        | "max_concurrency"
        | "simple_dual_port"
        | "simple_dual_port_memory"
        | "merge"
        | "force_pow2_depth"
        | "local_mem_size"
        | "buffer_location"
        | "depth"
        | "io"
        | "blocking"
        | "intel_host_accessible"
        | "__ap_int" => Some(Intel),
        "bitwidth" => Some(Xilinx),
        other => other.starts_with("xcl_").then_some(Xilinx),
    }
}

/// The vendor of a pragma. Xilinx parses `unroll` too, but does not read it as Intel does.
pub fn pragma(name: &str) -> Option<Dialect> {
    match name {
        "unroll"
        | "nounroll"
        | "ivdep"
        | "ii"
        | "loop_coalesce"
        | "max_concurrency"
        | "max_interleaving"
        | "speculated_iterations"
        | "disable_loop_pipelining"
        | "nofusion"
        | "loop_fuse"
        | "ii_at_most"
        | "ii_at_least"
        | "min_ii_at_target_fmax"
        | "force_hyperopt"
        | "force_no_hyperopt" => Some(Intel),
        "HLS" => Some(Xilinx),
        _ => None,
    }
}

/// Whether both vendors' compilers take a pragma, so that it does not tell the dialect.
pub fn is_shared_pragma(text: &str) -> bool {
    matches!(crate::source::text::words(text.as_bytes()).next(), Some("unroll" | "nounroll"))
}

pub fn is_pragma_for_loops(name: &str) -> bool {
    pragma(name) == Some(Intel) && name != "loop_fuse"
}

/// Whether a hint means something only before a loop.
pub fn is_for_loops(hint: &Annotation) -> bool {
    match hint.syntax {
        Syntax::Pragma(_) => is_pragma_for_loops(&hint.name),
        Syntax::Attribute { .. } => matches!(
            &*hint.name,
            "opencl_unroll_hint"
                | "xcl_pipeline_loop"
                | "xcl_flatten_loop"
                | "xcl_loop_tripcount"
                | "xcl_dependence"
        ),
    }
}

/// The vendor of a built-in function, macro or extension.
pub fn identifier(name: &str) -> Option<Dialect> {
    match name {
        "get_compute_id"
        | "CLK_CHANNEL_MEM_FENCE"
        | "cl_intel_channels"
        | "cl_altera_channels"
        | "cl_intel_fpga_host_pipe"
        | "__fpga_reg"
        | "__builtin_fpga_reg"
        | "__pipelined_load"
        | "__prefetching_load"
        | "__burst_coalesced_load"
        | "__burst_coalesced_cached_load"
        | "__pipelined_store"
        | "__burst_coalesced_store"
        | "read_channel_intel"
        | "read_channel_altera"
        | "write_channel_intel"
        | "write_channel_altera"
        | "read_channel_nb_intel"
        | "read_channel_nb_altera"
        | "write_channel_nb_intel"
        | "write_channel_nb_altera" => Some(Intel),
        "read_pipe_block" | "write_pipe_block" => Some(Xilinx),
        _ => None,
    }
}

/// The vendor whose compiler defines this macro to identify itself or its board.
pub fn identifying_macro(name: &str) -> Option<Dialect> {
    match name {
        "INTELFPGA_CL" | "ALTERA_CL" => Some(Intel),
        "__xilinx__" | "__FPGA__" | "__FPGA64__" | "__SYNTHESIS__" => Some(Xilinx),
        _ => name.starts_with("AOCL_BOARD_").then_some(Intel),
    }
}

/// The vendor constructs among the tokens of a file as written, in every branch and macro body.
pub fn constructs<'a>(
    tokens: &'a [Token],
    symbols: &'a Symbols,
) -> impl Iterator<Item = (&'a Token, Dialect)> {
    let text = move |at: usize| tokens.get(at).map_or("", |token| &symbols[token.symbol]);
    // The depth of parentheses since `__attribute__`, while inside one.
    let mut attribute_depth = None;
    tokens.iter().enumerate().filter_map(move |(at, token)| {
        let before = |steps: usize| at.checked_sub(steps).map_or("", text);
        attribute_depth = match (text(at), attribute_depth) {
            ("__attribute__" | "__attribute", _) => Some(0),
            ("(", Some(depth)) => Some(depth + 1),
            (")", Some(depth)) => Some(depth - 1).filter(|&depth| depth > 0),
            (_, depth) => depth.filter(|&depth| depth > 0),
        };
        let declares =
            || tokens.get(at + 1).is_some_and(|next| next.kind == TokenKind::Identifier && !next.starts_line);
        let vendor = match (token.kind, text(at)) {
            (TokenKind::String, string) if before(2) == "_Pragma" => pragma(
                string
                    .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                    .find(|word| !word.is_empty())?,
            ),
            (TokenKind::Identifier, name) if attribute_depth == Some(2) => attribute(name),
            (TokenKind::Identifier, name) if (before(2), before(1)) == ("#", "pragma") => pragma(name),
            (TokenKind::Identifier, "channel") if declares() && !text(at + 1).starts_with("__attribute") => {
                Some(Intel)
            }
            (TokenKind::Identifier, name) => identifier(name),
            _ => None,
        };
        Some((token, vendor?))
    })
}
