//! Matches the kernels and channels of a port with those of its original.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Options;
use super::arguments::{added, order, variables, write_ports};
use super::networks::{networks, networks_joining};
use super::side::Side;
use crate::arena::Arena;
use crate::dialect::graph::{Element, Instance, PipeNames, indexed_name, unit_kernel_name};
use crate::dialect::signature::WorkSize;
use crate::dialect::{Dialect, KernelShape};
use crate::edit::unused_name;
use crate::ir::{ChannelId, KernelId, Parameter};
use crate::sema::{Builtin, VarId, WorkItemQuery};

pub(super) struct Pairing<'a> {
    pub original: &'a Side<'a>,
    pub port: &'a Side<'a>,
    pub kernels: Arena<KernelId, Option<Partner>>,
    pub channels: Arena<ChannelId, Option<ChannelId>>,
    /// The port's kernels that stand for none of the original's.
    pub extras: Vec<KernelId>,
    /// Those extras that are a part of a C++ kernel of the original. The host starts them with it.
    pub stages: Vec<(KernelId, Partner)>,
}

pub(super) struct Partner {
    pub kernel: KernelId,
    /// For each of its parameters, the position of the original's. None if they do not fit.
    pub order: Option<Vec<usize>>,
    /// What its further parameters stand for, if it runs a whole NDRange as one task.
    pub added: Vec<WorkSize>,
    /// For each pointer after those, the position of the original's parameter whose buffer it takes.
    pub write_ports: Vec<usize>,
    /// The original's variables at program scope that its last parameters are buffers for.
    pub variables: Vec<VarId>,
}

impl Side<'_> {
    /// Each compute unit of an autorun kernel has a name of its own.
    pub fn unit_name(&self, kernel: KernelId) -> String {
        let kernel = &self.module.kernels[kernel];
        let instance = Instance { kernel: kernel.function, unit: kernel.compute_id };
        match kernel.compute_id[0] {
            _ if !kernel.shape.is_autorun => kernel.name.clone(),
            number @ 1.. if self.is_cpp() => format!("{}_{}", kernel.name, number + 1),
            _ => unit_kernel_name(self.design, instance),
        }
    }

    /// What each channel would be called in `other`: as a stream port there, or else as a pipe.
    fn channel_names_in(&self, other: &Side) -> Vec<String> {
        let (design, is_intel) = (self.design, self.design.dialect == Dialect::Intel);
        let pipes = (is_intel && !other.is_cpp()).then(|| PipeNames::of(design));
        let channels = self.module.channels.values().as_slice();
        let name = |channel: &crate::ir::Channel| {
            let indexes = channel.name.split(['[', ']']).skip(1).filter_map(|index| index.parse().ok());
            let element = Element { channel: channel.var, index: indexes.collect() };
            match &pipes {
                Some(pipes) => pipes.pipe(&element).unwrap_or_else(|| channel.name.clone()),
                None if element.index.is_empty() => unused_name(&design.unit, &format!("{}_", channel.name)),
                None => unused_name(&design.unit, &indexed_name(&design[channel.var].name, &element.index)),
            }
        };
        channels.iter().map(name).collect()
    }
}

fn stem_and_indexes(name: &str) -> (&str, &str) {
    name.split_at(name.find('[').unwrap_or(name.len()))
}

/// The port's name for a kernel or channel, if the user has given one.
fn renamed(options: &Options, name: &str) -> Option<String> {
    // A new name for an array of channels holds for each element.
    let (stem, indexes) = stem_and_indexes(name);
    let new = |old: &str| options.matches.iter().find(|pair| pair.0 == old).map(|pair| pair.1.clone());
    new(name).or_else(|| Some(new(stem)? + indexes))
}

