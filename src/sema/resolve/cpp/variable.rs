//! Variables and typedefs.

use super::Operand;
use super::declare::{Context, function_declarator, items};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::resolve::specifier::{Qualified, Specifiers};
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

impl Resolver {
    /// A declaration in a block.
    pub(in crate::sema::resolve) fn cpp_declaration(
        &mut self,
        node: Node,
        lead: TokenId,
        attributes: Vec<AnnotationId>,
    ) -> StmtKind {
        if items(node).any(|item| function_declarator(item).is_some()) {
            if items(node).any(|item| function_declarator(item).is_none()) {
                self.refuse(node.tokens(), "functions and variables in one declaration");
            }
            self.declare_item(node, Context::default());
            return StmtKind::Empty;
        }
        let is_unnamed = |class: Node| class.field(Field::Name).is_none();
        if super::declare::lone_class(node).is_some_and(is_unnamed) {
            self.refuse(node.tokens(), "an anonymous union outside a class");
        }
        self.declare_tags(node.child(0));
        let (id, specifiers) = self.begin_declaration(node, lead, attributes);
        let mut computed = Vec::new();
        for item in items(node) {
            if let Some(Binding::Var(var)) = self.variable(node, item, id, &specifiers) {
                computed.extend(self.take_computed_value(var).map(|value| (var, value)));
            }
        }
        if computed.is_empty() {
            return StmtKind::Declaration(id);
        }
        let declaration = self.hidden_statement(StmtKind::Declaration(id), node.tokens());
        StmtKind::Block(vec![declaration, self.first_time(computed, node.tokens())])
    }

    /// One `item` of a declaration outside functions.
    pub(super) fn lone_declaration(&mut self, node: Node, item: Node) -> Option<Binding> {
        let (id, specifiers) = self.begin_declaration(node, node.tokens().first, Vec::new());
        let (binding, failures) = (self.variable(node, item, id, &specifiers), self.failures);
        if let Some(Binding::Var(var)) = binding
            && let Some(value) = self.take_computed_value(var)
            && failures == self.failures
            && self.program.subexprs(value).all(|part| self.ty(part) != Types::UNKNOWN)
        {
            self.cpp.computed_globals.push((var, value));
        }
        binding
    }

    /// Whether a variable's definition must stand elsewhere.
    pub(super) fn is_only_declared(&self, declaration: Node, item: Node) -> bool {
        let (has, first) = (|word| self.has_keyword(declaration.child(0), word), declaration.tokens().first);
        let has_linkage = first.0 > 0 && matches!(self.text(first.previous()), "\"C\"" | "\"C++\"");
        let is_member = self.cpp.scopes[self.cpp.scope].class.is_some() && has("static") && !has("inline");
        (has("extern") || has_linkage || is_member || self.has_empty_template_head(declaration))
            && item.field(Field::Value).or(item.field(Field::Initializer)).is_none()
    }

    fn variable(
        &mut self,
        node: Node,
        item: Node,
        declaration: DeclarationId,
        specifiers: &Specifiers,
    ) -> Option<Binding> {
        let written = item.field(Field::Value).or(item.field(Field::Initializer));
        let (mut base, mut deduced_from) = (specifiers.base, None);
        if self.has_keyword(node.child(0), "auto") && self.program.language == Language::Cpp {
            let is_list = |node: &Node| matches!(node.kind(), Kind::Arguments | Kind::InitializerList);
            let only = written.and_then(|node| {
                if is_list(&node) {
                    node.children().next().filter(|_| item.field(Field::Value).is_none())
                } else {
                    Some(node)
                }
            });
            let value = match only {
                Some(only) => self.expression(only),
                None => self.refuse(item.tokens(), "`auto` without one value"),
            };
            (base, deduced_from) = (self.deduce_auto(node.child(0), item, value), Some(value));
        }
        let mut declared = self.declarator(item.field(Field::Declarator), base);
        let own = self.attributes_in(item);
        declared.ty = self.with_type_attributes(declared.ty, &own);
        declared.attributes.extend(own);
        let name = declared.name?;
        if specifiers.is_typedef {
            return Some(self.typedef(name, &declared, specifiers));
        }
        if self.is_only_declared(node, item) {
            let (key, outer) = (self.program.unit[name].symbol, self.innermost_namespace(self.cpp.scope));
            if let Some(global) = self.function.and_then(|_| self.resolve_pending(outer, key))
                && self.is_included_at(outer, key, name)
            {
                self.bind(name, global);
                return None;
            }
            self.error(name, format!("`{}` is declared, and defined in another file", self.text(name)));
            self.program.cpp.variables_of_other_files.push(name);
        }
        declared.ty.is_const |=
            self.has_keyword(node.child(0), "constexpr") && declared.ty.reference.is_none();
        let scope = self.function.map_or(Scope::Program, Scope::Block);
        let tokens = [item.field(Field::Declarator)?.tokens(), item.tokens()];
        let var = self.declare_var(&declared, specifiers, declaration, scope, tokens);
        self.declare_streams_of(var);
        let init = match deduced_from {
            Some(value) => Some(self.pass(Operand::Value(value), declared.ty)),
            None => {
                let is_class = self.record_of(self.program.types.dimensions(declared.ty.ty).0).is_some()
                    && declared.ty.reference.is_none();
                let target = is_class.then(|| self.push(ExprKind::Var(var), declared.ty.ty, name.into()));
                self.initial_value(declared.ty, written, target, item.tokens())
            }
        };
        if let Some(init) = init {
            self.refuse_kept_extreme(init);
            self.refuse_self_reading(&ExprKind::Var(var), init);
        }
        self.set_initializer(var, init);
        Some(Binding::Var(var))
    }

    /// A variable that nobody wrote, with a declaration of its own.
    pub(super) fn hidden_var(
        &mut self,
        name: &str,
        ty: TypeId,
        init: Option<ExprId>,
        tokens: Tokens,
    ) -> VarId {
        let declaration = self.program.declarations.push(Declaration {
            tokens,
            specifiers: tokens,
            type_tokens: None,
            channel_keyword: None,
            vars: Vec::new(),
            annotations: Vec::new(),
        });
        let scope = self.function.map_or(Scope::Program, Scope::Block);
        let declared = crate::sema::resolve::declaration::Declared::unnamed(Qualified::plain(ty));
        let var = self.declare_var(&declared, &Specifiers::default(), declaration, scope, [tokens; 2]);
        (self.program.vars[var].name, self.program.vars[var].init) = (name.into(), init);
        self.program.cpp.hidden_vars.insert(var);
        var
    }
}
