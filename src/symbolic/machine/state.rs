//! What a work-item holds on the paths that lead to one place.

use std::rc::Rc;

use super::Machine;
use crate::symbolic::term::Term;

/// Slots that are copied together when one of them changes.
const PAGE: usize = 32;

#[derive(Clone)]
pub struct State {
    /// Holds on the inputs that lead here.
    pub guard: Term,
    /// A slot is empty until it is first set.
    pages: Vec<Rc<[Option<Term>; PAGE]>>,
}

impl State {
    pub(super) fn new(slots: usize) -> Self {
        let empty = Rc::new([None; PAGE]);
        Self { guard: Term::ONE, pages: std::iter::repeat_n(empty, slots.div_ceil(PAGE)).collect() }
    }

    pub fn get(&self, slot: usize) -> Option<Term> {
        self.pages[slot / PAGE][slot % PAGE]
    }

    pub fn set(&mut self, slot: usize, value: Term) {
        Rc::make_mut(&mut self.pages[slot / PAGE])[slot % PAGE] = Some(value);
    }
}

impl Machine<'_> {
    /// The state at the place where two paths meet.
    pub fn merge(&mut self, mut first: State, second: &State) -> State {
        let either = self.terms.or(first.guard, second.guard);
        let is_first = self.terms.restrict(first.guard, either);
        self.terms.spend(first.pages.len() as u64 / 8);
        for (own, its) in first.pages.iter_mut().zip(&second.pages) {
            if Rc::ptr_eq(own, its) {
                continue;
            }
            for (own, &its) in Rc::make_mut(own).iter_mut().zip(its.iter()) {
                *own = match (*own, its) {
                    (Some(own), Some(its)) => Some(self.terms.choose(is_first, own, its)),
                    // No register is read before it is set, but a jump can pass over an object's declaration.
                    (Some(only), None) | (None, Some(only)) if self.terms.is_array(only) => {
                        let unknown = self.terms.array();
                        Some(self.terms.choose(is_first, own.unwrap_or(unknown), its.unwrap_or(unknown)))
                    }
                    _ => own.or(its),
                };
            }
        }
        State { guard: either, ..first }
    }
}
