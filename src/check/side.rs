//! One of the two programs, compiled so that its runs tell what they reached.

use std::cell::Cell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::Influences;
use super::{Case, Reason};
use crate::arena::Arena;
use crate::dialect::{Design, Language};
use crate::ir::{self, ChannelId, Instruction, Kernel, KernelId, Module, Op, Probes, Reg, Site, pointer};
use crate::sema::{Builtin, ExprKind, Space, StmtId, StmtKind, VarId, WorkItemQuery};
use crate::source::{Diagnostic, Place};

/// A shift register that takes fewer shifts to fill is filled by any run.
const LONG_LINE: u64 = 8;
/// The sizes that every search tries fill a shorter one twice.
const LONG_SLOW_LINE: u64 = 128;

/// The way out for C++ that a compiler takes and hlsport does not.
pub(crate) const BEYOND_THE_READER: &str =
    "C++ that hlsport does not read can be tested with `make csim`, on the test bench of a checked port";

/// The advice for a program that does not compile. It names the macros that seem to be missing.
pub(crate) fn build_flags(design: &Design) -> String {
    const MOST_NAMED: usize = 8;
    let undeclared = design
        .errors
        .iter()
        .filter_map(|it| it.message.split_once("` is not declared")?.0.rsplit('`').next());
    let macros: BTreeSet<_> = undeclared.filter(|name| !name.contains(char::is_lowercase)).collect();
    let flags: Vec<_> = macros.into_iter().take(MOST_NAMED).map(|name| format!("-D {name}=VALUE")).collect();
    match flags.is_empty() {
        true => "give the `-D` and `-I` flags that it is built with".into(),
        false => format!("give the flags that it is built with; it seems to need `{}`", flags.join(" ")),
    }
}

pub(super) struct Side<'a> {
    pub design: &'a Design,
    /// With probes for coverage and comparisons.
    pub module: Module,
    pub probes: Probes,
    pub traits: Arena<KernelId, KernelTraits>,
    /// The counters of each live site.
    pub counters: FxHashMap<Site, Vec<usize>>,
    /// Steps, and their equivalent in other work, of all runs so far.
    pub work: Cell<u64>,
    /// Bytes of its statics that the other side has changed, so that a run must read them.
    pub changed_table_bytes: BTreeSet<(usize, u64)>,
    influences: Influences<'a>,
}

/// What the code of a kernel shows without running it.
pub(super) struct KernelTraits {
    /// Whether it never ends, by restarting or by a loop with no way out.
    pub is_endless: bool,
    /// Whether it makes non-blocking channel calls, so that timing can show in its results.
    pub polls: bool,
    /// Whether it has any code that could leave a result.
    pub has_effects: bool,
    /// Whether it has atomics, fences or volatile accesses, with which work-items can wait for each other.
    pub orders_accesses: bool,
    /// For each axis, whether it asks for a number that differs from group to group.
    pub tells_groups_apart: [bool; 3],
    /// In order.
    pub counters: Vec<usize>,
    pub lines: Vec<Line>,
}

/// A long shift register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub var: VarId,
    /// The loop that shifts it.
    pub stmt: StmtId,
    /// The shifts that take an element from one end to the other.
    pub shifts: u64,
}

impl<'a> Side<'a> {
    pub fn new(design: &'a Design) -> Result<Self, Diagnostic> {
        Self::with_probes(design, Probes::default())
    }

    pub fn with_probes(design: &'a Design, more: Probes) -> Result<Self, Diagnostic> {
        let probes = Probes { coverage: true, comparisons: true, wild_conversions: true, ..more };
        let module = ir::lower(design, probes)?;
        let mut counters: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (counter, sites) in module.counters.iter().enumerate() {
            sites.iter().for_each(|&site| counters.entry(site).or_default().push(counter));
        }
        let traits =
            module.kernels.values().map(|kernel| KernelTraits::of(design, &module, kernel)).collect();
        Ok(Self {
            design,
            module,
            probes,
            traits,
            counters,
            work: Cell::new(0),
            changed_table_bytes: BTreeSet::new(),
            influences: Influences::of(design),
        })
    }

    /// The same, with the reason why `design` cannot be run. `role` says which side it is.
    pub fn named(design: &'a Design, role: &str, more: Probes) -> Result<Self, Box<Reason>> {
        Self::with_probes(design, more).map_err(|Diagnostic { message, place, help, .. }| {
            let (verb, advice) = match design.language {
                _ if design.errors.is_empty() => ("cannot be run", help),
                Language::OpenCl => ("does not compile", Some(build_flags(design))),
                _ => ("cannot be read", Some(format!("{}; {BEYOND_THE_READER}", build_flags(design)))),
            };
            let message = format!("the {role} {verb}: {message}");
            Box::new(Reason { message, place: place.map(|place| *place), advice })
        })
    }

