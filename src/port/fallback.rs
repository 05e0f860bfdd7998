//! Checks a restructured port to C++, and gives up rewrites until the check is conclusive.

use std::sync::atomic::{AtomicBool, Ordering};

use super::RuleOptions;
use super::restructure::{self, Choice, Weighing};
use super::vitis_cpp::{Checked, check};
use crate::check::{self, Outcome, Reason, Verdict};
use crate::cpp::Package;
use crate::dialect::Design;
use crate::finding::Finding;
use crate::rules::engine::{RESTRUCTURE, Rewrites};
use crate::rules::loops::recurrences::{partial_sums, short_adder};
use crate::rules::loops::{BRANCHING, CLAIMS, PROMISED_CLAIMS, REORDERING};
use crate::rules::memory;
use crate::source::{Diagnostic, Level};

/// The form to write. Reordered sums differ by design, so a port with them must pass without them.
pub(super) fn checked_form(
    original: &Design,
    weighing: &Weighing,
    rules: &RuleOptions,
    options: &check::Options,
) -> Result<(Package, Checked), Diagnostic> {
    let choice = weighing.choose(rules)?;
    if !choice.package.rewrites.iter().any(|&(_, rule)| rule == partial_sums::RULE.name) {
        return check_in_turn(original, weighing, choice, rules, options);
    }
    let Choice { package: reordered, tuning, notes } = choice;
    let first = attempt(original, &reordered, options)?;
    if first.0.outcome < Outcome::Inconclusive {
        return Ok((reordered, first));
    }
    let in_order = RuleOptions { reorder_sums: false, tuning: tuning.clone(), ..rules.clone() };
    let choice = Choice { package: weighing.port(&in_order, &notes)?, tuning, notes };
    let (mut package, (mut verdict, bench)) = check_in_turn(original, weighing, choice, &in_order, options)?;
    if verdict.outcome >= Outcome::Inconclusive || others(&package) != others(&reordered) {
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
    verdict.doubt(
        reason.advice("to test this port, run `hlsport check` with `--ulp` and a launch file of real data"),
    );
    Ok((reordered, (verdict, bench)))
}

/// The rewrites of a port, but for the two that hide the wait for an adder, of which a sum has one or the other.
fn others(package: &Package) -> Rewrites {
    let for_sums = [partial_sums::RULE.name, short_adder::RULE.name];
    package.rewrites.iter().filter(|(_, rule)| !for_sums.contains(rule)).cloned().collect()
}

/// The check of a port that is not written if it differs, so that its input could not be replayed.
fn attempt(original: &Design, package: &Package, options: &check::Options) -> Result<Checked, Diagnostic> {
    check(original, package, &check::Options { save_failure: None, ..options.clone() })
}

/// Checks the restructured form. Only if that is not conclusive does any other get a check.
fn check_in_turn(
    original: &Design,
    weighing: &Weighing,
    Choice { package: restructured, notes, .. }: Choice,
    rules: &RuleOptions,
    options: &check::Options,
) -> Result<(Package, Checked), Diagnostic> {
    if restructured.rewrites.is_empty() {
        return check(original, &restructured, options).map(|checked| (restructured, checked));
    }
    let first = attempt(original, &restructured, options)?;
    if first.0.outcome < Outcome::Inconclusive {
        return Ok((restructured, first));
    }
    let mut literal = weighing.literal_port(&notes)?;
    // The literal port decides whether the others are wanted, but they need not wait for it.
    let is_settled = AtomicBool::new(false);
    let check_literal = || {
        let plain = check(original, &literal, options);
        is_settled
            .store(!plain.as_ref().is_ok_and(|it| it.0.outcome < Outcome::Inconclusive), Ordering::Relaxed);
        plain
    };
    let is_wanted = || !is_settled.load(Ordering::Relaxed);
    let (plain, partial) = rayon::join(check_literal, || {
        with_fewer_rewrites(original, weighing, (&restructured.rewrites, &first.0), rules, options, is_wanted)
    });
    let plain = plain?;
    match (first.0.outcome, plain.0.outcome) {
        (Outcome::Inconclusive, Outcome::Inconclusive) => return Ok((restructured, first)),
        (_, Outcome::Different) => return Ok((literal, plain)),
        _ => {}
    }
    if let Some(found) = if is_wanted() { partial? } else { None } {
        return Ok(found);
    }
    literal.findings.push(retreat(original, "the port stays literal", &first.0));
    Ok((literal, plain))
}

/// The first port that passes the check without some of the `rewrites`, which got the `verdict` together.
/// It gives up as soon as that `is_wanted` no longer.
fn with_fewer_rewrites(
    original: &Design,
    weighing: &Weighing,
    (rewrites, verdict): (&Rewrites, &Verdict),
    rules: &RuleOptions,
    options: &check::Options,
    is_wanted: impl Fn() -> bool,
) -> Result<Option<(Package, Checked)>, Diagnostic> {
    // A claim changes no result, so it can only have been found false.
    let likeliest = if verdict.outcome == Outcome::Different { &[&CLAIMS] } else { BRANCHING };
    // These rest on the original being free of races, which the check may have failed to show.
    let others = [REORDERING, &[&memory::RULE]].map(|more| [&[&CLAIMS][..], more].concat());
    // Claims that nothing has proved go first, and never come back.
    let suspects = [&[][..], likeliest].into_iter().chain(others.iter().map(Vec::as_slice));
    let suspects = suspects.map(|more| [&[&PROMISED_CLAIMS][..], more].concat());
    let mut tried = vec![rewrites.clone()];
    for suspects in suspects.take_while(|_| is_wanted()) {
        let is_suspect = |(_, rule): &&(String, &str)| suspects.iter().any(|it| it.name == *rule);
        let left_out = Rewrites::from_iter(rewrites.iter().filter(is_suspect).cloned());
        let mut fewer = rules.clone();
        let kernels = rewrites.iter().map(|(kernel, _)| kernel);
        fewer
            .tuning
            .declined
            .extend(kernels.flat_map(|it| suspects.iter().map(|rule| (it.clone(), rule.name))));
        let choice = (!left_out.is_empty()).then(|| weighing.choose(&fewer)).transpose()?;
        let is_new = |it: &Package| !it.rewrites.is_empty() && !tried.contains(&it.rewrites);
        let Some(mut package) = choice.map(|it| it.package).filter(|it| is_new(it) && is_wanted()) else {
            continue;
        };
        let checked = attempt(original, &package, options)?;
        if checked.0.outcome < Outcome::Inconclusive {
            let names = Vec::from_iter(std::collections::BTreeSet::from_iter(left_out.iter().map(|it| it.1)));
            let what = format!("the port was made without `{}`", names.join("` and `"));
            package.findings.push(match names == [PROMISED_CLAIMS.name] {
                true => broken_promise(original, &what, verdict),
                false => retreat(original, &what, verdict),
            });
            return Ok(Some((package, checked)));
        }
        tried.push(package.rewrites);
    }
    Ok(None)
}

/// Says `what` was given up after the `verdict` on the port with all its rewrites.
fn retreat(original: &Design, what: &str, verdict: &Verdict) -> Finding {
    let why = verdict.reasons.first().map(|reason| format!(": {}", reason.message)).unwrap_or_default();
    let place = restructure::top_of(original);
    if verdict.outcome == Outcome::Different {
        return restructure::own_fault(place, format!("{what}, since the restructured one was wrong{why}"));
    }
    let message = format!("{what}, since the restructured one is inconclusive{why}");
    let advice = verdict.reasons.first().and_then(|reason| reason.advice.clone());
    let advice = advice.unwrap_or_else(|| "a launch file or a larger `--budget` may settle it".into());
    Finding::new(RESTRUCTURE.name, Level::Warning, place, message).help(advice)
}

/// The same where only unproved claims were given up. If they are false, the original races.
fn broken_promise(original: &Design, what: &str, verdict: &Verdict) -> Finding {
    let why = verdict.reasons.first().map(|reason| format!(": {}", reason.message)).unwrap_or_default();
    let message = format!("{what}, since the original's work-items may race{why}");
    Finding::new(RESTRUCTURE.name, Level::Warning, restructure::top_of(original), message)
        .help("if the host rules that out, say so under `[arguments]` in a launch file")
}
