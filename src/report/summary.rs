//! The counts and to-do items that every format leads with.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::{Entry, Exit, Report, Skip};
use crate::check::Outcome;
use crate::finding::{Fidelity, Finding};
use crate::port::{INPUT_RULE, Status};
use crate::source::{Level, paths};

/// The counts that are not zero, each with its name.
fn tally<'a>(counts: impl IntoIterator<Item = (usize, &'a str)>) -> String {
    let shown =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}"));
    shown.collect::<Vec<_>>().join(", ")
}

/// A count with its noun.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What became of the hints, as in `5 exact, 1 dropped`.
pub(super) fn fidelities<'a>(findings: impl Iterator<Item = &'a Finding> + Clone) -> String {
    let count = |wanted| findings.clone().filter(|finding| finding.fidelity == Some(wanted)).count();
    tally(Fidelity::ALL.map(|fidelity| (count(fidelity), fidelity.name())))
}

fn statuses(entries: &[&Entry], noun: &str) -> String {
    let count = |wanted| entries.iter().filter(|entry| entry.status == wanted).count();
    format!(
        "{}: {}",
        counted(entries.len(), noun),
        tally(Status::ALL.map(|status| (count(status), status.name())))
    )
}

impl Entry {
    /// The finding that best tells why a person must look at this file, if one must.
    pub fn headline(&self) -> Option<Finding> {
        let urgency = |finding: &Finding| {
            (finding.level, finding.rule == INPUT_RULE, finding.rule == crate::check::RULE)
        };
        let all = self.all_findings().filter(|_| self.exit() != Exit::Done);
        all.min_by_key(|finding| std::cmp::Reverse(urgency(finding)))
    }

    /// One word for what is most wrong with it, or else its status.
    pub fn state(&self) -> &'static str {
        match (self.status, self.outcome()) {
            (_, Some(Outcome::Different)) => "different",
            (Status::Failed | Status::Manual, _) => self.status.name(),
            _ if self.is_stale => "stale",
            (_, Some(Outcome::Inconclusive)) => "inconclusive",
            _ => self.status.name(),
        }
    }
}

impl Report {
    /// The findings of all files and their verdicts. Those in a shared file come once.
    pub fn findings(&self) -> Vec<Finding> {
        let mut seen = FxHashSet::default();
        let all =
            self.files.iter().flat_map(Entry::all_findings).chain(self.general.clone()).map(|mut finding| {
                finding.place.path = paths::tidy(&finding.place.path);
                finding
            });
        all.filter(|finding| seen.insert(finding.clone())).collect()
    }

    /// The entries that need a person, worst first.
    pub fn to_do(&self) -> Vec<(&Entry, Finding)> {
        let mut items: Vec<_> =
            self.files.iter().filter_map(|entry| Some((entry, entry.headline()?))).collect();
        items.sort_by_key(|(entry, _)| (std::cmp::Reverse(entry.exit()), entry.state()));
        items
    }

    fn skipped_counts(&self) -> String {
        let count = |wanted: Skip| self.skipped.iter().filter(|one| one.reason == wanted).count();
        let kinds = [
            (
                self.skipped.iter().filter(|one| matches!(one.reason, Skip::Included(_))).count(),
                "included by others",
            ),
            (count(Skip::InTargetDialect), "already in the target's dialect"),
            (count(Skip::Template), "not OpenCL yet"),
            (count(Skip::Link), "linked"),
        ];
        format!("{}: {}", counted(self.skipped.len(), "file"), tally(kinds))
    }

    /// A few lines of counts, each with its label. The verdicts come last.
    pub fn summary(&self) -> Vec<(&'static str, String)> {
        let (hosts, programs): (Vec<_>, Vec<_>) = self.files.iter().partition(|entry| entry.is_host);
        let findings = self.findings();
        let warnings = findings.iter().filter(|finding| finding.level == Level::Warning).count();
        let written: BTreeSet<&PathBuf> = self.files.iter().flat_map(|entry| &entry.written).collect();
        let stale = findings.iter().filter(|finding| finding.rule == super::STALE_RULE).count();
        let with = |wanted| programs.iter().filter(|entry| entry.outcome() == wanted).count();
        let outcomes = [Outcome::Proved, Outcome::Tested, Outcome::Inconclusive, Outcome::Different];
        let verdicts = outcomes.map(|outcome| (with(Some(outcome)), outcome.name()));
        let unless_none = |count: usize, text: String| if count > 0 { text } else { String::new() };
        let lines = [
            ("kernels", unless_none(programs.len(), statuses(&programs, "program"))),
            ("skipped", unless_none(self.skipped.len(), self.skipped_counts())),
            ("host code", unless_none(hosts.len(), statuses(&hosts, "file"))),
            ("constructs", fidelities(findings.iter())),
            ("warnings", unless_none(warnings, warnings.to_string())),
            ("written", unless_none(written.len(), counted(written.len(), "file"))),
            ("removed", unless_none(self.removed.len(), counted(self.removed.len(), "file"))),
            ("stale", unless_none(stale, counted(stale, "file"))),
            ("verdicts", tally(verdicts.into_iter().chain([(with(None), "not checked")]))),
        ];
        lines.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}
