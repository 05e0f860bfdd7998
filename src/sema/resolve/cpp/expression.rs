//! The expressions that mean more in C++ than in C: names, members, casts and literals.

use super::lookup::{END, Entity, Found, Wanted};
use super::{Operand, bare_name, last_segment};
use crate::preprocess::{Tokens, literal};
use crate::sema::resolve::specifier::Qualified;
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

impl Resolver {
    /// None for an expression that means what it does in OpenCL C.
    pub(in crate::sema::resolve) fn cpp_expression(&mut self, node: Node) -> Option<ExprId> {
        let tokens = node.tokens();
        Some(match node.kind() {
            _ if super::is_name(node) => self.cpp_name(node),
            Kind::Binary | Kind::Comma => self.cpp_binary(node),
            Kind::Assignment => self.cpp_assignment(node),
            Kind::Prefix | Kind::Postfix => self.cpp_unary(node),
            Kind::Subscript => self.cpp_subscript(node),
            Kind::Conditional => self.cpp_conditional(node),
            Kind::Call => self.cpp_call(node),
            Kind::Member => {
                let object = self.member_base(node);
                let found = self.find_member(object, node.child(1));
                self.found_member(object, &found, node.child(1), tokens)
            }
            Kind::Cast => {
                let (ty, operand) =
                    (self.qualified_type_descriptor(node.child(0)), self.expression(node.child(1)));
                self.cast_to(operand, ty, tokens)
            }
            Kind::Construction | Kind::CompoundLiteral => {
                let ty = self.qualified_type_descriptor(node.child(0));
                let value = self.initial_value(ty, Some(node.child(1)), None, tokens);
                let value = value.unwrap_or_else(|| self.refuse(tokens, "temporary streams"));
                let value = if ty.reference.is_some() { self.referent(value) } else { value };
                self.widened(value, tokens)
            }
            Kind::Character
                if self.program.language == Language::Cpp
                    && literal::unquote(self.text(tokens.first)).len() == 1 =>
            {
                let value = literal::character_value(self.text(tokens.first));
                let ty = self.program.types.numeric(Scalar::Char, 1);
                self.push(ExprKind::Integer(value.into()), ty, tokens)
            }
            Kind::Number if self.is_long_double(tokens) => self.refuse(tokens, "`long double`"),
            Kind::Number if self.text(tokens.first).to_ascii_lowercase().contains("ll") => {
                let number = self.number(tokens.first);
                self.as_long_long(number)
            }
            Kind::Lambda => self.lambda(node),
            Kind::Sizeof if self.text(tokens.first) == "sizeof" => {
                let operand = self.expression(node.field(Field::Value)?);
                match self.static_type(operand) {
                    Types::UNKNOWN => self.failed(tokens),
                    ty => {
                        self.require_known_layout(ty, tokens);
                        self.push(ExprKind::Integer(self.program.types.size(ty) as i64), Types::ULONG, tokens)
                    }
                }
            }
            Kind::PackSize => match self.pack_named(node.child(0)) {
                Some(pack) => self.push(ExprKind::Integer(pack.len() as i64), Types::ULONG, tokens),
                None => self.invalid(Vec::new(), tokens, "`sizeof...` needs a parameter pack"),
            },
            Kind::Expansion => self.refuse(tokens, "a parameter pack here"),
            Kind::InitializerList => self.refuse(tokens, "a braced list here"),
            Kind::Unsupported => self.unsupported(tokens),
            _ => return None,
        })
    }

    fn is_long_double(&self, tokens: Tokens) -> bool {
        let text = self.text(tokens.first);
        text.ends_with(['l', 'L']) && matches!(literal::Number::parse(text), Some(literal::Number::Double(_)))
    }

    /// Gives a new object the tokens of all that makes it, so that parentheses around it are found.
    fn widened(&mut self, value: ExprId, tokens: Tokens) -> ExprId {
        if self.program[value].outer_tokens() == tokens {
            return value;
        }
        let kind = match self.program[value].kind {
            ExprKind::Aggregate(_) | ExprKind::Vector(_) | ExprKind::Invalid(_) => {
                self.program[value].kind.clone()
            }
            ExprKind::Deref(pointer) if !self.is_lvalue(value) => ExprKind::Deref(pointer),
            _ if self.record_of(self.ty(value)).is_some() => ExprKind::Aggregate(vec![(0, value)]),
            _ => ExprKind::Convert { operand: value, is_cast: true },
        };
        self.push(kind, self.ty(value), tokens)
    }

    pub(super) fn unsupported(&mut self, tokens: Tokens) -> ExprId {
        let what = match (self.text(tokens.first), self.text(tokens.first.next())) {
            ("(", "{") => "statement expressions".into(),
            ("(", _) => "a declaration in a condition".into(),
            (keyword, _) => format!("`{keyword}`"),
        };
        self.refuse(tokens, &what)
    }

    /// The first parameter of the method or the lambda that is being resolved.
    fn receiver(&mut self, tokens: Tokens) -> Option<ExprId> {
        let key = self.symbol("this");
        let &(_, Entity::Bound(Binding::Var(var))) = self.find(key, END, Wanted::Any).first()? else {
            return None;
        };
        Some(self.push(ExprKind::Var(var), self.program[var].ty, tokens))
    }

