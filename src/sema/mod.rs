//! The meaning of a program: names, types, layout and constant values.
//!
//! Analysis never gives up. What it cannot resolve gets the type [`Type::Unknown`] and an entry in
//! [`Program::errors`], so that hints can be ported even when a header is missing.

mod ambiguity;
mod builtin;
mod constant;
mod counted;
mod cpp;
mod expr;
mod fixed;
pub(crate) mod layout;
mod program;
mod resolve;
mod types;
mod volatile;
mod walk;

pub use builtin::{Atomic, Builtin, BurstCall, ChannelOp, Intrinsic, Lsu, Math, Rounding, WorkItemQuery};
pub use constant::{Assumptions, Constant};
pub use counted::CountedLoop;
pub use cpp::{CppDetails, FunctionOrigin, Language, TemplateValue, is_c_library_name};
pub use expr::{BinaryOp, Expr, ExprId, ExprKind, Parent, UnaryOp};
pub use fixed::{FixedPoint, Overflow, Quantization};
pub use program::*;
pub use resolve::{analyze, library_header, not_declared};
pub use types::{Member, Record, RecordId, Scalar, Space, Type, TypeId, Types};
