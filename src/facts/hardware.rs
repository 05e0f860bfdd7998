//! What a vendor's compiler makes of a design, whether or not a hint asks for it.

use std::sync::{Mutex, OnceLock};
use std::thread::ThreadId;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Facts;
use crate::dialect::{Dialect, Hint, SplitKind, Target, Unroll};
use crate::limits::deep;
use crate::sema::{
    Builtin, CountedLoop, ExprId, ExprKind, FunctionId, Scope, Space, StmtId, Type, VarId, WorkItemQuery,
};

#[derive(Debug, Default)]
pub(super) struct Answers {
    single_work_item: OnceLock<FxHashSet<FunctionId>>,
    /// By thread, so that none sees the provisional answer to a question that another is working on.
    known: Mutex<FxHashMap<(ThreadId, Question), bool>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Question {
    Unrolled(StmtId),
    HoldsRolledLoop(StmtId),
    CalledInPipeline(FunctionId),
    Fixed(VarId),
    FixedIndexes(VarId),
}

impl Facts<'_> {
    /// A question that depends on its own answer, as in a recursive function, gets a no.
    fn answer(self, question: Question, work_out: impl FnOnce() -> bool) -> bool {
        let known = || self.cache.hardware.known.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let key = (std::thread::current().id(), question);
        if let Some(&answer) = known().get(&key) {
            return answer;
        }
        known().insert(key, false);
        let answer = deep(work_out);
        known().insert(key, answer);
        answer
    }

    fn has_hint(self, stmt: StmtId, wanted: impl Fn(&Hint) -> bool) -> bool {
        self.design.hints(&self.design[stmt].annotations).any(|(_, hint)| wanted(&hint))
    }

    /// Whether a single-work-item kernel runs `function`.
    pub fn runs_as_single_work_item(self, function: FunctionId) -> bool {
        let design = self.design;
        let find = || {
            let kernels = design.kernels().filter(|&(id, _)| design.kernel_shape(id).is_single_work_item);
            let reached = kernels.flat_map(|(id, kernel)| {
                kernel.body.into_iter().flat_map(|body| design.callees(body)).chain([id])
            });
            reached.collect()
        };
        self.cache.hardware.single_work_item.get_or_init(find).contains(&function)
    }

    /// Whether nothing is left of this loop in hardware but copies of its body.
    pub fn is_unrolled(self, stmt: StmtId) -> bool {
        self.answer(Question::Unrolled(stmt), || {
            let design = self.design;
            let ends_within = |most: i64| {
                let most = most.clamp(1, 1 << 16) as usize;
                self.counted(stmt).is_some_and(|counted| counted.values(design, most, &|_| None).is_some())
            };
            match design.unroll(stmt) {
                Some(Unroll::Full) => self.has_fixed_trips(stmt),
                Some(Unroll::By(factor)) => {
                    factor.value.is_some_and(|factor| factor > 1 && ends_within(factor))
                }
                Some(Unroll::Off) => false,
                None if design.runs_once(stmt) => true,
                None => self.is_in_pipeline(stmt) && self.has_fixed_trips(stmt),
            }
        })
    }

    /// Whether the compiler knows how often a loop runs, once the loops around it are unrolled.
    pub fn has_fixed_trips(self, stmt: StmtId) -> bool {
        self.counted(stmt).is_some_and(|CountedLoop { counter, start, condition, step, .. }| {
            [start, condition, step].into_iter().all(|part| self.is_fixed_but_for(part, stmt, Some(counter)))
        })
    }

    /// Whether it lies inside something that Xilinx is asked to pipeline, which unrolls every loop there.
    pub fn is_in_pipeline(self, stmt: StmtId) -> bool {
        let design = self.design;
        let pipelines = |hint: &Hint| matches!(hint, Hint::Pipeline(_) | Hint::PipelineWorkItems(_));
        let function = design[stmt].function;
        let is_called_in_one = || {
            let mut sites = self.calls(function).iter().filter_map(|&call| design.stmt_of(call));
            sites.any(|site| self.is_in_pipeline(site))
        };
        design.dialect == Dialect::Xilinx
            && (design.ancestors(stmt).any(|outer| self.has_hint(outer, pipelines))
                || self.answer(Question::CalledInPipeline(function), is_called_in_one))
    }

