use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::loads;
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Expr, Namer, guard, layout, line_of, portable_text};
use crate::facts::Effects;
use crate::finding::Fidelity::Exact;
use crate::limits::deep;
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{ExprId, ExprKind, StmtId, StmtKind, VarId};
use crate::source::Span;

pub(super) const RULE: Rule = Rule {
    name: "reuse-loads",
    explanation: "\
Loads a value from global memory once, where the source spells the same load out several times.

Each load that is spelled out can cost a load unit of its own. `hlsport optimize --reuse-loads` applies this rule.
A value is reused until something may change it: a store through a pointer that may alias its own, a new index,
a barrier, an atomic, a volatile access, a channel call, a call with any of those, or code that an `#if` chooses.
No load becomes unconditional, and no arithmetic moves.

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
    inputs: Inputs,
    text: (String, String),
}

struct Search<'a> {
    design: &'a Design,
    /// Where conditional compilation starts or ends, and the calls of macros that it redefines.
    /// Other flags may put other code there.
    boundaries: BTreeSet<Span>,
    groups: Vec<Group>,
    /// The groups whose value still holds, by what they rest on and then by the load's text.
    open: FxHashMap<Inputs, FxHashMap<(String, String), usize>>,
}

/// The variables that a load names and the objects that it reads. Whatever changes one load changes
/// all with the same inputs.
type Inputs = (Vec<VarId>, Vec<VarId>);

fn apply(rw: &mut Rewriter) {
    let (design, unit) = (rw.design, &rw.design.unit);
    if rw.is_inactive_reading() {
        return;
    }
    let varying = unit.branches.iter().map(|it| it.body).chain(guard::switchable_calls(unit, &rw.text()));
    let boundaries = varying.flat_map(|span| [span.before(), span.after()]).collect();
    let mut search = Search { design, boundaries, groups: Vec::new(), open: FxHashMap::default() };
    design.functions.values().filter_map(|function| function.body).for_each(|body| search.stmt(body));
    let mut names = FxHashMap::default();
    let repeated: Vec<_> = search.groups.iter().filter(|group| group.loads.len() > 1).collect();
    for groups in repeated.chunk_by(|a, b| a.stmt == b.stmt) {
        rewrite(rw, groups, names.entry(design[groups[0].stmt].function).or_default());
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
                if self.may_vary(design[stmt].tokens)
                    || design.stmts_in(parts.body).any(|it| !design[it].labels.is_empty())
                {
                    self.open.clear();
                }
                let effects = self.effects(design.exprs_in(stmt).collect());
                self.close(&effects);
                design.own_exprs(stmt).for_each(|root| self.note_loads(root, None, &effects));
                self.stmt(parts.body);
            }
            _ => {
                self.own_exprs(stmt);
                design[stmt].kind.children().for_each(|inner| self.stmt(inner));
            }
        });
        // A variable lasts as long as the block that it is declared in.
        let is_in_block = design.is_in_block(stmt);
        let groups = &self.groups;
        let lasts = |at: usize| at < first_group || (is_in_block && groups[at].stmt == stmt);
        for group in (first_group..groups.len()).filter(|&at| !lasts(at)).map(|at| &groups[at]) {
            let alike = self.open.get_mut(&group.inputs);
            if let Some(alike) = alike.filter(|alike| alike.get(&group.text).is_some_and(|&at| !lasts(at))) {
                alike.remove(&group.text);
            }
        }
    }

    fn own_exprs(&mut self, stmt: StmtId) {
        let design = self.design;
        // The assignment that a statement consists of comes after its loads. Any other effect may come before.
        let last = match design[stmt].kind {
            StmtKind::Expr(root) if design[root].kind.target().is_some() => Some(root),
            _ => None,
        };
        let inner = design.own_exprs(stmt).flat_map(|root| design.subexprs(root));
        let mut effects = self.effects(inner.filter(|&expr| Some(expr) != last).collect());
        if let StmtKind::Declaration(declaration) = design[stmt].kind {
            effects.declare(design, declaration);
        }
        self.close(&effects);
        let can_be_braced = || {
            let [head, own] =
                [design[stmt].lead.previous(), design[stmt].lead].map(|it| design.unit.use_site(it));
            let whole = design[stmt].parent.map(|outer| design[outer].tokens.to(design[stmt].tokens));
            matches!(design[stmt].kind, StmtKind::Expr(_) | StmtKind::Return(_))
                && !self.crosses_boundary(head, own)
                && whole.is_some_and(|whole| design.unit.plain(whole).is_some())
        };
        let has_room = (design.is_in_block(stmt) || can_be_braced())
            && design[stmt].lead == design[stmt].tokens.first
            && design[stmt].annotations.is_empty()
            && design.unit.plain(design[stmt].tokens).is_some();
        design.own_exprs(stmt).for_each(|root| self.note_loads(root, has_room.then_some(stmt), &effects));
        self.close(&self.effects(Vec::from_iter(last)));
    }

    /// A load that always runs may start a group before `stmt`, unless `effects` would end it.
    fn note_loads(&mut self, root: ExprId, stmt: Option<StmtId>, effects: &Effects) {
        let design = self.design;
        let mut loads: Vec<_> = design.subexprs(root).filter(|&expr| self.is_candidate(expr)).collect();
        loads.sort_by_cached_key(|&load| (design.may_be_skipped(load), design[load].tokens.first));
        for (load, span) in loads.into_iter().filter_map(|load| Some((load, loads::span(design, load)?))) {
            let spelled =
                design[load].tokens.iter().flat_map(|token| [design.unit.text(token), " "]).collect();
            let variables = design.subexprs(load).filter_map(|part| design.as_var(part)).collect();
            let inputs = (variables, design.facts().effects_of(load).reads.iter().copied().collect());
            let text = (spelled, line_of(&design.unit, span).replace(' ', ""));
            let is_unbroken =
                |stmt: StmtId| !self.crosses_boundary(design.unit.use_site(design[stmt].lead), span);
            let known = self.open.get(&inputs).and_then(|alike| alike.get(&text));
            if let Some(&at) = known.filter(|&&at| is_unbroken(self.groups[at].stmt)) {
                self.groups[at].loads.push(load);
            } else if let Some(stmt) = stmt.filter(|&stmt| is_unbroken(stmt) && !design.may_be_skipped(load))
                && !self.ends(effects, load)
            {
                self.open.entry(inputs.clone()).or_default().insert(text.clone(), self.groups.len());
                self.groups.push(Group { stmt, loads: vec![load], inputs, text });
            }
        }
    }

    /// Whether it is a load that holds no other, through a pointer that no flag can make `volatile`.
    fn is_candidate(&self, expr: ExprId) -> bool {
        let design = self.design;
        loads::is_load(design, expr)
            && !design.subexprs(expr).skip(1).any(|part| loads::is_load(design, part))
            && design.root_var(expr).is_some_and(|var| !self.declaration_may_vary(var))
    }

    fn crosses_boundary(&self, from: Span, to: Span) -> bool {
        from.file != to.file
            || to.after() < from.before()
            || self.boundaries.range(from.before()..=to.after()).next().is_some()
    }

    fn may_vary(&self, tokens: Tokens) -> bool {
        self.crosses_boundary(self.design.unit.use_site(tokens.first), self.design.unit.use_site(tokens.last))
    }

    /// A macro that stands for no qualifier now has no token, so the tokens on both sides count too.
    fn declaration_may_vary(&self, var: VarId) -> bool {
        let tokens = self.design[self.design[var].declaration].tokens;
        tokens.first.0 > 0 && self.may_vary(Tokens::new(tokens.first.previous(), tokens.last))
    }

    /// What these operations may do under any flags.
    fn effects(&self, exprs: Vec<ExprId>) -> Effects {
        let design = self.design;
        let calls_varying = exprs.iter().any(|&expr| {
            let ExprKind::Call { function, .. } = design[expr].kind else { return false };
            let callees = design[function].body.into_iter().flat_map(|body| design.callees(body));
            callees.chain([function]).any(|callee| self.may_vary(design[callee].tokens))
        });
        let effects = design.facts().effects_among(exprs);
        Effects { is_opaque: effects.is_opaque || calls_varying, ..effects }
    }

    fn close(&mut self, effects: &Effects) {
        if !effects.is_pure() {
            let mut open = std::mem::take(&mut self.open);
            let holds = |&at: &usize| !self.ends(effects, self.groups[at].loads[0]);
            open.retain(|_, alike| alike.values().next().is_some_and(holds));
            self.open = open;
        }
    }

    fn ends(&self, effects: &Effects, load: ExprId) -> bool {
        let may_lose_restrict = |&var: &VarId| self.design[var].is_restrict && self.declaration_may_vary(var);
        self.design.facts().may_change(effects, load) || effects.writes.iter().any(may_lose_restrict)
    }
}

