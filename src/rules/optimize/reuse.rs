use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{loads, text};
use crate::dialect::{Design, Hardware};
use crate::finding::Fidelity::Exact;
use crate::limits::deep;
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter, Rule, layout};
use crate::sema::{Builtin, ExprId, ExprKind, Scope, Space, StmtId, StmtKind, Type, VarId};
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "reuse-loads",
    explanation: "\
Loads a value from global memory once, where the source spells the same load out several times.

Each load that is spelled out can cost a load unit of its own. `hlsport optimize --reuse-loads` applies this rule.
A value is reused until something may change it: a store through a pointer that may alias its own, a new index,
a barrier, an atomic, a channel call or a call with any of those. No load becomes unconditional, and no arithmetic moves.

```c
// before
w[i] += rate * delta[j];
old[i] = rate * delta[j];

// after
float delta_value = delta[j];
w[i] += rate * delta_value;
old[i] = rate * delta_value;
```",
    apply,
};

/// Loads that give one value.
struct Group {
    /// The statement that the variable is declared before.
    stmt: StmtId,
    loads: Vec<ExprId>,
    /// The variables that the address is made of.
    inputs: Vec<VarId>,
}

/// What an expression may change.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Variable(VarId),
    /// Global memory, through this pointer.
    Store(VarId),
    Anything,
}

struct Search<'a> {
    design: &'a Design,
    hardware: &'a Hardware<'a>,
    /// Where conditional compilation starts or ends. Other flags may put other code there.
    boundaries: BTreeSet<Span>,
    groups: Vec<Group>,
    /// The groups whose value still holds, by the load's text.
    open: FxHashMap<(String, String, Vec<VarId>), usize>,
}

fn apply(rw: &mut Rewriter) {
    let (design, hardware) = (rw.design, rw.hardware());
    if rw.is_inactive_reading() {
        return;
    }
    let boundaries = design.unit.branches.iter().flat_map(|it| [it.body.before(), it.body.after()]).collect();
    let mut search =
        Search { design, hardware: &hardware, boundaries, groups: Vec::new(), open: FxHashMap::default() };
    design.functions.values().filter_map(|function| function.body).for_each(|body| search.stmt(body));
    let mut names = FxHashSet::default();
    let repeated: Vec<_> = search.groups.iter().filter(|group| group.loads.len() > 1).collect();
    for groups in repeated.chunk_by(|a, b| a.stmt == b.stmt) {
        rewrite(rw, groups, &mut names);
    }
}

