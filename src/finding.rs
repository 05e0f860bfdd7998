//! What hlsport has to say about one place in a program.

use serde::Serialize;

use crate::source::{Diagnostic, Level, Place};

/// What became of a hardware hint or a vendor's construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fidelity {
    Exact,
    /// The same results, from different hardware.
    Approximate,
    Dropped,
    /// Left as it was, for a person to port.
    Manual,
}

impl Fidelity {
    pub const ALL: [Fidelity; 4] =
        [Fidelity::Exact, Fidelity::Approximate, Fidelity::Dropped, Fidelity::Manual];

    pub fn name(self) -> &'static str {
        match self {
            Fidelity::Exact => "exact",
            Fidelity::Approximate => "approximate",
            Fidelity::Dropped => "dropped",
            Fidelity::Manual => "manual",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule or check that made it, as `hlsport explain` names it.
    pub rule: &'static str,
    pub level: Level,
    /// None for a finding that is not about porting a construct.
    pub fidelity: Option<Fidelity>,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    /// What the user can do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Finding {
    pub fn new(rule: &'static str, level: Level, place: Place, message: impl Into<String>) -> Self {
        Self { rule, level, fidelity: None, place, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn is_manual(&self) -> bool {
        self.fidelity == Some(Fidelity::Manual)
    }

    pub fn to_diagnostic(&self) -> Diagnostic {
        Diagnostic {
            help: self.help.clone(),
            ..Diagnostic::new(self.level, &self.message).at(self.place.clone())
        }
    }
}
