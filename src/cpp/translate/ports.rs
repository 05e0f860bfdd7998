//! The ports of a kernel's own arguments: `m_axi` for global memory, and registers for the rest.

use std::collections::BTreeSet;

use super::Translation;
use crate::cpp::explanations::{KERNELS, PORTS};
use crate::dialect::Design;
use crate::dialect::graph::Instance;
use crate::dialect::hls::{Interface, Mode, PortOption, Pragma};
use crate::dialect::placement::takes_buffer;
use crate::edit::{Assumption, Code, Declaration, Expr, unused_name};
use crate::estimate::Transfer;
use crate::finding::Fidelity;
use crate::rules::engine::Report;
use crate::rules::hints::overlap::ordered_pairs;
use crate::sema::*;

/// Beats in a burst. Vitis's default of 16 leaves much of a DDR page unused.
const BURST_LENGTH: i64 = 64;
const LONGEST_BURST: i64 = 256;

pub(super) fn interface(mode: Mode, port: impl Into<String>) -> Pragma {
    Pragma::Interface(Interface::new(mode, port))
}

/// A comment on the pointers that OpenCL lets overlap, since Vitis takes any two ports to be independent.
fn independence(design: &Design, kernel: FunctionId) -> Code {
    let positions = BTreeSet::from_iter(
        ordered_pairs(design, kernel).into_iter().flat_map(|(first, second)| [first, second]),
    );
    let names =
        Vec::from_iter(positions.into_iter().map(|at| &design[design[kernel].parameters[at]].name[..]));
    let say = |(last, others): (_, &[&str])| {
        Code::comment(format_args!(
            "Vitis takes {} and {last} not to overlap where one is written.",
            others.join(", ")
        ))
    };
    names.split_last().map(say).into()
}

impl Translation<'_, '_> {
    /// The pragmas for the kernel's arguments, the arrays that stand for `__local` ones, and the tests of their sizes.
    pub(super) fn argument_ports(&mut self, instance: Instance) -> (Vec<Pragma>, Code, Code) {
        let (design, kernel, mut guards) = (self.design, instance.kernel, Code::default());
        let (mut pragmas, mut memories) = (self.memory_ports(instance), independence(design, kernel));
        for &var in &design[kernel].parameters {
            pragmas.push(match design.types[design[var].ty] {
                _ if self.is_channel(var) => {
                    self.channel_parameter(var);
                    interface(Mode::Axis, &design[var].name)
                }
                Type::Pointer { to, space: Space::Local, .. } => {
                    let size = unused_name(&design.unit, &format!("{}_bytes", design[var].name));
                    let (memory, guard) = self.local_argument(var, to, &size);
                    let is_used = !design.facts().uses(var).is_empty();
                    (memories, guards) = (memories.then(is_used.then_some(memory)), guards.then(guard));
                    interface(Mode::SAxiLite, size)
                }
                _ => interface(Mode::SAxiLite, &design[var].name),
            });
        }
        let added =
            design[kernel].parameters.iter().filter_map(|&var| self.burst_buffer(var)?.write_port.as_ref());
        pragmas.extend(added.map(|port| interface(Mode::SAxiLite, port)));
        (pragmas, memories, guards)
    }

    /// Declares the memory of a `__local` argument, which itself becomes the number `size`.
    fn local_argument(&mut self, var: VarId, element: TypeId, size: &str) -> (Code, Expr) {
        let (design, name) = (self.design, &self.design[var].name);
        let declared = design[var].annotations.iter().find(|&&id| design[id].name == "local_mem_size");
        let bytes = declared.and_then(|&id| design[id].arguments.first()?.value);
        let bytes = bytes.map_or(Expr::name("LOCAL_ARGUMENT_BYTES"), |bytes| Expr::of(design, bytes));
        // The pointer may be moved, and its type tells that of the elements in any spelling.
        let pointer = self.editor.declared_as(design, var, name, false);
        let is_written_out =
            design[var].declarator.iter().any(|it| matches!(design.unit.text(it), "*" | "["));
        let (scalar, inner) = design.types.dimensions(element);
        let ty = match design[design[var].declaration].type_tokens {
            _ if element == Types::VOID => "uint".into(),
            Some(ty) if is_written_out => self.editor.render(ty),
            _ => design.types.name(scalar),
        };
        if !is_written_out || !inner.is_empty() {
            self.assume(
                design[var].name_token,
                Assumption::Expansion(design[design[var].declaration].tokens),
            );
        }
        // `sizeof` would tell an array from a pointer.
        let is_measured = design.facts().uses(var).iter().any(|&it| design[it].parent == Parent::None);
        let stays_a_pointer = design.facts().is_changed(var) || is_measured;
        let array =
            if stays_a_pointer { unused_name(&design.unit, &format!("{name}_memory")) } else { name.clone() };
        let row = inner.iter().fold(Expr::name(&ty), |row, &extent| row.index(extent as i64));
        let memory = Declaration::new(ty, &array).array(bytes.clone() / Expr::call("sizeof", [row]));
        self.editor
            .replace(design[design[var].declaration].tokens, Declaration::new("uint", size).to_string());
        let message =
            format!("the `__local` argument `{name}` became an array of {bytes} bytes inside the kernel");
        self.warn(
            &KERNELS,
            design[var].name_token,
            message,
            "pass its size in bytes, as a `uint`, in its place",
        );
        let memory = Code::from(inner.iter().fold(memory, |memory, &extent| memory.array(extent as i64)))
            .then(self.argument_hints(var, &array))
            .then(stays_a_pointer.then(|| pointer.init(Expr::name(array))));
        (memory, Expr::call("OCL_REQUIRE", [Expr::name(size).le(bytes)]))
    }

