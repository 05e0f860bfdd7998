use rustc_hash::FxHashSet;

use crate::dialect::vocabulary;
use crate::edit::{Text, unused_name};
use crate::finding::Fidelity::Exact;
use crate::preprocess::TokenKind;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{ExprId, ExprKind, Scope, Space, Type};
use crate::source::Edit;

pub(super) const RULE: Rule = Rule {
    name: "reserved-names",
    explanation: "\
Renames what the target reserves.

`channel` is a keyword on Intel even without the extension, `pipe` is one on Xilinx even in OpenCL 1.2, and each
vendor declares built-ins that the other leaves free. The name gets a number, in every branch and macro.
A renamed kernel comes with a warning.

```c
// Xilinx
for (int channel = 0; channel < 3; channel++)

// Intel
for (int channel_2 = 0; channel_2 < 3; channel_2++)
```",
    apply: rename,
};

pub(super) const CONSTANTS: Rule = Rule {
    name: "program-constants",
    explanation: "\
Puts constants at program scope into the `constant` address space, which Intel insists on.

```c
// Xilinx
const int depth = 64;

// Intel
__constant const int depth = 64;
```",
    apply: constants,
};

fn rename(rw: &mut Rewriter) {
    let (design, unit) = (rw.design, &rw.design.unit);
    let defined =
        design.functions.values().filter(|function| function.body.is_some()).map(|it| it.name_token);
    let declared = design.vars.values().map(|var| var.name_token).chain(defined);
    let mut reserved: Vec<_> =
        declared.filter(|&it| vocabulary::identifier(unit.text(it)) == Some(rw.target().dialect())).collect();
    let keywords: FxHashSet<_> = design.declarations.values().filter_map(|it| it.channel_keyword).collect();
    if let Some(word) = unit.symbols.find(if rw.goes_to_intel() { "channel" } else { "pipe" }) {
        reserved.extend(unit.code().find(|&token| unit[token].symbol == word && !keywords.contains(&token)));
    }
    // A macro may end in the keyword, with the type after its use.
    let keywords: FxHashSet<_> = keywords.into_iter().filter_map(|token| unit.spelled(token)).collect();
    reserved.sort_by_key(|&token| (unit[token].symbol, token));
    reserved.dedup_by_key(|token| unit[*token].symbol);
    for token in reserved {
        let (text, old) = (rw.text(), unit.text(token));
        let new = unused_name(unit, old);
        let uses = (0..text.tokens.len()).filter(|&at| text.word(at) == old && !is_keyword(&text, at));
        let uses = uses.filter(|&at| !keywords.contains(&text.tokens[at].span));
        let edits = uses.map(|at| Edit::replace(text.tokens[at].span, new.as_str())).collect();
        let message = format!("`{old}` is reserved on {}, and became `{new}`", rw.target().dialect());
        let mut report = Report::new(rw.locate(token), Exact, message);
        if design.kernels().any(|(_, kernel)| kernel.name == old) {
            report = report.warning().help("the host must ask for the kernel by its new name");
        }
        rw.change(report, edits);
    }
}

/// Whether a type follows, as where a branch for Intel declares a channel. So does none in `#include <channel.h>`.
fn is_keyword(text: &Text, at: usize) -> bool {
    let next = text.tokens.get(at + 1).filter(|next| next.kind == TokenKind::Identifier && !next.starts_line);
    let declares = next.is_some()
        && !text.word(at + 1).starts_with("__attribute")
        && text.word_before(at, 1) != "define";
    declares || text.directive_around(at).is_some_and(|line| text.word(line.start + 1) == "include")
}

fn constants(rw: &mut Rewriter) {
    let (design, unit) = (rw.design, &rw.design.unit);
    for declaration in
        design.declarations.values().filter(|_| design.dialect == crate::dialect::Dialect::Xilinx)
    {
        let has_space = declaration
            .specifiers
            .iter()
            .any(|token| matches!(unit.text(token).trim_start_matches('_'), "constant" | "global"));
        // A pointer into another address space would have to change too.
        let leaves_space = |var| {
            let users = design.facts().uses(var).iter().filter_map(|&used| design.parent_expr(used));
            let mut pointers =
                users.flat_map(|it| std::iter::successors(Some(it), |&inner| design.parent_expr(inner)));
            pointers.any(|it| {
                let ExprKind::Convert { operand, .. } = design[it].kind else { return false };
                let is_constant = |expr: ExprId| {
                    matches!(design.types[design[expr].ty], Type::Pointer { space: Space::Constant, .. })
                };
                is_constant(operand) && !is_constant(it) && design.types.pointee(design[it].ty).is_some()
            })
        };
        let can_move = |&var: &_| {
            design.vars[var].scope == Scope::Program && design.vars[var].is_const && !leaves_space(var)
        };
        if !has_space
            && !declaration.vars.is_empty()
            && declaration.vars.iter().all(can_move)
            && let Some(span) = unit.written(declaration.specifiers)
        {
            let report = Report::new(
                span,
                Exact,
                "this constant got `__constant`, which Intel needs at program scope",
            );
            rw.change(report, vec![Edit::insert_before(span, "__constant ")]);
        }
    }
}
