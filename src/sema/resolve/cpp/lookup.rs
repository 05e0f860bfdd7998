//! Scopes, and what a name means in them.

use rustc_hash::FxHashMap;

use super::function::Callable;
use super::{GLOBAL, bare_name, last_segment};
use crate::arena::handle;
use crate::preprocess::{Symbol, TokenId};
use crate::sema::resolve::specifier::Qualified;
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::{TypeId, Types};
use crate::syntax::{Field, Kind, Node, NodeId};

handle! {
    /// A namespace, a class, an enum, a block, or the arguments of a template.
    ScopeId
}

/// From here, all declarations are visible.
pub(super) const END: TokenId = TokenId(u32::MAX);
pub(super) const CONSTRUCTOR: &str = "constructor ";
pub(super) const CONVERSION: &str = "operator ";

#[derive(Clone, Copy)]
pub(super) enum Entity {
    Bound(Binding),
    /// A variable, a typedef or an alias that nothing has used yet.
    Pending {
        declaration: NodeId,
        item: NodeId,
    },
    /// A class or an enum, by its specifier.
    Tag(NodeId),
    /// With its enum's specifier.
    Enumerator(NodeId),
    /// One declaration or specialisation of a class, alias or variable template.
    Template(NodeId),
    Callable(Callable),
    Namespace(ScopeId),
    /// A data member.
    Field,
    /// The name in a `using` declaration or a namespace alias.
    Synonym(NodeId),
    /// A position in `State::packs`.
    Pack(usize),
    /// A template parameter that stands for the template which a scope declares under this name.
    TemplateParameter(ScopeId, Symbol),
}

/// An entity, and the scope that declares it.
pub(super) type Found = (ScopeId, Entity);

/// The scope and the name of the template that was found under `key`.
pub(super) fn template_of(found: Found, key: Symbol) -> Option<(ScopeId, Symbol)> {
    match found {
        (scope, Entity::Template(_)) => Some((scope, key)),
        (_, Entity::TemplateParameter(scope, key)) => Some((scope, key)),
        _ => None,
    }
}

#[derive(Default)]
pub(super) struct NameScope {
    pub parent: Option<ScopeId>,
    /// Each is visible from its token on.
    pub entries: FxHashMap<Symbol, Vec<(TokenId, Entity)>>,
    /// The namespaces that `using` opens here, or the bases of a class.
    pub opened: Vec<(TokenId, ScopeId)>,
    /// The bases that a template's arguments choose. A name without a qualifier is looked up outside first.
    pub dependent_bases: Vec<ScopeId>,
    pub class: Option<TypeId>,
    /// With its qualifiers, for a namespace.
    pub namespace: Option<String>,
    pub is_in_template: bool,
}

/// The entities that a lookup takes. The others hide nothing from it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Any,
    Tag,
    Template,
    /// What can stand before `::`.
    Scope,
}

impl Resolver {
    pub(super) fn new_scope(&mut self, parent: ScopeId) -> ScopeId {
        let is_in_template = self.cpp.scopes[parent].is_in_template;
        self.cpp.scopes.push(NameScope { parent: Some(parent), is_in_template, ..NameScope::default() })
    }

