//! The instructions that are no jumps, and the events that they make.

use super::layout::{Leaf, grain, leaves};
use super::memory::{Contents, targets};
use super::routine::{Storage, region_at};
use super::{Lapse, Machine, Role, State};
use crate::ir::{ChannelId, FenceFlags, Instruction, Op, Packed, PackedCall, builtins};
use crate::sema::TypeId;
use crate::symbolic::term::{Range, Term, Terms};
use crate::symbolic::{Step, Subject, TOO_LARGE, stop};

/// In an element of a channel, or in an argument of a call.
const MOST_SCALARS: usize = 1 << 14;

/// What a work-item does that others can see, or that waits for them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// An instruction whose first argument is a channel.
    Channel(Op),
    Barrier,
    Yield,
    Fence(FenceFlags),
    Atomic {
        slot: usize,
        immediates: [i32; 3],
    },
    /// One whose place in the order of all accesses must be kept.
    Access {
        slot: usize,
        size: u8,
        writes: bool,
    },
    /// Of `printf` or of a function without a body, with numbers that stand for the types of its
    /// arguments and its result.
    Call(String, Vec<u64>),
    End,
}

pub struct Event {
    pub effect: Effect,
    pub arguments: Vec<Term>,
    /// The element that is sent, and its type.
    pub element: Option<(Term, TypeId)>,
    /// Whether it is a read that leaves an undefined value if it fails.
    pub may_spoil: bool,
}

impl Event {
    pub(super) fn new(effect: Effect, arguments: Vec<Term>) -> Self {
        Self { effect, arguments, element: None, may_spoil: false }
    }
}

/// The answer to an event.
#[derive(Clone, Copy)]
pub struct Reply {
    /// An array with the bytes that come back, and with the status before its start.
    pub data: Term,
    /// Whether a read that fails may be taken to give `data` as well.
    pub may_spoil: bool,
}

impl Reply {
    /// The position of the status, which has four bytes.
    pub const STATUS: u64 = 4u64.wrapping_neg();
}

