//! The `vitis-cpp` target: ports OpenCL C to Vitis HLS C++.
//!
//! The rules of `legalize` and `rules/loops` reshape the program while it is still OpenCL C. `translate` then respells it
//! in one pass, and `package` makes one source file of the result, with a header.
//! `build` writes what `v++` needs, and `bench` a test bench for Vitis's C simulation.

mod bench;
mod build;
mod copying;
mod explanations;
mod header;
mod legalize;
mod names;
mod package;
mod porter;
mod translate;
mod unportable;

pub(crate) use bench::case_file;
pub use explanations::RULES;
pub use package::Package;
pub(crate) use porter::{Draft, Porter};

use rustc_hash::FxHashMap;

use crate::dialect::{Design, Dialect};
use crate::edit::guard::{Guard, branches_parting};
use crate::edit::{Assumption, Code};
use crate::finding::Fidelity;
use crate::rules::engine::{Options, Pass, Reads, Report, Rewriter, Rule};
use crate::rules::hints::overlap;
use crate::rules::optimize::pipes;
use crate::rules::{channels, loops, memory, shift};
use crate::source::{Diagnostic, Span};
use explanations::LANGUAGE;
use translate::Translation;

const RESPELL: &[Pass] = &[
    Pass::until_done(Reads::SourceWith(&[]), &[&Rule { apply: names::rename_namesakes, ..LANGUAGE }]),
    Pass::once(
        Reads::Source,
        &[
            &Rule { apply: unportable::refuse, ..LANGUAGE },
            &Rule { apply: names::rename_reserved_words, ..LANGUAGE },
            &overlap::RULE,
        ],
    ),
    Pass::until_done(Reads::Source, &[&Rule { apply: make_room, ..LANGUAGE }]),
    Pass::once(Reads::Source, &[&LANGUAGE]),
];

/// The passes that no rewrite for speed has a part in.
fn opening_passes(dialect: Dialect) -> Vec<Pass> {
    let from_intel: &[_] =
        if dialect == Dialect::Intel { &[channels::KEEP_ORDER, shift::TO_XILINX] } else { &[] };
    [pipes::TO_XILINX, channels::PLAIN_CALLS, &from_intel.concat(), legalize::PASSES].concat()
}

fn later_passes() -> Vec<Pass> {
    [
        memory::BEFORE_TASKS,
        loops::TO_TASKS,
        loops::FOR_SPEED,
        loops::recurrences::PASSES,
        memory::PREPARATION,
        loops::AFTER_LANES,
        RESPELL,
    ]
    .concat()
}

/// Ports a program in either dialect.
pub fn port(original: &Design, options: &Options) -> Result<Package, Diagnostic> {
    Porter::new(original, options)?.port(options)
}

/// Adds the guards and braces, and writes out the macro calls, that a trial of the translation asks for.
fn make_room(rw: &mut Rewriter) {
    let (design, mut editor) = (rw.design, rw.editor());
    let Translation { unbraced, editor: trial, assumptions, .. } = Translation::of(rw);
    if !rw.is_draft() {
        guard_once(rw, assumptions);
    }
    let unbraced =
        unbraced.into_iter().filter(|&stmt| rw.counts(design.unit.use_site(design[stmt].tokens.first)));
    unbraced.for_each(|stmt| editor.add_braces(design, stmt));
    let mut calls = if editor.is_empty() { trial.expansions() } else { editor.expansions() };
    calls.retain(|&call| rw.counts(call));
    if !rw.write_out(&calls) {
        rw.make(editor.edits().into_iter().map(|planned| planned.edit).collect());
    }
}

/// Guards each assumption, unless a guard for the same macros is compiled whenever its place is.
fn guard_once(rw: &mut Rewriter, mut assumptions: Vec<(Span, Assumption)>) {
    const SUBJECT: &str = "this port";
    let (design, mut guarded) = (rw.design, FxHashMap::default());
    assumptions.sort_by_key(|&(at, _)| at);
    for (at, assumption) in assumptions {
        let (text, all) = (rw.text(), [assumption]);
        let guards = Guard::all(design, &text, at, SUBJECT, &all);
        let breaches = Vec::from_iter(guards.into_iter().flat_map(|guard| guard.breaches));
        let reaches = |&earlier: &Span| branches_parting(&design.unit, &text, earlier, at).next().is_none();
        if !breaches.iter().all(|breach| guarded.get(breach).is_some_and(reaches)) {
            guarded.extend(breaches.into_iter().map(|breach| (breach, at)));
            rw.guard(at, SUBJECT, &all);
        }
    }
}

fn translate(rw: &mut Rewriter) {
    let design = rw.design;
    let Translation { mut editor, reports, link, unbraced, burst_ports, irregular, caches, .. } =
        Translation::with_notes(rw);
    for (kernel, function) in design.kernels() {
        for var in &function.parameters {
            let rules = [
                (&translate::IRREGULAR, irregular.contains(var)),
                (&translate::CACHE, caches.contains_key(var)),
            ];
            rules.into_iter().filter(|it| it.1).for_each(|(rule, _)| rw.note_restructured_as(rule, kernel));
        }
    }
    for (kernel, ports) in burst_ports {
        ports.rules().for_each(|rule| rw.note_restructured_as(rule, kernel));
    }
    let unbraced = unbraced.iter().map(|&stmt| design.unit.use_site(design[stmt].tokens.first));
    for site in unbraced.chain(editor.expansions()) {
        if let Some(directive) = branch_around(rw, site) {
            let error =
                Code::directive("error", "\"this branch was not ported: port again with it switched on\"");
            editor.lines(editor.past_comment(directive.after()), b"", error);
        } else {
            let report =
                Report::new(site, Fidelity::Manual, "this could not be rewritten as C++ where it is written");
            rw.report(report.help("move it out of its macro, or out of the file that is included twice"));
        }
    }
    for planned in editor.edits() {
        if planned.sites.iter().any(|&site| rw.counts(site)) {
            rw.make(vec![planned.edit]);
        }
    }
    reports.into_iter().for_each(|(rule, report)| rw.report_as(rule, report));
    link.into_iter().for_each(|setting| rw.link_setting(setting));
}

/// The directive of the inactive branch that this reading has switched on around `site`.
fn branch_around(rw: &Rewriter, site: Span) -> Option<Span> {
    let mut branches = rw.design.unit.branches.iter().filter(|_| rw.is_inactive_reading() && rw.counts(site));
    branches.rfind(|branch| branch.body.contains(site)).map(|branch| branch.directive)
}
