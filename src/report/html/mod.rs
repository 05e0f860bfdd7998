//! One offline page: a summary that can be filtered, and each file's verdict, findings and changes.

mod graph;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use super::change::MarkedLine;
use super::summary::fidelities;
use super::{Change, Entry, Exit, Report, Table};
use crate::finding::Finding;
use crate::source::{Level, paths};

pub(super) fn render(report: &Report) -> String {
    let title = escaped(&report.title);
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <title>hlsport: {title}</title>\n<style>\n{}</style>\n<main>\n<h1>hlsport <small>{title}</small></h1>\n<dl>\n",
        include_str!("page.css")
    );
    for (label, counts) in report.summary() {
        _ = writeln!(page, "<dt>{label}<dd>{counts}");
    }
    page += "</dl>\n";
    page.extend(report.general.iter().map(|finding| note(finding, true)));
    page.extend(report.tables.iter().map(table));
    if report.files.len() > 1 {
        page += &filters(report);
    }
    page += "<div class=\"columns\"><span>File</span><span>Status</span><span>Verdict</span>\
             <span>Coverage</span><span>Constructs</span></div>\n";
    let mut entries: Vec<_> = report.files.iter().collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.exit()));
    page.extend(entries.iter().map(|entry| file(entry, report.files.len() <= 3)));
    let mut skipped = Table::new("Skipped", &["File", "Why"]);
    skipped.rows.extend(
        report.skipped.iter().map(|one| vec![one.path.display().to_string(), one.reason.to_string()]),
    );
    if !skipped.rows.is_empty() {
        page += &table(&skipped);
    }
    let version = env!("CARGO_PKG_VERSION");
    _ = write!(
        page,
        "<footer>hlsport {version}. A verdict is about results, not about speed or area on an FPGA.</footer>\n\
         </main>\n<script>\n{}</script>\n</html>\n",
        include_str!("page.js")
    );
    page
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A message, with what it quotes between backticks set as code.
fn message(text: &str) -> String {
    let piece =
        |(is_code, piece)| if is_code { format!("<code>{}</code>", escaped(piece)) } else { escaped(piece) };
    super::quoted_pieces(text).map(piece).collect()
}

fn name(path: &Path) -> String {
    escaped(&paths::tidy(path).to_string_lossy())
}

fn table(table: &Table) -> String {
    let row = |tag: &str, cells: &[String]| {
        format!("<tr>{}\n", cells.iter().map(|cell| format!("<{tag}>{}", message(cell))).collect::<String>())
    };
    let rows: String = table.rows.iter().map(|cells| row("td", cells)).collect();
    format!(
        "<h2>{}</h2>\n<table class=\"plain\">\n{}{rows}</table>\n",
        message(&table.title),
        row("th", &table.columns)
    )
}

/// The words by which an entry can be filtered.
fn tags(entry: &Entry) -> Vec<&'static str> {
    let has_warnings = entry.findings.iter().any(|finding| finding.level == Level::Warning);
    let has_channels = entry.outlines.as_ref().is_some_and(|outlines| !outlines.original.links.is_empty());
    let optional = [
        (entry.exit() != Exit::Done, "to-do"),
        (true, entry.status.name()),
        (entry.verdict.is_some(), entry.verdict_name()),
        (entry.is_stale, "stale"),
        (has_warnings, "warnings"),
        (has_channels, "channels"),
        (entry.is_host, "host"),
    ];
    optional.into_iter().filter(|(applies, _)| *applies).map(|(_, tag)| tag).collect()
}

fn filters(report: &Report) -> String {
    let all: Vec<_> = report.files.iter().flat_map(tags).collect();
    let mut bar = String::from(
        "<nav><input type=\"search\" placeholder=\"Filter by path\" aria-label=\"Filter by path\">\n",
    );
    let order = "to-do failed manual stale ported unchanged different inconclusive tested proved warnings channels host";
    for tag in order.split(' ').filter(|tag| all.contains(tag)) {
        let count = all.iter().filter(|&&other| other == tag).count();
        _ = writeln!(
            bar,
            "<button aria-pressed=\"false\" value=\"{tag}\">{} <b>{count}</b></button>",
            tag.replace('-', " ")
        );
    }
    bar + "<output></output></nav>\n"
}

