//! Says what keeps a port and its original from being run side by side, once they are paired.

use super::arguments::order;
use super::pairing::Pairing;
use super::side::Side;
use super::{Options, Reason};
use crate::ir::KernelId;
use crate::source::Diagnostic;

/// Why the two programs cannot be run side by side.
pub(super) struct Obstacle {
    pub reason: Reason,
    /// Whether no matching could mend it.
    pub is_difference: bool,
}

impl Pairing<'_> {
    /// What keeps `kernel` of the original from being started in the port as well.
    pub fn obstacle(&self, kernel: KernelId) -> Option<Obstacle> {
        let (own, place) = (&self.original.module.kernels[kernel], self.original.kernel_place(kernel));
        let name = &own.name;
        let Some(partner) = &self.kernels[kernel] else {
            // What nobody starts or waits for may be merged into other kernels.
            if self.original.traits[kernel].is_endless && own.parameters.is_empty() {
                return None;
            }
            let reason = Reason::new(format!("the port has no kernel `{name}`")).at(place);
            let spare = self.extras.iter().map(|&id| &self.port.module.kernels[id]);
            let likely = spare.min_by_key(|other| order(own, &other.parameters, false).is_none());
            return Some(match likely {
                Some(other) => Obstacle {
                    reason: reason
                        .advice(format!("if it has a new name, say so: `--match {name}={}`", other.name)),
                    is_difference: false,
                },
                None => Obstacle { reason, is_difference: true },
            });
        };
        partner.order.is_none().then(|| {
            let reason = Reason::new(format!("the arguments of `{name}` do not fit those of the original"))
                .at(self.port.kernel_place(partner.kernel));
            let can_match = order(own, &self.port.module.kernels[partner.kernel].parameters, true).is_some();
            let advice = if can_match {
                "`--match-arguments` pairs them by name"
            } else {
                "wrap it in a kernel that takes the original's arguments"
            };
            Obstacle { reason: reason.advice(advice), is_difference: false }
        })
    }

    /// The same for what joins the kernels of a network to each other and to the world.
    pub fn network_obstacle(&self, network: &[KernelId]) -> Option<Obstacle> {
        let (original, port) = (&self.original.module, &self.port.module);
        let [read, written] = self.original.channel_ends(network.iter().copied());
        let lost = read.symmetric_difference(&written).find(|&&end| self.channels[end].is_none()).map(|&end| {
            let name = &original.channels[end].name;
            Reason::new(format!("`{name}` leads out of the program, and the port has no such channel with elements of that size"))
                .at(self.original.channel_place(end))
                .advice(format!("if it has a new name, say so: `--match '{name}=NEW'`"))
        });
        let is_unknown = |id: &KernelId| self.is_unowned(*id) && !port.kernels[*id].parameters.is_empty();
        let unknown = || {
            let extra = self.port_kernels(network.iter().copied()).into_iter().find(is_unknown)?;
            let message = format!(
                "`{}` is not in the original, so its arguments are not known",
                port.kernels[extra].name
            );
            Some(Reason::new(message).at(self.port.kernel_place(extra)))
        };
        lost.or_else(unknown).map(|reason| Obstacle { reason, is_difference: false })
    }

    /// Refuses a `--match` that names nothing.
    pub fn check_matches(&self, options: &Options) -> Result<(), Diagnostic> {
        let has = |side: &Side, name: &str| {
            let mut channels = side.module.channels.values();
            side.module.kernels.ids().any(|id| side.unit_name(id) == name)
                || channels.any(|channel| channel.name == name || side.design[channel.var].name == name)
        };
        let names = options
            .matches
            .iter()
            .flat_map(|(old, new)| [(self.original, "original", old), (self.port, "port", new)]);
        match names.into_iter().find(|(side, _, name)| !has(side, name)) {
            Some((_, role, name)) => {
                Err(Diagnostic::error(format!("`--match`: the {role} has no kernel or channel `{name}`")))
            }
            None => Ok(()),
        }
    }
}
