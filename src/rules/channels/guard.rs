//! Stops the build when a size that a port had to fix is changed.

use super::place::portable_text;
use crate::dialect::Design;
use crate::preprocess::TokenKind;
use crate::rules::engine::Text;
use crate::sema::ExprId;
use crate::source::Span;

fn type_name(subject: &str) -> String {
    format!("hlsport_fixed_{}", subject.replace(' ', "_"))
}

/// The lines that hold `sizes` to their present values. None if all are plain numbers.
/// Inside a macro, and for a size that `#if` cannot work out, it is an array type instead.
pub(super) fn guard(design: &Design, sizes: &[ExprId], subject: &str, in_macro: bool) -> Option<String> {
    let unit = &design.unit;
    let fixed = sizes.iter().filter_map(|&size| {
        let (text, value) = (portable_text(unit, design[size].tokens), design.constant_integer(size)?);
        (text != value.to_string()).then_some((text, value))
    });
    let (tests, values): (Vec<_>, Vec<_>) =
        fixed.map(|(text, value)| (format!("({text}) != {value}"), format!("{text} at {value}"))).unzip();
    let changed = Some(tests.join(" || ")).filter(|test| !test.is_empty())?;
    let mut tokens = sizes.iter().flat_map(|&size| design[size].tokens.iter());
    Some(if in_macro || tokens.any(|token| unit[token].kind == TokenKind::Identifier) {
        format!("typedef char {}[{changed} ? -1 : 1];", type_name(subject))
    } else {
        let values = values.join(" and ");
        format!(
            "#if {changed}\n#error \"hlsport fixed {values} for {subject}: port the original again\"\n#endif"
        )
    })
}

/// The guard for `subject`, if it starts at the first token after `from`.
pub(super) fn find(text: &Text, subject: &str, from: Span) -> Option<Span> {
    let (name, phrase, at) = (type_name(subject), format!(" for {subject}: "), text.position(from));
    if text.word(at) == "typedef" && text.word(at + 2) == name {
        return Some(text.span(at..text.partner(at + 3)? + 2));
    }
    let error = text.directive_around(at).filter(|_| text.word(at) == "#")?.end;
    (text.word(error + 2).contains(&phrase) && text.word(error + 4) == "endif")
        .then(|| text.span(at..error + 5))
}
