//! Matches brackets among preprocessed tokens. `edit::Text` does so for the tokens as they are written.

use super::{TokenId, Tokens, Unit};

/// How a word changes the depth of brackets.
pub fn nesting(word: &str) -> i32 {
    match word {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

impl Unit {
    /// The bracket that closes the one at `open`. Any other token closes itself.
    pub fn closing_bracket(&self, open: TokenId) -> Option<TokenId> {
        let mut depth = 0;
        (open.0..self.tokens.len() as u32).map(TokenId).find(|&token| {
            depth += nesting(self.text(token));
            depth == 0
        })
    }

    /// Those of `tokens` that are in no brackets, with each opening bracket but not its partner.
    pub fn outside_brackets(&self, tokens: Tokens) -> impl Iterator<Item = TokenId> {
        let past = |&token: &TokenId| Some(self.closing_bracket(token)?.next());
        std::iter::successors(Some(tokens.first), past).take_while(move |&token| token <= tokens.last)
    }
}
