//! Edits that add and remove whole lines, in the indentation and line ends around them.

use bstr::ByteSlice;

use crate::preprocess::{Tokens, Unit};
use crate::source::text::{is_only_comment, lexemes};
use crate::source::{Edit, Span};

fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b' ' | b'\t'))
}

/// Whether only blanks stand before `span` on its line.
pub fn starts_line(unit: &Unit, span: Span) -> bool {
    is_blank(
        unit.sources.text(Span { start: unit.sources[span.file].line_start(span.start), ..span.before() }),
    )
}

/// Whether only blanks stand after `span` on its line.
pub fn ends_line(unit: &Unit, span: Span) -> bool {
    is_blank(unit.sources.text(Span { end: unit.sources[span.file].line_end(span.end), ..span.after() }))
}

/// Whether `at` lies in a macro's definition, past its start.
fn is_in_definition(unit: &Unit, at: Span) -> bool {
    unit.macro_around(at.before()).is_some_and(|id| unit.macros[id].directive.start < at.start)
}

/// The line break in use at `at`. In a macro's body it is a continuation.
fn line_break(unit: &Unit, at: Span) -> Vec<u8> {
    let continuation = if is_in_definition(unit, at) { " \\" } else { "" };
    [continuation, unit.sources[at.file].line_break(at.start)].concat().into()
}

/// A line break and the indentation of the line of `at`.
pub fn new_line(unit: &Unit, at: Span) -> Vec<u8> {
    [&line_break(unit, at), unit.sources[at.file].indentation(at.start)].concat()
}

/// One level of indentation, in the manner of the file of `at`.
pub fn indent_step(unit: &Unit, at: Span) -> Vec<u8> {
    unit.sources[at.file].indent_step().to_vec()
}

/// `line` after `indentation`, with a `step` for each tab at its start. An empty line stays empty.
pub(super) fn indented(line: &[u8], indentation: &[u8], step: &[u8]) -> Vec<u8> {
    let depth = line.iter().take_while(|&&byte| byte == b'\t').count();
    if line.is_empty() { Vec::new() } else { [indentation, &step.repeat(depth), &line[depth..]].concat() }
}

/// Each line of `text` with its line break, indented as the line of `like` is.
fn whole_lines(unit: &Unit, like: Span, text: &[u8]) -> Vec<u8> {
    let (indentation, step) = (unit.sources[like.file].indentation(like.start), indent_step(unit, like));
    let end = line_break(unit, like);
    text.split_str("\n")
        .flat_map(|line| [indented(line, indentation, &step), end.clone()])
        .flatten()
        .collect()
}

/// `text` for the place `at`: each `\n` becomes a [`new_line`], and each tab after it an [`indent_step`].
pub fn fitted(unit: &Unit, at: Span, text: impl AsRef<[u8]>) -> Vec<u8> {
    let (text, indentation) = (text.as_ref(), unit.sources[at.file].indentation(at.start));
    let Some((first, rest)) = text.split_once_str("\n") else { return text.into() };
    let (end, mut rest) = (line_break(unit, at), whole_lines(unit, at, rest));
    rest.truncate(rest.len() - end.len());
    let first = indented(first, b"", &indent_step(unit, at));
    // The old text goes on after a last line that is empty.
    [&first[..], &end, &rest, if text.ends_with(b"\n") { indentation } else { b"" }].concat()
}

/// Puts `text` on lines of its own before `span`. Removing `span` does not get in its way.
pub fn lines_before(unit: &Unit, span: Span, text: impl AsRef<[u8]>) -> Edit {
    let (lines, wide) = (whole_lines(unit, span, text.as_ref()), with_blanks(unit, span));
    if starts_line(unit, span) {
        return Edit::insert_before(wide, lines);
    }
    let indentation = unit.sources[span.file].indentation(span.start);
    let indentation = &indentation[indentation.len().min((span.start - wide.start) as usize)..];
    Edit::insert_before(wide, [&line_break(unit, span), &lines, indentation].concat())
}

