//! Turns a loop that shifts or clears an array into one operation on memory.
//!
//! The loop must count between constants, and its body, with short inner loops unrolled, must only
//! copy elements at addresses that are linear in the counter. Copies that lie side by side form a
//! block. A block that advances by its own size, reads ahead of what it writes and is disjoint from
//! the other blocks does exactly what `memmove` does.

use std::ops::Range;

use super::*;
use crate::sema::{BinaryOp, Constant, CountedLoop, ExprKind, StmtKind};

/// Copies in one iteration.
const MOST_COPIES: usize = 256;
/// The fewest elements that are cleared at once.
const LEAST_CLEARED: i64 = 32;

/// The values of the counters of the loops around a copy.
type Counters = Vec<(VarId, i64)>;

/// One copy, or several that lie side by side, as pointers.
#[derive(Clone, Copy)]
struct Block {
    to: u64,
    from: u64,
    size: u64,
    /// The size of its smallest copy.
    grain: u64,
}

impl Lowering<'_, '_> {
    /// None, with nothing emitted, if the loop is not such a shift.
    pub(super) fn shift_loop(&mut self, stmt: StmtId) -> Option<()> {
        let design = self.design;
        let is_copying = |inner: StmtId| match design[inner].kind {
            StmtKind::Expr(expr) => matches!(design[expr].kind, ExprKind::Assign { .. }),
            StmtKind::Block(_) | StmtKind::Loop(_) | StmtKind::Declaration(_) => true,
            _ => false,
        };
        (!self.shared.usage.holds_label.contains(&stmt) && design.stmts_in(stmt).all(is_copying))
            .then_some(())?;
        let counted = self.plain_loop(stmt, true)?;
        let (start, step, trips) = self.trips(&counted).filter(|&(.., trips)| trips > 2)?;
        self.shift_blocks(stmt, counted, [start, step, trips])
            .or_else(|| self.shift_rows(stmt, counted, [start, step, trips]))
    }

    /// A loop over the rows of a large array, each of which an inner loop shifts, is unrolled.
    fn shift_rows(
        &mut self,
        stmt: StmtId,
        counted: CountedLoop,
        [start, step, trips]: [i64; 3],
    ) -> Option<()> {
        let design = self.design;
        let inner = design.unbraced(counted.body);
        let (.., length) = self.trips(&self.plain_loop(inner, false)?)?;
        let is_large = trips <= MOST_COPIES as i64 && trips.saturating_mul(length) > 2 * MOST_COPIES as i64;
        (is_large && self.declares_counter(stmt)).then_some(())?;
        for trip in 0..trips {
            let value = self.code.constant((start + trip * step) as u64);
            self.places.insert(counted.counter, Lvalue::Registers(vec![value]));
            match self.shift_loop(inner) {
                None if trip == 0 => return self.places.remove(&counted.counter).and(None),
                None => self.statement(inner),
                Some(()) => {}
            }
        }
        self.places.remove(&counted.counter);
        let head = design.as_loop(stmt).and_then(|parts| parts.init).into_iter().chain([counted.body, inner]);
        head.map(Site::Stmt).chain([Site::Expr(counted.step)]).for_each(|site| self.cover(site));
        Some(())
    }

