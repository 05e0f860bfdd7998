//! The fast path of each operation, as threaded code: a handler ends by calling the next one.
//!
//! An optimising build turns those calls into jumps. Nothing depends on that, because a chain ends
//! after [`CHAIN`] instructions. Whatever a handler cannot do at once it leaves to `execute.rs`.
//! Each body also makes a handler for the lanes of a batch.

use super::Comparison;
use super::memory::Window;
use crate::ir::op::{pair, with_operations};
use crate::ir::word::Word;
use crate::ir::{Instruction, Op, Reg, builtins, pointer};

pub(super) const CHAIN: u64 = 512;
/// The largest copy or fill, in bytes, that counts as one step.
const SHORT_COPY: u64 = 256;

/// The work-items in a batch: one for each bit of a mask.
pub(super) const LANES: usize = 64;

/// The registers of one work-item, which lie `STRIDE` words apart.
#[derive(Clone, Copy)]
pub(super) struct Registers<const STRIDE: usize = 1>(*mut u64);

impl Registers {
    /// A frame starts with the registers, and the private objects follow.
    pub fn of_frame(frame: *mut u64) -> Self {
        Self(frame)
    }
}

impl<const STRIDE: usize> Registers<STRIDE> {
    #[inline(always)]
    pub fn get<T: Word>(self, register: Reg) -> T {
        // SAFETY: a frame or a batch has all the registers that its kernel's code names.
        T::from_word(unsafe { *self.0.add(register.0 as usize * STRIDE) })
    }

    #[inline(always)]
    pub fn set(self, register: Reg, value: impl Word) {
        // SAFETY: as above.
        unsafe { *self.0.add(register.0 as usize * STRIDE) = value.into_word() }
    }
}

/// The instruction that has not run, and the fuel left. With fuel left, it needs the slow path.
type Stop = (*const Instruction, u64);
type Handler = fn(*const Instruction, Registers, &Tables, u64) -> Stop;
/// Gives the lanes that jump, and those that need the slow path.
type LaneHandler = fn(&Instruction, Lanes, &Tables) -> (u64, u64);

/// Some work-items of a batch.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub registers: *mut u64,
    /// Those of all its work-items, one after another.
    pub frames: *mut u64,
    pub frame_words: usize,
    pub active: u64,
}

/// Kept behind one reference, so that a handler's arguments leave it enough host registers.
#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    pub windows: &'a [Window],
    /// The coverage counters.
    pub counts: *mut u64,
    pub comparisons: *mut Comparison,
}

/// Runs up to `fuel` instructions.
///
/// # Safety
/// `at` must be in a kernel's code, and the rest must have been made for that kernel and its module.
#[inline(always)]
pub(super) unsafe fn run(at: *const Instruction, registers: Registers, tables: &Tables, fuel: u64) -> Stop {
    if fuel == 0 {
        return (at, 0);
    }
    // SAFETY: the code ends with `End`, which stops the chain, and jumps stay inside it.
    HANDLERS.single[unsafe { (*at).op } as usize](at, registers, tables, fuel)
}

/// Runs one instruction in each active lane.
///
/// # Safety
/// As for [`run`].
#[inline(always)]
pub(super) unsafe fn run_lanes(instruction: &Instruction, lanes: Lanes, tables: &Tables) -> (u64, u64) {
    HANDLERS.lanes[instruction.op as usize](instruction, lanes, tables)
}

/// What a handler works with.
struct Step<'a, const STRIDE: usize> {
    instruction: &'a Instruction,
    registers: Registers<STRIDE>,
    frame: *mut u64,
    tables: &'a Tables<'a>,
}

/// Runs `body` in each active lane.
#[inline(always)]
fn in_lanes(
    instruction: &Instruction,
    Lanes { registers, frames, frame_words, active }: Lanes,
    tables: &Tables,
    body: impl Fn(Step<LANES>) -> Option<i32>,
) -> (u64, u64) {
    let (mut jumped, mut slow) = (0, 0);
    // Copies, which no store of a lane can be taken to change.
    let (instruction, tables) = (&{ *instruction }, &{ *tables });
    let mut left = active;
    while left != 0 {
        // Neighbours make a plain loop, which compilers vectorise.
        let first = left.trailing_zeros() as usize;
        let end = first + (left >> first).trailing_ones() as usize;
        for lane in first..end {
            let (registers, frame) =
                (Registers(registers.wrapping_add(lane)), frames.wrapping_add(lane * frame_words));
            match body(Step { instruction, registers, frame, tables }) {
                Some(distance) => jumped |= u64::from(distance != 1) << lane,
                None => slow |= 1 << lane,
            }
        }
        left &= left.wrapping_add(1 << first);
    }
    (jumped, slow)
}

