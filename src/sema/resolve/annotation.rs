//! Attributes and pragmas, read into one form. What they mean is the dialects' business.

use super::Resolver;
use crate::preprocess::{Pragma, TokenId, TokenKind, Tokens, Unit};
use crate::sema::{Annotation, AnnotationId, Argument, ExprId, ExprKind, Syntax, Types};
use crate::syntax::{Kind, Node, Parser, Tree};

/// One argument of a pragma, parsed but not yet resolved.
pub(super) struct Clause {
    key: Option<String>,
    tokens: Tokens,
    tree: Option<Tree>,
}

/// Splits `unroll N`, `unroll(N)` or `ivdep array(a) safelen(4)` into its arguments.
pub(super) fn clauses(unit: &Unit, pragma: &Pragma, parser: &mut Parser) -> Option<Vec<Clause>> {
    let (mut at, last) = (pragma.tokens.first.next(), pragma.tokens.last);
    let has_keys = match unit.text(pragma.tokens.first) {
        // Vitis ignores an HLS pragma in OpenCL C. In C++, `syntax::cpp` reads its options.
        "OPENCL" | "OPENCL_EXTENSION" | "STDC" | "GCC" | "clang" | "pack" | "HLS" => return Some(Vec::new()),
        name => matches!(name, "ivdep" | "loop_fuse"),
    };
    let closing = |open: TokenId| unit.closing_bracket(open).filter(|&close| close <= last);
    let mut clauses = Vec::new();
    while at <= last && unit.text(at) != ";" {
        let is_word = unit[at].kind == TokenKind::Identifier;
        let key = (has_keys && is_word && at < last && unit.text(at.next()) == "(")
            .then(|| unit.text(at).to_owned());
        let start = if key.is_some() { at.next() } else { at };
        // Like the vendors, stop at the first closing parenthesis: `unroll (U)*2` means U.
        let (tokens, end) = match closing(start).filter(|_| unit.text(start) == "(") {
            Some(close) if close == start.next() => break,
            Some(close) => (Tokens::new(start.next(), close.previous()), close),
            None if has_keys => (at.into(), at),
            None => (Tokens::new(at, if unit.text(last) == ";" { last.previous() } else { last }), last),
        };
        clauses.push(Clause { key, tokens, tree: parser.expression(tokens) });
        at = if has_keys { end.next() } else { last.next() };
    }
    Some(clauses)
}

impl Resolver {
    /// Resolves a pragma in the current scope, unless that has been done.
    pub(super) fn pragma(&mut self, index: usize) -> Option<AnnotationId> {
        let arguments =
            self.clauses[index].take()?.into_iter().map(|Clause { key, tokens, tree }| Argument {
                key,
                tokens,
                value: tree.map(|tree| self.quiet_expression(tree.root().child(0).child(0))),
            });
        let arguments = arguments.collect();
        let tokens = self.program.unit.pragmas[index].tokens;
        let name = self.text(tokens.first).into();
        Some(self.program.annotations.push(Annotation {
            name,
            syntax: Syntax::Pragma(index),
            tokens,
            arguments,
        }))
    }

    /// The attributes of one `__attribute__((...))`.
    pub(super) fn attributes(&mut self, specifier: Node) -> Vec<AnnotationId> {
        let syntax = Syntax::Attribute { specifier: specifier.tokens() };
        let read = |attribute: Node| {
            let spelled = self.text(attribute.tokens().first);
            let name = spelled.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")).unwrap_or(spelled);
            let name = if name == "alignas" { "aligned" } else { name }.into();
            let arguments = attribute.children().skip(1).map(|argument| self.argument(argument)).collect();
            self.program.annotations.push(Annotation { name, syntax, tokens: attribute.tokens(), arguments })
        };
        specifier.children().map(read).collect()
    }

    /// The attributes among the children of `node`.
    pub(super) fn attributes_in(&mut self, node: Node) -> Vec<AnnotationId> {
        node.children_of_kind(Kind::AttributeSpecifier)
            .flat_map(|specifier| self.attributes(specifier))
            .collect()
    }

    fn argument(&mut self, node: Node) -> Argument {
        let (key, value) = match node.kind() {
            Kind::TypeDescriptor if self.text(node.tokens().first.previous().previous()) == "alignas" => {
                let ty = self.type_descriptor(node);
                let alignment = ExprKind::Integer(self.program.types.alignment(ty) as i64);
                return Argument {
                    key: None,
                    tokens: node.tokens(),
                    value: Some(self.push(alignment, Types::ULONG, node.tokens())),
                };
            }
            Kind::TypeDescriptor => return Argument { key: None, tokens: node.tokens(), value: None },
            Kind::Assignment => (Some(self.text(node.tokens().first).into()), node.child(1)),
            _ => (None, node),
        };
        Argument { key, tokens: value.tokens(), value: Some(self.quiet_expression(value)) }
    }

    pub(super) fn quiet_expression(&mut self, node: Node) -> ExprId {
        let before = (std::mem::replace(&mut self.quiet, true), self.failures);
        let expr = self.expression(node);
        (self.quiet, self.failures) = before;
        expr
    }

    /// Whether one of `attributes` is called `name`, and then its constant argument if it has one.
    pub(super) fn find_attribute(&self, attributes: &[AnnotationId], name: &str) -> Option<Option<u64>> {
        let found =
            attributes.iter().map(|&id| &self.program[id]).find(|attribute| attribute.name == name)?;
        let value =
            found.arguments.first().and_then(|argument| self.program.constant_integer(argument.value?));
        Some(value.and_then(|value| value.try_into().ok()))
    }
}
