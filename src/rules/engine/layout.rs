//! Edits that add and remove whole lines, in the indentation and line ends around them.

use crate::preprocess::Unit;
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

/// A line break and the indentation of the line of `at`. In a macro's body it is a continuation.
pub fn new_line(unit: &Unit, at: Span) -> Vec<u8> {
    let file = &unit.sources[at.file];
    let continuation = if unit.macro_around(at.before()).is_some() { " \\" } else { "" };
    [continuation.as_bytes(), file.line_break(at.start).as_bytes(), file.indentation(at.start)].concat()
}

/// One level of indentation, in the manner of the file of `at`.
pub fn indent_step(unit: &Unit, at: Span) -> Vec<u8> {
    let file = &unit.sources[at.file];
    let opens_block = memchr::memchr_iter(b'{', &file.bytes).map(|brace| brace as u32);
    let mut steps = opens_block.filter_map(|brace| {
        let step = file.indentation(file.next_line_start(brace)).strip_prefix(file.indentation(brace))?;
        (!step.is_empty()).then_some(step)
    });
    steps.next().unwrap_or(b"    ").to_vec()
}

/// `text` for the place `at`: each `\n` becomes a [`new_line`], and each tab after it an [`indent_step`].
pub fn fitted(unit: &Unit, at: Span, text: &[u8]) -> Vec<u8> {
    let (line_break, step) = (new_line(unit, at), indent_step(unit, at));
    let bare_break = line_break.len() - unit.sources[at.file].indentation(at.start).len();
    let lines: Vec<_> = text.split(|&byte| byte == b'\n').collect();
    let mut result = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        // An empty line gets no indentation, unless the old text goes on after it.
        let is_empty = line.is_empty() && index + 1 < lines.len();
        if index > 0 {
            result.extend(&line_break[..if is_empty { bare_break } else { line_break.len() }]);
        }
        let depth = line.iter().take_while(|&&byte| byte == b'\t').count();
        result.extend(step.repeat(depth));
        result.extend(&line[depth..]);
    }
    result
}

/// Puts `text` on lines of its own before `at`.
pub fn insert_lines_before(unit: &Unit, at: Span, text: &[u8]) -> Edit {
    let opening: &[u8] = if starts_line(unit, at) { b"" } else { b"\n" };
    Edit::insert_before(at, fitted(unit, at, &[opening, text, b"\n"].concat()))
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
    let ends_macro =
        || unit.macro_around(span).is_some_and(|id| unit.macros[id].directive.start < span.start);
    let lines = Span { end: file.next_line_start(span.end), ..wide };
    Edit::delete(match (starts_line(unit, span), ends_line(unit, span)) {
        (true, true) if !ends_macro() => lines,
        (true, false) if is_continued => lines,
        (false, _) if wide.start < span.start => Span { end: span.end, ..wide },
        _ => Span { start: span.start, ..wide },
    })
}
