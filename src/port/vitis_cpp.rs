//! A port to Vitis HLS C++: new files beside the original, which stays as it is.

use std::path::Path;

use super::fallback::checked_form;
use super::restructure::Weighing;
use super::{File, Options, Port, unbuilt, unreadable};
use crate::check::{self, Reason, Verdict};
use crate::cpp::{self, Package};
use crate::dialect::Design;
use crate::finding::Finding;
use crate::rules::target_rules;
use crate::source::Diagnostic;

pub(super) fn port(original: &Design, options: &Options) -> Result<Port, Diagnostic> {
    let rules = options.rules_for(original);
    let weighing = Weighing::new(original, &rules)?;
    let (mut package, checked) = match &options.check {
        Some(check) => {
            checked_form(original, &weighing, &rules, check).map(|(package, it)| (package, Some(it)))?
        }
        None => (weighing.choose(&rules)?.package, None),
    };
    package.findings.extend(super::demands::launched_overlaps(original, options.launch())?);
    package.findings.extend(broken_rules(original, &package));
    let (stem, path) = (&package.stem, &original.unit.sources[original.unit.main].path);
    let mut files = vec![
        File::new(path.with_file_name(format!("{stem}.cpp")), &package.source[..]),
        File::new(path.with_file_name(package.header_name()), &package.header[..]),
    ];
    let build = package.build_files(options.rules.placement.platform.as_ref());
    files.extend(build.into_iter().map(|(name, text)| File::new(path.with_file_name(name), text)));
    let (verdict, bench) = checked.unzip();
    files.extend(bench.into_iter().flatten());
    let reading = package.read().ok().cloned();
    let mut port = Port { link: package.link_lines(), verdict, reading, ..Port::from_files(original, files) };
    port.findings.extend(package.findings);
    Ok(port)
}

/// What Vitis would refuse in a port. One that is unfinished, or that hlsport cannot read, has findings that say so.
fn broken_rules(original: &Design, package: &Package) -> Vec<Finding> {
    package.read_if_whole().map(|port| target_rules::scan_cpp(original, port)).unwrap_or_default()
}

/// A verdict, and the files of a test bench if a case suits one.
pub(super) type Checked = (Verdict, Vec<File>);

/// The port is read from its text, and nothing that the rules know comes with it.
pub(super) fn check(
    original: &Design,
    package: &Package,
    options: &check::Options,
) -> Result<Checked, Diagnostic> {
    let unchecked = |reason| Ok((Verdict::inconclusive(options.seed, vec![reason]), Vec::new()));
    if let Some(reason) = unbuilt(original) {
        return unchecked(reason);
    }
    if package.findings.iter().any(Finding::is_manual) {
        return unchecked(Reason::new("a construct was left unported, so the port was not run"));
    }
    let folder = original.unit.sources[original.unit.main].path.parent().unwrap_or(Path::new(""));
    let port = match package.read() {
        Ok(port) => port,
        Err(fault) => return unchecked(unreadable(fault)),
    };
    let options = &super::options_for(original, options);
    let (verdict, sample) = check::compare_and_sample(original.runnable()?, port, options)?;
    let bench = sample.into_iter().flat_map(|sample| {
        let path = |ending| folder.join(format!("{}_tb.{ending}", package.stem));
        [
            File::new(path("cpp"), package.test_bench(port)),
            File::new(path("dat"), cpp::case_file(port, &sample)),
        ]
    });
    Ok((verdict, bench.collect()))
}
