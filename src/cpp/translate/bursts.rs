//! The `m_axi` ports of a kernel, and which of its accesses can burst.

use rustc_hash::FxHashSet;

use super::Translation;
use crate::cpp::explanations::PORTS;
use crate::dialect::Hint;
use crate::finding::Fidelity;
use crate::limits::deep;
use crate::rules::hints::memory_named;
use crate::sema::*;

/// Beats in a burst. Vitis's default of 16 leaves much of a DDR page unused.
const BURST_LENGTH: u32 = 64;
const LONGEST_BURST: u32 = 256;

/// What moves from one access to the next.
#[derive(Clone, Copy)]
enum Counter {
    Loop(VarId),
    WorkItem,
}

impl Translation<'_> {
    /// The interface pragma of each pointer to global memory.
    pub(super) fn memory_ports(&mut self, kernel: FunctionId, name: &str, is_ndrange: bool) -> Vec<String> {
        let design = self.design;
        let is_global = |var: &VarId| {
            matches!(
                design.types[design[*var].ty],
                Type::Pointer { space: Space::Global | Space::Constant, .. }
            )
        };
        let (mut pragmas, mut bundles) = (Vec::new(), Vec::<FxHashSet<Option<StmtId>>>::new());
        for var in design[kernel].parameters.iter().copied().filter(is_global) {
            let (uses, port) = (self.hardware.uses(var), &design[var].name);
            // Accesses compete if one loop nest holds them. A pointer that is handed on may be used in any.
            let nest = |&used: &ExprId| {
                let stmt = design.stmt_of(used).filter(|_| !is_ndrange && self.access(used).is_some())?;
                Some(
                    design
                        .ancestors(stmt)
                        .filter(|&outer| design.as_loop(outer).is_some())
                        .last()
                        .unwrap_or(stmt),
                )
            };
            let nests: FxHashSet<_> = uses.iter().map(nest).collect();
            let is_free = |taken: &FxHashSet<_>| {
                taken.is_disjoint(&nests) && !taken.contains(&None) && !nests.contains(&None)
            };
            let bundle = bundles.iter().position(is_free).unwrap_or(bundles.len());
            bundles.resize_with(bundles.len().max(bundle + 1), Default::default);
            bundles[bundle].extend(nests);
            let options = self.burst_options(var);
            pragmas.push(format!("interface m_axi port={port} offset=slave bundle=gmem{bundle} {options}"));
            self.report(
                &PORTS,
                design[var].name_token,
                Fidelity::Approximate,
                format!("`{port}` is an `m_axi` port on bundle `gmem{bundle}`"),
            );
            uses.iter().for_each(|&used| self.report_burst(var, used, is_ndrange));
            for (_, hint) in design.hints(&design[var].annotations) {
                let Hint::BufferLocation(memory) = hint else { continue };
                let Some(bank) = memory_named(&memory) else {
                    let message = format!(
                        "`buffer_location` was dropped: no Vitis platform is known to have a \"{memory}\""
                    );
                    self.report(&PORTS, design[var].name_token, Fidelity::Dropped, message);
                    continue;
                };
                self.link.push(format!("sp={name}_1.{port}:{bank}"));
                let message = format!("`buffer_location(\"{memory}\")` became a link setting for `{bank}`");
                self.warn(&PORTS, design[var].name_token, message, "see that your platform has this memory");
            }
        }
        pragmas
    }

    /// Intel's load-store built-ins say how a pointer is best read and written.
    fn burst_options(&mut self, var: VarId) -> String {
        let design = self.design;
        let (mut read, mut write, mut outstanding) = (BURST_LENGTH, BURST_LENGTH, "");
        for &used in self.hardware.uses(var) {
            let mut around = std::iter::successors(Some(used), |&inner| design.parent_expr(inner));
            let unit = |expr| {
                design.as_builtin(expr).filter(|(_, arguments)| {
                    arguments.first().is_some_and(|&it| design.root_var(it) == Some(var))
                })
            };
            let Some((builtin, _)) = around.find_map(unit) else { continue };
            match builtin {
                Builtin::Load(Lsu::Pipelined) => (read, outstanding) = (2, " num_read_outstanding=32"),
                Builtin::Load(Lsu::Prefetching) => read = LONGEST_BURST,
                Builtin::Store(Lsu::Pipelined) => write = 2,
                Builtin::Load(_) | Builtin::Store(_) => {}
                _ => continue,
            }
            let message = format!(
                "this load-store built-in became a plain access, and sets the burst length of `{}`",
                design[var].name
            );
            self.report(&PORTS, design[used].tokens, Fidelity::Approximate, message);
        }
        format!("max_read_burst_length={read} max_write_burst_length={write}{outstanding}")
    }

    /// The index at which a use of a pointer reads or writes, or None inside if it is `*p`.
    fn access(&self, used: ExprId) -> Option<Option<ExprId>> {
        let design = self.design;
        let user = design.parent_expr(used)?;
        let is_accessed = |expr: ExprId| match design.parent_expr(expr).map(|outer| &design[outer].kind) {
            Some(ExprKind::Builtin { builtin, .. }) => {
                matches!(builtin, Builtin::Load(_) | Builtin::Store(_))
            }
            kind => matches!(kind, Some(ExprKind::Deref(_))),
        };
        match design[user].kind {
            ExprKind::Index { index, .. } => {
                let address = design
                    .parent_expr(user)
                    .filter(|&outer| matches!(design[outer].kind, ExprKind::AddressOf(_)));
                address.is_none_or(is_accessed).then_some(Some(index))
            }
            ExprKind::Offset { index, backwards: false, .. } if is_accessed(user) => Some(Some(index)),
            _ => is_accessed(used).then_some(None),
        }
    }

    fn report_burst(&mut self, var: VarId, used: ExprId, is_ndrange: bool) {
        let design = self.design;
        let Some(stmt) = design.stmt_of(used) else { return };
        let name = &design[var].name;
        let message = match self.burst_obstacle(var, used, stmt, is_ndrange) {
            None => format!("this access to `{name}` can burst"),
            Some(obstacle) => format!("this access to `{name}` is not known to burst: {obstacle}"),
        };
        let report = crate::rules::engine::Report::new(
            design.unit.locate(design[used].tokens),
            Fidelity::Exact,
            message,
        );
        self.reports.push((&PORTS, crate::rules::engine::Report { fidelity: None, ..report }));
    }

    fn burst_obstacle(&self, var: VarId, used: ExprId, stmt: StmtId, is_ndrange: bool) -> Option<String> {
        let design = self.design;
        let Some(index) = self.access(used) else {
            return Some("the pointer is handed on, and hlsport does not follow it".into());
        };
        let is_rolled =
            |outer: &StmtId| design.as_loop(*outer).is_some() && !self.hardware.is_unrolled(*outer);
        let inside: Vec<_> = design.ancestors(stmt).take_while(|outer| !is_rolled(outer)).collect();
        let mut users = std::iter::successors(Some(used), |&inner| design.parent_expr(inner));
        let is_guarded = inside
            .iter()
            .any(|&outer| matches!(design[outer].kind, StmtKind::If { .. } | StmtKind::Switch { .. }))
            || users.any(|user| matches!(design[user].kind, ExprKind::Conditional { .. }));
        if design[var].is_volatile {
            return Some("the pointer is `volatile`".into());
        } else if is_guarded {
            return Some("it is conditional; test the bounds once, outside the loop".into());
        }
        let (counter, step) =
            match design.ancestors(stmt).find(is_rolled).map(|outer| design.counted_loop(outer)) {
                Some(Some(counted)) => (
                    Counter::Loop(counted.counter),
                    match design[counted.step].kind {
                        ExprKind::Step { up, .. } => Some(if up { 1 } else { -1 }),
                        ExprKind::Update { op: BinaryOp::Add, value, .. } => design.constant_integer(value),
                        _ => None,
                    },
                ),
                Some(None) => return Some("its loop is not a counted `for`".into()),
                None if is_ndrange => (Counter::WorkItem, Some(1)),
                None => return Some("it is not in a loop".into()),
            };
        // Unrolled loops inside may fill the gap from one iteration to the next.
        let unrolled = inside.iter().filter_map(|&outer| design.counted_loop(outer));
        let adjacent = unrolled.filter(|inner| {
            index
                .and_then(|index| self.slope(index, Counter::Loop(inner.counter), 0))
                .is_some_and(|slope| slope != 0)
        });
        let width: i64 = adjacent
            .filter_map(|inner| inner.values(design, 1 << 10, &|_| None))
            .map(|all| all.len() as i64)
            .product();
        match index
            .map_or(Some(0), |index| self.slope(index, counter, 0))
            .zip(step)
            .and_then(|(slope, step)| slope.checked_mul(step))
        {
            Some(stride) if stride == width => None,
            Some(0) => Some("its address is the same in each iteration".into()),
            Some(stride) => Some(format!("its address moves by {stride} elements in each iteration")),
            None => Some("its address does not rise by a fixed step".into()),
        }
    }

    /// How much an index grows when the counter grows by one.
    fn slope(&self, expr: ExprId, counter: Counter, definitions: u32) -> Option<i64> {
        let design = self.design;
        let of = |operand| deep(|| self.slope(operand, counter, definitions));
        match (&design[expr].kind, counter) {
            (&ExprKind::Var(var), Counter::Loop(own)) if var == own => Some(1),
            (&ExprKind::Var(var), _) => {
                let assigns = |&used: &ExprId| {
                    design.parent_expr(used).filter(|&user| design[user].kind.target() == Some(used))
                };
                let mut assignments = self.hardware.uses(var).iter().filter_map(assigns).peekable();
                let is_outside = |user: ExprId| match counter {
                    Counter::Loop(own) => {
                        !self
                            .hardware
                            .uses(own)
                            .first()
                            .zip(self.hardware.uses(own).last())
                            .is_some_and(|(&first, &last)| (first..=last).contains(&user))
                            || design.stmt_of(user).is_some_and(|stmt| design.counted_loop(stmt).is_some())
                    }
                    Counter::WorkItem => {
                        design.stmt_of(user).is_some_and(|stmt| design.counted_loop(stmt).is_some())
                    }
                };
                match design[var].init {
                    Some(init) if assignments.peek().is_none() => {
                        (definitions < 8).then(|| self.slope(init, counter, definitions + 1))?
                    }
                    _ => assignments.all(is_outside).then_some(0),
                }
            }
            (
                ExprKind::Builtin {
                    builtin: Builtin::WorkItem(WorkItemQuery::GlobalId | WorkItemQuery::LocalId),
                    arguments,
                },
                Counter::WorkItem,
            ) => Some((design.constant_integer(arguments[0])? == 0).into()),
            (&ExprKind::Convert { operand, .. }, _) => of(operand),
            (&ExprKind::Binary(BinaryOp::Add, a, b), _) => of(a)?.checked_add(of(b)?),
            (&ExprKind::Binary(BinaryOp::Subtract, a, b), _) => of(a)?.checked_sub(of(b)?),
            (&ExprKind::Binary(BinaryOp::Multiply, a, b), _) => match (of(a)?, of(b)?) {
                (0, 0) => Some(0),
                (slope, 0) => slope.checked_mul(design.constant_integer(b)?),
                (0, slope) => slope.checked_mul(design.constant_integer(a)?),
                _ => None,
            },
            (other, _) => other.operands().all(|operand| of(operand) == Some(0)).then_some(0),
        }
    }
}
