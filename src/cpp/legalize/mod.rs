//! Rewrites, from OpenCL C to OpenCL C, what C++ could spell and Vitis would not synthesise.

mod pointer_family;
mod pointer_views;
mod wide_channels;

pub(super) use pointer_views::RULE as POINTER_VIEWS;
pub(super) use wide_channels::RULE as WIDE_CHANNELS;

use crate::edit::{Code, Expr};
use crate::rules::engine::{Pass, Reads};

pub(super) const PASSES: &[Pass] =
    &[Pass::until_done(Reads::SourceWith(&[]), &[&WIDE_CHANNELS, &POINTER_VIEWS])];

/// A loop of `count` passes over `counter`, which is unrolled if that is asked for.
fn repeated(counter: &str, count: u64, is_unrolled: bool, body: impl FnOnce(Expr) -> Code) -> Code {
    let hint = is_unrolled.then(|| Code::pragma("unroll"));
    Code::from(hint).then(Code::counting(counter, 0, count as i64, body(Expr::name(counter))))
}