impl Machine<'_> {
    pub(super) fn execute(&mut self, role: &mut dyn Role, state: &mut State, at: usize) -> Step {
        let instruction = &self.routine.code[at];
        let op = instruction.op;
        let result = if op.is_pure() {
            self.check_overflow(role, state, instruction);
            self.compute(state, instruction, op)?
        } else if let Some(scalar) = op.moved_scalar() {
            let operands = instruction.operands.map(|register| self.register(state, register));
            let pointer = self.terms.offset(instruction, operands);
            if op.is_store() {
                let word = self.register(state, instruction.d);
                return self.write(role, state, (pointer, scalar.size().into()), Contents::Word(word));
            }
            let word = self.read_word(role, state, pointer, scalar.size() as u8)?;
            self.terms.wrap(word, scalar.bits(), scalar.is_signed())
        } else {
            self.effect(role, state, at)?
        };
        instruction.result().into_iter().for_each(|register| self.set_register(state, register, result));
        Ok(())
    }

    fn effect(&mut self, role: &mut dyn Role, state: &mut State, at: usize) -> Step<Term> {
        let instruction = &self.routine.code[at];
        let [a, b, c] = instruction.operands.map(|register| self.register(state, register));
        let length = |machine: &Self, term: Term| match machine.terms.value(term) {
            Some(length @ 0..=0xFFFF_FFFF) => Ok(length),
            _ => stop("it copies a length that is not constant"),
        };
        match instruction.op {
            Op::Require | Op::CheckDivisor => {
                let holds = self.terms.truth(a);
                role.require(self, state.guard, holds);
            }
            Op::CheckChannelIndex => {
                let holds = self.terms.less(a, b, false);
                role.require(self, state.guard, holds);
            }
            Op::CheckSubscript => {
                let range = Range { low: 0, high: length(self, b)? as i64 - 1 };
                if !range.contains(self.terms.range(a)) {
                    role.expect_within(self, state.guard, a, range, Lapse::Subscript);
                }
            }
            Op::Copy | Op::Shift => {
                let (block, grain) = self.read_block(role, state, b, length(self, c)?)?;
                self.write(role, state, (a, length(self, c)?), Contents::Block(block, grain))?;
            }
            Op::Clear => self.fill(role, state, (a, length(self, b)?), c)?,
            Op::Count => role.count(instruction.immediates[0] as usize, state.guard),
            Op::Undefine => match region_at(self.terms, a) {
                Some(region) => self.undefine(role, state, region)?,
                None => return stop("it is not known where a pointer leads"),
            },
            Op::Barrier | Op::Yield if self.launch.largest_group == 1 => {}
            Op::Barrier => _ = role.event(self, state, Event::new(Effect::Barrier, vec![a]))?,
            Op::Yield => _ = role.event(self, state, Event::new(Effect::Yield, Vec::new()))?,
            Op::Fence => {
                let Some(flags) = self.terms.value(a) else { return stop("the flags of a fence vary") };
                let most = FenceFlags(instruction.immediates[0] as u8).within(self.launch.fences);
                let flags = FenceFlags((flags | flags << 3) as u8).within(most);
                if flags != FenceFlags::default() {
                    role.event(self, state, Event::new(Effect::Fence(flags), Vec::new()))?;
                }
            }
            Op::End => _ = role.event(self, state, Event::new(Effect::End, Vec::new()))?,
            Op::Atomic => return self.atomic(role, state, instruction, [a, b, c]),
            Op::Printf | Op::CallExternal => {
                let call = &self.routine.subject.module.calls[instruction.immediates[0] as usize];
                self.call(role, state, call, a, instruction.op == Op::Printf)?
            }
            op if op.uses_channel() => return self.use_channel(role, state, at, [a, b]),
            _ => return stop("it has an operation that proofs do not know"),
        }
        Ok(Term::ZERO)
    }

    /// The status of an event, in so many bits.
    fn status(&mut self, reply: Reply, bits: u32) -> Term {
        let at = self.terms.constant(Reply::STATUS);
        let word = self.terms.load(reply.data, at, 4);
        self.terms.wrap(word, bits, false)
    }

    fn use_channel(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        at: usize,
        [channel, b]: [Term; 2],
    ) -> Step<Term> {
        let (code, subject) = (&self.routine.code, self.routine.subject);
        let (op, types) = (code[at].op, &subject.design.types);
        let mut event = Event::new(Effect::Channel(op), vec![channel]);
        if matches!(op, Op::ChannelFill | Op::ChannelReady) {
            event.arguments.push(b);
            let reply = role.event(self, state, event)?;
            return Ok(self.status(reply, if op == Op::ChannelFill { 32 } else { 1 }));
        }
        let writes = matches!(op, Op::Send | Op::TrySend);
        let element = TypeId(code[at].immediates[0] as u32);
        let size = types.size(element);
        if writes {
            event.element = Some((self.read_block(role, state, b, size)?.0, element));
        }
        let before = &code[at.saturating_sub(1)];
        let object = region_at(self.terms, b).and_then(|region| self.routine.objects.get(&region));
        event.may_spoil = op == Op::TryReceive
            && (before.op, before.operands[0]) == (Op::Undefine, code[at].operands[1])
            && object.is_some_and(|object| !object.is_named);
        let reply = role.event(self, state, event)?;
        let (succeeds, element) =
            (self.status(reply, 1), Contents::Block(reply.data, Some(grain(types, element))));
        let is_private = |storage| matches!(storage, Storage::Private(_) | Storage::PerItem(_));
        if op == Op::Receive || op == Op::TryReceive && reply.may_spoil && self.leads_only_to(b, is_private) {
            self.write(role, state, (b, size), element)?;
        } else if op == Op::TryReceive {
            let mut succeeded = state.clone();
            (succeeded.guard, state.guard) =
                (self.terms.and(state.guard, succeeds), self.terms.unless(state.guard, succeeds));
            self.write(role, &mut succeeded, (b, size), element)?;
            *state = self.merge(succeeded, state);
        }
        Ok(succeeds)
    }

    fn atomic(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        instruction: &Instruction,
        [pointer, b, c]: [Term; 3],
    ) -> Step<Term> {
        let targets = targets(self.terms, pointer).unwrap_or_default();
        let object =
            targets.first().and_then(|it| self.routine.objects.get(&region_at(self.terms, it.start)?));
        let (Some(Storage::Shared(sharing)), 1) = (object.map(|object| object.storage), targets.len()) else {
            return stop("it is not known where an atomic function acts");
        };
        self.is_used[sharing.slot] = true;
        let scalar = builtins::decode(instruction.immediates[1]);
        let effect = Effect::Atomic { slot: sharing.slot, immediates: instruction.immediates };
        let reply = role.event(self, state, Event::new(effect, vec![pointer, b, c]))?;
        let old = self.terms.load(reply.data, Term::ZERO, scalar.size() as u8);
        Ok(self.terms.wrap(old, scalar.bits(), scalar.is_signed()))
    }

    /// The private object that a library can use all of through `pointer`: its start, and its type. None for
    /// memory that never changes or that others see, which every event compares and changes anyway.
    fn lent_object(&mut self, pointer: Term) -> Step<Option<(Term, TypeId)>> {
        let all = targets(self.terms, pointer).unwrap_or_default();
        let object = all.first().and_then(|it| self.routine.objects.get(&region_at(self.terms, it.start)?));
        match object.filter(|_| all.len() == 1).map(|object| object.storage) {
            Some(Storage::Constant(_)) => return Ok(None),
            Some(Storage::Shared(sharing)) => {
                self.is_used[sharing.slot] = true;
                return Ok(None);
            }
            Some(Storage::Private(slot)) => self.routine.slots[slot].label,
            _ => None,
        }
        .map_or(stop("it is not known what a library gets a pointer to"), |it| {
            Ok(Some((all[0].start, it.ty)))
        })
    }

    fn call(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        call: &PackedCall,
        start: Term,
        prints: bool,
    ) -> Step {
        let (types, mut arguments, mut outputs, mut lent) =
            (&self.routine.subject.design.types, Vec::new(), Vec::new(), Vec::new());
        let mut shape = vec![call.result.size * u64::from(!prints)];
        for &Packed { ty, offset, pointee, .. } in &call.arguments {
            let (mut at, mut ty) = (self.terms.plus(start, offset), ty);
            if let Some((_, is_written)) = pointee {
                let pointer = self.read_word(role, state, at, 8)?;
                // A pointer into constant text is the same term wherever the text is the same.
                if prints && !self.leads_only_to(pointer, |storage| matches!(storage, Storage::Constant(_))) {
                    return stop("it prints a pointer");
                }
                shape.push((is_written && !prints).into());
                let Some(object) = (if prints { None } else { self.lent_object(pointer)? }) else {
                    arguments.push(pointer);
                    continue;
                };
                (at, ty) = object;
                arguments.push(self.terms.subtract(pointer, at));
                // Two pointers into one object are not the same as two into equal ones.
                shape.push(lent.iter().position(|&other| other == at).unwrap_or(lent.len()) as u64);
                lent.push(at);
                outputs.extend(is_written.then_some((at, types.size(ty))));
            }
            let block = self.read_block(role, state, at, types.size(ty))?.0;
            arguments.extend(self.routine.subject.scalars(self.terms, ty, block)?);
            let scalars = leaves(types, ty, MOST_SCALARS).into_iter().flatten().filter(|it| !it.is_padding);
            shape.extend(scalars.flat_map(|it| [it.offset, it.scalar.map_or(0, builtins::encode) as u64]));
            shape.push(types.size(ty));
        }
        let reply = role.event(self, state, Event::new(Effect::Call(call.name.clone(), shape), arguments))?;
        let result = (self.terms.plus(start, call.result.offset), call.result.size);
        let mut offset = 0;
        for (pointer, size) in outputs.into_iter().chain([result]).filter(|&(_, size)| size > 0) {
            let from = self.terms.constant(offset);
            let block = self.terms.view(reply.data, from);
            self.write(role, state, (pointer, size), Contents::Block(block, None))?;
            offset += size;
        }
        Ok(())
    }

    fn leads_only_to(&mut self, pointer: Term, is_wanted: impl Fn(Storage) -> bool) -> bool {
        let all = targets(self.terms, pointer);
        let object = |start: Term| self.routine.objects.get(&region_at(self.terms, start)?);
        all.is_some_and(|all| {
            all.iter().all(|target| object(target.start).is_some_and(|it| is_wanted(it.storage)))
        })
    }
}

