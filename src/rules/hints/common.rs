//! What the rules for hints share.

use crate::dialect::{Dialect, Hint, Spelling};
use crate::edit::Assumption;
use crate::finding::Fidelity;
use crate::rules::engine::marks::Memo;
use crate::rules::engine::{Keep, Owner, Piece, Report, Rewriter};
use crate::sema::{AnnotationId, LabelKind, StmtId, StmtKind, Syntax};
use crate::source::Span;

impl Rewriter<'_> {
    pub(super) fn source(&self) -> Dialect {
        self.target().dialect().other()
    }

    pub(super) fn goes_to_intel(&self) -> bool {
        self.source() == Dialect::Xilinx
    }

    /// The hints among `annotations` that no rule has taken yet.
    pub(super) fn open_hints(&self, annotations: &[AnnotationId]) -> Vec<(AnnotationId, Hint)> {
        self.design.hints(annotations).filter(|&(id, _)| !self.is_taken(id)).collect()
    }

    /// Whether one of `annotations` is called by one of `names`, whichever vendor it belongs to.
    pub(super) fn has_annotation(&self, annotations: &[AnnotationId], names: &[&str]) -> bool {
        annotations.iter().any(|&id| names.contains(&self.design[id].name.as_str()))
    }

    pub(super) fn place_of(&self, annotation: AnnotationId) -> Span {
        let (unit, hint) = (&self.design.unit, &self.design[annotation]);
        match hint.syntax {
            Syntax::Pragma(index) if unit.pragmas[index].string.is_none() => unit.pragmas[index].span,
            _ => self.locate(hint.tokens),
        }
    }

    /// Says that a hint became `with`, and then `remark`. None for one that an earlier pass wrote and reported.
    pub(super) fn became(
        &self,
        annotation: AnnotationId,
        with: &[Spelling],
        fidelity: Fidelity,
        remark: &str,
    ) -> Option<Report> {
        let new = with.iter().map(|hint| match hint {
            Spelling::Pragma(_) => hint.to_string(),
            Spelling::Attribute(inner) => inner.clone(),
        });
        let (old, new) = (self.annotation_text(annotation), new.collect::<Vec<_>>().join(", "));
        let at = self.place_of(annotation);
        (!self.is_generated(at)).then(|| Report::new(at, fidelity, format!("`{old}` became `{new}`{remark}")))
    }

    /// Puts the target's spelling of `hint` in place of an annotation.
    pub(super) fn translate(
        &mut self,
        annotation: AnnotationId,
        hint: Hint,
        keep: Keep,
        fidelity: Fidelity,
        remark: &str,
    ) {
        let with = self.spell(&[hint]);
        let report = self.became(annotation, &with, fidelity, remark);
        self.replace_annotation(annotation, with, keep, report);
    }

    /// Guards the values of a hint's arguments, where its translation has none to take them.
    pub(super) fn hold_arguments(&mut self, annotation: AnnotationId) {
        let (hint, at) = (&self.design[annotation], self.place_of(annotation));
        let values: Vec<_> = hint.arguments.iter().filter_map(|it| it.value).map(Assumption::Value).collect();
        self.guard(at, &hint.name, &values);
    }

    pub(super) fn dropped(&self, annotation: AnnotationId, reason: &str) -> Report {
        let message = format!("`{}` was dropped: {reason}", self.annotation_text(annotation));
        Report::new(self.place_of(annotation), Fidelity::Dropped, message)
    }

    /// Leaves only a comment of an annotation.
    pub(super) fn drop_hint(&mut self, annotation: AnnotationId, report: Report) {
        self.replace_annotation(annotation, vec![], Keep::Original, report);
    }

    /// Whether an annotation means the same at `anchor`: no conditional and no edge of a macro lies between.
    pub(super) fn can_move(&self, annotation: AnnotationId, anchor: Option<Span>) -> bool {
        let unit = &self.design.unit;
        self.annotation_site(annotation).zip(anchor).is_some_and(|(site, anchor)| {
            site.file == anchor.file
                && site.end <= anchor.start
                && unit.macro_around(site) == unit.macro_around(anchor.before())
                && (unit.sources.text(site.to(anchor.before())).split(|&byte| byte == b'#').skip(1))
                    .all(|directive| directive.trim_ascii_start().starts_with(b"pragma"))
        })
    }

    /// Like [`Self::translate`], but takes a pragma past the labels that Intel wants before it.
    pub(super) fn translate_on_loop(
        &mut self,
        stmt: StmtId,
        annotation: AnnotationId,
        hint: Hint,
        keep: Keep,
        (fidelity, remark): (Fidelity, &str),
    ) {
        let design = self.design;
        let last_label =
            design[stmt].labels.last().filter(|label| design[annotation].tokens.last < label.tokens.first);
        let Some(label) = last_label.filter(|_| self.goes_to_intel()) else {
            return self.translate(annotation, hint, keep, fidelity, remark);
        };
        if self.can_move(annotation, self.anchor(Owner::Stmt(stmt))) {
            let (with, text) = (self.spell(&[hint]), self.memo_text(annotation));
            let report = self.became(annotation, &with, fidelity, remark);
            let memo = (keep == Keep::Original).then_some(Memo::Instead(Dialect::Xilinx, &text));
            self.annotate(Owner::Stmt(stmt), with, memo, report);
            return self.replace_annotation(annotation, vec![], Keep::Nothing, None);
        }
        // The hint has to stay in its branch or macro, so the label gives way.
        let is_jumped_to = |name: &String| {
            let mut stmts =
                design[design[stmt].function].body.into_iter().flat_map(|body| design.stmts_in(body));
            stmts.any(|other| matches!(&design[other].kind, StmtKind::Goto(to) if to == name))
        };
        let is_spare = matches!(&label.kind, LabelKind::Named(name) if !is_jumped_to(name));
        match design.unit.written(label.tokens).filter(|_| is_spare && design[stmt].labels.len() == 1) {
            Some(span) => {
                let text = crate::source::text::one_line(design.unit.sources.text(span));
                let report = Report::new(
                    span,
                    Fidelity::Dropped,
                    "Intel takes no label between a pragma and its loop",
                );
                self.replace_with_pieces(
                    span,
                    vec![Piece(Memo::Only(Dialect::Xilinx, &text).to_string())],
                    report,
                );
                self.translate(annotation, hint, keep, fidelity, remark);
            }
            None => {
                let report = self.dropped(annotation, "Intel takes no label between a pragma and its loop");
                self.drop_hint(annotation, report.warning().help("move the label above the hint"));
            }
        }
    }
}
