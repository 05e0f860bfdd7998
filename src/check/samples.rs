//! The cases that a check would choose for a program, for ports that something else has to execute.

use rustc_hash::FxHashSet;

use super::campaign::Campaign;
use super::dead::DeadCode;
use super::expected::{CONFIRMATIONS, Tolerance};
use super::inputs::networks;
use super::side::Side;
use super::{Case, Expected, Options, Outcome, Reason, Results, Verdict, explain};
use crate::dialect::Design;
use crate::interp::{self, Races, Settings};
use crate::ir::{self, Module, Probes, Site};
use crate::sema::StmtId;
use crate::source::Diagnostic;

/// Cases of one network that are kept although they reach no new statement.
const SPARE_CASES: usize = 6;
/// The bytes that all samples together may hold.
const MOST_BYTES: usize = 200 << 20;
/// The largest sample that is searched for races, which takes 64 bytes for each byte that is touched.
const RACE_BYTES: usize = 8 << 20;

pub struct Sample {
    /// Plain bytes, with each buffer at its final size.
    pub case: Case,
    pub expected: Expected,
    /// What the original takes for it.
    pub steps: u64,
    counters: Vec<usize>,
    is_productive: bool,
    reads_undefined: bool,
}

pub struct Samples<'a> {
    /// The cheapest first.
    pub all: Vec<Sample>,
    side: Side<'a>,
    dead: DeadCode<'a>,
    options: Options,
    /// The networks for which no input was found.
    doubts: Vec<Reason>,
}

/// What an original does that OpenCL gives no meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Undefined {
    Race,
    Conversion,
    Read,
}

/// What became of a sample in the port.
pub enum Execution {
    Finished(Results),
    /// With what went wrong: a fault, or a deadlock.
    Failed(String),
    OutOfBudget,
    /// With why the port cannot take this case.
    Skipped(String),
}

/// The statements of the original that ran in compared runs.
pub struct Executed(FxHashSet<StmtId>);

impl Executed {
    pub fn contains(&self, stmt: StmtId) -> bool {
        self.0.contains(&stmt)
    }
}

impl<'a> Samples<'a> {
    /// The search tries hardest to reach the statements in `wanted`.
    /// Fails if the design cannot be run, or on a bad launch file.
    pub fn generate(design: &'a Design, options: &Options, wanted: &[StmtId]) -> Result<Self, Diagnostic> {
        let side = Side::new(design)?;
        let (mut all, mut doubts) = (Vec::new(), Vec::new());
        let mut campaign = Campaign::new(vec![&side], options)?;
        campaign.wanted = wanted.iter().filter_map(|&stmt| Some((0, side.live_site(stmt)?))).collect();
        all.extend(campaign.launched_case()?.and_then(|case| sample(&side, &case)));
        campaign.unbudgeted = campaign.spent();
        let (networks, mut bytes) = (networks(&side), 0);
        for (position, network) in networks.iter().enumerate() {
            let findings = campaign.search(network, true, networks.len() - position - 1, None);
            let (mut reached, mut spares) = (FxHashSet::default(), Vec::new());
            for (case, reach) in &findings.cases {
                if reach.iter().filter(|&&feature| reached.insert(feature)).count() > 0 {
                    spares.insert(0, (true, case));
                } else {
                    spares.push((false, case));
                }
            }
            // Of the others, the last ones are the long runs and the rare outcomes.
            let needed = spares.iter().filter(|(is_needed, _)| *is_needed).count();
            let first_spare = spares.len().saturating_sub(SPARE_CASES).max(needed);
            for &(_, case) in spares[..needed].iter().chain(&spares[first_spare..]) {
                let new = (bytes < MOST_BYTES).then(|| sample(&side, case)).flatten();
                bytes += new
                    .iter()
                    .flat_map(|new| &new.case.buffers)
                    .map(|data| data.bytes.len() * 2)
                    .sum::<usize>();
                all.extend(new);
            }
            let ran_it = |sample: &Sample| {
                sample.is_productive
                    && sample.case.launches.iter().any(|launch| network.contains(&launch.kernel))
            };
            if !all.iter().any(ran_it) && campaign.input_space(network, false, None).has_outputs() {
                doubts.push(campaign.no_results(network, &findings));
            }
        }
        all.sort_by_key(|sample| (sample.case.alone, sample.steps));
        drop(campaign);
        Ok(Self { all, side, dead: DeadCode::of(design), options: options.clone(), doubts })
    }

