//! Puts new code at the start of a block, and around statements that stay where they are.

use bstr::ByteSlice;

use super::Editor;
use crate::edit::{Code, layout};
use crate::preprocess::TokenId;
use crate::sema::{Program, StmtId};
use crate::source::Span;
use crate::source::text::words;

/// What ends the code that [`Editor::open`] has begun.
#[must_use]
pub struct Closing {
    code: Code,
    indentation: Vec<u8>,
    depth: i8,
}

impl Editor<'_> {
    /// The indentation of the statements in a block.
    pub fn inner_indentation(&self, program: &Program, block: StmtId) -> Vec<u8> {
        let (unit, open) = (self.unit, program[block].tokens.first);
        let first = program[block].kind.children().next().map(|first| program[first].tokens.first);
        match first.filter(|&first| layout::starts_line(unit, unit.use_site(first))) {
            Some(first) => self.indentation(first).to_vec(),
            None => [self.indentation(open), &self.step(unit.use_site(open))].concat(),
        }
    }

    /// Puts lines at the start of a block.
    pub fn open_with(&mut self, program: &Program, block: StmtId, code: Code) {
        if !code.is_empty() {
            let brace = self.after(program[block].tokens.first);
            self.lines(self.past_comment(brace), &self.inner_indentation(program, block), code);
        }
    }

    /// A place for lines between `token` and the next, in as few `#if` branches as any there.
    /// It is the first such place, or the last if a block ends there.
    pub fn gap_after(&mut self, token: TokenId) -> Span {
        let (start, next) = (self.after(token), self.before(token.next()));
        let (file, mut place, mut depth) = (&self.unit.sources[start.file], self.past_comment(start), 0);
        let lowest = i32::from(self.unit.text(token.next()) == "}");
        let lines = std::iter::successors(Some(place.end), |&line| Some(file.next_line_start(line))).skip(1);
        for line in lines.take_while(|&line| next.file == start.file && line < next.start) {
            let end = file.line_end(line);
            let directive = file.bytes[line as usize..end as usize].trim_start().strip_prefix(b"#");
            match directive.and_then(|rest| words(rest).next()) {
                Some("if" | "ifdef" | "ifndef") => depth += 1,
                Some("endif") if depth <= lowest => (place, depth) = (Span { start: end, end, ..start }, 0),
                Some("endif") => depth -= 1,
                _ => {}
            }
        }
        place
    }

    /// Writes at `at` the first part of what `build` puts around its argument, and indents what follows to fit.
    pub fn open(&mut self, at: Span, indentation: &[u8], build: impl FnOnce(Code) -> Code) -> Closing {
        let (opening, depth, code) = Code::around(build);
        self.lines(at, indentation, opening);
        self.indent(at, depth);
        self.break_line(at, indentation);
        Closing { code, indentation: indentation.into(), depth }
    }

    /// Writes the rest at `at`.
    pub fn close(&mut self, at: Span, Closing { code, indentation, depth }: Closing) {
        self.indent(at, -depth);
        self.lines(at, &indentation, code);
    }
}

impl Code {
    /// The lines that `build` puts before its argument, how deep it indents that, and the lines after it.
    pub fn around(build: impl FnOnce(Code) -> Code) -> (Code, i8, Code) {
        const HOLE: &[u8] = b"\0";
        let whole = build(Code::written(HOLE));
        let lines: Vec<_> = whole.as_ref().lines().collect();
        let hole = lines.iter().position(|line| line.ends_with(HOLE)).expect("the argument is used");
        let joined = |lines: &[&[u8]]| lines.iter().map(|&line| Code::written(line)).collect();
        (joined(&lines[..hole]), (lines[hole].len() - HOLE.len()) as i8, joined(&lines[hole + 1..]))
    }
}
