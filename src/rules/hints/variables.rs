use std::collections::{BTreeMap, BTreeSet};

use crate::dialect::{Design, holds_pointer};
use crate::edit::{Assumption, Declaration, Editor};
use crate::finding::Fidelity::{Approximate, Exact};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{ExprKind, FunctionId, Scope, Space, Types, VarId};

pub(super) const RULE: Rule = Rule {
    name: "program-variables",
    explanation: "\
Turns a `global` variable at program scope, which Intel lacks, into a buffer.

Each kernel that uses it gets one more argument, and passes it on to its helpers. The host gives all of them the same
buffer, filled with zeros, for as long as the program lives. A variable that nothing changes becomes `constant`.

```c
// Xilinx
global int calls;
kernel void count(global int *out) { *out = ++calls; }

// Intel
kernel void count(global int *out, global int *calls) { *out = ++calls[0]; }
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let (design, facts) = (rw.design, rw.design.facts());
    let is_variable = |&var: &VarId| {
        let (scope, space, ty) = (design[var].scope, design[var].space, design[var].ty);
        (scope, space) == (Scope::Program, Space::Global)
            && design.types.channel_element(ty).is_none()
            && design.types.dimensions(ty).0 != Types::UNKNOWN
            && !holds_pointer(&design.types, ty)
    };
    let declarations =
        BTreeSet::from_iter(design.vars.ids().filter(is_variable).map(|var| design[var].declaration));
    for declaration in
        declarations.into_iter().map(|id| &design[id]).filter(|it| it.vars.iter().all(is_variable))
    {
        let (mut editor, at) = (rw.editor(), rw.locate(design[declaration.vars[0]].name_token));
        let names = Vec::from_iter(declaration.vars.iter().map(|&var| &design[var].name[..])).join("`, `");
        if declaration.vars.iter().all(|&var| !facts.is_changed(var)) {
            let is_space = |&token: &_| design.unit.text(token).trim_start_matches('_') == "global";
            match declaration.specifiers.iter().find(is_space) {
                Some(space) => editor.replace(space, "__constant"),
                None => editor.wrap(declaration.specifiers, "__constant ", ""),
            }
            for var in declaration.vars.iter().map(|&var| &design[var]).filter(|var| var.init.is_none()) {
                editor.wrap(var.tokens, "", " = {0}");
            }
            rw.commit(
                Report::new(at, Exact, format!("nothing changes `{names}`, so it became `constant`")),
                editor,
            );
        } else if let Some(kernels) = pass_as_buffers(design, &declaration.vars, &mut editor) {
            editor.replace(declaration.tokens, format!("/* `{names}`: an argument of the kernels */"));
            let sizes = Vec::from_iter(
                declaration.vars.iter().map(|&var| design.types.size(design[var].ty).to_string()),
            );
            let message =
                format!("`{names}` became a buffer, which is a last argument of `{}`", kernels.join("`, `"));
            let help = format!(
                "the host must fill {} bytes with zeros, once, and pass that buffer to each",
                sizes.join(" and ")
            );
            // Two changes to one list of parameters do not go together, so the next declaration waits.
            if rw.commit(Report::new(at, Approximate, message).warning().help(help), editor) {
                return;
            }
        }
    }
}

/// Gives the names of the kernels that get them. None if one of `vars` has a first value, or cannot be a pointer.
fn pass_as_buffers<'a>(design: &'a Design, vars: &[VarId], editor: &mut Editor) -> Option<Vec<&'a str>> {
    let (facts, mut needs) = (design.facts(), BTreeMap::<FunctionId, Vec<VarId>>::new());
    for &id in vars {
        let (var, uses) = (&design[id], facts.uses(id));
        // Any other mention may be a `sizeof`, or a variable that would hide it from a helper.
        let is_mention = |&token: &_| {
            design.unit.text(token) == var.name && !matches!(design.unit.text(token.previous()), "." | "->")
        };
        let mentions = design.unit.code().filter(|&token| token > var.name_token).filter(is_mention).count();
        (var.init.is_none() && mentions == uses.len()).then_some(())?;
        let mut pending: Vec<_> = uses.iter().map(|&used| design.stmt_of(used)).collect::<Option<_>>()?;
        while let Some(stmt) = pending.pop() {
            let own = needs.entry(design[stmt].function).or_default();
            if !own.contains(&id) {
                own.push(id);
                pending.extend(
                    facts.calls(design[stmt].function).iter().filter_map(|&call| design.stmt_of(call)),
                );
            }
        }
        if !design.types.is_array(var.ty) {
            uses.iter().for_each(|&used| editor.wrap(design[used].tokens, "", "[0]"));
        }
    }
    for (&function, own) in &needs {
        let parameters = own.iter().map(|&var| parameter(design, var, editor)).collect::<Option<Vec<_>>>()?;
        editor.add_parameters(design, function, &parameters);
        editor.assume(Assumption::Choices(design[function].tokens));
    }
    for expr in design.exprs.values() {
        if let ExprKind::Call { function, .. } = expr.kind {
            let own = needs.get(&function).into_iter().flatten().map(|&var| design[var].name.clone());
            editor.append(expr.tokens.last, &Vec::from_iter(own));
        }
    }
    Some(needs.keys().map(|&it| &design[it]).filter(|it| it.is_kernel).map(|it| &it.name[..]).collect())
}

fn parameter(design: &Design, id: VarId, editor: &mut Editor) -> Option<String> {
    let (var, rank) = (&design[id], design.types.dimensions(design[id].ty).1.len());
    let written = design[var.declaration]
        .type_tokens
        .filter(|it| design.unit.text(it.last) != "}" && rank == var.extents.len())?;
    let ty = format!("global {}{}", if var.is_volatile { "volatile " } else { "" }, editor.render(written));
    let pointer = if rank > 1 { format!("(*{})", var.name) } else { format!("*{}", var.name) };
    let mut inner = var.extents.iter().skip(1);
    let declared = inner.try_fold(Declaration::new(ty, pointer), |it, &extent| {
        Some(it.array(editor.expr(design, extent?)))
    })?;
    Some(declared.to_string())
}