/// The stream ports of C++ kernels may share a name. Each goes with the one that its kernel's partner uses
/// in the same way, or else a kernel that is joined to that. OpenCL C has a number after all names but the first.
fn among_namesakes(
    [original, port]: [&Side; 2],
    kernels: &Arena<KernelId, Option<Partner>>,
    port_networks: &[Vec<KernelId>],
    id: ChannelId,
    options: &Options,
) -> Option<ChannelId> {
    let own = &original.module.channels[id];
    let ends = |side: &Side, users: &[KernelId], channel| {
        side.channel_ends(users.iter().copied()).map(|all| all.contains(&channel))
    };
    let user = original.module.kernels.ids().find(|&it| ends(original, &[it], id) != [false; 2])?;
    let partner = kernels[user].as_ref()?.kernel;
    let network = port_networks.iter().find(|it| it.contains(&partner))?;
    let is_namesake = |its: &crate::ir::Channel| {
        let [(stem, indexes), (its_stem, its_indexes)] =
            [&own.name, &its.name].map(|name| stem_and_indexes(name));
        let is_numbered =
            its_stem == stem || crate::edit::unnumbered(its_stem) == Some(stem) && !port.is_cpp();
        let is_matched = options.matches.iter().any(|(old, new)| (&old[..], &new[..]) == (stem, its_stem));
        (is_numbered || is_matched) && indexes == its_indexes && its.element_size == own.element_size
    };
    let all_ends = ends(original, &Vec::from_iter(original.module.kernels.ids()), id);
    let candidates = port.module.channels.iter().filter(|(_, its)| is_namesake(its)).map(|(its, _)| its);
    let mut alike = candidates.filter(|&its| ends(port, network, its) == all_ends).peekable();
    let first = alike.peek().copied();
    alike.find(|&its| ends(port, &[partner], its) == ends(original, &[user], id)).or(first)
}

fn pair_channels(
    [original, port]: [&Side; 2],
    kernels: &Arena<KernelId, Option<Partner>>,
    options: &Options,
) -> Arena<ChannelId, Option<ChannelId>> {
    let (mut counts, port_networks) = (FxHashMap::<_, usize>::default(), LazyCell::new(|| networks(port)));
    for channel in original.module.channels.values().filter(|it| !it.is_internal) {
        *counts.entry(&channel.name).or_default() += 1;
    }
    // A port of a kernel wins over a stream of the same name inside one.
    let mut ids: Vec<_> = port.module.channels.ids().collect();
    ids.sort_by_key(|&id| !port.module.channels[id].is_internal);
    let by_name: FxHashMap<_, _> = ids.into_iter().map(|id| (&port.module.channels[id].name, id)).collect();
    let by_old_name: FxHashMap<_, _> =
        port.channel_names_in(original).into_iter().zip(port.module.channels.ids()).collect();
    let channels = original.module.channels.iter().zip(original.channel_names_in(port));
    let partner = |((id, own), new_name): ((ChannelId, &crate::ir::Channel), String)| {
        if !own.is_internal && counts[&own.name] > 1 {
            return among_namesakes([original, port], kernels, &port_networks, id, options);
        }
        let found = match renamed(options, &own.name) {
            Some(name) => by_name.get(&name),
            None => by_name.get(&own.name).or(by_name.get(&new_name)).or(by_old_name.get(&own.name)),
        };
        found.copied().filter(|&id| port.module.channels[id].element_size == own.element_size)
    };
    channels.map(partner).collect()
}

impl<'a> Pairing<'a> {
    /// Whether only the port runs this kernel as dataflow processes.
    pub fn has_new_processes(&self, id: KernelId) -> bool {
        let count = |side: &Side, id: KernelId| side.module.kernels[id].processes.len();
        self.kernels[id]
            .as_ref()
            .is_some_and(|it| count(self.port, it.kernel) > 1 && count(self.original, id) <= 1)
    }

