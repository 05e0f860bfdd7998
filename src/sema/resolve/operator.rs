//! Unary, binary, conditional and assignment operators.

use super::Resolver;
use crate::preprocess::{TokenId, Tokens};
use crate::sema::*;
use crate::syntax::Node;

impl Resolver {
    pub(super) fn prefix(&mut self, node: Node) -> ExprId {
        let tokens = node.tokens();
        match self.text(tokens.first) {
            "++" | "--" => self.step(node, tokens.first, false),
            "&" => self.address_of(node),
            "*" => {
                let pointer = self.value(node.child(0));
                self.dereference_of(pointer, tokens)
            }
            spelled => {
                let (op, operand) = (UnaryOp::spelled(spelled), self.value(node.child(0)));
                self.unary_of(op, operand, tokens)
            }
        }
    }

    pub(super) fn unary_of(&mut self, op: UnaryOp, mut operand: ExprId, tokens: Tokens) -> ExprId {
        let ty = match (op, self.program.types.lanes(self.ty(operand))) {
            _ if self.ty(operand) == Types::UNKNOWN => Types::UNKNOWN,
            (UnaryOp::Not, Some(numeric)) => self.truth_type(numeric),
            (UnaryOp::Not, None) if self.is_testable(operand) => Types::INT,
            (_, Some((scalar, lanes))) if op != UnaryOp::Complement || !scalar.is_float() => {
                operand = self.convert_to_numeric(
                    operand,
                    if lanes == 1 { scalar.promoted() } else { scalar },
                    lanes,
                );
                self.ty(operand)
            }
            _ => return self.bad_operands(tokens.first, vec![operand], tokens),
        };
        self.push(ExprKind::Unary(op, operand), ty, tokens)
    }

    fn bad_operands(&mut self, operator: TokenId, operands: Vec<ExprId>, tokens: Tokens) -> ExprId {
        let types: Vec<_> =
            operands.iter().map(|&operand| format!("`{}`", self.type_name(operand))).collect();
        self.invalid(
            operands,
            tokens,
            format!("`{}` does not apply to {}", self.text(operator), types.join(" and ")),
        )
    }

    pub(super) fn step(&mut self, node: Node, operator: TokenId, postfix: bool) -> ExprId {
        let target = self.assignable(node.child(0));
        self.step_of(target, operator, postfix, node.tokens())
    }

    pub(super) fn step_of(
        &mut self,
        target: ExprId,
        operator: TokenId,
        postfix: bool,
        tokens: Tokens,
    ) -> ExprId {
        if !matches!(
            self.type_of(target),
            Type::Unknown | Type::Scalar(_) | Type::Vector(..) | Type::Pointer { .. }
        ) {
            return self.bad_operands(operator, vec![target], tokens);
        }
        self.push(
            ExprKind::Step { target, up: self.text(operator) == "++", postfix },
            self.ty(target),
            tokens,
        )
    }

    pub(super) fn binary(&mut self, node: Node) -> ExprId {
        let (tokens, operator) = (node.tokens(), node.child(0).tokens().last.next());
        let op = BinaryOp::spelled(self.text(operator)).expect("the grammar allows no other operator");
        let (left, right) = (self.value(node.child(0)), self.value(node.child(1)));
        self.binary_of(op, operator, left, right, tokens)
    }

    /// `operator` is the token that an error names.
    pub(super) fn binary_of(
        &mut self,
        op: BinaryOp,
        operator: TokenId,
        left: ExprId,
        right: ExprId,
        tokens: Tokens,
    ) -> ExprId {
        let is_integer = |expr| self.program.types.is_integer(self.ty(expr));
        let (kind, ty) = match (op, self.type_of(left), self.type_of(right)) {
            (_, Type::Unknown, _) | (_, _, Type::Unknown) => {
                (ExprKind::Binary(op, left, right), Types::UNKNOWN)
            }
            _ if op.is_logical() && self.is_testable(left) && self.is_testable(right) => {
                (ExprKind::Binary(op, left, right), Types::INT)
            }
            (BinaryOp::Add | BinaryOp::Subtract, Type::Pointer { .. }, _) if is_integer(right) => (
                ExprKind::Offset { pointer: left, index: right, backwards: op == BinaryOp::Subtract },
                self.ty(left),
            ),
            (BinaryOp::Add, _, Type::Pointer { .. }) if is_integer(left) => {
                (ExprKind::Offset { pointer: right, index: left, backwards: false }, self.ty(right))
            }
            (BinaryOp::Subtract, Type::Pointer { .. }, Type::Pointer { .. }) => {
                (ExprKind::Distance(left, right), Types::LONG)
            }
            (_, Type::Pointer { .. }, _) if op.is_comparison() => {
                (ExprKind::Binary(op, left, self.convert(right, self.ty(left))), Types::INT)
            }
            (_, _, Type::Pointer { .. }) if op.is_comparison() => {
                (ExprKind::Binary(op, self.convert(left, self.ty(right)), right), Types::INT)
            }
            _ => {
                let Some((numeric, right)) = self.arithmetic(op, left, right) else {
                    return self.bad_operands(operator, vec![left, right], tokens);
                };
                let left = self.convert_to_numeric(left, numeric.0, numeric.1);
                let ty = if op.is_comparison() || op.is_logical() {
                    self.truth_type(numeric)
                } else {
                    self.ty(left)
                };
                (ExprKind::Binary(op, left, right), ty)
            }
        };
        self.push(kind, ty, tokens)
    }

