//! Finds where a port asks more of its host than the original does.

use rustc_hash::FxHashMap;

use super::pairing::Pairing;
use super::side::Side;
use super::{RULE, Reason};
use crate::dialect::{Design, Dialect};
use crate::finding::Finding;
use crate::ir::{Kernel, KernelId, Parameter, ParameterKind};
use crate::sema::{AnnotationId, Scope, Space, Type, VarId};
use crate::source::Level;

/// Bytes of a `local` argument that does not say, as on Intel.
const LOCAL_BYTES: u64 = 16 << 10;

/// The number in the attribute `name`, if that is among `annotations`.
fn declared(design: &Design, annotations: &[AnnotationId], name: &str) -> Option<u64> {
    let &annotation = annotations.iter().find(|&&id| design[id].name == name)?;
    Some(design.amount(annotation, 0)?.value?.max(0) as u64)
}

/// The most bytes that a host may give a `local` argument.
pub(super) fn local_bytes(design: &Design, argument: VarId) -> u64 {
    declared(design, &design[argument].annotations, "local_mem_size").unwrap_or(LOCAL_BYTES).max(1)
}

/// The most dimensions that a host may launch `kernel` with.
pub(super) fn most_dimensions(design: &Design, kernel: &Kernel) -> u64 {
    let limit = declared(design, &design[kernel.function].annotations, "max_global_work_dim");
    limit.filter(|_| design.dialect == Dialect::Intel).unwrap_or(3)
}

/// The space of the buffer that an argument points to, and whether the kernel may write it.
fn buffer(side: &Side, argument: &Parameter) -> Option<(Space, bool)> {
    match (argument.kind, side.design.types[side.design[argument.var].ty]) {
        (ParameterKind::Buffer, Type::Pointer { space, is_const, .. }) => {
            Some((space, !is_const && space != Space::Constant))
        }
        _ => None,
    }
}

/// Whether a host may pass one buffer for both arguments, and the kernel could tell.
fn may_overlap(side: &Side, own: &Parameter, other: &Parameter) -> bool {
    let both = buffer(side, own).zip(buffer(side, other));
    own.var != other.var
        && both.is_some_and(|((_, first), (_, second))| first || second)
        // Vitis takes the ports of a C++ kernel to be independent.
        && !side.is_cpp()
        && !side.design[own.var].is_restrict
        && !side.design[other.var].is_restrict
}

