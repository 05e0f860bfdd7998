//! The dispatch loop.

use super::instance::Instance;
use super::memory::Window;
use super::observer::AccessKind;
use super::{Device, FaultKind, Pause};
use crate::ir::op::{Word, with_operations};
use crate::ir::{Instruction, Op, Reg, builtins, pointer};

/// The registers of one work-item.
#[derive(Clone, Copy)]
pub(super) struct Registers(pub *mut u64);

impl Registers {
    #[inline(always)]
    pub fn get<T: Word>(self, register: Reg) -> T {
        // SAFETY: a frame starts with all the registers that its kernel's code names.
        T::from_word(unsafe { *self.0.wrapping_add(register.0 as usize) })
    }

    #[inline(always)]
    pub fn set(self, register: Reg, value: impl Word) {
        // SAFETY: as above.
        unsafe { *self.0.wrapping_add(register.0 as usize) = value.into_word() }
    }
}

macro_rules! dispatch {
    (
        { $instruction:ident, $registers:ident, $jump:ident, $load:ident, $store:ident; $($other:tt)* }
        pure { $($pure:ident($($operand:ident: $operand_ty:ty),*) => $result:expr,)* }
        comparisons { $($compare:ident / $jump_if:ident / $jump_unless:ident: $compared:ty, $relation:tt;)* }
        loads { $($load_op:ident: $loaded:ty,)* }
        stores { $($store_op:ident: $stored:ty,)* }
    ) => {
        match $instruction.op {
            $(Op::$pure => {
                let [$($operand,)* ..] = &$instruction.operands;
                $(let $operand: $operand_ty = $registers.get(*$operand);)*
                $registers.set($instruction.d, $result);
            })*
            $(Op::$compare => {
                let [a, b, _] = &$instruction.operands;
                $registers.set($instruction.d, $registers.get::<$compared>(*a) $relation $registers.get::<$compared>(*b));
            }
            Op::$jump_if => {
                let [a, b, _] = &$instruction.operands;
                $jump!($registers.get::<$compared>(*a) $relation $registers.get::<$compared>(*b));
            }
            Op::$jump_unless => {
                let [a, b, _] = &$instruction.operands;
                let holds = $registers.get::<$compared>(*a) $relation $registers.get::<$compared>(*b);
                $jump!(!holds);
            })*
            $(Op::$load_op => $load!($loaded),)*
            $(Op::$store_op => $store!($stored),)*
            $($other)*
        }
    };
}

