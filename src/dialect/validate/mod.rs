//! The rules that a target holds a program to, those that AMD's front end leaves to its back end too.

mod dataflow;
mod hls;
mod intel;
mod linker;
mod pipes;
pub mod shapes;
mod xilinx;

use super::{Design, Language, Target, vocabulary};
use crate::preprocess::Tokens;
use crate::sema::{AnnotationId, Syntax};
use crate::source::{Level, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub at: Span,
    /// An error stops the build. A warning is for a hint that is lost, or a limit that only some versions have.
    pub level: Level,
    pub message: String,
}

struct Validator<'a> {
    design: &'a Design,
    found: Vec<Violation>,
}

/// What `target` would refuse or silently lose in `design`, which is read in its dialect.
/// Faults that any compiler finds are in [`Program::errors`](crate::sema::Program::errors) instead.
pub fn validate(design: &Design, target: Target) -> Vec<Violation> {
    let mut validator = Validator { design, found: Vec::new() };
    if design.language != Language::OpenCl {
        [hls::validate, dataflow::validate, linker::validate].iter().for_each(|rules| rules(&mut validator));
        return validator.found;
    }
    validator.loop_hints_have_loops();
    match target {
        Target::Intel => intel::validate(&mut validator),
        _ => {
            xilinx::validate(&mut validator);
            pipes::validate(&mut validator, target);
        }
    }
    validator.found
}

impl Validator<'_> {
    fn add(&mut self, level: Level, tokens: impl Into<Tokens>, message: impl Into<String>) {
        self.found.push(Violation { at: self.design.unit.locate(tokens), level, message: message.into() });
    }

    fn error(&mut self, tokens: impl Into<Tokens>, message: impl Into<String>) {
        self.add(Level::Error, tokens, message);
    }

    fn warning(&mut self, tokens: impl Into<Tokens>, message: impl Into<String>) {
        self.add(Level::Warning, tokens, message);
    }

    /// An error about a hint, whose name opens the message.
    fn refuse(&mut self, id: AnnotationId, problem: &str) {
        self.error(self.design[id].tokens, format!("`{}` {problem}", self.design[id].name));
    }

    fn is_pragma(&self, id: AnnotationId) -> bool {
        matches!(self.design[id].syntax, Syntax::Pragma(_))
    }

    fn value(&self, id: AnnotationId, index: usize) -> Option<i64> {
        self.design.constant_integer(self.design[id].arguments.get(index)?.value?)
    }

    fn loop_hints_have_loops(&mut self) {
        let design = self.design;
        let placed: rustc_hash::FxHashSet<_> =
            design.loops().flat_map(|(stmt, _)| &design[stmt].annotations).collect();
        for (id, hint) in design.annotations.iter().filter(|(id, _)| design.hint(*id).is_some()) {
            if vocabulary::is_for_loops(hint) && !placed.contains(&id) {
                let level = if hint.name.starts_with("xcl_") { Level::Warning } else { Level::Error };
                self.add(level, hint.tokens, format!("`{}` must stand directly before a loop", hint.name));
            }
            if matches!(&*hint.name, "unroll" | "opencl_unroll_hint")
                && self.value(id, 0).is_some_and(|it| it < 0)
            {
                self.refuse(id, "needs a factor that is not negative");
            }
        }
    }
}
