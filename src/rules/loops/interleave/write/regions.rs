//! Writes what one slot does in a region, and the declarations that go before the region's loop.

use std::collections::BTreeSet;

use super::Writer;
use crate::edit::{Code, Declaration, Editor, Expr};
use crate::preprocess::Tokens;
use crate::rules::loops::copies;
use crate::rules::loops::interleave::layout::{Action, Home, Test};
use crate::rules::loops::interleave::values::Value;
use crate::sema::*;
use crate::source::text::words;

impl Writer<'_, '_> {
    /// What is declared before the loop of a region, and what one slot does in it.
    pub(super) fn region(&mut self, at: usize) -> [Code; 2] {
        let (design, region) = (self.design, &self.layout.regions[at]);
        let (mut before, mut work, mut computed) = (Code::default(), Code::default(), Vec::new());
        let truth = |editor: &mut Editor, condition: Option<ExprId>| {
            condition.map_or(Expr::name("true"), |it| editor.expr(design, it))
        };
        if let Some(nest) = self.nest_with_prologue(at) {
            return [before, nest];
        }
        for &action in &region.actions {
            let code = match action {
                Action::Run(stmt) => {
                    let code = self.statement(stmt, &mut before, &mut computed);
                    work = work.then(code);
                    continue;
                }
                Action::Advance(step) => self.editor.expr(design, step).into(),
                Action::Enter(stmt, condition) => {
                    before = before.then(Declaration::new("bool", &self.flags[&stmt]).array(&self.capacity));
                    self.flag(stmt).assign(truth(&mut self.editor, condition)).into()
                }
                Action::Repeat(_, None) => Code::default(),
                Action::Repeat(stmt, condition) => {
                    self.flag(stmt).assign(truth(&mut self.editor, condition)).into()
                }
            };
            work = work.then(code);
            computed.extend(action.tokens(design));
        }
        if computed.is_empty() && region.actions.iter().all(|it| matches!(it, Action::Run(_))) {
            return [before.then(work), Code::default()];
        }
        let mut tests = Vec::new();
        for &test in &region.mask {
            let (value, holds) = match test {
                Test::Condition(condition, holds) => {
                    computed.push(design[condition].tokens);
                    (self.editor.expr(design, condition), holds)
                }
                Test::Flag(stmt, holds) => (self.flag(stmt), holds),
            };
            tests.push(if holds { value } else { !value });
        }
        let is_in = Expr::all(tests);
        let count = region.actions.iter().find_map(|action| match *action {
            Action::Repeat(stmt, _) => Some(self.left(stmt).update(BinaryOp::Add, &is_in)),
            _ => None,
        });
        let work = if region.mask.is_empty() || work.is_empty() { work } else { Code::when(is_in, work) };
        [before, self.prologue(computed).then(work).then(count)]
    }

    /// If work-groups take turns at a perfect nest, that nest with the prologue in its innermost loop. Vitis then
    /// runs one pipeline on through all the groups.
    fn nest_with_prologue(&mut self, region: usize) -> Option<Code> {
        let (design, &[Action::Run(whole)]) = (self.design, &self.layout.regions[region].actions[..]) else {
            return None;
        };
        let inner = |&it: &StmtId| Some(design.unbraced(design.as_loop(it)?.body));
        let loops = std::iter::successors(Some(whole), inner).take_while(|&it| design.facts().is_rolled(it));
        let body = design.as_loop(loops.last().filter(|_| self.nest.copies.is_some())?)?.body;
        let heads = Tokens::new(design[whole].tokens.first, design[body].tokens.first);
        let is_outer = |value: Value| self.layout.homes[value] != Home::Spine;
        let declared = design.stmts_in(whole).flat_map(|it| design.declared_by(it));
        let own = BTreeSet::from_iter(declared.map(|it| &design[it].name[..]));
        (design.unit.plain(design[body].tokens).is_some()
            && matches!(design[body].kind, StmtKind::Block(_))
            && !design.facts().holds_rolled_loop(body)
            && !self.values.named_in(heads).any(is_outer)
            && self.values.named_in(design[body].tokens).all(|it| self.layout.homes[it] != Home::Region))
        .then_some(())?;
        // What the nest declares must not hide a name that the prologue uses.
        let prologue = self.prologue(vec![design[body].tokens]);
        (!prologue.is_empty() && !words(prologue.as_ref()).any(|word| own.contains(word))).then_some(())?;
        let lines = Code::blank().then(prologue.indented());
        self.editor.wrap(design[body].tokens.first, "", lines);
        Some(self.editor.statement(design, whole))
    }

