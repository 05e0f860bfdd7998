//! Accesses to memory, each behind the comparison with its window that the handlers make.
//!
//! Two cases need less. The window of a constant pointer or an argument is known, and a private object that nothing
//! watches needs no window at all, so an access to it at a constant offset needs no check.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use super::builtins::kind_of;
use super::host::Context;
use super::outline::short_length;
use super::translate::{CHECKED, Translator};
use super::values::View;
use crate::interp::memory::Window;
use crate::ir::{Instruction, Kind, Op, ParameterKind, Reg, RegisterKind, builtins, pointer};
use crate::sema::{Atomic, Space};

/// The most accesses that share a check.
const MOST_LANES: usize = 16;

/// A host address: a value and a displacement.
type Address = (Value, i32);

/// Some bytes that may or may not be in bounds.
#[derive(Clone, Copy)]
pub(super) enum Location {
    /// In bounds, at this distance from the start of the frame.
    Sure(i32),
    /// At `offset` in a private object that needs no window.
    Fixed { start: i32, size: u64, offset: Value },
    /// At `offset` in an object, of which it may be known whether it is private, and whether it is a buffer.
    Behind { window: Address, offset: Value, is_private: Option<bool>, may_be_buffer: bool },
}

impl<'a> Translator<'a> {
    /// Whether `register` is an argument that points to the start of an object, which is never private.
    fn is_pointer_argument(&self, register: Reg) -> bool {
        self.kernel.register_kinds[register.index()] == RegisterKind::Input
            && self.kernel.parameters.iter().any(|parameter| {
                parameter.registers == [register] && !matches!(parameter.kind, ParameterKind::Number(..))
            })
    }

    /// A pointer to no object gets the window of the null pointer, which is closed.
    pub fn window_of(&mut self, register: Reg) -> Value {
        let word = self.get(register, View::Word);
        let object = self.cursor.ins().ushr_imm(word, i64::from(pointer::OFFSET_BITS));
        let (count, null) = (self.field(I64, offset_of!(Context, window_count)), self.word(0));
        let exists = self.cursor.ins().icmp(IntCC::UnsignedLessThan, object, count);
        let object = self.cursor.ins().select(exists, object, null);
        let distance = self.cursor.ins().imul_imm(object, size_of::<Window>() as i64);
        self.cursor.ins().iadd(self.windows, distance)
    }

    /// The place in the frame of one of the kernel's objects, if it needs no window.
    pub fn fixed_start(&self, object: usize) -> Option<i32> {
        self.module.object(self.kernel, object)?;
        let (region, start) = (&self.instance.regions[object], self.instance.windows[object].base);
        (region.is_fixed() && i32::try_from(start as u64 + region.size).is_ok()).then_some(start as i32)
    }

    fn sum(&mut self, a: Option<Value>, b: Value) -> Value {
        a.map_or(b, |a| self.cursor.ins().iadd(a, b))
    }

    fn plus(&mut self, value: Option<Value>, constant: i64) -> Value {
        value.filter(|_| constant == 0).unwrap_or_else(|| {
            let constant = self.word(constant as u64);
            self.sum(value, constant)
        })
    }

    /// That of a load, a store or an `Offset`: the part that varies, and the constant.
    fn displacement(&mut self, instruction: &Instruction) -> (Option<Value>, i64) {
        let mut total = None;
        for (&index, scale) in instruction.operands[1..].iter().zip(instruction.immediates) {
            if scale != 0 {
                let (index, scale) = (self.get(index, View::Word), i64::from(scale));
                let term = match scale {
                    1 => index,
                    2.. if scale.count_ones() == 1 => {
                        self.cursor.ins().ishl_imm(index, i64::from(scale.ilog2()))
                    }
                    _ => self.cursor.ins().imul_imm(index, scale),
                };
                total = Some(self.sum(total, term));
            }
        }
        (total, instruction.immediates[2].into())
    }

    /// As [`pointer::add`].
    pub fn offset_pointer(&mut self, instruction: &Instruction) -> Value {
        let (start, (varying, constant)) =
            (self.get(instruction.operands[0], View::Word), self.displacement(instruction));
        let distance = self.plus(varying, constant);
        let (moved, mask) = (self.cursor.ins().iadd(start, distance), self.word(pointer::OFFSET_MASK));
        self.cursor.ins().bitselect(mask, moved, start)
    }

