//! Kernels as `extern "C"` functions with interface pragmas, and what their helpers need passed on.

use std::collections::BTreeSet;
use std::mem::take;

use rustc_hash::FxHashMap;

use super::bursts::Top;
use super::channel_arrays::{Arrays, End, is_array, sole_instance};
use super::ports::interface;
use super::streams::StreamPorts;
use super::{Translation, pragma_lines};
use crate::cpp::explanations::KERNELS;
use crate::cpp::names::{instance_name, short_unit_name};
use crate::dialect::graph::{ChannelGraph, Instance};
use crate::dialect::hls::{Inlining, Mode, Pragma};
use crate::dialect::link::Setting;
use crate::dialect::signature::WorkSize;
use crate::dialect::{Design, Hint, KernelShape};
use crate::edit::{self, Assumption, Code, Declaration, Expr, prototype_parameters, unused_name};
use crate::finding::Fidelity::{Dropped, Exact};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::*;

/// What OpenCL lets a function reach without a parameter, and C++ does not.
#[derive(Clone, Default)]
pub(super) struct Context {
    /// The axes for which it calls `get_compute_id`.
    pub axes: BTreeSet<usize>,
    pub channels: BTreeSet<VarId>,
    /// How it uses those of them that are arrays.
    ends: BTreeSet<End>,
}

pub(super) fn contexts(design: &Design, arrays: &Arrays) -> FxHashMap<FunctionId, Context> {
    let is_channel = |&var: &VarId| {
        design[var].scope == Scope::Program && design.types.channel_element(design[var].ty).is_some()
    };
    let mut axes = design.gathered(|expr| compute_axis(design, expr));
    let mut channels = design.gathered(|expr| design.as_var(expr).filter(is_channel));
    let mut ends = design.gathered(|expr| arrays.end_of(expr));
    let mut of = |id| Context {
        axes: take(&mut axes[id]),
        channels: take(&mut channels[id]),
        ends: take(&mut ends[id]),
    };
    design.functions.ids().map(|function| (function, of(function))).collect()
}

/// The axis, if this is a call of `get_compute_id`.
pub(super) fn compute_axis(design: &Design, expr: ExprId) -> Option<usize> {
    let (Builtin::WorkItem(WorkItemQuery::ComputeId), &[axis]) = design.as_builtin(expr)? else {
        return None;
    };
    usize::try_from(design.constant_integer(axis)?).ok().filter(|&axis| axis < 3)
}

pub(super) fn compute_id(design: &Design, axis: usize) -> String {
    unused_name(&design.unit, &format!("compute_id_{axis}"))
}

impl Translation<'_, '_> {
    /// The parameters that pass a function its context.
    fn context_parameters(&mut self, function: FunctionId) -> Vec<String> {
        let (design, Context { axes, channels, ends }) = (self.design, &self.context[&function]);
        let slots = self.arrays.passed(design, ends, None).into_iter().map(|it| (it.array, it.name));
        let plain = channels
            .iter()
            .filter(|&&it| !is_array(design, it))
            .map(|&it| (Some(it), design[it].name.clone()));
        let declare = |(channel, name): (Option<VarId>, String)| {
            let ty = channel.map_or("int".into(), |it| format!("hls::stream<{}> &", self.token_type(it)));
            Declaration::new(ty, name)
        };
        let ids = axes.iter().map(|&axis| Declaration::new("size_t", compute_id(design, axis)));
        ids.chain(plain.chain(slots).map(declare)).map(|it| it.to_string()).collect()
    }

    /// What a `caller` passes for them. With none, the call is in code that has a context of its own to pass on.
    fn context_arguments(
        &mut self,
        function: FunctionId,
        caller: Option<Instance>,
        id_along: impl Fn(usize) -> String,
    ) -> Vec<String> {
        let (design, Context { axes, channels, ends }) = (self.design, &self.context[&function]);
        let slots = self.arrays.passed(design, ends, caller).into_iter().map(|it| it.argument);
        let plain = channels.iter().filter(|&&it| !is_array(design, it)).map(|&it| design[it].name.clone());
        axes.iter().map(|&axis| id_along(axis)).chain(plain).chain(slots).collect()
    }

