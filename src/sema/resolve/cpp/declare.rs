//! Enters declarations by name, and resolves them once they are used.

use super::function::Callable;
use super::lookup::{CONSTRUCTOR, END, Entity, ScopeId, Wanted};
use super::{bare_name, declarators, declared_name};
use crate::preprocess::{Symbol, TokenId};
use crate::sema::resolve::{Binding, Resolver};
use crate::syntax::{Field, Kind, Node, NodeId};

#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub is_extern_c: bool,
    /// The outermost [`Kind::Template`] around the declaration.
    pub template: Option<NodeId>,
}

/// A definition such as `void Filter::reset() {}` or `const int Filter::taps[] = {}`.
#[derive(Clone, Copy)]
pub(super) struct Outside {
    pub scope: ScopeId,
    pub declaration: NodeId,
    pub item: NodeId,
    pub template: Option<NodeId>,
}

/// The parts of a declaration that have a declarator each. A function's definition is its own only one.
pub(super) fn items(declaration: Node) -> impl Iterator<Item = Node> {
    let whole = (declaration.kind() == Kind::FunctionDefinition).then_some(declaration);
    whole.into_iter().chain(declaration.children_of_kind(Kind::InitDeclarator))
}

/// The declarator with the parameters, if `item` declares a function.
pub(super) fn function_declarator(item: Node) -> Option<Node> {
    let derivations = declarators(item.field(Field::Declarator));
    let last = derivations
        .filter(|&node| node.kind() != Kind::ParenthesizedDeclarator && !super::is_name(node))
        .last();
    last.filter(|node| node.kind() == Kind::FunctionDeclarator)
}

/// The class that a declaration is about, if it declares nothing else.
pub(super) fn lone_class(declaration: Node) -> Option<Node> {
    let is_lone = declaration.kind() == Kind::Declaration && items(declaration).next().is_none();
    declaration.children().next().filter(|_| is_lone)?.child_of_kind(Kind::StructSpecifier)
}

impl Resolver {
    pub(super) fn declare_item(&mut self, node: Node, context: Context) {
        let end = node.tokens().last;
        match node.kind() {
            Kind::Namespace => self.declare_namespace(node, context),
            Kind::Linkage => {
                let is_extern_c = self.text(node.tokens().first.next()) == "\"C\"";
                let context = Context { is_extern_c, ..context };
                node.children().for_each(|item| crate::limits::deep(|| self.declare_item(item, context)));
            }
            Kind::Template => {
                let context = Context { template: context.template.or(Some(node.id())), ..context };
                node.children().skip(1).for_each(|item| self.declare_item(item, context));
            }
            Kind::UsingDirective => {
                let found = self.trial(|this| this.find_name(node.child(0), Wanted::Scope)).flatten();
                if let Some(&(_, Entity::Namespace(opened))) = found.unwrap_or_default().first() {
                    self.cpp.scopes[self.cpp.scope].opened.push((end, opened));
                }
            }
            Kind::UsingDeclaration | Kind::NamespaceAlias => {
                let (key, target) = (self.key(node.child(0)), node.children().last().unwrap_or(node));
                self.enter(key, end, Entity::Synonym(target.id()));
            }
            Kind::Alias => {
                let pending = Entity::Pending { declaration: node.id(), item: node.id() };
                let key = self.key(node.child(0));
                self.enter(key, end, context.template.map_or(pending, Entity::Template));
            }
            Kind::StaticAssert => self.cpp.assertions.push((node.id(), self.cpp.scope)),
            _ => self.declare_all(node, context),
        }
    }

    fn declare_namespace(&mut self, node: Node, context: Context) {
        let outer = self.cpp.scope;
        let mut names: Vec<_> = node.children_of_kind(Kind::Identifier).map(|name| self.key(name)).collect();
        let is_transparent = names.is_empty() || self.text(node.tokens().first) == "inline";
        if names.is_empty() {
            names.push(self.symbol("(unnamed)"));
        }
        for key in names {
            let parent = self.cpp.scope;
            let known = self.entries(parent, key).find_map(|entity| match entity {
                Entity::Namespace(scope) => Some(scope),
                _ => None,
            });
            self.cpp.scope = known.unwrap_or_else(|| {
                let scope = self.new_scope(parent);
                self.cpp.scopes[scope].namespace =
                    Some(self.qualified(parent, &self.program.unit.symbols[key]));
                self.enter(key, node.tokens().first, Entity::Namespace(scope));
                scope
            });
            let opening = is_transparent.then_some((node.tokens().first, self.cpp.scope));
            self.cpp.scopes[parent].opened.extend(opening);
        }
        for item in node.children().filter(|item| item.kind() != Kind::Identifier) {
            crate::limits::deep(|| self.declare_item(item, context));
        }
        self.cpp.scope = outer;
    }

