use crate::edit::{Assumption, Code};
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{BinaryOp, ExprKind, StmtId, StmtKind};

pub const RULE: Rule = Rule {
    name: "unswitch",
    explanation: "\
Moves a test that never changes out of its loop, so that each case gets a pipeline of its own.

`for (...) if (c) a; else b;` becomes `if (c) for (...) a; else for (...) b;`.",
    apply: |rw| {
        for (stmt, parts) in rw.design.loops() {
            unswitch(rw, stmt, parts.body);
        }
    },
};

/// Gives None for a loop that does not qualify.
fn unswitch(rw: &mut Rewriter, stmt: StmtId, body: StmtId) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    let choice = design.unbraced(body);
    let StmtKind::If { condition, then, otherwise } = design[choice].kind else { return None };

    // The test now runs even if the loop makes no pass, so it must not be able to fault.
    let is_harmless = design.subexprs(condition).all(|part| match design[part].kind {
        ExprKind::Binary(op, ..) => !matches!(op, BinaryOp::Divide | BinaryOp::Remainder),
        ExprKind::Var(var) => !design[stmt].tokens.contains(design[var].name_token),
        ExprKind::Integer(_) | ExprKind::Unary(..) | ExprKind::Convert { .. } => true,
        _ => false,
    });
    // A label cannot be written twice.
    let has_label = design.stmts_in(stmt).any(|inner| !design[inner].labels.is_empty());
    (is_harmless && !has_label && facts.is_invariant(condition, stmt)).then_some(())?;

    // An editor that is never committed makes a changed copy.
    let [first, second] = [then, otherwise?].map(|arm| {
        let mut copy = rw.editor();
        let inside = copy.body(design, arm);
        copy.replace_statement(design, choice, inside);
        copy.statement(design, stmt)
    });
    let mut editor = rw.editor();
    let test = editor.expr(design, condition);
    editor.replace_statement(design, stmt, Code::when_else(test, first, second));

    // With other macros, the loop might change what the test reads.
    editor.assume(Assumption::Form(design[stmt].tokens));
    editor.assume(Assumption::Choices(design[stmt].tokens));
    let at = rw.locate(design[stmt].tokens.first);
    rw.commit(Report::new(at, Fidelity::Exact, "the test was moved out of this loop"), editor).then_some(())
}
