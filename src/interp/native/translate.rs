//! Translates one piece of a kernel for Cranelift: its control flow, its fuel and its slow paths.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, Function, InstBuilder, JumpTableData, MemFlags, Type, Value};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;

use super::Routine;
use super::host::{self, Context, Executable, HOST, Host};
use super::outline::{Outline, Position};
use super::values::{InnerLoop, Values};
use crate::interp::Device;
use crate::interp::instance::Instance;
use crate::ir::{Instruction, Kernel, Module, Op, RegisterKind};

/// The longest loop that keeps its values in host registers from one iteration to the next.
const LONGEST_INNER_LOOP: usize = 160;

/// For accesses that are known to be in bounds. They need not be aligned.
pub(super) const CHECKED: MemFlags = MemFlags::new().with_notrap();

pub(super) struct Translator<'a> {
    pub cursor: FuncCursor<'a>,
    pub host: &'a Host,
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    /// The launch for which the routine is made.
    pub instance: &'a Instance<'a>,
    pub tracks_writes: bool,
    /// See [`Routine::fixed`].
    pub fixed: Vec<(usize, usize)>,
    pub values: Values,
    pub context: Value,
    pub frame: Value,
    /// The position of the instruction in hand.
    pub at: usize,
    pub deadline: Value,
    positions: &'a [Position],
    piece: Range<usize>,
    /// The block at each position that is jumped to. It takes the deadline, as `exit` does.
    labels: FxHashMap<usize, Block>,
    exit: Block,
}

pub(super) fn compile(
    instance: &Instance,
    device: &Device,
    outline: &Outline,
    piece: Range<usize>,
) -> Option<Routine> {
    let host = HOST.as_ref()?;
    let mut function = Function::new();
    function.signature = host::signature(host.isa.default_call_conv(), 4, 1);
    let [first, exit] = [(); 2].map(|()| function.dfg.make_block());
    let [context, frame, entry, deadline] = [(); 4].map(|()| function.dfg.append_block_param(first, I64));
    let last_deadline = function.dfg.append_block_param(exit, I64);
    let mut translator = Translator {
        cursor: FuncCursor::new(&mut function),
        host,
        module: device.module,
        kernel: instance.kernel,
        instance,
        tracks_writes: !device.written.is_empty(),
        fixed: Vec::new(),
        values: Values::default(),
        context,
        frame,
        at: piece.start,
        positions: &outline.positions,
        piece,
        deadline,
        labels: FxHashMap::default(),
        exit,
    };
    translator.switch_to(first);
    translator.dispatch(entry)?;
    translator.body();
    translator.switch_to(exit);
    translator.cursor.ins().return_(&[last_deadline]);
    let Translator { mut fixed, tracks_writes, .. } = translator;
    fixed.sort();
    fixed.dedup();
    let code = Executable::new(&host.isa, function)?;
    Some(Routine { code, fixed, tracks_writes })
}