    /// The interface pragma of each pointer to global memory.
    fn memory_ports(&mut self, instance: Instance) -> Vec<Pragma> {
        let (design, facts, kernel) = (self.design, self.design.facts(), instance.kernel);
        let body = design[kernel].body.expect("kernels have bodies");
        // Accesses compete if one loop nest holds them, or one statement outside any loop.
        let is_loop = |stmt: StmtId| design.as_loop(stmt).is_some();
        let outermost = design.stmts_in(body).filter(|&stmt| !design.ancestors(stmt).any(is_loop));
        let effects_in = |stmt| match is_loop(stmt) {
            true => facts.effects(stmt).clone(),
            false => facts.effects_among(design.own_exprs(stmt).flat_map(|root| design.subexprs(root))),
        };
        let nests: Vec<_> = outermost.map(effects_in).collect();
        let (mut pragmas, mut bundles) = (Vec::new(), Vec::<(_, BTreeSet<usize>)>::new());
        for var in design[kernel].parameters.iter().copied().filter(|&var| takes_buffer(design, var)) {
            if let Some(buffer) = self.burst_buffer(var) {
                pragmas.extend(buffer.interfaces(&design[var].name, || {
                    bundles.push((Default::default(), BTreeSet::from_iter(0..nests.len())));
                    format!("gmem{}", bundles.len() - 1)
                }));
                continue;
            }
            let is_used = |&at: &usize| {
                nests[at].is_opaque || nests[at].reads.contains(&var) || nests[at].writes.contains(&var)
            };
            let (port, own) = (&design[var].name, BTreeSet::from_iter((0..nests.len()).filter(is_used)));
            // The arguments on a bundle share its bank, and burst only if they have one width.
            let width = design.types.pointee(design[var].ty).map(|it| design.types.size(it));
            let cached = self.caches.contains_key(&var).then_some(var);
            let kind = (self.banks.asked(var), width, self.irregular.contains(&var), cached);
            let number = bundles.iter().position(|(other, taken)| *other == kind && taken.is_disjoint(&own));
            let number = number.unwrap_or(bundles.len());
            bundles.extend((number == bundles.len()).then_some((kind, BTreeSet::new())));
            bundles[number].1.extend(own);
            let message = format!("`{port}` is an `m_axi` port on bundle `gmem{number}`");
            self.report(&PORTS, design[var].name_token, Fidelity::Approximate, message);
            pragmas.push(Pragma::Interface(Interface {
                bundle: Some(format!("gmem{number}")),
                offset: Some("slave".into()),
                options: self
                    .burst_options(kernel, var)
                    .into_iter()
                    .map(|(key, count)| (key, count.into()))
                    .collect(),
                ..Interface::new(Mode::MAxi, port)
            }));
            pragmas.extend(self.caches.get(&var).cloned());
        }
        pragmas
    }

    /// Intel's load-store built-ins say how a pointer is best read and written.
    fn burst_options(&mut self, kernel: FunctionId, var: VarId) -> Vec<(PortOption, i64)> {
        let design = self.design;
        let (mut read, mut write, mut outstanding) = (BURST_LENGTH, BURST_LENGTH, None);
        for access in
            design.facts().trace(kernel).accesses.values().filter(|access| access.object == Some(var))
        {
            match design.as_builtin(access.expr).map(|(builtin, _)| builtin) {
                Some(Builtin::Load(Lsu::Pipelined)) => {
                    (read, outstanding) = (2, Some((PortOption::NumReadOutstanding, 32)))
                }
                Some(Builtin::Load(Lsu::Prefetching)) => read = LONGEST_BURST,
                Some(Builtin::Store(Lsu::Pipelined)) => write = 2,
                Some(Builtin::Load(_) | Builtin::Store(_)) => {}
                _ => continue,
            }
            let name = &design[var].name;
            let message = format!(
                "this load-store built-in became a plain access, and sets the burst length of `{name}`"
            );
            self.report(&PORTS, design[access.expr].tokens, Fidelity::Approximate, message);
        }
        if self.irregular.contains(&var) {
            return super::bursts::IRREGULAR_OPTIONS.into();
        }
        [(PortOption::MaxReadBurstLength, read), (PortOption::MaxWriteBurstLength, write)]
            .into_iter()
            .chain(outstanding)
            .collect()
    }
}

impl Translation<'_, '_> {
    /// Says of each access through a plain port whether it can burst.
    pub(super) fn report_bursts(&mut self) {
        let (design, is_compiled) = (self.design, !self.rw.is_inactive_reading());
        for (kernel, _) in design.kernels().filter(|_| is_compiled) {
            for Transfer { access, bursts, obstacle, .. } in super::bursts::transfers(design, kernel) {
                let access = &design.facts().trace(kernel).accesses[access];
                let name =
                    access.object.map_or("global memory".into(), |var| format!("`{}`", design[var].name));
                let at = self.rw.locate(design[access.expr].tokens);
                let report = match obstacle.filter(|_| !bursts) {
                    _ if access.object.is_some_and(|var| self.burst_buffer(var).is_some()) => continue,
                    Some(obstacle) => {
                        Report::note(at, format!("this access to {name} does not burst: {obstacle}"))
                            .help(obstacle.advice())
                    }
                    None if bursts => Report::note(at, format!("this access to {name} can burst")),
                    None => continue,
                };
                self.reports.push((&PORTS, report));
            }
        }
    }
}
