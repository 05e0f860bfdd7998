//! One thing that a sweep varies, and the values that it takes.

use crate::dialect::{Design, Dialect};
use crate::rules::Tuning;
use crate::sema::{LabelKind, Scope, StmtId};
use crate::source::Diagnostic;
use crate::source::text::is_word;

/// In one sweep.
pub(super) const MOST_VARIANTS: usize = 4096;
const FULL: &str = "full";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxisKind {
    Macro,
    Unroll,
    Partition,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub kind: AxisKind,
    /// The macro, the loop's line or label, or the array.
    pub subject: String,
    pub values: Vec<String>,
}

/// `1..8`, `16..64+16` or `1..1024x2`, with both ends included.
fn range(first: &str, rest: &str) -> Option<Vec<String>> {
    let (last, step) = rest.split_once(['+', 'x', '*']).unwrap_or((rest, "1"));
    let [first, last, step] = [first, last, step].map(|number| number.parse::<u64>().ok());
    let (first, last, step, multiplies) = (first?, last?, step?, rest.contains(['x', '*']));
    let next = |value: u64| if multiplies { value.checked_mul(step) } else { value.checked_add(step) };
    (first <= last && next(first)? > first).then_some(())?;
    let values = std::iter::successors(Some(first), |&value| next(value)).take_while(|&value| value <= last);
    Some(values.take(MOST_VARIANTS + 1).map(|value| value.to_string()).collect())
}

impl Axis {
    /// Reads `SUBJECT=VALUES`.
    pub fn parse(kind: AxisKind, text: &str) -> Result<Axis, String> {
        let (subject, list) =
            text.split_once('=').filter(|(name, _)| is_word(name)).ok_or("write it as NAME=VALUES")?;
        let mut values = Vec::new();
        for item in list.split(',').map(str::trim) {
            let all = match item.split_once("..") {
                Some((first, rest)) => range(first, rest)
                    .ok_or(format!("`{item}` is no range; write one as 2..8, 16..64+16 or 1..1024x2"))?,
                None => vec![item.into()],
            };
            for value in all {
                let is_factor = value == FULL || value.parse::<u32>().is_ok_and(|factor| factor > 0);
                if kind != AxisKind::Macro && !is_factor {
                    return Err(format!(
                        "`{value}` is no factor; write a whole number from 1 up, or `{FULL}`"
                    ));
                } else if !is_word(value.replace(['.', '-'], "")) {
                    return Err(format!("`{value}` is not one number or name"));
                } else if !values.contains(&value) {
                    values.push(value);
                }
            }
        }
        Ok(Axis { kind, subject: subject.into(), values })
    }

    /// As a column's heading, and in the names of folders.
    pub(super) fn name(&self) -> String {
        match self.kind {
            AxisKind::Macro => self.subject.clone(),
            AxisKind::Unroll => format!("unroll_{}", self.subject),
            AxisKind::Partition => format!("partition_{}", self.subject),
        }
    }

    /// Adds what `value` asks of `design` to `tuning`.
    pub(super) fn set(&self, design: &Design, value: &str, tuning: &mut Tuning) -> Result<(), Diagnostic> {
        let (factor, subject, unit) = (value.parse().unwrap_or(0), &self.subject, &design.unit);
        let refusal = |what: String, known: Vec<String>| {
            Diagnostic::error(what).help(format!("it has these: {}", known.join(", ")))
        };
        match self.kind {
            AxisKind::Macro => {}
            AxisKind::Unroll => {
                let line = |stmt: StmtId| {
                    Some(unit.use_site(design[stmt].tokens.first))
                        .filter(|at| at.file == unit.main)
                        .map(|at| unit.sources.place(at).line.to_string())
                };
                let is_named = |stmt: StmtId| {
                    design[stmt].labels.iter().any(|label| label.kind == LabelKind::Named(subject.clone()))
                };
                let mut all: Vec<_> = design.loops().map(|(stmt, _)| stmt).collect();
                all.sort_by_key(|&stmt| design[stmt].tokens);
                let loops = || all.iter().copied();
                let stmt = loops().find(|&stmt| is_named(stmt) || line(stmt).as_ref() == Some(subject));
                let stmt = stmt.ok_or_else(|| {
                    refusal(
                        format!("the file has no loop with the line or label `{subject}`"),
                        loops().filter_map(line).take(40).collect(),
                    )
                })?;
                tuning.unrolls.push((stmt, factor));
            }
            AxisKind::Partition => {
                let arrays = || {
                    design.vars.iter().filter(|(_, var)| {
                        matches!(var.scope, Scope::Block(_)) && design.types.is_array(var.ty)
                    })
                };
                let count = tuning.partitions.len();
                tuning
                    .partitions
                    .extend(arrays().filter(|(_, var)| var.name == *subject).map(|(id, _)| (id, factor)));
                if tuning.partitions.len() == count {
                    return Err(refusal(
                        format!("the program has no array `{subject}`"),
                        arrays().map(|(_, var)| var.name.clone()).take(40).collect(),
                    ));
                } else if design.dialect == Dialect::Intel && factor > 0 && !factor.is_power_of_two() {
                    return Err(Diagnostic::error(format!(
                        "Intel's banks come in powers of two, so `{subject}` cannot have {factor}"
                    )));
                }
            }
        }
        Ok(())
    }
}
