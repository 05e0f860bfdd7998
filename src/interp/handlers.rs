//! The fast path of each operation, as threaded code: a handler ends by calling the next one.
//!
//! An optimising build turns those calls into jumps. Nothing depends on that, because a chain ends
//! after [`CHAIN`] instructions. Whatever a handler cannot do at once it leaves to `execute.rs`.

use super::Comparison;
use super::memory::Window;
use crate::ir::op::{Word, with_operations};
use crate::ir::{Instruction, Op, Reg, builtins, pointer};

pub(super) const CHAIN: u64 = 512;
/// The largest copy, in bytes, that counts as one step.
const SHORT_COPY: u64 = 256;

/// The registers of one work-item, which its private objects follow.
#[derive(Clone, Copy)]
pub(super) struct Registers(pub *mut u64);

impl Registers {
    #[inline(always)]
    pub fn get<T: Word>(self, register: Reg) -> T {
        // SAFETY: a frame starts with all the registers that its kernel's code names.
        T::from_word(unsafe { *self.0.add(register.0 as usize) })
    }

    #[inline(always)]
    pub fn set(self, register: Reg, value: impl Word) {
        // SAFETY: as above.
        unsafe { *self.0.add(register.0 as usize) = value.into_word() }
    }
}

/// The instruction that has not run, and the fuel left. With fuel left, it needs the slow path.
type Stop = (*const Instruction, u64);
type Handler = fn(*const Instruction, Registers, &Tables, u64) -> Stop;

/// Kept behind one reference, so that a handler's arguments leave it enough host registers.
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
    HANDLERS[unsafe { (*at).op } as usize](at, registers, tables, fuel)
}

/// What a handler works with.
struct Step<'a> {
    instruction: &'a Instruction,
    registers: Registers,
    tables: &'a Tables<'a>,
}

/// Makes a handler of a body that gives the distance to the next instruction, or `None` for the slow path.
macro_rules! handler {
    (|$step:ident| $body:expr) => {
        |at, registers, tables, fuel| {
            #[inline(always)]
            fn body($step: Step) -> Option<i32> {
                $body
            }
            // SAFETY: as in `run`.
            unsafe {
                match body(Step { instruction: &*at, registers, tables }) {
                    Some(distance) => {
                        run(at.offset(distance as isize), registers, tables, fuel.wrapping_sub(1))
                    }
                    None => (at, fuel),
                }
            }
        }
    };
}

impl Step<'_> {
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
        std::hint::black_box(());
        Some(1)
    }

    /// Steps a loop's counter, and gives its new value.
    #[inline(always)]
    fn count(&self) -> i64 {
        let counter = self.registers.get::<i32>(self.instruction.d).wrapping_add(self.operand(0));
        self.give(counter);
        counter.into()
    }

    /// The 1, 2, 4 or 8 bytes at `distance` from the pointer `at`, if their window is open.
    #[inline(always)]
    fn locate<const LENGTH: usize>(&self, at: u64, distance: i64, writes: bool) -> Option<*mut [u8; LENGTH]> {
        let window = self.tables.windows.get(pointer::object(at))?;
        let offset = at.wrapping_add_signed(distance).wrapping_sub(window.origin);
        let limit = window.limits[writes as usize][const { LENGTH.ilog2() as usize }];
        if offset < limit { Some(window.address(self.registers.0, offset).cast()) } else { None }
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
    fn atomic<const LENGTH: usize>(&self) -> Option<i32> {
        let immediates = self.instruction.immediates;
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
        pure { $($pure:ident($($operand:ident: $operand_ty:ty),*) => $result:expr,)* }
        comparisons { $($compare:ident / $jump_if:ident / $jump_unless:ident: $compared:ty, $relation:tt;)* }
        loads { $($load:ident: $loaded:ty,)* }
        stores { $($store:ident: $stored:ty,)* }
    ) => {
        $($table[Op::$pure as usize] = handler!(|step| {
            let [$($operand,)* ..] = &step.instruction.operands;
            $(let $operand: $operand_ty = step.registers.get(*$operand);)*
            step.give($result)
        });)*
        $({
            #[inline(always)]
            fn holds(step: &Step) -> bool {
                step.operand::<$compared>(0) $relation step.operand::<$compared>(1)
            }
            $table[Op::$compare as usize] = handler!(|step| step.give(holds(&step)));
            $table[Op::$jump_if as usize] = handler!(|step| step.jump_if(holds(&step)));
            $table[Op::$jump_unless as usize] = handler!(|step| step.jump_if(!holds(&step)));
        })*
        $($table[Op::$load as usize] = handler!(|step| {
            let bytes = step.accessed(false)?;
            // SAFETY: `locate` has checked the bounds.
            step.give(<$loaded>::from_le_bytes(unsafe { *bytes }))
        });)*
        $($table[Op::$store as usize] = handler!(|step| {
            let bytes = step.accessed(true)?;
            // SAFETY: `locate` has checked the bounds.
            unsafe { *bytes = step.registers.get::<$stored>(step.instruction.d).to_le_bytes() };
            Some(1)
        });)*
    };
}

static HANDLERS: [Handler; 256] = {
    let mut table: [Handler; 256] = [|at, _, _, fuel| (at, fuel); 256];
    with_operations!(fill_table! { table });
    table[Op::Offset as usize] = handler!(|step| {
        step.give(pointer::add(
            step.operand(0),
            step.instruction.displacement(step.operand(1), step.operand(2)),
        ))
    });
    table[Op::Math as usize] = handler!(|step| step.give(builtins::math(
        step.instruction.immediates,
        step.operand(0),
        step.operand(1),
        step.operand(2)
    )));
    table[Op::Convert as usize] =
        handler!(|step| step.give(builtins::convert(step.instruction.immediates, step.operand(0))));
    table[Op::Jump as usize] = handler!(|step| step.jump_if(true));
    table[Op::StepWhileLess as usize] = handler!(|step| step.jump_if(step.count() < step.operand(1)));
    table[Op::StepWhileAtMost as usize] = handler!(|step| step.jump_if(step.count() <= step.operand(1)));
    table[Op::CheckDivisor as usize] = handler!(|step| step.operand::<bool>(0).then_some(1));
    table[Op::Count as usize] = handler!(|step| {
        // SAFETY: there is a count for each of the module's counters.
        unsafe { *step.tables.counts.add(step.instruction.immediates[0] as usize) += 1 };
        Some(1)
    });
    table[Op::ProbeComparison as usize] = handler!(|step| {
        // SAFETY: there is a record for each of the module's comparisons.
        let seen = unsafe { &mut *step.tables.comparisons.add(step.instruction.immediates[0] as usize) };
        seen.see([step.operand(0), step.operand(1)]);
        Some(1)
    });
    table[Op::Copy as usize] = handler!(|step| {
        let length = Some(step.operand(2)).filter(|&length| length <= SHORT_COPY)?;
        let (to, from) =
            (step.span(step.operand(0), length, true)?, step.span(step.operand(1), length, false)?);
        // SAFETY: `locate` has checked the bounds.
        unsafe { to.copy_from(from, length as usize) };
        Some(1)
    });
    table[Op::Atomic as usize] =
        handler!(|step| match builtins::decode(step.instruction.immediates[1]).bits() {
            32 => step.atomic::<4>(),
            64 => step.atomic::<8>(),
            _ => None,
        });
    table
};
