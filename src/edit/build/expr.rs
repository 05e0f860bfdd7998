//! Expressions that put in their own parentheses.

use std::fmt::{self, Display};

use super::joined;
use crate::edit::portable_text;
use crate::preprocess::nesting;
use crate::sema::{BinaryOp, ExprId, ExprKind, Program};
use crate::source::text::lexemes;

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Precedence {
    Comma,
    Assignment,
    Conditional,
    Or,
    And,
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

impl Precedence {
    /// That of `op`, and the least that its left and right operands need. Where compilers warn that
    /// C's rules surprise readers, as in `a & b == c` or `a << b + c`, operands need more than C asks.
    fn around(op: BinaryOp) -> [Precedence; 3] {
        use {BinaryOp as Op, Precedence::*};
        match op {
            Op::Multiply | Op::Divide | Op::Remainder => [Product, Product, Prefix],
            Op::Add | Op::Subtract => [Sum, Sum, Product],
            Op::ShiftLeft | Op::ShiftRight => [Shift, Product, Product],
            Op::BitAnd | Op::BitOr | Op::BitXor => [Bitwise, Prefix, Prefix],
            Op::And => [And, And, And],
            Op::Or => [Or, Or, Or],
            _ => [Comparison, Shift, Shift],
        }
    }
}

/// The text of a C expression, which knows where it needs parentheses.
///
/// Adding 0 and multiplying by 1 leave no trace, so use them on integers only.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr {
    text: String,
    precedence: Precedence,
}

impl Expr {
    fn new(precedence: Precedence, text: impl Display) -> Self {
        Self { text: text.to_string(), precedence }
    }

    /// A name or a literal.
    pub fn name(name: impl Display) -> Self {
        Self::new(Precedence::Postfix, name)
    }

    /// An expression of the program, as the user wrote it.
    pub fn of(program: &Program, expr: ExprId) -> Self {
        Self::spelled(program, expr, portable_text(&program.unit, program[expr].outer_tokens()))
    }

    /// `text`, which stands for `expr` with the parentheses around it.
    pub fn spelled(program: &Program, expr: ExprId, text: String) -> Self {
        let written = &program[program.written_expr(expr)];
        let precedence = match written.kind {
            _ if written.parentheses > 0 || written.tokens.first == written.tokens.last => {
                Precedence::Postfix
            }
            ExprKind::Binary(op, ..) => Precedence::around(op)[0],
            ExprKind::Offset { .. } | ExprKind::Distance(..) => Precedence::Sum,
            ExprKind::Conditional { .. } => Precedence::Conditional,
            ExprKind::Assign { .. } | ExprKind::Update { .. } => Precedence::Assignment,
            ExprKind::Comma(..) | ExprKind::Invalid(_) => Precedence::Comma,
            ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Swizzle { .. }
            | ExprKind::Call { .. }
            | ExprKind::Builtin { .. } => Precedence::Postfix,
            _ => Precedence::Prefix,
        };
        Self { text, precedence }
    }

    /// What must stand on both sides of `expr` for a cast or another prefix to apply to all of it.
    pub fn brackets_for_prefix(program: &Program, expr: ExprId) -> [&'static str; 2] {
        let is_tight = program[expr].parentheses > 0
            || Self::spelled(program, expr, String::new()).precedence >= Precedence::Prefix;
        if is_tight { ["", ""] } else { ["(", ")"] }
    }

    /// The user's text where no tree tells its shape, as in a hint or a macro that nothing uses.
    pub fn written(text: impl Display) -> Self {
        let (text, mut depth, mut precedence) = (text.to_string(), 0, Precedence::Postfix);
        let mut previous = b' ';
        for lexeme in lexemes(text.as_bytes()) {
            let is_word = lexeme[0].is_ascii_alphanumeric() || b"_.\"".contains(&lexeme[0]);
            let change = str::from_utf8(lexeme).map_or(0, nesting);
            depth += change;
            match lexeme[0] {
                _ if change != 0 => {}
                b',' if depth == 0 => precedence = Precedence::Comma,
                // A word after a parenthesis is the operand of a cast.
                _ if depth == 0 && (!is_word || previous == b')') => {
                    precedence = precedence.min(Precedence::Assignment)
                }
                _ => {}
            }
            previous = lexeme[0];
        }
        Self { text, precedence }
    }

    pub fn call(function: impl Display, arguments: impl IntoIterator<Item = Expr>) -> Self {
        Self::name(format_args!("{function}({})", Self::commas(arguments)))
    }

    /// A braced initialiser.
    pub fn list(items: impl IntoIterator<Item = Expr>) -> Self {
        Self::name(format_args!("{{{}}}", Self::commas(items)))
    }

    /// The items with the comma operator between them, as in the step of a `for`.
    pub fn sequence(items: impl IntoIterator<Item = Expr>) -> Self {
        Self::new(Precedence::Comma, Self::commas(items))
    }

    fn commas(items: impl IntoIterator<Item = Expr>) -> String {
        joined(items.into_iter().map(Expr::item), ", ")
    }

    pub fn choose(condition: Expr, then: Expr, otherwise: Expr) -> Self {
        let (condition, then) = (condition.at_least(Precedence::Or), then.at_least(Precedence::Or));
        let otherwise = otherwise.at_least(Precedence::Conditional);
        Self::new(Precedence::Conditional, format_args!("{condition} ? {then} : {otherwise}"))
    }