    /// Adds its context to each helper's parameters, and to each call.
    pub(super) fn pass_context(&mut self) {
        let design = self.design;
        for (id, expr) in design.exprs.iter() {
            if let ExprKind::Call { function, .. } = expr.kind {
                let caller = design.stmt_of(id).and_then(|stmt| sole_instance(design, design[stmt].function));
                let arguments = self.context_arguments(function, caller, |axis| compute_id(design, axis));
                self.editor.append(expr.tokens.last, &arguments);
            }
        }
        self.pass_elements();
        for (id, function) in design.functions.iter().filter(|(_, it)| !it.is_kernel && it.body.is_some()) {
            let parameters = self.context_parameters(id);
            let own: Vec<_> =
                function.parameters.iter().copied().filter(|&var| self.is_channel(var)).collect();
            own.iter().for_each(|&var| self.channel_parameter(var));
            if parameters.is_empty() && own.is_empty() {
                continue;
            }
            self.editor.append(function.parameter_tokens.last, &parameters);
            if !own.is_empty() || !self.context[&id].ends.is_empty() {
                // Only then do a caller's constants leave it with just its own ports.
                self.open_with_pragmas(
                    function.body.expect("it is defined"),
                    &[Pragma::Inline(Inlining::On)],
                );
            }
            for old in prototype_parameters(design, id) {
                let list = self.editor.render(function.parameter_tokens);
                self.editor.replace(old, list);
            }
        }
    }

    pub(super) fn kernels(&mut self) {
        let design = self.design;
        let graph = &*self.graph.clone();
        for (id, function) in design.kernels() {
            function.prototypes.iter().for_each(|&prototype| self.editor.remove(design[prototype].tokens));
            let opening = match Instance::all_of(design, id)[..] {
                [instance] => self.kernel(graph, instance),
                ref instances => self.compute_units(id, graph, instances),
            };
            self.editor.open_with(design, function.body.expect("kernels have bodies"), opening);
            self.report_kernel_hints(id);
        }
        for function in design.functions.values() {
            for conditional in edit::guard::conditionals_in_head(design, function) {
                self.assume(function.tokens.last, Assumption::Choice(conditional));
            }
        }
        self.channel_declarations(graph);
        self.warn_of_shared_atomics();
    }

    /// Declares a kernel that has one copy. Gives the lines that its body starts with.
    fn kernel(&mut self, graph: &ChannelGraph, instance: Instance) -> Code {
        let (design, id, function) = (self.design, instance.kernel, &self.design[instance.kernel]);
        let (name, at) = (instance_name(design, instance), design.unit.locate(function.name_token));
        if name != function.name {
            let message = format!(
                "the kernel `{}` is now `{name}`, since C++ or its library has that name",
                function.name
            );
            self.warn(&KERNELS, function.name_token, message, "use the new name in the host program");
        }
        let StreamPorts { parameters, pragmas: streams, views } = self.stream_ports(graph, instance);
        let (mut pragmas, memories, guards) = self.argument_ports(instance);
        self.add_memory_ports(instance, &pragmas);
        pragmas.extend(streams.into_iter().chain([control_pragma(design.kernel_shape(id))]));
        self.add_unit(instance);

        let ports = self.burst_ports.get(&id).cloned();
        let signature = self.rw.signature(at, &function.name);
        let sizes = signature.added.iter().filter(|(_, size)| matches!(size, WorkSize::Local(_)));
        // The product of several may not fit a `uint`.
        let items =
            sizes.map(|(name, _)| Expr::name(name)).reduce(|product, size| product * size.cast("size_t"));
        let items = items.unwrap_or(1.into());
        let bound = signature
            .group_limit
            .as_ref()
            .map(|limit| Expr::call("OCL_REQUIRE", [items.le(Expr::written(limit))]));
        let ids = self.context[&id]
            .axes
            .iter()
            .map(|&axis| Declaration::new("const size_t", compute_id(design, axis)).init(0));
        let (pragmas, guards, ids) = (pragma_lines(&pragmas), guards.then(bound), ids.collect::<Code>());
        let processes = ports.as_ref().map(|ports| self.use_burst_ports(id, ports));
        if let Some((ports, processes)) = ports.filter(|it| it.streamed().next().is_some()).zip(processes) {
            self.write_region(
                id,
                &ports,
                processes,
                Top { name: &name, streams: &parameters, pragmas, guards, views: views.clone() },
            );
            return views.then(memories).then(ids);
        }
        self.declare_as(function, "extern \"C\"", &name);
        self.editor.add_parameters(design, id, &parameters);
        pragmas.then(views).then(memories).then(guards).then(ids)
    }

    fn add_unit(&mut self, instance: Instance) {
        let (design, kernel) = (self.design, instance_name(self.design, instance));
        let short = short_unit_name(design, instance);
        let mut used =
            self.graph.accesses.iter().filter(|it| it.instance == instance).flat_map(|it| &it.elements);
        if design.kernel_shape(instance.kernel).is_autorun
            && used.all(|element| self.graph.readers(element) == self.graph.writers(element))
        {
            let message =
                format!("`{kernel}` is not linked: it has no port, so nothing can see what it does");
            return self.report(&KERNELS, design[instance.kernel].name_token, Dropped, message);
        }
        self.link.push(Setting::Units { kernel, count: 1, names: short.into_iter().collect() });
    }

