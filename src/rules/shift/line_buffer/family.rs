//! Follows an array through the pointers that it is handed to, and collects every access to it.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::Obstacle;
use super::formula::Formula;
use crate::dialect::{Design, Hardware};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::{CountedLoop, ExprId, ExprKind, FunctionId, Parent, Scope, StmtId, StmtKind, Type, VarId};
use crate::source::Span;

/// How execution came to a place.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// From the function that declares the array inwards.
    pub calls: Vec<ExprId>,
    /// The loops whose counters have been given a value.
    pub bound: Vec<(StmtId, Formula)>,
}

/// Ways in which calls may lead from the arrays to one pointer.
const MOST_ROUTES: usize = 1024;

/// Where variables get their values from.
pub struct Usage<'a> {
    pub design: &'a Design,
    pub hardware: &'a Hardware<'a>,
    /// The expressions that assign to each variable or take its address.
    changes: FxHashMap<VarId, Vec<ExprId>>,
    brackets: OnceCell<FxHashMap<Span, usize>>,
}

impl<'a> Usage<'a> {
    pub fn of(design: &'a Design, hardware: &'a Hardware<'a>) -> Self {
        let mut changes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, expr) in design.exprs.iter() {
            let place =
                if let ExprKind::AddressOf(place) = expr.kind { Some(place) } else { expr.kind.target() };
            if let Some(var) = place.and_then(|place| design.as_var(place)) {
                changes.entry(var).or_default().push(id);
            }
        }
        Self { design, hardware, changes, brackets: OnceCell::new() }
    }

    /// How often the text of a `[` is compiled. A macro or an `#include` may repeat it.
    pub fn expansions(&self, bracket: TokenId) -> usize {
        let unit = &self.design.unit;
        let count = || {
            let mut counts = FxHashMap::default();
            unit.code()
                .filter(|&token| unit.text(token) == "[")
                .for_each(|token| *counts.entry(unit[token].span).or_default() += 1);
            counts
        };
        self.brackets.get_or_init(count).get(&unit[bracket].span).copied().unwrap_or(0)
    }

    /// Without the mentions in pragmas, whose tokens come after those of the code.
    pub fn uses(&self, var: VarId) -> impl Iterator<Item = ExprId> {
        let is_code = |&used: &ExprId| self.design[used].tokens.first.0 < self.design.unit.code_length;
        self.hardware.uses(var).iter().copied().filter(is_code)
    }

    fn changes(&self, var: VarId) -> &[ExprId] {
        self.changes.get(&var).map_or(&[], Vec::as_slice)
    }

    pub fn is_aliased(&self, var: VarId) -> bool {
        self.changes(var).iter().any(|&change| matches!(self.design[change].kind, ExprKind::AddressOf(_)))
    }

    /// The loop that has `var` for its counter and `used` in its body.
    pub fn loop_counting(&self, var: VarId, used: ExprId) -> Option<StmtId> {
        let design = self.design;
        let counts = |counted: CountedLoop| {
            counted.counter == var && design[counted.body].tokens.contains(design[used].tokens)
        };
        let mut around = design.ancestors(design.stmt_of(used)?);
        around.find(|&stmt| self.hardware.counted(stmt).is_some_and(counts)).filter(|_| !self.is_aliased(var))
    }

    /// What the calls of `context` pass for a parameter that is never changed.
    pub fn argument(&self, parameter: VarId, context: &Context) -> Option<ExprId> {
        let passed = |&call: &ExprId| self.passed_in(call, parameter);
        context.calls.iter().find_map(passed).filter(|_| self.changes(parameter).is_empty())
    }

    fn passed_in(&self, call: ExprId, parameter: VarId) -> Option<ExprId> {
        let ExprKind::Call { function, ref arguments } = self.design[call].kind else { return None };
        arguments.get(self.design[function].parameters.iter().position(|&it| it == parameter)?).copied()
    }

    /// The value of a variable that is given just one, on every way to `used`.
    pub fn only_value(&self, var: VarId, used: ExprId) -> Option<ExprId> {
        let design = self.design;
        let value = match (design[var].init, self.changes(var)) {
            (Some(init), []) => init,
            (None, &[change]) => {
                let (ExprKind::Assign { value, .. }, Parent::Stmt(stmt)) =
                    (&design[change].kind, design[change].parent)
                else {
                    return None;
                };
                let block =
                    design[stmt].parent.filter(|&it| matches!(design[it].kind, StmtKind::Block(_)))?;
                let is_plain = matches!(design[stmt].kind, StmtKind::Expr(_));
                (is_plain && design[block].tokens.contains(design[used].tokens)).then_some(*value)?
            }
            _ => return None,
        };
        (design[value].tokens.last < design[used].tokens.first && !design[var].is_volatile).then_some(value)
    }
}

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
    pub call: Option<ExprId>,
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
    routes: FxHashMap<VarId, Vec<(VarId, Context)>>,
}

