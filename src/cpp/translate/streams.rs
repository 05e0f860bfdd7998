//! Channels and pipes, as `hls::stream` ports that the linker joins.

use std::collections::BTreeSet;

use super::ports::interface;
use super::{Translation, is_class};
use crate::cpp::explanations::STREAMS;
use crate::cpp::names::link_port;
use crate::dialect::graph::{ChannelGraph, Element, Instance};
use crate::dialect::hls::{Mode, Pragma};
use crate::dialect::link::Setting;
use crate::dialect::{Design, Hint, Target};
use crate::edit::{Assumption, Code, Declaration, Expr, unused_name};
use crate::finding::Fidelity;
use crate::preprocess::Tokens;
use crate::sema::*;

/// The name of the port through which a kernel reaches `element`.
pub fn port_name(design: &Design, element: &Element) -> String {
    let name =
        element.index.iter().fold(design[element.channel].name.clone(), |name, at| format!("{name}_{at}"));
    if element.index.is_empty() { name } else { unused_name(&design.unit, &name) }
}

/// What a kernel needs in order to reach its channels.
pub(super) struct StreamPorts {
    pub parameters: Vec<String>,
    pub pragmas: Vec<Pragma>,
    /// Statements that give each channel its own name inside the kernel.
    pub views: Code,
}

/// In bits.
const WIDEST_STREAM: u64 = 4096;

fn holds_pointer(types: &Types, ty: TypeId) -> bool {
    match types[types.dimensions(ty).0] {
        Type::Record(record) => {
            types.records[record].members.iter().any(|it| crate::limits::deep(|| holds_pointer(types, it.ty)))
        }
        other => matches!(other, Type::Pointer { .. }),
    }
}

fn depth(design: &Design, channel: VarId) -> Option<u64> {
    design.declared_depth(channel)?.value?.try_into().ok().filter(|&depth| depth > 0)
}

impl Translation<'_, '_> {
    pub(super) fn is_channel(&self, var: VarId) -> bool {
        let (types, ty) = (&self.design.types, self.design[var].ty);
        types.channel_element(types.pointee(ty).unwrap_or(ty)).is_some()
    }

    pub(super) fn token_type(&mut self, channel: VarId) -> String {
        let design = self.design;
        let is_name = |ty: &Tokens| ty.iter().all(|token| !matches!(design.unit.text(token), "{" | "enum"));
        match design[design[channel].declaration].type_tokens.filter(is_name) {
            Some(ty) => crate::edit::portable_text(&design.unit, ty),
            None => {
                design.types.name(design.types.channel_element(design[channel].ty).unwrap_or(Types::UNKNOWN))
            }
        }
    }

    pub(super) fn channel_calls(&mut self) {
        let design = self.design;
        for (id, expr) in design.exprs.iter().rev() {
            let Some((Builtin::Channel(op), arguments)) = design.as_builtin(id) else { continue };
            let (tokens, channel) = (expr.tokens, design[arguments[0]].outer_tokens());
            // A macro that stands for the function's name stays as it is.
            let opening = Tokens::new(tokens.first, tokens.first.next());
            let blocks =
                op.blocks() || design.root_var(arguments[0]).is_some_and(|var| design.is_blocking(var));
            let method = match (op, blocks) {
                (ChannelOp::TryRead, _) => {
                    self.editor.replace(opening, "ocl::read_nb(");
                    continue;
                }
                (ChannelOp::PacketCount | ChannelOp::Capacity, _) => {
                    self.report(
                        &STREAMS,
                        tokens,
                        Fidelity::Manual,
                        "a stream between kernels cannot tell how full it is",
                    );
                    continue;
                }
                (_, true) if op.reads() => "read",
                (_, true) => "write",
                _ if op.reads() => "read_nb",
                _ => "write_nb",
            };
            let is_used =
                !matches!(expr.parent, Parent::Stmt(stmt) if matches!(design[stmt].kind, StmtKind::Expr(_)));
            let is_pipe = !matches!(op, ChannelOp::Read | ChannelOp::Write | ChannelOp::TryWrite);
            if is_pipe && is_used {
                // A pipe's call gives 0 on success.
                self.editor.wrap(tokens, "(", if blocks { ", 0)" } else { " ? 0 : -1)" });
            }
            let gap = if design.unit[tokens.first.previous()].kind == crate::preprocess::TokenKind::Identifier
                && !design.unit[tokens.first].follows_space
            {
                " "
            } else {
                ""
            };
            if gap.is_empty() {
                self.editor.remove(opening)
            } else {
                self.editor.replace(opening, gap)
            }
            let Some(&value) = arguments.get(1) else {
                self.editor.replace(tokens.last, format!(".{method}()"));
                continue;
            };
            if is_pipe {
                self.pipe_operand(arguments[0], value);
            } else if design.is_volatile(value) && !is_class(&design.types, design[value].ty) {
                // A stream takes a reference, which cannot be bound to it.
                self.editor.wrap(design[value].outer_tokens(), "+", "");
            }
            self.editor.remove(channel.last.next());
            self.editor.wrap(channel, "", format!(".{method}("));
        }
    }

