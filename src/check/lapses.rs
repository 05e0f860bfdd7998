//! Finds what a run does that is undefined, and that the interpreter carries out all the same: it wraps a signed
//! integer, and takes a subscript beyond one row into the next.

use std::cell::OnceCell;

use super::Case;
use super::run::Run;
use super::side::Side;
use super::trial::Trial;
use crate::interp::{self, FaultKind};
use crate::ir::{self, Module, Probes, Site};

/// The longest run of the port that is repeated with the probes.
const MOST_STEPS: u64 = 200_000;

/// One side with the probes for these, which is compiled when it is first needed.
#[derive(Default)]
pub(super) struct Strict(OnceCell<Option<Module>>);

/// The first place of each kind in one run.
#[derive(Default)]
struct Lapses {
    overflow: Option<Site>,
    subscript: Option<Site>,
}

impl Strict {
    /// `side` takes up to `steps` for `case` without the probes.
    fn run(&self, side: &Side, probes: Probes, case: &Case, steps: u64) -> Lapses {
        let probes = Probes { wild_conversions: true, subscripts: true, ..probes };
        let Some(module) = self.0.get_or_init(|| ir::lower(side.design, probes).ok()) else {
            return Lapses::default();
        };
        let outcome = interp::run(module, case.with_steps(steps * 8).job(), &mut ());
        side.spend(outcome.steps);
        let subscript = outcome.warnings.iter().find(|it| matches!(it.kind, FaultKind::Subscript { .. }));
        // The probe faults as a division does, and the plain run has shown that no division does.
        let overflow = outcome.fault.filter(|fault| fault.kind == FaultKind::DivisionByZero);
        Lapses { overflow: overflow.map(|it| it.site), subscript: subscript.map(|it| it.site) }
    }
}

impl Trial<'_> {
    fn lapses_of_original(&self, case: &Case, run: &Run) -> Lapses {
        self.strict[0].run(
            self.pairing.original,
            Probes { overflows: true, ..Probes::default() },
            case,
            run.steps,
        )
    }

    fn lapses_of_port(&self, ported: &Case, steps: u64) -> Lapses {
        self.strict[1].run(
            self.pairing.port,
            Probes { shown_overflows: true, ..Probes::default() },
            ported,
            steps,
        )
    }

    /// Where the original reads beyond an array, the port may get the next row's value in place of an undefined one,
    /// as when it keeps the arrays of several work-items in one. This is what it would do otherwise.
    pub(super) fn run_with_lone_rows(&self, ported: &Case, original: &Run, port: &Run) -> Option<Run> {
        let side = self.pairing.port;
        let lower = || Side::with_probes(side.design, Probes { lone_rows: true, ..side.probes }).ok();
        let lone = (original.reads_beyond > 0).then(|| self.with_lone_rows.get_or_init(lower))?.as_ref()?;
        let run = lone.run(&ported.with_steps(port.steps.max(original.steps) * 8));
        side.spend(run.steps);
        Some(run)
    }

    /// Where the original overflows a signed integer, or leaves a built-in's domain, on a case that it has finished.
    pub(super) fn overflow(&self, case: &Case, run: &Run) -> Option<Site> {
        self.lapses_of_original(case, run).overflow
    }

    /// Doubts a port that is undefined on a case on which the original is not. `runs` are the two sides'.
    pub(super) fn doubt_lapses(&mut self, case: &Case, runs: [&Run; 2]) {
        let Some(ported) =
            self.pairing.translate(case).filter(|_| runs[1].steps <= MOST_STEPS && !case.alone)
        else {
            return;
        };
        let strays_alike = || {
            let lone = self.run_with_lone_rows(&ported, runs[0], runs[1]);
            lone.is_some_and(|lone| lone.fault.is_none() && lone.reads_beyond <= runs[0].reads_beyond)
        };
        let (site, deed) = match self.lapses_of_port(&ported, runs[1].steps) {
            Lapses { overflow: Some(site), .. } => (site, "overflows a signed integer"),
            Lapses { subscript: Some(site), .. } if !strays_alike() => {
                (site, "has a subscript beyond its array")
            }
            _ => return,
        };
        if let Lapses { overflow: None, subscript: None } = self.lapses_of_original(case, runs[0]) {
            let message = format!("only the port {deed}, which is undefined");
            self.doubt(self.seen_with(case, message, self.pairing.port.place(site)));
        }
    }
}
