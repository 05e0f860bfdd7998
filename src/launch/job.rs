//! Binds a launch file to a program.

use super::{Argument, Array, ChannelEnd, Launch, LaunchFile, error_at};
use crate::dialect::Design;
use crate::interp::{self, Job, Outcome, Settings};
use crate::ir::{ChannelId, Module, ParameterKind};
use crate::source::Diagnostic;

#[doc(hidden)]
impl LaunchFile {
    /// The job that this file describes, and the element type and shape of each of its buffers as
    /// an array without bytes. `seed` decides random contents.
    pub fn job(
        &self,
        design: &Design,
        module: &Module,
        seed: u64,
        settings: Settings,
    ) -> Result<(Job, Vec<Array>), Diagnostic> {
        let launches =
            self.launches.iter().map(|launch| self.bind(launch, design, module)).collect::<Result<_, _>>()?;
        let mut arrays = self.arrays(seed, settings.memory)?;
        let buffers = self.buffers.iter().zip(&mut arrays).map(|(buffer, array)| interp::Buffer {
            name: buffer.name.clone(),
            bytes: std::mem::take(&mut array.bytes),
            growth: None,
        });
        let mut job = Job {
            buffers: buffers.collect(),
            launches,
            stand_ins: self.stand_ins,
            settings,
            ..Job::default()
        };
        for end in &self.ends {
            let ((channel, is_fed), buffer) = (end.bind(module)?, &job.buffers[end.buffer]);
            if is_fed {
                job.feeds.push((channel, buffer.clone()));
            } else {
                let size = module.channels[channel].element_size.max(1);
                job.capacities.push((channel, buffer.bytes.len() as u64 / size));
            }
        }
        Ok((job, arrays))
    }

    /// Puts what was written to each channel of `[channels]` into its buffer, in place of its contents.
    pub fn collect_written(&self, module: &Module, outcome: &mut Outcome) {
        for end in &self.ends {
            if let Ok((channel, false)) = end.bind(module) {
                outcome.buffers[end.buffer].bytes = outcome.held.remove(&channel).unwrap_or_default();
            }
        }
    }

    /// One launch with its arguments as bytes, or what is wrong with it.
    pub fn bind(
        &self,
        launch: &Launch,
        design: &Design,
        module: &Module,
    ) -> Result<interp::Launch, Diagnostic> {
        let Some(id) = module.kernel_named(&launch.kernel) else {
            let names: Vec<_> =
                design.kernels().map(|(_, kernel)| format!("`{}`", kernel.name)).take(20).collect();
            let help = if names.is_empty() {
                "the program has no kernels".into()
            } else {
                format!("the program has {}", names.join(", "))
            };
            return Err(
                error_at(&launch.kernel_place, format!("there is no kernel `{}`", launch.kernel)).help(help)
            );
        };
        let kernel = &module.kernels[id];
        if kernel.shape.is_autorun {
            return Err(error_at(
                &launch.kernel_place,
                format!("`{}` is an autorun kernel, which starts by itself", kernel.name),
            ));
        }
        let place = launch.arguments_place.clone().or(launch.kernel_place.clone());
        let mut arguments = Vec::new();
        for (index, argument) in launch.arguments.iter().enumerate() {
            let by_value = kernel
                .parameters
                .get(index)
                .filter(|parameter| !matches!(parameter.kind, ParameterKind::Buffer | ParameterKind::Local));
            arguments.push(match (argument, by_value) {
                (&Argument::Buffer(buffer), _) => interp::Argument::Buffer(buffer),
                (&Argument::Local(bytes), _) => interp::Argument::Local(bytes),
                (Argument::Value(value), Some(parameter))
                    if launch.arguments.len() == kernel.parameters.len() =>
                {
                    let refusal = |cause| {
                        error_at(
                            &place,
                            format!("argument `{}` of `{}`: {cause}", parameter.name, kernel.name),
                        )
                    };
                    interp::Argument::Value(
                        value.encode(&design.types, design[parameter.var].ty).map_err(refusal)?,
                    )
                }
                // The refusal below says what is wrong.
                (Argument::Value(_), _) => interp::Argument::Value(Vec::new()),
            });
        }
        let triple = |sizes: &[u64]| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
        let bound = interp::Launch {
            kernel: id,
            arguments,
            dimensions: launch.global.len() as u32,
            global: triple(&launch.global),
            local: launch.local.as_deref().map(triple).or(kernel.shape.required_group_size).unwrap_or([1; 3]),
            offset: std::array::from_fn(|axis| launch.offset.get(axis).copied().unwrap_or(0)),
            queue: (!launch.is_background).then_some(launch.queue),
        };
        bound.refusal(kernel, self.buffers.len()).map_or(Ok(bound), |refusal| Err(error_at(&place, refusal)))
    }
}

impl ChannelEnd {
    /// The channel, and whether the buffer feeds it.
    fn bind(&self, module: &Module) -> Result<(ChannelId, bool), Diagnostic> {
        let name = &self.channel;
        let Some(id) = module.channels.ids().find(|&id| module.channels[id].name == *name) else {
            return Err(error_at(&self.place, format!("there is no channel `{name}`")));
        };
        let is_read = module.kernels.values().any(|kernel| kernel.reads.contains(&id));
        if is_read && module.kernels.values().any(|kernel| kernel.writes.contains(&id)) {
            return Err(error_at(&self.place, format!("kernels hold both ends of `{name}`")));
        }
        Ok((id, is_read))
    }
}

impl Outcome {
    /// Moves the buffers' bytes into the arrays that [`LaunchFile::job`] gave, each with its name.
    pub fn take_arrays(&mut self, arrays: Vec<Array>) -> Vec<(String, Array)> {
        self.buffers
            .drain(..)
            .zip(arrays)
            .map(|(mut buffer, array)| {
                let size = array.element.size() as usize;
                let is_whole = array.shape.iter().product::<u64>() as usize * size == buffer.bytes.len();
                buffer.bytes.resize(buffer.bytes.len().next_multiple_of(size), 0);
                let flat = Array::flat(array.element, buffer.bytes);
                (buffer.name, if is_whole { Array { shape: array.shape, ..flat } } else { flat })
            })
            .collect()
    }
}
