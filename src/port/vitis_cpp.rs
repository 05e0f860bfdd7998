//! A port to Vitis HLS C++: new files beside the original, which stays as it is.

use super::{File, Options, Port};
use crate::check::{Reason, Verdict};
use crate::cpp::{self, Checked};
use crate::dialect::Design;
use crate::finding::Finding;
use crate::source::Diagnostic;

pub(super) fn port(original: &Design, options: &Options) -> Result<Port, Diagnostic> {
    let runnable = original.runnable()?;
    let mut package = cpp::port(original, &options.rules_for(original))?;
    let launch = options.check.as_ref().and_then(|check| check.launch.as_deref());
    package.findings.extend(super::demands::launched_overlaps(original, launch)?);
    let (stem, path) = (&package.stem, &original.unit.sources[original.unit.main].path);
    let mut files = vec![
        File::new(path.with_file_name(format!("{stem}.cpp")), &package.source[..]),
        File::new(path.with_file_name(package.header_name()), &package.header[..]),
        File::new(path.with_file_name(format!("{stem}.mk")), package.build_file()),
    ];
    let is_complete = !package.findings.iter().any(Finding::is_manual);
    let mut verdict = None;
    if let Some(options) = &options.check {
        let unported = || {
            Verdict::inconclusive(
                options.seed,
                vec![Reason::new("a construct was left unported, so the port was not run")],
            )
        };
        let checked = is_complete.then(|| cpp::check_package(runnable, &package, options)).transpose()?;
        let Checked { verdict: outcome, test_bench } =
            checked.unwrap_or_else(|| Checked { verdict: unported(), test_bench: None });
        if let Some((bench, case)) = test_bench {
            files.push(File::new(path.with_file_name(format!("{stem}_tb.cpp")), bench));
            files.push(File::new(path.with_file_name(format!("{stem}_tb.dat")), case));
        }
        verdict = Some(outcome);
    }
    let mut port = Port { link: package.link, verdict, ..Port::from_files(original, files) };
    port.findings.extend(package.findings);
    Ok(port)
}
