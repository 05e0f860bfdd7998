//! Template arguments, and the instances of class, alias and variable templates.

use super::declare::{items, lone_class};
use super::lookup::{Entity, ScopeId, Wanted, template_of};
use super::{Actual, declared_name, last_segment};
use crate::preprocess::{Symbol, TokenId, Tokens};
use crate::sema::resolve::library::{self, TemplateArgument};
use crate::sema::resolve::specifier::Qualified;
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::{Type, Types};
use crate::syntax::{Field, Kind, Node};

pub(super) fn is_pack(parameter: Node) -> bool {
    parameter.child_of_kind(Kind::VariadicParameter).is_some()
}

/// Gives each parameter its argument, and a pack the rest. None if there are too many.
pub(super) fn distribute(parameters: Node, arguments: Vec<Actual>) -> Option<Vec<Option<Actual>>> {
    let mut rest = arguments.into_iter();
    let take = |parameter| match is_pack(parameter) {
        true => (rest.len() > 0).then(|| Actual::Pack(rest.by_ref().collect())),
        false => rest.next(),
    };
    let values = parameters.children().map(take).collect();
    (rest.len() == 0).then_some(values)
}

pub(super) fn flattened(values: &[Actual]) -> Vec<Actual> {
    let parts =
        |value: &Actual| if let Actual::Pack(parts) = value { parts.clone() } else { vec![value.clone()] };
    values.iter().flat_map(parts).collect()
}

/// The name of what a template declares. A specialisation's has arguments.
fn template_name(template: Node) -> Option<Node> {
    let item = template.children().nth(1)?;
    match (item.kind(), lone_class(item)) {
        (Kind::Alias, _) => Some(item.child(0)),
        (_, Some(class)) => class.field(Field::Name),
        _ => declared_name(items(item).next()?.field(Field::Declarator)),
    }
    .map(last_segment)
}

fn is_definition(template: &Node) -> bool {
    lone_class(template.child(1)).is_none_or(|class| class.field(Field::Body).is_some())
}

impl Resolver {
    /// Resolves `node` once, or for each element of its packs if it is an expansion.
    pub(in crate::sema::resolve) fn expanded<R>(
        &mut self,
        node: Node,
        mut resolve: impl FnMut(&mut Self, Node) -> R,
    ) -> Vec<R> {
        match node.kind() {
            Kind::Expansion => self.for_each_element(node.child(0), resolve),
            _ => vec![resolve(self, node)],
        }
    }

    pub(super) fn for_each_element<R>(
        &mut self,
        pattern: Node,
        mut resolve: impl FnMut(&mut Self, Node) -> R,
    ) -> Vec<R> {
        // The packs inside another expansion belong to that one.
        let is_closed = |node: &Node| matches!(node.kind(), Kind::Expansion | Kind::PackSize);
        let closed: Vec<_> = pattern.descendants().filter(is_closed).map(Node::tokens).collect();
        let names = pattern.descendants().filter(|node| {
            node.kind() == Kind::Identifier && !closed.iter().any(|inner| inner.contains(node.tokens()))
        });
        let packs: Vec<_> = names.filter_map(|name| Some((self.key(name), self.pack_named(name)?))).collect();
        let length = packs.first().map_or(0, |(_, pack)| pack.len());
        if packs.is_empty() || packs.iter().any(|(_, pack)| pack.len() != length) {
            self.error(pattern.tokens(), "`...` needs parameter packs of one length");
            return Vec::new();
        }
        let element = |index: usize| {
            self.in_inner_scope(|this| {
                packs.iter().for_each(|(key, pack)| this.bind_throughout(*key, pack[index]));
                resolve(this, pattern)
            })
        };
        (0..length).map(element).collect()
    }

    pub(super) fn pack_named(&mut self, name: Node) -> Option<Vec<Binding>> {
        match self.find_segment(None, name, Wanted::Any)[..] {
            [.., (_, Entity::Pack(pack))] => Some(self.cpp.packs[pack].clone()),
            _ => None,
        }
    }

    pub(super) fn bind_pack(&mut self, key: Symbol, elements: Vec<Binding>) {
        self.cpp.packs.push(elements);
        self.enter(key, TokenId(0), Entity::Pack(self.cpp.packs.len() - 1));
    }

    /// The arguments of `name<...>`, and none for a plain name. None after an error.
    pub(super) fn template_arguments(&mut self, segment: Node) -> Option<Vec<Actual>> {
        let written = segment.children().skip(1).filter(|_| segment.kind() == Kind::TemplateId);
        written.flat_map(|argument| self.expanded(argument, Self::template_argument)).collect()
    }

