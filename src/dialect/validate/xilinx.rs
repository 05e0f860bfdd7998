//! What Xilinx's compilers refuse, or lose without a word.

use super::{Validator, Violation};
use crate::dialect::{Hint, Split, SplitKind, Target};
use crate::preprocess::TokenKind;
use crate::sema::{AnnotationId, FunctionId, LabelKind, LoopForm, Scope, StmtId, StmtKind, VarId};
use crate::source::Level;

/// A kernel becomes a module in Verilog or VHDL. These are the keywords there that people name kernels by.
const HDL_KEYWORDS: &[&str] = &[
    "access",
    "always",
    "and",
    "array",
    "assign",
    "begin",
    "block",
    "buf",
    "buffer",
    "bus",
    "cell",
    "component",
    "config",
    "end",
    "entity",
    "event",
    "file",
    "function",
    "generate",
    "in",
    "initial",
    "input",
    "join",
    "loop",
    "map",
    "module",
    "next",
    "not",
    "or",
    "out",
    "output",
    "port",
    "process",
    "range",
    "reg",
    "select",
    "signal",
    "table",
    "task",
    "time",
    "transport",
    "wait",
    "wire",
    "xor",
];

pub(super) fn validate(validator: &mut Validator) {
    let design = validator.design;
    for stmt in design.stmts.ids().filter(|&stmt| !design[stmt].annotations.is_empty()) {
        statement_hints(validator, stmt);
    }
    for definition in
        design.unit.macros.values().filter(|it| it.variadic && design.unit.is_users(it.directive))
    {
        let message = format!(
            "Xilinx's OpenCL compiler refuses the variadic macro `{}`",
            &design.unit.symbols[definition.name]
        );
        validator.found.push(Violation { at: definition.directive, level: Level::Error, message });
    }
    for call in design.exprs.ids().filter(|&call| !design.ambiguous_arguments(call).is_empty()) {
        validator
            .error(design[call].tokens, "this call is ambiguous on Xilinx: cast its arguments to one type");
    }
    design.vars.ids().for_each(|var| array_hints(validator, var));
    design.functions.ids().for_each(|function| function_hints(validator, function));
}

fn statement_hints(validator: &mut Validator, stmt: StmtId) {
    let design = validator.design;
    let (form, annotations) = (design.as_loop(stmt).map(|parts| parts.form), &design[stmt].annotations);
    for (position, &id) in annotations.iter().enumerate() {
        let tokens = design[id].tokens;
        if validator.is_pragma(id) && matches!(&*design[id].name, "unroll" | "nounroll") {
            if validator.value(id, 0) == Some(0) {
                validator.refuse(id, "needs a positive factor");
            } else if annotations[position..].iter().any(|&later| !validator.is_pragma(later)) {
                validator.refuse(id, "must follow the attributes of its loop");
            }
        }
        match design.hint(id) {
            Some(Hint::Pipeline(_)) if form.is_some() && design.facts().holds_rolled_loop(stmt) => {
                validator
                    .warning(tokens, "Xilinx cannot pipeline this loop: a loop inside cannot be unrolled");
            }
            Some(Hint::Dependence(claim)) if form.is_some() => {
                let is_labelled =
                    design[stmt].labels.iter().any(|label| matches!(label.kind, LabelKind::Named(_)));
                if is_labelled || form != Some(LoopForm::For) {
                    validator.warning(
                        tokens,
                        "Vitis ignores `xcl_dependence` on any loop but a `for` without a label",
                    );
                } else if claim.variable.is_some() && claim.expr.is_none() {
                    validator
                        .warning(tokens, "Vitis takes a quoted `variable` for a string, not for the array");
                }
                let distance = design[id].arguments.iter().find(|it| it.key.as_deref() == Some("distance"));
                let is_number = |it: crate::preprocess::Tokens| {
                    it.first == it.last && design.unit[it.first].kind == TokenKind::Number
                };
                if distance.is_some_and(|it| !is_number(it.tokens)) && design.errors.is_empty() {
                    validator.refuse(id, "needs its distance as one number");
                }
            }
            Some(Hint::Flatten(_)) if form == Some(LoopForm::Do) => {
                validator.warning(tokens, "Vitis ignores `xcl_flatten_loop` on a `do` loop");
            }
            Some(Hint::PipelineWorkItems(_)) if !matches!(design[stmt].kind, StmtKind::Block(_)) => {
                validator.refuse(id, "must stand before a block");
            }
            Some(Hint::Dataflow) if form != Some(LoopForm::For) || design.unroll(stmt).is_some() => {
                validator.refuse(id, "needs a function, or a `for` loop that is not unrolled");
            }
            Some(Hint::Dataflow) => dataflow(validator, id, design[stmt].function),
            _ => {}
        }
    }
}

