//! The instruction set. The meaning of each pure operation stands here once, for the constant
//! folder and the interpreter alike.
//!
//! An integer fills its register, extended by its own signedness, so comparing and indexing need no
//! variants. A floating-point number is its bits, extended by zeros.

use super::{Site, builtins, pointer};
use crate::sema::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

impl Reg {
    /// Always 0. It also fills the operands that an instruction does not use.
    pub const ZERO: Reg = Reg(0);
    pub const DIMENSIONS: Reg = Reg(1);
    // Each of these is followed by its values for the other two axes.
    pub const GLOBAL_ID: Reg = Reg(2);
    pub const LOCAL_ID: Reg = Reg(5);
    pub const GROUP_ID: Reg = Reg(8);
    pub const GLOBAL_SIZE: Reg = Reg(11);
    pub const LOCAL_SIZE: Reg = Reg(14);
    pub const GROUP_COUNT: Reg = Reg(17);
    /// The number of registers above.
    pub const FIXED: usize = 20;

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    /// The result, if [`Op::defines`] one, or else a further operand.
    pub d: Reg,
    pub operands: [Reg; 3],
    /// For a memory access: the scales of operands 1 and 2, and a byte offset.
    /// For a jump: the distance.
    pub immediates: [i32; 3],
    pub site: Site,
}

impl Instruction {
    /// Whether the two do the same, wherever they were written.
    pub fn same_as(&self, other: &Instruction) -> bool {
        (self.op, self.d, self.operands, self.immediates)
            == (other.op, other.d, other.operands, other.immediates)
    }

    /// The distance in bytes of a memory access from its pointer.
    #[inline(always)]
    pub fn displacement(&self, first: u64, second: u64) -> i64 {
        let [first_scale, second_scale, bytes] = &self.immediates;
        let terms = (first as i64)
            .wrapping_mul(*first_scale as i64)
            .wrapping_add((second as i64).wrapping_mul(*second_scale as i64));
        terms.wrapping_add(*bytes as i64)
    }
}

/// A type that fits in a register.
pub trait Word: Copy {
    fn from_word(word: u64) -> Self;
    fn into_word(self) -> u64;
}

macro_rules! words {
    ($($ty:ty: $word:ident => $from:expr, $value:ident => $into:expr;)*) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn from_word($word: u64) -> Self { $from }
            #[inline(always)]
            fn into_word(self) -> u64 { let $value = self; $into }
        }
    )*};
}

words! {
    bool: word => word != 0, value => value.into();
    i8: word => word as i8, value => value as u64;
    u8: word => word as u8, value => value.into();
    i16: word => word as i16, value => value as u64;
    u16: word => word as u16, value => value.into();
    i32: word => word as i32, value => value as u64;
    u32: word => word as u32, value => value.into();
    i64: word => word as i64, value => value as u64;
    u64: word => word, value => value;
    f32: word => f32::from_bits(word as u32), value => value.to_bits().into();
    f64: word => f64::from_bits(word), value => value.to_bits();
}

#[inline(always)]
pub fn pair(lower: u64, upper: u64) -> u128 {
    u128::from(upper) << 64 | u128::from(lower)
}

