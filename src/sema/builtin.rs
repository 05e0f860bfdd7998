//! The built-in functions of OpenCL C and of both vendors: their names and signatures.

use super::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    WorkItem(WorkItemQuery),
    /// A function of values alone, apart from results that it stores through a pointer.
    Math(Math),
    /// `convert_T`. The expression's type is the destination.
    Convert {
        saturate: bool,
        rounding: Option<Rounding>,
    },
    /// `as_T`.
    Reinterpret,
    /// `vloadN(offset, p)`, `vload_halfN` and `vloada_halfN`.
    VectorLoad {
        half: bool,
        aligned: bool,
    },
    /// `vstoreN(value, offset, p)`, `vstore_halfN` and `vstorea_halfN`.
    VectorStore {
        half: bool,
        aligned: bool,
        rounding: Option<Rounding>,
    },
    /// The pointer comes first. C11's order and scope arguments follow the values.
    Atomic(Atomic),
    Barrier,
    Fence,
    /// `(to, from, count, [stride,] event)`.
    AsyncCopy {
        strided: bool,
    },
    WaitForCopies,
    Prefetch,
    Printf,
    /// The channel or pipe comes first.
    Channel(ChannelOp),
    /// Intel's `__pipelined_load(p)` and its kin.
    Load(Lsu),
    /// Intel's `__pipelined_store(p, value)` and its kin.
    Store(Lsu),
    /// Intel's `__fpga_reg(x)`.
    FpgaRegister,
    Intrinsic(Intrinsic),
}

/// The operations under the built-in libraries of HLS C and C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// The bits of the first argument above those of the second. It is a place if both are.
    Concatenate,
    // These ask about the bits of a number, a range or a concatenation.
    AllSet,
    Parity,
    LeadingZeros,
    Length,
    /// `memcpy` or, if the bytes may overlap, `memmove`.
    Copy {
        may_overlap: bool,
    },
    /// `memset`.
    Fill,
    /// Faults unless its first argument holds, with the second as the message if there is one.
    Assert,
    /// A method of the `hls::burst_maxi` that is the first argument.
    Burst(BurstCall),
    /// `(pointer, value, mask)`: stores the bytes whose bits are set in the mask.
    StoreBytes,
    /// Starts a process that evaluates the argument, a call, again and again.
    Task,
}

/// The requests take an offset and a length. `Read` and `Write` give a pointer to the next element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BurstCall {
    ReadRequest,
    Read,
    WriteRequest,
    Write,
    WriteResponse,
}

impl BurstCall {
    pub const ALL: [BurstCall; 5] =
        [Self::ReadRequest, Self::Read, Self::WriteRequest, Self::Write, Self::WriteResponse];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WorkItemQuery {
    Dimensions,
    GlobalSize,
    GlobalId,
    LocalSize,
    LocalId,
    GroupCount,
    GroupId,
    GlobalOffset,
    /// Intel's `get_compute_id`.
    ComputeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    Zero,
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Subtract,
    Exchange,
    Increment,
    Decrement,
    /// `atomic_cmpxchg(p, expected, value)`, which gives the old value.
    CompareExchange,
    /// C11's `(p, &expected, value)`, which tells whether it stored and else updates `expected`.
    CompareExchangeC11,
    Min,
    Max,
    And,
    Or,
    Xor,
    Load,
    Store,
    TestAndSet,
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChannelOp {
    /// `T read_channel_intel(c)`
    Read,
    /// `void write_channel_intel(c, value)`
    Write,
    /// `T read_channel_nb_intel(c, &succeeded)`
    TryRead,
    /// `bool write_channel_nb_intel(c, value)`, true on success
    TryWrite,
    /// `read_pipe_block(p, &into)`
    ReadPipe,
    /// `write_pipe_block(p, &from)`
    WritePipe,
    /// `int read_pipe(p, &into)`, 0 on success
    TryReadPipe,
    /// `int write_pipe(p, &from)`, 0 on success
    TryWritePipe,
    /// `get_pipe_num_packets(p)`
    PacketCount,
    /// `get_pipe_max_packets(p)`
    Capacity,
    /// `bool hls::stream::empty()`
    IsEmpty,
    /// `bool hls::stream::full()`
    IsFull,
}

impl ChannelOp {
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::TryRead | Self::ReadPipe | Self::TryReadPipe)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::TryWrite | Self::WritePipe | Self::TryWritePipe)
    }

    pub fn blocks(self) -> bool {
        matches!(self, Self::Read | Self::Write | Self::ReadPipe | Self::WritePipe)
    }
}

