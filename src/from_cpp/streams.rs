//! Streams as channels.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::explanations::STREAMS;
use super::{Subject, Translator};
use crate::dialect::hls::Pragma;
use crate::dialect::link::{self, Port, Setting};
use crate::dialect::{Amount, Design, Dialect, Hint};
use crate::edit::Expr;
use crate::finding::Fidelity;
use crate::sema::{
    Builtin, ChannelOp, ExprId, ExprKind, Scope, Space, StmtId, StmtKind, Type, UnaryOp, VarId,
};
use crate::source::Diagnostic;

/// What Vitis gives a stream that asks for no depth.
const DEFAULT_DEPTH: i64 = 2;

/// A channel, or a part of an array of them.
#[derive(Clone)]
pub(super) struct Stream {
    pub channel: VarId,
    pub indexes: Vec<Expr>,
}

/// The stream ports that the link settings join.
#[derive(Default)]
pub(super) struct Ports {
    /// For each of them, the first of its pair, which gives the channel its name, and the depth between them.
    joined: FxHashMap<VarId, (VarId, u64)>,
    /// For any stream, the other parameters that calls give it to.
    receivers: FxHashMap<VarId, BTreeSet<VarId>>,
    /// The kernels that have several compute units.
    pub replicated: Vec<String>,
}

impl Ports {
    pub fn of(design: &Design) -> Result<Self, Diagnostic> {
        let settings = link::beside(&design.unit)?;
        let names: Vec<_> = design.kernels().map(|(_, kernel)| &kernel.name[..]).collect();
        let parameter = |port: &Port| {
            let name = link::kernel_of(&settings, &names, &port.unit)?;
            let (id, kernel) = design.kernels().find(|(_, kernel)| kernel.name == name)?;
            Some((id, kernel.parameters.iter().copied().find(|&var| design[var].name == port.argument)?))
        };
        let mut ports = Ports::default();
        for setting in &settings {
            if let Setting::Stream { from, to, depth } = setting
                && let Some((from, to)) = parameter(from).zip(parameter(to))
            {
                ports.joined.extend([from.1, to.1].map(|end| (end, (from.min(to).1, depth.unwrap_or(0)))));
            }
        }
        for parameter in design.vars.ids().filter(|&var| design.types.is_stream(design[var].ty)) {
            let given = design.facts().arguments(parameter).filter_map(|argument| design.root_var(argument));
            for var in given.filter(|&var| var != parameter) {
                ports.receivers.entry(var).or_default().insert(parameter);
            }
        }
        ports.replicated = names
            .into_iter()
            .filter(|name| link::unit_count(&settings, name) > 1)
            .map(String::from)
            .collect();
        Ok(ports)
    }

    pub fn channel_of(&self, port: VarId) -> VarId {
        self.joined.get(&port).map_or(port, |&(first, _)| first)
    }
}

