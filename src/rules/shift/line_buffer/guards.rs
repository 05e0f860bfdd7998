//! What a line buffer rests on besides the macros in its positions: other macros, and the arms of `#if`s.

use std::collections::BTreeSet;

use super::plan::{LineBuffer, Role};
use super::schedule::Anchored;
use crate::dialect::Design;
use crate::edit::{Assumption, Expr, Text, guard, line_of};
use crate::facts::MacroNames;
use crate::preprocess::{Branch, TokenKind, Tokens};
use crate::sema::{ExprId, ExprKind, Scope, StmtKind, VarId};
use crate::source::Span;
use crate::source::text::words;

/// Every expression that the extents and the positions of the taps and the shifts come from.
pub fn sources(design: &Design, buffer: &LineBuffer) -> Vec<ExprId> {
    let family = &buffer.family;
    let placed =
        family.accesses.iter().zip(&buffer.roles).filter(|(_, role)| !matches!(role, Role::RunTime(_)));
    let indexes = placed.flat_map(|(access, role)| {
        let rows_count = buffer.layout.is_skewed() || matches!(role, Role::InNest);
        let wanted = (0..access.indexes.len()).filter(move |&it| rows_count || it == buffer.dimension);
        wanted.map(|dimension| access.indexes[dimension]).chain([access.name])
    });
    let extents = family.arrays.iter().flat_map(|&array| design[array].extents.iter().flatten().copied());
    let edges = buffer.shifts.iter().flat_map(|shift| shift.nest.edge_tests.iter().copied());
    design.facts().sources(
        indexes
            .filter(|&it| design.as_var(it).is_none_or(|var| !family.arrays.contains(&var)))
            .chain(extents)
            .chain(edges),
    )
}

/// Holds the macros and the `#if` choices behind `sources` that the positions do not name.
pub fn assumptions(design: &Design, text: &Text, buffer: &LineBuffer, sources: &[ExprId]) -> Vec<Assumption> {
    let (unit, facts) = (&design.unit, design.facts());
    let names = MacroNames::within(design, buffer.family.scope(design));
    let named: Vec<_> = sources
        .iter()
        .filter(|&&it| names.of(it, false).is_some())
        .map(|&it| design[it].outer_tokens())
        .collect();
    let is_named = |tokens: Tokens| named.iter().any(|name| name.contains(tokens));
    let mut all = Vec::new();
    for &expr in sources {
        let token = design[expr].tokens.first;
        match design[expr].kind {
            ExprKind::Var(var) => {
                let values = facts
                    .assignments(var)
                    .iter()
                    .map(|&it| design[it].tokens.first)
                    .chain([design[var].name_token]);
                let arms = values.flat_map(|at| {
                    guard::branches_parting(unit, text, unit.use_site(at), unit.use_site(token))
                });
                let is_local = matches!(design[var].scope, Scope::Block(_) | Scope::Program);
                all.extend(arms.filter(|_| is_local).map(|arm| Assumption::Choice(arm.conditional)));
            }
            // An enumerator or a `sizeof` that has no name of its own.
            ExprKind::Integer(_)
                if unit[token].kind != TokenKind::Number && !is_named(design[expr].tokens) =>
            {
                all.push(Assumption::Expansion(design[expr].tokens))
            }
            ExprKind::Integer(_) => {}
            ExprKind::Call { function, .. } => all.push(Assumption::Choices(design[function].tokens)),
            _ => continue,
        }
        for group in unit.groups_of(token) {
            let expansion = unit.tokens_of(group, token);
            let Some(called) = unit.groups[group].called.filter(|_| !is_named(expansion)) else { continue };
            let definition = &unit.macros[called];
            // With `#define SIZE N + 1`, no part of `2 * SIZE` is `SIZE`. The positions name `N`, which stays free.
            let body = definition
                .body
                .first()
                .zip(definition.body.last())
                .map(|(first, last)| first.span.to(last.span));
            let is_sum =
                |&body: &Span| names.is_steady(body, token) && unit.integer_value(expansion).is_some();
            all.push(match body.filter(is_sum) {
                _ if definition.parameters.is_some() => Assumption::Definition(called),
                Some(body) => {
                    let name = Expr::name(&unit.symbols[definition.name]).parenthesized();
                    Assumption::Holds(name.equals(Expr::name(line_of(unit, body)).parenthesized()))
                }
                None => Assumption::Expansion(expansion),
            });
        }
    }
    // Another arm could jump out of a shift, or out of a helper before it has shifted.
    for Anchored { nest, .. } in buffer.shifts.iter().chain(&buffer.fills) {
        let helpers = nest.calls.iter().filter_map(|&call| match design[call].kind {
            ExprKind::Call { function, .. } => Some(design[function].tokens),
            _ => None,
        });
        all.extend(helpers.chain([design[nest.top].tokens]).map(Assumption::Choices));
    }
    // What the first values cover, and what the members that are moved one by one do.
    let moves_members = buffer.shifts.iter().chain(&buffer.fills).any(|it| it.nest.moves_members());
    for var in buffer.family.arrays.iter().map(|&array| &design[array]) {
        all.extend(var.init.map(|init| Assumption::Expansion(design[init].tokens)));
        all.extend(design[var.declaration].type_tokens.filter(|_| moves_members).map(Assumption::Expansion));
    }
    all
}

