//! The HLS library. Each hook gives None for what is none of its business.

use super::Resolver;
use crate::preprocess::Tokens;
use crate::sema::*;

#[allow(dead_code)]
pub(super) enum TemplateArgument {
    Type(TypeId),
    Value(i64),
}

/// The text of a header that ships with Vitis or with its C++ compiler.
pub fn library_header(name: &str) -> Option<String> {
    matches!(
        name,
        "assert.h" | "math.h" | "stdio.h" | "stdlib.h" | "string.h" | "iostream" | "type_traits" | "cmath"
    )
    .then(String::new)
}

pub(super) fn is_template(_name: &str) -> bool {
    false
}

pub(super) fn attach_pragmas(_program: &mut Program) {}

impl Resolver {
    pub(super) fn library_type(&mut self, _: &str, _: &[TemplateArgument], _: Tokens) -> Option<TypeId> {
        None
    }
    pub(super) fn library_template_of(&mut self, _: TypeId) -> Option<(&'static str, Vec<TemplateArgument>)> {
        None
    }
    pub(super) fn library_binary(&mut self, _: BinaryOp, _: ExprId, _: ExprId, _: Tokens) -> Option<ExprId> {
        None
    }
    pub(super) fn library_unary(&mut self, _: UnaryOp, _: ExprId, _: Tokens) -> Option<ExprId> {
        None
    }
    pub(super) fn library_assignment(
        &mut self,
        _: Option<BinaryOp>,
        _: ExprId,
        _: ExprId,
        _: Tokens,
    ) -> Option<ExprId> {
        None
    }
    pub(super) fn library_comma(&mut self, _: ExprId, _: ExprId, _: Tokens) -> Option<ExprId> {
        None
    }
    pub(super) fn library_subscript(&mut self, _: ExprId, _: ExprId, _: Tokens) -> Option<ExprId> {
        None
    }
    pub(super) fn library_method(&mut self, _: ExprId, _: &str, _: &[ExprId], _: Tokens) -> Option<ExprId> {
        None
    }
    pub(super) fn library_construct(&mut self, _: TypeId, _: &[ExprId], _: Tokens) -> Option<ExprId> {
        None
    }
    pub(super) fn library_constant(&mut self, _: TypeId, _: &str, _: Tokens) -> Option<ExprId> {
        None
    }
    pub(super) fn library_function(&mut self, _: &str, _: &[ExprId], _: Tokens) -> Option<ExprId> {
        None
    }
    pub(super) fn library_task(&mut self, _: ExprId, tokens: Tokens) -> ExprId {
        self.refuse(tokens, "`hls::task`")
    }
}
