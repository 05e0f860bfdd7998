//! What may be moved out of a loop, and where statements stand in the text.

use super::family::Usage;
use crate::dialect::Design;
use crate::preprocess::{Tokens, Unit};
use crate::rules::engine::layout::{self, starts_line, with_blanks};
use crate::sema::{ExprId, ExprKind, LabelKind, Space, StmtId, StmtKind, Syntax};
use crate::source::{Edit, Span};

/// Whether every iteration of the loops in `top` runs to its end, and nothing depends on their
/// counters afterwards. An assignment can then leave them, or their bounds can change.
pub fn is_separable(usage: &Usage, top: StmtId) -> bool {
    let design = usage.design;
    design.stmts_in(top).all(|stmt| {
        let is_entered =
            stmt != top && design[stmt].labels.iter().any(|it| !matches!(it.kind, LabelKind::Named(_)));
        !is_entered
            && match design[stmt].kind {
                StmtKind::Loop(_) => design.runs_once(stmt) || only_counts(usage, stmt),
                StmtKind::Switch { .. } | StmtKind::Break | StmtKind::Continue => false,
                StmtKind::Goto(_) | StmtKind::Return(_) => false,
                _ => true,
            }
    })
}

fn only_counts(usage: &Usage, stmt: StmtId) -> bool {
    let design = usage.design;
    let (Some(counted), Some(parts)) = (usage.hardware.counted(stmt), design.as_loop(stmt)) else {
        return false;
    };
    let changes = |expr: &ExprId| {
        design[*expr].kind.target().is_some_and(|it| design.as_var(it) != Some(counted.counter))
    };
    let mut header = parts
        .init
        .into_iter()
        .chain([stmt])
        .flat_map(|it| design.own_exprs(it))
        .flat_map(|it| design.subexprs(it));
    let is_counting = |used: ExprId| {
        let around =
            design.stmt_of(used).into_iter().flat_map(|it| std::iter::once(it).chain(design.ancestors(it)));
        around.filter_map(|it| usage.hardware.counted(it)).any(|other| {
            other.counter == counted.counter && !design[other.start].tokens.contains(design[used].tokens)
        })
    };
    !header.any(|expr| changes(&expr) || matches!(design[expr].kind, ExprKind::Call { .. }))
        && usage.uses(counted.counter).all(is_counting)
}

/// Whether `expr` has one value all the while that `top` runs, and can be evaluated after it too.
pub fn is_unchanged_by(usage: &Usage, expr: ExprId, top: StmtId) -> bool {
    let design = usage.design;
    let is_opaque = |inner: ExprId| match &design[inner].kind {
        ExprKind::Call { .. } => true,
        ExprKind::Builtin { builtin, .. } => builtin.has_side_effects(),
        other => other.target().is_some_and(|place| {
            design.root_var(place).is_none_or(|var| design.types.pointee(design[var].ty).is_some())
        }),
    };
    let changed: Vec<_> =
        design.exprs_in(top).filter_map(|it| design.root_var(design[it].kind.target()?)).collect();
    let may_change_memory = design.exprs_in(top).any(is_opaque);
    !design.has_side_effects(expr)
        && design.subexprs(expr).filter_map(|part| design.as_var(part)).all(|var| {
            let declared = &design[var];
            let is_exposed = design.types.lanes(declared.ty).is_none() || usage.is_aliased(var);
            let is_fixed = declared.space == Space::Constant
                || declared.is_const && design.types.pointee(declared.ty).is_none();
            !(changed.contains(&var)
                || declared.is_volatile
                || design[top].tokens.contains(declared.name_token))
                && (is_fixed || !(is_exposed && may_change_memory))
        })
}

/// The text in plain code that stands for exactly these tokens: no part of a macro's body or arguments.
pub fn plain_span(unit: &Unit, tokens: Tokens) -> Option<Span> {
    unit.written(tokens).filter(|span| span.before() == unit.use_site(tokens.first).before())
}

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
    candidates.find(|&it| plain_span(&design.unit, design[it].tokens).is_some())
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

/// The largest statements around `leaving` that hold nothing else that does anything.
/// The statements `anchors` get new code after them, so whatever is around them stays.
pub fn emptied(design: &Design, leaving: &[StmtId], anchors: &[StmtId]) -> Vec<StmtId> {
    let is_spent = |&outer: &StmtId| {
        design[outer].parent.is_some()
            && !anchors.iter().any(|&it| it != outer && design[outer].tokens.contains(design[it].tokens))
            && design.stmts_in(outer).all(|inner| leaving.contains(&inner) || is_scaffolding(design, inner))
    };
    let largest = |&stmt: &StmtId| design.ancestors(stmt).take_while(is_spent).last().unwrap_or(stmt);
    let mut all: Vec<_> = leaving.iter().map(largest).collect();
    all.sort();
    all.dedup();
    all
}

/// Whether the statement itself only serves those around it or in it.
pub fn is_scaffolding(design: &Design, stmt: StmtId) -> bool {
    let is_init =
        design[stmt].parent.and_then(|it| design.as_loop(it)).is_some_and(|parts| parts.init == Some(stmt));
    match design[stmt].kind {
        StmtKind::Block(_) | StmtKind::Empty | StmtKind::Loop(_) => true,
        StmtKind::If { .. } | StmtKind::Declaration(_) => {
            !design.own_exprs(stmt).any(|it| design.has_side_effects(it))
        }
        _ => is_init,
    }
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
    let rest = file.bytes[wide.end as usize..line_end as usize].trim_ascii_end();
    let is_remark = rest.starts_with(b"/*") && memchr::memmem::find(rest, b"*/") == Some(rest.len() - 2);
    if next > line_end && !rest.ends_with(b"\\") && (rest.is_empty() || rest.starts_with(b"//") || is_remark)
    {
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
    let header = plain_span(unit, design[stmt].lead.previous().into());
    let (opening, like) = match header.filter(|it| {
        it.file == first.file && !unit.sources.text(it.after().to(first.before())).contains(&b'#')
    }) {
        Some(header) => (Edit::insert_after(header, " {"), header),
        None => (lines_before(unit, first, "{"), last),
    };
    vec![opening, lines_after(unit, last, text), indented_lines_after(unit, last, like, "}")]
}
