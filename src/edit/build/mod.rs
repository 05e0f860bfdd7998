//! Builds new C code. The user's own text goes into it as written, with its macros.

mod code;
mod expr;

pub use code::{Code, Declaration, Function};
pub use expr::Expr;

/// The items with `separator` between them.
fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
