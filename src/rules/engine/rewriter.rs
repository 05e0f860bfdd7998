//! What a rule sees, and how it changes the program.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::annotations::Pending;
use super::branches::Reading;
use super::marks::Marks;
use super::{Options, Rewritten, Rule, Switches};
use crate::dialect::link::Setting;
use crate::dialect::signature::Signature;
use crate::dialect::{Design, Target};
use crate::edit::guard::{Breach, Guard, is_dead};
use crate::edit::{Assumption, Editor, Namer, Text};
use crate::finding::{Fidelity, Finding};
use crate::preprocess::Tokens;
use crate::source::{Edit, Edits, Level, Span};

/// A finding that is still placed in the text that the rule read.
#[derive(Clone, Debug)]
pub struct Report {
    pub at: Span,
    pub level: Level,
    pub fidelity: Option<Fidelity>,
    pub message: String,
    pub help: Option<String>,
}

impl Report {
    pub fn new(at: Span, fidelity: Fidelity, message: impl Into<String>) -> Self {
        let level = if fidelity == Fidelity::Manual { Level::Error } else { Level::Note };
        Self { at, level, fidelity: Some(fidelity), message: message.into(), help: None }
    }

    /// A note that is about no hint.
    pub fn note(at: Span, message: impl Into<String>) -> Self {
        Self { fidelity: None, ..Self::new(at, Fidelity::Exact, message) }
    }

