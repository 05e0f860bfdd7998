//! Turns the pointers into a buffer into indexes, so that each access names the kernel's argument.

use std::collections::{BTreeMap, BTreeSet};

use super::{buffers, is_buffer, kernels};
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter};
use crate::sema::*;

pub(super) fn apply(rw: &mut Rewriter) {
    for kernel in kernels(rw) {
        for buffer in buffers(rw.design, kernel) {
            convert(rw, kernel, buffer);
        }
    }
}

/// The pointers into one buffer.
struct Pointers<'a> {
    design: &'a Design,
    editor: Editor<'a>,
    buffer: VarId,
    /// The variables that point into it and nowhere else.
    derived: BTreeSet<VarId>,
    /// The index that takes the argument's place, if the kernel moves the argument itself.
    position: Option<Expr>,
    /// The indexes that cannot keep their names, since those would hide the buffer.
    renamed: BTreeMap<VarId, String>,
}

/// Gives None where there is nothing to do, or a pointer is used in a way that an index cannot follow.
fn convert(rw: &mut Rewriter, kernel: FunctionId, buffer: VarId) -> Option<()> {
    let (design, facts, body) = (rw.design, rw.design.facts(), rw.design[kernel].body?);
    let is_derived = |&var: &VarId| {
        let points_here = |&used: &ExprId| facts.objects_behind(used).is_some_and(|it| it == [buffer]);
        let seen = facts.uses(var).first().or(design[var].init.as_ref());
        design[var].scope == Scope::Block(kernel) && is_buffer(design, var) && seen.is_some_and(points_here)
    };
    let derived = BTreeSet::from_iter(facts.effects(body).assigns.iter().copied().filter(is_derived));
    let is_subscripted = |&used: &ExprId| {
        design.parent_expr(used).is_none_or(|user| {
            matches!(design[user].kind, ExprKind::Index { .. })
                && facts.use_of(user) != crate::facts::Use::Escapes
        })
    };
    let element = design.types.pointee(design[buffer].ty);
    let is_plain = |&var: &VarId| design.types.pointee(design[var].ty) == element;
    // A `volatile` on a pointer or a cast would be lost with it.
    let is_needed = !facts.effects(body).volatile && !facts.uses(buffer).iter().all(is_subscripted);
    (is_needed && derived.iter().chain([&buffer]).all(is_plain)).then_some(())?;

    let at = rw.locate(design[buffer].name_token);
    let position =
        facts.is_changed(buffer).then(|| Expr::name(rw.name(at, &format!("{}_at", design[buffer].name))));
    let hides = |(_, it): &(VarId, &Var)| it.scope == Scope::Block(kernel) && it.name == design[buffer].name;
    let mut renamed = BTreeMap::new();
    for (var, declared) in design.vars.iter().filter(hides) {
        derived.contains(&var).then_some(())?;
        renamed.insert(var, rw.name(rw.locate(declared.name_token), &format!("{}_start", declared.name)));
    }
    let mut pointers = Pointers { design, editor: rw.editor(), buffer, derived, position, renamed };
    let mut exprs = Vec::from_iter(design.exprs_in(body));
    // Inner ones first, so that the outer ones copy them as changed.
    exprs.sort();
    for expr in exprs {
        if pointers.is_own(expr) && !design.parent_expr(expr).is_some_and(|it| pointers.is_own(it)) {
            pointers.replace_user(expr)?;
        }
    }
    for stmt in design.stmts_in(body) {
        pointers.redeclare(stmt)?;
    }
    let Pointers { mut editor, position, .. } = pointers;
    editor.open_with(design, body, position.map(|name| Declaration::new("long", name).init(0)).into());
    editor.assume(Assumption::Choices(design[kernel].tokens));
    let message = format!("the pointers into `{}` became indexes", design[buffer].name);
    rw.restructure(kernel, Report::note(at, message), editor).then_some(())
}

