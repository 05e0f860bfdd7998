//! The `vitis-cpp` target: ports OpenCL C to Vitis HLS C++, and checks the port by compiling and running it.
//!
//! `prepare` reshapes the program while it is still OpenCL C, `translate` plans the change of language
//! in one pass, and `package` makes one source file of the result, with a header and a build file. `bench` is the check.

mod bench;
mod explanations;
mod header;
mod names;
mod package;
mod plan;
mod prepare;
mod signature;
mod translate;
mod work_items;

pub use bench::{Checked, check_file, check_package};
pub use explanations::RULES;
pub use package::Package;

use crate::dialect::{Design, Dialect};
use crate::finding::Fidelity;
use crate::rules::engine::{self, Options, Pass, Reads, Report, Rewriter, Rule};
use crate::rules::optimize::pipes;
use crate::rules::shift;
use crate::source::Diagnostic;
use plan::{Plan, PlannedEdit};
use translate::Translation;

const PREPARE: Pass = Pass::until_done(Reads::Source, &[&Rule { apply: prepare, ..explanations::LANGUAGE }]);
const TRANSLATE: Pass = Pass::once(Reads::Source, &[&explanations::LANGUAGE]);

/// Ports a program in either dialect.
pub fn port(original: &Design, options: &Options) -> Result<Package, Diagnostic> {
    let line_buffers = if original.dialect == Dialect::Intel { shift::TO_XILINX } else { &[] };
    let passes = [pipes::TO_XILINX, line_buffers, &[PREPARE, TRANSLATE]].concat();
    Package::new(original, engine::run(original, &passes, options)?)
}

fn is_ours(rewriter: &Rewriter, planned: &PlannedEdit) -> bool {
    planned.sites.iter().any(|&site| rewriter.counts(site))
}

fn prepare(rewriter: &mut Rewriter) {
    let design = rewriter.design;
    let hardware = rewriter.hardware();
    let edits = prepare::next_step(design, &hardware).edits();
    // Half of a step would damage an inactive branch. The active code's part is done by the next round.
    if edits.iter().all(|planned| is_ours(rewriter, planned)) {
        rewriter.make(edits.into_iter().map(|planned| planned.edit).collect());
    }
}

fn translate(rewriter: &mut Rewriter) {
    let design = rewriter.design;
    let hardware = rewriter.hardware();
    let Translation { mut plan, reports, link, unbraced, divergent, .. } = Translation::of(design, &hardware);
    let unprepared =
        unbraced.iter().chain(&divergent).map(|&stmt| design.unit.use_site(design[stmt].tokens.first));
    for site in unprepared.chain(plan.expansions()) {
        give_up(rewriter, &mut plan, site);
    }
    for planned in plan.edits() {
        if is_ours(rewriter, &planned) {
            rewriter.make(vec![planned.edit]);
        }
    }
    reports.into_iter().for_each(|(rule, report)| rewriter.report_as(rule, report));
    link.into_iter().for_each(|line| rewriter.link_setting(line));
}

/// Marks a place that preparation could not bring into shape.
fn give_up(rewriter: &mut Rewriter, plan: &mut Plan, site: crate::source::Span) {
    if !rewriter.is_inactive_reading() {
        let report =
            Report::new(site, Fidelity::Manual, "this could not be rewritten as C++ where it is written");
        return rewriter
            .report(report.help("move it out of its macro, or out of the file that is included twice"));
    }
    let branches = rewriter.design.unit.branches.iter().rev();
    if let Some(branch) = branches.filter(|_| rewriter.counts(site)).find(|branch| branch.body.contains(site))
    {
        let at = plan.past_comment(branch.directive.after());
        plan.lines(at, b"", "#error \"this branch was not ported: port again with it switched on\"");
    }
}
