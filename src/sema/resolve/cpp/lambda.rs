//! Lambdas. Each is an object of a class of its own, whose members are what it captures.

use rustc_hash::FxHashSet;

use super::class::DataMember;
use super::function::Callable;
use super::lookup::{Entity, Wanted};
use super::{Operand, declared_name};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::resolve::specifier::{Qualified, Reference};
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

struct Capture {
    name: String,
    value: ExprId,
    is_reference: bool,
}

impl Resolver {
    pub(super) fn is_closure(&self, ty: TypeId) -> bool {
        self.cpp.classes.get(&ty).is_some_and(|class| class.is_closure)
    }

    pub(super) fn lambda(&mut self, node: Node) -> ExprId {
        let (tokens, declarator) = (node.tokens(), node.field(Field::Declarator).unwrap_or(node));
        if declarator.children_of_kind(Kind::Parameter).any(|it| self.has_keyword(it.child(0), "auto")) {
            return self.refuse(tokens, "lambdas with `auto` parameters");
        }
        let captures = self.captures(node);
        let before = tokens.first.previous();
        let name = if self.text(before) == "=" {
            format!("{}_lambda", self.text(before.previous()))
        } else {
            "lambda".into()
        };
        let ty = self.new_class(node.child(0), Some(name));
        self.class_mut(ty).is_closure = true;
        let (scope, mut record, mut parts) =
            (self.cpp.classes[&ty].scope, self.record_of(ty).cloned().unwrap_or_default(), Vec::new());
        for Capture { name, value, is_reference } in captures {
            let (key, own) = (self.symbol(&name), self.qualified_type_of(value));
            // A constant stays one, as an extent or a template's argument needs.
            let constant = self.program.constant_integer(value).filter(|_| own.is_const);
            let entity = constant.map_or(Entity::Field, |it| Entity::Bound(Binding::Constant(it, own.ty)));
            if name != "this" {
                self.within(scope, |this| this.enter(key, TokenId(0), entity));
            }
            if constant.is_some() || self.capture_stream(ty, &name, value) {
                continue;
            }
            let is_array = matches!(self.type_of(value), Type::Array { .. });
            if is_array && !is_reference && !own.is_const {
                return self.refuse(self.program[value].tokens, "a lambda that copies an array");
            }
            let field = match is_reference || is_array {
                true => Qualified { reference: Some(Reference::Lvalue), ..own },
                false => Qualified::plain(own.ty),
            };
            let stored = self.stored(field);
            let (member, asked) = self.unplaced_member(name, stored, &[]);
            record.add(&self.program.types, member, asked);
            self.class_mut(ty).fields.push(DataMember::of(field));
            parts.push((record.members[parts.len()].offset, self.pass(Operand::Value(value), field)));
        }
        record.size = record.size.max(1);
        record.complete(None);
        if let Type::Record(id) = self.program.types[ty] {
            self.program.types.records[id] = record;
        }
        let (key, item) = (self.symbol("operator()"), node.id());
        let call = Callable {
            scope,
            key,
            declaration: item,
            item,
            template: None,
            class: Some(ty),
            is_extern_c: false,
        };
        self.within(scope, |this| this.enter(key, TokenId(0), Entity::Callable(call)));
        self.push(ExprKind::Aggregate(parts), ty, tokens)
    }

    /// What its list names, what its body names of the function around it, and `this`.
    fn captures(&mut self, lambda: Node) -> Vec<Capture> {
        let (list, body) = (lambda.child(0), lambda.field(Field::Body).unwrap_or(lambda));
        let copies = self.text(list.tokens().first.next()) == "=";
        let declared =
            lambda.descendants().filter(|it| matches!(it.kind(), Kind::Parameter | Kind::InitDeclarator));
        let declared: Vec<_> = declared.filter_map(|it| declared_name(it.field(Field::Declarator))).collect();
        let mut seen: FxHashSet<_> = declared.into_iter().map(|name| self.key(name)).collect();
        let mut captures = Vec::new();
        for capture in list.children() {
            let (name, given) = (capture.child(0), capture.field(Field::Value));
            seen.insert(self.key(name));
            let is_reference = self.text(capture.tokens().first) == "&";
            match given {
                Some(given) => {
                    let (name, value) = (self.spelled(name.tokens()), self.expression(given));
                    captures.push(Capture { name, value, is_reference });
                }
                None => captures.extend(self.captured(name, is_reference)),
            }
        }
        for name in body.descendants().filter(|it| it.kind() == Kind::Identifier) {
            let before = name.tokens().first.previous();
            let is_qualified = [before, before.previous()].iter().all(|&token| self.text(token) == ":");
            if !is_qualified && !matches!(self.text(before), "." | "->") && seen.insert(self.key(name)) {
                captures.extend(self.captured(name, !copies));
            }
        }
        let this = self.this_pointer(list.tokens());
        captures.extend(this.map(|value| Capture { name: "this".into(), value, is_reference: false }));
        captures
    }

    /// None if `name` is nothing that a call of the function around holds.
    fn captured(&mut self, name: Node, is_reference: bool) -> Option<Capture> {
        let spelled = Some(self.spelled(name.tokens())).filter(|it| it != "this")?;
        let is_steady = match *self.find_segment(None, name, Wanted::Any).last()? {
            (_, Entity::Bound(Binding::Var(var))) if !self.program[var].is_static => {
                self.is_steady_pointer(var)
            }
            (scope, Entity::Field) if self.cpp.scopes[scope].class.is_some_and(|it| self.is_closure(it)) => {
                false
            }
            _ => return None,
        };
        Some(Capture {
            name: spelled,
            value: self.expression(name),
            is_reference: is_reference && !is_steady,
        })
    }

    /// Whether `var` is a pointer that its function only indexes and adds to. A copy of it is then as good as a
    /// reference, which OpenCL C could not spell.
    fn is_steady_pointer(&self, id: VarId) -> bool {
        let (unit, var) = (&self.program.unit, &self.program[id]);
        let (Scope::Block(owner) | Scope::Parameter(owner)) = var.scope else { return false };
        let rest = Tokens::new(var.name_token.next(), self.program[owner].tokens.last);
        let mut uses = rest.iter().filter(|&token| unit[token].symbol == unit[var.name_token].symbol);
        self.program.types.pointee(var.ty).is_some()
            && !self.program.cpp.references.contains(&id)
            && uses.all(|token| match (unit.text(token.previous()), unit.text(token.next())) {
                (_, "[" | "->") | ("&", "]") => true,
                ("++" | "--" | "&", _) | (_, "++" | "--") => false,
                (before, after) => before == "*" || matches!(after, "+" | "-"),
            })
    }

    /// Whether the body of a lambda names `var` of the function around it, without having captured it.
    pub(super) fn is_uncaptured(&self, var: VarId) -> bool {
        let class = self.function.and_then(|function| self.program.cpp.functions.get(&function)?.class);
        let Var { scope, is_static, .. } = self.program[var];
        class.is_some_and(|class| self.is_closure(class))
            && matches!(scope, Scope::Block(owner) | Scope::Parameter(owner) if !is_static && Some(owner) != self.function)
    }
}
