//! Matches the parameters of a kernel of the port with those of its original.

use super::side::Side;
use crate::dialect::signature::{WorkSize, repeated_buffer};
use crate::ir::{Kernel, Parameter, ParameterKind};
use crate::sema::{Scalar, Scope, Space, VarId};

/// A host sets arguments by position, so names count only when the user says so.
pub(super) fn order(original: &Kernel, port: &[Parameter], by_name: bool) -> Option<Vec<usize>> {
    let more = added(original, port).len() + write_ports(original, port).len();
    let shared = &port[..port.len() - more];
    (by_name || original.parameters.len() == shared.len()).then_some(())?;
    let position = |(position, parameter): (usize, &Parameter)| {
        let named = || original.parameters.iter().position(|own| own.name == parameter.name);
        let position = if by_name { named()? } else { position };
        let fits = match (original.parameters[position].kind, parameter.kind) {
            (ParameterKind::Number(from, lanes), ParameterKind::Number(to, other_lanes)) => {
                let are_integers = lanes == 1 && !from.is_float() && !to.is_float();
                lanes == other_lanes && (from.size() == to.size() || are_integers)
            }
            // C++ has the memory itself and takes its size, and has classes for vectors.
            (ParameterKind::Local, ParameterKind::Number(Scalar::UInt, 1)) => true,
            (ParameterKind::Number(scalar, lanes), ParameterKind::Struct { size })
            | (ParameterKind::Struct { size }, ParameterKind::Number(scalar, lanes)) => {
                size == u64::from(scalar.size()) * u64::from(lanes.next_power_of_two())
            }
            (from, to) => from == to,
        };
        fits.then_some(position)
    };
    shared.iter().enumerate().map(position).collect()
}

/// The sizes of the NDRange that the port takes as its last arguments, and the original does not.
pub(super) fn added(original: &Kernel, port: &[Parameter]) -> Vec<WorkSize> {
    let size = |parameter: &Parameter| {
        let is_new = original.parameters.iter().all(|own| own.name != parameter.name);
        WorkSize::named(&parameter.name)
            .filter(|_| is_new && parameter.kind == ParameterKind::Number(Scalar::UInt, 1))
    };
    let last = port.iter().rev().skip(write_ports(original, port).len());
    let mut sizes: Vec<_> = last.map_while(size).collect();
    sizes.reverse();
    sizes
}

/// The original's buffers that the port takes a second time, after all other arguments.
pub(super) fn write_ports(original: &Kernel, port: &[Parameter]) -> Vec<usize> {
    let position = |parameter: &Parameter| {
        let is_new = original.parameters.iter().all(|own| own.name != parameter.name);
        let name = repeated_buffer(&parameter.name).filter(|_| is_new)?;
        let position = port.iter().position(|it| it.name == name && it.kind == parameter.kind)?;
        (original.parameters.get(position)?.kind == parameter.kind).then_some(position)
    };
    let mut positions: Vec<_> = port.iter().rev().map_while(position).collect();
    positions.reverse();
    positions
}

/// The variables that a port takes as buffers of their names, after all other arguments. Intel has none of its own.
pub(super) fn variables(side: &Side, original: &Kernel, port: &[Parameter]) -> Vec<VarId> {
    let variable = |parameter: &Parameter| {
        let is_buffer = parameter.kind == ParameterKind::Buffer;
        let mut statics = side.module.statics.iter().filter_map(|object| object.var).filter(|_| is_buffer);
        statics.find(|&id| {
            let var = &side.design[id];
            (var.scope, var.space) == (Scope::Program, Space::Global)
                && var.name == parameter.name
                && var.init.is_none()
        })
    };
    let mut all: Vec<_> = port.iter().skip(original.parameters.len()).rev().map_while(variable).collect();
    all.reverse();
    all
}
