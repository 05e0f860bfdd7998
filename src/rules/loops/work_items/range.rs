//! The NDRange of one kernel, as loops and as the definitions of what work-items ask for.

use std::collections::BTreeSet;

use super::queries::Quantity::{self, *};
use crate::dialect::signature::WorkSize;
use crate::dialect::{Design, Hint};
use crate::edit::{Code, Declaration, Expr};
use crate::sema::{AnnotationId, ExprId, FunctionId};

pub struct Range<'a> {
    design: &'a Design,
    /// What the host passes.
    pub given: Vec<Quantity>,
    /// The arguments of `reqd_work_group_size`.
    pub required: Vec<ExprId>,
    /// How many dimensions have loops.
    pub axes: usize,
    /// Whether one loop in each dimension runs over all work-items, since nothing tells their groups apart.
    is_flat: bool,
    /// Whether that is so only for the sake of speed.
    pub is_merged: bool,
}

/// The arguments of the first hint of a kernel that is `wanted`.
pub fn hint_arguments(
    design: &Design,
    kernel: FunctionId,
    wanted: impl Fn(&Hint) -> bool,
) -> Option<(AnnotationId, Vec<ExprId>)> {
    let (id, _) = design.hints(&design[kernel].annotations).find(|(_, hint)| wanted(hint))?;
    Some((id, design[id].arguments.iter().filter_map(|argument| argument.value).collect()))
}

impl<'a> Range<'a> {
    pub fn of(
        design: &'a Design,
        kernel: FunctionId,
        asked: &BTreeSet<Quantity>,
        is_split: bool,
        may_merge: bool,
    ) -> Self {
        let shape = design.kernel_shape(kernel);
        let given: Vec<_> = WorkSize::of(design, kernel).into_iter().map(Quantity::from).collect();
        let required = hint_arguments(design, kernel, |hint| matches!(hint, Hint::RequiredGroupSize(_)));
        let declared = shape.required_group_size.and_then(|size| size.iter().rposition(|&items| items > 1));
        let passed = given.iter().filter(|it| matches!(it, GlobalSize(_))).count();
        let axes = if shape.is_single_work_item { 0 } else { passed.max(declared.unwrap_or(0) + 1) };
        let is_blind = !is_split && !asked.iter().any(|it| matches!(it, GroupId(_) | LocalId(_) | Item));
        let is_plain = passed == 1 && required.is_none();
        // In several dimensions the work-items change their order, which a channel or `printf` would show.
        let effects = design[kernel].body.map(|body| design.facts().effects(body));
        let is_unseen = axes == 1 || effects.is_some_and(|it| !it.channel && !it.prints && !it.is_opaque);
        let is_merged = may_merge && is_blind && !is_plain && axes > 0 && passed == axes && is_unseen;
        let (required, is_flat) =
            (required.map(|(_, sizes)| sizes).unwrap_or_default(), is_blind && is_plain || is_merged);
        Self { design, given, required, axes, is_flat, is_merged }
    }

    /// What the loop over the work-items along an axis counts.
    pub fn counter(&self, axis: usize) -> Quantity {
        match (self.is_flat, self.axes) {
            (false, _) => LocalId(axis),
            (true, 1) => Item,
            (true, _) => Position(axis),
        }
    }

    /// A required size tells the compiler what the count is a multiple of.
    fn item_count(&self, axis: usize) -> Expr {
        match (self.is_flat, self.required.is_empty()) {
            (false, _) => self.variable(LocalSize(axis)),
            (true, true) => self.variable(GlobalSize(axis)),
            (true, false) => self.variable(Groups(axis)) * self.variable(LocalSize(axis)),
        }
    }

    fn variable(&self, quantity: Quantity) -> Expr {
        quantity.variable(self.design)
    }

    fn has_groups(&self, axis: usize) -> bool {
        self.given.contains(&GlobalSize(axis)) && !self.is_flat
    }

