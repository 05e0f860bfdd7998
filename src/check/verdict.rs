//! What a check concluded, and on what evidence.

use std::fmt;

use serde::Serialize;

use super::Request;
use crate::finding::Finding;
use crate::source::Place;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// The two agree on every input on which the original is defined.
    Proved,
    /// Results agreed bit for bit, and every changed place was executed.
    Tested,
    Inconclusive,
    Different,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Proved => "proved",
            Outcome::Tested => "tested",
            Outcome::Inconclusive => "inconclusive",
            Outcome::Different => "different",
        }
    }
}

/// What was missing for a better outcome, or what differed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    pub message: String,
    #[serde(flatten)]
    pub place: Option<Place>,
    /// What the user can do: a flag to give, or a command that replays the difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

impl Reason {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, advice: None }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    pub fn advice(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}

/// What the verdict on a kernel rests on, from the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Basis {
    /// Apart from hardware hints, both sides are the same program.
    SameCode,
    Proof,
    /// A proof, for an autorun kernel whose port the host must start.
    ProofOnceStarted,
    Runs,
}

/// What is known of one kernel of the original.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Part {
    pub kernel: String,
    pub basis: Basis,
    /// The most times that one of its statements ran in one compared run.
    pub repeats: u64,
    /// What kept it from a proof.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Reason>,
}

/// Its serialised fields become fields of the file's entry in a JSON report.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    #[serde(rename = "verdict")]
    pub outcome: Outcome,
    /// Whether the compared runs produced results and covered at least half of the original.
    pub executed: bool,
    /// The share of the original's live statements that ran in compared runs.
    pub coverage: f64,
    /// How many runs were compared.
    pub runs: usize,
    pub seed: u64,
    /// By how many units in the last place floating-point results were allowed to differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ulp: Option<u64>,
    /// Bytes of results that were not compared, since the original leaves them undefined or to the schedule.
    pub bytes_left_out: usize,
    pub reasons: Vec<Reason>,
    /// Empty if the two differ, or if nothing could be run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// What each side asks of the hardware, if that was compared.
    #[serde(rename = "hints", skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Request>,
    /// The long shift registers that data passed through at least twice, with results after that.
    #[serde(rename = "shift_registers_flushed", skip_serializing_if = "Vec::is_empty")]
    pub flushed: Vec<String>,
    /// Reports list these together with the findings of the port.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl Verdict {
    /// The verdict when nothing could be run.
    pub fn inconclusive(seed: u64, reasons: Vec<Reason>) -> Self {
        Self {
            outcome: Outcome::Inconclusive,
            executed: false,
            coverage: 0.0,
            runs: 0,
            seed,
            ulp: None,
            bytes_left_out: 0,
            reasons,
            parts: Vec::new(),
            requests: Vec::new(),
            flushed: Vec::new(),
            findings: Vec::new(),
        }
    }

    /// Makes it `inconclusive` for this reason, unless it is `different`.
    pub fn doubt(&mut self, reason: Reason) {
        if self.outcome != Outcome::Different && !self.reasons.contains(&reason) {
            self.outcome = Outcome::Inconclusive;
            self.reasons.push(reason);
        }
    }

    /// The first few names of the kernels with such a basis, if there are any.
    fn kernels(&self, is_wanted: impl Fn(Basis) -> bool) -> Option<String> {
        const SHOWN: usize = 3;
        let parts = self.parts.iter().filter(|part| is_wanted(part.basis));
        let names: Vec<_> = parts.map(|part| format!("`{}`", part.kernel)).collect();
        match names.len() {
            0 => None,
            1..=SHOWN => Some(names.join(", ")),
            count => Some(format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN)),
        }
    }

    /// The evidence in a few words.
    pub fn evidence(&self) -> String {
        let runs = match self.runs {
            0 => "no run was compared".into(),
            1 => format!("1 run covered {:.0}% of statements", (self.coverage * 100.0).floor()),
            runs => format!("{runs} runs covered {:.0}% of statements", (self.coverage * 100.0).floor()),
        };
        match self.outcome {
            Outcome::Proved if self.parts.iter().all(|part| part.basis == Basis::SameCode) => {
                format!("the same program apart from hardware hints; {runs}")
            }
            Outcome::Proved => {
                let started = self.kernels(|basis| basis == Basis::ProofOnceStarted);
                let proviso =
                    started.map(|names| format!(", once the host has started {names}")).unwrap_or_default();
                format!("the two agree on all inputs{proviso}; {runs}")
            }
            Outcome::Tested => {
                let how = self.ulp.map_or("bit for bit".into(), |ulp| format!("within {ulp} ulp"));
                let left_out = match self.bytes_left_out {
                    0 => String::new(),
                    bytes => format!("; {bytes} bytes that the original leaves open were left out"),
                };
                let open = self.parts.iter().filter(|part| part.basis == Basis::Runs);
                let size = open.map(|part| part.repeats).max().filter(|&most| most > 1);
                let size =
                    size.map(|most| format!(" and up to {most} repeats of a statement")).unwrap_or_default();
                let kernels = [self.kernels(|it| it != Basis::Runs), self.kernels(|it| it == Basis::Runs)];
                let parts = match kernels {
                    [Some(proved), Some(tested)] => format!("; proved: {proved}; only tested: {tested}"),
                    _ => String::new(),
                };
                format!("results agree {how}; {runs}, with seed {}{size}{left_out}{parts}", self.seed)
            }
            Outcome::Inconclusive => runs,
            Outcome::Different => format!("found with seed {}", self.seed),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", self.outcome.name(), self.evidence())
    }
}
