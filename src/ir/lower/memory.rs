//! Places and addresses, and reading and writing them.

use super::*;
use crate::limits::deep;
use crate::sema::{BinaryOp, Builtin, ExprKind, Intrinsic, Parent};

/// A pointer plus what a load or store can add to it by itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pointer: Reg,
    /// Registers with their scales. An unused one has the scale 0.
    terms: [(Reg, i32); 2],
    offset: i32,
}

impl Address {
    pub fn at(pointer: Reg) -> Self {
        Self { pointer, terms: [(Reg::ZERO, 0); 2], offset: 0 }
    }

    fn operands(self) -> [Reg; 3] {
        [self.pointer, self.terms[0].0, self.terms[1].0]
    }

    fn immediates(self) -> [i32; 3] {
        [self.terms[0].1, self.terms[1].1, self.offset]
    }
}

/// Where the value of an assignable expression is kept.
#[derive(Clone, Debug)]
pub(super) enum Lvalue {
    Registers(Vec<Reg>),
    Memory(Address),
    /// Some lanes of a vector in memory.
    Lanes(Address, Vec<u8>),
    Field(Rc<super::bits::Field>),
}

impl Lowering<'_, '_> {
    pub(super) fn pointer(&mut self, address: Address) -> Reg {
        if address.immediates() == [0; 3] {
            return address.pointer;
        }
        self.code.compute_with(Op::Offset, &address.operands(), address.immediates())
    }

    pub(super) fn advance(&mut self, address: Address, bytes: i64) -> Address {
        match i32::try_from(bytes).ok().and_then(|bytes| address.offset.checked_add(bytes)) {
            Some(offset) => Address { offset, ..address },
            None => {
                let distance = self.code.constant(bytes as u64);
                self.add_term(address, distance, 1)
            }
        }
    }

    /// `address + index * scale`, in bytes.
    pub(super) fn scaled(&mut self, address: Address, index: Reg, scale: i64) -> Address {
        match (self.code.value_of(index), i32::try_from(scale)) {
            (Some(index), _) => self.advance(address, (index as i64).wrapping_mul(scale)),
            (None, Ok(scale)) => self.add_term(address, index, scale),
            (None, Err(_)) => {
                let bytes = self.code.with_constant(Op::Mul64, index, scale as u64);
                self.add_term(address, bytes, 1)
            }
        }
    }

    fn add_term(&mut self, mut address: Address, index: Reg, scale: i32) -> Address {
        let free = address.terms.iter().position(|&(_, scale)| scale == 0).unwrap_or_else(|| {
            address = Address {
                offset: address.offset,
                ..Address::at(self.pointer(Address { offset: 0, ..address }))
            };
            0
        });
        address.terms[free] = (index, scale);
        address
    }