    /// In a lambda it is that of the method around it.
    pub(super) fn this_pointer(&mut self, tokens: Tokens) -> Option<ExprId> {
        let pointer = self.receiver(tokens)?;
        let Some(closure) = self.program.types.pointee(self.ty(pointer)).filter(|&it| self.is_closure(it))
        else {
            return Some(pointer);
        };
        let (&(member, ty), base) = (self.member_path(closure, "this")?.first()?, self.referent(pointer));
        Some(self.push(ExprKind::Member { base, member }, ty, tokens))
    }

    pub(super) fn this_object(&mut self, tokens: Tokens) -> Option<ExprId> {
        self.this_pointer(tokens).map(|pointer| self.referent(pointer))
    }

    fn cpp_name(&mut self, name: Node) -> ExprId {
        let tokens = name.tokens();
        let Some(scope) = self.qualifier(name) else { return self.failed(tokens) };
        let found = self.find_segment(scope, last_segment(name), Wanted::Any);
        let class = scope.and_then(|scope| self.cpp.scopes[scope].class);
        match (found.first(), self.text(tokens.first)) {
            (Some(&(scope, Entity::Field)), _) => {
                let is_captured = self.cpp.scopes[scope].class.is_some_and(|class| self.is_closure(class));
                match if is_captured { self.receiver(tokens) } else { self.this_pointer(tokens) } {
                    Some(pointer) => {
                        let object = self.referent(pointer);
                        self.data_member(object, scope, name, tokens)
                    }
                    None => self.refuse(tokens, "a data member without its object"),
                }
            }
            (Some(_), "this") => {
                self.this_pointer(tokens).unwrap_or_else(|| self.refuse(tokens, "`this` here"))
            }
            (None, "nullptr") => {
                let ty = self.pointer(Qualified::plain(Types::VOID));
                self.push(ExprKind::Integer(0), ty, tokens)
            }
            (None, "true" | "false" | "__func__" | "__FUNCTION__") => self.name(tokens.first),
            _ => (class.filter(|_| found.is_empty()))
                .and_then(|ty| self.library_constant(ty, &self.spelled(bare_name(name).tokens()), tokens))
                .unwrap_or_else(|| self.found_value(&found, name, tokens)),
        }
    }

    /// What the name of `var` stands for.
    pub(super) fn variable_value(&mut self, var: VarId, tokens: Tokens) -> ExprId {
        let value = self.push(ExprKind::Var(var), self.program[var].ty, tokens);
        if self.program.cpp.references.contains(&var) { self.referent(value) } else { value }
    }

    fn found_value(&mut self, found: &[Found], name: Node, tokens: Tokens) -> ExprId {
        match self.meaning(found, name) {
            Some(Binding::Var(var)) if self.is_uncaptured(var) => {
                self.refuse(tokens, "a lambda that both captures and declares one name")
            }
            Some(Binding::Var(var)) => self.variable_value(var, tokens),
            Some(Binding::Constant(value, ty)) => self.push(ExprKind::Integer(value), ty, tokens),
            Some(_) => {
                self.invalid(Vec::new(), tokens, format!("`{}` is not a value", self.spelled(name.tokens())))
            }
            None => self.failed(tokens),
        }
    }

    /// The object of `a.b` or `a->b`.
    pub(super) fn member_base(&mut self, node: Node) -> ExprId {
        let mut base = self.expression(node.child(0));
        if self.text(node.child(0).tokens().last.next()) != "->" {
            return if self.record_of(self.ty(base)).is_some() { self.as_place(base) } else { base };
        }
        base = self.overloaded("->", &[Operand::Value(base)], node.child(0).tokens()).unwrap_or(base);
        let pointer = self.decay(base);
        match self.program.types.pointee(self.ty(pointer)) {
            Some(_) => self.referent(pointer),
            None => self.invalid(
                vec![pointer],
                node.tokens(),
                format!("a `{}` is no pointer", self.type_name(pointer)),
            ),
        }
    }

    pub(super) fn find_member(&mut self, object: ExprId, name: Node) -> Vec<Found> {
        let Some(scope) = self.cpp.classes.get(&self.ty(object)).map(|class| class.scope) else {
            return Vec::new();
        };
        let scope = self.qualifier(name).flatten().unwrap_or(scope);
        self.find_segment(Some(scope), last_segment(name), Wanted::Any)
    }

    pub(super) fn found_member(
        &mut self,
        object: ExprId,
        found: &[Found],
        name: Node,
        tokens: Tokens,
    ) -> ExprId {
        let spelled = self.spelled(bare_name(name).tokens());
        // A member may have the name of its class.
        match found.iter().find(|it| matches!(it.1, Entity::Field)).or(found.first()) {
            Some(&(scope, Entity::Field)) => self.data_member(object, scope, name, tokens),
            // The object of a static member is evaluated all the same.
            Some(_) if self.duplicate(object).is_none() => {
                let member = self.found_value(found, name, tokens);
                self.push(ExprKind::Comma(object, member), self.ty(member), tokens)
            }
            Some(_) => self.found_value(found, name, tokens),
            None if matches!(self.type_of(object), Type::Vector(..)) && self.cpp.own_header.is_present() => {
                match spelled.as_str() {
                    // The array of lanes is only ever indexed, which the vector can be too.
                    "s" if self.text(tokens.last.next()) == "[" => object,
                    _ => self.invalid(
                        vec![object],
                        tokens,
                        format!("in C++ a vector has no `.{spelled}`: take its lanes with `[]` or `pick`"),
                    ),
                }
            }
            None => self
                .library_constant(self.ty(object), &spelled, tokens)
                .unwrap_or_else(|| self.member_of(object, tokens)),
        }
    }
}
