//! A port to Vitis HLS C++: new files beside the original, which stays as it is.

use std::path::Path;

use super::restructure::{self, Forms};
use super::{File, Options, Port, RuleOptions, unbuilt, unreadable};
use crate::check::{self, Outcome, Reason, Verdict};
use crate::cpp::{self, Package};
use crate::dialect::{Design, Dialect};
use crate::finding::Finding;
use crate::rules::engine::{RESTRUCTURE, Rewrites};
use crate::rules::loops::partial_sums;
use crate::rules::target_rules;
use crate::source::{Diagnostic, Level};

pub(super) fn port(original: &Design, options: &Options) -> Result<Port, Diagnostic> {
    let rules = options.rules_for(original);
    let forms = restructure::forms(original, &rules)?;
    let (mut package, checked) = match &options.check {
        Some(check) => {
            checked_form(original, forms, &rules, check).map(|(package, it)| (package, Some(it)))?
        }
        None => (forms.restructured.unwrap_or(forms.literal), None),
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
    let mut port = Port { link: package.link_lines(), verdict, ..Port::from_files(original, files) };
    port.findings.extend(package.findings);
    Ok(port)
}

/// What Vitis would refuse in a port. One that is unfinished, or that hlsport cannot read, has findings that say so.
fn broken_rules(original: &Design, package: &Package) -> Vec<Finding> {
    let is_whole = !package.findings.iter().any(Finding::is_manual);
    let port = is_whole.then(|| package.input(Path::new("")).read(Dialect::Xilinx).ok()).flatten();
    port.map(|port| target_rules::scan_cpp(original, &port)).unwrap_or_default()
}

/// A verdict, and the files of a test bench if a case suits one.
type Checked = (Verdict, Vec<File>);

/// The form to write. Reordered sums differ by design, so a port with them must pass without them.
fn checked_form(
    original: &Design,
    mut forms: Forms,
    rules: &RuleOptions,
    options: &check::Options,
) -> Result<(Package, Checked), Diagnostic> {
    let reorders = |it: &mut Package| it.rewrites.iter().any(|&(_, rule)| rule == partial_sums::RULE.name);
    let Some(reordered) = forms.restructured.take_if(reorders) else {
        return check_either(original, forms, options);
    };
    let first = check(original, &reordered, &check::Options { save_failure: None, ..options.clone() })?;
    if first.0.outcome < Outcome::Inconclusive {
        return Ok((reordered, first));
    }
    let mut in_order = RuleOptions { reorder_sums: false, ..rules.clone() };
    in_order.tuning.declined.clone_from(&forms.declined);
    let forms = Forms { restructured: Some(cpp::port(original, &in_order)?), ..forms };
    let (mut package, (mut verdict, bench)) = check_either(original, forms, options)?;
    if verdict.outcome >= Outcome::Inconclusive || package.rewrites != others(&reordered) {
        let message = "no sum was reordered, since the rest of that port could not be checked without it";
        package.findings.push(Finding::new(
            RESTRUCTURE.name,
            Level::Warning,
            restructure::top_of(original),
            message,
        ));
        return Ok((package, (verdict, bench)));
    }
    let reason =
        Reason::new("sums were reordered on request; with them in their order, the port passed the check");
    verdict.doubt(reason.advice("to test this port, give a launch file with real data, and `--ulp`"));
    Ok((reordered, (verdict, bench)))
}

/// The rewrites of a port that keep its results.
fn others(package: &Package) -> Rewrites {
    package.rewrites.iter().filter(|&&(_, rule)| rule != partial_sums::RULE.name).cloned().collect()
}

/// Checks the restructured form. Only if that is not conclusive does the literal one get a check too.
fn check_either(
    original: &Design,
    Forms { mut literal, restructured }: Forms,
    options: &check::Options,
) -> Result<(Package, Checked), Diagnostic> {
    let Some(restructured) = restructured else {
        return check(original, &literal, options).map(|checked| (literal, checked));
    };
    // A port that differs is not written, so its input could not be replayed.
    let first = check(original, &restructured, &check::Options { save_failure: None, ..options.clone() })?;
    if first.0.outcome < Outcome::Inconclusive {
        return Ok((restructured, first));
    }
    let second = check(original, &literal, options)?;
    let why = first.0.reasons.first().map(|reason| format!(": {}", reason.message)).unwrap_or_default();
    let place = restructure::top_of(original);
    literal.findings.extend(match (first.0.outcome, second.0.outcome) {
        (Outcome::Inconclusive, Outcome::Inconclusive) => return Ok((restructured, first)),
        (_, Outcome::Different) => None,
        (Outcome::Different, _) => {
            let message = format!("the port stays literal, since the restructured one was wrong{why}");
            Some(restructure::own_fault(place, message))
        }
        _ => {
            let message = format!("the port stays literal, since the restructured one is inconclusive{why}");
            let help = "a launch file or a larger `--budget` may settle it; `--no-check` writes it unchecked";
            Some(Finding::new(RESTRUCTURE.name, Level::Warning, place, message).help(help))
        }
    });
    Ok((literal, second))
}

/// Reads the port afresh from its text.
fn check(original: &Design, package: &Package, options: &check::Options) -> Result<Checked, Diagnostic> {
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
