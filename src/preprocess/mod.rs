//! A C preprocessor in which every token remembers where it was written.

mod brackets;
mod condition;
mod directive;
mod expand;
mod fold;
pub mod includes;
mod inline;
mod joined;
mod lexer;
pub mod literal;
mod origin;
mod token;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use brackets::nesting;
pub(crate) use condition::precedence;
pub(crate) use expand::too_deep;
pub use inline::inline_includes;
pub use lexer::lex_file;
pub use origin::{Group, GroupId};
pub use token::{Symbol, Symbols, Token, TokenId, TokenKind, Tokens};

use crate::arena::{Arena, handle};
use crate::source::{Diagnostic, FileId, Sources, Span};

const COMMAND_LINE: &str = "<command line>";

/// The flags that a C compiler would get.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// Each is `NAME` or `NAME=VALUE`. A later one overrides an earlier one.
    pub defines: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
    /// The kernels of an HLS C or C++ file. If it is empty, they are told from the text.
    pub tops: Vec<String>,
}

/// What the compiler brings along.
pub struct Environment<'a> {
    /// Source text that is read before anything else.
    pub predefined: &'a str,
    /// The text of a header that ships with the compiler.
    pub header: fn(&str) -> Option<String>,
    /// Branches to take whatever their conditions say.
    pub forced: &'a [Branch],
    /// Source files to read after the main one, as parts of the same program.
    pub joined: &'a [FileId],
    /// Whether a very long constant expression from a macro is replaced by its value.
    pub folds_constants: bool,
}

handle! {
    /// One `#define`.
    MacroId
}

#[derive(Debug)]
pub struct Macro {
    pub name: Symbol,
    /// From the `#` to the last token of the body.
    pub directive: Span,
    pub parameters: Option<Vec<Symbol>>,
    pub variadic: bool,
    pub body: Vec<Token>,
}

/// One arm of a conditional. Conditionals inside a skipped arm are not seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The `#` of the conditional's `#if`, which its arms share.
    pub conditional: Span,
    pub directive: Span,
    /// From the end of the directive to the start of the next one.
    pub body: Span,
    pub taken: bool,
    /// The enclosing branch, in [`Unit::branches`]. It may be in an including file.
    pub parent: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Include {
    pub directive: Span,
    pub file: FileId,
}

#[derive(Clone, Debug)]
pub struct MissingInclude {
    pub directive: Span,
    pub name: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Pragma {
    /// From the `#` to the last token, or the whole `_Pragma("...")`.
    pub span: Span,
    /// The string of a `_Pragma`.
    pub string: Option<Token>,
    /// What follows the word `pragma`, with macros expanded.
    pub tokens: Tokens,
    /// The token of code that it precedes, which may be one past the last.
    pub before: TokenId,
}

struct PendingPragma {
    span: Span,
    string: Option<Token>,
    tokens: Vec<Token>,
    before: u32,
}

/// A preprocessed program.
#[derive(Debug)]
pub struct Unit {
    pub sources: Sources,
    pub main: FileId,
    /// The other source files of the program, and the first token of each.
    pub joined: Vec<FileId>,
    pub joined_starts: Vec<TokenId>,
    /// The files that were read, in order.
    pub files: Vec<FileId>,
    pub symbols: Symbols,
    /// The code, and after it the tokens of the pragmas.
    pub tokens: Arena<TokenId, Token>,
    pub code_length: u32,
    pub groups: Arena<GroupId, Group>,
    pub pragmas: Vec<Pragma>,
    pub macros: Arena<MacroId, Arc<Macro>>,
    /// The macros by where they are defined.
    definitions: BTreeMap<Span, MacroId>,
    /// The macros in force at the end.
    pub defined: FxHashMap<Symbol, MacroId>,
    pub branches: Vec<Branch>,
    pub includes: Vec<Include>,
    pub missing_includes: Vec<MissingInclude>,
    /// Missing includes and `#error`s. They stop a compiler, but hints can be ported in spite of them.
    pub problems: Vec<Diagnostic>,
}

impl Unit {
    pub fn text(&self, token: TokenId) -> &str {
        &self.symbols[self.tokens[token].symbol]
    }

    /// Whether it is in one of the user's files or `-D` flags.
    pub fn is_users(&self, span: Span) -> bool {
        let file = &self.sources[span.file];
        !file.built_in || file.path.as_os_str() == COMMAND_LINE
    }

    /// The tokens of the code, without those of pragmas.
    pub fn code(&self) -> impl DoubleEndedIterator<Item = TokenId> + use<> {
        (0..self.code_length).map(TokenId)
    }

