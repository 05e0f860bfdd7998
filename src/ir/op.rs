//! The instruction set. Each pure operation stands here once: as Rust, which the constant folder and the
//! interpreter run, and as a [`Meaning`], from which native code and proofs are made.
//!
//! An integer fills its register, extended by its own signedness, so comparing and indexing need no
//! variants. A floating-point number is its bits, extended by zeros.

use super::word::{Function, Kind, Meaning, Word};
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

    #[inline]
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

    /// The registers that it reads.
    pub fn uses(&self) -> impl Iterator<Item = Reg> + use<> {
        self.operands.into_iter().chain((!self.op.defines()).then_some(self.d))
    }

    pub fn result(&self) -> Option<Reg> {
        self.op.defines().then_some(self.d)
    }

    /// Where a jump at position `at` of finished code goes.
    pub fn target(&self, at: usize) -> Option<usize> {
        self.op.is_jump().then(|| at.wrapping_add_signed(self.immediates[0] as isize))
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

#[inline(always)]
pub fn pair(lower: u64, upper: u64) -> u128 {
    u128::from(upper) << 64 | u128::from(lower)
}

/// Hands the table of operations to another macro.
macro_rules! with_operations {
    ($receiver:ident! { $($extra:tt)* }) => { $receiver! {
        { $($extra)* }
        pure {
            Move = Move(a: u64) -> u64 => a,
            Select = Select(test: u64, a: u64, b: u64) -> u64 =>
                std::hint::select_unpredictable(test != 0, a, b),
            SignExtend = SignExtend(a: i64, unused: u32) -> i64 => a.wrapping_shl(unused).wrapping_shr(unused),

            AddI32 = Add(a: i32, b: i32) -> i32 => a.wrapping_add(b),
            AddU32 = Add(a: u32, b: u32) -> u32 => a.wrapping_add(b),
            Add64 = Add(a: u64, b: u64) -> u64 => a.wrapping_add(b),
            SubI32 = Sub(a: i32, b: i32) -> i32 => a.wrapping_sub(b),
            SubU32 = Sub(a: u32, b: u32) -> u32 => a.wrapping_sub(b),
            Sub64 = Sub(a: u64, b: u64) -> u64 => a.wrapping_sub(b),
            MulI32 = Mul(a: i32, b: i32) -> i32 => a.wrapping_mul(b),
            MulU32 = Mul(a: u32, b: u32) -> u32 => a.wrapping_mul(b),
            Mul64 = Mul(a: u64, b: u64) -> u64 => a.wrapping_mul(b),
            // `CheckDivisor` comes before each of these.
            DivSigned = Div(a: i64, b: i64) -> i64 => if b == 0 { 0 } else { a.wrapping_div(b) },
            DivUnsigned = Div(a: u64, b: u64) -> u64 => a.checked_div(b).unwrap_or(0),
            RemSigned = Rem(a: i64, b: i64) -> i64 => a.checked_rem(b).unwrap_or(0),
            RemUnsigned = Rem(a: u64, b: u64) -> u64 => a.checked_rem(b).unwrap_or(0),
            And = And(a: u64, b: u64) -> u64 => a & b,
            Or = Or(a: u64, b: u64) -> u64 => a | b,
            Xor = Xor(a: u64, b: u64) -> u64 => a ^ b,
            ShlI32 = Shl(a: i32, b: u32) -> i32 => a.wrapping_shl(b),
            ShlU32 = Shl(a: u32, b: u32) -> u32 => a.wrapping_shl(b),
            Shl64 = Shl(a: u64, b: u32) -> u64 => a.wrapping_shl(b),
            ShrI32 = Shr(a: i32, b: u32) -> i32 => a.wrapping_shr(b),
            ShrU32 = Shr(a: u32, b: u32) -> u32 => a.wrapping_shr(b),
            ShrI64 = Shr(a: i64, b: u32) -> i64 => a.wrapping_shr(b),
            ShrU64 = Shr(a: u64, b: u32) -> u64 => a.wrapping_shr(b),
            MinSigned = Min(a: i64, b: i64) -> i64 => a.min(b),
            MaxSigned = Max(a: i64, b: i64) -> i64 => a.max(b),
            MinUnsigned = Min(a: u64, b: u64) -> u64 => a.min(b),
            MaxUnsigned = Max(a: u64, b: u64) -> u64 => a.max(b),

            // The parts of wide integers. A pair is a word and its neighbour, from which bits come in.
            MulHigh64 = MulHigh(a: u64, b: u64) -> u64 => ((u128::from(a) * u128::from(b)) >> 64) as u64,
            ShlPair = ShlPair(a: u64, lower: u64, count: u64) -> u64 =>
                (pair(lower, a) << (count % 64) >> 64) as u64,
            ShrPair = ShrPair(a: u64, upper: u64, count: u64) -> u64 =>
                (pair(a, upper) >> (count % 64)) as u64,
            DivPair = DivPair(a: u64, upper: u64, b: u64) -> u64 =>
                pair(a, upper).checked_div(b.into()).unwrap_or(0) as u64,
            RemPair = RemPair(a: u64, upper: u64, b: u64) -> u64 =>
                pair(a, upper).checked_rem(b.into()).unwrap_or(0) as u64,
            LowOnes = LowOnes(count: i64) -> u64 => ((1u128 << count.clamp(0, 64)) - 1) as u64,
            LeadingZeros = LeadingZeros(a: u64) -> u64 => a.leading_zeros().into(),
            ReverseBits = ReverseBits(a: u64) -> u64 => a.reverse_bits(),

            AddF32 = Add(a: f32, b: f32) -> f32 => a + b,
            SubF32 = Sub(a: f32, b: f32) -> f32 => a - b,
            MulF32 = Mul(a: f32, b: f32) -> f32 => a * b,
            DivF32 = Div(a: f32, b: f32) -> f32 => a / b,
            SqrtF32 = Sqrt(a: f32) -> f32 => a.sqrt(),
            MinF32 = Min(a: f32, b: f32) -> f32 => builtins::fmin(a.into(), b.into()) as f32,
            MaxF32 = Max(a: f32, b: f32) -> f32 => builtins::fmax(a.into(), b.into()) as f32,
            AddF64 = Add(a: f64, b: f64) -> f64 => a + b,
            SubF64 = Sub(a: f64, b: f64) -> f64 => a - b,
            MulF64 = Mul(a: f64, b: f64) -> f64 => a * b,
            DivF64 = Div(a: f64, b: f64) -> f64 => a / b,
            SqrtF64 = Sqrt(a: f64) -> f64 => a.sqrt(),

            SignedToF32 = Convert(a: i64) -> f32 => a as f32,
            SignedToF64 = Convert(a: i64) -> f64 => a as f64,
            F32ToF64 = Convert(a: f32) -> f64 => f64::from(a),
            F64ToF32 = Convert(a: f64) -> f32 => a as f32,
            F32ToSigned = Convert(a: f32) -> i64 => a as i64,
            F64ToSigned = Convert(a: f64) -> i64 => a as i64,
        }
        // Each gives a comparison, a jump taken if it holds, and a jump taken unless it does.
        comparisons {
            Equal / JumpIfEqual / JumpUnlessEqual = Equal(u64, ==);
            LessSigned / JumpIfLessSigned / JumpUnlessLessSigned = Less(i64, <);
            LessUnsigned / JumpIfLessUnsigned / JumpUnlessLessUnsigned = Less(u64, <);
            EqualF32 / JumpIfEqualF32 / JumpUnlessEqualF32 = Equal(f32, ==);
            LessF32 / JumpIfLessF32 / JumpUnlessLessF32 = Less(f32, <);
            AtMostF32 / JumpIfAtMostF32 / JumpUnlessAtMostF32 = AtMost(f32, <=);
            EqualF64 / JumpIfEqualF64 / JumpUnlessEqualF64 = Equal(f64, ==);
            LessF64 / JumpIfLessF64 / JumpUnlessLessF64 = Less(f64, <);
            AtMostF64 / JumpIfAtMostF64 / JumpUnlessAtMostF64 = AtMost(f64, <=);
        }
        loads { LoadI8: i8, LoadU8: u8, LoadI16: i16, LoadU16: u16, LoadI32: i32, LoadU32: u32, Load64: u64, }
        stores { Store8: u8, Store16: u16, Store32: u32, Store64: u64, }
    }};
}
pub(crate) use with_operations;

macro_rules! define_operations {
    (
        { $($other:tt)* }
        pure { $($pure:ident = $function:ident($($operand:ident: $operand_ty:ty),*) -> $ty:ty => $result:expr,)* }
        comparisons {
            $($compare:ident / $jump_if:ident / $jump_unless:ident = $test:ident($compared:ty, $relation:tt);)*
        }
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

            /// Those that have a meaning: the pure operations but `Offset`, `Math` and `Convert`.
            pub const COMPUTING: &[Op] = &[$(Op::$pure,)* $(Op::$compare,)*];

            pub fn meaning(self) -> Option<Meaning> {
                let (function, operand, result) = match self {
                    $(Op::$pure => (Function::$function, [$(<$operand_ty>::KIND),*][0], <$ty>::KIND),)*
                    $(Op::$compare => (Function::$test, <$compared>::KIND, Kind::U64),)*
                    _ => return None,
                };
                Some(Meaning { function, operand, result })
            }

            /// For a conditional jump, its comparison and the truth at which it is taken.
            pub fn condition(self) -> Option<(Op, bool)> {
                match self {
                    $(Op::$jump_if => Some((Op::$compare, true)),)*
                    $(Op::$jump_unless => Some((Op::$compare, false)),)*
                    _ => None,
                }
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
                matches!(self, $(Op::$jump_if | Op::$jump_unless)|* | Op::Jump)
            }

            /// For a comparison, the jump that is taken when its truth is `wanted`.
            pub fn jump(self, wanted: bool) -> Option<Op> {
                match self {
                    $(Op::$compare => Some(if wanted { Op::$jump_if } else { Op::$jump_unless }),)*
                    _ => None,
                }
            }
        }

        impl Instruction {
            /// The result of a pure instruction.
            pub fn evaluate(&self, operands: [u64; 3]) -> u64 {
                let [a, b, c] = operands;
                match self.op {
                    $(Op::$pure => {
                        let mut next = operands.into_iter();
                        $(let $operand = <$operand_ty>::from_word(next.next().unwrap_or(0));)*
                        <$ty>::into_word($result)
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
    /// The work-item is done.
    End,
    /// Waits for the work-group, with the fence flags in the low byte of `a`. All must give the same `a`.
    Barrier,
    /// Lets the other work-items of the group catch up. It orders no memory, and not all need reach it.
    Yield,
    /// Only in code for a proof: a fence with the flags `a`. The first immediate has the `FenceFlags` that it
    /// would have with all of them.
    Fence,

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
        self.is_pure() || self.is_load() || has_result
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
