//! Declares a narrow `ap_int` or `ap_fixed` with the type of Intel's `ihc_apint.h`, which saves registers and RAM.
//!
//! Intel's arithmetic on these types does not widen, and its emulator ignores their widths. So only storage has
//! them: each operand is cast to a plain integer, and each result is wrapped before it is stored.

use rustc_hash::FxHashSet;

use super::Translator;
use super::numbers::{contains, exact, fills_holder, fits};
use super::types::holder;
use crate::dialect::Design;
use crate::edit::{Code, Declaration};
use crate::sema::{Builtin, ExprId, ExprKind, Intrinsic, Scalar, Type, TypeId};

/// The narrow types whose bytes neither the host nor the kernel looks at, so that their size may change.
pub(super) fn declarable(design: &Design) -> FxHashSet<Scalar> {
    let types = &design.types;
    let parameters = design.kernels().flat_map(|(_, kernel)| &kernel.parameters).map(|&var| design[var].ty);
    let unions = types.records.values().filter(|it| it.is_union).flat_map(|it| &it.members).map(|it| it.ty);
    let mut exposed: FxHashSet<_> = parameters.chain(unions).collect();
    for expr in design.exprs.values() {
        match (&expr.kind, types[expr.ty]) {
            (&ExprKind::Convert { operand, .. }, Type::Pointer { to, .. })
                if types.pointee(design[operand].ty) != Some(to) =>
            {
                exposed.extend([expr.ty, design[operand].ty])
            }
            (
                ExprKind::Builtin {
                    builtin: Builtin::Intrinsic(Intrinsic::Copy { .. } | Intrinsic::Fill),
                    arguments,
                },
                _,
            ) => exposed.extend(arguments.iter().map(|&it| design[it].ty)),
            (ExprKind::Assign { .. }, Type::Array { .. }) => _ = exposed.insert(expr.ty),
            _ => {}
        }
    }
    let mut all: FxHashSet<_> = design.exprs.values().filter_map(|expr| types.scalar(expr.ty)).collect();
    // Intel has no signed type of one bit.
    all.retain(|&it| {
        it.is_arbitrary() && !it.is_wide() && !fills_holder(it) && it.bits() > it.is_signed().into()
    });
    all.retain(|&it| !exposed.iter().any(|&ty| contains(types, ty, it, 0)));
    all
}

impl Translator<'_> {
    /// The name that declarations give `scalar`, if it is one of Intel's.
    pub(super) fn narrow_name(&mut self, scalar: Scalar) -> Option<String> {
        let integer = self.declarable.get(&scalar).map(|it| exact(it.bits(), it.is_signed()))?;
        if self.narrow_names.iter().all(|known| known.0 != integer) {
            self.narrow_names.push((integer, self.names.keep(&integer.to_string())));
        }
        self.narrow_names.iter().find(|known| known.0 == integer).map(|known| known.1.clone())
    }

    pub(super) fn has_narrow_part(&self, ty: TypeId) -> bool {
        self.declarable.iter().any(|&scalar| contains(&self.design.types, ty, scalar, 1))
    }

    /// The plain type that `expr` must be cast to, if it is an operand that has one of Intel's types.
    pub(super) fn widened(&self, expr: ExprId) -> Option<Scalar> {
        use ExprKind::*;
        let (design, own) = (self.design, self.scalar_of(expr).filter(|it| self.declarable.contains(it))?);
        let plain = holder(own).promoted();
        let is_stored = match design[expr].kind {
            Builtin { builtin, .. } => matches!(builtin, self::Builtin::Channel(_)),
            Var(_) | Index { .. } | Deref(_) | Member { .. } | Call { .. } | Aggregate(_) => true,
            ref kind => kind.target().is_some(),
        };
        // A conversion to a wider integer writes a cast of its own, or needs none.
        let is_converted = design.parent_expr(expr).is_some_and(|outer| {
            let is_wider = |to: Scalar| {
                let is_integer = to.is_plain() && !to.is_float() && to != Scalar::Bool;
                is_integer && fits(own, to) && (!self.is_operand(outer) || holder(to).promoted() != plain)
            };
            matches!(design[outer].kind, Convert { .. })
                && !own.is_fixed()
                && self.scalar_of(outer).is_some_and(is_wider)
        });
        (is_stored && self.is_operand(expr) && self.design.is_value_used(expr) && !is_converted)
            .then_some(plain)
    }

    /// The port defines the types itself, since the header would also take `uint8_t` and its kin.
    pub(super) fn narrow_typedefs(&self) -> String {
        let typedefs = |ty: fn(Scalar) -> String| -> Code {
            self.narrow_names
                .iter()
                .map(|(it, name)| Declaration::new(format!("typedef {}", ty(*it)), name))
                .collect()
        };
        let intels = |it: Scalar| {
            format!("{} __attribute__((__ap_int({})))", Scalar::integer(32, it.is_signed()), it.bits())
        };
        let arms = Code::pragma("OPENCL EXTENSION cl_intel_arbitrary_precision_integers : enable")
            .then(typedefs(intels))
            .then(Code::directive("else", ""))
            .then(typedefs(|it| holder(it).to_string()));
        let all = Code::comment("The types of Intel's ihc_apint.h, which its emulator lacks.")
            .then(Code::conditional(Code::directive("ifdef", "INTELFPGA_CL"), arms));
        if self.narrow_names.is_empty() { String::new() } else { all.to_string() }
    }
}
