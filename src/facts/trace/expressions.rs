//! The values of expressions.

use std::sync::Arc;

use super::accesses::Location;
use super::walk::{Value, Walk};
use super::{BurstRequest, ChannelCall, Step};
use crate::facts::{Atom, Operator, Poly, Variance};
use crate::limits::deep;
use crate::sema::{
    BinaryOp, Builtin, BurstCall, ExprId, ExprKind, Intrinsic, Math, Scalar, Type, TypeId, UnaryOp,
};

impl Walk<'_> {
    pub fn value(&mut self, expr: ExprId) -> Value {
        self.visited += 1;
        let mut value = self.named(expr, false).unwrap_or_else(|| deep(|| self.evaluate(expr)));
        if matches!(value.poly.as_atom(), Some(Atom::Operation(_) | Atom::Unknown(..))) {
            value = self.named(expr, true).unwrap_or(value);
        }
        value.poly = self.bounded(value.poly);
        if !self.is_dry_run {
            let frame = self.current().frame;
            self.trace.values.insert((frame, expr), (value.poly.clone(), value.object));
        }
        value
    }

    fn named(&self, expr: ExprId, as_text: bool) -> Option<Value> {
        Some(Atom::Macro(Arc::new(self.names?.of(expr, as_text)?)).into())
    }

    fn operands(&mut self, expr: ExprId) -> Vec<Value> {
        self.design[expr].kind.operands().map(|operand| self.value(operand)).collect()
    }

    fn evaluate(&mut self, expr: ExprId) -> Value {
        use ExprKind::*;
        let (design, ty) = (self.design, self.design[expr].ty);
        match design[expr].kind {
            Integer(value) => value.into(),
            Var(var) if design[var].constant.is_some() && !self.follows(var) => match design[var].init {
                Some(init) if self.names.is_some() => self.value(init),
                _ => design.constant_integer(expr).map_or_else(|| self.computed(&[]), Value::from),
            },
            Var(_) | Deref(_) | Index { .. } | Member { .. } | Swizzle { .. } => {
                let location = self.locate(expr);
                self.read(expr, &location)
            }
            Decay(place) | AddressOf(place) => match self.locate(place) {
                Location::Memory(mut address) => {
                    // A pointer to the first element has one subscript more than its array.
                    match (&design[expr].kind, &design[place].kind, &mut address.subscripts) {
                        (Decay(_), _, Some(subscripts)) => subscripts.push(0.into()),
                        (_, Index { .. } | Deref(_), _) => {}
                        _ => address.subscripts = None,
                    }
                    address
                }
                Location::Variable(_) | Location::Temporary(_) => self.unknown(self.ever_changing()).into(),
            },
            Unary(op, operand) => {
                let (value, ty) = (self.value(operand), design[operand].ty);
                match op {
                    UnaryOp::Plus => value,
                    _ if !design.types.is_integer(ty) => self.computed(&[value]),
                    UnaryOp::Not => value.poly.negated().into(),
                    UnaryOp::Negate => self.binary(BinaryOp::Subtract, ty, 0.into(), value),
                    UnaryOp::Complement => self.binary(BinaryOp::Subtract, ty, (-1).into(), value),
                }
            }
            Binary(op, a, b) if op.is_logical() && design.types.is_integer(ty) => {
                let (first, second) = (self.condition(a), std::cell::Cell::new(Poly::default()));
                self.branch(a, &first, |walk, holds| {
                    if holds == (op == BinaryOp::And) {
                        second.set(walk.condition(b));
                    }
                    (Value::default(), 1.into())
                });
                Poly::binary(op, Scalar::Long, &first, &second.take()).into()
            }
            Binary(op, a, b) => {
                let (first, second) = (self.value(a), self.value(b));
                self.binary(op, design[a].ty, first, second)
            }
            Offset { pointer, index, backwards } => {
                let (pointer, index) = (self.value(pointer), self.value(index));
                self.binary(if backwards { BinaryOp::Subtract } else { BinaryOp::Add }, ty, pointer, index)
            }
            Assign { target, value } => {
                let (value, location) = (self.value(value), self.locate(target));
                self.write(target, &location, value)
            }
            Update { op, target, value, through } => {
                let value = self.value(value);
                self.update(target, op, through, value).1
            }
            Step { target, up, postfix } => {
                let (old, new) =
                    self.update(target, if up { BinaryOp::Add } else { BinaryOp::Subtract }, ty, 1.into());
                if postfix { old } else { new }
            }
            Conditional { condition, then, otherwise }
                if design.types.lanes(design[condition].ty).is_none_or(|it| it.1 == 1) =>
            {
                let test = self.condition(condition);
                let arm =
                    |walk: &mut Self, holds| (walk.value(if holds { then } else { otherwise }), 1.into());
                self.branch(condition, &test, arm).0
            }
            Comma(..) => self.operands(expr).pop().unwrap_or_default(),
            Convert { operand, .. } => {
                let value = self.value(operand);
                self.convert(value, design[operand].ty, ty)
            }
            Call { function, .. } => {
                let arguments = self.operands(expr);
                self.call(expr, function, arguments)
            }
            Builtin { builtin, ref arguments } => self.builtin(expr, builtin, arguments),
            _ => {
                let operands = self.operands(expr);
                self.computed(&operands)
            }
        }
    }

    /// The value of an expression that is tested. A pointer's offset does not tell whether it is null.
    pub fn condition(&mut self, expr: ExprId) -> Poly {
        let value = self.value(expr);
        if self.design.types.is_integer(self.design[expr].ty) { value } else { self.computed(&[value]) }.poly
    }

    /// Gives the old value and the new one.
    fn update(&mut self, target: ExprId, op: BinaryOp, through: TypeId, value: Value) -> (Value, Value) {
        let (location, ty) = (self.locate(target), self.design[target].ty);
        let old = self.read(target, &location);
        let new = match self.design.types.scalar(through).filter(|it| !it.is_float() && it.bits() < 32) {
            Some(_) => self.narrowed(Poly::binary(op, Scalar::Int, &old.poly, &value.poly), ty),
            None => {
                let widened = self.convert(old.clone(), ty, through);
                let new = self.binary(op, through, widened, value);
                self.convert(new, through, ty)
            }
        };
        (old, self.write(target, &location, new))
    }

    /// `a op b`, where `a` has the type `ty`.
    fn binary(&mut self, op: BinaryOp, ty: TypeId, a: Value, b: Value) -> Value {
        let types = &self.design.types;
        match (types[ty], op) {
            (Type::Pointer { to, .. }, BinaryOp::Add) => self.moved(a, &b.poly, types.size(to)),
            (Type::Pointer { to, .. }, BinaryOp::Subtract) => self.moved(a, &(&b.poly * -1), types.size(to)),
            (Type::Pointer { .. }, _) if a.object.is_some() && a.object == b.object => {
                Poly::binary(op, Scalar::Long, &a.poly, &b.poly).into()
            }
            (Type::Scalar(scalar), _) if !scalar.is_float() && scalar.is_plain() => {
                Poly::binary(op, scalar, &a.poly, &b.poly).into()
            }
            _ => self.computed(&[a, b]),
        }
    }

    /// `address` moved by `count` elements of `size` bytes.
    pub(super) fn moved(&mut self, mut address: Value, count: &Poly, size: u64) -> Value {
        address.poly = self.bounded(&address.poly + &(count * size as i64));
        match address.subscripts.as_mut().and_then(|subscripts| subscripts.last_mut()) {
            Some(last) => *last = self.bounded(&*last + count),
            None => address.subscripts = None,
        }
        address
    }

    fn narrowed(&mut self, value: Poly, to: TypeId) -> Value {
        match self.design.types.scalar(to) {
            Some(Scalar::Bool) => value.truth().into(),
            Some(scalar) => Poly::operation(Operator::Narrow(scalar), vec![value]).into(),
            None => self.computed(&[value.into()]),
        }
    }

    fn convert(&mut self, value: Value, from: TypeId, to: TypeId) -> Value {
        let types = &self.design.types;
        match (types[from], types[to]) {
            _ if from == to => value,
            (Type::Pointer { to: old, .. }, Type::Pointer { to: new, .. }) => {
                Value { subscripts: value.subscripts.filter(|_| old == new), ..value }
            }
            (Type::Scalar(old), Type::Scalar(new)) if !old.is_float() && !new.is_float() => {
                let is_kept = old.is_signed() <= new.is_signed()
                    && new.bits() >= old.bits() + u32::from(old.is_signed() != new.is_signed());
                match value.poly.constant() {
                    Some(number) => {
                        Poly::from(new.wrap(number)).assuming_no_wrap(value.poly.assumes_no_wrap()).into()
                    }
                    None if !is_kept && new.bits() < 32 => self.narrowed(value.poly, to),
                    None => value.poly.assuming_no_wrap(!is_kept).into(),
                }
            }
            _ => self.computed(&[value]),
        }
    }

    fn builtin(&mut self, call: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Value {
        let (design, types, values) = (self.design, &self.design.types, self.operands(call));
        let integer = types.scalar(design[call].ty).filter(|it| !it.is_float());
        let loaded = self.access_arguments(call, builtin, arguments, &values);
        match (builtin, &values[..], integer) {
            (Builtin::WorkItem(query), [axis], _) => match axis.poly.constant() {
                Some(axis @ 0..3) => Atom::Query(query, axis as u8).into(),
                _ => self.computed(&[axis.clone(), Atom::Query(query, 0).into()]),
            },
            (Builtin::FpgaRegister, [value], _) => value.clone(),
            (Builtin::Intrinsic(Intrinsic::Burst(kind)), [port, rest @ ..], _) => {
                if let ([_, length], false) = (rest, self.is_dry_run) {
                    let (writes, length) = (kind == BurstCall::WriteRequest, length.poly.clone());
                    self.trace.burst_requests.push(BurstRequest {
                        port: port.object,
                        writes,
                        length,
                        region: self.region,
                    });
                }
                Value { poly: self.unknown(self.ever_changing()), object: port.object, subscripts: None }
            }
            (Builtin::Math(math @ (Math::Min | Math::Max)), [a, b], Some(scalar)) => {
                let op = if math == Math::Min { BinaryOp::Less } else { BinaryOp::Greater };
                Poly::choice(&Poly::binary(op, scalar, &a.poly, &b.poly), &a.poly, &b.poly).into()
            }
            (Builtin::Math(Math::Clamp), [value, least, most], Some(scalar)) => {
                let pick = |op, a: &Poly, b: &Poly| Poly::choice(&Poly::binary(op, scalar, a, b), a, b);
                pick(BinaryOp::Less, &pick(BinaryOp::Greater, &value.poly, &least.poly), &most.poly).into()
            }
            (Builtin::Channel(op), [channel, ..], _) => {
                let Value { poly: index, object: channel, subscripts } = channel.clone();
                let (frame, region, subscripts) =
                    (self.current().frame, self.region, subscripts.unwrap_or_default());
                self.step(Step::Channel { call, op, channel, index });
                let noted = ChannelCall { call, frame, op, channel, subscripts, region };
                self.trace.channel_calls.extend((!self.is_dry_run).then_some(noted));
                self.unknown(Variance { data: true, ..self.ever_changing() }).into()
            }
            (Builtin::Load(_) | Builtin::VectorLoad { .. }, ..) if loaded.len() == 1 => loaded[0].clone(),
            _ => {
                if builtin == Builtin::Barrier {
                    self.step(Step::Barrier(call));
                }
                self.computed(&[values, loaded].concat())
            }
        }
    }
}
