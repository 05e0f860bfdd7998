//! Stops the build of a port whose macros have changed in a way that the port cannot follow.
//!
//! A rule states the [`Assumption`]s that a change rests on. This module finds the macros behind them,
//! and writes the test: an `#error` where the preprocessor can tell, and else an array of negative size.

mod branches;
mod macros;
mod switchable;

pub use branches::{
    branches_parting, conditionals_in_head, defines_what_it_tests, is_dead, skipped_words,
    unconditional_start,
};
pub use switchable::{macro_calls, skipped_definitions, switchable_calls};

use super::{Code, Declaration, Expr, Text, layout, statements, unused_name};
use crate::preprocess::{MacroId, TokenKind, Tokens, Unit};
use crate::sema::{ExprId, Program, Type, VarId};
use crate::source::{Edit, Span};

/// Something that a change rests on, and that another value of a macro could make untrue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// The expression keeps its constant value, or the constants in it keep theirs.
    Value(ExprId),
    TypeOf(ExprId),
    /// The variable keeps its type, extents included.
    TypeOfVar(VarId),
    /// Each macro without parameters that these tokens come from stays as it is.
    Expansion(Tokens),
    /// The same, but numbers may change: the tokens keep their types and what they name.
    Form(Tokens),
    /// As `Form`, and each number stays a constant, so it is the same for all work-items.
    Uniform(Tokens),
    /// Neither an `#if` nor a `-D` gives the macro other code.
    Definition(MacroId),
    /// No `-D` gives other code to a macro that is called among these tokens.
    Defaults(Tokens),
    /// The same, and each conditional among them takes the arm that it takes now.
    Choices(Tokens),
    /// The conditional that starts here takes the arm that it takes now.
    Choice(Span),
    /// A condition on macros that `#if` can test.
    Holds(Expr),
    /// A condition that only the compiler can test. It may name nothing that a function declares.
    HoldsInC(Expr),
}

impl Assumption {
    /// That a size at program scope keeps its value, even if a person changes a constant that it names.
    pub fn size(program: &Program, size: ExprId) -> Self {
        let has_name = program[size].tokens.iter().any(|it| program.unit[it].kind == TokenKind::Identifier);
        match program.constant_integer(size).filter(|_| has_name) {
            Some(value) => Self::HoldsInC(Expr::of(program, size).equals(value)),
            None => Self::Value(size),
        }
    }
}

/// A way in which an assumption can fail.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Breach {
    condition: Expr,
    test: Test,
    /// What the port has fixed, as in `N at 4`.
    fixed: String,
}

/// How the condition of a breach is tested.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Test {
    Preprocessor,
    Compiler,
    /// By the preprocessor, at the top of the program, where only a `-D` can have defined a macro.
    CommandLine,
    /// No constant expression tells `int4` from `uint4`, so `#if` compares the names. Inside a macro's
    /// body, the condition compares the sizes.
    VectorName {
        of_macro: Expr,
        vector: String,
    },
}

/// The tests for one subject at one place.
#[derive(Clone, Debug)]
pub struct Guard {
    /// What the assumptions were made for, as in `the pipes of rows`.
    pub subject: String,
    /// The code that it goes above.
    pub place: Span,
    /// The `#if` conditions under which the change is compiled, beyond those of `place`.
    pub within: Option<Expr>,
    pub breaches: Vec<Breach>,
}

impl Guard {
    /// The guards for a change at `at`: one near it, and one at the top of the program, where each is needed.
    pub fn all(program: &Program, text: &Text, at: Span, subject: &str, all: &[Assumption]) -> Vec<Self> {
        let (outside, near): (Vec<_>, _) =
            macros::breaches(program, text, at, all).into_iter().partition(|it| it.test == Test::CommandLine);
        let top = Span { file: program.unit.main, start: 0, end: 0 };
        let first = text.tokens.get(text.position(top)).filter(|_| !outside.is_empty());
        let at_top =
            first.map(|it| Self { subject: subject.into(), place: it.span, within: None, breaches: outside });
        at_top.into_iter().chain(Self::above(program, text, at, subject, near)).collect()
    }

    /// The guard near a change at `at`, for a caller that places it. None if there is nothing to test there.
    pub fn new(program: &Program, text: &Text, at: Span, subject: &str, all: &[Assumption]) -> Option<Self> {
        let mut breaches = macros::breaches(program, text, at, all);
        breaches.retain(|it| it.test != Test::CommandLine);
        Self::above(program, text, at, subject, breaches)
    }

    fn above(program: &Program, text: &Text, at: Span, subject: &str, breaches: Vec<Breach>) -> Option<Self> {
        let place = (!breaches.is_empty()).then(|| place_for(program, text, at))?;
        let around = branches_parting(&program.unit, text, at, place);
        let within = around.map(|branch| branches::condition(&program.unit, text, branch)).reduce(Expr::and);
        Some(Self { subject: subject.into(), place, within, breaches })
    }

    pub fn edit(&self, unit: &Unit) -> Edit {
        let code = self.code(unit, false);
        let code = match &self.within {
            Some(within) => Code::conditional(Code::directive("if", within), code),
            None => code,
        };
        layout::lines_above(unit, self.place, code)
    }

