//! Writes the dataflow region of a kernel with streamed buffers. The user's function becomes its computation.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::super::Translation;
use super::plan::{Buffer, BurstPorts};
use super::prologue::Parts;
use super::slice::Slice;
use crate::edit::{self, Code, Declaration, Expr, unused_name};
use crate::preprocess::Tokens;
use crate::rules::memory::RULE;
use crate::sema::*;
use crate::source::text::words;

/// A head that is longer than this gets a line for each parameter.
const LONGEST_HEAD: usize = 110;

/// What the streamed buffers add to a region.
#[derive(Default)]
pub(in crate::cpp::translate) struct Processes {
    /// The address processes.
    functions: Code,
    streams: Code,
    readers: Code,
    writers: Code,
    /// The streams that the computation takes in place of each buffer.
    arguments: Vec<(VarId, Expr)>,
    /// The ports that take the writes of updates in place.
    write_ports: Vec<String>,
}

/// The parts of a kernel that stay outside its computation.
pub(in crate::cpp::translate) struct Top<'a> {
    pub name: &'a str,
    /// The parameters for its channels.
    pub streams: &'a [String],
    pub pragmas: Code,
    /// What ends it at once if the host asks for too much.
    pub guards: Code,
    /// What code that uses its channels needs first.
    pub views: Code,
}

pub(super) fn define(returns: impl Display, name: &str, parameters: &[String], body: Code) -> Code {
    let head = edit::Function::new(&returns, name, parameters).to_string();
    if head.len() <= LONGEST_HEAD {
        return Code::braced(head, body);
    }
    let lines = Code::written(format!("{})", parameters.join(",\n"))).indented();
    Code::written(format!("{returns} {name}(")).then(lines).then(Code::block(body))
}

fn extend(code: &mut Code, more: impl Into<Code>) {
    *code = std::mem::take(code).then(more);
}

fn last_word(parameter: &str) -> Expr {
    Expr::name(words(parameter.as_bytes()).last().unwrap_or_default())
}

impl Translation<'_, '_> {
    /// The arrays of a buffer's streams: of addresses, of loads and of stores.
    fn stream_arrays(&self, buffer: VarId) -> [Expr; 3] {
        let name = &self.design[buffer].name;
        ["at", "in", "out"].map(|part| Expr::name(unused_name(&self.design.unit, &format!("{name}_{part}"))))
    }

    pub(super) fn load_parameter(&mut self, buffer: &Buffer, number: i64) -> String {
        let (lane, lanes) = (self.lane_type(buffer), &buffer.loads[0].lanes);
        format!("{}<{lane}, {lanes}> &{}", self.ours("load_stream"), self.load_source(buffer, number))
    }

    /// Adds the streams and processes of a buffer. Gives the parameters that the computation takes in its place.
    pub(super) fn add_processes(
        &mut self,
        kernel: FunctionId,
        ports: &BurstPorts,
        buffer: &Buffer,
        all: &mut Processes,
    ) -> String {
        let (design, name, lane) = (self.design, &self.design[buffer.var].name, self.lane_type(buffer));
        let ([_, loaded, stored], mut parameters) = (self.stream_arrays(buffer.var), Vec::new());
        if let [slice] = &buffer.slices[..] {
            self.add_reader(kernel, ports, buffer, slice, all);
            for (stream, number) in (0..).zip(buffer.consumed()) {
                parameters.push(self.load_parameter(buffer, number));
                all.arguments.push((buffer.var, loaded.clone().index(stream)));
            }
        }
        if let Some(first) = buffer.stores.first() {
            let (ty, count) =
                (format!("{}<{lane}, {}>", self.ours("store_stream"), first.lanes), buffer.store_count());
            let port = buffer.write_port.as_ref().unwrap_or(name);
            extend(&mut all.streams, Declaration::new(&ty, &stored).array(count));
            extend(
                &mut all.writers,
                Expr::call(self.ours(buffer.writer.function()), [Expr::name(port), stored.clone()]),
            );
            parameters
                .extend((0..count).map(|number| format!("{ty} &{}", self.store_target(buffer, number))));
            all.arguments.extend((0..count).map(|number| (buffer.var, stored.clone().index(number))));
        }
        if let Some(port) = &buffer.write_port {
            all.write_ports.push(self.burst_port(buffer, port).to_string());
            let message = format!("`{name}` is written through a port of its own, the new argument `{port}`");
            self.warn(
                &RULE,
                design[buffer.var].name_token,
                message,
                "pass the same buffer for both, as a host that `--host` ports does",
            );
        }
        parameters.join(", ")
    }