    pub fn of(original: &'a Side<'a>, port: &'a Side<'a>, options: &Options) -> Self {
        let mut free: FxHashMap<_, _> =
            port.module.kernels.ids().map(|id| (port.unit_name(id), id)).collect();
        let has_cpp = original.is_cpp() || port.is_cpp();
        let is_lone = has_cpp && original.module.kernels.len() == 1 && free.len() == 1;
        // The processes of a dataflow region become kernels, and each takes the arguments that it needs.
        let is_split = original.is_cpp() && free.len() > original.module.kernels.len();
        let kernels = original.module.kernels.iter().map(|(id, own)| {
            let name = original.unit_name(id);
            // A name that C++ or its library has gets this ending.
            let respelled = || unused_name(&original.design.unit, &format!("{name}_kernel"));
            // Release 0.1.0 named a C++ kernel with several compute units as the first of them.
            let first_unit = Instance { kernel: own.function, unit: own.compute_id };
            let kernel = free
                .remove(&renamed(options, &name).unwrap_or(name.clone()))
                .or_else(|| has_cpp.then(|| free.remove(&respelled())).flatten())
                .or_else(|| {
                    has_cpp.then(|| free.remove(&unit_kernel_name(original.design, first_unit))).flatten()
                })
                .or_else(|| is_lone.then(|| free.drain().next()).flatten().map(|(_, id)| id))?;
            let all = &port.module.kernels[kernel].parameters;
            let variables = variables(original, own, all);
            let its = &all[..all.len() - variables.len()];
            let by_name = is_split.then(|| order(own, its, true)).flatten();
            let order = by_name.or_else(|| order(own, its, options.matches_arguments));
            Some(Partner {
                kernel,
                order,
                added: added(own, its),
                write_ports: write_ports(own, its),
                variables,
            })
        });
        let kernels = kernels.collect();
        let mut extras: Vec<_> = free.into_values().collect();
        extras.sort();
        let channels = pair_channels([original, port], &kernels, options);
        let mut pairing = Self { original, port, kernels, channels, extras, stages: Vec::new() };
        if is_split {
            pairing.find_stages();
        }
        pairing
    }

    fn find_stages(&mut self) {
        for (owner, own) in self.original.module.kernels.iter() {
            for kernel in self.port_kernels([owner].into_iter()) {
                let its = &self.port.module.kernels[kernel];
                let is_started = !self.port.traits[kernel].is_endless || !its.parameters.is_empty();
                let order =
                    order(own, &its.parameters, true).filter(|_| is_started && self.is_unowned(kernel));
                if order.is_some() {
                    let (added, write_ports, variables) = Default::default();
                    self.stages.push((owner, Partner { kernel, order, added, write_ports, variables }));
                }
            }
        }
    }

    /// Whether this kernel of the port stands for none of the original's, nor for a part of one.
    pub fn is_unowned(&self, kernel: KernelId) -> bool {
        self.extras.contains(&kernel) && self.stages.iter().all(|(_, stage)| stage.kernel != kernel)
    }

    pub fn sides(&self) -> [&'a Side<'a>; 2] {
        [self.original, self.port]
    }

    /// Each parameter of `kernel` that the port has too, with the port's.
    pub fn parameters(&self, kernel: KernelId) -> Vec<(&'a Parameter, &'a Parameter)> {
        let Some(Partner { kernel: partner, order: Some(order), .. }) = &self.kernels[kernel] else {
            return Vec::new();
        };
        let own = order.iter().map(|&position| &self.original.module.kernels[kernel].parameters[position]);
        own.zip(&self.port.module.kernels[*partner].parameters).collect()
    }

    /// The sets of the original's kernels that channels or variables join, on either side.
    pub fn networks(&self) -> Vec<Vec<KernelId>> {
        let partners = self.kernels.iter().filter_map(|(id, partner)| Some((partner.as_ref()?.kernel, id)));
        let originals: FxHashMap<_, _> = partners.collect();
        let pairs = networks(self.port).into_iter().flat_map(|network| {
            let own: Vec<_> = network.iter().filter_map(|its| originals.get(its).copied()).collect();
            own.windows(2).map(|pair| [pair[0], pair[1]]).collect::<Vec<_>>()
        });
        networks_joining(self.original, pairs)
    }

