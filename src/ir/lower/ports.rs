//! The stream ports of C++ kernels, and the link settings that join them.

use super::*;
use crate::dialect::link::{self, Port, Setting};

/// One instance of a kernel on the card.
pub(super) struct ComputeUnit {
    pub function: FunctionId,
    /// The kernel's own name for its first unit.
    pub name: String,
    pub compute_id: [u64; 3],
    /// The first channel of each parameter that is a stream or an array of streams.
    pub ports: FxHashMap<VarId, ChannelId>,
    /// The ports that the link settings join, each with whether it is the end that writes.
    pub directions: Vec<(ChannelId, bool)>,
}

/// Compute units of one kernel.
const MOST_COMPUTE_UNITS: u64 = 4096;

impl Shared<'_> {
    /// A kernel has more than one only where they differ: in their IDs, or in their streams.
    pub(super) fn compute_units(&mut self) -> Result<Vec<ComputeUnit>, Diagnostic> {
        let design = self.design;
        let settings = if self.is_opencl { Vec::new() } else { link::beside(&design.unit)? };
        let (mut units, mut joined) = (Vec::new(), FxHashMap::default());
        for (function, kernel) in design.kernels() {
            let is_port = |var: &VarId| !self.is_opencl && self.is_channel(design[*var].ty);
            let streams: Vec<_> = kernel.parameters.iter().copied().filter(is_port).collect();
            let shape = design.kernel_shape(function);
            let [width, height, depth] = match shape.is_autorun {
                _ if !streams.is_empty() => [link::unit_count(&settings, &kernel.name), 1, 1],
                true => shape.compute_units,
                false => [1; 3],
            };
            let count = width.saturating_mul(height).saturating_mul(depth);
            if count > MOST_COMPUTE_UNITS {
                let message = format!("{count} compute units are over the limit of {MOST_COMPUTE_UNITS}");
                return Err(Diagnostic::error(message).at(design.unit.place(kernel.name_token)));
            }
            for number in 0..count {
                let unit = link::unit_name(&settings, &kernel.name, number + 1);
                let mut directions = Vec::new();
                let mut port = |var: VarId| {
                    let port = Port { unit: unit.clone(), argument: design[var].name.clone() };
                    let (channel, writes) = self.port(var, &port, &settings, &mut joined)?;
                    directions.extend(writes.map(|writes| (channel, writes)));
                    Ok((var, channel))
                };
                let ports = streams.iter().copied().map(&mut port).collect::<Result<_, Diagnostic>>()?;
                let name = if number == 0 || shape.is_autorun { kernel.name.clone() } else { unit };
                let compute_id = [number / depth / height, number / depth % height, number % depth];
                units.push(ComputeUnit { function, name, compute_id, ports, directions });
            }
        }
        Ok(units)
    }

    /// Whether a call of `unit` whose stream is only known at run time may read `channel`, and write it.
    pub(super) fn reach(&self, unit: &ComputeUnit, channel: ChannelId) -> [bool; 2] {
        let mut directions = unit.directions.iter().filter(|(own, _)| *own == channel).peekable();
        if directions.peek().is_some() {
            return [false, true].map(|wanted| directions.clone().any(|&(_, writes)| writes == wanted));
        }
        let first = unit.ports.get(&self.module.channels[channel].var);
        [self.is_opencl || first.is_some_and(|&first| first <= channel); 2]
    }

    /// Gives the port's channel and, if a setting joins it, whether it is the end that writes.
    /// `joined` has the channel of each setting, by its position, of which one end has been met.
    fn port(
        &mut self,
        var: VarId,
        port: &Port,
        settings: &[Setting],
        joined: &mut FxHashMap<usize, ChannelId>,
    ) -> Result<(ChannelId, Option<bool>), Diagnostic> {
        let design = self.design;
        let connection = settings.iter().enumerate().find_map(|(position, setting)| match setting {
            Setting::Stream { from, to, depth } if from == port || to == port => {
                Some((position, *depth, from == port))
            }
            _ => None,
        });
        let Some((position, depth, writes)) = connection else { return Ok((self.add_channels(var)?, None)) };
        let channel = joined.get(&position).map_or_else(|| self.add_channels(var), |&known| Ok(known))?;
        joined.insert(position, channel);
        let stream = &mut self.module.channels[channel];
        stream.depth = stream.depth.max(depth.unwrap_or(0));
        let own = design.types.pointee(design[var].ty).unwrap_or(design[var].ty);
        if design.types.channel_element(own).map(|element| design.types.size(element))
            != Some(stream.element_size)
        {
            let message = format!("`{}` joins streams whose elements differ in size", settings[position]);
            return Err(Diagnostic::error(message).at(design.unit.place(design[var].name_token)));
        }
        Ok((channel, Some(writes)))
    }
}
