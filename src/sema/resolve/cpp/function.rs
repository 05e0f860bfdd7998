//! Functions and methods: their signatures, and a function of the program for each instance.

use std::rc::Rc;

use super::declare::function_declarator;
use super::lookup::{CONSTRUCTOR, Entity, ScopeId};
use super::template::{distribute, flattened, is_pack};
use super::{Actual, bare_name, declared_name, last_segment};
use crate::preprocess::{Symbol, Tokens};
use crate::sema::resolve::specifier::Qualified;
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::*;
use crate::source::Diagnostic;
use crate::syntax::{Field, Kind, Node, NodeId};

/// One declaration of a function or of a function template.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Callable {
    pub scope: ScopeId,
    pub key: Symbol,
    pub declaration: NodeId,
    /// The part of the declaration that has its declarator.
    pub item: NodeId,
    /// Its template parameters.
    pub template: Option<NodeId>,
    /// The class of `this`.
    pub class: Option<TypeId>,
    pub is_extern_c: bool,
}

/// A callable with its template arguments put in.
pub(super) struct Signature {
    pub callable: Callable,
    pub arguments: Vec<Actual>,
    /// Where the template's parameters stand for those arguments.
    pub scope: ScopeId,
    /// Each with its default.
    pub parameters: Vec<(Qualified, Option<NodeId>)>,
    pub is_variadic: bool,
    pub this: Option<Qualified>,
    /// None if it is `auto`.
    pub returns: Option<Qualified>,
}

impl Signature {
    pub(super) fn has_same_types(&self, other: &Signature) -> bool {
        let types =
            |signature: &Signature| signature.parameters.iter().map(|&(ty, _)| ty).collect::<Vec<_>>();
        types(self) == types(other)
            && self.this == other.this
            && self.returns.zip(other.returns).is_none_or(|(own, other)| own.ty == other.ty)
    }
}

#[derive(Clone)]
pub(super) struct Body {
    pub signature: Rc<Signature>,
    /// That of its parameters.
    pub scope: ScopeId,
    /// None while an `auto` waits for the first `return`.
    pub returns: Option<Qualified>,
    /// The parameter through which a kernel gives its result.
    pub result: Option<VarId>,
    is_started: bool,
    errors: Vec<Diagnostic>,
}

impl Resolver {
    /// None if the template's arguments do not fit, or after an error.
    pub(super) fn signature_of(
        &mut self,
        callable: Callable,
        values: Vec<Option<Actual>>,
    ) -> Option<Rc<Signature>> {
        let tree = self.tree();
        let given = values.iter().map(|value| Actual::Pack(value.iter().cloned().collect()));
        let key = (callable.item, callable.scope, given.collect());
        if let Some(known) = self.cpp.signatures.get(&key) {
            return Some(known.clone());
        }
        let (item, specifiers) = (tree.node(callable.item), tree.node(callable.declaration).child(0));
        let function = function_declarator(item)?;
        let signature = self.on_demand(callable.scope, function.tokens(), |this| {
            let (scope, arguments) = match callable.template {
                Some(template) => this.bind_parameters(tree.node(template), callable.scope, values)?,
                None => (callable.scope, Vec::new()),
            };
            this.cpp.scope = scope;
            let mut parameters = Vec::new();
            for parameter in function.children_of_kind(Kind::Parameter) {
                let types = this.for_each_parameter(parameter, |this, node| {
                    let ty = this.qualified_type_descriptor(node);
                    if ty.reference.is_some() {
                        Qualified { is_restrict: false, alignment: None, ..ty }
                    } else {
                        Qualified::plain(this.adjusted_parameter(ty).ty)
                    }
                });
                let default = parameter.field(Field::Value).map(Node::id);
                parameters
                    .extend(types.into_iter().filter(|ty| ty.ty != Types::VOID).map(|ty| (ty, default)));
            }
            let [is_const, is_volatile] = ["const", "volatile"].map(|wanted| {
                function
                    .children_of_kind(Kind::Qualifier)
                    .any(|word| this.text(word.tokens().first) == wanted)
            });
            let is_lambda = item.kind() == Kind::Lambda;
            let is_const = is_const || (is_lambda && !this.has_keyword(function, "mutable"));
            let receiver =
                callable.class.map(|class| Qualified { is_const, is_volatile, ..Qualified::plain(class) });
            let name = bare_name(declared_name(item.field(Field::Declarator))?);
            let returns = match name.children().next().filter(|_| name.kind() == Kind::OperatorName) {
                Some(target) => Some(this.qualified_type_descriptor(target)),
                None if this.is_constructor(callable) => Some(Qualified::plain(this.pointer(receiver?))),
                None if is_lambda || this.has_keyword(specifiers, "auto") => None,
                None => {
                    let base = this.specifiers(specifiers, Vec::new()).base;
                    Some(this.declarator(item.field(Field::Declarator), base).ty)
                }
            };
            let is_variadic = function.child_of_kind(Kind::VariadicParameter).is_some();
            Some(Rc::new(Signature {
                callable,
                arguments,
                scope,
                parameters,
                is_variadic,
                this: receiver,
                returns,
            }))
        })??;
        self.cpp.signatures.insert(key, signature.clone());
        Some(signature)
    }

