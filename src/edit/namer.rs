//! Finds names for new variables, functions, labels and macros.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::preprocess::Unit;
use crate::source::Span;

/// The names to try, in order: `wanted`, `wanted_2`, `wanted_3` and so on without end.
pub fn numbered(wanted: &str) -> impl Iterator<Item = String> + '_ {
    (1..).map(|number| with_number(wanted, number))
}

/// The name that was wanted, if `name` can be one of those.
pub fn unnumbered(name: &str) -> Option<&str> {
    name.rsplit_once('_').filter(|(_, number)| number.parse::<usize>().is_ok()).map(|(wanted, _)| wanted)
}

fn with_number(wanted: &str, number: usize) -> String {
    if number == 1 { wanted.into() } else { format!("{wanted}_{number}") }
}

/// Remembers the number that each name has come to, so that many requests for one name stay linear.
#[derive(Debug, Default)]
pub struct Numbering(FxHashMap<String, usize>);

impl Numbering {
    /// As [`first_free`], where a name that is taken stays so.
    pub fn next_free(&mut self, wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
        let number = self.0.entry(wanted.into()).or_insert(1);
        while is_taken(&with_number(wanted, *number)) {
            *number += 1;
        }
        with_number(wanted, *number)
    }
}

/// The first of [`numbered`] that is not taken.
pub fn first_free(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    numbered(wanted).find(|name| !is_taken(name)).expect("the numbers never end")
}

/// `wanted`, or a numbered form of it, whichever no branch or macro of the program mentions.
pub fn unused_name(unit: &Unit, wanted: &str) -> String {
    first_free(wanted, |name| unit.symbols.find(name).is_some())
}

/// A name for a variable of a new function. No macro has it, and it hides none of the names in `used`.
pub fn local_name(unit: &Unit, wanted: &str, used: &[&str]) -> String {
    // The way back knows an accessor by its text, so these names are part of a stored format.
    let mut names = (0..).map(|count| format!("{wanted}{}", "1".repeat(count)));
    names
        .find(|name| unit.macro_named(name).is_none() && !used.contains(&&name[..]))
        .expect("the names never end")
}

/// Gives out names that differ from each other as well as from those of the program.
#[derive(Debug, Default)]
pub struct Namer {
    by_owner: FxHashMap<(Span, String), String>,
    given: FxHashSet<String>,
    numbering: Numbering,
}

impl Namer {
    /// A name for something that the code at `owner` needs. Asking again gives the same name, so the
    /// uses of one macro and the readings of one text agree.
    pub fn name(&mut self, unit: &Unit, owner: Span, wanted: &str) -> String {
        let name = self.by_owner.entry((owner, wanted.into())).or_insert_with(|| {
            self.numbering
                .next_free(wanted, |name| unit.symbols.find(name).is_some() || self.given.contains(name))
        });
        self.given.insert(name.clone());
        name.clone()
    }
}
