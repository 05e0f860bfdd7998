//! Holds each port to the rules of its target.

use rustc_hash::FxHashSet;

use super::engine::{Rewritten, Rule};
use crate::dialect::{Design, Dialect, Target, Violation, validate};
use crate::finding::{Fidelity, Finding};
use crate::sema::{Function, Scope};
use crate::source::{Level, Place, Span};

pub(super) const RULE: Rule = Rule {
    name: "target-rules",
    explanation: "\
Reports what the target would refuse in a port, or lose without a word.

A clean run of a vendor's front end proves little: AMD's leaves the limits on partitions, pipes and
work-groups to a back end that runs for hours. So each port is read again in the target's dialect and held to
those rules. What would stop the build is `manual`, and the rest is a warning. So that no result changes,
two more things are `manual`: a `__LINE__` that has moved, and a kernel with atomics and no ID, of which Xilinx
runs many work-items and Intel one.

A port to C++ is held to the rules of Vitis HLS and its linker: on the types in ports, streams and casts, on names,
on the form of dataflow regions, and on banks and the depths of FIFOs.",
    apply: |_| {},
};

pub(super) fn scan(port: &mut Rewritten, original: &Design, ported: &Design, target: Target) {
    let manual = |finding| Finding { fidelity: Some(Fidelity::Manual), ..finding };
    let is_explained = port.findings.iter().any(Finding::is_manual);
    if let Some(error) = ported.errors.first().filter(|_| original.errors.is_empty() && !is_explained) {
        let span = error.place.as_deref().and_then(|place| start_of_line(ported, place));
        let place = port.original_place(span.unwrap_or(Span::new(ported.unit.main, 0, 0)));
        let message = format!("the port does not compile for {}: {}", target.name(), error.message);
        port.findings.push(manual(Finding::new(RULE.name, Level::Error, place, message)));
    }
    let violations = validate(ported, target).into_iter();
    let violations =
        violations.map(|it| Finding::new(RULE.name, it.level, port.original_place(it.at), it.message));
    let findings = violations.chain(moved_line(original, ported)).chain(lost_work_items(original, ported));
    for finding in Vec::from_iter(findings) {
        let is_known =
            port.findings.iter().any(|other| other.is_manual() && other.message == finding.message);
        if !is_known
            && !port.is_declined_at(&finding.place)
            && !port.switches.is_off(RULE.name, &finding.place)
        {
            port.findings.push(if finding.level == Level::Error { manual(finding) } else { finding });
        }
    }
}

/// Holds a port to C++, which was read back with its link settings, to the rules of Vitis.
pub fn scan_cpp(original: &Design, ported: &Design) -> Vec<Finding> {
    let finding = |violation: Violation| {
        let own = ported.unit.sources.place(violation.at);
        let place = counterpart(original, ported, violation.at, &own);
        let file = own.path.file_name().unwrap_or_default().display();
        let help = format!("in the port, that is line {} of {file}", own.line);
        let fidelity = (violation.level == Level::Error).then_some(Fidelity::Manual);
        Finding { fidelity, ..Finding::new(RULE.name, violation.level, place, violation.message).help(help) }
    };
    let (mut seen, violations) = (FxHashSet::default(), validate(ported, Target::VitisCpp).into_iter());
    violations.map(finding).filter(|it| seen.insert((it.place.clone(), it.message.clone()))).collect()
}

/// The place in the original for one in a port that is a new file: the same line, or else the same name or function.
fn counterpart(original: &Design, ported: &Design, at: Span, place: &Place) -> Place {
    let (unit, name) = (&original.unit, String::from_utf8_lossy(ported.unit.sources.text(at)));
    let is_around = |function: &&Function| {
        ported
            .unit
            .use_site(function.tokens.first)
            .to(ported.unit.use_site(function.tokens.last))
            .contains(at)
    };
    // A port only adds to the end of a name.
    let function = ported.functions.values().find(is_around).and_then(|own| {
        original.functions.values().filter(|it| own.name.starts_with(&it.name)).max_by_key(|it| it.name.len())
    });
    let is_inside = |token| function.is_some_and(|it| it.tokens.contains(token));
    let mut lines = original.stmts.values().map(|it| it.tokens.first).filter(|&it| is_inside(it));
    let mut names =
        original.vars.values().filter(|it| it.scope == Scope::Program || is_inside(it.name_token));
    let token = (lines.find(|&it| unit.place(it).line_text.trim() == place.line_text.trim()))
        .or_else(|| names.find(|it| it.name == name).map(|it| it.name_token))
        .or(function.map(|it| it.name_token));
    token.map_or_else(|| Place::top_of(&unit.sources[unit.main].path), |token| unit.place(token))
}

/// The first `__LINE__` that gives another number in the port.
fn moved_line(original: &Design, ported: &Design) -> Option<Finding> {
    let (before, after) = (&original.unit, &ported.unit);
    let mut pairs = before.line_numbers().zip(after.line_numbers());
    let (old, new) = pairs.find(|&(old, new)| before.text(old) != after.text(new))?;
    let message = format!("`__LINE__` is {} here, and {} in the port", before.text(old), after.text(new));
    Some(Finding::new(RULE.name, Level::Error, before.place(old), message).help("write the number"))
}

/// The NDRange kernels that Intel would take for single work-items.
fn lost_work_items(original: &Design, ported: &Design) -> Vec<Finding> {
    let single = ported.kernels().filter(|&(id, _)| ported.kernel_shape(id).is_single_work_item);
    let single: FxHashSet<_> =
        single.filter(|_| ported.dialect == Dialect::Intel).map(|(_, it)| &it.name).collect();
    let lost = original.kernels().filter(|&(id, kernel)| {
        single.contains(&kernel.name) && !original.kernel_shape(id).is_single_work_item
    });
    lost.map(|(_, kernel)| {
        let message =
            format!("`{}` asks for no ID, so Intel runs one work-item where Xilinx runs many", kernel.name);
        Finding::new(RULE.name, Level::Error, original.unit.place(kernel.name_token), message).help(
            "if one is meant, add `reqd_work_group_size(1, 1, 1)`; else loop over the items in the kernel",
        )
    })
    .collect()
}

fn start_of_line(design: &Design, place: &Place) -> Option<Span> {
    let (id, file) =
        design.unit.sources.iter().find(|(_, file)| file.path == place.path && !file.built_in)?;
    let start = (1..place.line).fold(0, |offset, _| file.next_line_start(offset));
    Some(Span { file: id, start, end: start })
}
