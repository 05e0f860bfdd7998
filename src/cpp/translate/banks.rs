//! The link settings that put each `m_axi` port in its bank.

use super::Translation;
use crate::cpp::explanations::PORTS;
use crate::cpp::names::link_port;
use crate::dialect::graph::Instance;
use crate::dialect::hls::{Interface, Mode, Pragma};
use crate::estimate::rough_traffic;
use crate::rules::hints::MemoryPort;

impl Translation<'_, '_> {
    /// Notes the ports that these interface pragmas of a kernel declare.
    pub(super) fn add_memory_ports(&mut self, instance: Instance, pragmas: &[Pragma]) {
        let design = self.design;
        let port = |pragma: &Pragma| {
            let Pragma::Interface(Interface { mode: Mode::MAxi, port: Some(name), bundle, .. }) = pragma
            else {
                return None;
            };
            let is_its = |&&var: &&_| {
                design.vars[var].name == *name
                    || self.burst_buffer(var).is_some_and(|it| it.write_port.as_ref() == Some(name))
            };
            let argument = *design[instance.kernel].parameters.iter().find(is_its)?;
            Some(MemoryPort {
                argument,
                bundle: bundle.clone()?,
                ports: vec![link_port(design, instance, name)],
                // The port of the writes lies in the same bank, so the first stands for both.
                traffic: if design[argument].name == *name {
                    rough_traffic(design, instance.kernel, argument)
                } else {
                    0
                },
            })
        };
        let ports = Vec::from_iter(pragmas.iter().filter_map(port));
        self.memory_ports.extend(ports);
    }

    pub(super) fn connect_banks(&mut self) {
        self.link.extend(self.banks.settings(&self.memory_ports, self.rw.options.tuning.spreads_ports));
        self.reports.extend(self.banks.reports.drain(..).map(|report| (&PORTS, report)));
    }
}