/// The kind of load-store unit that an Intel built-in asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lsu {
    Pipelined,
    Prefetching,
    BurstCoalesced,
    BurstCoalescedCached,
}

/// The types that a generic function is defined for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Domain {
    Floats,
    Integers,
    Numbers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Parameter {
    /// The generic type, which the arguments of these parameters decide together.
    Generic,
    /// `int` with as many lanes as the generic type.
    Ints,
    /// An integer scalar or vector, taken as it is.
    Mask,
    /// A pointer to a second result.
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Returns {
    Same,
    Element,
    /// 0 or 1 as an `int`, or 0 or -1 in each lane of a signed vector.
    Truth,
    Unsigned,
    IntLanes,
    Int,
    /// An integer of twice the width.
    Wider,
    /// A floating-point type of the same width.
    Floating,
    /// The element type with as many lanes as the last argument.
    Shuffled,
}

macro_rules! math_functions {
    ($($domain:ident $parameters:tt -> $returns:ident { $($variant:ident = $name:literal),* })*) => {
        /// The maths, integer, common, geometric, relational and shuffle functions.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Math { $($($variant,)*)* }

        impl Math {
            pub const ALL: &[Math] = &[$($(Math::$variant,)*)*];

            pub fn name(self) -> &'static str {
                match self { $($(Math::$variant => $name,)*)* }
            }

            fn named(name: &str) -> Option<Math> {
                match name {
                    $($($name => Some(Math::$variant),)*)*
                    _ => None,
                }
            }

            pub(super) fn signature(self) -> (Domain, &'static [Parameter], Returns) {
                use Parameter::{Generic as G, Ints, Mask, Output};
                match self { $($(Math::$variant)|* => (Domain::$domain, &$parameters, Returns::$returns),)* }
            }
        }
    };
}

math_functions! {
    Floats [G] -> Same {
        Acos = "acos", Acosh = "acosh", Acospi = "acospi", Asin = "asin", Asinh = "asinh", Asinpi = "asinpi",
        Atan = "atan", Atanh = "atanh", Atanpi = "atanpi", Cbrt = "cbrt", Ceil = "ceil", Cos = "cos",
        Cosh = "cosh", Cospi = "cospi", Erf = "erf", Erfc = "erfc", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10",
        Expm1 = "expm1", Fabs = "fabs", Floor = "floor", Lgamma = "lgamma", Log = "log", Log2 = "log2",
        Log10 = "log10", Log1p = "log1p", Logb = "logb", Rint = "rint", Round = "round", Rsqrt = "rsqrt",
        Sin = "sin", Sinh = "sinh", Sinpi = "sinpi", Sqrt = "sqrt", Tan = "tan", Tanh = "tanh", Tanpi = "tanpi",
        Tgamma = "tgamma", Trunc = "trunc", Recip = "native_recip", Degrees = "degrees", Radians = "radians",
        Sign = "sign", Normalize = "normalize"
    }
    Floats [G, G] -> Same {
        Atan2 = "atan2", Atan2pi = "atan2pi", Copysign = "copysign", Fdim = "fdim", Fmax = "fmax", Fmin = "fmin",
        Fmod = "fmod", Hypot = "hypot", Maxmag = "maxmag", Minmag = "minmag", Nextafter = "nextafter",
        Pow = "pow", Powr = "powr", Remainder = "remainder", Divide = "native_divide", Step = "step",
        Cross = "cross"
    }
    Floats [G, G, G] -> Same { Fma = "fma", Mad = "mad", Mix = "mix", Smoothstep = "smoothstep" }
    Floats [G, Ints] -> Same { Ldexp = "ldexp", Pown = "pown", Rootn = "rootn" }
    Floats [G, Output] -> Same { Fract = "fract", Frexp = "frexp", LgammaR = "lgamma_r", Modf = "modf", Sincos = "sincos" }
    Floats [G, G, Output] -> Same { Remquo = "remquo" }
    Floats [G] -> IntLanes { Ilogb = "ilogb" }
    Floats [G] -> Element { Length = "length" }
    Floats [G, G] -> Element { Dot = "dot", Distance = "distance" }
    Floats [G] -> Truth {
        IsFinite = "isfinite", IsInf = "isinf", IsNan = "isnan", IsNormal = "isnormal", Signbit = "signbit"
    }
    Floats [G, G] -> Truth {
        IsEqual = "isequal", IsNotEqual = "isnotequal", IsGreater = "isgreater", IsGreaterEqual = "isgreaterequal",
        IsLess = "isless", IsLessEqual = "islessequal", IsLessGreater = "islessgreater", IsOrdered = "isordered",
        IsUnordered = "isunordered"
    }
    Integers [G] -> Same { Clz = "clz", Ctz = "ctz", Popcount = "popcount" }
    Integers [G] -> Unsigned { Abs = "abs" }
    Integers [G] -> Int { Any = "any", All = "all" }
    Integers [G] -> Floating { Nan = "nan" }
    Integers [G, G] -> Unsigned { AbsDiff = "abs_diff" }
    Integers [G, G] -> Same {
        AddSat = "add_sat", SubSat = "sub_sat", Hadd = "hadd", Rhadd = "rhadd", MulHi = "mul_hi",
        Rotate = "rotate", Mul24 = "mul24"
    }
    Integers [G, G, G] -> Same { MadHi = "mad_hi", MadSat = "mad_sat", Mad24 = "mad24" }
    Integers [G, Mask] -> Wider { Upsample = "upsample" }
    Numbers [G, G] -> Same { Min = "min", Max = "max" }
    Numbers [G, G, G] -> Same { Clamp = "clamp", Bitselect = "bitselect" }
    Numbers [G, G, Mask] -> Same { Select = "select" }
    Numbers [G, Mask] -> Shuffled { Shuffle = "shuffle" }
    Numbers [G, G, Mask] -> Shuffled { Shuffle2 = "shuffle2" }
}

