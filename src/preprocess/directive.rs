//! Reads files line by line and obeys their directives.

use std::rc::Rc;
use std::sync::Arc;

use super::includes::{Search, header_name};
use super::token::{Token, TokenKind};
use super::{Branch, Include, Macro, MissingInclude, PendingPragma, Preprocessor, condition, lexer};
use crate::limits;
use crate::source::text::invisible_character;
use crate::source::{Diagnostic, FileId, Span};

pub(super) struct OpenFile {
    id: FileId,
    tokens: Rc<[Token]>,
    at: usize,
    /// How many conditionals were open when the file was entered.
    outer_conditionals: usize,
}

pub(super) struct OpenConditional {
    /// The `#` of its `#if`.
    opener: Token,
    /// Its current branch, in `Unit::branches`.
    branch: usize,
    was_taken: bool,
    has_else: bool,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn enter(&mut self, id: FileId) -> Result<(), Diagnostic> {
        let tokens = match self.lexed.get(&id) {
            Some(tokens) => tokens.clone(),
            None => {
                let tokens: Rc<[Token]> =
                    lexer::lex_file(&self.unit.sources, id, &mut self.unit.symbols)?.into();
                self.lexed.insert(id, tokens.clone());
                self.unit.files.push(id);
                tokens
            }
        };
        if let Some(first) = tokens.first() {
            self.work_before_call = self.work() + tokens.len();
            self.spend(tokens.len(), first)?;
        }
        self.files.push(OpenFile { id, tokens, at: 0, outer_conditionals: self.conditionals.len() });
        Ok(())
    }

    pub(super) fn next_from_file(&mut self) -> Result<Option<Token>, Diagnostic> {
        loop {
            self.work_before_call = self.work();
            let Some(file) = self.files.last_mut() else { return Ok(None) };
            match file.tokens.get(file.at).copied() {
                Some(token) if token.starts_line && &self.unit.symbols[token.symbol] == "#" => {
                    self.directive()?
                }
                Some(token) => {
                    file.at += 1;
                    self.require_visible(&token)?;
                    return Ok(Some(token));
                }
                None if self.conditionals.len() > file.outer_conditionals => {
                    let open = self.conditionals.last().expect("one is open");
                    return Err(self.error(&open.opener, "this conditional has no `#endif`"));
                }
                None => _ = self.files.pop(),
            }
        }
    }

    /// Fails on a name with a character that cannot be seen. A later error could not show the cause.
    fn require_visible(&self, token: &Token) -> Result<(), Diagnostic> {
        let written = self.unit.sources.text(token.span);
        let is_suspect = token.kind == TokenKind::Identifier && !written.is_ascii();
        match is_suspect.then(|| invisible_character(written)).flatten() {
            Some(name) => Err(self
                .error(token, format!("this is not ASCII: it holds {name}"))
                .help("delete it, or type a plain space")),
            None => Ok(()),
        }
    }

    /// The headers that hlsport supplies use plain names, which a user's macros must leave alone.
    pub(super) fn is_in_supplied_header(&self) -> bool {
        matches!(&self.files[..], [_, .., last] if self.unit.sources[last.id].built_in)
    }

    fn file(&mut self) -> &mut OpenFile {
        self.files.last_mut().expect("directives come from an open file")
    }

    fn directive(&mut self) -> Result<(), Diagnostic> {
        let file = self.file();
        let (tokens, start) = (file.tokens.clone(), file.at);
        file.at += 1 + tokens[start + 1..].iter().take_while(|token| !token.starts_line).count();
        let line = &tokens[start..file.at];
        let span = line[0].span.to(line[line.len() - 1].span);
        let [hash, name, rest @ ..] = line else { return Ok(()) };
        if !matches!(self.text(name), "error" | "warning" | "else" | "endif") {
            line.iter().try_for_each(|token| self.require_visible(token))?;
        }
        match self.text(name) {
            "define" => self.define(span, name, rest),
            "undef" => {
                let name = self.macro_name(name, rest)?;
                self.unit.defined.remove(&name.symbol);
                Ok(())
            }
            "include" | "include_next" => self.include(span, name, rest),
            "if" | "ifdef" | "ifndef" => self.branch(span, *hash, name, rest),
            "elif" | "else" | "endif" => self.next_branch(span, name, rest),
            "pragma" => self.pragma(span, None, rest),
            "error" => {
                let problem = Diagnostic::error(format!("#error {}", self.join(rest)));
                self.unit.problems.push(problem.at(self.unit.sources.place(span)));
                Ok(())
            }
            "warning" | "line" | "ident" => Ok(()),
            // The line markers that `cpp` leaves.
            _ if name.kind == TokenKind::Number => Ok(()),
            other => Err(self.error(name, format!("`#{other}` is not a preprocessor directive"))),
        }
    }

