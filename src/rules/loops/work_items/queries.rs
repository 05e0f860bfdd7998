//! Turns `get_global_id(0)` and its kin into variables, which helpers get as parameters.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::dialect::Design;
use crate::dialect::signature::WorkSize;
use crate::edit::{Assumption, Editor, Expr, unused_name};
use crate::sema::{Builtin, ExprId, ExprKind, FunctionId, WorkItemQuery};

/// A number that a work-item can ask for. Each is computed from earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity {
    Dimensions,
    Offset(usize),
    LocalSize(usize),
    GlobalSize(usize),
    Groups(usize),
    GroupSize,
    GroupId(usize),
    LocalId(usize),
    /// The work-item's position among all along an axis, where groups are merged in several dimensions.
    Position(usize),
    GlobalId(usize),
    /// The work-item's position in its group, over all dimensions.
    Item,
}

impl From<WorkSize> for Quantity {
    fn from(size: WorkSize) -> Self {
        match size {
            WorkSize::Global(axis) => Quantity::GlobalSize(axis),
            WorkSize::Local(axis) => Quantity::LocalSize(axis),
            WorkSize::Offset(axis) => Quantity::Offset(axis),
            WorkSize::Dimensions => Quantity::Dimensions,
        }
    }
}

impl Quantity {
    fn asked_by(query: WorkItemQuery, axis: usize) -> Option<Quantity> {
        Some(match query {
            WorkItemQuery::Dimensions => Quantity::Dimensions,
            WorkItemQuery::GlobalOffset => Quantity::Offset(axis),
            WorkItemQuery::LocalSize => Quantity::LocalSize(axis),
            WorkItemQuery::GlobalSize => Quantity::GlobalSize(axis),
            WorkItemQuery::GroupCount => Quantity::Groups(axis),
            WorkItemQuery::GroupId => Quantity::GroupId(axis),
            WorkItemQuery::LocalId => Quantity::LocalId(axis),
            WorkItemQuery::GlobalId => Quantity::GlobalId(axis),
            WorkItemQuery::ComputeId => return None,
        })
    }

    /// The variable that holds it, which has the same name in every function.
    pub fn name(self, design: &Design) -> String {
        let stem = match self {
            Quantity::Dimensions => WorkSize::Dimensions.stem(),
            Quantity::Offset(axis) => WorkSize::Offset(axis).stem(),
            Quantity::LocalSize(axis) => WorkSize::Local(axis).stem(),
            Quantity::GlobalSize(axis) => WorkSize::Global(axis).stem(),
            Quantity::Groups(axis) => format!("num_groups_{axis}"),
            Quantity::GroupSize => "group_size".into(),
            Quantity::GroupId(axis) => format!("group_id_{axis}"),
            Quantity::LocalId(axis) => format!("local_id_{axis}"),
            Quantity::Position(axis) => format!("item_{axis}"),
            Quantity::GlobalId(axis) => format!("global_id_{axis}"),
            Quantity::Item => "item".into(),
        };
        unused_name(&design.unit, &stem)
    }

    pub fn variable(self, design: &Design) -> Expr {
        Expr::name(self.name(design))
    }

    pub fn type_name(self) -> &'static str {
        if self == Quantity::Dimensions { "uint" } else { "size_t" }
    }
}

/// The quantities that each function asks for, itself or through its callees.
pub struct Queries<'a> {
    design: &'a Design,
    has_groups: bool,
    of_functions: FxHashMap<FunctionId, BTreeSet<Quantity>>,
}

impl<'a> Queries<'a> {
    /// `has_groups` tells whether any kernel is about to get loops over its work-items.
    pub fn of(design: &'a Design, has_groups: bool) -> Self {
        let mut this = Self { design, has_groups, of_functions: FxHashMap::default() };
        let all = design.gathered(|expr| this.asked(expr));
        this.of_functions = all.iter().map(|(id, own)| (id, own.clone())).collect();
        this
    }

    pub fn of_function(&self, function: FunctionId) -> &BTreeSet<Quantity> {
        &self.of_functions[&function]
    }