    /// The port's kernels that run in place of these, with the extra ones that channels lead to.
    pub fn port_kernels(&self, kernels: impl Iterator<Item = KernelId>) -> Vec<KernelId> {
        let (mut all, mut carried) = (Vec::new(), Vec::new());
        for (id, partner) in kernels.filter_map(|id| Some((id, self.kernels[id].as_ref()?.kernel))) {
            let (own, its) = (&self.original.module.kernels[id], &self.port.module.kernels[partner]);
            all.push(partner);
            // Autorun kernels may have taken over all its channels.
            if its.reads.is_empty() && its.writes.is_empty() {
                carried.extend(own.reads.iter().chain(&own.writes).filter_map(|&end| self.channels[end]));
            }
        }
        let (kernels, mut at) = (&self.port.module.kernels, 0);
        while let Some(&known) = all.get(at) {
            let ends = |id: KernelId| kernels[id].reads.iter().chain(&kernels[id].writes);
            let is_shared = |end| ends(known).chain(&carried).any(|own| own == end);
            let is_joined = |&id: &KernelId| !all.contains(&id) && ends(id).any(is_shared);
            let joined: Vec<_> = self.extras.iter().copied().filter(is_joined).collect();
            all.extend(joined);
            at += 1;
        }
        all
    }

    /// How `kernel` may be launched so that the port takes the launch too. A port that shrinks the
    /// groups of a kernel that works in groups to one work-item gets no such favour.
    pub fn common_shape(&self, kernel: KernelId) -> KernelShape {
        let (design, own) = (self.original.design, &self.original.module.kernels[kernel]);
        let Some(partner) = &self.kernels[kernel] else { return own.shape };
        let other = self.port.module.kernels[partner.kernel].shape;
        let works_in_groups = || {
            use WorkItemQuery::{LocalId, LocalSize};
            let mut builtins =
                design.reachable_exprs(own.function).filter_map(|expr| design.as_builtin(expr));
            builtins.any(|(builtin, _)| matches!(builtin, Builtin::WorkItem(LocalId | LocalSize)))
        };
        let required = other
            .required_group_size
            .filter(|_| partner.added.is_empty())
            .filter(|&size| !own.shape.is_single_work_item && (size != [1; 3] || !works_in_groups()));
        KernelShape {
            required_group_size: own.shape.required_group_size.or(required),
            max_group_size: own.shape.max_group_size.into_iter().chain(other.max_group_size).min(),
            ..own.shape
        }
    }

    /// The port's depth for each channel that it makes deeper.
    pub fn deeper_channels(&self) -> Vec<(ChannelId, u64)> {
        let depth = |(id, own): (ChannelId, &crate::ir::Channel)| {
            let depth = self.port.module.channels[self.channels[id]?].depth;
            (depth > own.depth.max(1)).then_some((id, depth))
        };
        self.original.module.channels.iter().filter_map(depth).collect()
    }

    /// The same for each that it makes shallower.
    pub fn shallower_channels(&self) -> impl Iterator<Item = (ChannelId, u64)> {
        self.original.module.channels.iter().filter_map(|(id, own)| {
            let depth = self.capacity(self.channels[id]?).max(1);
            (depth < own.depth).then_some((id, depth))
        })
    }

    /// What a channel of the port holds, with those that added kernels hand its tokens on to.
    pub fn capacity(&self, channel: ChannelId) -> u64 {
        let module = &self.port.module;
        let next = |&from: &ChannelId| {
            let relay =
                self.extras.iter().map(|&id| &module.kernels[id]).find(|it| it.reads.iter().eq([&from]))?;
            relay.writes.first().copied().filter(|_| relay.writes.len() == 1 && relay.shape.is_autorun)
        };
        let row = BTreeSet::from_iter(std::iter::successors(Some(channel), next).take(self.extras.len() + 1));
        row.into_iter().map(|id| module.channels[id].depth).sum()
    }
}