impl Subject<'_> {
    /// The channels of this kernel that a number can stand for.
    pub(in crate::symbolic) fn channels(&self, terms: &Terms, number: Term) -> Vec<ChannelId> {
        if let Some(number) = terms.value(number) {
            return self.module.channels.ids().skip(number as usize).take(1).collect();
        }
        let (all, range) = (self.kernel.reads.iter().chain(&self.kernel.writes), terms.range(number));
        all.copied().filter(|id| range.contains(Range { low: id.0.into(), high: id.0.into() })).collect()
    }

    /// The scalars of a value of this type at the start of `block`, without the padding between them.
    pub(in crate::symbolic) fn scalars(&self, terms: &mut Terms, ty: TypeId, block: Term) -> Step<Vec<Term>> {
        let Some(leaves) = leaves(&self.design.types, ty, MOST_SCALARS) else { return stop(TOO_LARGE) };
        let load = |leaf: Leaf| {
            let at = terms.constant(leaf.offset);
            terms.load(block, at, leaf.size)
        };
        let scalars: Vec<_> = leaves.into_iter().filter(|leaf| !leaf.is_padding).map(load).collect();
        if scalars.iter().any(|&it| terms.is_pointer(it)) {
            stop("it lets others see a pointer")
        } else {
            Ok(scalars)
        }
    }
}
