//! Checks a port, and weighs the evidence.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::campaign::Campaign;
use super::changes::{Changes, changed_table_bytes, unchecked_branches};
use super::dead::DeadCode;
use super::inputs::SearchReport;
use super::pairing::Pairing;
use super::proof::Standing;
use super::run::Run;
use super::side::Side;
use super::trial::{Difference, Ruling, Trial};
use super::{Case, Expected, Options, Outcome, RULE, Reason, Sample, Verdict};
use super::{explain, fences, hints, libraries, narrowing, proof, sample, unseen};
use crate::arena::Arena;
use crate::dialect::Design;
use crate::finding::Finding;
use crate::interp::{Fault, FaultKind};
use crate::ir::{KernelId, Probes, Site};
use crate::sema::{Space, StmtId, VarId};
use crate::source::{Diagnostic, Level, Place};

/// Fails on a bad launch file, or if a failure cannot be saved.
pub fn compare(original: &Design, port: &Design, options: &Options) -> Result<Verdict, Diagnostic> {
    Ok(check([original, port], options, false)?.0)
}

/// The same, with a case on which the two agree, if there is one that a test bench can run.
pub(crate) fn compare_and_sample(
    original: &Design,
    port: &Design,
    options: &Options,
) -> Result<(Verdict, Option<Sample>), Diagnostic> {
    check([original, port], options, true)
}

fn check(
    designs: [&Design; 2],
    options: &Options,
    wants_sample: bool,
) -> Result<(Verdict, Option<Sample>), Diagnostic> {
    let Examination { mut verdict, approximation, sample } =
        examine(designs, options, Probes::default(), wants_sample)?;
    // Approximate calls run as the exact ones. With their results spoilt, one that has moved shows.
    if let Some(doubt) = approximation.filter(|_| verdict.outcome == Outcome::Tested) {
        let (options, probes) = (
            Options { save_failure: None, ..options.clone() },
            Probes { approximations: true, ..Probes::default() },
        );
        if examine(designs, &options, probes, false)?.verdict.outcome != Outcome::Tested {
            verdict.doubt(doubt);
        }
    }
    Ok((verdict, sample))
}

struct Examination {
    verdict: Verdict,
    /// If changed code of the port has an approximate call, the doubt in case that has moved.
    approximation: Option<Reason>,
    sample: Option<Sample>,
}

fn examine(
    [original, port]: [&Design; 2],
    options: &Options,
    probes: Probes,
    wants_sample: bool,
) -> Result<Examination, Diagnostic> {
    let sides = Side::named(original, "original", probes).and_then(|mut first| {
        let mut second = Side::named(port, "port", probes)?;
        libraries::share_extents([&mut first, &mut second]);
        first.changed_table_bytes = changed_table_bytes([&first, &second]);
        Ok([first, second])
    });
    let [original, port] = match sides {
        Ok(sides) => sides,
        Err(reason) => {
            let verdict = Verdict::inconclusive(options.seed, vec![*reason]);
            return Ok(Examination { verdict, approximation: None, sample: None });
        }
    };
    let pairing = Pairing::of(&original, &port, options);
    pairing.check_matches(options)?;
    let (trial, changes) =
        (Trial::new(&pairing, options.ulp), Changes::between([original.design, port.design]));
    let standings = proof::standings(&trial, &changes, options)?;
    let is_same = standings.values().map(Standing::is_proved).collect();
    let unshown = [fences::doubt(&pairing, &is_same), libraries::doubt(&pairing, &is_same)];
    let mut session = Session {
        campaign: Campaign::new(vec![&original, &port], options)?,
        trial,
        is_same,
        standings,
        changes,
        doubts: Vec::new(),
    };
    let call = unseen::changed_approximations(&port, &session.changes).first().copied();
    let approximation = call.map(|call| unseen::approximation_doubt(&port, call));
    let difference = session.search()?;
    session.trial.keep_provisional_doubt();
    session.trial.doubts.extend(session.trial.pace.doubt());
    let best = session.campaign.evidence.sample.take().filter(|_| wants_sample && difference.is_none());
    let mut verdict = session.verdict(difference);
    unshown.into_iter().flatten().for_each(|doubt| verdict.doubt(doubt));
    let fixed = best.and_then(|(_, case)| sample::fixed(&pairing, &case));
    let sample = fixed.map(|(case, expected)| Sample { case, expected, module: port.module });
    Ok(Examination { verdict, approximation, sample })
}

