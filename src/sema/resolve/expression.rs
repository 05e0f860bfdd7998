//! The dispatch over expressions, and those that are names, literals and casts.

use super::{Binding, Resolver};
use crate::limits::deep;
use crate::preprocess::literal::{self, Number};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

impl Resolver {
    /// An expression whose value is used, so that an array decays to a pointer.
    pub(super) fn value(&mut self, node: Node) -> ExprId {
        let expr = self.expression(node);
        self.decay(expr)
    }

    pub(super) fn converted(&mut self, node: Node, to: TypeId) -> ExprId {
        let value = self.value(node);
        self.convert(value, to)
    }

    pub(super) fn expression(&mut self, node: Node) -> ExprId {
        let tokens = node.tokens();
        if self.is_cpp()
            && let Some(expr) = deep(|| self.cpp_expression(node))
        {
            return expr;
        }
        deep(|| match node.kind() {
            Kind::Identifier => self.name(tokens.first),
            Kind::Number => self.number(tokens.first),
            Kind::Character => {
                let value = literal::character_value(self.text(tokens.first));
                self.push(ExprKind::Integer(value.into()), Types::INT, tokens)
            }
            Kind::String => {
                let bytes = tokens.iter().flat_map(|token| literal::unquote(self.text(token))).collect();
                self.string(bytes, tokens)
            }
            Kind::Parenthesized => self.parenthesized(node),
            Kind::Comma => {
                let (first, second) = (self.value(node.child(0)), self.value(node.child(1)));
                self.push(ExprKind::Comma(first, second), self.ty(second), tokens)
            }
            Kind::Binary => self.binary(node),
            Kind::Assignment => self.assignment(node),
            Kind::Conditional => self.conditional(node),
            Kind::Prefix => self.prefix(node),
            Kind::Postfix => self.step(node, tokens.last, true),
            Kind::Cast => self.cast(node),
            Kind::Sizeof => self.size_query(node),
            Kind::Subscript => self.subscript(node),
            Kind::Member => self.member(node),
            Kind::Call => self.call(node),
            Kind::CompoundLiteral => {
                let ty = self.type_descriptor(node.child(0));
                let literal = self.initializer(node.child(1), ty);
                self.retokened(literal, tokens)
            }
            _ => self.invalid(Vec::new(), tokens, "statement expressions are not supported"),
        })
    }

    /// Widens an expression to `tokens`, through a conversion that changes nothing if need be.
    fn retokened(&mut self, expr: ExprId, tokens: Tokens) -> ExprId {
        if matches!(self.program[expr].kind, ExprKind::Aggregate(_) | ExprKind::Vector(_)) {
            self.program.exprs[expr].tokens = tokens;
            return expr;
        }
        self.push(ExprKind::Convert { operand: expr, is_cast: true }, self.ty(expr), tokens)
    }

    pub(super) fn name(&mut self, token: TokenId) -> ExprId {
        let tokens = token.into();
        let (kind, ty) = match (self.names.get(self.program.unit[token].symbol), self.text(token)) {
            (Some(Binding::Var(var)), _) => (ExprKind::Var(var), self.program[var].ty),
            (Some(Binding::Enumerator(value)), _) => {
                return self.integer(value, &[Scalar::Int, Scalar::UInt, Scalar::Long], tokens);
            }
            (Some(_), name) => return self.invalid(Vec::new(), tokens, format!("`{name}` is not a value")),
            (None, truth @ ("true" | "false")) => (ExprKind::Integer((truth == "true").into()), Types::BOOL),
            (None, "__func__" | "__FUNCTION__") => {
                let name = self.function.map(|function| self.program[function].name.clone());
                return self.string(name.unwrap_or_default().into(), tokens);
            }
            (None, _) => {
                self.undeclared(token, "the name");
                (ExprKind::Invalid(Vec::new()), Types::UNKNOWN)
            }
        };
        self.push(kind, ty, tokens)
    }

    /// A constant of the first of `types` that holds it, or else a `ulong`.
    fn integer(&mut self, value: i64, types: &[Scalar], tokens: Tokens) -> ExprId {
        let scalar =
            types.iter().copied().find(|scalar| scalar.wrap(value) == value).unwrap_or(Scalar::ULong);
        let ty = self.program.types.numeric(scalar, 1);
        self.push(ExprKind::Integer(value), ty, tokens)
    }