    /// True if every condition is, and so also if there are none.
    pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Self {
        conditions.into_iter().reduce(Expr::and).unwrap_or(1.into())
    }

    pub fn any(conditions: impl IntoIterator<Item = Expr>) -> Self {
        conditions.into_iter().reduce(Expr::or).unwrap_or(0.into())
    }

    pub fn binary(self, op: BinaryOp, right: impl Into<Expr>) -> Self {
        let right = right.into();
        match (op, &self.text[..], &right.text[..]) {
            (BinaryOp::Add | BinaryOp::Subtract, _, "0") => return self,
            (BinaryOp::Multiply | BinaryOp::Divide, _, "1") => return self,
            (BinaryOp::Add, "0", _) | (BinaryOp::Multiply, "1", _) => return right,
            _ => {}
        }
        let [own, left_needs, right_needs] = Precedence::around(op);
        let side = |operand: Expr, needs| match (own, operand.precedence) {
            (Precedence::Or, Precedence::And) => operand.parenthesized(),
            _ => operand.at_least(needs),
        };
        let (left, right) = (side(self, left_needs), side(right, right_needs));
        Self::new(own, format_args!("{left} {} {right}", op.spelling()))
    }

    pub fn index(self, index: impl Into<Expr>) -> Self {
        self.postfix(format_args!("[{}]", index.into()))
    }

    pub fn member(self, name: impl Display) -> Self {
        self.postfix(format_args!(".{name}"))
    }

    pub fn method(self, name: impl Display, arguments: impl IntoIterator<Item = Expr>) -> Self {
        Self::call(self.member(name), arguments)
    }

    pub fn increment(self) -> Self {
        self.postfix("++")
    }

    pub fn decrement(self) -> Self {
        self.postfix("--")
    }

    /// `++` or `--`, on either side.
    pub fn step(self, up: bool, postfix: bool) -> Self {
        let op = if up { "++" } else { "--" };
        if postfix { self.postfix(op) } else { self.prefix(op) }
    }

    pub fn cast(self, ty: impl Display) -> Self {
        self.prefix(&format!("({ty})"))
    }

    pub fn address(self) -> Self {
        self.prefix("&")
    }

    pub fn deref(self) -> Self {
        self.prefix("*")
    }

    pub fn assign(self, value: impl Into<Expr>) -> Self {
        self.assignment("", value.into())
    }

    /// `self op= value`.
    pub fn update(self, op: BinaryOp, value: impl Into<Expr>) -> Self {
        self.assignment(op.spelling(), value.into())
    }

    /// In parentheses, unless it can stand beside any operator without them.
    pub fn operand(self) -> Self {
        self.at_least(Precedence::Postfix)
    }

    /// In parentheses whatever it is, as a macro's parameter must be.
    pub fn parenthesized(self) -> Self {
        Self::name(format_args!("({self})"))
    }

    /// As it can stand in a list, or after the `=` of a declaration.
    pub fn item(self) -> Self {
        self.at_least(Precedence::Assignment)
    }

    fn at_least(self, needed: Precedence) -> Self {
        if self.precedence < needed { self.parenthesized() } else { self }
    }

    fn assignment(self, op: &str, value: Expr) -> Self {
        let target = self.at_least(Precedence::Prefix);
        Self::new(Precedence::Assignment, format_args!("{target} {op}= {}", value.item()))
    }

    pub fn postfix(self, suffix: impl Display) -> Self {
        Self::name(format_args!("{}{suffix}", self.operand()))
    }

    pub fn prefix(self, op: &str) -> Self {
        // Two minus signs in a row would be a decrement.
        let fuses = op == "-" && self.text.starts_with('-');
        let operand = if fuses { self.parenthesized() } else { self.at_least(Precedence::Prefix) };
        Self::new(Precedence::Prefix, format_args!("{op}{operand}"))
    }
}

macro_rules! binary_operators {
    (methods: $($method:ident $named:ident),*; traits: $($trait:ident $function:ident $op:ident),*) => {
        impl Expr {$(
            pub fn $method(self, right: impl Into<Expr>) -> Expr {
                self.binary(BinaryOp::$named, right)
            }
        )*}
        $(impl<Right: Into<Expr>> std::ops::$trait<Right> for Expr {
            type Output = Expr;
            fn $function(self, right: Right) -> Expr {
                self.binary(BinaryOp::$op, right)
            }
        })*
    };
}

binary_operators! {
    methods: lt Less, le LessEqual, gt Greater, ge GreaterEqual, equals Equal, differs NotEqual, and And, or Or;
    traits: Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder
}

impl std::ops::Not for Expr {
    type Output = Expr;
    fn not(self) -> Expr {
        self.prefix("!")
    }
}

impl std::ops::Neg for Expr {
    type Output = Expr;
    fn neg(self) -> Expr {
        self.prefix("-")
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::new(if value < 0 { Precedence::Prefix } else { Precedence::Postfix }, value)
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

impl Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl AsRef<[u8]> for Expr {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

impl From<Expr> for Vec<u8> {
    fn from(expr: Expr) -> Self {
        expr.text.into()
    }
}
