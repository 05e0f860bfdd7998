//! Ranges of bits and concatenations, read and assigned to.

use super::Translator;
use super::numbers::{exact, signedness};
use super::types::holder;
use crate::edit::Expr;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, Intrinsic, Scalar};

impl Translator<'_> {
    fn number_type(&self, expr: ExprId) -> Scalar {
        self.scalar_of(expr).unwrap_or(Scalar::Int)
    }

    /// Whether evaluating `expr` twice does no more than evaluating it once.
    fn can_repeat(&self, expr: ExprId) -> bool {
        let effects = self.design.facts().effects_of(expr);
        crate::facts::Effects { volatile: false, ..effects }.is_pure()
    }

    /// The ends of a range, if they are numbers that no macro can change.
    fn literal_ends(&self, range: ExprId) -> Option<[i64; 2]> {
        let design = self.design;
        let ExprKind::Bits { high, low: Some(low), .. } = design[range].kind else { return None };
        let literal = |end: ExprId| match design[end].kind {
            ExprKind::Integer(value) => {
                design.unit[design[end].tokens.first].group.is_none().then_some(value)
            }
            _ => None,
        };
        Some([literal(high)?, literal(low)?])
    }

    /// A plain shift and mask for such a range of at most 64 bits, with the narrowest type that holds it.
    pub(super) fn literal_range(&mut self, range: ExprId) -> Option<(Expr, Scalar)> {
        let ([high, low], whole) = (self.literal_ends(range)?, self.number_type(range));
        let base = self.design[range].kind.operands().next()?;
        (!whole.is_wide() && (0..=high).contains(&low) && high < whole.bits().into()).then_some(())?;
        let (own, value) = (exact((high - low + 1) as u32, false), self.expr(base));
        Some((self.wrap(if low == 0 { value } else { value.binary(BinaryOp::ShiftRight, low) }, own), own))
    }

    pub(super) fn read_bits(
        &mut self,
        range: ExprId,
        base: ExprId,
        high: ExprId,
        low: Option<ExprId>,
    ) -> Expr {
        let own = self.number_type(range);
        if let Some((value, narrowest)) = self.literal_range(range) {
            return self.resize(value, narrowest, own);
        }
        let (whole, value, first) = (self.number_type(base), self.expr(base), self.expr(high));
        match (low.map(|low| self.expr(low)), whole.is_wide()) {
            (Some(last), true) => self.wide_call(whole, "_bits", [value, first, last]),
            (Some(last), false) => {
                Expr::call(self.helper("ap_bits", &[]), [value, first, last]).cast(holder(own))
            }
            (None, true) if self.can_repeat(high) => {
                self.wide_call(whole, "_low_bits", [value, first.clone(), first]).cast("int")
            }
            (None, true) => self.unported(high, "a position of a bit that has side effects"),
            (None, false) => {
                value.binary(BinaryOp::ShiftRight, first).binary(BinaryOp::BitAnd, 1).cast("int")
            }
        }
    }

    pub(super) fn assign_bits(&mut self, id: ExprId, target: ExprId, value: ExprId) -> Expr {
        let design = self.design;
        // The port reads the other bits of the target, and C does not say whether before or after the value.
        let (facts, changed) = (design.facts(), design.facts().effects_of(value).writes);
        if !changed.is_empty()
            && facts.objects_holding(target).is_none_or(|all| all.iter().any(|it| changed.contains(it)))
        {
            return self.unported(id, "an assignment to some bits whose value changes the same object");
        }
        if design.as_builtin(target).is_some() {
            return self
                .scatter(id, target, value)
                .unwrap_or_else(|| self.unported(id, "this assignment to a concatenation"));
        }
        // A narrow value goes into a wide number without becoming wide first.
        if let ExprKind::Bits { base, high, low: Some(low) } = design[target].kind
            && self.number_type(base).is_wide()
            && let ExprKind::Convert { operand, .. } = design[value].kind
            && design.types.is_integer(design[operand].ty)
            && !self.number_type(operand).is_wide()
            && !self.design.is_value_used(id)
        {
            let (whole, sign) = (self.number_type(base), signedness(self.number_type(operand)));
            let arguments = [base, high, low, operand].map(|part| self.expr(part));
            let new = self.wide_call(whole, "_with_low_bits", arguments.into_iter().chain([sign]));
            let new = self.wrap(new, whole);
            return self.store(id, base, new);
        }
        let value = self.expr(value);
        self.store(id, target, value)
    }

    /// An assignment to each part of a concatenation. None unless the parts have fixed lengths, and
    /// `value` can be evaluated again for each.
    fn scatter(&mut self, id: ExprId, concatenation: ExprId, value: ExprId) -> Option<Expr> {
        let (design, facts, whole) = (self.design, self.design.facts(), self.number_type(concatenation));
        let (mut pending, mut low, mut stores) = (vec![concatenation], 0, Vec::new());
        let indexes = design.subexprs(concatenation).filter_map(|it| match design[it].kind {
            ExprKind::Index { index, .. } | ExprKind::Bits { high: index, low: None, .. } => Some(index),
            _ => None,
        });
        let reads = facts.effects_among(indexes.chain([value]).flat_map(|it| design.subexprs(it))).reads;
        (!self.design.is_value_used(id) && facts.effects_of(value).is_pure()).then_some(())?;
        while let Some(part) = pending.pop() {
            if let Some((_, halves)) = design.as_builtin(part) {
                pending.extend(halves);
                continue;
            }
            let objects = facts.objects_holding(part)?;
            objects
                .iter()
                .all(|&object| reads.iter().all(|&read| !facts.may_overlap(object, read)))
                .then_some(())?;
            let own =
                Some(self.number_type(part)).filter(|&own| own != Scalar::Bool).unwrap_or(exact(1, false));
            let all = self.expr(value);
            let moved = self.shift_by(all, -low, whole);
            let bits = self.resize(moved, whole, own);
            stores.push(self.store(id, part, bits));
            low += self.length(part).ok()?;
        }
        Some(Expr::sequence(stores.into_iter().rev()))
    }

    /// Gives `target` a `value` of its type. The port reads `target` as well, for the bits that stay or for its old value.
    pub(super) fn store(&mut self, id: ExprId, target: ExprId, value: Expr) -> Expr {
        match self.design[target].kind {
            ExprKind::Builtin { .. } => self.unported(id, "an assignment to a concatenation"),
            _ if !self.can_repeat(target) => {
                self.unported(id, "a change to an `ap_int` whose place has side effects")
            }
            ExprKind::Bits { base, high, low } => {
                let whole = self.number_type(base);
                let [old, first, last] = [base, high, low.unwrap_or(high)].map(|part| self.expr(part));
                let value = if low.is_none() { value.cast("bool") } else { value };
                let new = match (whole.is_wide(), low) {
                    (true, Some(_)) => self.wide_call(whole, "_with_bits", [old, first, last, value]),
                    (true, None) => {
                        self.wide_call(whole, "_with_low_bits", [old, first, last, value, Expr::name(false)])
                    }
                    (false, _) => Expr::call(self.helper("ap_with_bits", &[]), [old, first, last, value]),
                };
                let new = self.wrap(new, whole);
                let store = self.store(id, base, new);
                if !self.design.is_value_used(id) || self.design[id].kind.target() != Some(target) {
                    return store;
                }
                let (facts, ends) = (self.design.facts(), [high, low.unwrap_or(high)]);
                let changed = facts.effects_of(id).writes;
                if ends.into_iter().any(|it| !facts.effects_of(it).reads.is_disjoint(&changed)) {
                    return self.unported(id, "the value of an assignment to bits that it may move");
                }
                Expr::sequence([store, self.expr(target)])
            }
            _ => self.place(target).assign(value),
        }
    }

    /// How many bits a number, a range or a concatenation has.
    fn length(&mut self, expr: ExprId) -> Result<i64, Expr> {
        match self.design[expr].kind {
            ExprKind::Bits { high, low: Some(low), .. } => match self.literal_ends(expr) {
                Some([first, last]) => Ok((first - last).abs() + 1),
                _ if self.can_repeat(high) && self.can_repeat(low) => {
                    Err(Expr::call("abs", [self.expr(high) - self.expr(low)]).cast("int") + 1)
                }
                _ => Err(self.unported(expr, "a range of bits whose ends have side effects")),
            },
            ExprKind::Builtin { builtin: Builtin::Intrinsic(Intrinsic::Concatenate), ref arguments } => {
                match (self.length(arguments[0]), self.length(arguments[1])) {
                    (Ok(a), Ok(b)) => Ok(a + b),
                    (a, b) => Err(a.map_or_else(|it| it, Expr::from) + b.map_or_else(|it| it, Expr::from)),
                }
            }
            _ => Ok(self.number_type(expr).bits().into()),
        }
    }

    /// The bits of `expr` with zeros above them, as a `to`.
    fn unsigned_bits(&mut self, expr: ExprId, to: Scalar) -> Expr {
        let (own, value) = (self.number_type(expr), self.expr(expr));
        let unsigned = exact(own.bits(), false);
        let value = self.resize(value, own, unsigned);
        self.resize(value, unsigned, to)
    }

    /// A concatenation, or a question about all the bits of a number. None for any other built-in.
    pub(super) fn bit_query(&mut self, call: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Option<Expr> {
        let (Builtin::Intrinsic(intrinsic), &[first, ..]) = (builtin, arguments) else { return None };
        let unsigned = exact(self.number_type(first).bits().max(64), false);
        let count_ones = |this: &mut Self| match this.unsigned_bits(first, unsigned) {
            value if unsigned.is_wide() => this.wide_call(unsigned, "_count_ones", [value]),
            value => Expr::call("popcount", [value]).cast("int"),
        };
        let length = |this: &mut Self| this.length(first).map_or_else(|it| it, Expr::from);
        Some(match intrinsic {
            Intrinsic::Concatenate => {
                let own = self.number_type(call);
                let [upper, lower] = [first, arguments[1]].map(|part| self.unsigned_bits(part, own));
                let upper = match self.length(arguments[1]) {
                    Ok(count) => self.shift_by(upper, count, own),
                    Err(count) => self.shift(upper, count, own),
                };
                self.combine(BinaryOp::BitOr, upper, lower, own)
            }
            Intrinsic::AllSet => count_ones(self).equals(length(self)),
            Intrinsic::Parity => count_ones(self).binary(BinaryOp::BitAnd, 1),
            Intrinsic::Length if self.can_repeat(first) => length(self),
            Intrinsic::LeadingZeros if unsigned.is_wide() => {
                let value = self.unsigned_bits(first, unsigned);
                self.wide_call(unsigned, "_leading_zeros", [value]) - i64::from(8 * unsigned.size())
                    + length(self)
            }
            Intrinsic::LeadingZeros => {
                Expr::call("clz", [self.unsigned_bits(first, unsigned)]).cast("int") - 64 + length(self)
            }
            _ => return None,
        })
    }
}
