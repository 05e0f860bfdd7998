//! Names in hints that nothing defines. The front end cannot tell them from a hint's own words, such as `cyclic`.

use crate::sema::{self, Annotation, Argument, ExprKind, Program};

/// Whether the argument at `position` of a hint is a number.
fn is_number(hint: &Annotation, position: usize, argument: &Argument) -> bool {
    match &*hint.name {
        "ivdep" | "xcl_dependence" => matches!(argument.key.as_deref(), Some("safelen" | "distance")),
        "xcl_array_partition" | "xcl_array_reshape" => position > 0,
        "unroll"
        | "opencl_unroll_hint"
        | "ii"
        | "loop_coalesce"
        | "speculated_iterations"
        | "depth"
        | "aligned" => true,
        "bankwidth" | "bank_bits" | "private_copies" | "local_mem_size" | "uses_global_work_offset" => true,
        "xcl_pipeline_loop" | "xcl_pipeline_workitems" | "xcl_loop_tripcount" | "xcl_reqd_pipe_depth" => true,
        name => name.starts_with("num") || name.starts_with("max_") || name.ends_with("work_group_size"),
    }
}

/// Makes an error of each, as of any other name that needs a `-D`.
pub(super) fn report(program: &mut Program) {
    let numbers = program.annotations.values().flat_map(|hint| {
        let arguments = hint.arguments.iter().enumerate();
        arguments.filter(move |&(at, argument)| is_number(hint, at, argument)).filter_map(|(_, it)| it.value)
    });
    let names =
        numbers.flat_map(|number| program.subexprs(number)).map(|expr| &program[expr]).filter(|expr| {
            expr.tokens.first == expr.tokens.last
                && matches!(&expr.kind, ExprKind::Invalid(parts) if parts.is_empty())
        });
    for token in names.map(|name| name.tokens.first).collect::<Vec<_>>() {
        let name = program.unit.text(token).to_owned();
        if !program.undeclared.contains(&name)
            && program.unit[token].kind == crate::preprocess::TokenKind::Identifier
        {
            program.errors.push(sema::not_declared("the name", &name).at(program.unit.place(token)));
            program.undeclared.push(name);
        }
    }
}
