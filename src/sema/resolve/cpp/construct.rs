//! Initialisation, constructors and the conversions of classes.
//!
//! A constructor takes `this` and returns it, so that `*T(&object, arguments)` is the new value.

use super::Operand;
use super::class::Copying;
use super::lookup::Wanted;
use super::overload::Call;
use crate::preprocess::Tokens;
use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

impl Resolver {
    /// The first value of an object, from what follows its name. None leaves it undefined.
    /// A constructor works on the place `target`, or else on a temporary.
    pub(super) fn initial_value(
        &mut self,
        ty: Qualified,
        node: Option<Node>,
        target: Option<ExprId>,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let Some(node) = node else { return self.default_value(ty.ty, target, tokens) };
        match (node.kind(), self.program.types[ty.ty]) {
            (Kind::Arguments | Kind::InitializerList, _) if self.is_task(ty.ty) => Some(self.task(node)),
            (Kind::Arguments, _) => {
                let operands = self.operands(node);
                self.construct(ty, &operands, target, tokens)
            }
            (Kind::InitializerList, _) if ty.reference.is_none() => self.list_value(node, ty.ty, target),
            (_, Type::Array { .. }) if ty.reference.is_none() => Some(self.initializer(node, ty.ty)),
            _ => {
                let operand = self.operand(node);
                Some(self.pass(operand, ty))
            }
        }
    }

    pub(super) fn operand(&mut self, node: Node) -> Operand {
        match node.kind() {
            Kind::InitializerList => Operand::List(node.id()),
            _ => Operand::Value(self.expression(node)),
        }
    }

    pub(super) fn operands(&mut self, list: Node) -> Vec<Operand> {
        list.children().flat_map(|node| self.expanded(node, Self::operand)).collect()
    }

    /// What a parameter, a result or a variable of type `to` gets from `operand`.
    pub(super) fn pass(&mut self, operand: Operand, to: Qualified) -> ExprId {
        let value = match operand {
            Operand::Value(value) => value,
            Operand::List(list) => {
                let tree = self.tree();
                let (list, only) = (tree.node(list), tree.node(list).children().next());
                let is_alias = to.reference.is_some()
                    && list.children().count() == 1
                    && self.program.types.scalar(to.ty).is_some();
                match only.filter(|_| is_alias) {
                    Some(only) => self.expression(only),
                    None => self
                        .list_value(list, to.ty, None)
                        .unwrap_or_else(|| self.refuse(list.tokens(), "a list here")),
                }
            }
        };
        if to.reference.is_some() {
            return self.bind_reference(value, to);
        }
        let (tokens, copying) =
            (self.program[value].tokens, self.cpp.classes.get(&to.ty).map(|class| class.copy_constructor));
        match copying.filter(|_| self.is_lvalue(value) && self.relation(self.ty(value), to.ty).is_some()) {
            Some(Copying::Written) => self.call_constructor(to.ty, &[Operand::Value(value)], None, tokens),
            Some(Copying::Inherited) => {
                self.refuse(tokens, "an implicit copy of a class whose members have copy constructors")
            }
            _ => {
                let value = self.decay(value);
                self.convert(value, to.ty)
            }
        }
    }

    /// `T(operands)`.
    pub(super) fn construct(
        &mut self,
        ty: Qualified,
        operands: &[Operand],
        target: Option<ExprId>,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let values: Vec<_> = operands
            .iter()
            .filter_map(|one| if let Operand::Value(value) = *one { Some(value) } else { None })
            .collect();
        let is_class = self.has_constructor(ty.ty);
        Some(match (operands, self.program.types[ty.ty]) {
            (_, Type::Unknown) => self.push(ExprKind::Invalid(values), ty.ty, tokens),
            (&[only], _) if ty.reference.is_some() => self.pass(only, ty),
            (_, Type::Channel(_)) => return None,
            (&[Operand::Value(only)], Type::Record(_)) if self.relation(self.ty(only), ty.ty).is_some() => {
                self.pass(operands[0], ty)
            }
            _ if is_class => self.call_constructor(ty.ty, operands, target, tokens),
            ([], _) => self.zero_value(ty.ty, tokens),
            (&[only @ Operand::List(_)], _) => self.pass(only, ty),
            (_, kind) => {
                self.library_construct(ty.ty, &values, tokens).unwrap_or_else(|| match (&values[..], kind) {
                    (&[only], _) => self.cast_to(only, ty, tokens),
                    (_, Type::Vector(..)) => self.vector(values, ty.ty, tokens),
                    _ => self.invalid(
                        values,
                        tokens,
                        format!("a `{}` has no such constructor", self.program.types.name(ty.ty)),
                    ),
                })
            }
        })
    }

