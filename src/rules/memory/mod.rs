//! Prepares a kernel's accesses to global memory for the burst ports of `cpp/translate/bursts`, which take
//! accesses of the form `argument[index]` in the kernel's own body, and loops that are rolled or fully unrolled.

mod batches;
mod built_ins;
mod chosen;
mod fields;
mod forwarding;
mod independence;
mod interchange;
mod lanes;
mod loop_heads;
mod pointers;
mod registers;
mod running_indexes;
mod second_reader;

pub use batches::MOST_LOOPS as MOST_BATCH_LOOPS;
pub use fields::are_lanes;
pub use independence::Independent;
pub use interchange::RULE as INTERCHANGE;

use super::engine::{Pass, Reads, Rewriter, Rule};
use super::loops::inline;
use crate::dialect::Design;
use crate::edit::{Assumption, Expr};
use crate::facts::{Atom, Poly};
use crate::sema::{BinaryOp, ExprId, ExprKind, FunctionId, Space, StmtId, Type, VarId};

pub const RULE: Rule = Rule {
    name: "burst-streams",
    explanation: "\
Moves a buffer in bursts of 64-byte words, whatever the conditions around its accesses, for `--target vitis-cpp`.

Intel gives each access a unit that coalesces it. Vitis infers a burst only for an unconditional access whose
address rises steadily, and widens it only if its start and count are provably aligned. So the kernel becomes a
dataflow region with such units. A copy of the code that computes the addresses runs ahead, `read_bursts` fetches the
words and hands over the lanes of each iteration, and `write_bursts` gathers the stores under byte enables.

```c
for (int i = 0; i < n; i++)
    if (i >= skip) out[i - skip] = 2 * in[i];
```

```cpp
for (int i = 0; i < n; i++)     // in scale_in_addresses
    if (i >= skip) request_element(in, i);

for (int i = 0; i < n; i++)     // in scale_compute
    if (i >= skip) store_element(out, i - skip, 2 * next_element(in));
```

The shape is that of AMD's own examples. `manual_burst_with_conditionals` in Vitis-HLS-Introductory-Examples requests
bursts through `hls::burst_maxi` for accesses under a condition, and `hello_world_xrt` in Vitis_Accel_Examples has
load, compute and store processes. There `axi_burst_performance` measures 16.8 GB/s for reads of 4 words of 512 bits
with 32 outstanding, and 15.2 GB/s for writes of 32 words.
The manual's page on bursts has the limits.",
    apply: |_| {},
};

/// The bytes of one token. A stream's element has at most 4,096 bits, with its index and its mask.
pub const WIDEST_TOKEN: i64 = 256;

const ACTIVE: Reads = Reads::Active;

/// Runs while work-items are still work-items, since their races need no proof.
pub const BEFORE_TASKS: &[Pass] = &[
    Pass::until_done(ACTIVE, &[&Rule { apply: |rw| each_expression(rw, built_ins::share_copy), ..RULE }]),
    Pass::until_done(ACTIVE, &[&Rule { apply: |rw| each_statement(rw, chosen::replace_swap), ..RULE }]),
    Pass::until_done(ACTIVE, &[&registers::RULE]),
    Pass::until_done(ACTIVE, &[&forwarding::RULE]),
    Pass::until_done(ACTIVE, &[&running_indexes::RULE]),
    Pass::once(ACTIVE, &[&Rule { apply: independence::record, ..RULE }]),
];

pub const PREPARATION: &[Pass] = &[
    Pass::until_done(ACTIVE, &[&Rule { apply: inline_helpers, ..RULE }]),
    Pass::until_done(ACTIVE, &[&Rule { apply: |rw| each_expression(rw, built_ins::write_out), ..RULE }]),
    Pass::until_done(ACTIVE, &[&Rule { apply: pointers::apply, ..RULE }]),
    Pass::until_done(ACTIVE, &[&Rule { apply: chosen::name_buffers, ..RULE }]),
    Pass::until_done(ACTIVE, &[&registers::RULE]),
    Pass::until_done(ACTIVE, &[&Rule { apply: fields::apply, ..RULE }]),
    Pass::until_done(ACTIVE, &[&Rule { apply: |rw| each_statement(rw, loop_heads::hoist), ..RULE }]),
    Pass::until_done(ACTIVE, &[&interchange::RULE]),
    Pass::until_done(ACTIVE, &[&second_reader::RULE]),
    Pass::once(ACTIVE, &[&Rule { apply: independence::record, ..RULE }]),
    Pass::until_done(ACTIVE, &[&batches::RULE]),
    Pass::until_done(ACTIVE, &[&Rule { apply: |rw| each_statement(rw, lanes::split), ..RULE }]),
];

