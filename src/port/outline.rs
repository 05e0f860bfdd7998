//! What a host program sees of a design: its kernels, and the channels between them.

use std::collections::BTreeMap;

use super::{Calls, Port};
use crate::dialect::graph::{ChannelGraph, Instance};
use crate::dialect::{Design, Dialect};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outline {
    pub kernels: Vec<Kernel>,
    pub links: Vec<Link>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    pub name: String,
    pub parameters: Vec<String>,
    /// The positions of each two pointers whose accesses must keep their order if they get one buffer.
    pub ordered_pairs: Vec<(usize, usize)>,
    pub is_autorun: bool,
    /// How many copies of an autorun kernel run.
    pub copies: usize,
}

/// The elements of one channel or pipe that join the same two kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Link {
    pub channel: String,
    pub elements: usize,
    pub depth: Option<i64>,
    /// Positions in [`Outline::kernels`]. None is an end outside the program.
    pub writer: Option<usize>,
    pub reader: Option<usize>,
}

/// A program before and after its port.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outlines {
    pub original: Outline,
    /// None unless the port is OpenCL C.
    pub port: Option<Outline>,
    /// None unless the port is for Xilinx, and can be read.
    pub calls: Option<Calls>,
    /// The `-D` flags that the original was read with.
    pub defines: Vec<String>,
}

impl Outlines {
    pub fn of(port: &Port) -> Option<Self> {
        let (original, ported) = (port.original.0.read(port.original.1).ok()?, port.read().ok());
        let for_xilinx = ported.as_ref().filter(|it| it.dialect == Dialect::Xilinx);
        Some(Self {
            original: Outline::of(&original),
            port: ported.as_ref().filter(|_| port.program.is_some()).map(Outline::of),
            calls: for_xilinx.map(|it| Calls::of(&original, it)),
            defines: original.flags.defines.clone(),
        })
    }
}

impl Outline {
    pub fn of(design: &Design) -> Self {
        let ids: Vec<_> = design.kernels().map(|(id, _)| id).collect();
        let kernels = ids.iter().map(|&id| Kernel {
            name: design[id].name.clone(),
            parameters: design[id]
                .parameters
                .iter()
                .map(|&parameter| design[parameter].name.clone())
                .collect(),
            ordered_pairs: crate::rules::hints::overlap::ordered_pairs(design, id),
            is_autorun: design.kernel_shape(id).is_autorun,
            copies: Instance::all_of(design, id).len(),
        });
        let positions: BTreeMap<_, _> = ids.iter().zip(0..).collect();
        let ends = |instances: Vec<Instance>| {
            let mut ends: Vec<_> =
                instances.iter().map(|instance| positions.get(&instance.kernel).copied()).collect();
            ends.dedup();
            if ends.is_empty() { vec![None] } else { ends }
        };
        let graph = ChannelGraph::of(design);
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for element in graph.elements() {
            for writer in ends(graph.writers(element)) {
                for reader in
                    ends(graph.readers(element)).into_iter().filter(|reader| reader.or(writer).is_some())
                {
                    *counts.entry((element.channel, writer, reader)).or_default() += 1;
                }
            }
        }
        let links = counts.into_iter().map(|((channel, writer, reader), elements)| Link {
            channel: design[channel].name.clone(),
            depth: design.declared_depth(channel).and_then(|depth| depth.value),
            elements,
            writer,
            reader,
        });
        Self { kernels: kernels.collect(), links: links.collect() }
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// Whether the kernel at this position reads or writes a channel.
    pub fn is_linked(&self, kernel: usize) -> bool {
        self.links.iter().any(|link| link.writer == Some(kernel) || link.reader == Some(kernel))
    }
}
