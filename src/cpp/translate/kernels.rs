//! Kernels as `extern "C"` functions with interface pragmas, and what their helpers need passed on.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::streams::StreamPorts;
use super::{Translation, closing, inner_indentation, pragma_lines};
use crate::cpp::explanations::{KERNELS, WORK_ITEMS};
use crate::cpp::names::unused;
use crate::cpp::signature::{WorkSize, instance_name};
use crate::dialect::graph::{ChannelGraph, Instance};
use crate::dialect::{Design, Hint, KernelShape};
use crate::finding::Fidelity;
use crate::preprocess::{TokenId, Tokens};
use crate::sema::*;

/// What OpenCL lets a function reach without a parameter, and C++ does not.
#[derive(Clone, Default)]
pub(super) struct Context {
    pub has_item: bool,
    pub channels: BTreeSet<VarId>,
}

pub(super) fn contexts(design: &Design) -> FxHashMap<FunctionId, Context> {
    let of = |function| {
        let mut context = Context::default();
        for expr in design.reachable_exprs(function) {
            match design[expr].kind {
                ExprKind::Builtin { builtin: Builtin::WorkItem(_) | Builtin::AsyncCopy { .. }, .. } => {
                    context.has_item = true
                }
                ExprKind::Var(var)
                    if design[var].scope == Scope::Program
                        && design.types.channel_element(design[var].ty).is_some() =>
                {
                    context.channels.insert(var);
                }
                _ => {}
            }
        }
        (function, context)
    };
    design.functions.ids().map(of).collect()
}