    /// Whether it is a loop that stays a loop in hardware.
    pub fn is_rolled(self, stmt: StmtId) -> bool {
        self.design.as_loop(stmt).is_some() && !self.is_unrolled(stmt)
    }

    /// Whether a loop that stays a loop runs inside `stmt`, in the functions that it calls too.
    pub fn holds_rolled_loop(self, stmt: StmtId) -> bool {
        let design = self.design;
        self.answer(Question::HoldsRolledLoop(stmt), || {
            design.stmts_in(stmt).skip(1).any(|inner| self.is_rolled(inner))
                || design.exprs_in(stmt).any(|expr| match design[expr].kind {
                    ExprKind::Call { function, .. } => {
                        design[function].body.is_some_and(|body| self.holds_rolled_loop(body))
                    }
                    ExprKind::Builtin { builtin, .. } => matches!(builtin, Builtin::AsyncCopy { .. }),
                    _ => false,
                })
        })
    }

    /// Whether a loop is pipelined in the sense of Xilinx, whose pipelines hold no rolled loop.
    /// Intel pipelines every loop of a single-work-item kernel, and this picks the innermost ones.
    pub fn is_pipelined(self, stmt: StmtId) -> bool {
        let design = self.design;
        let is_asked = self.has_hint(stmt, |hint| matches!(hint, Hint::Pipeline(_)));
        let is_serial = design[stmt].annotations.iter().any(|&id| design.is_serial_hint(id));
        let is_default = || {
            design.dialect == Dialect::Intel
                && !is_serial
                && design.unroll(stmt) != Some(Unroll::Full)
                && !self.has_hint(stmt, |hint| *hint == Hint::NoPipeline)
                && self.runs_as_single_work_item(design[stmt].function)
        };
        design.as_loop(stmt).is_some()
            && (is_asked || is_default())
            && !self.is_unrolled(stmt)
            && !self.holds_rolled_loop(stmt)
    }

    /// Whether an expression is a constant in each copy that unrolling and inlining make of it.
    pub fn is_fixed(self, expr: ExprId) -> bool {
        match self.design.stmt_of(expr) {
            Some(stmt) => self.is_fixed_but_for(expr, stmt, None),
            None => self.design.constant_integer(expr).is_some(),
        }
    }

    fn is_fixed_but_for(self, root: ExprId, stmt: StmtId, counter: Option<VarId>) -> bool {
        let design = self.design;
        let is_unrolled_counter = |var| {
            let counts = |outer: &StmtId| self.counted(*outer).is_some_and(|counted| counted.counter == var);
            design.ancestors(stmt).find(counts).is_some_and(|outer| self.is_unrolled(outer))
        };
        design.subexprs(root).all(|expr| match design[expr].kind {
            ExprKind::Var(var) => Some(var) == counter || self.is_fixed_var(var) || is_unrolled_counter(var),
            ExprKind::Builtin { builtin, .. } => matches!(
                builtin,
                Builtin::Math(_) | Builtin::Convert { .. } | Builtin::WorkItem(WorkItemQuery::ComputeId)
            ),
            ExprKind::Call { .. } | ExprKind::Deref(_) => false,
            // What is left includes undeclared names, which are as a rule constants from a missing `-D`.
            _ => true,
        })
    }

    fn is_fixed_var(self, id: VarId) -> bool {
        let (design, var) = (self.design, &self.design[id]);
        self.answer(Question::Fixed(id), || match var.scope {
            _ if var.constant.is_some() => true,
            _ if design.types.scalar(var.ty).is_none() => {
                let is_table = matches!(design.types[var.ty], Type::Array { .. });
                is_table
                    && (var.is_const || var.space == Space::Constant)
                    && var.init.is_some_and(|init| var.is_static || self.is_fixed(init))
            }
            _ if var.is_volatile || self.is_changed(id) => false,
            Scope::Parameter(function) => {
                !design[function].is_kernel && self.arguments(id).all(|argument| self.is_fixed(argument))
            }
            _ => var.init.is_some_and(|init| self.is_fixed(init)),
        })
    }