    pub(super) fn within<R>(&mut self, scope: ScopeId, resolve: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.cpp.scope, scope);
        let result = resolve(self);
        self.cpp.scope = outer;
        result
    }

    pub(in crate::sema::resolve) fn in_inner_scope<R>(&mut self, resolve: impl FnOnce(&mut Self) -> R) -> R {
        let inner = self.new_scope(self.cpp.scope);
        self.within(inner, resolve)
    }

    pub(super) fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&inner| self.cpp.scopes[inner].parent)
    }

    pub(super) fn symbol(&mut self, spelling: &str) -> Symbol {
        self.program.unit.symbols.intern(spelling.as_bytes())
    }

    /// What a name is entered under.
    pub(super) fn key(&mut self, name: Node) -> Symbol {
        let name = bare_name(name);
        match name.kind() {
            Kind::Identifier => self.program.unit[name.tokens().first].symbol,
            Kind::OperatorName if name.children().next().is_some() => self.symbol(CONVERSION),
            _ => self.symbol(&self.spelled(name.tokens())),
        }
    }

    pub(super) fn enter(&mut self, key: Symbol, from: TokenId, entity: Entity) {
        let scope = &mut self.cpp.scopes[self.cpp.scope];
        // A class's members are visible in all of it.
        let from = if scope.class.is_some() { TokenId(0) } else { from };
        scope.entries.entry(key).or_default().push((from, entity));
    }

    pub(in crate::sema::resolve) fn bind(&mut self, name: TokenId, binding: Binding) {
        let (key, scope) = (self.program.unit[name].symbol, &self.cpp.scopes[self.cpp.scope]);
        let is_var = |binding| matches!(binding, Binding::Var(_));
        let last = scope.entries.get(&key).and_then(|entries| entries.last());
        if is_var(binding)
            && self.function.is_some()
            && matches!(last, Some(&(_, Entity::Bound(old))) if is_var(old))
        {
            self.error(name, format!("`{}` is declared twice", self.text(name)));
        }
        self.enter(key, name, Entity::Bound(binding));
    }

    /// All that `scope` itself declares under `key`, before or after this place.
    pub(super) fn entries(&self, scope: ScopeId, key: Symbol) -> impl DoubleEndedIterator<Item = Entity> {
        self.cpp.scopes[scope].entries.get(&key).into_iter().flatten().map(|&(_, entity)| entity)
    }

    /// Looks in one scope, and in those that it opens.
    pub(super) fn find_in(&mut self, scope: ScopeId, key: Symbol, at: TokenId, wanted: Wanted) -> Vec<Found> {
        let (mut found, mut scopes, mut next) = (Vec::new(), vec![scope], 0);
        while let Some(&id) = scopes.get(next) {
            let (scope, before) = (&self.cpp.scopes[id], found.len());
            let visible = scope.entries.get(&key).into_iter().flatten().filter(|&&(from, _)| from <= at);
            found.extend(visible.map(|&(_, entity)| (id, entity)).filter(|(_, entity)| {
                match (wanted, entity) {
                    (Wanted::Any, _) | (_, Entity::Synonym(_)) => true,
                    (Wanted::Tag, _) => matches!(entity, Entity::Tag(_)),
                    (Wanted::Template, _) => matches!(
                        entity,
                        Entity::Template(_) | Entity::TemplateParameter(..) | Entity::Callable(_)
                    ),
                    (Wanted::Scope, _) => !matches!(
                        entity,
                        Entity::Callable(_) | Entity::Field | Entity::Bound(Binding::Var(_))
                    ),
                }
            }));
            // A member hides those of the bases, but the functions of open namespaces overload each other.
            if scope.class.is_none() || found.len() == before {
                let is_open = |from| from <= at && (scope.class.is_some() || self.is_read_with(from, at));
                for &(_, opened) in scope.opened.iter().filter(|it| is_open(it.0)) {
                    if !scopes.contains(&opened) {
                        scopes.push(opened);
                    }
                }
            }
            next += 1;
        }
        if !found.iter().any(|(_, entity)| matches!(entity, Entity::Synonym(_))) {
            return found;
        }
        let tree = self.tree();
        let follow = |(scope, entity)| match entity {
            Entity::Synonym(name) => {
                let name = tree.node(name);
                self.on_demand(scope, name.tokens(), |this| this.find_name(name, wanted))
                    .flatten()
                    .unwrap_or_default()
            }
            _ => vec![(scope, entity)],
        };
        found.into_iter().flat_map(follow).collect()
    }

    /// Looks outwards from the current scope.
    pub(super) fn find(&mut self, key: Symbol, at: TokenId, wanted: Wanted) -> Vec<Found> {
        let (mut next, mut functions, mut inherited) = (Some(self.cpp.scope), Vec::new(), Vec::new());
        // What a block opens counts as declared in the nearest namespace around both, so it hides nothing on the way.
        let mut opened: Vec<ScopeId> = Vec::new();
        while let Some(id) = next {
            let scope = &self.cpp.scopes[id];
            next = scope.parent;
            if scope.opened.is_empty() && opened.is_empty() && !scope.entries.contains_key(&key) {
                continue;
            }
            let is_class = scope.class.is_some();
            let found = if is_class || self.is_namespace(id) {
                let here =
                    Vec::from_iter(opened.extract_if(.., |it| self.enclosing(*it).any(|outer| outer == id)));
                [id].into_iter().chain(here).flat_map(|it| self.find_in(it, key, at, wanted)).collect()
            } else {
                let directives = std::mem::take(&mut self.cpp.scopes[id].opened);
                opened.extend(directives.iter().filter(|it| it.0 <= at).map(|it| it.1));
                let own = self.find_in(id, key, at, wanted);
                self.cpp.scopes[id].opened = directives;
                own
            };
            if !found.is_empty() && self.only_dependent_bases_have(id, key, wanted) {
                inherited = if inherited.is_empty() { found } else { inherited };
                continue;
            }
            // What a `using namespace` brings counts as declared further out, so it hides no function.
            let is_brought = |&(home, entity): &Found| matches!(entity, Entity::Callable(_)) && home != id;
            let goes_on =
                !is_class && !self.cpp.scopes[id].entries.contains_key(&key) && found.iter().all(is_brought);
            functions.extend(found);
            if !functions.is_empty() && !goes_on {
                break;
            }
        }
        if functions.is_empty() { inherited } else { functions }
    }

    /// Whether a class that has a member of this name owes it to a dependent base.
    fn only_dependent_bases_have(&mut self, class: ScopeId, key: Symbol, wanted: Wanted) -> bool {
        let NameScope { entries, opened, dependent_bases, .. } = &self.cpp.scopes[class];
        if dependent_bases.is_empty() || entries.contains_key(&key) {
            return false;
        }
        let others = Vec::from_iter(opened.iter().map(|it| it.1).filter(|it| !dependent_bases.contains(it)));
        others.into_iter().all(|base| self.find_in(base, key, END, wanted).is_empty())
    }

    /// Whether a parameter of a template around the current scope stands in `node`.
    pub(super) fn names_template_parameter(&self, node: Node) -> bool {
        let scopes = self.enclosing(self.cpp.scope).map(|id| &self.cpp.scopes[id]);
        scopes.filter(|scope| scope.is_in_template && scope.class.is_none()).any(|scope| {
            node.tokens().iter().any(|token| scope.entries.contains_key(&self.program.unit[token].symbol))
        })
    }

    /// Looks up a name with its qualifiers, and leaves its own template arguments aside.
    /// None if a qualifier has an error.
    pub(super) fn find_name(&mut self, name: Node, wanted: Wanted) -> Option<Vec<Found>> {
        let scope = self.qualifier(name)?;
        Some(self.find_segment(scope, last_segment(name), wanted))
    }

    pub(super) fn find_segment(
        &mut self,
        scope: Option<ScopeId>,
        segment: Node,
        wanted: Wanted,
    ) -> Vec<Found> {
        let (key, at) = (self.key(segment), segment.tokens().first);
        let wanted = if segment.kind() == Kind::TemplateId { Wanted::Template } else { wanted };
        let mut found = match scope {
            Some(scope) => self.find_in(scope, key, at, wanted),
            None => self.find(key, at, wanted),
        };
        self.hide_other_files(&mut found, key, at);
        self.refuse_clash(&found, key, at);
        let is_nested = |&(home, _): &Found| self.cpp.scopes[home].class.is_some();
        if self.cpp.specialised_outside.contains(&key) && found.iter().any(is_nested) {
            self.refuse(at, "a nested class that is defined or specialised outside its template");
        }
        found
    }

    /// The scope that the qualifiers of `name` lead to, if it has any. None after an error.
    pub(super) fn qualifier(&mut self, name: Node) -> Option<Option<ScopeId>> {
        if name.kind() != Kind::QualifiedName {
            return Some(None);
        }
        let mut scope = (self.text(name.tokens().first) == ":").then_some(GLOBAL);
        let count = name.children().count();
        for segment in name.children().take(count - 1) {
            scope = Some(self.scope_named(scope, segment)?);
        }
        Some(scope)
    }

    pub(super) fn scope_named(&mut self, outer: Option<ScopeId>, segment: Node) -> Option<ScopeId> {
        let ty = if segment.kind() == Kind::Decltype {
            self.decltype(segment)
        } else {
            let found = self.find_segment(outer, segment, Wanted::Scope);
            if let Some(&(_, Entity::Namespace(scope))) = found.first() {
                return Some(scope);
            }
            self.as_type(&found, segment)
        };
        self.scope_of(ty.ty)
    }

    /// The scope of a type's members. That of a type without any is empty.
    pub(super) fn scope_of(&mut self, ty: TypeId) -> Option<ScopeId> {
        let own = self.cpp.classes.get(&ty).map(|class| class.scope).or(self
            .cpp
            .enums
            .get(&ty)
            .map(|own| own.scope));
        own.or_else(|| {
            (ty != Types::UNKNOWN)
                .then(|| self.cpp.scopes.push(NameScope { class: Some(ty), ..NameScope::default() }))
        })
    }

    /// The type, variable or constant that was found under `name`. None after an error.
    pub(super) fn meaning(&mut self, found: &[Found], name: Node) -> Option<Binding> {
        let (tree, key) = (self.tree(), self.key(name));
        let Some(&(scope, first)) = found.first() else {
            match name.kind() {
                Kind::Identifier => self.undeclared(name.tokens().first, "the name"),
                _ => self.error(
                    name.tokens(),
                    format!(
                        "`{}` is not declared, or is not part of the library that hlsport knows",
                        self.spelled(name.tokens())
                    ),
                ),
            }
            return None;
        };
        // A variable or a typedef hides a class of the same name.
        let mut own = found.iter().filter(|&&(home, _)| home == scope).map(|&(_, entity)| entity);
        match own.rfind(|entity| !matches!(entity, Entity::Tag(_))).unwrap_or(first) {
            Entity::Bound(binding) => Some(binding),
            Entity::Pending { .. } => self.resolve_pending(scope, key),
            Entity::Tag(_) => {
                let tags = self.entries(scope, key).filter_map(|entity| match entity {
                    Entity::Tag(node) => Some(tree.node(node)),
                    _ => None,
                });
                let definition = tags.min_by_key(|node| node.field(Field::Body).is_none())?;
                Some(Binding::Typedef(Qualified::plain(self.defined_type(definition, scope)?)))
            }
            Entity::Enumerator(specifier) => {
                let ty = self.defined_type(tree.node(specifier), scope)?;
                let found = self.find_in(self.cpp.enums[&ty].scope, key, END, Wanted::Any);
                self.meaning(&found, name)
            }
            template @ (Entity::Template(_) | Entity::TemplateParameter(..))
                if last_segment(name).kind() == Kind::TemplateId =>
            {
                let (scope, key) = template_of((scope, template), key)?;
                let arguments = self.template_arguments(last_segment(name))?;
                self.instantiate(scope, key, arguments, name.tokens())
            }
            other => {
                let what = match other {
                    Entity::Callable(_) => "functions as values",
                    Entity::Template(_) | Entity::TemplateParameter(..) => "a template without its arguments",
                    Entity::Field => "a data member without its object",
                    Entity::Pack(_) => "a parameter pack outside a list of arguments",
                    _ => "a namespace here",
                };
                self.refuse(name.tokens(), what);
                None
            }
        }
    }

    pub(super) fn as_type(&mut self, found: &[Found], name: Node) -> Qualified {
        match self.meaning(found, name) {
            Some(Binding::Typedef(ty)) => return ty,
            Some(_) => self.error(name.tokens(), format!("`{}` is not a type", self.spelled(name.tokens()))),
            None => {}
        }
        Qualified::plain(Types::UNKNOWN)
    }

    pub(in crate::sema::resolve) fn type_named(&mut self, name: Node) -> Qualified {
        let ty = match name.kind() {
            Kind::Decltype => self.decltype(name),
            _ => match self.find_name(name, Wanted::Any) {
                Some(found) if found.is_empty() && self.spelled(name.tokens()) == "half" => {
                    Qualified::plain(self.program.types.numeric(crate::sema::Scalar::Half, 1))
                }
                Some(found) => self.as_type(&found, name),
                None => Qualified::plain(Types::UNKNOWN),
            },
        };
        self.program.cpp.type_names.push((name.tokens(), ty.ty, self.function));
        ty
    }
}
