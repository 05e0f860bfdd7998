//! A report that fits a pull-request comment, and leads with what needs a person.

use std::collections::BTreeSet;
use std::path::Path;

use super::summary::{counted, fidelities};
use super::{Entry, Exit, Report, Table, patch};
use crate::finding::{Fidelity, Finding};
use crate::port::Status;
use crate::source::{Level, paths};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
/// No one section may crowd out the rest.
const SECTION_BYTES: usize = 12_000;

pub(super) fn render(report: &Report) -> String {
    let to_do = report.to_do();
    let errors: Vec<_> = report.general.iter().filter(|finding| finding.level == Level::Error).collect();
    let lead = match to_do.len() + errors.len() {
        0 => "no file is left to do".into(),
        1 => "1 file needs a person".into(),
        many => format!("{many} files need a person"),
    };
    let mut page = Page(format!("## hlsport, {}: {lead}\n\n", text(&report.title)));
    let tasks = to_do.iter().map(|(entry, headline)| task(entry, headline));
    let tasks: Vec<_> = errors.into_iter().map(|error| item(error, None)).chain(tasks).collect();
    page.section("### Needs a person\n\n", tasks.into_iter(), "\n");
    let summary = report.summary().into_iter().map(|(label, counts)| format!("- **{label}:** {counts}\n"));
    page.section("### Summary\n\n", summary, "\n");

    let findings = report.findings();
    let listed: Vec<_> = to_do.iter().map(|(_, headline)| (&headline.message, &headline.place)).collect();
    let warnings = findings.iter().filter(|finding| {
        finding.level == Level::Warning && !listed.contains(&(&finding.message, &finding.place))
    });
    page.folded("Warnings", true, "", warnings.map(|finding| item(finding, None)).collect());
    for shown in report.tables.iter().chain(report.files.iter().flat_map(|entry| &entry.details.tables)) {
        page.section(
            &format!("### {}\n\n{}", text(&shown.title), heading(shown)),
            shown.rows.iter().map(|cells| row(cells)),
            "\n",
        );
    }
    let files = Table::new("", &["File", "Status", "Verdict", "Coverage", "Constructs"]);
    page.folded(
        "Files",
        report.files.len() <= 10,
        &heading(&files),
        report.files.iter().map(file_row).collect(),
    );
    let notes = findings
        .iter()
        .filter(|finding| finding.level == Level::Note && finding.fidelity != Some(Fidelity::Exact));
    page.folded(
        "Notes, apart from exact ports",
        false,
        "",
        notes.map(|finding| item(finding, None)).collect(),
    );
    let skipped = report
        .skipped
        .iter()
        .map(|one| format!("- {}: {}\n", name(&one.path), text(&one.reason.to_string())));
    page.folded("Skipped", false, "", skipped.collect());
    page.folded("Changes", false, "", patches(report));
    page.0
}

struct Page(String);

impl Page {
    /// Adds as many `items` as fit, and tells how many did not.
    fn section(&mut self, opening: &str, items: impl ExactSizeIterator<Item = String>, closing: &str) {
        let (total, end) = (items.len(), MOST_BYTES.min(self.0.len() + SECTION_BYTES));
        if total == 0 || self.0.len() + opening.len() > MOST_BYTES + 1_000 {
            return;
        }
        self.0 += opening;
        for (shown, item) in items.enumerate() {
            if self.0.len() + item.len() > end {
                self.0 += &format!(
                    "\n{} more did not fit. The HTML and JSON reports are complete.\n",
                    total - shown
                );
                break;
            }
            self.0 += &item;
        }
        self.0 += closing;
    }

    fn folded(&mut self, title: &str, is_open: bool, heading: &str, items: Vec<String>) {
        let open = if is_open { " open" } else { "" };
        let opening = format!("<details{open}><summary>{title} ({})</summary>\n\n{heading}", items.len());
        self.section(&opening, items.into_iter(), "\n</details>\n\n");
    }
}

/// Text in which nothing is markup, a link or a mention.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for (at, letter) in text.char_indices() {
        let is_in_word = || {
            text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '@' | '#' => escaped.extend([letter, '\u{200B}']),
            '_' if is_in_word() => escaped.push(letter),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', letter]),
            _ => escaped.push(if letter.is_control() { ' ' } else { letter }),
        }
    }
    escaped
}

/// A message, with what it quotes between backticks set as code.
fn text(message: &str) -> String {
    let piece = |(is_code, piece): (bool, &str)| match is_code {
        false => plain(piece),
        true if piece.contains(['<', '|', '\n', '\r']) => format!("<code>{}</code>", plain(piece)),
        true => format!("`{piece}`"),
    };
    super::quoted_pieces(message).map(piece).collect()
}

fn name(path: &Path) -> String {
    format!("<code>{}</code>", plain(&paths::tidy(path).to_string_lossy()))
}

/// `owner` is the file of the list item that it stands under, if any.
fn item(finding: &Finding, owner: Option<&Path>) -> String {
    let help = finding.help.as_ref().map(|help| format!("<br>Help: {}", text(help))).unwrap_or_default();
    let (path, line) = (&finding.place.path, finding.place.line);
    let place =
        if owner == Some(path) { format!("Line {line}") } else { format!("{} line {line}", name(path)) };
    format!("{}- {place}: {}{help}\n", if owner.is_some() { "  " } else { "" }, text(&finding.message))
}

fn task(entry: &Entry, headline: &Finding) -> String {
    const SHOWN: usize = 2;
    let errors: Vec<_> =
        entry.all_findings().filter(|other| other.level == Level::Error && other != headline).collect();
    let mut task = format!("- [ ] {}: **{}**\n", name(&entry.path), entry.state());
    task.extend(
        [headline]
            .into_iter()
            .chain(errors.iter().take(SHOWN))
            .map(|finding| item(finding, Some(&entry.path))),
    );
    if errors.len() > SHOWN {
        task += &format!("  - and {}\n", counted(errors.len() - SHOWN, "more error"));
    }
    task
}

fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| text(cell)).collect::<Vec<_>>().join(" | "))
}

fn heading(table: &Table) -> String {
    format!("{}|{}\n", row(&table.columns), "---|".repeat(table.columns.len()))
}

fn file_row(entry: &Entry) -> String {
    let strong = if entry.exit() == Exit::Done { "" } else { "**" };
    let (file, status, verdict) = (name(&entry.path), entry.status.name(), entry.verdict_name());
    let constructs = fidelities(entry.findings.iter());
    format!("| {strong}{file}{strong} | {status} | {verdict} | {} | {constructs} |\n", entry.coverage_text())
}

fn patches(report: &Report) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let changes =
        report.files.iter().filter(|entry| entry.status != Status::Failed).flat_map(|entry| &entry.changes);
    let fenced = changes.filter(|change| change.is_shown() && seen.insert(paths::spelled(&change.path))).map(
        |change| {
            let mut bytes = Vec::new();
            patch::write(change, &paths::in_repository(&change.path), false, &mut bytes);
            let diff = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
            // A fence must be longer than any run of backticks in it.
            let fence =
                "`".repeat(diff.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            format!("{fence}diff\n{diff}{fence}\n")
        },
    );
    fenced.collect()
}