/// Hands the table of operations to another macro.
macro_rules! with_operations {
    ($receiver:ident! { $($extra:tt)* }) => { $receiver! {
        { $($extra)* }
        pure {
            Move(a: u64) => a,
            Select(condition: bool, a: u64, b: u64) => std::hint::select_unpredictable(condition, a, b),
            SignExtend(a: i64, unused: u32) => a.wrapping_shl(unused).wrapping_shr(unused),

            AddI32(a: i32, b: i32) => a.wrapping_add(b),
            AddU32(a: u32, b: u32) => a.wrapping_add(b),
            Add64(a: u64, b: u64) => a.wrapping_add(b),
            SubI32(a: i32, b: i32) => a.wrapping_sub(b),
            SubU32(a: u32, b: u32) => a.wrapping_sub(b),
            Sub64(a: u64, b: u64) => a.wrapping_sub(b),
            MulI32(a: i32, b: i32) => a.wrapping_mul(b),
            MulU32(a: u32, b: u32) => a.wrapping_mul(b),
            Mul64(a: u64, b: u64) => a.wrapping_mul(b),
            // `CheckDivisor` comes before each of these.
            DivSigned(a: i64, b: i64) => if b == 0 { 0 } else { a.wrapping_div(b) },
            DivUnsigned(a: u64, b: u64) => a.checked_div(b).unwrap_or(0),
            RemSigned(a: i64, b: i64) => a.checked_rem(b).unwrap_or(0),
            RemUnsigned(a: u64, b: u64) => a.checked_rem(b).unwrap_or(0),
            And(a: u64, b: u64) => a & b,
            Or(a: u64, b: u64) => a | b,
            Xor(a: u64, b: u64) => a ^ b,
            ShlI32(a: i32, b: u32) => a.wrapping_shl(b),
            ShlU32(a: u32, b: u32) => a.wrapping_shl(b),
            Shl64(a: u64, b: u32) => a.wrapping_shl(b),
            ShrI32(a: i32, b: u32) => a.wrapping_shr(b),
            ShrU32(a: u32, b: u32) => a.wrapping_shr(b),
            ShrI64(a: i64, b: u32) => a.wrapping_shr(b),
            ShrU64(a: u64, b: u32) => a.wrapping_shr(b),
            MinSigned(a: i64, b: i64) => a.min(b),
            MaxSigned(a: i64, b: i64) => a.max(b),
            MinUnsigned(a: u64, b: u64) => a.min(b),
            MaxUnsigned(a: u64, b: u64) => a.max(b),

            // The parts of wide integers. A pair is a word and its neighbour, from which bits come in.
            MulHigh64(a: u64, b: u64) => ((u128::from(a) * u128::from(b)) >> 64) as u64,
            ShlPair(a: u64, lower: u64, count: u64) => (pair(lower, a) << (count % 64) >> 64) as u64,
            ShrPair(a: u64, upper: u64, count: u64) => (pair(a, upper) >> (count % 64)) as u64,
            DivPair(a: u64, upper: u64, b: u64) => pair(a, upper).checked_div(b.into()).unwrap_or(0) as u64,
            RemPair(a: u64, upper: u64, b: u64) => pair(a, upper).checked_rem(b.into()).unwrap_or(0) as u64,
            LowOnes(count: i64) => ((1u128 << count.clamp(0, 64)) - 1) as u64,
            LeadingZeros(a: u64) => a.leading_zeros(),
            ReverseBits(a: u64) => a.reverse_bits(),

            AddF32(a: f32, b: f32) => a + b,
            SubF32(a: f32, b: f32) => a - b,
            MulF32(a: f32, b: f32) => a * b,
            DivF32(a: f32, b: f32) => a / b,
            SqrtF32(a: f32) => a.sqrt(),
            MinF32(a: f32, b: f32) => builtins::fmin(a.into(), b.into()) as f32,
            MaxF32(a: f32, b: f32) => builtins::fmax(a.into(), b.into()) as f32,
            AddF64(a: f64, b: f64) => a + b,
            SubF64(a: f64, b: f64) => a - b,
            MulF64(a: f64, b: f64) => a * b,
            DivF64(a: f64, b: f64) => a / b,
            SqrtF64(a: f64) => a.sqrt(),

            SignedToF32(a: i64) => a as f32,
            SignedToF64(a: i64) => a as f64,
            F32ToF64(a: f32) => f64::from(a),
            F64ToF32(a: f64) => a as f32,
            F32ToSigned(a: f32) => a as i64,
            F64ToSigned(a: f64) => a as i64,

            // Two operations in one dispatch. Each step still rounds by itself.
            MulAddI32(a: i32, b: i32, c: i32) => a.wrapping_mul(b).wrapping_add(c),
            MulAddU32(a: u32, b: u32, c: u32) => a.wrapping_mul(b).wrapping_add(c),
            MulAdd64(a: u64, b: u64, c: u64) => a.wrapping_mul(b).wrapping_add(c),
            AddAddI32(a: i32, b: i32, c: i32) => a.wrapping_add(b).wrapping_add(c),
            ShlXor64(a: u64, b: u32, c: u64) => a.wrapping_shl(b) ^ c,
            ShrXor64(a: u64, b: u32, c: u64) => a.wrapping_shr(b) ^ c,
            ShrAnd64(a: u64, b: u32, c: u64) => a.wrapping_shr(b) & c,
            EqualEqual(a: u64, b: u64, c: u64) => u64::from(a == b) == c,
            MinMinSigned(a: i64, b: i64, c: i64) => a.min(b).min(c),
            MaxMaxSigned(a: i64, b: i64, c: i64) => a.max(b).max(c),
            MulAddF32(a: f32, b: f32, c: f32) => a * b + c,
            MulSubF32(a: f32, b: f32, c: f32) => a * b - c,
            MulSubFromF32(a: f32, b: f32, c: f32) => c - a * b,
            MulMulF32(a: f32, b: f32, c: f32) => a * b * c,
            AddAddF32(a: f32, b: f32, c: f32) => a + b + c,
            AddMulF32(a: f32, b: f32, c: f32) => (a + b) * c,
            SubMulF32(a: f32, b: f32, c: f32) => (a - b) * c,
            MulAddF64(a: f64, b: f64, c: f64) => a * b + c,
        }
        // Each gives a comparison, a jump taken if it holds, and a jump taken unless it does.
        comparisons {
            Equal / JumpIfEqual / JumpUnlessEqual: u64, ==;
            LessSigned / JumpIfLessSigned / JumpUnlessLessSigned: i64, <;
            LessUnsigned / JumpIfLessUnsigned / JumpUnlessLessUnsigned: u64, <;
            EqualF32 / JumpIfEqualF32 / JumpUnlessEqualF32: f32, ==;
            LessF32 / JumpIfLessF32 / JumpUnlessLessF32: f32, <;
            AtMostF32 / JumpIfAtMostF32 / JumpUnlessAtMostF32: f32, <=;
            EqualF64 / JumpIfEqualF64 / JumpUnlessEqualF64: f64, ==;
            LessF64 / JumpIfLessF64 / JumpUnlessLessF64: f64, <;
            AtMostF64 / JumpIfAtMostF64 / JumpUnlessAtMostF64: f64, <=;
        }
        loads { LoadI8: i8, LoadU8: u8, LoadI16: i16, LoadU16: u16, LoadI32: i32, LoadU32: u32, Load64: u64, }
        stores { Store8: u8, Store16: u16, Store32: u32, Store64: u64, }
    }};
}
pub(crate) use with_operations;

