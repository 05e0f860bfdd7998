//! Finds fences that a port has lost. The interpreter keeps program order, so no run would show that.
//!
//! A proof takes a fence for an event. For the other kernels, each is written out here as a list of channel
//! calls, accesses and fences, and a fence must stand in the same place in the port's list. It must also be
//! skipped only together with the same calls and stores, since then a changed condition shows in the results.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Reason;
use super::pairing::Pairing;
use super::side::Side;
use crate::arena::Arena;
use crate::dialect::{Dialect, Language};
use crate::ir::{FenceFlags, KernelId, Site};
use crate::limits::deep;
use crate::sema::{Builtin, ExprId, ExprKind, FunctionId, Space, StmtId, StmtKind, VarId};

/// What a fence can order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Channel,
    Store(Space),
    Load(Space),
}

/// Each flag of `mem_fence`, with what it orders.
const FLAGS: [(FenceFlags, &str, &[Action]); 3] = [
    (
        FenceFlags::LOCAL,
        "accesses to local memory",
        &[Action::Store(Space::Local), Action::Load(Space::Local)],
    ),
    (
        FenceFlags::GLOBAL,
        "accesses to global memory",
        &[Action::Channel, Action::Store(Space::Global), Action::Load(Space::Global)],
    ),
    (FenceFlags::CHANNELS, "channel calls", &[Action::Channel]),
];

struct Fence {
    /// The call, or the one in the user's code that leads to it.
    call: ExprId,
    /// None if they are not constant.
    flags: Option<FenceFlags>,
    /// How many actions stand before it.
    position: usize,
    /// The actions that every branch or loop around it holds too. None if it always runs once.
    company: Option<Range<usize>>,
}

/// The actions and fences of some kernels in the order of the source, with every call followed.
struct Outline<'a> {
    side: &'a Side<'a>,
    actions: Vec<Action>,
    fences: Vec<Fence>,
    /// The jumps so far: the statement to whose end each leads, and the first action and fence that it skips.
    jumps: Vec<(StmtId, [usize; 2])>,
}

impl<'a> Outline<'a> {
    fn of(side: &'a Side<'a>, kernels: &[KernelId]) -> Self {
        let mut outline = Self { side, actions: Vec::new(), fences: Vec::new(), jumps: Vec::new() };
        // The kernels that stand for the processes of one come in the order of those.
        let kernels: BTreeSet<_> = kernels.iter().collect();
        kernels.into_iter().for_each(|&id| outline.function(side.module.kernels[id].function, None));
        outline
    }

    /// `entry` is the user's call, if `function` belongs to a header that is built in.
    fn function(&mut self, function: FunctionId, entry: Option<ExprId>) {
        self.side.design[function].body.into_iter().for_each(|body| self.stmt(body, entry));
    }

    fn mark(&self) -> [usize; 2] {
        [self.actions.len(), self.fences.len()]
    }

    /// Notes that all since the mark can be skipped together.
    fn enclose(&mut self, [first_action, first_fence]: [usize; 2]) {
        let end = self.actions.len();
        for fence in &mut self.fences[first_fence..] {
            let known = fence.company.take().unwrap_or(0..end);
            fence.company = Some(known.start.max(first_action)..known.end.min(end));
        }
    }