impl Translator<'_> {
    pub fn block(&mut self, parameter: Option<Type>) -> Block {
        let block = self.cursor.func.dfg.make_block();
        parameter.into_iter().for_each(|ty| _ = self.cursor.func.dfg.append_block_param(block, ty));
        block
    }

    /// Goes on in a block that is still empty, and gives its first parameter.
    pub fn switch_to(&mut self, block: Block) -> Option<Value> {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
        self.cursor.func.dfg.block_params(block).first().copied()
    }

    pub fn word(&mut self, word: u64) -> Value {
        self.cursor.ins().iconst(I64, word as i64)
    }

    /// Reads the field of the context at `offset`.
    pub fn field(&mut self, ty: Type, offset: usize) -> Value {
        self.cursor.ins().load(ty, CHECKED, self.context, offset as i32)
    }

    fn label(&mut self, at: usize) -> Block {
        let block = self.labels.get(&at).copied().unwrap_or_else(|| self.block(Some(I64)));
        self.labels.insert(at, block);
        block
    }

    /// Jumps to the entry with this number. None if the piece has no entry.
    fn dispatch(&mut self, entry: Value) -> Option<()> {
        let (positions, mut calls) = (self.positions, Vec::new());
        for at in self.piece.clone().filter(|&at| positions[at].entry.is_some()) {
            let label = self.label(at);
            calls.push(self.cursor.func.dfg.block_call(label, &[self.deadline.into()]));
        }
        let table = JumpTableData::new(calls.pop()?, &calls);
        let (table, entry) =
            (self.cursor.func.create_jump_table(table), self.cursor.ins().ireduce(I32, entry));
        self.cursor.ins().br_table(entry, table);
        Some(())
    }

    fn body(&mut self) {
        let mut is_reachable = false;
        for at in self.piece.clone() {
            self.at = at;
            if let Some(&label) = self.labels.get(&at) {
                if is_reachable {
                    self.store_registers(false);
                    self.cursor.ins().jump(label, &[self.deadline.into()]);
                }
                is_reachable = true;
                self.start_label(label);
            }
            if is_reachable {
                is_reachable = self.instruction(&self.kernel.code[at]);
            }
            if self.values.inner_loop.as_ref().is_some_and(|inner| inner.end == at) {
                self.close_inner_loop();
            }
        }
        if is_reachable {
            self.store_registers(true);
            self.leave(self.piece.end, self.deadline);
        }
    }

    fn start_label(&mut self, label: Block) {
        self.values.forget();
        self.deadline = self.switch_to(label).expect("a label takes the deadline");
        if let Some(end) = self.end_of_inner_loop() {
            let head = self.block(Some(I64));
            self.values.inner_loop = Some(InnerLoop::new(self.at, end, label, head));
            self.deadline = self.switch_to(head).expect("it takes the deadline");
        }
    }

    /// The one jump back to here, if that ends a short loop which can be entered nowhere else.
    fn end_of_inner_loop(&self) -> Option<usize> {
        let (head, code) = (self.at, &self.kernel.code);
        let end = self.positions[head].sources?[1] as usize;
        let is_sealed = |at: usize| {
            let position = &self.positions[at];
            position.entry.is_none()
                && !position.is_exit()
                && position.sources.is_none_or(|[first, _]| first as usize >= head)
                && code[at - 1].target(at - 1) != Some(head)
        };
        let is_short = (head..self.piece.end.min(head + LONGEST_INNER_LOOP)).contains(&end);
        (is_short && (head + 1..=end).all(is_sealed)).then_some(end)
    }

    /// Fills the block before the loop, now that it is known which values the loop carries.
    fn close_inner_loop(&mut self) {
        let (inner, here) = (self.values.inner_loop.take().expect("inside one"), self.cursor.position());
        let later = std::mem::take(&mut self.values);
        self.cursor.goto_bottom(inner.before);
        let mut arguments = vec![BlockArg::from(self.cursor.func.dfg.block_params(inner.before)[0])];
        arguments.extend(
            inner.carried.iter().map(|&(register, view, _)| BlockArg::from(self.get(register, view))),
        );
        self.cursor.ins().jump(inner.head, &arguments);
        self.cursor.set_position(here);
        self.values = later;
    }

    /// Tells whether the next instruction can follow it.
    fn instruction(&mut self, instruction: &Instruction) -> bool {
        if self.positions[self.at].is_exit() {
            self.store_registers(true);
            self.leave(self.at, self.deadline);
            return false;
        }
        let [a, b, _] = instruction.operands;
        match instruction.op {
            Op::Jump => {
                self.store_registers(false);
                self.jump(instruction);
                return false;
            }
            op if op.is_jump() => self.branch(instruction),
            op if op.is_pure() => self.compute(instruction),
            op if op.is_load() => self.load(instruction),
            op if op.is_store() => self.store(instruction),
            Op::Copy | Op::Shift | Op::Clear | Op::Undefine => self.copy_or_fill(instruction),
            Op::Atomic => self.atomic(instruction),
            Op::Require | Op::CheckDivisor => {
                let holds = self.truth(a);
                self.guarded(Some(holds), None, |_| None);
            }
            Op::CheckChannelIndex | Op::CheckSubscript => {
                let holds = self.comparison(Op::LessUnsigned, a, b);
                self.guarded(Some(holds), None, |_| None);
            }
            op if op.uses_channel() => self.channel_call(instruction),
            Op::Count => self.count(instruction),
            Op::ProbeComparison => self.probe_comparison(instruction),
            _ => self.always_slowly(),
        }
        true
    }

    fn branch(&mut self, instruction: &Instruction) {
        let (comparison, wanted) = instruction.op.condition().expect("a conditional jump has one");
        let holds = self.comparison(comparison, instruction.operands[0], instruction.operands[1]);
        self.store_registers(false);
        let [taken, next] = [(); 2].map(|()| self.block(None));
        let [then, otherwise] = if wanted { [taken, next] } else { [next, taken] };
        self.cursor.ins().brif(holds, then, &[], otherwise, &[]);
        self.switch_to(taken);
        self.aside(|this| this.jump(instruction));
        self.switch_to(next);
    }

    /// Takes a jump. The registers that outlive it are in the frame.
    fn jump(&mut self, instruction: &Instruction) {
        let target = instruction.target(self.at).expect("it is a jump");
        let distance = self.word((target as u64).wrapping_sub(self.at as u64 + 1));
        let deadline = self.cursor.ins().iadd(self.deadline, distance);
        if !self.piece.contains(&target) || self.positions[target].is_exit() {
            return self.leave(target, deadline);
        }
        let (mut destination, mut arguments) = (self.label(target), vec![BlockArg::from(deadline)]);
        if target > self.at {
            self.cursor.ins().jump(destination, &arguments);
            return;
        }
        if let Some(inner) = self.values.inner_loop.as_ref().filter(|inner| inner.start == target) {
            destination = inner.head;
            let carried = inner.carried.clone();
            arguments.extend(
                carried.into_iter().map(|(register, view, _)| BlockArg::from(self.get(register, view))),
            );
        }
        let needed = self.word(target as u64 + u64::from(self.positions[target].reach));
        let has_fuel = self.cursor.ins().icmp(IntCC::SignedGreaterThanOrEqual, deadline, needed);
        let out_of_fuel = self.block(None);
        self.cursor.ins().brif(has_fuel, destination, &arguments, out_of_fuel, &[]);
        self.switch_to(out_of_fuel);
        self.cursor.func.layout.set_cold(out_of_fuel);
        self.leave(target, deadline);
    }

    /// Returns to the interpreter, which goes on at `next`.
    pub fn leave(&mut self, next: usize, deadline: Value) {
        let next = self.word(next as u64);
        self.cursor.ins().store(CHECKED, next, self.context, offset_of!(Context, next) as i32);
        self.cursor.ins().jump(self.exit, &[deadline.into()]);
    }

    /// Runs the instruction in hand by `fast` if `condition` holds or there is none, and else by the
    /// slow path. Gives its result, if it has one of the type `result`.
    pub fn guarded(
        &mut self,
        condition: Option<Value>,
        result: Option<Type>,
        fast: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let Some(condition) = condition else { return fast(self) };
        let [quick, slow, done] = [None, None, result].map(|parameter| self.block(parameter));
        self.cursor.ins().brif(condition, quick, &[], slow, &[]);
        self.switch_to(quick);
        let value = self.aside(fast);
        self.cursor.ins().jump(done, &value.map(BlockArg::from));
        self.switch_to(slow);
        self.cursor.func.layout.set_cold(slow);
        self.aside(|this| this.assist(result, done));
        self.switch_to(done)
    }

    /// Runs the instruction in hand by the slow path.
    pub fn always_slowly(&mut self) {
        let (done, result) = (self.block(None), self.kernel.code[self.at].result());
        self.aside(|this| this.assist(None, done));
        self.switch_to(done);
        result.into_iter().for_each(|register| self.values.leave_in_frame(register));
    }

    /// Calls the slow path, and goes on in `done` unless that has failed.
    fn assist(&mut self, result: Option<Type>, done: Block) {
        let instruction = &self.kernel.code[self.at];
        for register in instruction.uses() {
            if self.kernel.register_kinds[register.index()] != RegisterKind::Constant {
                self.store_register(register);
            }
        }
        let arguments = [self.context, self.word(self.at as u64)];
        let signature = host::signature(CallConv::PreserveAll, 2, 0);
        host::call(&mut self.cursor, signature, self.host.assist.function(), &arguments);
        let value = result.map(|ty| BlockArg::from(self.load_register(instruction.d, ty)));
        let has_failed = self.field(I8, offset_of!(Context, has_failed));
        self.cursor.ins().brif(has_failed, self.exit, &[self.deadline.into()], done, &value);
    }
}
