//! Variables, objects and their first contents.

use super::*;
use crate::sema::ExprKind;

/// Bytes in all constant and global variables together. Private and local ones meet the run's budget.
const MOST_STATIC_BYTES: u64 = 1 << 28;
/// The widest number, in bytes.
const WIDEST_NUMBER: usize = 512;

fn object(var: Option<VarId>, space: Space, size: u64, bytes: Vec<u8>) -> Object {
    Object { var, space, size, is_shifted: false, bytes }
}

/// One lane of an initialiser that is constant.
struct ConstantWord {
    offset: usize,
    size: usize,
    value: u64,
}

impl ConstantWord {
    /// Does nothing beyond the end of `bytes`.
    fn store(&self, bytes: &mut [u8]) {
        if let Some(room) = bytes.get_mut(self.offset..self.offset + self.size) {
            room.copy_from_slice(&self.value.to_le_bytes()[..self.size]);
        }
    }
}

impl Shared<'_> {
    /// The numbers of the static variables' objects, for each compute unit. Vitis synthesises each C++
    /// kernel by itself, so those share no variable.
    pub(super) fn statics_of_units(
        &mut self,
        units: usize,
    ) -> Result<Vec<FxHashMap<VarId, usize>>, Diagnostic> {
        self.define_statics()?;
        let mut all = vec![self.statics.clone()];
        let are_own =
            !self.is_opencl && self.module.statics.iter().any(|object| object.space != Space::Constant);
        for _ in 1..units {
            if are_own {
                self.define_statics()?;
            }
            all.push(self.statics.clone());
        }
        Ok(all)
    }

    fn is_static(&self, var: VarId) -> bool {
        self.design[var].is_static || self.kept.vars.contains(&var)
    }

    /// Numbers the static variables that the code uses, and the strings in their initialisers, and computes their contents.
    fn define_statics(&mut self) -> Result<(), Diagnostic> {
        let design = self.design;
        let used: FxHashSet<_> = design.exprs.ids().filter_map(|expr| design.as_var(expr)).collect();
        let is_data =
            |var: VarId| self.is_static(var) && design.types.channel_element(design[var].ty).is_none();
        let vars: Vec<_> = design.vars.ids().filter(|&var| is_data(var) && used.contains(&var)).collect();
        let mut total: u64 = self.module.statics.iter().map(|object| object.size).sum();
        for &var in &vars {
            let size = design.types.size(design[var].ty);
            total = total.saturating_add(size);
            if total > MOST_STATIC_BYTES {
                let message = format!(
                    "with `{}`, the constants and global variables are over the limit of {} MB",
                    design[var].name,
                    MOST_STATIC_BYTES >> 20
                );
                return Err(Diagnostic::error(message).at(design.unit.place(design[var].name_token)));
            }
            let is_constant = design[var].space == Space::Constant
                || self.probes.as_ported && !design.facts().is_state(var);
            let space = if is_constant { Space::Constant } else { Space::Global };
            self.module.statics.push(object(Some(var), space, size, vec![0; size as usize]));
            self.statics.insert(var, self.module.statics.len());
        }
        let values = vars.into_iter().filter_map(|var| Some((var, design[var].init?)));
        for (var, init) in design.in_order_of_need(values.filter(|it| !design.is_task(it.1))) {
            let mut lowering = Lowering::new(self, Site::Expr(init), [0; 3]);
            let (words, others) = lowering.constant_words(init, u64::MAX);
            if !others.is_empty() {
                lowering.fail(format!("the initialiser of `{}` is not constant", design[var].name));
            }
            if let Some(error) = lowering.error {
                return Err(error);
            }
            let literals = lowering.objects;
            self.module.statics.extend(literals);
            words.iter().for_each(|word| word.store(&mut self.module.statics[self.statics[&var] - 1].bytes));
            if design[var].space == Space::Constant && words.iter().all(|word| word.value == 0) {
                self.zero_tables.insert(self.statics[&var]);
            }
        }
        Ok(())
    }
}

