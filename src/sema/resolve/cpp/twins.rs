//! `long long` and `signed char`, which hold the same values as `long` and `char` but choose other overloads.
//!
//! As enums do, each has a handle of its own until the program is resolved.

use crate::preprocess::TokenId;
use crate::sema::resolve::Resolver;
use crate::sema::*;

const SCALARS: [Scalar; 3] = [Scalar::Char, Scalar::Long, Scalar::ULong];

impl Resolver {
    pub(super) fn make_twins(&mut self) {
        if self.program.language == Language::Cpp {
            self.cpp.twins = SCALARS.map(|scalar| self.program.types.distinct(Type::Scalar(scalar))).into();
        }
    }

    /// `signed char` for `char`, and `long long` for `long` of either sign. Any other type stays.
    pub(in crate::sema::resolve) fn twin_of(&self, ty: TypeId) -> TypeId {
        let types = &self.program.types;
        self.cpp.twins.iter().copied().find(|&twin| types[twin] == types[ty]).unwrap_or(ty)
    }

    /// Whether they are two types that differ in no more than that.
    pub(in crate::sema::resolve) fn are_twins(&self, a: TypeId, b: TypeId) -> bool {
        let is_twin_of =
            |twin, plain| twin != plain && self.twin_of(plain) == twin && !self.is_distinct(plain);
        is_twin_of(a, b) || is_twin_of(b, a)
    }

    fn is_distinct(&self, ty: TypeId) -> bool {
        self.cpp.enums.contains_key(&ty) || self.cpp.own_header.numbers.contains_key(&ty)
    }

    /// The type that the keywords `words` name, which is `ty` in C.
    pub(in crate::sema::resolve) fn spelled_twin(&self, words: &[TokenId], ty: TypeId) -> TypeId {
        let count = |word| words.iter().filter(|&&token| self.text(token) == word).count();
        let is_twin = count("long") == 2 || count("signed") + count("char") == 2;
        // The header of a port stands for OpenCL C, which has one type of each size.
        let is_users =
            !self.cpp.own_header.body.is_some_and(|it| it.contains(self.program.unit[words[0]].span));
        if is_twin && is_users { self.twin_of(ty) } else { ty }
    }

    /// Makes a result of 64 bits a `long long` if one of its `operands` is.
    pub(super) fn widest_of(&mut self, result: ExprId, operands: &[ExprId]) -> ExprId {
        let is_long_long =
            |&operand: &ExprId| self.cpp.twins.iter().skip(1).any(|&twin| twin == self.ty(operand));
        if operands.iter().any(is_long_long) { self.as_long_long(result) } else { result }
    }

    pub(in crate::sema::resolve) fn as_long_long(&mut self, result: ExprId) -> ExprId {
        if matches!(self.ty(result), Types::LONG | Types::ULONG) {
            self.program.exprs[result].ty = self.twin_of(self.ty(result));
        }
        result
    }
}