impl Math {
    /// Whether its last argument is a pointer to a second result.
    pub fn has_output(self) -> bool {
        self.signature().1.last() == Some(&Parameter::Output)
    }
}

impl Builtin {
    /// The built-in called `name`, and the type or lane count that is part of the name.
    pub fn named(name: &str) -> Option<(Builtin, Option<Type>)> {
        fixed_name(name)
            .or_else(|| math_name(name).map(Builtin::Math))
            .or_else(|| atomic_name(name).map(Builtin::Atomic))
            .map(|builtin| (builtin, None))
            .or_else(|| typed_name(name))
    }

    /// Whether it does more than give a value.
    pub fn has_side_effects(self) -> bool {
        use Builtin::*;
        match self {
            Math(math) => math.has_output(),
            Intrinsic(intrinsic) => {
                use self::Intrinsic::*;
                !matches!(intrinsic, Concatenate | AllSet | Parity | LeadingZeros | Length)
            }
            WorkItem(_) | Convert { .. } | Reinterpret | VectorLoad { .. } | Load(_) | FpgaRegister => false,
            _ => true,
        }
    }
}

fn fixed_name(name: &str) -> Option<Builtin> {
    use Builtin::*;
    Some(match name {
        "get_work_dim" => WorkItem(WorkItemQuery::Dimensions),
        "get_global_size" => WorkItem(WorkItemQuery::GlobalSize),
        "get_global_id" => WorkItem(WorkItemQuery::GlobalId),
        "get_local_size" => WorkItem(WorkItemQuery::LocalSize),
        "get_local_id" => WorkItem(WorkItemQuery::LocalId),
        "get_num_groups" => WorkItem(WorkItemQuery::GroupCount),
        "get_group_id" => WorkItem(WorkItemQuery::GroupId),
        "get_global_offset" => WorkItem(WorkItemQuery::GlobalOffset),
        "get_compute_id" => WorkItem(WorkItemQuery::ComputeId),
        "barrier" | "work_group_barrier" => Barrier,
        "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" => Fence,
        "async_work_group_copy" => AsyncCopy { strided: false },
        "async_work_group_strided_copy" => AsyncCopy { strided: true },
        "wait_group_events" => WaitForCopies,
        "prefetch" => Prefetch,
        "printf" => Printf,
        "read_channel_intel" | "read_channel_altera" => Channel(ChannelOp::Read),
        "write_channel_intel" | "write_channel_altera" => Channel(ChannelOp::Write),
        "read_channel_nb_intel" | "read_channel_nb_altera" => Channel(ChannelOp::TryRead),
        "write_channel_nb_intel" | "write_channel_nb_altera" => Channel(ChannelOp::TryWrite),
        "read_pipe_block" => Channel(ChannelOp::ReadPipe),
        "write_pipe_block" => Channel(ChannelOp::WritePipe),
        "read_pipe" => Channel(ChannelOp::TryReadPipe),
        "write_pipe" => Channel(ChannelOp::TryWritePipe),
        "get_pipe_num_packets" => Channel(ChannelOp::PacketCount),
        "get_pipe_max_packets" => Channel(ChannelOp::Capacity),
        "__pipelined_load" => Load(Lsu::Pipelined),
        "__prefetching_load" => Load(Lsu::Prefetching),
        "__burst_coalesced_load" => Load(Lsu::BurstCoalesced),
        "__burst_coalesced_cached_load" => Load(Lsu::BurstCoalescedCached),
        "__pipelined_store" => Store(Lsu::Pipelined),
        "__burst_coalesced_store" => Store(Lsu::BurstCoalesced),
        "__fpga_reg" | "__builtin_fpga_reg" => FpgaRegister,
        _ => return None,
    })
}

