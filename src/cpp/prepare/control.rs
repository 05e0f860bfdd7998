//! Changes to the form of loops and `if`s that keep their meaning.

use crate::cpp::names::unused;
use crate::cpp::plan::Plan;
use crate::cpp::translate::is_at_edge;
use crate::dialect::{Design, pragma_site};
use crate::preprocess::Tokens;
use crate::sema::*;

/// Makes a block of a loop's body or of a branch. Statements inside it must have had their turn.
pub(super) fn add_braces(design: &Design, plan: &mut Plan, stmt: StmtId) {
    let (header, last) = (design[stmt].lead.previous(), design[stmt].tokens.last);
    if !is_at_edge(design, header) || !is_at_edge(design, last) {
        plan.wrap(header, "", " {");
        return plan.wrap(last, "", " }");
    }
    let outer = design[design[stmt].parent.unwrap_or(stmt)].tokens.first;
    let (start, end) = (plan.after(header), plan.after(last));
    plan.insert(start, " {");
    plan.break_line(start, &[plan.indentation(outer), &plan.step(start)].concat());
    plan.lines(plan.past_comment(end), plan.indentation(outer), "}");
}

/// Rewrites a statement so that its condition only guards a jump. Its branches are blocks already.
/// Statements around it must have had their turn.
pub(super) fn spell_with_jumps(design: &Design, plan: &mut Plan, stmt: StmtId) {
    let tokens = design[stmt].tokens;
    let line = design.unit.place(tokens.first).line;
    let label = |name: &str| unused(design, &format!("{name}_{line}_{}", stmt.0));
    match design[stmt].kind {
        StmtKind::If { condition, then, otherwise } => {
            let [skip, end] = ["else", "end_if"].map(label);
            plan.wrap(design[condition].outer_tokens(), "!(", ")");
            plan.wrap(
                design[then].lead.previous(),
                "",
                format!(" goto {};", if otherwise.is_some() { &skip } else { &end }),
            );
            plan.wrap(tokens, "", format!("\n{end}:;"));
            if let Some(otherwise) = otherwise {
                plan.replace(design[otherwise].lead.previous(), format!("goto {end}; {skip}:"));
            }
        }
        StmtKind::Loop(parts) => {
            for &hint in &design[stmt].annotations {
                match design[hint].syntax {
                    Syntax::Pragma(index) => {
                        plan.replace_span(pragma_site(&design.unit, &design.unit.pragmas[index]), "")
                    }
                    Syntax::Attribute { specifier } => plan.remove(specifier),
                }
            }
            loop_with_jumps(design, plan, stmt, parts, &label("next"));
        }
        _ => {}
    }
}

fn loop_with_jumps(design: &Design, plan: &mut Plan, stmt: StmtId, parts: Loop, next: &str) {
    let (tokens, body) = (design[stmt].tokens, design[parts.body].tokens);
    let test = parts
        .condition
        .map(|condition| format!("\nif (!({})) break;", plan.render(design[condition].tokens)));
    let (test, is_do) = (test.unwrap_or_default(), parts.form == LoopForm::Do);
    let mut tail = match parts.step {
        Some(step) => format!("\n{};", plan.render(design[step].outer_tokens())),
        None if is_do => test.clone(),
        None => String::new(),
    };
    let is_own_continue = |inner: &StmtId| {
        matches!(design[*inner].kind, StmtKind::Continue)
            && design.ancestors(*inner).find(|&outer| design.as_loop(outer).is_some()) == Some(stmt)
    };
    let continues: Vec<_> =
        design.stmts_in(parts.body).filter(is_own_continue).filter(|_| !tail.is_empty()).collect();
    if !continues.is_empty() {
        tail = format!("\n{next}:;{tail}");
        continues.into_iter().for_each(|inner| plan.replace(design[inner].tokens, format!("goto {next};")));
    }
    // The header's names must not be hidden by those that the body declares, so the body stays a block.
    let is_declaring = parts.init.is_some_and(|init| matches!(design[init].kind, StmtKind::Declaration(_)));
    let init = parts.init.map(|init| format!("{}\n", plan.render(design[init].tokens))).unwrap_or_default();
    let (open, close) = if is_declaring { ("{\n", "\n}") } else { ("", "") };
    let header = Tokens::new(tokens.first, design[parts.body].lead.previous());
    plan.replace(header, format!("{open}{init}while (true) {{{}", if is_do { "" } else { &test }));
    if is_do {
        plan.replace(Tokens::new(body.last.next(), tokens.last), format!("{tail}\n}}"));
    } else {
        plan.wrap(tokens, "", format!("{tail}\n}}{close}"));
    }
}
