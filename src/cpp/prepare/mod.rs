//! Brings a program, still in OpenCL C, into the shape that the translation needs.
//!
//! Each round takes the first of these steps that has work to do, and the engine then reads the text again.

mod control;
mod inline;
mod macros;

use super::names::{is_reserved, unused};
use super::plan::Plan;
use super::translate::{Translation, declared_as, inner_indentation};
use super::work_items::is_modified;
use crate::dialect::{Design, Hardware};
use crate::preprocess::{Symbols, lex_file};
use crate::sema::{Space, Type};

pub(super) fn next_step<'a>(design: &'a Design, hardware: &'a Hardware<'a>) -> Plan<'a> {
    let mut plan = Plan::new(&design.unit);
    for step in [rename_reserved_words, inline::calls_that_wait, copy_changed_parameters] {
        if plan.is_empty() {
            step(design, hardware, &mut plan);
        }
    }
    if plan.is_empty() {
        reshape(design, hardware, &mut plan);
    }
    let calls = plan.expansions();
    if calls.is_empty() { plan } else { macros::expand(design, &calls) }
}

/// `new` and `class` are names in C. They are renamed in every branch and macro.
fn rename_reserved_words(design: &Design, _: &Hardware, plan: &mut Plan) {
    let unit = &design.unit;
    let is_kernel = |name: &str| design.kernels().any(|(_, kernel)| kernel.name == name);
    if !unit.code().any(|token| is_reserved(unit.text(token)) && !is_kernel(unit.text(token))) {
        return;
    }
    let mut symbols = Symbols::default();
    for (file, _) in unit.sources.iter().filter(|(_, file)| !file.built_in) {
        let tokens = lex_file(&unit.sources, file, &mut symbols).unwrap_or_default();
        let lines = tokens.chunk_by(|_, next| !next.starts_line);
        let code = lines.filter(|line| line.get(1).is_none_or(|word| &symbols[word.symbol] != "include"));
        for token in code
            .flatten()
            .filter(|token| is_reserved(&symbols[token.symbol]) && !is_kernel(&symbols[token.symbol]))
        {
            plan.replace_span(token.span, unused(design, &format!("{}_", &symbols[token.symbol])));
        }
    }
}

/// Each work-item changes its own copy of an argument, and a `__local` argument becomes an array.
fn copy_changed_parameters(design: &Design, hardware: &Hardware, plan: &mut Plan) {
    for (id, kernel) in design.kernels() {
        let body = kernel.body.expect("kernels have bodies");
        // An earlier round has made the copies if the parameters are no longer changed.
        let changed: Vec<_> =
            kernel.parameters.iter().copied().filter(|&var| is_modified(design, hardware, var)).collect();
        let is_local =
            |&var: &_| matches!(design.types[design.vars[var].ty], Type::Pointer { space: Space::Local, .. });
        let is_ndrange = !changed.is_empty() && !design.kernel_shape(id).is_single_work_item;
        let (mut outside, mut inside) = (String::new(), String::new());
        for var in changed.into_iter().filter(|var| is_ndrange || is_local(var)) {
            let (name, given) = (&design[var].name, unused(design, &format!("{}_given", design[var].name)));
            outside += &format!("{} = {name};\n", declared_as(plan, design, var, &given, false));
            inside += &format!("{} = {given};\n", declared_as(plan, design, var, name, false));
        }
        if !outside.is_empty() {
            let [start, end] = [design[body].tokens.first, design[body].tokens.last.previous()]
                .map(|token| plan.after(token));
            let (start, indentation) = (plan.past_comment(start), inner_indentation(plan, design, body));
            let close = plan.before(design[body].tokens.last);
            let line = design.unit.sources[close.file].line_start(close.start).saturating_sub(1);
            let line_end =
                design.unit.sources[close.file].line_end(design.unit.sources[close.file].line_start(line));
            let end = if end.file == close.file && end.end <= line_end && line_end < close.start {
                crate::source::Span { start: line_end, end: line_end, ..close }
            } else {
                close
            };
            plan.lines(start, &indentation, outside + "{");
            plan.indent(start, 1);
            plan.lines(start, &indentation, inside);
            plan.indent(end, -1);
            plan.lines(end, &indentation, "}");
        }
    }
}

/// Does what a trial of the translation asks for.
fn reshape<'a>(design: &'a Design, hardware: &'a Hardware<'a>, plan: &mut Plan<'a>) {
    let trial = Translation::of(design, hardware);
    if !trial.unbraced.is_empty() {
        trial.unbraced.iter().for_each(|&stmt| control::add_braces(design, plan, stmt));
    } else if !trial.divergent.is_empty() {
        trial.divergent.iter().rev().for_each(|&stmt| control::spell_with_jumps(design, plan, stmt));
    } else {
        *plan = macros::expand(design, &trial.plan.expansions());
    }
}