    /// Whether each element of an array is a register of its own, by a hint or by Intel's default.
    pub fn is_register(self, var: VarId) -> bool {
        let design = self.design;
        let rank = design.types.dimensions(design[var].ty).1.len() as i64;
        let complete = design.hints(&design[var].annotations).filter_map(|(_, hint)| match hint {
            Hint::Partition(split) if split.kind == SplitKind::Complete => split.dimension.value,
            _ => None,
        });
        let complete: Vec<_> = complete.collect();
        let is_marked = complete.contains(&0) || (1..=rank).all(|dimension| complete.contains(&dimension));
        rank > 0 && (is_marked || self.is_register_by_default(var))
    }

    /// Whether it is a small private array with no hint, which Intel keeps in registers because
    /// every index is a constant after unrolling.
    pub fn is_register_by_default(self, id: VarId) -> bool {
        let var = &self.design[id];
        let elements = || self.design.types.dimensions(var.ty).1.into_iter().fold(1, u64::saturating_mul);
        self.is_left_to_intel(id)
            && var.space == Space::Private
            && (1..=Target::PARTITION_LIMIT).contains(&elements())
            && self.has_fixed_indexes(id)
    }

    /// Whether it is an array in use that Intel's compiler lays out as it sees fit.
    fn is_left_to_intel(self, id: VarId) -> bool {
        let (design, var) = (self.design, &self.design[id]);
        design.dialect == Dialect::Intel
            && matches!((var.scope, design.types[var.ty]), (Scope::Block(_), Type::Array { .. }))
            && !(var.is_const || var.is_volatile || var.is_static)
            && var.annotations.iter().all(|&annotation| design.vendor_of(annotation).is_none())
            && !self.uses(id).is_empty()
    }

    /// The dimension, counted from 1, in which Intel splits an array with no hint into a memory for each lane:
    /// every access has a fixed index there, and unrolled loops run over it.
    pub fn lane_dimension(self, var: VarId) -> Option<usize> {
        const MOST_LANES: u64 = 64;
        let design = self.design;
        let subscripts = |&used: &ExprId| {
            let outer = |&place: &ExprId| {
                design
                    .parent_expr(place)
                    .filter(|&it| matches!(design[it].kind, ExprKind::Index { base, .. } if base == place))
            };
            design.subscripts(std::iter::successors(Some(used), outer).last().unwrap_or(used)).1
        };
        let uses = self.is_left_to_intel(var).then(|| self.uses(var))?;
        let accesses: Vec<_> =
            uses.iter().filter(|&&used| design.stmt_of(used).is_some()).map(subscripts).collect();
        let extents = design.types.dimensions(design[var].ty).1;
        let has_lanes = |&axis: &usize| {
            (2..=MOST_LANES).contains(&extents[axis])
                && accesses
                    .iter()
                    .all(|indexes| indexes.len() >= extents.len() && self.is_fixed(indexes[axis]))
                && accesses.iter().any(|indexes| design.constant_integer(indexes[axis]).is_none())
        };
        (0..extents.len()).filter(has_lanes).max_by_key(|&axis| extents[axis]).map(|axis| axis + 1)
    }

    /// Whether every access through an array or pointer is at a fixed place.
    fn has_fixed_indexes(self, var: VarId) -> bool {
        self.answer(Question::FixedIndexes(var), || self.uses(var).iter().all(|&used| self.stays_fixed(used)))
    }

    fn stays_fixed(self, mut place: ExprId) -> bool {
        let design = self.design;
        while let Some(parent) = design.parent_expr(place) {
            let is_address =
                matches!(design.types[design[place].ty], Type::Array { .. } | Type::Pointer { .. });
            match design[parent].kind {
                ExprKind::AddressOf(_) => {}
                _ if !is_address => return true,
                ExprKind::Index { index, .. } | ExprKind::Offset { index, .. } if self.is_fixed(index) => {}
                ExprKind::Decay(_) | ExprKind::Deref(_) | ExprKind::Convert { is_cast: false, .. } => {}
                ExprKind::Builtin { builtin: Builtin::Channel(_), .. } => return true,
                ExprKind::Call { function, .. } => {
                    return design[function].body.is_some()
                        && design.receiver(place).is_some_and(|parameter| self.has_fixed_indexes(parameter));
                }
                _ => return false,
            }
            place = parent;
        }
        // An address that initialises a pointer escapes. One in a hint or a `sizeof` does not.
        design.types.pointee(design[place].ty).is_none() || design.stmt_of(place).is_none()
    }
}
