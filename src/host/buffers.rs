//! Which kernel arguments may get the same buffer, and so belong in one memory bank.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::unionfind::UnionFind;
use tree_sitter::Node;

use super::Host;
use super::banks::intel_bank;
use super::file::{HostFile, descendants, parts};
use super::flow::{Flow, assignment, last_name, receiver};
use crate::dialect::placement::HostBuffer;

/// Buffers that the host may pass in place of each other, as when it swaps an input and an output.
#[derive(Default)]
pub(super) struct BufferSet<'a> {
    /// Each is a kernel and a position.
    pub arguments: BTreeSet<(String, usize)>,
    /// The flags that ask for a bank where the buffers are made: the file, the offset, and the bank from 0.
    pub flags: Vec<(&'a Path, usize, u32)>,
}

/// The name of a variable. The elements of an array count as one, since hosts choose among them at run time.
fn variable(name: &str) -> String {
    name.split('[').next().unwrap_or(name).into()
}

/// The names whose value an expression may have.
fn values(file: &HostFile, node: Node) -> Vec<String> {
    let (mut names, mut pending) = (Vec::new(), vec![node]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            "conditional_expression" => pending.extend(parts(node).into_iter().skip(1)),
            "parenthesized_expression" | "initializer_list" => pending.extend(parts(node)),
            _ => names.extend(last_name(file, node).map(|name| variable(&name))),
        }
    }
    names
}

impl Host {
    /// The sets of arguments that may get one buffer, each with the bank that the host asks for.
    pub fn buffers(&self) -> Vec<HostBuffer> {
        let buffer = |set: BufferSet| HostBuffer {
            arguments: set.arguments.into_iter().collect(),
            channel: set.flags.first().map(|&(.., bank)| bank),
        };
        self.buffer_sets().into_iter().map(buffer).collect()
    }

    pub(super) fn buffer_sets(&self) -> Vec<BufferSet<'_>> {
        let files = || self.files.iter().filter(|file| !file.is_opencls_own());
        let (mut copies, mut made, mut parameters) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (file, node) in files().flat_map(|file| file.nodes().map(move |node| (file, node))) {
            let Some((name, own)) = file.definition(node) else { continue };
            parameters
                .entry(name)
                .or_default()
                .push(Vec::from_iter(own.into_iter().map(|it| values(file, it))));
        }
        for (file, node) in files().flat_map(|file| file.nodes().map(move |node| (file, node))) {
            copies.extend(assignment(node).map(|(to, from)| [values(file, to), values(file, from)].concat()));
            let Some(call) = file.call(node) else { continue };
            let arguments = || call.arguments.iter().map(|&it| values(file, it));
            let result = || receiver(file, &call).map(|name| variable(&name));
            match call.name {
                "clCreateBuffer" | "Buffer" => made.extend(result().map(|name| (name, file, node))),
                "clCreateSubBuffer" => copies.push(arguments().take(1).flatten().chain(result()).collect()),
                "swap" => copies.push(
                    arguments()
                        .flatten()
                        .chain(call.object.into_iter().flat_map(|it| values(file, it)))
                        .collect(),
                ),
                name => {
                    let lists = parameters.get(name).into_iter().flatten();
                    copies.extend(
                        lists
                            .flat_map(|list| arguments().zip(list))
                            .map(|(given, own)| [&given[..], own].concat()),
                    );
                }
            }
        }
        let names: BTreeSet<_> = copies.iter().flatten().chain(made.iter().map(|(name, ..)| name)).collect();
        let numbers: BTreeMap<_, usize> = names.into_iter().zip(0..).collect();
        let mut classes = UnionFind::new(numbers.len());
        for pair in copies.iter().flat_map(|names| names.windows(2)) {
            classes.union(numbers[&pair[0]], numbers[&pair[1]]);
        }
        let mut sets = BTreeMap::<_, BufferSet>::new();
        for (name, file, call) in &made {
            let flag =
                |it: Node| Some((file.path(), it.start_byte(), intel_bank(file.text(it))?.checked_sub(1)?));
            let leaves = descendants(*call).filter(|it| it.child_count() == 0);
            sets.entry(classes.find(numbers[name])).or_default().flags.extend(leaves.filter_map(flag));
        }
        for (kernel, position, name) in Flow::of(files()).arguments {
            if let Some(set) = numbers.get(&variable(&name)).and_then(|&it| sets.get_mut(&classes.find(it))) {
                set.arguments.insert((kernel, position));
            }
        }
        sets.into_values().filter(|set| !set.arguments.is_empty()).collect()
    }
}
