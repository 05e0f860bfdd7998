//! Runs the port, and tells its failures from the limits of the check.

use super::expected::CONFIRMATIONS;
use super::intervals::Interval;
use super::run::Run;
use super::side::Side;
use super::trial::Trial;
use super::{Case, Expected, Reason};
use crate::interp::{Comparison, Fault, FaultKind};
use crate::ir::Site;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, Intrinsic, Space, StmtId, VarId};

/// A port that needs this many times the original's steps, and [`ENDLESS_STEPS`] more, never ends,
/// unless it can be seen to be on its way.
const ENDLESS_FACTOR: u64 = 500;
const ENDLESS_STEPS: u64 = 20_000_000;
const MOST_PORT_STEPS: u64 = 400_000_000;
/// The same on a launch file, for which no smaller input can stand in.
const MOST_LAUNCHED_STEPS: u64 = 20_000_000_000;
/// No buffer is this long, so a read from here on is the port's fault.
const BEYOND_ANY_BUFFER: i64 = 1 << 32;

/// Why a run of the port is no evidence.
enum Limit {
    /// The input is so large that it accounts for the work.
    Input,
    /// Nothing accounts for it, so it may hide a fault.
    Unexplained(&'static str),
}

const STILL_RUNNING: Limit = Limit::Unexplained("was still running long after the original had ended");

/// How many steps the port takes for each of the original's. With burst processes that can be hundreds.
#[derive(Default)]
pub(super) struct Pace {
    /// The most in a run that ended.
    pub slowest: u64,
    /// The most in a run that was cut short, with the doubt that it leaves unless the port is just that slow.
    unfinished: Option<(u64, Reason)>,
}

impl Pace {
    fn of(original: &Run, port: &Run) -> u64 {
        /// So that what a port does before its first loop does not count for much.
        const START_STEPS: u64 = 10_000;
        port.steps / (original.steps + START_STEPS)
    }

    pub fn add(&mut self, original: &Run, port: &Run) {
        if port.fault.is_none() && port.is_settled {
            self.slowest = self.slowest.max(Self::of(original, port));
        }
    }

    fn accounts_for(&self, pace: u64) -> bool {
        pace < 2 * self.slowest
    }

    fn is_known(&self, pace: u64) -> bool {
        self.accounts_for(pace) || self.unfinished.as_ref().is_some_and(|&(most, _)| pace <= most)
    }

    pub fn doubt(&self) -> Option<Reason> {
        self.unfinished.clone().filter(|&(pace, _)| !self.accounts_for(pace)).map(|(_, reason)| reason)
    }
}

impl Trial<'_> {
    /// None if the run came up against a limit of the check.
    pub fn run_port(&mut self, [case, ported]: [&Case; 2], original: &Run, lines: &[VarId]) -> Option<Run> {
        let (side, traits) = (self.pairing.port, &self.pairing.original.traits);
        // The original may shift a long register in one step where the port copies each element.
        let longest = traits.values().flat_map(|it| &it.lines).map(|line| line.shifts).max().unwrap_or(0);
        let endless = original.steps.saturating_mul(ENDLESS_FACTOR + longest).saturating_add(ENDLESS_STEPS);
        let is_decisive = endless <= MOST_PORT_STEPS;
        let steps = match is_decisive || self.is_on_launch_file {
            true => endless.min(MOST_LAUNCHED_STEPS),
            false => (original.steps * 64).min(MOST_PORT_STEPS),
        };
        let (may_go_on, mut earlier, mut is_stuck) = (is_decisive || self.doubts.is_empty(), None, false);
        let first =
            side.run_extending(&ported.with_steps(original.steps * 8 + 1_000_000), lines, &mut |seen| {
                earlier.is_none().then(|| earlier = Some(seen.to_vec()))?;
                is_stuck = seen.iter().any(|seen| never_meets_bound(side, seen) == Some(true));
                (may_go_on && !is_stuck).then_some(steps)
            });
        if is_stuck {
            return Some(first);
        }
        let is_behind = |run: &Run| {
            let (own, its) = (&original.results, &run.results);
            run.fault.is_none()
                && !run.is_settled
                && original.is_settled
                && (&own.buffers, &own.sinks) != (&its.buffers, &its.sinks)
        };
        let is_worth_it = earlier.is_none() && is_behind(&first) && may_go_on && steps > first.steps;
        let earlier = earlier.unwrap_or_else(|| first.comparisons.clone());
        let last = if is_worth_it { side.run_following(&ported.with_steps(steps), lines) } else { first };
        let Some(fault) = &last.fault else { return Some(last).filter(|it| is_decisive || !is_behind(it)) };
        let limit = match fault.kind {
            FaultKind::OutOfSteps { .. } => step_limit(side, ported, fault, [&earlier, &last.comparisons])
                .or((!is_decisive).then_some(STILL_RUNNING)),
            _ if fault.is_budget() => Some(Limit::Unexplained("needed more memory than a check has")),
            // A port that asserts something of its arguments is not wrong, but it takes fewer launches.
            FaultKind::Violation(_) if is_assertion(side, fault.site) => {
                Some(Limit::Unexplained("fails this assertion, where the original runs"))
            }
            _ => buffer_limit(ported, fault),
        };
        let pace = matches!(fault.kind, FaultKind::OutOfSteps { .. }).then(|| Pace::of(original, &last));
        match limit {
            None => return Some(last),
            Some(Limit::Input) => {}
            Some(Limit::Unexplained(_)) if pace.is_some_and(|pace| self.pace.is_known(pace)) => {}
            // An index or a bound that the original leaves unset can lead the port anywhere.
            Some(Limit::Unexplained(_))
                if self.doubts.is_empty()
                    && !Expected::new(original).vary(self.pairing.original, case, &[], CONFIRMATIONS) => {}
            Some(Limit::Unexplained(what)) => {
                let reason = Reason::new(format!("on some inputs the port {what}"))
                    .at(side.place(fault.site))
                    .advice("if those inputs cannot occur, bound them under `[arguments]` in a launch file");
                match pace {
                    Some(pace) => self.pace.unfinished = Some((pace, reason)),
                    None => self.doubt(reason),
                }
            }
        }
        None
    }
}

