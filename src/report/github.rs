//! Workflow commands, which GitHub shows as annotations beside the lines of a pull request.

use super::Report;
use crate::source::{Level, paths};

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

/// One line for each error and warning, errors first, and for each note too if `verbose`.
pub fn annotations(report: &Report, verbose: bool) -> String {
    let property = |text: &str| escaped(text).replace(':', "%3A").replace(',', "%2C");
    let mut findings = report.findings();
    findings.retain(|finding| verbose || finding.level > Level::Note);
    // GitHub shows only the first few.
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
    let line = |finding: &crate::finding::Finding| {
        let command = if finding.level == Level::Note { "notice" } else { finding.level.name() };
        let (place, title) = (&finding.place, property(&format!("hlsport ({})", finding.rule)));
        let file = property(&paths::with_slashes(&paths::in_repository(&place.path)));
        let message = escaped(&super::with_help(finding));
        format!("::{command} file={file},line={},col={},title={title}::{message}\n", place.line, place.column)
    };
    findings.iter().map(line).collect()
}
