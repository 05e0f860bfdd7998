//! Turns pointers that Vitis cannot have into pointers to numbers, and their accesses into loads and stores.

mod access;

use std::collections::BTreeSet;

use super::pointer_family::{Carrier, Family};
use crate::dialect::placement::takes_buffer;
use crate::dialect::{Design, cast_between_classes, unfit_for_memory_port};
use crate::edit::Assumption;
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{ExprId, ExprKind, Scalar, Scope, Type, TypeId, Types, VarId};

pub const RULE: Rule = Rule {
    name: "cpp-pointer-view",
    explanation: "\
Turns a cast to or from a vector pointer into loads and stores, for `--target vitis-cpp`.

Vitis casts pointers only between number types, and a vector is a class in C++. So the pointer keeps the type of its
memory, in every variable and helper that it reaches. A buffer of unions, or of structs above 1,024 bits, cannot be a
port, and becomes one of words in the same way. A `void *` argument gets the type that it is used as.

```c
global float4 *quads = (global float4 *)out;
quads[i] = ((global const float4 *)in)[i];
```

```c
global float *quads = out;
vstore4(vload4(i, in), i, quads);
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let (design, mut done) = (rw.design, BTreeSet::new());
    let arguments = design.kernels().flat_map(|(_, kernel)| &kernel.parameters);
    for &var in arguments.filter(|&&var| takes_buffer(design, var)) {
        match design.types.pointee(design[var].ty) {
            Some(Types::VOID) => _ = give_type(rw, var),
            Some(element) if unfit_for_memory_port(&design.types, element).is_some() => {
                _ = lower_argument(rw, var, &mut done)
            }
            _ => {}
        }
    }
    for cast in design.exprs.ids().filter(|&it| design.stmt_of(it).is_some()) {
        let ExprKind::Convert { operand, .. } = design[cast].kind else { continue };
        let Some([from, to]) = cast_between_classes(design, cast).filter(|_| !done.contains(&cast)) else {
            continue;
        };
        if lower_cast(rw, cast, from, to, &mut done).is_none() {
            // A buffer of structs or vectors can be one of numbers, and then any view of it is possible.
            let buffers = design.facts().objects_behind(operand).and_then(|it| design.facts().in_callers(it));
            for var in buffers.into_iter().flatten().filter(|_| design.types.scalar(from).is_none()) {
                lower_argument(rw, var, &mut done);
            }
        }
    }
}

/// Gives a `void *` argument the type of its first cast. Arithmetic on it counts bytes.
fn give_type(rw: &mut Rewriter, var: VarId) -> Option<()> {
    let (design, mut editor) = (rw.design, rw.editor());
    let cast_to = |&used: &ExprId| {
        let user =
            design.parent_expr(used).filter(|&it| matches!(design[it].kind, ExprKind::Convert { .. }))?;
        design.types.pointee(design[user].ty).filter(|&ty| design.types.lanes(ty).is_some())
    };
    let targets: Option<Vec<_>> = design.facts().uses(var).iter().map(cast_to).collect();
    let name = targets.and_then(|all| Some(design.types.name(*all.first()?))).unwrap_or("uchar".into());
    let written =
        design[design[var].declaration].type_tokens.filter(|it| design.unit.text(it.last) == "void")?;
    editor.replace(written, &name);
    let message = format!("`{}` points to `{name}`, since a port cannot point to `void`", design[var].name);
    rw.commit(Report::new(rw.locate(design[var].name_token), Fidelity::Approximate, message), editor)
        .then_some(())
}

/// The number that a pointer to `ty` is best kept as.
fn word_for(types: &Types, ty: TypeId) -> Carrier {
    let word = || Scalar::integer(8 * types.alignment(ty).min(4) as u32, false);
    Carrier { lane: types.lanes(ty).map_or_else(word, |(lane, _)| lane), lanes: 1 }
}

fn lower_argument(rw: &mut Rewriter, var: VarId, done: &mut BTreeSet<ExprId>) -> Option<()> {
    let design = rw.design;
    let is_argument = matches!(design[var].scope, Scope::Parameter(it) if design[it].is_kernel);
    let viewed = design.types.pointee(design[var].ty).filter(|&it| design.types.scalar(it).is_none())?;
    (is_argument && viewed != Types::VOID).then_some(())?;
    let mut family = Family::new(design, viewed, word_for(&design.types, viewed));
    family.join_variable(var)?;
    let (name, word) = (&design[var].name, family.carrier.name());
    let message = format!(
        "`{name}` is a port of `{word}`, from which each `{}` is put together",
        design.types.name(viewed)
    );
    lower(rw, family, Report::new(rw.locate(design[var].name_token), Fidelity::Approximate, message), done)
}

fn lower_cast(
    rw: &mut Rewriter,
    cast: ExprId,
    from: TypeId,
    to: TypeId,
    done: &mut BTreeSet<ExprId>,
) -> Option<()> {
    let (design, types) = (rw.design, &rw.design.types);
    let carrier = match types[from] {
        Type::Vector(lane, lanes) => Carrier { lane, lanes },
        Type::Scalar(lane)
            if types.lanes(to).is_none() && u64::from(lane.size()) == word_for(types, to).size() =>
        {
            Carrier { lane, lanes: 1 }
        }
        Type::Scalar(_) => word_for(types, to),
        _ => return None,
    };
    let mut family = Family::new(design, types.pointee(design[cast].ty)?, carrier);
    family.join(cast)?;
    let message = format!("this cast to a pointer to `{}` became loads and stores", types.name(to));
    lower(rw, family, Report::new(rw.locate(design[cast].tokens), Fidelity::Exact, message), done)
}

/// None if the family has an access that cannot be rewritten.
fn lower(rw: &mut Rewriter, family: Family, report: Report, done: &mut BTreeSet<ExprId>) -> Option<()> {
    let design: &Design = rw.design;
    // A family whose pointers are cast to those of another waits until that one has its new type.
    let touched =
        Vec::from_iter(family.pointers.iter().flat_map(|&it| design[it].kind.operands().chain([it])));
    if touched.iter().any(|it| done.contains(it)) {
        return Some(());
    }
    let mut editor = access::rewrite(rw, &family, report.at)?;
    for &var in &family.vars {
        editor.assume(Assumption::TypeOfVar(var));
        if design[design[var].declaration].vars[0] == var {
            editor.replace(design[design[var].declaration].type_tokens?, family.carrier.name());
        }
        // A branch that is switched off would go on using the old type.
        if let Scope::Parameter(function) | Scope::Block(function) = design[var].scope {
            editor.assume(Assumption::Choices(design[function].tokens));
        }
    }
    done.extend(touched);
    rw.commit(report, editor);
    Some(())
}