    /// The type in which `op` computes, and the right operand made fit for it.
    fn arithmetic(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<((Scalar, u8), ExprId)> {
        use BinaryOp::{BitAnd, BitOr, BitXor, Remainder};
        let (shifted, count) =
            (self.program.types.lanes(self.ty(left))?, self.program.types.lanes(self.ty(right))?);
        let needs_integers = op.is_shift() || matches!(op, Remainder | BitAnd | BitOr | BitXor);
        if needs_integers && (shifted.0.is_float() || count.0.is_float()) {
            return None;
        }
        Some(match (shifted, count) {
            ((scalar, 1), (count, 1)) if op.is_shift() => {
                ((scalar.promoted(), 1), self.convert_to_numeric(right, count.promoted(), 1))
            }
            (_, (_, lanes)) if op.is_shift() && lanes == shifted.1 && count != shifted => (
                shifted,
                self.implicit(ExprKind::Convert { operand: right, is_cast: false }, self.ty(left), right),
            ),
            _ => {
                let (scalar, lanes) = self.common_type(left, right)?;
                ((scalar, lanes), self.convert_to_numeric(right, scalar, lanes))
            }
        })
    }

    pub(super) fn assignment(&mut self, node: Node) -> ExprId {
        let (tokens, operator) = (node.tokens(), node.child(0).tokens().last.next());
        let op = self.text(operator).strip_suffix('=').and_then(BinaryOp::spelled);
        let (target, value) = (self.assignable(node.child(0)), self.value(node.child(1)));
        self.assignment_of(op, operator, target, value, tokens)
    }

    pub(super) fn assignment_of(
        &mut self,
        op: Option<BinaryOp>,
        operator: TokenId,
        target: ExprId,
        value: ExprId,
        tokens: Tokens,
    ) -> ExprId {
        let ty = self.ty(target);
        let Some(op) = op else {
            let value = self.convert(value, ty);
            return self.push(ExprKind::Assign { target, value }, ty, tokens);
        };
        let moves_pointer =
            matches!((op, self.type_of(target)), (BinaryOp::Add | BinaryOp::Subtract, Type::Pointer { .. }))
                && self.program.types.is_integer(self.ty(value));
        let kind = if moves_pointer || ty == Types::UNKNOWN || self.ty(value) == Types::UNKNOWN {
            ExprKind::Update { op, target, value, through: ty }
        } else {
            let own_lanes = self.program.types.lanes(ty).map(|(_, lanes)| lanes);
            match self.arithmetic(op, target, value).filter(|((_, lanes), _)| Some(*lanes) == own_lanes) {
                Some(((scalar, lanes), value)) => {
                    ExprKind::Update { op, target, value, through: self.program.types.numeric(scalar, lanes) }
                }
                None => return self.bad_operands(operator, vec![target, value], tokens),
            }
        };
        self.push(kind, ty, tokens)
    }

    pub(super) fn conditional(&mut self, node: Node) -> ExprId {
        let operands: Vec<_> = node.children().map(|operand| self.value(operand)).collect();
        self.conditional_of(operands, node.child(0).tokens().last.next(), node.tokens())
    }

    pub(super) fn conditional_of(
        &mut self,
        operands: Vec<ExprId>,
        operator: TokenId,
        tokens: Tokens,
    ) -> ExprId {
        let [condition, then, otherwise] = operands[..] else {
            return self.invalid(operands, tokens, "`?:` needs a value between `?` and `:`");
        };
        let common = self.common_type(then, otherwise);
        let ty = match (self.type_of(condition), self.type_of(then), self.type_of(otherwise), common) {
            _ if operands.iter().any(|&operand| self.ty(operand) == Types::UNKNOWN) => Some(Types::UNKNOWN),
            // Under a vector condition two scalars of one type are not promoted.
            (Type::Vector(_, lanes), Type::Scalar(a), Type::Scalar(b), _) if a == b => {
                Some(self.program.types.numeric(a, lanes))
            }
            (Type::Vector(_, lanes), .., Some((scalar, own))) if own == 1 || own == lanes => {
                Some(self.program.types.numeric(scalar, lanes))
            }
            _ if !self.is_testable(condition) => None,
            (.., Some((scalar, lanes))) => Some(self.program.types.numeric(scalar, lanes)),
            (_, Type::Pointer { .. } | Type::Void, ..) => Some(self.ty(then)),
            (_, _, Type::Pointer { .. } | Type::Void, _) => Some(self.ty(otherwise)),
            (_, a, b, _) => (a == b).then_some(self.ty(then)),
        };
        let Some(ty) = ty else {
            return self.bad_operands(operator, operands, tokens);
        };
        let (then, otherwise) = (self.convert(then, ty), self.convert(otherwise, ty));
        self.push(ExprKind::Conditional { condition, then, otherwise }, ty, tokens)
    }
}
