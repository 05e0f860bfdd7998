//! Depths. Any will do for a channel, and a pipe's must be a power of two in a range.

use crate::dialect::{Design, Target};
use crate::edit::{Code, Expr, layout, line_of, portable_text};
use crate::sema::{Annotation, Syntax, VarId};
use crate::source::{Edit, Span};

pub(super) const ATTRIBUTE: &str = "xcl_reqd_pipe_depth";

/// Rounds a depth that is not a plain number, so that it can still be changed.
pub(super) const MACRO: &str = "HLSPORT_PIPE_DEPTH";

/// Past the largest depth it gives -1, which fails the build.
pub(super) fn macro_definition() -> Code {
    let depths = std::iter::successors(Some(*Target::PIPE_DEPTHS.start()), |depth| Some(depth * 2));
    let cases = depths.take_while(|depth| Target::PIPE_DEPTHS.contains(depth));
    let cases: Vec<_> = cases.map(|depth| format!("(n) <= {depth} ? {depth} :")).collect();
    let lines: Vec<_> = cases.chunks(4).map(|line| line.join(" ")).collect();
    Code::define(MACRO, Some(&["n"]), format_args!("(\n{} -1)", lines.join("\n")))
}

pub(super) fn attribute(depth: impl std::fmt::Display) -> String {
    Expr::call(ATTRIBUTE, [Expr::name(depth)]).to_string()
}

/// The depth of a channel or pipe as it is written.
pub(super) struct Depth<'a> {
    annotation: &'a Annotation,
    /// `NAME(ARGUMENT)`, which may be in a macro that several declarations use.
    whole: Span,
    argument: String,
    pub value: Option<u64>,
}

impl<'a> Depth<'a> {
    /// `Ok(None)` if `var` has no attribute `name`, and `Err` if no one text stands for it.
    pub fn of(design: &'a Design, var: VarId, name: &str) -> Result<Option<Self>, ()> {
        let mut annotations = design[var].annotations.iter().map(|&id| &design[id]);
        let Some(annotation) = annotations.find(|annotation| annotation.name == name) else {
            return Ok(None);
        };
        let (unit, argument) = (&design.unit, annotation.arguments.first().ok_or(())?);
        let whole = unit.spelled(annotation.tokens).ok_or(())?;
        let value =
            argument.value.and_then(|value| design.constant_integer(value)).map(|it| it.max(0) as u64);
        let argument = line_of(unit, unit.written_within(argument.tokens, whole).ok_or(())?);
        Ok(Some(Depth { annotation, whole, argument, value }))
    }

    pub fn literal(&self) -> Option<u64> {
        self.value.filter(|value| value.to_string() == self.argument)
    }

    fn legal(&self, argument: &str) -> String {
        self.literal()
            .map_or_else(|| format!("{MACRO}({argument})"), |depth| Target::pipe_depth(depth).to_string())
    }

    pub fn to_pipe(&self) -> Edit {
        Edit::replace(self.whole, attribute(self.legal(&self.argument)))
    }

    /// The attribute for another pipe of the same array.
    pub fn copy(&self, design: &Design) -> String {
        attribute(self.legal(&portable_text(&design.unit, self.annotation.arguments[0].tokens)))
    }

    /// `remembered` is what the channel had. It counts unless the pipe's depth has been changed since.
    pub fn to_channel(&self, design: &Design, remembered: Option<Option<u64>>) -> Edit {
        let unit = &design.unit;
        let remembered =
            remembered.filter(|depth| self.literal() == Some(Target::pipe_depth(depth.unwrap_or(0))));
        if let (Some(None), Syntax::Attribute { specifier }) = (remembered, self.annotation.syntax)
            && specifier.iter().count() == self.annotation.tokens.iter().count() + "a(())".len()
            && let Some(span) = unit.spelled(specifier)
        {
            return layout::remove(unit, span);
        }
        let unwrapped = self
            .argument
            .strip_prefix(MACRO)
            .and_then(|rest| rest.trim().strip_prefix('(')?.strip_suffix(')'));
        let depth = remembered.map(|depth| depth.unwrap_or(0).to_string());
        Edit::replace(
            self.whole,
            format!("depth({})", depth.as_deref().or(unwrapped).unwrap_or(&self.argument)),
        )
    }
}