/// The skipped branches whose code would index the shortened array as if it were whole, or move a tap.
/// `changed` is what the line buffer edits.
pub fn blocked_branches<'a>(
    design: &'a Design,
    text: &Text,
    buffer: &LineBuffer,
    sources: &[ExprId],
    changed: &[Span],
) -> Vec<&'a Branch> {
    let (unit, family) = (&design.unit, &buffer.family);
    let span_of = |tokens: Tokens| unit.use_site(tokens.first).to(unit.use_site(tokens.last));
    // Each name that matters, where it does, and whether reading it counts.
    let mut watched = BTreeSet::<(&str, Option<Span>, bool)>::new();
    for &var in family.arrays.iter().chain(&family.pointers) {
        let (Scope::Block(function) | Scope::Parameter(function)) = design[var].scope else { continue };
        watched.insert((&design[var].name, Some(span_of(design[function].tokens)), true));
        let is_helper = design[var].scope == Scope::Parameter(function);
        watched.extend(is_helper.then_some((&design[function].name[..], None, true)));
    }
    for &used in sources {
        let ExprKind::Var(var) = design[used].kind else { continue };
        watched.extend(
            live_range(design, var, used).map(|range| (&design[var].name[..], Some(span_of(range)), false)),
        );
    }
    let is_changed_at = |at: usize| {
        let (next, previous) = (text.word(at + 1), text.word_before(at, 1));
        let is_assigned = next.ends_with('=') && !matches!(next, "==" | "!=" | "<=" | ">=");
        is_assigned || [next, previous].iter().any(|it| matches!(*it, "++" | "--")) || previous == "&"
    };
    let matters = |word: &str, place: Span, changes: bool| {
        watched.iter().any(|&(name, scope, reads)| {
            name == word && (reads || changes) && scope.is_none_or(|it| it.contains(place))
        })
    };
    let mut blocked: Vec<_> = unit.branches.iter().filter(|branch| !branch.taken).collect();
    let definitions: Vec<_> = guard::skipped_definitions(unit, text).collect();
    blocked.retain(|&branch| {
        let mut inside = text.position(branch.body)..text.position(branch.body.after());
        // Another body for a macro may use the call's arguments, or the names that it holds itself, in any way.
        let mut redefined = definitions.iter().filter(|(arm, ..)| *arm == branch);
        let redefines = redefined.any(|(_, name, body)| {
            let mut calls =
                guard::macro_calls(unit).filter(|&(id, _)| unit.symbols[unit.macros[id].name] == **name);
            calls.any(|(id, call)| {
                let own =
                    words(unit.sources.text(call)).chain(words(unit.sources.text(unit.macros[id].directive)));
                let is_value = unit.macros[id].parameters.is_none() && !unit.macros[id].body.is_empty();
                let may_assign = body.clone().any(is_changed_at) || unit.macros[id].body.is_empty();
                own.filter(|_| !is_value)
                    .chain(body.clone().map(|at| text.word(at)))
                    .any(|word| matters(word, call, may_assign))
            })
        });
        let mut taken = unit.branches.iter().filter(|it| it.taken && it.conditional == branch.conditional);
        (redefines || inside.any(|at| matters(text.word(at), branch.body, is_changed_at(at))))
            && !taken.any(|arm| changed.iter().all(|&span| arm.body.contains(span)))
    });
    blocked
}

/// The code in which another assignment to `var` could change the value that `used` has.
fn live_range(design: &Design, var: VarId, used: ExprId) -> Option<Tokens> {
    let (Scope::Block(function) | Scope::Parameter(function)) = design[var].scope else { return None };
    let declared = design[var].name_token;
    let stmt = design.stmt_of(used)?;
    let mut around = std::iter::once(stmt).chain(design.ancestors(stmt));
    let holds_it = around.find(|&outer| {
        let is_scope =
            matches!(design[outer].kind, StmtKind::Block(_)) && design[outer].tokens.contains(declared);
        is_scope || design.facts().counted(outer).is_some_and(|counted| counted.counter == var)
    });
    Some(holds_it.map_or(design[function].tokens, |outer| design[outer].tokens))
}