    /// The tests alone, for a caller that places them. No directive can stand `in_macro`.
    pub fn code(&self, unit: &Unit, in_macro: bool) -> Code {
        let (late, mut early): (Vec<_>, Vec<_>) =
            self.breaches.iter().partition(|it| it.test == Test::Compiler || in_macro);
        let any = |breaches: &[&Breach]| Expr::any(breaches.iter().map(|it| it.condition.clone()));
        let mark = mark(&self.subject);
        let error_if = |condition: Expr, fixed: &str| {
            let message = format!("hlsport fixed {fixed} for {}: port the original again", self.subject);
            let opening = Code::directive("if", condition).followed_by(&mark);
            Code::conditional(opening, Code::directive("error", format_args!("{message:?}")))
        };
        let mut code = Code::default();
        for breach in &early {
            if let Test::VectorName { of_macro, vector } = &breach.test {
                code = code
                    .then(Code::define(vector, None, 1))
                    .then(error_if(of_macro.clone().parenthesized().differs(1), &breach.fixed))
                    .then(Code::directive("undef", vector));
            }
        }
        early.retain(|it| !matches!(it.test, Test::VectorName { .. }));
        if !early.is_empty() {
            code = code.then(error_if(any(&early), &fixed(&early)));
        }
        if !late.is_empty() {
            // The compiler's message shows the name, so that tells the cause.
            let line = unit.sources[self.place.file].line_number(self.place.start);
            let name = unused_name(unit, &format!("hlsport_static_assert_{}_{line}", key(&fixed(&late))));
            let size = Expr::choose(any(&late), (-1).into(), 1.into());
            code =
                code.then(Code::from(Declaration::new("typedef char", name).array(size)).followed_by(mark));
        }
        code
    }
}

/// The comment by which the way back knows the guards for `subject`.
fn mark(subject: &str) -> String {
    format!("/* hlsport: guards {subject} */")
}

fn fixed(breaches: &[&Breach]) -> String {
    let all = breaches.iter().map(|breach| &breach.fixed[..]).collect::<Vec<_>>().join(" and ");
    // A condition of several lines is not worth saying twice.
    if all.contains('\n') { "the macros above".into() } else { all }
}

/// `phrase` as one word.
fn key(phrase: &str) -> String {
    crate::source::text::words(phrase.as_bytes()).collect::<Vec<_>>().join("_")
}

/// Above the function that holds `at`, or above its statement if the function changes macros itself.
fn place_for(program: &Program, text: &Text, at: Span) -> Span {
    let unit = &program.unit;
    let holds = |tokens: Tokens| unit.use_site(tokens.first).to(unit.use_site(tokens.last)).contains(at);
    let function = program.functions.values().find(|function| holds(function.tokens));
    let declaration = || program.declarations.values().map(|it| it.tokens).find(|&tokens| holds(tokens));
    let Some(tokens) = function.map(|function| function.tokens).or_else(declaration) else { return at };
    let (start, end) = (unit.use_site(tokens.first), unit.use_site(tokens.last));
    let changes_macros = (text.position(start)..text.position(end))
        .any(|word| text.word(word) == "#" && matches!(text.word(word + 1), "define" | "undef" | "include"));
    let inner = function.and_then(|function| function.body).filter(|_| changes_macros).and_then(|body| {
        let around =
            program.stmts_in(body).filter(|&it| program.is_in_block(it) && holds(program[it].tokens));
        around.last().map(|stmt| statements::whole_span(program, stmt))
    });
    match inner {
        Some(statement) => statement,
        None if changes_macros && function.is_some() => {
            text.tokens.get(text.position(end) + 1).map_or(end.after(), |it| it.span)
        }
        None => unconditional_start(unit, text, start, end),
    }
}

/// The guards for `subject`, for the way back to remove.
pub fn find(unit: &Unit, text: &Text, subject: &str) -> Vec<Span> {
    let mark = mark(subject);
    // Ports of the first release have no comment, and are known by the message or the type's name.
    let (phrase, type_name) = (format!(" for {subject}: "), format!("hlsport_fixed_{}", key(subject)));
    let marked_end = |last: usize| {
        let end = layout::bare_line_end(unit, text.tokens.get(last)?.span)?;
        let comment = unit.sources.text(text.tokens[last].span.after().to(end));
        comment.trim_ascii_end().ends_with(mark.as_bytes()).then_some(end)
    };
    let guard_at = |at: usize| {
        if text.word(at) == "typedef" {
            let (last, start) = (text.partner(at + 3)? + 1, text.tokens[at].span);
            let old_end = (text.word(at + 2) == type_name).then(|| text.tokens[last].span);
            return Some(start.to(marked_end(last).or(old_end)?));
        }
        let test = text.directive_around(at.checked_sub(2)?)?;
        let is_ours = marked_end(test.end - 1).is_some() || text.word(at + 1).contains(&phrase);
        let has_vector = text.word_before(test.start, 3) == "define"
            && text.word(at + 5) == "undef"
            && text.word_before(test.start, 2) == text.word(at + 6)
            && Type::built_in(text.word(at + 6)).is_some();
        let whole = if has_vector { test.start - 4..at + 7 } else { test.start..at + 4 };
        (is_ours && text.word(at + 3) == "endif").then(|| text.span(whole))
    };
    text.positions(|word| matches!(word, "typedef" | "error")).filter_map(guard_at).collect()
}
