//! Shift registers and line buffers.

mod generated;
mod ports;
mod shapes;
mod short;

use std::path::Path;

use hlsport::dialect::{Design, Dialect, Input, Target};
use hlsport::finding::Finding;
use hlsport::launch::LaunchFile;
use hlsport::preprocess::Flags;
use hlsport::rules::{self, Options};

/// Every kernel here is `k(in, out, n)`.
fn launch(length: u64) -> LaunchFile {
    let text = format!(
        "[buffers]
        in = {{ type = 'int', len = {length}, random = [1, 999] }}
        out = {{ type = 'int', len = {length} }}
        [[launch]]
        kernel = 'k'
        args = ['in', 'out', {length}]"
    );
    LaunchFile::parse(Path::new("k.launch.toml"), text).unwrap()
}

fn read(source: &str, dialect: Dialect, defines: &[String]) -> Design {
    let flags = Flags { defines: defines.to_vec(), ..Flags::default() };
    Input::from_text("k.cl", source, flags).read(dialect).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

struct Port {
    text: String,
    findings: Vec<Finding>,
}

impl Port {
    fn of_rule(&self, rule: &str) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.rule == rule).collect()
    }
}

fn port_with(source: &str, options: &Options) -> Port {
    let design = read(source, options.target.dialect().other(), &[]);
    let port = rules::rewrite(&design, options).unwrap_or_else(|error| panic!("{error}\n{source}"));
    let text = String::from_utf8(port.input.sources[port.input.main].bytes.clone()).unwrap();
    let manual = port.findings.iter().find(|finding| finding.is_manual());
    assert!(manual.is_none(), "{manual:#?}\n{text}");
    Port { text, findings: port.findings }
}

fn port(source: &str, target: Target) -> Port {
    port_with(source, &Options::new(target))
}

/// What the kernel writes. It may not fault, nor read anything undefined.
fn results(design: &Design, length: u64) -> Vec<u8> {
    let text = || String::from_utf8_lossy(&design.unit.sources[design.unit.main].bytes);
    let run = hlsport::run::run_design(design, &launch(length), &Default::default(), &mut |_| {});
    let run = run.unwrap_or_else(|error| panic!("{error}\n{}", text()));
    assert!(run.problems.is_empty(), "{}\n{}", run.problems[0], text());
    let out = run.array("out").unwrap().bytes.clone();
    assert!(out.iter().any(|&byte| byte != 0), "no results\n{}", text());
    out
}

/// Whether the port builds with `defines`. If it does, it must still agree with the original.
fn agrees_or_refuses(original: &str, port: &str, defines: &[String], length: u64) -> bool {
    let ported = read(port, Dialect::Xilinx, defines);
    let stops_the_build = |message: &str| {
        (message.contains("hlsport") && message.contains("line-buffer"))
            || (message.contains("size is negative") && port.contains("typedef char hlsport_"))
    };
    let is_refused = ported.errors.iter().any(|error| stops_the_build(&error.message));
    if !is_refused {
        let expected = results(&read(original, Dialect::Intel, defines), length);
        assert!(results(&ported, length) == expected, "differs with {defines:?}\n{port}");
    }
    !is_refused
}

/// Ports back, and gives a text that has no line buffer and the results of the original.
fn restored(original: &str, ported: &str, length: u64) -> String {
    let back = port(ported, Target::Intel).text;
    assert!(!back.contains("line-buffer") && !back.contains("_line_"), "{back}");
    let [before, after] = [original, &back].map(|text| results(&read(text, Dialect::Intel, &[]), length));
    assert!(before == after, "{back}");
    back
}