    fn macro_name(&self, directive: &Token, rest: &[Token]) -> Result<Token, Diagnostic> {
        let name = rest.first().filter(|token| token.kind == TokenKind::Identifier);
        name.copied().ok_or_else(|| self.error(rest.first().unwrap_or(directive), "expected a macro name"))
    }

    fn define(&mut self, directive: Span, keyword: &Token, rest: &[Token]) -> Result<(), Diagnostic> {
        let name = self.macro_name(keyword, rest)?;
        let (mut body, mut parameters, mut variadic) = (&rest[1..], None, false);
        if body.first().is_some_and(|open| self.text(open) == "(" && !open.follows_space) {
            let close = body.iter().position(|token| self.text(token) == ")");
            let close = close.ok_or_else(|| self.error(&body[0], "this parameter list is never closed"))?;
            let mut names = Vec::new();
            let unnamed = self.unit.symbols.intern(b"__VA_ARGS__");
            for parameter in body[1..close].split(|token| self.text(token) == ",").filter(|_| close > 1) {
                let is_name = |token: &Token| token.kind == TokenKind::Identifier;
                names.push(match parameter {
                    [name] if is_name(name) && !variadic => name.symbol,
                    [name @ .., dots] if self.text(dots) == "..." && name.len() < 2 && !variadic => {
                        variadic = true;
                        name.first().map_or(unnamed, |name| name.symbol)
                    }
                    _ => {
                        return Err(
                            self.error(parameter.first().unwrap_or(&body[0]), "expected a parameter name")
                        );
                    }
                });
            }
            (body, parameters) = (&body[close + 1..], Some(names));
        }
        if let Some(paste) =
            [body.first(), body.last()].into_iter().flatten().find(|end| self.text(end) == "##")
        {
            return Err(self.error(paste, "`##` needs a token on each side"));
        }
        let definition = Macro { name: name.symbol, directive, parameters, variadic, body: body.to_vec() };
        let id = self.unit.macros.push(Arc::new(definition));
        self.disabled.push(false);
        self.unit.definitions.entry(directive).or_insert(id);
        self.unit.defined.insert(name.symbol, id);
        Ok(())
    }

    fn include(&mut self, directive: Span, keyword: &Token, rest: &[Token]) -> Result<(), Diagnostic> {
        let computed = rest.first().is_some_and(|first| first.kind == TokenKind::Identifier);
        let operand = if computed { self.expand_all(rest.to_vec())? } else { rest.to_vec() };
        let text = self.join(&operand);
        let Some((name, quoted)) = header_name(&text) else {
            return Err(self.error(rest.first().unwrap_or(keyword), "expected \"FILE\" or <FILE>"));
        };
        if self.files.len() > limits::INCLUDE_DEPTH {
            let problem = format!("includes nest deeper than the limit of {}", limits::INCLUDE_DEPTH);
            return Err(self
                .error(keyword, problem)
                .help("a file probably includes itself; give it a guard"));
        }
        let file = match self.find_header(name, quoted) {
            Ok(Some(file)) => file,
            Ok(None) => {
                let problem = self.search().not_found(&self.unit.sources, name, self.beside(quoted));
                self.unit.problems.push(problem.at(self.unit.sources.place(directive)));
                self.unit.missing_includes.push(MissingInclude { directive, name: name.into() });
                return Ok(());
            }
            Err(cause) => return Err(self.error(keyword, format!("cannot read `{name}`: {cause}"))),
        };
        self.unit.includes.push(Include { directive, file });
        if self.shares(file, directive) || self.once.contains(&file) { Ok(()) } else { self.enter(file) }
    }

