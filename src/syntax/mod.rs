//! Parses preprocessed tokens: OpenCL C with tree-sitter, and C++ in [`cpp`].

pub mod cpp;
mod items;
mod keyword;
mod tree;
mod type_names;

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

pub use keyword::Keyword;
pub use tree::{Field, Kind, Node, NodeId, Tree};
use tree_sitter::{Language, ParseOptions, ParseState};
use tree_sitter_language::LanguageFn;
use type_names::Marker;

use crate::preprocess::{TokenId, Tokens, Unit};
use crate::source::Diagnostic;

fn language() -> Language {
    unsafe extern "C" {
        fn tree_sitter_opencl() -> *const ();
    }
    // SAFETY: build.rs compiles this function from the output of the tree-sitter generator.
    unsafe { LanguageFn::from_raw(tree_sitter_opencl) }.into()
}

pub struct Parser<'a> {
    unit: &'a Unit,
    marker: Marker<'a>,
    parser: tree_sitter::Parser,
}

impl<'a> Parser<'a> {
    pub fn new(unit: &'a Unit, is_built_in_type: fn(&str) -> bool) -> Self {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&language()).expect("the generated parser matches the library");
        Self { unit, marker: Marker::new(unit, is_built_in_type), parser }
    }

    pub fn program(&mut self) -> Result<Tree, Diagnostic> {
        let mut text = String::with_capacity(self.unit.code_length as usize * 3);
        self.marker.write(0, self.unit.code_length, &mut text)?;
        let tree = self.item_by_item(&text).or_else(|| Some(Tree::flatten(&self.parse(&text)?, 0)));
        tree.ok_or_else(|| self.syntax_error(&text))
    }

    /// None at a syntax error, or where an item was cut in two, as an old-style definition is.
    fn item_by_item(&mut self, text: &str) -> Option<Tree> {
        let starts = std::mem::take(&mut self.marker.item_starts);
        let ends = starts.iter().map(|&(_, byte)| byte).chain([text.len()]);
        let item = |((first, start), end)| {
            let own = &text[start..end];
            Some((first, items::tree_of(own, || Some(Tree::flatten(&self.parse(own)?, 0)))?))
        };
        let items = [(0, 0)].into_iter().chain(starts.iter().copied()).zip(ends).map(item);
        Some(Tree::joined(&items.collect::<Option<Vec<_>>>()?))
    }

    /// Parses the argument of a pragma. The root's one child is a [`Kind::LoneExpression`].
    pub fn expression(&mut self, tokens: Tokens) -> Option<Tree> {
        let mut text = String::from("#\n");
        self.marker.write(tokens.first.0, tokens.last.0 + 1, &mut text).ok()?;
        Some(Tree::flatten(&self.parse(&text)?, tokens.first.0.wrapping_sub(1)))
    }

    /// Gives up at the first error, since recovering from one can take very long.
    fn parse(&mut self, text: &str) -> Option<tree_sitter::Tree> {
        let failed = Cell::new(false);
        let mut watch = |state: &ParseState| {
            failed.set(state.has_error());
            if failed.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut watch);
        let parsed = self.parser.parse_with_options(&mut |at, _| &text.as_bytes()[at..], None, Some(options));
        self.parser.reset();
        parsed.filter(|tree| !tree.root_node().has_error())
    }

    /// Names the first token that fits no rule. The recovered tree blurs that, but the parser's log does not.
    fn syntax_error(&mut self, text: &str) -> Diagnostic {
        let consumed = Arc::new(AtomicU32::new(0));
        let (progress, mut stuck) = (consumed.clone(), false);
        self.parser.set_logger(Some(Box::new(move |_, line| {
            stuck |= line.starts_with("detect_error");
            let position = line.strip_prefix("process version").and_then(|rest| rest.split_once("row:"));
            if let Some((row, column)) =
                position.and_then(|(_, rest)| rest.split_once(", col:")).filter(|_| !stuck)
            {
                progress.store(row.parse().unwrap_or(0) + u32::from(column != "0"), Ordering::Relaxed);
            }
        })));
        self.parse(text);
        self.parser.set_logger(None);
        unexpected(self.unit, TokenId(consumed.load(Ordering::Relaxed)))
    }
}

/// The syntax error for a token that fits no rule.
pub fn unexpected(unit: &Unit, token: TokenId) -> Diagnostic {
    if token.0 >= unit.code_length {
        let last = TokenId(unit.code_length.saturating_sub(1));
        return Diagnostic::error("syntax error: the file ends in the middle of a declaration or block")
            .at(unit.place(last));
    }
    let error =
        Diagnostic::error(format!("syntax error: unexpected `{}`", unit.text(token))).at(unit.place(token));
    match token.0.checked_sub(1).map(TokenId) {
        Some(previous)
            if unit[token].starts_line && !matches!(unit.text(previous), ";" | "{" | "}" | ",") =>
        {
            error.help(format!("a `;` may be missing at the end of line {}", unit.place(previous).line))
        }
        _ => error,
    }
}
