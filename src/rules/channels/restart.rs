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
        let round = Code::from(round).then(self.barrier()).into_statement().on_one_line();
        let (head, tail) = self.keywords();
        tail.into_iter().fold(head.followed_by(round), Code::followed_by)
    }

    /// What opens the loop around a kernel's statements, and what closes it.
    pub fn parts(&self) -> (Code, Code) {
        let (head, tail) = self.keywords();
        let closing = tail.into_iter().fold(Code::written("}"), Code::followed_by);
        (head.followed_by("{"), Code::from(self.barrier().map(Code::indented)).then(closing))
    }

    fn barrier(&self) -> Option<Code> {
        self.needs_barrier.then(|| Code::written(ROUND_BARRIER))
    }

    /// What stands before the loop's body, and after it.
    fn keywords(&self) -> (Code, Option<Code>) {
        let tail = self.flag.as_ref().map(|flag| Code::jump(format_args!("while ({flag})")));
        (Code::written(if tail.is_some() { "do" } else { "while (1)" }), tail)
    }
}