fn dataflow(validator: &mut Validator, id: AnnotationId, function: FunctionId) {
    let design = validator.design;
    if design[function].is_kernel && design.kernel_shape(function).required_group_size != Some([1; 3]) {
        validator.refuse(id, "needs a kernel with `reqd_work_group_size(1, 1, 1)`");
    }
}

fn array_hints(validator: &mut Validator, var: VarId) {
    let (design, var) = (validator.design, &validator.design[var]);
    let mut is_split = false;
    for (id, hint) in design.hints(&var.annotations) {
        let (Hint::Partition(Split { kind, dimension }) | Hint::Reshape(Split { kind, dimension })) = &hint
        else {
            continue;
        };
        let extents = design.types.dimensions(var.ty).1;
        let factor =
            if let SplitKind::Cyclic(factor) | SplitKind::Block(factor) = kind { Some(factor) } else { None };
        let chosen = match dimension.value {
            Some(0) | None => Some(&extents[..]),
            Some(dimension) => usize::try_from(dimension).ok().and_then(|it| extents.get(it - 1..it)),
        };
        let pieces = match factor {
            Some(factor) => factor.value.unwrap_or(1) as u64,
            None => chosen.into_iter().flatten().fold(1u64, |count, &extent| count.saturating_mul(extent)),
        };
        if design[id].arguments.len() != 2 + usize::from(factor.is_some()) {
            validator.refuse(id, "needs `complete` and a dimension, or a kind, a factor and a dimension");
        } else if factor.is_some_and(|factor| factor.value.is_some_and(|it| it < 1)) {
            validator.refuse(id, "needs a positive factor");
        } else if extents.is_empty() && !matches!(var.scope, Scope::Parameter(_)) {
            validator
                .warning(design[id].tokens, format!("`{}` is no array, so it cannot be divided", var.name));
        } else if chosen.is_none() && !extents.is_empty() {
            validator.refuse(id, &format!("names a dimension that `{}` does not have", var.name));
        } else if is_split {
            validator
                .warning(design[id].tokens, "Xilinx documents only one partition or reshape for an array");
        } else if pieces > Target::PARTITION_LIMIT && matches!(hint, Hint::Partition(_)) {
            let (name, limit) = (&var.name, Target::PARTITION_LIMIT);
            let message =
                format!("`{name}` is split into {pieces} pieces, and Xilinx may refuse more than {limit}");
            validator.warning(design[id].tokens, message);
        }
        is_split = true;
    }
}

fn function_hints(validator: &mut Validator, id: FunctionId) {
    let (design, function) = (validator.design, &validator.design[id]);
    let hints: Vec<_> = design.hints(&function.annotations).collect();
    let has_maximum = hints.iter().any(|(_, hint)| matches!(hint, Hint::MaxGroupSize(_)));
    for (hint_id, hint) in hints {
        match hint {
            Hint::MaxGroupSize(_) | Hint::ZeroGlobalOffset | Hint::RequiredGroupSize(_)
                if !function.is_kernel =>
            {
                validator.refuse(hint_id, "is for kernels only");
            }
            Hint::MaxGroupSize(sizes) if !(1..=3).contains(&sizes.len()) => {
                validator.refuse(hint_id, "needs one to three sizes")
            }
            Hint::RequiredGroupSize(sizes) if !has_maximum => {
                let count = sizes.iter().filter_map(|size| size.value).fold(1, i64::saturating_mul);
                if count > Target::GROUP_LIMIT as i64 {
                    validator.refuse(
                        hint_id,
                        &format!("above {} needs `xcl_max_work_group_size`", Target::GROUP_LIMIT),
                    );
                }
            }
            Hint::Dataflow => dataflow(validator, hint_id, id),
            _ => {}
        }
    }
    if function.is_kernel {
        kernel_name(validator, id);
    }
}

pub(super) fn kernel_name(validator: &mut Validator, kernel: FunctionId) {
    const LONGEST_NAME: usize = 61;
    let function = &validator.design[kernel];
    let name = function.name.as_str();
    if HDL_KEYWORDS.contains(&name) || name.len() > LONGEST_NAME {
        let message = format!(
            "Xilinx may refuse a kernel called `{name}`: avoid keywords of Verilog and VHDL, and long names"
        );
        validator.warning(function.name_token, message);
    }
}
