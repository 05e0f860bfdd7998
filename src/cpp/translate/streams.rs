//! Channels and pipes, as `hls::stream` ports that the linker joins.

use std::collections::BTreeSet;

use super::channel_arrays::{idle_name, is_array};
use super::ports::interface;
use super::{Translation, pragma_lines};
use crate::cpp::explanations::STREAMS;
use crate::cpp::names::link_port;
use crate::dialect::graph::{ChannelGraph, Element, Instance};
use crate::dialect::hls::{Mode, PipelineStyle, Pragma};
use crate::dialect::link::{Port, Setting};
use crate::dialect::{Design, Hint, Target, holds_pointer, needs_plain_word};
use crate::edit::{self, Assumption, Code, Declaration, Expr, portable_text, unused_name};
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
    /// The streams that stay inside the kernel.
    pub views: Code,
}

/// The most FIFOs of the linker that are put in a row for one channel.
const MOST_STAGES: u64 = 64;

fn depth(design: &Design, channel: VarId) -> Option<u64> {
    design.declared_depth(channel)?.value?.try_into().ok().filter(|&depth| depth > 0)
}

impl Translation<'_, '_> {
    pub(super) fn is_channel(&self, var: VarId) -> bool {
        self.design.types.is_stream(self.design[var].ty)
    }

    /// What the stream for a channel carries.
    pub(super) fn token_type(&self, channel: VarId) -> String {
        let design = self.design;
        let element = design.types.channel_element(design[channel].ty).unwrap_or(Types::UNKNOWN);
        let is_name = |ty: &Tokens| ty.iter().all(|token| !matches!(design.unit.text(token), "{" | "enum"));
        let written = design[design[channel].declaration].type_tokens.filter(is_name);
        let name = written.map_or_else(|| design.types.name(element), |ty| portable_text(&design.unit, ty));
        if needs_plain_word(&design.types, element) { format!("ocl::stream_word<{name}>") } else { name }
    }

    /// Removes each declaration, and guards the numbers that the ports and the link settings were made for.
    pub(super) fn channel_declarations(&mut self, graph: &ChannelGraph) {
        let design = self.design;
        self.assume_ports(graph);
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
                self.refuse_pointers(channel);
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
            deciding.extend(is_parameter.then_some(channel));
            if !deciding.is_empty() || !live.contains(&call) {
                let index_vars = BTreeSet::from_iter(
                    facts.sources(deciding.clone()).into_iter().filter_map(|it| design.as_var(it)),
                );
                let decides = |outer: StmtId, expr: ExprId| {
                    let mut vars = design.subexprs(expr).filter_map(|it| design.as_var(it));
                    !live.contains(&call)
                        || design.as_loop(outer).is_none() && facts.is_fixed(expr)
                        || vars.any(|var| index_vars.contains(&var))
                };
                let mut calls = vec![call];
                let mut seen = BTreeSet::new();
                while let Some(stmt) = calls.pop().and_then(|call| design.stmt_of(call)) {
                    for outer in design.ancestors(stmt) {
                        deciding.extend(design.own_exprs(outer).filter(|&it| decides(outer, it)));
                    }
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

    fn refuse_pointers(&mut self, channel: VarId) {
        let (design, var) = (self.design, &self.design[channel]);
        if design.types.channel_element(var.ty).is_some_and(|token| holds_pointer(&design.types, token)) {
            let message = format!(
                "`{}` carries a pointer, and a stream cannot: send an index into the buffer",
                var.name
            );
            self.report(&STREAMS, var.name_token, Fidelity::Manual, message);
        }
    }

    /// Joins two ports. A channel that is deeper than a FIFO of the linker gets several, with a kernel between each two.
    fn join(&mut self, element: &Element, mut from: Port, to: Port) {
        let (design, deepest) = (self.design, *Target::PIPE_DEPTHS.end());
        let (name, mut rest) = (port_name(design, element), depth(design, element.channel));
        let stages =
            rest.map(|depth| depth.div_ceil(deepest)).filter(|&count| count <= MOST_STAGES).unwrap_or(1);
        for stage in 1..stages {
            let [kernel, output] =
                ["relay", "stage"].map(|it| unused_name(&design.unit, &format!("{name}_{it}_{stage}")));
            self.relay(element.channel, &kernel, [&from.argument, &output]);
            let [inlet, outlet] =
                [from.argument.clone(), output].map(|it| Port { unit: kernel.clone(), argument: it });
            self.link.push(Setting::Units { kernel: kernel.clone(), count: 1, names: vec![kernel] });
            self.link.push(Setting::Stream { from, to: inlet, depth: Some(deepest) });
            (from, rest) = (outlet, rest.map(|depth| depth - deepest));
        }
        if stages > 1 {
            let message = format!(
                "`{}` is deeper than a FIFO of the linker, so {stages} stand in a row",
                design[element.channel].name
            );
            self.report(&STREAMS, design[element.channel].name_token, Fidelity::Approximate, message);
        }
        self.link.push(Setting::Stream { from, to, depth: rest.map(Target::pipe_depth) });
    }

    /// Writes a free-running kernel that hands each token on, after the declaration of its channel.
    fn relay(&mut self, channel: VarId, kernel: &str, ports: [&str; 2]) {
        let (design, ty) = (self.design, format!("hls::stream<{}> &", self.token_type(channel)));
        let pragmas = [
            interface(Mode::Axis, ports[0]),
            interface(Mode::Axis, ports[1]),
            interface(Mode::ControlNone, "return"),
        ];
        let flushing =
            Pragma::Pipeline { interval: None, style: Some(PipelineStyle::Flushable), rewind: false };
        let pass_on = Expr::name(ports[1]).method("write", [Expr::name(ports[0]).method("read", [])]);
        let body = pragma_lines(&pragmas)
            .then(Code::while_loop(Expr::name("true"), pragma_lines(&[flushing]).then(pass_on)));
        let relay =
            edit::Function::new("extern \"C\" void", kernel, ports.map(|port| Declaration::new(&ty, port)));
        let end = self.editor.after(design[design[channel].declaration].tokens.last);
        self.editor.lines(self.editor.past_comment(end), b"", Code::blank().then(relay.define(body)));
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
                self.join(element, from, to);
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
            }
            let idle = match is_array(design, channel) {
                true => self.arrays.idle.contains(&(instance, channel)).then(|| idle_name(design, channel)),
                false => used.iter().all(|element| element.channel != channel).then(|| name.clone()),
            };
            if let Some(name) = idle {
                let idle = Code::from(Declaration::new(format_args!("hls::stream<{token}>"), name));
                views.push(idle.followed_by("// only dead code names it here"));
            }
        }
        StreamPorts { parameters, pragmas, views: views.into_iter().collect() }
    }

    /// Rewrites a parameter that is a channel or pipe.
    pub(super) fn channel_parameter(&mut self, var: VarId) {
        let (design, ty) = (self.design, format!("hls::stream<{}> &", self.token_type(var)));
        if !matches!(design.types[design[var].ty], Type::Channel(_)) {
            let message =
                "C++ has no array of stream ports to pass: give the helper one channel, or an index";
            self.report(&STREAMS, design[var].name_token, Fidelity::Manual, message);
        }
        self.editor.replace(
            design[design[var].declaration].tokens,
            Declaration::new(ty, &design[var].name).to_string(),
        );
    }
}