    /// `name` with the namespaces around `scope`.
    pub(super) fn qualified(&self, scope: ScopeId, name: &str) -> String {
        let namespace = self.enclosing(scope).find_map(|scope| self.cpp.scopes[scope].namespace.as_ref());
        namespace.map_or_else(|| name.into(), |namespace| format!("{namespace}::{name}"))
    }

    /// Enters the classes, enums and enumerators that specifiers declare.
    pub(super) fn declare_tags(&mut self, specifiers: Node) {
        for tag in specifiers
            .children()
            .filter(|tag| matches!(tag.kind(), Kind::StructSpecifier | Kind::EnumSpecifier))
        {
            let (at, body) = (tag.tokens().first, tag.field(Field::Body));
            if let Some(name) = tag.field(Field::Name).filter(|name| name.kind() == Kind::Identifier) {
                let key = self.key(name);
                let is_declared_here = body.is_some() || self.text(tag.tokens().last.next()) == ";";
                if is_declared_here || self.find(key, at, Wanted::Any).is_empty() {
                    self.enter(key, at, Entity::Tag(tag.id()));
                }
            }
            let is_open =
                tag.kind() == Kind::EnumSpecifier && !matches!(self.text(at.next()), "class" | "struct");
            for enumerator in body.filter(|_| is_open).into_iter().flat_map(Node::children) {
                let key = self.key(enumerator.child(0));
                self.enter(key, enumerator.tokens().last, Entity::Enumerator(tag.id()));
            }
        }
    }

    fn declare_all(&mut self, declaration: Node, context: Context) {
        let specifiers = declaration.child(0);
        let is_friend = self.has_keyword(specifiers, "friend");
        match (context.template, lone_class(declaration).and_then(|class| class.field(Field::Name))) {
            _ if is_friend && declaration.kind() != Kind::FunctionDefinition => return,
            (Some(template), Some(name)) => {
                let key = self.key(name);
                match self.namespace_of(name) {
                    Some(home) => self.within(home, |this| {
                        this.enter(key, name.tokens().first, Entity::Template(template))
                    }),
                    None => _ = self.cpp.specialised_outside.insert(key),
                }
            }
            _ => self.declare_tags(specifiers),
        }
        for item in items(declaration) {
            let Some(name) = declared_name(item.field(Field::Declarator)) else { continue };
            let is_function = function_declarator(item).is_some() && !self.has_keyword(specifiers, "typedef");
            let has_type = specifiers
                .children()
                .any(|child| !matches!(child.kind(), Kind::StorageClass | Kind::AttributeSpecifier));
            let is_constructor = !has_type && bare_name(name).kind() == Kind::Identifier;
            let key = if is_constructor { self.symbol(CONSTRUCTOR) } else { self.key(name) };
            let (declaration, template) = (declaration.id(), context.template);
            let Some(mut home) = self.namespace_of(name) else {
                let outside = Outside { scope: self.cpp.scope, declaration, item: item.id(), template };
                self.cpp.outside.entry(key).or_default().push(outside);
                continue;
            };
            let entity = if is_function {
                let class = self.cpp.scopes[home].class;
                let callable = Callable {
                    scope: home,
                    key,
                    declaration,
                    item: item.id(),
                    template: template.map(|template| self.tree().node(template).child(0).id()),
                    class: class.filter(|_| !is_friend && !self.has_keyword(specifiers, "static")),
                    is_extern_c: context.is_extern_c,
                };
                if class.is_none() && self.function.is_none() {
                    self.cpp.free_functions.push(callable);
                }
                if is_friend {
                    home = self.innermost_namespace(home);
                }
                Entity::Callable(callable)
            } else {
                template.map_or(Entity::Pending { declaration, item: item.id() }, Entity::Template)
            };
            self.within(home, |this| this.enter(key, name.tokens().last, entity));
        }
    }

