//! Translates one piece of a kernel for Cranelift: its control flow, its fuel and its slow paths.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, Function, InstBuilder, JumpTableData, MemFlags, Type, Value};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;

use super::host::{self, Context, Executable, HOST, Host};
use super::liveness::Liveness;
use super::outline::Outline;
use super::values::{InnerLoop, Values};
use super::{Assumptions, Routine};
use crate::interp::Device;
use crate::interp::instance::Instance;
use crate::ir::{Instruction, Kernel, Module, Op};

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
    pub outline: &'a Outline,
    pub assumed: Assumptions,
    pub liveness: Liveness,
    pub values: Values,
    pub context: Value,
    pub windows: Value,
    pub frame: Value,
    /// The positions of the first and the last instruction in hand. Accesses side by side are taken together.
    pub at: usize,
    pub last: usize,
    pub deadline: Value,
    pub piece: Range<usize>,
    /// The block that goes on to the next work-item, if the routine does that.
    pub pass: Option<Block>,
    /// The block at each position that is jumped to. It takes the deadline, as `exit` does.
    labels: FxHashMap<usize, Block>,
    exit: Block,
}

/// A routine that Cranelift has yet to compile, which takes most of the time.
pub(super) struct Translation {
    host: &'static Host,
    function: Function,
    assumed: Assumptions,
}

impl Translation {
    pub fn compile(self) -> Option<Routine> {
        Some(Routine { code: Executable::new(&self.host.isa, self.function)?, assumed: self.assumed })
    }
}

