//! Rules for the hints on loops, memories and kernels, and for vendor built-ins and macros.

mod built_ins;
mod coalesce;
mod common;
mod dependence;
mod dropped;
mod headers;
mod kernel;
mod link;
mod memory;
mod names;
pub mod overlap;
mod overloads;
mod pipeline;
mod placement;
mod restore;
mod spellings;
mod unroll;
mod variables;
mod variadic;
mod vendor_macros;

pub use link::LINK_HEADING;
pub use placement::{Banks, MemoryPort};

use super::engine::{Pass, Reads};

/// One pass serves both directions. `dropped` comes last, and takes the hints that no other rule took.
pub(super) const TO_XILINX: &[Pass] = &[Pass::once(
    Reads::Source,
    &[
        &restore::RULE,
        &vendor_macros::RULE,
        &headers::RULE,
        &names::RULE,
        &names::CONSTANTS,
        &built_ins::RULE,
        &unroll::RULE,
        &dependence::RULE,
        &coalesce::RULE,
        &pipeline::RULE,
        &memory::REGISTERS,
        &memory::BANKS,
        &kernel::SINGLE_WORK_ITEM,
        &kernel::WORK_GROUP,
        &link::RULE,
        &overlap::RULE,
        &dropped::RULE,
    ],
)];
/// What one vendor's front end takes and the other's refuses, though it is no hint. These keep to the source dialect.
pub(super) const FOR_XILINX_FRONT_END: &[Pass] = &[
    Pass::until_done(Reads::SourceWith(&[]), &[&variadic::RULE]),
    Pass::until_done(Reads::SourceWith(&[]), &[&overloads::RULE]),
];
pub(super) const FOR_INTEL_FRONT_END: &[Pass] =
    &[Pass::until_done(Reads::SourceWith(&[]), &[&variables::RULE])];
/// The rules that rid a program of what only one vendor compiles.
pub(super) const RESPELL: &[Pass] = &[Pass::once(Reads::TargetWith(&[]), &[&spellings::RULE])];
pub(super) const VENDOR_CODE: &[&super::engine::Rule] = &[&headers::RULE, &built_ins::PLAIN];
pub(super) const TO_INTEL: &[Pass] = TO_XILINX;
