//! What constructors do. Each takes `this` and returns it, so that `*T(&object, arguments)` is the new value.

use super::lookup::Wanted;
use super::overload::Call;
use crate::preprocess::Tokens;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

impl Resolver {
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
                    this.add_stream_parameters(id);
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
            ExprKind::Deref(call) if self.constructs(call, place) => StmtKind::Expr(call),
            // An empty base shares its byte with a member.
            _ if self.cpp.classes.get(&self.ty(place)).is_some_and(|class| class.is_empty) => {
                let has_call = self
                    .program
                    .subexprs(value)
                    .any(|it| matches!(self.program[it].kind, ExprKind::Call { .. }));
                if has_call { StmtKind::Expr(value) } else { StmtKind::Empty }
            }
            _ => StmtKind::Expr(self.push(ExprKind::Assign { target: place, value }, self.ty(place), tokens)),
        });
        self.hidden_statement(kind, tokens)
    }

    fn constructs(&self, call: ExprId, place: ExprId) -> bool {
        let ExprKind::Call { function, ref arguments } = self.program[call].kind else { return false };
        self.program.cpp.functions[&function].is_constructor
            && self.program.subexprs(arguments[0]).any(|part| self.is_or_points_to(part, place))
    }

    fn is_or_points_to(&self, expr: ExprId, place: ExprId) -> bool {
        match self.program[place].kind {
            ExprKind::Var(var) => matches!(self.program[expr].kind, ExprKind::Var(its) if its == var),
            ExprKind::Deref(pointer) if pointer == expr => true,
            _ => expr == place,
        }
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
            // All that a stream's constructor takes is a name for messages.
            if self.streams_in(class).iter().any(|stream| stream.0 == spelled) {
                continue;
            }
            if (0..record.members.len())
                .any(|member| self.has_bit_field(class, member, &spelled) == Some(true))
            {
                self.refuse(initializer.tokens(), "a member initialiser for a bit-field");
                continue;
            }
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
                        own.bind_throughout(key, Binding::Var(this));
                        own.initial_value(field.ty, Some(tree.node(default)), Some(place), tokens)
                    })
                }
                _ => self.initial_value(field.ty, given.map(|given| given.child(1)), Some(place), tokens),
            };
            if let Some(value) = value {
                self.refuse_self_reading(&ExprKind::Member { base, member }, value);
                statements.push(self.store(place, Some(value), tokens));
            }
        }
        statements
            .extend(definition.and_then(|node| node.field(Field::Body)).map(|body| self.statement(body)));
        self.returning_this(statements, tokens)
    }
}
