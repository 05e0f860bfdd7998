//! `hlsport explain`, and the page that is generated from the same text.

use std::process::{Command, Output};

fn explain(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_hlsport")).arg("explain").args(arguments).output().unwrap()
}

#[test]
fn the_reference_is_fresh() {
    let is_fresh = explain(&["--all"]).stdout == include_bytes!("../../docs/rules.md");
    assert!(is_fresh, "run `cargo run -- explain --all > docs/rules.md`");
}

#[test]
fn rules_are_listed_and_explained() {
    let list = String::from_utf8(explain(&[]).stdout).unwrap();
    assert_eq!(
        list.lines().count(),
        hlsport::rules::all().len() + hlsport::cpp::RULES.len() + hlsport::from_cpp::RULES.len()
    );
    assert!(String::from_utf8(explain(&["unroll"]).stdout).unwrap().contains("opencl_unroll_hint(LANES)"));
}

#[test]
fn a_construct_leads_to_its_rule() {
    let output = explain(&["safelen"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("`dependence`"));
}
