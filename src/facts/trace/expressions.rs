//! The values of expressions, and the accesses that they make.

use std::ops::Range;
use std::sync::Arc;

use super::walk::{Value, Walk};
use super::{Access, BurstRequest, ChannelCall, MOST_COUNTED, Route, Step};
use crate::facts::effects::pointer_use;
use crate::facts::{Atom, Operator, Poly, Variance};
use crate::limits::deep;
use crate::sema::{
    BinaryOp, Builtin, BurstCall, ExprId, ExprKind, Intrinsic, Math, Scalar, Space, Type, TypeId, UnaryOp,
    VarId,
};

/// Where the value of an expression is kept.
enum Location {
    /// In a variable that the walk follows, or in some of its lanes.
    Variable(VarId),
    Memory(Value),
    /// In a value that is not stored, such as a call's result.
    Temporary(Value),
}

/// What an access moves, and how.
#[derive(Clone, Copy)]
struct Transfer {
    space: Space,
    size: u64,
    route: Route,
    is_volatile: bool,
}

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
    fn moved(&mut self, mut address: Value, count: &Poly, size: u64) -> Value {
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

    fn locate(&mut self, expr: ExprId) -> Location {
        let (design, types) = (self.design, &self.design.types);
        let (base, index, bytes) = match design[expr].kind {
            ExprKind::Var(var) if self.follows(var) => return Location::Variable(var),
            ExprKind::Var(var) => return Location::Memory(Value::start_of(var, Vec::new())),
            ExprKind::Deref(pointer) => return Location::Memory(self.value(pointer)),
            ExprKind::Index { base, index } => (base, Some(index), types.size(design[expr].ty)),
            ExprKind::Member { base, member } => match types[design[base].ty] {
                Type::Record(record) => (base, None, types.records[record].members[member].offset),
                _ => (base, None, 0),
            },
            ExprKind::Swizzle { .. } => {
                let (vector, bytes) = self.swizzled_bytes(expr);
                (vector, None, bytes.start)
            }
            _ => return Location::Temporary(self.value(expr)),
        };
        let is_pointer = types.pointee(design[base].ty).is_some();
        let whole = if is_pointer { Location::Memory(self.value(base)) } else { deep(|| self.locate(base)) };
        match (whole, index.map(|index| self.value(index))) {
            // The lanes of a swizzle need not be side by side.
            (Location::Memory(address), Some(index))
                if matches!(design[base].kind, ExprKind::Swizzle { .. }) =>
            {
                let distance = self.computed(&[index]).poly;
                Location::Memory(Value { poly: &address.poly + &distance, ..address })
            }
            (Location::Memory(mut address), Some(index)) => {
                address.subscripts.iter_mut().filter(|_| !is_pointer).for_each(|all| all.push(0.into()));
                Location::Memory(self.moved(address, &index.poly, bytes))
            }
            (Location::Memory(address), None) => {
                Location::Memory(Value { poly: &address.poly + bytes as i64, ..address })
            }
            (Location::Temporary(whole), index) => {
                Location::Temporary(self.computed(&[whole, index.unwrap_or_default()]))
            }
            (Location::Variable(var), index) => {
                // Which lane is picked counts among what the vector changes with.
                if let Some(index) = index.filter(|index| index.poly.variance() != Variance::default()) {
                    let whole = [self.get(var), index];
                    let whole = self.computed(&whole);
                    self.set(var, whole);
                }
                Location::Variable(var)
            }
        }
    }

    /// The vector under any swizzles of `place`, and its bytes from the lowest lane that they pick to the highest.
    fn swizzled_bytes(&self, mut place: ExprId) -> (ExprId, Range<u64>) {
        let design = self.design;
        let (scalar, count) = design.types.lanes(design[place].ty).unwrap_or((Scalar::Char, 1));
        let mut picked = Vec::from_iter(0..usize::from(count));
        while let ExprKind::Swizzle { base, ref lanes } = design[place].kind {
            // The upper half of three lanes has one that is not there.
            picked = picked.iter().filter_map(|&at| lanes.get(at)).map(|&lane| usize::from(lane)).collect();
            place = base;
        }
        let byte = |lane: Option<&usize>| lane.map_or(0, |&lane| lane as u64 * u64::from(scalar.size()));
        (place, byte(picked.iter().min())..byte(picked.iter().max()) + u64::from(scalar.size()))
    }

    fn transfer(&self, place: ExprId) -> Transfer {
        let (space, size) =
            (self.design.space_of(place).unwrap_or_default(), self.design.types.size(self.design[place].ty));
        let size = match self.design[place].kind {
            ExprKind::Swizzle { .. } => {
                let (_, bytes) = self.swizzled_bytes(place);
                size.max(bytes.end - bytes.start)
            }
            _ => size,
        };
        Transfer { space, size, route: Route::Plain, is_volatile: self.facts.is_volatile(place) }
    }

    fn read(&mut self, expr: ExprId, location: &Location) -> Value {
        let (design, ty) = (self.design, self.design[expr].ty);
        match location {
            Location::Variable(var) if ty == design[*var].ty => self.get(*var),
            Location::Variable(var) => {
                let whole = self.get(*var);
                self.computed(&[whole])
            }
            Location::Memory(address) if design.types.channel_element(ty).is_none() => {
                self.load(expr, address, self.transfer(expr))
            }
            Location::Memory(value) | Location::Temporary(value) => value.clone(),
        }
    }

    fn write(&mut self, expr: ExprId, location: &Location, value: Value) -> Value {
        // A write of some bits gives the whole number a new value.
        if let (&ExprKind::Bits { base, .. }, Location::Temporary(old)) = (&self.design[expr].kind, location)
        {
            let (location, whole) = (self.locate(base), self.computed(&[old.clone(), value.clone()]));
            self.write(base, &location, whole);
            return value;
        }
        match *location {
            Location::Variable(var) if self.design[expr].ty == self.design[var].ty => {
                self.set(var, value.clone())
            }
            Location::Variable(var) => {
                let parts = [self.get(var), value.clone()];
                let whole = self.computed(&parts);
                self.set(var, whole);
            }
            Location::Memory(ref address) => self.note(expr, address, self.transfer(expr), true),
            Location::Temporary(_) => {}
        }
        value
    }

    fn note(&mut self, expr: ExprId, address: &Value, transfer: Transfer, writes: bool) {
        if !self.is_dry_run {
            let (Transfer { space, size, route, is_volatile }, frame, region) =
                (transfer, self.current().frame, self.region);
            let Value { poly: offset, object, subscripts } = address.clone();
            let access = Access {
                expr,
                frame,
                object,
                space,
                writes,
                route,
                is_volatile,
                offset,
                subscripts,
                size,
                region,
            };
            let id = self.trace.accesses.push(access);
            self.trace.accesses_by_expr.entry((frame, expr)).or_default().push(id);
        }
    }

    fn load(&mut self, expr: ExprId, address: &Value, transfer: Transfer) -> Value {
        self.note(expr, address, transfer, false);
        let (design, ever) = (self.design, self.ever_changing());
        let is_shared = transfer.is_volatile || transfer.route == Route::Atomic;
        let scalar = design.types.scalar(design[expr].ty).filter(|it| !it.is_float() && !is_shared);
        if let Some((object, scalar)) = address.object.zip(scalar) {
            let position = address.poly.divided_by(transfer.size as i64);
            if let Some(((entry, macros), position)) = self.table(object, design[expr].ty).zip(position) {
                return Poly::operation(entry, [vec![position], macros].concat()).into();
            }
            let body = design[self.calls[0].function].body;
            if body.is_some_and(|body| !self.may_write(body, Some(object))) {
                return Poly::operation(Operator::Load(object, scalar), vec![address.poly.clone()]).into();
            }
        }
        let contents = match transfer.space {
            _ if is_shared => ever,
            Space::Constant => Variance::default(),
            // All work-items of a group see the same in one place.
            Space::Global | Space::Local => {
                Variance { work_group: ever.work_group, ..self.writers_of(address.object) }
            }
            Space::Private => Variance { loops: self.writers_of(address.object).loops, ..ever },
        };
        self.unknown(Variance { data: true, ..contents.with(address.poly.variance()) }).into()
    }

    /// The entries of a small table of constants of type `element`, and the macros in them.
    fn table(&mut self, var: VarId, element: TypeId) -> Option<(Operator, Vec<Poly>)> {
        let (design, declared, names) = (self.design, &self.design[var], self.names);
        let read = || {
            let ExprKind::Aggregate(parts) = &design[declared.init?].kind else { return None };
            let count = design.types.size(declared.ty) / design.types.size(element);
            let mut entries = vec![0; (count <= MOST_COUNTED as u64).then_some(count as usize)?];
            for &(offset, value) in parts {
                *entries.get_mut((offset / design.types.size(element)) as usize)? =
                    design.constant_integer(value)?;
            }
            let named = names.into_iter().flat_map(|names| {
                self.facts.sources(declared.init).into_iter().filter_map(|part| names.of(part, false))
            });
            Some((
                Operator::Entry(entries.into()),
                named.map(|it| Atom::Macro(Arc::new(it)).into()).collect(),
            ))
        };
        let is_fixed = declared.is_const || declared.space == Space::Constant;
        (is_fixed && design.types.dimensions(declared.ty).0 == element).then_some(())?;
        self.tables.entry(var).or_insert_with(read).clone()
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

    /// Notes what a built-in reads and writes through its pointers, and gives what it read.
    fn access_arguments(
        &mut self,
        call: ExprId,
        builtin: Builtin,
        arguments: &[ExprId],
        values: &[Value],
    ) -> Vec<Value> {
        let (design, types) = (self.design, &self.design.types);
        let (mut loaded, mut stores) = (Vec::new(), Vec::new());
        for (position, (&pointer, address)) in arguments.iter().zip(values).enumerate() {
            let Type::Pointer { to, space, .. } = types[design[pointer].ty] else { continue };
            let (mut address, is_volatile) = (address.clone(), self.facts.is_volatile(call));
            let mut transfer = Transfer { space, size: types.size(to), route: Route::Plain, is_volatile };
            match builtin {
                Builtin::Printf | Builtin::Intrinsic(Intrinsic::Burst(_) | Intrinsic::Assert) => continue,
                Builtin::Atomic(_) if position == 0 => transfer.route = Route::Atomic,
                Builtin::Load(unit) | Builtin::Store(unit) => transfer.route = Route::Unit(unit),
                Builtin::AsyncCopy { .. } | Builtin::Intrinsic(Intrinsic::Copy { .. } | Intrinsic::Fill) => {
                    transfer.route = Route::Copy
                }
                Builtin::VectorLoad { aligned, .. } | Builtin::VectorStore { aligned, .. }
                    if position > 0 =>
                {
                    let vector =
                        if matches!(builtin, Builtin::VectorLoad { .. }) { call } else { arguments[0] };
                    let lanes = types.lanes(design[vector].ty).map_or(1, |(_, lanes)| lanes);
                    let pitch = if aligned { lanes.next_power_of_two() } else { lanes };
                    address =
                        self.moved(address, &(&values[position - 1].poly * i64::from(pitch)), transfer.size);
                    transfer.size *= u64::from(lanes);
                }
                _ => {}
            }
            let (reads, writes) = pointer_use(builtin, position);
            loaded.extend(reads.then(|| self.load(call, &address, transfer)));
            stores.extend(writes.then_some((address, transfer)));
        }
        stores.into_iter().for_each(|(address, transfer)| self.note(call, &address, transfer, true));
        loaded
    }
}