impl Instance<'_> {
    /// Runs the current work-item until it must pause. `self.next` is then the instruction to go on
    /// with, or the one that faulted.
    pub(super) fn execute(&mut self, device: &mut Device, budget: &mut i64) -> Pause {
        let (code, registers) = (self.kernel.code.as_ptr(), Registers(self.frame));
        let (windows, window_count) = (self.windows.as_ptr(), self.windows.len());
        let (mut fuel, mut at) = (*budget, code.wrapping_add(self.next));
        let pause = loop {
            // SAFETY: the code ends with `End`, and jumps stay inside it.
            let instruction: &Instruction = unsafe { &*at };
            macro_rules! operand {
                ($index:literal) => {
                    registers.get::<u64>(instruction.operands[$index])
                };
            }
            macro_rules! jump_if {
                ($condition:expr) => {
                    if $condition {
                        at = at.wrapping_offset(instruction.immediates[0] as isize);
                        fuel = fuel.wrapping_sub(instruction.immediates[1].into());
                        if fuel < 0 {
                            break Pause::OutOfTime;
                        }
                        continue;
                    }
                };
            }
            macro_rules! checked {
                ($result:expr) => {
                    match $result {
                        Ok(value) => value,
                        Err(pause) => break pause,
                    }
                };
            }
            // The host address of an access, if it may take the fast path.
            macro_rules! locate {
                ($limit:ident, $pointer:expr, $distance:expr, $length:expr) => {{
                    let object = pointer::object($pointer);
                    if object < window_count {
                        // SAFETY: windows change while a kernel runs, but their number does not.
                        let window: &Window = unsafe { &*windows.wrapping_add(object) };
                        window.locate(
                            window.$limit,
                            registers.0,
                            pointer::offset($pointer).wrapping_add($distance),
                            $length as u64,
                        )
                    } else {
                        None
                    }
                }};
            }
            macro_rules! load {
                ($ty:ty) => {{
                    let value = match locate!(
                        readable,
                        operand!(0),
                        instruction.displacement(operand!(1), operand!(2)),
                        size_of::<$ty>()
                    ) {
                        // SAFETY: `locate` has checked the bounds.
                        Some(address) => <$ty>::from_le_bytes(unsafe { *address.cast() }),
                        None => <$ty>::from_word(checked!(self.load_slowly(
                            device,
                            instruction,
                            size_of::<$ty>()
                        ))),
                    };
                    registers.set(instruction.d, value);
                }};
            }
            macro_rules! store {
                ($ty:ty) => {
                    match locate!(
                        writable,
                        operand!(0),
                        instruction.displacement(operand!(1), operand!(2)),
                        size_of::<$ty>()
                    ) {
                        // SAFETY: `locate` has checked the bounds.
                        Some(address) => unsafe {
                            *address.cast() = registers.get::<$ty>(instruction.d).to_le_bytes()
                        },
                        None => checked!(self.store_slowly(device, instruction, size_of::<$ty>())),
                    }
                };
            }
            with_operations!(dispatch! {
                instruction, registers, jump_if, load, store;
                Op::Offset => registers.set(instruction.d, pointer::add(operand!(0), instruction.displacement(operand!(1), operand!(2)))),
                Op::Math | Op::Convert => registers.set(instruction.d, instruction.evaluate([operand!(0), operand!(1), operand!(2)])),
                Op::Jump => jump_if!(true),
                Op::StepWhileLess => {
                    let counter = registers.get::<i32>(instruction.d).wrapping_add(operand!(0) as i32);
                    registers.set(instruction.d, counter);
                    jump_if!(i64::from(counter) < operand!(1) as i64);
                }
                Op::End => {
                    fuel -= i64::from(instruction.immediates[1]);
                    break Pause::Done;
                }
                Op::Barrier => {
                    at = at.wrapping_add(1);
                    break Pause::Barrier(operand!(0));
                }
                Op::CheckDivisor => {
                    if operand!(0) == 0 {
                        break FaultKind::DivisionByZero.into();
                    }
                }
                Op::Count => device.counts[instruction.immediates[0] as usize] += 1,
                Op::Copy => match (locate!(writable, operand!(0), 0, operand!(2)), locate!(readable, operand!(1), 0, operand!(2))) {
                    // SAFETY: `locate` has checked the bounds.
                    (Some(to), Some(from)) if operand!(2) < 256 => unsafe { to.copy_from(from, operand!(2) as usize) },
                    _ => fuel -= checked!(self.effect(device, instruction)),
                },
                Op::Atomic => {
                    let scalar = builtins::decode(instruction.immediates[1]);
                    let update = |old| builtins::atomic(instruction.immediates, old, operand!(1), operand!(2)).unwrap_or(old);
                    // SAFETY: `locate` has checked the bounds.
                    let old = match (locate!(writable, operand!(0), 0, scalar.size()), scalar.size()) {
                        (Some(address), 4) => unsafe {
                            let old = scalar.wrap(u32::from_le_bytes(*address.cast()).into()) as u64;
                            *address.cast() = (update(old) as u32).to_le_bytes();
                            old
                        },
                        (Some(address), _) => unsafe {
                            let old = u64::from_le_bytes(*address.cast());
                            *address.cast() = update(old).to_le_bytes();
                            old
                        },
                        (None, _) => checked!(self.atomic_slowly(device, instruction)),
                    };
                    registers.set(instruction.d, old);
                }
                _ => match self.effect(device, instruction) {
                    Ok(cost) => fuel -= cost,
                    Err(polled @ Pause::Polled(..)) => {
                        at = at.wrapping_add(1);
                        break polled;
                    }
                    Err(pause) => break pause,
                },
            });
            at = at.wrapping_add(1);
        };
        self.next = (at.addr() - code.addr()) / size_of::<Instruction>();
        *budget = fuel;
        pause
    }

    fn accessed(&self, instruction: &Instruction) -> u64 {
        let [base, first, second] = instruction.operands.map(|operand| Registers(self.frame).get(operand));
        pointer::add(base, instruction.displacement(first, second))
    }

    #[cold]
    #[inline(never)]
    fn load_slowly(
        &mut self,
        device: &mut Device,
        instruction: &Instruction,
        size: usize,
    ) -> Result<u64, Pause> {
        let mut word = [0; 8];
        self.read(
            device,
            instruction.site,
            self.accessed(instruction),
            &mut word[..size],
            AccessKind::Read,
            true,
        )?;
        Ok(u64::from_le_bytes(word))
    }

    #[cold]
    #[inline(never)]
    fn store_slowly(
        &mut self,
        device: &mut Device,
        instruction: &Instruction,
        size: usize,
    ) -> Result<(), Pause> {
        let word = Registers(self.frame).get::<u64>(instruction.d).to_le_bytes();
        Ok(self.write(
            device,
            instruction.site,
            self.accessed(instruction),
            &word[..size],
            AccessKind::Write,
        )?)
    }

    #[cold]
    #[inline(never)]
    fn atomic_slowly(&mut self, device: &mut Device, instruction: &Instruction) -> Result<u64, Pause> {
        let [at, operand, replacement] =
            instruction.operands.map(|operand| Registers(self.frame).get(operand));
        let (scalar, site) = (builtins::decode(instruction.immediates[1]), instruction.site);
        let bytes = &mut [0; 8][..scalar.size() as usize];
        self.read(device, site, at, bytes, AccessKind::AtomicRead, true)?;
        let old = builtins::word_from_bytes(scalar, bytes);
        if let Some(new) = builtins::atomic(instruction.immediates, old, operand, replacement) {
            self.write(device, site, at, &new.to_le_bytes()[..bytes.len()], AccessKind::AtomicWrite)?;
        }
        Ok(old)
    }
}
