//! The loop that makes a kernel start again, as an autorun kernel does.

use crate::edit::{Code, Expr};

/// Marks the loop that starts a kernel again.
pub(super) const RESTART: &str = "restarts";

pub(super) const ROUND_BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

/// The loop around a kernel's body.
pub(super) struct Restart {
    /// The macro that says whether to loop, where `#if` decides whether the kernel is an autorun one.
    pub flag: Option<String>,
    /// Xilinx runs work-items one after another up to a barrier, so each round must end in one.
    pub needs_barrier: bool,
}

impl Restart {
    /// The loop around one new statement.
    pub fn around(&self, round: Expr) -> Code {
        let round = Code::from(round).then(self.needs_barrier.then(|| Code::written(ROUND_BARRIER)));
        let (opening, closing) = self.parts();
        Code::written(format!("{opening} {}{closing}", round.into_statement().on_one_line()))
    }

    /// What stands before the body's `{`, and after its `}`.
    pub fn parts(&self) -> (&'static str, String) {
        self.flag.as_ref().map_or(("while (1)", String::new()), |flag| ("do", format!(" while ({flag});")))
    }
}
