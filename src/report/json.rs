//! The JSON report. Scripts depend on its names, so fields are only ever added.

use serde_json::{Value, json};

use super::{Entry, Report, Skipped};

pub(super) fn render(report: &Report) -> String {
    let skipped =
        |one: &Skipped| json!({ "path": one.path.to_string_lossy(), "reason": one.reason.to_string() });
    let mut whole = json!({
        "version": 1,
        "files": report.files.iter().map(entry).collect::<Vec<_>>(),
        "skipped": report.skipped.iter().map(skipped).collect::<Vec<_>>(),
        "findings": report.general,
        "removed": report.removed.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
    });
    if !report.tables.is_empty() {
        whole["tables"] = json!(report.tables);
    }
    report.fields.iter().for_each(|(name, field)| whole[name] = field.clone());
    format!("{whole:#}\n")
}

fn entry(entry: &Entry) -> Value {
    let changed = entry.changes.iter().filter(|change| change.is_changed());
    let mut value = json!({
        "path": entry.path.to_string_lossy(),
        "kind": if entry.is_host { "host" } else { "kernel" },
        "stale": entry.is_stale,
        "status": entry.status,
        "verdict": "skipped",
        "executed": false,
        "coverage": 0.0,
        "findings": entry.findings,
        "changed": changed.map(|change| change.path.to_string_lossy()).collect::<Vec<_>>(),
        "written": entry.written.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "link": entry.link,
    });
    if let Some(estimate) = &entry.estimate {
        value["estimate"] = json!(estimate);
    }
    if let Some(tools) = entry.tools {
        value["tools"] = json!(tools);
    }
    if !entry.details.tables.is_empty() {
        value["tables"] = json!(entry.details.tables);
    }
    let verdict = json!(entry.verdict);
    for (name, field) in verdict.as_object().into_iter().flatten().chain(&entry.details.fields) {
        value[name] = field.clone();
    }
    value
}
