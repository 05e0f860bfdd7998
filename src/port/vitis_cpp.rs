//! A port to Vitis HLS C++: new files beside the original, which stays as it is.

use std::path::Path;

use super::{File, Options, Port, unbuilt, unreadable};
use crate::check::{self, Reason, Verdict};
use crate::cpp::{self, Package};
use crate::dialect::{Design, Dialect};
use crate::finding::Finding;
use crate::source::Diagnostic;

pub(super) fn port(original: &Design, options: &Options) -> Result<Port, Diagnostic> {
    let mut package = cpp::port(original, &options.rules_for(original))?;
    package.findings.extend(super::demands::launched_overlaps(original, options.launch())?);
    let (stem, path) = (&package.stem, &original.unit.sources[original.unit.main].path);
    let mut files = vec![
        File::new(path.with_file_name(format!("{stem}.cpp")), &package.source[..]),
        File::new(path.with_file_name(package.header_name()), &package.header[..]),
        File::new(path.with_file_name(format!("{stem}.mk")), package.build_file()),
    ];
    let mut verdict = None;
    if let Some(options) = &options.check {
        let (outcome, bench) = check(original, &package, options)?;
        files.extend(bench);
        verdict = Some(outcome);
    }
    let mut port = Port { link: package.link_lines(), verdict, ..Port::from_files(original, files) };
    port.findings.extend(package.findings);
    Ok(port)
}

/// Reads the port afresh from its text. Gives the verdict, and the files of a test bench if a case suits one.
fn check(
    original: &Design,
    package: &Package,
    options: &check::Options,
) -> Result<(Verdict, Vec<File>), Diagnostic> {
    let unchecked = |reason| Ok((Verdict::inconclusive(options.seed, vec![reason]), Vec::new()));
    if let Some(reason) = unbuilt(original) {
        return unchecked(reason);
    }
    if package.findings.iter().any(Finding::is_manual) {
        return unchecked(Reason::new("a construct was left unported, so the port was not run"));
    }
    let folder = original.unit.sources[original.unit.main].path.parent().unwrap_or(Path::new(""));
    let port = match package.input(folder).read(Dialect::Xilinx) {
        Ok(port) => port,
        Err(fault) => return unchecked(unreadable(fault)),
    };
    let options = &super::options_for(original, options);
    let (verdict, sample) = check::compare_and_sample(original.runnable()?, &port, options)?;
    let bench = sample.into_iter().flat_map(|sample| {
        let path = |ending| folder.join(format!("{}_tb.{ending}", package.stem));
        [
            File::new(path("cpp"), package.test_bench(&port)),
            File::new(path("dat"), cpp::case_file(&port, &sample)),
        ]
    });
    Ok((verdict, bench.collect()))
}
