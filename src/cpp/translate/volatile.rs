//! Volatile structs and vectors, which C++ cannot read or write as a whole.

use std::collections::BTreeMap;

use super::{Translation, is_class};
use crate::cpp::copying::{above_function, copied_members};
use crate::cpp::explanations::LANGUAGE;
use crate::dialect::hls::Pragma;
use crate::dialect::{Design, Unroll};
use crate::edit::{self, Assumption, Code, Declaration, Expr, unused_name};
use crate::facts::Use;
use crate::finding::Fidelity;
use crate::sema::*;

/// A longer array in a struct is copied in a loop that stays rolled.
const MOST_COPIED_AT_ONCE: u64 = 64;

impl Translation<'_, '_> {
    /// Each such access goes through a function that copies member by member.
    pub(super) fn volatile_accesses(&mut self) {
        let design = self.design;
        let [load, store] = ["load_volatile", "store_volatile"].map(|name| unused_name(&design.unit, name));
        let mut first_uses = BTreeMap::new();
        for place in design.exprs.ids().filter(|&place| is_copied_whole(design, place)) {
            let (tokens, user) = (design[place].tokens, design.facts().use_of(place));
            let is_named = !matches!(design.types[design[place].ty], Type::Record(it) if design.types.records[it].name.is_none());
            match user {
                Use::Lent | Use::Escapes => continue,
                Use::Read if is_named => self.editor.wrap(tokens, format!("{load}("), ")"),
                Use::Assigned(by) if is_named && self.store(place, by, &load, &store) => {}
                _ => {
                    let message = "C++ cannot make this volatile access: read the value, and assign all of it or one member";
                    self.report(&LANGUAGE, tokens, Fidelity::Manual, message);
                    continue;
                }
            }
            self.assume(tokens, Assumption::TypeOf(place));
            first_uses.entry(design[place].ty).or_insert(place);
        }
        for (ty, place) in first_uses {
            let name = design.types.name(ty);
            let [to, from] = ["to", "from"].map(|it| Expr::name(unused_name(&design.unit, it)));
            let (copy, value) =
                (copy_members(design, ty, to.clone(), from.clone(), 0), |it| Declaration::new(&name, it));
            let [source, target] = [("const volatile", &from), ("volatile", &to)]
                .map(|(qualifiers, it)| Declaration::new(format_args!("{qualifiers} {name} &"), it));
            let define = |function, parameters: &[Declaration], body| {
                Code::blank().then(
                    edit::Function::new(format_args!("inline {name}"), function, parameters).define(body),
                )
            };
            let code = define(
                &load,
                &[source],
                Code::from(value(&to)).then(copy.clone()).then(Code::returns(to.clone())),
            )
            .then(define(
                &store,
                &[target, value(&from)],
                copy.then(Code::returns(from.clone())),
            ));
            let function = design[design.stmt_of(place).expect("it is evaluated")].function;
            above_function(&mut self.editor, design, function, code);
            let message =
                format!("a volatile `{name}` is read and written one member at a time, and never in bursts");
            let help = "remove `volatile` if it is only there to switch off Intel's cache";
            self.warn(&LANGUAGE, design[place].tokens, message, help);
        }
    }

    /// Rewrites an assignment to the whole of `place`. Tells whether it could.
    fn store(&mut self, place: ExprId, assignment: ExprId, load: &str, store: &str) -> bool {
        let (design, operator) = (self.design, self.design[place].outer_tokens().last.next());
        let is_steady =
            design[place].kind.operands().all(|it| design.facts().effects_of(it).assigns.is_empty())
                && !design.subexprs(place).any(|it| matches!(design[it].kind, ExprKind::Call { .. }))
                && !design
                    .subexprs(place)
                    .any(|it| design.as_builtin(it).is_some_and(|(it, _)| it.has_side_effects()));
        match design[assignment].kind {
            ref kind if kind.target() != Some(place) => return false,
            ExprKind::Assign { .. } => self.editor.replace(operator, ","),
            ExprKind::Update { op, value, .. } if is_steady => {
                let old = Expr::call(load, [self.editor.expr(design, place)]);
                self.editor.replace(operator, format!(", {old} {}", op.spelling()));
                self.editor.wrap(design[value].outer_tokens(), "(", ")");
            }
            _ => return false,
        }
        self.editor.wrap(design[assignment].tokens, format!("{store}("), ")");
        true
    }
}

/// Whether `place` is volatile, is a class in C++, and is more than a step to one of its members or lanes.
fn is_copied_whole(design: &Design, place: ExprId) -> bool {
    let is_step = |outer: ExprId| match &design[outer].kind {
        ExprKind::Swizzle { .. } => {
            let picked = design[design.facts().smallest_part(outer)].ty;
            design.types.scalar(picked).is_some()
        }
        _ => design.facts().whole_of(outer) == Some(place),
    };
    let is_several_lanes = matches!(&design[place].kind, ExprKind::Swizzle { lanes, .. } if lanes.len() > 1);
    is_class(&design.types, design[place].ty)
        && !is_several_lanes
        && design.is_volatile(place)
        && design.stmt_of(place).is_some()
        && !design.parent_expr(place).is_some_and(is_step)
}

/// Assigns each number in a value of type `ty`.
fn copy_members(design: &Design, ty: TypeId, to: Expr, from: Expr, depth: usize) -> Code {
    let each = |count: u64, element: &dyn Fn(Expr, Expr) -> Code, to: Expr, from: Expr| {
        let counter = unused_name(&design.unit, &format!("at_{depth}"));
        let unroll = (count <= MOST_COPIED_AT_ONCE)
            .then_some(Pragma::Unroll { factor: Unroll::Full, skip_exit_check: false });
        let [to, from] = [to, from].map(|it| it.index(Expr::name(&counter)));
        Code::counting(
            &counter,
            0,
            count as i64,
            super::pragma_lines(unroll.as_slice()).then(element(to, from)),
        )
    };
    let number = |scalar: Scalar, to: Expr, from: Expr| match scalar {
        Scalar::Half => Code::from(to.member("bits").assign(from.member("bits"))),
        Scalar::Exact { .. } => to.member("value").assign(from.member("value")).into(),
        _ => to.assign(from).into(),
    };
    match design.types[ty] {
        Type::Scalar(scalar) => number(scalar, to, from),
        Type::Vector(scalar, lanes) => each(lanes.into(), &|to, from| number(scalar, to, from), to, from),
        Type::Array { element, length } => each(
            length.unwrap_or(0),
            &|to, from| copy_members(design, element, to, from, depth + 1),
            to,
            from,
        ),
        Type::Record(record) => {
            let copy = |member: &Member| {
                let pick = |whole: &Expr| {
                    if member.name.is_empty() { whole.clone() } else { whole.clone().member(&member.name) }
                };
                crate::limits::deep(|| copy_members(design, member.ty, pick(&to), pick(&from), depth))
            };
            copied_members(&design.types, record).iter().map(copy).collect()
        }
        _ => to.assign(from).into(),
    }
}
