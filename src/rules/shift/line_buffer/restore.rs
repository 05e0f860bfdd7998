//! The way back: takes the delay lines out and gives the array its whole length again.

use std::ops::Range;

use super::code::{POSITION, VERB};
use super::naming::{is_macro, is_variable};
use super::statements::emptied;
use crate::dialect::{Design, Hint};
use crate::edit::{Text, guard, layout, statements};
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter};
use crate::sema::{Scope, StmtId, StmtKind, Syntax, Var, VarId};
use crate::source::text::words;
use crate::source::{Edit, Span};

pub fn apply(rewriter: &mut Rewriter) {
    let design = rewriter.design;
    let kept = |name: &str| name.strip_suffix("_KEPT").map(String::from);
    let defined: Vec<_> =
        design.unit.macros.values().filter_map(|it| kept(&design.unit.symbols[it.name])).collect();
    if defined.is_empty() {
        return;
    }
    let (marks, text) = (rewriter.marks(), rewriter.text());
    let mut are_all_restored = true;
    for prefix in &defined {
        let is_own = |text: &&str| text.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(':'));
        let own: Vec<_> =
            marks.iter().filter_map(|mark| Some((mark.span, mark.strip(VERB).filter(is_own)?))).collect();
        let Some(&(first, _)) = own.first().filter(|(span, _)| rewriter.counts(*span)) else { continue };
        let records: Vec<_> = marks.iter().filter_map(|it| it.record(&format!("{VERB} {prefix}:"))).collect();
        // Stored ports may name the positions in a phrase, and not in a record.
        let phrases = own.iter().filter_map(|(_, text)| text.split_once("pointers come with"));
        let recorded = records.iter().flat_map(|record| record.all(POSITION));
        let positions = recorded.chain(phrases.flat_map(|(_, names)| names.split_whitespace())).collect();
        let mut restorer =
            Restorer { design, text: &text, prefix, positions, removed: Vec::new(), edits: Vec::new() };
        own.iter().for_each(|&(span, _)| restorer.remove(span));
        match restorer.restore() {
            Some(array) => {
                let message = format!(
                    "`{}` is a plain shift register again, which Intel's compiler builds by itself",
                    design[array].name
                );
                are_all_restored &= rewriter.change(
                    Report::new(rewriter.locate(design[array].name_token), Fidelity::Exact, message),
                    restorer.edits,
                );
            }
            None => {
                let message = "this line buffer has been edited since hlsport made it, so it stays one";
                rewriter.report(Report::new(first, Fidelity::Approximate, message).warning());
                are_all_restored = false;
            }
        }
    }
    let guards = guard::find(&design.unit, &text, super::code::GUARD_SUBJECT).into_iter();
    let edits = guards
        .filter(|&it| are_all_restored && rewriter.counts(it))
        .map(|it| layout::remove(&design.unit, it));
    rewriter.make(edits.collect());
}

struct Restorer<'a> {
    design: &'a Design,
    text: &'a Text,
    prefix: &'a str,
    /// The integers that stand beside pointers.
    positions: Vec<&'a str>,
    removed: Vec<Span>,
    edits: Vec<Edit>,
}