    fn for_each_parameter<R>(
        &mut self,
        parameter: Node,
        mut resolve: impl FnMut(&mut Self, Node) -> R,
    ) -> Vec<R> {
        match is_pack(parameter) {
            true => self.for_each_element(parameter.child(0), |this, _| resolve(this, parameter)),
            false => vec![resolve(self, parameter)],
        }
    }

    pub(super) fn is_constructor(&self, callable: Callable) -> bool {
        &self.program.unit.symbols[callable.key] == CONSTRUCTOR
    }

    pub(super) fn is_specialisation(&self, callable: Callable) -> bool {
        callable.template.is_some_and(|template| self.tree().node(template).children().next().is_none())
    }

    /// Whether `template <>` stands before it, be that for itself or for its class.
    pub(super) fn has_empty_template_head(&self, declaration: Node) -> bool {
        let first = declaration.tokens().first;
        first.0 > 1 && [first.previous().previous(), first.previous()].map(|it| self.text(it)) == ["<", ">"]
    }

    pub(super) fn has_body(&self, callable: Callable) -> bool {
        self.tree().node(callable.item).field(Field::Body).is_some()
    }

    /// The declaration that has the body of `declared`. An explicit specialisation goes first.
    pub(super) fn definition_of(&mut self, declared: Rc<Signature>) -> Rc<Signature> {
        let (tree, own) = (self.tree(), declared.callable);
        let mut others = Vec::new();
        if let Some(class) = self.cpp.scopes[own.scope].class {
            others.extend(self.outside_definitions(class, own.key).into_iter().map(|outside| {
                let super::declare::Outside { scope, declaration, item, template } = outside;
                Callable { scope, declaration, item, template, ..own }
            }));
        }
        // A prototype in a block declares the function of the namespace around it.
        let is_member = self.cpp.scopes[own.scope].class.is_some();
        let home = if is_member { own.scope } else { self.innermost_namespace(own.scope) };
        others.extend(self.entries(home, own.key).filter_map(|entity| match entity {
            Entity::Callable(other) if other.template.is_some() || !self.has_body(own) => Some(other),
            _ => None,
        }));
        // A specialisation that is only declared still rules the general body out.
        let is_special = |other: Callable| self.has_empty_template_head(tree.node(other.declaration));
        others.retain(|&other| {
            other != own
                && (self.has_body(other) || is_special(other))
                && other.template.is_some() == own.template.is_some()
        });
        others.sort_by_key(|&other| (!is_special(other), !self.has_body(other)));
        let (arguments, mut matching) = (flattened(&declared.arguments), Vec::new());
        for other in others {
            if self.is_specialisation(other) && !self.is_declared_before(&declared, home, other) {
                continue;
            }
            let candidate = self.trial(|this| {
                let values = match other.template.map(|template| tree.node(template)) {
                    Some(_) if this.is_specialisation(other) => {
                        let name =
                            last_segment(declared_name(tree.node(other.item).field(Field::Declarator))?);
                        let written = this.within(other.scope, |this| this.template_arguments(name))?;
                        arguments.starts_with(&written).then(Vec::new)?
                    }
                    Some(_) if this.has_body(own) => return None,
                    Some(template) => distribute(template, arguments.clone())?,
                    None => Vec::new(),
                };
                this.signature_of(other, values)
            });
            matching.extend(candidate.flatten().filter(|candidate| candidate.has_same_types(&declared)));
        }
        matching.into_iter().next().unwrap_or(declared)
    }

