//! Holds each port to the rules of its target.

use super::engine::{Rewritten, Rule};
use crate::dialect::{Design, Target, validate};
use crate::finding::{Fidelity, Finding};
use crate::source::{Level, Place, Span};

pub(super) const RULE: Rule = Rule {
    name: "target-rules",
    explanation: "\
Reports what the target would refuse in a port, or lose without a word.

A clean run of a vendor's front end proves little: AMD's leaves the limits on partitions, pipes and
work-groups to a back end that runs for hours. So each port is read again in the target's dialect and held to
those rules. What would stop the build is `manual`, and the rest is a warning.",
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
    for violation in validate(ported, target) {
        let finding =
            Finding::new(RULE.name, violation.level, port.original_place(violation.at), violation.message);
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

fn start_of_line(design: &Design, place: &Place) -> Option<Span> {
    let (id, file) =
        design.unit.sources.iter().find(|(_, file)| file.path == place.path && !file.built_in)?;
    let start = (1..place.line).fold(0, |offset, _| file.next_line_start(offset));
    Some(Span { file: id, start, end: start })
}