impl Restorer<'_> {
    fn remove(&mut self, span: Span) {
        self.delete(layout::remove(&self.design.unit, span));
    }

    fn delete(&mut self, edit: Edit) {
        self.removed.push(edit.span);
        self.edits.push(edit);
    }

    fn is_removed(&self, span: Span) -> bool {
        self.removed.iter().any(|removed| removed.contains(span))
    }

    /// Gives the first array.
    fn restore(&mut self) -> Option<VarId> {
        let (design, kept) = (self.design, format!("{}_KEPT", self.prefix));
        let is_shortened =
            |var: &Var| words(&design.unit.written_text(var.declarator)).any(|word| word == kept);
        let is_array =
            |var: &Var| matches!(var.scope, Scope::Block(_)) && design.types.pointee(var.ty).is_none();
        let candidates = design.vars.iter().filter(|(_, var)| !var.extents.is_empty() && is_array(var));
        let arrays: Vec<_> = candidates.filter(|(_, var)| is_shortened(var)).map(|(id, _)| id).collect();
        let first = *arrays.first()?;
        let number = self.prefix.strip_prefix(&design[first].name.to_ascii_uppercase())?;
        for &array in &arrays {
            self.remove_state(array, &format!("{}{number}", design[array].name))?;
            self.remove_partition(array);
        }
        self.remove_directives()?;
        self.remove_parting_line(first);
        self.unwrap_all(&design[first].name)?;
        Some(first)
    }

    /// Removes the delay lines and their counters, with the statements and hints that serve them.
    fn remove_state(&mut self, array: VarId, stem: &str) -> Option<()> {
        let design = self.design;
        let is_state =
            |var: VarId| design[var].scope == design[array].scope && is_variable(&design[var].name, stem);
        let mentions_state =
            |expr| design.subexprs(expr).filter_map(|part| design.as_var(part)).any(is_state);
        let Scope::Block(function) = design[array].scope else { return None };
        let mut leaving: Vec<StmtId> = Vec::new();
        for stmt in design.stmts_in(design[function].body?) {
            match design[stmt].kind {
                StmtKind::Declaration(it) if design[it].vars.iter().any(|&var| is_state(var)) => {
                    design[it].vars.iter().all(|&var| is_state(var)).then_some(())?;
                    leaving.push(stmt);
                }
                StmtKind::Expr(whole) if mentions_state(whole) && !self.is_at_run_time(stmt) => {
                    let target = design.root_var(design[whole].kind.target()?)?;
                    let value = design[whole].kind.operands().next()?;
                    let is_handed_on = target == array && design.as_var(value).is_some_and(is_state);
                    ((is_handed_on || is_state(target)) && !design.facts().has_side_effects(value))
                        .then_some(())?;
                    leaving.push(stmt);
                }
                StmtKind::Loop(_) => {
                    for (annotation, hint) in design.hints(&design[stmt].annotations) {
                        if let (Hint::Dependence(claim), Syntax::Pragma(index)) =
                            (hint, design[annotation].syntax)
                            && claim.variable.is_some_and(|name| is_variable(&name, stem))
                        {
                            self.remove(design.unit.pragmas[index].span);
                        }
                    }
                }
                _ => {}
            }
        }
        for stmt in emptied(design, &leaving, &[]) {
            design.unit.plain(design[stmt].tokens)?;
            statements::remove(design, stmt).into_iter().for_each(|edit| self.delete(edit));
        }
        let uses = (0..self.text.tokens.len()).filter(|&at| is_variable(self.text.word(at), stem));
        let scope = design.unit.locate(design[function].tokens);
        let is_left = |at: usize| {
            let span = self.text.tokens[at].span;
            scope.contains(span) && !self.is_removed(span) && self.text.directive_around(at).is_none()
        };
        (!uses.into_iter().any(is_left)).then_some(())
    }

    /// Whether the statement reaches the delay lines only through the macros for run-time indexes.
    fn is_at_run_time(&self, stmt: StmtId) -> bool {
        let site = self.design.unit.locate(self.design[stmt].tokens);
        let role = |word| str::strip_prefix(word, self.prefix);
        words(self.design.unit.sources.text(site)).any(|word| matches!(role(word), Some("_GET" | "_UPDATE")))
    }

    /// Intel's compiler would take `register` at its word, however long the array.
    fn remove_partition(&mut self, array: VarId) {
        let (design, var) = (self.design, &self.design[array]);
        for (annotation, hint) in design.hints(&var.annotations) {
            if let (Hint::Partition(_), Syntax::Attribute { specifier }) = (hint, design[annotation].syntax)
                && var.tokens.contains(specifier)
                && !specifier.iter().any(|token| design.unit.text(token) == ",")
                && let Some(span) = design.unit.plain(specifier)
            {
                self.remove(span);
            }
        }
    }

    fn remove_directives(&mut self) -> Option<()> {
        let text = self.text;
        let refusal = format!("\"hlsport: {VERB} {} ", self.prefix);
        for at in 2..text.tokens.len() {
            match (text.word(at - 2), text.word(at - 1), text.word(at)) {
                ("#", "define", name) if is_macro(name, self.prefix) => {
                    self.remove(text.span(text.directive_around(at)?))
                }
                ("typedef", "char", name) if is_macro(name, self.prefix) => {
                    self.remove(text.span(at - 2..text.partner(at + 1)? + 2))
                }
                ("#", "error", message) if message.starts_with(&refusal) => {
                    let mut lines = text.directive_around(at)?;
                    if message.contains("does not fit") {
                        (text.word(lines.end + 1) == "endif").then_some(())?;
                        lines = text.directive_around(lines.start.checked_sub(1)?)?.start..lines.end + 2;
                    }
                    self.remove(text.span(lines));
                }
                _ => {}
            }
        }
        Some(())
    }

    /// An empty line parts the macros from the first helper function.
    fn remove_parting_line(&mut self, array: VarId) {
        let (design, Scope::Block(function)) = (self.design, self.design[array].scope) else { return };
        let (owner, sources) = (design.unit.locate(design[function].tokens), &design.unit.sources);
        let outside = self.removed.iter().filter(|&&span| {
            !owner.contains(span) && sources.text(span).trim_ascii_start().starts_with(b"#define")
        });
        if let Some(last) = outside.max() {
            let line = Span { end: sources[last.file].next_line_start(last.end), ..last.after() };
            if sources.text(line).trim_ascii().is_empty() {
                self.delete(Edit::delete(line));
            }
        }
    }

    /// Replaces the tokens and the blanks between them.
    fn replace(&mut self, tokens: Range<usize>, text: impl Into<Vec<u8>>) {
        self.edits.push(Edit::replace(self.text.span(tokens), text));
    }

    /// Replaces the tokens, and the blanks after them.
    fn replace_up_to(&mut self, tokens: Range<usize>, text: impl Into<Vec<u8>>) {
        let span = self.text.tokens[tokens.start].span.to(self.text.tokens[tokens.end].span.before());
        self.edits.push(Edit::replace(span, text));
    }

    /// Takes the macros off the subscripts and bounds, and the positions off the pointers.
    fn unwrap_all(&mut self, array: &str) -> Option<()> {
        let text = self.text;
        for at in 0..text.tokens.len() {
            let (word, before) = (text.word(at), |steps| text.word_before(at, steps));
            let role = word.strip_prefix(self.prefix).filter(|_| is_macro(word, self.prefix));
            if (role.is_none() && !self.positions.contains(&word)) || self.is_removed(text.tokens[at].span) {
                continue;
            }
            match role {
                None | Some("_START") => match (before(2), before(1)) {
                    (",", "int") => self.replace(at - 2..at + 1, ""),
                    (";", "int") => self.replace(at - 2..at + 3, ""),
                    (_, ",") => self.replace(at - 1..at + 1, ""),
                    (_, "(") if text.word(at + 1) == "+" => self.replace_up_to(at..at + 2, ""),
                    (_, "=") => {}
                    _ => return None,
                },
                Some(role) => {
                    let close = text.partner(at + 1).filter(|_| text.word(at + 1) == "(")?;
                    let comma = |from: usize| text.find_outside_brackets(from..close, ",");
                    let commas: Vec<_> =
                        std::iter::successors(comma(at + 2), |&last| comma(last + 1)).collect();
                    match role {
                        "_KEPT" | "_TAP" => {
                            self.replace_up_to(at..commas.first().map_or(at + 2, |comma| comma + 1), "");
                            self.replace(close..close + 1, "");
                        }
                        "_GET" | "_UPDATE" => {
                            let (end, between) = if role == "_GET" {
                                (close, &commas[..])
                            } else {
                                commas.split_last().map(|(&last, rest)| (last, rest))?
                            };
                            self.replace(at..at + 2, format!("{array}["));
                            between.iter().for_each(|&comma| self.replace_up_to(comma..comma + 1, "]["));
                            match end != close && text.word(end + 1) == "." {
                                true => self.replace_up_to(end..end + 1, "]"),
                                false => self.replace(end..end + 1, "]"),
                            }
                            if end != close {
                                self.replace(close..close + 1, "");
                            }
                        }
                        _ => return None,
                    }
                }
            }
        }
        Some(())
    }
}