    pub(in crate::sema::resolve) fn has_constructor(&self, ty: TypeId) -> bool {
        self.cpp.classes.get(&ty).is_some_and(|class| class.has_constructor)
    }

    fn call_constructor(
        &mut self,
        class: TypeId,
        operands: &[Operand],
        target: Option<ExprId>,
        tokens: Tokens,
    ) -> ExprId {
        let constructors = self.constructors(class);
        let name = self.program.types.name(class);
        let Some(chosen) = self.choose_or_report(&constructors, Call::of(operands), &name, tokens) else {
            return self.failed(tokens);
        };
        match (self.is_defaulted(chosen.callable), operands) {
            (true, []) => self.zero_value(class, tokens),
            (true, &[only]) => self.pass(only, Qualified::plain(class)),
            _ => {
                let object =
                    target.unwrap_or_else(|| self.push(ExprKind::Aggregate(Vec::new()), class, tokens));
                self.call_chosen(chosen, Some(object), operands, tokens)
            }
        }
    }

    pub(super) fn is_defaulted(&self, callable: super::function::Callable) -> bool {
        self.text(self.tree().node(callable.item).tokens().last) == "default"
    }

    /// The value of `T()`: zero, with the constructors of its parts run on that.
    pub(super) fn zero_value(&mut self, ty: TypeId, tokens: Tokens) -> ExprId {
        if matches!(self.program.types[ty], Type::Record(_) | Type::Array { .. }) {
            return self
                .default_value(ty, None, tokens)
                .unwrap_or_else(|| self.push(ExprKind::Aggregate(Vec::new()), ty, tokens));
        }
        let zero = self.push(ExprKind::Integer(0), Types::INT, tokens);
        self.convert(zero, ty)
    }

    /// The value of `T object;`, if a constructor has anything to do.
    pub(super) fn default_value(
        &mut self,
        ty: TypeId,
        target: Option<ExprId>,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let function = self.default_constructor(ty, tokens)?;
        let object = target.unwrap_or_else(|| self.push(ExprKind::Aggregate(Vec::new()), ty, tokens));
        let (pointer, returns) = (self.address(object), self.program[function].returns);
        let arguments = vec![self.convert(pointer, returns)];
        let call = self.push(ExprKind::Call { function, arguments }, returns, tokens);
        Some(self.referent(call))
    }

    /// A function of `this` alone. None if it would do nothing.
    pub(super) fn default_constructor(&mut self, ty: TypeId, tokens: Tokens) -> Option<FunctionId> {
        let element = self.program.types.dimensions(ty).0;
        let scope = self.cpp.classes.get(&element)?.scope;
        if let Some(&known) = self.cpp.default_constructors.get(&ty) {
            return known;
        }
        let written = match self.has_constructor(element) && element == ty {
            true => {
                let (constructors, name) = (self.constructors(ty), self.program.types.name(ty));
                let chosen = self.choose_or_report(&constructors, Call::of(&[]), &name, tokens)?;
                Some(chosen).filter(|chosen| !self.is_defaulted(chosen.callable))
            }
            false => None,
        };
        let does_something = |this: &mut Self| {
            let fields = this.cpp.classes[&element].fields.clone();
            let is_plain = |item: Node| {
                item.child_of_kind(Kind::MemberInitializer).is_none()
                    && item.field(Field::Body).is_some_and(|body| body.children().next().is_none())
            };
            written.as_ref().is_some_and(|written| !is_plain(this.tree().node(written.callable.item)))
                || fields.iter().any(|field| {
                    field.default.is_some()
                        || field.ty.reference.is_none()
                            && this.default_constructor(field.ty.ty, tokens).is_some()
                })
        };
        let is_needed = if element == ty {
            does_something(self)
        } else {
            self.default_constructor(element, tokens).is_some()
        };
        let function = match written {
            _ if !is_needed => None,
            Some(written) if written.parameters.is_empty() => {
                let definition = self.definition_of(written);
                Some(self.function_for(definition)?)
            }
            _ => {
                let scope = self.new_scope(scope);
                Some(self.on_demand(scope, tokens, |this| {
                    let returns = this.pointer(Qualified::plain(ty));
                    let id = this.new_function("construct".into(), tokens, returns);
                    let origin =
                        FunctionOrigin { class: Some(ty), is_constructor: true, ..FunctionOrigin::default() };
                    this.program.cpp.functions.insert(id, origin);
                    this.function = Some(id);
                    this.program.functions[id].parameters =
                        vec![this.declare_this(Qualified::plain(ty), tokens)];
                    this.program.functions[id].body = Some(match written {
                        None if element == ty => this.constructor_body(ty, None, tokens),
                        _ => this.forwarding_constructor(ty, tokens),
                    });
                    id
                })?)
            }
        };
        self.cpp.default_constructors.insert(ty, function);
        function
    }

