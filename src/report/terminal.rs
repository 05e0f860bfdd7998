//! Text for a terminal, with ANSI colours for a stream that strips them where they do not belong.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::summary::{counted, fidelities};
use super::{Entry, Exit, Report, STALE_RULE, Skip, Table};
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

/// The warnings and errors, and the notes too if `verbose`. Where there are many files, only the first
/// errors are shown in full, and warnings are counted by kind.
pub fn findings(report: &Report, verbose: bool) -> String {
    const MOST_SHOWN: usize = 10;
    let mut all = report.findings();
    all.retain(|found| verbose || found.level > Level::Note);
    if verbose || report.files.len() == 1 {
        return all.iter().map(finding).collect();
    }
    let (errors, warnings): (Vec<_>, Vec<_>) = all.iter().partition(|found| found.level == Level::Error);
    let mut shown = errors.clone();
    if shown.len() > MOST_SHOWN {
        shown.dedup_by_key(|found| &found.place.path);
        shown.truncate(MOST_SHOWN / 2);
    }
    let mut text: String = shown.iter().map(|found| finding(found)).collect();
    if errors.len() > shown.len() {
        _ = writeln!(
            text,
            "and {} (--verbose shows all)\n",
            counted(errors.len() - shown.len(), "more error")
        );
    }
    if warnings.len() <= MOST_SHOWN {
        text.extend(warnings.into_iter().map(finding));
        return text;
    }
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    warnings.into_iter().for_each(|found| kinds.entry(found.rule).or_default().push(found));
    let rows = kinds.into_iter().map(|(rule, found)| {
        [found.len().to_string(), rule.into(), format!("{}: {}", found[0].place, found[0].message)]
    });
    text + &table(&Table::of("Warnings (--verbose shows all)", ["count", "rule", "the first"], rows))
}

/// What was skipped, what is left to do, and the counts, for a run over many files.
pub fn overview(report: &Report, verbose: bool, remark: Option<&str>) -> String {
    const MOST_LISTED: usize = 30;
    let tables = report.files.iter().flat_map(|entry| &entry.details.tables).chain(&report.tables);
    let mut text: String = tables.map(table).collect();
    let mut skipped: BTreeMap<&Skip, Vec<_>> = BTreeMap::new();
    for one in &report.skipped {
        skipped.entry(&one.reason).or_default().push(one.path.to_string_lossy());
    }
    let skipped = skipped.iter().map(|(reason, names)| format!("  {reason}: {}\n", names.join(", ")));
    text += &section("Skipped", skipped.collect());

    let done = report.files.iter().filter(|entry| verbose && entry.exit() == Exit::Done);
    let done = done.map(|entry| {
        format!("  {:9}  {:7}  {}\n", entry.status.name(), entry.verdict_name(), entry.path.display())
    });
    text += &section("Done", done.collect());

    let to_do = report.to_do();
    let shown = if verbose { usize::MAX } else { MOST_LISTED };
    let lines = to_do.iter().take(shown).map(|(entry, headline)| {
        let (style, place) = (style_of(entry.exit()), &headline.place);
        let path = match headline.rule {
            STALE_RULE => format!("{}:{}", place.path.display(), place.line),
            _ => entry.path.display().to_string(),
        };
        let help = headline
            .help
            .as_ref()
            .filter(|_| headline.rule == INPUT_RULE)
            .map(|help| format!("\n{:16}help: {help}", ""));
        let cause = headline.message.lines().next().unwrap_or_default();
        format!("  {style}{:12}{style:#}  {path}: {cause}{}\n", entry.state(), help.unwrap_or_default())
    });
    let rest = (to_do.len() > shown)
        .then(|| format!("  and {} more (--verbose and the reports list all)\n", to_do.len() - shown));
    text += &section("Left to do", lines.chain(rest).collect());
    let lacks_flags = to_do.iter().any(|(_, found)| {
        found.help.as_ref().is_some_and(|help| help.contains("`-D") || help.contains("`-I"))
    });
    let remarks =
        lacks_flags.then_some("flags for single programs go in hlsport.toml").into_iter().chain(remark);
    text.extend(remarks.map(note));
    text.extend(
        report.summary().iter().map(|(label, counts)| format!("{BOLD}{label:>10}{BOLD:#}  {counts}\n")),
    );
    text
}

pub fn note(remark: &str) -> String {
    format!("{BOLD}note{BOLD:#}: {remark}\n\n")
}

fn section(title: &str, lines: String) -> String {
    if lines.is_empty() { lines } else { format!("{BOLD}{title}{BOLD:#}\n{lines}\n") }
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
    let fidelities = fidelities(entry.findings.iter());
    if !fidelities.is_empty() {
        let has_notes = !verbose && entry.findings.iter().any(|found| found.level == Level::Note);
        _ = write!(text, ": {fidelities}{}", if has_notes { " (--verbose lists them)" } else { "" });
    }
    text.push('\n');
    for path in &entry.written {
        _ = writeln!(text, "wrote {}", path.display());
    }
    text.extend(entry.tools.map(|tools| format!("builds with: {tools}\n")));
    text.extend(entry.estimate.as_ref().map(|estimate| format!("estimate: {estimate}\n")));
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

pub fn tables(tables: &[Table]) -> String {
    tables.iter().map(table).collect()
}
