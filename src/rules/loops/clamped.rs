//! A read at a clamped index becomes a choice between reads whose banks are known.

use super::counting::{is_harmless, mentions};
use super::lifetimes;
use super::names::keeps_its_words;
use crate::dialect::Design;
use crate::edit::{Assumption, Expr};
use crate::facts::{Trace, Use, Variance};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::*;

pub(crate) const RULE: Rule = Rule {
    name: "clamped-indexes",
    explanation: "\
Reads a neighbour and the edge apart, where a clamp chooses between them, for `--target vitis-cpp`.

Lanes reach a cyclic partition in one cycle only if each has a bank of its own (UG1399, Array Partitioning). A clamped
index could lie in any bank, so all lanes queue for the same two ports. Its alternatives are plain: the neighbours lie
side by side, and the edge is one element for all lanes. Only the element that the original reads is read.

```c
// Before
int left = max(x - 1, first);
sum = row[left] + row[x];

// After
sum = (left == x - 1 ? row[x - 1] : row[first]) + row[x];
```",
    apply: |rw| {
        for (kernel, _) in rw.design.kernels() {
            for expr in rw.design.exprs_of(kernel) {
                split(rw, kernel, expr);
            }
        }
    },
};

/// The most reads that one may become: three for each of two dimensions.
const MOST_READS: usize = 9;

fn split(rw: &mut Rewriter, kernel: FunctionId, read: ExprId) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    let is_element =
        matches!(design[read].kind, ExprKind::Index { .. }) && design.types.lanes(design[read].ty).is_some();
    is_element.then_some(())?;
    let (base, subscripts) = design.subscripts(read);
    let array = design.as_var(base).filter(|&it| !facts.is_register(it))?;
    let is_on_chip = facts.space(array) == Space::Local || design.types.is_array(design[array].ty);
    (is_on_chip && facts.use_of(read) == Use::Read && !facts.is_volatile(read)).then_some(())?;

    let terms = subscripts.iter().flat_map(|&it| terms_of(design, it));
    let search = Search { design, trace: facts.trace(kernel), read, lanes: lanes_around(design, read)? };
    let choices = Vec::from_iter(terms.filter_map(|it| Some((it, search.alternatives(it)?))));
    let reads: usize = choices.iter().map(|(_, all)| all.len()).product();
    let (choice, alternatives) = choices.into_iter().next().filter(|_| reads <= MOST_READS)?;
    // A `goto` could give a variable a new value without an assignment, by passing its declaration again.
    let has_goto =
        design.stmts_in(design[kernel].body?).any(|it| matches!(design[it].kind, StmtKind::Goto(_)));
    (!has_goto && subscripts.iter().all(|&it| facts.effects_of(it).is_pure()) && rw.may_restructure(kernel))
        .then_some(())?;

    let mut editor = rw.editor();
    let scalar = design.types.scalar(design[choice].ty)?;
    let mut arms = Vec::from_iter(alternatives.iter().map(|&alternative| {
        let (mut copy, value) = (rw.editor(), Expr::of(design, alternative));
        let is_alike = design.types.scalar(design[alternative].ty) == Some(scalar);
        let value = if is_alike { value } else { value.cast(scalar) };
        let is_whole = subscripts.iter().any(|&it| design.written_expr(it) == choice);
        copy.replace(design[choice].tokens, if is_whole { value.clone() } else { value.clone().operand() });
        (Expr::of(design, choice).equals(value), copy.expr(design, read))
    }));
    let (_, last) = arms.pop()?;
    let chosen = arms.into_iter().rev().fold(last, |rest, (test, arm)| Expr::choose(test, arm, rest));
    editor.replace_by_choice(design, read, chosen);
    // The copies are only right in plain code.
    editor.expand(design[read].tokens);
    editor.expand(design[choice].tokens);
    let sources = facts.sources([choice]);
    let own = sources.into_iter().filter(|&it| search.moves(it)).chain([read]);
    own.for_each(|it| editor.assume(Assumption::Form(design[it].tokens)));
    alternatives.iter().chain([&choice]).for_each(|&it| editor.assume(Assumption::TypeOf(it)));
    let declared = design.as_var(choice).map(|var| design[var].tokens.to(design[read].tokens));
    declared.into_iter().for_each(|it| editor.assume(Assumption::Choices(it)));
    let message = format!("this clamped read of `{}` became a choice between plain ones", design[array].name);
    rw.restructure(kernel, Report::note(rw.locate(design[read].tokens.first), message), editor).then_some(())
}

/// The operands of the sums and products in an index that may hide a choice.
fn terms_of(design: &Design, index: ExprId) -> Vec<ExprId> {
    let (mut found, mut pending) = (Vec::new(), vec![index]);
    while let Some(expr) = pending.pop().map(|it| design.written_expr(it)) {
        match design[expr].kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply, a, b) => {
                pending.extend([b, a])
            }
            ExprKind::Var(_) | ExprKind::Conditional { .. } | ExprKind::Builtin { .. } => found.push(expr),
            _ => {}
        }
    }
    found
}

/// What tells apart the lanes that may make a read in one cycle.
fn lanes_around(design: &Design, read: ExprId) -> Option<Variance> {
    let stmt = design.stmt_of(read)?;
    let trace = design.facts().trace(design[stmt].function);
    let unrolled = design.ancestors(stmt).filter(|&it| design.unroll(it).is_some());
    let axes = unrolled.filter_map(|it| Some(trace.iteration(trace.loop_at(Trace::ROOT, it)?).variance()));
    Some(axes.fold(Variance { work_item: true, ..Variance::default() }, Variance::with))
}