    fn shift_blocks(
        &mut self,
        stmt: StmtId,
        counted: CountedLoop,
        [start, step, trips]: [i64; 3],
    ) -> Option<()> {
        let [first, second, last] = [0, 1, trips - 1].map(|trip| self.blocks(&counted, start + trip * step));
        let (first, second, last) = (first?, second?, last?);
        (first.len() == second.len() && first.len() == last.len()).then_some(())?;
        let mut moves = Vec::new();
        for ((first, second), last) in first.iter().zip(&second).zip(&last) {
            let (stride, ahead) =
                (second.to.wrapping_sub(first.to) as i64, first.from.wrapping_sub(first.to) as i64);
            let is_at = |block: &Block, trip: i64| {
                let moved = [first.to, first.from]
                    .map(|pointer| pointer.wrapping_add_signed(stride.wrapping_mul(trip)));
                [block.to, block.from] == moved && block.size == first.size
            };
            let reads_ahead = ahead.signum() == stride.signum()
                && (ahead.unsigned_abs() >= first.size || first.grain == first.size);
            (stride.unsigned_abs() == first.size
                && reads_ahead
                && is_at(second, 1)
                && is_at(last, trips - 1))
            .then_some(())?;
            let size = first.size.checked_mul(trips as u64)?;
            moves.push(Block { size, ..*if stride > 0 { first } else { last } });
        }
        let extent =
            |block: &Block| block.to.min(block.from)..block.to.max(block.from).saturating_add(block.size);
        moves.sort_by_key(|block| block.to);
        moves.windows(2).all(|pair| extent(&pair[0]).end <= extent(&pair[1]).start).then_some(())?;
        moves.iter().all(|block| self.is_writable(extent(block))).then_some(())?;

        self.cover_inside(stmt);
        for block in moves {
            let index = self.own_object(block.to)?;
            let object = &mut self.objects[index];
            object.is_shifted |= block.size > object.size / 2;
            let operands = [block.to, block.from, block.size].map(|word| self.code.constant(word));
            self.code.emit(Op::Shift, Reg::ZERO, &operands, [block.grain as i32, 0, 0]);
        }
        self.leave_counter(stmt, &counted, start + trips * step);
        Some(())
    }

    /// A long loop that sets neighbouring elements to zero, as before a shift register is used.
    pub(super) fn clearing_loop(&mut self, stmt: StmtId) -> Option<()> {
        let design = self.design;
        let StmtKind::Expr(expr) = design[design.unbraced(design.as_loop(stmt)?.body)].kind else {
            return None;
        };
        let ExprKind::Assign { target, value } = design[expr].kind else { return None };
        let is_zero = match design.constant(value, &|_| None)? {
            Constant::Integer(value) => value == 0,
            Constant::Float(value) => value.to_bits() == 0,
        };
        (is_zero && !self.shared.probes.loops && !self.shared.usage.holds_label.contains(&stmt))
            .then_some(())?;
        let counted = self.plain_loop(stmt, true)?;
        let (start, step, trips) = self.trips(&counted).filter(|&(.., trips)| trips >= LEAST_CLEARED)?;
        let [first, second] =
            [start, start + step].map(|value| self.constant_address(target, &vec![(counted.counter, value)]));
        let (first, grain) = (first?, design.types.size(design[target].ty));
        let size = grain.checked_mul(trips as u64)?;
        (second? == first.wrapping_add(grain) && self.is_writable(first..first.checked_add(size)?))
            .then_some(())?;
        self.cover_inside(stmt);
        let operands = [first, size].map(|word| self.code.constant(word));
        self.code.site = Site::Expr(expr);
        self.code.effect(Op::Clear, &operands);
        self.leave_counter(stmt, &counted, start + trips * step);
        Some(())
    }

    /// Records that all of a loop has run, though one instruction stands for it.
    fn cover_inside(&mut self, stmt: StmtId) {
        let design = self.design;
        let steps = design.stmts_in(stmt).filter_map(|inner| design.as_loop(inner)?.step).map(Site::Expr);
        design.stmts_in(stmt).skip(1).map(Site::Stmt).chain(steps).for_each(|site| self.cover(site));
    }

    /// The position among the kernel's own objects of what `pointer` leads into.
    fn own_object(&self, pointer: u64) -> Option<usize> {
        pointer::object(pointer).checked_sub(self.shared.module.statics.len() + 1)
    }

    /// Whether these bytes lie within one private or local object.
    fn is_writable(&self, bytes: Range<u64>) -> bool {
        let start = pointer::to(pointer::object(bytes.start));
        self.own_object(bytes.start).and_then(|index| self.objects.get(index)).is_some_and(|object| {
            object.space != Space::Constant && start <= bytes.start && bytes.end - start <= object.size
        })
    }

    fn leave_counter(&mut self, stmt: StmtId, counted: &CountedLoop, end: i64) {
        if let Some(Lvalue::Registers(counter)) =
            self.places.get(&counted.counter).cloned().filter(|_| !self.declares_counter(stmt))
        {
            let end = self.code.constant(end as u64);
            self.code.assign(&counter, &[end]);
        }
    }