impl Pairing<'_> {
    /// The positions of arguments of one type for which both sides allow one buffer. The work-items of an
    /// NDRange would mostly race on it, so only a single work-item has any.
    pub fn arguments_that_may_overlap(&self, kernel: KernelId) -> Vec<[usize; 2]> {
        let (design, own) = (self.original.design, &self.original.module.kernels[kernel]);
        let pairs = if own.shape.is_single_work_item { self.parameters(kernel) } else { Vec::new() };
        let element = |parameter: &Parameter| design.types.pointee(design[parameter.var].ty);
        let position = |parameter: &Parameter| own.parameters.iter().position(|it| it.var == parameter.var);
        let mut found = Vec::new();
        for (index, &(first, its_first)) in pairs.iter().enumerate() {
            for &(second, its_second) in &pairs[index + 1..] {
                if element(first) == element(second)
                    && may_overlap(self.original, first, second)
                    && may_overlap(self.port, its_first, its_second)
                {
                    found.extend(position(first).zip(position(second)).map(<[usize; 2]>::from));
                }
            }
        }
        found
    }

    /// The launches that the original allows and the port does not. Each keeps the port from being vouched for.
    pub fn lost_launches(&self) -> Vec<Reason> {
        let mut reasons = self.new_inner_restricts();
        for (id, partner) in self.kernels.iter() {
            let Some(partner) = partner else { continue };
            let (own, its) = (&self.original.module.kernels[id], &self.port.module.kernels[partner.kernel]);
            // A port that takes the range as arguments is launched as a task, whatever the range.
            let range = if partner.added.is_empty() { self.narrower_range(own, its) } else { Vec::new() };
            let messages = range.into_iter().chain(self.narrower_arguments(id));
            reasons.extend(messages.map(|message| {
                Reason::new(message)
                    .at(self.port.kernel_place(partner.kernel))
                    .advice("if your host keeps to that, say the same in the original and check again")
            }));
        }
        reasons.dedup();
        reasons
    }

    fn narrower_range(&self, own: &Kernel, its: &Kernel) -> Vec<String> {
        let (name, mut messages) = (&its.name, Vec::new());
        if own.shape.is_single_work_item || own.shape.is_autorun {
            return messages;
        }
        let largest = own.shape.required_group_size.or(own.shape.max_group_size).unwrap_or([u64::MAX; 3]);
        match (its.shape.required_group_size, its.shape.max_group_size) {
            (Some(size), _) if own.shape.required_group_size.is_none() && largest != [1; 3] => {
                messages.push(format!("only the port requires groups of {size:?} for `{name}`"))
            }
            (None, Some(most)) if (0..3).any(|axis| largest[axis] > most[axis]) => {
                messages.push(format!("only the port limits the groups of `{name}` to {most:?}"))
            }
            _ => {}
        }
        let (original, port) = (self.original.design, self.port.design);
        if original.allows_global_offset(own.function) && !port.allows_global_offset(its.function) {
            messages
                .push(format!("only the port says that the host launches `{name}` with no global offset"));
        }
        let dimensions = most_dimensions(port, its);
        if dimensions < most_dimensions(original, own) {
            messages.push(format!("only the port limits `{name}` to {dimensions} dimension(s)"));
        }
        messages
    }

    fn narrower_arguments(&self, kernel: KernelId) -> Vec<String> {
        let (original, port) = (self.original.design, self.port.design);
        let pairs = self.parameters(kernel);
        let narrowing = |&(own, its): &(&Parameter, &Parameter)| {
            let name = &its.name;
            let may_alias = |&(other, _): &(&Parameter, &Parameter)| may_overlap(self.original, own, other);
            let is_constant = |side, argument| matches!(buffer(side, argument), Some((Space::Constant, _)));
            Some(match (own.kind, its.kind) {
                (ParameterKind::Number(from, _), ParameterKind::Number(to, _)) if to.size() < from.size() => {
                    format!("`{name}` was a `{from}`, and the port takes only a `{to}`")
                }
                (ParameterKind::Local, _)
                    if port.dialect == Dialect::Intel
                        && local_bytes(port, its.var) < local_bytes(original, own.var) =>
                {
                    format!("only the port limits `{name}` to {} bytes", local_bytes(port, its.var))
                }
                _ if is_constant(self.port, its) && !is_constant(self.original, own) => {
                    format!("only the port has `{name}` in constant memory, which limits its size")
                }
                _ if port[its.var].is_restrict && pairs.iter().any(may_alias) => {
                    format!(
                        "only the port says that `{name}` is `restrict`, so the host must not pass its buffer twice"
                    )
                }
                _ => return None,
            })
        };
        pairs.iter().filter_map(narrowing).collect()
    }

    /// The same promise on a pointer that is no argument of a kernel.
    fn new_inner_restricts(&self) -> Vec<Reason> {
        let (original, port) = (self.original.design, self.port.design);
        let mut was_restrict: FxHashMap<_, bool> = FxHashMap::default();
        original.vars.values().for_each(|var| *was_restrict.entry(&var.name).or_default() |= var.is_restrict);
        // A pointer with a new name may be a copy of any of the original's.
        let has_any = was_restrict.values().any(|&is_restrict| is_restrict);
        let new = port.vars.values().filter(|var| {
            var.is_restrict
                && !matches!(var.scope, Scope::Parameter(function) if port[function].is_kernel)
                && !was_restrict.get(&var.name).copied().unwrap_or(has_any)
        });
        let reason = |var: &crate::sema::Var| {
            Reason::new(format!("only the port says that `{}` is `restrict`, which no run tests", var.name))
                .at(port.unit.place(var.name_token))
                .advice("if it holds, say the same in the original and check again")
        };
        new.map(reason).collect()
    }

    /// What a host must do otherwise to make the same launches. The rules tell of a lost `autorun`
    /// themselves, so that is left out unless the port `is_by_hand`.
    pub fn host_changes(&self, is_by_hand: bool) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (id, partner) in self.kernels.iter() {
            let Some(partner) = partner else { continue };
            let (own, its) = (&self.original.module.kernels[id], &self.port.module.kernels[partner.kernel]);
            let place = self.port.kernel_place(partner.kernel);
            let mut warn =
                |message| findings.push(Finding::new(RULE, Level::Warning, place.clone(), message));
            if is_by_hand && own.shape.is_autorun && !its.shape.is_autorun {
                warn(format!("`{}` no longer starts by itself, so the host must start it", its.name));
            }
            for (own, its) in self.parameters(id) {
                if let (ParameterKind::Number(from, _), ParameterKind::Number(to, _)) = (own.kind, its.kind)
                    && (from.size(), from.is_float()) != (to.size(), to.is_float())
                {
                    warn(format!("`{}` was a `{from}`, and the host must now pass a `{to}`", its.name));
                }
            }
        }
        findings
    }
}