    /// A body that constructs each element of an array, or calls a constructor with its default arguments.
    fn forwarding_constructor(&mut self, ty: TypeId, tokens: Tokens) -> StmtId {
        let object = self.this_object(tokens).expect("a constructor has `this`");
        let work = match self.program.types[ty] {
            Type::Array { element, length } => {
                let kind = self.counting_loop(length.unwrap_or(0), Vec::new(), tokens, |this, index| {
                    let place = this.push(ExprKind::Index { base: object, index }, element, tokens);
                    let value = this.default_value(element, Some(place), tokens);
                    this.store(place, value, tokens)
                });
                self.hidden_statement(kind, tokens)
            }
            _ => {
                let value = self.call_constructor(ty, &[], Some(object), tokens);
                self.store(object, Some(value), tokens)
            }
        };
        self.returning_this(vec![work], tokens)
    }

    fn returning_this(&mut self, mut statements: Vec<StmtId>, tokens: Tokens) -> StmtId {
        let this = self.this_pointer(tokens);
        statements.push(self.hidden_statement(StmtKind::Return(this), tokens));
        self.hidden_statement(StmtKind::Block(statements), tokens)
    }

    /// Gives `place` its first value, unless a constructor has made that in the place itself.
    pub(super) fn store(&mut self, place: ExprId, value: Option<ExprId>, tokens: Tokens) -> StmtId {
        let kind = value.map_or(StmtKind::Empty, |value| match self.program[value].kind {
            ExprKind::Deref(call)
                if self.program.subexprs(call).any(|part| self.is_or_points_to(part, place)) =>
            {
                StmtKind::Expr(call)
            }
            _ => StmtKind::Expr(self.push(ExprKind::Assign { target: place, value }, self.ty(place), tokens)),
        });
        self.hidden_statement(kind, tokens)
    }

    fn is_or_points_to(&self, expr: ExprId, place: ExprId) -> bool {
        expr == place || matches!(self.program[place].kind, ExprKind::Deref(pointer) if pointer == expr)
    }

    /// Initialises the bases and members in order, and then runs the body of the `definition`.
    pub(super) fn constructor_body(
        &mut self,
        class: TypeId,
        definition: Option<Node>,
        tokens: Tokens,
    ) -> StmtId {
        let (tree, own) = (self.tree(), &self.cpp.classes[&class]);
        let (fields, scope, record) =
            (own.fields.clone(), own.scope, self.record_of(class).cloned().unwrap_or_default());
        let (mut given, mut statements) = (vec![None; fields.len()], Vec::new());
        for initializer in
            definition.into_iter().flat_map(|node| node.children_of_kind(Kind::MemberInitializer))
        {
            let (name, spelled) = (initializer.child(0), self.spelled(initializer.child(0).tokens()));
            let mut index = record.members.iter().position(|member| member.name == spelled);
            if index.is_none() {
                let found = self.find_name(name, Wanted::Scope).unwrap_or_default();
                let ty = self.as_type(&found, name);
                if ty.ty == class {
                    let object = self.this_object(tokens).expect("a constructor has `this`");
                    let value = self.initial_value(
                        ty,
                        Some(initializer.child(1)),
                        Some(object),
                        initializer.tokens(),
                    );
                    statements.push(self.store(object, value, initializer.tokens()));
                    given.clear();
                }
                index = fields.iter().position(|field| field.ty.ty == ty.ty);
            }
            index
                .and_then(|index| given.get_mut(index))
                .into_iter()
                .for_each(|slot| *slot = Some(initializer));
        }
        let has_given = given.iter().any(Option::is_some);
        for (member, (given, field)) in given.into_iter().zip(fields).enumerate() {
            if given.is_none() && record.is_union && (has_given || field.default.is_none()) {
                continue;
            }
            let tokens = given.map_or(tokens.first.into(), Node::tokens);
            let base = self.this_object(tokens).expect("a constructor has `this`");
            let place = self.push(ExprKind::Member { base, member }, record.members[member].ty, tokens);
            let value = match (given, field.default) {
                (None, Some(default)) => {
                    // A member's own initialiser does not see the constructor's parameters.
                    let (inner, key, this) = (
                        self.new_scope(scope),
                        self.symbol("this"),
                        self.program[self.current_function()].parameters[0],
                    );
                    self.within(inner, |own| {
                        own.bind_throughout(key, crate::sema::resolve::Binding::Var(this));
                        own.initial_value(field.ty, Some(tree.node(default)), Some(place), tokens)
                    })
                }
                _ => self.initial_value(field.ty, given.map(|given| given.child(1)), Some(place), tokens),
            };
            statements.extend(value.map(|value| self.store(place, Some(value), tokens)));
        }
        statements
            .extend(definition.and_then(|node| node.field(Field::Body)).map(|body| self.statement(body)));
        self.returning_this(statements, tokens)
    }