/// Sizes at which these loops run on for longer than the distances that their constants may stand for.
fn refuting_sizes(design: &Design, loops: &[StmtId]) -> impl Iterator<Item = u64> + use<> {
    let constants = loops.iter().flat_map(|&stmt| design.exprs_in(stmt));
    let constants = constants.filter_map(|expr| design.constant_integer(expr)).map(i64::unsigned_abs);
    let distances: BTreeSet<_> = constants.filter(|distance| (100..=1 << 16).contains(distance)).collect();
    distances.into_iter().rev().take(3).map(|distance| 2 * distance + 2)
}

struct Session<'a> {
    campaign: Campaign<'a>,
    trial: Trial<'a>,
    /// For each kernel of the original, whether the port's is proved to be the same.
    is_same: Arena<KernelId, bool>,
    standings: Arena<KernelId, Standing>,
    changes: Changes,
    /// What keeps the verdict from `tested`.
    doubts: Vec<Reason>,
}

impl Session<'_> {
    /// Finds the places that must run: those that changed, in kernels that are not proved.
    fn find_wanted(&mut self) {
        let (pairing, [old, new]) = (self.trial.pairing, &self.trial.claims);
        let claiming: Vec<_> =
            new.wider_than(old, &self.changes.loops).iter().map(|claim| claim.stmt).collect();
        let distances = old
            .all
            .iter()
            .map(|claim| claim.least())
            .filter(|&least| least < u64::MAX && !claiming.is_empty());
        self.campaign.distances = distances.collect::<BTreeSet<_>>().into_iter().collect();
        self.campaign.sizes.extend(refuting_sizes(pairing.port.design, &claiming));
        let claimed = claiming.iter().filter_map(|&stmt| pairing.port.design.as_loop(stmt));
        let claimed: Vec<_> = claimed.map(|parts| Site::Stmt(parts.body)).collect();
        self.trial.has_new_claim = !claiming.is_empty();
        let changed: Vec<_> = self.is_same.ids().filter(|&id| !self.is_same[id]).collect();
        let kernels = [changed.clone(), pairing.port_kernels(changed.iter().copied())];
        for (index, side) in pairing.sides().into_iter().enumerate() {
            let counters: FxHashSet<_> =
                kernels[index].iter().flat_map(|&id| &side.traits[id].counters).collect();
            let sites = self.changes.sites[index].iter().chain(claimed.iter().filter(|_| index == 1));
            let is_live = |site: &Site| {
                side.counters.get(site).is_some_and(|own| own.iter().any(|at| counters.contains(at)))
            };
            let dead = DeadCode::of(side.design);
            self.campaign.wanted.extend(
                sites.copied().filter(is_live).filter(|&site| !dead.contains(site)).map(|site| (index, site)),
            );
        }
        if !changed.is_empty() {
            self.campaign.narrowings = narrowing::find(pairing, &kernels[1], &self.campaign.launch_file);
        }
        self.campaign.wanted.sort();
        self.campaign.wanted.dedup();
        self.campaign.sizes.extend(self.overflowing_sizes());
        let (original, campaign) = (pairing.original, &mut self.campaign);
        if !campaign.wanted.is_empty() {
            campaign.slow_lines = original.slow_lines();
            campaign.slow_lines.retain(|line| {
                campaign.wanted.contains(&(0, Site::Stmt(line.stmt))) && original.can_lengthen(line)
            });
            campaign.sizes.extend(campaign.slow_lines.iter().map(|line| 2 * line.shifts + 2));
        }
    }

    /// Sizes that fill a channel that became shallower, or that wrap a byte which a launch leaves for the next.
    fn overflowing_sizes(&self) -> Vec<u64> {
        let pairing = self.trial.pairing;
        let depths = &pairing.original.module.channels;
        let filling =
            pairing.shallower_channels().take(4).flat_map(|(id, depth)| [depth + 2, depths[id].depth]);
        let has_byte = self.campaign.narrowings.iter().any(|it| it.scalar.bits() <= 8);
        filling.chain(has_byte.then_some(super::inputs::WRAPS_A_BYTE)).collect()
    }

    /// Gives the reason for a `different`, if there is one.
    fn search(&mut self) -> Result<Option<Reason>, Diagnostic> {
        self.find_wanted();
        let (pairing, options) = (self.trial.pairing, self.campaign.options);
        let mut networks = pairing.networks();
        let mut missing = None;
        networks.retain(|network| {
            let obstacle = network.iter().find_map(|&kernel| pairing.obstacle(kernel));
            let Some(obstacle) = obstacle.or_else(|| pairing.network_obstacle(network)) else { return true };
            if obstacle.is_difference {
                missing = Some(obstacle.reason)
            } else {
                self.doubts.push(obstacle.reason)
            }
            false
        });
        if missing.is_some() {
            return Ok(missing);
        }
        // A generated input comes first where there is a difference, since it can be made small.
        let launched = self.run_launch_file()?;
        self.trial.excuses_leftovers = options.is_sized;
        if let Some(network) = launched.as_ref().and_then(|found| {
            networks.iter().position(|network| {
                found
                    .case
                    .launches
                    .iter()
                    .any(|launch| network.contains(&launch.kernel) && !self.is_same[launch.kernel])
            })
        }) {
            networks.swap(0, network);
        }
        networks.sort_by_key(|network| network.iter().all(|&kernel| self.is_same[kernel]));
        for (position, network) in networks.iter().enumerate() {
            let is_changed = network.iter().any(|&kernel| !self.is_same[kernel]);
            let later = networks.len() - position - 1;
            let report = self.campaign.search(network, is_changed, later, Some(&mut self.trial));
            match &report.difference {
                Some(difference) if difference.case.alone => self.doubt_alone(difference)?,
                Some(difference) => return explain::difference(pairing, difference, options).map(Some),
                None => {}
            }
            self.doubt_network(network, is_changed, &report);
        }
        launched.map(|difference| explain::difference(pairing, &difference, options)).transpose()
    }

    /// Adds what the search of a network has failed to show about the network as a whole.
    fn doubt_network(&mut self, network: &[KernelId], is_changed: bool, report: &SearchReport) {
        let (pairing, evidence) = (self.trial.pairing, &self.campaign.evidence);
        if !network.iter().any(|kernel| evidence.productive.contains(kernel)) {
            if !report.has_misfits && self.campaign.input_space(network, false, None).has_outputs() {
                let reason = self.campaign.no_results(network, report);
                // A proof assumes that the original has no such fault, so it may be about no input at all.
                let is_assumed_away = |fault: &Fault| match fault.kind {
                    FaultKind::OutOfBounds { space, .. } => matches!(space, Space::Private | Space::Local),
                    _ => matches!(fault.kind, FaultKind::DivisionByZero | FaultKind::ChannelIndex { .. }),
                };
                let is_void =
                    self.has_other_code(network) && report.failure.as_ref().is_some_and(is_assumed_away);
                if is_changed || is_void { self.doubts.push(reason) } else { self.note(reason) }
            }
        } else if is_changed
            && pairing.sides().iter().any(|side| side.has_static_variables())
            && !network.iter().any(|kernel| evidence.relaunched.contains(kernel))
        {
            let message =
                "variables keep their values between launches, and no second launch could be compared";
            let place = pairing.original.kernel_place(network[0]);
            self.doubts
                .push(Reason::new(message).at(place).advice("give a launch file that can be run twice"));
        }
    }

    fn has_other_code(&self, kernels: &[KernelId]) -> bool {
        kernels.iter().any(|&kernel| !matches!(self.standings[kernel], Standing::Same))
    }

    fn note(&mut self, reason: Reason) {
        let design = self.campaign.original.design;
        let place =
            reason.place.unwrap_or_else(|| Place::top_of(&design.unit.sources[design.unit.main].path));
        self.trial
            .findings
            .push(Finding { help: reason.advice, ..Finding::new(RULE, Level::Note, place, reason.message) });
    }

    /// The other kernels may never send what this one got, so that is not yet a difference.
    fn doubt_alone(&mut self, difference: &Difference) -> Result<(), Diagnostic> {
        let options = Options { save_failure: None, ..self.campaign.options.clone() };
        let reason = explain::difference(self.trial.pairing, difference, &options)?;
        let name = &self.campaign.original.module.kernels[difference.case.launches[0].kernel].name;
        let message = format!("when `{name}` runs alone on made-up channel data, {}", reason.message);
        self.doubts.push(
            Reason { message, ..reason }.advice("a launch file that runs the whole design would settle it"),
        );
        Ok(())
    }

    /// Runs the launch file's case, and then the same twice over if a launch can leave state behind.
    fn run_launch_file(&mut self) -> Result<Option<Difference>, Diagnostic> {
        let Some(mut case) = self.campaign.launched_case()? else { return Ok(None) };
        let (pairing, original) = (self.trial.pairing, self.campaign.original);
        let mut run = original.run(&case);
        if let Some(deeper) = self.trial.run_deeper(&mut case, &run, &[]) {
            run = deeper;
        }
        let kernels: Vec<_> = case.launches.iter().map(|launch| launch.kernel).collect();
        let is_changed = self.has_other_code(&kernels);
        let mut found = None;
        self.trial.is_on_launch_file = true;
        if let Some(fault) = &run.fault {
            let failure = fault.to_diagnostic(Level::Warning, original.design, &original.module).message;
            let message = format!("the original fails on the launch file, so that is no evidence: {failure}");
            let (place, advice) = (original.place(fault.site), "`hlsport run` shows more");
            if is_changed {
                self.doubts.push(Reason::new(message).at(place).advice(advice));
            } else {
                self.trial.warn(place, message, advice.into());
            }
        } else {
            match self.compare_launched(&case, run, is_changed) {
                Err(difference) => found = Some(*difference),
                Ok(false) if is_changed => self.doubts.push(
                    Reason::new("the two sides could not be compared on the launch file")
                        .advice("`hlsport run` shows what each does with it; try it with `--schedule` and `--undefined` too"),
                ),
                Ok(_) if is_changed && (original.keeps_state(&kernels) || pairing.port.has_static_variables()) => {
                    // The second launch is the check's own idea, so it counts as a generated input.
                    self.trial.excuses_leftovers = self.campaign.options.is_sized;
                    let twice = case.clone().after(case);
                    let run = Some(original.run(&twice)).filter(|run| run.fault.is_none());
                    match run.map(|run| self.compare_launched(&twice, run, is_changed)) {
                        Some(Err(difference)) => found = Some(*difference),
                        Some(Ok(true)) => self.campaign.evidence.relaunched.extend(kernels),
                        Some(Ok(false)) if self.trial.excuses_leftovers => self.trial.warn(
                            original.kernel_place(kernels[0]),
                            "tokens stay in a sized channel after these launches, so a second round can hang".into(),
                            "let a kernel read the last tokens before it ends".into(),
                        ),
                        _ => {}
                    }
                }
                Ok(_) => {}
            }
        }
        (self.trial.is_on_launch_file, self.campaign.unbudgeted) = (false, self.campaign.spent());
        Ok(found)
    }

    /// Tells whether the case, which the original has finished as `run`, became evidence.
    fn compare_launched(&mut self, case: &Case, run: Run, is_changed: bool) -> Result<bool, Box<Difference>> {
        let runs = match self.trial.compare(case, &run, &[]) {
            Ruling::Different(difference) => return Err(difference),
            Ruling::Void => return Ok(false),
            Ruling::Same(port) => [run, *port],
        };
        if let Some(hazard) = self.trial.find_hazard(case, runs.each_ref(), is_changed) {
            return Err(Box::new(hazard));
        }
        let mut expected = Expected::new(&runs[0]);
        let is_defined = expected.vary(self.campaign.original, case, &[], 1);
        if is_defined {
            self.campaign.evidence.add(
                case,
                &runs,
                &expected,
                expected.is_productive(case, &runs[0].written),
            );
            self.campaign.evidence.count(case, &runs[0]);
        }
        Ok(is_defined)
    }

    /// The statements that have not run, and that constants make dead on the other side alone.
    fn revived(&self) -> Vec<(usize, Site)> {
        let sides = self.trial.pairing.sides();
        let dead = sides.map(|side| DeadCode::of(side.design));
        let has_run = |side: usize, site| {
            sides[side]
                .counters
                .get(&site)
                .is_some_and(|own| own.iter().any(|&at| self.campaign.evidence.reached[side][at]))
        };
        let is_live =
            |side: usize, site| sides[side].counters.contains_key(&site) && !dead[side].contains(site);
        let revived = self.changes.kept.iter().filter_map(|pair| {
            let sites = pair.map(Site::Stmt);
            (!has_run(0, sites[0]) && !has_run(1, sites[1])).then_some(())?;
            let live = [0, 1].map(|side| is_live(side, sites[side]));
            (live[0] != live[1]).then(|| (usize::from(live[1]), sites[usize::from(live[1])]))
        });
        revived.collect()
    }

    /// Adds the doubts that the runs leave about a changed program.
    fn weigh(&mut self) {
        let revived = self.revived();
        self.campaign.wanted.extend(revived);
        self.doubts.append(&mut self.trial.doubts);
        self.doubts.extend(self.campaign.missing_evidence(self.trial.pairing, !self.doubts.is_empty()));
        if self.is_same.is_empty() {
            let advice = "if its kernels are under an `#if`, give the `-D` that selects them";
            self.doubts.push(Reason::new("there is no kernel to run").advice(advice));
        } else if self.campaign.evidence.productive.is_empty() && self.doubts.is_empty() {
            self.doubts.push(Reason::new("no run produced results"));
        }
    }

    /// What the verdict does not cover.
    fn add_notes(&mut self) {
        let (pairing, evidence) = (self.trial.pairing, &self.campaign.evidence);
        let mut notes: Vec<_> = unchecked_branches(pairing.original.design, pairing.port.design)
            .into_iter()
            .map(|place| {
                Reason::new("this branch was edited but is not compiled, so it is unchecked")
                    .at(place)
                    .advice("check again with the `-D` that selects it")
            })
            .collect();
        notes.extend((evidence.runs_alone > 0).then(|| {
            Reason::new(format!(
                "in {} of the runs one kernel ran alone, on made-up channel data, to reach what the whole design had not",
                evidence.runs_alone
            ))
        }));
        notes.extend(evidence.stray_read.map(|site| {
            Reason::new(
                "the original reads before the start of a buffer here, so the value was taken as undefined",
            )
            .at(pairing.original.place(site))
        }));
        let started = pairing.port_kernels(pairing.kernels.ids());
        for &extra in pairing.extras.iter().filter(|extra| !started.contains(extra)) {
            let message = format!(
                "`{}` is not in the original, so it is unchecked",
                pairing.port.module.kernels[extra].name
            );
            notes.push(Reason::new(message).at(pairing.port.kernel_place(extra)));
        }
        notes.into_iter().for_each(|note| self.note(note));
    }

    fn verdict(mut self, difference: Option<Reason>) -> Verdict {
        let (pairing, options) = (self.trial.pairing, self.campaign.options);
        let is_proved = !self.is_same.is_empty()
            && pairing.extras.is_empty()
            && self.is_same.values().all(|&is_same| is_same)
            && (self.doubts.is_empty() && self.trial.doubts.is_empty()
                || self.standings.values().all(|it| matches!(it, Standing::Same)));
        if difference.is_none() && !is_proved {
            self.weigh();
        }
        let unseen = unseen::doubts(pairing, &self.changes);
        let is_proved = is_proved && unseen.is_empty();
        self.doubts.extend(unseen);
        self.add_notes();
        let mut findings = std::mem::take(&mut self.trial.findings);
        findings.extend(pairing.host_changes(options.compares_hints));
        let requests = if options.compares_hints {
            hints::compare(pairing, &self.changes, &mut findings)
        } else {
            Vec::new()
        };
        let mut parts = proof::parts(pairing, &self.standings, &self.campaign.evidence.most_counts);
        parts.retain(|_| difference.is_none());
        let (outcome, reasons) = match difference {
            Some(reason) => (Outcome::Different, vec![reason]),
            None if is_proved => (Outcome::Proved, Vec::new()),
            None if self.doubts.is_empty() => (Outcome::Tested, Vec::new()),
            None => (Outcome::Inconclusive, self.doubts),
        };
        let evidence = &self.campaign.evidence;
        let coverage = if evidence.runs == 0 { 0.0 } else { self.campaign.coverage() };
        let name = |&(side, var): &(usize, VarId)| pairing.sides()[side].design[var].name.clone();
        let flushed: BTreeSet<_> = evidence.flushed.iter().map(name).collect();
        Verdict {
            flushed: flushed.into_iter().collect(),
            parts,
            outcome,
            executed: !evidence.productive.is_empty() && coverage >= 0.5,
            coverage,
            runs: evidence.runs,
            seed: options.seed,
            ulp: Some(options.ulp).filter(|&ulp| ulp > 0 && outcome != Outcome::Proved),
            bytes_left_out: evidence.bytes_left_out,
            reasons,
            findings,
            requests,
        }
    }
}
