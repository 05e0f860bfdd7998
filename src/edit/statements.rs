//! Where a statement stands in the text, and the edits that remove it or put others beside it.

use super::layout::{self, lines_after, lines_after_like, lines_before};
use crate::preprocess::Unit;
use crate::sema::{AnnotationId, Program, StmtId, StmtKind, Syntax};
use crate::source::{Edit, Span};

/// `stmt`, or the braces that a macro puts around it alone, as far out as it takes to be plain code.
pub fn plain_statement(program: &Program, stmt: StmtId) -> Option<StmtId> {
    let is_wrapper = |&outer: &StmtId| {
        let is_block = matches!(program[outer].kind, StmtKind::Block(_));
        let filled =
            program[outer].kind.children().filter(|&it| !matches!(program[it].kind, StmtKind::Empty));
        (is_block || program.runs_once(outer)) && filled.count() == 1
    };
    let mut candidates = std::iter::once(stmt).chain(program.ancestors(stmt).take_while(is_wrapper));
    candidates.find(|&it| program.unit.plain(program[it].tokens).is_some())
}

/// Where a statement is written in plain code, without its labels and hints.
pub fn own_span(program: &Program, stmt: StmtId) -> Span {
    let (unit, tokens) = (&program.unit, program[stmt].tokens);
    let own = unit.use_site(tokens.first).to(unit.use_site(tokens.last));
    // The semicolon after a macro that is a whole statement goes with it.
    let is_call = unit[tokens.last].group.is_some();
    let has_semicolon = is_call && unit.sources[own.file].bytes.get(own.end as usize) == Some(&b';');
    Span { end: own.end + u32::from(has_semicolon), ..own }
}

/// Where a hint is written in plain code: itself, or the macro call that it comes from.
pub fn hint_span(program: &Program, hint: AnnotationId) -> Span {
    let unit = &program.unit;
    match program[hint].syntax {
        Syntax::Attribute { specifier } => unit.use_site(specifier.first).to(unit.use_site(specifier.last)),
        Syntax::Pragma(index) => pragma_span(unit, index),
    }
}

/// The same for a position in [`Unit::pragmas`].
pub(super) fn pragma_span(unit: &Unit, index: usize) -> Span {
    let pragma = &unit.pragmas[index];
    let groups = std::iter::successors(pragma.string.and_then(|it| it.group), |&it| unit.groups[it].parent);
    groups.last().map_or(pragma.span, |outermost| unit.groups[outermost].span)
}

/// The text of a statement in plain code with its hints, in several pieces if directives stand between them.
fn pieces(program: &Program, stmt: StmtId) -> Vec<Span> {
    let (unit, own) = (&program.unit, own_span(program, stmt));
    let hints = program[stmt].annotations.iter().map(|&hint| hint_span(program, hint));
    let mut pieces: Vec<_> = hints.filter(|&hint| !own.contains(hint)).chain([own]).collect();
    pieces.sort();
    pieces.dedup_by(|later, first| {
        let joins =
            later.start <= first.end && later.file == first.file || are_adjacent(unit, *first, *later);
        if joins {
            first.end = first.end.max(later.end);
        }
        joins
    });
    pieces
}

/// Whether `second` follows `first` with no directive between them.
fn are_adjacent(unit: &Unit, first: Span, second: Span) -> bool {
    let is_in_order = first.file == second.file && first.end <= second.start;
    is_in_order && !unit.sources.text(first.after().to(second.before())).contains(&b'#')
}

/// From the first label or hint of a statement in plain code to its end.
pub fn whole_span(program: &Program, stmt: StmtId) -> Span {
    let (own, lead) = (own_span(program, stmt), program.unit.use_site(program[stmt].lead));
    let starts = program[stmt].annotations.iter().map(|&hint| hint_span(program, hint)).chain([lead]);
    starts.filter(|start| start.file == own.file).fold(own, Span::min).to(own)
}

/// Removes a statement in plain code with its hints.
pub fn remove(program: &Program, stmt: StmtId) -> Vec<Edit> {
    pieces(program, stmt).into_iter().map(|piece| layout::remove(&program.unit, piece)).collect()
}

/// Adds statements after one in plain code, with braces around them all if it has none.
pub fn after(program: &Program, stmt: StmtId, text: impl AsRef<[u8]>) -> Vec<Edit> {
    let mut edits = vec![lines_after(&program.unit, own_span(program, stmt), text)];
    if !program.is_in_block(stmt) {
        let [opening, closing] = braces(program, stmt);
        edits.insert(0, opening);
        edits.push(closing);
    }
    edits
}

/// The two edits that put braces around the body of a loop or a branch.
pub(super) fn braces(program: &Program, stmt: StmtId) -> [Edit; 2] {
    let (unit, whole, own) = (&program.unit, whole_span(program, stmt), own_span(program, stmt));
    let header = unit.plain(program[stmt].lead.previous().into());
    let (opening, like) = match header.filter(|&header| are_adjacent(unit, header, whole)) {
        Some(header) => (Edit::insert_after(header, " {"), header),
        None => (lines_before(unit, whole, "{"), own),
    };
    [opening, lines_after_like(unit, own, like, b"}")]
}
