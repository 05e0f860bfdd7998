//! Gives a routine's parameters and objects their terms and regions, the port's the same as the original's.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::launch::{Launch, RegionName, Sharing};
use super::layout::grain;
use super::routine::{Home, Label, Object, Routine, Slot, Storage};
use crate::dialect::Design;
use crate::ir::{self, ParameterKind, Reg, pointer};
use crate::sema::{Scalar, Scope, Space, Type, TypeId, VarId};
use crate::symbolic::term::{Range, Term, Terms};
use crate::symbolic::{Pair, Step, Subject, stop};

struct Builder<'a, 'b> {
    routine: Routine<'a>,
    terms: &'b mut Terms,
    launch: &'b mut Launch,
    pair: &'b Pair<'a>,
    is_port: bool,
    /// How many objects have had each name.
    namesakes: FxHashMap<(&'a str, Option<Term>), usize>,
}

/// The original must be bound before its port.
pub(super) fn bind<'a>(
    routine: Routine<'a>,
    terms: &mut Terms,
    launch: &mut Launch,
    pair: &Pair<'a>,
    is_port: bool,
) -> Step<Routine<'a>> {
    Builder { routine, terms, launch, pair, is_port, namesakes: FxHashMap::default() }.build()
}

/// False for a variable of a built-in header.
fn is_users(design: &Design, var: VarId) -> bool {
    !matches!(design[var].scope, Scope::Block(function) | Scope::Parameter(function) if design.is_library(function))
}

