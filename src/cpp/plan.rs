//! The editor, under the name that this folder has for it.

pub(super) use crate::edit::{Editor as Plan, PlannedEdit};
