//! A kernel made ready to run on terms: its loops, its registers and its objects.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::launch::{Launch, RegionName, Sharing};
use super::layout::grain;
use super::state::State;
use crate::dialect::{Design, Language};
use crate::edit::unnumbered;
use crate::ir::{self, Instruction, Op, ParameterKind, Reg, pointer};
use crate::sema::{Scalar, Scope, Space, Type, TypeId, VarId};
use crate::symbolic::term::{Kind, Range, Term, Terms};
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

struct Builder<'a, 'b> {
    routine: Routine<'a>,
    terms: &'b mut Terms,
    launch: &'b mut Launch,
    pair: &'b Pair<'a>,
    is_port: bool,
    /// How many objects have had each name.
    namesakes: FxHashMap<(&'a str, Option<Term>), usize>,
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
            let renamed =
                Rc::new(if is_port { renamed(other.design, subject.design) } else { FxHashMap::default() });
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
            Builder { routine, terms, launch, pair, is_port, namesakes: FxHashMap::default() }.build()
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
    fn find_homes(&mut self) {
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

    fn name_of(&self, var: VarId) -> &'a str {
        self.renamed.get(&var).copied().unwrap_or(&self.subject.design[var].name)
    }
}

fn renamed<'a>(original: &Design, port: &'a Design) -> FxHashMap<VarId, &'a str> {
    let names =
        original.vars.values().filter(|_| original.language != Language::OpenCl).map(|var| &var.name[..]);
    let names = FxHashSet::from_iter(names);
    let new = port.vars.iter().filter(|(_, var)| !names.contains(&var.name[..]));
    new.filter_map(|(id, var)| Some((id, unnumbered(&var.name).filter(|it| names.contains(it))?))).collect()
}

