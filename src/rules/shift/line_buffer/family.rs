//! Follows an array through the pointers that it is handed to, and collects every access to it.

use super::Obstacle;
use crate::dialect::Design;
use crate::facts::Use;
use crate::preprocess::Tokens;
use crate::sema::{ExprId, ExprKind, FunctionId, Scope, StmtId, Type, VarId};

/// One element of the array, read or written.
#[derive(Clone, Debug)]
pub struct Access {
    /// The array or pointer that it goes through.
    pub var: VarId,
    pub name: ExprId,
    /// The subscript expressions, one for each dimension. The last is the element.
    pub subscripts: Vec<ExprId>,
    pub indexes: Vec<ExprId>,
    /// The element with any members or lanes that are picked from it.
    pub place: ExprId,
    pub stmt: StmtId,
    pub reads: bool,
    pub writes: bool,
}

impl Access {
    pub fn element(&self) -> ExprId {
        self.subscripts[self.subscripts.len() - 1]
    }
}

/// A pointer gets its value, as an argument or an initialiser.
#[derive(Clone, Copy, Debug)]
pub struct Handover {
    pub from: VarId,
    pub to: VarId,
    pub name: ExprId,
    pub value: ExprId,
    /// Whether a distance is added to the name.
    pub is_moved: bool,
}

/// Arrays that share helper functions, and so must be laid out alike, with the pointers into them.
#[derive(Debug, Default)]
pub struct Family {
    pub arrays: Vec<VarId>,
    pub pointers: Vec<VarId>,
    /// The pointers that may point elsewhere than at the start of their array.
    pub displaced: Vec<VarId>,
    pub handovers: Vec<Handover>,
    pub accesses: Vec<Access>,
}

impl Family {
    pub fn of(design: &Design, array: VarId) -> Result<Family, Obstacle> {
        let facts = design.facts();
        let rank = design.types.dimensions(design[array].ty).1.len();
        let (mut family, mut pending) = (Family::default(), vec![array]);
        while let Some(var) = pending.pop() {
            if family.contains(var) {
                continue;
            }
            let declared = design[var].declarator;
            if design[var].is_volatile || design[var].is_static {
                return Err(Obstacle::at(declared, "it is volatile or static"));
            }
            if design[var].ty == design[array].ty && matches!(design[var].scope, Scope::Block(_)) {
                family.arrays.push(var);
            } else if matches!(design.types[design[array].ty], Type::Array { element, .. } if design.types.pointee(design[var].ty) == Some(element))
            {
                family.pointers.push(var);
                let values = design[var].init.into_iter().chain(facts.arguments(var));
                let sources = values.map(|value| design.root_var(value)).collect::<Option<Vec<_>>>();
                pending.extend(
                    sources
                        .filter(|all| !all.is_empty())
                        .ok_or(Obstacle::at(declared, "this pointer may also point elsewhere"))?,
                );
            } else {
                return Err(Obstacle::at(
                    declared,
                    "it shares a pointer with this variable of another type or length",
                ));
            }
            // Mentions in pragmas come after the code.
            for &name in
                facts.uses(var).iter().filter(|&&it| design[it].tokens.first.0 < design.unit.code_length)
            {
                if let Some(handover) = handover(design, var, name) {
                    pending.push(handover.to);
                    family.handovers.push(handover);
                } else {
                    family.accesses.extend(access(design, var, name, rank)?);
                }
            }
        }
        family.arrays.sort();
        family.pointers.sort();
        family.accesses.sort_by_key(|access| design[access.name].tokens);
        let mut moved: Vec<_> = family.handovers.iter().filter(|it| it.is_moved).map(|it| it.to).collect();
        while let Some(pointer) = moved.pop() {
            if !family.displaced.contains(&pointer) {
                family.displaced.push(pointer);
                moved.extend(family.handovers.iter().filter(|it| it.from == pointer).map(|it| it.to));
            }
        }
        Ok(family)
    }

    pub fn contains(&self, var: VarId) -> bool {
        self.arrays.contains(&var) || self.pointers.contains(&var)
    }

    /// The functions that hold the arrays and the pointers.
    pub fn functions(&self, design: &Design) -> Vec<FunctionId> {
        let function = |&var: &VarId| design[var].scope.function();
        let mut functions: Vec<_> = self.arrays.iter().chain(&self.pointers).filter_map(function).collect();
        functions.sort_by_key(|&function| design[function].tokens);
        functions.dedup();
        functions
    }

    /// The code in which the macros of the line buffer and of its guard must mean the same.
    pub fn scope(&self, design: &Design) -> Tokens {
        let functions = self.functions(design);
        design[functions[0]].tokens.to(design[functions[functions.len() - 1]].tokens)
    }

    pub fn accesses_in(&self, design: &Design, stmt: StmtId) -> &[Access] {
        let before = |token| self.accesses.partition_point(|access| design[access.name].tokens.first < token);
        &self.accesses[before(design[stmt].tokens.first)..before(design[stmt].tokens.last.next())]
    }
}

/// Recognises `name` or `&name[0]` at the head of a pointer expression that is passed on.
fn handover(design: &Design, from: VarId, name: ExprId) -> Option<Handover> {
    let carries = |&inner: &ExprId| {
        design.parent_expr(inner).filter(|&outer| match design[outer].kind {
            ExprKind::Decay(_) => true,
            ExprKind::Convert { is_cast, .. } => !is_cast && design.types.pointee(design[outer].ty).is_some(),
            ExprKind::Offset { pointer, .. } => pointer == inner,
            _ => false,
        })
    };
    let is_first = |&it: &ExprId| matches!(design[it].kind, ExprKind::Index { base, index } if base == name && design.unit.written_text(design[index].tokens) == b"0");
    let address = design.parent_expr(name).filter(is_first).and_then(|first| design.parent_expr(first));
    let start = address.filter(|&it| matches!(design[it].kind, ExprKind::AddressOf(_))).unwrap_or(name);
    let value = std::iter::successors(Some(start), carries).last()?;
    let is_moved = design.written_expr(value) != start;
    let to = design.receiver(value)?;
    design[design[to].scope.function()?].body?;
    Some(Handover { from, to, name, value, is_moved })
}

/// None for an element that is only the operand of a `sizeof`.
fn access(design: &Design, var: VarId, name: ExprId, rank: usize) -> Result<Option<Access>, Obstacle> {
    let (mut element, mut subscripts, mut indexes) = (name, Vec::new(), Vec::new());
    while subscripts.len() < rank {
        match design.parent_expr(element).map(|outer| (outer, &design[outer].kind)) {
            Some((outer, &ExprKind::Index { base, index }))
                if base == element && design[outer].tokens.first == design[name].outer_tokens().first =>
            {
                subscripts.push(outer);
                indexes.push(index);
                element = outer;
            }
            _ => {
                return Err(Obstacle::at(
                    design[element].tokens,
                    "here it is used other than element by element",
                ));
            }
        }
    }
    let place = design.facts().smallest_part(element);
    let (reads, writes) = match design.facts().use_of(place) {
        Use::Read => (true, false),
        Use::Assigned(by) => (!matches!(design[by].kind, ExprKind::Assign { .. }), true),
        Use::Lent | Use::Escapes if place != element => (true, true),
        _ => return Err(Obstacle::at(design[place].tokens, "here the address of an element is taken")),
    };
    Ok(design.stmt_of(name).map(|stmt| Access { var, name, subscripts, indexes, place, stmt, reads, writes }))
}
