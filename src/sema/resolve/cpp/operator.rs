//! Operators: the user's overloads first, then the library's, then those of C.

use super::Operand;
use super::class::Copying;
use super::lookup::Wanted;
use super::overload::{Call, Conversion, NoChoice, Standard, callables};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::*;
use crate::syntax::{Kind, Node};

impl Resolver {
    /// The call of an overloaded operator. None if the built-in one applies.
    pub(super) fn overloaded(
        &mut self,
        operator: &str,
        operands: &[Operand],
        tokens: Tokens,
    ) -> Option<ExprId> {
        let types = operands.iter().filter_map(|one| Some(self.ty(one.value()?)));
        let has_class = types.clone().any(|ty| self.record_of(ty).is_some());
        let is_special = |ty| {
            self.cpp.enums.contains_key(&ty)
                || self.is_library_number(ty)
                || self.program.types.channel_element(ty).is_some()
        };
        if !has_class && !types.clone().any(is_special) {
            return None;
        }
        let (name, first) = (format!("operator{operator}"), types.clone().next()?);
        let key = self.program.unit.symbols.find(&name)?;
        let mut candidates = callables(&self.members_named(first, &name));
        if !matches!(operator, "=" | "[]" | "()" | "->") {
            let namespace = self.innermost_namespace(self.cpp.scope);
            for scope in [self.cpp.scope, namespace] {
                let found = self.within(scope, |this| this.find(key, tokens.first, Wanted::Any));
                candidates.extend(callables(&found).into_iter().filter(|callable| callable.class.is_none()));
            }
            candidates.extend(self.associated(key, operands, tokens));
            // The header's operators are those of OpenCL C's vectors.
            let tree = self.tree();
            candidates.retain(|one| has_class || !self.is_in_own_header(tree.node(one.declaration)));
        }
        let call = Call { is_operator: true, ..Call::of(operands) };
        match self.choose(&candidates, call) {
            Ok(chosen) => {
                // For numbers there is a built-in operator that needs no conversion of this rank.
                let is_beaten =
                    !has_class && chosen.worst() > Conversion::Standard(Standard::Conversion(usize::MAX));
                let (object, operands) = call.split(chosen.signature.callable);
                (!is_beaten && !self.is_defaulted(chosen.signature.callable))
                    .then(|| self.call_chosen(chosen.signature, object, operands, tokens))
            }
            Err(NoChoice::Ambiguous) if has_class => Some(self.invalid(
                Vec::new(),
                tokens,
                format!("hlsport cannot tell which `{name}` this calls"),
            )),
            Err(_) => None,
        }
    }

    /// A class as the one built-in type that it converts to.
    pub(in crate::sema::resolve) fn as_built_in(&mut self, value: ExprId) -> ExprId {
        if let Some(&stored) = self.cpp.own_header.numbers.get(&self.ty(value)) {
            return self.convert(value, stored);
        }
        if self.record_of(self.ty(value)).is_none() {
            return value;
        }
        let functions = self.conversion_functions(value, false);
        let result = |index: usize| functions[index].returns.map(|returns| returns.ty);
        match functions.first().filter(|_| (0..functions.len()).all(|index| result(index) == result(0))) {
            Some(only) => self.call_chosen(only.clone(), Some(value), &[], self.program[value].tokens),
            None => value,
        }
    }

    /// A class is changed through a conversion function that gives a reference.
    fn updated_operand(&mut self, target: ExprId) -> ExprId {
        if self.record_of(self.ty(target)).is_some() { self.as_built_in(target) } else { target }
    }

    pub(super) fn built_in_operand(&mut self, value: ExprId) -> ExprId {
        let value = self.as_built_in(value);
        let value = self.promoted_bit_field(value);
        self.decay(value)
    }

    /// What can be tested against zero, where C++ converts to `bool`.
    pub(in crate::sema::resolve) fn as_truth(&mut self, value: ExprId) -> ExprId {
        self.record_of(self.ty(value))
            .is_some()
            .then(|| self.convert_class(value, Types::BOOL, true))
            .flatten()
            .unwrap_or(value)
    }

    /// The operator between the first two children of `node`, and its spelling.
    fn infix(&self, node: Node) -> (TokenId, String) {
        let operator = node.child(1).tokens().first.previous();
        (operator, self.text(operator).into())
    }

