//! `#pragma HLS`, as one type that is read from a program and written into one.

mod read;
pub mod regions;
mod write;

use super::{Amount, Dependence, Hint, Split, Unroll};

/// The words of the pragmas that take a number from the user.
const KEYWORDS: &str = "array array_partition array_reshape avg block class complete cyclic dependence dependent \
    dim direction distance enable_flush factor ii inter intra loop_tripcount max min object off pipeline pointer \
    raw region rewind skip_exit_check style type unroll variable war waw";

/// Whether Vitis may leave a macro of this name unexpanded in a pragma.
pub fn is_pragma_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(name))
}

/// Displays as what follows `#pragma HLS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pragma {
    Unroll {
        factor: Unroll,
        /// Whether the loop's condition is only tested before each group of copies.
        skip_exit_check: bool,
    },
    Pipeline {
        interval: Option<Amount>,
        style: Option<PipelineStyle>,
        rewind: bool,
    },
    PipelineOff,
    Flatten(bool),
    TripCount {
        min: Option<Amount>,
        max: Option<Amount>,
        average: Option<Amount>,
    },
    Dependence(Dependence),
    Dataflow,
    Inline(Inlining),
    Partition {
        variable: String,
        split: Split,
    },
    Reshape {
        variable: String,
        split: Split,
    },
    Stream {
        variable: String,
        depth: Option<Amount>,
    },
    /// Also the older `resource` with a core that is a memory. The words are in lower case.
    BindStorage {
        variable: String,
        /// Such as `ram_2p`.
        kind: Option<String>,
        /// Such as `bram`.
        implementation: Option<String>,
        latency: Option<Amount>,
    },
    Interface(Interface),
    /// These ports point into one buffer, `distance` elements apart.
    Alias {
        ports: Vec<String>,
        distance: Option<Amount>,
    },
    /// Any other directive, such as `bind_op` or `cache`, or one that lacks an option which it
    /// needs. The name and the keys are in lower case, and a bare word has no value.
    Other {
        name: String,
        options: Vec<(String, Option<Amount>)>,
    },
}

/// Defines an enum whose values each stand for one word.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* }

        impl $name {
            fn named(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str(match self { $(Self::$variant => $word,)* })
            }
        }
    };
}

keywords! {
    /// What a pipeline does when it has no input.
    PipelineStyle { Stalling = "stp", Flushable = "flp", FreeRunning = "frp", }
}

keywords! {
    /// The protocol of a port.
    Mode {
        MAxi = "m_axi", SAxiLite = "s_axilite", Axis = "axis", Fifo = "ap_fifo", Memory = "ap_memory", Bram = "bram",
        Plain = "ap_none", Stable = "ap_stable", Valid = "ap_vld", OutputValid = "ap_ovld", Acknowledge = "ap_ack",
        Handshake = "ap_hs", ControlNone = "ap_ctrl_none", ControlHandshake = "ap_ctrl_hs",
        ControlChain = "ap_ctrl_chain",
    }
}

keywords! {
    /// The settings of a port that are numbers.
    PortOption {
        Depth = "depth", Latency = "latency", MaxWidenBitwidth = "max_widen_bitwidth",
        MaxReadBurstLength = "max_read_burst_length", MaxWriteBurstLength = "max_write_burst_length",
        NumReadOutstanding = "num_read_outstanding", NumWriteOutstanding = "num_write_outstanding",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    On,
    Off,
    Recursive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub mode: Mode,
    /// A parameter, or `return` for the kernel's control. None sets the defaults of a bundle.
    pub port: Option<String>,
    pub bundle: Option<String>,
    /// `slave`, `direct`, `off` or a register's address.
    pub offset: Option<String>,
    pub options: Vec<(PortOption, Amount)>,
}

impl Interface {
    pub fn new(mode: Mode, port: impl Into<String>) -> Self {
        Self { mode, port: Some(port.into()), bundle: None, offset: None, options: Vec::new() }
    }

    pub fn option(&self, wanted: PortOption) -> Option<&Amount> {
        self.options.iter().rfind(|(option, _)| *option == wanted).map(|(_, amount)| amount)
    }
}

impl Pragma {
    pub fn pipeline(interval: Option<Amount>) -> Pragma {
        Pragma::Pipeline { interval, style: None, rewind: false }
    }

    /// The value of an option, if this is the [`Pragma::Other`] with the name `directive`.
    pub fn other_option(&self, directive: &str, key: &str) -> Option<&Amount> {
        let Pragma::Other { name, options } = self else { return None };
        options.iter().find(|(own, _)| name == directive && own == key)?.1.as_ref()
    }

    /// What it asks of the loop, function or variable that it governs, in terms of neither vendor.
    pub fn hint(self) -> Hint {
        match self {
            Pragma::Unroll { factor, .. } => Hint::Unroll(factor),
            Pragma::Pipeline { interval, .. } => Hint::Pipeline(interval),
            Pragma::PipelineOff => Hint::NoPipeline,
            Pragma::Flatten(is_on) => Hint::Flatten(is_on),
            Pragma::Dependence(claim) => Hint::Dependence(claim),
            Pragma::Dataflow => Hint::Dataflow,
            Pragma::Partition { split, .. } => Hint::Partition(split),
            Pragma::Reshape { split, .. } => Hint::Reshape(split),
            Pragma::Stream { depth: Some(depth), .. } => Hint::Depth(depth),
            Pragma::BindStorage { kind, implementation, .. } if kind.as_deref() != Some("fifo") => {
                Hint::Memory(match implementation.as_deref() {
                    Some("lutram") => Some("MLAB".into()),
                    Some("bram" | "uram") => Some("BLOCK_RAM".into()),
                    _ => None,
                })
            }
            Pragma::Interface(Interface { mode: Mode::ControlNone, .. }) => Hint::Autorun,
            _ => Hint::Other,
        }
    }
}
