//! The performance-productivity metric of Gondhalekar, Twomey and Feng.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::source_lines::count_lines;
use crate::source::{Diagnostic, Sources, Span};

pub const DEFAULT_ALPHAS: [f64; 3] = [1.0, 0.0, 0.5];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    alpha: Option<Spanned<Vec<f64>>>,
    #[serde(default)]
    design: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Spanned<String>,
    throughput: Spanned<f64>,
    hours: Spanned<f64>,
    sloc: Option<u64>,
    sources: Option<Vec<Spanned<PathBuf>>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Design {
    pub name: String,
    pub throughput: f64,
    pub hours: f64,
    pub sloc: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Pair {
    pub from: String,
    pub to: String,
    /// The weight of lines of code against hours.
    pub alpha: f64,
    /// The share of throughput lost, over the share of effort saved. None where that is undefined.
    pub pi: Option<f64>,
    /// What the value means, or why there is none.
    pub explanation: String,
}

/// The designs to compare, and the weights to compare them by.
#[derive(Clone, Debug)]
pub struct Study {
    pub designs: Vec<Design>,
    pub alphas: Vec<f64>,
}

impl Study {
    pub fn read(path: &Path) -> Result<Study, Diagnostic> {
        let (sources, id) = Sources::open(path)?;
        let file: File = sources.toml(id, "productivity files", 1)?;
        let error = |at: std::ops::Range<usize>, message: String| {
            Diagnostic::error(message).at(sources.place(Span::new(id, at.start, at.end)))
        };
        let mut designs: Vec<Design> = Vec::new();
        for Written { name, throughput, hours, sloc, sources } in file.design {
            if designs.iter().any(|earlier| earlier.name == *name.get_ref()) {
                return Err(error(name.span(), format!("two designs are called `{name}`")));
            }
            let [throughput, hours] = [("throughput", throughput), ("hours", hours)].map(|(key, value)| {
                let is_sound = value.get_ref().is_finite() && *value.get_ref() >= 0.0;
                is_sound.then_some(*value.get_ref()).ok_or_else(|| {
                    error(value.span(), format!("`{key}` must be a number that is not negative"))
                })
            });
            let count = |source: &Spanned<PathBuf>| {
                let source_path = path.parent().unwrap_or(Path::new("")).join(source.get_ref());
                count_lines(&source_path).map_err(|cause| {
                    error(source.span(), format!("cannot read {}: {cause}", source_path.display()))
                })
            };
            let sloc = match (sloc, sources) {
                (Some(sloc), None) => sloc,
                (None, Some(sources)) => sources.iter().map(count).sum::<Result<_, _>>()?,
                _ => return Err(error(name.span(), format!("`{name}` needs either `sloc` or `sources`"))),
            };
            designs.push(Design { name: name.into_inner(), throughput: throughput?, hours: hours?, sloc });
        }
        if designs.len() < 2 {
            return Err(Diagnostic::error(format!(
                "{} needs two or more [[design]] tables to compare",
                path.display()
            )));
        }
        match file.alpha {
            Some(alphas)
                if alphas.get_ref().is_empty()
                    || !alphas.get_ref().iter().all(|alpha| (0.0..=1.0).contains(alpha)) =>
            {
                Err(error(alphas.span(), "`alpha` must list weights from 0 to 1".into()))
            }
            alphas => {
                Ok(Study { designs, alphas: alphas.map_or(DEFAULT_ALPHAS.into(), Spanned::into_inner) })
            }
        }
    }

    /// From each design to each other one, with each weight.
    pub fn pairs(&self) -> Vec<Pair> {
        let moves = self.designs.iter().flat_map(|from| self.designs.iter().map(move |to| (from, to)));
        let moves = moves.filter(|(from, to)| from.name != to.name);
        moves.flat_map(|(from, to)| self.alphas.iter().map(move |&alpha| Pair::of(from, to, alpha))).collect()
    }
}

impl Pair {
    fn of(from: &Design, to: &Design, alpha: f64) -> Pair {
        let share = |weight: f64, before: f64, after: f64, what: &str| match () {
            _ if weight == 0.0 => Ok(0.0),
            _ if before == 0.0 => Err(format!("undefined: `{}` has no {what} to take a share of", from.name)),
            _ => Ok(weight * (before - after) / before),
        };
        let shares = || {
            let lines = share(alpha, from.sloc as f64, to.sloc as f64, "lines of code")?;
            let saved = lines + share(1.0 - alpha, from.hours, to.hours, "hours")?;
            // The two savings can cancel but for rounding.
            if saved.abs() < 1e-12 {
                return Err(
                    "undefined: the effort is the same, so there is no saving to weigh throughput against"
                        .into(),
                );
            }
            Ok((share(1.0, from.throughput, to.throughput, "throughput")?, saved))
        };
        let (pi, explanation) = match shares() {
            Err(why) => (None, why),
            Ok((lost, saved)) => {
                let meaning = match () {
                    _ if saved < 0.0 && lost < 0.0 => "faster, for more effort",
                    _ if saved < 0.0 => "more effort, and no faster",
                    _ if lost < 0.0 => "less effort, and faster",
                    _ if lost == 0.0 => "less effort, at no cost",
                    _ if lost <= saved => "saves more effort than it costs throughput",
                    _ => "costs more throughput than it saves effort",
                };
                // Adding zero turns -0 into 0.
                (Some(lost / saved + 0.0), meaning.into())
            }
        };
        Pair { from: from.name.clone(), to: to.name.clone(), alpha, pi, explanation }
    }
}
