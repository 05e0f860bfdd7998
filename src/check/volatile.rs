//! Finds volatile accesses that a port has dropped, merged, changed or made plain. In a run nothing else changes
//! memory behind a kernel's back, so no run would show that.

use std::collections::BTreeMap;

use super::Reason;
use super::changes::Changes;
use super::side::Side;
use crate::dialect::Design;
use crate::ir::Site;
use crate::sema::{Builtin, ExprId, ExprKind, StmtId, Type};

/// The accesses in the source to one variable, or to one member through it.
#[derive(Default)]
struct Accesses {
    volatile: Vec<ExprId>,
    plain: usize,
}

type ByName<'a> = BTreeMap<(&'a str, &'a str), Accesses>;

/// The place or pointer through which `expr` accesses memory. None for a mere step towards another place.
fn accessed(design: &Design, expr: ExprId) -> Option<ExprId> {
    use ExprKind::*;
    let is_pointer = |expr: ExprId| design.types.pointee(design[expr].ty).is_some();
    match &design[expr].kind {
        ExprKind::Builtin { builtin, arguments } if !matches!(builtin, self::Builtin::Printf) => {
            // In `f(&x)` the place `x` counts by itself.
            let is_lent = |&it: &ExprId| {
                is_pointer(it) && !matches!(design[design.written_expr(it)].kind, AddressOf(_))
            };
            arguments.iter().copied().find(is_lent)
        }
        Var(_) | Index { .. } | Member { .. } | Swizzle { .. } | Deref(_) => {
            let is_step = design.parent_expr(expr).is_some_and(|outer| match design[outer].kind {
                Decay(_) | Member { .. } | Swizzle { .. } => true,
                Index { base, .. } => base == expr && !is_pointer(expr),
                _ => false,
            });
            Some(expr).filter(|_| !is_step && (!is_pointer(expr) || design.is_volatile(expr)))
        }
        _ => None,
    }
}

fn exprs(design: &Design, stmt: StmtId) -> impl Iterator<Item = ExprId> {
    design.own_exprs(stmt).flat_map(|root| design.subexprs(root))
}

fn accesses<'a>(side: &Side<'a>) -> ByName<'a> {
    let (design, mut all) = (side.design, ByName::new());
    for expr in
        design.stmts.ids().filter(|&stmt| side.live_site(stmt).is_some()).flat_map(|it| exprs(design, it))
    {
        let Some(place) = accessed(design, expr) else { continue };
        let member = match design[place].kind {
            ExprKind::Member { base, member } => match design.types[design[base].ty] {
                Type::Record(record) => &design.types.records[record].members[member].name[..],
                _ => "",
            },
            _ => "",
        };
        let known =
            all.entry((design.root_var(place).map_or("", |var| &design[var].name), member)).or_default();
        // `x += 1` is two accesses, as `x = x + 1` is.
        let is_update = design
            .parent_expr(expr)
            .map(|outer| &design[outer].kind)
            .is_some_and(|outer| outer.target() == Some(expr) && !matches!(outer, ExprKind::Assign { .. }));
        let count = 1 + usize::from(is_update);
        if design.is_volatile(expr) {
            known.volatile.extend(std::iter::repeat_n(expr, count));
        } else {
            known.plain += count;
        }
    }
    all
}

