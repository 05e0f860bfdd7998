//! Where the delay lines are served, and how many iterations lie between a write and its read.

use super::Obstacle;
use super::gaps::{LEAST_DEPTH, Layout};
use super::nest::{Nest, Rows};
use super::positions::Positions;
use crate::dialect::{Design, Hint, Unroll};
use crate::edit::statements::plain_statement;
use crate::edit::{Assumption, Expr};
use crate::sema::{ExprId, StmtId, StmtKind, VarId};

/// A longer distance helps no pipeline, and would keep the user from making the array shorter.
const LONGEST_CLAIM: i64 = 256;

/// A shift or a fill, as the function that declares the array sees it.
#[derive(Clone, Debug)]
pub struct Anchored {
    pub nest: Nest,
    /// The statement after which the delay lines follow suit: the nest, or the call that runs it.
    pub anchor: StmtId,
    /// The innermost rolled loop around it that the array lives through.
    pub repeater: Option<StmtId>,
}

impl Anchored {
    /// Whether `stmt` runs in the same loop as this shift.
    pub fn repeats_in(&self, design: &Design, stmt: StmtId) -> bool {
        self.repeater.is_some_and(|repeater| design[repeater].tokens.contains(design[stmt].tokens))
    }
}

/// The loops around `stmt` that the array lives through, innermost first.
pub fn loops_around(design: &Design, stmt: StmtId, array: VarId) -> impl Iterator<Item = StmtId> {
    let outlives = move |&outer: &StmtId| !design[outer].tokens.contains(design[array].name_token);
    design
        .ancestors(stmt)
        .take_while(outlives)
        .filter(|&it| design.as_loop(it).is_some() && !design.runs_once(it))
}

pub fn anchor_all(design: &Design, nests: Vec<Nest>) -> Result<Vec<Anchored>, Obstacle> {
    let mut all: Vec<Anchored> = Vec::new();
    for nest in nests {
        let refuse = |why: &str| Obstacle::at(design[nest.top].tokens, why);
        let in_macro = || refuse("a macro holds this loop together with other code");
        let mut anchor = plain_statement(design, nest.top).ok_or_else(in_macro)?;
        for &call in &nest.calls {
            let is_whole = nest.conditions.is_empty() && nest.rows.iter().all(|rows| *rows == Rows::All);
            let caller =
                statement_of_call(design, call).filter(|_| is_whole && always_runs_once(design, anchor));
            anchor = caller
                .ok_or_else(|| refuse("a helper function shifts it, but not exactly once in each call"))?;
        }
        let is_taken =
            all.iter().any(|it| (it.anchor, it.nest.array) == (anchor, nest.array) && !nest.calls.is_empty());
        if is_taken || design.loop_started_by(anchor).is_some() {
            return Err(Obstacle::at(
                design[anchor].tokens,
                "no statement can follow each shift that this makes",
            ));
        }
        let anchor = plain_statement(design, anchor).ok_or_else(in_macro)?;
        let repeater = loops_around(design, anchor, nest.array).find(|&it| !design.facts().is_unrolled(it));
        all.push(Anchored { nest, anchor, repeater });
    }
    Ok(all)
}

/// Whether each call of its function runs `stmt` once.
fn always_runs_once(design: &Design, stmt: StmtId) -> bool {
    let is_plain =
        |outer: StmtId| matches!(design[outer].kind, StmtKind::Block(_)) || design.runs_once(outer);
    let mut earlier = design[design[stmt].function].body.into_iter().flat_map(|body| design.stmts_in(body));
    let may_skip = |other: StmtId| match design[other].kind {
        StmtKind::Return(_) => true,
        StmtKind::Break | StmtKind::Continue => design.ancestors(stmt).any(|outer| design.runs_once(outer)),
        _ => false,
    };
    design.ancestors(stmt).all(is_plain)
        && !earlier.any(|it| design[it].tokens.last < design[stmt].tokens.first && may_skip(it))
}

