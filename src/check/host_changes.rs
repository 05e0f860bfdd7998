//! Warns where a port asks more of its host than the original does.

use super::RULE;
use super::pairing::{Pairing, Partner};
use crate::finding::Finding;
use crate::ir::ParameterKind;
use crate::source::Level;

impl Pairing<'_> {
    /// Where a host that suits the original would not suit the port, although the check allowed for it.
    pub fn host_changes(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (id, partner) in self.kernels.iter() {
            let Some(Partner { kernel, order: Some(order) }) = partner else { continue };
            let (own, other) = (&self.original.module.kernels[id], &self.port.module.kernels[*kernel]);
            let mut warn = |message| {
                findings.push(Finding::new(RULE, Level::Warning, self.port.kernel_place(*kernel), message))
            };
            if let Some(size) = other.shape.required_group_size
                && own.shape.required_group_size.is_none()
                && !own.shape.is_single_work_item
            {
                warn(format!(
                    "only the port requires groups of {size:?}, so the host must launch `{}` with those",
                    other.name
                ));
            }
            for (&position, parameter) in order.iter().zip(&other.parameters) {
                if let (ParameterKind::Number(from, _), ParameterKind::Number(to, _)) =
                    (own.parameters[position].kind, parameter.kind)
                    && (from.size(), from.is_float()) != (to.size(), to.is_float())
                {
                    warn(format!("`{}` was a `{from}`, and the host must now pass a `{to}`", parameter.name));
                }
                if self.port.design[parameter.var].is_restrict
                    && !self.original.design[own.parameters[position].var].is_restrict
                {
                    warn(format!(
                        "only the port says that `{}` is `restrict`, so the host must not pass its buffer twice",
                        parameter.name
                    ));
                }
            }
        }
        findings
    }

    /// More of the same, for a port made by hand. The rules tell of these themselves.
    pub fn launch_changes(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (id, partner) in self.kernels.iter() {
            let Some(partner) = partner else { continue };
            let other = &self.port.module.kernels[partner.kernel];
            let (own, its, name) = (self.original.module.kernels[id].shape, other.shape, &other.name);
            let mut warn = |message| {
                findings.push(Finding::new(
                    RULE,
                    Level::Warning,
                    self.port.kernel_place(partner.kernel),
                    message,
                ))
            };
            if own.is_autorun && !its.is_autorun {
                warn(format!("`{name}` no longer starts by itself, so the host must start it"));
            }
            let items = |size: [u64; 3]| size.into_iter().fold(1, u64::saturating_mul);
            if let Some(most) = its.max_group_size.map(items)
                && !own.is_single_work_item
                && own.required_group_size.or(own.max_group_size).is_none_or(|size| items(size) > most)
            {
                warn(format!("only the port limits the groups of `{name}` to {most} work-items"));
            }
            let first = &self.original.module.kernels[id];
            if !own.is_single_work_item
                && self.original.design.allows_global_offset(first.function)
                && !self.port.design.allows_global_offset(other.function)
            {
                warn(format!("only the port says that the host launches `{name}` with no global offset"));
            }
            for (&position, parameter) in partner.order.iter().flatten().zip(&other.parameters) {
                if self.original.design[first.parameters[position].var].is_volatile
                    && !self.port.design[parameter.var].is_volatile
                {
                    warn(format!(
                        "`{}` is no longer `volatile`, so the port may miss what others write to it",
                        parameter.name
                    ));
                }
            }
        }
        findings
    }
}