macro_rules! define_operations {
    (
        { $($other:tt)* }
        pure { $($pure:ident($($operand:ident: $operand_ty:ty),*) => $result:expr,)* }
        comparisons { $($compare:ident / $jump_if:ident / $jump_unless:ident: $compared:ty, $relation:tt;)* }
        loads { $($load:ident: $loaded:ty,)* }
        stores { $($store:ident: $stored:ty,)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($pure,)* $($compare, $jump_if, $jump_unless,)* $($load,)* $($store,)* $($other)*
        }

        impl Op {
            /// Whether its result depends on its operands alone, and nothing else comes of it.
            pub fn is_pure(self) -> bool {
                matches!(self, $(Op::$pure)|* | $(Op::$compare)|* | Op::Offset | Op::Math | Op::Convert)
            }

            pub fn is_load(self) -> bool {
                matches!(self, $(Op::$load)|*)
            }

            pub fn is_store(self) -> bool {
                matches!(self, $(Op::$store)|*)
            }

            /// The integer type that a load or store moves.
            pub fn moved_scalar(self) -> Option<Scalar> {
                match self {
                    $(Op::$load => Some(Scalar::integer(<$loaded>::BITS, <$loaded>::MIN != 0)),)*
                    $(Op::$store => Some(Scalar::integer(<$stored>::BITS, false)),)*
                    _ => None,
                }
            }

            pub fn is_jump(self) -> bool {
                matches!(self, $(Op::$jump_if | Op::$jump_unless)|* | Op::Jump) || self.is_step()
            }

            /// For a comparison, the jump that is taken when its truth is `wanted`.
            pub(super) fn jump(self, wanted: bool) -> Option<Op> {
                match self {
                    $(Op::$compare => Some(if wanted { Op::$jump_if } else { Op::$jump_unless }),)*
                    _ => None,
                }
            }
        }

        impl Instruction {
            /// The result of a pure instruction.
            pub(super) fn evaluate(&self, operands: [u64; 3]) -> u64 {
                let [a, b, c] = operands;
                match self.op {
                    $(Op::$pure => {
                        let mut next = operands.into_iter();
                        $(let $operand = <$operand_ty>::from_word(next.next().unwrap_or(0));)*
                        $result.into_word()
                    })*
                    $(Op::$compare => (<$compared>::from_word(a) $relation <$compared>::from_word(b)).into(),)*
                    Op::Offset => pointer::add(a, self.displacement(b, c)),
                    Op::Math => builtins::math(self.immediates, a, b, c),
                    Op::Convert => builtins::convert(self.immediates, a),
                    other => unreachable!("{other:?} is not pure"),
                }
            }
        }
    };
}