    /// Writes `linkage` in place of the word `kernel`, and first.
    pub(super) fn declare_as(&mut self, function: &Function, linkage: &str, name: &str) {
        let unit = &self.design.unit;
        let head = Tokens::new(function.specifiers.first, function.name_token);
        let is_keyword = |token: &TokenId| {
            matches!(unit.text(*token).trim_start_matches('_'), "kernel" | "inline" | "static" | "extern")
        };
        for keyword in head.iter().filter(is_keyword) {
            if keyword == head.first {
                self.editor.replace(keyword, linkage)
            } else {
                self.editor.remove(keyword)
            }
        }
        if !is_keyword(&head.first) {
            self.editor.wrap(head, format!("{linkage} "), "");
        }
        if name != function.name {
            self.editor.replace(function.name_token, name);
        }
    }

    /// The body of an autorun kernel becomes a function, which one small kernel for each copy calls.
    /// Gives the lines that the body starts with.
    fn compute_units(&mut self, id: FunctionId, graph: &ChannelGraph, instances: &[Instance]) -> Code {
        let (design, function) = (self.design, &self.design[id]);
        let parameters = self.context_parameters(id);
        let shared = unused_name(&design.unit, &format!("{}_unit", function.name));
        self.declare_as(function, "static", &shared);
        self.editor.append(function.parameter_tokens.last, &parameters);
        let mut kernels = Code::default();
        for &instance in instances {
            let name = instance_name(design, instance);
            let arguments =
                self.context_arguments(id, Some(instance), |axis| instance.unit[axis].to_string());
            let StreamPorts { parameters, mut pragmas, views } = self.stream_ports(graph, instance);
            pragmas.push(control_pragma(design.kernel_shape(id)));
            let body = pragma_lines(&pragmas)
                .then(views)
                .then(Expr::call(&shared, arguments.iter().map(Expr::name)));
            kernels = kernels
                .then(Code::blank())
                .then(edit::Function::new("extern \"C\" void", &name, parameters).define(body));
            self.add_unit(instance);
        }
        let end = self.editor.after(function.tokens.last);
        self.editor.lines(self.editor.past_comment(end), b"", kernels);
        pragma_lines(&[Pragma::Inline(Inlining::On)])
    }

    fn report_kernel_hints(&mut self, kernel: FunctionId) {
        let (design, shape) = (self.design, self.design.kernel_shape(kernel));
        for (id, hint) in design.hints(&design[kernel].annotations) {
            if matches!(hint, Hint::ComputeUnits(_)) && shape.is_autorun {
                let counts = design[id].arguments.iter().filter_map(|argument| argument.value);
                counts.for_each(|count| self.assume(design[kernel].name_token, Assumption::Value(count)));
            }
            let (fidelity, outcome) = match hint {
                Hint::Simd(_) | Hint::RequiredGroupSize(_) if self.is_new(design[id].tokens) => continue,
                Hint::Autorun => {
                    (Exact, "became `ap_ctrl_none`: the kernel runs freely, and the host need not start it")
                }
                Hint::ComputeUnits(_) if shape.is_autorun => {
                    (Exact, "became one free-running kernel for each copy")
                }
                Hint::ComputeUnits(_) if shape.compute_units != [1; 3] => (
                    Dropped,
                    "was dropped: one call runs all work-groups; raise `nk` and split the work in the host to use more",
                ),
                Hint::Simd(_) => (Dropped, "was dropped: the kernel has one work-item"),
                _ if is_about_launches(&hint) => (Exact, "was removed: a C++ kernel needs no such promise"),
                _ => continue,
            };
            self.report(&KERNELS, design[id].tokens, fidelity, format!("`{}` {outcome}", design[id].name));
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
        if let Some(second) =
            design.kernels().filter_map(|(id, _)| design.reachable_exprs(id).find(is_global)).nth(1)
        {
            let message = "atomic functions became plain updates, which are atomic only within one kernel";
            let help = "do not run kernels that update the same memory at the same time";
            self.warn(&KERNELS, design[second].tokens, message, help);
        }
    }
}

/// Whether a hint says how a kernel is started.
pub(super) fn is_about_launches(hint: &Hint) -> bool {
    use Hint::*;
    matches!(
        hint,
        SingleWorkItem
            | RequiredGroupSize(_)
            | MaxGroupSize(_)
            | ZeroGlobalOffset
            | Autorun
            | ComputeUnits(_)
            | Simd(_)
    )
}

fn control_pragma(shape: KernelShape) -> Pragma {
    interface(if shape.is_autorun { Mode::ControlNone } else { Mode::SAxiLite }, "return")
}
