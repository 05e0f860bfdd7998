//! Keeps an element of a buffer in a variable while a loop updates it, or until a store has been read back.

use std::collections::BTreeMap;

use super::{buffers, kernels};
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::facts::{Trace, Use};
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::{Counting, is_harmless, mentions};
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "buffer-registers",
    explanation: "\
Keeps an element of a buffer in a register while it is updated, for `--target vitis-cpp`.

A read that follows a write of the same buffer waits for the write's response, which takes about 150 cycles, and
keeps the buffer from being streamed. So where some statements use only one element, it is loaded once before them and
stored once after. It is loaded only if the original touches it, and stored only if the original writes it. The
statements must hold no channel call, fence, barrier, atomic function or volatile access.

```c
for (int c = 0; c < cols; c++) y[r] += a[r * cols + c] * x[c];
```

```c
float y_value = 0L < (long)cols ? y[r] : (float)0;
for (int c = 0; c < cols; c++) y_value += a[r * cols + c] * x[c];
if (0L < (long)cols) y[r] = y_value;
```",
    apply: |rw| {
        let design = rw.design;
        for kernel in kernels(rw) {
            let Some(body) = design[kernel].body else { continue };
            for buffer in buffers(design, kernel).filter(|it| design.facts().effects(body).writes.contains(it)) {
                // Statements come before those inside them, which wait for the next round.
                let mut done = None::<Tokens>;
                for stmt in design.stmts_in(body) {
                    let is_free = done.is_none_or(|it| !it.contains(design[stmt].tokens));
                    if is_free && (matches!(design[stmt].kind, StmtKind::Block(_)) || design.as_loop(stmt).is_some()) {
                        done = promote(rw, kernel, buffer, stmt).or(done);
                    }
                }
            }
        }
    },
};

/// Neighbouring statements that use one element of a buffer.
struct Stretch<'a> {
    design: &'a Design,
    stmts: Vec<StmtId>,
    tokens: Tokens,
}

/// Works on a loop, or on the statements of a block from the first that uses `buffer` to the last. Gives their tokens.
fn promote(rw: &mut Rewriter, kernel: FunctionId, buffer: VarId, home: StmtId) -> Option<Tokens> {
    let (design, facts, trace) = (rw.design, rw.design.facts(), rw.design.facts().trace(kernel));
    let all = design.statements_of(home);
    let uses_it = |&it: &StmtId| {
        facts.effects(it).reads.contains(&buffer) || facts.effects(it).writes.contains(&buffer)
    };
    let stmts = all[all.iter().position(uses_it)?..=all.iter().rposition(uses_it)?].to_vec();
    let tokens = design[stmts[0]].tokens.to(design[stmts[stmts.len() - 1]].tokens);
    let points_in = |&it: &ExprId| {
        design.types.pointee(design[it].ty).is_some()
            && facts.objects_behind(it).is_none_or(|all| all.contains(&buffer))
    };
    let element = |pointer: ExprId| {
        let is_subscripted =
            |&it: &ExprId| matches!(design[it].kind, ExprKind::Index { base, .. } if base == pointer);
        design.parent_expr(pointer).filter(is_subscripted).filter(|_| design.as_var(pointer) == Some(buffer))
    };
    let pointers = stmts.iter().flat_map(|&it| design.exprs_in(it)).filter(points_in);
    let elements: Vec<_> = pointers.map(element).collect::<Option<_>>()?;
    let text = |it: ExprId| design.unit.expanded_text(design[it].tokens);
    let first = *elements.first()?;
    let stretch = Stretch { design, stmts, tokens };
    let is_same = |&it: &ExprId| text(it) == text(first) && stretch.is_fixed_place(it);
    let is_plain = |&it: &StmtId| {
        !facts.effects(it).synchronizes()
            && design.stmts_in(it).all(|it| !design.leaves(it, tokens) && design[it].labels.is_empty())
    };
    (elements.iter().all(is_same) && stretch.stmts.iter().all(is_plain) && !facts.is_changed(buffer))
        .then_some(())?;

    // The fields of a struct and the lanes of a vector each get a variable, if no two overlap.
    let mut parts = BTreeMap::<_, Vec<ExprId>>::new();
    let access = |place| trace.accesses_at(Trace::ROOT, place).first().map(|&id| &trace.accesses[id]);
    let start = &access(facts.smallest_part(first))?.offset;
    for place in elements.iter().map(|&it| facts.smallest_part(it)) {
        let is_value =
            design.types.lanes(design[place].ty).is_some() || design.types.scalar(design[place].ty).is_some();
        let is_whole = !matches!(&design[place].kind, ExprKind::Swizzle { lanes, .. } if lanes.len() > 1);
        (is_value && is_whole && matches!(facts.use_of(place), Use::Read | Use::Assigned(_))).then_some(())?;
        let offset = (&access(place)?.offset - start).constant()?;
        parts.entry((offset, access(place)?.size as i64, design[place].ty)).or_default().push(place);
    }
    let keys = Vec::from_iter(parts.keys());
    let are_apart = keys.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0);
    are_apart.then_some(())?;

    let (mut editor, mut before, mut after) = (rw.editor(), Code::default(), Code::default());
    // A part that the original may not touch at all stays in memory.
    parts.retain(|_, places| places.iter().any(|&it| stretch.certainty(&mut editor, it, places).is_some()));
    parts.values().any(|places| stretch.gains(places)).then_some(())?;
    for places in parts.values() {
        let (load, store) = stretch.replace(rw, &mut editor, buffer, places)?;
        (before, after) = (before.then(load), after.then(store));
    }
    editor.insert_before(design, stretch.stmts[0], before);
    editor.insert_after(design, stretch.stmts[stretch.stmts.len() - 1], after);
    editor.assume(Assumption::Choices(tokens));
    elements.iter().for_each(|&it| editor.assume(Assumption::Expansion(design[it].tokens)));
    let message =
        format!("this element of `{}` stays in a register while it is updated", design[buffer].name);
    rw.restructure(kernel, Report::note(rw.locate(design[first].tokens), message), editor).then_some(tokens)
}

