//! The values of expressions, and the accesses that they make.

use super::*;
use crate::analyze::latency;
use crate::limits::deep;
use crate::sema::{Atomic, BinaryOp, Builtin, Math, Scalar, TypeId, Types, UnaryOp, WorkItemQuery};

impl Value {
    fn of(sum: impl Into<Sum>) -> Self {
        Self { sum: sum.into(), ..Self::default() }
    }
}

impl Walk<'_> {
    /// A value that the walk does not follow, `cycles` after its operands.
    pub(super) fn computed(&mut self, operands: &[Value], cycles: u32) -> Value {
        let terms = &mut self.trace.terms;
        let inputs = operands.iter().fold(Inputs::default(), |all, it| all.with(terms.inputs(&it.sum)));
        let delays = Delays::join(operands.iter().map(|operand| &operand.delays), cycles);
        Value { sum: terms.unknown(inputs), object: None, delays }
    }

    fn operator(&mut self, ty: TypeId, cycles: u32) -> u32 {
        let lanes = self.design.types.lanes(ty).filter(|_| cycles > 0);
        self.trace.operators.extend(lanes.map(|(_, lanes)| (self.region, lanes)));
        cycles
    }

    pub(super) fn value(&mut self, expr: ExprId) -> Value {
        self.visited += 1;
        deep(|| self.evaluate(expr))
    }

    fn operands(&mut self, expr: ExprId) -> Vec<Value> {
        self.design[expr].kind.operands().map(|operand| self.value(operand)).collect()
    }

    fn evaluate(&mut self, expr: ExprId) -> Value {
        let (design, ty) = (self.design, self.design[expr].ty);
        match design[expr].kind {
            ExprKind::Integer(value) => Value::of(value),
            ExprKind::Var(_)
            | ExprKind::Deref(_)
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Swizzle { .. } => {
                let place = self.place(expr);
                design.constant_integer(expr).map_or_else(|| self.read(expr, &place), Value::of)
            }
            ExprKind::Decay(place) | ExprKind::AddressOf(place) => match self.place(place) {
                Place::Memory(address) | Place::Nowhere(address) => address,
                Place::Variable(var) => Value { object: Some(var), ..Value::default() },
            },
            ExprKind::Unary(op, operand) => {
                let (value, ty) = (self.value(operand), design[operand].ty);
                match op {
                    UnaryOp::Plus => value,
                    UnaryOp::Not => self.binary(BinaryOp::Equal, ty, value, Value::of(0)),
                    _ if !design.types.is_integer(ty) => self.computed(&[value], 0),
                    UnaryOp::Negate => self.binary(BinaryOp::Subtract, ty, Value::of(0), value),
                    UnaryOp::Complement => self.binary(BinaryOp::Subtract, ty, Value::of(-1), value),
                }
            }
            ExprKind::Binary(op, a, b) if op.is_logical() => {
                let (first, decided) = (self.value(a), op == BinaryOp::Or);
                let rest =
                    |walk: &mut Self, holds| if holds == decided { Value::of(0) } else { walk.value(b) };
                let second = self.branch(a, &first, rest);
                self.binary(op, Types::LONG, first, second)
            }
            ExprKind::Binary(op, a, b) => {
                let (first, second) = (self.value(a), self.value(b));
                self.binary(op, design[a].ty, first, second)
            }
            ExprKind::Offset { pointer, index, backwards } => {
                let (pointer, index) = (self.value(pointer), self.value(index));
                self.binary(if backwards { BinaryOp::Subtract } else { BinaryOp::Add }, ty, pointer, index)
            }
            ExprKind::Assign { target, value } => {
                let (value, place) = (self.value(value), self.place(target));
                self.write(target, &place, value)
            }
            ExprKind::Update { op, target, value, through } => {
                let (value, place) = (self.value(value), self.place(target));
                let old = self.read(target, &place);
                let new = self.binary(op, through, old, value);
                self.write(target, &place, new)
            }
            ExprKind::Step { target, up, postfix } => {
                let place = self.place(target);
                let old = self.read(target, &place);
                let new = self.binary(BinaryOp::Add, ty, old.clone(), Value::of(if up { 1 } else { -1 }));
                let new = self.write(target, &place, new);
                if postfix { old } else { new }
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let test = self.value(condition);
                self.branch(condition, &test, |walk, holds| walk.value(if holds { then } else { otherwise }))
            }
            ExprKind::Comma(..) => self.operands(expr).pop().unwrap_or_default(),
            ExprKind::Convert { operand, .. } => {
                let value = self.value(operand);
                self.convert(value, design[operand].ty, ty)
            }
            ExprKind::Call { function, .. } => {
                let arguments = self.operands(expr);
                self.call(function, arguments)
            }
            ExprKind::Builtin { builtin, ref arguments } => self.builtin(expr, builtin, arguments),
            _ => {
                let operands = self.operands(expr);
                self.computed(&operands, 0)
            }
        }
    }

    /// `a op b`, where `a` has the type `ty`.
    fn binary(&mut self, op: BinaryOp, ty: TypeId, a: Value, b: Value) -> Value {
        let types = &self.design.types;
        if let (Some(element), BinaryOp::Add | BinaryOp::Subtract) = (types.pointee(ty), op) {
            let size = types.size(element) as i64;
            return self.moved(a, &b, if op == BinaryOp::Add { size } else { -size });
        }
        let scalar = types.lanes(ty).map_or(Scalar::Long, |(scalar, _)| scalar);
        let (left, right) = (a.sum.constant(), b.sum.constant());
        let constant = right.or(left.filter(|_| op == BinaryOp::Multiply));
        let is_folded = left.is_some() && right.is_some();
        let cycles =
            self.operator(ty, if is_folded { 0 } else { latency::of_operator(op, scalar, constant) });
        if !types.is_integer(ty) {
            return self.computed(&[a, b], cycles);
        }
        let delays = Delays::join([&a.delays, &b.delays], cycles);
        Value { sum: self.trace.terms.operation(op, scalar, &a.sum, &b.sum), object: None, delays }
    }

    fn moved(&mut self, address: Value, index: &Value, size: i64) -> Value {
        let delays = Delays::join([&address.delays, &index.delays], 0);
        Value {
            sum: self.trace.terms.bounded(address.sum.plus(&index.sum, size)),
            object: address.object,
            delays,
        }
    }

    fn convert(&mut self, value: Value, from: TypeId, to: TypeId) -> Value {
        let types = &self.design.types;
        let is_float = |ty| types.lanes(ty).is_some_and(|(scalar, _)| scalar.is_float());
        match types.scalar(to) {
            _ if types.pointee(to).is_some() => value,
            Some(Scalar::Bool) => self.binary(BinaryOp::NotEqual, from, value, Value::of(0)),
            // The operation wraps at the narrow type's width.
            Some(narrow) if types.is_integer(from) && types.is_integer(to) && narrow.bits() < 32 => {
                self.binary(BinaryOp::BitOr, to, value, Value::of(0))
            }
            _ if types.is_integer(from) && types.is_integer(to) => value,
            _ => {
                self.computed(&[value], if is_float(from) == is_float(to) { 0 } else { latency::CONVERSION })
            }
        }
    }

    /// The followed variable that a place is, or is some lanes of.
    pub(super) fn variable_behind(&self, mut place: ExprId) -> Option<VarId> {
        let design = self.design;
        while let ExprKind::Swizzle { base, .. } | ExprKind::Index { base, .. } = design[place].kind
            && design.types.lanes(design[base].ty).is_some()
        {
            place = base;
        }
        let ExprKind::Var(var) = design[place].kind else { return None };
        self.follows(var).then_some(var)
    }

    fn place(&mut self, expr: ExprId) -> Place {
        let design = self.design;
        if let Some(var) = self.variable_behind(expr) {
            return Place::Variable(var);
        }
        let (base, steps, size) = match design[expr].kind {
            ExprKind::Var(var) => return Place::Memory(Value { object: Some(var), ..Value::default() }),
            ExprKind::Deref(pointer) => return Place::Memory(self.value(pointer)),
            ExprKind::Index { base, index } => (base, self.value(index), design.types.size(design[expr].ty)),
            ExprKind::Member { base, member } => match design.types[design[base].ty] {
                Type::Record(record) => {
                    (base, Value::of(1), design.types.records[record].members[member].offset)
                }
                _ => (base, Value::of(0), 0),
            },
            ExprKind::Swizzle { base, ref lanes } => {
                let size = design.types.lanes(design[base].ty).map_or(1, |(scalar, _)| scalar.size());
                (base, Value::of(lanes.first().map_or(0, |&lane| i64::from(lane))), size.into())
            }
            _ => return Place::Nowhere(self.value(expr)),
        };
        let is_pointer = design.types.pointee(design[base].ty).is_some();
        match if is_pointer { Place::Memory(self.value(base)) } else { deep(|| self.place(base)) } {
            Place::Memory(address) => Place::Memory(self.moved(address, &steps, size as i64)),
            Place::Nowhere(whole) => Place::Nowhere(self.computed(&[whole, steps], 0)),
            variable => variable,
        }
    }

    fn read(&mut self, expr: ExprId, place: &Place) -> Value {
        let (design, ty) = (self.design, self.design[expr].ty);
        match place {
            Place::Variable(var) => match self.values.get(var).map(|value| (**value).clone()) {
                Some(value) if ty == design[*var].ty => value,
                value => self.computed(value.as_slice(), 0),
            },
            Place::Memory(address) if design.types.channel_element(ty).is_none() => {
                let space = design.space_of(expr).unwrap_or_default();
                self.load(expr, address, (space, design.types.size(ty)), Route::Plain)
            }
            Place::Memory(value) | Place::Nowhere(value) => value.clone(),
        }
    }

    fn write(&mut self, expr: ExprId, place: &Place, value: Value) -> Value {
        let (design, ty) = (self.design, self.design[expr].ty);
        match place {
            Place::Variable(var) if ty == design[*var].ty => {
                _ = self.values.insert(*var, value.clone().into())
            }
            Place::Variable(var) => {
                let old = self.read(expr, place);
                let whole = self.computed(&[old, value.clone()], 0);
                self.values.insert(*var, whole.into());
            }
            Place::Memory(address) => {
                let space = design.space_of(expr).unwrap_or_default();
                self.note(expr, address, (space, design.types.size(ty)), Route::Plain, Some(&value));
            }
            Place::Nowhere(_) => {}
        }
        value
    }

    fn note(
        &mut self,
        expr: ExprId,
        address: &Value,
        (space, size): (Space, u64),
        route: Route,
        stored: Option<&Value>,
    ) -> AccessId {
        let delays = stored.map(|value| Delays::join([&value.delays, &address.delays], 0));
        let (object, offset, region) = (address.object, address.sum.clone(), self.region);
        let (writes, delays) = (delays.is_some(), delays.unwrap_or_default());
        self.trace.accesses.push(Access { expr, object, space, writes, route, offset, size, region, delays })
    }

    fn load(&mut self, expr: ExprId, address: &Value, target: (Space, u64), route: Route) -> Value {
        let id = self.note(expr, address, target, route, None);
        let inputs = self.trace.terms.inputs(&address.sum).with(match target.0 {
            _ if route == Route::Atomic => self.ever_changing(),
            Space::Global | Space::Constant => Inputs::default(),
            // All work-items of a group see the same in one place.
            Space::Local => Inputs { work_item: false, ..self.stores_to(address.object) },
            Space::Private => self.stores_to(address.object),
        });
        let cycles = if target.0 == Space::Global { latency::GLOBAL_MEMORY } else { 0 };
        let waited = Delays::join([&address.delays], cycles);
        let delays = Delays::join([&waited, &Delays(vec![(Source::Load(id), 0)])], 0);
        Value { sum: self.trace.terms.unknown(Inputs { data: true, ..inputs }), object: None, delays }
    }

    fn builtin(&mut self, call: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Value {
        let (design, types, values) = (self.design, &self.design.types, self.operands(call));
        // The space and size of what an argument points to.
        let target = |at: usize| match types[design[arguments[at]].ty] {
            Type::Pointer { to, space, .. } => (space, types.size(to)),
            _ => (Space::Private, 1),
        };
        let lanes = |expr: ExprId| types.lanes(design[expr].ty).map_or(1, |(_, lanes)| u64::from(lanes));
        match (builtin, &values[..]) {
            (Builtin::WorkItem(query), [axis]) => {
                use WorkItemQuery::{GlobalId, GroupId, LocalId};
                let inputs =
                    Inputs { work_item: matches!(query, GlobalId | LocalId | GroupId), ..Inputs::default() };
                return match axis.sum.constant() {
                    Some(axis @ 0..3) => {
                        Value::of(self.trace.terms.leaf(Atom::Query(query, axis as u8), inputs))
                    }
                    _ => Value::of(self.trace.terms.unknown(inputs)),
                };
            }
            (Builtin::FpgaRegister, [value]) => return value.clone(),
            (Builtin::Math(math @ (Math::Min | Math::Max)), [a, b]) if types.is_integer(design[call].ty) => {
                let op = if math == Math::Min { BinaryOp::Less } else { BinaryOp::Greater };
                let test = self.binary(op, design[call].ty, a.clone(), b.clone());
                return Value { sum: self.trace.terms.choice(&test.sum, &a.sum, &b.sum), ..test };
            }
            (Builtin::Math(math), [_, ..]) => {
                let scalar = types.lanes(design[arguments[0]].ty).map_or(Scalar::Int, |(scalar, _)| scalar);
                let cycles = self.operator(design[call].ty, latency::of_function(math, scalar));
                return self.computed(&values, cycles);
            }
            (Builtin::Load(unit), [address, ..]) => {
                return self.load(call, address, target(0), Route::Unit(unit));
            }
            (Builtin::Store(unit), [address, value]) => {
                _ = self.note(call, address, target(0), Route::Unit(unit), Some(value))
            }
            (Builtin::VectorLoad { .. }, [index, address]) => {
                let (space, size) = (target(1).0, target(1).1 * lanes(call));
                let address = self.moved(address.clone(), index, size as i64);
                return self.load(call, &address, (space, size), Route::Plain);
            }
            (Builtin::VectorStore { .. }, [value, index, address]) => {
                let (space, size) = (target(2).0, target(2).1 * lanes(arguments[0]));
                let address = self.moved(address.clone(), index, size as i64);
                self.note(call, &address, (space, size), Route::Plain, Some(value));
            }
            (Builtin::Atomic(op), [address, rest @ ..]) => {
                let old = (op != Atomic::Store).then(|| self.load(call, address, target(0), Route::Atomic));
                let new = self.computed(&[old.as_slice(), rest].concat(), 0);
                if op != Atomic::Load {
                    self.note(call, address, target(0), Route::Atomic, Some(&new));
                }
                return new;
            }
            (Builtin::AsyncCopy { .. }, [to, from, ..]) => {
                let value = self.load(call, from, target(1), Route::Copy);
                self.note(call, to, target(0), Route::Copy, Some(&value));
            }
            (Builtin::Barrier, _) => self.trace.steps.push(Step::Barrier(call)),
            (Builtin::Channel(op), [channel, rest @ ..]) => {
                self.trace.steps.push(Step::Channel {
                    call,
                    op,
                    channel: channel.object,
                    index: channel.sum.clone(),
                });
                let received =
                    Value::of(self.trace.terms.unknown(Inputs { data: true, ..self.ever_changing() }));
                match (op, rest) {
                    (ChannelOp::WritePipe | ChannelOp::TryWritePipe, [from]) => {
                        _ = self.load(call, from, target(1), Route::Plain)
                    }
                    (_, [into]) if op.reads() => {
                        _ = self.note(call, into, target(1), Route::Plain, Some(&received))
                    }
                    _ => {}
                }
                return received;
            }
            _ => {}
        }
        self.computed(&values, 0)
    }
}

enum Place {
    /// One that the walk follows, or some of its lanes.
    Variable(VarId),
    Memory(Value),
    /// Part of a value that is not stored, such as a call's result.
    Nowhere(Value),
}
