//! Finds fences that a port has lost. The interpreter keeps program order, so no run would show that.

use super::Reason;
use super::pairing::Pairing;
use super::side::Side;
use crate::arena::Arena;
use crate::dialect::{Dialect, Language};
use crate::ir::{KernelId, Site};
use crate::limits::deep;
use crate::sema::{Builtin, ExprId, ExprKind, FunctionId, Space, StmtId, StmtKind};

/// Each flag of `mem_fence`, with what it orders.
const FLAGS: [(i64, &str); 3] =
    [(1, "accesses to local memory"), (2, "accesses to global memory"), (CHANNEL_FLAG, "channel calls")];
const CHANNEL_FLAG: i64 = 4;

struct Fence {
    /// The call, or the one in the user's code that leads to it.
    call: ExprId,
    flags: i64,
    /// How many channel calls and accesses to shared memory stand before it.
    position: usize,
    /// How many `if` and `switch` statements stand around it, and around the calls that lead to it.
    conditions: usize,
}

/// The fences of some kernels, with every call followed.
struct Fences<'a> {
    side: &'a Side<'a>,
    all: Vec<Fence>,
    position: usize,
}

impl<'a> Fences<'a> {
    fn of(side: &'a Side<'a>, kernels: &[KernelId]) -> Vec<Fence> {
        let mut fences = Self { side, all: Vec::new(), position: 0 };
        kernels.iter().for_each(|&id| fences.follow(side.module.kernels[id].function, None, 0));
        fences.all
    }

    /// `entry` is the user's call, if `function` belongs to a header that is built in.
    fn follow(&mut self, function: FunctionId, entry: Option<ExprId>, outer: usize) {
        let (side, design) = (self.side, self.side.design);
        let Some(body) = design[function].body else { return };
        let live = design.stmts_in(body).filter(|&stmt| entry.is_some() || side.live_site(stmt).is_some());
        let exprs =
            |stmt| design.own_exprs(stmt).flat_map(|root| design.subexprs(root)).map(move |it| (stmt, it));
        for (stmt, expr) in live.flat_map(exprs) {
            let is_choice =
                |&it: &StmtId| matches!(design[it].kind, StmtKind::If { .. } | StmtKind::Switch { .. });
            let conditions =
                || outer + design.ancestors(stmt).filter(|it| entry.is_none() && is_choice(it)).count();
            match design[expr].kind {
                ExprKind::Call { function, .. } => {
                    let entry = entry.or(design.is_library(function).then_some(expr));
                    deep(|| self.follow(function, entry, conditions()));
                }
                ExprKind::Builtin { builtin: Builtin::Fence, ref arguments } => {
                    let flags = design.constant_integer(arguments[0]).unwrap_or(-1);
                    let (call, position) = (entry.unwrap_or(expr), self.position);
                    self.all.push(Fence { call, flags, position, conditions: conditions() });
                }
                ExprKind::Builtin { builtin: Builtin::Channel(_), .. } => self.position += 1,
                ExprKind::Index { .. } | ExprKind::Deref(_) => {
                    self.position += usize::from(design.space_of(expr) == Some(Space::Global));
                }
                _ => {}
            }
        }
    }
}

/// The flags that mean something in this kernel of the original, and that the port's language can say.
fn flags_to_keep(pairing: &Pairing, kernel: KernelId) -> i64 {
    let own = &pairing.original.module.kernels[kernel];
    let has_channels = !own.reads.is_empty() || !own.writes.is_empty();
    let flags = pairing.sides().map(|side| match (side.design.language, side.design.dialect) {
        (Language::OpenCl, Dialect::Intel) if has_channels => -1,
        (Language::OpenCl, _) => !CHANNEL_FLAG,
        // A C++ kernel is one task, so only another kernel can see its order, and only a stream tells when to look.
        _ if has_channels => !1,
        _ => 0,
    });
    flags[0] & flags[1]
}

/// `is_same` tells the kernels that are the same program but for their fences.
pub(super) fn doubt(pairing: &Pairing, is_same: &Arena<KernelId, bool>) -> Option<Reason> {
    let (original, design) = (pairing.original, pairing.original.design);
    design.exprs.ids().find(|&expr| matches!(design.as_builtin(expr), Some((Builtin::Fence, _))))?;
    pairing.kernels.iter().filter(|(_, partner)| partner.is_some()).find_map(|(id, _)| {
        let own = Fences::of(original, &[id]);
        own.first()?;
        let its = Fences::of(pairing.port, &pairing.port_kernels([id].into_iter()));
        let kept = FLAGS.into_iter().filter(|(flag, _)| flag & flags_to_keep(pairing, id) != 0);
        let mut lost = kept.filter_map(|(flag, ordered)| {
            let [own, its] = [&own, &its].map(|all| all.iter().filter(|it| it.flags & flag != 0));
            let is_missing = |fence: &&Fence| {
                its.clone()
                    .all(|other| other.position != fence.position || other.conditions > fence.conditions)
            };
            // In rewritten code the positions say nothing, so its fences are counted.
            let is_sure = |fence: &&Fence| fence.conditions == 0;
            let is_short = its.clone().count() < own.clone().count()
                || its.clone().filter(is_sure).count() < own.clone().filter(is_sure).count();
            let fence = own.clone().find(is_missing).filter(|_| is_same[id] || is_short)?;
            Some((fence.call, ordered))
        });
        let (call, ordered) = lost.next()?;
        let message =
            format!("the port has lost this fence, so its compiler may reorder the {ordered} around it");
        Some(Reason::new(message).at(original.place(Site::Expr(call))).advice("keep the fence where it is"))
    })
}