impl Lowering<'_, '_> {
    fn add_object(&mut self, object: Object) -> usize {
        self.objects.push(object);
        let number = self.shared.module.statics.len() + self.objects.len();
        if number > pointer::OBJECTS / 2 {
            self.fail("this kernel has too many arrays and temporaries");
        }
        number
    }

    fn start_of(&mut self, object: usize) -> Address {
        Address::at(self.code.constant(pointer::to(object)))
    }

    pub(super) fn temporary(&mut self, size: u64) -> Address {
        let number = self.add_object(object(None, Space::Private, size, Vec::new()));
        self.start_of(number)
    }

    pub(super) fn undefined(&mut self, scalar: Scalar, lanes: u8) -> Vec<Reg> {
        let address = self.temporary(scalar.size().into());
        let pointer = self.pointer(address);
        self.code.effect(Op::Undefine, &[pointer]);
        vec![self.load(address, scalar, 0); lanes.into()]
    }

    pub(super) fn literal(&mut self, bytes: Vec<u8>) -> Address {
        let number = self.add_object(object(None, Space::Constant, bytes.len() as u64, bytes));
        self.start_of(number)
    }

    pub(super) fn variable(&mut self, var: VarId) -> Lvalue {
        if let Some(place) = self.places.get(&var) {
            return place.clone();
        }
        // Without a binding it is static, or a jump has passed over its declaration.
        let number =
            self.shared.statics.get(&var).or(self.object_of.get(&var)).copied().unwrap_or_else(|| {
                let declared = &self.design[var];
                let space = if declared.space == Space::Local { Space::Local } else { Space::Private };
                let number = self.add_object(object(
                    Some(var),
                    space,
                    self.design.types.size(declared.ty),
                    Vec::new(),
                ));
                self.object_of.insert(var, number);
                number
            });
        Lvalue::Memory(self.start_of(number))
    }

    /// The value of a scalar or vector constant at program scope, which needs no load.
    pub(super) fn static_constant(&mut self, var: VarId) -> Option<Value> {
        let object = self.shared.module.statics.get(self.shared.statics.get(&var)? - 1)?;
        let (scalar, lanes) =
            self.design.types.words(self.design[var].ty).filter(|_| object.space == Space::Constant)?;
        let words = object.bytes.chunks(scalar.size() as usize).take(lanes.into());
        let words: Vec<_> = words.map(|bytes| builtins::word_from_bytes(scalar, bytes)).collect();
        Some(Value::Lanes(words.into_iter().map(|word| self.code.constant(word)).collect()))
    }

    fn lives_in_memory(&self, var: VarId) -> bool {
        let declared = &self.design[var];
        self.is_aggregate(declared.ty)
            || declared.space == Space::Local
            || (self.shared.usage.needs_memory.contains(&var)
                && !matches!(self.design.types[declared.ty], Type::Channel(_)))
    }

    pub(super) fn declare(&mut self, var: VarId) {
        let declared = &self.design[var];
        self.claim_object(var);
        match declared.init {
            Some(init) if self.design.is_task(init) => _ = self.value(init),
            _ if self.design.types.channel_element(declared.ty).is_some() && declared.init.is_none() => {
                self.declare_stream(var)
            }
            _ if self.shared.is_static(var) || declared.space == Space::Local => {}
            Some(init) if self.lives_in_memory(var) => {
                let place = self.variable(var);
                self.initialize(&place, init);
            }
            Some(init) => {
                let value = self.value(init);
                self.bind(var, value, false);
            }
            None if self.start_at_zero(var) => {}
            None if self.lives_in_memory(var) => {
                let Lvalue::Memory(address) = self.variable(var) else { unreachable!("it has no registers") };
                let pointer = self.pointer(address);
                self.code.effect(Op::Undefine, &[pointer]);
            }
            None => {
                let registers =
                    (0..self.lane_count(declared.ty)).map(|_| self.code.register(Role::Variable)).collect();
                self.keep_in_registers(var, registers);
            }
        }
    }

