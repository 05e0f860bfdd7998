//! Divides a kernel whose reads depend on its own writes into batches in which they do not.

use super::independence::{Independent, is_updated, pairs, proof};
use super::{buffers, kernels};
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::facts::{AccessId, Atom, Poly, Trace, project};
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::{Counting, least};
use crate::rules::loops::names::has_loose_directive;
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "batches",
    explanation: "\
Streams a buffer whose reads depend on earlier writes, one batch at a time, for `--target vitis-cpp`.

A reader process runs far ahead, so no read in a dataflow region may need a write of that region. But a region has
finished all its writes when it returns. So the kernel calls it once for each batch: a row that reads the row before,
one of several loops in turn, or a range of iterations whose length a test at run time decides. The hardware exists once.
Each call takes about 300 cycles, so a failed test is slow, and right all the same.

```c
for (int r = 0; r < rows; r++)
    for (int c = 0; c < cols; c++) y[r * pitch + c] *= a;
```

```cpp
const long r_batch = (long)pitch >= (long)cols ? 1L << 40 : 1;
for (long r_first = 0L; r_first < (long)rows; r_first += r_batch) {
    scale_region(y, a, rows, cols, pitch, y_written, r_batch, r_first);
}
```",
    apply: |rw| {
        for kernel in kernels(rw) {
            divide(rw, kernel);
        }
    },
};

/// The most loops around a batch.
pub const MOST_LOOPS: usize = 4;
/// The most inequalities in a test at run time.
const MOST_CONDITIONS: usize = 3;
/// A test must pass where all arguments have this value, or it would fail on usual inputs.
const USUAL_SIZE: i64 = 1024;

/// What happens in the body of the innermost loop that stays as it is.
enum Split {
    /// That body is a batch.
    None,
    /// All iterations of this loop are one batch if these values are not negative, and else each is one.
    Tested(Counting, Vec<Poly>),
    /// Each of these runs of statements is a batch.
    Phases(Vec<Vec<StmtId>>),
}

struct Division {
    loops: Vec<StmtId>,
    split: Split,
}

impl Division {
    /// What is not negative in a case where a read of `buffer` may need a write of its own batch, if there is one.
    fn conflict(&self, design: &Design, trace: &Trace, buffer: VarId) -> Option<Vec<Poly>> {
        let Some(all) = pairs(design, trace, buffer, false) else { return Some(Vec::new()) };
        let depth = self.loops.len();
        all.into_iter().find_map(|pair| match &self.split {
            Split::None => trace.may_follow(design, pair, depth, &[]),
            Split::Tested(_, conditions) => trace
                .may_follow(design, pair, depth, conditions)
                .or_else(|| trace.may_follow(design, pair, depth + 1, &[]).map(|_| Vec::new())),
            Split::Phases(phases) => {
                let [written, read] =
                    pair.map(|id| phases.iter().position(|it| holds(design, trace, it, id)));
                (written == read).then(|| trace.may_follow(design, pair, depth, &[])).flatten()
            }
        })
    }

    /// Adds to a test the conditions under which `buffer` has no conflict, if a few will do.
    fn test_for(&mut self, design: &Design, trace: &Trace, buffer: VarId) {
        let Split::Tested(looped, given) = &self.split else { return };
        let (looped, given) = (*looped, given.clone());
        let mut conditions = given.clone();
        while let Some(case) = self.conflict(design, trace, buffer) {
            match condition_against(design, &case).filter(|_| conditions.len() < MOST_CONDITIONS) {
                Some(condition) => conditions.push(condition),
                None => return self.split = Split::Tested(looped, given),
            }
            self.split = Split::Tested(looped, conditions.clone());
        }
        // A later condition may do the work of an earlier one.
        for at in (given.len()..conditions.len()).rev() {
            let condition = conditions.remove(at);
            self.split = Split::Tested(looped, conditions.clone());
            if self.conflict(design, trace, buffer).is_some() {
                conditions.insert(at, condition);
            }
        }
        self.split = Split::Tested(looped, conditions);
    }
}

fn holds(design: &Design, trace: &Trace, stmts: &[StmtId], id: AccessId) -> bool {
    let access = &trace.accesses[id];
    let place = trace.calls_to(access.frame).last().unwrap_or(access.expr);
    stmts.iter().any(|&it| design[it].tokens.contains(design[place].tokens))
}