    /// The positions in [`Unit::pragmas`] of those that stand just before `token`.
    pub fn pragmas_before(&self, token: TokenId) -> std::ops::Range<usize> {
        let start = self.pragmas.partition_point(|pragma| pragma.before < token);
        start..start + self.pragmas[start..].iter().take_while(|pragma| pragma.before == token).count()
    }
}

impl std::ops::Index<TokenId> for Unit {
    type Output = Token;
    fn index(&self, token: TokenId) -> &Token {
        &self.tokens[token]
    }
}

struct Preprocessor<'a> {
    unit: Unit,
    options: &'a Flags,
    environment: &'a Environment<'a>,
    lexed: FxHashMap<FileId, Rc<[Token]>>,
    files: Vec<directive::OpenFile>,
    conditionals: Vec<directive::OpenConditional>,
    once: Vec<FileId>,
    /// The files that earlier source files of the program have read.
    shared: Vec<FileId>,
    frames: Vec<expand::Frame>,
    disabled: Arena<MacroId, bool>,
    code: Vec<Token>,
    pragmas: Vec<PendingPragma>,
    counter: u32,
    spent: usize,
    /// The work that had been done when the last token was read from a file.
    work_before_call: usize,
}

pub fn preprocess(
    mut sources: Sources,
    main: FileId,
    flags: &Flags,
    environment: &Environment,
) -> Result<Unit, Diagnostic> {
    let predefined = sources.add_built_in("<predefined>", environment.predefined.into());
    let defines = flags.defines.iter().map(|define| {
        let (name, value) = split_define(define);
        format!("#define {name} {}\n", value.replace(['\r', '\n'], " "))
    });
    let command_line = sources.add_built_in(COMMAND_LINE, defines.collect::<String>().into());
    let unit = Unit {
        sources,
        main,
        joined: environment.joined.to_vec(),
        joined_starts: Vec::new(),
        files: Vec::new(),
        symbols: Symbols::default(),
        tokens: Arena::default(),
        code_length: 0,
        groups: Arena::default(),
        pragmas: Vec::new(),
        macros: Arena::default(),
        definitions: BTreeMap::new(),
        defined: FxHashMap::default(),
        branches: Vec::new(),
        includes: Vec::new(),
        missing_includes: Vec::new(),
        problems: Vec::new(),
    };
    let mut preprocessor = Preprocessor {
        unit,
        options: flags,
        environment,
        lexed: FxHashMap::default(),
        files: Vec::new(),
        conditionals: Vec::new(),
        once: Vec::new(),
        shared: Vec::new(),
        frames: Vec::new(),
        disabled: Arena::default(),
        pragmas: Vec::new(),
        code: Vec::new(),
        counter: 0,
        spent: 0,
        work_before_call: 0,
    };
    for file in [predefined, command_line, main] {
        preprocessor.read(file)?;
    }
    preprocessor.read_joined()?;
    Ok(preprocessor.finish())
}

impl Preprocessor<'_> {
    fn read(&mut self, file: FileId) -> Result<(), Diagnostic> {
        self.enter(file)?;
        while let Some(token) = self.next_expanded()? {
            if self.text(&token) == "_Pragma" {
                self.pragma_operator(token)?;
            } else {
                let (mut code, floor) =
                    (std::mem::take(&mut self.code), self.pragmas.last().map_or(0, |last| last.before));
                self.push_folding(&mut code, floor as usize, token);
                self.code = code;
            }
        }
        Ok(())
    }

    fn finish(self) -> Unit {
        let mut unit = self.unit;
        unit.tokens = self.code.into_iter().collect();
        unit.code_length = unit.tokens.len() as u32;
        for PendingPragma { span, string, tokens, before } in self.pragmas {
            let first = TokenId(unit.tokens.len() as u32);
            let last = tokens.into_iter().fold(first, |_, token| unit.tokens.push(token));
            unit.pragmas.push(Pragma {
                span,
                string,
                tokens: Tokens { first, last },
                before: TokenId(before),
            });
        }
        unit
    }

    fn text(&self, token: &Token) -> &str {
        &self.unit.symbols[token.symbol]
    }

    fn error(&self, at: &Token, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.unit.sources.place(origin::span_under(
            &self.unit.groups,
            None,
            at,
        )))
    }
}

#[cfg(test)]
mod tests;

/// The name and the value that a `-D` gives.
pub fn split_define(define: &str) -> (&str, &str) {
    define.split_once('=').unwrap_or((define, "1"))
}