    pub(super) fn innermost_namespace(&self, scope: ScopeId) -> ScopeId {
        self.enclosing(scope).find(|&outer| self.is_namespace(outer)).unwrap_or(super::GLOBAL)
    }

    pub(super) fn is_namespace(&self, scope: ScopeId) -> bool {
        scope == super::GLOBAL || self.cpp.scopes[scope].namespace.is_some()
    }

    /// The scope in which `name` is declared. None if that is a class which its qualifiers name.
    fn namespace_of(&mut self, name: Node) -> Option<ScopeId> {
        let mut scope = None;
        let qualifiers = if name.kind() == Kind::QualifiedName { name.children().count() - 1 } else { 0 };
        for segment in name.children().take(qualifiers) {
            let &(_, Entity::Namespace(inner)) = self.find_segment(scope, segment, Wanted::Scope).first()?
            else {
                return None;
            };
            scope = Some(inner);
        }
        Some(scope.unwrap_or(self.cpp.scope))
    }

    /// Resolves the definition among the declarations of `key`.
    pub(super) fn resolve_pending(&mut self, scope: ScopeId, key: Symbol) -> Option<Binding> {
        let tree = self.tree();
        let mut declarations = Vec::new();
        for entity in self.entries(scope, key) {
            match entity {
                Entity::Bound(binding) => return Some(binding),
                Entity::Pending { declaration, item } => declarations.push((scope, declaration, item)),
                _ => {}
            }
        }
        if let Some(class) = self.cpp.scopes[scope].class {
            let outside = self.outside_definitions(class, key);
            // The last of equals wins below, and specialisations come first.
            declarations.extend(
                outside.iter().rev().map(|outside| (outside.scope, outside.declaration, outside.item)),
            );
        }
        let &(inner, declaration, item) = declarations.iter().max_by_key(|&&(_, declaration, item)| {
            let has_value =
                tree.node(item).field(Field::Value).or(tree.node(item).field(Field::Initializer)).is_some();
            (
                has_value,
                item == declaration || !self.is_only_declared(tree.node(declaration), tree.node(item)),
            )
        })?;
        let (declaration, item) = (tree.node(declaration), tree.node(item));
        let resolved = self.on_demand(inner, item.tokens(), |this| match item.kind() {
            Kind::Alias => Some(Binding::Typedef(this.qualified_type_descriptor(item.child(1)))),
            _ => this.lone_declaration(declaration, item),
        });
        let entries = self.cpp.scopes[scope].entries.entry(key).or_default();
        entries.retain(|(_, entity)| !matches!(entity, Entity::Bound(_)));
        entries.extend(resolved.flatten().map(|binding| (entries[0].0, Entity::Bound(binding))));
        resolved.flatten()
    }

    /// The entities of a class and of its bases that have this name.
    pub(super) fn members_named(
        &mut self,
        class: crate::sema::TypeId,
        name: &str,
    ) -> Vec<super::lookup::Found> {
        let (Some(class), Some(key)) = (self.cpp.classes.get(&class), self.program.unit.symbols.find(name))
        else {
            return Vec::new();
        };
        self.find_in(class.scope, key, END, Wanted::Any)
    }

    pub(super) fn assertion_holds(&mut self, assertion: Node) -> bool {
        let condition = self.converted(assertion.child(0), crate::sema::Types::BOOL);
        let value = self.program.constant_integer(condition);
        if value.is_none() {
            self.invalid(vec![condition], assertion.tokens(), "a `static_assert` needs a constant");
        }
        value != Some(0)
    }

    pub(super) fn assertion_failed(&mut self, assertion: Node) {
        let said = assertion.children().nth(1).map(|message| format!(": {}", self.spelled(message.tokens())));
        self.error(assertion.tokens(), format!("this `static_assert` fails{}", said.unwrap_or_default()));
    }

    /// Enters a name for all of the current scope.
    pub(super) fn bind_throughout(&mut self, key: Symbol, binding: Binding) {
        self.enter(key, TokenId(0), Entity::Bound(binding));
    }
}
