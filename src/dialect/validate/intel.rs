//! What Intel's compiler refuses.

use super::Validator;
use crate::dialect::Hint;
use crate::sema::{AnnotationId, Builtin, FunctionId, Scope, Space, StmtId, Syntax, VarId, WorkItemQuery};

pub(super) fn validate(validator: &mut Validator) {
    let design = validator.design;
    design.loops().for_each(|(stmt, _)| loop_hints(validator, stmt));
    design.vars.ids().for_each(|var| variable(validator, var));
    design.kernels().for_each(|(kernel, _)| kernel_hints(validator, kernel));
}

fn loop_hints(validator: &mut Validator, stmt: StmtId) {
    let (design, stmt) = (validator.design, &validator.design[stmt]);
    let hints: Vec<_> = design.hints(&stmt.annotations).collect();
    let is_serial = hints.iter().any(|(_, hint)| *hint == Hint::NoPipeline);
    let (mut is_unrolled, mut follows_attribute) = (false, false);
    for (id, hint) in hints {
        let name = design[id].name.as_str();
        let is_before_label = match design[id].syntax {
            Syntax::Pragma(index) => {
                stmt.labels.iter().any(|label| design.unit.pragmas[index].before <= label.tokens.first)
            }
            Syntax::Attribute { .. } => {
                stmt.labels.iter().any(|label| matches!(label.kind, crate::sema::LabelKind::Named(_)))
            }
        };
        let problem = match (name, &hint) {
            _ if is_before_label => {
                Some("cannot stand on a labelled loop, except as a pragma after the label")
            }
            _ if follows_attribute && validator.is_pragma(id) => Some("cannot follow `opencl_unroll_hint`"),
            (_, Hint::Unroll(_)) if is_unrolled => Some("is the second hint to unroll this loop"),
            ("ii" | "ivdep" | "max_concurrency" | "speculated_iterations", _) if is_serial => {
                Some("cannot stand with `disable_loop_pipelining`")
            }
            ("ii" | "loop_coalesce", _) if validator.value(id, 0).is_some_and(|it| it < 1) => {
                Some("needs a positive number")
            }
            (_, Hint::Dependence(claim))
                if claim.expr.is_some_and(|it| design.root_var(it).is_none()) && design.errors.is_empty() =>
            {
                Some("names no array or pointer")
            }
            _ => None,
        };
        problem.into_iter().for_each(|problem| validator.refuse(id, problem));
        is_unrolled |= matches!(hint, Hint::Unroll(_));
        follows_attribute |= name == "opencl_unroll_hint";
    }
}

fn variable(validator: &mut Validator, var: VarId) {
    let (design, var) = (validator.design, &validator.design[var]);
    let hints: Vec<(AnnotationId, _)> = design.hints(&var.annotations).collect();
    let is_banked =
        hints.iter().any(|(_, hint)| matches!(hint, Hint::Banks(_) | Hint::BankWidth(_) | Hint::BankBits(_)));
    for (id, hint) in hints {
        match hint {
            Hint::Partition(_) if is_banked => validator.refuse(id, "cannot stand with banks"),
            Hint::Partition(_) if matches!(var.scope, Scope::Parameter(_)) => {
                validator.refuse(id, "cannot stand on a parameter")
            }
            Hint::Banks(amount) | Hint::BankWidth(amount)
                if amount.value.is_some_and(|it| it.count_ones() != 1) =>
            {
                validator.refuse(id, "needs a power of two");
            }
            Hint::BankBits(bits) => {
                let mut bits: Vec<_> = bits.iter().filter_map(|bit| bit.value).collect();
                bits.sort();
                if bits.windows(2).any(|pair| pair[0].abs_diff(pair[1]) != 1) {
                    validator.refuse(id, "needs consecutive bits");
                }
            }
            _ => {}
        }
    }
    let says_constant = || {
        let specifiers = design[var.declaration].specifiers.to(var.declarator);
        specifiers.iter().any(|token| design.unit.text(token).trim_start_matches('_') == "constant")
    };
    let is_data = design.types.channel_element(var.ty).is_none() && var.ty != crate::sema::Types::UNKNOWN;
    if var.scope == Scope::Program && is_data && !(var.space == Space::Constant && says_constant()) {
        let message =
            format!("`{}` is at program scope, where Intel takes only `constant` variables", var.name);
        validator.error(var.name_token, message);
    }
    if var.name == "channel" {
        validator.error(var.name_token, "`channel` is a keyword on Intel");
    }
}

fn kernel_hints(validator: &mut Validator, kernel: FunctionId) {
    use WorkItemQuery::{GlobalId, GroupId, LocalId};
    let design = validator.design;
    let required = design.kernel_shape(kernel).required_group_size;
    let asks_for_id =
        |expr| matches!(design.as_builtin(expr), Some((Builtin::WorkItem(GlobalId | LocalId | GroupId), _)));
    for (id, hint) in design.hints(&design[kernel].annotations) {
        match hint {
            Hint::MaxGroupSize(sizes) if sizes.len() != 3 => validator.refuse(id, "needs three sizes"),
            Hint::SingleWorkItem if required.is_some_and(|size| size != [1; 3]) => {
                validator.refuse(id, "cannot stand with a required size above one");
            }
            Hint::SingleWorkItem if design.reachable_exprs(kernel).any(asks_for_id) => {
                validator.warning(
                    design[id].tokens,
                    "this kernel is marked as one work-item, and asks for its ID",
                );
            }
            Hint::Simd(lanes)
                if required.zip(lanes.value).is_some_and(|(size, it)| !size[0].is_multiple_of(it as u64)) =>
            {
                validator.refuse(id, "must divide the required size");
            }
            _ => {}
        }
    }
}
