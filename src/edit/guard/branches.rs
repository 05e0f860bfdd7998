//! Which `#if` branches hold a place, and under which conditions they are compiled.

use crate::edit::{Expr, Text, line_of};
use crate::preprocess::{Branch, Unit};
use crate::sema::{Function, Program};
use crate::source::Span;

/// Whether the branch starts by defining a macro that it tests, as an include guard or a default does.
pub fn defines_what_it_tests(text: &Text, branch: &Branch) -> bool {
    let body = text.position(branch.body);
    let tests = |at| text.word(at) == text.word(body + 2);
    let defines = text.word(body) == "#" && text.word(body + 1) == "define";
    defines && (text.position(branch.directive)..body).any(tests)
}

/// Whether no flag can switch a branch on, as with `#if 0` and the `#else` of `#if 1`.
pub fn is_dead(unit: &Unit, branch: &Branch) -> bool {
    let test = |arm: &Branch| line_of(unit, arm.directive).replace(['#', ' ', '(', ')'], "");
    let own = test(branch);
    let is_off = own
        .trim_start_matches("el")
        .strip_prefix("if0")
        .is_some_and(|rest| rest.is_empty() || rest.starts_with("&&") && !rest.contains("||"));
    let opening = Span {
        end: unit.sources[branch.conditional.file].line_end(branch.conditional.end),
        ..branch.conditional
    };
    is_off || branch.directive.start > opening.end && test(&Branch { directive: opening, ..*branch }) == "if1"
}

/// The branches that hold `inner` and not `user`, outermost first: `user` may be compiled without `inner`.
pub fn branches_parting<'a>(
    unit: &'a Unit,
    text: &'a Text,
    inner: Span,
    user: Span,
) -> impl Iterator<Item = &'a Branch> {
    let parts = move |branch: &&Branch| branch.body.contains(inner) && !branch.body.contains(user);
    unit.branches.iter().filter(parts).filter(|branch| !defines_what_it_tests(text, branch))
}

/// `first`, or else the `#if` above it, whichever is compiled whenever `user` is.
pub fn unconditional_start(unit: &Unit, text: &Text, first: Span, user: Span) -> Span {
    branches_parting(unit, text, first, user).next().map_or(first, |branch| branch.conditional)
}

/// The conditionals that offer another head for the same function. Its parameters and its body are ported
/// together, so that can be done for one head only.
pub fn conditionals_in_head(program: &Program, function: &Function) -> Vec<Span> {
    let (unit, Some(body)) = (&program.unit, function.body) else { return Vec::new() };
    // A kernel's body opens with pragmas about its parameters.
    let end = if function.is_kernel { program[body].tokens.last } else { function.parameter_tokens.last };
    let parts = [function.name_token, function.parameter_tokens.last, program[body].tokens.first.min(end)];
    let (parts, end) = (parts.map(|token| unit.use_site(token)), unit.use_site(end));
    let divides = |it: &&Branch| !it.body.contains(end) && parts.iter().any(|&part| it.body.contains(part));
    unit.branches.iter().filter(divides).map(|branch| branch.conditional).collect()
}

/// The words in the branches that this reading skips, and their places.
pub fn skipped_words<'a>(unit: &'a Unit, text: &'a Text) -> impl Iterator<Item = (&'a str, Span)> {
    let skipped = unit.branches.iter().filter(|branch| !branch.taken);
    let tokens = skipped.flat_map(|branch| text.position(branch.body)..text.position(branch.body.after()));
    tokens.map(|at| (text.word(at), text.tokens[at].span))
}

/// What an arm's own directive tests, and whether that must be true. None for an `#else`.
fn own_test(unit: &Unit, text: &Text, arm: &Branch) -> Option<(Expr, bool)> {
    let (keyword, end) = (text.position(arm.directive) + 1, text.position(arm.directive.after()));
    let defined = || Expr::call("defined", [Expr::name(text.word(keyword + 1))]);
    match text.word(keyword) {
        "ifdef" => Some((defined(), true)),
        "ifndef" => Some((defined(), false)),
        "if" | "elif" if keyword + 1 < end => {
            Some((Expr::written(line_of(unit, text.span(keyword + 1..end))), true))
        }
        _ => None,
    }
}

/// The tests that the arms of a conditional make up to `last`, or all of them, each with the outcome
/// that leads there.
fn outcomes(unit: &Unit, text: &Text, conditional: Span, last: Option<&Branch>) -> Vec<(Expr, bool)> {
    let mut arms: Vec<_> = unit.branches.iter().filter(|arm| arm.conditional == conditional).collect();
    arms.retain(|arm| last.is_none_or(|last| arm.directive <= last.directive));
    let outcome = |arm: &&Branch| {
        let (test, is_true) = own_test(unit, text, arm)?;
        Some((test, is_true == last.is_some_and(|last| last.directive == arm.directive)))
    };
    arms.iter().filter_map(outcome).collect()
}

/// The condition under which the conditional of `branch` takes it.
pub(super) fn condition(unit: &Unit, text: &Text, branch: &Branch) -> Expr {
    let tests = outcomes(unit, text, branch.conditional, Some(branch));
    Expr::all(tests.into_iter().map(|(test, is_true)| if is_true { test } else { !test }))
}

/// The tests that decide which arm a conditional takes now, with their outcomes. Those that name no macro are left out.
pub(super) fn present_outcomes(unit: &Unit, text: &Text, conditional: Span) -> Vec<(Expr, bool)> {
    let taken = unit.branches.iter().find(|arm| arm.conditional == conditional && arm.taken);
    let mut tests = outcomes(unit, text, conditional, taken);
    tests.retain(|(test, _)| test.to_string().contains(|letter: char| letter.is_alphabetic()));
    tests
}
