//! Reads and writes through pointers.

use super::launch::Sharing;
use super::routine::{Object, Storage, region_at};
use super::{Effect, Event, Lapse, Machine, Mark, Role, State};
use crate::symbolic::term::{Kind, Range, Term, Terms};
use crate::symbolic::{Step, stop};

/// A longer copy is one term, and a shorter one is a store for each of its scalars.
pub const SHORT_COPY: u64 = 256;
/// The choices that one pointer may be made of.
const MOST_CHOICES: usize = 64;

/// Some bytes of memory that a work-item touches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    /// Tells apart the stretches between events.
    pub epoch: Term,
    /// For a private array, a number beyond all slots that is the same on both sides.
    pub slot: usize,
    pub at: Term,
    pub size: u64,
    pub writes: bool,
}

impl Access {
    /// What stands for the slot of a private array.
    pub fn slot_of(region: u32) -> usize {
        usize::MAX - region as usize
    }
}

/// Bytes of any memory that one of the bodies of a fused loop touches.
pub struct Touch {
    pub part: usize,
    pub slot: usize,
    pub at: Term,
    pub length: u64,
    pub writes: bool,
}

/// Where a pointer leads if `condition` holds.
pub struct Target {
    pub condition: Term,
    /// The address of a region, or 0.
    pub start: Term,
    pub offset: Term,
}

/// None if it is not plain which regions the pointer can lead into.
pub fn targets(terms: &mut Terms, pointer: Term) -> Option<Vec<Target>> {
    let (mut all, mut pending): (Vec<Target>, _) = (Vec::new(), vec![(Term::ONE, pointer, Term::ZERO)]);
    for _ in 0..MOST_CHOICES {
        let Some((condition, pointer, added)) = pending.pop() else { return Some(all) };
        let mut parts = terms.polynomial(pointer).into_iter().filter(|&(it, _)| terms.is_pointer(it));
        let start = match (parts.next(), parts.next()) {
            (Some((start, 1)), None) => start,
            _ if pointer == Term::ZERO => pointer,
            _ => return None,
        };
        let own = terms.subtract(pointer, start);
        let (offset, node) = (terms.add(own, added), terms.node(start));
        if let (Kind::Choice, [test, then, otherwise]) = (node.kind, node.operands) {
            pending.push((terms.and(condition, test), then, offset));
            pending.push((terms.unless(condition, test), otherwise, offset));
        } else if let Some(known) = all.iter_mut().find(|known| known.start == start) {
            known.offset = terms.choose(condition, offset, known.offset);
            known.condition = terms.or(known.condition, condition);
        } else {
            all.push(Target { condition, start, offset });
        }
    }
    None
}

/// Bytes of one object that an instruction touches where `condition` holds.
struct Span {
    condition: Term,
    region: u32,
    object: Object,
    /// Their position in the object's array.
    at: Term,
    length: u64,
    is_inside: Term,
}

/// What is read or written.
#[derive(Clone, Copy)]
pub(super) enum Contents {
    Word(Term),
    /// An array, and the size of the smallest scalar in it if that is known.
    Block(Term, Option<u8>),
}