    fn template_argument(&mut self, node: Node) -> Option<Actual> {
        let ty = match node.kind() {
            Kind::TypeDescriptor => match self.named_template(node) {
                Some(template) => return Some(template),
                None => self.qualified_type_descriptor(node),
            },
            _ => return self.required_integer(node, "a template's argument").1.map(Actual::Value),
        };
        (ty.ty != Types::UNKNOWN).then_some(Actual::Type(Qualified { alignment: None, ..ty }))
    }

    /// The argument for a parameter that takes a template.
    fn named_template(&mut self, descriptor: Node) -> Option<Actual> {
        let name = descriptor.child(0).child_of_kind(Kind::TypeName)?.child(0);
        (last_segment(name).kind() == Kind::Identifier).then_some(())?;
        // Resolving a qualifier twice at each level would take exponential time.
        (name.descendants().all(|part| part.kind() != Kind::TemplateId)).then_some(())?;
        let found = self.trial(|this| this.find_name(name, Wanted::Any))??;
        template_of(*found.last()?, self.key(name)).map(|(scope, key)| Actual::Template(scope, key))
    }

    pub(super) fn parameter_key(&mut self, parameter: Node) -> Option<Symbol> {
        declared_name(parameter.field(Field::Declarator)).map(|name| self.key(name))
    }

    /// A scope in which the parameters stand for the values, or else for their defaults.
    pub(super) fn bind_parameters(
        &mut self,
        parameters: Node,
        parent: ScopeId,
        values: Vec<Option<Actual>>,
    ) -> Option<(ScopeId, Vec<Actual>)> {
        let scope = self.new_scope(parent);
        self.cpp.scopes[scope].is_in_template = true;
        let bind = |this: &mut Self, (parameter, value): (Node, Option<Actual>)| {
            let mut value = match (value, parameter.field(Field::Value)) {
                (Some(value), _) => value,
                (None, Some(default)) => this.template_argument(default)?,
                (None, None) => is_pack(parameter).then(|| Actual::Pack(Vec::new()))?,
            };
            let key = this.parameter_key(parameter);
            if let (Actual::Template(home, name), Some(key)) = (&value, key) {
                parameter.child_of_kind(Kind::TemplateParameters)?;
                this.enter(key, TokenId(0), Entity::TemplateParameter(*home, *name));
            } else if let Actual::Pack(parts) = &mut value {
                let elements = parts
                    .iter_mut()
                    .map(|part| this.parameter_binding(parameter, part))
                    .collect::<Option<Vec<_>>>()?;
                key.into_iter().for_each(|key| this.bind_pack(key, elements.clone()));
            } else {
                let binding = this.parameter_binding(parameter, &mut value)?;
                key.into_iter().for_each(|key| this.bind_throughout(key, binding));
            }
            Some(value)
        };
        let values = self.within(scope, |this| {
            parameters.children().zip(values).map(|pair| bind(this, pair)).collect::<Option<_>>()
        });
        Some((scope, values?))
    }

    /// Converts a value to the parameter's type. None if the parameter takes another kind of argument.
    fn parameter_binding(&mut self, parameter: Node, actual: &mut Actual) -> Option<Binding> {
        match (parameter.kind(), actual) {
            (Kind::TypeParameter, &mut Actual::Type(ty)) => Some(Binding::Typedef(ty)),
            (Kind::Parameter, Actual::Value(value)) => {
                let ty = self.qualified_type_descriptor(parameter).ty;
                match self.program.types[ty] {
                    Type::Scalar(scalar) if !scalar.is_float() => *value = scalar.wrap(*value),
                    Type::Pointer { .. } if *value == 0 => {}
                    _ => return None,
                }
                Some(Binding::Constant(*value, ty))
            }
            _ => None,
        }
    }

    pub(super) fn describe_arguments(&self, arguments: &[Actual]) -> String {
        let describe = |argument: &Actual| match argument {
            Actual::Type(ty) => self.program.types.name(ty.ty),
            Actual::Value(value) => value.to_string(),
            Actual::Pack(parts) => self.describe_arguments(parts),
            &Actual::Template(_, name) => self.program.unit.symbols[name].into(),
        };
        // The names of types that are made of each other would double at each step.
        arguments.iter().map(describe).collect::<Vec<_>>().join(", ").chars().take(200).collect()
    }

