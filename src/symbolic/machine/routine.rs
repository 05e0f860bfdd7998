//! A kernel made ready to run on terms: its loops, its registers and its objects.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::launch::{Launch, Sharing};
use super::state::State;
use crate::dialect::Design;
use crate::edit::unnumbered;
use crate::ir::{Instruction, Op, Reg};
use crate::sema::{Space, TypeId, VarId};
use crate::symbolic::term::{Kind, Term, Terms};
use crate::symbolic::{HAS_PROCESSES, Pair, Step, Subject, stop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// It never changes, or is set once before all its uses.
    Value(Term),
    Slot(usize),
}

#[derive(Clone, Copy)]
pub enum Storage {
    Constant(Term),
    Private(usize),
    /// An array with an element for each work-item of a group. The slot has that of the one that runs.
    PerItem(usize),
    Shared(Sharing),
}

#[derive(Clone, Copy)]
pub struct Object {
    pub storage: Storage,
    /// Of one work-item's part. None if only the host knows it.
    pub size: Option<u64>,
    /// How many such parts it has.
    pub extent: u64,
    /// The size of its smallest scalar, if it has a type.
    pub grain: Option<u8>,
    /// Whether it is a variable, and so can have a counterpart.
    pub is_named: bool,
    /// Whether the user has declared it as an array.
    pub is_array: bool,
}

/// The variable that a slot holds, or some bytes of.
#[derive(Clone, Copy)]
pub struct Label {
    pub var: VarId,
    pub ty: TypeId,
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub is_array: bool,
    pub label: Option<Label>,
}

/// What a proof that has reshaped some loops notes of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Plain,
    /// No input may lead here.
    Trap,
    /// It comes from this one of the bodies of a fused loop, which has this counter.
    Part(usize, Reg),
    /// It ends the loop that stands for a flattened nest where the rows are empty.
    EmptyRows,
    /// It ends a flattened nest in which `tile` may move by `step` after `width` values of `element`.
    Tiles {
        tile: Reg,
        element: Reg,
        step: u64,
        width: u64,
    },
}

#[derive(Clone)]
pub struct Routine<'a> {
    pub subject: Subject<'a>,
    pub code: Vec<Instruction>,
    /// One for each instruction.
    pub marks: Vec<Mark>,
    /// Whether `code` is made of copies, which share their registers.
    pub is_reshaped: bool,
    /// The last instruction of the loop that starts at each position.
    pub loops: BTreeMap<usize, usize>,
    pub homes: Vec<Home>,
    /// By region.
    pub objects: FxHashMap<u32, Object>,
    /// Slot 0 is the epoch, and shared memory follows.
    pub slots: Vec<Slot>,
    /// The regions of the local variables of a single work-item, which start undefined.
    pub locals: Vec<u32>,
    /// The region of each static variable that it uses and that can change, with its place in the module.
    pub statics: Vec<(u32, usize)>,
    /// The original's names for the variables that a port from C++ has had to number.
    renamed: Rc<FxHashMap<VarId, &'a str>>,
}

