//! Where statements stand in the text, and how new lines go beside them.

use crate::dialect::Design;
use crate::preprocess::{Tokens, Unit};
use crate::rules::engine::layout::{self, starts_line, with_blanks};
use crate::sema::{StmtId, StmtKind, Syntax};
use crate::source::text::is_only_comment;
use crate::source::{Edit, Span};

/// Text that means the same as these tokens in plain code near them.
pub fn text_of(design: &Design, tokens: Tokens) -> Vec<u8> {
    let unit = &design.unit;
    let span = unit.spans(tokens).filter(|&span| unit.macro_around(span).is_none()).last();
    span.map_or_else(|| unit.expanded_text(tokens).into(), |span| unit.sources.text(span).into())
}

/// `stmt`, or the braces that a macro puts around it alone, as far out as it takes to be plain code.
pub fn plain_statement(design: &Design, stmt: StmtId) -> Option<StmtId> {
    let is_wrapper = |&outer: &StmtId| {
        let is_block = matches!(design[outer].kind, StmtKind::Block(_));
        let filled = design[outer].kind.children().filter(|&it| !matches!(design[it].kind, StmtKind::Empty));
        (is_block || design.runs_once(outer)) && filled.count() == 1
    };
    let mut candidates = std::iter::once(stmt).chain(design.ancestors(stmt).take_while(is_wrapper));
    candidates.find(|&it| design.unit.plain(design[it].tokens).is_some())
}

/// The text of a statement in plain code with its hints, in several pieces if directives stand between them.
fn pieces(design: &Design, stmt: StmtId) -> Vec<Span> {
    let unit = &design.unit;
    let tokens = design[stmt].tokens;
    let mut own = unit.use_site(tokens.first).to(unit.use_site(tokens.last));
    // The semicolon after a macro that is a whole statement.
    if unit[tokens.last].group.is_some() && unit.sources[own.file].bytes.get(own.end as usize) == Some(&b';')
    {
        own.end += 1;
    }
    let hints = design[stmt].annotations.iter().map(|&annotation| match design[annotation].syntax {
        Syntax::Attribute { specifier } => unit.use_site(specifier.first).to(unit.use_site(specifier.last)),
        Syntax::Pragma(index) => {
            let pragma = &unit.pragmas[index];
            pragma.string.filter(|string| string.group.is_some()).map_or(pragma.span, |string| {
                let outermost =
                    std::iter::successors(string.group, |&group| unit.groups[group].parent).last();
                outermost.map_or(pragma.span, |group| unit.groups[group].span)
            })
        }
    });
    let mut pieces: Vec<_> = hints.filter(|&hint| !own.contains(hint)).chain([own]).collect();
    pieces.sort();
    pieces.dedup_by(|later, first| {
        let joins = later.file == first.file
            && (later.start <= first.end
                || !unit.sources.text(first.after().to(later.before())).contains(&b'#'));
        if joins {
            first.end = first.end.max(later.end);
        }
        joins
    });
    pieces
}

pub fn remove_statement(design: &Design, stmt: StmtId) -> Vec<Edit> {
    pieces(design, stmt).into_iter().map(|piece| layout::remove(&design.unit, piece)).collect()
}

/// Whole lines, in the indentation of `like`, for the start of a line.
fn whole_lines(unit: &Unit, like: Span, text: &str) -> Vec<u8> {
    let file = &unit.sources[like.file];
    let fitted = layout::fitted(unit, like, text.as_bytes());
    [file.indentation(like.start), &fitted, file.line_break(like.start).as_bytes()].concat()
}

/// Puts `text` on lines before `span`. Removing `span` does not get in its way.
pub fn lines_before(unit: &Unit, span: Span, text: &str) -> Edit {
    let wide = with_blanks(unit, span);
    match starts_line(unit, span) {
        true => Edit::insert_before(wide, whole_lines(unit, span, text)),
        false => Edit::insert_before(wide, layout::fitted(unit, span, format!("\n{text}\n").as_bytes())),
    }
}

/// Puts `text` on lines after `span` and any comment that ends its line.
pub fn lines_after(unit: &Unit, span: Span, text: &str) -> Edit {
    indented_lines_after(unit, span, span, text)
}

fn indented_lines_after(unit: &Unit, span: Span, like: Span, text: &str) -> Edit {
    let (file, wide) = (&unit.sources[span.file], with_blanks(unit, span));
    let (line_end, next) = (file.line_end(span.end), file.next_line_start(span.end));
    if next > line_end && is_only_comment(&file.bytes[wide.end as usize..line_end as usize]) {
        Edit::insert_before(Span { start: next, end: next, ..span }, whole_lines(unit, like, text))
    } else {
        Edit::insert_after(wide, layout::fitted(unit, like, format!("\n{text}\n").as_bytes()))
    }
}

/// Adds statements after one in plain code, with braces around them all if it has none.
pub fn statements_after(design: &Design, stmt: StmtId, text: &str) -> Vec<Edit> {
    let (unit, pieces) = (&design.unit, pieces(design, stmt));
    let (first, last) = (pieces[0], pieces[pieces.len() - 1]);
    if design[stmt].parent.is_some_and(|parent| matches!(design[parent].kind, StmtKind::Block(_))) {
        return vec![lines_after(unit, last, text)];
    }
    let header = unit.plain(design[stmt].lead.previous().into());
    let (opening, like) = match header.filter(|it| {
        it.file == first.file && !unit.sources.text(it.after().to(first.before())).contains(&b'#')
    }) {
        Some(header) => (Edit::insert_after(header, " {"), header),
        None => (lines_before(unit, first, "{"), last),
    };
    vec![opening, lines_after(unit, last, text), indented_lines_after(unit, last, like, "}")]
}
