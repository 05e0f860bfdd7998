//! Ports each file under `fixtures/` and keeps a snapshot of what happened. A new fixture needs no code.

use std::path::{Path, PathBuf};

use hlsport::dialect::{Dialect, Input};
use hlsport::preprocess::Flags;
use hlsport::rules::Rewritten;

use crate::laws;

pub fn fixtures(folder: &str) -> Vec<(String, Input)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rules/fixtures").join(folder);
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    paths.sort();
    let open = |path: PathBuf| {
        (path.file_stem().unwrap().to_string_lossy().into(), Input::open(&path, Flags::default()).unwrap())
    };
    paths.into_iter().map(open).collect()
}

fn findings(port: &Rewritten) -> String {
    let lines = port.findings.iter().map(|finding| {
        let (place, fidelity) =
            (&finding.place, finding.fidelity.map(|it| format!(" {it:?}")).unwrap_or_default());
        let file = place.path.file_name().unwrap().to_string_lossy();
        format!(
            "{file}:{} {:?}{fidelity} [{}] {}\n",
            place.line, finding.level, finding.rule, finding.message
        )
    });
    lines.chain(port.link.iter().map(|line| format!("link: {line}\n"))).collect()
}

fn hold_to_the_laws(folder: &str, source: Dialect) {
    for (name, input) in fixtures(folder) {
        let laws::RoundTrip { there, back } = laws::hold(&input, source);
        let (port, returned) = (laws::diff(&input, &there.input), laws::diff(&input, &back.input));
        let snapshot = format!("{port}\n# Findings\n{}\n# There and back\n{returned}", findings(&there));
        insta::assert_snapshot!(format!("{folder}_{name}"), snapshot, &name);
    }
}

#[test]
fn from_intel() {
    hold_to_the_laws("intel", Dialect::Intel);
}

#[test]
fn from_xilinx() {
    hold_to_the_laws("xilinx", Dialect::Xilinx);
}

#[test]
fn refusals_say_why() {
    for (name, input) in fixtures("refused") {
        let port = laws::port(&input, input.read_detecting().unwrap().dialect);
        assert!(port.findings.iter().any(|finding| finding.is_manual()), "{name} was ported");
        insta::assert_snapshot!(format!("refused_{name}"), findings(&port), &name);
    }
}

#[test]
fn every_rule_has_a_fixture() {
    let mut unused: Vec<_> = hlsport::rules::all().iter().map(|rule| rule.name).collect();
    // No port runs these. tests/analyze does.
    unused.retain(|name| hlsport::rules::optimize::RULES.iter().all(|rule| rule.name != *name));
    unused.retain(|name| *name != hlsport::rules::optimize::pipes::RULE.name);
    // It only chooses among other rules, and tests/nests holds it to that.
    unused.retain(|name| *name != hlsport::rules::engine::RESTRUCTURE.name);
    // These act only once a search has given them their factors, which tests/nests makes it do.
    unused.retain(|name| !["more-lanes", "side-by-side"].contains(name));
    for (folder, source) in
        [("intel", Dialect::Intel), ("xilinx", Dialect::Xilinx), ("refused", Dialect::Intel)]
    {
        for (_, input) in fixtures(folder) {
            let there = laws::port(&input, source);
            let back = laws::port(&there.input, source.other());
            unused.retain(|name| {
                there.findings.iter().chain(&back.findings).all(|finding| finding.rule != *name)
            });
        }
    }
    // Only C++ ports run the rules of `loops`.
    for kernel in ["barriers", "order", "nests", "buffers", "tiles"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cpp/kernels/{kernel}.cl"));
        let design = Input::open(&path, Flags::default()).unwrap().read_detecting().unwrap();
        let port =
            hlsport::cpp::port(&design, &hlsport::rules::Options::new(hlsport::dialect::Target::VitisCpp))
                .unwrap();
        unused.retain(|name| port.findings.iter().all(|finding| finding.rule != *name));
    }
    assert_eq!(unused, [""; 0]);
}