/// The `native_`, `half_` and `fast_` functions may be as exact as the plain ones, and are here.
fn math_name(name: &str) -> Option<Math> {
    use Math::*;
    match name.split_once('_') {
        Some(("native" | "half", "recip")) => Some(Recip),
        Some(("native" | "half", "divide")) => Some(Divide),
        Some(("native" | "half", plain)) => Math::named(plain).filter(|math| {
            matches!(math, Cos | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Powr | Rsqrt | Sin | Sqrt | Tan)
        }),
        Some(("fast", plain)) => {
            Math::named(plain).filter(|math| matches!(math, Length | Distance | Normalize))
        }
        _ => Math::named(name),
    }
}

fn atomic_name(name: &str) -> Option<Atomic> {
    let operation = name.strip_prefix("atomic_").or_else(|| name.strip_prefix("atom_"))?;
    let operation = operation.strip_suffix("_explicit").unwrap_or(operation);
    Some(match operation.strip_prefix("fetch_").unwrap_or(operation) {
        "add" => Atomic::Add,
        "sub" => Atomic::Subtract,
        "xchg" | "exchange" => Atomic::Exchange,
        "inc" => Atomic::Increment,
        "dec" => Atomic::Decrement,
        "cmpxchg" => Atomic::CompareExchange,
        "compare_exchange_strong" | "compare_exchange_weak" => Atomic::CompareExchangeC11,
        "min" => Atomic::Min,
        "max" => Atomic::Max,
        "and" => Atomic::And,
        "or" => Atomic::Or,
        "xor" => Atomic::Xor,
        "load" => Atomic::Load,
        "store" | "init" => Atomic::Store,
        "flag_test_and_set" => Atomic::TestAndSet,
        "flag_clear" => Atomic::Clear,
        _ => return None,
    })
}

/// Names that hold a type or a lane count. A lane count is given as a `float` type with those lanes.
fn typed_name(name: &str) -> Option<(Builtin, Option<Type>)> {
    let modes = [
        ("_rte", Rounding::NearestEven),
        ("_rtz", Rounding::Zero),
        ("_rtp", Rounding::Up),
        ("_rtn", Rounding::Down),
    ];
    let rounded = modes.iter().find_map(|&(suffix, mode)| Some((name.strip_suffix(suffix)?, Some(mode))));
    let (name, rounding) = rounded.unwrap_or((name, None));
    if let Some(ty) = name.strip_prefix("convert_") {
        let builtin = Builtin::Convert { saturate: ty.ends_with("_sat"), rounding };
        return Some((builtin, Some(Type::built_in(ty.strip_suffix("_sat").unwrap_or(ty))?)));
    }
    if let Some(ty) = name.strip_prefix("as_").filter(|_| rounding.is_none()) {
        return Some((Builtin::Reinterpret, Some(Type::built_in(ty)?)));
    }
    let stem = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
    let (half, aligned) = (stem.ends_with("_half"), stem.ends_with("a_half"));
    let builtin = match stem {
        "vload" | "vload_half" | "vloada_half" if rounding.is_none() => Builtin::VectorLoad { half, aligned },
        "vstore" | "vstore_half" | "vstorea_half" => Builtin::VectorStore { half, aligned, rounding },
        _ => return None,
    };
    let lanes = Type::built_in(&format!("float{}", &name[stem.len()..]))?;
    (half || stem != name).then_some((builtin, Some(lanes)))
}
