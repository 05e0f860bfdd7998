//! Channels and pipes. At run time each is a number, and its elements pass through memory.

use super::*;
use crate::sema::{ChannelOp, ExprKind, Scope, Types};

/// Channels in one program, counting each element of an array.
const MOST_CHANNELS: u64 = 100_000;

/// The depth of an `hls::stream` that names none.
const STREAM_DEPTH: u64 = 2;

impl Shared<'_> {
    pub(super) fn declare_channels(&mut self) -> Result<(), Diagnostic> {
        let design = self.design;
        // Intel's pipes are kernel arguments, and the ends of one have the same name.
        let mut pipes = FxHashMap::default();
        for (id, var) in design.vars.iter().filter(|(_, var)| design.types.channel_element(var.ty).is_some())
        {
            let first = match var.scope {
                Scope::Program if self.is_opencl => self.add_channels(id)?,
                Scope::Block(_) if self.is_opencl => {
                    let error = Diagnostic::error("a channel must be declared at program scope");
                    return Err(error.at(design.unit.place(var.name_token)));
                }
                Scope::Parameter(function) if design[function].is_kernel && self.is_opencl => {
                    let first =
                        pipes.get(&var.name).map_or_else(|| self.add_channels(id), |&known| Ok(known))?;
                    pipes.insert(&var.name, first);
                    self.module.channels[first].depth = self.module.channels[first].depth.max(self.depth(id));
                    first
                }
                _ => continue,
            };
            self.channels.insert(id, first);
        }
        Ok(())
    }

    /// Whether it is a channel, an array of them or a pointer into one.
    pub(super) fn is_channel(&self, ty: TypeId) -> bool {
        (!self.module.channels.is_empty() || !self.is_opencl) && self.design.types.is_stream(ty)
    }

    fn depth(&self, var: VarId) -> u64 {
        let (design, types) = (self.design, &self.design.types);
        let declared =
            design.declared_depth(var).and_then(|depth| depth.value).map(|depth| depth.max(0) as u64);
        let of_type = types.stream_depths.get(&types.dimensions(design[var].ty).0).copied();
        declared.or(of_type).unwrap_or(if self.is_opencl { 0 } else { STREAM_DEPTH })
    }

    /// Makes a channel for each element of `var`, and gives the first.
    pub(super) fn add_channels(&mut self, var: VarId) -> Result<ChannelId, Diagnostic> {
        let (design, first) = (self.design, ChannelId(self.module.channels.len() as u32));
        let (ty, extents) = stream_dimensions(design, var);
        let element = design.types.channel_element(ty).expect("called for channels alone");
        let count = extents.iter().fold(1u64, |count, &extent| count.saturating_mul(extent));
        if count.saturating_add(first.0.into()) > MOST_CHANNELS {
            let error =
                Diagnostic::error(format!("the program is over the limit of {MOST_CHANNELS} channels"));
            return Err(error.at(design.unit.place(design[var].name_token)));
        }
        for flat in 0..count {
            let indexes = extents.iter().scan(count, |stride, &extent| {
                *stride /= extent;
                Some(format!("[{}]", flat / *stride % extent))
            });
            self.module.channels.push(Channel {
                var,
                name: std::iter::once(design[var].name.clone()).chain(indexes).collect(),
                element,
                element_size: design.types.size(element),
                depth: self.depth(var),
                is_internal: !self.is_opencl && !matches!(design[var].scope, Scope::Parameter(_)),
            });
        }
        Ok(first)
    }
}

/// The element and the extents of a variable. A parameter that was written as an array keeps its extent.
fn stream_dimensions(design: &Design, var: VarId) -> (TypeId, Vec<u64>) {
    let Some(row) = design.types.pointee(design[var].ty) else {
        return design.types.dimensions(design[var].ty);
    };
    let (element, mut extents) = design.types.dimensions(row);
    let rows = design[var].extents.first().and_then(|&extent| design.constant_integer(extent?));
    extents.splice(..0, rows.map(|rows| rows as u64));
    (element, extents)
}

impl Lowering<'_, '_> {
    /// Each inlined copy of a declaration is a stream of its own in hardware. Only calls that
    /// follow one another in one process share a static one.
    pub(super) fn declare_stream(&mut self, var: VarId) {
        let known = self
            .object_of
            .get(&var)
            .filter(|_| self.design[var].is_static)
            .map(|&first| ChannelId(first as u32));
        match known.map_or_else(|| self.shared.add_channels(var), Ok) {
            Ok(first) => {
                self.object_of.insert(var, first.0 as usize);
                self.places.insert(var, Lvalue::Registers(vec![self.code.constant(first.0.into())]));
            }
            Err(error) => _ = self.error.get_or_insert(error),
        }
    }

