//! SARIF 2.1.0, for code scanning services and editors.

use std::path::Path;

use serde_json::{Value, json};

use super::{Entry, Exit, Report};
use crate::finding::Finding;
use crate::source::{Level, paths};

pub(super) fn render(report: &Report) -> String {
    let mut findings = report.findings();
    // GitHub makes an alert of every result, and a note asks nothing of anybody.
    findings.retain(|it| it.level > Level::Note);
    let mut names: Vec<_> = findings.iter().map(|finding| finding.rule).collect();
    names.sort_unstable();
    names.dedup();
    let result = |finding: &Finding| {
        json!({
            "ruleId": finding.rule,
            "ruleIndex": names.partition_point(|&name| name < finding.rule),
            "level": finding.level,
            // A single brace would open a placeholder.
            "message": { "text": super::with_help(finding).replace('{', "{{").replace('}', "}}") },
            "locations": [{ "physicalLocation": {
                "artifactLocation": { "uri": uri(&finding.place.path) },
                "region": { "startLine": finding.place.line, "startColumn": finding.place.column },
            }}],
            "properties": { "fidelity": finding.fidelity },
        })
    };
    let artifact = |entry: &Entry| {
        let properties = json!({ "status": entry.status, "verdict": entry.verdict_name(), "tables": entry.details.tables });
        json!({ "location": { "uri": uri(&entry.path) }, "properties": properties })
    };
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "hlsport",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": names.iter().map(|name| rule(name)).collect::<Vec<_>>(),
            }},
            "invocations": [{ "executionSuccessful": report.exit() != Exit::BadInput }],
            "columnKind": "unicodeCodePoints",
            "artifacts": report.files.iter().map(artifact).collect::<Vec<_>>(),
            "results": findings.iter().map(result).collect::<Vec<_>>(),
            "properties": { "tables": report.tables },
        }],
    });
    format!("{log:#}\n")
}

/// GitHub requires both descriptions and the help, and takes about 1,000 characters of a description.
fn rule(name: &str) -> Value {
    let known = crate::port::all_rules().into_iter().find(|rule| rule.name == name);
    let general = format!("A finding of hlsport of the kind `{name}`. Its message says what to do.");
    let (summary, explanation) = known.map_or((&*general, &*general), |it| (it.summary(), it.explanation));
    let reason = explanation.split("\n\n").nth(1).filter(|it| !it.starts_with("```") && it.len() < 1000);
    json!({
        "id": name,
        "shortDescription": { "text": summary },
        "fullDescription": { "text": reason.unwrap_or(summary).replace('\n', " ") },
        "help": { "text": explanation, "markdown": explanation },
    })
}

fn uri(path: &Path) -> String {
    let path = paths::in_repository(path);
    let encoded = path.as_os_str().as_encoded_bytes().iter().map(|&byte| match char::from(byte) {
        letter if std::path::is_separator(letter) => "/".into(),
        letter if letter.is_ascii_alphanumeric() || "-._~".contains(letter) => letter.into(),
        _ => format!("%{byte:02X}"),
    });
    let encoded: String = encoded.collect();
    if path.is_absolute() { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}
