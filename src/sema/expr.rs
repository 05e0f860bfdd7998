//! Typed expressions. Every conversion is explicit, and reading a place is implicit.

use super::{Builtin, FunctionId, StmtId, TypeId, VarId};
use crate::arena::handle;
use crate::preprocess::{TokenId, Tokens};

handle! {
    /// An expression. Operands have smaller handles than the expression that uses them.
    ExprId
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    /// Without the parentheses around it. An implicit conversion has its operand's tokens.
    pub tokens: Tokens,
    /// How many pairs of parentheses enclose it.
    pub parentheses: u16,
    pub parent: Parent,
}

impl Expr {
    /// With the parentheses around it.
    pub fn outer_tokens(&self) -> Tokens {
        let pairs = u32::from(self.parentheses);
        Tokens::new(TokenId(self.tokens.first.0 - pairs), TokenId(self.tokens.last.0 + pairs))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parent {
    /// An array extent, an argument of a hint, or an initialiser at program scope.
    None,
    Expr(ExprId),
    Stmt(StmtId),
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An integer or character literal, an enumerator or a `sizeof`, wrapped to its type.
    Integer(i64),
    Float(f64),
    /// Without the closing zero.
    String(Vec<u8>),
    Var(VarId),
    /// The operand is promoted, except for `!`.
    Unary(UnaryOp, ExprId),
    /// The operands have one type, except that a scalar shift count keeps its own, as do those of
    /// a fixed-point product or quotient. They may be pointers
    /// in a comparison, and any scalars or pointers for a short-circuiting `&&` or `||`.
    Binary(BinaryOp, ExprId, ExprId),
    /// `pointer + index`, or `pointer - index` if `backwards`.
    Offset {
        pointer: ExprId,
        index: ExprId,
        backwards: bool,
    },
    /// The distance between two pointers, in elements.
    Distance(ExprId, ExprId),
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// `target op= value`, computed in the type `through`. That is the target's own type for a pointer.
    Update {
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        through: TypeId,
    },
    /// `++` or `--`.
    Step {
        target: ExprId,
        up: bool,
        postfix: bool,
    },
    /// A vector condition selects lane by lane.
    Conditional {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    Comma(ExprId, ExprId),
    /// Between numbers, from a scalar to every lane, between pointers and integers, or to `void`.
    Convert {
        operand: ExprId,
        is_cast: bool,
    },
    /// An array as a pointer to its first element.
    Decay(ExprId),
    AddressOf(ExprId),
    Deref(ExprId),
    /// The base is an array (not decayed), a pointer or a vector.
    Index {
        base: ExprId,
        index: ExprId,
    },
    /// `a->b` has an implicit `Deref` as its base. `member` indexes `Record::members`.
    Member {
        base: ExprId,
        member: usize,
    },
    /// Lane 3 of a vector of three, which `.hi` and `.odd` name, is undefined.
    Swizzle {
        base: ExprId,
        lanes: Vec<u8>,
    },
    /// Bits `high` to `low` of an `ap_int` or `ap_fixed`, as an unsigned integer of its whole width.
    /// Without `low` it is one bit, as a `bool`. The positions are `int`s.
    Bits {
        base: ExprId,
        high: ExprId,
        low: Option<ExprId>,
    },
    /// The parts are scalars and vectors of the element type, with the right number of lanes in all.
    Vector(Vec<ExprId>),
    /// A braced initialiser or compound literal: zero but for these values at these byte offsets.
    Aggregate(Vec<(u64, ExprId)>),
    Call {
        function: FunctionId,
        arguments: Vec<ExprId>,
    },
    /// The first token is its name. Arguments have the types of the chosen overload.
    Builtin {
        builtin: Builtin,
        arguments: Vec<ExprId>,
    },
    /// Has an error. Its operands are kept, so that rules still find what is inside.
    Invalid(Vec<ExprId>),
}

impl ExprKind {
    /// In the order in which they are evaluated.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = ExprId> + '_ {
        use ExprKind::*;
        let (few, many, parts): (_, &[ExprId], &[(u64, ExprId)]) = match *self {
            Integer(_) | Float(_) | String(_) | Var(_) => ([None; 3], &[], &[]),
            Unary(_, a)
            | Step { target: a, .. }
            | Convert { operand: a, .. }
            | Decay(a)
            | AddressOf(a)
            | Deref(a)
            | Member { base: a, .. }
            | Swizzle { base: a, .. } => ([Some(a), None, None], &[], &[]),
            Binary(_, a, b)
            | Offset { pointer: a, index: b, .. }
            | Distance(a, b)
            | Comma(a, b)
            | Assign { value: a, target: b }
            | Update { value: a, target: b, .. }
            | Index { base: a, index: b } => ([Some(a), Some(b), None], &[], &[]),
            Bits { base, high, low } => ([Some(base), Some(high), low], &[], &[]),
            Conditional { condition, then, otherwise } => ([condition, then, otherwise].map(Some), &[], &[]),
            Vector(ref all)
            | Invalid(ref all)
            | Call { arguments: ref all, .. }
            | Builtin { arguments: ref all, .. } => ([None; 3], all, &[]),
            Aggregate(ref parts) => ([None; 3], &[], parts),
        };
        // Every walk comes by here, and a chain of the three is several times as slow.
        let count = few.iter().filter(|it| it.is_some()).count() + many.len() + parts.len();
        (0..count).map(move |at| match few.get(at) {
            Some(&Some(operand)) => operand,
            _ => many.get(at).copied().unwrap_or_else(|| parts[at].1),
        })
    }

    /// The place that it assigns to, if it is an assignment of any kind.
    pub fn target(&self) -> Option<ExprId> {
        match *self {
            Self::Assign { target, .. } | Self::Update { target, .. } | Self::Step { target, .. } => {
                Some(target)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Negate,
    Complement,
    Not,
}

impl UnaryOp {
    pub(super) fn spelled(spelling: &str) -> UnaryOp {
        match spelling {
            "+" => UnaryOp::Plus,
            "-" => UnaryOp::Negate,
            "~" => UnaryOp::Complement,
            _ => UnaryOp::Not,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    And,
    Or,
}

impl BinaryOp {
    const SPELLED: [(BinaryOp, &str); 18] = [
        (Self::Add, "+"),
        (Self::Subtract, "-"),
        (Self::Multiply, "*"),
        (Self::Divide, "/"),
        (Self::Remainder, "%"),
        (Self::ShiftLeft, "<<"),
        (Self::ShiftRight, ">>"),
        (Self::BitAnd, "&"),
        (Self::BitOr, "|"),
        (Self::BitXor, "^"),
        (Self::Less, "<"),
        (Self::LessEqual, "<="),
        (Self::Greater, ">"),
        (Self::GreaterEqual, ">="),
        (Self::Equal, "=="),
        (Self::NotEqual, "!="),
        (Self::And, "&&"),
        (Self::Or, "||"),
    ];

    pub fn spelled(spelling: &str) -> Option<BinaryOp> {
        Self::SPELLED.iter().find(|&&(_, known)| known == spelling).map(|&(op, _)| op)
    }

    pub fn spelling(self) -> &'static str {
        Self::SPELLED[self as usize].1
    }

    pub fn is_comparison(self) -> bool {
        matches!(
            self,
            Self::Less | Self::LessEqual | Self::Greater | Self::GreaterEqual | Self::Equal | Self::NotEqual
        )
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::And | Self::Or)
    }
}