impl<'a> Builder<'a, '_> {
    fn build(mut self) -> Step<Routine<'a>> {
        let Subject { module, kernel, .. } = self.routine.subject;
        let sees_range = !self.is_port || self.pair.added.is_empty();
        let constants =
            kernel.registers[Reg::FIXED..].iter().map(|&word| self.terms.constant(word)).collect();
        let mut values = [self.launch.fixed_registers(self.terms, sees_range).to_vec(), constants].concat();
        // Shared memory takes the first slots, so private objects get theirs afterwards.
        let (mut private, mut regions) = (Vec::new(), BTreeMap::new());
        self.bind_parameters(&mut values)?;
        let objects: Vec<_> = module.statics.iter().chain(&kernel.objects).collect();
        let leads_to = |word: u64| {
            let index = pointer::object(word).checked_sub(1).filter(|&index| index < objects.len())?;
            (pointer::offset(word).unsigned_abs() < 1 << 32).then_some(index)
        };
        regions.extend(kernel.registers.iter().filter_map(|&word| Some((leads_to(word)?, 0))));
        for (&index, region) in &mut regions {
            *region = self.add_object(objects[index], index, &mut private)?;
        }
        for (value, &word) in values.iter_mut().zip(&kernel.registers) {
            if let Some(index) = leads_to(word) {
                let start = self.launch.regions[regions[&index] as usize].address;
                *value = self.terms.plus(start, pointer::offset(word) as u64);
            }
        }
        self.routine.slots =
            (0..=self.launch.shared.len()).map(|at| Slot { is_array: at > 0, label: None }).collect();
        private.into_iter().for_each(|(region, index)| self.add_private(region, objects[index]));
        self.routine.homes = values.into_iter().map(Home::Value).collect();
        self.routine.find_homes();
        Ok(self.routine)
    }

    fn bind_parameters(&mut self, values: &mut [Term]) -> Step {
        let (Subject { design, kernel, .. }, pair) = (self.routine.subject, self.pair);
        let mut overlapping = None;
        for (own, parameter) in kernel.parameters.iter().enumerate() {
            let first = parameter.registers[0].index();
            let Some(position) = (if self.is_port { pair.order.get(own).copied() } else { Some(own) }) else {
                values[first] = self.launch.work_size(pair.added[own - pair.order.len()]);
                continue;
            };
            let (given, bytes) =
                (&pair.original.kernel.parameters[position], self.launch.arguments[position]);
            let (name, size) = match (parameter.kind, given.kind) {
                (ParameterKind::Number(..), ParameterKind::Local) => {
                    let high = pair.local_bytes[position].unwrap_or(u32::MAX.into()) as i64;
                    values[first] = self.terms.variable(Range { low: 0, high });
                    continue;
                }
                (ParameterKind::Number(scalar, _), passed) => {
                    let passed = if let ParameterKind::Number(passed, _) = passed { passed } else { scalar };
                    for (lane, register) in (0..).zip(&parameter.registers) {
                        let at = self.terms.constant(lane * u64::from(passed.size()));
                        let word = self.terms.load(bytes, at, passed.size() as u8);
                        let types = [passed, scalar].into_iter();
                        values[register.index()] =
                            types.fold(word, |word, ty| self.terms.wrap(word, ty.bits(), ty.is_signed()));
                    }
                    continue;
                }
                (ParameterKind::Local, _) => (RegionName::Variable(given.name.clone(), 0), None),
                (ParameterKind::Buffer, _) => (RegionName::Argument(position), None),
                (ParameterKind::Struct { size }, _) => (RegionName::Argument(position), Some(size)),
            };
            let (region, ty) = (self.launch.region(self.terms, name), design[parameter.var].ty);
            let grain = grain(&design.types, design.types.pointee(ty).unwrap_or(ty));
            if size.is_none() && !self.is_port {
                let is_local = parameter.kind == ParameterKind::Local;
                let may_overlap = !is_local && !self.launch.is_plain && !design[parameter.var].is_restrict;
                let slot = overlapping
                    .filter(|_| may_overlap)
                    .unwrap_or_else(|| self.launch.add_shared(bytes, !is_local));
                overlapping = overlapping.or(may_overlap.then_some(slot));
                let sharing = Sharing { slot, grain, may_overlap, size, contents: None, is_local };
                self.launch.sharings.insert(region, sharing);
            }
            if parameter.kind == ParameterKind::Local {
                *self.namesakes.entry((&given.name, None)).or_default() += 1;
            }
            let storage = size
                .map_or_else(|| Storage::Shared(self.launch.sharings[&region]), |_| Storage::Constant(bytes));
            self.routine.objects.insert(
                region,
                Object { storage, size, grain: Some(grain), is_named: true, is_array: false, extent: 1 },
            );
            values[first] = self.launch.regions[region as usize].address;
        }
        Ok(())
    }

    /// Gives its region. `index` counts the statics and then the kernel's own objects.
    fn add_object(
        &mut self,
        object: &ir::Object,
        index: usize,
        private: &mut Vec<(u32, usize)>,
    ) -> Step<u32> {
        let design = self.routine.subject.design;
        let grain = object.var.map(|var| grain(&design.types, design[var].ty));
        let contents = (!object.bytes.is_empty()).then(|| self.terms.table(&object.bytes));
        let name = match object.var.filter(|&var| is_users(design, var)) {
            named if object.space == Space::Constant => {
                let table = contents.unwrap_or_else(|| self.terms.table(&[]));
                let name = named.map(|var| self.routine.name_of(var));
                let count = self.namesakes.entry((name.unwrap_or(""), Some(table))).or_default();
                *count += usize::from(name.is_some());
                RegionName::Table(table, name.map(String::from), count.saturating_sub(1))
            }
            Some(var) => {
                let name = self.routine.name_of(var);
                let count = self.namesakes.entry((name, None)).or_default();
                *count += 1;
                RegionName::Variable(name.into(), *count - 1)
            }
            None => RegionName::Own(index * 2 + usize::from(self.is_port)),
        };
        let (region, is_local) = (self.launch.region(self.terms, name.clone()), object.space == Space::Local);
        let is_shared = object.space == Space::Global || is_local && self.launch.largest_group > 1;
        if is_shared && !self.is_port {
            let initial = self.first_contents(object.var);
            let (slot, size) = (self.launch.add_shared(initial, !is_local), Some(object.size));
            let sharing =
                Sharing { slot, grain: grain.unwrap_or(1), may_overlap: false, size, contents, is_local };
            self.launch.sharings.insert(region, sharing);
        }
        let is_task = self.is_port && (self.launch.largest_group == 1 || !self.pair.added.is_empty());
        let storage = match (name, self.launch.sharings.get(&region).copied()) {
            (RegionName::Table(table, ..), _) => Storage::Constant(table),
            (_, Some(sharing)) if self.stands_for(object, sharing, contents, is_task) => {
                Storage::Shared(sharing)
            }
            (_, None) if !is_shared => {
                private.push((region, index));
                return Ok(region);
            }
            _ => return stop("the two differ in their static or local variables"),
        };
        self.routine.statics.extend((object.space == Space::Global).then_some((region, index)));
        let size = if let Storage::Shared(sharing) = storage { sharing.size } else { Some(object.size) };
        self.routine
            .objects
            .insert(region, Object { storage, size, grain, is_named: true, is_array: false, extent: 1 });
        Ok(region)
    }

    /// Any bytes, except that a narrow number which is only ever stored as itself has its spare bits in order.
    fn first_contents(&mut self, var: Option<VarId>) -> Term {
        let (design, bytes) = (self.routine.subject.design, self.terms.array());
        let number = var
            .filter(|&it| design[it].space == Space::Global && !design.facts().is_addressed(it))
            .and_then(|it| design.types.scalar(design[it].ty))
            .filter(|it| design.is_cpp() && !it.is_wide());
        let Some(narrow @ Scalar::Exact { .. }) = number.map(|it| it.words().0) else { return bytes };
        let size = narrow.size() as u8;
        let word = self.terms.load(bytes, Term::ZERO, size);
        let word = self.terms.wrap(word, narrow.bits(), narrow.is_signed());
        self.terms.store(bytes, Term::ZERO, size, word)
    }

    /// Whether `object` is the same kind of memory as the original's of its name, and no smaller.
    fn stands_for(
        &self,
        object: &ir::Object,
        sharing: Sharing,
        contents: Option<Term>,
        is_task: bool,
    ) -> bool {
        let design = self.routine.subject.design;
        let mut parameters = self.pair.original.kernel.parameters.iter().zip(&self.pair.local_bytes);
        let argument = parameters.find(|(it, _)| object.var.is_some_and(|var| design[var].name == it.name));
        let needed = sharing.size.or(argument.and_then(|(_, bytes)| *bytes));
        let is_alike = match object.space {
            Space::Global => !sharing.is_local && sharing.contents == contents,
            Space::Local => sharing.is_local,
            _ => sharing.is_local && is_task,
        };
        is_alike && needed.is_some_and(|needed| needed <= object.size)
    }

    fn add_private(&mut self, region: u32, object: &ir::Object) {
        let (design, slot) = (self.routine.subject.design, self.routine.slots.len());
        let element = object.var.and_then(|var| self.per_item_element(var));
        let label = object.var.map(|var| Label { var, ty: element.unwrap_or(design[var].ty), offset: 0 });
        self.routine.slots.push(Slot { is_array: true, label });
        self.routine.locals.extend((object.space == Space::Local).then_some(region));
        let storage = if element.is_some() { Storage::PerItem(slot) } else { Storage::Private(slot) };
        let part = element.map_or(object.size, |element| design.types.size(element));
        let (size, extent) = (Some(part), object.size / part.max(1));
        let grain = label.map(|label| grain(&design.types, label.ty));
        let is_array = label
            .is_some_and(|it| matches!(design.types[it.ty], Type::Array { .. }) && is_users(design, it.var));
        self.routine
            .objects
            .insert(region, Object { storage, size, grain, is_named: label.is_some(), is_array, extent });
    }

    /// The type of each work-item's part, if `var` looks like an array that has one for each. That is a
    /// guess, and every access tests it.
    fn per_item_element(&self, var: VarId) -> Option<TypeId> {
        let (design, original) = (self.routine.subject.design, self.pair.original);
        let Type::Array { element, length: Some(length) } = design.types[design[var].ty] else { return None };
        let is_copy = |own: &ir::Object| {
            own.size == design.types.size(design[var].ty)
                && own.var.is_some_and(|own| original.design[own].name == design[var].name)
        };
        let is_for_items = self.is_port
            && !self.pair.added.is_empty()
            && !self.launch.is_plain
            && length >= self.launch.largest_group;
        (is_for_items && is_users(design, var) && !original.kernel.objects.iter().any(is_copy))
            .then_some(element)
    }
}
