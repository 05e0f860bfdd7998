//! The two programs as symbolic execution takes them, and what can be told of a pair of kernels without it.

use std::collections::BTreeSet;

use super::fences::flags_to_keep;
use super::launches::local_bytes;
use super::pairing::{Pairing, Partner};
use super::side::Side;
use crate::arena::Arena;
use crate::dialect::{Dialect, Language};
use crate::ir::{
    self, ChannelId, Instruction, Kernel, KernelId, Module, Object, Op, Packed, PackedCall, Probes, Site,
};
use crate::source::Diagnostic;
use crate::symbolic::{Pair, Subject};

pub(super) struct Lowered<'a> {
    pairing: &'a Pairing<'a>,
    pub modules: [Module; 2],
    channels: Arena<ChannelId, Option<ChannelId>>,
    /// The positions of parameters in their order, if the original stands for its own port.
    own_order: Option<Vec<usize>>,
}

impl<'a> Lowered<'a> {
    pub fn of(pairing: &'a Pairing<'a>, more: Probes) -> Result<Self, Diagnostic> {
        let probes = Probes { for_proof: true, loops_are_restarts: pairing.original.is_cpp(), ..more };
        let own = Probes { as_ported: pairing.original.is_cpp() && !pairing.port.is_cpp(), ..probes };
        let modules = [ir::lower(pairing.original.design, own)?, ir::lower(pairing.port.design, probes)?];
        // Each copy of a stream's declaration is a channel, so unrolling can number them otherwise.
        let is_numbered_alike =
            |(module, side): (&Module, &Side)| module.channels.len() == side.module.channels.len();
        let is_paired = modules.iter().zip(pairing.sides()).all(is_numbered_alike);
        let channels =
            modules[0].channels.ids().map(|id| is_paired.then(|| pairing.channels[id]).flatten()).collect();
        let mut lowered = Self { pairing, modules, channels, own_order: None };
        lowered.pair_renamed_channels();
        Ok(lowered)
    }

    /// The original on both sides.
    pub fn of_original(pairing: &'a Pairing<'a>, more: Probes) -> Result<Self, Diagnostic> {
        let lower = || ir::lower(pairing.original.design, Probes { for_proof: true, ..more });
        let modules = [lower()?, lower()?];
        let channels = modules[0].channels.ids().map(Some).collect();
        let most = modules[0].kernels.values().map(|it| it.parameters.len()).max().unwrap_or(0);
        Ok(Self { pairing, modules, channels, own_order: Some((0..most).collect()) })
    }

    pub fn has_port(&self) -> bool {
        self.own_order.is_none()
    }

    /// Pairs the inner channels that no name pairs, in the order in which kernels use them. That is a
    /// guess, which the proofs of both ends test.
    fn pair_renamed_channels(&mut self) {
        let [original, port] = &self.modules;
        let mut taken: BTreeSet<_> = self.channels.values().flatten().copied().collect();
        let written: BTreeSet<_> = original.kernels.values().flat_map(|kernel| &kernel.writes).collect();
        for (id, partner) in self.pairing.kernels.iter() {
            let Some(partner) = partner else { continue };
            let [mut own, mut its] =
                [&original.kernels[id], &port.kernels[partner.kernel]].map(reads_in_order);
            own.retain(|id| self.channels[*id].is_none() && written.contains(id));
            its.retain(|id| !taken.contains(id));
            for (own, its) in own.into_iter().zip(its) {
                if original.channels[own].element_size == port.channels[its].element_size {
                    self.channels[own] = Some(its);
                    taken.insert(its);
                }
            }
        }
    }

    /// The coverage counters of a place, if it was lowered with any.
    pub fn counters(&self, side: usize, site: Site) -> Vec<usize> {
        let all = &self.modules[side].counters;
        (0..all.len()).filter(|&counter| all[counter].contains(&site)).collect()
    }

