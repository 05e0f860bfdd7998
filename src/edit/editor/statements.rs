//! Copies and changes whole expressions and statements.

use super::{Editor, Role};
use crate::edit::statements::{self, hint_span, own_span, whole_span};
use crate::edit::{Assumption, Code, Expr, layout};
use crate::preprocess::{Branch, TokenId, Tokens};
use crate::sema::{ExprId, Program, StmtId, StmtKind};
use crate::source::{Edit, Span};

impl Editor<'_> {
    /// The user's expression, with the changes made so far inside it.
    pub fn expr(&mut self, program: &Program, expr: ExprId) -> Expr {
        Expr::spelled(program, expr, self.render(program[expr].outer_tokens()))
    }

    /// Puts a `?:` in place of a value. C widens narrow arms, and a built-in function would then compute in `int`.
    pub fn replace_by_choice(&mut self, program: &Program, expr: ExprId, choice: Expr) {
        let narrow = program.types.scalar(program[expr].ty).filter(|it| !it.is_float() && it.bits() < 32);
        let is_argument = program.parent_expr(expr).is_some_and(|it| program.as_builtin(it).is_some());
        if narrow.is_some() || is_argument {
            self.assume(Assumption::TypeOf(expr));
        }
        let typed = narrow.into_iter().fold(choice, Expr::cast);
        self.replace(program[expr].tokens, typed.parenthesized());
    }

    /// The user's statement with its labels, hints and comments, and the changes made so far inside it.
    pub fn statement(&mut self, program: &Program, stmt: StmtId) -> Code {
        if !self.is_plain(program, stmt) {
            return Code::default();
        }
        let text = Code::written(self.changed_text(whole_span(program, stmt), lead_to_end(program, stmt)));
        if matches!(program[stmt].kind, StmtKind::Declaration(_)) { text } else { text.one_statement() }
    }

    /// `code`, with the comments that stand above a statement and at the end of its last line.
    pub fn with_comments_of(&mut self, program: &Program, stmt: StmtId, code: Code) -> Code {
        if !self.is_plain(program, stmt) {
            return code;
        }
        let whole = whole_span(program, stmt);
        let above = self.comments_before(program[stmt].lead, whole.before());
        let after = self.unit.sources.text(whole.after().to(self.past_comment(whole))).trim_ascii();
        above.then(match after.is_empty() {
            true => code,
            false if code.is_empty() => Code::written(after),
            false => Code::written([code.as_ref(), b" ", after].concat()),
        })
    }

    /// The comments between the last statement of a block and its closing brace.
    pub fn closing_comments(&mut self, program: &Program, block: StmtId) -> Code {
        let last = program[block].tokens.last;
        let is_block = matches!(program[block].kind, StmtKind::Block(_)) && self.is_plain(program, block);
        if is_block { self.comments_before(last, self.unit.use_site(last).before()) } else { Code::default() }
    }

    /// The comments from the token before `token` up to `end`, but for one that ends the line of a statement.
    fn comments_before(&self, token: TokenId, end: Span) -> Code {
        let (unit, previous) = (self.unit, self.unit.use_site(token.previous()));
        let start =
            if unit.text(token.previous()) == "{" { previous.after() } else { self.past_comment(previous) };
        let is_gap = start.file == end.file && start.end <= end.start;
        let gap = if is_gap { unit.sources.text(start.to(end)).trim_ascii() } else { b"" };
        let indentation = unit.sources[end.file].indentation(end.start);
        let line = |line: &[u8]| Code::written(line.strip_prefix(indentation).unwrap_or(line));
        bstr::ByteSlice::lines(gap).map(line).collect()
    }

    /// The body of a loop or a branch without its braces, with the changes made so far inside it.
    pub fn body(&mut self, program: &Program, stmt: StmtId) -> Code {
        let Tokens { first, last } = program[stmt].tokens;
        if !matches!(program[stmt].kind, StmtKind::Block(_)) || first.next() == last {
            return self.statement(program, stmt);
        }
        let inside = self.after(first).to(self.before(last));
        if inside.end < inside.start || self.unit.use_site(last).file != inside.file {
            return self.statement(program, stmt);
        }
        Code::written(self.changed_text(inside, Tokens::new(first.next(), last.previous())).trim_ascii())
    }

    /// Removes a statement with its hints. Its labels stay.
    pub fn remove_statement(&mut self, program: &Program, stmt: StmtId) {
        if !program.is_in_block(stmt) || !program[stmt].labels.is_empty() {
            self.replace_statement(program, stmt, Code::written(";").one_statement());
        } else if self.is_plain(program, stmt) {
            statements::remove(program, stmt).into_iter().for_each(|edit| self.add(edit));
        }
    }

    /// Replaces a statement and its hints. Its labels stay.
    pub fn replace_statement(&mut self, program: &Program, stmt: StmtId, code: impl Into<Code>) {
        if !self.is_plain(program, stmt) {
            return;
        }
        let (unit, own) = (self.unit, own_span(program, stmt));
        let hints = program[stmt].annotations.iter().map(|&hint| hint_span(program, hint));
        hints.filter(|&hint| !own.contains(hint)).for_each(|hint| self.add(layout::remove(unit, hint)));
        let is_free = program.is_in_block(stmt) && program[stmt].labels.is_empty();
        let code = if is_free { code.into() } else { code.into().into_statement() };
        // A directive needs a line to itself.
        let opens = code.as_ref().starts_with(b"#") && !layout::starts_line(unit, own);
        let text = [if opens { "\n" } else { "" }.as_bytes(), code.as_ref()].concat();
        self.push(own, Role::Replace, layout::fitted(unit, own, text), Some(program[stmt].tokens));
    }

    /// Puts `code` before a statement and its labels and hints, with braces around both if need be.
    pub fn insert_before(&mut self, program: &Program, stmt: StmtId, code: impl Into<Code>) {
        if self.make_room(program, stmt) {
            self.add(layout::lines_before(self.unit, whole_span(program, stmt), code.into()));
        }
    }

    /// Puts `code` after a statement, with braces around both if need be.
    pub fn insert_after(&mut self, program: &Program, stmt: StmtId, code: impl Into<Code>) {
        if self.make_room(program, stmt) {
            let Edit { span, text } = layout::lines_after(self.unit, own_span(program, stmt), code.into());
            let depth = std::cmp::Reverse(program.ancestors(stmt).count() * 2);
            self.push(span, Role::Trailer { depth, order: self.changes.len() }, text, None);
        }
    }

    /// Puts code on both sides of a statement, once the changes inside it are made. A body on the line of its head
    /// becomes an indented block.
    pub fn surround(&mut self, program: &Program, stmt: StmtId, before: Code, after: Code) {
        let is_bare = program[stmt].labels.is_empty() && program[stmt].annotations.is_empty();
        if is_bare && !program.is_in_block(stmt) && matches!(program[stmt].kind, StmtKind::Expr(_)) {
            let own = self.statement(program, stmt);
            return self.replace_statement(program, stmt, before.then(own).then(after));
        }
        self.insert_before(program, stmt, before);
        if !after.is_empty() {
            self.insert_after(program, stmt, after);
        }
    }

    /// Sees to it that other statements can stand beside `stmt`. Tells whether they can.
    fn make_room(&mut self, program: &Program, stmt: StmtId) -> bool {
        if !self.is_plain(program, stmt) {
            return false;
        }
        if !program.is_in_block(stmt) && self.braced.insert(stmt) {
            let [opening, closing] = statements::braces(program, stmt);
            let depth = std::cmp::Reverse(program.ancestors(stmt).count() * 2 - 1);
            self.add(opening);
            self.push(closing.span, Role::Trailer { depth, order: self.changes.len() }, closing.text, None);
        }
        true
    }

    /// Makes a block of a loop's body or of a branch. Statements inside it must have had their turn.
    pub fn add_braces(&mut self, program: &Program, stmt: StmtId) {
        let (header, last) = (program[stmt].lead.previous(), program[stmt].tokens.last);
        if !self.ends_use(header) || !self.ends_use(last) {
            self.wrap(header, "", " {");
            return self.wrap(last, "", " }");
        }
        let outer = program[program[stmt].parent.unwrap_or(stmt)].tokens.first;
        let (start, end) = (self.after(header), self.after(last));
        // Each arm of an `#if` may have a head or a body of its own, so the braces go outside the arms.
        let is_parted = |it: &Branch| it.body.contains(start) != it.body.contains(end);
        if self.unit.branches.iter().any(is_parted) {
            let (indentation, gaps) = (self.indentation(outer), [(header, last), (last, header)]);
            for ((token, other), brace) in gaps.into_iter().zip(["{", "}"]) {
                let [own, other] = [token, other].map(|it| self.unit.use_site(it));
                let arms = self.unit.branches.iter().filter(|it| it.body.contains(own));
                let conditional = arms.filter(|it| !it.body.contains(other)).map(|it| it.conditional).min();
                let last_arm = self.unit.branches.iter().rfind(|it| Some(it.conditional) == conditional);
                let at = last_arm.map_or(self.past_comment(own), |arm| {
                    let end = self.unit.sources[arm.body.file].line_end(arm.body.end);
                    Span { start: end, end, ..arm.body }
                });
                self.lines(at, indentation, brace);
            }
            return;
        }
        self.insert(start, " {");
        self.break_line(start, &[self.indentation(outer), &self.step(start)].concat());
        self.lines(self.past_comment(end), self.indentation(outer), "}");
    }

    /// Whether the statement begins and ends in plain code. If not, its macro call is to be written out.
    fn is_plain(&mut self, program: &Program, stmt: StmtId) -> bool {
        let tokens = lead_to_end(program, stmt);
        let is_plain = self.unit.plain(tokens).is_some();
        if !is_plain {
            self.expansions.extend([tokens.first, tokens.last].map(|token| self.unit.use_site(token)));
        }
        is_plain
    }
}

fn lead_to_end(program: &Program, stmt: StmtId) -> Tokens {
    Tokens::new(program[stmt].lead, program[stmt].tokens.last)
}
