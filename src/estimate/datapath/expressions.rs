//! The operations that an expression makes.

use super::{Builder, Part, Value};
use crate::estimate::graph::{NodeId, Timing};
use crate::facts::{AccessId, Route};
use crate::limits::deep;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, Scalar, TypeId, VarId, WorkItemQuery};

/// `head op (a op b op ...)`, with the rest as a balanced tree.
#[derive(Clone, Copy)]
pub struct Sum {
    op: BinaryOp,
    head: Value,
    tree: Value,
    terms: u32,
    /// Whether it is a `float` sum, for which Intel's DSP blocks have an accumulator.
    pub is_accumulator: bool,
}

/// Where the value of an expression is kept.
#[derive(Clone, Copy)]
struct Location {
    /// The variable that it is or is a part of, unless a pointer leads there.
    var: Option<VarId>,
    /// What the address, or a value that is not stored, comes from.
    address: Value,
}

impl Builder<'_> {
    pub(super) fn value(&mut self, expr: ExprId) -> Value {
        self.work += 1;
        deep(|| self.evaluate(expr))
    }

    fn operands(&mut self, expr: ExprId) -> Vec<Value> {
        self.synthesis.design[expr].kind.operands().map(|operand| self.value(operand)).collect()
    }

    fn scalar(&self, ty: TypeId) -> Scalar {
        self.synthesis.design.types.lanes(ty).map_or(Scalar::Long, |(scalar, _)| scalar)
    }

    fn evaluate(&mut self, expr: ExprId) -> Value {
        use ExprKind::*;
        let (design, ty) = (self.synthesis.design, self.synthesis.design[expr].ty);
        match design[expr].kind {
            Integer(_) | Float(_) | String(_) => None,
            Var(var) if design[var].constant.is_some() => None,
            Var(_) | Deref(_) | Index { .. } | Member { .. } | Swizzle { .. } => {
                let location = self.locate(expr);
                self.read(expr, location)
            }
            Decay(place) | AddressOf(place) => self.locate(place).address,
            Binary(op, a, b) => {
                let first = self.value(a);
                let is_skipped =
                    op.is_logical() && self.decided(a).is_some_and(|it| (it != 0) == (op == BinaryOp::Or));
                let second = if is_skipped { return None } else { self.value(b) };
                let constant =
                    if op == BinaryOp::Multiply && second.is_some() { (first, a) } else { (second, b) };
                self.binary(expr, op, design[a].ty, [first, second], constant)
            }
            Assign { target, value } => {
                let (value, location) = (self.value(value), self.locate(target));
                self.write(target, location, value)
            }
            Update { op, target, value: operand, through } => {
                let (value, location) = (self.value(operand), self.locate(target));
                let old = self.read(target, location);
                let old = self.convert(old, ty, through);
                let new = self.binary(expr, op, through, [old, value], (value, operand));
                let new = self.convert(new, through, ty);
                self.write(target, location, new)
            }
            Step { target, postfix, .. } => {
                let location = self.locate(target);
                let old = self.read(target, location);
                let new = self.binary(expr, BinaryOp::Add, ty, [old, None], (old, target));
                self.write(target, location, new);
                if postfix { old } else { new }
            }
            Conditional { condition, then, otherwise } => {
                let test = self.value(condition);
                match self.decided(condition) {
                    Some(holds) => self.value(if holds != 0 { then } else { otherwise }),
                    None => {
                        let operands = [test, self.value(then), self.value(otherwise)];
                        self.select(&operands)
                    }
                }
            }
            Comma(..) => self.operands(expr).pop().flatten(),
            Convert { operand, .. } => {
                let value = self.value(operand);
                self.convert(value, design[operand].ty, ty)
            }
            Call { function, .. } => {
                let arguments = self.operands(expr);
                self.call(expr, function, &arguments)
            }
            Builtin { builtin, ref arguments } => self.builtin(expr, builtin, arguments),
            _ => {
                let operands = self.operands(expr);
                self.operation(Timing::default(), &operands)
            }
        }
    }

    fn convert(&mut self, value: Value, from: TypeId, to: TypeId) -> Value {
        self.operation(self.operators.conversion(self.scalar(from), self.scalar(to)), &[value])
    }

    /// `deciding` is the operand that makes the operator cheaper if it is a constant.
    fn binary(
        &mut self,
        expr: ExprId,
        op: BinaryOp,
        ty: TypeId,
        [a, b]: [Value; 2],
        deciding: (Value, ExprId),
    ) -> Value {
        use BinaryOp::*;
        a.or(b)?;
        let scalar = self.scalar(ty);
        let matters =
            !scalar.is_float() && matches!(op, Multiply | Divide | Remainder | ShiftLeft | ShiftRight);
        let constant = (matters && deciding.0.is_none()).then(|| self.decided(deciding.1)).flatten();
        let timing = match self.bound.get(&expr) {
            Some(&latency) => self.operators.bound(latency),
            None => self.operators.binary(op, scalar, constant),
        };
        let is_associative = matches!(op, Add | BitAnd | BitOr | BitXor | And | Or)
            && (!scalar.is_float() || self.synthesis.settings.reorders_floats);
        let sum =
            |value: Value| value.and_then(|node| self.sums.get(&node)).filter(|sum| sum.op == op).copied();
        let (earlier, term) = if sum(a).is_some() { (sum(a), b) } else { (sum(b), a) };
        let (head, tree, terms) = match earlier.filter(|_| is_associative) {
            // A tree gains a level each time that its terms double.
            Some(Sum { head, tree, terms, .. }) => {
                let level = if terms.is_power_of_two() { timing } else { Timing::default() };
                (head, self.operation(level, &[tree, term]), terms + 1)
            }
            // What a loop carries comes first, unless the second operand is there from the start.
            None if a.is_some()
                && !b.is_some_and(|b| Some(b) < a && self.graph.timing(b) == Timing::default()) =>
            {
                (a, b, 1)
            }
            None => (b, a, 1),
        };
        let first = self.graph.next();
        let result = self.operation(timing, &[head, tree]);
        let is_accumulator = matches!(op, Add | Subtract) && scalar == Scalar::Float;
        if result == Some(first) && (is_associative || is_accumulator) {
            self.sums.insert(first, Sum { op, head, tree, terms, is_accumulator });
        }
        let lanes = self.synthesis.design.types.lanes(ty).map_or(1, |(_, lanes)| lanes);
        self.operator_count += f64::from(lanes - 1) * f64::from(timing.latency > 0);
        result
    }

    fn locate(&mut self, expr: ExprId) -> Location {
        let design = self.synthesis.design;
        let (base, index) = match design[expr].kind {
            ExprKind::Var(var) => return Location { var: Some(var), address: None },
            ExprKind::Deref(pointer) => return Location { var: None, address: self.value(pointer) },
            ExprKind::Index { base, index } => (base, Some(index)),
            ExprKind::Member { base, .. } | ExprKind::Swizzle { base, .. } => (base, None),
            _ => return Location { var: None, address: self.value(expr) },
        };
        let whole = match design.types.pointee(design[base].ty) {
            Some(_) => Location { var: None, address: self.value(base) },
            None => deep(|| self.locate(base)),
        };
        let index = index.and_then(|index| self.value(index));
        Location { address: self.operation(Timing::default(), &[whole.address, index]), ..whole }
    }

    fn access_at(&self, expr: ExprId, writes: bool) -> Option<AccessId> {
        let mut accesses = self.trace.accesses_at(self.frame, expr).iter().copied();
        accesses.find(|&id| self.trace.accesses[id].writes == writes)
    }

    fn read(&mut self, expr: ExprId, Location { var, address }: Location) -> Value {
        match self.access_at(expr, false) {
            Some(access) => self.load(access, address),
            None => {
                let whole = var.and_then(|var| *self.variables.get(&var)?);
                self.operation(Timing::default(), &[whole, address])
            }
        }
    }

    fn write(&mut self, expr: ExprId, Location { var, address }: Location, value: Value) -> Value {
        let design = self.synthesis.design;
        if let ExprKind::Bits { base, .. } = design[expr].kind {
            let (location, whole) = (self.locate(base), self.operation(Timing::default(), &[address, value]));
            self.write(base, location, whole);
        }
        match (self.access_at(expr, true), var) {
            (Some(access), _) => self.store(access, address, value),
            (None, Some(var)) if matches!(design[expr].kind, ExprKind::Var(_)) => self.set(var, value),
            (None, Some(var)) => {
                let parts = [self.variables.get(&var).copied().flatten(), address, value];
                let whole = self.operation(Timing::default(), &parts);
                self.set(var, whole);
            }
            (None, None) => {}
        }
        value
    }

    fn builtin(&mut self, call: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Value {
        let (design, trace) = (self.synthesis.design, self.trace);
        let (mut operands, accesses) = (self.operands(call), trace.accesses_at(self.frame, call));
        if accesses.iter().any(|&id| trace.accesses[id].route == Route::Copy) {
            self.copy_memory(accesses);
            return None;
        }
        let address = self.operation(Timing::default(), &operands);
        for &id in accesses.iter().filter(|&&id| !trace.accesses[id].writes) {
            operands.push(self.load(id, address));
        }
        let result = match (builtin, arguments) {
            (Builtin::WorkItem(WorkItemQuery::ComputeId), _) => None,
            (Builtin::WorkItem(_), _) if self.synthesis.is_ndrange => Some(self.work_item()),
            (Builtin::Math(math), &[first, ..]) => {
                self.operation(self.operators.function(math, self.scalar(design[first].ty)), &operands)
            }
            (Builtin::Convert { .. }, &[from]) => self.convert(address, design[from].ty, design[call].ty),
            (Builtin::Channel(op), &[channel, ..]) => Some(self.channel_call(call, channel, op, &operands)),
            (Builtin::Barrier, _) if self.synthesis.is_ndrange => {
                self.end_block();
                self.push(Part::Barrier);
                None
            }
            _ => self.operation(Timing::default(), &operands),
        };
        for &id in accesses.iter().filter(|&&id| trace.accesses[id].writes) {
            self.store(id, address, result);
        }
        result
    }

    /// A work-item's number, which no loop of the kernel changes.
    fn work_item(&mut self) -> NodeId {
        match self.context.level {
            Some(crate::estimate::pipelining::Level::Items) => self.source(),
            _ => NodeId(0),
        }
    }
}
