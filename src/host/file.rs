//! One host source as a syntax tree.

use std::path::Path;

use rustc_hash::FxHashSet;
use tree_sitter::{Node, Parser, Tree};

use crate::preprocess::{Environment, Flags, Unit, preprocess};
use crate::source::{Diagnostic, FileId, SourceFile, Sources, Span};

pub(super) struct HostFile {
    /// An empty program that holds the file, since edits are laid out for a program.
    pub unit: Unit,
    pub id: FileId,
    /// That of the file, and then one for each macro's body, which the grammar leaves as text.
    trees: Vec<Tree>,
    /// Every name, and every string with its quotes.
    words: FxHashSet<String>,
    pub defines_main: bool,
}

/// A call, or the construction of an object as in `cl::Kernel sum(program, "sum")`.
pub(super) struct Call<'a> {
    pub node: Node<'a>,
    /// The function, method or class, without its namespace.
    pub name: &'a str,
    /// What a method is called on, or the variable that is constructed.
    pub object: Option<Node<'a>>,
    pub arguments: Vec<Node<'a>>,
}

pub(super) struct Include<'a> {
    /// The name with its quotes or angle brackets.
    pub node: Node<'a>,
    pub path: &'a str,
    pub is_quoted: bool,
}

impl Include<'_> {
    /// Whether only some builds have it. An `#ifndef` is taken for an include guard.
    pub fn is_conditional(&self) -> bool {
        let mut directives = ancestors(self.node).filter_map(|it| it.child(0));
        directives.any(|it| matches!(it.kind(), "#if" | "#ifdef" | "#elif" | "#else"))
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

/// `root` and all below it, in the order of the text.
pub(super) fn descendants(root: Node) -> impl Iterator<Item = Node> {
    let mut cursor = root.walk();
    std::iter::successors(Some(root), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

pub(super) fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

/// The named children, without comments.
pub(super) fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

/// Whether it is a name of any kind. Where the text does not parse, the grammar may mistake the kind.
pub(super) fn is_name(node: Node) -> bool {
    node.child_count() == 0 && node.kind().ends_with("identifier")
}

impl HostFile {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let (mut sources, id) = Sources::open(path)?;
        sources.require_text(id)?;
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).expect("the grammar fits the library");
        let bytes = &sources[id].bytes;
        let whole = parser.parse(bytes, None).expect("nothing cancels the parser");
        let bodies = descendants(whole.root_node()).filter(|node| node.kind() == "preproc_arg");
        let bodies: Vec<_> = bodies.map(|body| body.range()).collect();
        let of_body =
            |body| parser.set_included_ranges(&[body]).ok().and_then(|()| parser.parse(bytes, None));
        let trees = std::iter::once(whole).chain(bodies.into_iter().filter_map(of_body)).collect();
        let empty = sources.add_built_in("<empty>", Vec::new());
        let nothing = Environment {
            predefined: "",
            header: |_| None,
            forced: &[],
            joined: &[],
            folds_constants: false,
        };
        let unit = preprocess(sources, empty, &Flags::default(), &nothing)?;
        let file = Self { unit, id, trees, words: FxHashSet::default(), defines_main: false };
        let words = file.names(|_| true).chain(file.strings()).map(|it| file.text(it).to_owned()).collect();
        let defines_main = file.nodes().any(|it| file.definition(it).is_some_and(|(name, _)| name == "main"));
        Ok(Self { words, defines_main, ..file })
    }

    pub fn source(&self) -> &SourceFile {
        &self.unit.sources[self.id]
    }

    pub fn path(&self) -> &Path {
        &self.source().path
    }

    /// Every node, in every `#if` branch and then in every macro.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.trees.iter().flat_map(|tree| descendants(tree.root_node()))
    }

    pub fn span(&self, node: Node) -> Span {
        Span::new(self.id, node.start_byte(), node.end_byte())
    }

    /// Empty if it is not UTF-8, as no name of interest is.
    pub fn text(&self, node: Node) -> &str {
        node.utf8_text(&self.source().bytes).unwrap_or_default()
    }

    /// The names for which `wanted` holds.
    pub fn names(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Node<'_>> {
        self.nodes().filter(move |&node| is_name(node) && wanted(self.text(node)))
    }

    /// Whether it holds this name, or this string in quotes.
    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// What stands between the quotes, if the node is a string.
    pub fn string(&self, node: Node) -> Option<&str> {
        let text = (node.kind() == "string_literal").then(|| self.text(node))?;
        text.split_once('"')?.1.strip_suffix('"')
    }

    /// The strings, apart from the names of included files.
    pub fn strings(&self) -> impl Iterator<Item = Node<'_>> {
        let included: Vec<_> = self.includes().map(|include| include.node).collect();
        self.nodes().filter(move |node| node.kind() == "string_literal" && !included.contains(node))
    }

    pub fn includes(&self) -> impl Iterator<Item = Include<'_>> {
        let directives = descendants(self.trees[0].root_node()).filter(|node| node.kind() == "#include");
        directives.filter_map(|directive| {
            let node = directive.next_sibling()?;
            let (text, is_quoted) = (self.text(node), node.kind() == "string_literal");
            Some(Include { node, path: text.strip_prefix(['"', '<'])?.strip_suffix(['"', '>'])?, is_quoted })
        })
    }

    pub fn call<'a>(&'a self, node: Node<'a>) -> Option<Call<'a>> {
        let field = |name| node.child_by_field_name(name);
        let (callee, list) = match node.kind() {
            "call_expression" => (field("function")?, field("arguments")?),
            "new_expression" => (field("type")?, field("arguments")?),
            "init_declarator" => {
                (field("declarator")?, field("value").filter(|it| it.kind() == "argument_list")?)
            }
            // With only names for arguments, a construction reads as the declaration of a function.
            "function_declarator" => (field("declarator")?, field("parameters")?),
            _ => return None,
        };
        // The type is taken from the text, since a declaration in a macro's argument does not parse.
        let before = self.source().bytes[..node.start_byte()].trim_ascii_end();
        let class = ["Kernel", "Buffer", "CommandQueue"].into_iter().find(|class| {
            let rest = before.strip_suffix(class.as_bytes());
            is_name(callee) && rest.and_then(<[u8]>::last).is_some_and(|last| b": \t\n({;,".contains(last))
        });
        let arguments = parts(list);
        if let Some(name) = class {
            return Some(Call { node, name, object: Some(callee), arguments });
        }
        let inner = |it: &Node<'a>| it.child_by_field_name("field").or(it.child_by_field_name("name"));
        let name = self.text(std::iter::successors(Some(callee), inner).last()?);
        let object = callee.child_by_field_name("argument").filter(|_| callee.kind() == "field_expression");
        node.kind().ends_with("_expression").then_some(Call { node, name, object, arguments })
    }

    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.nodes().filter_map(|node| self.call(node))
    }

    /// The innermost call around a node, within its statement.
    pub fn call_around<'a>(&'a self, node: Node<'a>) -> Option<Call<'a>> {
        ancestors(node).take_while(|it| !it.kind().ends_with("statement")).find_map(|it| self.call(it))
    }

    /// The name of a function that the node defines, with its parameters.
    pub fn definition<'a>(&'a self, node: Node<'a>) -> Option<(&'a str, Vec<Node<'a>>)> {
        let inner = |it: &Node<'a>| it.child_by_field_name("declarator");
        let mut declarators =
            std::iter::successors(Some(node).filter(|it| it.kind() == "function_definition"), inner);
        let head = declarators.find(|it| it.kind() == "function_declarator")?;
        let name = descendants(inner(&head)?).filter(|&it| is_name(it)).last()?;
        Some((self.text(name), parts(head.child_by_field_name("parameters")?)))
    }
}