/// Puts `text` on lines above `span` and the comments that introduce it.
pub fn lines_above(unit: &Unit, span: Span, text: impl AsRef<[u8]>) -> Edit {
    let file = &unit.sources[span.file];
    let mut at = span.before();
    while starts_line(unit, at) && file.line_number(at.start) > 1 {
        let above = file.line_start(file.line_start(at.start) - 1);
        let line = unit.sources.text(Span { start: above, end: file.line_end(above), ..at });
        if is_blank(line) || !is_only_comment(line) {
            break;
        }
        at.start = above + file.indentation(above).len() as u32;
        at.end = at.start;
    }
    lines_before(unit, at, text)
}

/// Puts `text` above a definition, and above any conditional that holds only its start, such as an attribute.
pub fn lines_above_definition(unit: &Unit, tokens: Tokens, text: impl AsRef<[u8]>) -> Edit {
    let (start, end) = (unit.use_site(tokens.first), unit.use_site(tokens.last));
    let opened = unit.branches.iter().find(|it| it.body.contains(start) && !it.body.contains(end));
    lines_above(unit, opened.map_or(start, |it| it.conditional), text)
}

/// The end of the line of `span`, if only comments and stray semicolons stand between the two.
pub fn bare_line_end(unit: &Unit, span: Span) -> Option<Span> {
    let rest = Span { end: unit.sources[span.file].line_end(span.end), ..span.after() };
    let is_bare = |lexeme: &[u8]| lexeme == b";" || is_only_comment(lexeme);
    lexemes(unit.sources.text(rest)).all(is_bare).then(|| rest.after())
}

/// Puts `text` on lines below that of `span`, or straight after `span` if code follows it there.
pub fn lines_after(unit: &Unit, span: Span, text: impl AsRef<[u8]>) -> Edit {
    lines_after_like(unit, span, span, text.as_ref())
}

/// The same, indented as the line of `like` is.
pub(super) fn lines_after_like(unit: &Unit, span: Span, like: Span, text: &[u8]) -> Edit {
    let next = unit.sources[span.file].next_line_start(span.end);
    match bare_line_end(unit, span) {
        Some(end) if end.end < next && !is_in_definition(unit, like) => {
            Edit::replace(Span { start: next, end: next, ..span }, whole_lines(unit, like, text))
        }
        Some(end) => Edit::replace(end, fitted(unit, like, [b"\n", text].concat())),
        None => {
            Edit::insert_after(with_blanks(unit, span), fitted(unit, like, [b"\n", text, b"\n"].concat()))
        }
    }
}

/// `span` with the blanks on both sides of it.
pub fn with_blanks(unit: &Unit, span: Span) -> Span {
    let bytes = &unit.sources[span.file].bytes;
    let blanks = |bytes: &mut dyn Iterator<Item = &u8>| {
        bytes.take_while(|byte| matches!(byte, b' ' | b'\t')).count() as u32
    };
    let start = span.start - blanks(&mut bytes[..span.start as usize].iter().rev());
    Span { start, end: span.end + blanks(&mut bytes[span.end as usize..].iter()), ..span }
}

/// Removes `span`: with its lines if nothing else is on them, or else with the blanks on one side.
pub fn remove(unit: &Unit, span: Span) -> Edit {
    let (file, wide) = (&unit.sources[span.file], with_blanks(unit, span));
    let is_continued = file.bytes[wide.end as usize..file.line_end(wide.end) as usize] == *b"\\";
    let lines = Span { end: file.next_line_start(span.end), ..wide };
    Edit::delete(match (starts_line(unit, span), ends_line(unit, span)) {
        (true, true) if !is_in_definition(unit, span) => lines,
        (true, false) if is_continued => lines,
        (false, _) if wide.start < span.start => Span { end: span.end, ..wide },
        _ => Span { start: span.start, ..wide },
    })
}

/// Removes `span` with its lines, and with one empty line after them.
pub fn remove_paragraph(unit: &Unit, span: Span) -> Edit {
    let (mut edit, file) = (remove(unit, span), &unit.sources[span.file]);
    if file.line_start(edit.span.end) == edit.span.end && file.line_end(edit.span.end) == edit.span.end {
        edit.span.end = file.next_line_start(edit.span.end);
    }
    edit
}

/// Removes `span` with its lines, and with one empty line before them.
pub fn remove_with_gap_above(unit: &Unit, span: Span) -> Edit {
    let (mut edit, file) = (remove(unit, span), &unit.sources[span.file]);
    let above = file.line_start(edit.span.start.saturating_sub(1));
    if file.line_end(above) == above {
        edit.span.start = above;
    }
    edit
}
