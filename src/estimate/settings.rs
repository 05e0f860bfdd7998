//! What a design is built for.

use std::collections::BTreeMap;

use crate::dialect::link::{self, Setting};
use crate::dialect::{Design, Dialect};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// `v++`, for a card: pointers are `m_axi` ports to DDR.
    Kernel,
    /// A block for Vivado, whose memory is unknown and so costs no time.
    Ip,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Whose compiler builds it. The other fields matter only to Xilinx's.
    pub vendor: Dialect,
    pub part: String,
    /// In nanoseconds.
    pub period: f64,
    /// The share of the period that is left for routing.
    pub uncertainty: f64,
    pub flow: Flow,
    /// Loops with more trips than this are pipelined unasked. 0 turns that off.
    pub pipeline_threshold: u64,
    /// Loops with fewer trips than this are unrolled unasked.
    pub unroll_threshold: u64,
    /// Arrays with fewer elements than this become registers.
    pub register_threshold: u64,
    /// Whether dimensions with constant indexes are partitioned for a pipeline.
    pub partitions_for_throughput: bool,
    /// Whether floating-point sums may be reordered.
    pub reorders_floats: bool,
    /// Whether each pointer gets a bundle of its own.
    pub has_port_for_each_pointer: bool,
    /// The cycles that the scheduler allows for memory.
    pub memory_latency: u32,
    /// In bytes: the least width of a port, the most that it is widened to, and what buffers are aligned to.
    pub narrowest_port: u64,
    pub widest_port: u64,
    pub alignment: u64,
    /// The bank that the linker gives a pointer, by kernel and argument. All others share one.
    pub banks: BTreeMap<(String, String), String>,
    /// The compute units that the linker makes of a kernel, if more than one.
    pub units: BTreeMap<String, u64>,
}

impl Settings {
    /// A Stratix 10 for Intel, and the kernel flow on a U250 at 300 MHz for Xilinx.
    pub fn new(vendor: Dialect) -> Self {
        Self {
            vendor,
            part: "xcu250".into(),
            period: 10.0 / 3.0,
            uncertainty: 0.27,
            flow: Flow::Kernel,
            pipeline_threshold: 64,
            unroll_threshold: 0,
            register_threshold: 4,
            partitions_for_throughput: true,
            reorders_floats: false,
            has_port_for_each_pointer: false,
            memory_latency: 64,
            narrowest_port: 1,
            widest_port: 64,
            alignment: 64,
            banks: BTreeMap::new(),
            units: BTreeMap::new(),
        }
    }

    /// With the banks and the compute units that the linker's settings give the kernels of `design`.
    pub fn linked(mut self, design: &Design, settings: &[Setting]) -> Self {
        let kernels: Vec<_> = design.kernels().map(|(_, kernel)| &kernel.name[..]).collect();
        for setting in settings {
            match setting {
                Setting::Units { kernel, count, .. } => _ = self.units.insert(kernel.clone(), *count),
                Setting::Memory { port, bank } => {
                    let kernel = link::kernel_of(settings, &kernels, &port.unit);
                    self.banks.extend(kernel.map(|it| ((it.into(), port.argument.clone()), bank.clone())));
                }
                Setting::Stream { .. } => {}
            }
        }
        self
    }

    pub(super) fn is_intel(&self) -> bool {
        self.vendor == Dialect::Intel
    }

    pub(super) fn is_alveo(&self) -> bool {
        ["xcu", "xcvu", "xilinx_u", "xilinx_aws"].iter().any(|prefix| self.part.starts_with(prefix))
    }
}

impl std::fmt::Display for Settings {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let flow = if self.flow == Flow::Kernel { "kernel" } else { "IP" };
        match self.vendor {
            Dialect::Intel => out.write_str("a Stratix 10"),
            Dialect::Xilinx => write!(out, "{} at {:.0} MHz, {flow} flow", self.part, 1000.0 / self.period),
        }
    }
}
