//! A C++ port as its compiler sees it: the kernels, their parameters, and the link settings.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use tree_sitter::{Node, Parser, Tree};

use crate::cpp::header::intact_lines;
use crate::source::text::words;

/// The output of the C++ preprocessor.
pub(super) struct Preprocessed {
    pub text: Vec<u8>,
    /// The same with blanks in place of all but the port's own code: no libraries and no directives.
    pub own: Vec<u8>,
    pub tree: Tree,
    /// Each `#pragma` of the port, with its offset.
    pub pragmas: Vec<(usize, String)>,
    /// The offset of each line of the port, with its file and its number there.
    lines: Vec<(usize, usize, usize)>,
    files: Vec<PathBuf>,
}

pub(super) struct Kernel {
    pub name: String,
    /// With its namespaces.
    pub path: String,
    pub parameters: Vec<Parameter>,
    pub is_free_running: bool,
}

pub(super) struct Parameter {
    pub name: String,
    pub is_stream: bool,
}

impl Preprocessed {
    /// The files under `library` are the test bench's own.
    pub fn new(text: Vec<u8>, library: &Path) -> Self {
        let (mut own, mut pragmas, mut lines, mut files) =
            (Vec::with_capacity(text.len()), Vec::new(), Vec::new(), Vec::new());
        // For each file of the port, its position in `files` and the lines that are our header.
        let mut known = FxHashMap::default();
        let (mut file, mut number) = (None, 0);
        for line in text.lines_with_terminator() {
            let mut is_code = false;
            if let Some((marked, name, flags)) = line_marker(line) {
                let identify = || {
                    let path = PathBuf::from(name.replace("\\\\", "\\").replace("\\\"", "\""));
                    let bytes = (!flags.contains('3') && !path.starts_with(library))
                        .then(|| std::fs::read(&path).ok())??;
                    files.push(path);
                    Some((files.len() - 1, intact_lines(&bytes)))
                };
                (file, number) = (known.entry(name.clone()).or_insert_with(identify).clone(), marked);
            } else {
                if let Some((file, _)) = file
                    .as_ref()
                    .filter(|(_, header)| !header.as_ref().is_some_and(|it| it.contains(&number)))
                {
                    is_code = !line.trim_start().starts_with(b"#");
                    lines.push((own.len(), *file, number));
                    pragmas.extend((!is_code).then(|| (own.len(), line.to_str_lossy().into_owned())));
                }
                number += 1;
            }
            own.extend(line.iter().map(|&byte| if is_code { byte } else { b' ' }));
        }
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
        // The libraries are most of the text, and the parser need not read their blanks.
        let first = own.find_not_byteset(" ").unwrap_or(0);
        let [start_point, end_point] =
            [tree_sitter::Point::new(0, 0), tree_sitter::Point::new(usize::MAX >> 33, 0)];
        let range = tree_sitter::Range { start_byte: first, end_byte: own.len(), start_point, end_point };
        parser.set_included_ranges(&[range]).expect("there is one range");
        let tree = parser.parse(&own, None).expect("no timeout is set");
        Self { text, own, tree, pragmas, lines, files }
    }

    pub fn spelling(&self, node: Node) -> String {
        self.own[node.byte_range()].to_str_lossy().into()
    }

    /// The file and line that an offset came from.
    pub fn origin(&self, offset: usize) -> (&Path, usize) {
        let (_, file, line) =
            self.lines[self.lines.partition_point(|&(start, ..)| start <= offset).saturating_sub(1)];
        (&self.files[file], line)
    }

    pub fn pragmas_in(&self, range: Range<usize>) -> impl Iterator<Item = &(usize, String)> {
        let from = self.pragmas.partition_point(|(at, _)| *at < range.start);
        self.pragmas[from..].iter().take_while(move |(at, _)| *at < range.end)
    }

