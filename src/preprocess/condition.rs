//! Evaluates the expression of an `#if`, after macro expansion.

use super::literal::{Number, character_value};
use super::token::{Symbols, Token, TokenKind};
use crate::limits::deep;

/// Fails with the position of the offending token, which may be one past the last, and the cause.
pub(super) fn evaluate(tokens: &[Token], symbols: &Symbols) -> Result<bool, (usize, &'static str)> {
    let mut parser = Parser { tokens, symbols, at: 0, is_int: true };
    match parser.conditional(true) {
        Ok(value) if parser.at == tokens.len() => Ok(value.bits != 0),
        Ok(_) => Err((parser.at, "expected an operator in this condition")),
        Err(cause) => Err((parser.at, cause)),
    }
}

/// The value of an expression that means the same in code, since all of it is computed in `int`.
pub(super) fn int_value(tokens: &[Token], symbols: &Symbols) -> Option<i64> {
    let mut parser = Parser { tokens, symbols, at: 0, is_int: true };
    let value = parser.conditional(true).ok()?;
    (parser.is_int && parser.at == tokens.len()).then_some(value.bits)
}

#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false }
    }
}

const INT_MAX: u64 = i32::MAX as u64;

type Parsed = Result<Value, &'static str>;

/// Of a binary operator of C, from 1. Higher binds tighter.
pub(crate) fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | "<=" | ">" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

struct Parser<'a> {
    tokens: &'a [Token],
    symbols: &'a Symbols,
    at: usize,
    /// Whether every step so far has the same type and value in `int` arithmetic.
    is_int: bool,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.get(self.at).map_or("", |token| &self.symbols[token.symbol])
    }

    fn take(&mut self, spelling: &str) -> bool {
        let found = self.peek() == spelling;
        self.at += usize::from(found);
        found
    }

    /// `live` is false in an operand that short-circuiting skips, where dividing by zero is fine.
    fn conditional(&mut self, live: bool) -> Parsed {
        let condition = self.binary(0, live)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let then = deep(|| self.conditional(live && holds))?;
        if !self.take(":") {
            return Err("expected `:` in this condition");
        }
        let otherwise = deep(|| self.conditional(live && !holds))?;
        Ok(Value { unsigned: then.unsigned || otherwise.unsigned, ..if holds { then } else { otherwise } })
    }

    fn binary(&mut self, lowest: u8, live: bool) -> Parsed {
        let mut left = deep(|| self.unary(live))?;
        loop {
            let operator = self.peek();
            let Some(level) = precedence(operator).filter(|&level| level >= lowest) else { return Ok(left) };
            self.at += 1;
            let skipped = matches!((operator, left.bits != 0), ("||", true) | ("&&", false));
            let right = self.binary(level + 1, live && !skipped)?;
            left = match apply(operator, left, right) {
                None if live => return Err("this condition divides by zero"),
                result => result.unwrap_or(left),
            };
            let is_wild_shift = matches!(operator, "<<" | ">>") && !(0..32).contains(&right.bits);
            self.is_int &= !is_wild_shift && left.bits.unsigned_abs() <= INT_MAX;
        }
    }

    fn unary(&mut self, live: bool) -> Parsed {
        const NO_VALUE: &str = "expected an integer in this condition";
        let (token, spelling) = (self.tokens.get(self.at).ok_or(NO_VALUE)?, self.peek());
        self.at += 1;
        Ok(match (token.kind, spelling, Number::parse(spelling)) {
            (TokenKind::Number, _, Some(Number::Integer { value, unsigned, long, .. })) => {
                self.is_int &= !unsigned && !long && value <= INT_MAX;
                Value { bits: value as i64, unsigned: unsigned || value > i64::MAX as u64 }
            }
            (TokenKind::Character, ..) => Value { bits: character_value(spelling).into(), unsigned: false },
            (TokenKind::Identifier, ..) => (spelling == "true").into(),
            (_, "+", _) => self.operand(live)?,
            (_, "!", _) => (self.operand(live)?.bits == 0).into(),
            (_, "-", _) => {
                self.operand(live).map(|value| Value { bits: value.bits.wrapping_neg(), ..value })?
            }
            (_, "~", _) => {
                self.is_int = false;
                self.operand(live).map(|value| Value { bits: !value.bits, ..value })?
            }
            (_, "(", _) => {
                let value = self.conditional(live)?;
                self.take(")").then_some(value).ok_or("expected `)` in this condition")?
            }
            _ => {
                self.at -= 1;
                return Err(NO_VALUE);
            }
        })
    }

    fn operand(&mut self, live: bool) -> Parsed {
        deep(|| self.unary(live))
    }
}

fn apply(operator: &str, left: Value, right: Value) -> Option<Value> {
    let unsigned = left.unsigned || (right.unsigned && !matches!(operator, "<<" | ">>"));
    let widen = |value: Value| if unsigned { i128::from(value.bits as u64) } else { i128::from(value.bits) };
    let (a, b) = (widen(left), widen(right));
    let bits = match operator {
        "||" => return Some((a != 0 || b != 0).into()),
        "&&" => return Some((a != 0 && b != 0).into()),
        "==" => return Some((a == b).into()),
        "!=" => return Some((a != b).into()),
        "<" => return Some((a < b).into()),
        ">" => return Some((a > b).into()),
        "<=" => return Some((a <= b).into()),
        ">=" => return Some((a >= b).into()),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "<<" => a << (b & 63),
        ">>" => a >> (b & 63),
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    };
    Some(Value { bits: bits as i64, unsigned })
}