    /// The number of a channel, or of the first in an array.
    pub(super) fn channel(&mut self, expr: ExprId) -> Reg {
        let design = self.design;
        match design[expr].kind {
            ExprKind::Var(var) => match self.shared.channels.get(&var) {
                Some(first) => self.code.constant(first.0.into()),
                None => {
                    // Each C++ kernel has its own copy of a stream that is declared outside functions.
                    if !self.places.contains_key(&var) && design[var].scope == Scope::Program {
                        self.declare_stream(var);
                    }
                    let place = self.variable(var);
                    self.read(&place, Types::ULONG).into_lanes()[0]
                }
            },
            ExprKind::Index { base, index } | ExprKind::Offset { pointer: base, index, backwards: false } => {
                let (first, index) = (self.scalar(base), self.scalar(index));
                if let Type::Array { length: Some(length), .. } = design.types[design[base].ty]
                    && self.code.value_of(index).is_none_or(|index| index >= length)
                {
                    let length = self.code.constant(length);
                    self.code.effect(Op::CheckChannelIndex, &[index, length]);
                }
                let row = design.types.pointee(design[expr].ty).unwrap_or(design[expr].ty);
                let stride = design.types.dimensions(row).1.iter().product();
                let distance = self.code.with_constant(Op::Mul64, index, stride);
                self.code.compute(Op::Add64, &[first, distance])
            }
            ExprKind::Decay(inner) | ExprKind::Deref(inner) | ExprKind::AddressOf(inner) => {
                self.scalar(inner)
            }
            _ => {
                self.fail("a stream can only be a variable, a parameter or an element of an array");
                Reg::ZERO
            }
        }
    }

    fn note_use(&mut self, op: ChannelOp, expr: ExprId, number: Reg) {
        let (channels, root) = (&self.shared.module.channels, self.design.root_var(expr));
        let is_declared = self.code.value_of(number).is_none()
            && channels.values().any(|channel| Some(channel.var) == root);
        let mut candidates: Vec<_> = match self.code.value_of(number) {
            Some(number) => channels.ids().skip(number as usize).take(1).collect(),
            None if is_declared => channels.ids().filter(|&id| Some(channels[id].var) == root).collect(),
            None => channels
                .ids()
                .filter(|&id| Type::Channel(channels[id].element) == self.design.types[self.design[expr].ty])
                .filter(|id| self.reach.get(id.0 as usize).is_none_or(|can| can[usize::from(op.writes())]))
                .collect(),
        };
        // A subscript that varies chooses among the elements of an array, if there is one.
        let is_element = |id: &ChannelId| channels[*id].name.ends_with(']');
        let has_subscript =
            self.design.subexprs(expr).any(|it| matches!(self.design[it].kind, ExprKind::Index { .. }));
        if has_subscript && candidates.iter().any(is_element) {
            candidates.retain(is_element);
        }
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
            ChannelOp::IsEmpty | ChannelOp::IsFull => {
                let is_ready =
                    self.code.with_constant(Op::ChannelReady, channel, (op == ChannelOp::IsFull).into());
                return self.code.not(is_ready).into();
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
        let ty = [if self.shared.probes.for_proof { element.0 as i32 } else { 0 }, 0, 0];
        let succeeded = if blocks {
            self.code.emit(if op.reads() { Op::Receive } else { Op::Send }, Reg::ZERO, &operands, ty);
            self.code.constant(1)
        } else {
            self.code.compute_with(if op.reads() { Op::TryReceive } else { Op::TrySend }, &operands, ty)
        };
        match op {
            ChannelOp::Write => Value::Lanes(Vec::new()),
            ChannelOp::TryWrite => succeeded.into(),
            ChannelOp::Read | ChannelOp::TryRead => {
                if let Some(&status) = arguments.get(1) {
                    let (address, ty) = (self.target_of(status), design.types.pointee(design[status].ty));
                    self.write(
                        &Lvalue::Memory(address),
                        succeeded.into(),
                        ty.expect("the signature was checked"),
                    );
                }
                self.read(&Lvalue::Memory(data), element)
            }
            // A pipe call gives 0 for success and -1 for failure.
            _ => self.code.with_constant(Op::SubI32, succeeded, 1).into(),
        }
    }
}