    pub(super) fn number(&mut self, token: TokenId) -> ExprId {
        let (value, scalar) = match Number::parse(self.text(token)) {
            Some(Number::Integer { value, decimal, unsigned, long }) => {
                let types: &[Scalar] = match (unsigned, long) {
                    _ if value > i64::MAX as u64 => &[],
                    (true, true) => &[],
                    (true, false) => &[Scalar::UInt],
                    (false, true) => &[Scalar::Long],
                    (false, false) if decimal => &[Scalar::Int, Scalar::Long],
                    (false, false) => &[Scalar::Int, Scalar::UInt, Scalar::Long],
                };
                return self.integer(value as i64, types, token.into());
            }
            Some(Number::Half(value)) => (half::f16::from_f64(value).into(), Scalar::Half),
            Some(Number::Float(value)) => (value.into(), Scalar::Float),
            Some(Number::Double(value)) => (value, Scalar::Double),
            None => {
                return self.invalid(
                    Vec::new(),
                    token.into(),
                    format!("`{}` is not a number", self.text(token)),
                );
            }
        };
        let ty = self.program.types.numeric(scalar, 1);
        self.push(ExprKind::Float(value), ty, token.into())
    }

    fn string(&mut self, bytes: Vec<u8>, tokens: Tokens) -> ExprId {
        let element = self.program.types.numeric(Scalar::Char, 1);
        let ty = self.program.types.intern(Type::Array { element, length: Some(bytes.len() as u64 + 1) });
        self.push(ExprKind::String(bytes), ty, tokens)
    }

    fn parenthesized(&mut self, node: Node) -> ExprId {
        if let Some((_, first, ty)) = self.vector_literals.pop_if(|literal| literal.0 == node.tokens()) {
            let (mut rest, mut parts) = (node.child(0), Vec::new());
            while rest.kind() == Kind::Comma {
                parts.push(self.value(rest.child(0)));
                rest = rest.child(1);
            }
            parts.push(self.value(rest));
            let tokens = Tokens::new(first, node.tokens().last);
            return match parts[..] {
                [only] => self.explicit_conversion(only, ty, tokens),
                _ => self.vector(parts, ty, tokens),
            };
        }
        let inner = self.expression(node.child(0));
        self.program.exprs[inner].parentheses += 1;
        inner
    }

    pub(super) fn vector(&mut self, parts: Vec<ExprId>, ty: TypeId, tokens: Tokens) -> ExprId {
        let (scalar, lanes) = self.program.types.lanes(ty).expect("a vector type");
        let count = |&part: &ExprId| match self.program.types.lanes(self.ty(part))? {
            (element, lanes) if lanes == 1 || element == scalar => Some(lanes),
            _ => None,
        };
        let counts: Option<Vec<u8>> = parts.iter().map(count).collect();
        let Some(counts) = counts.filter(|counts| {
            counts.iter().map(|&count| usize::from(count)).sum::<usize>() == usize::from(lanes)
        }) else {
            return self.invalid(
                parts,
                tokens,
                format!("a `{scalar}{lanes}` needs {lanes} values of type `{scalar}`"),
            );
        };
        let parts =
            parts.into_iter().zip(counts).map(|(part, lanes)| self.convert_to_numeric(part, scalar, lanes));
        let parts = parts.collect();
        self.push(ExprKind::Vector(parts), ty, tokens)
    }

    fn cast(&mut self, node: Node) -> ExprId {
        let (ty, operand) = (self.type_descriptor(node.child(0)), node.child(1));
        // In `(float4)(a, b, c, d).x` the literal binds first, though the grammar reads a cast of `(...).x`.
        let is_postfix = |node: &Node| matches!(node.kind(), Kind::Member | Kind::Subscript);
        let primary =
            std::iter::successors(Some(operand), |node| is_postfix(node).then(|| node.child(0))).last();
        let list = primary.filter(|primary| primary.kind() == Kind::Parenthesized);
        if let (Type::Vector(..), Some(list)) = (self.program.types[ty], list) {
            self.vector_literals.push((list.tokens(), node.tokens().first, ty));
            return self.expression(operand);
        }
        let operand = self.value(operand);
        self.explicit_conversion(operand, ty, node.tokens())
    }

    fn size_query(&mut self, node: Node) -> ExprId {
        let (ty, alignment) = match node.field(Field::Value) {
            Some(value) => {
                let operand = self.expression(value);
                (self.ty(operand), None)
            }
            None => {
                let named = self.qualified_type_descriptor(node.child(0));
                (named.ty, named.alignment)
            }
        };
        self.require_known_layout(ty, node.tokens());
        let types = &self.program.types;
        if types[types.dimensions(ty).0] == Type::Unknown {
            return self.push(ExprKind::Invalid(Vec::new()), Types::UNKNOWN, node.tokens());
        }
        let (value, result) = match self.text(node.tokens().first) {
            "sizeof" => (types.size(ty), Types::ULONG),
            "vec_step" => {
                (types.lanes(ty).map_or(1, |(_, lanes)| lanes.next_power_of_two().into()), Types::INT)
            }
            _ => (alignment.unwrap_or(types.alignment(ty)), Types::ULONG),
        };
        self.push(ExprKind::Integer(value as i64), result, node.tokens())
    }
}