/// The type of a load as its pointer was declared, so that a macro or typedef stays one.
fn written_type(design: &Design, load: ExprId) -> Option<String> {
    let (unit, var) = (&design.unit, &design[design.root_var(load)?]);
    let tokens = design[var.declaration].type_tokens?;
    let is_space = |token| matches!(unit.text(token).trim_start_matches('_'), "global" | "constant");
    let is_element = design.types.pointee(var.ty) == Some(design[load].ty)
        && var.declarator.iter().any(|token| unit.text(token) == "*");
    (is_element && !tokens.iter().any(is_space)).then(|| portable_text(unit, tokens))
}

/// Declares the variables of the groups that start at one statement.
fn rewrite(rw: &mut Rewriter, groups: &[&Group], names: &mut Namer) -> Option<()> {
    let (design, unit, stmt) = (rw.design, &rw.design.unit, groups[0].stmt);
    let (mut editor, mut declarations, mut told) = (rw.editor(), Code::default(), Vec::new());
    for group in groups {
        let (first, span) = (group.loads[0], loads::span(design, group.loads[0])?);
        let resolved = || {
            let name = Some(design.types.name(design[first].ty)).filter(|name| !name.starts_with('<'))?;
            editor.assume(Assumption::TypeOf(first));
            Some(name)
        };
        let Some(ty) = written_type(design, first).or_else(resolved) else { continue };
        let name = names.name(unit, span, &format!("{}_value", design[design.root_var(first)?].name));
        let load = Expr::written(line_of(unit, span));
        told.push(format!("`{load}` is now loaded once, not {} times", group.loads.len()));
        declarations = declarations.then(Declaration::new(ty, &name).init(load));
        group
            .loads
            .iter()
            .filter_map(|&it| loads::span(design, it))
            .for_each(|it| editor.replace_span(it, &name));
    }
    let span = unit.plain(design[stmt].tokens).filter(|_| !told.is_empty())?;
    if layout::starts_line(unit, span) {
        editor.insert_before(design, stmt, declarations);
    } else {
        let (opening, closing) = if design.is_in_block(stmt) { ("", "") } else { ("{ ", " }") };
        editor.insert(span.before(), format!("{opening}{} ", declarations.on_one_line()));
        editor.insert(span, closing);
    }
    rw.commit(Report::new(span, Exact, told.join("; ")), editor).then_some(())
}
