//! The names of a line buffer's macros and variables. The way back finds them by these rules.

use std::fmt::Display;

use rustc_hash::FxHashSet;

use super::family::Family;
use crate::dialect::Design;
use crate::edit::unused_name;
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
    /// `taken` holds the prefixes of the line buffers made before it from the same text.
    pub fn new(rewriter: &mut Rewriter, family: &Family, taken: &mut FxHashSet<String>) -> Self {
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
        taken.insert(prefix(&number));
        let position = |&pointer: &VarId| {
            let owner = rewriter.locate(first.name_token);
            (pointer, rewriter.name(owner, &format!("{}_at", design[pointer].name)))
        };
        let positions = family.displaced.iter().map(position).collect();
        let counter = |wanted: &[&str]| {
            let is_unused = |name: &&&str| design.unit.symbols.find(name).is_none();
            unused_name(&design.unit, wanted.iter().find(is_unused).unwrap_or(&wanted[0]))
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

    pub fn of_line(&self, design: &Design, array: VarId, number: usize) -> String {
        self.of_variable(design, array, format_args!("line_{number}"))
    }

    pub fn position(&self, pointer: VarId) -> Option<&str> {
        self.positions.iter().find(|&&(known, _)| known == pointer).map(|(_, name)| name.as_str())
    }
}
