//! The syntax tree as flat arrays of typed nodes, each with its tokens.

use std::sync::{Arc, LazyLock};

use crate::preprocess::{TokenId, Tokens};

macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* $(; $($unnamed:ident,)*)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* $($($unnamed,)*)? }

        impl $name {
            fn named(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

named_enum! {
    /// The named nodes of grammars/opencl/grammar.js, and after the semicolon those that only C++ has.
    Kind {
        TranslationUnit = "translation_unit",
        LoneExpression = "lone_expression",
        AttributedItem = "attributed_item",
        FunctionDefinition = "function_definition",
        Declaration = "declaration",
        InitDeclarator = "init_declarator",
        Specifiers = "specifiers",
        StorageClass = "storage_class_specifier",
        Qualifier = "type_qualifier",
        PrimitiveType = "primitive_type",
        TypeName = "type_name",
        StructSpecifier = "struct_specifier",
        FieldList = "field_declaration_list",
        EnumSpecifier = "enum_specifier",
        EnumeratorList = "enumerator_list",
        Enumerator = "enumerator",
        PointerDeclarator = "pointer_declarator",
        ParenthesizedDeclarator = "parenthesized_declarator",
        ArrayDeclarator = "array_declarator",
        FunctionDeclarator = "function_declarator",
        Parameter = "parameter_declaration",
        VariadicParameter = "variadic_parameter",
        TypeDescriptor = "type_descriptor",
        AttributeSpecifier = "attribute_specifier",
        Attribute = "attribute",
        InitializerList = "initializer_list",
        InitializerPair = "initializer_pair",
        IndexDesignator = "subscript_designator",
        FieldDesignator = "field_designator",
        Block = "compound_statement",
        AttributedStatement = "attributed_statement",
        LabeledStatement = "labeled_statement",
        CaseStatement = "case_statement",
        ExpressionStatement = "expression_statement",
        If = "if_statement",
        Else = "else_clause",
        Switch = "switch_statement",
        Do = "do_statement",
        While = "while_statement",
        For = "for_statement",
        Return = "return_statement",
        Break = "break_statement",
        Continue = "continue_statement",
        Goto = "goto_statement",
        Label = "statement_identifier",
        Comma = "comma_expression",
        Binary = "binary_expression",
        Conditional = "conditional_expression",
        Assignment = "assignment_expression",
        Prefix = "unary_expression",
        Postfix = "update_expression",
        Cast = "cast_expression",
        Sizeof = "sizeof_expression",
        Subscript = "subscript_expression",
        Call = "call_expression",
        Arguments = "argument_list",
        Member = "field_expression",
        FieldName = "field_identifier",
        CompoundLiteral = "compound_literal_expression",
        Parenthesized = "parenthesized_expression",
        Identifier = "identifier",
        Number = "number_literal",
        Character = "char_literal",
        String = "string_literal",
        ;
        Namespace,
        NamespaceAlias,
        Linkage,
        UsingDirective,
        UsingDeclaration,
        Alias,
        StaticAssert,
        Template,
        TemplateParameters,
        TypeParameter,
        TemplateId,
        QualifiedName,
        OperatorName,
        DestructorName,
        Decltype,
        ReferenceDeclarator,
        MemberPointerDeclarator,
        MemberInitializer,
        Construction,
        Expansion,
        PackSize,
        RangeFor,
        Lambda,
        Captures,
        Capture,
        Pragma,
        PragmaOption,
        Unsupported,
        Unreadable,
    }
}

named_enum! {
    /// The fields that position alone cannot tell apart.
    Field {
        Alternative = "alternative",
        Body = "body",
        Condition = "condition",
        Consequence = "consequence",
        Declarator = "declarator",
        Initializer = "initializer",
        Name = "name",
        Size = "size",
        Update = "update",
        Value = "value",
        Width = "width",
    }
}

#[derive(Debug)]
struct Entry {
    kind: Kind,
    field: Option<Field>,
    tokens: Tokens,
    /// The position just past its last descendant. Entries are in preorder.
    end: u32,
}

/// A node of a tree whose children come before their parent, as a parser finishes them.
pub(super) struct Postorder {
    pub kind: Kind,
    pub field: Option<Field>,
    pub tokens: Tokens,
    /// Its own position if it has no children.
    pub first_descendant: u32,
}

/// A node's position in its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

#[derive(Debug)]
pub struct Tree {
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    at: u32,
}

impl Tree {
    /// Copies a tree without errors, in which row 0 holds the token `first`.
    pub(super) fn flatten(parsed: &tree_sitter::Tree, first: u32) -> Tree {
        static KINDS: LazyLock<Vec<Option<Kind>>> = LazyLock::new(|| {
            let language = super::language();
            let name = |id| language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id));
            (0..language.node_kind_count() as u16).map(|id| Kind::named(name(id)?)).collect()
        });
        static FIELDS: LazyLock<Vec<Option<Field>>> = LazyLock::new(|| {
            let language = super::language();
            (0..=language.field_count() as u16)
                .map(|id| Field::named(language.field_name_for_id(id)?))
                .collect()
        });
        let (kinds, fields) = (&*KINDS, &*FIELDS);
        let mut entries: Vec<Entry> = Vec::new();
        let (mut cursor, mut ancestors) = (parsed.walk(), Vec::new());
        loop {
            let node = cursor.node();
            if let Some(kind) = kinds[usize::from(node.kind_id())] {
                let token = |row: usize| TokenId(first.wrapping_add(row as u32));
                let tokens = Tokens::new(token(node.start_position().row), token(node.end_position().row));
                let field = cursor.field_id().and_then(|id| fields[usize::from(id.get())]);
                entries.push(Entry { kind, field, tokens, end: entries.len() as u32 + 1 });
                if node.named_child_count() > 0 && cursor.goto_first_child() {
                    ancestors.push(entries.len() - 1);
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = ancestors.pop() else { return Tree { entries } };
                entries[parent].end = entries.len() as u32;
                cursor.goto_parent();
            }
        }
    }

    /// One translation unit with the items of several, each of which comes with the number of its first token.
    pub(super) fn joined(parts: &[(u32, Arc<Tree>)]) -> Tree {
        let mut entries = Vec::<Entry>::with_capacity(parts.iter().map(|(_, it)| it.entries.len()).sum());
        for (first, part) in parts {
            let before = entries.len().saturating_sub(1) as u32;
            let moved = |entry: &Entry| Entry {
                tokens: Tokens::new(
                    TokenId(entry.tokens.first.0 + first),
                    TokenId(entry.tokens.last.0 + first),
                ),
                end: entry.end + before,
                ..*entry
            };
            let root = moved(&part.entries[0]);
            entries.extend(part.entries[usize::from(!entries.is_empty())..].iter().map(moved));
            (entries[0].tokens.last, entries[0].end) = (root.tokens.last, root.end);
        }
        Tree { entries }
    }

    /// The last of `nodes` is the root.
    pub(super) fn from_postorder(nodes: &[Postorder]) -> Tree {
        let mut entries: Vec<_> = std::iter::repeat_with(|| None).take(nodes.len()).collect();
        let mut ancestors: Vec<u32> = Vec::new();
        for (at, &Postorder { kind, field, tokens, first_descendant }) in nodes.iter().enumerate().rev() {
            while ancestors.pop_if(|first| *first > at as u32).is_some() {}
            // In preorder, a node comes after its ancestors and after all that ended before it began.
            let depth = ancestors.len() as u32;
            entries[(first_descendant + depth) as usize] =
                Some(Entry { kind, field, tokens, end: at as u32 + 1 + depth });
            ancestors.push(first_descendant);
        }
        Tree { entries: entries.into_iter().flatten().collect() }
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { tree: self, at: id.0 }
    }

    /// The node that begins where `node` ends.
    pub fn after(&self, node: Node) -> Option<Node<'_>> {
        let at = node.entry().end;
        ((at as usize) < self.entries.len()).then_some(Node { tree: self, at })
    }

    pub fn root(&self) -> Node<'_> {
        Node { tree: self, at: 0 }
    }
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.at as usize]
    }

    pub fn id(self) -> NodeId {
        NodeId(self.at)
    }

    /// This node and all inside it, in preorder.
    pub fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        (self.at..self.entry().end).map(move |at| Node { at, ..self })
    }

    pub fn child_of_kind(self, kind: Kind) -> Option<Node<'a>> {
        self.children_of_kind(kind).next()
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn tokens(self) -> Tokens {
        self.entry().tokens
    }

    /// The named children. Punctuation and keywords are found through [`Node::tokens`].
    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let inside = move |at: u32| (at < self.entry().end).then_some(Node { at, ..self });
        std::iter::successors(inside(self.at + 1), move |child| inside(child.entry().end))
    }

    pub fn children_of_kind(self, kind: Kind) -> impl Iterator<Item = Node<'a>> {
        self.children().filter(move |child| child.kind() == kind)
    }

    pub fn field(self, field: Field) -> Option<Node<'a>> {
        self.children().find(|child| child.entry().field == Some(field))
    }

    /// A child that the grammar guarantees.
    pub fn child(self, index: usize) -> Node<'a> {
        self.children().nth(index).expect("the grammar requires this child")
    }
}
