//! Text for a terminal, with ANSI colours for a stream that strips them where they do not belong.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::{Entry, Exit, Table};
use crate::finding::Finding;
use crate::port::{INPUT_RULE, Status};
use crate::source::Level;

const BOLD: Style = Style::new().bold();

fn style_of(exit: Exit) -> Style {
    let colour = match exit {
        Exit::Done => AnsiColor::Green,
        Exit::Inconclusive => AnsiColor::Yellow,
        Exit::NeedsWork | Exit::BadInput => AnsiColor::Red,
    };
    colour.on_default().bold()
}

/// A finding in rustc's manner, and a blank line.
pub fn finding(finding: &Finding) -> String {
    let mut diagnostic = finding.to_diagnostic();
    if finding.place.line_text.is_empty() {
        diagnostic.place = None;
        let path = finding.place.path.to_string_lossy();
        if !finding.message.contains(&*path) {
            diagnostic.message = format!("{path}: {}", finding.message);
        }
    }
    diagnostic.render(Some(finding.rule).filter(|&rule| rule != INPUT_RULE)) + "\n\n"
}

/// The entry's warnings and errors, and its notes too if `verbose`.
pub fn findings(entry: &Entry, verbose: bool) -> String {
    let all = entry.findings.iter().cloned().chain(entry.reasons());
    all.filter(|found| verbose || found.level > Level::Note).map(|found| finding(&found)).collect()
}

/// What was done to one file, and last of all its verdict.
pub fn conclusion(entry: &Entry, verbose: bool) -> String {
    let done = match entry.status {
        Status::Ported => "ported",
        Status::Unchanged => "nothing to change",
        Status::Manual => "ported in part",
        Status::Failed => "nothing was written",
    };
    let mut text = format!("{}: {done}", entry.path.display());
    let fidelities = entry.fidelities();
    if !fidelities.is_empty() {
        let has_notes = !verbose && entry.findings.iter().any(|found| found.level == Level::Note);
        _ = write!(text, ": {fidelities}{}", if has_notes { " (--verbose lists them)" } else { "" });
    }
    text.push('\n');
    for path in &entry.written {
        _ = writeln!(text, "wrote {}", path.display());
    }
    if entry.has_bad_input { text } else { text + &verdict(entry) }
}

/// The line that gives the verdict.
pub fn verdict(entry: &Entry) -> String {
    let Some(verdict) = &entry.verdict else { return format!("verdict: {BOLD}skipped{BOLD:#}\n") };
    let style = style_of(Entry::new("").with_verdict(verdict.clone()).exit());
    format!("verdict: {style}{}{style:#} ({})\n", verdict.outcome.name(), verdict.evidence())
}

/// Columns lined up under a title, with those that hold only figures set to the right.
pub fn table(table: &Table) -> String {
    let cells = |column: usize| table.rows.iter().filter_map(move |row| row.get(column));
    let layout: Vec<_> = (table.columns.iter().enumerate())
        .map(|(column, name)| {
            let width = cells(column).chain([name]).map(|cell| cell.chars().count()).max().unwrap_or(0);
            (width, cells(column).all(|cell| !cell.contains(char::is_alphabetic)))
        })
        .collect();
    let line = |row: &[String]| {
        let padded = row.iter().zip(&layout).map(|(cell, &(width, is_figure))| {
            if is_figure { format!("  {cell:>width$}") } else { format!("  {cell:width$}") }
        });
        format!("{}\n", padded.collect::<String>().trim_end())
    };
    let rows: String = table.rows.iter().map(|row| line(row)).collect();
    format!("{BOLD}{}{BOLD:#}\n{}{rows}\n", table.title, line(&table.columns))
}
