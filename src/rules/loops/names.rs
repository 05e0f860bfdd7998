//! Whether names and directives keep their meaning where code is moved or copied.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lifetimes;
use crate::dialect::Design;
use crate::preprocess::{TokenKind, Tokens};
use crate::sema::*;
use crate::source::text::{directives, words};

/// Whether one of `vars` hides a name that `stmt` uses, so that moving code in it could change a meaning.
pub fn hides_another(design: &Design, stmt: StmtId, mut vars: impl Iterator<Item = VarId>) -> bool {
    let used = design.exprs_in(stmt).filter_map(|expr| design.as_var(expr));
    let mut by_name = FxHashMap::<&str, BTreeSet<VarId>>::default();
    used.for_each(|var| _ = by_name.entry(&design[var].name).or_default().insert(var));
    let is_in_scope = |var: VarId, other: VarId| {
        let scope = lifetimes::declaration(design, other).and_then(|it| design[it].parent);
        // Older C declares a variable once for many short uses. Between those it means nothing.
        let is_idle = || {
            let own = lifetimes::declaration(design, var).and_then(|it| design[it].parent);
            let stretches = lifetimes::after_assignments(design, other, &|_| false);
            own.zip(stretches).is_some_and(|(own, all)| {
                let own = design[own].tokens;
                all.iter().all(|(_, it)| it.last < own.first || own.last < it.first)
            })
        };
        other != var
            && scope.is_none_or(|it| design[it].tokens.contains(design[var].name_token))
            && !is_idle()
    };
    let others = other_names(design, stmt);
    vars.any(|var| {
        let name = &design[var].name[..];
        others.contains(name) || by_name.get(name).into_iter().flatten().any(|&it| is_in_scope(var, it))
    })
}

/// Whether it is a declaration of a type or of enumerators, with variables or without.
pub fn declares_type(design: &Design, stmt: StmtId) -> bool {
    let StmtKind::Declaration(id) = design[stmt].kind else { return false };
    design[id].vars.is_empty() || design[id].specifiers.iter().any(|it| design.unit.text(it) == "{")
}

/// The types, tags and enumerators that `stmt` may declare, if it is a declaration.
pub fn declared_type_names(design: &Design, stmt: StmtId) -> Vec<&str> {
    let is_declaration = matches!(design[stmt].kind, StmtKind::Declaration(_));
    let tokens = is_declaration.then(|| design[stmt].tokens.iter()).into_iter().flatten();
    let words = Vec::from_iter(tokens.map(|it| design.unit.text(it)));
    let (names_types, names_values) = (words.contains(&"typedef"), words.contains(&"enum"));
    let is_declared = |next: &str| match next {
        "{" => ["struct", "union", "enum"].iter().any(|it| words.contains(it)),
        ";" | "[" => names_types,
        "," | "=" | "}" => names_types || names_values,
        _ => false,
    };
    let is_name = |word: &str| word.starts_with(|it: char| it.is_alphabetic() || it == '_');
    words.windows(2).filter(|it| is_name(it[0]) && is_declared(it[1])).map(|it| it[0]).collect()
}

/// Whether the macros, types and enumerators that `expr` names mean the same wherever in `span` its text is copied to.
pub fn keeps_its_words(design: &Design, expr: ExprId, span: Tokens) -> bool {
    let (unit, tokens) = (&design.unit, design[expr].tokens);
    let span = Tokens::new(span.first.min(tokens.first), span.last.max(tokens.last));
    let mut changed = crate::facts::macros_defined_in(design, span);
    let (start, end) = (unit.use_site(span.first), unit.use_site(span.last));
    if start.file == end.file && start.start < end.start {
        let lines = directives(unit.sources.text(start.to(end)));
        let operands = lines.filter_map(|rest| rest.trim_ascii_start().strip_prefix(b"undef"));
        changed.extend(operands.filter_map(|rest| words(rest).next()));
    }
    let body = design.stmt_of(expr).and_then(|it| design[design[it].function].body);
    let is_in_force_throughout = |&stmt: &StmtId| {
        design[stmt].tokens.last < span.first
            && design[stmt].parent.is_none_or(|block| design[block].tokens.contains(span))
    };
    let nearby = body.into_iter().flat_map(|it| design.stmts_in(it)).filter(|it| {
        let scope = design[design[*it].parent.unwrap_or(*it)].tokens;
        design[*it].tokens.first <= span.last && span.first <= scope.last && !is_in_force_throughout(it)
    });
    changed.extend(nearby.flat_map(|it| declared_type_names(design, it)));
    let called = tokens.iter().flat_map(|it| unit.groups_of(it)).filter_map(|it| unit.groups[it].called);
    let macros = called.map(|it| &unit.symbols[unit.macros[it].name]);
    !macros.chain(tokens.iter().map(|it| unit.text(it))).any(|word| changed.contains(word))
}

/// The names in `stmt` that stand for no variable and no member: types, enumerators and functions.
pub fn other_names(design: &Design, stmt: StmtId) -> FxHashSet<&str> {
    let unit = &design.unit;
    let used = design.exprs_in(stmt).filter(|&it| matches!(design[it].kind, ExprKind::Var(_)));
    let declared =
        design.stmts_in(stmt).flat_map(|it| design.declared_by(it)).map(|it| design[it].name_token);
    let variables: FxHashSet<_> = used.flat_map(|it| design[it].tokens.iter()).chain(declared).collect();
    let names = design[stmt].tokens.iter().filter(|&it| unit[it].kind == TokenKind::Identifier);
    let names = names.filter(|it| !variables.contains(it) && !matches!(unit.text(it.previous()), "." | "->"));
    names.map(|it| unit.text(it)).collect()
}

/// Whether a directive other than `#pragma` stands in `stmt` outside the statements that are copied `whole`.
pub fn has_loose_directive(design: &Design, stmt: StmtId, whole: impl Iterator<Item = StmtId>) -> bool {
    let count = |span| {
        let lines = directives(design.unit.sources.text(span));
        lines.filter(|rest| !rest.trim_ascii_start().starts_with(b"pragma")).count()
    };
    let inside: usize = whole.map(|it| count(crate::edit::statements::own_span(design, it))).sum();
    count(crate::edit::statements::whole_span(design, stmt)) != inside
}
