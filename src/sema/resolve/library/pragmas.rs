//! An HLS pragma stands inside what it governs. This moves each to where OpenCL C's hints stand.

use crate::sema::*;

/// The directives that are about the variable which they name, and not about their scope.
const FOR_VARIABLES: [&str; 10] = [
    "array_partition",
    "array_reshape",
    "stream",
    "bind_storage",
    "resource",
    "aggregate",
    "disaggregate",
    "data_pack",
    "stable",
    "reset",
];

/// The directives that govern the loop around them, however deep in its body they stand.
const FOR_LOOPS: [&str; 5] = ["dependence", "pipeline", "unroll", "loop_tripcount", "loop_flatten"];

/// Moves the pragmas of each block to its loop, its function or the variable that they name.
pub(in crate::sema::resolve) fn attach_pragmas(program: &mut Program) {
    let mut found = Vec::new();
    for stmt in program.stmts.ids() {
        let mut annotations = std::mem::take(&mut program.stmts[stmt].annotations);
        found
            .extend(annotations.extract_if(.., |id| program[*id].name == "HLS").map(|pragma| (stmt, pragma)));
        program.stmts[stmt].annotations = annotations;
    }
    for (stmt, pragma) in found {
        let Stmt { parent, function, .. } = program[stmt];
        let is_loop = |&outer: &StmtId| program.as_loop(outer).is_some();
        let reach = if is_called(program, pragma, &FOR_LOOPS) { usize::MAX } else { 1 };
        let around = program.ancestors(stmt).take(reach).find(is_loop);
        // A claim outside any loop is one about all the loops beside it.
        if around.is_none() && is_called(program, pragma, &["dependence"]) {
            for inner in program.stmts_in(stmt).filter(is_loop).collect::<Vec<_>>() {
                program.stmts[inner].annotations.push(pragma);
            }
        }
        match (variable(program, pragma), around) {
            (Some(var), _) => &mut program.vars[var].annotations,
            // A port's protocol holds for the whole kernel, wherever it is written.
            _ if parent.is_none() || is_called(program, pragma, &["interface"]) => {
                &mut program.functions[function].annotations
            }
            (None, outer) => &mut program.stmts[outer.unwrap_or(stmt)].annotations,
        }
        .push(pragma);
    }
}

fn is_called(program: &Program, pragma: AnnotationId, names: &[&str]) -> bool {
    let directive = program[pragma].arguments.iter().find(|argument| argument.key.is_none());
    directive.is_some_and(|word| {
        names.iter().any(|name| program.unit.text(word.tokens.first).eq_ignore_ascii_case(name))
    })
}

/// None for a member, since a hint on one says nothing of the whole variable.
fn variable(program: &Program, pragma: AnnotationId) -> Option<VarId> {
    let named =
        program[pragma].arguments.iter().find(|argument| argument.key.as_deref() == Some("variable"))?;
    let value = named.value.filter(|_| is_called(program, pragma, &FOR_VARIABLES))?;
    let is_member = program.subexprs(value).any(|part| matches!(program[part].kind, ExprKind::Member { .. }));
    program.root_var(value).filter(|_| !is_member)
}
