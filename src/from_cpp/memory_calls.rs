//! Turns `memcpy`, `memset` and the assignment of an array into loops.

use super::text::of_code;
use super::types::Written;
use super::{Subject, Translator, names};
use crate::edit::{Code, Declaration, Expr, Function};
use crate::sema::{BinaryOp, ExprId, ExprKind, Intrinsic, Space, TypeId};

impl Translator<'_> {
    /// A pointer to the first of the innermost elements that `pointer` reaches, before any cast to `void *`.
    fn elements(&mut self, written: ExprId) -> (Expr, Space) {
        let (design, pointer) = (self.design, self.design.uncast_pointer(written));
        if pointer != written {
            self.excuse(design[written].tokens);
        }
        let extents = design.types.pointee(design[pointer].ty).map(|to| design.types.dimensions(to).1);
        let (value, space) = (self.expr(pointer), self.space_of_pointer(pointer).unwrap_or_default());
        (extents.into_iter().flatten().fold(value, |rows, _| rows.index(0)), space)
    }

    /// Whether `bytes` is a multiple of `size` whatever the variables in it are.
    fn is_multiple(&self, bytes: ExprId, size: u64) -> bool {
        let design = self.design;
        match design[bytes].kind {
            _ if size == 1 => true,
            ExprKind::Integer(value) => {
                (value as u64).is_multiple_of(size)
                    && !self.copier.is_from_setting(design[bytes].tokens.first)
            }
            ExprKind::Convert { operand, .. } => {
                size.is_power_of_two()
                    && design.types.is_integer(design[operand].ty)
                    && self.is_multiple(operand, size)
            }
            ExprKind::Binary(BinaryOp::Multiply, a, b) => {
                self.is_multiple(a, size) || self.is_multiple(b, size)
            }
            _ => false,
        }
    }

    /// `memcpy`, `memmove` or `memset`, as a call of a function that loops over whole elements.
    pub(super) fn memory_call(&mut self, call: ExprId, intrinsic: Intrinsic, arguments: &[ExprId]) -> Expr {
        let design = self.design;
        let &[to, from, bytes] = arguments else { return self.unported(call, "this call") };
        if design.parent_expr(call).is_some_and(|outer| {
            !matches!(design[outer].kind, ExprKind::Comma(..)) && design[outer].ty != crate::sema::Types::VOID
        }) {
            return self.unported(call, "the result of `memcpy` or `memset`");
        }
        let ((to, to_space), element) = (self.elements(to), design.moved_element(call));
        if intrinsic == Intrinsic::Fill && design.constant_integer(from) == Some(0) {
            self.hold(design[from].tokens);
        }
        let (from, from_space) = match intrinsic {
            Intrinsic::Copy { .. } => {
                let (from, space) = self.elements(from);
                (from, Some(space))
            }
            _ => (self.expr(from), None),
        };
        let is_whole = element.is_none_or(|ty| self.is_multiple(bytes, design.types.size(ty)));
        let may_overlap = intrinsic == Intrinsic::Copy { may_overlap: true } && from_space == Some(to_space);
        let name = self.memory_helper(
            element.filter(|_| is_whole || !may_overlap),
            to_space,
            from_space,
            is_whole,
            may_overlap,
        );
        let is_by_bytes = element.is_none() || (may_overlap && !is_whole);
        let as_bytes = |pointer: Expr, space: Space| {
            if is_by_bytes { pointer.cast(format!("{} uchar *", space.keyword())) } else { pointer }
        };
        let from = match from_space {
            Some(space) => as_bytes(from, space),
            None => from,
        };
        Expr::call(name, [as_bytes(to, to_space), from, self.expr(bytes)])
    }

    fn memory_helper(
        &mut self,
        element: Option<TypeId>,
        to: Space,
        from: Option<Space>,
        is_whole: bool,
        may_overlap: bool,
    ) -> String {
        let label = element.map_or("bytes".into(), |ty| names::identifier(&self.design.types.name(ty)));
        let verb = if may_overlap {
            "move"
        } else if from.is_some() {
            "copy"
        } else {
            "fill"
        };
        let spaces = from.iter().chain([&to]).map(|space| space.keyword()).collect::<Vec<_>>().join("_to_");
        let wanted = format!("{verb}_{label}_{spaces}{}", if is_whole { "" } else { "_with_rest" });
        let write = |this: &mut Self, name: &str| {
            let ty = element
                .map_or("uchar".into(), |ty| this.declare(ty, "", Space::Private, &Written::default()));
            let source = from.map(|space| match space {
                Space::Constant => "constant".into(),
                _ => format!("{} const", space.keyword()),
            });
            let (target, [to, from, byte, bytes, i]) =
                (to.keyword(), ["to", "from", "byte", "bytes", "i"].map(Expr::name));
            let (size, counter) =
                (Expr::call("sizeof", [Expr::name(&ty)]), |start| Declaration::new("size_t", &i).init(start));
            // One element, or one byte.
            let transfer = |is_byte: bool| {
                let at = |pointer: &Expr, space: &str| match is_byte {
                    true => pointer.clone().cast(format!("{space} uchar *")).index(&i),
                    false => pointer.clone().index(&i),
                };
                at(&to, target).assign(source.as_ref().map_or(byte.clone(), |space| at(&from, space)))
            };
            let upwards = |start, end, is_byte| {
                Code::for_loop(counter(start), i.clone().lt(end), i.clone().increment(), transfer(is_byte))
            };
            let count = bytes.clone() / &size;
            let mut body = upwards(0.into(), count.clone(), false);
            if may_overlap {
                let downwards =
                    Code::for_loop(counter(count), i.clone().decrement().gt(0), None, transfer(false));
                body = Code::when_else(to.clone().gt(&from), downwards, body);
            } else if !is_whole {
                body = body.then(upwards(bytes.clone() - bytes.clone() % size, bytes.clone(), true));
            }
            let second = source
                .map_or(Declaration::new("uchar", byte), |it| Declaration::new(format!("{it} {ty} *"), from));
            let parameters =
                [Declaration::new(format!("{target} {ty} *"), to), second, Declaration::new("size_t", bytes)];
            of_code(Function::new("void", name, parameters).define(body))
        };
        let subject = Subject::Helper(format!("{wanted} {element:?}"));
        self.define(subject, None, |this| this.names.invent(&wanted), write).name
    }

    /// C assigns no arrays, as a constructor does when it initialises a member.
    pub(super) fn array_assignment(&mut self, (target, space): (Expr, Space), value: ExprId) -> Expr {
        let (types, ty) = (&self.design.types, self.design[value].ty);
        let ((element, extents), from_space) = (types.dimensions(ty), self.space_of_place(value));
        let name = self.memory_helper(Some(element), space, Some(from_space), true, false);
        let from = match self.design[value].kind {
            ExprKind::Aggregate(_) => self.temporary(value).index(0),
            _ => self.expr(value),
        };
        let [to, from] = [target, from].map(|array| extents[1..].iter().fold(array, |rows, _| rows.index(0)));
        Expr::call(name, [to, from, (types.size(ty) as i64).into()])
    }
}
