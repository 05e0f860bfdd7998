//! Keeps the values of registers in host registers, in the forms in which they are used.
//!
//! At a label the frame has every live register. Between labels a register is read from the frame at
//! most once in each form, and is written back only before a jump to code that may read it.
//! A short inner loop also hands what it reads from one iteration to the next.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlags, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::translate::{CHECKED, Translator};
use crate::ir::word::{NAN_F32, NAN_F64};
use crate::ir::{Kind, Op, Reg};

/// A form of a register's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Word,
    /// Its low 32 bits.
    Low,
    /// As a float, a NaN may have any bits. Only arithmetic takes these two.
    Float,
    Double,
    /// For a pointer, the address of its object's window.
    Window,
}

impl View {
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::I32 | Kind::U32 => View::Low,
            Kind::I64 | Kind::U64 => View::Word,
            Kind::F32 => View::Float,
            Kind::F64 => View::Double,
        }
    }

    pub fn ty(self) -> Type {
        [I64, I32, F32, F64, I64][self as usize]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    /// The kind in which it was computed, which is among its views. None if it came from the frame.
    kind: Option<Kind>,
    views: [Option<Value>; 5],
    /// The comparison whose result it is.
    truth: Option<Value>,
    /// Whether the frame lacks it.
    is_dirty: bool,
}

pub(super) struct InnerLoop {
    /// The positions of its first instruction and of the jump back.
    pub start: usize,
    pub end: usize,
    /// The block through which it is entered, and that of each iteration.
    pub before: Block,
    pub head: Block,
    /// The parameters of `head` after the deadline.
    pub carried: Vec<(Reg, View, Value)>,
    /// The registers that an iteration may have written so far.
    written: FxHashSet<Reg>,
    read_from_frame: FxHashSet<Reg>,
}

impl InnerLoop {
    pub fn new(start: usize, end: usize, before: Block, head: Block) -> Self {
        Self {
            start,
            end,
            before,
            head,
            carried: Vec::new(),
            written: FxHashSet::default(),
            read_from_frame: FxHashSet::default(),
        }
    }
}

#[derive(Default)]
pub(super) struct Values {
    held: FxHashMap<Reg, Held>,
    /// The registers that have become dirty, in order.
    dirty: Vec<Reg>,
    /// Whether the code in hand may be passed by, so that later code cannot use its values.
    is_aside: bool,
    pub inner_loop: Option<InnerLoop>,
}

impl Values {
    /// At a label.
    pub fn forget(&mut self) {
        self.held.clear();
        self.dirty.clear();
    }

    /// The slow path has written `register`.
    pub fn leave_in_frame(&mut self, register: Reg) {
        self.replace(register, Held::default());
    }

    pub fn replace(&mut self, register: Reg, held: Held) {
        self.inner_loop.iter_mut().for_each(|inner| _ = inner.written.insert(register));
        if !self.held.insert(register, held).is_some_and(|old| old.is_dirty) {
            self.dirty.push(register);
        }
    }

    pub fn add_view(&mut self, register: Reg, view: View, value: Value) {
        self.held.entry(register).or_default().views[view as usize] = Some(value);
    }

    /// The code in hand takes `register` from the frame.
    pub fn note_frame_read(&mut self, register: Reg) {
        self.inner_loop.iter_mut().for_each(|inner| _ = inner.read_from_frame.insert(register));
    }

    fn held(&self, register: Reg) -> Held {
        self.held.get(&register).copied().unwrap_or_default()
    }
}