fn file(entry: &Entry, is_open: bool) -> String {
    let (status, verdict) = (entry.status.name(), entry.verdict_name());
    let meter = entry.verdict.as_ref().filter(|verdict| verdict.runs > 0).map(|verdict| verdict.coverage);
    let meter = meter.map(|share| format!("<meter value=\"{share:.2}\"></meter> ")).unwrap_or_default();
    let headline = entry.headline().map(|found| format!("<small>{}</small>", message(&found.message)));
    let headline = headline.unwrap_or_default();
    let mut out = format!(
        "<details class=\"file\" data-tags=\"{}\"{}><summary class=\"columns\"><span class=\"path\">{}</span>\
         <span><i class=\"{status}\">{status}</i></span><span><i class=\"{verdict}\">{verdict}</i></span>\
         <span>{meter}{}</span><span>{}</span>{headline}</summary>\n<div>\n",
        tags(entry).join(" "),
        if is_open { " open" } else { "" },
        name(&entry.path),
        entry.coverage_text(),
        fidelities(entry.findings.iter()),
    );
    if let Some(verdict) = &entry.verdict {
        _ = writeln!(out, "<p><b>{}</b>: {}</p>", verdict.outcome.name(), message(&verdict.evidence()));
    }
    let findings: Vec<_> = entry.all_findings().collect();
    let mut placed = BTreeSet::new();
    let changed = entry.changes.iter().filter(|change| change.is_shown());
    let diffs: String = changed.map(|change| side_by_side(change, &findings, &mut placed)).collect();
    // What needs a person comes first, even if it also stands beside its line.
    let listed = findings
        .iter()
        .enumerate()
        .filter(|(at, finding)| finding.level == Level::Error || !placed.contains(at));
    let mut listed: Vec<_> = listed.map(|(_, finding)| finding).collect();
    listed.sort_by_key(|finding| std::cmp::Reverse(finding.level));
    out.extend(listed.into_iter().map(|finding| note(finding, true)));
    out.extend(entry.outlines.iter().map(|outlines| graph::picture(&outlines.original)));
    out.extend(entry.details.tables.iter().map(table));
    out + &diffs + "</div></details>\n"
}

fn note(finding: &Finding, with_place: bool) -> String {
    let Finding { rule, level, place, .. } = finding;
    let label = finding.fidelity.map_or(level.name(), |fidelity| fidelity.name());
    let mut out =
        format!("<div class=\"finding {}\"><i class=\"{label}\">{label}</i> <b>{rule}</b> ", level.name());
    if with_place && place.line_text.is_empty() && *rule == super::STALE_RULE {
        out += &format!("{}: ", name(&place.path));
    }
    out += &message(&finding.message);
    if with_place && !place.line_text.is_empty() {
        _ = write!(
            out,
            "<pre><span>{}:{}</span>{}</pre>",
            name(&place.path),
            place.line,
            escaped(place.line_text.trim())
        );
    }
    out.extend(finding.help.iter().map(|help| format!("<div class=\"help\">{}</div>", message(help))));
    out + "</div>\n"
}

/// Adds to `placed` the positions of the findings that it shows beside their lines.
fn side_by_side(change: &Change, findings: &[Finding], placed: &mut BTreeSet<usize>) -> String {
    let is_here = |(_, finding): &(usize, &Finding)| {
        finding.place.path == change.path && !finding.place.line_text.is_empty()
    };
    let by_line: BTreeSet<_> = findings
        .iter()
        .enumerate()
        .filter(is_here)
        .map(|(at, finding)| (finding.place.line as usize, at))
        .collect();
    let new = if change.original.is_none() { " (new)" } else { "" };
    let mut out =
        format!("<h3>{}{new}</h3>\n<table class=\"diff\"><col><col><col><col><col>\n", name(&change.path));
    for hunk in &change.hunks {
        out += "<tbody>\n";
        let mut numbers = [hunk.old_start, hunk.new_start];
        for run in hunk.runs() {
            let sides = run.marked();
            for row in 0..sides[0].len().max(sides[1].len()) {
                out += "<tr>";
                for (side, class) in ["old", "new"].into_iter().enumerate() {
                    numbers[side] += usize::from(row < sides[side].len());
                    out += &cell(sides[side].get(row), numbers[side], Some(class).filter(|_| !run.is_equal));
                }
                out += "<td>";
                for &(_, at) in
                    by_line.range((numbers[0], 0)..(numbers[0] + 1, 0)).filter(|_| row < sides[0].len())
                {
                    placed.insert(at);
                    out += &note(&findings[at], false);
                }
                out += "\n";
            }
        }
    }
    out + "</table>\n"
}

fn cell(line: Option<&MarkedLine>, number: usize, class: Option<&str>) -> String {
    let Some(line) = line else { return "<th><td class=\"none\">".into() };
    let piece = |&(is_changed, bytes): &(bool, &[u8])| {
        let text = escaped(String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']));
        if is_changed && !text.trim().is_empty() { format!("<mark>{text}</mark>") } else { text }
    };
    let class = class.map(|class| format!(" class=\"{class}\"")).unwrap_or_default();
    format!("<th>{number}<td{class}>{}", line.iter().map(piece).collect::<String>())
}
