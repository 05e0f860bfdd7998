//! The comments with which a user switches rules off: `hlsport: skip`, `hlsport: off` and `hlsport: on`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::marks::{Mark, Marks};
use crate::finding::{Fidelity, Finding};
use crate::preprocess::Unit;
use crate::source::{Level, Place, SourceFile};

/// Lines of the original in which a rule is off.
#[derive(Clone, Debug)]
struct Region {
    path: PathBuf,
    lines: RangeInclusive<u32>,
    /// None stands for all rules.
    rule: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Switches {
    regions: Vec<Region>,
    /// Of names that no rule has.
    pub(super) warnings: Vec<Finding>,
}

impl Switches {
    pub(super) fn of(unit: &Unit) -> Self {
        let mut switches = Self::default();
        for mark in Marks::of(unit).iter().filter(|mark| mark.memo().is_none()) {
            let verbs = ["skip", "off", "on"].into_iter();
            let Some((verb, rest)) = verbs.filter_map(|verb| Some((verb, mark.strip(verb)?))).next() else {
                continue;
            };
            let place = unit.sources.place(mark.span);
            // What follows a dash is the user's reason.
            let names: Vec<_> = rest
                .split([' ', ','])
                .filter(|name| !name.is_empty())
                .take_while(|name| !name.starts_with('-'))
                .collect();
            for name in names.iter().filter(|&&name| crate::rules::all().iter().all(|rule| rule.name != name))
            {
                let warning = Finding::new(
                    "switch",
                    Level::Warning,
                    place.clone(),
                    format!("there is no rule `{name}`"),
                );
                switches
                    .warnings
                    .push(warning.help("`hlsport explain` lists the rules; put `--` before a reason"));
            }
            let rules = if names.is_empty() {
                vec![None]
            } else {
                names.iter().map(|&name| Some(name.to_owned())).collect()
            };
            let lines = match verb {
                "skip" => skipped_lines(&unit.sources[mark.span.file], mark),
                "off" => place.line..=u32::MAX,
                _ => {
                    switches.close(&place, &rules);
                    continue;
                }
            };
            switches.regions.extend(rules.into_iter().map(|rule| Region {
                path: place.path.clone(),
                lines: lines.clone(),
                rule,
            }));
        }
        switches
    }

    fn close(&mut self, at: &Place, rules: &[Option<String>]) {
        let open = self
            .regions
            .iter_mut()
            .filter(|region| region.path == at.path && *region.lines.end() == u32::MAX);
        for region in open.filter(|region| rules == [None] || rules.contains(&region.rule)) {
            region.lines = *region.lines.start()..=at.line;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.regions.is_empty()
    }

    pub fn is_off(&self, rule: &str, at: &Place) -> bool {
        let covers = |region: &Region| region.path == at.path && region.lines.contains(&at.line);
        self.regions.iter().any(|region| covers(region) && region.rule.as_ref().is_none_or(|own| own == rule))
    }

    /// What is reported where `rule` would have acted.
    pub fn finding(rule: &'static str, place: Place) -> Finding {
        let message = "left as it is, since a comment switches the rule off here";
        Finding { fidelity: Some(Fidelity::Dropped), ..Finding::new(rule, Level::Note, place, message) }
    }
}

/// The comment's own line if code precedes it. Otherwise the next line of code, with the hints above that.
fn skipped_lines(file: &SourceFile, mark: &Mark) -> RangeInclusive<u32> {
    let first = file.line_number(mark.span.start);
    if mark.gap.start > file.line_start(mark.span.start) {
        return first..=first;
    }
    let is_hint = |at: u32| {
        let line = file.bytes[at as usize..file.line_end(at) as usize].trim_ascii();
        line.starts_with(b"#pragma")
            || (line.starts_with(b"__attribute") && line.ends_with(b"))") && !line.contains(&b';'))
    };
    let mut at = mark.gap.end;
    while is_hint(at) {
        at = file.next_line_start(at);
    }
    first..=file.line_number(at)
}
