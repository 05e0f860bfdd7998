//! The `#if` choices that the loops of a kernel rest on.

use rustc_hash::FxHashSet;

use super::regions::Regions;
use crate::dialect::Design;
use crate::edit::{Assumption, Text};
use crate::sema::*;

/// The loops were made without the branches that are switched off. These are the ones that could change them.
/// A kernel that runs as one work-item has no `regions`.
pub fn on_branches(
    design: &Design,
    text: &Text,
    kernel: FunctionId,
    regions: Option<&Regions>,
) -> Vec<Assumption> {
    let (unit, body) = (&design.unit, design[kernel].body.expect("kernels have bodies"));
    let is_split = regions.is_some_and(|regions| regions.is_split);
    let mut assumptions = Vec::from_iter(is_split.then_some(Assumption::Choices(design[body].tokens)));
    // Other code in a macro could return, or change an argument that the work-items now share.
    assumptions.extend(regions.map(|_| Assumption::Defaults(design[body].tokens)));
    if unit.branches.iter().all(|branch| branch.taken) {
        return assumptions;
    }
    let functions = Vec::from_iter(design.callees(body).into_iter().chain([kernel]).map(|id| &design[id]));
    let groups = functions.iter().flat_map(|it| it.tokens.iter()).flat_map(|token| unit.groups_of(token));
    let macros: FxHashSet<_> =
        groups.filter_map(|it| Some(&unit.symbols[unit.macros[unit.groups[it].called?].name])).collect();
    let is_parameter = |word: &str| design[kernel].parameters.iter().any(|&var| design[var].name == word);
    let is_variable =
        |word: &str| design.vars.values().any(|var| var.scope == Scope::Block(kernel) && var.name == word);
    let mut names = needing_loops(design);
    names.extend(regions.is_some().then_some(["local", "__local"]).into_iter().flatten());
    let words = |span| text.position(span)..text.position(span.after());
    let matters = |names: &FxHashSet<&str>, at: usize| {
        let (word, next) = (text.word(at), text.word(at + 1));
        let steps = [text.word_before(at, 1), next].iter().any(|it| matches!(*it, "++" | "--"));
        let assigns = steps || (next.ends_with('=') && BinaryOp::spelled(next).is_none());
        names.contains(word)
            || Builtin::named(word).is_some_and(|(builtin, _)| needs_loops(builtin))
            || (regions.is_some() && ((word, next) == ("return", ";") || (assigns && is_parameter(word))))
    };
    for definition in unit.macros.values() {
        if words(definition.directive).any(|at| matters(&names, at)) {
            names.insert(&unit.symbols[definition.name]);
        }
    }
    for branch in unit.branches.iter().filter(|branch| !branch.taken) {
        let has = |wanted: &dyn Fn(&str) -> bool| words(branch.body).any(|at| wanted(text.word(at)));
        let is_inside = functions.iter().any(|function| unit.locate(function.tokens).contains(branch.body));
        let has_macro =
            words(branch.body).any(|at| text.word(at) == "define" && macros.contains(text.word(at + 1)));
        let has_helper =
            has(&|word| functions.iter().any(|it| it.name == word)) && !has(&|it| it.ends_with("kernel"));
        let moves_code = || {
            has(&|word| {
                matches!(word, "break" | "continue" | "goto") || is_variable(word) || is_parameter(word)
            })
        };
        if ((is_inside || has_macro || has_helper) && words(branch.body).any(|at| matters(&names, at)))
            || (is_split && has_macro && moves_code())
        {
            assumptions.push(Assumption::Choice(branch.conditional));
        }
    }
    assumptions
}

fn needs_loops(builtin: Builtin) -> bool {
    matches!(builtin, Builtin::WorkItem(_) | Builtin::Barrier | Builtin::AsyncCopy { .. })
        && builtin != Builtin::WorkItem(WorkItemQuery::ComputeId)
}

/// The helpers that use such a built-in.
fn needing_loops(design: &Design) -> FxHashSet<&str> {
    let uses_one = |id| {
        design.reachable_exprs(id).any(|expr| design.as_builtin(expr).is_some_and(|(it, _)| needs_loops(it)))
    };
    design
        .functions
        .iter()
        .filter(|&(id, it)| !it.is_kernel && uses_one(id))
        .map(|(_, it)| &it.name[..])
        .collect()
}