    /// A kernel and its port, as symbolic execution takes them.
    pub fn pair(&self, id: KernelId) -> Option<Pair<'_>> {
        let subject = |side: usize, id: KernelId| {
            let module = &self.modules[side];
            Subject { design: self.pairing.sides()[side].design, module, kernel: &module.kernels[id] }
        };
        let (original, Partner { kernel, order, added, .. }) =
            (subject(0, id), self.pairing.kernels[id].as_ref()?);
        let (port, order, added) = match &self.own_order {
            Some(all) => (original, &all[..original.kernel.parameters.len()], &[][..]),
            None => (subject(1, *kernel), &order.as_ref()?[..], &added[..]),
        };
        let is_intel = original.design.dialect == Dialect::Intel;
        let limit = |parameter: &ir::Parameter| is_intel.then(|| local_bytes(original.design, parameter.var));
        let local_bytes = original.kernel.parameters.iter().map(limit).collect();
        (order.len() + added.len() == port.kernel.parameters.len()).then_some(())?;
        let (channels, fences) =
            (&self.channels, flags_to_keep(self.pairing, original.kernel.uses_channels()));
        Some(Pair {
            original,
            port,
            order,
            added,
            channels,
            fences,
            has_claims: false,
            distances: Vec::new(),
            local_bytes,
        })
    }

    /// What rules out a proof, whatever the code.
    pub fn obstacle(&self, pair: &Pair) -> Option<&'static str> {
        let [own, its] = [pair.original, pair.port].map(|it| it.kernel.shape);
        let required =
            [own, its].map(|it| it.required_group_size.or(it.is_single_work_item.then_some([1; 3])));
        let is_cpp = self.pairing.port.is_cpp();
        let has_same_range = match pair.added {
            [] => {
                own.is_single_work_item == its.is_single_work_item
                    && (required[1].is_none() || required[0] == required[1])
            }
            _ => (its.is_single_work_item || is_cpp) && !own.is_single_work_item,
        };
        // Xilinx's OpenCL has no autorun, so there a kernel that the host starts once is all that can stand for it.
        let launched = if own.is_autorun { pair.port } else { pair.original };
        let has_no_autorun =
            launched.design.dialect == Dialect::Xilinx && launched.design.language == Language::OpenCl;
        if !has_same_range || own.is_autorun != its.is_autorun && !(has_no_autorun && own.is_single_work_item)
        {
            return Some("it is started in another way");
        }
        let kernel = pair.original.kernel;
        let has = |op: Op| kernel.code.iter().any(|instruction| instruction.op == op);
        if is_cpp && !self.pairing.original.is_cpp() && has(Op::Atomic) && kernel.uses_channels() {
            return Some("its atomic functions are atomic only within one kernel");
        }
        // Intel promises only a least depth, so there a kernel that finds more room does nothing new.
        let tests_fullness =
            |it: &Instruction| it.op == Op::ChannelReady && kernel.registers[it.operands[1].index()] != 0;
        let is_xilinx = pair.original.design.dialect != Dialect::Intel;
        let sees_room =
            is_xilinx && (has(Op::TrySend) || kernel.code.iter().any(tests_fullness)) || has(Op::ChannelFill);
        let [original, port] = &self.modules;
        let used: BTreeSet<_> = kernel.reads.iter().chain(&kernel.writes).collect();
        // One that tests for emptiness can tell how far a writer has run ahead.
        let sees_depth = sees_room || is_xilinx && has(Op::ChannelReady);
        original.channels.iter().filter(|(id, _)| sees_depth || used.contains(id)).find_map(|(id, own)| {
            let its = &port.channels[self.channels[id]?];
            let is_loop = kernel.reads.contains(&id) && kernel.writes.contains(&id);
            // C++ gives a stream its depth where both ends are joined, and here that is outside the program.
            let has = |ends: fn(&Kernel) -> &Vec<ChannelId>| {
                original.kernels.values().any(|it| ends(it).contains(&id))
            };
            let is_joined_later =
                || (is_cpp || self.pairing.original.is_cpp()) && has(|it| &it.reads) != has(|it| &it.writes);
            let differs = its.depth.max(1) < own.depth.max(1) || sees_depth && its.depth != own.depth;
            if differs && (sees_room && its.depth != own.depth || !is_joined_later()) {
                return Some("a channel has another depth");
            }
            (own.is_internal != its.is_internal && used.contains(&id) && !is_loop)
                .then_some("a channel leads elsewhere")
        })
    }

    pub fn merges_channels(&self) -> bool {
        let partners = || self.channels.values().flatten();
        partners().collect::<BTreeSet<_>>().len() < partners().count()
    }

    pub fn has_same_statics(&self) -> bool {
        same_objects(&self.modules[0].statics, &self.modules[1].statics)
    }

    /// Whether the two are the same code, if their statics are the same.
    pub fn is_same(&self, pair: &Pair) -> bool {
        let ([original, port], [own, other]) = (&self.modules, [pair.original.kernel, pair.port.kernel]);
        let same_instruction = |a: &Instruction, b: &Instruction| match a.op {
            Op::Printf | Op::CallExternal => {
                (a.op, a.operands) == (b.op, b.operands) && same_call(call(original, a), call(port, b))
            }
            // Each program numbers the types of elements in its own way.
            op if op.uses_channel() => a.same_as(&Instruction { immediates: a.immediates, ..*b }),
            _ => a.same_as(b),
        };
        own.shape.is_autorun == other.shape.is_autorun
            && pair.order.iter().copied().eq(0..own.parameters.len())
            && all_same(&own.parameters, &other.parameters, |a, b| (a.kind, &a.registers) == (b.kind, &b.registers))
            // The code names channels by number.
            && (&own.reads, &own.writes) == (&other.reads, &other.writes)
            && own.reads.iter().chain(&own.writes).all(|&id| self.channels[id] == Some(id))
            && own.processes == other.processes
            && own.registers == other.registers
            && same_objects(&own.objects, &other.objects)
            && all_same(&own.code, &other.code, same_instruction)
    }
}

fn reads_in_order(kernel: &Kernel) -> Vec<ChannelId> {
    let reads = kernel.code.iter().filter(|it| matches!(it.op, Op::Receive | Op::TryReceive));
    let named: Vec<_> = reads.map(|read| kernel.registers[read.operands[0].index()]).collect();
    let mut all = kernel.reads.clone();
    all.sort_by_cached_key(|id| named.iter().position(|&number| number == u64::from(id.0)));
    all
}

fn all_same<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

fn same_objects(a: &[Object], b: &[Object]) -> bool {
    all_same(a, b, |a, b| (a.space, a.size, &a.bytes) == (b.space, b.size, &b.bytes))
}

fn call<'a>(module: &'a Module, instruction: &Instruction) -> &'a PackedCall {
    &module.calls[instruction.immediates[0] as usize]
}

fn same_call(a: &PackedCall, b: &PackedCall) -> bool {
    // Each program numbers its own types.
    let same = |a: &Packed, b: &Packed| *a == Packed { ty: a.ty, ..*b };
    a.name == b.name && same(&a.result, &b.result) && all_same(&a.arguments, &b.arguments, same)
}
