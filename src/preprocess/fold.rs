//! Replaces very long constant expressions by their values.
//!
//! Sizes that are built from nested `MAX` and `CEIL` macros double in length with each level, and
//! reach millions of tokens in real designs. Nobody wrote those tokens, so no rule edits them.

use super::{Preprocessor, Token, TokenKind, condition};

/// Parentheses around fewer tokens than this stay as they are.
const LONG: usize = 160;

impl Preprocessor<'_> {
    /// Appends `token`, and folds what it closes if that lies at or after `floor` and comes from a macro.
    pub(super) fn push_folding(&mut self, output: &mut Vec<Token>, floor: usize, token: Token) {
        if self.environment.folds_constants
            && token.group.is_some()
            && output.len() >= floor + LONG
            && self.text(&token) == ")"
            && let Some(open) = self.opening_of_constant(&output[floor..]).map(|open| floor + open)
            && output.len() - open > LONG
            && output[open].group.is_some()
            && let Some(value @ 0..) = condition::int_value(&output[open + 1..], &self.unit.symbols)
        {
            output.truncate(open + 1);
            output.push(self.made_up(TokenKind::Number, &value.to_string(), output[open]));
        }
        output.push(token);
    }

    /// The position of the parenthesis that is still open, if only numbers and operators follow it.
    fn opening_of_constant(&self, tokens: &[Token]) -> Option<usize> {
        let mut closed = 0;
        for (at, token) in tokens.iter().enumerate().rev() {
            match (token.kind, self.text(token)) {
                (TokenKind::Punctuator, "(") if closed == 0 => return Some(at),
                (TokenKind::Punctuator, "(") => closed -= 1,
                (TokenKind::Punctuator, ")") => closed += 1,
                (TokenKind::Punctuator, "," | ";") => return None,
                (TokenKind::Punctuator | TokenKind::Number, _) => {}
                _ => return None,
            }
        }
        None
    }
}
