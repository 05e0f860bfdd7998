//! Source files as bytes, places in them, edits, and diagnostics. Nothing is ever decoded.

pub mod access;
mod diagnostic;
mod edit;
mod file;
pub mod own_header;
pub mod paths;
mod settings;
pub mod text;

pub use diagnostic::{Diagnostic, Level, Place};
pub use edit::{Edit, Edits, Trail};
pub use file::{FileId, SourceFile, Sources, Span};