    /// The `length` bytes at some distance from the pointer in `register`.
    pub fn locate(
        &mut self,
        register: Reg,
        (varying, constant): (Option<Value>, i64),
        length: u64,
    ) -> Location {
        let is_argument = self.is_pointer_argument(register);
        let own = self
            .kernel
            .constant(register)
            .filter(|&it| self.module.object(self.kernel, pointer::object(it)).is_some());
        if let Some(word) = own.or(is_argument.then(|| self.instance.frames[register.index()])) {
            self.assumed.pointers.extend(is_argument.then_some((register, word)));
            let (object, constant) = (pointer::object(word), constant + pointer::offset(word));
            let region = &self.instance.regions[object];
            let Some(start) = self.fixed_start(object) else {
                return Location::Behind {
                    window: (self.windows, (object * size_of::<Window>()) as i32),
                    offset: self.plus(varying, constant),
                    is_private: Some(region.memory.space == Space::Private),
                    may_be_buffer: is_argument,
                };
            };
            self.assumed.fixed.insert((object, start as usize));
            if varying.is_none() && constant >= 0 && constant as u64 + length <= region.size {
                return Location::Sure(start + constant as i32);
            }
            return Location::Fixed { start, size: region.size, offset: self.plus(varying, constant) };
        }
        let window = (self.get(register, View::Window), 0);
        let (word, origin) =
            (self.get(register, View::Word), self.window_field(window, offset_of!(Window, origin)));
        let own = self.cursor.ins().isub(word, origin);
        let moved = self.sum(varying, own);
        Location::Behind {
            window,
            offset: self.plus(Some(moved), constant),
            is_private: None,
            may_be_buffer: true,
        }
    }

    fn window_field(&mut self, (window, displacement): Address, field: usize) -> Value {
        self.cursor.ins().load(I64, CHECKED, window, displacement + field as i32)
    }

    /// Whether `length` bytes there can be accessed at once. None if they surely can.
    pub fn is_open(&mut self, location: Location, length: u64, writes: bool) -> Option<Value> {
        let (offset, limit) = match location {
            Location::Sure(_) => return None,
            Location::Fixed { size, offset, .. } => (offset, self.word(size.saturating_sub(length - 1))),
            Location::Behind { window, offset, .. } => {
                let limits = offset_of!(Window, limits) + usize::from(writes) * size_of::<[u64; 4]>();
                if matches!(length, 1 | 2 | 4 | 8) {
                    (offset, self.window_field(window, limits + length.ilog2() as usize * 8))
                } else {
                    let (size, rest) = (self.window_field(window, limits), self.word(length - 1));
                    let enough = self.cursor.ins().umax(size, rest);
                    (offset, self.cursor.ins().isub(enough, rest))
                }
            }
        };
        Some(self.cursor.ins().icmp(IntCC::UnsignedLessThan, offset, limit))
    }

    /// Of bytes that are open.
    pub fn address(&mut self, location: Location) -> Address {
        match location {
            Location::Sure(distance) => (self.frame, distance),
            Location::Fixed { start, offset, .. } => (self.cursor.ins().iadd(self.frame, offset), start),
            Location::Behind { window, offset, is_private, .. } => {
                let frame = match is_private {
                    Some(is_private) => is_private.then_some(self.frame),
                    None => {
                        let mask = self.window_field(window, offset_of!(Window, frame_mask));
                        Some(self.cursor.ins().band(self.frame, mask))
                    }
                };
                let base = self.window_field(window, offset_of!(Window, base));
                let start = self.sum(frame, base);
                (self.cursor.ins().iadd(start, offset), 0)
            }
        }
    }

    /// As [`Window::mark`]. Without flags it writes the bytes themselves, so it must come just before
    /// they are stored.
    fn mark(&mut self, location: Location, (address, displacement): Address, length: u64) {
        if let (Location::Behind { window, may_be_buffer: true, .. }, true) =
            (location, self.assumed.tracks_writes)
        {
            let (distance, ones) =
                (self.window_field(window, offset_of!(Window, marks)), self.word(0x0101_0101_0101_0101));
            let flags = self.cursor.ins().iadd(address, distance);
            self.fill((flags, displacement), length, ones);
        }
    }

    /// Repeats a word whose bytes are all alike.
    fn fill(&mut self, (address, displacement): Address, length: u64, word: Value) {
        for (offset, ty) in parts(length, I64) {
            let part = if ty == I64 { word } else { self.cursor.ins().ireduce(ty, word) };
            self.cursor.ins().store(CHECKED, part, address, displacement + offset);
        }
    }

