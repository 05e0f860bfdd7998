//! Makes inputs from the kernels alone.
//!
//! Kernels that channels join form a network, and each network is searched by itself. An [`InputSpace`]
//! lists what can vary in its input, and a `Recipe` chooses all of that in a few numbers. Recipes
//! that reach something new are kept and changed further. A recipe on which the original fails is
//! repaired, guided by the fault and by the [`Influences`] on the place where it happened.
//!
//! Only `search.rs` adds to the evidence, from runs that were compared. The other files decide what to try
//! next, and a mistake in them can cost a verdict but not make a wrong one.

mod budget;
mod cases;
mod corpus;
mod edges;
mod flush;
mod guides;
mod influence;
mod long_runs;
mod mutate;
mod odds;
mod overflow;
mod overlap;
mod pattern;
mod rates;
mod recipe;
mod relaunch;
mod repair;
mod search;
mod separate;
mod shrink;
mod solve;
mod space;
mod stages;
mod steer;
mod sweep;
mod tame;
mod variables;

pub(super) use budget::{CHECK_STEPS, RESTART_STEPS};
pub(super) use guides::check_guides;
pub(super) use influence::Influences;
pub(super) use recipe::Recipe;
pub(super) use relaunch::WRAPS_A_BYTE;
pub(super) use search::{Goal, Search, SearchReport};
pub(super) use space::InputSpace;
