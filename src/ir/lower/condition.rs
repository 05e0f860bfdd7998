//! Conditions, and the expressions that choose. A choice between cheap values becomes a select,
//! because the host mispredicts jumps on random data.

use super::*;
use crate::limits::deep;
use crate::sema::{BinaryOp, ExprKind, Types, UnaryOp};

/// Nodes in an expression that may be evaluated without need.
const CHEAP: usize = 5;

impl Lowering<'_, '_> {
    /// Jumps to `label` if the truth of `condition` is `wanted`, and else goes on.
    pub(super) fn branch(&mut self, condition: ExprId, wanted: bool, label: Label) {
        deep(|| match self.design[condition].kind {
            // `!` tests all the bits of a wide `ap_int`, and a condition only the low 64.
            ExprKind::Unary(UnaryOp::Not, operand) if !self.scalar_type(operand).is_wide() => {
                self.branch(operand, !wanted, label)
            }
            ExprKind::Binary(op, left, right) if op.is_logical() => {
                let (decisive, skip) = (op == BinaryOp::Or, self.code.label());
                self.branch(left, decisive, if decisive == wanted { label } else { skip });
                if self.code.is_reachable() {
                    self.cover(Site::Expr(right));
                    self.branch(right, wanted, label);
                }
                self.code.place(skip);
            }
            _ => {
                let word = self.test(condition);
                self.code.jump_if(word, wanted, label);
            }
        })
    }

    /// A register that is non-zero exactly when `condition` holds.
    pub(super) fn test(&mut self, condition: ExprId) -> Reg {
        let (words, scalar) = (self.lanes(condition), self.scalar_type(condition));
        if scalar.is_plain() {
            self.nonzero(words[0], scalar)
        } else {
            self.converted((words, scalar), Scalar::Bool)[0]
        }
    }

    /// A scalar `&&` or `||` as 0 or 1.
    pub(super) fn logical(&mut self, expr: ExprId) -> Reg {
        let ExprKind::Binary(op, left, right) = self.design[expr].kind else {
            unreachable!("called for these alone")
        };
        let first = self.test(left);
        let first = self.truth(first, Scalar::ULong);
        let (decisive, end) = (op == BinaryOp::Or, self.code.label());
        let known = self.code.value_of(first);
        if known == Some(decisive.into()) {
            return first;
        }
        let result = (known.is_none() && !self.is_cheap(right)).then(|| {
            let result = self.new_variable(first);
            self.code.jump_if(first, decisive, end);
            result
        });
        self.cover(Site::Expr(right));
        let second = self.test(right);
        let second = self.truth(second, Scalar::ULong);
        let Some(result) = result else {
            return self.code.compute(if decisive { Op::Or } else { Op::And }, &[first, second]);
        };
        self.code.assign(&[result], &[second]);
        self.code.place(end);
        result
    }

    /// Whether evaluating `expr` when the source does not would cost little and show nowhere.
    pub(super) fn is_cheap(&self, expr: ExprId) -> bool {
        let design = self.design;
        let is_free = |(count, expr): (usize, ExprId)| {
            count < CHEAP
                && self.lane_count(design[expr].ty) == 1
                && match design[expr].kind {
                    ExprKind::Var(var) => matches!(self.places.get(&var), Some(Lvalue::Registers(_))),
                    ExprKind::Binary(op, ..) => !matches!(op, BinaryOp::Divide | BinaryOp::Remainder),
                    ExprKind::Integer(_)
                    | ExprKind::Float(_)
                    | ExprKind::Unary(..)
                    | ExprKind::Convert { .. } => true,
                    _ => false,
                }
        };
        let Probes { coverage, overflows, shown_overflows, .. } = self.shared.probes;
        !(coverage || overflows || shown_overflows) && design.subexprs(expr).enumerate().all(is_free)
    }

    pub(super) fn conditional(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Value {
        let ty = self.design[then].ty;
        if matches!(self.design.types[self.design[condition].ty], Type::Vector(..)) {
            let (masks, scalar) = (self.lanes(condition), self.element(condition));
            let choices = self.lanes(then).into_iter().zip(self.lanes(otherwise));
            let lane = |(mask, (a, b))| {
                let holds = self.top_bit(mask, scalar);
                self.code.compute(Op::Select, &[holds, a, b])
            };
            return Value::Lanes(masks.into_iter().zip(choices).map(lane).collect());
        }
        if let Some(word) = self.minimum_or_maximum(condition, then, otherwise) {
            return word.into();
        }
        if self.is_cheap(then) && self.is_cheap(otherwise) {
            let operands = [self.test(condition), self.scalar(then), self.scalar(otherwise)];
            return self.code.compute(Op::Select, &operands).into();
        }
        let (second, end) = (self.code.label(), self.code.label());
        self.branch(condition, false, second);
        if !self.code.is_reachable() || !self.code.is_targeted(second) {
            let taken = if self.code.is_reachable() { then } else { otherwise };
            self.code.place(second);
            self.cover(Site::Expr(taken));
            return self.value(taken);
        }
        let result = self.result_place(ty);
        for (arm, next) in [(then, second), (otherwise, end)] {
            self.cover(Site::Expr(arm));
            let value = self.value(arm);
            self.write(&result, value, ty);
            self.code.jump(end);
            self.code.place(next);
        }
        self.read(&result, ty)
    }

    /// Room for a value that several paths write.
    pub(super) fn result_place(&mut self, ty: TypeId) -> Lvalue {
        if self.is_aggregate(ty) {
            return Lvalue::Memory(self.temporary(self.design.types.size(ty)));
        }
        Lvalue::Registers((0..self.lane_count(ty)).map(|_| self.code.register(Role::Variable)).collect())
    }

    /// `a < b ? a : b` and its kin, as `MIN` macros write them, with each operand evaluated once.
    fn minimum_or_maximum(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Option<Reg> {
        let design = self.design;
        let ExprKind::Binary(op, left, right) = design[condition].kind else { return None };
        let spelling = |expr: ExprId| design[expr].tokens.iter().map(|token| design.unit[token].symbol);
        let same = |a: ExprId, b: ExprId| design[a].ty == design[b].ty && spelling(a).eq(spelling(b));
        let picks_left = same(left, then) && same(right, otherwise);
        let is_plain = op.is_comparison()
            && self.scalar_type(left).is_plain()
            && design[condition].ty == Types::INT
            && self.shared.probes == Probes::default();
        let acts = |part: ExprId| match design[part].kind {
            ExprKind::Builtin { builtin, .. } => builtin.has_side_effects(),
            ref kind => matches!(kind, ExprKind::Call { .. }) || kind.target().is_some(),
        };
        if !is_plain
            || !(picks_left || (same(right, then) && same(left, otherwise)))
            || design.subexprs(condition).any(acts)
            || design.has_volatile_access(condition)
        {
            return None;
        }
        let (a, b, scalar) = (self.scalar(left), self.scalar(right), self.element(left));
        if scalar.is_float() || matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) {
            let holds = self.compare(op, scalar, a, b);
            return Some(
                self.code.compute(Op::Select, &if picks_left { [holds, a, b] } else { [holds, b, a] }),
            );
        }
        Some(self.extreme(matches!(op, BinaryOp::Less | BinaryOp::LessEqual) == picks_left, scalar, a, b))
    }
}
