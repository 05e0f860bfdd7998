//! The names of a line buffer's macros and variables. The way back finds them by these rules.

use std::fmt::Display;

use rustc_hash::FxHashSet;

use super::family::Family;
use crate::dialect::Design;
use crate::rules::engine::Rewriter;
use crate::sema::VarId;

pub struct Naming {
    /// The first array's name in capitals, and a number if that is taken.
    pub prefix: String,
    number: String,
    /// The counters of the new loops.
    pub rows: Vec<String>,
    pub lane: String,
    pub index: String,
    /// Each displaced pointer stays at the start of its array, and a new integer holds its position.
    pub positions: Vec<(VarId, String)>,
}

fn has_role(name: &str, stem: &str, plain: &[&str], numbered: &[&str]) -> bool {
    let Some(role) = name.strip_prefix(stem).and_then(|rest| rest.strip_prefix('_')) else { return false };
    plain.contains(&role)
        || role
            .rsplit_once('_')
            .is_some_and(|(role, number)| numbered.contains(&role) && number.parse::<u32>().is_ok())
}

pub fn is_macro(name: &str, prefix: &str) -> bool {
    has_role(name, prefix, &["KEPT", "TAP", "GET", "UPDATE", "START", "FITS"], &["GAP", "DEPTH"])
}

pub fn is_variable(name: &str, stem: &str) -> bool {
    has_role(name, stem, &["oldest", "age", "initial"], &["line", "head"])
}

/// Whether `name` is what a port calls one of the delay lines of `array`.
pub fn is_delay_line_of(name: &str, array: &str) -> bool {
    let is_own = |stem: &str| {
        stem == array
            || stem
                .rsplit_once('_')
                .is_some_and(|(name, number)| name == array && number.parse::<u32>().is_ok())
    };
    name.rsplit_once("_line_").is_some_and(|(stem, _)| is_own(stem) && is_variable(name, stem))
}

impl Naming {
    /// `taken` holds the prefixes and positions of the line buffers made before it from the same text.
    pub fn new(rewriter: &Rewriter, family: &Family, taken: &mut FxHashSet<String>) -> Self {
        let design = rewriter.design;
        let first = &design[family.arrays[0]];
        let prefix = |number: &str| format!("{}{number}", first.name.to_ascii_uppercase());
        let is_free = |number: &String| {
            let stems: Vec<_> =
                family.arrays.iter().map(|&array| format!("{}{number}", design[array].name)).collect();
            let prefix = prefix(number);
            let clashes = |name| is_macro(name, &prefix) || stems.iter().any(|stem| is_variable(name, stem));
            !taken.contains(&prefix) && !design.unit.symbols.iter().any(clashes)
        };
        // Other readings cannot see what this one makes, so it goes by its line.
        let least = if rewriter.is_inactive_reading() { design.unit.place(first.name_token).line } else { 2 };
        let bare = (!rewriter.is_inactive_reading()).then(String::new);
        let number = bare
            .into_iter()
            .chain((least..).map(|it| format!("_{it}")))
            .find(is_free)
            .expect("the numbers never end");
        let position = |&pointer: &VarId| {
            let wanted = (1..).map(|count| {
                rewriter.fresh_name(&format!(
                    "{}_at{}",
                    design[pointer].name,
                    if count == 1 { String::new() } else { count.to_string() }
                ))
            });
            (pointer, wanted.into_iter().find(|name| !taken.contains(name)).expect("the numbers never end"))
        };
        let positions: Vec<_> = family.displaced.iter().map(position).collect();
        taken.extend(positions.iter().map(|(_, name)| name.clone()).chain([prefix(&number)]));
        let counter = |wanted: &[&str]| {
            let unused = wanted.iter().find(|name| design.unit.symbols.find(name).is_none());
            unused.map_or_else(|| rewriter.fresh_name(wanted[0]), |name| name.to_string())
        };
        let rows = (1..first.extents.len())
            .map(|it| if it == 1 { counter(&["row", "r"]) } else { counter(&[&format!("row{it}")]) });
        Self {
            prefix: prefix(&number),
            rows: rows.collect(),
            lane: counter(&["lane", "l"]),
            index: counter(&["i", "k", "tap"]),
            number,
            positions,
        }
    }

    pub fn of_macro(&self, role: impl Display) -> String {
        format!("{}_{role}", self.prefix)
    }

    pub fn of_variable(&self, design: &Design, array: VarId, role: impl Display) -> String {
        format!("{}{}_{role}", design[array].name, self.number)
    }

    pub fn position(&self, pointer: VarId) -> Option<&str> {
        self.positions.iter().find(|&&(known, _)| known == pointer).map(|(_, name)| name.as_str())
    }
}