/// The simple statement that makes `call` whenever it runs.
fn statement_of_call(design: &Design, call: ExprId) -> Option<StmtId> {
    let is_simple = |&stmt: &StmtId| {
        matches!(design[stmt].kind, StmtKind::Expr(_) | StmtKind::Declaration(_) | StmtKind::Return(_))
    };
    design.stmt_of(call).filter(is_simple).filter(|_| !design.may_be_skipped(call))
}

/// No two iterations of a loop that touch the same word of a delay line are closer than `distance`.
#[derive(Clone, Debug)]
pub struct Claim {
    pub array: VarId,
    pub repeater: StmtId,
    /// As the port numbers it.
    pub line: usize,
    pub distance: i64,
}

/// The claims that are true of the loops that shift. `at_run_time` are the statements that may touch any word.
pub fn claims(
    positions: &mut Positions,
    layout: &Layout,
    shifts: &[Anchored],
    at_run_time: &[StmtId],
) -> Vec<Claim> {
    let design = positions.design;
    let mut repeaters: Vec<_> =
        shifts.iter().filter_map(|anchored| Some((anchored.nest.array, anchored.repeater?))).collect();
    repeaters.sort();
    repeaters.dedup();
    let mut claims = Vec::new();
    for (array, repeater) in repeaters {
        let is_inside = |stmt: StmtId| design[repeater].tokens.contains(design[stmt].tokens);
        let all: Vec<_> = shifts
            .iter()
            .filter(|anchored| anchored.nest.array == array && is_inside(anchored.anchor))
            .collect();
        let Some(pace) = shifts_per_iteration(positions, repeater, &all)
            .filter(|_| !at_run_time.iter().any(|&it| is_inside(it)))
        else {
            continue;
        };
        for (line, gap) in layout.lines() {
            let depth = if layout.is_skewed() { LEAST_DEPTH } else { layout.axis.depth(gap) };
            let distance = (depth / pace).min(LONGEST_CLAIM);
            if distance > 1 {
                positions
                    .conditions
                    .at_most(&(&layout.axis.stride * (distance * pace)), &layout.axis.widest(gap));
                claims.push(Claim { array, repeater, line, distance });
            }
        }
    }
    for (_, gap) in layout
        .lines()
        .filter(|&(line, _)| !claims.iter().any(|it| it.line == line && it.distance >= LEAST_DEPTH))
    {
        positions.conditions.at_most(&(&layout.axis.stride * LEAST_DEPTH), &layout.axis.widest(gap));
    }
    claims
}

/// How often one iteration can shift the same row, at most.
fn shifts_per_iteration(positions: &mut Positions, repeater: StmtId, all: &[&Anchored]) -> Option<i64> {
    let design = positions.design;
    let mut by_rows: Vec<(&[Rows], i64)> = Vec::new();
    for anchored in all {
        (anchored.repeater == Some(repeater)).then_some(())?;
        let mut copies = 1i64;
        for outer in
            loops_around(design, anchored.anchor, anchored.nest.array).take_while(|&it| it != repeater)
        {
            let counter = Expr::name(&design[design.facts().counted(outer)?.counter].name);
            if !anchored.nest.rows.iter().any(|rows| matches!(rows, Rows::One(index, _) if *index == counter))
            {
                let context = positions.declaring(anchored.nest.array);
                let trips = positions.trips(context, context.trace.loop_at(context.frame, outer)?)?;
                copies = copies.checked_mul(positions.conditions.fix(&trips))?;
            }
        }
        by_rows.push((&anchored.nest.rows, copies));
    }
    let meeting = |rows: &[Rows]| {
        by_rows
            .iter()
            .filter(|(other, _)| !Rows::are_apart(rows, other))
            .fold(0i64, |sum, it| sum.saturating_add(it.1))
    };
    let factor = match design
        .hints(&design[repeater].annotations)
        .find(|(_, hint)| matches!(hint, Hint::Unroll(Unroll::By(_))))
    {
        Some((annotation, _)) => {
            let factor = design[annotation].arguments[0].value?;
            positions.conditions.more.push(Assumption::Value(factor));
            design.constant_integer(factor)?
        }
        None => 1,
    };
    by_rows.iter().map(|(rows, _)| meeting(rows)).max()?.checked_mul(factor).filter(|&pace| pace > 0)
}