impl Stretch<'_> {
    /// Whether `expr` has the same value everywhere in the stretch, and just before and after it.
    fn is_fixed(&self, expr: ExprId) -> bool {
        let (design, facts) = (self.design, self.design.facts());
        let is_inner = |var: VarId| self.tokens.contains(design[var].name_token);
        !mentions(design, expr).any(is_inner)
            && facts.effects_of(expr).is_pure()
            && self.stmts.iter().all(|&it| facts.is_invariant(expr, it))
            && !self.stmts.iter().flat_map(|&it| design.declared_by(it)).any(|var| {
                design
                    .subexprs(expr)
                    .filter_map(|it| design.as_var(it))
                    .any(|it| design[it].name == design[var].name)
            })
    }

    fn is_fixed_place(&self, element: ExprId) -> bool {
        let design = self.design;
        let parts = std::iter::successors(Some(design.facts().smallest_part(element)), |&it| {
            design.facts().whole_of(it)
        });
        parts.into_iter().all(|part| match design[part].kind {
            ExprKind::Index { index, .. } => self.is_fixed(index),
            _ => true,
        })
    }

    fn is_write(&self, place: ExprId) -> bool {
        self.design.facts().use_of(place) != Use::Read
    }

    /// The statements of the stretch that hold `place`, innermost first.
    fn around(&self, place: ExprId) -> impl Iterator<Item = StmtId> {
        let (design, own) = (self.design, self.design.stmt_of(place).into_iter());
        let all = own.flat_map(move |it| [it].into_iter().chain(design.ancestors(it)));
        all.take_while(move |&it| self.tokens.contains(design[it].tokens))
    }

    /// Whether a loop writes the element, or a later statement reads what was written.
    fn gains(&self, places: &[ExprId]) -> bool {
        let design = self.design;
        let is_read = |place: ExprId| {
            !design.parent_expr(place).is_some_and(
                |it| matches!(design[it].kind, ExprKind::Assign { target, .. } if target == place),
            )
        };
        places.iter().filter(|&&it| self.is_write(it)).any(|&write| {
            let end = design.stmt_of(write).map(|it| design[it].tokens.last);
            self.around(write).any(|it| design.as_loop(it).is_some() && !design.runs_once(it))
                || places.iter().any(|&it| is_read(it) && Some(design[it].tokens.first) > end)
        })
    }

    /// The tests of the loops around `place` under which it surely runs. The `others` must lie in those loops too.
    fn certainty(&self, editor: &mut Editor, place: ExprId, others: &[ExprId]) -> Option<Vec<Expr>> {
        let (design, mut tests) = (self.design, Vec::new());
        let mut users = std::iter::successors(design.parent_expr(place), |&it| design.parent_expr(it));
        let may_skip = |user: ExprId| match design[user].kind {
            ExprKind::Binary(op, first, _) => {
                op.is_logical() && !design[first].tokens.contains(design[place].tokens)
            }
            ExprKind::Conditional { condition, .. } => {
                !design[condition].tokens.contains(design[place].tokens)
            }
            _ => false,
        };
        (!users.any(may_skip)).then_some(())?;
        for stmt in self.around(place) {
            match design[stmt].kind {
                StmtKind::Loop(_) => {
                    let looped = Counting::of(design, stmt)?;
                    let is_known = |it| self.is_fixed(it) && is_harmless(design, it);
                    let holds = |it: &ExprId| design[looped.body].tokens.contains(design[*it].tokens);
                    let is_whole =
                        !design.jumps_out(looped.body) && holds(&place) && looped.compares_values(design);
                    (is_whole && is_known(looped.start) && is_known(looped.end)).then_some(())?;
                    let is_constant =
                        [looped.start, looped.end].iter().all(|&it| design.constant_integer(it).is_some());
                    if is_constant && design.facts().trip_count(stmt) > Some(0) {
                        editor
                            .assume(Assumption::HoldsInC(looped.first(design).lt(looped.past_last(design))));
                    } else {
                        others.iter().all(holds).then_some(())?;
                        tests.push(looped.first(design).lt(looped.past_last(design)));
                    }
                }
                StmtKind::Block(_) => {}
                _ if design.stmt_of(place) == Some(stmt) => {}
                _ => return None,
            }
        }
        Some(tests)
    }

    /// Puts a variable in the `places` of one part. Gives the code that loads it, and the code that stores it.
    fn replace(
        &self,
        rw: &mut Rewriter,
        editor: &mut Editor,
        buffer: VarId,
        places: &[ExprId],
    ) -> Option<(Code, Code)> {
        let (design, first) = (self.design, places[0]);
        let writes = Vec::from_iter(places.iter().copied().filter(|&it| self.is_write(it)));
        let touched = places.iter().find_map(|&it| self.certainty(editor, it, places))?;
        let written = writes.iter().find_map(|&it| self.certainty(editor, it, &writes));
        let mut name = |part: &str| {
            Expr::name(
                rw.name(design.unit.locate(design[first].tokens), &format!("{}_{part}", design[buffer].name)),
            )
        };
        let (value, element, ty) =
            (name("value"), Expr::of(design, first), design.types.name(design[first].ty));
        let assigns = |it: ExprId| {
            matches!(design[it].kind, ExprKind::Assign { target, value }
            if target == first && !places.iter().any(|&it| design[value].tokens.contains(design[it].tokens)))
        };
        let is_set_first =
            design.parent_expr(first).filter(|&it| assigns(it)).and_then(|it| design.as_statement(it));
        let load = Declaration::new(&ty, &value);
        let load = Code::from(match touched.is_empty() {
            _ if is_set_first == Some(self.stmts[0]) => load,
            true => load.init(&element),
            false => load.init(Expr::choose(Expr::all(touched), element.clone(), Expr::from(0).cast(&ty))),
        });
        places.iter().for_each(|&it| editor.replace(design[it].tokens, &value));
        editor.assume(Assumption::TypeOf(first));
        let store = element.assign(&value);
        Some(match written {
            _ if writes.is_empty() => (load, Code::default()),
            Some(tests) if tests.is_empty() => (load, store.into()),
            Some(tests) => (load, Code::when_briefly(Expr::all(tests), store)),
            None => {
                let is_changed = name("is_changed");
                for write in writes {
                    let stmt = design.as_statement(design.parent_expr(write)?)?;
                    design.loop_started_by(stmt).is_none().then_some(())?;
                    editor.insert_after(design, stmt, is_changed.clone().assign(Expr::name("true")));
                }
                let flag = Declaration::new("bool", &is_changed).init(Expr::name("false"));
                (load.then(flag), Code::when_briefly(is_changed, store))
            }
        })
    }
}
