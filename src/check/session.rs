//! Checks an OpenCL C port, and weighs the evidence.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::campaign::Campaign;
use super::changes::{Changes, changed_table_bytes, unchecked_branches};
use super::dead::DeadCode;
use super::inputs::networks;
use super::pairing::Pairing;
use super::side::Side;
use super::trial::{Difference, Ruling, Trial};
use super::{Case, Expected, Jobs, Options, Outcome, RULE, Reason, Verdict, explain, hints, proof, unseen};
use crate::arena::Arena;
use crate::dialect::Design;
use crate::finding::Finding;
use crate::ir::{KernelId, Site};
use crate::sema::{StmtId, StmtKind, VarId};
use crate::source::{Diagnostic, Level, Place};

/// Unreached places that are listed one by one.
const MOST_LISTED: usize = 5;

/// Fails on a bad launch file, or if a failure cannot be saved.
pub fn compare(original: &Design, port: &Design, options: &Options) -> Result<Verdict, Diagnostic> {
    let sides = Side::named(original, "original").and_then(|mut first| {
        let second = Side::named(port, "port")?;
        first.changed_table_bytes = changed_table_bytes([&first, &second]);
        Ok([first, second])
    });
    let [original, port] = match &sides {
        Ok(sides) => sides,
        Err(reason) => return Ok(Verdict::inconclusive(options.seed, vec![Reason::clone(reason)])),
    };
    let pairing = Pairing::of(original, port, options);
    pairing.check_matches(options)?;
    let mut session = Session {
        campaign: Campaign::new(vec![original, port], options)?,
        trial: Trial::new(&pairing, options.ulp),
        is_same: proof::same_kernels(&pairing)?,
        changes: Changes::between([original.design, port.design]),
        doubts: Vec::new(),
    };
    let difference = session.search()?;
    Ok(session.verdict(difference))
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
    changes: Changes,
    /// What keeps the verdict from `tested`.
    doubts: Vec<Reason>,
}

