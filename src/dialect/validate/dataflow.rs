//! The canonical form of a dataflow region, outside which Vitis refuses it or runs its processes in turn.

use std::collections::{BTreeMap, BTreeSet};

use super::Validator;
use super::hls::bundles;
use crate::dialect::graph::directions;
use crate::dialect::hls::Pragma;
use crate::dialect::hls::regions::Regions;
use crate::dialect::{Design, Unroll};
use crate::sema::{AnnotationId, ExprId, ExprKind, Scope, StmtId, StmtKind, Type, VarId};

pub(super) fn validate(validator: &mut Validator) {
    let design = validator.design;
    let is_region =
        |annotations: &[AnnotationId]| design.hls_pragmas(annotations).any(|it| it == Pragma::Dataflow);
    for function in design.functions.values().filter(|it| is_region(&it.annotations)) {
        function.body.into_iter().for_each(|body| form(validator, body));
    }
    for (stmt, parts) in design.loops().filter(|&(stmt, _)| is_region(&design[stmt].annotations)) {
        let clashes =
            |it| matches!(it, Pragma::Pipeline { .. } | Pragma::PipelineOff | Pragma::Unroll { .. });
        if design.hls_pragmas(&design[stmt].annotations).any(clashes) {
            validator.error(design[stmt].tokens.first, "a dataflow loop cannot be pipelined or unrolled too");
        }
        form(validator, parts.body);
    }
    let bundles = BTreeMap::from_iter(design.kernels().flat_map(|(kernel, _)| bundles(design, kernel)));
    for block in BTreeSet::from_iter(Regions::of(design).blocks) {
        sharing(validator, block, &bundles);
    }
}

/// A region holds only declarations and calls, and the arguments of those are variables and constants.
fn form(validator: &mut Validator, block: StmtId) {
    let design = validator.design;
    for stmt in design[block].kind.children() {
        let problem = match design[stmt].kind {
            StmtKind::Empty | StmtKind::Return(_) => continue,
            StmtKind::Declaration(id) => {
                let is_kept = |&var: &VarId| {
                    design[var].is_static
                        && design[var].constant.is_none()
                        && !design.types.is_stream(design[var].ty)
                };
                if !design[id].vars.iter().any(is_kept) {
                    continue;
                }
                "a static variable"
            }
            StmtKind::Loop(parts) if design.unroll(stmt) == Some(Unroll::Full) => {
                form(validator, parts.body);
                continue;
            }
            StmtKind::Expr(call) if design.is_task(call) => continue,
            StmtKind::Expr(call) if matches!(design[call].kind, ExprKind::Call { .. }) => {
                if design[call].kind.operands().all(|it| is_plain_argument(design, it)) {
                    continue;
                }
                "a call with an argument that is computed"
            }
            StmtKind::If { .. } | StmtKind::Switch { .. } => "a condition",
            _ => "a statement that is no call",
        };
        let message =
            format!("this dataflow region holds {problem}, so Vitis may not run its processes together");
        validator.warning(design[stmt].tokens.first, message);
    }
}

fn is_plain_argument(design: &Design, mut expr: ExprId) -> bool {
    loop {
        expr = match design[expr].kind {
            ExprKind::Var(_) | ExprKind::Float(_) | ExprKind::String(_) => return true,
            ExprKind::Convert { operand: inner, is_cast: false }
            | ExprKind::Decay(inner)
            | ExprKind::AddressOf(inner)
            | ExprKind::Deref(inner)
            | ExprKind::Index { base: inner, .. }
            | ExprKind::Member { base: inner, .. } => inner,
            _ => return design.constant_integer(expr).is_some(),
        }
    }
}

/// What only one process of a region may read, and only one may write.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Resource<'a> {
    Bundle(&'a str),
    Variable(VarId),
}

/// A process that uses a resource, and the constant subscripts that narrow its use.
type User = (StmtId, Vec<Option<i64>>);

fn sharing(validator: &mut Validator, block: StmtId, bundles: &BTreeMap<VarId, String>) {
    let (design, facts) = (validator.design, validator.design.facts());
    let mut users = BTreeMap::<(Resource, bool), Vec<User>>::new();
    for stmt in
        design[block].kind.children().filter(|&it| !matches!(design[it].kind, StmtKind::Declaration(_)))
    {
        let effects = facts.effects(stmt);
        for used in design.exprs_in(stmt) {
            let Some(var) = design.as_var(used) else { continue };
            let ways = match design.types.is_stream(design[var].ty) {
                true => [directions(design, used).reads, directions(design, used).writes],
                false => [effects.reads.contains(&var), effects.writes.contains(&var)],
            };
            let is_memory =
                matches!(design.types[design[var].ty], Type::Array { .. }) && !design[var].is_const;
            let resources = match design[var].scope {
                Scope::Parameter(_) if !design.types.is_stream(design[var].ty) => {
                    let ports = facts.in_callers(vec![var]).unwrap_or_default();
                    // A helper that several calls reach says nothing of any one bundle.
                    let sole = ports.first().filter(|_| ports.len() == 1).and_then(|port| bundles.get(port));
                    sole.map(|bundle| Resource::Bundle(bundle))
                }
                _ => (design.types.is_stream(design[var].ty) || is_memory).then_some(Resource::Variable(var)),
            };
            for (resource, writes) in
                resources.iter().flat_map(|it| [(it, false), (it, true)]).filter(|it| ways[usize::from(it.1)])
            {
                let part = if matches!(resource, Resource::Bundle(_)) {
                    Vec::new()
                } else {
                    subscripts(design, used)
                };
                users.entry((resource.clone(), writes)).or_default().push((stmt, part));
            }
        }
    }
    for ((resource, writes), all) in users {
        let meets = |(stmt, own): &&User| {
            let overlaps = |its: &[Option<i64>]| own.iter().zip(its).all(|(a, b)| a.is_some() && a == b);
            all.iter().any(|(other, its)| other < stmt && overlaps(its))
        };
        let Some(&(stmt, _)) = all.iter().find(meets) else { continue };
        let what = match resource {
            Resource::Bundle(name) => format!("the bundle `{name}`"),
            Resource::Variable(var) => format!("`{}`", design[var].name),
        };
        let verb = if writes { "write" } else { "read" };
        validator
            .error(design[stmt].tokens.first, format!("two processes of this dataflow region {verb} {what}"));
    }
}

/// The subscripts that follow a use of a variable, as far as they are constants.
fn subscripts(design: &Design, used: ExprId) -> Vec<Option<i64>> {
    let users = std::iter::successors(design.parent_expr(used), |&inner| design.parent_expr(inner));
    let steps =
        users.take_while(|&it| matches!(design[it].kind, ExprKind::Index { .. } | ExprKind::Deref(_)));
    let subscript =
        |step: ExprId| design[step].kind.operands().nth(1).map(|index| design.constant_integer(index));
    steps.filter_map(subscript).collect()
}
