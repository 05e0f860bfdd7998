use std::collections::BTreeSet;

use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::facts::{Effects, Use};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::*;

pub(super) const RULE: Rule = Rule {
    name: "evaluation-order",
    explanation: "\
Fixes the order of two operands where it decides the result, as that of two reads of one channel does.

C leaves the order open. Intel's compiler goes from left to right, with an assignment's value before its
target, and C++ compilers often do not. So the earlier operand is computed into a variable first.

```c
// Before
out[i] = make(read_channel_intel(samples), read_channel_intel(samples));

// After
float first = read_channel_intel(samples);
out[i] = make(first, read_channel_intel(samples));
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    let acting =
        design.exprs.ids().filter(|&expr| acts(design, expr)).filter_map(|expr| design.stmt_of(expr));
    for stmt in BTreeSet::from_iter(acting) {
        let at = rw.locate(design[stmt].tokens);
        let mut sequencer = Sequencer { editor: rw.editor(), before: Code::default(), count: 0, design, rw };
        design.own_exprs(stmt).for_each(|root| sequencer.sequence(root));
        let Sequencer { mut editor, before, .. } = sequencer;
        if !before.is_empty() && rw.counts(at) {
            editor.insert_before(design, design.loop_started_by(stmt).unwrap_or(stmt), before);
            rw.commit(
                Report::note(
                    at,
                    "these operands are now evaluated from left to right, as Intel's compiler does",
                ),
                editor,
            );
        }
    }
}

/// Whether this operation itself does more than give a value.
fn acts(design: &Design, expr: ExprId) -> bool {
    match design[expr].kind {
        ExprKind::Call { function, .. } if design[function].body.is_none() => false,
        ExprKind::Call { .. } | ExprKind::Builtin { .. } => !design.facts().effects_among([expr]).is_pure(),
        _ => false,
    }
}

/// Whether an operation evaluates its operands in order, or only some of them.
fn is_sequenced(design: &Design, expr: ExprId) -> bool {
    match &design[expr].kind {
        // The C++ back end writes such a literal with braces, which keep the order.
        ExprKind::Vector(parts) => {
            parts.iter().filter(|&&part| design.facts().has_side_effects(part)).count() > 1
        }
        _ => design.is_sequenced(expr),
    }
}

/// A call, a read of memory, or an operation that has an order of its own.
struct Step {
    expr: ExprId,
    effects: Effects,
    /// The channels that it uses. A parameter may be any.
    channels: BTreeSet<VarId>,
    acts: bool,
}

impl Step {
    fn of(design: &Design, expr: ExprId) -> Option<Step> {
        let facts = design.facts();
        let is_read = facts.smallest_part(expr) == expr
            && design.space_of(expr).is_some()
            && match facts.use_of(expr) {
                Use::Assigned(by) => !matches!(design[by].kind, ExprKind::Assign { .. }),
                other => other == Use::Read,
            };
        let exprs = match design[expr].kind {
            _ if is_sequenced(design, expr) => design.subexprs(expr).collect(),
            ExprKind::Call { .. } | ExprKind::Builtin { .. } => vec![expr],
            _ if is_read => std::iter::successors(Some(expr), |&part| facts.whole_of(part)).collect(),
            _ => return None,
        };
        let effects = facts.effects_among(exprs.iter().copied());
        let reached = exprs.iter().filter(|_| effects.channel).flat_map(|&it| match design[it].kind {
            ExprKind::Call { function, .. } => design.reachable_exprs(function).collect(),
            _ => vec![it],
        });
        let named = reached.filter_map(|it| match design.as_builtin(it)? {
            (Builtin::Channel(_), [channel, ..]) => design.root_var(*channel),
            _ => None,
        });
        Some(Step {
            expr,
            channels: named.collect(),
            acts: exprs.iter().any(|&it| acts(design, it)),
            effects,
        })
    }

    /// Whether what this step does can change what `other` gives or does.
    fn affects(&self, other: &Step, design: &Design) -> bool {
        let (own, theirs, facts) = (&self.effects, &other.effects, design.facts());
        let is_any = |var: VarId| design[var].scope != Scope::Program;
        let touches = |&object: &VarId| {
            (own.is_opaque && (facts.space(object) != Space::Private || facts.is_addressed(object)))
                || own.writes.iter().any(|&written| facts.may_overlap(written, object))
        };
        self.acts
            && (theirs.reads.union(&theirs.writes).any(touches)
                || (theirs.is_opaque && (own.is_opaque || !own.writes.is_empty()))
                || (own.prints && theirs.prints)
                || (other.acts && own.volatile && theirs.volatile)
                || self
                    .channels
                    .iter()
                    .any(|&a| other.channels.iter().any(|&b| a == b || is_any(a) || is_any(b))))
    }
}

struct Sequencer<'r, 'a> {
    rw: &'r mut Rewriter<'a>,
    design: &'a Design,
    editor: Editor<'a>,
    /// What goes before the statement.
    before: Code,
    count: usize,
}

impl Sequencer<'_, '_> {
    /// Orders the steps of `root`, all of which run whenever it does.
    fn sequence(&mut self, root: ExprId) {
        let (design, mut steps) = (self.design, Vec::new());
        self.collect(root, &mut steps);
        let acting: Vec<_> = (0..steps.len()).filter(|&at| steps[at].acts).collect();
        let is_early = |&at: &usize| {
            let step: &Step = &steps[at];
            let clashes = |later: &Step| {
                !design[later.expr].tokens.contains(design[step.expr].tokens)
                    && (step.affects(later, design) || later.affects(step, design))
            };
            let later = &acting[acting.partition_point(|&other| other <= at)..];
            if design.facts().use_of(step.expr) != Use::Read {
                false
            } else if step.acts {
                steps[at + 1..].iter().any(clashes)
            } else {
                later.iter().any(|&it| clashes(&steps[it]))
            }
        };
        let mut assignments = Vec::new();
        for early in (0..steps.len()).filter(is_early).map(|at| steps[at].expr) {
            self.count += 1;
            let wanted = ["first", "second", "third"]
                .get(self.count - 1)
                .map_or(format!("operand_{}", self.count), |it| it.to_string());
            let name = Expr::name(self.rw.name(design.unit.locate(design[root].tokens), &wanted));
            let (declared, value) = (self.declaration(early, &name), self.editor.expr(design, early));
            let runs_first = design.parent_expr(root).is_none() && super::can_run_first(design, root);
            assignments.extend((!runs_first).then(|| name.clone().assign(value.clone())));
            self.before = std::mem::take(&mut self.before).then(if runs_first {
                declared.init(value)
            } else {
                declared
            });
            self.editor.replace(design[early].tokens, name);
        }
        if !assignments.is_empty() {
            self.editor.wrap(design[root].outer_tokens(), format!("({}, ", Expr::sequence(assignments)), ")");
        }
    }

    /// In the order in which Intel's compiler evaluates them.
    fn collect(&mut self, expr: ExprId, steps: &mut Vec<Step>) {
        let design = self.design;
        for operand in design[expr].kind.operands() {
            crate::limits::deep(|| {
                if is_sequenced(design, expr) { self.sequence(operand) } else { self.collect(operand, steps) }
            });
        }
        steps.extend(Step::of(design, expr));
    }

    /// A variable for the value of `expr`, with its type as the user spells it where there is such a place.
    fn declaration(&mut self, expr: ExprId, name: &Expr) -> Declaration {
        let design = self.design;
        let channel = match design.as_builtin(expr) {
            Some((Builtin::Channel(ChannelOp::Read | ChannelOp::TryRead), [channel, ..])) => {
                design.root_var(*channel)
            }
            _ => None,
        };
        let written = channel.and_then(|it| design[design[it].declaration].type_tokens);
        match (&design[expr].kind, written.filter(|ty| design.unit.text(ty.last) != "}")) {
            (_, Some(ty)) => Declaration::new(crate::edit::portable_text(&design.unit, ty), name),
            (&ExprKind::Call { function, .. }, _) => self.editor.result_of(design, function, name),
            (&ExprKind::Var(var), _) => self.editor.declared_as(design, var, name, true),
            _ => {
                self.editor.assume(Assumption::TypeOf(expr));
                Declaration::new(design.types.name(design[expr].ty), name)
            }
        }
    }
}
