//! Writes out the iterations of a loop with constant bounds, as synthesis does. Indexes and
//! conditions that are made of its counter then fold.

use super::op::LoopEvent;
use super::*;
use crate::dialect::Unroll;
use crate::dialect::hls::Pragma;
use crate::sema::{CountedLoop, Loop, LoopForm};

/// Iterations of a loop that asks to be unrolled, and of one that does not.
const MOST_ASKED: usize = 512;
pub(super) const MOST_UNASKED: usize = 16;
/// The same for any loop, where a proof needs it written out.
const MOST_IN_PROOFS: usize = 64;
/// Statements that one loop may grow to, and the size of a kernel in which no more loops are unrolled.
const LOOP_STATEMENTS: usize = 6_000;
const KERNEL_STATEMENTS: usize = 30_000;
/// Instructions that a loop which does not ask for it may grow to. More would cost more to compile than they save.
const UNASKED_INSTRUCTIONS: usize = 400;

impl Lowering<'_, '_> {
    /// Lowers the first iterations of a loop whose head has been entered, and tells whether those
    /// were all. If not, the counter is ready for the next test.
    pub(super) fn unroll(&mut self, stmt: StmtId, parts: Loop, exit: Label) -> bool {
        let Some((counter, values)) = self.counter_values(stmt) else {
            return self.test_at_head(stmt, parts, exit);
        };
        let Some(Lvalue::Registers(variable)) = self.places.get(&counter).cloned() else { return false };
        let (is_own, before) = (self.declares_counter(stmt), self.statements);
        let is_needed = self.shared.probes.for_proof || self.design.unroll(stmt) == Some(Unroll::Full);
        let start = self.code.instructions.len();
        for (done, &value) in (1..).zip(&values) {
            let value = self.code.constant(value as u64);
            self.places.insert(counter, Lvalue::Registers(vec![value]));
            if !is_own {
                self.code.assign(&variable, &[value]);
            }
            self.probe_loop(stmt, LoopEvent::Iteration);
            self.iteration(stmt, parts, exit);
            self.places.insert(counter, Lvalue::Registers(variable.clone()));
            let is_last = done == values.len();
            // The first iteration tells how large the others will be.
            let is_too_long = done == 1 && (self.statements - before) * values.len() > LOOP_STATEMENTS;
            let instructions = self.code.instructions.len().saturating_sub(start) * values.len() / done;
            let is_too_large =
                !self.starts_processes && (is_too_long || !is_needed && instructions > UNASKED_INSTRUCTIONS);
            if is_last && !is_own || is_too_large && !is_last {
                self.code.assign(&variable, &[value]);
                parts.step.into_iter().for_each(|step| _ = self.value(step));
                return is_last;
            }
        }
        true
    }

    fn is_kept_size_loop(&self, stmt: StmtId) -> bool {
        let design = self.design;
        let counts_sizes =
            |it: CountedLoop| design.types.scalar(design[it.counter].ty) == Some(Scalar::ULong);
        self.shared.probes.keeps_size_loops && design.counted_loop(stmt).is_some_and(counts_sizes)
    }

    /// Lowers the whole loop with one test, if the probes ask for that, and tells whether they do.
    fn test_at_head(&mut self, stmt: StmtId, parts: Loop, exit: Label) -> bool {
        let is_asked = self.shared.probes.tests_at_head
            && parts.form != LoopForm::Do
            && self.code.is_reachable()
            && self.passes_per_test(stmt).is_none()
            && !self.is_kept_size_loop(stmt);
        if is_asked {
            let head = self.code.label();
            self.starts_processes = false;
            self.code.place_for_later_jumps(head);
            parts.condition.into_iter().for_each(|condition| self.branch(condition, false, exit));
            self.iteration(stmt, parts, exit);
            parts.step.into_iter().for_each(|step| _ = self.value(step));
            self.code.jump(head);
        }
        is_asked
    }

    /// How many passes a loop makes from one test of its condition to the next, if that is more than one.
    /// Vitis keeps the tests of a loop whose bounds it knows.
    pub(super) fn passes_per_test(&self, stmt: StmtId) -> Option<u64> {
        let factor =
            self.design.hls_pragmas(&self.design[stmt].annotations).find_map(|pragma| match pragma {
                Pragma::Unroll { factor: Unroll::By(factor), skip_exit_check: true } => factor.value,
                _ => None,
            });
        let is_known = || self.design.counted_loop(stmt).and_then(|counted| self.trips(&counted)).is_some();
        factor
            .filter(|&factor| factor > 1 && !self.shared.is_opencl && !is_known())
            .map(|factor| factor as u64)
    }

    fn counter_values(&self, stmt: StmtId) -> Option<(VarId, Vec<i64>)> {
        let (design, probes) = (self.design, self.shared.probes);
        let has_room = self.statements < KERNEL_STATEMENTS && !self.shared.usage.holds_label.contains(&stmt);
        let most = match design.unroll(stmt) {
            Some(Unroll::Full) if self.starts_processes => MOST_ASKED,
            _ if probes.for_proof && design.is_library(design[stmt].function) => MOST_UNASKED,
            _ if probes.keeps_loops || !has_room || self.is_kept_size_loop(stmt) => return None,
            _ if probes.for_proof => MOST_IN_PROOFS,
            Some(Unroll::Full) => MOST_ASKED,
            // The runs of a check are mostly too short to pay for more code.
            _ if probes.coverage || probes.loops => 1,
            _ => MOST_UNASKED,
        };
        let counted = self.plain_loop(stmt, true)?;
        Some((counted.counter, counted.values(design, most, &|expr| self.known(expr, &[]))?))
    }
}