impl<'a> Routine<'a> {
    /// Those of the original and the port.
    pub fn of(terms: &mut Terms, launch: &mut Launch, pair: &Pair<'a>) -> Step<[Self; 2]> {
        let mut build = |subject: Subject<'a>, other: Subject, is_port| {
            if subject.kernel.processes.len() > 1 {
                return stop(HAS_PROCESSES);
            }
            let code = restarted(
                subject,
                subject.kernel.shape.is_autorun && (launch.is_plain || !other.kernel.shape.is_autorun),
            );
            let has_local_memory = subject.kernel.objects.iter().any(|object| object.space == Space::Local);
            if is_port
                && has_local_memory
                && subject.kernel.shape.is_autorun
                && !other.kernel.shape.is_autorun
            {
                return stop("it loses its local memory each time that it restarts");
            }
            let (homes, objects, slots, locals, statics) = Default::default();
            let (loops, marks, is_reshaped) = (loops(&code)?, vec![Mark::Plain; code.len()], false);
            let is_from_cpp = is_port && other.design.is_cpp();
            let renamed = Rc::new(if is_from_cpp {
                renamed(other.design, subject.design)
            } else {
                FxHashMap::default()
            });
            let routine = Routine {
                renamed,
                subject,
                code,
                marks,
                is_reshaped,
                loops,
                homes,
                objects,
                slots,
                locals,
                statics,
            };
            super::binding::bind(routine, terms, launch, pair, is_port)
        };
        Ok([build(pair.original, pair.port, false)?, build(pair.port, pair.original, true)?])
    }

    /// The same kernel in another shape.
    pub fn with_code(&self, code: Vec<Instruction>, marks: Vec<Mark>) -> Step<Self> {
        let mut routine = Routine { loops: loops(&code)?, code, marks, is_reshaped: true, ..self.clone() };
        routine.find_homes();
        Ok(routine)
    }

    /// A register needs a slot if it is set twice, or if its value outlives an iteration.
    pub(super) fn find_homes(&mut self) {
        let Routine { subject, code, loops, homes, slots, .. } = self;
        let around = innermost_loops(code.len(), loops);
        // Where each register is set, and the end of the loop around that.
        let mut lives: Vec<Option<(usize, usize)>> = vec![None; homes.len()];
        let mut needs_slot = vec![false; homes.len()];
        for (at, instruction) in code.iter().enumerate() {
            if let Some(result) = instruction.result() {
                let life = (at, around[at][1].map_or(code.len(), |head| loops[&head]));
                needs_slot[result.index()] |= lives[result.index()].replace(life).is_some();
            }
        }
        for (at, instruction) in code.iter().enumerate() {
            for register in instruction.uses().map(Reg::index) {
                needs_slot[register] |= lives[register].is_some_and(|(start, end)| at <= start || at > end);
            }
        }
        let mut labels = FxHashMap::default();
        for (var, registers) in &subject.kernel.variables {
            let ty = subject.design[*var].ty;
            let size = subject.design.types.words(ty).map_or(8, |(scalar, _)| scalar.size().into());
            labels.extend(
                (0..).zip(registers).map(|(lane, &it)| (it, Label { var: *var, ty, offset: lane * size })),
            );
        }
        let needy = homes
            .iter_mut()
            .enumerate()
            .filter(|(at, home)| needs_slot[*at] && matches!(home, Home::Value(_)));
        for (register, home) in needy {
            *home = Home::Slot(slots.len());
            slots.push(Slot { is_array: false, label: labels.get(&Reg(register as u32)).copied() });
        }
    }

    /// Whether some path from `start` reads `register` before it sets it.
    pub fn is_live(&self, register: Reg, start: usize) -> bool {
        let (mut pending, mut seen) = (vec![start], vec![false; self.code.len()]);
        while let Some(at) = pending.pop() {
            let instruction = &self.code[at];
            if instruction.uses().any(|it| it == register) {
                return true;
            } else if !std::mem::replace(&mut seen[at], true) && instruction.result() != Some(register) {
                pending.extend(instruction.target(at));
                pending.extend((!matches!(instruction.op, Op::Jump | Op::End)).then_some(at + 1));
            }
        }
        false
    }

    pub fn start(&self, launch: &Launch) -> State {
        let mut state = State::new(self.slots.len());
        state.set(0, Term::ZERO);
        (1..).zip(&launch.shared).for_each(|(slot, memory)| state.set(slot, memory.initial));
        state
    }

    /// Whether the loop that starts at `head` has a way out.
    pub fn can_leave(&self, head: usize) -> bool {
        let last = self.loops[&head];
        let leaves = |at: usize| self.code[at].target(at).is_some_and(|to| !(head..=last).contains(&to));
        self.code[last].op != Op::Jump || (head..=last).any(leaves)
    }

    /// None unless the loop that starts at `head` is made of several.
    pub fn fused_counter(&self, head: usize) -> Option<Reg> {
        let last = self.loops[&head];
        let is_innermost = self.loops.range(head..=last).count() == 1;
        self.marks[head..last].iter().find_map(|&mark| match mark {
            Mark::Part(_, counter) if is_innermost => Some(counter),
            _ => None,
        })
    }

    pub fn name(&self, slot: usize) -> Option<&'a str> {
        Some(self.name_of(self.slots[slot].label?.var))
    }

    pub(super) fn name_of(&self, var: VarId) -> &'a str {
        self.renamed.get(&var).copied().unwrap_or(&self.subject.design[var].name)
    }
}

fn renamed<'a>(original: &Design, port: &'a Design) -> FxHashMap<VarId, &'a str> {
    let names = FxHashSet::from_iter(original.vars.values().map(|var| &var.name[..]));
    let new = port.vars.iter().filter(|(_, var)| !names.contains(&var.name[..]));
    new.filter_map(|(id, var)| Some((id, unnumbered(&var.name).filter(|it| names.contains(it))?))).collect()
}

/// The code, with a jump back to its start in place of its end if it `restarts`.
fn restarted(subject: Subject, restarts: bool) -> Vec<Instruction> {
    let mut code = subject.kernel.code.clone();
    if restarts && subject.kernel.can_end() {
        for (at, end) in code.iter_mut().enumerate().filter(|(_, instruction)| instruction.op == Op::End) {
            (end.op, end.immediates[0]) = (Op::Jump, -(at as i32));
        }
    }
    code
}

/// Each loop must have one entry.
fn loops(code: &[Instruction]) -> Step<BTreeMap<usize, usize>> {
    let jumps = || code.iter().enumerate().filter_map(|(at, jump)| Some((at, jump.target(at)?)));
    let loops: BTreeMap<_, _> = jumps().filter(|(at, to)| to <= at).map(|(at, head)| (head, at)).collect();
    let around = innermost_loops(code.len(), &loops);
    let enters = |&(from, to): &(usize, usize)| {
        let [outer, own] = around[to];
        let inside = if loops.contains_key(&to) { outer } else { own };
        inside.is_some_and(|head| !(head..=loops[&head]).contains(&from))
    };
    if jumps().any(|jump| enters(&jump)) { stop("it jumps into a loop") } else { Ok(loops) }
}

/// For each position, the head of the innermost loop that starts before it, and of the innermost that has it.
fn innermost_loops(length: usize, loops: &BTreeMap<usize, usize>) -> Vec<[Option<usize>; 2]> {
    let mut open: Vec<usize> = Vec::new();
    let innermost = |at: usize| {
        open.retain(|head| loops[head] >= at);
        let outer = open.last().copied();
        open.extend(loops.contains_key(&at).then_some(at));
        [outer, open.last().copied()]
    };
    (0..length).map(innermost).collect()
}

impl Object {
    pub fn slot(&self) -> Option<usize> {
        match self.storage {
            Storage::Constant(_) => None,
            Storage::Private(slot) | Storage::PerItem(slot) | Storage::Shared(Sharing { slot, .. }) => {
                Some(slot)
            }
        }
    }
}

/// The region that starts at an address.
pub fn region_at(terms: &Terms, address: Term) -> Option<u32> {
    if let Kind::Address(region) = terms.kind(address) { Some(region) } else { None }
}
