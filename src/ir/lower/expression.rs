//! Expressions.

use super::*;
use crate::limits::deep;
use crate::sema::{BinaryOp, ExprKind, Types, UnaryOp};

impl Lowering<'_, '_> {
    pub(super) fn value(&mut self, expr: ExprId) -> Value {
        let outer = std::mem::replace(&mut self.code.site, Site::Expr(expr));
        let value = deep(|| self.evaluate(expr));
        if let (Value::Lanes(words), [_, ..]) = (&value, self.shared.watches) {
            self.design
                .types
                .lanes(self.design[expr].ty)
                .into_iter()
                .for_each(|it| self.watch(expr, words, it.0));
        }
        self.code.site = outer;
        value
    }

    pub(super) fn lanes(&mut self, expr: ExprId) -> Vec<Reg> {
        self.value(expr).into_lanes()
    }

    pub(super) fn scalar(&mut self, expr: ExprId) -> Reg {
        self.lanes(expr)[0]
    }

    /// The element type of an expression.
    pub(super) fn element(&self, expr: ExprId) -> Scalar {
        self.shape(self.design[expr].ty).0
    }

    fn evaluate(&mut self, expr: ExprId) -> Value {
        let design = self.design;
        let ty = design[expr].ty;
        if let Some(words) = self.exact_operation(expr) {
            return Value::Lanes(words);
        }
        let word = match design[expr].kind {
            ExprKind::Var(_) | ExprKind::Decay(_) | ExprKind::AddressOf(_) | ExprKind::Offset { .. }
                if self.shared.is_channel(ty) =>
            {
                self.channel(expr)
            }
            // A pointer to a stream is its number, and is loaded as any other.
            ExprKind::Index { .. } | ExprKind::Deref(_) | ExprKind::Member { .. }
                if self.shared.is_channel(ty) && design.types.pointee(ty).is_none() =>
            {
                self.channel(expr)
            }
            ExprKind::Integer(value) => self.code.constant(value as u64),
            ExprKind::Float(value) => self.number(value, self.element(expr)),
            ExprKind::String(ref bytes) => return Value::Memory(self.literal([bytes, &[0][..]].concat())),
            ExprKind::Var(_)
            | ExprKind::Deref(_)
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Bits { .. }
            | ExprKind::Swizzle { .. } => {
                return design.as_var(expr).and_then(|var| self.static_constant(var)).unwrap_or_else(|| {
                    let place = self.place(expr);
                    self.read(&place, ty)
                });
            }
            ExprKind::Decay(_) | ExprKind::AddressOf(_) | ExprKind::Offset { .. } => {
                let address = self.target_of(expr);
                self.pointer(address)
            }
            ExprKind::Distance(left, right) => {
                let operands = [self.scalar(left), self.scalar(right)];
                let bytes = self.code.compute(Op::Sub64, &operands);
                self.code.with_constant(Op::DivSigned, bytes, self.pointee_size(left) as u64)
            }
            ExprKind::Unary(op, operand) => return self.unary(op, operand),
            ExprKind::Binary(op, ..) if op.is_logical() && ty == Types::INT => self.logical(expr),
            ExprKind::Binary(op, left, right) => return self.binary(op, left, right),
            ExprKind::Assign { target, value } => {
                let value = self.value(value);
                let place = self.place(target);
                return self.assign(target, &place, value);
            }
            ExprKind::Update { op, target, value, through } => {
                let operand = self.lanes(value);
                return self.update(op, target, &operand, through, false);
            }
            ExprKind::Step { target, up, postfix } => {
                let (scalar, lanes) = self.shape(ty);
                let one = vec![self.number(1.0, scalar); lanes.into()];
                let through = if scalar == Scalar::Bool { Types::INT } else { ty };
                return self.update(
                    if up { BinaryOp::Add } else { BinaryOp::Subtract },
                    target,
                    &one,
                    through,
                    postfix,
                );
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                return self.conditional(condition, then, otherwise);
            }
            ExprKind::Comma(first, second) => {
                self.value(first);
                return self.value(second);
            }
            ExprKind::Convert { operand, .. } => return self.conversion(expr, operand),
            ExprKind::Vector(ref parts) => {
                return Value::Lanes(parts.iter().flat_map(|&part| self.lanes(part)).collect());
            }
            ExprKind::Aggregate(_) => {
                let place = Lvalue::Memory(self.temporary(design.types.size(ty)));
                self.initialize(&place, expr);
                return self.read(&place, ty);
            }
            ExprKind::Call { function, ref arguments } => return self.call(function, arguments),
            ExprKind::Builtin { builtin, ref arguments } => {
                let result = self.builtin(expr, builtin, arguments);
                return self.mark_approximation(expr, result);
            }
            ExprKind::Invalid(_) => unreachable!("a program with errors is not lowered"),
        };
        word.into()
    }

    /// Writes `value`, and gives what the place then holds.
    pub(super) fn assign(&mut self, target: ExprId, place: &Lvalue, value: Value) -> Value {
        let outer = std::mem::replace(&mut self.code.site, Site::Expr(target));
        self.write(place, value.clone(), self.design[target].ty);
        self.code.site = outer;
        match place {
            Lvalue::Registers(registers) => Value::Lanes(registers.clone()),
            Lvalue::Field(field) => Value::Lanes(self.cut_to_field(field, value.into_lanes())),
            _ => value,
        }
    }

