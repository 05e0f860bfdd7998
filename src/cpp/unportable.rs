//! What C++ compilers accept without an error, and give another meaning.

use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter};
use crate::sema::Syntax;
use crate::sema::layout::alignment_mode;

pub(super) fn refuse(rw: &mut Rewriter) {
    let (design, unit) = (rw.design, &rw.design.unit);
    let mut refuse = |at, message, help| rw.report(Report::new(at, Fidelity::Manual, message).help(help));
    for token in unit.line_numbers() {
        refuse(unit.locate(token), "`__LINE__` is another number in the port", "write the number");
    }
    for pragma in unit.pragmas.iter().filter(|pragma| alignment_mode(unit, pragma).is_some()) {
        refuse(
            pragma.span,
            "g++, which builds Vitis's C simulation, ignores this layout",
            "use `#pragma pack`",
        );
    }
    for attribute in design.annotations.values().filter(|it| matches!(it.name.as_str(), "packed" | "aligned"))
    {
        let Syntax::Attribute { specifier } = attribute.syntax else { continue };
        let follows_keyword =
            specifier.first.0 > 0 && matches!(unit.text(specifier.first.previous()), "struct" | "union");
        // A definition has its brace after the attributes and the tag.
        let mut next = specifier.last.next();
        while follows_keyword
            && unit.text(next).starts_with("__attribute")
            && let Some(close) = unit.closing_bracket(next.next())
        {
            next = close.next();
        }
        if follows_keyword && unit.text(next) != "{" && unit.text(next.next()) != "{" {
            let message = "g++, which builds Vitis's C simulation, heeds this attribute only on a definition";
            refuse(unit.locate(attribute.tokens), message, "move it to the definition of the type");
        }
    }
}
