//! The rules: every fixture, the corpus and generated kernels, each held to the same laws.

mod bytes;
mod corpus;
mod explain;
mod fixtures;
mod generated;
mod hardware;
mod laws;
mod target_rules;