    /// Whether the template of `instance` is declared before `specialisation`, which is otherwise that of an overload.
    fn is_declared_before(&mut self, instance: &Signature, home: ScopeId, specialisation: Callable) -> bool {
        let tree = self.tree();
        let is_earlier =
            |it: Callable| tree.node(it.item).tokens().first < tree.node(specialisation.item).tokens().first;
        let earlier =
            Vec::from_iter(self.entries(home, instance.callable.key).filter_map(|entity| match entity {
                Entity::Callable(it) if is_earlier(it) && !self.is_specialisation(it) => Some(it),
                _ => None,
            }));
        is_earlier(instance.callable)
            || earlier.into_iter().any(|other| {
                let signature = self.trial(|this| {
                    let values = distribute(tree.node(other.template?), flattened(&instance.arguments))?;
                    this.signature_of(other, values)
                });
                signature.flatten().is_some_and(|it| it.has_same_types(instance))
            })
    }

    /// A function without parameters or a body.
    pub(super) fn new_function(&mut self, name: String, tokens: Tokens, returns: TypeId) -> FunctionId {
        self.program.functions.push(Function {
            name,
            name_token: tokens.first,
            is_kernel: false,
            parameters: Vec::new(),
            returns,
            body: None,
            tokens,
            specifiers: tokens.first.into(),
            parameter_tokens: tokens.first.into(),
            annotations: Vec::new(),
            prototypes: Vec::new(),
        })
    }

    /// The function of the program for a definition. Its body is resolved when a kernel turns out to reach it.
    pub(super) fn function_for(&mut self, signature: Rc<Signature>) -> Option<FunctionId> {
        let (tree, callable) = (self.tree(), signature.callable);
        let key = (callable.item, callable.scope, signature.arguments.clone());
        if let Some(&known) = self.cpp.functions.get(&key) {
            return Some(known);
        }
        let (item, declaration) = (tree.node(callable.item), tree.node(callable.declaration));
        let (function, name) =
            (function_declarator(item)?, bare_name(declared_name(item.field(Field::Declarator))?));
        let scope = self.new_scope(signature.scope);
        let id = self.on_demand(scope, name.tokens(), |this| {
            let spelled =
                if item.kind() == Kind::Lambda { "operator()".into() } else { this.spelled(name.tokens()) };
            let id = this.new_function(spelled, declaration.tokens(), Types::UNKNOWN);
            this.function = Some(id);
            let mut parameters: Vec<_> =
                signature.this.map(|object| this.declare_this(object, name.tokens())).into_iter().collect();
            for parameter in function.children_of_kind(Kind::Parameter) {
                let vars = this.for_each_parameter(parameter, |this, node| {
                    let attributes = this.attributes_in(node);
                    let list = this.begin_declaration(node, node.tokens().first, attributes);
                    this.parameter(id, &list, node)
                });
                if let Some(key) = this.parameter_key(parameter).filter(|_| is_pack(parameter)) {
                    this.bind_pack(key, vars.iter().flatten().copied().map(Binding::Var).collect());
                }
                parameters.extend(vars.into_iter().flatten());
            }
            let trailing = function.child_of_kind(Kind::TypeDescriptor);
            let returns = signature.returns.or_else(|| trailing.map(|ty| this.qualified_type_descriptor(ty)));
            let annotations = [this.attributes_in(declaration.child(0)), this.attributes_in(item)].concat();
            let own = &mut this.program.functions[id];
            (own.name_token, own.parameters, own.annotations) =
                (name.tokens().first, parameters, annotations);
            own.specifiers = declaration.child(0).tokens();
            let last = function.tokens().last;
            own.parameter_tokens = Tokens::new(function.child(0).tokens().last.next().min(last), last);
            this.add_stream_parameters(id);
            let body = Body {
                signature: signature.clone(),
                scope,
                returns: None,
                result: None,
                is_started: false,
                errors: Vec::new(),
            };
            this.cpp.bodies.insert(id, body);
            this.note_origin(id, &signature);
            returns.into_iter().for_each(|returns| this.set_result_type(id, returns));
            id
        })?;
        self.cpp.functions.insert(key, id);
        Some(id)
    }

