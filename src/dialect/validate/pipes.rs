//! What Xilinx's tools demand of pipes. The front end checks little of it.

use super::Validator;
use crate::dialect::Target;
use crate::dialect::graph::{ChannelGraph, PipeNames};
use crate::sema::{Builtin, ChannelOp, ExprId, Scope, Types, VarId};

pub(super) fn validate(validator: &mut Validator, target: Target) {
    let design = validator.design;
    let is_pipe = |var: VarId| {
        design[design[var].declaration].channel_keyword.is_some_and(|word| design.unit.text(word) == "pipe")
    };
    let pipes: Vec<_> = design.vars.ids().filter(|&var| is_pipe(var)).collect();
    if pipes.is_empty() {
        return;
    }
    pipes.into_iter().for_each(|pipe| declaration(validator, pipe));
    design.exprs.ids().for_each(|expr| call(validator, expr, target));
    let graph = ChannelGraph::of(design);
    for element in graph.elements().filter(|element| is_pipe(element.channel)) {
        if let Some(clash) = graph.clash(design, element).filter(|clash| clash.is_certain) {
            validator.error(
                design[clash.call].tokens,
                format!("{}, and a pipe joins exactly two kernels", clash.message),
            );
        }
    }
}

fn declaration(validator: &mut Validator, pipe: VarId) {
    let (design, var) = (validator.design, &validator.design[pipe]);
    let (least, most) = (Target::PIPE_DEPTHS.start(), Target::PIPE_DEPTHS.end());
    let is_legal = |depth: u64| depth.is_power_of_two() && Target::PIPE_DEPTHS.contains(&depth);
    let problem = match (var.scope, design.declared_depth(pipe)) {
        (Scope::Parameter(function), _) if !design[function].is_kernel => return,
        (Scope::Parameter(_) | Scope::Block(_), _) => "must be declared at program scope".into(),
        _ if design.types.is_array(var.ty) => "cannot be an array".into(),
        _ if var.init.is_some() => "cannot have an initialiser".into(),
        _ if PipeNames::legal(&var.name) != var.name => {
            format!("needs a name in lower case, such as `{}`", PipeNames::legal(&var.name))
        }
        _ if design.types.channel_element(var.ty) == Some(Types::BOOL) => {
            "cannot carry `bool`; use `uchar`".into()
        }
        (_, None) => "needs `xcl_reqd_pipe_depth`".into(),
        (_, Some(depth)) if depth.value.is_some_and(|depth| !is_legal(depth as u64)) => {
            format!("needs a depth that is a power of two from {least} to {most}")
        }
        _ => return,
    };
    validator.error(var.name_token, format!("the pipe `{}` {problem}", var.name));
}

fn call(validator: &mut Validator, call: ExprId, target: Target) {
    use ChannelOp::*;
    let design = validator.design;
    let Some((Builtin::Channel(op), &[pipe, ref rest @ ..])) = design.as_builtin(call) else { return };
    let item = design.types.channel_element(design[pipe].ty).unwrap_or(Types::UNKNOWN);
    let given = rest.first().and_then(|&pointer| design.types.pointee(design[pointer].ty)).unwrap_or(item);
    let problem = match op {
        Read | Write | TryRead | TryWrite => return,
        TryReadPipe | TryWritePipe | PacketCount | Capacity if !target.has_non_blocking_calls() => {
            "does not exist on Vitis; `--target sdaccel` and `--target vitis-cpp` have non-blocking calls"
        }
        _ if design[pipe].parentheses > 0 => "needs the bare name of a pipe",
        _ if given != item && ![given, item].contains(&Types::UNKNOWN) => {
            "needs a pointer to exactly the pipe's type"
        }
        _ => return,
    };
    let tokens = design[call].tokens;
    validator.error(tokens, format!("`{}` {problem}", design.unit.text(tokens.first)));
}