impl Session<'_> {
    /// Finds the places that must run: those that changed, in kernels that are not proved.
    fn find_wanted(&mut self) {
        let (pairing, [old, new]) = (self.trial.pairing, &self.trial.claims);
        let sides = [pairing.original, pairing.port];
        let is_new = |claim: &&super::claims::Claim| {
            let before = self.changes.loops.get(&claim.stmt);
            !old.all.iter().any(|own| Some(&own.stmt) == before && own.implies(claim))
        };
        let claiming: Vec<_> = new.all.iter().filter(is_new).map(|claim| claim.stmt).collect();
        self.campaign.sizes.extend(refuting_sizes(pairing.port.design, &claiming));
        let claimed = claiming.iter().filter_map(|&stmt| pairing.port.design.as_loop(stmt));
        let claimed: Vec<_> = claimed.map(|parts| Site::Stmt(parts.body)).collect();
        let counters: FxHashSet<_> =
            claimed.iter().filter_map(|site| pairing.port.counters.get(site)).flatten().collect();
        for (id, partner) in pairing.kernels.iter() {
            let own = partner.iter().flat_map(|partner| &pairing.port.traits[partner.kernel].counters);
            self.is_same[id] &= own.into_iter().all(|counter| !counters.contains(counter));
        }
        self.trial.has_new_claim = !claiming.is_empty();
        let changed: Vec<_> = self.is_same.ids().filter(|&id| !self.is_same[id]).collect();
        let kernels = [changed.clone(), pairing.port_kernels(changed.into_iter())];
        for (index, side) in sides.into_iter().enumerate() {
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
        self.campaign.wanted.sort();
        self.campaign.wanted.dedup();
        self.campaign.sizes.extend(self.overflowing_sizes());
    }

    /// Sizes that overflow a channel that became shallower, or a 16-bit variable that changed.
    fn overflowing_sizes(&self) -> Vec<u64> {
        let pairing = self.trial.pairing;
        let is_short = |&(side, site): &(usize, Site)| {
            let design = [pairing.original, pairing.port][side].design;
            let Site::Stmt(stmt) = site else { return false };
            let StmtKind::Declaration(declaration) = design[stmt].kind else { return false };
            let mut scalars =
                design[declaration].vars.iter().filter_map(|&var| design.types.scalar(design[var].ty));
            scalars.any(|scalar| !scalar.is_float() && (9..=16).contains(&scalar.bits()))
        };
        let depths = &pairing.original.module.channels;
        let filling =
            pairing.shallower_channels().take(4).flat_map(|(id, depth)| [depth + 2, depths[id].depth]);
        filling.chain(self.campaign.wanted.iter().any(is_short).then_some(70_000)).collect()
    }

    /// Gives the reason for a `different`, if there is one.
    fn search(&mut self) -> Result<Option<Reason>, Diagnostic> {
        self.find_wanted();
        let (pairing, options) = (self.trial.pairing, self.campaign.options);
        let mut networks = networks(pairing.original);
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
            let is_productive =
                network.iter().any(|kernel| self.campaign.evidence.productive.contains(kernel));
            if !is_productive && self.campaign.input_space(network, false, None).has_outputs() {
                let reason = self.campaign.no_results(network, &report);
                if is_changed { self.doubts.push(reason) } else { self.note(reason) }
            }
        }
        launched.map(|difference| explain::difference(pairing, &difference, options)).transpose()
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

    fn run_launch_file(&mut self) -> Result<Option<Difference>, Diagnostic> {
        let Some(mut case) = self.campaign.launched_case()? else { return Ok(None) };
        let (pairing, original) = (self.trial.pairing, self.campaign.original);
        let mut run = original.run(&case);
        if let Some(deeper) = self.trial.run_deeper(&mut case, &run, &[]) {
            run = deeper;
        }
        let mut found = None;
        let is_changed = case.launches.iter().any(|launch| !self.is_same[launch.kernel]);
        if let Some(fault) = &run.fault {
            let failure = fault.to_diagnostic(Level::Warning, original.design, &original.module);
            let message =
                format!("the original fails on the launch file, so that is no evidence: {}", failure.message);
            self.trial.warn(original.place(fault.site), message, "`hlsport run` shows more".into());
        } else {
            match self.trial.compare(&case, &run, &[]) {
                Ruling::Different(difference) => found = Some(*difference),
                Ruling::Void => {}
                Ruling::Same(port) => {
                    let (mut expected, runs) = (Expected::new(&run), [run, *port]);
                    found = is_changed.then(|| self.trial.find_race(&case, runs.each_ref())).flatten();
                    found = found.or_else(|| self.trial.find_false_claim(&case, runs.each_ref(), is_changed));
                    if expected.vary(pairing.original, &case, &[], 1) {
                        let is_productive = expected.is_productive(&case, &runs[0].written);
                        self.campaign.evidence.add(&case, &runs, &expected, is_productive);
                        self.campaign.evidence.count(&case, &runs[0]);
                    }
                }
            }
        }
        self.campaign.unbudgeted = self.campaign.spent();
        Ok(found)
    }

    /// The statements that have not run, and that constants make dead on the other side alone.
    fn revived(&self) -> Vec<(usize, Site)> {
        let sides = [self.trial.pairing.original, self.trial.pairing.port];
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

    /// Adds the doubts that the evidence leaves about the changed places.
    fn weigh(&mut self) {
        let revived = self.revived();
        self.campaign.wanted.extend(revived);
        let (pairing, evidence) = (self.trial.pairing, &self.campaign.evidence);
        let sides = [pairing.original, pairing.port];
        let is_unreached = |&&(side, site): &&(usize, Site)| {
            !sides[side].counters[&site].iter().any(|&counter| evidence.reached[side][counter])
        };
        let mut unreached: Vec<_> = self
            .campaign
            .wanted
            .iter()
            .filter(is_unreached)
            .map(|&(side, site)| (side, sides[side].place(site)))
            .collect();
        unreached.sort_by_key(|(side, place)| (*side, place.path.clone(), place.line));
        unreached.dedup_by_key(|(side, place)| (*side, place.path.clone(), place.line));
        if self.doubts.is_empty() {
            let (total, advice) = (unreached.len(), self.campaign.advice());
            for (at, (side, place)) in unreached.into_iter().take(MOST_LISTED).enumerate() {
                let more = if at + 1 == MOST_LISTED && total > MOST_LISTED {
                    format!(", nor {} more", total - MOST_LISTED)
                } else {
                    String::new()
                };
                let message = format!(
                    "no compared run reached this changed place of the {}{more}",
                    ["original", "port"][side]
                );
                self.doubts.push(Reason::new(message).at(place).advice(&advice));
            }
        }
        let mut seen = FxHashSet::default();
        for (index, side) in
            sides.into_iter().enumerate().filter(|_| self.doubts.is_empty()).collect::<Vec<_>>()
        {
            for line in side.traits.values().flat_map(|traits| &traits.lines) {
                let is_changed = self.campaign.wanted.contains(&(index, Site::Stmt(line.stmt)));
                if is_changed
                    && !evidence.flushed.contains(&(index, line.var))
                    && seen.insert((index, line.var))
                    && side.can_lengthen(line)
                {
                    let name = &side.design[line.var].name;
                    let message =
                        format!("no run with results was long enough to pass data through `{name}` twice");
                    self.doubts.push(
                        Reason::new(message)
                            .at(side.place(Site::Stmt(line.stmt)))
                            .advice(self.campaign.advice()),
                    );
                }
            }
        }
        for (id, depth) in pairing.shallower_channels() {
            // A channel that always carries the same number of elements has shown all it can.
            let has_shown =
                evidence.traffic.get(&id).is_some_and(|&(fewest, most)| most > depth || fewest == most);
            let kernels = &pairing.original.module.kernels;
            let is_inner = kernels.values().any(|it| it.reads.contains(&id))
                && kernels.values().any(|it| it.writes.contains(&id));
            if is_inner && !has_shown {
                let name = &pairing.original.module.channels[id].name;
                let message = format!(
                    "the port makes `{name}` shallower, and no run sent more than its {depth} elements"
                );
                self.doubts.push(
                    Reason::new(message)
                        .at(pairing.original.channel_place(id))
                        .advice(self.campaign.advice()),
                );
            }
        }
        let mut tables = FxHashSet::default();
        let unread = pairing.original.changed_table_bytes.difference(&evidence.changed_table_bytes);
        for &(table, byte) in unread.filter(|&&(table, _)| tables.insert(table)) {
            let design = pairing.original.design;
            let Some(var) = pairing.original.module.statics[table].var else { continue };
            let element = byte / design.types.size(design.types.dimensions(design[var].ty).0).max(1);
            let message = format!(
                "the port changes element {element} of `{}`, and no compared run read it",
                design[var].name
            );
            let place = design.unit.place(design[var].name_token);
            self.doubts.push(Reason::new(message).at(place).advice(self.campaign.advice()));
        }
        if let Some(fault) = &self.trial.overrun {
            let message = "on some inputs the port was still running long after the original had ended";
            self.doubts
                .push(Reason::new(message).at(pairing.port.place(fault.site)).advice(self.campaign.advice()));
        }
        if evidence.productive.is_empty() && self.doubts.is_empty() {
            let message = match pairing.original.module.kernels.is_empty() {
                true => "there is no kernel to run",
                false => "no run produced results",
            };
            self.doubts.push(Reason::new(message));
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
            Reason::new("the original reads just before the start of a buffer here, so the value was taken as undefined")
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
        // Without kernels there is no code to compare, only text.
        let has_code = !self.is_same.is_empty() || self.changes.sites.iter().all(Vec::is_empty);
        let is_proved =
            has_code && pairing.extras.is_empty() && self.is_same.values().all(|&is_same| is_same);
        if difference.is_none() && !is_proved {
            self.weigh();
        }
        let unseen = unseen::doubts(pairing);
        let is_proved = is_proved && unseen.is_empty();
        self.doubts.extend(unseen);
        self.add_notes();
        let mut findings = std::mem::take(&mut self.trial.findings);
        findings.extend(pairing.host_changes());
        let requests = if options.compares_hints {
            findings.extend(pairing.launch_changes());
            hints::compare(pairing, &self.changes, &mut findings)
        } else {
            Vec::new()
        };
        let (outcome, reasons) = match difference {
            Some(reason) => (Outcome::Different, vec![reason]),
            None if is_proved => (Outcome::Proved, Vec::new()),
            None if self.doubts.is_empty() => (Outcome::Tested, Vec::new()),
            None => (Outcome::Inconclusive, self.doubts),
        };
        let evidence = &self.campaign.evidence;
        let coverage = if evidence.runs == 0 { 0.0 } else { self.campaign.coverage() };
        let name =
            |&(side, var): &(usize, VarId)| [pairing.original, pairing.port][side].design[var].name.clone();
        let flushed: BTreeSet<_> = evidence.flushed.iter().map(name).collect();
        let jobs = |(steps, case): &(u64, Case)| {
            Some(Jobs([case.job(), pairing.translate(case)?.with_steps(steps * 8).job()]))
        };
        Verdict {
            flushed: flushed.into_iter().collect(),
            flushing_run: evidence.flushing_case.as_ref().and_then(jobs),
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