impl Family {
    pub fn of(usage: &Usage, array: VarId) -> Result<Family, Obstacle> {
        let design = usage.design;
        let rank = design.types.dimensions(design[array].ty).1.len();
        let (mut family, mut pending) = (Family::default(), vec![array]);
        while let Some(var) = pending.pop() {
            if family.contains(var) {
                continue;
            }
            let declared = design[var].declarator;
            if design[var].ty == design[array].ty && matches!(design[var].scope, Scope::Block(_)) {
                family.arrays.push(var);
            } else if matches!(design.types[design[array].ty], Type::Array { element, .. } if design.types.pointee(design[var].ty) == Some(element))
            {
                family.pointers.push(var);
                pending.extend(
                    sources(usage, var)
                        .ok_or(Obstacle::at(declared, "this pointer may also point elsewhere"))?,
                );
            } else {
                return Err(Obstacle::at(
                    declared,
                    "it shares a pointer with this variable of another type or length",
                ));
            }
            for name in usage.uses(var) {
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
        family.trace().ok_or(Obstacle::new("too many chains of calls lead to it"))?;
        Ok(family)
    }

    pub fn contains(&self, var: VarId) -> bool {
        self.arrays.contains(&var) || self.pointers.contains(&var)
    }

    /// The functions that hold the arrays and the pointers.
    pub fn functions(&self, design: &Design) -> Vec<FunctionId> {
        let function = |&var: &VarId| match design[var].scope {
            Scope::Block(function) | Scope::Parameter(function) => Some(function),
            Scope::Program => None,
        };
        let mut functions: Vec<_> = self.arrays.iter().chain(&self.pointers).filter_map(function).collect();
        functions.sort_by_key(|&function| design[function].tokens);
        functions.dedup();
        functions
    }

    /// The code that needs the macros of the line buffer.
    pub fn scope(&self, design: &Design) -> Tokens {
        match self.functions(design)[..] {
            [first, .., last] => design[first].tokens.to(design[last].tokens),
            ref only => design[design[self.arrays[0]].declaration].tokens.to(design[only[0]].tokens),
        }
    }

    /// The accesses among `tokens`.
    pub fn accesses_in(&self, design: &Design, tokens: Tokens) -> std::ops::Range<usize> {
        let before = |token| self.accesses.partition_point(|access| design[access.name].tokens.first < token);
        before(tokens.first)..before(tokens.last.next())
    }

    /// Each array that `var` may stand for, with the calls that lead from it to `var`.
    pub fn routes(&self, var: VarId) -> &[(VarId, Context)] {
        &self.routes[&var]
    }

    /// Fails on recursion too, which never gets all sources of a pointer traced.
    fn trace(&mut self) -> Option<()> {
        self.routes = self.arrays.iter().map(|&array| (array, vec![(array, Context::default())])).collect();
        for _ in 0..self.pointers.len() {
            let into = |pointer: VarId| self.handovers.iter().filter(move |handover| handover.to == pointer);
            let is_traced = |var| self.routes.contains_key(&var);
            let &pointer =
                self.pointers.iter().find(|&&it| !is_traced(it) && into(it).all(|it| is_traced(it.from)))?;
            let routes = into(pointer).flat_map(|handover| {
                self.routes[&handover.from].iter().map(|(array, context)| {
                    let calls = context.calls.iter().copied().chain(handover.call).collect();
                    (*array, Context { calls, bound: Vec::new() })
                })
            });
            let routes: Vec<_> = routes.take(MOST_ROUTES + 1).collect();
            (routes.len() <= MOST_ROUTES).then_some(())?;
            if into(pointer).any(|it| it.is_moved || self.displaced.contains(&it.from)) {
                self.displaced.push(pointer);
            }
            self.routes.insert(pointer, routes);
        }
        Some(())
    }
}

/// The variables that a pointer gets its values from.
fn sources(usage: &Usage, pointer: VarId) -> Option<Vec<VarId>> {
    let design = usage.design;
    let values: Vec<_> = match design[pointer].scope {
        Scope::Parameter(function) if !design[function].is_kernel => usage
            .hardware
            .calls(function)
            .iter()
            .map(|&call| usage.passed_in(call, pointer))
            .collect::<Option<_>>()?,
        _ => vec![design[pointer].init?],
    };
    values.into_iter().map(|value| design.root_var(value)).collect()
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
    let call = design.parent_expr(value);
    let to = match (call.map(|call| &design[call].kind), design[value].parent) {
        (Some(ExprKind::Call { function, arguments }), _) if design[*function].body.is_some() => {
            *design[*function].parameters.get(arguments.iter().position(|&it| it == value)?)?
        }
        (None, Parent::Stmt(stmt)) => {
            let StmtKind::Declaration(declaration) = design[stmt].kind else { return None };
            *design[declaration].vars.iter().find(|&&var| design[var].init == Some(value))?
        }
        _ => return None,
    };
    Some(Handover { from, to, name, value, call, is_moved })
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
    let picks = |&inner: &ExprId| {
        design.parent_expr(inner).filter(|&outer| {
            use ExprKind::{Index, Member, Swizzle};
            matches!(design[outer].kind, Index { base, .. } | Member { base, .. } | Swizzle { base, .. } if base == inner)
        })
    };
    let place = std::iter::successors(Some(element), picks).last().unwrap_or(element);
    let (reads, writes) = match design.parent_expr(place).map(|user| &design[user].kind) {
        Some(ExprKind::AddressOf(_)) if place == element => {
            return Err(Obstacle::at(design[place].tokens, "here the address of an element is taken"));
        }
        Some(ExprKind::AddressOf(_) | ExprKind::Decay(_)) => (true, true),
        Some(user) if user.target() == Some(place) => (!matches!(user, ExprKind::Assign { .. }), true),
        _ => (true, false),
    };
    Ok(design.stmt_of(name).map(|stmt| Access { var, name, subscripts, indexes, place, stmt, reads, writes }))
}