impl Translation<'_> {
    /// The parameters that pass a function its context, and the template parameters that they need.
    fn context_parameters(&mut self, function: FunctionId, item_type: &str) -> (Vec<String>, Vec<String>) {
        let (design, context) = (self.design, self.context[&function].clone());
        let mut parameters = Vec::from_iter(context.has_item.then(|| format!("{item_type}{}", self.item)));
        let mut classes = Vec::new();
        for channel in context.channels {
            let name = &design[channel].name;
            if design[channel].extents.is_empty() {
                parameters.push(format!("hls::stream<{}> &{name}", self.token_type(channel)));
            } else {
                classes.push(unused(design, &format!("{name}_streams")));
                parameters.push(format!("{} &{name}", classes[classes.len() - 1]));
            }
        }
        (parameters, classes)
    }

    fn context_arguments(&self, function: FunctionId) -> Vec<String> {
        let context = &self.context[&function];
        let channels = context.channels.iter().map(|&channel| self.design[channel].name.clone());
        context.has_item.then(|| self.item.clone()).into_iter().chain(channels).collect()
    }

    /// Adds its context to each helper's parameters, and to each call.
    pub(super) fn pass_context(&mut self) {
        let design = self.design;
        for expr in design.exprs.values() {
            if let ExprKind::Call { function, .. } = expr.kind {
                self.append(expr.tokens.last, &self.context_arguments(function));
            }
        }
        for (id, function) in
            design.functions.iter().filter(|(_, function)| !function.is_kernel && function.body.is_some())
        {
            let (parameters, mut classes) = self.context_parameters(id, "const ocl::work_item &");
            let own: Vec<_> =
                function.parameters.iter().copied().filter(|&var| self.is_channel(var)).collect();
            classes.extend(own.iter().filter_map(|&var| self.channel_parameter(var, false)));
            self.append(function.parameter_tokens.last, &parameters);
            self.plan.wrap(function.tokens, template_head(&classes), "");
            for &prototype in function.prototypes.iter().filter(|_| !parameters.is_empty() || !own.is_empty())
            {
                let tokens = design[prototype].tokens;
                let Some(name) = tokens.iter().find(|&token| design.unit.text(token) == function.name) else {
                    continue;
                };
                let list = self.plan.render(function.parameter_tokens);
                self.plan.wrap(tokens, template_head(&classes), "");
                self.plan.replace(Tokens::new(name.next(), closing(design, name.next())), list);
            }
        }
    }

    pub(super) fn kernels(&mut self) {
        let design = self.design;
        let graph = ChannelGraph::of(design);
        for (id, function) in design.kernels() {
            function.prototypes.iter().for_each(|&prototype| self.plan.remove(design[prototype].tokens));
            self.kernel(id, &graph);
        }
        self.channel_declarations(&graph);
        self.remove_inlined_helpers();
        self.warn_of_shared_atomics();
    }

    fn kernel(&mut self, id: FunctionId, graph: &ChannelGraph) {
        let (design, function) = (self.design, &self.design[id]);
        let (shape, instances) = (design.kernel_shape(id), Instance::all_of(design, id));
        let body = function.body.expect("kernels have bodies");
        let sizes = WorkSize::of(design, id, shape);
        let mut opening = String::new();
        if let [instance] = instances[..] {
            let name = instance_name(design, instance);
            self.declare_as(function, "extern \"C\"", &name);
            if name != function.name {
                let message = format!(
                    "the kernel `{}` is now `{name}`, since C++ or its library has that name",
                    function.name
                );
                self.warn(&KERNELS, function.name_token, message, "use the new name in the host program");
            }
            let StreamPorts { parameters, mut pragmas, views } = self.stream_ports(graph, instance);
            let names: Vec<_> = sizes.iter().map(|size| unused(design, &size.stem())).collect();
            let (mut interface, memories) = self.argument_ports(id, &name, shape);
            interface.extend(names.iter().map(|name| format!("interface s_axilite port={name}")));
            interface.append(&mut pragmas);
            interface.push(control_pragma(shape));
            let more: Vec<_> = names.iter().map(|name| format!("uint {name}")).chain(parameters).collect();
            self.append_parameters(function, &more);
            opening = pragma_lines(&interface) + &views + &memories;
            if self.context[&id].has_item || !shape.is_single_work_item {
                opening += &self.work_item(id, shape, &sizes, instance.unit);
            }
            self.link.push(format!("nk={name}:1"));
            if !names.is_empty() {
                let message = format!(
                    "`{name}` now loops over its work-items, and takes the work size in new arguments: {}",
                    names.join(", ")
                );
                self.warn(
                    &WORK_ITEMS,
                    function.name_token,
                    message,
                    "set them after the others, any offset to 0 if the host gave none, and start the kernel as one task",
                );
            }
        } else {
            self.compute_units(id, graph, &instances, shape);
            opening += "#pragma HLS inline\n";
        }
        self.report_kernel_hints(id, shape);
        let (brace, indentation) =
            (self.plan.after(design[body].tokens.first), inner_indentation(&self.plan, design, body));
        self.plan.lines(self.plan.past_comment(brace), &indentation, opening);
        if !shape.is_single_work_item {
            super::work_items::lower(self, id, shape);
        }
    }

    /// Writes `linkage` in place of the word `kernel`, and first.
    fn declare_as(&mut self, function: &Function, linkage: &str, name: &str) {
        let unit = &self.design.unit;
        let head = Tokens::new(function.specifiers.first, function.name_token);
        let is_keyword = |token: &TokenId| {
            matches!(unit.text(*token).trim_start_matches('_'), "kernel" | "inline" | "static" | "extern")
        };
        for keyword in head.iter().filter(is_keyword) {
            if keyword == head.first {
                self.plan.replace(keyword, linkage)
            } else {
                self.plan.remove(keyword)
            }
        }
        if !is_keyword(&head.first) {
            self.plan.wrap(head, format!("{linkage} "), "");
        }
        if name != function.name {
            self.plan.replace(function.name_token, name);
        }
    }

    /// A list that is written on several lines gets a line for each new parameter.
    fn append_parameters(&mut self, function: &Function, more: &[String]) {
        let (unit, Tokens { first, last }) = (&self.design.unit, function.parameter_tokens);
        let [open, end, close] = [first, last.previous(), last].map(|token| unit[token].span);
        let is_plain = [first, first.next(), last.previous(), last]
            .iter()
            .all(|&token| unit[token].group.is_none() && unit[token].span.file == open.file);
        let line = |span: crate::source::Span| unit.sources[span.file].line_number(span.start);
        if is_plain
            && line(open) < line(end)
            && !function.parameters.is_empty()
            && !unit.sources.text(end.to(close)).contains(&b'#')
        {
            let aligned = self.plan.indentation(last.previous());
            let aligned = String::from_utf8_lossy(
                aligned.strip_prefix(self.plan.indentation(first)).unwrap_or(aligned),
            );
            let lines: String = more.iter().map(|parameter| format!(",\n{aligned}{parameter}")).collect();
            self.plan.wrap(Tokens::new(first.next(), last.previous()), "", lines);
        } else {
            self.append(last, more);
        }
    }

    /// The pragmas for the kernel's own arguments, and the arrays that stand for `__local` ones.
    fn argument_ports(
        &mut self,
        kernel: FunctionId,
        name: &str,
        shape: KernelShape,
    ) -> (Vec<String>, String) {
        let design = self.design;
        let (mut pragmas, mut memories) =
            (self.memory_ports(kernel, name, !shape.is_single_work_item), String::new());
        for &var in &design[kernel].parameters {
            let mut port = design[var].name.clone();
            if self.is_channel(var) {
                self.channel_parameter(var, true);
                pragmas.push(format!("interface axis port={port}"));
                continue;
            }
            if let Type::Pointer { to, space: Space::Local, .. } = design.types[design[var].ty] {
                let declared =
                    design[var].annotations.iter().find(|&&id| design[id].name == "local_mem_size");
                let bytes = declared
                    .and_then(|&id| Some(self.spell(id, &design.amount(id, 0)?)))
                    .unwrap_or("LOCAL_ARGUMENT_BYTES".into());
                let element = match design[design[var].declaration].type_tokens {
                    _ if to == Types::VOID => "uint".into(),
                    Some(ty)
                        if design[var]
                            .declarator
                            .iter()
                            .any(|token| matches!(design.unit.text(token), "*" | "[")) =>
                    {
                        self.plan.render(ty)
                    }
                    _ => design.types.name(to),
                };
                let inner: String =
                    design.types.dimensions(to).1.iter().map(|extent| format!("[{extent}]")).collect();
                let size = unused(design, &format!("{port}_bytes"));
                memories += &format!(
                    "{element} {port}[{bytes} / sizeof({element}{inner})]{inner};\nassert({size} <= {bytes});\n"
                );
                self.plan.replace(design[design[var].declaration].tokens, format!("uint {size}"));
                let message = format!(
                    "the `__local` argument `{port}` became an array of {bytes} bytes inside the kernel"
                );
                self.warn(
                    &KERNELS,
                    design[var].name_token,
                    message,
                    "pass its size in bytes, as a `uint`, in its place",
                );
                port = size;
            }
            pragmas.push(format!("interface s_axilite port={port}"));
        }
        (pragmas, memories)
    }

    /// The declaration of the variable that stands for the running work-item.
    fn work_item(
        &self,
        kernel: FunctionId,
        shape: KernelShape,
        sizes: &[WorkSize],
        unit: [u64; 3],
    ) -> String {
        let design = self.design;
        let required = design.hints(&design[kernel].annotations).find_map(|(id, hint)| match hint {
            Hint::RequiredGroupSize(amounts) if !shape.is_single_work_item => {
                Some(amounts.iter().map(|it| self.spell(id, it)).collect::<Vec<_>>())
            }
            _ => None,
        });
        let given = |size: WorkSize| sizes.contains(&size).then(|| unused(design, &size.stem()));
        let local = |axis| {
            given(WorkSize::Local(axis))
                .or_else(|| required.as_ref()?.get(axis).cloned())
                .unwrap_or("1".into())
        };
        let triple = |value: &dyn Fn(usize) -> String| format!("{{{}}}", [0, 1, 2].map(value).join(", "));
        let mut fields = vec![
            triple(&|axis| given(WorkSize::Global(axis)).unwrap_or_else(|| local(axis))),
            triple(&local),
            given(WorkSize::Dimensions).unwrap_or("1".into()),
        ];
        if shape.is_autorun || given(WorkSize::Offset(0)).is_some() {
            fields.push(triple(&|axis| unit[axis].to_string()));
        }
        if given(WorkSize::Offset(0)).is_some() {
            fields.push(triple(&|axis| given(WorkSize::Offset(axis)).unwrap_or("0".into())));
        }
        format!("ocl::work_item {} = {{{}}};\n", self.item, fields.join(", "))
    }

    /// The body of an autorun kernel becomes a function, which one small kernel for each copy calls.
    fn compute_units(
        &mut self,
        id: FunctionId,
        graph: &ChannelGraph,
        instances: &[Instance],
        shape: KernelShape,
    ) {
        let (design, function) = (self.design, &self.design[id]);
        self.context.get_mut(&id).expect("every function has one").has_item |= !shape.is_single_work_item;
        let (parameters, classes) = self.context_parameters(id, "ocl::work_item ");
        let shared = unused(design, &format!("{}_unit", function.name));
        self.declare_as(function, &format!("{}static", template_head(&classes)), &shared);
        self.append(function.parameter_tokens.last, &parameters);
        let counts =
            design.hints(&function.annotations).filter(|(_, hint)| matches!(hint, Hint::ComputeUnits(_)));
        let counts = counts
            .flat_map(|(id, _)| &design[id].arguments)
            .filter_map(|argument| self.guard(argument.value?));
        let mut text: String = counts.map(|guard| format!("\n{guard}\n")).collect();
        for &instance in instances {
            let name = instance_name(design, instance);
            let StreamPorts { parameters, mut pragmas, views } = self.stream_ports(graph, instance);
            pragmas.push(control_pragma(shape));
            let item = if self.context[&id].has_item {
                self.work_item(id, shape, &[], instance.unit)
            } else {
                String::new()
            };
            let body = format!(
                "{}{views}{item}{shared}({});",
                pragma_lines(&pragmas),
                self.context_arguments(id).join(", ")
            );
            text += &format!(
                "\nextern \"C\" void {name}({})\n{{\n\t{}\n}}\n",
                parameters.join(", "),
                body.replace('\n', "\n\t")
            );
            self.link.push(format!("nk={name}:1"));
        }
        let end = self.plan.after(function.tokens.last);
        self.plan.lines(self.plan.past_comment(end), b"", text);
    }

    fn report_kernel_hints(&mut self, kernel: FunctionId, shape: KernelShape) {
        let design = self.design;
        for (id, hint) in design.hints(&design[kernel].annotations) {
            let (fidelity, outcome) = match hint {
                Hint::Autorun => (
                    Fidelity::Exact,
                    "became `ap_ctrl_none`: the kernel runs freely, and the host need not start it",
                ),
                Hint::ComputeUnits(_) if shape.is_autorun => {
                    (Fidelity::Exact, "became one free-running kernel for each copy")
                }
                Hint::ComputeUnits(_) if shape.compute_units != [1; 3] => (
                    Fidelity::Dropped,
                    "was dropped: one call runs all work-groups; raise `nk` and split the work in the host to use more",
                ),
                Hint::Simd(_) if !shape.is_single_work_item => {
                    (Fidelity::Approximate, "became unrolling of the loops over work-items")
                }
                Hint::Simd(_) => (Fidelity::Dropped, "was dropped: the kernel has one work-item"),
                Hint::RequiredGroupSize(_) | Hint::MaxGroupSize(_) if !shape.is_single_work_item => {
                    (Fidelity::Exact, "now bounds the loops over work-items")
                }
                Hint::SingleWorkItem
                | Hint::RequiredGroupSize(_)
                | Hint::MaxGroupSize(_)
                | Hint::ZeroGlobalOffset
                | Hint::ComputeUnits(_) => {
                    (Fidelity::Exact, "was removed: a C++ kernel needs no such promise")
                }
                _ => continue,
            };
            self.report(&KERNELS, design[id].tokens, fidelity, format!("`{}` {outcome}", design[id].name));
        }
    }

    /// A helper with a barrier has been written out in each kernel that called it.
    fn remove_inlined_helpers(&mut self) {
        let design = self.design;
        let called: FxHashSet<_> = design
            .kernels()
            .flat_map(|(_, kernel)| kernel.body)
            .flat_map(|body| design.callees(body))
            .collect();
        for (id, function) in design.functions.iter() {
            if !function.is_kernel
                && !called.contains(&id)
                && crate::cpp::work_items::reaches_barrier(design, id)
            {
                self.plan.replace(
                    function.tokens,
                    format!(
                        "/* {}() has a barrier, so it is written out where it was called. */",
                        function.name
                    ),
                );
                function.prototypes.iter().for_each(|&prototype| self.plan.remove(design[prototype].tokens));
            }
        }
    }

    fn warn_of_shared_atomics(&mut self) {
        let design = self.design;
        let is_global = |expr: &ExprId| match design.as_builtin(*expr) {
            Some((Builtin::Atomic(_), [pointer, ..])) => {
                matches!(design.types[design[*pointer].ty], Type::Pointer { space: Space::Global, .. })
            }
            _ => false,
        };
        let firsts: Vec<_> =
            design.kernels().filter_map(|(id, _)| design.reachable_exprs(id).find(is_global)).collect();
        if let [_, second, ..] = firsts[..] {
            let message = "atomic functions became plain updates, which are atomic only within one kernel";
            self.warn(
                &KERNELS,
                design[second].tokens,
                message,
                "do not run kernels that update the same memory at the same time",
            );
        }
    }
}

fn control_pragma(shape: KernelShape) -> String {
    format!("interface {} port=return", if shape.is_autorun { "ap_ctrl_none" } else { "s_axilite" })
}

fn template_head(classes: &[String]) -> String {
    if classes.is_empty() {
        String::new()
    } else {
        format!("template <class {}>\n", classes.join(", class "))
    }
}
