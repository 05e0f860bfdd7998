//! Channels and pipes. At run time each is a number, and its elements pass through memory.

use super::*;
use crate::sema::{ChannelOp, ExprKind, Scope};

/// Channels in one program, counting each element of an array.
const MOST_CHANNELS: u64 = 100_000;

impl Shared<'_> {
    pub(super) fn declare_channels(&mut self) -> Result<(), Diagnostic> {
        let design = self.design;
        // Intel's pipes are kernel arguments, and the ends of one have the same name.
        let mut pipes = FxHashMap::default();
        for (id, var) in design.vars.iter() {
            let Some(element) = design.types.channel_element(var.ty) else { continue };
            let depth = design
                .declared_depth(id)
                .and_then(|depth| depth.value)
                .map_or(0, |depth| depth.max(0) as u64);
            let first = ChannelId(self.module.channels.len() as u32);
            let error = |message: &str| Err(Diagnostic::error(message).at(design.unit.place(var.name_token)));
            match var.scope {
                Scope::Program => {}
                Scope::Block(_) => return error("a channel must be declared at program scope"),
                Scope::Parameter(function) if !design[function].is_kernel => continue,
                Scope::Parameter(_) => {
                    let shared = *pipes.entry(&var.name).or_insert(first);
                    if shared != first {
                        let channel = &mut self.module.channels[shared];
                        channel.depth = channel.depth.max(depth);
                        self.channels.insert(id, shared);
                        continue;
                    }
                }
            }
            self.channels.insert(id, first);
            let (_, extents) = design.types.dimensions(var.ty);
            let count = extents.iter().fold(1u64, |count, &extent| count.saturating_mul(extent));
            if count.saturating_add(first.0.into()) > MOST_CHANNELS {
                return error(&format!("the program is over the limit of {MOST_CHANNELS} channels"));
            }
            for flat in 0..count {
                let indexes = extents.iter().scan(count, |stride, &extent| {
                    *stride /= extent;
                    Some(format!("[{}]", flat / *stride % extent))
                });
                let name = std::iter::once(var.name.clone()).chain(indexes).collect();
                self.module.channels.push(Channel {
                    var: id,
                    name,
                    element,
                    element_size: design.types.size(element),
                    depth,
                });
            }
        }
        Ok(())
    }
}

impl Lowering<'_, '_> {
    /// Whether it is a channel, an array of them or a pointer into one.
    pub(super) fn is_channel(&self, ty: TypeId) -> bool {
        let types = &self.design.types;
        !self.shared.module.channels.is_empty()
            && types.channel_element(types.pointee(ty).unwrap_or(ty)).is_some()
    }

    /// The number of a channel, or of the first in an array.
    pub(super) fn channel(&mut self, expr: ExprId) -> Reg {
        let design = self.design;
        match design[expr].kind {
            ExprKind::Var(var) => match self.shared.channels.get(&var) {
                Some(first) => self.code.constant(first.0.into()),
                None => {
                    let place = self.variable(var);
                    self.read(&place, design[var].ty).into_lanes()[0]
                }
            },
            ExprKind::Index { base, index } => {
                let (first, index) = (self.scalar(base), self.scalar(index));
                if let Type::Array { length: Some(length), .. } = design.types[design[base].ty]
                    && self.code.value_of(index).is_none_or(|index| index >= length)
                {
                    let length = self.code.constant(length);
                    self.code.effect(Op::CheckChannelIndex, &[index, length]);
                }
                let stride = design.types.dimensions(design[expr].ty).1.iter().product();
                let distance = self.code.with_constant(Op::Mul64, index, stride);
                self.code.compute(Op::Add64, &[first, distance])
            }
            ExprKind::Decay(array) => self.scalar(array),
            _ => unreachable!("called for these alone"),
        }
    }

    fn note_use(&mut self, op: ChannelOp, expr: ExprId, number: Reg) {
        let (channels, root) = (&self.shared.module.channels, self.design.root_var(expr));
        let is_declared = root.is_some_and(|var| self.shared.channels.contains_key(&var));
        let candidates: Vec<_> = match self.code.value_of(number) {
            Some(number) => channels.ids().skip(number as usize).take(1).collect(),
            None if is_declared => channels.ids().filter(|&id| Some(channels[id].var) == root).collect(),
            None => channels
                .ids()
                .filter(|&id| Type::Channel(channels[id].element) == self.design.types[self.design[expr].ty])
                .collect(),
        };
        if self.code.is_reachable() && (op.reads() || op.writes()) {
            if op.reads() { &mut self.reads } else { &mut self.writes }.extend(candidates);
        }
    }

    pub(super) fn channel_call(&mut self, op: ChannelOp, arguments: &[ExprId]) -> Value {
        let design = self.design;
        let channel = self.scalar(arguments[0]);
        self.note_use(op, arguments[0], channel);
        let element =
            design.types.channel_element(design[arguments[0]].ty).expect("the signature was checked");
        let blocks = op.blocks() || design.root_var(arguments[0]).is_some_and(|var| design.is_blocking(var));
        let data = match op {
            ChannelOp::PacketCount | ChannelOp::Capacity => {
                return self
                    .code
                    .with_constant(Op::ChannelFill, channel, (op == ChannelOp::Capacity).into())
                    .into();
            }
            ChannelOp::Read | ChannelOp::TryRead => self.temporary(design.types.size(element)),
            ChannelOp::Write | ChannelOp::TryWrite => {
                let value = self.value(arguments[1]);
                self.spill(value, element)
            }
            _ => self.target_of(arguments[1]),
        };
        let operands = [channel, self.pointer(data)];
        if op == ChannelOp::TryRead {
            self.code.effect(Op::Undefine, &operands[1..]);
        }
        let succeeded = if blocks {
            self.code.effect(if op.reads() { Op::Receive } else { Op::Send }, &operands);
            self.code.constant(1)
        } else {
            self.code.compute(if op.reads() { Op::TryReceive } else { Op::TrySend }, &operands)
        };
        match op {
            ChannelOp::Write => Value::Lanes(Vec::new()),
            ChannelOp::TryWrite => succeeded.into(),
            ChannelOp::Read | ChannelOp::TryRead => {
                if let Some(&status) = arguments.get(1) {
                    let (address, ty) = (self.target_of(status), design.types.pointee(design[status].ty));
                    self.write(
                        &Place::Memory(address),
                        succeeded.into(),
                        ty.expect("the signature was checked"),
                    );
                }
                self.read(&Place::Memory(data), element)
            }
            // A pipe call gives 0 for success and -1 for failure.
            _ => self.code.with_constant(Op::SubI32, succeeded, 1).into(),
        }
    }
}