    /// The conversions that involve a class. None if the rules of C apply.
    pub(in crate::sema::resolve) fn convert_class(
        &mut self,
        value: ExprId,
        to: TypeId,
        is_explicit: bool,
    ) -> Option<ExprId> {
        let (from, tokens) = (self.ty(value), self.program[value].tokens);
        match (self.program.types[from], self.program.types[to]) {
            (_, Type::Void) => None,
            // In C++ `true` is 1 in each lane, where OpenCL C makes it -1.
            (Type::Scalar(Scalar::Bool), Type::Vector(..)) => {
                let number = self.convert(value, Types::INT);
                Some(self.convert(number, to))
            }
            (Type::Channel(_), Type::Channel(_)) => self.relation(from, to).map(|_| value),
            (Type::Pointer { to: derived, .. }, Type::Pointer { to: base, .. }) => {
                let is_moved = |this: &Self, derived, base| {
                    let path = this.base_path(derived, base).unwrap_or_default();
                    path.iter().any(|&(member, _)| member > 0)
                };
                if is_moved(self, base, derived) {
                    return Some(self.refuse(tokens, "a cast from a second base to its derived class"));
                }
                is_moved(self, derived, base).then_some(())?;
                let object = self.referent(value);
                let part = self.base_of(object, base)?;
                Some(self.implicit(ExprKind::AddressOf(part), to, part))
            }
            (Type::Record(_), _) | (_, Type::Record(_)) => {
                if let Some(part) = self.base_of(value, to) {
                    return Some(part);
                }
                if let Some(constructor) = self.converting_constructor(value, to) {
                    let object = self.push(ExprKind::Aggregate(Vec::new()), to, tokens);
                    return Some(self.call_chosen(
                        constructor,
                        Some(object),
                        &[Operand::Value(value)],
                        tokens,
                    ));
                }
                let (_, function) = self.conversion_function(value, to, is_explicit)?;
                let result = self.call_chosen(function, Some(value), &[], tokens);
                Some(self.convert(result, to))
            }
            _ => None,
        }
    }

    /// `(T)value`, and the named casts.
    pub(super) fn cast_to(&mut self, value: ExprId, to: Qualified, tokens: Tokens) -> ExprId {
        if to.reference.is_some() {
            let is_converted = to.is_const
                && self.text(tokens.first) != "reinterpret_cast"
                && self.record_of(to.ty).is_none();
            let pointer = if is_converted { self.bind_reference(value, to) } else { self.address(value) };
            let wanted = self.pointer(to);
            let pointer = self.cast_to(pointer, Qualified::plain(wanted), tokens);
            return self.referent(pointer);
        }
        if self.has_constructor(to.ty) && self.ty(value) != Types::UNKNOWN {
            return self.construct(to, &[Operand::Value(value)], None, tokens).unwrap_or(value);
        }
        let value = self.decay(value);
        let converts = self.ty(value) != to.ty && self.text(tokens.first) != "reinterpret_cast";
        let value = converts.then(|| self.convert_class(value, to.ty, true)).flatten().unwrap_or(value);
        self.explicit_conversion(value, to.ty, tokens)
    }
}