    pub fn module(&self) -> &Module {
        &self.side.module
    }

    /// False if constants make it dead, or no kernel calls it.
    pub fn is_live(&self, stmt: StmtId) -> bool {
        self.side.live_site(stmt).is_some_and(|site| !self.dead.contains(site))
    }

    fn undefined_in(&self, sample: &Sample) -> Option<Undefined> {
        match () {
            _ if self.has_race(sample) => Some(Undefined::Race),
            _ if self.converts_wildly(sample) => Some(Undefined::Conversion),
            _ => sample.reads_undefined.then_some(Undefined::Read),
        }
    }

    fn has_race(&self, sample: &Sample) -> bool {
        let (case, mut races) = (&sample.case, Races::new(&sample.case.launches));
        let bytes: usize = case.buffers.iter().map(|data| data.bytes.len()).sum();
        if case.is_concurrent() && bytes <= RACE_BYTES {
            interp::run(&self.side.module, case.job(), &mut races);
        }
        !races.found.is_empty()
    }

    /// Whether a result depends on a `float` that is converted to an integer which cannot hold it.
    fn converts_wildly(&self, sample: &Sample) -> bool {
        let Ok(plain) = ir::lower(self.side.design, Probes::default()) else { return false };
        let buffers = interp::run(&plain, sample.case.job(), &mut ()).buffers;
        let is_timed = |launch: &interp::Launch| self.side.traits[launch.kernel].polls;
        !sample.case.launches.iter().any(is_timed)
            && buffers.iter().map(|buffer| &buffer.bytes).ne(&sample.expected.results.buffers)
    }

