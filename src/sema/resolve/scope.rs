//! Names in nested scopes.

use rustc_hash::FxHashMap;

use super::specifier::Qualified;
use crate::preprocess::Symbol;
use crate::sema::{FunctionId, TypeId, VarId};

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Var(VarId),
    Function(FunctionId),
    Typedef(Qualified),
    Enumerator(i64),
    /// An enumerator or a template parameter of C++.
    Constant(i64, TypeId),
}

pub(super) struct Scopes<T> {
    /// Each name's meaning, and the depth of the scope that declared it.
    visible: FxHashMap<Symbol, (T, u32)>,
    hidden: Vec<(Symbol, Option<(T, u32)>)>,
    depth: u32,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        Self { visible: FxHashMap::default(), hidden: Vec::new(), depth: 0 }
    }
}

impl<T: Copy> Scopes<T> {
    pub(super) fn get(&self, name: Symbol) -> Option<T> {
        self.visible.get(&name).map(|&(meaning, _)| meaning)
    }

    /// The name's meaning if the innermost scope declared it.
    pub(super) fn get_innermost(&self, name: Symbol) -> Option<T> {
        self.visible.get(&name).filter(|&&(_, depth)| depth == self.depth).map(|&(meaning, _)| meaning)
    }

    pub(super) fn declare(&mut self, name: Symbol, meaning: T) {
        self.hidden.push((name, self.visible.insert(name, (meaning, self.depth))));
    }

    /// Gives the mark that `close` takes.
    pub(super) fn open(&mut self) -> usize {
        self.depth += 1;
        self.hidden.len()
    }

    pub(super) fn close(&mut self, mark: usize) {
        self.depth -= 1;
        for (name, earlier) in self.hidden.drain(mark..).rev() {
            match earlier {
                Some(meaning) => self.visible.insert(name, meaning),
                None => self.visible.remove(&name),
            };
        }
    }
}
