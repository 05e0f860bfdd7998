//! The header that hlsport writes for a C++ port.
//!
//! While it is unedited, its vectors, numbers and built-in functions become OpenCL C's own, with the
//! meaning that the header's text gives them. The rest of it, and all of an edited one, is ordinary C++.

use rustc_hash::FxHashMap;

use super::call::values;
use super::function::Callable;
use super::{Actual, Operand};
use crate::preprocess::{Tokens, Unit};
use crate::sema::resolve::Resolver;
use crate::sema::*;
use crate::source::{Span, own_header};
use crate::syntax::Node;

#[derive(Default)]
pub(in crate::sema::resolve) struct OwnHeader {
    pub body: Option<Span>,
    /// The types of its `half` and `exact_int`, each with the type that it converts to.
    pub numbers: FxHashMap<TypeId, TypeId>,
}

impl OwnHeader {
    pub(in crate::sema::resolve) fn of(unit: &Unit, frame: &own_header::Frame) -> Self {
        let body = unit.files.iter().find_map(|&file| {
            let range = frame.intact_body(&unit.sources[file].bytes)?;
            Some(Span::new(file, range.start, range.end))
        });
        let header = Self { body, numbers: FxHashMap::default() };
        // A user's macro that is expanded inside the header changes it as an edit does.
        let is_changed = unit.groups.values().any(|group| {
            let definition = group.called.map(|called| unit.macros[called].directive);

            header.holds(group.span)
                && definition.is_some_and(|span| !header.holds(span) && unit.is_users(span))
        });
        if is_changed { Self::default() } else { header }
    }

    pub(super) fn is_present(&self) -> bool {
        self.body.is_some()
    }

    fn holds(&self, span: Span) -> bool {
        self.body
            .is_some_and(|body| body.file == span.file && body.start <= span.start && span.end <= body.end)
    }
}

impl Resolver {
    pub(super) fn is_in_own_header(&self, node: Node) -> bool {
        self.cpp.own_header.holds(self.program.unit[node.tokens().last].span)
    }

    /// The type that stands for a class or an alias of the header, which `definition` defines.
    pub(super) fn own_header_type(
        &mut self,
        definition: Node,
        name: &str,
        arguments: &[Actual],
    ) -> Option<TypeId> {
        self.is_in_own_header(definition).then_some(())?;
        let types = &mut self.program.types;
        let (number, converts_to) = match (name, arguments) {
            ("vec", &[Actual::Type(lane), Actual::Value(lanes @ (2 | 3 | 4 | 8 | 16))]) => {
                let lane = types.scalar(lane.ty).filter(|lane| !matches!(lane, Scalar::Exact { .. }))?;
                return Some(types.numeric(lane, lanes as u8));
            }
            ("stream_word", &[Actual::Type(value)]) => return Some(value.ty),
            ("half", []) => (types.numeric(Scalar::Half, 1), Scalar::Float),
            ("exact_int", &[Actual::Value(bits @ 1..=64), Actual::Value(signed)]) => {
                let exact = Scalar::Exact { bits: bits as _, signed: signed != 0 };
                (types.distinct(Type::Scalar(exact)), Scalar::integer(bits as u32, signed != 0))
            }
            _ => return None,
        };
        self.cpp.own_header.numbers.insert(number, types.numeric(converts_to, 1));
        Some(number)
    }

    /// A type of ap_cint.h. It stores so many bits, and computes as a bit-field does.
    pub(in crate::sema::resolve) fn promoted_integer(&mut self, exact: Scalar) -> TypeId {
        let types = &mut self.program.types;
        if matches!(exact.bits(), 8 | 16 | 32 | 64) {
            return types.numeric(Scalar::integer(exact.bits(), exact.is_signed()), 1);
        }
        let number = types.distinct(Type::Scalar(exact));
        self.cpp.own_header.numbers.insert(number, Types::INT);
        number
    }

    /// A call of one of the header's functions that OpenCL C has built in.
    pub(super) fn own_header_call(
        &mut self,
        candidates: &[Callable],
        name: Node,
        operands: &[Operand],
        tokens: Tokens,
    ) -> Option<ExprId> {
        let (tree, name) = (self.tree(), super::bare_name(name).tokens().first);
        let is_own =
            |one: &Callable| one.class.is_none() && self.is_in_own_header(tree.node(one.declaration));
        (!candidates.is_empty() && candidates.iter().all(is_own)).then_some(())?;
        // A word of a stream is the value whose bits it holds.
        match (self.text(name), &values(operands)?[..]) {
            ("to_word" | "from_word", &[value]) => return Some(value),
            ("read_word", &[stream, value]) => return self.library_method(stream, "read", &[value], tokens),
            ("read_nb_word", &[stream, value]) => {
                return self.library_method(stream, "read_nb", &[value], tokens);
            }
            _ => {}
        }
        let (builtin, _) = Builtin::named(self.text(name))?;
        // The header's copies are plain loops, and take other arguments.
        if matches!(builtin, Builtin::AsyncCopy { .. } | Builtin::WaitForCopies) {
            return None;
        }
        let argument = |value| match self.static_type(value) {
            Types::BOOL if builtin != Builtin::Reinterpret => self.convert(value, Types::INT),
            _ => self.decay(value),
        };
        let arguments = values(operands)?.into_iter().map(argument).collect();
        Some(self.builtin_call(name, arguments, tokens))
    }

    /// `vector.pick(2, 0)`, `vector.at(2, 0)` and `vector[2]`. None unless the lanes are constant.
    pub(super) fn lanes_of(&mut self, base: ExprId, indexes: &[ExprId], tokens: Tokens) -> Option<ExprId> {
        let Type::Vector(scalar, count) = self.type_of(base) else { return None };
        let lane = |&index: &ExprId| {
            u8::try_from(self.program.constant_integer(index)?)
                .ok()
                .filter(|&lane| lane < count.next_power_of_two())
        };
        let lanes: Vec<_> = indexes.iter().map(lane).collect::<Option<_>>()?;
        let ty = matches!(lanes.len(), 1 | 2 | 3 | 4 | 8 | 16)
            .then(|| self.program.types.numeric(scalar, lanes.len() as u8))?;
        Some(self.push(ExprKind::Swizzle { base, lanes }, ty, tokens))
    }

    /// The right operand of `left op right`. A vector's shift takes its count modulo the width.
    pub(super) fn masked_count(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        let (true, Type::Vector(lane, _)) =
            (op.is_shift() && self.cpp.own_header.is_present(), self.type_of(left))
        else {
            return right;
        };
        let tokens = self.program[right].outer_tokens();
        let mask = self.push(ExprKind::Integer((lane.bits() - 1).into()), Types::INT, tokens);
        self.binary_of(BinaryOp::BitAnd, tokens.first, right, mask, tokens)
    }

    /// `target op= value` for the header's numbers, which compute in the type that they convert to.
    pub(super) fn own_number_update(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let stored = *self.cpp.own_header.numbers.get(&self.ty(target))?;
        let (own, other) = (self.program.types.scalar(stored)?, self.program.types.scalar(self.ty(value))?);
        let through =
            self.program.types.numeric(if op.is_shift() { own.promoted() } else { own.common(other) }, 1);
        let value = if op.is_shift() {
            self.convert_to_numeric(value, other.promoted(), 1)
        } else {
            self.convert(value, through)
        };
        Some(self.push(ExprKind::Update { op, target, value, through }, self.ty(target), tokens))
    }
}