    fn note_origin(&mut self, id: FunctionId, signature: &Signature) {
        let mut template_arguments = Vec::new();
        for scope in self.enclosing(signature.scope).map(|scope| &self.cpp.scopes[scope]) {
            for (&key, entries) in
                scope.entries.iter().filter(|_| scope.is_in_template && scope.class.is_none())
            {
                let value = match entries[..] {
                    [(_, Entity::Bound(Binding::Typedef(ty)))] => TemplateValue::Type(ty.ty),
                    [(_, Entity::Bound(Binding::Constant(value, _)))] => TemplateValue::Integer(value),
                    _ => continue,
                };
                template_arguments.push((self.program.unit.symbols[key].to_owned(), value));
            }
        }
        let (class, is_constructor) = (signature.callable.class, self.is_constructor(signature.callable));
        let origin = FunctionOrigin { class, is_constructor, returns_reference: false, template_arguments };
        self.program.cpp.functions.insert(id, origin);
    }

    pub(super) fn declare_this(&mut self, object: Qualified, tokens: Tokens) -> VarId {
        let (ty, key) = (self.pointer(object), self.symbol("this"));
        let var = self.hidden_var("this", ty, None, tokens);
        self.program.vars[var].scope = Scope::Parameter(self.function.expect("`this` is a parameter"));
        self.bind_throughout(key, Binding::Var(var));
        var
    }

    pub(super) fn set_result_type(&mut self, id: FunctionId, returns: Qualified) {
        self.program.functions[id].returns = self.stored(returns).ty;
        self.program.cpp.functions.entry(id).or_default().returns_reference = returns.reference.is_some();
        self.cpp.bodies.entry(id).and_modify(|body| body.returns = Some(returns));
    }

    /// Resolves a body unless that has begun, and gives its errors.
    pub(super) fn resolve_body(&mut self, id: FunctionId) -> Vec<Diagnostic> {
        let (tree, Some(body)) = (self.tree(), self.cpp.bodies.get_mut(&id)) else { return Vec::new() };
        let (item, scope, callable) =
            (tree.node(body.signature.callable.item), body.scope, body.signature.callable);
        let (Some(block), false) = (item.field(Field::Body), std::mem::replace(&mut body.is_started, true))
        else {
            return body.errors.clone();
        };
        let (undeclared, errors) = self.apart(|this| {
            this.on_demand(scope, block.tokens(), |this| {
                this.function = Some(id);
                this.program.functions[id].body = Some(match callable.class {
                    Some(class) if this.is_constructor(callable) => {
                        this.constructor_body(class, Some(item), block.tokens())
                    }
                    _ => this.statement(block),
                });
            });
            std::mem::take(&mut this.program.undeclared)
        });
        self.program.undeclared.extend(undeclared);
        if self.cpp.bodies[&id].returns.is_none() {
            self.set_result_type(
                id,
                Qualified::plain(if errors.is_empty() { Types::VOID } else { Types::UNKNOWN }),
            );
        }
        self.cpp.bodies.entry(id).and_modify(|body| body.errors.clone_from(&errors));
        errors
    }

    /// Resolves the bodies of the kernels and of all that they call.
    pub(super) fn resolve_reached(&mut self, kernels: Vec<FunctionId>) {
        let mut seen: rustc_hash::FxHashSet<_> = kernels.iter().copied().collect();
        // Each with the user's call that leads to it.
        let mut pending = std::collections::VecDeque::from_iter(kernels.into_iter().map(|it| (it, None)));
        let mut globals = 0;
        while let Some((id, users_call)) = pending.pop_front() {
            let mut errors = self.resolve_body(id);
            let (unit, name) = (&self.program.unit, self.program[id].name_token);
            let is_built_in = !unit.is_users(unit[name].span);
            if let Some(call) = users_call.filter(|_| is_built_in) {
                // Nobody can open a built-in header.
                for place in errors.iter_mut().filter_map(|it| it.place.as_deref_mut()) {
                    if place.path == unit.place(name).path {
                        *place = unit.place(call);
                    }
                }
            }
            errors.retain(|error| !self.program.errors.contains(error));
            self.report_all(errors);
            let initial = self.cpp.computed_globals[globals..]
                .iter()
                .flat_map(|&(_, value)| self.program.subexprs(value));
            for expr in self.program.exprs_of(id).chain(initial) {
                if let ExprKind::Call { function, .. } = self.program[expr].kind
                    && seen.insert(function)
                {
                    let own_call = self.program[expr].tokens;
                    pending.push_back((function, users_call.filter(|_| is_built_in).or(Some(own_call))));
                }
            }
            globals = self.cpp.computed_globals.len();
        }
    }
}
