//! Kernels, and what their host must know.

use rustc_hash::FxHashMap;

use super::explanations::{DATAFLOW, KERNELS, STATICS, STREAMS};
use super::functions::{Binding, Instance};
use super::processes::Position;
use super::state::State;
use super::text::{STEP, of_code};
use super::types::Written;
use super::{Translator, Uses};
use crate::dialect::hls::Pragma;
use crate::dialect::signature::written_buffer;
use crate::dialect::{Dialect, Hint};
use crate::finding::Fidelity;
use crate::sema::{FunctionId, Scalar, Space, Type, VarId};

/// One kernel of the port.
struct Kernel {
    function: FunctionId,
    name: String,
    /// Which processes it runs, if not all.
    slice: Option<usize>,
    /// Whether it stands for the original, and so takes all of its arguments.
    is_main: bool,
    is_autorun: bool,
}

impl Translator<'_> {
    pub(super) fn kernels(&mut self) {
        let design = self.design;
        let names: Vec<_> =
            design.kernels().map(|(id, kernel)| (id, self.names.keep(&kernel.name))).collect();
        let mut used = Vec::new();
        for (function, name) in names {
            let original = &design[function];
            if name != original.name {
                let message = format!(
                    "`{}` is a name of OpenCL C, so the host must ask for the kernel `{name}`",
                    original.name
                );
                self.tell_host(&KERNELS, original.name_token, message);
                self.renamed.push((original.name.clone(), name.clone()));
            }
            if self.ports.replicated.contains(&original.name)
                && original.parameters.iter().any(|&it| self.design.types.is_stream(design[it].ty))
            {
                self.refuse(original.name_token, "a kernel with streams and several compute units");
            }
            let kernels = self.kernels_of(function, name);
            self.report_kernels(&kernels);
            for kernel in kernels {
                let (_, frame) =
                    self.add_definition(Some(original.tokens), |this| this.write_kernel(&kernel));
                used.push((function, frame.uses));
            }
        }
        self.refuse_sharing(&used);
        if let Some((_, first)) = design.kernels().next().filter(|_| !design.unit.joined.is_empty()) {
            let names = design
                .unit
                .joined
                .iter()
                .map(|&file| format!("`{}`", design.unit.sources[file].path.display()));
            let message =
                format!("what this file only declares is taken from {}", Vec::from_iter(names).join(", "));
            self.report(&KERNELS, first.name_token, Fidelity::Exact, message).level =
                crate::source::Level::Warning;
        }
    }

    fn kernels_of(&mut self, function: FunctionId, name: String) -> Vec<Kernel> {
        let is_autorun = self.design.kernel_shape(function).is_autorun;
        let mut slices = self.divide(function).into_iter().peekable();
        let mut kernels = Vec::new();
        while let Some(slice) = slices.next() {
            let is_main = slices.peek().is_none();
            let name = match &slice.label {
                _ if is_main => name.clone(),
                label if label.starts_with(&name) => self.names.invent(&format!("{label}_kernel")),
                label => self.names.invent(&format!("{name}_{label}")),
            };
            kernels.push(Kernel {
                function,
                name,
                slice: Some(self.slices.len()),
                is_main,
                is_autorun: is_autorun || slice.is_task,
            });
            self.slices.push(slice);
        }
        if kernels.is_empty() {
            kernels.push(Kernel { function, name, slice: None, is_main: true, is_autorun });
        }
        kernels
    }

    fn takes(&self, kernel: &Kernel, parameter: VarId) -> bool {
        !self.design.types.is_stream(self.design[parameter].ty)
            && (kernel.is_main
                || kernel.slice.is_some_and(|slice| self.slices[slice].names.contains(&parameter)))
    }

    fn report_kernels(&mut self, kernels: &[Kernel]) {
        let (design, Some(main)) = (self.design, kernels.last()) else { return };
        let function = &design[main.function];
        let call = |kernel: &Kernel| {
            let taken = function.parameters.iter().filter(|&&var| self.takes(kernel, var));
            format!(
                "`{}({})`",
                kernel.name,
                taken.map(|&var| &design[var].name[..]).collect::<Vec<_>>().join(", ")
            )
        };
        let launched: Vec<_> = kernels.iter().filter(|kernel| !kernel.is_autorun).map(call).collect();
        let message = match &launched[..] {
            [] => format!("`{}` runs by itself, as before", main.name),
            [only] => format!(
                "the host starts {only} as a task; its buffers are `restrict`, since Vitis takes them to be apart"
            ),
            _ => format!(
                "the host must start {}, each on a queue of its own, and wait for all of them",
                launched.join(", ")
            ),
        };
        match launched.len() {
            ..=1 => _ = self.report(&KERNELS, function.name_token, Fidelity::Exact, message),
            _ => self.tell_host(&DATAFLOW, function.name_token, message),
        }
        if kernels.len() > 1 {
            let callees = function.body.into_iter().flat_map(|body| design.callees(body));
            let functions: Vec<_> = callees.chain([main.function]).map(|it| &design[it]).collect();
            let stmts = functions.iter().flat_map(|it| it.body).flat_map(|body| design.stmts_in(body));
            for &id in functions
                .iter()
                .flat_map(|it| &it.annotations)
                .chain(stmts.flat_map(|it| &design[it].annotations))
            {
                if design.hls_pragma(id) == Some(Pragma::Dataflow) {
                    self.report(
                        &DATAFLOW,
                        design[id].tokens,
                        Fidelity::Approximate,
                        "each process that uses streams is a kernel of its own, unless it waits for another's array",
                    );
                }
            }
        }
        if let Some(&result) = function.parameters.last().filter(|var| design.cpp.hidden_vars.contains(var)) {
            let message = format!(
                "a kernel returns nothing, so the host must pass a buffer for `{}` last",
                design[result].name
            );
            self.tell_host(&KERNELS, function.name_token, message);
        }
    }

    /// Intel joins each end of a channel to one kernel. It has no variables that the processes of a kernel could share.
    fn refuse_sharing(&mut self, used: &[(FunctionId, Uses)]) {
        let mut counts = FxHashMap::<_, usize>::default();
        let ends = used.iter().flat_map(|(_, uses)| &uses.ends).map(|&(var, reads)| (var, Some(reads), None));
        let statics = used.iter().flat_map(|(kernel, uses)| {
            uses.state.iter().filter_map(|&it| {
                if let State::Static(var) = it { Some((var, None, Some(*kernel))) } else { None }
            })
        });
        for key @ (var, end, _) in ends.chain(statics) {
            *counts.entry(key).or_default() += 1;
            if counts[&key] == 2 {
                let (rule, verb) =
                    end.map_or((&STATICS, "use"), |reads| (&STREAMS, if reads { "read" } else { "write" }));
                let message = format!(
                    "several kernels or processes {verb} `{}`, and on Intel only one can",
                    self.design[var].name
                );
                self.report(rule, self.design[var].name_token, Fidelity::Manual, message);
            }
        }
    }

    fn write_kernel(&mut self, kernel: &Kernel) -> String {
        let (design, function) = (self.design, &self.design[kernel.function]);
        let binding = |&var: &VarId| match design.types.pointee(design[var].ty) {
            _ if self.design.types.is_stream(design[var].ty) => {
                Binding::Stream(self.ports.channel_of(var), 0)
            }
            Some(_) => Binding::Pointer(Space::Global),
            None => Binding::Value,
        };
        let position = kernel.slice.map(|slice| Position { slice, path: Vec::new() });
        self.enter(&Instance {
            function: kernel.function,
            bindings: function.parameters.iter().map(binding).collect(),
            position,
        });
        self.frame.is_kernel = true;
        let Some(body) = function.body else { return String::new() };
        let body = self.kernel_body(kernel, body);
        let mut parameters = Vec::new();
        for &var in &function.parameters {
            let is_taken = self.takes(kernel, var);
            if is_taken && kernel.is_autorun {
                self.refuse(design[var].name_token, "an argument that a task takes from the host");
            }
            parameters.push(if is_taken {
                self.kernel_parameter(kernel.function, var)
            } else {
                String::new()
            });
            if !is_taken {
                self.excuse(design[design[var].declaration].tokens);
            }
        }
        let list = self.parameter_list(kernel.function, parameters, Vec::new());
        let hints = [Hint::SingleWorkItem].into_iter().chain(kernel.is_autorun.then_some(Hint::Autorun));
        let attributes: String =
            hints.filter_map(|hint| hint.write(Dialect::Intel)).map(|it| format!("{it}\n")).collect();
        let comment = if kernel.is_main { self.function_comment(kernel.function) } else { String::new() };
        self.function_text(
            kernel.function,
            &(comment + &attributes),
            &format!("kernel void {}{list}", kernel.name),
            &body,
        )
    }

    /// The body, with the state that it and its functions use.
    fn kernel_body(&mut self, kernel: &Kernel, body: crate::sema::StmtId) -> String {
        let design = self.design;
        let mut text = self.statement_text(body, "");
        if self.frame.uses.state.is_empty() {
            return text;
        }
        let mut last = Vec::new();
        if design.stmts_in(body).any(|stmt| matches!(design[stmt].kind, crate::sema::StmtKind::Return(_))) {
            let label = self.names.unused("done");
            last.push(format!("{label}:;"));
            self.frame.exit = Some(label);
            text = self.statement_text(body, "");
        }
        let all = self.frame.uses.state.clone();
        let mut first: Vec<_> = all.iter().map(|&state| self.state_declaration(state)).collect();
        let inside = text[1..text.len() - 1].trim_ascii_end();
        let lines = |all: &[String], indentation: &str| {
            all.iter().map(|line| format!("\n{indentation}{line}")).collect::<String>()
        };
        if kernel.is_autorun {
            let inside = format!("{inside}{}", lines(&last, STEP)).replace('\n', &format!("\n{STEP}"));
            return format!("{{{}\n{STEP}while (true) {{{inside}\n{STEP}}}\n}}", lines(&first, STEP));
        }
        let is_endless = |looped: crate::sema::StmtId| {
            let is_true = |test| design.constant_integer(design.written_expr(test)).is_some_and(|it| it != 0);
            design.as_loop(looped).is_some_and(|parts| parts.condition.is_none_or(is_true))
                && !design.stmts_in(body).any(|stmt| design.ends_loop(stmt, looped))
        };
        let has_next_launch = !design[body].kind.children().any(is_endless);
        for &state in all.iter().filter(|state| has_next_launch && !matches!(state, State::Requests(..))) {
            let [restore, save] = self
                .state_transfers(kernel.function, state)
                .map(|code| of_code(code).replace('\n', &format!("\n{STEP}")));
            first.push(restore);
            last.push(save);
        }
        format!("{{{}{inside}{}\n}}", lines(&first, STEP), lines(&last, STEP))
    }

    fn kernel_parameter(&mut self, kernel: FunctionId, id: VarId) -> String {
        let (design, types, var, name) =
            (self.design, &self.design.types, &self.design[id], self.local_name(id));
        let mut written = self.written(id);
        match types[var.ty] {
            Type::Pointer { to, .. } => {
                if written.extents.len() > types.dimensions(to).1.len() {
                    written.extents.remove(0);
                }
                let names_it =
                    |pragma| matches!(pragma, Pragma::Alias { ports, .. } if ports.contains(&var.name));
                let shares_buffer = |&other: &VarId| {
                    written_buffer(&design[other].name) == Some(&var.name)
                        || written_buffer(&var.name) == Some(&design[other].name)
                };
                written.is_restrict = !design.hls_pragmas(&design[kernel].annotations).any(names_it)
                    && !design[kernel].parameters.iter().any(shares_buffer);
                self.declare(var.ty, &name, Space::Global, &written)
            }
            // The size of these types is the device's own business, so no kernel may take them.
            Type::Scalar(Scalar::Bool) => {
                self.tell_host(
                    &KERNELS,
                    var.name_token,
                    format!("the host must pass `{}` as a `cl_uchar` of 0 or 1", var.name),
                );
                format!("uchar {name}")
            }
            Type::Scalar(Scalar::Long | Scalar::ULong) => {
                written.specifiers.into_iter().for_each(|tokens| self.hold(tokens));
                self.declare(var.ty, &name, Space::Private, &Written { specifiers: None, ..written })
            }
            _ => self.declare(var.ty, &name, Space::Private, &written),
        }
    }
}