/// A sum of arguments that is negative in `case`, and not on usual inputs.
fn condition_against(design: &Design, case: &[Poly]) -> Option<Poly> {
    let is_argument = |atoms: &[Atom]| {
        let is_narrow = |var: VarId| design.types.scalar(design[var].ty).is_some_and(|it| it.bits() <= 32);
        matches!(*atoms, [Atom::Argument(var)] if is_narrow(var) && !design.facts().is_changed(var))
    };
    let opposites = project(case, &is_argument)?.into_iter().map(|it| &(&it * -1) + -1);
    let is_moderate = |it: &Poly| it.terms().all(|(_, coefficient)| coefficient.abs() < 1 << 20);
    let usual = opposites.filter(is_moderate).filter_map(|it| Some((it.value(&|_| Some(USUAL_SIZE))?, it)));
    usual.filter(|(value, _)| *value >= 0).min().map(|(_, condition)| condition)
}

/// The ways to divide a kernel, those with the largest batches first.
fn divisions(design: &Design, kernel: FunctionId, updated: &[VarId]) -> Vec<Division> {
    let (facts, mut all, mut loops) = (design.facts(), Vec::new(), Vec::new());
    let is_work = |&stmt: &StmtId| {
        let effects = facts.effects(stmt);
        design.stmts_in(stmt).any(|it| facts.is_rolled(it))
            || updated.iter().any(|it| effects.reads.contains(it) || effects.writes.contains(it))
    };
    let mut block = design[kernel].body;
    while let Some(stmts) =
        block.take().map(|it| design.statements_of(it)).filter(|_| loops.len() < MOST_LOOPS)
    {
        match &stmts[stmts.iter().position(is_work).unwrap_or(stmts.len())..] {
            &[only] if facts.is_rolled(only) => {
                let Some(parts) = design.as_loop(only).filter(|it| !design.jumps_out(it.body)) else { break };
                let counting = Counting::over_range(design, only);
                all.extend(
                    counting
                        .map(|it| Division { loops: loops.clone(), split: Split::Tested(it, Vec::new()) }),
                );
                if facts.holds_rolled_loop(only)
                    && parts.form != LoopForm::Do
                    && design.unroll(only).is_none()
                {
                    loops.push(only);
                    all.push(Division { loops: loops.clone(), split: Split::None });
                    block = Some(parts.body);
                }
            }
            work => {
                let mut phases = Vec::from_iter(work.split_inclusive(is_work).map(Vec::from));
                if let Some(rest) = phases.pop_if(|last| !last.iter().any(is_work)) {
                    phases.last_mut().expect("the first statement is work").extend(rest);
                }
                if phases.len() > 1 && phases.iter().all(|it| is_closed(design, it)) {
                    all.push(Division { loops: loops.clone(), split: Split::Phases(phases) });
                }
            }
        }
    }
    all
}

/// Whether these statements can stand in a block of their own.
fn is_closed(design: &Design, stmts: &[StmtId]) -> bool {
    let tokens = Tokens::new(design[stmts[0]].tokens.first, design[stmts[stmts.len() - 1]].tokens.last);
    stmts.iter().all(|&stmt| {
        let is_own = |var| design.facts().uses(var).iter().all(|&it| tokens.contains(design[it].tokens));
        let is_type = matches!(design[stmt].kind, StmtKind::Declaration(id) if design[id].vars.is_empty());
        !is_type && !design.jumps_out(stmt) && design.declared_by(stmt).all(is_own)
    })
}