    pub fn is_cpp(&self) -> bool {
        self.design.is_cpp()
    }

    pub fn influences(&self) -> &Influences<'a> {
        &self.influences
    }

    /// Whether it has variables that keep their values between launches.
    pub fn has_static_variables(&self) -> bool {
        self.module.statics.iter().any(|object| object.space != Space::Constant)
    }

    /// Whether a launch of these kernels can leave anything on the device for the next.
    pub fn keeps_state(&self, kernels: &[KernelId]) -> bool {
        self.has_static_variables() || kernels.iter().any(|&id| self.module.kernels[id].uses_channels())
    }

    /// Whether a kernel that `case` launches polls, so that timing can show in its results.
    pub fn polls_in(&self, case: &Case) -> bool {
        case.launches.iter().any(|launch| self.traits[launch.kernel].polls)
    }

    /// The channels that these kernels read, and those that they write.
    pub fn channel_ends(&self, kernels: impl Iterator<Item = KernelId>) -> [BTreeSet<ChannelId>; 2] {
        let [mut read, mut written] = [BTreeSet::new(), BTreeSet::new()];
        for kernel in kernels.map(|id| &self.module.kernels[id]) {
            read.extend(&kernel.reads);
            written.extend(&kernel.writes);
        }
        [read, written]
    }

    pub fn spend(&self, work: u64) {
        self.work.set(self.work.get() + work);
    }

    pub fn place(&self, site: Site) -> Place {
        self.design.unit.place(site.tokens(self.design))
    }

    pub fn kernel_place(&self, kernel: KernelId) -> Place {
        self.design.unit.place(self.design[self.module.kernels[kernel].function].name_token)
    }

    pub fn channel_place(&self, channel: ChannelId) -> Place {
        self.design.unit.place(self.design[self.module.channels[channel].var].name_token)
    }

    pub fn stmt_of(&self, site: Site) -> Option<StmtId> {
        stmt_of(self.design, site)
    }

    /// Whether an input can make a shift register shift more often.
    pub fn can_lengthen(&self, line: &Line) -> bool {
        self.influences().has_input_in_loops_around(line.stmt)
    }

    /// The long shift registers that run element by element, since the interpreter does not know their loops.
    pub fn slow_lines(&self) -> Vec<Line> {
        let is_fast = |var| self.traits.values().flat_map(|traits| &traits.lines).any(|line| line.var == var);
        let registers =
            self.design.facts().shift_registers().iter().filter(|it| !it.is_member && !is_fast(it.array));
        let lines = registers.filter_map(|register| {
            let shift = &register.shifts[0];
            let length =
                *self.design.types.dimensions(self.design[register.array].ty).1.get(shift.dimension)?;
            let shifts = length / shift.stride.unsigned_abs().max(1);
            Some(Line { var: register.array, stmt: *shift.loops.last()?, shifts })
        });
        let uncounted = self.design.loops().filter_map(|(stmt, _)| self.uncounted_line(stmt));
        lines
            .chain(uncounted)
            .filter(|line| line.shifts >= LONG_SLOW_LINE && self.live_site(line.stmt).is_some())
            .collect()
    }

    /// A loop of any other form that runs to a constant bound and copies within a private array.
    fn uncounted_line(&self, stmt: StmtId) -> Option<Line> {
        let design = self.design;
        let parts = design.as_loop(stmt)?;
        let ExprKind::Binary(op, left, right) = design[parts.condition?].kind else { return None };
        let has_constant = [left, right].iter().any(|&it| design.constant_integer(it).is_some());
        (op.is_comparison() && has_constant && design.facts().counted(stmt).is_none()).then_some(())?;
        let own = std::iter::once(parts.body).chain(design[parts.body].kind.children());
        own.flat_map(|it| design.own_exprs(it)).find_map(|expr| {
            let ExprKind::Assign { target, value } = design[expr].kind else { return None };
            let var = design.root_var(target).filter(|&var| design.root_var(value) == Some(var))?;
            let shifts = design.types.dimensions(design[var].ty).1.into_iter().max()?;
            (design[var].space == Space::Private).then_some(Line { var, stmt, shifts })
        })
    }

    /// The kernels that can run the body of one of these loops.
    pub fn kernels_with_loops(&self, loops: impl Iterator<Item = StmtId>) -> FxHashSet<KernelId> {
        let bodies = loops.filter_map(|stmt| self.counters.get(&Site::Stmt(self.design.as_loop(stmt)?.body)));
        let counters: FxHashSet<_> = bodies.flatten().collect();
        self.traits
            .ids()
            .filter(|&id| self.traits[id].counters.iter().any(|it| counters.contains(it)))
            .collect()
    }

    /// None if it has no code, since constants make it dead or no kernel calls it.
    pub fn live_site(&self, stmt: StmtId) -> Option<Site> {
        Some(Site::Stmt(stmt)).filter(|site| self.counters.contains_key(site))
    }

    /// The share of the live statements of these kernels that `is_reached` holds for a counter of.
    pub fn coverage(
        &self,
        kernels: impl Iterator<Item = KernelId>,
        is_reached: impl Fn(usize) -> bool,
    ) -> f64 {
        let (mut live, mut reached) = (FxHashSet::default(), FxHashSet::default());
        for &counter in kernels.flat_map(|kernel| &self.traits[kernel].counters) {
            for &site in &self.module.counters[counter] {
                let Site::Stmt(stmt) = site else { continue };
                if !matches!(self.design[stmt].kind, StmtKind::Block(_) | StmtKind::Empty) {
                    live.insert(stmt);
                    reached.extend(is_reached(counter).then_some(stmt));
                }
            }
        }
        if live.is_empty() { 1.0 } else { reached.len() as f64 / live.len() as f64 }
    }
}