/// A volatile access of the original that the port lacks, if there is one.
fn lost_access([original, port]: [&Side; 2], changes: &Changes) -> Option<ExprId> {
    let (before, after) = (original.design, port.design);
    before.exprs.ids().find(|&expr| before.is_volatile(expr))?;
    let kept = changes.kept.iter().filter(|&&[own, _]| original.live_site(own).is_some());
    let mut pairs = kept.flat_map(|&[own, its]| exprs(before, own).zip(exprs(after, its)));
    let is_made_plain = |&(own, its): &(ExprId, ExprId)| {
        accessed(before, own).is_some() && before.is_volatile(own) && !after.is_volatile(its)
    };
    if let Some((own, _)) = pairs.find(is_made_plain) {
        return Some(own);
    }
    // Rewritten code has no pairs, so its accesses are counted: by name, and then in all.
    let (old, new) = (accesses(original), accesses(port));
    let has_turned_plain = |(name, own): &(&(&str, &str), &Accesses)| {
        new.get(name).is_some_and(|its| {
            its.plain > own.plain && (own.plain == 0 || its.volatile.len() < own.volatile.len())
        })
    };
    if let Some(&own) = old.iter().filter(has_turned_plain).find_map(|(_, own)| own.volatile.first()) {
        return Some(own);
    }
    // An access that has left its loop is made once for many.
    [false, true].into_iter().find_map(|only_in_loops| {
        let [own, its] = [(before, &old), (after, &new)].map(|(design, all)| {
            let all = all.values().flat_map(|it| &it.volatile).copied();
            all.filter(|&expr| !only_in_loops || is_in_loop(design, expr)).collect::<Vec<_>>()
        });
        own.get(its.len()).copied()
    })
}

fn is_in_loop(design: &Design, expr: ExprId) -> bool {
    let mut around =
        design.stmt_of(expr).into_iter().flat_map(|it| std::iter::once(it).chain(design.ancestors(it)));
    around.any(|outer| design.as_loop(outer).is_some() && !design.runs_once(outer))
}

/// What the source says of one access: its variable, the indexes on the way, and a constant that it stores.
fn outline(design: &Design, access: ExprId) -> (&str, Vec<String>, Option<Option<i64>>) {
    let spelled = |index: ExprId| {
        let text = || design.unit.expanded_text(design[index].tokens).replace([' ', '(', ')'], "");
        design.constant_integer(index).map_or_else(text, |value| value.to_string())
    };
    let indexes = design.subexprs(access).filter_map(|part| match design[part].kind {
        ExprKind::Index { index, .. } | ExprKind::Offset { index, .. } => Some(spelled(index)),
        _ => None,
    });
    let stored = design.parent_expr(access).and_then(|outer| match design[outer].kind {
        ExprKind::Assign { target, value } if target == access => Some(design.constant_integer(value)),
        _ => None,
    });
    let name = design.root_var(access).map_or("", |var| &design[var].name);
    (name, indexes.filter(|index| index != "0").collect(), stored)
}

/// Where both sides have the same volatile accesses to each variable, the first that has another place in
/// their order, another index or another constant.
fn changed_access(sides: [&Side; 2]) -> Option<ExprId> {
    // A port to or from C++ respells indexes, and may move them into variables.
    let before = sides[0].design;
    before
        .exprs
        .ids()
        .find(|&expr| before.is_volatile(expr))
        .filter(|_| !sides.iter().any(|it| it.is_cpp()))?;
    let [old, new] = sides.map(|side| {
        let (design, live) =
            (side.design, side.design.stmts.ids().filter(|&it| side.live_site(it).is_some()));
        let all = live.flat_map(|stmt| exprs(design, stmt));
        let all = all.filter(|&expr| accessed(design, expr) == Some(expr) && design.is_volatile(expr));
        all.map(|expr| (expr, outline(design, expr))).collect::<Vec<_>>()
    });
    let [old_names, new_names] = [&old, &new].map(|all| {
        let mut names: Vec<_> = all.iter().map(|(_, (name, ..))| *name).collect();
        names.sort_unstable();
        names
    });
    let changed = old.iter().zip(&new).find(|((_, own), (_, its))| own != its);
    changed.filter(|_| old_names == new_names).map(|(&(access, _), _)| access)
}

pub(super) fn doubt(sides: [&Side; 2], changes: &Changes) -> Option<Reason> {
    let (access, design) = (lost_access(sides, changes).or_else(|| changed_access(sides))?, sides[0].design);
    let text = design.unit.expanded_text(design[access].tokens);
    let message =
        format!("the port has lost a `volatile` access such as `{text}`, so it may miss what others write");
    Some(
        Reason::new(message)
            .at(sides[0].place(Site::Expr(access)))
            .advice("keep each such access, and keep it `volatile`"),
    )
}