    pub(super) fn cpp_binary(&mut self, node: Node) -> ExprId {
        let (tokens, (operator, spelled)) = (node.tokens(), self.infix(node));
        let (left, right) = (self.expression(node.child(0)), self.operand(node.child(1)));
        if let Some(call) = self.overloaded(&spelled, &[Operand::Value(left), right], tokens) {
            return call;
        }
        let right = self.right_operand(left, right);
        let Some(op) = BinaryOp::spelled(&spelled) else {
            let concatenation = self.library_comma(left, right, tokens);
            return concatenation
                .unwrap_or_else(|| self.push(ExprKind::Comma(left, right), self.ty(right), tokens));
        };
        let is_stream = matches!(self.type_of(left), Type::Channel(_));
        let [left, right] = [left, right].map(|operand| match op.is_logical() {
            _ if is_stream => operand,
            true => {
                let truth = self.as_truth(operand);
                self.decay(truth)
            }
            false => self.built_in_operand(operand),
        });
        self.cpp_operation(op, operator, left, right, tokens)
    }

    /// `left op right`, for operands that are no classes.
    pub(super) fn cpp_operation(
        &mut self,
        op: BinaryOp,
        operator: TokenId,
        left: ExprId,
        right: ExprId,
        tokens: Tokens,
    ) -> ExprId {
        let right = self.masked_count(op, left, right);
        let result = self.library_binary(op, left, right, tokens);
        let result = result.unwrap_or_else(|| self.binary_of(op, operator, left, right, tokens));
        self.widest_of(result, &[left, if op.is_shift() { left } else { right }])
    }

    fn right_operand(&mut self, left: ExprId, right: Operand) -> ExprId {
        match right {
            Operand::Value(value) => value,
            Operand::List(_) => self.pass(right, Qualified::plain(self.ty(left))),
        }
    }

    pub(super) fn cpp_assignment(&mut self, node: Node) -> ExprId {
        let (tokens, (operator, spelled)) = (node.tokens(), self.infix(node));
        let op = spelled.strip_suffix('=').and_then(BinaryOp::spelled);
        let (target, mut operand) = (self.expression(node.child(0)), self.operand(node.child(1)));
        let ty = self.ty(target);
        let copying = self.cpp.classes.get(&ty).map(|class| class.copy_assignment).filter(|_| op.is_none());
        if let Operand::List(_) = operand {
            let is_short = node.child(1).children().count() <= 1 && copying.is_some();
            let call =
                |this: &mut Self| this.overloaded(&spelled, &[Operand::Value(target), operand], tokens);
            if let Some(call) = is_short.then(|| self.trial(call)).flatten().flatten() {
                return call;
            }
            operand = Operand::Value(self.pass(operand, Qualified::plain(ty)));
        }
        let value = self.right_operand(target, operand);
        let is_plain_copy = copying.is_some_and(|copying| copying != Copying::Written)
            && self.relation(self.ty(value), ty).is_some();
        if !is_plain_copy
            && let Some(call) = self.overloaded(&spelled, &[Operand::Value(target), operand], tokens)
        {
            return call;
        }
        if copying.is_some_and(|copying| copying != Copying::Bytes) {
            return self
                .refuse(tokens, "an implicit assignment of a class whose members have assignment operators");
        }
        // An empty base shares its byte with a member.
        if is_plain_copy && self.cpp.classes[&ty].is_empty {
            return self.push(ExprKind::Comma(value, target), ty, tokens);
        }
        if let Some(assignment) = self.assign_bit_field(target, (op, operator), value, false, tokens) {
            return assignment;
        }
        let target = if op.is_some() { self.updated_operand(target) } else { target };
        let target = self.as_place(target);
        let value = match op {
            Some(op) => {
                let value = self.built_in_operand(value);
                self.masked_count(op, target, value)
            }
            None => self.decay(value),
        };
        let own = op.and_then(|op| self.own_number_update(op, target, value, tokens));
        own.or_else(|| self.library_assignment(op, target, value, tokens)).unwrap_or_else(|| {
            let target = self.checked_target(target);
            self.assignment_of(op, operator, target, value, tokens)
        })
    }