/// Sets the handlers of an operation to a body that gives the distance to the next instruction, or
/// `None` for the slow path.
macro_rules! handle {
    ($table:ident[$op:ident] = |$step:ident| $body:expr) => {{
        #[inline(always)]
        fn body<const STRIDE: usize>($step: Step<STRIDE>) -> Option<i32> {
            $body
        }
        // SAFETY: as in `run`.
        $table.single[Op::$op as usize] = |at, registers, tables, fuel| unsafe {
            match body(Step { instruction: &*at, registers, frame: registers.0, tables }) {
                Some(distance) => run(at.offset(distance as isize), registers, tables, fuel.wrapping_sub(1)),
                None => (at, fuel),
            }
        };
        $table.lanes[Op::$op as usize] =
            |instruction, lanes, tables| in_lanes(instruction, lanes, tables, body);
    }};
}

impl<const STRIDE: usize> Step<'_, STRIDE> {
    #[inline(always)]
    fn operand<T: Word>(&self, index: usize) -> T {
        self.registers.get(self.instruction.operands[index])
    }

    #[inline(always)]
    fn give(&self, result: impl Word) -> Option<i32> {
        self.registers.set(self.instruction.d, result);
        Some(1)
    }

    #[inline(always)]
    fn jump_if(&self, condition: bool) -> Option<i32> {
        if condition {
            return Some(self.instruction.immediates[0]);
        }
        // Keeps this a branch, which the processor predicts, and not a select that it must wait for.
        if STRIDE == 1 {
            std::hint::black_box(());
        }
        Some(1)
    }

    /// The 1, 2, 4 or 8 bytes at `distance` from the pointer `at`, if their window is open.
    #[inline(always)]
    fn locate<const LENGTH: usize>(&self, at: u64, distance: i64, writes: bool) -> Option<*mut [u8; LENGTH]> {
        let window = self.tables.windows.get(pointer::object(at))?;
        let offset = at.wrapping_add_signed(distance).wrapping_sub(window.origin);
        let limit = window.limits[writes as usize][const { LENGTH.ilog2() as usize }];
        if offset < limit { Some(window.address(self.frame, offset).cast()) } else { None }
    }

    /// The bytes that a load or store accesses.
    #[inline(always)]
    fn accessed<const LENGTH: usize>(&self, writes: bool) -> Option<*mut [u8; LENGTH]> {
        self.locate(self.operand(0), self.instruction.displacement(self.operand(1), self.operand(2)), writes)
    }

    /// The start of `length` bytes, if both their ends are inside an open window.
    #[inline(always)]
    fn span(&self, at: u64, length: u64, writes: bool) -> Option<*mut u8> {
        self.locate::<1>(at, length as i64 - 1, writes)?;
        Some(self.locate::<1>(at, 0, writes)?.cast())
    }

    #[inline(always)]
    fn fill(&self, length: u64, byte: u8) -> Option<i32> {
        let start = self.span(self.operand(0), length, true).filter(|_| length <= SHORT_COPY)?;
        // SAFETY: `locate` has checked the bounds.
        unsafe { start.write_bytes(byte, length as usize) };
        Some(1)
    }

    #[inline(always)]
    fn atomic<const LENGTH: usize>(&self, immediates: [i32; 3]) -> Option<i32> {
        // SAFETY: `locate` has checked the bounds.
        let bytes = unsafe { &mut *self.locate::<LENGTH>(self.operand(0), 0, true)? };
        let old = builtins::word_from_bytes(builtins::decode(immediates[1]), bytes);
        let new = builtins::atomic(immediates, old, self.operand(1), self.operand(2)).unwrap_or(old);
        bytes.copy_from_slice(&new.to_le_bytes()[..LENGTH]);
        self.give(old)
    }
}

