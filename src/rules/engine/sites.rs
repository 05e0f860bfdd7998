//! Lays out hints in the text. Sites that touch are laid out as one, so that no blank line is left.

use bstr::ByteSlice;

use super::{Report, Rewriter};
use crate::dialect::Spelling;
use crate::edit::layout::{self, new_line, starts_line, with_blanks};
use crate::preprocess::Unit;
use crate::source::text::{lexemes, words};
use crate::source::{Edit, Span};

/// Lets a pragma in a macro's body use the macro's parameters, which a string would hide.
pub const PRAGMA_MACRO: &str = "HLSPORT_PRAGMA";

/// A hint or a comment, as it will stand in the port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece(pub String);

impl Piece {
    /// `in_macro` tells whether `at` is in the body or the arguments of a macro, where no directive may stand.
    pub(super) fn of(unit: &Unit, spelling: &Spelling, at: Span, in_macro: bool) -> Piece {
        let (Spelling::Pragma(text), true) = (spelling, in_macro) else { return Piece(spelling.to_string()) };
        let parameters = unit.macro_around(at).and_then(|id| unit.macros[id].parameters.as_deref());
        let is_parameter = |word| parameters.into_iter().flatten().any(|&name| &unit.symbols[name] == word);
        Piece(match words(text.as_bytes()).any(is_parameter) {
            true => format!("{PRAGMA_MACRO}({text})"),
            false => format!("_Pragma({text:?})"),
        })
    }

    fn is_directive(&self) -> bool {
        self.0.starts_with('#')
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Placement {
    After,
    Before,
    Instead,
}

pub(super) struct HintSite {
    pub span: Span,
    pub placement: Placement,
    pub pieces: Vec<Piece>,
    /// Edits elsewhere that belong to the same change.
    pub edits: Vec<Edit>,
    pub reports: Vec<(&'static str, Report)>,
}

impl Rewriter<'_> {
    pub(super) fn write_sites(&mut self, mut sites: Vec<HintSite>) {
        let unit = &self.design.unit;
        sites.sort_by_key(|site| (site.span, site.placement));
        // A macro's body is reached once for each use.
        sites.dedup_by(|later, first| {
            let is_same =
                (later.span, &later.pieces, &later.edits) == (first.span, &first.pieces, &first.edits);
            if is_same {
                first.reports.append(&mut later.reports);
            }
            is_same
        });
        sites.dedup_by(|later, first| {
            let touches = first.placement == Placement::Instead
                && later.placement != Placement::After
                && (with_blanks(unit, first.span).after() == later.span.before()
                    || would_strand(unit, first, later));
            if touches {
                if later.placement == Placement::Instead {
                    first.span.end = later.span.end;
                }
                first.pieces.append(&mut later.pieces);
                first.edits.append(&mut later.edits);
                first.reports.append(&mut later.reports);
            }
            touches
        });
        for mut site in sites {
            let is_made = self.make([lay_out(unit, &site), std::mem::take(&mut site.edits)].concat());
            if site.pieces.iter().any(|piece| piece.0.starts_with(PRAGMA_MACRO)) {
                self.make(define_pragma_macro(unit, site.span).into_iter().collect());
            }
            for (rule, report) in site.reports {
                self.rule = rule;
                self.conclude(report, is_made);
            }
        }
    }
}

/// Whether removing `later`, on the line after `first`, would leave the end of a declaration alone there.
fn would_strand(unit: &Unit, first: &HintSite, later: &HintSite) -> bool {
    let rest = &unit.sources[later.span.file].bytes[with_blanks(unit, later.span).end as usize..];
    later.pieces.is_empty()
        && matches!(rest.first(), Some(b';' | b',' | b'='))
        && (first.span.file, true) == (later.span.file, first.span.end <= later.span.start)
        && unit.sources.text(first.span.after().to(later.span.before())).trim_ascii().is_empty()
}

/// The user's comments inside text that is about to be replaced, each with the space that must follow it.
fn comments_in(unit: &Unit, span: Span) -> Vec<u8> {
    let text = unit.sources.text(span);
    let is_users =
        |piece: &&[u8]| matches!(piece, [b'/', b'*' | b'/', ..]) && !piece.contains_str("hlsport:");
    let with_space = |comment: &[u8]| match comment.starts_with(b"//") {
        true => [comment, &new_line(unit, span)].concat(),
        false => [comment, b" "].concat(),
    };
    lexemes(text).filter(is_users).flat_map(with_space).collect()
}

fn define_pragma_macro(unit: &Unit, user: Span) -> Option<Edit> {
    let definition = unit.macros[unit.macro_around(user)?].directive;
    let line_break = unit.sources[user.file].line_break(user.start);
    Some(Edit::insert_before(definition, format!("#define {PRAGMA_MACRO}(text) _Pragma(#text){line_break}")))
}

fn lay_out(unit: &Unit, &HintSite { span, placement, ref pieces, .. }: &HintSite) -> Vec<Edit> {
    let comments = if placement == Placement::Instead { comments_in(unit, span) } else { Vec::new() };
    let (Some(first), Some(last)) = (pieces.first(), pieces.last()) else {
        if !comments.is_empty() {
            return vec![Edit::replace(span, comments)];
        }
        return Vec::from_iter((placement == Placement::Instead).then(|| layout::remove(unit, span)));
    };
    let (line_break, wide) = (new_line(unit, span), with_blanks(unit, span));
    let gap = |needs_line: bool| if needs_line { &line_break[..] } else { b" " };
    let mut text = [&comments[..], first.0.as_bytes()].concat();
    for pair in pieces.windows(2) {
        text.extend([gap(pair.iter().any(Piece::is_directive)), pair[1].0.as_bytes()].concat());
    }
    let mut edits = Vec::new();
    if first.is_directive() && !starts_line(unit, span) {
        edits.push(Edit::replace(wide.before().to(span.before()), line_break.clone()));
    }
    edits.push(match placement {
        Placement::After => Edit::insert_after(span, [b" ", &text[..]].concat()),
        Placement::Before => Edit::insert_before(
            span,
            [&text[..], gap(last.is_directive() || starts_line(unit, span))].concat(),
        ),
        Placement::Instead => {
            let file = &unit.sources[span.file];
            let rest = &file.bytes[wide.end as usize..file.line_end(wide.end) as usize];
            let is_blank = |lexeme: &[u8]| {
                matches!(lexeme, [b' ' | b'\t'] | [b'/', b'/', ..] | [b'/', b'*', .., b'*', b'/'])
            };
            if last.is_directive() && !lexemes(rest).all(is_blank) {
                Edit::replace(span.to(wide), [&text[..], &line_break].concat())
            } else {
                Edit::replace(span, text)
            }
        }
    });
    edits
}
