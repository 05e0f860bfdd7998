//! What the number of channel calls rests on, and with it every depth that is worked out from that number.

use crate::dialect::Design;
use crate::edit::Assumption;
use crate::preprocess::TokenId;
use crate::rules::engine::Rewriter;
use crate::sema::{ExprKind, StmtId, StmtKind};

/// Stops a build in which the kernels may make other numbers of channel calls than they do now.
pub(super) fn guard(rw: &mut Rewriter, subject: &str) {
    for (token, assumption) in assumptions(rw.design) {
        rw.guard(rw.design.unit.use_site(token), subject, &[assumption]);
    }
}

/// The macros in the conditions around the channel calls and in the sizes of the kernels that make them keep
/// their values, and each `#if` in those functions takes the arm that it takes now. Each comes with where it is needed.
fn assumptions(design: &Design) -> Vec<(TokenId, Assumption)> {
    let facts = design.facts();
    // The calls of a `bsp` pipe are none that the front end knows.
    let has_traffic = |stmt: StmtId| facts.effects(stmt).channel || facts.effects(stmt).is_opaque;
    let (mut all, mut conditions) = (Vec::new(), Vec::new());
    for function in design.functions.values() {
        let Some(body) = function.body.filter(|&body| has_traffic(body)) else { continue };
        all.push((function.name_token, Assumption::Choices(function.tokens)));
        let sizes = function.annotations.iter().flat_map(|&hint| &design[hint].arguments);
        all.extend(sizes.map(|size| (function.name_token, Assumption::Expansion(size.tokens))));
        let is_jump = |stmt: StmtId| {
            use StmtKind::{Break, Continue, Goto, Return};
            matches!(design[stmt].kind, Break | Continue | Goto(_) | Return(_))
        };
        for stmt in design.stmts_in(body) {
            let decides = matches!(
                design[stmt].kind,
                StmtKind::If { .. } | StmtKind::Loop(_) | StmtKind::Switch { .. }
            );
            if decides && (has_traffic(stmt) || design.stmts_in(stmt).any(is_jump)) {
                conditions.extend(design.own_exprs(stmt));
            }
        }
        let choices = design.exprs_in(body).filter_map(|expr| match design[expr].kind {
            ExprKind::Conditional { condition, .. } => Some((expr, condition)),
            ExprKind::Binary(op, first, _) if op.is_logical() => Some((expr, first)),
            _ => None,
        });
        conditions
            .extend(choices.filter(|&(whole, _)| facts.effects_of(whole).channel).map(|(_, test)| test));
    }
    let numbers =
        facts.sources(conditions).into_iter().filter(|&it| matches!(design[it].kind, ExprKind::Integer(_)));
    all.extend(
        numbers.map(|number| (design[number].tokens.first, Assumption::Expansion(design[number].tokens))),
    );
    all
}