    /// What is left of a statement in its region. The tokens that a slot still computes are added to `computed`.
    fn statement(&mut self, stmt: StmtId, before: &mut Code, computed: &mut Vec<Tokens>) -> Code {
        let (design, values, homes) = (self.design, self.values, &self.layout.homes);
        let is_declaration = matches!(design[stmt].kind, StmtKind::Declaration(_));
        let named = BTreeSet::from_iter(values.named_in(design[stmt].tokens));
        let started = Vec::from_iter(
            named.into_iter().filter(|&it| design[stmt].tokens.contains(values.all[it].tokens.first)),
        );
        let mut above = std::mem::take(before);
        for &value in started.iter().filter(|&&it| homes[it] == Home::Slots) {
            let declarator = Expr::name(&self.arrays[&value]).index(&self.capacity);
            above = above.then(copies::array(
                design,
                &mut self.editor,
                values.all[value].var,
                declarator,
                self.nest.copies.is_some(),
            ));
        }
        let is_in_region =
            |var| started.iter().any(|&it| values.all[it].var == var && homes[it] == Home::Region);
        let mut left = Code::default();
        if !is_declaration && started.iter().any(|&it| homes[it] == Home::Recomputed) {
            // The prologue has it.
        } else if design.declared_by(stmt).all(is_in_region) {
            computed.extend((!matches!(design[stmt].kind, StmtKind::Empty)).then_some(design[stmt].tokens));
            left = self.editor.statement(design, stmt);
        } else {
            for var in design.declared_by(stmt) {
                let own = started.iter().copied().find(|&it| values.all[it].var == var);
                let is_on_spine =
                    || values.all.iter().zip(homes).any(|(it, &home)| it.var == var && home == Home::Spine);
                match (own.map(|it| (it, homes[it])), design[var].init) {
                    (Some((_, Home::Spine)), _) => {
                        above = above.then(copies::alone(design, &mut self.editor, var))
                    }
                    (Some((_, Home::Region)), _) => {
                        computed.push(design[var].tokens);
                        left = left.then(copies::alone(design, &mut self.editor, var));
                    }
                    (Some((value, Home::Slots)), Some(init)) => {
                        computed.push(design[var].tokens);
                        let element = Expr::name(&self.arrays[&value]).index(&self.slot);
                        left = left.then(copies::initialize(design, &mut self.editor, var, init, element));
                    }
                    (None, _) if is_on_spine() => {
                        above = above.then(self.editor.declared_as(design, var, &design[var].name, true))
                    }
                    _ => {}
                }
            }
        }
        *before = above;
        let is_moved = matches!(started[..], [only] if homes[only] == Home::Recomputed) && left.is_empty();
        let is_init = design.loop_started_by(stmt).is_some();
        if is_moved || is_init { left } else { self.editor.with_comments_of(design, stmt, left) }
    }

    /// Declares the variables that `computed` names and no other part of its region declares.
    fn prologue(&mut self, mut computed: Vec<Tokens>) -> Code {
        let (design, values, homes) = (self.design, self.values, &self.layout.homes);
        let mut needed = BTreeSet::new();
        while let Some(tokens) = computed.pop() {
            let recomputed =
                values.named_in(tokens).filter(|&it| needed.insert(it) && homes[it] == Home::Recomputed);
            computed.extend(recomputed.filter_map(|it| values.all[it].value).map(|it| design[it].tokens));
        }
        let (mut code, mut declared) = (Code::default(), BTreeSet::new());
        for &value in needed.iter().filter(|&&it| homes[it] == Home::Recomputed) {
            let lifetime = &values.all[value];
            let strided = self.layout.strided.values().find(|it| it.counter == value);
            let start = self.editor.expr(design, lifetime.value.expect("it has a definition"));
            let name = &design[lifetime.var].name;
            let own = self.editor.declared_as(design, lifetime.var, name, !lifetime.is_declared);
            let line = Code::from(own.init(start + strided.map_or(0.into(), |it| self.advance(it))));
            let is_alone =
                design.is_in_block(lifetime.start) && design.declared_by(lifetime.start).count() <= 1;
            declared.insert(lifetime.var);
            code = code.then(match is_alone && self.commented.insert(value) {
                true => self.editor.with_comments_of(design, lifetime.start, line),
                false => line,
            });
        }
        let assigned = needed.iter().filter(|&&it| homes[it] == Home::Region && !values.all[it].is_declared);
        for var in assigned.map(|&it| values.all[it].var).filter(|&var| declared.insert(var)) {
            code = code.then(self.editor.declared_as(design, var, &design[var].name, true));
        }
        code
    }
}