macro_rules! fill_table {
    (
        { $table:ident }
        pure { $($pure:ident = $function:ident($($operand:ident: $operand_ty:ty),*) -> $ty:ty => $result:expr,)* }
        comparisons {
            $($compare:ident / $jump_if:ident / $jump_unless:ident = $test:ident($compared:ty, $relation:tt);)*
        }
        loads { $($load:ident: $loaded:ty,)* }
        stores { $($store:ident: $stored:ty,)* }
    ) => {
        $(handle!($table[$pure] = |step| {
            let [$($operand,)* ..] = &step.instruction.operands;
            $(let $operand: $operand_ty = step.registers.get(*$operand);)*
            let result: $ty = $result;
            step.give(result)
        });)*
        $({
            #[inline(always)]
            fn holds<const STRIDE: usize>(step: &Step<STRIDE>) -> bool {
                step.operand::<$compared>(0) $relation step.operand::<$compared>(1)
            }
            handle!($table[$compare] = |step| step.give(holds(&step)));
            handle!($table[$jump_if] = |step| step.jump_if(holds(&step)));
            handle!($table[$jump_unless] = |step| step.jump_if(!holds(&step)));
        })*
        $(handle!($table[$load] = |step| {
            let bytes = step.accessed(false)?;
            // SAFETY: `locate` has checked the bounds.
            step.give(<$loaded>::from_le_bytes(unsafe { *bytes }))
        });)*
        $(handle!($table[$store] = |step| {
            let bytes = step.accessed(true)?;
            // SAFETY: `locate` has checked the bounds.
            unsafe { *bytes = step.registers.get::<$stored>(step.instruction.d).to_le_bytes() };
            Some(1)
        });)*
    };
}

struct Handlers {
    single: [Handler; 256],
    lanes: [LaneHandler; 256],
}

static HANDLERS: Handlers = {
    let mut table = Handlers {
        single: [|at, _, _, fuel| (at, fuel); 256],
        lanes: [|_, lanes, _| (0, lanes.active); 256],
    };
    with_operations!(fill_table! { table });
    handle!(
        table[Offset] = |step| {
            step.give(pointer::add(
                step.operand(0),
                step.instruction.displacement(step.operand(1), step.operand(2)),
            ))
        }
    );
    handle!(
        table[Math] = |step| step.give(builtins::math(
            step.instruction.immediates,
            step.operand(0),
            step.operand(1),
            step.operand(2)
        ))
    );
    handle!(
        table[Convert] = |step| step.give(builtins::convert(step.instruction.immediates, step.operand(0)))
    );
    handle!(table[Jump] = |step| step.jump_if(true));
    handle!(table[CheckDivisor] = |step| step.operand::<bool>(0).then_some(1));
    handle!(
        table[Count] = |step| {
            // SAFETY: there is a count for each of the module's counters.
            unsafe { *step.tables.counts.add(step.instruction.immediates[0] as usize) += 1 };
            Some(1)
        }
    );
    handle!(
        table[ProbeComparison] = |step| {
            // SAFETY: there is a record for each of the module's comparisons.
            let seen = unsafe { &mut *step.tables.comparisons.add(step.instruction.immediates[0] as usize) };
            seen.see([step.operand(0), step.operand(1)]);
            Some(1)
        }
    );
    handle!(
        table[Copy] = |step| {
            let length = Some(step.operand(2)).filter(|&length| length <= SHORT_COPY)?;
            let (to, from) =
                (step.span(step.operand(0), length, true)?, step.span(step.operand(1), length, false)?);
            // SAFETY: `locate` has checked the bounds.
            unsafe { to.copy_from(from, length as usize) };
            Some(1)
        }
    );
    handle!(table[Clear] = |step| step.fill(step.operand(1), step.operand(2)));
    handle!(table[Require] = |step| step.operand::<bool>(0).then_some(1));
    handle!(
        table[Undefine] = |step| {
            let window = step.tables.windows.get(pointer::object(step.operand(0)))?;
            step.fill(window.limits[1][0], window.undefined?)
        }
    );
    handle!(
        table[Atomic] = |step| match step.instruction.immediates {
            // Constants make the commonest ones short.
            builtins::ADD_INT => step.atomic::<4>(builtins::ADD_INT),
            builtins::ADD_UINT => step.atomic::<4>(builtins::ADD_UINT),
            other if builtins::decode(other[1]).bits() == 32 => step.atomic::<4>(other),
            other if builtins::decode(other[1]).bits() == 64 => step.atomic::<8>(other),
            _ => None,
        }
    );
    table
};