    /// Takes in hand the accesses that go on where the one in hand ends, as the lanes of a vector do, so that
    /// they share one check. Gives them all, their location and their length.
    fn take_adjacent(&mut self, size: u64) -> (&'a [Instruction], Location, u64) {
        let (code, first) = (&self.kernel.code, self.kernel.code[self.at]);
        let goes_on = |&at: &usize| {
            let (position, [scale, other_scale, offset]) =
                (&self.outline.positions[at], code[at - 1].immediates);
            let is_label = position.entry.is_some() || position.sources.is_some();
            let is_fresh = |result| {
                !first.operands.contains(&result) && code[self.at..at].iter().all(|it| it.d != code[at].d)
            };
            (code[at].op, code[at].operands) == (first.op, first.operands)
                && offset
                    .checked_add(size as i32)
                    .is_some_and(|offset| code[at].immediates == [scale, other_scale, offset])
                && code[at - 1].result().is_none_or(is_fresh)
                && !is_label
        };
        let later = (self.at + 1..self.piece.end).take(MOST_LANES - 1).take_while(goes_on).count();
        self.last = self.at + later;
        let (displacement, length) = (self.displacement(&first), size * (later as u64 + 1));
        (&code[self.at..=self.last], self.locate(first.operands[0], displacement, length), length)
    }

    /// Whether the first instruction soon after to read `register` takes it as a floating-point number.
    pub fn is_wanted_as_float(&self, register: Reg) -> bool {
        let mut later = self.kernel.code[self.last + 1..].iter().take(4 * MOST_LANES);
        let Some(user) = later.find(|instruction| instruction.uses().any(|it| it == register)) else {
            return false;
        };
        let op = user.op.condition().map_or(user.op, |(comparison, _)| comparison);
        op.meaning().is_some_and(|meaning| meaning.operand.is_float())
            || op == Op::Math && builtins::decode(user.immediates[1]).is_float()
    }

    pub fn load(&mut self, instruction: &Instruction) {
        let scalar = instruction.op.moved_scalar().expect("it is a load");
        let size = scalar.size() as i32;
        let (loads, location, length) = self.take_adjacent(size as u64);
        let kind = kind_of(scalar).unwrap_or(if scalar.is_signed() { Kind::I32 } else { Kind::U32 });
        let view = match (size, self.is_wanted_as_float(instruction.d)) {
            (4, true) => View::Float,
            (8, true) => View::Double,
            _ => View::of(kind),
        };
        let (is_open, ty) = (self.is_open(location, length, false), view.ty());
        let values = self.guarded(is_open, Some(ty), |this| {
            let (address, start) = this.address(location);
            let lane = |offset| match (size, scalar.is_signed(), this.cursor.ins()) {
                (1, true, ins) => ins.sload8(ty, CHECKED, address, offset),
                (1, false, ins) => ins.uload8(ty, CHECKED, address, offset),
                (2, true, ins) => ins.sload16(ty, CHECKED, address, offset),
                (2, false, ins) => ins.uload16(ty, CHECKED, address, offset),
                (.., ins) => ins.load(ty, CHECKED, address, offset),
            };
            (0..loads.len() as i32).map(|index| start + index * size).map(lane).collect::<Vec<_>>()
        });
        loads.iter().zip(values).for_each(|(load, value)| self.set_bits(load.d, kind, view, value));
    }

    pub fn store(&mut self, instruction: &Instruction) {
        let size = instruction.op.moved_scalar().expect("it is a store").size() as i32;
        let (stores, location, length) = self.take_adjacent(size as u64);
        let view = if size == 8 { View::Word } else { View::Low };
        let values: Vec<_> = stores.iter().map(|store| self.get(store.d, view)).collect();
        let is_open = self.is_open(location, length, true);
        self.guarded(is_open, None, |this| {
            let (address, start) = this.address(location);
            this.mark(location, (address, start), length);
            for (offset, value) in (0..).map(|index| start + index * size).zip(values) {
                match size {
                    1 => this.cursor.ins().istore8(CHECKED, value, address, offset),
                    2 => this.cursor.ins().istore16(CHECKED, value, address, offset),
                    _ => this.cursor.ins().store(CHECKED, value, address, offset),
                };
            }
            None
        });
    }

    pub fn copy_or_fill(&mut self, instruction: &Instruction) {
        let length = short_length(self.module, self.kernel, instruction).expect("a long one is an exit");
        let [to, from, _] = instruction.operands;
        let target = self.locate(to, (None, 0), length);
        let source =
            matches!(instruction.op, Op::Copy | Op::Shift).then(|| self.locate(from, (None, 0), length));
        let mut conditions = vec![self.is_open(target, length, true)];
        conditions.extend(source.map(|source| self.is_open(source, length, false)));
        if let (Op::Undefine, Location::Behind { window: (window, displacement), .. }) =
            (instruction.op, target)
        {
            let field = displacement + offset_of!(Window, is_unchecked) as i32;
            conditions.push(Some(self.cursor.ins().load(I8, CHECKED, window, field)));
        }
        let is_open = conditions.into_iter().flatten().reduce(|a, b| self.cursor.ins().band(a, b));
        self.guarded(is_open, None, |this| {
            let address = this.address(target);
            if let Some(source) = source {
                let source = this.address(source);
                this.copy(Some(target), address, source, length);
                return None;
            }
            let word = this.filling(instruction);
            this.mark(target, address, length);
            this.fill(address, length, word);
            None
        });
    }

