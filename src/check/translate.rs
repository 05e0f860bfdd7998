//! Makes the port's form of a case for the original.

use super::case::in_background;
use super::pairing::{Pairing, Partner};
use super::side::Side;
use super::{Case, Data, Layout, Sink};
use crate::dialect::signature::WorkSize;
use crate::dialect::{Dialect, Language};
use crate::interp::{Argument, Growth, Launch, Settings};
use crate::ir::builtins::word_from_bytes;
use crate::ir::{Kernel, ParameterKind};

/// The queues of a port's own stages start here, far from those of the case.
const STAGE_QUEUES: u32 = 1 << 20;

/// More elements than a case that is repeated can send.
const UNBOUNDED_DEPTH: u64 = 1 << 20;

impl Pairing<'_> {
    /// The same case for the port. None if a kernel or the open end of a channel has no counterpart.
    pub fn translate(&self, case: &Case) -> Option<Case> {
        let (mut launches, mut kept) = (Vec::new(), Vec::new());
        for launch in &case.launches {
            match &self.kernels[launch.kernel] {
                Some(partner) => {
                    let mut ported = self.launch(launch, partner)?;
                    for var in &partner.variables {
                        let position = kept.iter().position(|it| it == var).unwrap_or(kept.len());
                        kept.extend((position == kept.len()).then_some(*var));
                        ported.arguments.push(Argument::Buffer(case.buffers.len() + position));
                    }
                    launches.push(ported)
                }
                None if launch.queue.is_none() && !case.alone => {}
                None => return None,
            }
        }
        // These come last, so that a launch has the same position on both sides.
        let mut companions = Vec::new();
        for (position, launch) in case.launches.iter().enumerate() {
            for (_, stage) in self.stages.iter().filter(|(owner, _)| *owner == launch.kernel) {
                let queue = launch.queue.map(|_| STAGE_QUEUES + stage.kernel.0);
                companions.push([position, launches.len()]);
                launches.push(self.launch(&Launch { queue, ..launch.clone() }, stage)?);
            }
        }
        let all = self.port_kernels(case.launches.iter().map(|launch| launch.kernel));
        for extra in all.into_iter().filter(|&id| !case.alone && self.is_unowned(id)) {
            let kernel = &self.port.module.kernels[extra];
            kernel.parameters.is_empty().then_some(())?;
            launches.push(in_background(extra, kernel));
        }
        let feeds = case.feeds.iter().map(|(channel, data)| Some((self.channels[*channel]?, data.clone())));
        let sinks = case
            .sinks
            .iter()
            .map(|sink| Some(Sink { channel: self.channels[sink.channel]?, ..sink.clone() }));
        let (feeds, sinks) = (feeds.collect::<Option<_>>()?, sinks.collect::<Option<_>>()?);
        let mut ported = Case { launches, companions, feeds, sinks, depths: Vec::new(), ..case.clone() };
        let design = self.original.design;
        ported.buffers.extend(kept.into_iter().map(|var| &design[var]).map(|var| Data {
            name: var.name.clone(),
            layout: Layout::of(&design.types, design.types.dimensions(var.ty).0).into(),
            bytes: vec![0; design.types.size(var.ty) as usize],
            growth: None,
        }));
        // The header's readers may run any way ahead, and its writers lag, as the adapters hold words too.
        if case.settings.schedule == Settings::UPSTREAM_FIRST {
            let (design, channels) = (self.port.design, self.port.module.channels.iter());
            let is_own = |at: crate::preprocess::TokenId| design.is_in_library(design.unit[at].span);
            let deep = channels.filter(|(_, it)| it.is_internal && is_own(design[it.var].name_token));
            ported.depths.extend(deep.map(|(id, _)| (id, UNBOUNDED_DEPTH)));
        }
        // A port may read ahead of the original, as when it copies a whole table.
        let growths = ported.buffers.iter_mut().filter_map(|data| data.growth.as_mut());
        growths.for_each(|Growth { limit, .. }| *limit += *limit / 4 + (1 << 20));
        ported.settings.memory = ported.settings.memory.saturating_mul(2);
        Some(ported)
    }

    fn launch(&self, launch: &Launch, partner: &Partner) -> Option<Launch> {
        let (own, other) =
            (&self.original.module.kernels[launch.kernel], &self.port.module.kernels[partner.kernel]);
        let arguments =
            partner.order.as_ref()?.iter().zip(&other.parameters).map(|(&position, parameter)| {
                match (own.parameters[position].kind, parameter.kind, &launch.arguments[position]) {
                    (
                        ParameterKind::Number(from, 1),
                        ParameterKind::Number(to, 1),
                        Argument::Value(bytes),
                    ) if from.size() != to.size() => {
                        let word = word_from_bytes(from, &bytes[..from.size() as usize]);
                        Argument::Value(word.to_le_bytes()[..to.size() as usize].to_vec())
                    }
                    (_, ParameterKind::Number(..), &Argument::Local(bytes)) => uint(bytes),
                    (.., argument) => argument.clone(),
                }
            });
        let added = partner.added.iter().map(|&size| match size {
            WorkSize::Global(axis) => uint(launch.global[axis]),
            WorkSize::Local(axis) => uint(launch.local[axis]),
            WorkSize::Offset(axis) => uint(launch.offset[axis]),
            WorkSize::Dimensions => uint(launch.dimensions.into()),
        });
        let written = partner.write_ports.iter().map(|&position| launch.arguments[position].clone());
        let queue = launch.queue.filter(|_| !other.shape.is_autorun);
        let ported = Launch {
            kernel: partner.kernel,
            arguments: arguments.chain(added).chain(written).collect(),
            queue,
            ..launch.clone()
        };
        // A task runs once, whatever the host asks for. Intel's run time makes one of each single-work-item kernel.
        let is_task = |side: &Side, kernel: &Kernel| {
            side.design.language != Language::OpenCl
                || side.design.dialect == Dialect::Intel && kernel.shape.is_single_work_item
        };
        let is_forced =
            !partner.added.is_empty() || is_task(self.port, other) && !is_task(self.original, own);
        Some(if is_forced { Launch::task(ported.kernel, ported.arguments, queue) } else { ported })
    }
}

fn uint(value: u64) -> Argument {
    Argument::Value((value as u32).to_le_bytes().into())
}
