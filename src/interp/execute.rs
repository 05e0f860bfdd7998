//! Runs one work-item: in native code or in chains of handlers, and between them whatever those leave undone.

use super::handlers::{self, Registers, Tables};
use super::instance::Instance;
use super::observer::AccessKind;
use super::{Device, FaultKind, Pause};
use crate::ir::{Instruction, Op, builtins, pointer};

impl Instance<'_> {
    /// Runs the current work-item until it must pause. `self.next` is then the instruction to go on
    /// with, or the one that faulted.
    #[inline]
    pub(super) fn execute(&mut self, device: &mut Device, fuel: &mut i64) -> Pause {
        let code = &self.kernel.code[..];
        while *fuel > 0 {
            let stretch = match self.run_natively(device, fuel) {
                Ok(stretch) if *fuel > 0 => stretch,
                Ok(_) => break,
                Err(fault) => return fault,
            };
            if stretch > 0 && self.interpret(device, stretch, fuel) {
                continue;
            }
            *fuel -= 1;
            let instruction = &code[self.next];
            let outcome = match instruction.op {
                Op::End => return Pause::Done,
                op if op.is_marker() => return Pause::Marker,
                Op::Barrier => {
                    Err(Pause::Barrier(Registers::of_frame(self.frame).get(instruction.operands[0])))
                }
                Op::Yield => Err(Pause::Yield),
                _ => self.run_slowly(device, instruction),
            };
            self.next += usize::from(matches!(
                outcome,
                Ok(_) | Err(Pause::Barrier(_) | Pause::Yield | Pause::Polled(..))
            ));
            match outcome {
                Ok(cost) => *fuel -= cost,
                Err(pause) => return pause,
            }
        }
        Pause::OutOfTime
    }

    /// Runs up to `most` instructions. False if it has stopped at one that needs the slow path.
    #[inline]
    fn interpret(&mut self, device: &mut Device, most: u64, fuel: &mut i64) -> bool {
        let (code, first, chain) = (&self.kernel.code[..], self.next, most.min(*fuel as u64));
        let (counts, comparisons) = (device.counts.as_mut_ptr(), device.comparisons.as_mut_ptr());
        let tables =
            Tables { windows: &self.windows, counts, comparisons, undefined: device.settings.undefined };
        let start = code.as_ptr().wrapping_add(first);
        assert!(first < code.len());
        // SAFETY: the frame and the windows were made for this kernel, and the tables for its module.
        let (at, left) = unsafe { handlers::run(start, Registers::of_frame(self.frame), &tables, chain) };
        *fuel -= (chain - left) as i64;
        self.next = (at.addr() - code.as_ptr().addr()) / size_of::<Instruction>();
        self.warm_up(device, first, chain - left);
        left == 0
    }

    /// Runs what a handler has left undone, and gives the steps that it cost beyond the first.
    #[inline]
    pub(super) fn run_slowly(
        &mut self,
        device: &mut Device,
        instruction: &Instruction,
    ) -> Result<i64, Pause> {
        match instruction.op {
            Op::Send | Op::Receive | Op::TrySend | Op::TryReceive => self.channel_call(device, instruction),
            Op::CheckDivisor => Err(FaultKind::DivisionByZero.into()),
            Op::Require => {
                Err(FaultKind::Violation(device.module.messages[instruction.immediates[0] as usize].clone())
                    .into())
            }
            op if op.is_load() || op.is_store() || op == Op::Atomic => {
                self.access(device, instruction).map(|()| 0).map_err(Pause::from)
            }
            _ => self.effect(device, instruction),
        }
    }

    /// A load, store or atomic whose window is closed.
    #[inline(never)]
    fn access(&mut self, device: &mut Device, instruction: &Instruction) -> Result<(), FaultKind> {
        let (registers, site) = (Registers::of_frame(self.frame), instruction.site);
        let [base, b, c] = registers.operands(instruction);
        let Some(scalar) = instruction.op.moved_scalar() else {
            let scalar = builtins::decode(instruction.immediates[1]);
            let bytes = &mut [0; 8][..scalar.size() as usize];
            self.read(device, site, base, bytes, AccessKind::AtomicRead, true)?;
            let old = builtins::word_from_bytes(scalar, bytes);
            registers.set(instruction.d, old);
            let Some(new) = builtins::atomic(instruction.immediates, old, b, c) else { return Ok(()) };
            return self.write(
                device,
                site,
                base,
                &new.to_le_bytes()[..bytes.len()],
                AccessKind::AtomicWrite,
            );
        };
        let at = pointer::add(base, instruction.displacement(b, c));
        let bytes = &mut registers.get::<u64>(instruction.d).to_le_bytes()[..scalar.size() as usize];
        if instruction.op.is_store() {
            return self.write(device, site, at, bytes, AccessKind::Write);
        }
        self.read(device, site, at, bytes, AccessKind::Read, true)?;
        registers.set(instruction.d, builtins::word_from_bytes(scalar, bytes));
        Ok(())
    }
}