    /// The byte that a `Clear` or an `Undefine` writes, in each byte of a word.
    pub fn filling(&mut self, instruction: &Instruction) -> Value {
        const ONES: u64 = 0x0101_0101_0101_0101;
        let byte = match (instruction.op, self.kernel.constant(instruction.operands[2])) {
            (Op::Undefine, _) => self.field(I8, offset_of!(Context, undefined)),
            (_, Some(known)) => return self.word((known & 0xFF) * ONES),
            _ => {
                let word = self.get(instruction.operands[2], View::Word);
                self.cursor.ins().ireduce(I8, word)
            }
        };
        let byte = self.cursor.ins().uextend(I64, byte);
        self.cursor.ins().imul_imm(byte, ONES as i64)
    }

    /// All is read before anything is written, since the two may overlap. `target` is the location
    /// of `to`, if that is in an object.
    pub fn copy(
        &mut self,
        target: Option<Location>,
        (to, to_offset): Address,
        (from, from_offset): Address,
        length: u64,
    ) {
        // A load that spans several recent stores must wait for them, so a small struct moves in small parts.
        let widest = match length {
            ..=48 => I32,
            49..=96 => I64,
            _ => I8X16,
        };
        let load = |(offset, ty)| (offset, self.cursor.ins().load(ty, CHECKED, from, from_offset + offset));
        let values: Vec<_> = parts(length, widest).map(load).collect();
        target.into_iter().for_each(|target| self.mark(target, (to, to_offset), length));
        for (offset, value) in values {
            self.cursor.ins().store(CHECKED, value, to, to_offset + offset);
        }
    }

    pub fn atomic(&mut self, instruction: &Instruction) {
        let (op, scalar) = builtins::atomic_of(instruction.immediates);
        // The fast path always stores, if only the old value, and that must not count as a write.
        let may_only_read = matches!(op, Atomic::CompareExchange | Atomic::Load);
        let is_fast = |kind: &Kind| !(kind.is_float() || may_only_read && self.assumed.tracks_writes);
        let Some(kind) = kind_of(scalar).filter(is_fast) else { return self.always_slowly() };
        let (view, length) = (View::of(kind), scalar.size().into());
        let [operand, replacement] = [1, 2].map(|index| self.get(instruction.operands[index], view));
        let location = self.locate(instruction.operands[0], (None, 0), length);
        let is_open = self.is_open(location, length, true);
        let old = self.guarded(is_open, Some(view.ty()), |this| {
            let (address, offset) = this.address(location);
            let old = this.cursor.ins().load(view.ty(), CHECKED, address, offset);
            let ins = this.cursor.ins();
            let new = match op {
                Atomic::Add => ins.iadd(old, operand),
                Atomic::Subtract => ins.isub(old, operand),
                Atomic::Exchange => operand,
                Atomic::Min if kind.is_signed() => ins.smin(old, operand),
                Atomic::Min => ins.umin(old, operand),
                Atomic::Max if kind.is_signed() => ins.smax(old, operand),
                Atomic::Max => ins.umax(old, operand),
                Atomic::And => ins.band(old, operand),
                Atomic::Or => ins.bor(old, operand),
                Atomic::Xor => ins.bxor(old, operand),
                Atomic::CompareExchange => {
                    let is_expected = ins.icmp(IntCC::Equal, old, operand);
                    this.cursor.ins().select(is_expected, replacement, old)
                }
                _ => old,
            };
            this.mark(location, (address, offset), length);
            this.cursor.ins().store(CHECKED, new, address, offset);
            Some(old)
        });
        self.set(instruction.d, kind, old[0]);
    }
}

/// Covers `length` bytes with values of up to the size of `widest`, each with its offset.
fn parts(length: u64, widest: Type) -> impl Iterator<Item = (i32, Type)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let room = (length as u32 - offset).min(widest.bytes());
        let ty = [I8X16, I64, I32, I16, I8].into_iter().find(|ty| ty.bytes() <= room)?;
        offset += ty.bytes();
        Some(((offset - ty.bytes()) as i32, ty))
    })
}