    /// A buffer's streams are those of the computation, and then those that other address processes repeat.
    fn add_reader(
        &mut self,
        kernel: FunctionId,
        ports: &BurstPorts,
        buffer: &Buffer,
        slice: &Slice,
        all: &mut Processes,
    ) {
        let (design, name, lane) = (self.design, &self.design[buffer.var].name, self.lane_type(buffer));
        let ([requests, loaded, _], lanes) = (self.stream_arrays(buffer.var), &buffer.loads[0].lanes);
        let function = unused_name(&design.unit, &format!("{}_{name}_addresses", design[kernel].name));
        extend(&mut all.functions, Code::blank().then(self.address_process(&function, ports, buffer, slice)));

        let numbers = Vec::from_iter(ports.streams_of(buffer).into_iter().map(|(number, _)| number));
        // The streams of each source that are meant for these processes, in the order in which they take them.
        let own_streams = |source: &Buffer| {
            let all = (0i64..).zip(ports.streams_of(source));
            (source.var, all.filter(|(_, it)| it.1 == Some(buffer.var)).map(|(stream, _)| stream))
        };
        let mut meant = BTreeMap::from_iter(ports.sources(slice).map(|(source, _)| own_streams(source)));
        for (stream, number) in (0..).zip(&numbers) {
            let repeated = ports.repeated_by(buffer).into_iter().filter_map(|(source, _)| {
                Some(self.stream_arrays(source)[1].clone().index(meant.get_mut(&source)?.next()?))
            });
            let inputs = slice.inputs.iter().map(|&var| Expr::name(&design[var].name)).chain(repeated);
            let instance =
                if buffer.load_count() > 1 { format!("{function}<{number}>") } else { function.clone() };
            extend(
                &mut all.readers,
                Expr::call(instance, inputs.chain([requests.clone().index(stream as i64)])),
            );
        }
        let types = [
            format!("{}<{lanes}>", self.ours("address_stream")),
            format!("{}<{lane}, {lanes}>", self.ours("load_stream")),
        ];
        for (ty, array) in types.into_iter().zip([&requests, &loaded]) {
            extend(&mut all.streams, Declaration::new(ty, array).array(numbers.len() as i64));
        }
        extend(
            &mut all.readers,
            Expr::call(self.ours(buffer.reader.function()), [Expr::name(name), requests, loaded]),
        );
    }

    /// Takes the prologue and the loops over batches out of the computation, and puts them around `call`.
    fn move_around(&mut self, parts: &Parts, call: Code) -> Code {
        let (design, mut code) = (self.design, call);
        for level in parts.loops.iter().copied().map(Some).rev().chain([None]) {
            let is_here = |&it: &StmtId| design.ancestors(it).find(|it| parts.loops.contains(it)) == level;
            let own = Vec::from_iter(parts.prologue.iter().copied().filter(is_here));
            code = own.iter().map(|&it| self.editor.statement(design, it)).collect::<Code>().then(code);
            for &stmt in own.iter().filter(|it| !parts.region.contains(it)) {
                self.editor.remove_statement(design, stmt);
            }
            if let Some((stmt, looped)) = level.and_then(|it| Some((it, design.as_loop(it)?))) {
                let head = Tokens::new(design[stmt].tokens.first, design[looped.body].lead.previous());
                code = Code::braced(self.editor.render(head), code);
                self.editor.replace(head, "/* One batch. The kernel holds the loop. */");
            }
        }
        code
    }

    /// Makes the user's function the computation, and writes the region and the kernel after it.
    pub(in crate::cpp::translate) fn write_region(
        &mut self,
        kernel: FunctionId,
        ports: &BurstPorts,
        all: Processes,
        top: Top,
    ) {
        let (design, function, parts) = (self.design, &self.design[kernel], &ports.parts);
        let [compute, region] =
            ["compute", "region"].map(|part| unused_name(&design.unit, &format!("{}_{part}", function.name)));
        // The kernel's parameters, their names, and what the computation gets for each.
        let (mut parameters, mut names, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for &var in &function.parameters {
            let parameter = match ports.buffers.iter().find(|it| it.var == var) {
                Some(buffer) => self.burst_port(buffer, &design[var].name).to_string(),
                None => self.editor.render(design[design[var].declaration].tokens),
            };
            let is_local = matches!(design.types[design[var].ty], Type::Pointer { space: Space::Local, .. });
            let name = if is_local { last_word(&parameter) } else { Expr::name(&design[var].name) };
            arguments.extend(all.arguments.iter().filter(|it| it.0 == var).map(|it| it.1.clone()));
            arguments.extend(ports.streamed().all(|it| it.var != var).then(|| name.clone()));
            parameters.push(parameter);
            names.push(name);
        }
        let declare =
            |&var: &VarId| self.editor.declared_as(design, var, &design[var].name, false).to_string();
        let results = Vec::from_iter(parts.results.iter().map(declare));
        let taken = [top.streams, &results].concat();
        let added = [&all.write_ports[..], &taken].concat();
        names.extend(added.iter().map(|it| last_word(it)));
        parameters.extend(added);
        arguments.extend(taken.iter().map(|it| last_word(it)));
        self.declare_as(function, "static", &compute);
        self.editor.add_parameters(design, kernel, &taken);

        let processes = (Code::pragma("HLS dataflow").then(all.streams).then(all.readers))
            .then(Expr::call(compute, arguments))
            .then(all.writers);
        // A region holds nothing but its streams and processes.
        let mut code = all.functions;
        let body = if top.guards.is_empty() && parts.prologue.is_empty() && parts.loops.is_empty() {
            processes
        } else {
            extend(&mut code, Code::blank().then(define("static void", &region, &parameters, processes)));
            let views = (!parts.prologue.is_empty()).then_some(top.views);
            top.guards.then(views).then(self.move_around(parts, Expr::call(region, names).into()))
        };
        parameters.truncate(parameters.len() - results.len());
        let kernel = define("extern \"C\" void", top.name, &parameters, top.pragmas.then(body));
        let end = self.editor.after(function.tokens.last);
        self.editor.lines(self.editor.past_comment(end), b"", code.then(Code::blank()).then(kernel));
    }
}
