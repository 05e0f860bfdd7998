//! What a rewrite for speed asks before it acts, and how it commits. `port/restructure.rs` decides which stay.

use std::collections::{BTreeMap, BTreeSet};

use super::{Report, Rewriter, Rule};
use crate::dialect::Target;
use crate::edit::{Assumption, Editor};
use crate::rules::memory::Independent;
use crate::sema::{FunctionId, StmtId, VarId};
use crate::source::text::{directives, words};

pub const RESTRUCTURE: Rule = Rule {
    name: "restructure",
    explanation: "\
Says where a port to C++ keeps the shape of the original, although a rewrite for speed applies.

With `--target vitis-cpp`, loops and accesses to memory are restructured by default. A kernel keeps a rewrite
if the cost model gives it at least 2% fewer cycles, or with `burst-streams` under 2% more,
and its added arrays and FIFOs fit `--on-chip-budget`.
Rewrites are given up until the check is conclusive, if it is for the literal port. `--literal` switches all rewrites
off, and a comment such as `// hlsport: skip flatten` switches one off in one place.",
    apply: |_| {},
};

/// Rewrites for speed, each as the name of a kernel and that of a rule.
pub type Rewrites = BTreeSet<(String, &'static str)>;

/// What has been proved of buffers, by the names of the kernel and the argument, with what that rests on.
pub(super) type Proofs = BTreeMap<([String; 2], Independent), Vec<Assumption>>;

impl Rewriter<'_> {
    /// The kernels that run `function`, each paired with the current rule.
    fn rewrites_in(&self, function: FunctionId) -> Rewrites {
        let design = self.design;
        let calls_it = |body| !design[function].is_kernel && design.callees(body).contains(&function);
        let kernels = design.kernels().filter(|&(id, it)| id == function || it.body.is_some_and(calls_it));
        kernels.map(|(_, kernel)| (kernel.name.clone(), self.rule)).collect()
    }

    /// See [`super::Rewritten::is_draft`].
    pub fn is_draft(&self) -> bool {
        self.state.is_draft
    }

    /// Whether the current rule may change `function` for the sake of speed.
    pub fn may_restructure(&self, function: FunctionId) -> bool {
        let options = self.options;
        let is_wanted = |all: Rewrites| !all.is_empty() && all.is_disjoint(&options.tuning.declined);
        options.target == Target::VitisCpp
            && !options.literal
            && !self.is_inactive_reading()
            && self.design.errors.is_empty()
            && is_wanted(self.rewrites_in(function))
    }

    /// Like [`Rewriter::commit`], but the port is whole without the change, so nothing is left for a person.
    pub fn restructure(&mut self, function: FunctionId, report: Report, editor: Editor) -> bool {
        if self.is_switched_off(report.at) {
            return false;
        }
        let calls = editor.expansions();
        if !calls.is_empty() {
            if self.round.has_next && self.write_out(&calls) {
                self.note_restructured(function);
            }
            return false;
        }
        let edits = Vec::from_iter(editor.edits().into_iter().map(|planned| planned.edit));
        let sources = &self.design.unit.sources;
        let is_whole =
            edits.iter().all(|it| open_directives(sources.text(it.span)) == open_directives(&it.text));
        let is_made = is_whole && self.make(edits);
        if is_made {
            self.guard(report.at, &format!("the rule {}", self.rule), editor.assumptions());
            self.conclude(report, true);
            self.note_restructured(function);
        }
        is_made
    }

    /// Records that the loops which count with `name` run over work-items, or over other independent iterations.
    /// The user's code must not hold that name.
    pub fn note_parallel_counter(&mut self, name: String) {
        self.state.parallel_counters.insert(name);
    }

    /// Whether a rule wrote this loop, over iterations that may run in any order.
    pub fn is_parallel_loop(&self, stmt: StmtId) -> bool {
        let counter = self.design.facts().counted(stmt).map(|it| &self.design[it.counter].name);
        counter.is_some_and(|name| self.state.parallel_counters.contains(name))
    }

    /// Records that the current rule has changed `function` for the sake of speed.
    pub fn note_restructured(&mut self, function: FunctionId) {
        let rewrites = self.rewrites_in(function);
        self.state.rewrites.extend(rewrites);
    }

    /// [`Rewriter::may_restructure`] for a rule that makes its changes together with the current one.
    pub fn may_restructure_as(&self, rule: &Rule, kernel: FunctionId) -> bool {
        let (design, name) = (self.design, self.design[kernel].name.clone());
        let place = || self.state.original_place(design.unit.locate(design[kernel].name_token));
        self.may_restructure(kernel)
            && !self.options.tuning.declined.contains(&(name, rule.name))
            && !self.state.switches.is_off(rule.name, &place())
    }

    pub fn note_restructured_as(&mut self, rule: &Rule, kernel: FunctionId) {
        self.state.rewrites.insert((self.design[kernel].name.clone(), rule.name));
    }

    /// Records that these accesses of `buffer` meet no write of the same launch, if `assumptions` hold.
    pub fn note_independent(
        &mut self,
        kernel: FunctionId,
        buffer: VarId,
        which: Independent,
        assumptions: Vec<Assumption>,
    ) {
        let names = [&self.design[kernel].name, &self.design[buffer].name].map(String::clone);
        self.state.independent.insert((names, which), assumptions);
    }

    pub fn independence(
        &self,
        kernel: FunctionId,
        buffer: VarId,
        which: Independent,
    ) -> Option<&[Assumption]> {
        let names = [&self.design[kernel].name, &self.design[buffer].name].map(String::clone);
        self.state.independent.get(&(names, which)).map(Vec::as_slice)
    }
}

/// The directives in `text` whose conditionals it holds only a part of. A change must leave these as they are.
fn open_directives(text: &[u8]) -> Vec<&str> {
    let mut open = Vec::new();
    for name in directives(text).filter_map(|rest| words(rest).next()) {
        match (name, open.iter().rposition(|it: &&str| it.starts_with("if"))) {
            ("endif", Some(start)) => open.truncate(start),
            ("if" | "ifdef" | "ifndef" | "elif" | "else" | "endif", _) => open.push(name),
            _ => {}
        }
    }
    open
}
