//! Channels, pipes and autorun kernels.

#[path = "../support/choices.rs"]
mod choices;
mod generated;
mod graph;
mod laws;
mod macros;
mod order;
mod ports;

use hlsport::dialect::{Design, Dialect, Input};

fn read(text: &str, dialect: Dialect) -> Design {
    let design = Input::from_text("k.cl", text, Default::default()).read(dialect).unwrap();
    assert!(design.errors.is_empty(), "{:?}\n{text}", design.errors);
    design
}