fn divide(rw: &mut Rewriter, kernel: FunctionId) -> Option<()> {
    let (design, trace) = (rw.design, rw.design.facts().trace(kernel));
    let has = |var, which| rw.independence(kernel, var, which).is_some();
    let is_divided = |var| (1..=MOST_LOOPS).any(|loops| has(var, Independent::ReadsInBatch(loops)));
    let updated = buffers(design, kernel).filter(|&it| is_updated(trace, it) && !has(it, Independent::Reads));
    let updated = Vec::from_iter(updated);
    let is_open = !updated.is_empty() && !updated.iter().copied().any(is_divided);
    (is_open && rw.may_restructure_as(&super::RULE, kernel)).then_some(())?;

    let mut best = None::<(Division, Vec<(VarId, Vec<Assumption>)>)>;
    for mut division in divisions(design, kernel, &updated) {
        updated.iter().for_each(|&var| division.test_for(design, trace, var));
        let is_needless = matches!(&division.split, Split::Tested(_, conditions) if conditions.is_empty());
        let proved = |&var: &VarId| {
            Some((var, proof(design, kernel, var, &|trace| division.conflict(design, trace, var).is_none())?))
        };
        let freed = Vec::from_iter(updated.iter().filter(|_| !is_needless).filter_map(proved));
        let is_all = freed.len() == updated.len();
        if freed.len() > best.as_ref().map_or(0, |(_, other)| other.len()) {
            best = Some((division, freed));
        }
        if is_all {
            break;
        }
    }
    let (Division { loops, split }, freed) = best?;

    let (mut editor, at) = (rw.editor(), rw.locate(design[freed[0].0].name_token));
    for &hint in loops.iter().flat_map(|&it| &design[it].annotations) {
        editor.remove_hint(design, hint);
    }
    let depth = loops.len() + usize::from(!matches!(split, Split::None));
    let how = match split {
        Split::None => "one iteration of its outer loop at a time",
        Split::Tested(looped, conditions) => {
            write_test(rw, &mut editor, looped, &conditions);
            "in one batch if its arguments pass a test, and else slowly, one iteration at a time"
        }
        Split::Phases(phases) => {
            write_phases(rw, &mut editor, &phases)?;
            "one loop at a time"
        }
    };
    editor.assume(Assumption::Choices(design[kernel].tokens));
    let message =
        format!("a read of `{}` may need an earlier write, so it is streamed {how}", design[freed[0].0].name);
    rw.restructure(kernel, Report::note(at, message), editor).then_some(())?;
    for (var, assumptions) in freed {
        rw.note_independent(kernel, var, Independent::ReadsInBatch(depth), assumptions);
    }
    Some(())
}

fn write_test(rw: &mut Rewriter, editor: &mut Editor, looped: Counting, conditions: &[Poly]) {
    let (design, counter) = (rw.design, &rw.design[looped.counter]);
    let at = rw.locate(design[looped.stmt].tokens.first);
    let [batch, first, end] =
        ["batch", "first", "end"].map(|it| Expr::name(rw.name(at, &format!("{}_{it}", counter.name))));
    // `high >= low`, with each term on the side where it is positive.
    let comparison = |value: &Poly| {
        let side = |sign: i64| {
            let terms = value.terms().filter(|it| it.1 * sign > 0).map(|(atoms, coefficient)| match *atoms {
                [Atom::Argument(var)] => Expr::name(&design[var].name).cast("long") * (coefficient * sign),
                _ => (coefficient * sign).into(),
            });
            terms.reduce(|sum, term| sum + term).unwrap_or(0.into())
        };
        side(1).ge(side(-1))
    };
    let size =
        Expr::choose(Expr::all(conditions.iter().map(comparison)), Expr::written("1L << 40"), 1.into());
    let (ty, past_last) = (design.types.name(counter.ty), looped.past_last(design));
    let mut copy = rw.editor();
    copy.replace(design[looped.start].outer_tokens(), &first);
    copy.replace(design[looped.condition].tokens, Expr::name(&counter.name).lt(&end));
    let last = Declaration::new(format!("const {ty}"), &end).init(least(
        design,
        first.clone() + &batch,
        past_last.clone(),
    ));
    let start = Declaration::new("long", &first).init(looped.first(design));
    let head = Code::for_head(start, first.clone().lt(past_last), first.update(BinaryOp::Add, &batch));
    let code = Code::comment("One batch if no iteration can read what another wrote, and else one for each.")
        .then(Declaration::new("const long", &batch).init(size))
        .then(Code::braced(head, Code::from(last).then(copy.statement(design, looped.stmt))));
    editor.replace_statement(
        design,
        looped.stmt,
        if design.is_in_block(looped.stmt) { code } else { Code::block(code) },
    );
    editor.assume(Assumption::TypeOfVar(looped.counter));
    if !copy.expansions().is_empty() {
        editor.expand(design[looped.stmt].tokens);
    }
}

fn write_phases(rw: &mut Rewriter, editor: &mut Editor, phases: &[Vec<StmtId>]) -> Option<()> {
    let (design, first) = (rw.design, phases[0][0]);
    let block = design[first].parent?;
    (!has_loose_directive(design, block, design[block].kind.children())).then_some(())?;
    let phase = rw.name(rw.locate(design[first].tokens.first), "phase");
    let arms = (0..).zip(phases).map(|(number, stmts): (i64, _)| {
        let code: Code = stmts.iter().map(|&it| editor.statement(design, it)).collect();
        Code::when(Expr::name(&phase).equals(number), code)
    });
    let code = Code::counting(&phase, 0, phases.len() as i64, arms.collect::<Code>());
    editor.replace_statement(design, first, code);
    phases.iter().flatten().skip(1).for_each(|&it| editor.remove_statement(design, it));
    Some(())
}