    /// Marks it as something that the user must act on or know about.
    pub fn warning(self) -> Self {
        Self { level: Level::Warning, ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// What the readings of one text share.
#[derive(Default)]
pub(super) struct Round {
    pub edits: Edits,
    pub namer: Namer,
    /// Whether the pass runs again if this round changes the text.
    pub has_next: bool,
}

pub struct Rewriter<'a> {
    pub design: &'a Design,
    pub options: &'a Options,
    /// Set when inactive branches are switched on: only changes that touch its region count.
    reading: Option<&'a Reading>,
    pub(super) rule: &'static str,
    pub(super) pending: Pending,
    pub(super) round: &'a mut Round,
    pub(super) state: &'a mut Rewritten,
    guards: Vec<Guard>,
    has_edited: bool,
    text: OnceCell<Rc<Text>>,
    marks: OnceCell<Rc<Marks>>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(
        design: &'a Design,
        options: &'a Options,
        reading: Option<&'a Reading>,
        round: &'a mut Round,
        state: &'a mut Rewritten,
    ) -> Self {
        let (pending, guards, has_edited, text, marks) = Default::default();
        Self { design, options, reading, rule: "", pending, round, state, guards, has_edited, text, marks }
    }

    /// Tells whether the rules made any edit.
    pub(super) fn apply(&mut self, rules: &[&Rule]) -> bool {
        for rule in rules {
            self.rule = rule.name;
            (rule.apply)(self);
        }
        self.write_annotations();
        self.write_guards();
        self.has_edited
    }

    /// The tokens as written, in every branch and macro body.
    pub fn text(&self) -> Rc<Text> {
        self.text.get_or_init(|| Rc::new(Text::of(&self.design.unit))).clone()
    }

    /// The `hlsport:` comments.
    pub fn marks(&self) -> Rc<Marks> {
        self.marks.get_or_init(|| Rc::new(Marks::of(&self.design.unit))).clone()
    }

    /// Whether an earlier pass wrote the text at `span`, and so has reported on it.
    pub fn is_generated(&self, span: Span) -> bool {
        let original = || self.state.original.text(self.state.original_span(span));
        self.made_up_for(span).is_none() && original() != self.design.unit.sources.text(span)
    }

    pub fn target(&self) -> Target {
        self.options.target
    }

    /// Whether this reading has branches switched on that the user's flags leave off.
    pub fn is_inactive_reading(&self) -> bool {
        self.reading.is_some()
    }

    /// Where to place a report about these tokens.
    pub fn locate(&self, tokens: impl Into<Tokens>) -> Span {
        self.design.unit.locate(tokens)
    }

    /// Where a span of this text was in the user's files, for a message that names a second place.
    pub fn original_place(&self, span: Span) -> crate::source::Place {
        self.state.original_place(span)
    }

    /// Whether a change here is this reading's business.
    pub fn counts(&self, span: Span) -> bool {
        self.reading.is_none_or(|Reading { region, .. }| {
            let earlier = &region[..region.partition_point(|inactive| inactive.before() <= span.before())];
            earlier.last().is_some_and(|inactive| inactive.contains(span.before()))
        })
    }

    /// The macro that this reading was made up to use, if `span` lies in the text that was added for that.
    pub fn made_up_for(&self, span: Span) -> Option<Span> {
        let reading = self.reading.filter(|reading| reading.is_made_up)?;
        (span.end as usize > self.state.input.sources[span.file].bytes.len()).then_some(reading.region[0])
    }

    /// Makes all of `edits` and reports them, or makes none and reports that a person must.
    /// Tells whether they were made.
    pub fn change(&mut self, report: Report, edits: Vec<Edit>) -> bool {
        if !self.counts(report.at) && !edits.iter().any(|edit| self.counts(edit.span)) {
            return false;
        }
        if self.is_switched_off(report.at) {
            return false;
        }
        let is_made = self.make(edits);
        self.conclude(report, is_made);
        is_made
    }

    /// Whether a comment switches the rule off at `span`. If so, that is reported.
    pub fn is_switched_off(&mut self, span: Span) -> bool {
        if self.state.switches.is_empty() {
            return false;
        }
        let place = self.state.original_place(self.made_up_for(span).unwrap_or(span));
        let is_off = self.state.switches.is_off(self.rule, &place);
        self.state.findings.extend(is_off.then(|| Switches::finding(self.rule, place)));
        is_off
    }

    /// Makes all of `edits` or none, without a report. Tells whether they were made.
    pub fn make(&mut self, edits: Vec<Edit>) -> bool {
        let is_empty = edits.is_empty();
        let is_real = edits.iter().all(|edit| self.made_up_for(edit.span).is_none());
        let is_made = is_real && self.round.edits.add(edits).is_ok();
        self.has_edited |= is_made && !is_empty;
        is_made
    }

    pub fn editor(&self) -> Editor<'a> {
        Editor::new(&self.design.unit)
    }

    /// Makes all the changes of `editor`, guards what they rest on and reports them, or makes none.
    /// Tells whether they were made.
    ///
    /// A pass that runs until done gets another try where this one fails: a change that clashes with
    /// another waits, and a macro call in which a change cannot be made is written out.
    pub fn commit(&mut self, report: Report, editor: Editor) -> bool {
        let (at, calls) = (report.at, editor.expansions());
        let planned = editor.edits();
        let is_ours = self.counts(at) || planned.iter().flat_map(|it| &it.sites).any(|&it| self.counts(it));
        if !is_ours || self.is_switched_off(at) {
            return false;
        }
        if !calls.is_empty() {
            if !(self.round.has_next && self.write_out(&calls)) {
                let message = format!("this needs a change inside a macro: {}", report.message);
                self.record(
                    Report::new(at, Fidelity::Manual, message).help("move the code out of its macro"),
                );
            }
            return false;
        }
        let is_made = self.make(planned.into_iter().map(|planned| planned.edit).collect());
        if is_made {
            self.guard(at, &format!("the {} rewrite", self.rule), editor.assumptions());
        }
        if is_made || !self.round.has_next || self.round.edits.is_empty() {
            self.conclude(report, is_made);
        }
        is_made
    }

    /// Replaces macro calls in plain code by what they expand to. Tells whether the text changes.
    pub fn write_out(&mut self, calls: &BTreeSet<Span>) -> bool {
        let mut editor = self.editor();
        editor.write_out(calls);
        let changes = |edit: &Edit| self.design.unit.sources.text(edit.span) != edit.text;
        let edits: Vec<_> = editor.edits().into_iter().map(|planned| planned.edit).filter(changes).collect();
        let Some(first) = edits.first().map(|edit| edit.span) else { return false };
        if self.make(edits) {
            self.guard(first, "a macro that was written out", editor.assumptions());
        }
        true
    }

    /// Stops the build of the port where macros break what the change at `at` rests on.
    /// `subject` ends the sentence "hlsport fixed N at 4 for ...", and names the guard for the way back.
    pub fn guard(&mut self, at: Span, subject: &str, assumptions: &[Assumption]) {
        if assumptions.is_empty() || self.is_draft() || !self.counts(at) || self.made_up_for(at).is_some() {
            return;
        }
        let guards = Guard::all(self.design, &self.text(), at, subject, assumptions);
        guards.into_iter().for_each(|guard| self.add_guard(guard));
    }

    /// Keeps the tests of `guard` that are not written yet.
    fn add_guard(&mut self, mut guard: Guard) {
        let place = self.state.original_span(guard.place).before();
        let key = |breach: &Breach| (place, guard.subject.clone(), guard.within.clone(), breach.clone());
        guard.breaches.retain(|breach| self.state.guarded.insert(key(breach)));
        let is_alike = |other: &&mut Guard| {
            (other.place, &other.subject, &other.within) == (guard.place, &guard.subject, &guard.within)
        };
        match self.guards.iter_mut().rfind(is_alike) {
            Some(other) => other.breaches.extend(guard.breaches),
            None => self.guards.extend(Some(guard).filter(|guard| !guard.breaches.is_empty())),
        }
    }

    fn write_guards(&mut self) {
        for guard in std::mem::take(&mut self.guards).into_iter().rev() {
            // New attributes of the function must stay next to it, so the guard goes above them.
            if self.round.edits.add_first(guard.edit(&self.design.unit)).is_err() {
                let message = format!("a guard on the macros of {}", guard.subject);
                self.conclude(Report::new(guard.place, Fidelity::Exact, message), false);
            }
        }
    }

    pub(super) fn conclude(&mut self, report: Report, is_made: bool) {
        if is_made {
            self.record(report);
        } else {
            let message = format!("this needs a change that clashes with another one: {}", report.message);
            let advice = "a macro that is used in different ways is the usual cause; split it in two";
            self.record(Report::new(report.at, Fidelity::Manual, message).help(advice));
        }
    }

    /// Reports without changing anything.
    pub fn report(&mut self, report: Report) {
        if self.counts(report.at) && !self.is_switched_off(report.at) {
            self.record(report);
        }
    }

    /// Whether any reading has said this already.
    pub fn has_reported(&self, message: &str) -> bool {
        self.state.findings.iter().any(|finding| finding.message == message)
    }

    /// Whether some rule has left a construct for a person.
    pub fn has_manual_finding(&self) -> bool {
        self.state.findings.iter().any(Finding::is_manual)
    }

    /// Reports under another rule's name, for rules that make their changes together.
    pub fn report_as(&mut self, rule: &Rule, report: Report) {
        let own = std::mem::replace(&mut self.rule, rule.name);
        self.report(report);
        self.rule = own;
    }

    fn record(&mut self, Report { at, level, fidelity, message, help }: Report) {
        let unit = &self.design.unit;
        let mut forced = self.reading.into_iter().flat_map(|reading| &reading.forced);
        // Code under `#if 0` is never built, so it leaves nothing for a person to do.
        if level != Level::Note && forced.any(|branch| branch.body.contains(at) && is_dead(unit, branch)) {
            return;
        }
        let place = self.state.original_place(self.made_up_for(at).unwrap_or(at));
        self.state.findings.push(Finding { rule: self.rule, level, fidelity, place, message, help });
    }

    /// Adds a line to the linker's `[connectivity]` section.
    pub fn link_setting(&mut self, setting: Setting) {
        if !self.is_inactive_reading() && !self.state.link.contains(&setting) {
            self.state.link.push(setting);
        }
    }

    /// What earlier rules have made of the signature of the kernel `name`, which is named at `at`.
    pub fn signature(&self, at: Span, name: &str) -> Signature {
        self.state.signatures.get(&(self.state.original_span(at), name.into())).cloned().unwrap_or_default()
    }

    /// Records a change that the host must follow.
    pub fn record_signature(&mut self, at: Span, name: &str, signature: Signature) {
        if self.counts(at) {
            self.state.signatures.insert((self.state.original_span(at), name.into()), signature);
        }
    }

    /// A new name for something that the code at `owner` needs. See [`Namer::name`].
    pub fn name(&mut self, owner: Span, wanted: &str) -> String {
        self.round.namer.name(&self.design.unit, owner, wanted)
    }
}
