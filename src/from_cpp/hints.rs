//! `#pragma HLS` as Intel's hints.

use super::Translator;
use super::explanations::PRAGMAS;
use crate::dialect::hls::{Inlining, Mode, Pragma};
use crate::dialect::{Amount, Dependence, Dialect, Hint, Split, SplitKind, Unroll};
use crate::finding::Fidelity::{self, Approximate, Dropped, Exact, Manual};
use crate::sema::{AnnotationId, Scope, StmtId, VarId};

impl Translator<'_> {
    fn report_pragma(&mut self, pragma: AnnotationId, fidelity: Fidelity, message: impl Into<String>) {
        let tokens = self.design[pragma].tokens;
        if self.copier.is_users(tokens.first) {
            self.report(&PRAGMAS, tokens, fidelity, message);
        }
    }

    /// `amount` as the port can spell it: with its macros, unless it names anything else.
    pub(super) fn amount(&mut self, pragma: AnnotationId, amount: Amount) -> Option<Amount> {
        let unit = &self.design.unit;
        let is_known = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_digit()) || self.copier.is_portable_number(word)
        };
        let value = amount.value?;
        let is_portable = crate::source::text::words(amount.text.as_bytes()).all(is_known)
            && unit.macro_around(unit[self.design[pragma].tokens.first].span).is_none();
        if !is_portable {
            self.hold(self.design[pragma].tokens);
        }
        Some(if is_portable { amount } else { value.into() })
    }

    /// The lines of pragmas for a loop, each followed by `indentation`.
    pub(super) fn loop_hints(&mut self, stmt: StmtId, indentation: &str) -> String {
        let design = self.design;
        let (mut hints, is_unrolled) =
            (Vec::new(), design.facts().is_unrolled(stmt) && !design.runs_once(stmt));
        for &id in &design[stmt].annotations {
            let Some(pragma) = design.hls_pragma(id) else { continue };
            let (hint, fidelity, message) = match pragma {
                Pragma::Unroll { factor: Unroll::By(factor), skip_exit_check } => {
                    if skip_exit_check && !self.trips_are_multiple(stmt, factor.value) {
                        let message = "`skip_exit_check` runs this loop past its end unless the trips are a multiple of the factor";
                        self.report_pragma(id, Manual, message);
                    }
                    match self.amount(id, factor) {
                        Some(factor) => {
                            (Some(Hint::Unroll(Unroll::By(factor))), Exact, "`unroll` keeps its factor")
                        }
                        None => (None, Dropped, "the factor of `unroll` is no constant"),
                    }
                }
                Pragma::Unroll { factor: Unroll::Full, .. } if !is_unrolled => {
                    (None, Dropped, "a loop whose trips vary cannot be unrolled in full")
                }
                Pragma::Unroll { factor, .. } => {
                    (Some(Hint::Unroll(factor)), Exact, "`unroll` is the same on Intel")
                }
                Pragma::Pipeline { interval: Some(interval), .. }
                    if self.options.require_ii && !is_unrolled =>
                {
                    (
                        self.amount(id, interval).map(|it| Hint::Pipeline(Some(it))),
                        Approximate,
                        "the interval is a requirement on Intel",
                    )
                }
                Pragma::Pipeline { .. } => (
                    None,
                    Approximate,
                    "Intel pipelines every loop, at the lowest interval that it can reach",
                ),
                Pragma::PipelineOff => {
                    (Some(Hint::NoPipeline), Exact, "`pipeline off` is `disable_loop_pipelining`")
                }
                Pragma::Dependence(claim) => match self.claim(id, stmt, claim) {
                    Some(hint) => (Some(hint), Exact, "`dependence` is `ivdep`"),
                    None => (None, Dropped, "any `ivdep` would claim more than this `dependence` does"),
                },
                _ => continue,
            };
            let is_second = |hint: &Hint| {
                hints.contains(hint)
                    || (matches!(hint, Hint::Unroll(_))
                        && hints.iter().any(|it| matches!(it, Hint::Unroll(_))))
            };
            hints.extend(hint.filter(|hint| !is_second(hint)));
            self.report_pragma(id, fidelity, message);
        }
        // Vitis unrolls the loops inside a pipeline, and those of its vectors, without being asked.
        let is_in_library =
            !self.copier.is_users(design[stmt].tokens.first) && design.facts().has_fixed_trips(stmt);
        if (is_unrolled || is_in_library) && design.unroll(stmt).is_none() {
            hints.push(Hint::Unroll(Unroll::Full));
        }
        if hints.contains(&Hint::NoPipeline) {
            hints.retain(|hint| matches!(hint, Hint::NoPipeline | Hint::Unroll(_)));
        }
        hints
            .iter()
            .filter_map(|hint| hint.write(Dialect::Intel))
            .map(|pragma| format!("{pragma}\n{indentation}"))
            .collect()
    }

    fn trips_are_multiple(&mut self, stmt: StmtId, factor: Option<i64>) -> bool {
        let Some((counted, factor)) = self.design.counted_loop(stmt).zip(factor) else { return false };
        [counted.start, counted.condition, counted.step]
            .into_iter()
            .for_each(|part| self.hold(self.design[part].tokens));
        counted
            .values(self.design, 1 << 20, &|_| None)
            .is_some_and(|values| values.len().is_multiple_of(factor as usize))
    }

    fn claim(&mut self, pragma: AnnotationId, stmt: StmtId, claim: Dependence) -> Option<Hint> {
        let design = self.design;
        let var = design
            .as_var(claim.expr?)
            .filter(|&var| self.stays_local(var) && design.types.scalar(design[var].ty).is_none())?;
        // The pragma moves above the loop, so it can name only what is declared there.
        (design[var].name_token < design[stmt].tokens.first && self.frame.position.is_none()).then_some(())?;
        let distance = match claim.distance.clone() {
            Some(distance) => Some(self.amount(pragma, distance)?),
            None => None,
        };
        let hint = Hint::Dependence(Dependence { variable: Some(self.local_name(var)), distance, ..claim });
        hint.write(Dialect::Intel).is_some().then_some(hint)
    }

    /// The attribute for a local variable, with a blank before it.
    pub(super) fn variable_hints(&self, var: VarId) -> String {
        let hint = self.storage_hint(var).and_then(|hint| hint.write(Dialect::Intel));
        hint.map(|attribute| format!(" {attribute}")).unwrap_or_default()
    }

    fn storage_hint(&self, id: VarId) -> Option<Hint> {
        let (design, var) = (self.design, &self.design[id]);
        let rank = design.types.dimensions(var.ty).1.len() as i64;
        (matches!(var.scope, Scope::Block(_)) && rank > 0 && !var.is_const).then_some(())?;
        let hints: Vec<_> = design.hints(&var.annotations).map(|(_, hint)| hint).collect();
        let is_complete = |axis: i64| {
            hints.iter().any(|hint| {
                matches!(hint, Hint::Partition(Split { kind: SplitKind::Complete, dimension }) | Hint::Reshape(Split { kind: SplitKind::Complete, dimension })
                    if dimension.value == Some(0) || dimension.value == Some(axis))
            })
        };
        if (1..=rank).all(is_complete) {
            return Some(Hint::Partition(Split::registers()));
        }
        hints.into_iter().find(|hint| matches!(hint, Hint::Memory(Some(_))))
    }

    /// Says what became of each pragma that is not a hint for a loop.
    pub(super) fn report_pragmas(&mut self) {
        let design = self.design;
        let of_vars =
            design.vars.iter().flat_map(|(id, var)| var.annotations.iter().map(move |&it| (it, Some(id))));
        let others = design.functions.values().flat_map(|it| &it.annotations);
        let others = others.chain(design.stmts.values().flat_map(|it| &it.annotations)).map(|&it| (it, None));
        let reported: rustc_hash::FxHashSet<_> =
            self.findings.iter().map(|finding| finding.place.clone()).collect();
        for (id, var) in of_vars.chain(others) {
            let Some(pragma) = design.hls_pragma(id) else { continue };
            if reported.contains(&design.unit.place(design[id].tokens)) {
                continue;
            }
            let stored = var.and_then(|var| self.storage_hint(var));
            let (fidelity, message) = match pragma {
                Pragma::Partition { .. } | Pragma::Reshape { .. }
                    if stored == Some(Hint::Partition(Split::registers())) =>
                {
                    (Exact, "a complete partition is `register`")
                }
                Pragma::Partition { .. } | Pragma::Reshape { .. } => {
                    (Approximate, "Intel banks an array by itself, to suit its accesses")
                }
                Pragma::BindStorage { .. } if matches!(stored, Some(Hint::Memory(_))) => {
                    (Approximate, "`memory` names the nearest kind of RAM")
                }
                Pragma::Stream { .. }
                    if var.is_some_and(|var| self.design.types.is_stream(design[var].ty)) =>
                {
                    (Exact, "the channel is at least as deep")
                }
                Pragma::Dataflow => {
                    (Approximate, "Intel runs these processes one after another, since no stream joins them")
                }
                Pragma::Inline(Inlining::Off) => (Dropped, "Intel inlines every function"),
                Pragma::Inline(_) => (Exact, "Intel inlines every function"),
                Pragma::Pipeline { .. } => {
                    (Approximate, "Intel pipelines a function with the loop that calls it")
                }
                Pragma::Interface(port) if matches!(port.mode, Mode::MAxi | Mode::SAxiLite) => {
                    (Exact, "on Intel a pointer is in global memory, and the host sets each argument")
                }
                Pragma::Interface(_) => {
                    (Approximate, "Intel has buffers, values and channels, and no other ports")
                }
                Pragma::TripCount { .. } => (Dropped, "`loop_tripcount` only feeds Vitis's reports"),
                _ => (Dropped, "Intel has no such hint"),
            };
            self.report_pragma(id, fidelity, message);
        }
    }
}
