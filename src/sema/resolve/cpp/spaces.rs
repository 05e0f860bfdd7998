//! C++ has no address spaces. A kernel's pointer parameters are global, and so is each pointer that they flow into.

use rustc_hash::FxHashSet;

use crate::sema::*;

/// Something that holds pointers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Var(VarId),
    Result(FunctionId),
    /// A member of every object of one class.
    Member(TypeId, usize),
}

pub(super) fn infer(program: &mut Program) {
    let parameters = program.kernels().flat_map(|(_, kernel)| &kernel.parameters);
    let mut holders: FxHashSet<_> = parameters.map(|&var| Holder::Var(var)).collect();
    // Whether a pointer points into global memory, or another place lies there.
    let mut is_global = vec![false; program.exprs.len()];
    let mut known = 0;
    while std::mem::replace(&mut known, holders.len()) != holders.len() {
        for (id, expr) in program.exprs.iter() {
            let of = |operand: ExprId| is_global[operand.0 as usize];
            let is_pointer = program.types.pointee(expr.ty).is_some();
            let holder = holder_of(program, id).filter(|_| is_pointer);
            let own = match expr.kind {
                _ if holder.is_some() => holder.is_some_and(|holder| holders.contains(&holder)),
                ExprKind::Index { base, .. } | ExprKind::Offset { pointer: base, .. } => of(base),
                ExprKind::Member { base, .. } | ExprKind::Swizzle { base, .. } => of(base),
                ExprKind::Deref(inner) | ExprKind::Decay(inner) | ExprKind::AddressOf(inner) => of(inner),
                ExprKind::Convert { operand: inner, .. } | ExprKind::Comma(_, inner) => {
                    is_pointer && of(inner)
                }
                ExprKind::Assign { target, .. }
                | ExprKind::Update { target, .. }
                | ExprKind::Step { target, .. } => is_pointer && of(target),
                ExprKind::Conditional { then, otherwise, .. } => is_pointer && (of(then) || of(otherwise)),
                _ => false,
            };
            is_global[id.0 as usize] = own;
            if own && is_pointer {
                holders.extend(receiver_of(program, id));
            }
        }
    }
    let Program { types, exprs, vars, functions, .. } = program;
    let mut make_global = |ty: &mut TypeId| {
        if let Type::Pointer { to, is_const, is_volatile, .. } = types[*ty] {
            *ty = types.intern(Type::Pointer { to, space: Space::Global, is_const, is_volatile });
        }
    };
    for id in exprs.ids().filter(|id| is_global[id.0 as usize]) {
        make_global(&mut exprs[id].ty);
    }
    for id in vars.ids().filter(|&id| holders.contains(&Holder::Var(id))) {
        make_global(&mut vars[id].ty);
    }
    for id in functions.ids().filter(|&id| holders.contains(&Holder::Result(id))) {
        make_global(&mut functions[id].returns);
    }
}

/// What the pointer `expr` is read from. The elements of an array share one holder.
fn holder_of(program: &Program, expr: ExprId) -> Option<Holder> {
    match program[expr].kind {
        ExprKind::Var(var) => Some(Holder::Var(var)),
        ExprKind::Call { function, .. } => Some(Holder::Result(function)),
        ExprKind::Member { base, member } => Some(Holder::Member(program[base].ty, member)),
        ExprKind::Index { base, .. } if program.types.pointee(program[base].ty).is_none() => {
            holder_of(program, base)
        }
        _ => None,
    }
}

/// What the pointer `expr` is stored in.
fn receiver_of(program: &Program, expr: ExprId) -> Option<Holder> {
    match program[expr].parent {
        Parent::Expr(outer) => match program[outer].kind {
            ExprKind::Assign { target, value } if value == expr => holder_of(program, target),
            ExprKind::Call { .. } => program.receiver(expr).map(Holder::Var),
            ExprKind::Aggregate(ref parts) => {
                let offset = parts.iter().find(|part| part.1 == expr)?.0;
                member_at(&program.types, program[outer].ty, offset).or_else(|| receiver_of(program, outer))
            }
            _ => None,
        },
        Parent::Stmt(stmt) => match program[stmt].kind {
            StmtKind::Return(_) => Some(Holder::Result(program[stmt].function)),
            _ => program.receiver(expr).map(Holder::Var),
        },
        Parent::None => None,
    }
}

/// The innermost member of a `ty` that holds the byte at `offset`.
fn member_at(types: &Types, ty: TypeId, offset: u64) -> Option<Holder> {
    let element = types.dimensions(ty).0;
    let Type::Record(record) = types[element] else { return None };
    let (members, offset) = (&types.records[record].members, offset % types.size(element).max(1));
    let index = members.iter().rposition(|member| member.offset <= offset)?;
    member_at(types, members[index].ty, offset - members[index].offset)
        .or(Some(Holder::Member(element, index)))
}