    fn search(&self) -> Search<'a> {
        Search { include_dirs: &self.options.include_dirs, main: self.unit.main }
    }

    /// The file beside which a name is looked for first.
    fn beside(&self, quoted: bool) -> Option<FileId> {
        self.files.last().filter(|_| quoted).map(|file| file.id)
    }

    fn find_header(&mut self, name: &str, quoted: bool) -> std::io::Result<Option<FileId>> {
        let (search, beside) = (self.search(), self.beside(quoted));
        if let Some(file) = search.find(&mut self.unit.sources, name, beside)? {
            return Ok(Some(file));
        }
        let supplied = (self.environment.header)(name);
        Ok(supplied.map(|text| self.unit.sources.add_built_in(&format!("<{name}>"), text.into())))
    }

    /// Opens a branch, and skips it unless it is the one to take.
    fn branch(
        &mut self,
        directive: Span,
        opener: Token,
        keyword: &Token,
        rest: &[Token],
    ) -> Result<(), Diagnostic> {
        let is_first = self.text(keyword).starts_with("if");
        if is_first {
            self.conditionals.push(OpenConditional { opener, branch: 0, was_taken: false, has_else: false });
        }
        let level = self.conditionals.len() - 1;
        let forced = self.environment.forced.iter().find(|branch| branch.conditional == opener.span);
        let taken = match (forced, self.text(keyword)) {
            _ if self.conditionals[level].was_taken => false,
            (Some(forced), _) => forced.directive == directive,
            (None, "else") => true,
            (None, test @ ("ifdef" | "ifndef")) => {
                self.is_defined(&self.macro_name(keyword, rest)?) == (test == "ifdef")
            }
            (None, _) => self.condition(keyword, rest)?,
        };
        let parent = level.checked_sub(1).map(|outer| self.conditionals[outer].branch);
        self.unit.branches.push(Branch {
            conditional: opener.span,
            directive,
            body: directive.after(),
            taken,
            parent,
        });
        let has_else = self.text(keyword) == "else";
        let open = &mut self.conditionals[level];
        (open.branch, open.has_else) = (self.unit.branches.len() - 1, has_else);
        open.was_taken |= taken;
        if !taken {
            self.skip_branch();
        }
        Ok(())
    }

    fn next_branch(&mut self, directive: Span, keyword: &Token, rest: &[Token]) -> Result<(), Diagnostic> {
        let outer = self.file().outer_conditionals;
        let Some(open) = self.conditionals[outer..].last() else {
            return Err(self.error(keyword, format!("this `#{}` has no `#if`", self.text(keyword))));
        };
        self.unit.branches[open.branch].body.end = directive.start;
        match self.text(keyword) {
            "endif" => {
                self.conditionals.pop();
                Ok(())
            }
            other if open.has_else => Err(self.error(keyword, format!("this `#{other}` follows an `#else`"))),
            _ => self.branch(directive, open.opener, keyword, rest),
        }
    }

    /// Moves to the `#elif`, `#else` or `#endif` that ends the current branch.
    fn skip_branch(&mut self) {
        let symbols = &self.unit.symbols;
        let file = self.files.last_mut().expect("directives come from an open file");
        let mut nested = 0;
        while let Some(token) = file.tokens.get(file.at) {
            let is_directive = token.starts_line && &symbols[token.symbol] == "#";
            if let Some(name) = file.tokens.get(file.at + 1).filter(|name| is_directive && !name.starts_line)
            {
                match &symbols[name.symbol] {
                    "if" | "ifdef" | "ifndef" => nested += 1,
                    "elif" | "else" | "endif" if nested == 0 => return,
                    "endif" => nested -= 1,
                    _ => {}
                }
            }
            file.at += 1;
        }
    }

    fn is_defined(&self, name: &Token) -> bool {
        self.unit.defined.contains_key(&name.symbol) || matches!(self.text(name), "__LINE__" | "__FILE__")
    }

    fn condition(&mut self, keyword: &Token, rest: &[Token]) -> Result<bool, Diagnostic> {
        let tokens = self.isolated(rest.to_vec(), |this| {
            let mut tokens = Vec::new();
            while let Some(token) = this.next_expanded()? {
                let truth = match this.text(&token) {
                    "defined" => this.defined_operand(&token)?,
                    "__has_include" => this.has_include(&token)?,
                    _ => {
                        tokens.push(token);
                        continue;
                    }
                };
                tokens.push(this.made_up(TokenKind::Number, if truth { "1" } else { "0" }, token));
            }
            Ok(tokens)
        })?;
        condition::evaluate(&tokens, &self.unit.symbols)
            .map_err(|(at, cause)| self.error(tokens.get(at).or(tokens.last()).unwrap_or(keyword), cause))
    }

    fn defined_operand(&mut self, operator: &Token) -> Result<bool, Diagnostic> {
        let mut name = self.next_raw()?;
        if name.is_some_and(|open| self.text(&open) == "(") {
            name = self.next_raw()?;
            if self.next_raw()?.is_none_or(|close| self.text(&close) != ")") {
                return Err(self.error(operator, "expected `)` after the operand of `defined`"));
            }
        }
        Ok(self.is_defined(&self.macro_name(operator, name.as_slice())?))
    }

    fn has_include(&mut self, operator: &Token) -> Result<bool, Diagnostic> {
        let mut operand = Vec::new();
        while let Some(token) = self.next_raw()?.filter(|token| self.text(token) != ")") {
            operand.push(token);
        }
        let text = self.join(operand.get(1..).unwrap_or_default());
        let (name, quoted) =
            header_name(&text).ok_or_else(|| self.error(operator, "expected \"FILE\" or <FILE>"))?;
        Ok(matches!(self.find_header(name, quoted), Ok(Some(_))))
    }

    /// Reads the rest of a `_Pragma("...")`.
    pub(super) fn pragma_operator(&mut self, keyword: Token) -> Result<(), Diagnostic> {
        let operand = [self.next_expanded()?, self.next_expanded()?, self.next_expanded()?];
        let malformed = |this: &Self| this.error(&keyword, "`_Pragma` takes one string in parentheses");
        let [Some(open), Some(string), Some(close)] = operand else { return Err(malformed(self)) };
        if (self.text(&open), string.kind, self.text(&close)) != ("(", TokenKind::String, ")") {
            return Err(malformed(self));
        }
        let text = super::literal::unquote(self.text(&string));
        let mut tokens =
            lexer::lex(&text, 0, string.span.file, &mut self.unit.symbols).map_err(|_| malformed(self))?;
        let group = self.group(&keyword, &close, None);
        let is_verbatim = !string.synthetic && string.span.range().len() == text.len() + 2;
        for token in &mut tokens {
            let inside = |offset| string.span.start + 1 + offset;
            let span = Span { start: inside(token.span.start), end: inside(token.span.end), ..string.span };
            token.span = if is_verbatim { span } else { string.span };
            (token.group, token.synthetic) = (Some(group), !is_verbatim);
        }
        self.pragma(self.unit.groups[group].span, Some(string), &tokens)
    }

    fn pragma(&mut self, span: Span, string: Option<Token>, tokens: &[Token]) -> Result<(), Diagnostic> {
        let Some((name, rest)) = tokens.split_first() else { return Ok(()) };
        let rest = match self.text(name) {
            "once" => {
                self.once.push(span.file);
                rest.to_vec()
            }
            "OPENCL" | "OPENCL_EXTENSION" | "STDC" | "GCC" | "clang" => rest.to_vec(),
            _ => self.expand_all(rest.to_vec())?,
        };
        let tokens = std::iter::once(*name).chain(rest).collect();
        self.pragmas.push(PendingPragma { span, string, tokens, before: self.code.len() as u32 });
        Ok(())
    }
}
