//! The two vendors' dialects, and one vendor-neutral model of their hardware hints.

mod banks;
mod channel_order;
mod design;
pub mod graph;
mod hint;
pub mod hls;
mod intel;
mod language;
pub mod link;
mod other_files;
pub mod pipe_models;
pub mod placement;
pub mod platform;
pub mod signature;
mod spelling;
mod target;
mod undefined;
mod validate;
pub mod vocabulary;
mod xilinx;

pub use crate::sema::Language;
pub use banks::{Banking, banks_for, partition_for_banks};
pub use design::{Design, Input, KernelShape};
pub use hint::{Amount, Dependence, Hint, Split, SplitKind, Unroll};
pub(crate) use language::language_by_name;
pub use spelling::{Spelling, pragma_site};
pub use target::Target;
pub(crate) use validate::shapes::{
    cast_between_classes, holds_pointer, needs_plain_word, unfit_for_memory_port,
};
pub use validate::{Violation, validate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    Intel,
    Xilinx,
}

impl Dialect {
    pub fn other(self) -> Dialect {
        match self {
            Dialect::Intel => Dialect::Xilinx,
            Dialect::Xilinx => Dialect::Intel,
        }
    }

    /// The rest of the line on which that text defines the macro `name`.
    pub fn predefinition(self, name: &str) -> Option<&'static str> {
        let (all, head) = (self.predefined(), format!("#define {name}"));
        let mut rests =
            all.match_indices(&head).filter_map(|(at, _)| all[at + head.len()..].split('\n').next());
        rests.find(|rest| !rest.starts_with(|next: char| next.is_ascii_alphanumeric() || next == '_'))
    }

    /// The source text that the vendor's compiler reads first.
    pub fn predefined(self) -> &'static str {
        match self {
            Dialect::Intel => concat!(
                include_str!("predefined.h"),
                "#define INTELFPGA_CL 191\n#define ALTERA_CL 191\n",
                "#define cl_intel_channels 1\n#define cl_altera_channels 1\n#define CLK_CHANNEL_MEM_FENCE 4\n",
            ),
            Dialect::Xilinx => concat!(
                include_str!("predefined.h"),
                "#define __xilinx__ 1\n#define __FPGA__ 1\n#define __FPGA64__ 1\n#define __SYNTHESIS__ 1\n",
            ),
        }
    }

    /// Finds the headers that ship with the vendor's compiler.
    fn header(self) -> fn(&str) -> Option<String> {
        match self {
            Dialect::Intel => intel::header,
            Dialect::Xilinx => xilinx::header,
        }
    }
}

impl std::fmt::Display for Dialect {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, out)
    }
}

impl Hint {
    /// None if the dialect cannot say it.
    pub fn write(&self, dialect: Dialect) -> Option<Spelling> {
        match dialect {
            Dialect::Intel => intel::write(self),
            Dialect::Xilinx => xilinx::write(self),
        }
    }
}
