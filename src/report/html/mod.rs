//! One offline page: a summary that can be filtered, and each file's verdict, findings and changes.

mod cycles;
mod graph;

use std::collections::BTreeSet;
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::change::{Hunk, MarkedLine};
use super::summary::fidelities;
use super::{Change, Entry, Exit, Report, Table};
use crate::finding::Finding;
use crate::source::{Level, paths};

pub(super) fn render(report: &Report) -> String {
    let mut entries: Vec<_> = report.files.iter().collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.exit()));
    let rows = report.skipped.iter().map(|one| [one.path.display().to_string(), one.reason.to_string()]);
    let skipped = Table::of("Skipped", ["File", "Why"], rows);
    let policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content=(policy);
            "\n" title { "hlsport: " (report.title) } "\n"
            style { (PreEscaped(include_str!("page.css"))) }
            main {
                h1 { "hlsport " small { (report.title) } }
                dl { @for (label, counts) in report.summary() { dt { (label) } dd { (counts) } } }
                @for finding in &report.general { (note(finding, true)) }
                @for shown in &report.tables { (table(shown)) }
                @if entries.len() > 1 { (filters(report)) }
                div.columns {
                    @for heading in ["File", "Status", "Verdict", "Coverage", "Constructs"] { span { (heading) } }
                }
                @for entry in &entries { (file(entry, entries.len() <= 3)) "\n" }
                @if !skipped.rows.is_empty() { (table(&skipped)) }
                footer {
                    "hlsport " (env!("CARGO_PKG_VERSION")) ". "
                    "A verdict is about results, not about speed or area on an FPGA."
                }
            }
            script { (PreEscaped(include_str!("page.js"))) }
        }
        "\n"
    };
    page.into_string()
}

/// A message, with what it quotes between backticks set as code.
fn message(text: &str) -> Markup {
    html! {
        @for (is_code, piece) in super::quoted_pieces(text) {
            @if is_code { code { (piece) } } @else { (piece) }
        }
    }
}

fn name(path: &Path) -> String {
    paths::tidy(path).display().to_string()
}

fn table(table: &Table) -> Markup {
    html! {
        h2 { (message(&table.title)) }
        table.plain {
            tr { @for column in &table.columns { th { (message(column)) } } }
            @for row in &table.rows { tr { @for cell in row { td { (message(cell)) } } } "\n" }
        }
    }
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

fn filters(report: &Report) -> Markup {
    let all: Vec<_> = report.files.iter().flat_map(tags).collect();
    let order = "to-do failed manual stale ported unchanged different inconclusive tested proved warnings channels host";
    html! {
        nav {
            input type="search" placeholder="Filter by path" aria-label="Filter by path";
            @for tag in order.split(' ').filter(|tag| all.contains(tag)) {
                button aria-pressed="false" value=(tag) {
                    (tag.replace('-', " ")) " " b { (all.iter().filter(|&&other| other == tag).count()) }
                }
            }
            output {}
        }
    }
}

fn file(entry: &Entry, is_open: bool) -> Markup {
    let findings: Vec<_> = entry.all_findings().collect();
    let mut placed = BTreeSet::new();
    let shown = entry.changes.iter().filter(|change| change.is_shown());
    let diffs: Vec<_> = shown.map(|change| side_by_side(change, &findings, &mut placed)).collect();
    // What needs a person comes first, even if it also stands beside its line.
    let is_listed = |(at, finding): &(usize, &Finding)| finding.level == Level::Error || !placed.contains(at);
    let mut listed: Vec<_> = findings.iter().enumerate().filter(is_listed).collect();
    listed.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.level));
    html! {
        details.file data-tags=(tags(entry).join(" ")) open[is_open] {
            summary.columns {
                span.path { (name(&entry.path)) }
                @for word in [entry.status.name(), entry.verdict_name()] { span { i class=(word) { (word) } } }
                span {
                    @if let Some(verdict) = entry.verdict.as_ref().filter(|verdict| verdict.runs > 0) {
                        meter value=(format!("{:.2}", verdict.coverage)) {} " " (entry.coverage_text())
                    }
                }
                span { (fidelities(entry.findings.iter())) }
                @if let Some(headline) = entry.headline() { small { (message(&headline.message)) } }
            }
            div {
                @if let Some(verdict) = &entry.verdict {
                    p { b { (verdict.outcome.name()) } ": " (message(&verdict.evidence())) }
                }
                @if let Some(estimate) = &entry.estimate { p { b { "estimate" } ": " (estimate) } }
                @if let Some(tools) = entry.tools { p { b { "builds with" } ": " (tools) } }
                (cycles::picture(&entry.details.bars))
                @for (_, finding) in listed { (note(finding, true)) "\n" }
                @if let Some(outlines) = &entry.outlines { (graph::picture(&outlines.original)) }
                @for shown in &entry.details.tables { (table(shown)) }
                @for diff in diffs { (diff) }
            }
        }
    }
}