impl Translator<'_> {
    /// Builds code that not all paths to the next instruction pass.
    pub fn aside<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.values.is_aside, true);
        let result = build(self);
        self.values.is_aside = outer;
        result
    }

    pub fn get(&mut self, register: Reg, view: View) -> Value {
        let known = self.cell_offset(register).is_none().then(|| self.kernel.constant(register)).flatten();
        if let Some(word) = known.filter(|_| view != View::Window) {
            // The frame has every constant, and a float is quicker to load than to make.
            let is_loaded = view.ty().is_float() && word != 0;
            return if is_loaded {
                self.load_register(register, view.ty())
            } else {
                self.constant(word, view)
            };
        }
        let held = self.values.held(register);
        if let Some(value) = held.views[view as usize] {
            return value;
        }
        let value = match held.kind {
            Some(kind) => self.convert_view(register, kind, view),
            None => self.carry(register, view).unwrap_or_else(|| match view {
                View::Window => self.window_of(register),
                _ => self.load_register(register, view.ty()),
            }),
        };
        if !self.values.is_aside {
            self.values.add_view(register, view, value);
        }
        value
    }

    pub fn constant(&mut self, word: u64, view: View) -> Value {
        match view {
            View::Low => self.cursor.ins().iconst(I32, i64::from(word as u32)),
            View::Float => self.cursor.ins().f32const(Ieee32::with_bits(word as u32)),
            View::Double => self.cursor.ins().f64const(Ieee64::with_bits(word)),
            View::Word | View::Window => self.word(word),
        }
    }

    /// An integer of any type that is non-zero exactly when the register is.
    pub fn truth(&mut self, register: Reg) -> Value {
        let narrow = if self.narrow_kind(register).is_some() { View::Low } else { View::Word };
        self.values.held(register).truth.unwrap_or_else(|| self.get(register, narrow))
    }

    /// `I32` or `U32`, if the register is known to be its low half extended in that way.
    pub fn narrow_kind(&self, register: Reg) -> Option<Kind> {
        self.values.held(register).kind.filter(|kind| matches!(kind, Kind::I32 | Kind::U32))
    }

    /// The parameter of the inner loop that has this value, if the iteration has not changed it yet.
    fn carry(&mut self, register: Reg, view: View) -> Option<Value> {
        let inner = self.values.inner_loop.as_mut().filter(|inner| !inner.written.contains(&register))?;
        let known = inner.carried.iter().find(|carried| (carried.0, carried.1) == (register, view));
        if known.is_some() || self.values.is_aside {
            return known.map(|&(_, _, value)| value);
        }
        let value = self.cursor.func.dfg.append_block_param(inner.head, view.ty());
        inner.carried.push((register, view, value));
        Some(value)
    }

    /// Makes a view of a register that was computed as `kind`.
    fn convert_view(&mut self, register: Reg, kind: Kind, view: View) -> Value {
        let source = match view {
            View::Window => return self.window_of(register),
            View::Word if kind == Kind::F64 => View::Double,
            View::Low if kind == Kind::F32 => View::Float,
            View::Word | View::Float => View::Low,
            View::Low | View::Double => View::Word,
        };
        let value = self.get(register, source);
        if source.ty().is_float() {
            let nan = self.constant(if kind == Kind::F32 { NAN_F32.into() } else { NAN_F64 }, view);
            let bits = self.cursor.ins().bitcast(view.ty(), MemFlags::new(), value);
            let is_nan = self.cursor.ins().fcmp(FloatCC::Unordered, value, value);
            return self.cursor.ins().select(is_nan, nan, bits);
        }
        match (source, view) {
            (View::Low, View::Word) if kind.is_signed() => self.cursor.ins().sextend(I64, value),
            (View::Low, View::Word) => self.cursor.ins().uextend(I64, value),
            (View::Word, View::Low) => self.cursor.ins().ireduce(I32, value),
            _ => self.cursor.ins().bitcast(view.ty(), MemFlags::new(), value),
        }
    }

    pub fn set(&mut self, register: Reg, kind: Kind, value: Value) {
        let mut held = Held { kind: Some(kind), is_dirty: true, ..Held::default() };
        held.views[View::of(kind) as usize] = Some(value);
        self.values.replace(register, held);
    }

    /// Sets a register to the integer of this kind that has the bits of `value`.
    pub fn set_bits(&mut self, register: Reg, kind: Kind, view: View, value: Value) {
        let ty = View::of(kind).ty();
        let bits =
            if view.ty() == ty { value } else { self.cursor.ins().bitcast(ty, MemFlags::new(), value) };
        self.set(register, kind, bits);
        self.values.add_view(register, view, value);
    }

    /// Sets a register to 0 or 1.
    pub fn set_truth(&mut self, register: Reg, truth: Value) {
        let number = self.cursor.ins().uextend(I32, truth);
        self.set(register, Kind::U32, number);
        self.values.held.entry(register).or_default().truth = Some(truth);
    }

    pub fn assign(&mut self, register: Reg, source: Reg) {
        let held = self.values.held(source);
        if held.kind.is_some() {
            return self.values.replace(register, Held { is_dirty: true, ..held });
        }
        let word = self.get(source, View::Word);
        self.set(register, Kind::U64, word);
    }

    /// What holds the low 32 bits of a register or a cell as an integer of this kind.
    pub fn low_half(&mut self, source: Reg, kind: Kind, is_wanted_as_float: bool) -> Held {
        let held = self.values.held(source);
        if held.kind == Some(kind) || (held.kind, kind) == (Some(Kind::F32), Kind::U32) {
            return Held { is_dirty: true, ..held };
        }
        let mut half = Held { kind: Some(kind), is_dirty: true, ..Held::default() };
        half.views[View::Low as usize] = Some(self.get(source, View::Low));
        if is_wanted_as_float || held.kind.is_none() && held.views[View::Float as usize].is_some() {
            half.views[View::Float as usize] = Some(self.get(source, View::Float));
        }
        half
    }

    pub fn load_register(&mut self, register: Reg, ty: Type) -> Value {
        self.values.note_frame_read(register);
        let offset = self.cell_offset(register).unwrap_or(register.0 as i32 * 8);
        self.cursor.ins().load(ty, CHECKED, self.frame, offset)
    }

    /// Brings one register in the frame up to date, for the code in hand alone.
    pub fn store_register(&mut self, register: Reg) {
        let held = self.values.held(register);
        if !held.is_dirty {
            return;
        }
        let (view, offset) = match self.cell_offset(register) {
            Some(offset) => (View::Low, offset),
            None => (View::Word, register.0 as i32 * 8),
        };
        let value = self.get(register, view);
        self.cursor.ins().store(CHECKED, value, self.frame, offset);
    }

    /// The same for all code that follows.
    pub fn write_back(&mut self, register: Reg) {
        self.store_register(register);
        self.values.held.entry(register).or_default().is_dirty = false;
    }

    /// Stores what the code at `target` may read. The scratch registers matter only within a straight run.
    pub fn store_for_jump(&mut self, target: usize) {
        let loops_straight = self.values.inner_loop.as_ref().is_some_and(|inner| {
            inner.start == target && self.kernel.code[target..self.at].iter().all(|it| !it.op.is_jump())
        });
        for register in std::mem::take(&mut self.values.dirty) {
            if self.is_scratch(register) {
                self.values.held.entry(register).or_default().is_dirty = false;
            } else if self.liveness.is_live(register, target)
                && !(loops_straight && self.is_only_carried(register))
            {
                self.write_back(register);
            } else {
                self.values.dirty.push(register);
            }
        }
    }

    /// Whether it is a float that the next iteration takes from this one alone. Such a sum is costly to store.
    fn is_only_carried(&self, register: Reg) -> bool {
        self.values.held(register).kind.is_some_and(Kind::is_float)
            && self.cell_offset(register).is_none()
            && self.values.inner_loop.as_ref().is_some_and(|inner| !inner.read_from_frame.contains(&register))
    }

    /// Stores what a jump back to `target` has only handed on, since the loop is left after all.
    pub fn store_carried(&mut self, target: usize) {
        for register in self.values.dirty.clone() {
            if self.liveness.is_live(register, target) {
                self.aside(|this| this.store_register(register));
            }
        }
    }

    /// Stores what the interpreter may read, which goes on at `next`.
    pub fn store_for_exit(&mut self, next: usize) {
        for register in std::mem::take(&mut self.values.dirty) {
            let is_over =
                self.is_scratch(register) && self.kernel.code.get(next).is_some_and(|it| it.op == Op::End);
            if self.liveness.is_live(register, next) && !is_over {
                self.write_back(register);
            }
        }
    }
}
