//! What a line buffer rests on besides the macros in its positions: other macros, and the arms of `#if`s.

use std::collections::BTreeSet;

use super::plan::{LineBuffer, Role};
use super::schedule::Anchored;
use crate::dialect::Design;
use crate::edit::{Assumption, Expr, Text, guard, line_of};
use crate::facts::MacroNames;
use crate::preprocess::{Branch, Macro, MacroId, TokenId, TokenKind, Tokens, Unit};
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

/// Holds the macros and the `#if` choices behind `sources` that the positions do not name. Each assumption
/// comes with the token that needs it, since its macros may be defined only just before that.
pub fn assumptions(
    design: &Design,
    text: &Text,
    buffer: &LineBuffer,
    sources: &[ExprId],
) -> Vec<(TokenId, Assumption)> {
    let (unit, facts) = (&design.unit, design.facts());
    let names = MacroNames::within(design, buffer.family.scope(design));
    let named = sources.iter().filter(|&&it| names.of(it, false).is_some());
    let named: Vec<_> = named.map(|&it| design[it].outer_tokens()).collect();
    let is_named = |tokens: Tokens| named.iter().any(|name| name.contains(tokens));
    let mut all = Vec::new();
    for &expr in sources {
        let (tokens, token) = (design[expr].tokens, design[expr].tokens.first);
        let mut assume = |assumption| all.push((token, assumption));
        match design[expr].kind {
            ExprKind::Var(var)
                if !matches!(design[var].scope, Scope::Parameter(_)) || facts.is_assigned(var) =>
            {
                let given = facts.assignments(var).iter().map(|&it| design[it].tokens.first);
                for at in given.chain([design[var].name_token]) {
                    let arms = guard::branches_parting(unit, text, unit.use_site(at), unit.use_site(token));
                    arms.for_each(|arm| assume(Assumption::Choice(arm.conditional)));
                }
            }
            // An enumerator or a `sizeof` that has no name of its own.
            ExprKind::Integer(_) if unit[token].kind != TokenKind::Number && !is_named(tokens) => {
                assume(Assumption::Expansion(tokens))
            }
            ExprKind::Integer(_) | ExprKind::Var(_) => {}
            ExprKind::Call { function, .. } => assume(Assumption::Choices(design[function].tokens)),
            _ => continue,
        }
        for group in unit.groups_of(token) {
            let expansion = unit.tokens_of(group, token);
            let called = unit.groups[group].called.filter(|_| !is_named(expansion));
            called.into_iter().for_each(|called| assume(keeps_body(unit, &names, called, expansion)));
        }
    }
    // Another arm could jump out of a shift, or out of a helper before it has shifted.
    for Anchored { nest, .. } in buffer.shifts.iter().chain(&buffer.fills) {
        let helpers = nest.calls.iter().filter_map(|&call| match design[call].kind {
            ExprKind::Call { function, .. } => Some(design[function].tokens),
            _ => None,
        });
        all.extend(helpers.chain([design[nest.top].tokens]).map(|it| (it.first, Assumption::Choices(it))));
    }
    // Other code in a macro could index the array as if it were whole, or move a tap.
    let scope = buffer.family.scope(design);
    all.push((design[buffer.family.arrays[0]].name_token, Assumption::Defaults(scope)));
    // What the first values cover, and what the members that are moved one by one do.
    let moves_members = buffer.shifts.iter().chain(&buffer.fills).any(|it| it.nest.moves_members());
    for var in buffer.family.arrays.iter().map(|&array| &design[array]) {
        let members = design[var.declaration].type_tokens.filter(|_| moves_members);
        let held = var.init.map(|init| design[init].tokens).into_iter().chain(members);
        all.extend(held.map(|tokens| (var.name_token, Assumption::Expansion(tokens))));
    }
    all
}

/// Holds a macro that was read into. With `#define SIZE N + 1`, no part of `2 * SIZE` is `SIZE`: the positions
/// name `N`, which stays free.
fn keeps_body(unit: &Unit, names: &MacroNames, called: MacroId, expansion: Tokens) -> Assumption {
    let Macro { name, parameters, body, .. } = &*unit.macros[called];
    let body = body.first().zip(body.last()).map(|(first, last)| first.span.to(last.span));
    match body
        .filter(|&body| names.is_steady(body, expansion.first) && unit.integer_value(expansion).is_some())
    {
        _ if parameters.is_some() => Assumption::Definition(called),
        Some(body) => {
            let [name, body] =
                [&unit.symbols[*name], &line_of(unit, body)].map(|it| Expr::name(it).parenthesized());
            Assumption::Holds(name.equals(body))
        }
        None => Assumption::Expansion(expansion),
    }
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
        let Some(function) = design[var].scope.function() else { continue };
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
    let function = design[var].scope.function()?;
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