fn note(finding: &Finding, with_place: bool) -> Markup {
    let Finding { rule, level, place, .. } = finding;
    let label = finding.fidelity.map_or(level.name(), |fidelity| fidelity.name());
    html! {
        div class={ "finding " (level.name()) } {
            i class=(label) { (label) } " " b { (rule) } " "
            @if *rule == super::STALE_RULE && place.line_text.is_empty() { (name(&place.path)) ": " }
            (message(&finding.message))
            @if with_place && !place.line_text.is_empty() {
                pre { span { (name(&place.path)) ":" (place.line) } (place.line_text.trim()) }
            }
            @if let Some(help) = &finding.help { div.help { (message(help)) } }
        }
    }
}

/// Adds to `placed` the positions of the findings that it shows beside their lines.
fn side_by_side(change: &Change, findings: &[Finding], placed: &mut BTreeSet<usize>) -> Markup {
    let is_here = |(_, finding): &(usize, &Finding)| {
        finding.place.path == change.path && !finding.place.line_text.is_empty()
    };
    let here = findings.iter().enumerate().filter(is_here);
    let by_line: BTreeSet<_> = here.map(|(at, finding)| (finding.place.line as usize, at)).collect();
    let mut rows_of = |hunk: &Hunk| {
        let (mut rows, mut old_number, mut new_number) = (Vec::new(), hunk.old_start, hunk.new_start);
        for run in hunk.runs() {
            let [old, new] = run.marked();
            for row in 0..old.len().max(new.len()) {
                old_number += usize::from(row < old.len());
                new_number += usize::from(row < new.len());
                let beside = by_line.range((old_number, 0)..(old_number + 1, 0)).filter(|_| row < old.len());
                placed.extend(beside.clone().map(|&(_, at)| at));
                rows.push(html! {
                    (cell(old.get(row), old_number, (!run.is_equal).then_some("old")))
                    (cell(new.get(row), new_number, (!run.is_equal).then_some("new")))
                    td { @for &(_, at) in beside { (note(&findings[at], false)) } }
                });
            }
        }
        rows
    };
    html! {
        h3 { (name(&change.path)) @if change.original.is_none() { " (new)" } }
        table.diff {
            col; col; col; col; col;
            @for hunk in &change.hunks { tbody { @for row in rows_of(hunk) { "\n" tr { (row) } } } }
        }
    }
}

fn cell(line: Option<&MarkedLine>, number: usize, class: Option<&str>) -> Markup {
    let Some(line) = line else { return html! { th {} td.none {} } };
    html! {
        th { (number) }
        td class=[class] {
            @for &(is_changed, bytes) in line {
                @let text = String::from_utf8_lossy(bytes);
                @let text = text.trim_end_matches(['\r', '\n']);
                @if is_changed && !text.trim().is_empty() { mark { (text) } } @else { (text) }
            }
        }
    }
}