    /// Compares what `execute` makes of each sample. The verdict is at best `tested`, and it is for
    /// the caller to [doubt](Verdict::doubt) it if a changed place did not run.
    pub fn judge(&self, execute: &mut dyn FnMut(&Sample) -> Execution) -> (Verdict, Executed) {
        let (side, mut reached) = (&self.side, vec![false; self.side.module.counters.len()]);
        let mut verdict =
            Verdict { outcome: Outcome::Tested, ..Verdict::inconclusive(self.options.seed, Vec::new()) };
        let (mut productive, mut is_wild, mut disputed, mut skipped) = (0, false, Vec::new(), None);
        self.doubts.iter().for_each(|doubt| verdict.doubt(doubt.clone()));
        for sample in &self.all {
            let (case, mut expected) = (&sample.case, sample.expected.clone());
            let tolerance = Tolerance {
                ulp: self.options.ulp,
                ignores_line_order: case.is_concurrent(),
                ..Tolerance::default()
            };
            let input = || format!("input: {}", case.describe(side.design, &side.module));
            let execution = match execute(sample) {
                Execution::Failed(_) if case.settings.allows_stray_reads => {
                    Execution::Skipped("the original reads before the start of a buffer".into())
                }
                execution => execution,
            };
            let agrees = |expected: &Expected| matches!(&execution, Execution::Finished(results) if expected.mismatch(case, results, tolerance).is_none());
            let is_failure =
                matches!(execution, Execution::Finished(_) | Execution::Failed(_)) && !agrees(&expected);
            if is_failure && !expected.vary(side, case, &[], CONFIRMATIONS) {
                continue;
            }
            let reason = match &execution {
                Execution::Finished(results) => {
                    let mismatch = expected.mismatch(case, results, tolerance);
                    mismatch.map(|at| explain::mismatch(side, case, [&expected.results, results], at))
                }
                Execution::Failed(cause) => Some(Reason::new(format!("only the port fails: {cause}"))),
                Execution::OutOfBudget => {
                    verdict.doubt(
                        Reason::new("the port was still running long after the original had ended")
                            .advice(input()),
                    );
                    continue;
                }
                Execution::Skipped(cause) => {
                    skipped = Some(cause.clone());
                    continue;
                }
            };
            let excuse = reason.as_ref().and_then(|_| self.undefined_in(sample));
            match reason {
                Some(reason) if case.alone => {
                    let message =
                        format!("when one kernel runs alone on made-up channel data, {}", reason.message);
                    verdict.doubt(Reason { message, ..reason }.advice(input()));
                }
                // Native code does other things there than any fill or schedule does, and they can reach any result.
                Some(reason) if excuse.is_some() => {
                    is_wild |=
                        excuse != Some(Undefined::Read) || !matches!(execution, Execution::Finished(_));
                    disputed.extend(excuse.map(|cause| (cause, reason.advice(input()))))
                }
                Some(reason) => {
                    (verdict.outcome, verdict.reasons) = (Outcome::Different, vec![reason.advice(input())]);
                    break;
                }
                None => {
                    sample.counters.iter().for_each(|&counter| reached[counter] = true);
                    (verdict.runs, productive) =
                        (verdict.runs + 1, productive + usize::from(sample.is_productive));
                    verdict.bytes_left_out += expected.bytes_left_out();
                }
            }
        }
        // Tuned kernels always read what they do not use, and that spoils few runs. A crash shows wilder reads.
        let is_never_defined = self.all.iter().all(|sample| sample.reads_undefined || !sample.is_productive);
        let (is_clear, is_productive) =
            (is_never_defined && !is_wild && disputed.len() >= productive, productive > 0);
        match disputed.into_iter().next().filter(|_| verdict.outcome != Outcome::Different) {
            Some((_, reason)) if is_clear => {
                (verdict.outcome, verdict.reasons) = (Outcome::Different, vec![reason])
            }
            Some((cause, reason)) => {
                let cause = match cause {
                    Undefined::Race => "has a data race",
                    Undefined::Conversion => "converts a `float` that does not fit",
                    Undefined::Read => "reads an undefined value",
                };
                let message = format!("on an input where the original {cause}, {}", reason.message);
                verdict.doubt(Reason { message, ..reason });
            }
            None => {}
        }
        if !is_productive && verdict.outcome == Outcome::Tested {
            let cause = skipped.map(|cause| format!(": {cause}")).unwrap_or_default();
            verdict.doubt(Reason::new(format!("no compared run produced results{cause}")));
        }
        if verdict.runs > 0 {
            verdict.coverage = side.coverage(side.module.kernels.ids(), |counter| reached[counter]);
        }
        verdict.executed = is_productive && verdict.coverage >= 0.5;
        let has_run = |site: Site| side.counters[&site].iter().any(|&counter| reached[counter]);
        let executed = side.design.stmts.ids().filter(|&stmt| side.live_site(stmt).is_some_and(has_run));
        (verdict, Executed(executed.collect()))
    }
}

/// None if the original fails on it, under any fill or schedule that is tried.
fn sample(side: &Side, case: &Case) -> Option<Sample> {
    let first = side.run(case);
    let case = first.fix(case, &side.module, &[]);
    // A fill is the same in all elements, so a difference of two undefined ones looks defined.
    let wary = Case { settings: Settings { warns_of_uninitialised: true, ..case.settings }, ..case.clone() };
    let run = Some(side.run(&wary)).filter(|run| run.fault.is_none() && run.is_settled)?;
    let mut expected = Expected::new(&run);
    expected.vary(side, &case, &[], if run.steps < 1_000_000 { 4 } else { 1 }).then_some(())?;
    let counters = (0..run.counts.len()).filter(|&counter| run.counts[counter] > 0).collect();
    Some(Sample {
        is_productive: expected.is_productive(&case, &run.written),
        reads_undefined: run.reads_undefined,
        case,
        expected,
        steps: run.steps,
        counters,
    })
}
