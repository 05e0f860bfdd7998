//! A program with its names resolved and its types known.

use super::{Expr, ExprId, Space, TypeId, Types};
use crate::arena::{Arena, handle};
use crate::preprocess::{TokenId, Tokens, Unit};
use crate::source::Diagnostic;

handle! {
    /// A statement. Nested statements have smaller handles than the one around them.
    StmtId
}
handle! {
    /// A variable, parameter, channel or pipe.
    VarId
}
handle! {
    /// A function. Its prototypes and its definition share one handle.
    FunctionId
}
handle! {
    /// A declaration of variables or types, or of one parameter.
    DeclarationId
}
handle! {
    /// One attribute or pragma.
    AnnotationId
}

#[derive(Debug)]
pub struct Program {
    pub unit: Unit,
    pub language: super::Language,
    pub cpp: super::CppDetails,
    pub types: Types,
    pub exprs: Arena<ExprId, Expr>,
    pub stmts: Arena<StmtId, Stmt>,
    pub vars: Arena<VarId, Var>,
    pub functions: Arena<FunctionId, Function>,
    pub declarations: Arena<DeclarationId, Declaration>,
    /// Every attribute and pragma, also those that stand before nothing they could apply to.
    pub annotations: Arena<AnnotationId, Annotation>,
    /// What would stop a compiler. A program with errors can be ported in part, but not run.
    pub errors: Vec<Diagnostic>,
    /// Names that are used and never declared. A missing `-D` or header is the usual cause.
    pub undeclared: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    /// Without the labels and attributes before it.
    pub tokens: Tokens,
    /// The first token, labels and attributes included.
    pub lead: TokenId,
    pub labels: Vec<Label>,
    /// The pragmas and attributes before it, on either side of any label.
    /// Attributes before a declaration belong to its variables instead.
    pub annotations: Vec<AnnotationId>,
    pub parent: Option<StmtId>,
    pub function: FunctionId,
}

impl Stmt {
    /// Whether a `switch` may lead to it.
    pub fn is_case(&self) -> bool {
        self.labels.iter().any(|label| !matches!(label.kind, LabelKind::Named(_)))
    }
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    Expr(ExprId),
    Declaration(DeclarationId),
    Block(Vec<StmtId>),
    If {
        condition: ExprId,
        then: StmtId,
        otherwise: Option<StmtId>,
    },
    /// The cases are [`Label`]s of statements in the body.
    Switch {
        value: ExprId,
        body: StmtId,
    },
    Loop(Loop),
    Break,
    Continue,
    Goto(String),
    Return(Option<ExprId>),
}

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub form: LoopForm,
    pub init: Option<StmtId>,
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: StmtId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopForm {
    For,
    While,
    Do,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub kind: LabelKind,
    /// With the colon.
    pub tokens: Tokens,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LabelKind {
    Named(String),
    Case(i64),
    Default,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    /// From the first attribute to the `;`, if there is one.
    pub tokens: Tokens,
    /// What stands between the leading attributes and the first declarator.
    pub specifiers: Tokens,
    /// The specifiers that name the type, as in `unsigned int`.
    pub type_tokens: Option<Tokens>,
    /// The word `channel` or `pipe`.
    pub channel_keyword: Option<TokenId>,
    /// Empty if it declares only types or functions.
    pub vars: Vec<VarId>,
    /// The attributes that all of its variables share.
    pub annotations: Vec<AnnotationId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Program,
    Parameter(FunctionId),
    Block(FunctionId),
}

impl Scope {
    pub fn function(self) -> Option<FunctionId> {
        if let Scope::Parameter(function) | Scope::Block(function) = self { Some(function) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Var {
    /// Empty for a parameter without a name.
    pub name: String,
    pub name_token: TokenId,
    pub ty: TypeId,
    /// Where the variable itself lives. A parameter is private even if it points elsewhere.
    pub space: Space,
    pub scope: Scope,
    pub is_const: bool,
    /// Whether it, a member of it or what it points to is `volatile`. A cast can make any access
    /// volatile, so ask [`Program::is_volatile`] about an access.
    pub is_volatile: bool,
    /// Whether the qualifier is on the variable, as in `int *volatile p`.
    pub is_itself_volatile: bool,
    pub is_restrict: bool,
    /// Whether there is one for the whole program, not one for each call or work-group.
    pub is_static: bool,
    pub declaration: DeclarationId,
    /// The name with its stars and extents, without attributes after it.
    pub declarator: Tokens,
    /// The declarator with its own attributes and its initialiser.
    pub tokens: Tokens,
    /// The array extents that the declarator spells out, outermost first.
    pub extents: Vec<Option<ExprId>>,
    pub init: Option<ExprId>,
    /// Its declaration's attributes, then its own.
    pub annotations: Vec<AnnotationId>,
    /// The value of a scalar constant.
    pub constant: Option<super::Constant>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub name_token: TokenId,
    pub is_kernel: bool,
    pub parameters: Vec<VarId>,
    pub returns: TypeId,
    /// None for a function that only an RTL library defines.
    pub body: Option<StmtId>,
    /// The definition, or else the first prototype, with its leading attributes.
    pub tokens: Tokens,
    /// What stands between the leading attributes and the declarator.
    pub specifiers: Tokens,
    /// The parameter list with its parentheses.
    pub parameter_tokens: Tokens,
    /// From the prototypes and the definition.
    pub annotations: Vec<AnnotationId>,
    pub prototypes: Vec<DeclarationId>,
}

#[derive(Clone, Debug)]
pub struct Annotation {
    /// Without the underscores of `__name__`.
    pub name: String,
    pub syntax: Syntax,
    /// The name and the arguments.
    pub tokens: Tokens,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `specifier` is the whole `__attribute__((...))`, which may hold several attributes.
    Attribute { specifier: Tokens },
    /// A position in `Unit::pragmas`.
    Pragma(usize),
}

#[derive(Clone, Debug)]
pub struct Argument {
    /// The `key` of `key=value` in an attribute, or of `key(value)` in a pragma.
    pub key: Option<String>,
    /// The value alone.
    pub tokens: Tokens,
    /// None for a type or for text that is no expression. A bare word such as `cyclic` is `Invalid`.
    pub value: Option<ExprId>,
}

macro_rules! index_program {
    ($($handle:ty => $field:ident: $item:ty,)*) => {$(
        impl std::ops::Index<$handle> for Program {
            type Output = $item;
            fn index(&self, handle: $handle) -> &$item {
                &self.$field[handle]
            }
        }
    )*};
}

index_program! {
    ExprId => exprs: Expr,
    StmtId => stmts: Stmt,
    VarId => vars: Var,
    FunctionId => functions: Function,
    DeclarationId => declarations: Declaration,
    AnnotationId => annotations: Annotation,
}