impl Machine<'_> {
    fn spans(&mut self, role: &mut dyn Role, state: &State, pointer: Term, length: u64) -> Step<Vec<Span>> {
        let Some(all) = targets(self.terms, pointer) else {
            return stop("it is not known where a pointer leads");
        };
        let mut spans = Vec::new();
        for Target { condition, start, offset: mut at } in all {
            let (guard, region) = (self.terms.and(state.guard, condition), region_at(self.terms, start));
            let object = region.and_then(|region| self.routine.objects.get(&region));
            let (Some(region), Some(&object), true) = (region, object, guard != Term::ZERO) else {
                if start != Term::ZERO && guard != Term::ZERO {
                    return stop("it is not known where a pointer leads");
                }
                role.require(self, guard, Term::ZERO);
                continue;
            };
            if let (Storage::PerItem(_), Some(size)) = (object.storage, object.size) {
                let Some(item) = self.item else {
                    return stop("it uses a work-item's variable outside its loop");
                };
                at = self.terms.add_scaled(at, item, size.wrapping_neg());
            }
            let is_inside = object
                .size
                .map_or(Term::ONE, |size| self.terms.is_within(at, 0, size as i64 - length as i64));
            if matches!(object.storage, Storage::Shared(Sharing { may_overlap: true, .. })) {
                at = self.terms.add(start, at);
            }
            if let Storage::Shared(sharing) = object.storage {
                self.is_used[sharing.slot] = true;
            }
            spans.push(Span { condition, region, object, at, length, is_inside });
        }
        Ok(spans)
    }

    /// The positions and sizes in which others see an access.
    fn grains(&self, span: &Span, grain: u8) -> Vec<(u64, u64)> {
        let grain = 1 << (span.length | u64::from(grain)).trailing_zeros();
        match span.length > SHORT_COPY && !self.launch.orders_accesses {
            true => vec![(0, span.length)],
            false => (0..span.length).step_by(grain).map(|offset| (offset, grain as u64)).collect(),
        }
    }

    fn report(&mut self, role: &mut dyn Role, state: &State, span: &Span, writes: bool) -> Step {
        if let (Mark::Part(part, _), Some(slot)) = (self.mark, span.object.slot()) {
            self.touches.push(Touch { part, slot, at: span.at, length: span.length, writes });
        }
        let is_watched = self.launch.reports_private_accesses
            && span.object.is_array
            && self.terms.value(span.at).is_none()
            || self.launch.watched.contains(&span.region);
        let (slot, grain) = match span.object.storage {
            Storage::Shared(sharing) if !self.launch.orders_accesses => (sharing.slot, sharing.grain),
            _ if is_watched => (Access::slot_of(span.region), span.object.grain.unwrap_or(1)),
            _ => return Ok(()),
        };
        let (guard, epoch) = (self.terms.and(state.guard, span.condition), self.read_slot(state, 0));
        self.grains(span, grain).into_iter().try_for_each(|(offset, size)| {
            let at = self.terms.plus(span.at, offset);
            role.access(self, guard, Access { epoch, slot, at, size, writes })
        })
    }

    /// Makes an event of each part of an access. Gives what is read, if nothing is `written`.
    fn announce(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        span: &Span,
        sharing: Sharing,
        written: Option<Term>,
    ) -> Step<Term> {
        if self.terms.and(state.guard, span.condition) != state.guard {
            return stop("a volatile access can lead into several buffers");
        }
        let mut block = self.terms.filled(Term::ZERO);
        for (offset, size) in self.grains(span, sharing.grain) {
            let (at, position, size) =
                (self.terms.plus(span.at, offset), self.terms.constant(offset), size as u8);
            let value = written.map(|written| self.terms.load(written, position, size));
            let effect = Effect::Access { slot: sharing.slot, size, writes: written.is_some() };
            let reply =
                role.event(self, state, Event::new(effect, [at].into_iter().chain(value).collect()))?;
            let value = self.terms.load(reply.data, Term::ZERO, size);
            block = self.terms.store(block, position, size, value);
        }
        Ok(block)
    }

    /// `take` makes the result of an array and a position in it.
    fn read(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        (pointer, length): (Term, u64),
        take: impl Fn(&mut Terms, Term, Term) -> Term,
    ) -> Step<(Term, Option<u8>)> {
        let (nothing, mut result) = (self.terms.filled(Term::ZERO), None);
        for span in self.spans(role, state, pointer, length)? {
            let guard = self.terms.and(state.guard, span.condition);
            self.report(role, state, &span, false)?;
            let (array, at, may_stray) = match span.object.storage {
                Storage::Constant(contents) => (contents, span.at, false),
                Storage::Private(slot) | Storage::PerItem(slot) => {
                    (self.read_slot(state, slot), span.at, true)
                }
                Storage::Shared(sharing) if self.launch.orders_accesses => {
                    (self.announce(role, state, &span, sharing, None)?, Term::ZERO, sharing.is_local)
                }
                Storage::Shared(sharing) => (self.read_slot(state, sharing.slot), span.at, sharing.is_local),
            };
            let mut value = take(self.terms, array, at);
            if !may_stray {
                role.require(self, guard, span.is_inside);
            } else if span.is_inside != Term::ONE {
                if let Some(size) = span
                    .object
                    .size
                    .filter(|_| length > 0 && self.terms.content(span.at).is_multiple_of(length))
                {
                    let (index, high) =
                        (self.terms.divide_exactly(span.at, length as i64), (size / length) as i64 - 1);
                    role.expect_within(self, guard, index, Range { low: 0, high }, Lapse::StrayRead);
                }
                let stray = take(self.terms, self.launch.regions[span.region as usize].beyond, span.at);
                value = self.terms.choose(span.is_inside, value, stray);
            }
            let value = result.map_or(value, |(others, _)| self.terms.choose(span.condition, value, others));
            result = Some((value, span.object.grain));
        }
        Ok(result.unwrap_or_else(|| (take(self.terms, nothing, Term::ZERO), None)))
    }

    pub(super) fn read_word(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        pointer: Term,
        size: u8,
    ) -> Step<Term> {
        let word =
            self.read(role, state, (pointer, size.into()), |terms, array, at| terms.load(array, at, size))?.0;
        Ok(self.terms.given(state.guard, word))
    }

    pub(super) fn read_block(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        pointer: Term,
        length: u64,
    ) -> Step<(Term, Option<u8>)> {
        self.read(role, state, (pointer, length), Terms::view)
    }

    pub(super) fn write(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        (pointer, length): (Term, u64),
        contents: Contents,
    ) -> Step {
        for span in self.spans(role, state, pointer, length)? {
            let (guard, slot) = (self.terms.and(state.guard, span.condition), span.object.slot());
            if slot.is_none() && self.routine.subject.design.is_cpp() {
                return stop("it may change a variable that was taken for a constant");
            }
            role.require(self, guard, if slot.is_some() { span.is_inside } else { Term::ZERO });
            let Some(slot) = slot else { continue };
            if let Storage::Shared(sharing) = span.object.storage {
                if matches!(contents, Contents::Word(word) if self.terms.is_pointer(word)) {
                    return stop("it lets others see a pointer");
                } else if self.launch.orders_accesses {
                    let empty = self.terms.filled(Term::ZERO);
                    let block = self.put(empty, &Span { at: Term::ZERO, ..span }, contents);
                    self.announce(role, state, &span, sharing, Some(block))?;
                    continue;
                }
            }
            self.report(role, state, &span, true)?;
            let old = self.read_slot(state, slot);
            let (new, condition) =
                (self.put(old, &span, contents), self.terms.restrict(span.condition, state.guard));
            let new = self.terms.choose(condition, new, old);
            self.write_slot(state, slot, new);
        }
        Ok(())
    }

    fn put(&mut self, mut array: Term, span: &Span, contents: Contents) -> Term {
        let is_whole = span.at == Term::ZERO && span.object.size == Some(span.length);
        let (block, grain) = match contents {
            Contents::Block(block, _) if is_whole && !matches!(span.object.storage, Storage::Shared(_)) => {
                return block;
            }
            Contents::Block(block, _) if span.length > SHORT_COPY => {
                return self.terms.splice(array, span.at, span.length, block);
            }
            Contents::Block(block, grain) => (block, span.object.grain.or(grain).unwrap_or(4)),
            Contents::Word(word) => {
                let rest = if is_whole { self.terms.filled(Term::ZERO) } else { array };
                return self.terms.store(rest, span.at, span.length as u8, word);
            }
        };
        let mut offset = 0;
        while offset < span.length {
            let (from, to) = (self.terms.constant(offset), self.terms.plus(span.at, offset));
            let size = self
                .terms
                .stored_size(block, from)
                .unwrap_or(grain)
                .min(1 << (span.length - offset).ilog2().min(3));
            let value = self.terms.load(block, from, size);
            (array, offset) = (self.terms.store(array, to, size, value), offset + u64::from(size));
        }
        array
    }

    pub(super) fn fill(
        &mut self,
        role: &mut dyn Role,
        state: &mut State,
        (pointer, length): (Term, u64),
        byte: Term,
    ) -> Step {
        let (block, region) = (self.terms.filled(byte), region_at(self.terms, pointer));
        match region.and_then(|region| self.routine.objects.get(&region)) {
            Some(&Object { storage: Storage::PerItem(slot), size: Some(size), extent, .. })
                if self.is_for_group
                    && (size * self.launch.largest_group..=size * extent).contains(&length) =>
            {
                self.write_slot(state, slot, block);
                Ok(())
            }
            _ => self.write(role, state, (pointer, length), Contents::Block(block, None)),
        }
    }

    pub(super) fn undefine(&mut self, role: &mut dyn Role, state: &mut State, region: u32) -> Step {
        let object = self.routine.objects[&region];
        match object.storage {
            Storage::PerItem(_) if !self.is_for_group => {
                stop("it declares the variables of all work-items for one")
            }
            Storage::Private(slot) | Storage::PerItem(slot) => {
                let contents = role.undefined(self, object.is_named.then_some(region));
                self.write_slot(state, slot, contents);
                Ok(())
            }
            // A task declares local memory before its group first uses that, and there it is undefined anyway.
            Storage::Shared(Sharing { slot, is_local: true, .. })
                if self.is_for_group && !self.is_used[slot] && !self.is_repeating =>
            {
                Ok(())
            }
            _ => stop("it declares local memory anew"),
        }
    }
}
