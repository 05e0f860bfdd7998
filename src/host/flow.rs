//! Which buffers the host hands to which kernels, in the order in which its source launches them.
//!
//! Variables are told apart by their names alone. What the host computes at run time is left to the launch helpers.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use super::Host;
use super::file::{Call, HostFile, ancestors, descendants, is_name};
use super::operands::{assignment, definition, last_name, receiver};
use crate::launch::Enqueued;

/// More arguments than any kernel takes.
const MOST_ARGUMENTS: usize = 1024;

#[derive(Default)]
pub(super) struct Flow {
    pub launches: Vec<Enqueued>,
    pub settings: Vec<Setting>,
    /// The names that stand for a string or a whole number.
    strings: BTreeMap<String, String>,
    numbers: BTreeMap<String, usize>,
    /// The kernel's name for each handle.
    kernels: BTreeMap<String, String>,
    /// For each kernel handle, its arguments so far.
    current: BTreeMap<String, BTreeMap<usize, Argument>>,
}

/// A call that sets an argument, as far as the text tells.
pub(super) struct Setting {
    /// The kernel, and the position.
    pub argument: Option<(String, usize)>,
    pub value: Option<String>,
    /// Whether the size that it gives is that of a buffer's handle.
    pub says_buffer: bool,
}

struct Argument {
    name: Option<String>,
    /// The `else` branches of its file in which it has not been set.
    unset_in: Vec<Range<usize>>,
}

impl Host {
    /// The launches whose kernel can be told from the text.
    pub fn launches(&self) -> Vec<Enqueued> {
        Flow::of(self.files.iter()).launches
    }
}

impl Flow {
    pub fn of<'a>(files: impl Iterator<Item = &'a HostFile>) -> Flow {
        let files: Vec<_> = files.filter(|file| !file.is_opencls_own()).collect();
        let mut flow = Flow::default();
        files.iter().for_each(|file| flow.learn_strings(file));
        // A kernel is often made in a header or a function that comes later. Where a handle is used again, the order counts.
        files.iter().for_each(|file| file.calls().for_each(|call| _ = flow.create(file, &call)));
        for file in files {
            flow.current.values_mut().flat_map(BTreeMap::values_mut).for_each(|it| it.unset_in.clear());
            for node in file.nodes() {
                flow.count(file, node);
                if let Some(call) = file.call(node) {
                    flow.create(file, &call)
                        .or_else(|| flow.set(file, &call))
                        .or_else(|| flow.launch(file, &call));
                }
            }
        }
        flow
    }

    /// Follows the variables that may number arguments.
    fn count(&mut self, file: &HostFile, node: Node) -> Option<()> {
        let (name, number) = if node.kind() == "update_expression" {
            let (name, user) = (last_name(file, node)?, node.parent()?.kind());
            // `set` counts those in its own call. The counter of a loop has many values.
            let is_once = (user != "argument_list")
                .then(|| user == "expression_statement" && file.text(node).contains("++"))?;
            let next = self.numbers.get(&name).filter(|_| is_once).map(|it| it.saturating_add(1));
            (name, next)
        } else {
            let (name, value) = assignment(node).or_else(|| definition(node))?;
            (last_name(file, name)?, file.text(value).trim().trim_end_matches(['u', 'U']).parse().ok())
        };
        self.numbers.remove(&name);
        self.numbers.extend(number.map(|number| (name, number)));
        Some(())
    }

    fn learn_strings(&mut self, file: &HostFile) {
        for (name, value) in file.nodes().filter_map(|node| assignment(node).or_else(|| definition(node))) {
            let text = file
                .text(value)
                .trim_start_matches(['(', '{', ' '])
                .strip_prefix('"')
                .and_then(|it| it.split_once('"'));
            // A list of names says nothing of which one is meant.
            let text = text.filter(|(_, rest)| !rest.contains('"')).map(|(text, _)| text.to_owned());
            self.strings.extend(last_name(file, name).zip(text));
        }
    }

    /// A string that stands in an expression, or that a name in it stands for.
    fn string_in(&self, file: &HostFile, node: Node) -> Option<String> {
        let named = |it: Node| self.strings.get(file.text(it)).filter(|_| is_name(it)).map(String::as_str);
        descendants(node).find_map(|it| file.string(it).or_else(|| named(it))).map(String::from)
    }

    fn create(&mut self, file: &HostFile, call: &Call) -> Option<()> {
        let name = call.arguments.get(1).filter(|_| matches!(call.name, "clCreateKernel" | "Kernel"))?;
        self.kernels.insert(receiver(file, call)?, self.string_in(file, *name)?);
        Some(())
    }

    /// The key of a kernel handle, and the kernel's name. A handle may be looked up by that, as in `kernels["sum"]`.
    fn handle(&self, file: &HostFile, node: Node) -> Option<(String, String)> {
        let known =
            last_name(file, node).and_then(|key| Some((key.clone(), self.kernels.get(&key)?.clone())));
        known.or_else(|| self.string_in(file, node).map(|name| (format!("\"{name}\""), name)))
    }

    fn set(&mut self, file: &HostFile, call: &Call) -> Option<()> {
        let (handle, position, value) = match (call.name, &call.arguments[..]) {
            ("clSetKernelArg" | "clSetKernelArgSVMPointer", &[handle, position, .., value]) => {
                (handle, position, value)
            }
            ("setArg", &[position, .., value]) => (call.object?, position, value),
            _ => return None,
        };
        let position = match file.text(position).strip_suffix("++") {
            Some(counter) => self
                .numbers
                .get_mut(counter.trim())
                .map(|next| std::mem::replace(next, next.saturating_add(1))),
            None => file
                .text(position)
                .trim_end_matches(['u', 'U'])
                .parse()
                .ok()
                .or(self.numbers.get(file.text(position)).copied()),
        };
        let (known, name) = (
            position.filter(|&it| it < MOST_ARGUMENTS).zip(self.handle(file, handle)),
            last_name(file, value),
        );
        self.settings.push(Setting {
            argument: known.clone().map(|(position, (_, kernel))| (kernel, position)),
            value: name.clone(),
            says_buffer: call.arguments.iter().any(|&it| file.text(it).contains("cl_mem")),
        });
        let (position, (key, _)) = known?;
        let others =
            ancestors(call.node).filter_map(|it| Some(it.child_by_field_name("alternative")?.byte_range()));
        let unset_in = others.filter(|branch| !branch.contains(&call.node.start_byte())).collect();
        self.current.entry(key).or_default().insert(position, Argument { name, unset_in });
        Some(())
    }

    fn launch(&mut self, file: &HostFile, call: &Call) -> Option<()> {
        let handle = match call.name {
            "enqueueNDRangeKernel" | "enqueueTask" => call.arguments.first()?,
            name if super::helpers::is_launch(name) => call.arguments.get(1)?,
            _ => return None,
        };
        let ((key, kernel), mut buffers) = (self.handle(file, *handle)?, Vec::new());
        for (&position, argument) in self.current.get(&key).into_iter().flatten() {
            let is_set = !argument.unset_in.iter().any(|branch| branch.contains(&call.node.start_byte()));
            buffers.resize(position, None);
            buffers.push(argument.name.clone().filter(|_| is_set));
        }
        self.launches.push(Enqueued { kernel, buffers });
        Some(())
    }
}
