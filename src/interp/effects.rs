//! The instructions that are too rare or too large for a handler.

use super::channel::transfer_steps;
use super::handlers::{Registers, SHORT_COPY};
use super::instance::Instance;
use super::observer::{AccessKind, ExternalCall};
use super::{Device, FaultKind, Pause, printf};
use crate::ir::op::LoopEvent;
use crate::ir::{ChannelId, Instruction, Op, Packed, PackedCall, Site, pointer};
use crate::sema::BurstCall;

/// Bytes that can be moved in the time of one step.
pub(super) const BYTES_PER_STEP: u64 = 16;

impl Instance<'_> {
    /// Gives the steps that it cost beyond the first.
    #[inline(never)]
    pub(super) fn effect(&mut self, device: &mut Device, instruction: &Instruction) -> Result<i64, Pause> {
        let (registers, site, immediate) =
            (Registers::of_frame(self.frame), instruction.site, instruction.immediates[0]);
        let [a, b, c] = registers.operands(instruction);
        let mut moved = 0;
        match instruction.op {
            Op::Copy | Op::Clear => {
                let length = if instruction.op == Op::Copy { c } else { b };
                moved = unless_short(length);
                // A bad size must fault before anything that large is allocated.
                self.bytes(device, site, a, length, true)?;
                self.with_scratch(length, |this, bytes| {
                    if instruction.op == Op::Copy {
                        this.read(device, site, b, bytes, AccessKind::Read, false)?;
                    } else {
                        bytes.fill(c as u8);
                    }
                    this.write(device, site, a, bytes, AccessKind::Write)
                })?;
            }
            Op::Shift => {
                self.shift(device, site, [a, b, c], immediate as u64)?;
                let region = &self.regions[pointer::object(a)];
                moved = unless_short(if region.slack.is_some() { c.min(region.size - c) } else { c });
            }
            Op::Undefine => {
                self.undefine(device, site, pointer::object(a))?;
                moved = unless_short(self.regions[pointer::object(a)].size);
            }
            Op::CheckChannelIndex if a >= b => {
                return Err(FaultKind::ChannelIndex { index: a as i64, length: b }.into());
            }
            Op::CheckSubscript if a >= b => {
                self.warn(device, site, |_, _| FaultKind::Subscript { index: a as i64, length: b });
            }
            Op::CheckChannelIndex | Op::CheckSubscript => {}
            Op::ChannelFill => {
                let queue = &device.channels[channel(device, a)?];
                registers.set(instruction.d, if b == 0 { queue.fill() } else { queue.capacity } as u32);
            }
            Op::ChannelReady => {
                let (channel, writes) = (channel(device, a)?, b != 0);
                let is_ready =
                    if writes { !device.channels[channel].is_full() } else { device.has_element(channel) };
                registers.set(instruction.d, is_ready);
                if !is_ready {
                    return Err(Pause::Polled(channel, writes));
                }
            }
            Op::Burst => {
                let port = self.bursts.entry((a, self.processes.current)).or_default();
                registers.set(instruction.d, port.call(BurstCall::ALL[immediate as usize], b, c)?);
                // A request is held against all that are open.
                moved = if c > 0 { port.open_requests() as u64 * BYTES_PER_STEP } else { 0 };
            }
            Op::Printf => {
                moved = self.printf(device, site, &device.module.calls[immediate as usize], a)?
                    * 8
                    * BYTES_PER_STEP
            }
            Op::CallExternal => {
                let call = &device.module.calls[immediate as usize];
                moved = unless_short(call.arguments.iter().filter_map(|it| Some(it.pointee?.0)).sum());
                self.call_external(device, site, call, a)?
            }
            Op::Math | Op::Convert => registers.set(instruction.d, instruction.evaluate([a, b, c])),
            Op::ProbeComparison => device.comparisons[immediate as usize].see([a, b]),
            Op::ProbeLoop => {
                let Site::Stmt(stmt) = site else { unreachable!("a loop is a statement") };
                device.observer.loop_event(&self.item, stmt, LoopEvent::ALL[immediate as usize]);
            }
            other => unreachable!("a handler runs {other:?}"),
        }
        Ok((moved / BYTES_PER_STEP) as i64)
    }

    /// Lends `length` zero bytes.
    fn with_scratch<R>(&mut self, length: u64, body: impl FnOnce(&mut Self, &mut [u8]) -> R) -> R {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.clear();
        scratch.resize(length as usize, 0);
        let result = body(self, &mut scratch);
        self.scratch = scratch;
        result
    }

    /// Runs a call that reads or writes a channel, and gives the steps that it cost beyond the first.
    pub(super) fn channel_call(
        &mut self,
        device: &mut Device,
        instruction: &Instruction,
    ) -> Result<i64, Pause> {
        let registers = Registers::of_frame(self.frame);
        let [number, at, _] = registers.operands(instruction);
        let (channel, writes) = (channel(device, number)?, matches!(instruction.op, Op::Send | Op::TrySend));
        let size = device.module.channels[channel].element_size;
        let succeeded = !(writes && device.channels[channel].is_full())
            && self.transfer(device, instruction.site, channel, [at, size], writes)?;
        let blocks = matches!(instruction.op, Op::Send | Op::Receive);
        if !blocks {
            registers.set(instruction.d, succeeded);
        }
        match succeeded {
            true => Ok(transfer_steps(size)),
            false if blocks => Err(Pause::Blocked(channel, writes)),
            false => Err(Pause::Polled(channel, writes)),
        }
    }

    /// Moves an element between a channel and the `size` bytes at `at`. False if there is none to read.
    #[inline]
    fn transfer(
        &mut self,
        device: &mut Device,
        site: Site,
        channel: ChannelId,
        [at, size]: [u64; 2],
        writes: bool,
    ) -> Result<bool, FaultKind> {
        let window = self.windows.get(pointer::object(at)).filter(|window| window.marks == 0);
        if let Some(start) = window.and_then(|window| window.span(self.frame, at, size, !writes)) {
            if writes {
                // SAFETY: `span` has checked the bounds, and channels touch no object.
                let element = unsafe { std::slice::from_raw_parts(start, size as usize) };
                return device.send(&self.item, site, channel, element).map(|()| true);
            }
            // SAFETY: as above.
            let element = unsafe { std::slice::from_raw_parts_mut(start, size as usize) };
            return Ok(device.receive(&self.item, site, channel, element));
        }
        self.with_scratch(size, |this, element| {
            if writes {
                this.read(device, site, at, element, AccessKind::Read, false)?;
                device.send(&this.item, site, channel, element)?;
            } else if device.receive(&this.item, site, channel, element) {
                this.write(device, site, at, element, AccessKind::Write)?;
            } else {
                return Ok(false);
            }
            Ok(true)
        })
    }

    fn fetch(&mut self, device: &mut Device, site: Site, at: u64, length: u64) -> Result<Vec<u8>, FaultKind> {
        let mut bytes = vec![0; length as usize];
        self.read(device, site, at, &mut bytes, AccessKind::Read, false)?;
        Ok(bytes)
    }

    fn unpack(
        &mut self,
        device: &mut Device,
        site: Site,
        call: &PackedCall,
        start: u64,
    ) -> Result<Vec<Vec<u8>>, FaultKind> {
        call.arguments.iter().map(|slot| self.fetch(device, site, start + slot.offset, slot.size)).collect()
    }

    /// Gives the length of the text.
    fn printf(
        &mut self,
        device: &mut Device,
        site: Site,
        call: &PackedCall,
        start: u64,
    ) -> Result<u64, FaultKind> {
        let arguments: Vec<(Packed, Vec<u8>)> =
            call.arguments.iter().copied().zip(self.unpack(device, site, call, start)?).collect();
        let mut string_at = |at: u64| {
            let mut string = Vec::new();
            loop {
                // The rest of the object, or else one byte, which faults or makes the object grow.
                let next = pointer::add(at, string.len() as i64);
                let size = self.regions.get(pointer::object(at)).map_or(0, |region| region.size);
                let length = size.saturating_sub(pointer::offset(next) as u64).max(1);
                let Some(rest) = self.bytes(device, site, next, length, false)? else { return Ok(string) };
                let end = memchr::memchr(0, rest);
                string.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
                if end.is_some() {
                    return Ok(string);
                }
            }
        };
        let text = printf::format(&arguments, &mut string_at)?;
        let length = text.len() as u64;
        device.printed_bytes += (text.capacity() + size_of::<(usize, Vec<u8>)>()) as u64;
        if device.printed_bytes > device.settings.printing_budget() {
            return Err(FaultKind::TooMuchPrinted { budget: device.settings.printing_budget() });
        }
        device.printed.push((self.item.instance, text));
        Ok(length)
    }

    fn call_external(
        &mut self,
        device: &mut Device,
        site: Site,
        function: &PackedCall,
        start: u64,
    ) -> Result<(), FaultKind> {
        let mut call = ExternalCall {
            function,
            arguments: self.unpack(device, site, function, start)?,
            result: vec![0; function.result.size as usize],
        };
        let mut outputs = Vec::new();
        for (index, slot) in function.arguments.iter().enumerate() {
            let Some((size, is_writable)) = slot.pointee else { continue };
            let at = printf::word(&call.arguments[index]);
            call.arguments[index] = if at == 0 { Vec::new() } else { self.fetch(device, site, at, size)? };
            outputs.extend((is_writable && at != 0).then_some((index, at)));
        }
        if !device.observer.external(&self.item, site, &mut call) {
            let no_body = || FaultKind::NoBody { name: function.name.clone() };
            device.stand_ins.as_mut().ok_or_else(no_body)?.answer(&self.item, &mut call);
        }
        for (index, at) in outputs {
            self.write(device, site, at, &call.arguments[index], AccessKind::Write)?;
        }
        self.write(device, site, start + function.result.offset, &call.result, AccessKind::Write)
    }
}

/// A short move is one step, whichever path makes it.
fn unless_short(bytes: u64) -> u64 {
    if bytes <= SHORT_COPY { 0 } else { bytes }
}

/// An index that came through a pointer to channels has not been checked yet.
fn channel(device: &Device, number: u64) -> Result<ChannelId, FaultKind> {
    let length = device.channels.len() as u64;
    if number < length {
        Ok(ChannelId(number as u32))
    } else {
        Err(FaultKind::ChannelIndex { index: number as i64, length })
    }
}
