//! The places that expressions name, and the accesses that they make there.

use std::ops::Range;
use std::sync::Arc;

use super::walk::{Value, Walk};
use super::{Access, MOST_COUNTED, Route};
use crate::facts::effects::pointer_use;
use crate::facts::{Atom, Operator, Poly, Variance};
use crate::limits::deep;
use crate::sema::{Builtin, ExprId, ExprKind, Intrinsic, Scalar, Space, Type, TypeId, VarId};

/// Where the value of an expression is kept.
pub(super) enum Location {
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
    pub(super) fn locate(&mut self, expr: ExprId) -> Location {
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

    pub(super) fn read(&mut self, expr: ExprId, location: &Location) -> Value {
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

    pub(super) fn write(&mut self, expr: ExprId, location: &Location, value: Value) -> Value {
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

    /// Notes what a built-in reads and writes through its pointers, and gives what it read.
    pub(super) fn access_arguments(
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