    pub(super) fn cpp_unary(&mut self, node: Node) -> ExprId {
        let (tokens, postfix) = (node.tokens(), node.kind() == Kind::Postfix);
        let operator = if postfix { tokens.last } else { tokens.first };
        let (spelled, operand) = (self.text(operator).to_owned(), self.expression(node.child(0)));
        let mut operands = vec![Operand::Value(operand)];
        if postfix {
            operands.push(Operand::Value(self.push(ExprKind::Integer(0), Types::INT, operator.into())));
        }
        if let Some(call) = self.overloaded(&spelled, &operands, tokens) {
            return call;
        }
        match spelled.as_str() {
            "&" => {
                let place = self.as_place(operand);
                self.address_of_place(place, tokens)
            }
            "*" => {
                let pointer = self.built_in_operand(operand);
                self.dereference_of(pointer, tokens)
            }
            "++" | "--" => {
                if self.cpp.bit_field_reads.contains_key(&operand) {
                    let (op, one) = (
                        BinaryOp::spelled(&spelled[1..]),
                        self.push(ExprKind::Integer(1), Types::INT, operator.into()),
                    );
                    let step = self.assign_bit_field(operand, (op, operator), one, postfix, tokens);
                    return step.unwrap_or_else(|| self.failed(tokens));
                }
                let operand = self.updated_operand(operand);
                let place = self.as_place(operand);
                let target = self.checked_target(place);
                self.step_of(target, operator, postfix, tokens)
            }
            _ => {
                let op = UnaryOp::spelled(&spelled);
                let operand = if op == UnaryOp::Not { self.as_truth(operand) } else { operand };
                let operand = self.built_in_operand(operand);
                let result = self.library_unary(op, operand, tokens);
                let result = result.unwrap_or_else(|| self.unary_of(op, operand, tokens));
                self.widest_of(result, &[operand])
            }
        }
    }

    pub(super) fn cpp_subscript(&mut self, node: Node) -> ExprId {
        let (tokens, base, index) =
            (node.tokens(), self.expression(node.child(0)), self.expression(node.child(1)));
        if let Some(call) = self.overloaded("[]", &[base, index].map(Operand::Value), tokens) {
            return call;
        }
        let (base, index) = (self.as_built_in(base), self.as_built_in(index));
        let lane = self.lanes_of(base, &[index], tokens);
        lane.or_else(|| self.library_subscript(base, index, tokens)).unwrap_or_else(|| {
            let index = if self.is_library_number(self.ty(index)) { self.as_index(index) } else { index };
            self.subscript_of(base, index, tokens)
        })
    }

    /// An `ap_fixed` or a very wide `ap_int` as an integer that can index.
    fn as_index(&mut self, index: ExprId) -> ExprId {
        match self.type_of(index) {
            Type::Scalar(Scalar::Exact { bits: ..=64, .. }) => index,
            _ => self.convert(index, Types::LONG),
        }
    }

    /// Arms of one type keep it, where C would promote them.
    pub(super) fn cpp_conditional(&mut self, node: Node) -> ExprId {
        let tokens = node.tokens();
        let [condition, mut then, mut otherwise] = [0, 1, 2].map(|index| self.expression(node.child(index)));
        let condition = self.as_truth(condition);
        let condition = self.decay(condition);
        [then, otherwise] = [then, otherwise].map(|arm| self.decay(arm));
        let (first, second) = (self.static_type(then), self.static_type(otherwise));
        let ty = match () {
            _ if !self.is_testable(condition) || self.program.language == Language::C => None,
            _ if first == second => Some(first),
            _ if self.record_of(first).is_some()
                && self.conversion_rank(otherwise, first, true).is_some() =>
            {
                Some(first)
            }
            _ if self.record_of(second).is_some() && self.conversion_rank(then, second, true).is_some() => {
                Some(second)
            }
            _ => self.type_beside_selection([then, otherwise]),
        };
        let Some(ty) = ty else {
            let operands = vec![condition, self.as_built_in(then), self.as_built_in(otherwise)];
            let result = self.conditional_of(operands, node.child(1).tokens().first.previous(), tokens);
            return self.widest_of(result, &[then, otherwise]);
        };
        let (then, otherwise) = (self.convert(then, ty), self.convert(otherwise, ty));
        self.push(ExprKind::Conditional { condition, then, otherwise }, ty, tokens)
    }
}
