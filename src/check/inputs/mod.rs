//! Makes inputs from the kernels alone.
//!
//! Kernels that channels join form a network, and each network is searched by itself. A [`Blueprint`]
//! lists what can vary in its input, and a `Recipe` chooses all of that in a few numbers. Recipes
//! that reach something new are kept and changed further. A recipe on which the original fails is
//! repaired, guided by the fault and by the [`Influences`] on the place where it happened.

mod blueprint;
mod flush;
mod influence;
mod mutate;
mod pattern;
mod recipe;
mod repair;
mod search;
mod shrink;
mod stages;

pub(super) use blueprint::{Blueprint, check_guides, networks};
pub(super) use influence::Influences;
pub(super) use recipe::Recipe;
pub(super) use search::{Evidence, Findings, Goal, Search};