/// The largest count or index that the sizes in a case account for: the product of two of them.
fn accounted_for(case: &Case) -> f64 {
    (case.largest_size as f64).powi(2)
}

/// A generated buffer is as long as either side needs, but the check cannot hold any length.
fn buffer_limit(case: &Case, fault: &Fault) -> Option<Limit> {
    let FaultKind::OutOfBounds { space: Space::Global, writes: false, offset, length, size, .. } = fault.kind
    else {
        return None;
    };
    let limit = case.buffers.iter().filter_map(|data| Some(data.growth.as_ref()?.limit)).min()?;
    (limit as i64 - length as i64..BEYOND_ANY_BUFFER).contains(&offset).then(|| {
        let has_walked_there = size >= limit / 2;
        if has_walked_there && (offset as u64 / length.max(1)) as f64 <= accounted_for(case) {
            Limit::Input
        } else {
            Limit::Unexplained("read further into a buffer than a check can follow")
        }
    })
}

/// None if nothing suggests that the port would ever end. The comparisons are those of a run and of a longer one.
fn step_limit(
    side: &Side,
    case: &Case,
    fault: &Fault,
    [earlier, later]: [&[Comparison]; 2],
) -> Option<Limit> {
    // A counter that is on its way to a bound has never met it, and is nearer each time.
    let is_closing_in = |seen: &&Comparison| {
        seen.outcomes & Comparison::EQUAL == 0
            && seen.nearest == seen.last
            && earlier.iter().any(|before| before.site == seen.site && before.distance > seen.distance)
    };
    let nearest = later.iter().filter(is_closing_in).map(|seen| seen.distance).reduce(f64::min);
    match nearest {
        Some(distance) if distance <= accounted_for(case) => Some(Limit::Input),
        Some(_) => Some(STILL_RUNNING),
        None => side
            .stmt_of(fault.site)
            .is_some_and(|stmt| is_in_finite_loops(side, stmt))
            .then_some(STILL_RUNNING),
    }
}

/// Whether `seen` is the test of a loop with no other way out, and last held against a bound that the type of the
/// counter keeps it from.
fn never_meets_bound(side: &Side, seen: &Comparison) -> Option<bool> {
    let (design, facts, stmt) = (side.design, side.design.facts(), side.stmt_of(seen.site)?);
    let counted = facts.counted(stmt).filter(|it| Site::Expr(it.condition) == seen.site)?;
    let ExprKind::Binary(op @ (BinaryOp::Less | BinaryOp::LessEqual), left, bound) =
        design[counted.condition].kind
    else {
        return None;
    };
    let scalar = design
        .types
        .scalar(design[counted.counter].ty)
        .filter(|_| design.as_var(left) == Some(counted.counter))?;
    let is_one = match design[counted.step].kind {
        ExprKind::Update { op: BinaryOp::Add, value, .. } => {
            design.constant_integer(design.written_expr(value)) == Some(1)
        }
        ref other => matches!(other, ExprKind::Step { up: true, .. }),
    };
    // A negative counter is large to an unsigned test, and a `float` counts on in steps of more than one.
    let is_stuck = if scalar.is_float() { is_one } else { !scalar.is_signed() || seen.scalar.is_signed() };
    let last =
        super::run::operands(seen, seen.last)[1].as_f64() + f64::from(u8::from(op == BinaryOp::LessEqual));
    Some(
        is_stuck
            && last > Interval::of(scalar).high as f64
            && facts.is_invariant(bound, stmt)
            && !design.stmts_in(counted.body).any(|it| design.ends_loop(it, stmt)),
    )
}

/// Whether `stmt` is in a kernel's own loops, each of the form `i < n; i++` with both of one type.
fn is_in_finite_loops(side: &Side, stmt: StmtId) -> bool {
    let design = side.design;
    let is_finite = |outer: StmtId| {
        design.counted_loop(outer).is_some_and(|counted| {
            let is_counter = |it: ExprId| matches!(design[it].kind, ExprKind::Var(var) if var == counted.counter);
            matches!(design[counted.step].kind, ExprKind::Step { up: true, .. })
                && matches!(design[counted.condition].kind, ExprKind::Binary(BinaryOp::Less, it, _) if is_counter(it))
        })
    };
    let around = std::iter::once(stmt).chain(design.ancestors(stmt));
    let loops: Vec<_> = around.filter(|&outer| design.as_loop(outer).is_some()).collect();
    design[design[stmt].function].is_kernel && !loops.is_empty() && loops.into_iter().all(is_finite)
}

fn is_assertion(side: &Side, site: Site) -> bool {
    let mut roots = side.stmt_of(site).into_iter().flat_map(|stmt| side.design.own_exprs(stmt));
    roots.any(|root| matches!(side.design.as_builtin(root), Some((Builtin::Intrinsic(Intrinsic::Assert), _))))
}