with_operations!(define_operations! {
    /// The address that a load with these operands would read.
    Offset,
    /// One lane of a built-in function.
    Math,
    /// A conversion with rounding or saturation, or one that is too rare for an operation of its own.
    Convert,

    /// Only while code is being built: the place that jumps name by its number.
    Label,
    Jump,
    /// The end of a counting loop: `d += a` as an `int`, and jump if `d < b`, or if `d <= b`.
    StepWhileLess,
    StepWhileAtMost,
    /// The work-item is done.
    End,
    /// Waits for the work-group, with the fence flags in the low byte of `a`. All must give the same `a`.
    Barrier,
    /// Lets the other work-items of the group catch up. It orders no memory, and not all need reach it.
    Yield,

    /// Starts the processes of a dataflow region and waits for them. The first one follows.
    Fork,
    /// Starts a task, whose code follows, and goes on after that.
    Spawn,
    /// Ends a process. The next of its region follows.
    NextProcess,
    /// Ends the last process of a region, or the code of a task.
    Join,

    /// Faults if `a` is zero, with the module's message in the first immediate.
    Require,
    /// Faults if `a` is zero.
    CheckDivisor,
    /// Faults unless the channel index `a` is below `b`.
    CheckChannelIndex,
    /// Warns unless the subscript `a` is below `b`.
    CheckSubscript,

    /// Copies `c` bytes from `b` to `a`.
    Copy,
    /// The same for a whole shift loop. Both are within one object.
    Shift,
    /// Sets `b` bytes at `a` to `c`.
    Clear,
    /// Makes the object at `a` undefined, as its declaration does.
    Undefine,
    /// Updates the value at `a` with `b` and `c`, and gives the old value.
    Atomic,

    /// Moves one element between channel `a` and the memory at `b`, waiting if it must.
    Send,
    Receive,
    /// The same without waiting. The result tells whether it happened.
    TrySend,
    TryReceive,
    /// The number of elements in channel `a`, or its capacity if `b` is set.
    ChannelFill,
    /// Whether channel `a` has an element to read or, if `b` is set, room for one.
    ChannelReady,
    /// The call in the first immediate on the `hls::burst_maxi` port `a`. Gives the element that it accesses.
    Burst,

    /// The packed call in the first immediate, with its arguments at `a`.
    Printf,
    CallExternal,

    /// Adds one to the coverage counter in the first immediate.
    Count,
    /// Records `a` and `b` for the comparison in the first immediate.
    ProbeComparison,
    /// Shows the observer the loop event in the first immediate.
    ProbeLoop,
});

impl Op {
    pub(super) fn is_step(self) -> bool {
        matches!(self, Op::StepWhileLess | Op::StepWhileAtMost)
    }

    /// Whether a process starts or ends at it.
    pub fn is_marker(self) -> bool {
        matches!(self, Op::Fork | Op::Spawn | Op::NextProcess | Op::Join)
    }

    pub fn uses_channel(self) -> bool {
        matches!(
            self,
            Op::Send | Op::Receive | Op::TrySend | Op::TryReceive | Op::ChannelFill | Op::ChannelReady
        )
    }

    /// Whether it writes the register `d`.
    pub fn defines(self) -> bool {
        let has_result = matches!(
            self,
            Op::Atomic | Op::TrySend | Op::TryReceive | Op::ChannelFill | Op::ChannelReady | Op::Burst
        );
        self.is_pure() || self.is_load() || self.is_step() || has_result
    }
}

/// What a [`Op::ProbeLoop`] reports. `Exit` is not reported for a `goto` out of the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopEvent {
    Enter,
    /// An iteration's body is about to run.
    Iteration,
    Exit,
}

impl LoopEvent {
    pub const ALL: [LoopEvent; 3] = [LoopEvent::Enter, LoopEvent::Iteration, LoopEvent::Exit];
}
