//! Tells which kernels are the same program on both sides, once hardware hints are taken away.

use super::pairing::Pairing;
use crate::arena::Arena;
use crate::ir::{self, Instruction, KernelId, Module, Object, Op, Packed, PackedCall, Probes};
use crate::source::Diagnostic;

/// For each kernel of the original. Dependence claims are not looked at here.
pub(super) fn same_kernels(pairing: &Pairing) -> Result<Arena<KernelId, bool>, Diagnostic> {
    // Probes stand where the source has statements, so they would tell apart more than what is computed.
    let probes = Probes { keeps_loops: true, approximations: true, ..Probes::default() };
    let original = ir::lower(pairing.original.design, probes)?;
    let port = ir::lower(pairing.port.design, probes)?;
    let same_statics = same_objects(&original.statics, &port.statics);
    let is_same = |id: KernelId| {
        let Some(partner) = &pairing.kernels[id] else { return false };
        let (own, other) = (&original.kernels[id], &port.kernels[partner.kernel]);
        let same_parameters =
            partner.order.as_ref().is_some_and(|order| order.iter().copied().eq(0..own.parameters.len()))
                && all_same(&own.parameters, &other.parameters, |a, b| {
                    (a.kind, &a.registers) == (b.kind, &b.registers)
                });
        // The code names channels by number.
        let same_channels = (&own.reads, &own.writes) == (&other.reads, &other.writes)
            && own.reads.iter().chain(&own.writes).all(|&channel| {
                pairing.channels[channel] == Some(channel)
                    && port.channels[channel].depth.max(1) >= original.channels[channel].depth.max(1)
            });
        let same_instruction = |a: &Instruction, b: &Instruction| match a.op {
            Op::Printf | Op::CallExternal => {
                (a.op, a.operands) == (b.op, b.operands) && same_call(call(&original, a), call(&port, b))
            }
            Op::ChannelFill => a.same_as(b) && all_depths_equal(&original, &port),
            _ => a.same_as(b),
        };
        let required = [own, other].map(|kernel| {
            kernel.shape.required_group_size.or(kernel.shape.is_single_work_item.then_some([1; 3]))
        });
        let same_start = own.shape.is_autorun == other.shape.is_autorun
            && own.shape.is_single_work_item == other.shape.is_single_work_item
            && (required[1].is_none() || required[0] == required[1]);
        same_statics
            && same_start
            && same_parameters
            && same_channels
            && own.processes == other.processes
            && own.registers == other.registers
            && same_objects(&own.objects, &other.objects)
            && all_same(&own.code, &other.code, same_instruction)
    };
    Ok(original.kernels.ids().map(is_same).collect())
}

fn all_same<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

fn same_objects(a: &[Object], b: &[Object]) -> bool {
    all_same(a, b, |a, b| (a.space, a.size, &a.bytes) == (b.space, b.size, &b.bytes))
}

fn all_depths_equal(a: &Module, b: &Module) -> bool {
    a.channels.values().map(|channel| channel.depth).eq(b.channels.values().map(|channel| channel.depth))
}

fn call<'a>(module: &'a Module, instruction: &Instruction) -> &'a PackedCall {
    &module.calls[instruction.immediates[0] as usize]
}

fn same_call(a: &PackedCall, b: &PackedCall) -> bool {
    // Each program numbers its own types.
    let same = |a: &Packed, b: &Packed| *a == Packed { ty: a.ty, ..*b };
    a.name == b.name && same(&a.result, &b.result) && all_same(&a.arguments, &b.arguments, same)
}
