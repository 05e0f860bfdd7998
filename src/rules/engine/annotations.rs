//! Changes to attributes and pragmas. They are collected and written at the end of the pass,
//! since several rules may touch one `__attribute__((a, b))` or add to one loop.

use std::collections::{BTreeMap, BTreeSet};

use super::marks::Memo;
use super::sites::{HintSite, Piece, Placement};
use super::{Report, Rewriter};
use crate::dialect::{Hint, Spelling, pragma_site};
use crate::edit::layout::{starts_line, with_blanks};
use crate::finding::Fidelity;
use crate::preprocess::{Tokens, Unit};
use crate::sema::{AnnotationId, FunctionId, LabelKind, StmtId, Syntax, VarId};
use crate::source::text::{lexemes, one_line};
use crate::source::{Edit, Span};

/// What a new hint is put on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Stmt(StmtId),
    /// After its declarator, so the hint binds to it alone.
    Var(VarId),
    Function(FunctionId),
}

/// Whether the text of a replaced hint stays in an `hlsport:` comment, for the way back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    Original,
}

struct Replacement {
    with: Vec<Spelling>,
    keep: Keep,
    reports: Vec<(&'static str, Report)>,
}

#[derive(Default)]
pub(super) struct Pending {
    replaced: BTreeMap<AnnotationId, Replacement>,
    /// Those that stay, because their rule is switched off.
    left: BTreeSet<AnnotationId>,
    added: BTreeMap<Owner, HintSite>,
    sites: Vec<HintSite>,
}

impl Rewriter<'_> {
    /// `hints` as the target spells them. It must have a spelling for each.
    pub fn spell(&self, hints: &[Hint]) -> Vec<Spelling> {
        let dialect = self.target().dialect();
        hints
            .iter()
            .map(|hint| hint.write(dialect).expect("rules choose hints that the target has"))
            .collect()
    }

    /// The text of a pragma, or of the whole `__attribute__((...))` around an attribute.
    pub fn annotation_site(&self, annotation: AnnotationId) -> Option<Span> {
        let unit = &self.design.unit;
        match self.design[annotation].syntax {
            Syntax::Attribute { specifier } => unit.spelled(specifier),
            Syntax::Pragma(index) => Some(pragma_site(unit, &unit.pragmas[index])),
        }
        .filter(|site| !unit.sources[site.file].built_in)
    }

    /// An attribute without its `__attribute__`, or a whole pragma, as written and on one line.
    pub fn annotation_text(&self, annotation: AnnotationId) -> String {
        let (unit, hint) = (&self.design.unit, &self.design[annotation]);
        let site = self.annotation_site(annotation).and_then(|site| match hint.syntax {
            Syntax::Attribute { .. } => unit.written_within(hint.tokens, site),
            Syntax::Pragma(_) => Some(site),
        });
        site.map_or_else(|| unit.expanded_text(hint.tokens), |site| one_line(unit.sources.text(site)))
    }

    /// The same for a comment, where only its first word tells an attribute from other text.
    pub fn memo_text(&self, annotation: AnnotationId) -> String {
        let (hint, text) = (&self.design[annotation], self.annotation_text(annotation));
        let is_disguised = matches!(hint.syntax, Syntax::Attribute { .. })
            && !text.starts_with(self.design.unit.text(hint.tokens.first));
        if is_disguised { self.design.unit.expanded_text(hint.tokens) } else { text }
    }

    /// Whether a rule has dealt with it in this pass, or an `hlsport:` comment says what becomes of it.
    pub fn is_taken(&self, annotation: AnnotationId) -> bool {
        let is_restored = |site| {
            let marks = self.marks();
            let memo = marks.after(site).first().and_then(|mark| mark.subject.and(mark.memo()));
            memo.is_some_and(|memo| {
                memo.dialect() == self.target().dialect() && !matches!(memo, Memo::Only(..))
            })
        };
        self.pending.replaced.contains_key(&annotation)
            || self.pending.left.contains(&annotation)
            || self.annotation_site(annotation).is_some_and(is_restored)
    }