struct Search<'a> {
    design: &'a Design,
    trace: &'a Trace,
    read: ExprId,
    lanes: Variance,
}

impl Search<'_> {
    fn moves(&self, expr: ExprId) -> bool {
        self.trace.value(Trace::ROOT, expr).is_some_and(|it| it.variance().meets(self.lanes))
    }

    /// Two or more expressions, of which one has the value of `choice` at the read. Those that move come first.
    fn alternatives(&self, choice: ExprId) -> Option<Vec<ExprId>> {
        let (design, facts) = (self.design, self.design.facts());
        let scalar = super::counting::index_type(design, design[choice].ty)?;
        (self.moves(choice) && is_harmless(design, choice)).then_some(())?;
        let (mut found, mut followed, mut pending) = (Vec::new(), Vec::new(), vec![choice]);
        while let Some(expr) = pending.pop().map(|it| design.written_expr(it)) {
            // A choice in another type would convert its alternatives twice.
            let is_open = design.types.scalar(design[expr].ty) == Some(scalar);
            match design[expr].kind {
                ExprKind::Var(var) if followed.contains(&var) => {}
                _ if !is_open || !self.moves(expr) => found.push(expr),
                ExprKind::Conditional { then, otherwise, .. } => pending.extend([otherwise, then]),
                ExprKind::Builtin {
                    builtin: Builtin::Math(Math::Min | Math::Max | Math::Clamp),
                    ref arguments,
                } => pending.extend(arguments.iter().rev()),
                ExprKind::Var(var) if self.hides_choice(var) => {
                    (!facts.is_addressed(var) && !design[var].is_static).then_some(())?;
                    for &assignment in facts.assignments(var) {
                        let ExprKind::Assign { value, .. } = design[assignment].kind else { return None };
                        pending.push(value);
                    }
                    pending.extend(design[var].init);
                    followed.push(var);
                }
                _ => found.push(expr),
            }
        }
        let is_plain = |&it: &ExprId| {
            let is_loaded = self.trace.value(Trace::ROOT, it).is_none_or(|it| it.variance().data);
            design.types.is_integer(design[it].ty)
                && is_harmless(design, it)
                && !(self.moves(it) && is_loaded)
                && (design[self.read].tokens.contains(design[it].tokens) || self.lasts(it, &followed))
        };
        found.iter().all(is_plain).then_some(())?;
        let text = |it: &ExprId| Expr::of(design, *it).to_string();
        found.sort_by_cached_key(|it| (!self.moves(*it), text(it)));
        found.dedup_by_key(|it| text(it));
        (found.len() > 1).then_some(found)
    }

    /// Whether it is a variable of the kernel that gets more than one value, or one that is a choice.
    fn hides_choice(&self, var: VarId) -> bool {
        let design = self.design;
        let is_choice = |it: ExprId| {
            matches!(
                design[design.written_expr(it)].kind,
                ExprKind::Conditional { .. }
                    | ExprKind::Builtin { builtin: Builtin::Math(Math::Min | Math::Max | Math::Clamp), .. }
            )
        };
        let is_counter =
            || self.enclosing().filter_map(|it| design.facts().counted(it)).any(|it| it.counter == var);
        matches!(design[var].scope, Scope::Block(_))
            && (design[var].init.is_some_and(is_choice) || design.facts().is_assigned(var) && !is_counter())
    }

    fn enclosing(&self) -> impl Iterator<Item = StmtId> + '_ {
        self.design.stmt_of(self.read).into_iter().flat_map(|it| self.design.ancestors(it))
    }

    /// Whether `value`, which one of `holders` may have got, means the same at the read.
    fn lasts(&self, value: ExprId, holders: &[VarId]) -> bool {
        let (design, facts, read) = (self.design, self.design.facts(), self.design[self.read].tokens);
        let lives_in =
            |stmt: StmtId| holders.iter().all(|&it| design[stmt].tokens.contains(design[it].name_token));
        let is_steady = |var: VarId| {
            let scope = lifetimes::declaration(design, var).and_then(|it| design[it].parent);
            let is_counted =
                |it: StmtId| facts.counted(it).is_some_and(|it| it.counter == var && lives_in(it.body));
            // A variable that a loop declares has a new value in each pass, which an older holder would outlive.
            let is_once = |scope: StmtId| design[scope].tokens.contains(read) && lives_in(scope);
            self.enclosing().any(is_counted) || !facts.is_changed(var) && scope.is_none_or(is_once)
        };
        let between = design[value].tokens.first.min(read.first)..=design[value].tokens.last.max(read.last);
        let first = holders.iter().map(|&it| design[it].name_token).min().unwrap_or(*between.start());
        let is_declared = |var: VarId| design[var].name_token < read.first;
        // No name in it may have got another meaning on the way.
        let words = Vec::from_iter(design[value].tokens.iter().map(|it| design.unit.text(it)));
        let is_hiding = |(id, var): (VarId, &Var)| {
            (first..=*between.end()).contains(&var.name_token)
                && words.contains(&&var.name[..])
                && mentions(design, value).all(|it| it != id)
        };
        mentions(design, value).all(|var| is_steady(var) && is_declared(var))
            && !design.vars.iter().any(is_hiding)
            && keeps_its_words(design, value, read)
    }
}