impl Translator<'_> {
    /// Whether it is an array that is written with one element. That becomes a plain channel.
    fn is_lone(&self, channel: VarId) -> bool {
        let design = self.design;
        matches!(design[channel].extents[..], [Some(it)] if design.unit.written_text(design[it].tokens) == b"1")
            && matches!(design.types[design[channel].ty], Type::Array { element, .. } if !design.types.is_array(element))
    }

    fn extents_of_channel(&self, channel: VarId) -> Vec<u64> {
        let (design, var) = (self.design, &self.design[channel]);
        let Some(row) = design.types.pointee(var.ty) else {
            return if self.is_lone(channel) { Vec::new() } else { design.types.dimensions(var.ty).1 };
        };
        let inner = design.types.dimensions(row).1;
        let first = var.extents.first().filter(|_| var.extents.len() > inner.len());
        let first = first.map(|extent| extent.and_then(|it| design.constant_integer(it)).unwrap_or(1) as u64);
        first.into_iter().chain(inner).collect()
    }

    /// The channel that `expr` names or points to. None, with a finding, if that cannot be told.
    pub(super) fn stream(&mut self, expr: ExprId) -> Option<Stream> {
        let mut stream = self.find_stream(expr);
        if let Some(Stream { channel, indexes }) = &mut stream {
            let rank = self.extents_of_channel(*channel).len();
            if let Type::Channel(_) = self.design.types[self.design[expr].ty] {
                indexes.resize(rank.max(indexes.len()), 0.into());
            }
            stream = (indexes.len() <= rank).then_some(stream).flatten();
        }
        if stream.is_none() {
            self.refuse(self.design[expr].tokens, "a stream that a pointer or a condition chooses");
        }
        stream
    }

    fn find_stream(&mut self, expr: ExprId) -> Option<Stream> {
        let design = self.design;
        match design[expr].kind {
            ExprKind::Var(var) if self.frame.streams.contains_key(&var) => {
                self.frame.streams.get(&var).cloned()
            }
            ExprKind::Var(var) if matches!(design[var].scope, Scope::Parameter(_)) => None,
            // A reference is another name for what it was bound to, as long as its subscripts cannot change.
            ExprKind::Var(var) if design[var].init.is_some() => {
                let is_fixed = |part| {
                    design.as_var(part).is_none_or(|it| {
                        self.design.types.is_stream(design[it].ty) || design[it].constant.is_some()
                    })
                };
                let init = design[var].init.filter(|&init| {
                    design.subexprs(init).all(is_fixed) && !design.facts().is_assigned(var)
                })?;
                self.find_stream(init)
            }
            ExprKind::Var(var) => design
                .types
                .pointee(design[var].ty)
                .is_none()
                .then(|| Stream { channel: var, indexes: Vec::new() }),
            ExprKind::Deref(inner)
            | ExprKind::AddressOf(inner)
            | ExprKind::Decay(inner)
            | ExprKind::Convert { operand: inner, .. } => self.find_stream(inner),
            ExprKind::Index { base, index } => {
                let mut stream = self.find_stream(base)?;
                if !self.is_lone(stream.channel) || design.facts().has_side_effects(index) {
                    stream.indexes.push(self.expr(index));
                }
                Some(stream)
            }
            _ => None,
        }
    }

    /// The name of a channel, which is defined now if it was not yet.
    pub(super) fn channel(&mut self, id: VarId) -> String {
        let (design, var) = (self.design, &self.design[id]);
        let tokens = design[var.declaration].tokens;
        let is_port = matches!(var.scope, Scope::Parameter(_));
        let name = |this: &mut Self| {
            let name = this.names.keep(&var.name);
            this.renamed.extend((is_port && name != var.name).then(|| (var.name.clone(), name.clone())));
            name
        };
        let write = |this: &mut Self, name: &str| {
            this.extensions.insert("cl_intel_channels");
            let mut hints = vec![Hint::Depth(this.depth(id))];
            let is_open = is_port && !this.ports.joined.contains_key(&id);
            let runs_freely = matches!(var.scope, Scope::Parameter(kernel)
                if design.kernel_shape(kernel).is_autorun || design.reachable_exprs(kernel).any(|it| this.design.is_task(it)));
            // Intel allows no I/O channel in an autorun kernel.
            if is_open && runs_freely {
                let message = format!(
                    "the stream `{}` is no argument any more, but a channel: put the kernel at its other end into this file",
                    var.name
                );
                this.tell_host(&STREAMS, var.name_token, message);
            } else if is_open {
                hints = vec![Hint::Io(name.into())];
                let message = format!(
                    "the stream `{}` is no argument any more, but an I/O channel: give `io` the name of one of the board's, \
                     or remove `io` and put the kernel at its other end into this file",
                    var.name
                );
                this.tell_host(&STREAMS, var.name_token, message);
            } else {
                this.report(
                    &STREAMS,
                    var.name_token,
                    Fidelity::Exact,
                    format!("the stream `{}` is the channel `{name}`", var.name),
                );
            }
            let written = this.written(id).extents;
            let lengths = this.extents_of_channel(id).into_iter().enumerate();
            let extent = |(axis, length): (usize, u64)| {
                written.get(axis).filter(|it| !it.is_empty()).cloned().unwrap_or(length.to_string())
            };
            let extents: String = lengths.map(extent).map(|it| format!("[{it}]")).collect();
            let attributes: String = hints
                .iter()
                .filter_map(|hint| hint.write(Dialect::Intel))
                .map(|it| format!(" {it}"))
                .collect();
            format!("channel {} {name}{extents}{attributes};", this.element_name(id))
        };
        // The other variables of a declaration have definitions of their own.
        let source = if design[var.declaration].vars.len() > 1 { var.tokens } else { tokens };
        self.define(Subject::Variable(id), Some(source), name, write).name
    }

    pub(super) fn element_name(&mut self, channel: VarId) -> String {
        let (design, types, var) = (self.design, &self.design.types, &self.design[channel]);
        let element = types.channel_element(types.pointee(var.ty).unwrap_or(var.ty)).unwrap_or(var.ty);
        design[var.declaration].type_tokens.into_iter().for_each(|tokens| self.hold(tokens));
        // Intel's compiler finds its channel calls ambiguous if two channels name one type differently.
        self.type_name(element, Space::Private)
    }

    /// The most that any pragma, type or link setting asks for. A function may ask on behalf of its caller.
    fn depth(&mut self, id: VarId) -> Amount {
        let (design, types) = (self.design, &self.design.types);
        let by_type = types.stream_depths.get(&types.dimensions(design[id].ty).0).copied();
        let by_link = self.ports.joined.get(&id).map(|&(_, depth)| depth.max(DEFAULT_DEPTH as u64));
        let mut depths: Vec<_> =
            by_type.into_iter().chain(by_link).map(|depth| Amount::from(depth as i64)).collect();
        let mut names = vec![id];
        while let Some(var) = names.pop() {
            for &pragma in &design[var].annotations {
                if let Some(Pragma::Stream { depth: Some(depth), .. }) = design.hls_pragma(pragma) {
                    depths.extend(self.amount(pragma, depth));
                }
            }
            names.extend(self.ports.receivers.get(&var).into_iter().flatten());
        }
        depths.into_iter().max_by_key(|depth| depth.value).unwrap_or(DEFAULT_DEPTH.into())
    }

    pub(super) fn stream_call(&mut self, call: ExprId, op: ChannelOp, arguments: &[ExprId]) -> Expr {
        let Some(Stream { channel, indexes }) = self.stream(arguments[0]) else {
            return Expr::written(self.copy(self.design[call].tokens));
        };
        let name = self.channel(channel);
        if indexes.is_empty() {
            self.frame.uses.ends.insert((channel, op.reads() || op == ChannelOp::IsEmpty));
        }
        let element = indexes.iter().fold(Expr::name(&name), |array, index| array.index(index));
        if op == ChannelOp::IsEmpty && indexes.is_empty() {
            self.polled.insert(channel);
        }
        let is_polled = self.polled.contains(&channel);
        match (op, arguments) {
            (ChannelOp::Read | ChannelOp::IsEmpty, _) if is_polled => self.polled_call(channel, op),
            (ChannelOp::Read, _) => Expr::call("read_channel_intel", [element]),
            (ChannelOp::Write, &[_, value]) => Expr::call("write_channel_intel", [element, self.expr(value)]),
            (ChannelOp::TryWrite, &[_, value]) => {
                Expr::call("write_channel_nb_intel", [element, self.expr(value)])
            }
            (ChannelOp::TryReadPipe, &[_, target]) => !self.read_if_ready(channel, indexes, target),
            (ChannelOp::IsFull, _) if self.only_puts_off(call) => {
                let message =
                    "a channel cannot be asked whether it is full, so the kernel waits at its write instead";
                self.tell_host(&STREAMS, self.design[call].tokens, message);
                Expr::name(false)
            }
            _ => self.unported(call, "a test of how full a stream is, which Intel's channels lack,"),
        }
    }

    /// Whether a full stream only makes the code do nothing, or try something else, until there is room.
    fn only_puts_off(&self, test: ExprId) -> bool {
        let design = self.design;
        let (mut part, mut asks_for_room) = (test, false);
        while let Some(outer) = design.parent_expr(part) {
            match design[outer].kind {
                ExprKind::Unary(UnaryOp::Not, _) => asks_for_room = !asks_for_room,
                ExprKind::Convert { .. } => {}
                ExprKind::Binary(op, ..) if op.is_logical() => {}
                _ => return false,
            }
            part = outer;
        }
        let is_idle = |stmt: StmtId| {
            design.exprs_in(stmt).next().is_none()
                && design
                    .stmts_in(stmt)
                    .all(|it| !matches!(design[it].kind, StmtKind::Break | StmtKind::Goto(_)))
        };
        let Some(stmt) = design.stmt_of(test) else { return false };
        // What a branch skips comes up again only if the branch itself moves on, and no loop counts past it.
        let moves_on = |branch: StmtId| {
            design.exprs_in(branch).any(|expr| match design.as_builtin(expr) {
                Some((Builtin::Channel(op), _)) => op.reads(),
                _ => design[expr].kind.target().is_some(),
            })
        };
        let is_counted =
            design.ancestors(stmt).any(|outer| design.as_loop(outer).is_some_and(|it| it.step.is_some()));
        let tries_another = |branch: StmtId| {
            matches!(design[branch].kind, StmtKind::If { .. })
                && design
                    .own_exprs(branch)
                    .any(|it| design.facts().effects_among(design.subexprs(it)).channel)
        };
        match design[stmt].kind {
            StmtKind::Loop(parts) => !asks_for_room && parts.condition == Some(part) && is_idle(parts.body),
            _ if is_counted => false,
            StmtKind::If { then, otherwise, .. } if asks_for_room => {
                moves_on(then) && otherwise.is_none_or(|it| is_idle(it) || tries_another(it))
            }
            StmtKind::If { then, .. } => is_idle(then),
            _ => false,
        }
    }
}
