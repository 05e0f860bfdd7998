//! What a program in C++ was before it became the model of OpenCL C.

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Builtin, ExprId, ExprKind, FunctionId, Intrinsic, Program, RecordId, TypeId, Types, VarId};
use crate::preprocess::Tokens;
use crate::source::Span;
use crate::syntax::Tree;

/// The language of a program, whoever's compiler it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    OpenCl,
    /// Vitis HLS C++.
    Cpp,
    /// Vitis HLS C.
    C,
}

/// Empty for OpenCL C. The instances of a template share its tokens.
#[derive(Debug, Default)]
pub struct CppDetails {
    /// All that was written, also what no kernel reaches.
    pub tree: Option<Arc<Tree>>,
    /// The header or the helpers that hlsport supplies with a port, if they are there and unedited.
    /// OpenCL C that was ported from C++ has this too.
    pub own_header: Option<Span>,
    pub functions: FxHashMap<FunctionId, FunctionOrigin>,
    /// The pointers that were written as references. Each use of one is inside a `Deref`.
    pub references: FxHashSet<VarId>,
    /// The variables that nobody wrote, such as `this`. Their tokens are those of what needs them.
    pub hidden_vars: FxHashSet<VarId>,
    /// The names of the variables that are used and only declared.
    pub variables_of_other_files: Vec<crate::preprocess::TokenId>,
    /// The specifier that defines each class.
    pub classes: FxHashMap<RecordId, Tokens>,
    /// Each name of a type that was resolved, with its meaning and the function that it stands in.
    pub type_names: Vec<(Tokens, TypeId, Option<FunctionId>)>,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionOrigin {
    /// What its first parameter, `this`, points to.
    pub class: Option<TypeId>,
    /// A constructor returns `this`.
    pub is_constructor: bool,
    pub returns_reference: bool,
    /// Its own and those of the classes around it, by the parameters' names.
    pub template_arguments: Vec<(String, TemplateValue)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateValue {
    Type(TypeId),
    Integer(i64),
}

/// Whether the C library declares this name.
pub fn is_c_library_name(name: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| include_str!("c_library.txt").split_whitespace().collect());
    NAMES.contains(name)
}

impl Program {
    /// Whether this text is in a C++ header that hlsport supplies, and so is not the user's code.
    pub fn is_in_library(&self, span: Span) -> bool {
        (self.language != Language::OpenCl && self.unit.sources[span.file].built_in)
            || self.cpp.own_header.is_some_and(|header| header.contains(span))
    }

    /// The same for the body of a function.
    pub fn is_library(&self, function: FunctionId) -> bool {
        self[function].body.is_some_and(|body| self.is_in_library(self.unit[self[body].tokens.last].span))
    }

    /// Whether it is HLS C or C++, and not OpenCL C.
    pub fn is_cpp(&self) -> bool {
        self.language != Language::OpenCl
    }

    /// The places that a concatenation joins. Any other place is its own only part.
    pub fn joined_places(&self, place: ExprId) -> Vec<ExprId> {
        match self.as_builtin(place) {
            Some((Builtin::Intrinsic(Intrinsic::Concatenate), parts)) => {
                parts.iter().flat_map(|&part| self.joined_places(part)).collect()
            }
            _ => vec![place],
        }
    }

    /// A pointer as it was before any casts.
    pub fn uncast_pointer(&self, mut pointer: ExprId) -> ExprId {
        while let ExprKind::Convert { operand, .. } = self[pointer].kind
            && self.types.pointee(self[operand].ty).is_some()
        {
            pointer = operand;
        }
        pointer
    }

    /// The type of the whole elements that a call of `memcpy` or `memset` can be said to store, if there is one.
    pub fn moved_element(&self, call: ExprId) -> Option<TypeId> {
        let (Builtin::Intrinsic(intrinsic), &[to, from, _]) = self.as_builtin(call)? else { return None };
        let element = |pointer| {
            let pointee = self.types.pointee(self[self.uncast_pointer(pointer)].ty)?;
            Some(self.types.dimensions(pointee).0).filter(|&ty| ty != Types::VOID)
        };
        element(to).filter(|&ty| match intrinsic {
            Intrinsic::Copy { .. } => element(from) == Some(ty),
            _ => {
                self.constant_integer(from) == Some(0)
                    && self.types.scalar(ty).is_some_and(|it| !it.is_wide())
            }
        })
    }
}