pub(super) fn translate(
    instance: &Instance,
    device: &Device,
    outline: &Outline,
    piece: Range<usize>,
) -> Option<Translation> {
    let host = HOST.as_ref()?;
    let mut function = Function::new();
    function.signature = host::signature(host.isa.default_call_conv(), 4, 1);
    let [first, dispatch, exit] = [(); 3].map(|()| function.dfg.make_block());
    let pass = outline.passes_turns.then(|| function.dfg.make_block());
    let [context, arguments @ ..] = [(); 4].map(|()| function.dfg.append_block_param(first, I64));
    let [frame, entry, deadline] = [(); 3].map(|()| function.dfg.append_block_param(dispatch, I64));
    let last_deadline = function.dfg.append_block_param(exit, I64);
    let mut cursor = FuncCursor::new(&mut function);
    cursor.insert_block(first);
    let windows = cursor.ins().load(I64, CHECKED, context, offset_of!(Context, windows) as i32);
    cursor.ins().jump(dispatch, &arguments.map(BlockArg::from));
    let mut translator = Translator {
        cursor,
        host,
        module: device.module,
        kernel: instance.kernel,
        instance,
        outline,
        assumed: Assumptions { tracks_writes: !device.written.is_empty(), ..Assumptions::default() },
        liveness: Liveness::default(),
        windows,
        values: Values::default(),
        context,
        frame,
        at: piece.start,
        last: piece.start,
        pass,
        piece,
        deadline,
        labels: FxHashMap::default(),
        exit,
    };
    translator.liveness = translator.find_liveness();
    translator.switch_to(dispatch);
    translator.dispatch(entry)?;
    translator.body();
    pass.into_iter().for_each(|pass| translator.pass_turn(pass, dispatch, exit));
    translator.switch_to(exit);
    translator.cursor.ins().return_(&[last_deadline]);
    let assumed = translator.assumed;
    Some(Translation { host, function, assumed })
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

    /// The same for a block that rarely runs, and so goes at the end of the code.
    pub fn switch_to_cold(&mut self, block: Block) {
        self.switch_to(block);
        self.cursor.func.layout.set_cold(block);
    }

    pub fn go_on_if(&mut self, condition: Value, otherwise: Block) {
        let next = self.block(None);
        self.cursor.ins().brif(condition, next, &[], otherwise, &[]);
        self.switch_to(next);
    }

    /// The same where `condition` nearly always holds.
    pub fn require(&mut self, condition: Value, otherwise: Block) {
        let [next, edge] = [(); 2].map(|()| self.block(None));
        self.cursor.ins().brif(condition, next, &[], edge, &[]);
        self.switch_to_cold(edge);
        self.cursor.ins().jump(otherwise, &[]);
        self.switch_to(next);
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
        let (positions, mut calls) = (&self.outline.positions, Vec::new());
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
        let mut at = self.piece.start;
        while at < self.piece.end {
            (self.at, self.last) = (at, at);
            if let Some(&label) = self.labels.get(&at) {
                if is_reachable {
                    self.store_for_jump(at);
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
            at = self.last + 1;
        }
        if is_reachable {
            self.store_for_exit(self.piece.end);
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
        let end = self.outline.positions[head].sources?[1] as usize;
        let is_sealed = |at: usize| {
            let position = &self.outline.positions[at];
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
        if self.outline.positions[self.at].is_exit() {
            self.store_for_exit(self.at);
            self.leave(self.at, self.deadline);
            return false;
        }
        if self.access_cells(instruction) {
            return true;
        }
        let [a, b, _] = instruction.operands;
        match instruction.op {
            Op::Jump => {
                self.store_for_jump(instruction.target(self.at).expect("it is a jump"));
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
        self.store_for_jump(instruction.target(self.at).expect("it is a jump"));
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
        if !self.piece.contains(&target) || self.outline.positions[target].is_exit() {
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
        let needed = self.word(target as u64 + u64::from(self.outline.positions[target].reach));
        let has_fuel = self.cursor.ins().icmp(IntCC::SignedGreaterThanOrEqual, deadline, needed);
        let out_of_fuel = self.block(None);
        self.cursor.ins().brif(has_fuel, destination, &arguments, out_of_fuel, &[]);
        self.switch_to_cold(out_of_fuel);
        self.store_carried(target);
        self.leave(target, deadline);
    }

    /// Returns to the interpreter, which goes on at `next`.
    pub fn leave(&mut self, next: usize, deadline: Value) {
        let position = self.word(next as u64);
        self.cursor.ins().store(CHECKED, position, self.context, offset_of!(Context, next) as i32);
        self.try_to_pass_turn(next, deadline);
        self.cursor.ins().jump(self.exit, &[deadline.into()]);
    }

    /// Runs the instructions in hand by `fast` if `condition` holds or there is none, and else by the
    /// slow path. Gives their results, if they have some of the type `result`.
    pub fn guarded<Results: IntoIterator<Item = Value>>(
        &mut self,
        condition: Option<Value>,
        result: Option<Type>,
        fast: impl FnOnce(&mut Self) -> Results,
    ) -> Vec<Value> {
        let Some(condition) = condition else { return fast(self).into_iter().collect() };
        let [quick, slow, done] = [(); 3].map(|()| self.block(None));
        self.cursor.ins().brif(condition, quick, &[], slow, &[]);
        self.switch_to(quick);
        let values: Vec<_> = self.aside(fast).into_iter().map(BlockArg::from).collect();
        self.cursor.ins().jump(done, &values);
        self.switch_to_cold(slow);
        self.aside(|this| this.assist(result, done));
        self.switch_to(done);
        values
            .iter()
            .flat_map(|_| result)
            .map(|ty| self.cursor.func.dfg.append_block_param(done, ty))
            .collect()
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
        let instructions = &self.kernel.code[self.at..=self.last];
        let mut operands: Vec<_> = instructions.iter().flat_map(Instruction::uses).collect();
        operands.sort();
        operands.dedup();
        for register in operands {
            self.values.note_frame_read(register);
            self.store_register(register);
        }
        let arguments = [self.context, self.word(self.at as u64), self.word(self.last as u64)];
        let signature = host::signature(CallConv::PreserveAll, 3, 0);
        host::call(&mut self.cursor, signature, self.host.assist.function(), &arguments);
        let results = instructions.iter().filter_map(|instruction| Some((instruction.d, result?)));
        let values: Vec<_> =
            results.map(|(register, ty)| BlockArg::from(self.load_register(register, ty))).collect();
        let has_failed = self.field(I8, offset_of!(Context, has_failed));
        // Cranelift would put blocks of its own for these two edges in the middle of the fast path.
        let [failed, resumed] = [(); 2].map(|()| self.block(None));
        self.cursor.ins().brif(has_failed, failed, &[], resumed, &[]);
        self.switch_to_cold(failed);
        self.cursor.ins().jump(self.exit, &[self.deadline.into()]);
        self.switch_to_cold(resumed);
        self.cursor.ins().jump(done, &values);
    }
}