    /// Gives a variable its first value. `is_steady` promises that the value's registers do not
    /// change while the variable lives.
    pub(super) fn bind(&mut self, var: VarId, value: Value, is_steady: bool) {
        self.claim_object(var);
        let (Value::Lanes(words), false) = (&value, self.lives_in_memory(var)) else {
            let place = self.variable(var);
            return self.write(&place, value, self.design[var].ty);
        };
        let is_assigned = self.shared.usage.is_assigned.contains(&var);
        let registers = words.iter().map(|&word| match (is_assigned, is_steady) {
            (true, _) => self.new_variable(word),
            (false, true) => word,
            (false, false) => self.code.snapshot(word),
        });
        let registers = registers.collect();
        self.keep_in_registers(var, registers);
    }

    fn keep_in_registers(&mut self, var: VarId, registers: Vec<Reg>) {
        if self.shared.probes.for_proof && self.shared.usage.is_assigned.contains(&var) {
            self.variables.push((var, registers.clone()));
        }
        self.places.insert(var, Lvalue::Registers(registers));
    }

    pub(super) fn initialize(&mut self, place: &Lvalue, init: ExprId) {
        let ty = self.design[init].ty;
        let (ExprKind::Aggregate(parts), &Lvalue::Memory(address)) = (&self.design[init].kind, place) else {
            let value = self.value(init);
            return self.write(place, value, ty);
        };
        // The constants are copied from a table. Those that a designator puts far away are stored one by one.
        let (words, others) = self.constant_words(init, (parts.len() * WIDEST_NUMBER) as u64);
        let ends = words.iter().filter(|word| word.value != 0).map(|word| word.offset + word.size);
        let mut bytes = vec![0; ends.max().unwrap_or(0)];
        words.iter().for_each(|word| word.store(&mut bytes));
        let (size, known) = (self.design.types.size(ty), bytes.len() as u64);
        self.code.site = Site::Expr(init);
        if known < size {
            let operands = [self.pointer(address), self.code.constant(size)];
            self.code.effect(Op::Clear, &operands);
        }
        if known > 0 {
            let contents = self.literal(bytes);
            self.copy(address, contents, known);
        }
        for (offset, value, ty) in others {
            let part = self.advance(address, offset as i64);
            self.write(&Lvalue::Memory(part), value, ty);
        }
    }

    /// Evaluates an initialiser. Gives the constants at offsets below `reach`, and the other parts.
    fn constant_words(&mut self, init: ExprId, reach: u64) -> (Vec<ConstantWord>, Vec<(u64, Value, TypeId)>) {
        let design = self.design;
        let whole = [(0, init)];
        let parts = if let ExprKind::Aggregate(parts) = &design[init].kind { &parts[..] } else { &whole };
        let (mut constants, mut others) = (Vec::new(), Vec::new());
        for &(offset, part) in parts {
            let (value, ty) = (self.value(part), design[part].ty);
            let size = self.shape(ty).0.size() as usize;
            let words = match &value {
                // A pointer in a table would hide which processes share its object.
                Value::Lanes(_) if reach != u64::MAX && design.types.pointee(ty).is_some() => None,
                Value::Lanes(words) if offset < reach => {
                    words.iter().map(|&word| self.code.value_of(word)).collect()
                }
                _ => None,
            };
            // A later designator overrides an earlier one.
            others.retain(|&(earlier, _, own)| earlier != offset || own != ty);
            let Some::<Vec<u64>>(words) = words else {
                others.push((offset, value, ty));
                continue;
            };
            let lanes = (offset as usize..).step_by(size).zip(words);
            constants.extend(lanes.map(|(offset, value)| ConstantWord { offset, size, value }));
        }
        (constants, others)
    }
}