fn stmt_of(design: &Design, site: Site) -> Option<StmtId> {
    match site {
        Site::Stmt(stmt) => Some(stmt),
        Site::Expr(expr) => design.stmt_of(expr),
    }
}

impl KernelTraits {
    fn of(design: &Design, module: &Module, kernel: &Kernel) -> Self {
        let with = |op: Op| kernel.code.iter().filter(move |instruction| instruction.op == op);
        let mut lines: Vec<Line> = Vec::new();
        for shift in with(Op::Shift) {
            let [to, from, length] = shift.operands.map(|operand| kernel.registers[operand.index()]);
            let object = pointer::object(to).checked_sub(module.statics.len() + 1);
            let var = object.and_then(|object| kernel.objects.get(object)?.var);
            let shifts = length / to.abs_diff(from).max(1);
            if let (Some(var), Some(stmt)) = (var, stmt_of(design, shift.site))
                && shifts >= LONG_LINE
                && lines.iter().all(|line| line.var != var)
            {
                lines.push(Line { var, stmt, shifts });
            }
        }
        let mut counters: Vec<_> = with(Op::Count).map(|count| count.immediates[0] as usize).collect();
        counters.sort();
        // The pointer to a private or local variable is mostly a constant. Other registers start at 0.
        let is_own = |pointer: Reg| pointer::object(kernel.registers[pointer.index()]) > module.statics.len();
        let has_effect = |instruction: &Instruction| match instruction.op {
            Op::Send | Op::TrySend | Op::Printf | Op::CallExternal | Op::Receive | Op::TryReceive => true,
            op if op.is_store() || matches!(op, Op::Copy | Op::Clear | Op::Atomic) => {
                !is_own(instruction.operands[0])
            }
            _ => false,
        };
        let builtins = || design.reachable_exprs(kernel.function).filter_map(|expr| design.as_builtin(expr));
        let asks_for = |axis: usize| {
            builtins().any(|call| match call {
                (Builtin::WorkItem(WorkItemQuery::GlobalId | WorkItemQuery::GroupId), &[asked]) => {
                    design.constant_integer(asked).is_none_or(|asked| asked == axis as i64)
                }
                _ => false,
            })
        };
        Self {
            orders_accesses: builtins()
                .any(|(builtin, _)| matches!(builtin, Builtin::Atomic(_) | Builtin::Fence))
                || design.reachable_exprs(kernel.function).any(|expr| design.is_volatile(expr)),
            tells_groups_apart: std::array::from_fn(asks_for),
            has_effects: kernel.code.iter().any(has_effect),
            is_endless: kernel.shape.is_autorun || !kernel.can_end(),
            polls: [Op::TrySend, Op::TryReceive, Op::ChannelFill, Op::ChannelReady]
                .into_iter()
                .any(|op| with(op).next().is_some()),
            counters,
            lines,
        }
    }
}