    /// A pipe's call takes a pointer, and a stream's takes what it points to.
    fn pipe_operand(&mut self, pipe: ExprId, pointer: ExprId) {
        let design = self.design;
        let element = design.types.channel_element(design[pipe].ty).unwrap_or(Types::UNKNOWN);
        let is_same = design.types.pointee(design[pointer].ty) == Some(element);
        if !is_same {
            self.assume(design[pointer].tokens, Assumption::TypeOf(pipe));
        }
        match design[pointer].kind {
            ExprKind::AddressOf(_) if is_same => self.editor.replace(design[pointer].tokens.first, ""),
            _ if is_same => self.editor.wrap(design[pointer].outer_tokens(), "*(", ")"),
            _ => self.editor.wrap(
                design[pointer].outer_tokens(),
                format!("*({} *)(", design.types.name(element)),
                ")",
            ),
        }
    }

    /// Removes each declaration, and guards the numbers that the ports and the link settings were made for.
    pub(super) fn channel_declarations(&mut self, graph: &ChannelGraph) {
        let design = self.design;
        self.assume_ports(graph);
        let between = graph.elements().filter(|element| graph.readers(element) != graph.writers(element));
        let ports: BTreeSet<_> = between.map(|element| element.channel).collect();
        let declarations: BTreeSet<_> = design.channels().map(|(_, var)| var.declaration).collect();
        for declaration in declarations.into_iter().map(|id| &design[id]) {
            let names: Vec<_> = declaration.vars.iter().map(|&var| design[var].name.as_str()).collect();
            let mut text = format!("/* {}: stream ports of the kernels */", names.join(", "));
            if let Some(ty) = declaration.type_tokens.filter(|ty| design.unit.text(ty.last) == "}") {
                text = format!("{}; {text}", self.editor.render(ty));
            }
            for &channel in &declaration.vars {
                let depths = design
                    .hints(&design[channel].annotations)
                    .filter(|(_, hint)| matches!(hint, Hint::Depth(_)));
                let depths = depths.filter_map(|(id, _)| design[id].arguments.first()?.value);
                for amount in design[channel].extents.iter().flatten().copied().chain(depths) {
                    self.assume(declaration.tokens, Assumption::Value(amount));
                }
                self.check_limits(channel, ports.contains(&channel));
                let message = format!("`{}` became an `hls::stream` between kernels", design[channel].name);
                self.report(&STREAMS, design[channel].name_token, Fidelity::Exact, message);
            }
            self.editor.replace(declaration.tokens, text);
        }
        for element in graph.elements() {
            self.connect(graph, element);
        }
    }

    /// Which ports a kernel has rests on the indexes of its channel calls, and on the constants that make a call dead.
    fn assume_ports(&mut self, graph: &ChannelGraph) {
        let (design, facts) = (self.design, self.design.facts());
        let live: BTreeSet<_> = graph.accesses.iter().map(|access| access.call).collect();
        for call in design.exprs.ids() {
            let Some((Builtin::Channel(_), &[channel, ..])) = design.as_builtin(call) else { continue };
            let mut deciding = design.subscripts(channel).1;
            let is_parameter =
                design.root_var(channel).is_some_and(|var| design[var].scope != Scope::Program);
            if !deciding.is_empty() || !live.contains(&call) || is_parameter {
                let mut calls = vec![call];
                let mut seen = BTreeSet::new();
                while let Some(stmt) = calls.pop().and_then(|call| design.stmt_of(call)) {
                    let around = design
                        .ancestors(stmt)
                        .filter(|&it| !live.contains(&call) || design.as_loop(it).is_none());
                    deciding.extend(
                        around
                            .flat_map(|it| design.own_exprs(it))
                            .filter(|&it| !live.contains(&call) || facts.is_fixed(it)),
                    );
                    calls.extend(facts.calls(design[stmt].function).iter().filter(|&&it| seen.insert(it)));
                }
            }
            let constants = facts
                .sources(deciding)
                .into_iter()
                .filter(|&it| matches!(design[it].kind, ExprKind::Integer(_)));
            for constant in constants.filter(|&it| design.unit[design[it].tokens.first].group.is_some()) {
                self.assume(design[call].tokens, Assumption::Value(constant));
            }
        }
    }