    /// The instance of the template that `scope` declares under `key`.
    pub(super) fn instantiate(
        &mut self,
        scope: ScopeId,
        key: Symbol,
        written: Vec<Actual>,
        tokens: Tokens,
    ) -> Option<Binding> {
        let tree = self.tree();
        let declarations = self.entries(scope, key).filter_map(|entity| match entity {
            Entity::Template(template) => Some(tree.node(template)),
            _ => None,
        });
        let (special, general): (Vec<_>, Vec<_>) = declarations.partition(|&template| {
            template_name(template).is_some_and(|name| name.kind() == Kind::TemplateId)
        });
        let name = self.program.unit.symbols[key].to_owned();
        let defaults = |template: &&Node| {
            template.child(0).children().filter(|one| one.field(Field::Value).is_some()).count()
        };
        let Some(&first) = general.iter().max_by_key(defaults) else {
            self.error(tokens, format!("the template `{name}` is only specialised, and never declared"));
            return None;
        };
        let as_written = (first.id(), scope, written);
        if let Some(&known) = self.cpp.instances.get(&as_written) {
            return Some(known);
        }
        let complete = |this: &mut Self, arguments: Vec<Actual>| {
            let values = distribute(first.child(0), arguments)?;
            Some(flattened(&this.bind_parameters(first.child(0), scope, values)?.1))
        };
        let Some(arguments) = self.on_demand(scope, tokens, |this| complete(this, as_written.2.clone()))?
        else {
            self.error(
                tokens,
                format!("`{name}` does not take the arguments <{}>", self.describe_arguments(&as_written.2)),
            );
            return None;
        };
        let instance = (first.id(), scope, arguments.clone());
        if let Some(&known) = self.cpp.instances.get(&instance) {
            return Some(known);
        }
        let binding = self.on_demand(scope, tokens, |this| {
            let mut matching = Vec::new();
            for &template in special.iter().filter(|template| is_definition(template)) {
                let (parameters, pattern) = (template.child(0), template_name(template)?);
                let inner = this.trial(|this| {
                    let values = this.deduce_specialisation(parameters, pattern, &arguments)?;
                    let inner = this.bind_parameters(parameters, scope, values)?.0;
                    let spelled = this.within(inner, |this| this.template_arguments(pattern))?;
                    (complete(this, spelled)? == arguments).then_some(inner)
                });
                let specificity = this.specificity(parameters, pattern.children().skip(1));
                matching.extend(inner.flatten().map(|inner| (specificity, template, inner)));
            }
            matching.sort_by_key(|&(specificity, ..)| specificity);
            if matches!(matching[..], [.., (second, ..), (best, ..)] if second == best) {
                this.error(
                    tokens,
                    format!("hlsport cannot tell which specialisation of `{name}` applies here"),
                );
            }
            let (template, inner) = match matching.pop() {
                Some((_, template, inner)) => (template, inner),
                None => {
                    let template = general.iter().copied().find(is_definition).unwrap_or(first);
                    let values = distribute(template.child(0), arguments.clone())?;
                    (template, this.bind_parameters(template.child(0), scope, values)?.0)
                }
            };
            let item = template.child(1);
            if let Some(own) = this.own_header_type(template, &name, &arguments) {
                return Some(Binding::Typedef(Qualified::plain(own)));
            }
            this.within(inner, |this| match (item.kind(), lone_class(item)) {
                (Kind::Alias, _) => Some(Binding::Typedef(this.qualified_type_descriptor(item.child(1)))),
                (_, None) => this.lone_declaration(item, items(item).next()?),
                _ if !is_definition(&template)
                    && this.is_built_in(template)
                    && library::is_template(&name) =>
                {
                    let arguments = arguments.iter().filter_map(|argument| match *argument {
                        Actual::Type(ty) => Some(TemplateArgument::Type(ty.ty)),
                        Actual::Value(value) => Some(TemplateArgument::Value(value)),
                        _ => None,
                    });
                    let ty = this.library_type(&name, &arguments.collect::<Vec<_>>(), tokens)?;
                    Some(Binding::Typedef(Qualified::plain(ty)))
                }
                (_, Some(class)) => {
                    let name =
                        this.qualified(scope, &format!("{name}<{}>", this.describe_arguments(&arguments)));
                    let ty = this.new_class(class, Some(name));
                    this.class_mut(ty).template = Some((scope, key, arguments.clone()));
                    this.cpp.instances.insert(instance.clone(), Binding::Typedef(Qualified::plain(ty)));
                    this.define_class(ty, class);
                    Some(Binding::Typedef(Qualified::plain(ty)))
                }
            })
        });
        match binding {
            Some(Some(binding)) => self.cpp.instances.extend([(instance, binding), (as_written, binding)]),
            Some(None) => {
                self.error(tokens, format!("there is no `{name}<{}>`", self.describe_arguments(&arguments)))
            }
            None => _ = self.cpp.instances.remove(&instance),
        }
        binding.flatten()
    }

    pub(super) fn is_built_in(&self, node: Node) -> bool {
        let unit = &self.program.unit;
        unit.sources[unit[node.tokens().last].span.file].built_in
    }
}
