//! The rules: every fixture, the corpus and generated kernels, each held to the same laws.

mod bytes;
#[path = "../support/choices.rs"]
mod choices;
mod corpus;
mod explain;
mod findings;
mod fixtures;
mod generated;
mod guide;
mod hardware;
mod laws;
mod macro_law;
mod target_rules;
mod variables;

// The guide's rule names these as a rule inside the crate does.
use hlsport::{edit, finding, rules, sema};