    pub(super) fn declares_counter(&self, stmt: StmtId) -> bool {
        let init = self.design.as_loop(stmt).and_then(|parts| parts.init);
        init.is_some_and(|init| matches!(self.design[init].kind, StmtKind::Declaration(_)))
    }

    /// A counted loop that does nothing else in its head. Only the outermost may leave its counter behind.
    pub(super) fn plain_loop(&self, stmt: StmtId, is_outermost: bool) -> Option<CountedLoop> {
        let design = self.design;
        let (parts, counted) = (design.as_loop(stmt)?, design.counted_loop(stmt)?);
        let only_counts = match design[parts.init?].kind {
            StmtKind::Declaration(declaration) => design[declaration].vars.len() == 1,
            StmtKind::Expr(init) => is_outermost && design[init].kind.target().is_some(),
            _ => false,
        };
        let is_in_register = !self.shared.usage.needs_memory.contains(&counted.counter)
            && design[counted.counter].space == Space::Private;
        (only_counts && is_in_register && parts.step == Some(counted.step)).then_some(counted)
    }

    /// The value of a variable that is a counter, or that holds a constant here.
    pub(super) fn known(&self, expr: ExprId, counters: &[(VarId, i64)]) -> Option<i64> {
        let var = self.design.as_var(expr).filter(|&var| {
            self.design.types.scalar(self.design[var].ty).is_none_or(|it| it.is_plain() && !it.is_float())
        })?;
        let counter = counters.iter().find(|&&(counter, _)| counter == var).map(|&(_, value)| value);
        counter.or_else(|| match self.places.get(&var)? {
            Lvalue::Registers(registers) => self.code.value_of(registers[0]).map(|word| word as i64),
            _ => None,
        })
    }

    fn integer(&self, expr: ExprId, counters: &[(VarId, i64)]) -> Option<i64> {
        self.design.integer_assuming(expr, &|inner| self.known(inner, counters))
    }

    /// The first value, the step and the number of iterations.
    pub(super) fn trips(&self, counted: &CountedLoop) -> Option<(i64, i64, i64)> {
        let design = self.design;
        let small = |expr| self.integer(expr, &[]).filter(|value| i32::try_from(*value).is_ok());
        let is_counter = |expr| design.as_var(expr) == Some(counted.counter);
        let step = match design[counted.step].kind {
            ExprKind::Step { up, .. } => [-1, 1][usize::from(up)],
            ExprKind::Update { op: BinaryOp::Add, value, .. } => small(value)?,
            ExprKind::Update { op: BinaryOp::Subtract, value, .. } => -small(value)?,
            ExprKind::Assign { value, .. } => match design[design.written_expr(value)].kind {
                ExprKind::Binary(BinaryOp::Add, left, right) if is_counter(left) => small(right)?,
                ExprKind::Binary(BinaryOp::Add, left, right) if is_counter(right) => small(left)?,
                ExprKind::Binary(BinaryOp::Subtract, left, right) if is_counter(left) => -small(right)?,
                _ => return None,
            },
            _ => return None,
        };
        let ExprKind::Binary(op, left, right) = design[counted.condition].kind else { return None };
        // With the counter on the right, the comparison holds in the other direction.
        let (tested, bound, sense) = if is_counter(left) { (left, right, 1) } else { (right, left, -1) };
        let (start, bound) = (small(counted.start)?, small(bound).filter(|_| is_counter(tested))?);
        let distance = match (op, step.signum() * sense) {
            (BinaryOp::NotEqual, 1 | -1) if (bound - start) % step == 0 && (bound - start) / step > 0 => {
                (bound - start).abs()
            }
            (BinaryOp::Less, 1) | (BinaryOp::Greater, -1) => (bound - start) * step.signum(),
            (BinaryOp::LessEqual, 1) | (BinaryOp::GreaterEqual, -1) => (bound - start) * step.signum() + 1,
            _ => return None,
        };
        let trips = (distance + step.abs() - 1) / step.abs();
        // Neither the counter nor its converted form may wrap on the way.
        let holds = |value| {
            [self.shape(design[counted.counter].ty).0, self.element(tested)]
                .iter()
                .all(|scalar| scalar.wrap(value) == value && (value >= 0 || scalar.is_signed()))
        };
        [start, bound, start + trips * step].into_iter().all(holds).then_some((start, step, trips))
    }