impl Pointers<'_> {
    fn name(&self, var: VarId) -> String {
        self.renamed.get(&var).unwrap_or(&self.design[var].name).clone()
    }

    /// Whether `expr` is a pointer into the buffer.
    fn is_own(&self, expr: ExprId) -> bool {
        let design = self.design;
        design.types.pointee(design[expr].ty).is_some()
            && design.facts().objects_behind(expr).is_none_or(|it| it.contains(&self.buffer))
    }

    /// `index` moved by the user's `count`. The sum is a `long`, which does not wrap where the pointer does not.
    fn moved(&mut self, index: Option<Expr>, op: BinaryOp, count: ExprId) -> Expr {
        let is_size = self.design.types.scalar(self.design[count].ty) == Some(Scalar::ULong);
        let count = self.editor.expr(self.design, count);
        match index {
            Some(index) => index.binary(op, if is_size { count.cast("long") } else { count }),
            None if op == BinaryOp::Add => count.cast("long"),
            None => -count.cast("long"),
        }
    }

    /// The element that a pointer points to. The inner None stands for the buffer's start.
    fn index(&mut self, pointer: ExprId) -> Option<Option<Expr>> {
        let design = self.design;
        (design.types.pointee(design[pointer].ty) == design.types.pointee(design[self.buffer].ty))
            .then_some(())?;
        let number = |this: &mut Self, it| Some(crate::limits::deep(|| this.index(it))?.unwrap_or(0.into()));
        Some(Some(match design[pointer].kind {
            ExprKind::Var(var) if var == self.buffer => return Some(self.position.clone()),
            ExprKind::Var(var) if self.derived.contains(&var) => Expr::name(self.name(var)),
            ExprKind::Convert { operand, .. } => return self.index(operand),
            ExprKind::Offset { pointer, index, backwards } => {
                let start = crate::limits::deep(|| self.index(pointer))?;
                self.moved(start, if backwards { BinaryOp::Subtract } else { BinaryOp::Add }, index)
            }
            ExprKind::AddressOf(place) => match design[place].kind {
                ExprKind::Deref(pointer) => return self.index(pointer),
                ExprKind::Index { base, index } => {
                    let start = self.index(base)?;
                    self.moved(start, BinaryOp::Add, index)
                }
                _ => return None,
            },
            ExprKind::Assign { target, value } => number(self, target)?.assign(number(self, value)?),
            ExprKind::Update { op, target, value, .. } => {
                number(self, target)?.update(op, self.editor.expr(design, value))
            }
            ExprKind::Step { target, up, postfix } => number(self, target)?.step(up, postfix),
            ExprKind::Conditional { condition, then, otherwise } => Expr::choose(
                self.editor.expr(design, condition),
                number(self, then)?,
                number(self, otherwise)?,
            ),
            _ => return None,
        }))
    }

    /// Rewrites what uses a whole pointer expression.
    fn replace_user(&mut self, pointer: ExprId) -> Option<()> {
        let (design, name) = (self.design, Expr::name(&self.design[self.buffer].name));
        let index = self.index(pointer)?;
        let number = index.clone().unwrap_or(0.into());
        let user = design.parent_expr(pointer);
        let is_addressed = |place| {
            design.parent_expr(place).is_some_and(|it| matches!(design[it].kind, ExprKind::AddressOf(_)))
        };
        let is_discarded = |it: ExprId| !design.is_value_used(it);
        match user.map(|user| (user, &design[user].kind)) {
            Some((user, ExprKind::Index { .. } | ExprKind::Deref(_))) if is_addressed(user) => {}
            Some((_, ExprKind::Index { .. })) if index.is_none() && design.as_var(pointer).is_some() => {}
            Some((user, &ExprKind::Index { index: count, .. })) => {
                let element = name.index(self.moved(index, BinaryOp::Add, count));
                self.editor.replace(design[user].tokens, element);
            }
            Some((user, ExprKind::Deref(_))) => {
                let (own, element) = (design[pointer].outer_tokens(), name.index(number));
                if design.unit.text(own.last.next()) == "->" && design[user].tokens.first == own.first {
                    self.editor.replace(Tokens::new(own.first, own.last.next()), format!("{element}."));
                } else {
                    self.editor.replace(design[user].tokens, element);
                }
            }
            Some((_, &ExprKind::Binary(op, a, b)))
                if op.is_comparison() && self.is_own(a) && self.is_own(b) =>
            {
                self.editor.replace(design[pointer].outer_tokens(), number.operand());
            }
            Some((_, ExprKind::Distance(..))) => {
                self.editor.replace(design[pointer].outer_tokens(), number.operand())
            }
            _ if is_discarded(pointer) => self.editor.replace(design[pointer].tokens, number),
            None if self.derived.iter().any(|&var| design[var].init == Some(pointer)) => {
                self.editor.replace(design[pointer].outer_tokens(), number);
            }
            _ => return None,
        }
        Some(())
    }

    fn redeclare(&mut self, stmt: StmtId) -> Option<()> {
        let design = self.design;
        let StmtKind::Declaration(declaration) = design[stmt].kind else { return Some(()) };
        let vars = &design[declaration].vars;
        if vars.iter().any(|var| self.derived.contains(var)) {
            let is_in_header = design[stmt].parent.is_some_and(|it| design.as_loop(it).is_some());
            (vars.len() == 1 || !is_in_header).then_some(())?;
            let declare = |&var: &VarId| {
                let (name, is_index) = (&self.name(var), self.derived.contains(&var));
                let plain = if is_index {
                    Declaration::new("long", name)
                } else {
                    self.editor.declared_as(design, var, name, false)
                };
                let init = design[var].init.map(|init| self.editor.expr(design, init));
                let is_known = !is_index || design[var].init.is_none_or(|it| self.is_own(it));
                is_known.then(|| Code::from(init.into_iter().fold(plain, Declaration::init)))
            };
            let code: Code = vars.iter().map(declare).collect::<Option<_>>()?;
            self.editor.replace(design[stmt].tokens, code);
        }
        Some(())
    }
}
