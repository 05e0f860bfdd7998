//! The check: what it proves, what it finds, and when it admits that it does not know.

mod channels;
mod command;
mod corpus;
mod cpp_by_hand;
mod cpp_ports;
mod fences;
mod hazards;
mod launches;
mod libraries;
mod limits;
mod narrowing;
mod races;
mod reach;
mod results;
mod state;
mod unseen;

use hlsport::check::{self, Options, Outcome, Verdict};
use hlsport::dialect::Input;
use hlsport::preprocess::Flags;

/// A text that has `extern "C"` is C++.
fn read(stem: &str, text: &str) -> hlsport::Design {
    let name = format!("{stem}.{}", if text.contains("extern \"C\"") { "cpp" } else { "cl" });
    Input::from_text(name, text, Flags::default()).read_detecting().unwrap()
}

/// The verdict on `original` with one edit, with proofs and the solver.
#[track_caller]
fn prove_edit(original: &str, old: &str, new: &str) -> Verdict {
    let port = read("port", &edited(original, old, new));
    check::compare(&read("original", original), &port, &Options::default()).unwrap()
}

/// The verdict of the runs alone, which no proof may contradict.
fn check_with(original: &str, port: &str, options: &Options) -> Verdict {
    let (original, port) = (read("original", original), read("port", port));
    let verdict =
        check::compare(&original, &port, &Options { is_symbolic: false, ..options.clone() }).unwrap();
    assert!(
        verdict.outcome != Outcome::Different || !check::proves(&original, &port),
        "a false proof: {verdict:?}"
    );
    verdict
}

fn check(original: &str, port: &str) -> Verdict {
    check_with(original, port, &Options::default())
}

#[track_caller]
fn edited(source: &str, old: &str, new: &str) -> String {
    assert!(source.contains(old), "there is no `{old}` to replace");
    source.replacen(old, new, 1)
}

/// The verdict on `original` with one edit.
#[track_caller]
fn check_edit(original: &str, old: &str, new: &str) -> Verdict {
    check(original, &edited(original, old, new))
}

/// `told` must stand in a reason or a finding.
#[track_caller]
fn assert_verdict(verdict: &Verdict, outcome: Outcome, told: &str) {
    let reasons = verdict.reasons.iter().flat_map(|reason| [Some(&reason.message), reason.advice.as_ref()]);
    let findings = verdict.findings.iter().map(|finding| &finding.message);
    let text: Vec<_> = reasons.flatten().chain(findings).map(String::as_str).collect();
    assert!(verdict.outcome == outcome && text.join("\n").contains(told), "{verdict}\n{}", text.join("\n"));
    if outcome == Outcome::Tested {
        assert!(verdict.executed, "{verdict}");
    }
}