    /// Adds an index expression. The access does its last additions and multiplications by itself,
    /// where that cannot change the result: an `int` that overflows is undefined, but a `uint` wraps.
    pub(super) fn indexed(&mut self, address: Address, index: ExprId, scale: i64) -> Address {
        let design = self.design;
        let is_exact =
            matches!(design.types.scalar(design[index].ty), Some(Scalar::Int | Scalar::Long | Scalar::ULong));
        // A proof takes every sum to wrap, wherever it is written.
        let is_short =
            design[index].tokens.last.0 - design[index].tokens.first.0 < 64 && !self.shared.probes.for_proof;
        match design[index].kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right)
                if is_exact && is_short =>
            {
                let address = self.indexed(address, left, scale);
                self.indexed(address, right, if op == BinaryOp::Add { scale } else { scale.wrapping_neg() })
            }
            ExprKind::Binary(BinaryOp::Multiply, left, right) if is_exact && is_short => {
                let factors = [(left, right), (right, left)]
                    .map(|(index, factor)| Some((index, design.constant_integer(factor)?)));
                match factors.into_iter().flatten().next() {
                    Some((index, factor)) if factor != 0 => {
                        self.indexed(address, index, scale.wrapping_mul(factor))
                    }
                    _ => self.plain_index(address, index, scale),
                }
            }
            _ => self.plain_index(address, index, scale),
        }
    }

    fn plain_index(&mut self, address: Address, index: ExprId, scale: i64) -> Address {
        let index = self.scalar(index);
        self.scaled(address, index, scale)
    }

    /// Where a pointer expression points.
    pub(super) fn target_of(&mut self, pointer: ExprId) -> Address {
        let design = self.design;
        deep(|| match design[pointer].kind {
            ExprKind::Decay(place) | ExprKind::AddressOf(place) => self.address(place),
            ExprKind::Offset { pointer: base, index, backwards } => {
                let (address, size) = (self.target_of(base), self.pointee_size(base));
                self.indexed(address, index, if backwards { size.wrapping_neg() } else { size })
            }
            _ => Address::at(self.scalar(pointer)),
        })
    }

    pub(super) fn pointee_size(&self, pointer: ExprId) -> i64 {
        let types = &self.design.types;
        types.pointee(self.design[pointer].ty).map_or(1, |to| types.size(to) as i64)
    }

    /// The address of a place, or of a copy of a value that has none.
    pub(super) fn address(&mut self, expr: ExprId) -> Address {
        let ty = self.design[expr].ty;
        match self.place(expr) {
            Lvalue::Memory(address) => address,
            Lvalue::Lanes(address, lanes) if lanes.len() == 1 => {
                self.advance(address, i64::from(lanes[0]) * self.design.types.size(ty) as i64)
            }
            other => {
                let value = self.read(&other, ty);
                self.spill(value, ty)
            }
        }
    }

    pub(super) fn spill(&mut self, value: Value, ty: TypeId) -> Address {
        if let Value::Memory(address) = value {
            return address;
        }
        let address = self.temporary(self.design.types.size(ty));
        self.write(&Lvalue::Memory(address), value, ty);
        address
    }

    pub(super) fn place(&mut self, expr: ExprId) -> Lvalue {
        let design = self.design;
        deep(|| match design[expr].kind {
            ExprKind::Var(var) => self.variable(var),
            ExprKind::Deref(pointer) => Lvalue::Memory(self.target_of(pointer)),
            ExprKind::Index { base, index } => {
                let is_pointer = matches!(design.types[design[base].ty], Type::Pointer { .. });
                let address = if is_pointer { self.target_of(base) } else { self.address(base) };
                let size = design.types.size(design[expr].ty) as i64;
                Lvalue::Memory(match self.checked_extent(expr, base) {
                    Some(extent) if self.shared.probes.lone_rows => {
                        let (index, extent) = (self.scalar(index), self.code.constant(extent));
                        let is_within = self.code.compute(Op::LessUnsigned, &[index, extent]);
                        let outside =
                            self.code.constant(crate::ir::pointer::OFFSET_MASK / 4 / size.max(1) as u64);
                        let index = self.code.compute(Op::Select, &[is_within, index, outside]);
                        self.scaled(address, index, size)
                    }
                    Some(extent) => {
                        let (index, extent) = (self.scalar(index), self.code.constant(extent));
                        self.code.effect(Op::CheckSubscript, &[index, extent]);
                        self.scaled(address, index, size)
                    }
                    None => self.indexed(address, index, size),
                })
            }
            ExprKind::Member { base, member } => {
                let Type::Record(record) = design.types[design[base].ty] else {
                    unreachable!("only records have members")
                };
                let address = self.address(base);
                Lvalue::Memory(
                    self.advance(address, design.types.records[record].members[member].offset as i64),
                )
            }
            ExprKind::Swizzle { base, ref lanes } => match self.place(base) {
                Lvalue::Registers(all) => {
                    // The fourth lane of a vector of three reads as zero, and is written to no effect.
                    let mut lane = |&lane: &u8| {
                        all.get(usize::from(lane)).copied().unwrap_or_else(|| self.new_variable(Reg::ZERO))
                    };
                    Lvalue::Registers(lanes.iter().map(&mut lane).collect())
                }
                Lvalue::Memory(address) => Lvalue::Lanes(address, lanes.clone()),
                Lvalue::Lanes(address, outer) => Lvalue::Lanes(
                    address,
                    lanes.iter().map(|&lane| outer[usize::from(lane).min(outer.len() - 1)]).collect(),
                ),
                Lvalue::Field(_) => unreachable!("bits are no vector"),
            },
            ExprKind::Bits { base, high, low } => self.range(expr, base, high, low),
            ExprKind::Builtin { builtin: Builtin::Intrinsic(Intrinsic::Concatenate), ref arguments } => {
                self.concatenation(arguments)
            }
            _ => match self.value(expr) {
                Value::Lanes(lanes) => Lvalue::Registers(lanes),
                Value::Memory(address) => Lvalue::Memory(address),
            },
        })
    }

    /// What the subscript of `element` must stay below, if it is to be checked. Merely taking an address
    /// beyond the array is harmless, and a whole variable has its bounds checked anyway.
    fn checked_extent(&self, element: ExprId, array: ExprId) -> Option<u64> {
        let design = self.design;
        let Type::Array { length, .. } = design.types[design[array].ty] else { return None };
        let is_address = matches!(design[element].parent, Parent::Expr(outer)
            if matches!(design[outer].kind, ExprKind::AddressOf(_) | ExprKind::Decay(_)));
        let is_whole = matches!(design[array].kind, ExprKind::Var(_));
        length.filter(|_| {
            (self.shared.probes.subscripts || self.shared.probes.lone_rows) && !is_address && !is_whole
        })
    }

    pub(super) fn new_variable(&mut self, value: Reg) -> Reg {
        let variable = self.code.register(Role::Variable);
        self.code.assign(&[variable], &[value]);
        variable
    }

    pub(super) fn load(&mut self, address: Address, scalar: Scalar, lane: u8) -> Reg {
        let op = match (scalar.size(), scalar.is_signed()) {
            (1, true) => Op::LoadI8,
            (1, false) => Op::LoadU8,
            (2, true) => Op::LoadI16,
            (2, false) => Op::LoadU16,
            (4, true) => Op::LoadI32,
            (4, false) => Op::LoadU32,
            _ => Op::Load64,
        };
        let address = self.advance(address, i64::from(lane) * i64::from(scalar.size()));
        let word = self.code.compute_with(op, &address.operands(), address.immediates());
        if self.is_all_zero(address.pointer) {
            // The load stays, since it may fault.
            return Reg::ZERO;
        }
        if matches!(scalar, Scalar::Exact { .. }) { self.wrap(word, scalar) } else { word }
    }

    /// Whether `pointer` leads into a constant table of zeros, as one that switches a feature off for all layers.
    fn is_all_zero(&self, pointer: Reg) -> bool {
        self.code
            .value_of(pointer)
            .is_some_and(|word| self.shared.zero_tables.contains(&pointer::object(word)))
    }

    pub(super) fn store(&mut self, address: Address, scalar: Scalar, lane: u8, word: Reg) {
        let op = [Op::Store8, Op::Store16, Op::Store32, Op::Store64][scalar.size().ilog2() as usize];
        let address = self.advance(address, i64::from(lane) * i64::from(scalar.size()));
        self.code.emit(op, word, &address.operands(), address.immediates());
    }

    pub(super) fn read(&mut self, place: &Lvalue, ty: TypeId) -> Value {
        let (scalar, _) = self.shape(ty);
        Value::Lanes(match *place {
            Lvalue::Registers(ref lanes) => lanes.clone(),
            Lvalue::Memory(address) if self.is_aggregate(ty) => return Value::Memory(address),
            Lvalue::Memory(address) => {
                let words =
                    (0..self.lane_count(ty) as u8).map(|lane| self.load(address, scalar, lane)).collect();
                match self.design.types.scalar(ty).filter(|scalar| scalar.is_wide()) {
                    Some(wide) => self.wrapped(words, wide.bits(), wide.is_signed()).words,
                    None => words,
                }
            }
            Lvalue::Field(ref field) => self.read_field(field),
            Lvalue::Lanes(address, ref lanes) => {
                lanes.iter().map(|&lane| self.load(address, scalar, lane)).collect()
            }
        })
    }

    pub(super) fn write(&mut self, place: &Lvalue, value: Value, ty: TypeId) {
        let (scalar, _) = self.shape(ty);
        match (place, value) {
            (Lvalue::Registers(targets), Value::Lanes(words)) => self.code.assign(targets, &words),
            (&Lvalue::Memory(address), Value::Lanes(words)) => {
                (0..).zip(words).for_each(|(lane, word)| self.store(address, scalar, lane, word))
            }
            (&Lvalue::Lanes(address, ref lanes), Value::Lanes(words)) => {
                lanes.iter().zip(words).for_each(|(&lane, word)| self.store(address, scalar, lane, word))
            }
            (Lvalue::Field(field), Value::Lanes(words)) => self.write_field(field, words),
            (&Lvalue::Memory(to), Value::Memory(from)) => self.copy(to, from, self.design.types.size(ty)),
            _ => unreachable!("aggregates live in memory"),
        }
    }

    pub(super) fn copy(&mut self, to: Address, from: Address, size: u64) {
        let operands = [self.pointer(to), self.pointer(from), self.code.constant(size)];
        self.code.effect(Op::Copy, &operands);
    }
}