/// False for a variable of a built-in header.
fn is_users(design: &Design, var: VarId) -> bool {
    !matches!(design[var].scope, Scope::Block(function) | Scope::Parameter(function) if design.is_library(function))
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

impl<'a> Builder<'a, '_> {
    fn build(mut self) -> Step<Routine<'a>> {
        let Subject { module, kernel, .. } = self.routine.subject;
        let sees_range = !self.is_port || self.pair.added.is_empty();
        let constants =
            kernel.registers[Reg::FIXED..].iter().map(|&word| self.terms.constant(word)).collect();
        let mut values = [self.launch.fixed_registers(self.terms, sees_range).to_vec(), constants].concat();
        // Shared memory takes the first slots, so private objects get theirs afterwards.
        let (mut private, mut regions) = (Vec::new(), BTreeMap::new());
        self.bind_parameters(&mut values)?;
        let objects: Vec<_> = module.statics.iter().chain(&kernel.objects).collect();
        let leads_to = |word: u64| {
            let index = pointer::object(word).checked_sub(1).filter(|&index| index < objects.len())?;
            (pointer::offset(word).unsigned_abs() < 1 << 32).then_some(index)
        };
        regions.extend(kernel.registers.iter().filter_map(|&word| Some((leads_to(word)?, 0))));
        for (&index, region) in &mut regions {
            *region = self.add_object(objects[index], index, &mut private)?;
        }
        for (value, &word) in values.iter_mut().zip(&kernel.registers) {
            if let Some(index) = leads_to(word) {
                let start = self.launch.regions[regions[&index] as usize].address;
                *value = self.terms.plus(start, pointer::offset(word) as u64);
            }
        }
        self.routine.slots =
            (0..=self.launch.shared.len()).map(|at| Slot { is_array: at > 0, label: None }).collect();
        private.into_iter().for_each(|(region, index)| self.add_private(region, objects[index]));
        self.routine.homes = values.into_iter().map(Home::Value).collect();
        self.routine.find_homes();
        Ok(self.routine)
    }

    fn bind_parameters(&mut self, values: &mut [Term]) -> Step {
        let (Subject { design, kernel, .. }, pair) = (self.routine.subject, self.pair);
        let mut overlapping = None;
        for (own, parameter) in kernel.parameters.iter().enumerate() {
            let first = parameter.registers[0].index();
            let Some(position) = (if self.is_port { pair.order.get(own).copied() } else { Some(own) }) else {
                values[first] = self.launch.work_size(pair.added[own - pair.order.len()]);
                continue;
            };
            let (given, bytes) =
                (&pair.original.kernel.parameters[position], self.launch.arguments[position]);
            let (name, size) = match (parameter.kind, given.kind) {
                (ParameterKind::Number(..), ParameterKind::Local) => {
                    let high = pair.local_bytes[position].unwrap_or(u32::MAX.into()) as i64;
                    values[first] = self.terms.variable(Range { low: 0, high });
                    continue;
                }
                (ParameterKind::Number(scalar, _), passed) => {
                    let passed = if let ParameterKind::Number(passed, _) = passed { passed } else { scalar };
                    for (lane, register) in (0..).zip(&parameter.registers) {
                        let at = self.terms.constant(lane * u64::from(passed.size()));
                        let word = self.terms.load(bytes, at, passed.size() as u8);
                        let types = [passed, scalar].into_iter();
                        values[register.index()] =
                            types.fold(word, |word, ty| self.terms.wrap(word, ty.bits(), ty.is_signed()));
                    }
                    continue;
                }
                (ParameterKind::Local, _) => (RegionName::Variable(given.name.clone(), 0), None),
                (ParameterKind::Buffer, _) => (RegionName::Argument(position), None),
                (ParameterKind::Struct { size }, _) => (RegionName::Argument(position), Some(size)),
            };
            let (region, ty) = (self.launch.region(self.terms, name), design[parameter.var].ty);
            let grain = grain(&design.types, design.types.pointee(ty).unwrap_or(ty));
            if size.is_none() && !self.is_port {
                let is_local = parameter.kind == ParameterKind::Local;
                let may_overlap = !is_local && !self.launch.is_plain && !design[parameter.var].is_restrict;
                let slot = overlapping
                    .filter(|_| may_overlap)
                    .unwrap_or_else(|| self.launch.add_shared(bytes, !is_local));
                overlapping = overlapping.or(may_overlap.then_some(slot));
                let sharing = Sharing { slot, grain, may_overlap, size, contents: None, is_local };
                self.launch.sharings.insert(region, sharing);
            }
            if parameter.kind == ParameterKind::Local {
                *self.namesakes.entry((&given.name, None)).or_default() += 1;
            }
            let storage = size
                .map_or_else(|| Storage::Shared(self.launch.sharings[&region]), |_| Storage::Constant(bytes));
            self.routine.objects.insert(
                region,
                Object { storage, size, grain: Some(grain), is_named: true, is_array: false, extent: 1 },
            );
            values[first] = self.launch.regions[region as usize].address;
        }
        Ok(())
    }

    /// Gives its region. `index` counts the statics and then the kernel's own objects.
    fn add_object(
        &mut self,
        object: &ir::Object,
        index: usize,
        private: &mut Vec<(u32, usize)>,
    ) -> Step<u32> {
        let design = self.routine.subject.design;
        let grain = object.var.map(|var| grain(&design.types, design[var].ty));
        let contents = (!object.bytes.is_empty()).then(|| self.terms.table(&object.bytes));
        let name = match object.var.filter(|&var| is_users(design, var)) {
            named if object.space == Space::Constant => {
                let (table, name) =
                    (self.terms.table(&object.bytes), named.map(|var| self.routine.name_of(var)));
                let count = self.namesakes.entry((name.unwrap_or(""), Some(table))).or_default();
                *count += usize::from(name.is_some());
                RegionName::Table(table, name.map(String::from), count.saturating_sub(1))
            }
            Some(var) => {
                let name = self.routine.name_of(var);
                let count = self.namesakes.entry((name, None)).or_default();
                *count += 1;
                RegionName::Variable(name.into(), *count - 1)
            }
            None => RegionName::Own(index * 2 + usize::from(self.is_port)),
        };
        let (region, is_local) = (self.launch.region(self.terms, name.clone()), object.space == Space::Local);
        let is_shared = object.space == Space::Global || is_local && self.launch.largest_group > 1;
        if is_shared && !self.is_port {
            let initial = self.first_contents(object.var);
            let (slot, size) = (self.launch.add_shared(initial, !is_local), Some(object.size));
            let sharing =
                Sharing { slot, grain: grain.unwrap_or(1), may_overlap: false, size, contents, is_local };
            self.launch.sharings.insert(region, sharing);
        }
        let is_task = self.is_port && (self.launch.largest_group == 1 || !self.pair.added.is_empty());
        let storage = match (name, self.launch.sharings.get(&region).copied()) {
            (RegionName::Table(table, ..), _) => Storage::Constant(table),
            (_, Some(sharing)) if self.stands_for(object, sharing, contents, is_task) => {
                Storage::Shared(sharing)
            }
            (_, None) if !is_shared => {
                private.push((region, index));
                return Ok(region);
            }
            _ => return stop("the two differ in their static or local variables"),
        };
        self.routine.statics.extend((object.space == Space::Global).then_some((region, index)));
        let size = if let Storage::Shared(sharing) = storage { sharing.size } else { Some(object.size) };
        self.routine
            .objects
            .insert(region, Object { storage, size, grain, is_named: true, is_array: false, extent: 1 });
        Ok(region)
    }

    /// Any bytes, except that a narrow number which is only ever stored as itself has its spare bits in order.
    fn first_contents(&mut self, var: Option<VarId>) -> Term {
        let (design, bytes) = (self.routine.subject.design, self.terms.array());
        let number = var
            .filter(|&it| design[it].space == Space::Global && !design.facts().is_addressed(it))
            .and_then(|it| design.types.scalar(design[it].ty))
            .filter(|it| design.language != Language::OpenCl && !it.is_wide());
        let Some(narrow @ Scalar::Exact { .. }) = number.map(|it| it.words().0) else { return bytes };
        let size = narrow.size() as u8;
        let word = self.terms.load(bytes, Term::ZERO, size);
        let word = self.terms.wrap(word, narrow.bits(), narrow.is_signed());
        self.terms.store(bytes, Term::ZERO, size, word)
    }

    /// Whether `object` is the same kind of memory as the original's of its name, and no smaller.
    fn stands_for(
        &self,
        object: &ir::Object,
        sharing: Sharing,
        contents: Option<Term>,
        is_task: bool,
    ) -> bool {
        let design = self.routine.subject.design;
        let mut parameters = self.pair.original.kernel.parameters.iter().zip(&self.pair.local_bytes);
        let argument = parameters.find(|(it, _)| object.var.is_some_and(|var| design[var].name == it.name));
        let needed = sharing.size.or(argument.and_then(|(_, bytes)| *bytes));
        let is_alike = match object.space {
            Space::Global => !sharing.is_local && sharing.contents == contents,
            Space::Local => sharing.is_local,
            _ => sharing.is_local && is_task,
        };
        is_alike && needed.is_some_and(|needed| needed <= object.size)
    }

    fn add_private(&mut self, region: u32, object: &ir::Object) {
        let (design, slot) = (self.routine.subject.design, self.routine.slots.len());
        let element = object.var.and_then(|var| self.per_item_element(var));
        let label = object.var.map(|var| Label { var, ty: element.unwrap_or(design[var].ty), offset: 0 });
        self.routine.slots.push(Slot { is_array: true, label });
        self.routine.locals.extend((object.space == Space::Local).then_some(region));
        let storage = if element.is_some() { Storage::PerItem(slot) } else { Storage::Private(slot) };
        let part = element.map_or(object.size, |element| design.types.size(element));
        let (size, extent) = (Some(part), object.size / part.max(1));
        let grain = label.map(|label| grain(&design.types, label.ty));
        let is_array = label
            .is_some_and(|it| matches!(design.types[it.ty], Type::Array { .. }) && is_users(design, it.var));
        self.routine
            .objects
            .insert(region, Object { storage, size, grain, is_named: label.is_some(), is_array, extent });
    }

    /// The type of each work-item's part, if `var` looks like an array that has one for each. That is a
    /// guess, and every access tests it.
    fn per_item_element(&self, var: VarId) -> Option<TypeId> {
        let (design, original) = (self.routine.subject.design, self.pair.original);
        let Type::Array { element, length: Some(length) } = design.types[design[var].ty] else { return None };
        let is_copy = |own: &ir::Object| {
            own.size == design.types.size(design[var].ty)
                && own.var.is_some_and(|own| original.design[own].name == design[var].name)
        };
        let is_for_items = self.is_port
            && !self.pair.added.is_empty()
            && !self.launch.is_plain
            && length >= self.launch.largest_group;
        (is_for_items && is_users(design, var) && !original.kernel.objects.iter().any(is_copy))
            .then_some(element)
    }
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