    fn update(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        operand: &[Reg],
        through: TypeId,
        gives_old: bool,
    ) -> Value {
        let ty = self.design[target].ty;
        self.code.site = Site::Expr(target);
        let place = self.place(target);
        let mut old = self.read(&place, ty).into_lanes();
        let (own, wide) = (self.shape(ty).0, self.shape(through).0);
        let new = old.iter().zip(operand).map(|(&old, &operand)| {
            if self.design.types.pointee(ty).is_some() {
                let size = self.pointee_size(target);
                let address = self.scaled(
                    Address::at(old),
                    operand,
                    if op == BinaryOp::Add { size } else { size.wrapping_neg() },
                );
                return self.pointer(address);
            }
            self.watch_update(target, op, [(old, own), (operand, wide)]);
            let old = self.convert(old, own, wide);
            let result = self.arithmetic(op, wide, old, operand);
            self.convert(result, wide, own)
        });
        let new = Value::Lanes(new.collect());
        if gives_old {
            old.iter_mut().for_each(|word| *word = self.code.snapshot(*word));
        }
        let stored = self.assign(target, &place, new);
        if gives_old { Value::Lanes(old) } else { stored }
    }

    fn unary(&mut self, op: UnaryOp, operand: ExprId) -> Value {
        let (words, scalar) = (self.lanes(operand), self.element(operand));
        let is_vector = words.len() > 1;
        let lane = |word| match op {
            UnaryOp::Plus => word,
            UnaryOp::Negate => self.negate(word, scalar),
            UnaryOp::Complement => self.code.with_constant(Op::Xor, word, scalar.wrap(-1) as u64),
            UnaryOp::Not => {
                let word = self.nonzero(word, scalar);
                let truth = self.code.not(word);
                if is_vector { self.mask(truth) } else { truth }
            }
        };
        Value::Lanes(words.into_iter().map(lane).collect())
    }

    fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Value {
        let (first, second, scalar) = (self.lanes(left), self.lanes(right), self.element(left));
        let is_vector = first.len() > 1;
        let lane = |(a, b)| {
            let truth = if op.is_comparison() {
                self.probe_comparison(scalar, a, b);
                self.compare(op, scalar, a, b)
            } else if op.is_logical() {
                let truths = [a, b].map(|word| self.truth(word, scalar));
                self.code.compute(if op == BinaryOp::And { Op::And } else { Op::Or }, &truths)
            } else {
                return self.arithmetic(op, scalar, a, b);
            };
            if is_vector { self.mask(truth) } else { truth }
        };
        Value::Lanes(first.into_iter().zip(second).map(lane).collect())
    }

    pub(super) fn probe_comparison(&mut self, scalar: Scalar, a: Reg, b: Reg) {
        if self.shared.probes.comparisons
            && (self.code.value_of(a).is_none() || self.code.value_of(b).is_none())
            && !(self.code.value_of(b).is_some() && self.tests_counter_from_constant())
        {
            let (site, all) = (self.code.site, &mut self.shared.module.comparisons);
            let position = *self.shared.comparisons.entry(site).or_insert_with(|| {
                all.push((site, scalar));
                all.len() - 1
            });
            self.code.emit(Op::ProbeComparison, Reg::ZERO, &[a, b], [position as i32, 0, 0]);
        }
    }

    /// Whether the present site is the `i < ...` of `for (int i = CONSTANT; ...`, which no input turns.
    fn tests_counter_from_constant(&self) -> bool {
        let design = self.design;
        let Site::Expr(test) = self.code.site else { return false };
        let crate::sema::Parent::Stmt(stmt) = design[test].parent else { return false };
        let counter = design[test].kind.operands().next().and_then(|left| design.as_var(left));
        let head = design.as_loop(stmt).and_then(|parts| parts.init);
        counter.zip(head).is_some_and(|(counter, head)| {
            design[head].tokens.contains(design[counter].name_token)
                && design[counter].init.is_some_and(|start| design.constant_integer(start).is_some())
        })
    }

    /// Whether a `bool` that `conversion` spreads over a vector is -1 for true. Casts and assignments
    /// make it so. In a vector literal or as an operand it is 1.
    fn spreads_mask(&self, conversion: ExprId, operand: ExprId) -> bool {
        let design = self.design;
        if let ExprKind::Convert { is_cast: true, .. } = design[conversion].kind {
            // A literal ends with its own parenthesis.
            return design[conversion].tokens.last == design[operand].outer_tokens().last;
        }
        design.parent_expr(conversion).is_none_or(|parent| {
            use ExprKind::{Binary, Builtin, Conditional, Update};
            !matches!(
                design[parent].kind,
                Binary(..)
                    | Update { .. }
                    | Conditional { .. }
                    | Builtin { builtin: crate::sema::Builtin::Math(_), .. }
            )
        })
    }

    fn conversion(&mut self, expr: ExprId, operand: ExprId) -> Value {
        let ty = self.design[expr].ty;
        let (from, (to, lanes)) = (self.element(operand), self.shape(ty));
        let words = match self.value(operand) {
            _ if ty == Types::VOID => return Value::Lanes(Vec::new()),
            Value::Lanes(words) => words,
            aggregate => return aggregate,
        };
        let is_mask = from == Scalar::Bool && lanes > 1 && self.spreads_mask(expr, operand);
        let lane = |word| {
            let (word, from) = if is_mask { (self.mask(word), Scalar::Long) } else { (word, from) };
            self.convert(word, from, to)
        };
        let converted: Vec<_> = words.into_iter().map(lane).collect();
        Value::Lanes(converted.into_iter().cycle().take(lanes.into()).collect())
    }
}

impl Value {
    pub(super) fn into_lanes(self) -> Vec<Reg> {
        match self {
            Value::Lanes(words) => words,
            Value::Memory(_) => unreachable!("the types rule out an aggregate here"),
        }
    }
}

impl From<Reg> for Value {
    fn from(word: Reg) -> Self {
        Value::Lanes(vec![word])
    }
}