    /// Reports a channel that no stream between two kernels can stand for.
    fn check_limits(&mut self, channel: VarId, is_port: bool) {
        let (design, name) = (self.design, &self.design[channel].name);
        let token = design.types.channel_element(design[channel].ty).unwrap_or(Types::UNKNOWN);
        let bits = design.types.size(token).saturating_mul(8);
        let message = match depth(design, channel) {
            _ if holds_pointer(&design.types, token) => {
                format!("`{name}` carries a pointer, and a stream cannot: send an index into the buffer")
            }
            _ if is_port && bits > WIDEST_STREAM => {
                format!(
                    "`{name}` carries {bits} bits, and an AXI stream at most {WIDEST_STREAM}: divide it among several channels"
                )
            }
            Some(depth) if is_port && depth > *Target::PIPE_DEPTHS.end() => {
                format!(
                    "`{name}` holds {depth} tokens, and the linker's FIFOs at most {}: pass them through global memory",
                    Target::PIPE_DEPTHS.end()
                )
            }
            _ => return,
        };
        self.report(&STREAMS, design[channel].name_token, Fidelity::Manual, message);
    }

    fn connect(&mut self, graph: &ChannelGraph, element: &Element) {
        let design = self.design;
        let (at, name, port) =
            (design[element.channel].name_token, element.name(design), port_name(design, element));
        let io = design
            .hints(&design[element.channel].annotations)
            .find_map(|(_, hint)| if let Hint::Io(id) = hint { Some(id) } else { None });
        match (&graph.writers(element)[..], &graph.readers(element)[..]) {
            ([], []) => {}
            ([writer], [reader]) if writer == reader => {}
            (&[writer], &[reader]) => {
                let [from, to] = [writer, reader].map(|end| link_port(design, end, &port));
                self.link.push(Setting::Stream { from, to, depth: depth(design, element.channel) });
            }
            ([_], []) | ([], [_]) => {
                let other_end =
                    io.map_or("is not in this file".into(), |id| format!("is the board's \"{id}\""));
                let message = format!(
                    "the other end of `{}` {other_end}, so it became an open AXI-stream port",
                    design[element.channel].name
                );
                self.warn(&STREAMS, at, message, "join it to its other end with a `stream_connect` line");
            }
            _ => {
                let message = format!(
                    "more than one kernel may read `{name}`, or write it, and a stream has one of each"
                );
                self.report(&STREAMS, at, Fidelity::Manual, message);
            }
        }
    }

    pub(super) fn stream_ports(&mut self, graph: &ChannelGraph, instance: Instance) -> StreamPorts {
        let design = self.design;
        let (mut parameters, mut pragmas, mut views) = (Vec::new(), Vec::new(), Vec::new());
        let accesses = graph.accesses.iter().filter(|access| access.instance == instance);
        let used: BTreeSet<_> = accesses.flat_map(|access| &access.elements).collect();
        for channel in self.context[&instance.kernel].channels.clone() {
            let (token, name) = (self.token_type(channel), &design[channel].name);
            let extents = design.types.dimensions(design[channel].ty).1;
            let shape: String = extents.iter().map(|extent| format!(", {extent}")).collect();
            let mut array = Expr::call(format_args!("ocl::stream_array<{token}{shape}>"), []);
            for element in used.iter().filter(|element| element.channel == channel) {
                let port = port_name(design, element);
                if graph.readers(element) == graph.writers(element) {
                    // A kernel may not feed itself through the linker. Tokens stay from one start to the next.
                    let depth = depth(design, channel).unwrap_or(1).max(2);
                    views.push(
                        Declaration::new(format_args!("static hls::stream<{token}, {depth}>"), &port).into(),
                    );
                } else {
                    parameters.push(format!("hls::stream<{token}> &{port}"));
                    pragmas.push(interface(Mode::Axis, &port));
                }
                let place =
                    element.index.iter().zip(&extents).fold(0, |place, (at, extent)| place * extent + at);
                for (method, ends) in
                    [("reading", graph.readers(element)), ("writing", graph.writers(element))]
                {
                    if ends.contains(&instance) {
                        array = array.method(method, [Expr::name(place), Expr::name(&port)]);
                    }
                }
            }
            if !extents.is_empty() {
                views.push(Declaration::new("auto", name).init(array).into());
            } else if used.iter().all(|element| element.channel != channel) {
                let idle = Code::from(Declaration::new(format_args!("hls::stream<{token}>"), name));
                views.push(idle.followed_by("// only dead code names it here"));
            }
        }
        StreamPorts { parameters, pragmas, views: views.into_iter().collect() }
    }

    /// Rewrites a parameter that is a channel or pipe, and gives the template parameter that it needs.
    pub(super) fn channel_parameter(&mut self, var: VarId, is_kernel: bool) -> Option<String> {
        let (design, name) = (self.design, &self.design[var].name);
        let tokens: Tokens = design[design[var].declaration].tokens;
        let class = (!is_kernel).then(|| unused_name(&design.unit, &format!("{name}_stream")));
        let ty = class.as_ref().map_or_else(
            || format!("hls::stream<{}> &", self.token_type(var)),
            |class| format!("{class} &&"),
        );
        self.editor.replace(tokens, format!("{ty}{name}"));
        class
    }
}
