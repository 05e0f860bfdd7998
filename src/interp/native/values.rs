//! Keeps the values of registers in host registers, in the forms in which they are used.
//!
//! At a label the frame has every live register. Between labels a register is read from the frame at
//! most once in each form, and is written back only before a jump, and not at all if it is scratch.
//! A short inner loop also hands what it reads from one iteration to the next.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlags, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::translate::{CHECKED, Translator};
use crate::ir::word::{NAN_F32, NAN_F64};
use crate::ir::{Kind, Reg, RegisterKind};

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
struct Held {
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
}

impl InnerLoop {
    pub fn new(start: usize, end: usize, before: Block, head: Block) -> Self {
        Self { start, end, before, head, carried: Vec::new(), written: FxHashSet::default() }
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

    fn replace(&mut self, register: Reg, held: Held) {
        self.inner_loop.iter_mut().for_each(|inner| _ = inner.written.insert(register));
        if !self.held.insert(register, held).is_some_and(|old| old.is_dirty) {
            self.dirty.push(register);
        }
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
        if let Some(word) = self.kernel.constant(register).filter(|_| view != View::Window) {
            return self.constant(word, view);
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
            self.values.held.entry(register).or_default().views[view as usize] = Some(value);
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
        let mut value = self.get(register, source);
        if source.ty().is_float() {
            let nan = self.constant(if kind == Kind::F32 { NAN_F32.into() } else { NAN_F64 }, source);
            let is_nan = self.cursor.ins().fcmp(FloatCC::Unordered, value, value);
            value = self.cursor.ins().select(is_nan, nan, value);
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

    pub fn load_register(&mut self, register: Reg, ty: Type) -> Value {
        self.cursor.ins().load(ty, CHECKED, self.frame, register.0 as i32 * 8)
    }

    /// Brings one register in the frame up to date.
    pub fn store_register(&mut self, register: Reg) {
        if self.values.held(register).is_dirty {
            let word = self.get(register, View::Word);
            self.cursor.ins().store(CHECKED, word, self.frame, register.0 as i32 * 8);
        }
    }

    /// Brings the frame up to date. The scratch registers matter only within a straight run.
    pub fn store_registers(&mut self, with_scratch: bool) {
        for register in std::mem::take(&mut self.values.dirty) {
            if with_scratch || self.kernel.register_kinds[register.index()] != RegisterKind::Scratch {
                self.store_register(register);
            }
            self.values.held.entry(register).or_default().is_dirty = false;
        }
    }
}