    /// The copies of one iteration, joined where they lie side by side.
    fn blocks(&self, counted: &CountedLoop, counter: i64) -> Option<Vec<Block>> {
        let mut copies = Vec::new();
        self.copies(counted.body, &mut vec![(counted.counter, counter)], &mut copies)?;
        copies.sort_by_key(|copy| copy.to);
        let mut blocks: Vec<Block> = Vec::new();
        for copy in copies {
            match blocks.last_mut().filter(|block| {
                [block.to, block.from].map(|start| start.wrapping_add(block.size)) == [copy.to, copy.from]
            }) {
                Some(block) => {
                    (block.size, block.grain) = (block.size + copy.size, block.grain.min(copy.size))
                }
                None => blocks.push(copy),
            }
        }
        Some(blocks).filter(|blocks| !blocks.is_empty())
    }

    fn copies(&self, stmt: StmtId, counters: &mut Counters, found: &mut Vec<Block>) -> Option<()> {
        let design = self.design;
        match design[stmt].kind {
            StmtKind::Block(ref stmts) if !stmts.is_empty() => {
                stmts.iter().try_for_each(|&inner| self.copies(inner, counters, found))
            }
            StmtKind::Loop(_) => {
                let counted = self.plain_loop(stmt, false)?;
                // Its bounds must not depend on the outer counters.
                let values = counted
                    .values(design, MOST_COPIES, &|expr| self.known(expr, &[]))
                    .filter(|values| !values.is_empty())?;
                values.into_iter().try_for_each(|value| {
                    counters.push((counted.counter, value));
                    let result = self.copies(counted.body, counters, found);
                    counters.pop();
                    result
                })
            }
            StmtKind::Expr(expr) if found.len() < MOST_COPIES => {
                let ExprKind::Assign { target, value } = design[expr].kind else { return None };
                let size = design.types.size(design[target].ty);
                let (to, from) =
                    (self.constant_address(target, counters)?, self.constant_address(value, counters)?);
                found.push(Block { to, from, size, grain: size });
                (pointer::object(to) == pointer::object(from) && i32::try_from(size).is_ok()).then_some(())
            }
            _ => None,
        }
    }

    fn constant_address(&self, place: ExprId, counters: &Counters) -> Option<u64> {
        let design = self.design;
        let (base, bytes) = match design[place].kind {
            ExprKind::Var(var) if self.is_aggregate(design[var].ty) => {
                return self.object_of.get(&var).map(|&object| pointer::to(object));
            }
            ExprKind::Member { base, member } => {
                let Type::Record(record) = design.types[design[base].ty] else { return None };
                (base, design.types.records[record].members[member].offset as i64)
            }
            ExprKind::Index { base, index } if self.is_linear(index, counters[0].0) => (
                base,
                self.integer(index, counters)?.checked_mul(design.types.size(design[place].ty) as i64)?,
            ),
            ExprKind::Deref(base) => (base, 0),
            _ => return None,
        };
        let start = match design.types[design[base].ty] {
            Type::Pointer { .. } => self.known(base, &[])? as u64,
            _ => crate::limits::deep(|| self.constant_address(base, counters))?,
        };
        Some(pointer::add(start, bytes))
    }

    /// Whether each use of `counter` in `index` is only added to, or multiplied by a constant.
    fn is_linear(&self, index: ExprId, counter: VarId) -> bool {
        let design = self.design;
        let mut uses = design
            .subexprs(index)
            .filter(|&expr| matches!(design[expr].kind, ExprKind::Var(var) if var == counter));
        let Some(only) = uses.next() else { return true };
        let outwards =
            std::iter::successors(Some(only), |&inner| design.parent_expr(inner).filter(|_| inner != index));
        let is_linear = |expr: ExprId| match design[expr].kind {
            ExprKind::Binary(op, ..) => matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply),
            ExprKind::Convert { .. } => {
                design.types.is_integer(design[expr].ty) && self.element(expr).bits() >= 32
            }
            _ => expr == only,
        };
        uses.next().is_none() && outwards.into_iter().all(is_linear)
    }
}