    /// What these expressions ask for or hand on.
    pub fn of_exprs(&self, exprs: impl Iterator<Item = ExprId>) -> BTreeSet<Quantity> {
        let of = |expr: ExprId| match self.design[expr].kind {
            ExprKind::Call { function, .. } => Vec::from_iter(self.of_function(function).iter().copied()),
            _ => self.asked(expr),
        };
        exprs.flat_map(of).collect()
    }

    /// Gives a helper a parameter for each quantity that it needs.
    pub fn add_parameters(&self, editor: &mut Editor, helper: FunctionId) {
        let declare = |it: &Quantity| format!("{} {}", it.type_name(), it.name(self.design));
        let parameters: Vec<_> = self.of_function(helper).iter().map(declare).collect();
        editor.add_parameters(self.design, helper, &parameters);
    }

    /// Rewrites the queries and calls in a function, which has the quantities `narrow` as `uint`s.
    pub fn replace(&self, editor: &mut Editor, function: FunctionId, narrow: &[Quantity]) {
        let design = self.design;
        // Operands come first, since the text of an axis may be copied.
        for id in BTreeSet::from_iter(design.exprs_of(function)) {
            let (tokens, quantities) = (design[id].tokens, self.asked(id));
            let value = |&quantity: &Quantity| {
                let is_exact = quantity == Quantity::Dimensions || !narrow.contains(&quantity);
                let variable = quantity.variable(design);
                if is_exact || is_converted(design, id) { variable } else { variable.cast("size_t") }
            };
            match &design[id].kind {
                &ExprKind::Call { function, .. } => {
                    let names: Vec<_> = self.of_function(function).iter().map(|it| it.name(design)).collect();
                    editor.append(tokens.last, &names);
                }
                // The first work-item copies for its whole group.
                ExprKind::Builtin { builtin: Builtin::AsyncCopy { .. }, arguments } if self.has_groups => {
                    let is_first = Quantity::Item.variable(design).equals(0);
                    editor.wrap(design[arguments[2]].outer_tokens(), format!("({is_first}) * ("), ")");
                }
                ExprKind::Builtin { builtin: Builtin::WorkItem(query), arguments } => {
                    let Some(first) = Quantity::asked_by(*query, 0) else { continue };
                    let is_count = matches!(
                        first,
                        Quantity::LocalSize(_) | Quantity::GlobalSize(_) | Quantity::Groups(_)
                    );
                    let beyond = Expr::from(i64::from(is_count)).cast("size_t");
                    let text = match quantities[..] {
                        [_, _, ..] => {
                            let axis = editor.expr(design, arguments[0]);
                            let choose = |rest, (at, quantity): (usize, _)| {
                                Expr::choose(axis.clone().equals(at as i64), value(quantity), rest)
                            };
                            quantities.iter().enumerate().rev().fold(beyond, choose).parenthesized()
                        }
                        _ => {
                            arguments.iter().for_each(|&axis| editor.assume(Assumption::Value(axis)));
                            quantities.first().map_or(beyond, value)
                        }
                    };
                    editor.replace(tokens, text);
                }
                _ => {}
            }
        }
    }

    /// What one expression asks for: a quantity for each axis that it may name.
    fn asked(&self, expr: ExprId) -> Vec<Quantity> {
        let design = self.design;
        match design.as_builtin(expr) {
            Some((Builtin::AsyncCopy { .. }, _)) if self.has_groups => vec![Quantity::Item],
            Some((Builtin::WorkItem(query), arguments)) => {
                let known = arguments.first().map_or(Some(0), |&axis| design.constant_integer(axis));
                let axes = (0..3).filter(|&axis| known.is_none_or(|known| known == axis as i64));
                axes.filter_map(|axis| Quantity::asked_by(query, axis)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Whether a value is converted before any arithmetic, so that its own type does not matter.
fn is_converted(design: &Design, expr: ExprId) -> bool {
    let conversion =
        design.parent_expr(expr).filter(|&it| matches!(design[it].kind, ExprKind::Convert { .. }));
    conversion.is_some_and(|it| {
        design.parent_expr(it).is_none_or(|user| matches!(design[user].kind, ExprKind::Assign { .. }))
    })
}
