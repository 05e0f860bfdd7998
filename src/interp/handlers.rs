//! The fast path of each operation, as threaded code: a handler ends by calling the next one.
//!
//! An optimising build turns those calls into jumps. Nothing depends on that, because a chain ends
//! after [`CHAIN`] instructions. Whatever a handler cannot do at once it leaves to `execute.rs`.

use super::comparison::Probe;
use super::memory::Window;
use crate::ir::op::{pair, with_operations};
use crate::ir::word::Word;
use crate::ir::{Instruction, Op, Reg, builtins, pointer};

pub(super) const CHAIN: u64 = 512;
/// The largest copy, shift or fill, in bytes, that counts as one step.
pub(super) const SHORT_COPY: u64 = 256;

/// The frame of one work-item: its registers, and then its private objects.
#[derive(Clone, Copy)]
pub(super) struct Registers(*mut u64);

impl Registers {
    pub fn of_frame(frame: *mut u64) -> Self {
        Self(frame)
    }

    #[inline(always)]
    pub fn get<T: Word>(self, register: Reg) -> T {
        // SAFETY: a frame has all the registers that its kernel's code names.
        T::from_word(unsafe { *self.0.add(register.0 as usize) })
    }

    #[inline(always)]
    pub fn operands(self, instruction: &Instruction) -> [u64; 3] {
        let [a, b, c] = instruction.operands;
        [self.get(a), self.get(b), self.get(c)]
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
#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    pub windows: &'a [Window],
    /// The coverage counters.
    pub counts: *mut u64,
    pub comparisons: *mut Probe,
    pub undefined: u8,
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

/// Sets the handler of an operation to a body that gives the distance to the next instruction, or
/// `None` for the slow path.
macro_rules! handle {
    ($table:ident[$op:ident] = |$step:ident| $body:expr) => {{
        #[inline(always)]
        fn body($step: Step) -> Option<i32> {
            $body
        }
        // SAFETY: as in `run`.
        $table[Op::$op as usize] = |at, registers, tables, fuel| unsafe {
            match body(Step { instruction: &*at, registers, tables }) {
                Some(distance) => run(at.offset(distance as isize), registers, tables, fuel.wrapping_sub(1)),
                None => (at, fuel),
            }
        };
    }};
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

    /// The 1, 2, 4 or 8 bytes at `distance` from the pointer `at`, and their window, if that is open.
    #[inline(always)]
    fn locate<const LENGTH: usize>(
        &self,
        at: u64,
        distance: i64,
        writes: bool,
    ) -> Option<(*mut [u8; LENGTH], &Window)> {
        let window = self.tables.windows.get(pointer::object(at))?;
        let offset = at.wrapping_add_signed(distance).wrapping_sub(window.origin);
        let limit = window.limits[writes as usize][const { LENGTH.ilog2() as usize }];
        (offset < limit).then(|| (window.address(self.registers.0, offset).cast(), window))
    }

    #[inline(always)]
    fn displacement(&self) -> i64 {
        self.instruction.displacement(self.operand(1), self.operand(2))
    }

    #[inline(always)]
    fn load<const LENGTH: usize>(&self) -> Option<[u8; LENGTH]> {
        let (bytes, _) = self.locate(self.operand(0), self.displacement(), false)?;
        // SAFETY: `locate` has checked the bounds.
        Some(unsafe { *bytes })
    }

    #[inline(always)]
    fn store<const LENGTH: usize>(&self, value: [u8; LENGTH]) -> Option<i32> {
        let (bytes, window) = self.locate(self.operand(0), self.displacement(), true)?;
        // SAFETY: `locate` has checked the bounds.
        unsafe {
            *bytes = value;
            window.mark(bytes.cast(), LENGTH);
        }
        Some(1)
    }

    /// The start of up to [`SHORT_COPY`] bytes, and their window, if that is open for them.
    #[inline(always)]
    fn span(&self, at: u64, length: u64, writes: bool) -> Option<(*mut u8, &Window)> {
        let window = self.tables.windows.get(pointer::object(at)).filter(|_| length <= SHORT_COPY)?;
        Some((window.span(self.registers.0, at, length, writes)?, window))
    }

    #[inline(always)]
    fn fill(&self, length: u64, byte: u8) -> Option<i32> {
        let (start, window) = self.span(self.operand(0), length, true)?;
        // SAFETY: `span` has checked the bounds.
        unsafe {
            start.write_bytes(byte, length as usize);
            window.mark(start, length as usize);
        }
        Some(1)
    }

    #[inline(always)]
    fn copy(&self) -> Option<i32> {
        let length = self.operand(2);
        let (to, window) = self.span(self.operand(0), length, true)?;
        let (from, _) = self.span(self.operand(1), length, false)?;
        // SAFETY: `span` has checked the bounds.
        unsafe {
            to.copy_from(from, length as usize);
            window.mark(to, length as usize);
        }
        Some(1)
    }

    #[inline(always)]
    fn atomic<const LENGTH: usize>(&self, immediates: [i32; 3]) -> Option<i32> {
        let (bytes, window) = self.locate::<LENGTH>(self.operand(0), 0, true)?;
        // SAFETY: `locate` has checked the bounds.
        let bytes = unsafe { &mut *bytes };
        let old = builtins::word_from_bytes(builtins::decode(immediates[1]), bytes);
        if let Some(new) = builtins::atomic(immediates, old, self.operand(1), self.operand(2)) {
            bytes.copy_from_slice(&new.to_le_bytes()[..LENGTH]);
            // SAFETY: as above.
            unsafe { window.mark(bytes.as_mut_ptr(), LENGTH) };
        }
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
            fn holds(step: &Step) -> bool {
                step.operand::<$compared>(0) $relation step.operand::<$compared>(1)
            }
            handle!($table[$compare] = |step| step.give(holds(&step)));
            handle!($table[$jump_if] = |step| step.jump_if(holds(&step)));
            handle!($table[$jump_unless] = |step| step.jump_if(!holds(&step)));
        })*
        $(handle!($table[$load] = |step| step.give(<$loaded>::from_le_bytes(step.load()?)));)*
        $(handle!($table[$store] = |step| {
            step.store(step.registers.get::<$stored>(step.instruction.d).to_le_bytes())
        });)*
    };
}

static HANDLERS: [Handler; 256] = {
    let mut table: [Handler; 256] = [|at, _, _, fuel| (at, fuel); 256];
    with_operations!(fill_table! { table });
    handle!(table[Offset] = |step| step.give(pointer::add(step.operand(0), step.displacement())));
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
    handle!(table[Copy] = |step| step.copy());
    handle!(table[Shift] = |step| step.copy());
    handle!(table[Clear] = |step| step.fill(step.operand(1), step.operand(2)));
    handle!(table[Require] = |step| step.operand::<bool>(0).then_some(1));
    handle!(
        table[Undefine] = |step| {
            let window = step
                .tables
                .windows
                .get(pointer::object(step.operand(0)))
                .filter(|window| window.is_unchecked)?;
            step.fill(window.limits[1][0], step.tables.undefined)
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