/// Whether a variable points into global memory.
pub fn is_buffer(design: &Design, var: VarId) -> bool {
    design.types.is_buffer(design[var].ty)
}

pub fn buffers(design: &Design, kernel: FunctionId) -> impl Iterator<Item = VarId> + '_ {
    design[kernel].parameters.iter().copied().filter(|&var| is_buffer(design, var))
}

/// `value` with each macro replaced by its number, and what that assumes.
pub fn without_macros(value: &Poly, assumptions: &mut Vec<Assumption>) -> Poly {
    value.rewritten(&mut |atom| {
        let Atom::Macro(name) = atom else { return None };
        let test = Expr::written(&name.text).parenthesized().equals(name.value);
        let held = if name.suits_preprocessor { Assumption::Holds(test) } else { Assumption::HoldsInC(test) };
        assumptions.extend((!assumptions.contains(&held)).then_some(held));
        Some(name.value.into())
    })
}

/// The kernels with buffers that the rule may change.
fn kernels(rw: &Rewriter) -> Vec<FunctionId> {
    let all = rw.design.kernels().map(|(id, _)| id);
    all.filter(|&id| buffers(rw.design, id).next().is_some() && rw.may_restructure(id)).collect()
}

/// Tries `rewrite` on each statement of those kernels. It gives None for one that does not qualify.
fn each_statement(rw: &mut Rewriter, rewrite: fn(&mut Rewriter, FunctionId, StmtId) -> Option<()>) {
    let design = rw.design;
    for kernel in kernels(rw) {
        for stmt in design[kernel].body.into_iter().flat_map(|body| design.stmts_in(body)) {
            rewrite(rw, kernel, stmt);
        }
    }
}

/// The same for each expression.
fn each_expression(rw: &mut Rewriter, rewrite: fn(&mut Rewriter, FunctionId, ExprId) -> Option<()>) {
    for kernel in kernels(rw) {
        rw.design.exprs_of(kernel).for_each(|expr| _ = rewrite(rw, kernel, expr));
    }
}

/// Whether it may be evaluated once for each part of an access.
fn is_repeatable(design: &Design, expr: ExprId) -> bool {
    let effects = design.facts().effects_of(expr);
    effects.is_pure() && effects.reads.iter().all(|&var| design.facts().space(var) == Space::Private)
}

/// The element that is reached through `pointer`, after any casts and offsets.
pub fn element_behind(design: &Design, mut pointer: ExprId) -> Option<ExprId> {
    loop {
        let user = design.parent_expr(pointer)?;
        let address =
            design.parent_expr(user).filter(|&it| matches!(design[it].kind, ExprKind::AddressOf(_)));
        pointer = match (&design[user].kind, address) {
            (ExprKind::Index { .. } | ExprKind::Deref(_), None) => return Some(user),
            (ExprKind::Index { .. } | ExprKind::Deref(_), Some(address)) => address,
            (ExprKind::Offset { .. } | ExprKind::Convert { .. }, _) => {
                design.types.pointee(design[user].ty).map(|_| user)?
            }
            _ => return None,
        };
    }
}

/// The operand that decides whether the others of `expr` are evaluated.
pub fn deciding(design: &Design, expr: ExprId) -> Option<ExprId> {
    let (ExprKind::Conditional { condition, .. }
    | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, condition, _)) = design[expr].kind
    else {
        return None;
    };
    let is_vector = |it: ExprId| matches!(design.types[design[it].ty], Type::Vector(..));
    (!is_vector(condition)).then_some(condition)
}

/// Writes out the helpers that are given a buffer.
fn inline_helpers(rw: &mut Rewriter) {
    let design = rw.design;
    for kernel in kernels(rw) {
        let takes_buffer = |function: FunctionId| {
            let is_global = |var: VarId| design.facts().in_callers(vec![var]).unwrap_or_default();
            buffers(design, function).flat_map(is_global).any(|it| design[kernel].parameters.contains(&it))
        };
        for (report, editor) in inline::calls_in(rw, kernel, &takes_buffer) {
            rw.restructure(kernel, report, editor);
        }
    }
}