    /// Puts `with` in place of an attribute or pragma, or removes it if `with` is empty.
    pub fn replace_annotation(
        &mut self,
        annotation: AnnotationId,
        with: Vec<Spelling>,
        keep: Keep,
        report: impl Into<Option<Report>>,
    ) {
        if self.is_switched_off(self.locate(self.design[annotation].tokens)) {
            self.pending.left.insert(annotation);
            return;
        }
        let reports = report.into().map(|report| (self.rule, report)).into_iter().collect();
        self.pending.replaced.entry(annotation).or_insert(Replacement { with, keep, reports });
    }

    /// Where [`Self::annotate`] writes. None if macros leave no place that belongs to `owner`.
    pub fn anchor(&self, owner: Owner) -> Option<Span> {
        let (design, unit) = (self.design, &self.design.unit);
        match owner {
            Owner::Stmt(stmt) => unit.written(design[stmt].tokens),
            Owner::Var(var) => unit.written(design[var].declarator),
            Owner::Function(id) => {
                let function = &design[id];
                let heads = [function.specifiers, function.tokens];
                let ends = [function.name_token.into(), function.parameter_tokens, function.tokens];
                heads.into_iter().find_map(|head| ends.into_iter().find_map(|end| unit.spelled(head.to(end))))
            }
        }
    }

    /// Adds hints, attributes in one list, and after them the comment for `memo`. Tells whether it could.
    pub fn annotate(
        &mut self,
        owner: Owner,
        hints: Vec<Spelling>,
        memo: Option<Memo>,
        report: impl Into<Option<Report>>,
    ) -> bool {
        let (design, unit) = (self.design, &self.design.unit);
        let Some(mut span) = self.anchor(owner) else { return false };
        let report = report.into();
        if self.is_switched_off(report.as_ref().map_or(span, |report| report.at)) {
            return true;
        }
        let (mut placement, mut in_macro) = (Placement::Before, false);
        match owner {
            Owner::Var(_) => placement = Placement::After,
            Owner::Function(_) => {}
            Owner::Stmt(stmt) => {
                let stmt = &design[stmt];
                in_macro = unit.use_site(stmt.tokens.first).before() != span.before();
                // An attribute reads best above `label: for`. A pragma must stand between the two.
                if let [label] = &stmt.labels[..]
                    && matches!(label.kind, LabelKind::Named(_))
                    && stmt.annotations.is_empty()
                    && !starts_line(unit, span)
                    && hints.iter().all(|hint| matches!(hint, Spelling::Attribute(_)))
                {
                    span = unit.written(label.tokens.to(stmt.tokens)).unwrap_or(span);
                }
            }
        }
        let pieces = pieces(unit, &hints, memo, span, in_macro);
        let reports = report.map(|report| (self.rule, report));
        let new = HintSite { span, placement, pieces: vec![], edits: vec![], reports: vec![] };
        let site = self.pending.added.entry(owner).or_insert(new);
        site.pieces.extend(pieces);
        site.reports.extend(reports);
        true
    }

    /// Puts `pieces` in place of any text that is a hint or a comment, on lines of their own if they need that.
    pub fn replace_with_pieces(&mut self, span: Span, pieces: Vec<Piece>, report: Report) {
        if self.is_switched_off(span) {
            return;
        }
        let reports = vec![(self.rule, report)];
        self.pending.sites.push(HintSite {
            span,
            placement: Placement::Instead,
            pieces,
            edits: vec![],
            reports,
        });
    }

    pub(super) fn write_annotations(&mut self) {
        let design = self.design;
        let Pending { mut replaced, added, sites: others, .. } = std::mem::take(&mut self.pending);
        let mut sites = Vec::new();
        while let Some(&first) = replaced.keys().next() {
            let syntax = design[first].syntax;
            // The attributes of one list have handles in a row.
            let in_list = |id: &AnnotationId| design[*id].syntax == syntax;
            let start = (0..=first.0).rev().map(AnnotationId).take_while(in_list).last().unwrap_or(first);
            let list = (start.0..design.annotations.len() as u32).map(AnnotationId).take_while(in_list);
            let list: Vec<_> = list.map(|id| (id, replaced.remove(&id))).collect();
            let is_used_here = self.counts(self.locate(design[first].tokens));
            if is_used_here || self.annotation_site(first).is_some_and(|site| self.counts(site)) {
                sites.extend(self.replacement_site(list));
            }
        }
        let counts = |site: &HintSite| {
            self.counts(site.span) || site.reports.iter().any(|(_, report)| self.counts(report.at))
        };
        sites.extend(added.into_values().chain(others).filter(counts));
        self.write_sites(sites);
    }

