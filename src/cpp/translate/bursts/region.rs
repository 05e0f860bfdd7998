//! Writes the dataflow region of a kernel with streamed buffers. The user's function becomes its computation.

use std::fmt::Display;

use super::super::Translation;
use super::plan::{Buffer, BurstPorts};
use crate::edit::{self, Code, Declaration, Expr, unused_name};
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
    /// The stream that the computation takes in place of each buffer.
    arguments: Vec<(VarId, Expr)>,
    /// For each update in place: the added port, the computation's parameter for it, and its argument.
    written: Vec<(Declaration, String, Expr)>,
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
    /// Adds the streams and processes of a buffer. Gives the parameter that the computation takes in its place.
    pub(super) fn add_processes(
        &mut self,
        kernel: FunctionId,
        ports: &BurstPorts,
        buffer: &Buffer,
        all: &mut Processes,
    ) -> String {
        let (design, name, lane) = (self.design, &self.design[buffer.var].name, self.lane_type(buffer));
        let [requests, loaded, stored] =
            ["at", "in", "out"].map(|part| Expr::name(unused_name(&design.unit, &format!("{name}_{part}"))));
        let mut own = None;
        if let [slice] = &buffer.slices[..] {
            let function = unused_name(&design.unit, &format!("{}_{name}_addresses", design[kernel].name));
            let code = self.address_process(&function, &ports.parts.region, buffer, slice);
            let (count, lanes) = (buffer.load_count(), &buffer.loads[0].lanes);
            let ty = format!("{}<{lane}, {lanes}>", self.ours("load_stream"));
            let calls = (0..count).map(|load| {
                let inputs = slice.inputs.iter().map(|&var| Expr::name(&design[var].name));
                let instance = if count > 1 { format!("{function}<{load}>") } else { function.clone() };
                Expr::call(instance, inputs.chain([requests.clone().index(load)]))
            });
            let reader =
                Expr::call(self.ours("read_bursts"), [Expr::name(name), requests.clone(), loaded.clone()]);
            let asking = Declaration::new(format!("{}<{lanes}>", self.ours("address_stream")), &requests);
            extend(&mut all.functions, Code::blank().then(code));
            extend(
                &mut all.streams,
                Code::from(asking.array(count)).then(Declaration::new(&ty, &loaded).array(count)),
            );
            extend(&mut all.readers, calls.collect::<Code>().then(reader));
            own = Some(match count {
                1 => (format!("{ty} &{name}"), loaded.index(0)),
                _ => (format!("{ty} (&{name})[{count}]"), loaded),
            });
        }
        if let Some(first) = buffer.stores.first() {
            let (ty, port) = (
                format!("{}<{lane}, {}>", self.ours("store_stream"), first.lanes),
                self.store_target(buffer),
            );
            let direction = if buffer.stores.iter().all(|it| it.group.falls) { "<-1>" } else { "" };
            extend(&mut all.streams, Declaration::new(&ty, &stored));
            extend(
                &mut all.writers,
                Expr::call(self.ours("write_bursts") + direction, [port.clone(), stored.clone()]),
            );
            let parameter = format!("{ty} &{port}");
            if buffer.write_port.is_some() {
                all.written.push((self.burst_port(buffer, &port), parameter, stored));
                let message =
                    format!("`{name}` is written through a port of its own, the new argument `{port}`");
                self.warn(&RULE, design[buffer.var].name_token, message, "pass the same buffer for both");
            } else {
                own = Some((parameter, stored));
            }
        }
        let (parameter, argument) = own.expect("a buffer in the plan is used");
        all.arguments.push((buffer.var, argument));
        parameter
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
            arguments.push(all.arguments.iter().find(|it| it.0 == var).map_or(&name, |it| &it.1).clone());
            parameters.push(parameter);
            names.push(name);
        }
        let declare =
            |&var: &VarId| self.editor.declared_as(design, var, &design[var].name, false).to_string();
        let results = Vec::from_iter(parts.results.iter().map(declare));
        let written = Vec::from_iter(all.written.iter().map(|it| it.0.to_string()));
        let added = [&written[..], top.streams, &results].concat();
        parameters.extend_from_slice(&added);
        names.extend(added.iter().map(|it| last_word(it)));
        arguments.extend(
            all.written
                .iter()
                .map(|it| it.2.clone())
                .chain(added[written.len()..].iter().map(|it| last_word(it))),
        );
        let taken = Vec::from_iter(
            all.written.into_iter().map(|it| it.1).chain(added[written.len()..].iter().cloned()),
        );
        self.declare_as(function, "static", &compute);
        self.editor.add_parameters(design, kernel, &taken);

        let processes = (Code::pragma("HLS dataflow").then(all.streams).then(all.readers))
            .then(Expr::call(compute, arguments))
            .then(all.writers);
        let prologue: Code = parts.prologue.iter().map(|&it| self.editor.statement(design, it)).collect();
        parts
            .prologue
            .iter()
            .filter(|it| !parts.region.contains(it))
            .for_each(|&it| self.editor.remove_statement(design, it));
        // A region holds nothing but its streams and processes.
        let (first, mut code) =
            (top.guards.then((!prologue.is_empty()).then_some(top.views)).then(prologue), all.functions);
        let body = if first.is_empty() {
            processes
        } else {
            extend(&mut code, Code::blank().then(define("static void", &region, &parameters, processes)));
            first.then(Expr::call(region, names))
        };
        parameters.truncate(parameters.len() - results.len());
        let kernel = define("extern \"C\" void", top.name, &parameters, top.pragmas.then(body));
        let end = self.editor.after(function.tokens.last);
        self.editor.lines(self.editor.past_comment(end), b"", code.then(Code::blank()).then(kernel));
    }
}