    fn stmt(&mut self, stmt: StmtId, entry: Option<ExprId>) {
        let design = self.side.design;
        let kind = &design[stmt].kind;
        let is_dead = entry.is_none() && self.side.live_site(stmt).is_none();
        design.own_exprs(stmt).filter(|_| !is_dead).for_each(|expr| self.expr(expr, entry));
        let (is_conditional, body) = (
            matches!(kind, StmtKind::If { .. } | StmtKind::Switch { .. } | StmtKind::Loop(_))
                && !(design.as_loop(stmt).is_some() && design.runs_once(stmt)),
            design[design[stmt].function].body.unwrap_or(stmt),
        );
        for child in kind.children() {
            let mark = self.mark();
            deep(|| self.stmt(child, entry));
            if is_conditional {
                self.enclose(mark);
            }
        }
        match kind {
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) if !is_dead => {
                self.jumps.push((design.jump_target(stmt).unwrap_or(body), self.mark()))
            }
            // It is taken to skip any fence of its function, and nothing else.
            StmtKind::Goto(_) if !is_dead => self.jumps.push((body, [usize::MAX, self.fences.len()])),
            _ => {}
        }
        let ending: Vec<_> = self.jumps.extract_if(.., |(end, _)| *end == stmt).collect();
        ending.into_iter().for_each(|(_, mark)| self.enclose(mark));
    }

    fn expr(&mut self, expr: ExprId, entry: Option<ExprId>) {
        let (design, facts) = (self.side.design, self.side.design.facts());
        let kind = &design[expr].kind;
        let is_choice = matches!(*kind, ExprKind::Conditional { .. })
            || matches!(*kind, ExprKind::Binary(op, ..) if op.is_logical());
        for (position, operand) in kind.operands().enumerate() {
            let mark = self.mark();
            deep(|| self.expr(operand, entry));
            if is_choice && position > 0 {
                self.enclose(mark);
            }
        }
        match *kind {
            ExprKind::Call { function, .. } => {
                self.function(function, entry.or(design.is_library(function).then_some(expr)))
            }
            ExprKind::Builtin { builtin: Builtin::Fence, ref arguments } => {
                let flags =
                    design.constant_integer(arguments[0]).map(|it| FenceFlags::of(design, expr, it as u64));
                let (call, position) = (entry.unwrap_or(expr), self.actions.len());
                self.fences.push(Fence { call, flags, position, company: None });
            }
            ExprKind::Builtin { builtin: Builtin::Channel(_), .. } => self.actions.push(Action::Channel),
            ExprKind::Index { .. } | ExprKind::Deref(_)
                if facts.whole_of(expr).is_none_or(|it| design.as_var(it).is_some()) =>
            {
                let objects = facts.objects(expr).unwrap_or_default();
                // A pointer of C++ names no space, but a kernel's parameter leads to global memory.
                let is_buffer =
                    |&it: &VarId| self.side.is_cpp() && design.types.pointee(design[it].ty).is_some();
                let space =
                    if objects.iter().any(is_buffer) { Some(Space::Global) } else { design.space_of(expr) };
                let part = facts.smallest_part(expr);
                let writes =
                    design.parent_expr(part).is_some_and(|it| design[it].kind.target() == Some(part));
                let space = space.filter(|it| matches!(it, Space::Global | Space::Local));
                self.actions.extend(space.map(if writes { Action::Store } else { Action::Load }));
            }
            _ => {}
        }
    }

    fn count(&self, action: Action, among: Range<usize>) -> usize {
        self.actions.get(among).unwrap_or_default().iter().filter(|&&it| it == action).count()
    }

    /// How many such actions stand before and after a fence: in all, and in its company.
    fn around(&self, fence: &Fence, action: Action) -> [[usize; 2]; 2] {
        let all = 0..self.actions.len();
        [all.clone(), fence.company.clone().unwrap_or(all)].map(|Range { start, end }| {
            [start..fence.position, fence.position..end].map(|part| self.count(action, part))
        })
    }

    /// Whether a condition can skip it and nothing else that a run would show.
    fn is_optional(&self, fence: &Fence) -> bool {
        let is_shown = |action: &Action| !matches!(action, Action::Load(_));
        fence.company.clone().is_some_and(|it| !self.actions.get(it).unwrap_or_default().iter().any(is_shown))
    }
}

/// Whether the port's fence parts these actions as the original's does, and runs whenever that one does.
fn stands_for([original, port]: [&Outline; 2], [own, its]: [&Fence; 2], actions: &[Action]) -> bool {
    let keeps_order = |&action: &Action| {
        let (mut own, mut its) = (original.around(own, action), port.around(its, action));
        // Where the port has more or fewer such actions, it is only known on which sides it has any.
        if own[0][0] + own[0][1] != its[0][0] + its[0][1] {
            [own, its] = [own, its].map(|counts| counts.map(|sides| sides.map(|count| count.min(1))));
        }
        let has_company =
            matches!(action, Action::Load(_)) || (0..2).all(|side| its[1][side] >= own[1][side]);
        own[0] == its[0] && has_company
    };
    !port.is_optional(its) && actions.iter().all(keeps_order)
}

/// The flags that mean something in a kernel of the original, and that the port's language can say.
pub(super) fn flags_to_keep(pairing: &Pairing, has_channels: bool) -> FenceFlags {
    let [own, its] = pairing.sides().map(|side| match (side.design.language, side.design.dialect) {
        (Language::OpenCl, Dialect::Intel) if has_channels => FenceFlags::ALL,
        (Language::OpenCl, _) => FenceFlags::ALL.without(FenceFlags::CHANNELS),
        // A C++ kernel is one task, so only another kernel can see its order, and only a stream tells when to look.
        _ if has_channels => FenceFlags::ALL.without(FenceFlags::LOCAL),
        _ => FenceFlags::default(),
    });
    own.within(its)
}

/// About the kernels that are not proved.
pub(super) fn doubt(pairing: &Pairing, is_proved: &Arena<KernelId, bool>) -> Option<Reason> {
    let (side, design) = (pairing.original, pairing.original.design);
    design.exprs.ids().find(|&expr| matches!(design.as_builtin(expr), Some((Builtin::Fence, _))))?;
    pairing.kernels.iter().filter(|(id, partner)| partner.is_some() && !is_proved[*id]).find_map(|(id, _)| {
        let kept = flags_to_keep(pairing, side.module.kernels[id].uses_channels());
        (kept != FenceFlags::default()).then_some(())?;
        let original = Outline::of(side, &[id]);
        original.fences.first()?;
        let port = Outline::of(pairing.port, &pairing.port_kernels([id].into_iter()));
        let (lost, ordered) = FLAGS.into_iter().find_map(|(flag, ordered, actions)| {
            let is_lost = |own: &&Fence| {
                let needed = own.flags.unwrap_or(FenceFlags::ALL).within(flag).within(kept);
                let stands_in = |its: &Fence| {
                    its.flags.is_some_and(|flags| flags.contains(needed))
                        && stands_for([&original, &port], [own, its], actions)
                };
                needed != FenceFlags::default() && !port.fences.iter().any(stands_in)
            };
            Some((original.fences.iter().find(is_lost)?, ordered))
        })?;
        let message = format!(
            "the port may have lost this fence, and its compiler may then reorder the {ordered} around it"
        );
        let advice = "keep the fence where it is, under no condition of its own";
        Some(Reason::new(message).at(side.place(Site::Expr(lost.call))).advice(advice))
    })
}
