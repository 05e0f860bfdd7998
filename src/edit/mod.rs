//! Changes the bytes of a program: where a change goes, what the new code says, and what it is called.
//!
//! - [`Editor`] gathers changes to tokens and statements, in plain code and in macros, and turns them into
//!   byte edits. [`layout`] and [`statements`] give the single edits that add and remove lines.
//! - [`Expr`], [`Code`], [`Declaration`] and [`Function`] build new C, with the user's text inside as written.
//! - [`Namer`] and [`unused_name`] find names.
//! - [`Text`] is a cursor on the tokens as they are written.
//! - [`guard`] stops a build with macros for which a change does not hold.

mod build;
mod cursor;
mod editor;
pub mod guard;
pub mod layout;
mod namer;
mod splice;
pub mod statements;

pub use build::{Code, Declaration, Expr, Function};
pub use cursor::Text;
pub use editor::{Editor, PlannedEdit, prototype_parameters};
pub use guard::Assumption;
pub use namer::{Namer, Numbering, first_free, local_name, numbered, unnumbered, unused_name};
pub use splice::{line_of, portable_span, portable_text, splice, suffixed};
