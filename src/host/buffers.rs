//! Which kernel arguments may get the same buffer, and so belong in one memory bank.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::unionfind::UnionFind;
use tree_sitter::Node;

use super::Host;
use super::banks::intel_bank;
use super::file::{HostFile, descendants, is_name, parts};
use super::flow::{Flow, Setting};
use super::operands::{assignment, definition, last_name, receiver};
use crate::dialect::placement::{HostBuffer, Placement};

/// Buffers that the host may pass in place of each other, as when it swaps an input and an output.
#[derive(Default)]
pub(super) struct BufferSet<'a> {
    /// Each is a kernel and a position.
    pub arguments: BTreeSet<(String, usize)>,
    pub flags: Vec<BankFlag<'a>>,
}

/// A flag that asks for a bank where a buffer is made: its file, its offset, and the bank from 0.
type BankFlag<'a> = (&'a Path, usize, u32);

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

/// What the text tells of the buffers that kernels get.
pub(super) struct Buffers<'a> {
    pub sets: Vec<BufferSet<'a>>,
    /// Whether some buffer goes to an argument that the text does not tell.
    is_untraced: bool,
}

impl Host {
    /// The arguments that may get one buffer, and the banks that the host asks for.
    pub fn placement(&self) -> Placement {
        let Buffers { sets, is_untraced } = self.buffers();
        let buffer = |set: BufferSet| HostBuffer {
            arguments: set.arguments.into_iter().collect(),
            channel: set.flags.first().map(|&(.., bank)| bank),
        };
        Placement {
            buffers: sets.into_iter().map(buffer).collect(),
            has_untraced_buffers: is_untraced,
            ..Placement::default()
        }
    }

    pub(super) fn buffers(&self) -> Buffers<'_> {
        let files: Vec<_> = self.files.iter().filter(|file| !file.is_opencls_own()).collect();
        let nodes: Vec<_> =
            files.iter().flat_map(|&file| file.nodes().map(move |node| (file, node))).collect();
        let (mut copies, made, settings) =
            (copies(&nodes), creations(&nodes), Flow::of(files.into_iter()).settings);
        let passed = settings.iter().filter_map(|it| it.value.as_deref().map(variable));
        copies.extend(made.iter().map(|(name, _)| name.clone()).chain(passed).map(|name| vec![name]));
        let numbers: BTreeMap<_, usize> =
            BTreeSet::from_iter(copies.iter().flatten()).into_iter().zip(0..).collect();
        let mut classes = UnionFind::new(numbers.len());
        for pair in copies.iter().flat_map(|names| names.windows(2)) {
            classes.union(numbers[&pair[0]], numbers[&pair[1]]);
        }
        let class = |name: &str| classes.find(numbers[&variable(name)]);
        let (mut sets, mut is_untraced) = (BTreeMap::<_, BufferSet>::new(), false);
        made.into_iter().for_each(|(name, flags)| sets.entry(class(&name)).or_default().flags.extend(flags));
        for Setting { argument, value, says_buffer } in settings {
            let class = value.map(|name| class(&name));
            if says_buffer || class.is_some_and(|it| sets.contains_key(&it)) {
                match class.zip(argument) {
                    Some((class, argument)) => _ = sets.entry(class).or_default().arguments.insert(argument),
                    None => is_untraced = true,
                }
            }
        }
        Buffers { sets: sets.into_values().filter(|set| !set.arguments.is_empty()).collect(), is_untraced }
    }
}

/// Lists of variables between which a value may pass.
fn copies(nodes: &[(&HostFile, Node)]) -> Vec<Vec<String>> {
    let (mut copies, mut parameters) = (Vec::new(), BTreeMap::<_, Vec<Vec<_>>>::new());
    for (file, (name, own)) in nodes.iter().filter_map(|&(file, node)| Some((file, file.definition(node)?))) {
        parameters.entry(name).or_default().push(own.into_iter().map(|it| values(file, it)).collect());
    }
    for &(file, node) in nodes {
        copies.extend(assignment(node).map(|(to, from)| [values(file, to), values(file, from)].concat()));
        let Some(call) = file.call(node) else { continue };
        let arguments = || call.arguments.iter().map(|&it| values(file, it));
        let object = call.object.into_iter().flat_map(|it| values(file, it));
        match call.name {
            "clCreateSubBuffer" => copies.push(
                arguments().take(1).flatten().chain(receiver(file, &call).as_deref().map(variable)).collect(),
            ),
            "swap" | "push_back" => copies.push(arguments().flatten().chain(object).collect()),
            name => {
                let pairs = parameters.get(name).into_iter().flatten().flat_map(|list| arguments().zip(list));
                copies.extend(pairs.map(|(given, own)| [&given[..], own].concat()));
            }
        }
    }
    copies
}

/// The variable that gets each new buffer, with the bank flags in the call, or in a macro or variable that it names.
fn creations<'a>(nodes: &[(&'a HostFile, Node<'a>)]) -> Vec<(String, Vec<BankFlag<'a>>)> {
    let flag = |file: &'a HostFile, node: Node| {
        let bank = Some(node).filter(|&it| is_name(it)).and_then(|it| intel_bank(file.text(it)))?;
        Some((file.path(), node.start_byte(), bank.checked_sub(1)?))
    };
    let all: Vec<_> = nodes.iter().filter_map(|&(file, node)| flag(file, node)).collect();
    let mut holders = BTreeMap::<_, Vec<_>>::new();
    for &(file, node) in nodes {
        let Some((name, value)) = assignment(node).or_else(|| definition(node)) else { continue };
        let inside =
            all.iter().filter(|(path, at, _)| value.byte_range().contains(at) && *path == file.path());
        holders.entry(file.text(name)).or_default().extend(inside.filter(|_| file.call(value).is_none()));
    }
    let creation = |&(file, node): &(&'a HostFile, Node<'a>)| {
        let call = file.call(node).filter(|call| matches!(call.name, "clCreateBuffer" | "Buffer"))?;
        let names = call.arguments.iter().take(2).flat_map(|&it| descendants(it)).filter(|&it| is_name(it));
        let held = |name| holders.get(file.text(name)).into_iter().flatten().copied();
        Some((
            variable(&receiver(file, &call)?),
            names.flat_map(|it| flag(file, it).into_iter().chain(held(it))).collect(),
        ))
    };
    nodes.iter().filter_map(creation).collect()
}