    /// The definitions and declarations outside any function.
    pub fn items(&self) -> impl Iterator<Item = Node<'_>> {
        let holds_items = |node: Node| {
            matches!(
                node.kind(),
                "translation_unit"
                    | "namespace_definition"
                    | "declaration_list"
                    | "linkage_specification"
                    | "template_declaration"
            )
        };
        descendants(self.tree.root_node(), holds_items).filter(move |&node| !holds_items(node))
    }

    /// The functions with C linkage.
    pub fn kernels(&self) -> Vec<Kernel> {
        let kernel = |function: Node| {
            let outer: Vec<_> = std::iter::successors(function.parent(), Node::parent).collect();
            let is_static = self.own[function.start_byte()..].starts_with(b"static");
            (!is_static && outer.iter().any(|node| node.kind() == "linkage_specification")).then_some(())?;
            (self.spelling(function.child_by_field_name("type")?) == "void").then_some(())?;
            let declarator = function.child_by_field_name("declarator")?;
            let name = self.spelling(declarator.child_by_field_name("declarator")?);
            let spaces = outer.iter().rev().filter(|node| node.kind() == "namespace_definition");
            let path: String = spaces
                .filter_map(|space| Some(self.spelling(space.child_by_field_name("name")?) + "::"))
                .collect();
            let list = declarator.child_by_field_name("parameters")?;
            let parameters = list
                .named_children(&mut list.walk())
                .filter(|&node| self.spelling(node) != "void")
                .map(|node| Parameter {
                    name: self.declared_name(node).unwrap_or_default(),
                    is_stream: self.spelling(node).contains('&'),
                })
                .collect();
            let is_free_running = self
                .pragmas_in(function.byte_range())
                .any(|(_, pragma)| words(pragma.as_bytes()).any(|word| word == "ap_ctrl_none"));
            Some(Kernel { path: path + &name, name, parameters, is_free_running })
        };
        self.items().filter(|node| node.kind() == "function_definition").filter_map(kernel).collect()
    }

    pub fn declared_name(&self, declaration: Node) -> Option<String> {
        let name = descendants(declaration.child_by_field_name("declarator")?, |_| true)
            .find(|node| node.kind() == "identifier")?;
        Some(self.spelling(name))
    }
}

/// `root` and what lies inside the nodes that `enters` holds for, in source order.
pub(super) fn descendants<'t>(
    root: Node<'t>,
    enters: impl Fn(Node) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        if enters(node) {
            let start = pending.len();
            pending.extend(node.named_children(&mut node.walk()));
            pending[start..].reverse();
        }
        Some(node)
    })
}

/// The parts of `# 12 "file" 1 3`.
fn line_marker(line: &[u8]) -> Option<(usize, String, String)> {
    let (number, rest) = line.strip_prefix(b"# ")?.split_once_str(" \"")?;
    let (name, flags) = rest.rsplit_once_str("\"")?;
    Some((number.to_str().ok()?.parse().ok()?, name.to_str_lossy().into(), flags.to_str_lossy().into()))
}

/// A `stream_connect` line. Each end is a kernel and one of its parameters.
pub(super) struct Connection {
    pub ends: [(String, String); 2],
    pub depth: Option<u64>,
}

/// The connections in a link configuration, or in the comment that stands for one.
pub(super) fn connections(text: &[u8]) -> Vec<Connection> {
    let text = text.to_str_lossy();
    let settings = || {
        text.lines()
            .filter_map(|line| line.trim_start_matches(['/', ' ']).split_once('='))
            .map(|(key, value)| (key.trim(), value.trim()))
    };
    let kernel_of = |instance: &str| {
        let named = settings().filter(|&(key, _)| key == "nk").find_map(|(_, value)| {
            let parts: Vec<_> = value.split(':').collect();
            parts.get(2)?.split(['.', ',']).any(|name| name == instance).then(|| parts[0].to_owned())
        });
        named.or_else(|| instance.strip_suffix("_1").map(String::from))
    };
    let connection = |(_, value): (&str, &str)| {
        let mut parts = value.split(':');
        let mut end = || {
            parts
                .next()?
                .split_once('.')
                .and_then(|(instance, port)| Some((kernel_of(instance)?, port.to_owned())))
        };
        Some(Connection { ends: [end()?, end()?], depth: parts.next().and_then(|depth| depth.parse().ok()) })
    };
    settings().filter(|(key, _)| matches!(*key, "stream_connect" | "sc")).filter_map(connection).collect()
}