impl Search<'_> {
    fn stmt(&mut self, stmt: StmtId) {
        let design = self.design;
        if !design[stmt].labels.is_empty() {
            self.open.clear();
        }
        let first_group = self.groups.len();
        deep(|| match design[stmt].kind {
            StmtKind::Loop(parts) => {
                // Whatever an iteration changes has changed when the next one starts.
                let (span, body) = (design.unit.locate(design[stmt].tokens), parts.body);
                if self.crosses_boundary(span.before(), span.after())
                    || design.stmts_in(body).any(|it| !design[it].labels.is_empty())
                {
                    self.open.clear();
                }
                design.exprs_in(stmt).for_each(|expr| self.take_effect(expr));
                design.own_exprs(stmt).for_each(|root| self.note_loads(root, None, &[]));
                self.stmt(body);
            }
            _ => {
                self.own_exprs(stmt);
                design[stmt].kind.children().for_each(|inner| self.stmt(inner));
            }
        });
        // A variable lasts as long as the block that it is declared in.
        let is_in_block = design.is_in_block(stmt);
        let groups = &self.groups;
        if groups.len() > first_group {
            self.open.retain(|_, &mut at| at < first_group || (is_in_block && groups[at].stmt == stmt));
        }
    }

    fn own_exprs(&mut self, stmt: StmtId) {
        let design = self.design;
        // The assignment that a statement consists of comes after its loads. Any other effect may come before.
        let last = match design[stmt].kind {
            StmtKind::Expr(root) if design[root].kind.target().is_some() => Some(root),
            _ => None,
        };
        let inner =
            design.own_exprs(stmt).flat_map(|root| design.subexprs(root)).filter(|&expr| Some(expr) != last);
        let mut effects: Vec<_> = inner.filter_map(|expr| self.effect(expr)).collect();
        if let StmtKind::Declaration(declaration) = design[stmt].kind {
            effects.extend(design[declaration].vars.iter().map(|&var| Effect::Variable(var)));
        }
        effects.iter().for_each(|&effect| self.close(effect));
        let is_in_block = design.is_in_block(stmt);
        let can_be_braced = || {
            let [head, own] =
                [design[stmt].lead.previous(), design[stmt].lead].map(|it| design.unit.use_site(it));
            matches!(design[stmt].kind, StmtKind::Expr(_) | StmtKind::Return(_))
                && !self.crosses_boundary(head, own)
        };
        let has_room = (is_in_block || can_be_braced())
            && design[stmt].lead == design[stmt].tokens.first
            && design[stmt].annotations.is_empty()
            && design.unit.plain(design[stmt].tokens).is_some();
        design.own_exprs(stmt).for_each(|root| self.note_loads(root, has_room.then_some(stmt), &effects));
        last.into_iter().for_each(|assignment| self.take_effect(assignment));
    }

    /// A load that always runs may start a group before `stmt`, unless one of `effects` would end it.
    fn note_loads(&mut self, root: ExprId, stmt: Option<StmtId>, effects: &[Effect]) {
        let design = self.design;
        let mut loads: Vec<_> = design.subexprs(root).filter(|&expr| loads::is_load(design, expr)).collect();
        loads.sort_by_cached_key(|&load| (design.may_be_skipped(load), design[load].tokens.first));
        for load in loads {
            let Some((inputs, span)) = self.inputs(load).zip(loads::span(design, load)) else { continue };
            let spelled: String =
                design[load].tokens.iter().flat_map(|token| [design.unit.text(token), " "]).collect();
            let written = crate::source::text::one_line(design.unit.sources.text(span)).replace(' ', "");
            let key = (spelled, written, inputs.clone());
            let is_unbroken = |&at: &usize| {
                !self.crosses_boundary(design.unit.use_site(design[self.groups[at].stmt].lead), span)
            };
            if let Some(at) = self.open.get(&key).copied().filter(is_unbroken) {
                self.groups[at].loads.push(load);
            } else if let Some(stmt) = stmt.filter(|&stmt| {
                !design.may_be_skipped(load)
                    && !self.crosses_boundary(design.unit.use_site(design[stmt].lead), span)
            }) {
                let group = Group { stmt, loads: vec![load], inputs };
                if !effects.iter().any(|&effect| self.ends(effect, &group)) {
                    self.open.insert(key, self.groups.len());
                    self.groups.push(group);
                }
            }
        }
    }

    fn crosses_boundary(&self, from: Span, to: Span) -> bool {
        from.file != to.file
            || to.after() < from.before()
            || self.boundaries.range(from.before()..=to.after()).next().is_some()
    }

    /// The variables in a load, if its address depends on nothing else and nothing can change them unseen.
    fn inputs(&self, load: ExprId) -> Option<Vec<VarId>> {
        let design = self.design;
        let is_part_of_place = |expr| {
            design.root_var(expr) == design.root_var(load)
                && matches!(design.types[design[expr].ty], Type::Record(_) | Type::Array { .. })
        };
        let mut inputs = Vec::new();
        for expr in design.subexprs(load) {
            match design[expr].kind {
                ExprKind::Var(var) => {
                    let is_addressed = |&used: &ExprId| {
                        design
                            .parent_expr(used)
                            .is_some_and(|it| matches!(design[it].kind, ExprKind::AddressOf(_)))
                    };
                    let is_own = design[var].space == Space::Private
                        && !design[var].is_volatile
                        && !self.hardware.uses(var).iter().any(is_addressed);
                    (is_own || design[var].constant.is_some()).then(|| inputs.push(var))?;
                }
                ExprKind::Index { .. } | ExprKind::Deref(_) | ExprKind::Member { .. } => {
                    (expr == load || is_part_of_place(expr)).then_some(())?
                }
                ExprKind::Builtin {
                    builtin: Builtin::WorkItem(_) | Builtin::Math(_) | Builtin::Convert { .. },
                    ..
                } => {}
                ExprKind::Builtin { .. } => return None,
                _ => {}
            }
        }
        (!design.has_side_effects(load)).then_some(inputs)
    }

    fn effect(&self, expr: ExprId) -> Option<Effect> {
        let design = self.design;
        match design[expr].kind {
            ExprKind::Call { function, .. } => {
                let callees = design[function].body.map(|body| design.callees(body));
                let has_bodies =
                    callees.is_some_and(|all| all.iter().all(|&callee| design[callee].body.is_some()));
                let mut inside = design
                    .reachable_exprs(function)
                    .filter(|&it| !matches!(design[it].kind, ExprKind::Call { .. }));
                let is_pure = has_bodies
                    && inside.all(|it| matches!(self.effect(it), None | Some(Effect::Variable(_))));
                (!is_pure).then_some(Effect::Anything)
            }
            ExprKind::Builtin { builtin, .. } => {
                (builtin.has_side_effects() && builtin != Builtin::Printf).then_some(Effect::Anything)
            }
            ExprKind::Invalid(_) => Some(Effect::Anything),
            ref other => match (design.space_of(other.target()?), design.root_var(other.target()?)) {
                (Some(Space::Private | Space::Local), var) => var.map(Effect::Variable),
                (Some(Space::Global), Some(var)) => Some(Effect::Store(var)),
                _ => Some(Effect::Anything),
            },
        }
    }

    fn take_effect(&mut self, expr: ExprId) {
        if !self.open.is_empty()
            && let Some(effect) = self.effect(expr)
        {
            self.close(effect);
        }
    }

    fn close(&mut self, effect: Effect) {
        let mut open = std::mem::take(&mut self.open);
        open.retain(|_, &mut at| !self.ends(effect, &self.groups[at]));
        self.open = open;
    }

    fn ends(&self, effect: Effect, group: &Group) -> bool {
        let (design, load) = (self.design, group.loads[0]);
        match effect {
            Effect::Variable(var) => group.inputs.contains(&var),
            _ if design.space_of(load) == Some(Space::Constant) => false,
            Effect::Store(pointer) => !design.root_var(load).is_some_and(|own| self.are_apart(own, pointer)),
            Effect::Anything => true,
        }
    }

    /// Whether two pointers are parameters, never set again, of which one is `restrict`.
    fn are_apart(&self, a: VarId, b: VarId) -> bool {
        let design = self.design;
        let is_given =
            |var: VarId| matches!(design[var].scope, Scope::Parameter(_)) && !self.hardware.is_changed(var);
        a != b && is_given(a) && is_given(b) && (design[a].is_restrict || design[b].is_restrict)
    }
}

