pub use crate::facts::Facts as Hardware;