    /// The value of a quantity that is neither an argument nor the counter of a loop.
    fn value(&self, quantity: Quantity) -> Option<Expr> {
        let of = |quantity| self.variable(quantity);
        let or_zero = |is_there: bool, value: Expr| if is_there { value } else { 0.into() };
        Some(match quantity {
            _ if self.given.contains(&quantity) => return None,
            GroupId(axis) if self.has_groups(axis) => return None,
            LocalId(axis) if axis < self.axes => return None,
            Item if self.is_flat => return None,
            Position(_) => return None,
            LocalSize(axis) if axis < self.axes.min(self.required.len()) => {
                Expr::of(self.design, self.required[axis])
            }
            GlobalSize(axis) if axis < self.axes => of(LocalSize(axis)),
            Groups(axis) if self.given.contains(&GlobalSize(axis)) => {
                of(GlobalSize(axis)) / of(LocalSize(axis))
            }
            GroupSize => (0..self.axes).fold(1.into(), |size: Expr, axis| size * of(LocalSize(axis))),
            GlobalId(axis) if axis < self.axes => {
                let offset = or_zero(self.given.contains(&Offset(axis)), of(Offset(axis)));
                let group = or_zero(self.has_groups(axis), of(GroupId(axis)) * of(LocalSize(axis)));
                offset + group + of(self.counter(axis))
            }
            Item => {
                let inwards = (0..self.axes).rev().map(|axis| (of(LocalId(axis)), of(LocalSize(axis))));
                let position = inwards.reduce(|(outer, _), (id, size)| (outer * size.clone() + id, size));
                position.map_or(0.into(), |(position, _)| position)
            }
            Dimensions | LocalSize(_) | GlobalSize(_) | Groups(_) => 1.into(),
            Offset(_) | GroupId(_) | LocalId(_) | GlobalId(_) => 0.into(),
        })
    }

    fn varies_by_item(&self, quantity: Quantity) -> bool {
        matches!(quantity, GlobalId(axis) if axis < self.axes) || (quantity == Item && self.axes > 0)
    }

    fn define(&self, quantities: impl Iterator<Item = Quantity>) -> Code {
        let define = |quantity: Quantity| {
            let declared =
                Declaration::new(format!("const {}", quantity.type_name()), quantity.name(self.design));
            Some(Code::from(declared.init(self.value(quantity)?)))
        };
        quantities.filter_map(define).collect()
    }

    /// Defines what is the same for all work-items: those of `asked`, and the bounds of the loops.
    pub fn sizes(&self, asked: &BTreeSet<Quantity>) -> Code {
        let mut needed = asked.clone();
        needed.extend((0..self.axes).map(LocalSize));
        let counts_groups =
            |&axis: &usize| self.has_groups(axis) || self.is_flat && !self.required.is_empty();
        needed.extend((0..self.axes).filter(counts_groups).map(Groups));
        self.define(needed.into_iter().filter(|&quantity| !self.varies_by_item(quantity)))
    }

    /// Defines those of `asked` that differ between the work-items of a group.
    pub fn ids(&self, asked: &BTreeSet<Quantity>) -> Code {
        self.define(asked.iter().copied().filter(|&quantity| self.varies_by_item(quantity)))
    }

    pub fn count(&self, counter: Quantity, bound: Quantity, body: Code) -> Code {
        self.count_to(counter, self.variable(bound), body)
    }

    fn count_to(&self, counter: Quantity, bound: Expr, body: Code) -> Code {
        let (start, at) =
            (Declaration::new("size_t", counter.name(self.design)).init(0), self.variable(counter));
        Code::for_loop(start, at.clone().lt(bound), at.increment(), body)
    }

    pub fn each_group(&self, body: Code) -> Code {
        let axes = (0..self.axes).filter(|&axis| self.has_groups(axis));
        axes.fold(body, |inner, axis| self.count(GroupId(axis), Groups(axis), inner))
    }

    /// `hints` go before the innermost loop.
    pub fn each_item(&self, hints: Code, body: Code) -> Code {
        let along = |body, axis| self.count_to(self.counter(axis), self.item_count(axis), body);
        (1..self.axes).fold(hints.then(along(body, 0)), along)
    }
}
