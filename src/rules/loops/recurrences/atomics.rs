//! An atomic function as plain statements on a variable. In a port the work-items run one after another.

use super::has_room_before;
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::rules::engine::Rewriter;
use crate::rules::loops::counting::{greatest, least};
use crate::sema::*;

/// A call that changes one integer and gives what it held, and that may run just before its statement.
pub struct AtomicCall {
    pub call: ExprId,
    pub pointer: ExprId,
    /// The type of the integer.
    pub ty: TypeId,
    kind: Atomic,
    operand: Option<ExprId>,
}

impl AtomicCall {
    pub fn of(design: &Design, call: ExprId) -> Option<AtomicCall> {
        use Atomic::*;
        let (Builtin::Atomic(kind), arguments) = design.as_builtin(call)? else { return None };
        let (pointer, operand) = match (kind, arguments) {
            (Increment | Decrement, &[pointer]) => (pointer, None),
            (Add | Subtract | Exchange | Min | Max | And | Or | Xor, &[pointer, operand]) => {
                (pointer, Some(operand))
            }
            _ => return None,
        };
        let ty = design.types.pointee(design[pointer].ty).filter(|&it| design.types.is_integer(it))?;
        let is_pure = !arguments.iter().any(|&it| design.facts().has_side_effects(it));
        (is_pure && has_room_before(design, call)).then_some(AtomicCall { call, pointer, ty, kind, operand })
    }

    /// Puts the call's work on `held` before its statement, between `before` and `after`.
    pub fn write_out(&self, rw: &mut Rewriter, editor: &mut Editor, held: &Expr, [before, after]: [Code; 2]) {
        let (design, name) = (rw.design, rw.design.types.name(self.ty));
        let operand = self.operand.map_or(1.into(), |operand| {
            editor.assume(Assumption::TypeOf(operand));
            let (text, ty) = (editor.expr(design, operand), design[design.written_expr(operand)].ty);
            let is_number = text.as_ref().iter().all(u8::is_ascii_digit) && text.as_ref().len() < 10;
            let is_exact = design.types.scalar(ty) == design.types.scalar(self.ty);
            let is_compared = matches!(self.kind, Atomic::Min | Atomic::Max);
            if is_exact || is_number && !is_compared { text } else { text.cast(&name) }
        });
        let update = |op| held.clone().update(op, &operand);
        let change = match self.kind {
            Atomic::Add | Atomic::Increment => update(BinaryOp::Add),
            Atomic::Subtract | Atomic::Decrement => update(BinaryOp::Subtract),
            Atomic::And => update(BinaryOp::BitAnd),
            Atomic::Or => update(BinaryOp::BitOr),
            Atomic::Xor => update(BinaryOp::BitXor),
            Atomic::Min => held.clone().assign(least(design, held.clone(), operand.clone())),
            Atomic::Max => held.clone().assign(greatest(design, held.clone(), operand.clone())),
            _ => held.clone().assign(&operand),
        };
        editor.assume(Assumption::TypeOf(self.call));
        if let Some(stmt) = design.as_statement(self.call) {
            return editor.replace_statement(design, stmt, before.then(change).then(after));
        }
        let (tokens, stmt) = (design[self.call].tokens, design.stmt_of(self.call).expect("it can run first"));
        let old = Expr::name(rw.name(rw.locate(tokens), "old"));
        let kept = Declaration::new(format_args!("const {name}"), &old).init(held);
        editor.replace(tokens, old);
        editor.surround(design, stmt, before.then(kept).then(change).then(after), Code::default());
    }
}
