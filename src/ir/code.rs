//! Builds the instructions of one kernel, folding constants and dropping what cannot be reached.

use rustc_hash::FxHashMap;

use super::{Instruction, Op, Reg, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Constant(u64),
    /// Set before the work-item starts: an ID or an argument.
    Input,
    /// Written by one instruction.
    Temporary,
    /// Written by any number of instructions.
    Variable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(i32);

pub(super) struct Code {
    /// Jumps name labels by number in their first immediate.
    pub instructions: Vec<Instruction>,
    pub roles: Vec<Role>,
    /// What new instructions are put down to.
    pub site: Site,
    constants: FxHashMap<u64, Reg>,
    /// For each label, whether reachable code jumps to it.
    is_targeted: Vec<bool>,
    is_reachable: bool,
}

impl Code {
    pub fn new(site: Site) -> Self {
        let mut roles = vec![Role::Input; Reg::FIXED];
        roles[Reg::ZERO.index()] = Role::Constant(0);
        let constants = [(0, Reg::ZERO)].into_iter().collect();
        Self { instructions: Vec::new(), roles, site, constants, is_targeted: Vec::new(), is_reachable: true }
    }

    pub fn register(&mut self, role: Role) -> Reg {
        self.roles.push(role);
        Reg(self.roles.len() as u32 - 1)
    }

    pub fn constant(&mut self, word: u64) -> Reg {
        if let Some(&known) = self.constants.get(&word) {
            return known;
        }
        let register = self.register(Role::Constant(word));
        self.constants.insert(word, register);
        register
    }

    pub fn value_of(&self, register: Reg) -> Option<u64> {
        if let Role::Constant(word) = self.roles[register.index()] { Some(word) } else { None }
    }

    pub fn is_reachable(&self) -> bool {
        self.is_reachable
    }

    pub fn label_count(&self) -> usize {
        self.is_targeted.len()
    }

    fn instruction(&self, op: Op, d: Reg, given: &[Reg], immediates: [i32; 3]) -> Instruction {
        let operands = std::array::from_fn(|index| given.get(index).copied().unwrap_or(Reg::ZERO));
        Instruction { op, d, operands, immediates, site: self.site }
    }

    pub fn emit(&mut self, op: Op, d: Reg, operands: &[Reg], immediates: [i32; 3]) {
        if self.is_reachable {
            self.instructions.push(self.instruction(op, d, operands, immediates));
            self.is_reachable = !matches!(op, Op::Jump | Op::End);
        }
    }

    /// An instruction without a result.
    pub fn effect(&mut self, op: Op, operands: &[Reg]) {
        self.emit(op, Reg::ZERO, operands, [0; 3]);
    }

    /// An instruction with a result, or that result if it is a constant.
    pub fn compute_with(&mut self, op: Op, operands: &[Reg], immediates: [i32; 3]) -> Reg {
        let instruction = self.instruction(op, Reg::ZERO, operands, immediates);
        let known = instruction.operands.map(|operand| self.value_of(operand));
        let [a, b, c] = instruction.operands;
        use Op::*;
        match (op, known) {
            (_, [Some(a), Some(b), Some(c)]) if op.is_pure() => {
                self.constant(instruction.evaluate([a, b, c]))
            }
            (Select, [Some(condition), ..]) => [c, b][usize::from(condition != 0)],
            (AddI32 | AddU32 | Add64 | SubI32 | SubU32 | Sub64 | Or | Xor, [_, Some(0), _]) => a,
            (MulI32 | MulU32 | Mul64, [_, Some(1), _]) => a,
            (AddI32 | AddU32 | Add64 | Or, [Some(0), ..]) => b,
            (And, [_, Some(u64::MAX), _]) => a,
            (And, [Some(u64::MAX), ..]) => b,
            (And | Mul64 | MulHigh64, [Some(0), ..] | [_, Some(0), _]) => Reg::ZERO,
            (ShlPair | ShrPair, [_, _, Some(count)]) if count % 64 == 0 => a,
            (ShlPair | ShrPair, [Some(0), Some(0), _]) => Reg::ZERO,
            _ => {
                let result = self.register(Role::Temporary);
                self.emit(op, result, operands, immediates);
                result
            }
        }
    }

    pub fn compute(&mut self, op: Op, operands: &[Reg]) -> Reg {
        self.compute_with(op, operands, [0; 3])
    }

    pub fn with_constant(&mut self, op: Op, operand: Reg, word: u64) -> Reg {
        let constant = self.constant(word);
        self.compute(op, &[operand, constant])
    }

    /// 1 for a `truth` of 0, and the reverse.
    pub fn not(&mut self, truth: Reg) -> Reg {
        self.compute(Op::Equal, &[truth, Reg::ZERO])
    }

    /// A register that keeps the present value of `register`.
    pub fn snapshot(&mut self, register: Reg) -> Reg {
        if self.roles[register.index()] == Role::Variable {
            self.compute(Op::Move, &[register])
        } else {
            register
        }
    }

    /// Assigns all lanes as if at once, as `v = v.yx` needs.
    pub fn assign(&mut self, targets: &[Reg], values: &[Reg]) {
        let is_overwritten = |lane: usize| targets[..lane].contains(&values[lane]);
        let safe: Vec<_> = (0..values.len())
            .map(|lane| if is_overwritten(lane) { self.snapshot(values[lane]) } else { values[lane] })
            .collect();
        for (&target, value) in targets.iter().zip(safe).filter(|&(&target, value)| target != value) {
            self.emit(Op::Move, target, &[value], [0; 3]);
        }
    }

    pub fn label(&mut self) -> Label {
        self.is_targeted.push(false);
        Label(self.is_targeted.len() as i32 - 1)
    }

    pub fn is_targeted(&self, label: Label) -> bool {
        self.is_targeted[label.0 as usize]
    }

    /// Places a label that only earlier code jumps to.
    pub fn place(&mut self, label: Label) {
        if self.is_targeted(label) {
            self.place_for_later_jumps(label);
        }
    }

    pub fn place_for_later_jumps(&mut self, label: Label) {
        if self.instructions.last().is_some_and(|last| last.op == Op::Jump && last.immediates[0] == label.0) {
            self.instructions.pop();
        }
        self.is_reachable = true;
        self.emit(Op::Label, Reg::ZERO, &[], [label.0, 0, 0]);
    }

    fn emit_jump(&mut self, op: Op, operands: &[Reg], label: Label) {
        self.is_targeted[label.0 as usize] |= self.is_reachable;
        self.emit(op, Reg::ZERO, operands, [label.0, 0, 0]);
    }

    pub fn jump(&mut self, label: Label) {
        self.emit_jump(Op::Jump, &[], label);
    }

    /// Jumps if whether `condition` is non-zero equals `wanted`.
    pub fn jump_if(&mut self, mut condition: Reg, mut wanted: bool, label: Label) {
        if let Some(word) = self.value_of(condition) {
            if (word != 0) == wanted {
                self.jump(label);
            }
            return;
        }
        // Jump on the comparison that was just made, looking through negations of it.
        let mut fused = None;
        for last in self.instructions.iter().rev() {
            let is_own = last.d == condition && self.roles[condition.index()] == Role::Temporary;
            let Some(jump) = last.op.jump(wanted).filter(|_| is_own) else { break };
            fused = Some((jump, last.operands));
            if last.op != Op::Equal || last.operands[1] != Reg::ZERO {
                break;
            }
            (condition, wanted) = (last.operands[0], !wanted);
        }
        let plain = if wanted { Op::JumpUnlessEqual } else { Op::JumpIfEqual };
        let (op, operands) = fused.unwrap_or((plain, [condition, Reg::ZERO, Reg::ZERO]));
        self.emit_jump(op, &operands, label);
    }
}