    /// One pragma, or one list of attributes, after its replacements.
    fn replacement_site(&mut self, list: Vec<(AnnotationId, Option<Replacement>)>) -> Option<HintSite> {
        let (design, unit, first) = (self.design, &self.design.unit, list[0].0);
        let (mut staying, mut leaving, mut remembered) = (Vec::new(), Vec::new(), Vec::new());
        let (mut stand_ins, mut reports) = (Vec::new(), Vec::new());
        for (id, replacement) in list {
            let Some(replacement) = replacement else {
                staying.push(Spelling::Attribute(self.annotation_text(id)));
                continue;
            };
            reports.extend(replacement.reports);
            if replacement.keep == Keep::Original {
                remembered.push(self.memo_text(id));
                stand_ins.extend(replacement.with);
            } else {
                for hint in replacement.with {
                    if matches!(hint, Spelling::Pragma(_)) { &mut leaving } else { &mut staying }.push(hint);
                }
            }
        }
        let is_whole = |site: &Span| !lexemes(unit.sources.text(*site)).skip(1).any(|lexeme| lexeme == b"#");
        let is_pragma = matches!(design[first].syntax, Syntax::Pragma(_));
        let Some(span) = self.annotation_site(first).filter(|site| is_pragma || is_whole(site)) else {
            for (rule, report) in reports {
                self.rule = rule;
                let message =
                    "this hint is pieced together by macros, `#if` or `-D`, so no one text can be changed";
                self.report(
                    Report::new(report.at, Fidelity::Manual, message)
                        .help("write out a whole `__attribute__((...))` for each case"),
                );
            }
            return None;
        };
        let (source, remembered) = (self.target().dialect().other(), remembered.join(", "));
        let memo = (!remembered.is_empty()).then(|| match stand_ins.is_empty() {
            true => Memo::Only(source, &remembered),
            false => Memo::Instead(source, &remembered),
        });
        let in_macro = match design[first].syntax {
            Syntax::Attribute { specifier } => unit[specifier.first].group.is_some(),
            Syntax::Pragma(index) => unit.pragmas[index].string.is_some(),
        };
        let parts = [(staying, None), (leaving, None), (stand_ins, memo)];
        let pieces: Vec<_> =
            parts.iter().flat_map(|(hints, memo)| pieces(unit, hints, *memo, span, in_macro)).collect();
        let stays_directive = pieces.first().is_none_or(|piece| piece.0.starts_with('#'));
        let edits = match design[first].syntax {
            Syntax::Pragma(index) if !in_macro && !stays_directive => {
                indent(unit, span, unit.pragmas[index].before.into())
            }
            _ => None,
        };
        Some(HintSite { span, placement: Placement::Instead, pieces, edits: Vec::from_iter(edits), reports })
    }
}

/// Attributes go into one list, and the comment follows the last hint.
fn pieces(unit: &Unit, hints: &[Spelling], memo: Option<Memo>, at: Span, in_macro: bool) -> Vec<Piece> {
    let (attributes, pragmas): (Vec<_>, Vec<_>) =
        hints.iter().partition(|hint| matches!(hint, Spelling::Attribute(_)));
    let list = attributes.iter().map(|attribute| attribute.inner()).collect::<Vec<_>>().join(", ");
    let list = (!list.is_empty()).then_some(Spelling::Attribute(list));
    let mut pieces: Vec<_> =
        list.iter().chain(pragmas).map(|hint| Piece::of(unit, hint, at, in_macro)).collect();
    match (pieces.last_mut(), memo) {
        (Some(last), Some(memo)) => last.0 += &format!(" {memo}"),
        (None, Some(memo)) => pieces.push(Piece(memo.to_string())),
        (_, None) => {}
    }
    pieces
}

/// Directives often start in the first column. What takes their place lines up with the code after it.
fn indent(unit: &Unit, directive: Span, next: Tokens) -> Option<Edit> {
    let code = (next.first.0 < unit.code_length).then(|| unit.use_site(next.first))?;
    let indentation = unit.sources[code.file].indentation(code.start);
    let is_flush = with_blanks(unit, directive).start == directive.start;
    (is_flush && !indentation.is_empty()).then(|| Edit::insert_before(directive, indentation))
}