/// The type of a load as its pointer or member was declared, so that a macro or typedef stays one.
fn type_text(design: &Design, load: ExprId) -> Option<String> {
    let (unit, var) = (&design.unit, &design[design.root_var(load)?]);
    if design.types.pointee(var.ty) == Some(design[load].ty)
        && let Some(tokens) = design[var.declaration].type_tokens
    {
        let is_one_type = tokens
            .iter()
            .all(|token| !matches!(unit.text(token).trim_start_matches('_'), "global" | "constant"));
        if is_one_type && var.declarator.iter().any(|token| unit.text(token) == "*") {
            return Some(text(unit, tokens));
        }
    }
    let name = design.types.name(design[load].ty);
    (!name.starts_with('<')).then_some(name)
}

/// Declares the variables of the groups that start at one statement.
fn rewrite(rw: &mut Rewriter, groups: &[&Group], names: &mut FxHashSet<(StmtId, String)>) -> Option<()> {
    let (design, unit, stmt) = (rw.design, &rw.design.unit, groups[0].stmt);
    let (span, body) = (unit.plain(design[stmt].tokens)?, design[design[stmt].function].body?);
    let (mut declarations, mut edits, mut told) = (Vec::new(), Vec::new(), Vec::new());
    for group in groups {
        let (first, load) = (group.loads[0], loads::span(design, group.loads[0])?);
        let Some(ty) = type_text(design, first) else { continue };
        let stem = format!("{}_value", design[design.root_var(first)?].name);
        let candidates =
            (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}_{number}") });
        let name = candidates
            .filter(|name| unit.symbols.find(name).is_none())
            .find(|name| names.insert((body, name.clone())))?;
        let load = crate::source::text::one_line(unit.sources.text(load));
        declarations.push(format!("{ty} {name} = {load};"));
        edits.extend(
            group.loads.iter().filter_map(|&load| Some(Edit::replace(loads::span(design, load)?, &*name))),
        );
        told.push(format!("`{load}` is now loaded once, not {} times", group.loads.len()));
    }
    declarations.first()?;
    let (outer, is_alone) = (design[stmt].parent?, layout::starts_line(unit, span));
    let separator = if is_alone { "\n" } else { " " };
    let lines = layout::fitted(unit, span, (declarations.join(separator) + separator).as_bytes());
    if !matches!(design[outer].kind, StmtKind::Block(_)) {
        let head = unit.use_site(design[stmt].lead.previous());
        let closing = if is_alone {
            layout::new_line(unit, unit.use_site(design[outer].tokens.first))
        } else {
            b" ".into()
        };
        unit.plain(Tokens::new(design[outer].tokens.first, design[stmt].tokens.last))?;
        edits.extend([
            Edit::insert_after(head, " {"),
            Edit::insert_after(span, [&closing[..], b"}"].concat()),
        ]);
    }
    edits.insert(0, Edit::insert_before(span, lines));
    rw.change(Report::new(span, Exact, told.join("; ")), edits).then_some(())
}
