//! The types that a register can hold, and the typed description of an operation on them.

/// How an operation reads a register, or fills one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Kind {
    pub fn bits(self) -> u32 {
        if matches!(self, Kind::I32 | Kind::U32 | Kind::F32) { 32 } else { 64 }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Kind::I32 | Kind::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::F32 | Kind::F64)
    }
}

/// What an operation computes, apart from its types. Integers wrap, and a shift takes its count modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Move,
    /// `a != 0 ? b : c`.
    Select,
    /// Fills the top `b` bits of `a` with the bit below them.
    SignExtend,
    Add,
    Sub,
    Mul,
    /// For integers, these two give 0 if `b` is 0.
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    /// For floats, these two give the other operand if one is a NaN, and `a` if the two are equal.
    Min,
    Max,
    MulHigh,
    /// Shifts `a` by `c`, with bits coming in from `b`.
    ShlPair,
    ShrPair,
    /// The low word of the 128 bits `b:a` divided by `c`, or 0 if `c` is 0.
    DivPair,
    RemPair,
    /// A word with its lowest `a` bits set, from none to all.
    LowOnes,
    LeadingZeros,
    ReverseBits,
    Sqrt,
    /// To a float it rounds to the nearest. To an integer it truncates and saturates, and a NaN gives 0.
    Convert,
    Equal,
    Less,
    AtMost,
}

/// The operands are cut to the kind `operand`, and the result is extended from the kind `result`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Meaning {
    pub function: Function,
    pub operand: Kind,
    pub result: Kind,
}

/// The NaNs that arithmetic gives. Processors and compilers differ in the sign and payload that they
/// pass on, and results must not.
pub const NAN_F32: u32 = 0x7FC0_0000;
pub const NAN_F64: u64 = 0x7FF8 << 48;

/// A type that fits in a register.
pub trait Word: Copy {
    /// The narrowest kind that holds it.
    const KIND: Kind;
    fn from_word(word: u64) -> Self;
    fn into_word(self) -> u64;
}

macro_rules! words {
    ($($ty:ty, $kind:ident: $word:ident => $from:expr, $value:ident => $into:expr;)*) => {$(
        impl Word for $ty {
            const KIND: Kind = Kind::$kind;
            #[inline(always)]
            fn from_word($word: u64) -> Self { $from }
            #[inline(always)]
            fn into_word(self) -> u64 { let $value = self; $into }
        }
    )*};
}

words! {
    bool, U32: word => word != 0, value => value.into();
    i8, I32: word => word as i8, value => value as u64;
    u8, U32: word => word as u8, value => value.into();
    i16, I32: word => word as i16, value => value as u64;
    u16, U32: word => word as u16, value => value.into();
    i32, I32: word => word as i32, value => value as u64;
    u32, U32: word => word as u32, value => value.into();
    i64, I64: word => word as i64, value => value as u64;
    u64, U64: word => word, value => value;
    f32, F32: word => f32::from_bits(word as u32), value =>
        if value.is_nan() { nan(NAN_F32.into()) } else { value.to_bits().into() };
    f64, F64: word => f64::from_bits(word), value =>
        if value.is_nan() { nan(NAN_F64) } else { value.to_bits() };
}

/// Keeps the test for a NaN a branch, since an optimiser that saw a select could take one NaN for another.
#[inline(always)]
fn nan(bits: u64) -> u64 {
    std::hint::black_box(());
    bits
}
