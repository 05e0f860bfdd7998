//! Copies and changes declarations, in the user's own spelling of their types.

use std::fmt::Display;

use super::Editor;
use crate::dialect::pragma_site;
use crate::edit::Declaration;
use crate::preprocess::{TokenId, Tokens};
use crate::sema::{AnnotationId, FunctionId, Program, Syntax, VarId};
use crate::source::Span;
use crate::syntax::Keyword;

impl Editor<'_> {
    /// The declaration of a variable under another name, without initialiser.
    /// If `is_assignable`, the variable itself is not `const`.
    pub fn declared_as(
        &mut self,
        program: &Program,
        id: VarId,
        name: impl Display,
        is_assignable: bool,
    ) -> Declaration {
        let (var, unit, types) = (&program[id], self.unit, &program.types);
        let declaration = &program[var.declaration];
        let is_pointer = types.pointee(types.dimensions(var.ty).0).is_some();
        let is_kept = |token: &TokenId| {
            let word = unit.text(*token);
            let is_outside = declaration.type_tokens.is_none_or(|ty| !ty.contains(*token));
            let is_dropped =
                matches!(word, "register" | "auto") || (word == "const" && is_assignable && !is_pointer);
            is_outside && Keyword::of(word) == Some(Keyword::Qualifier) && !is_dropped
        };
        let mut parts: Vec<_> =
            declaration.specifiers.iter().filter(is_kept).map(|token| self.render(token)).collect();
        parts.retain(|part| !part.is_empty());
        parts.push(declaration.type_tokens.map_or("int".into(), |ty| self.render(ty)));
        let mut side =
            |first, last| if first <= last { self.render(Tokens::new(first, last)) } else { String::new() };
        let mut before = side(var.declarator.first, var.name_token.previous());
        let mut after = side(var.name_token.next(), var.declarator.last);
        if is_assignable && let Some(star) = before.rfind('*') {
            before.truncate(star + 1);
        }
        if let (Some(None), Some(length)) = (var.extents.first(), types.dimensions(var.ty).1.first()) {
            after = after.replacen('[', &format!("[{length}"), 1);
        }
        let mut name = name.to_string();
        if types.pointee(var.ty).is_some() && after.starts_with('[') {
            // A parameter that is written as an array is a pointer.
            after = after.split_once(']').map_or("", |(_, inner)| inner).into();
            name = if after.is_empty() { format!("*{name}") } else { format!("(*{name})") };
        }
        Declaration::new(format!("{} {before}", parts.join(" ")).trim_end(), name + &after)
    }

    /// The declaration of a variable that can be assigned what a function returns.
    pub fn result_of(&mut self, program: &Program, id: FunctionId, name: impl Display) -> Declaration {
        let (function, unit) = (&program[id], self.unit);
        let is_pointer = program.types.pointee(function.returns).is_some();
        let (mut words, mut token) = (Vec::new(), function.specifiers.first);
        while token < function.name_token {
            // A macro for a type keeps its name, also if it stands for several words.
            let mut last = token;
            while !self.ends_use(last) && last.next() < function.name_token {
                last = last.next();
            }
            match unit.text(token) {
                "__attribute__" => last = unit.closing_bracket(token.next()).unwrap_or(token),
                "static" | "extern" | "inline" | "__inline" | "__inline__" => last = token,
                "const" if !is_pointer => last = token,
                _ => words.push(self.render(Tokens::new(token, last))),
            }
            token = last.next();
        }
        Declaration::new(words.join(" "), name)
    }

    /// Adds arguments or parameters before the parenthesis `close`.
    pub fn append(&mut self, close: TokenId, more: &[String]) {
        let (unit, last) = (self.unit, close.previous());
        match unit.text(last) {
            _ if more.is_empty() => {}
            "(" => self.wrap(close, more.join(", "), ""),
            "void" if unit.text(last.previous()) == "(" => self.replace(last, more.join(", ")),
            _ => self.wrap(close, format!(", {}", more.join(", ")), ""),
        }
    }

    /// Adds parameters to a function and its prototypes. A list on several lines gets a line for each.
    pub fn add_parameters(&mut self, program: &Program, id: FunctionId, more: &[String]) {
        let (unit, function) = (self.unit, &program[id]);
        for list in prototype_parameters(program, id) {
            self.append(list.last, more);
        }
        let Tokens { first, last } = function.parameter_tokens;
        let [open, end, close] = [first, last.previous(), last].map(|token| unit[token].span);
        let is_plain = |token: TokenId| unit[token].group.is_none() && unit[token].span.file == open.file;
        let line = |span: Span| unit.sources[span.file].line_number(span.start);
        if [first, first.next(), last.previous(), last].into_iter().all(is_plain)
            && line(open) < line(end)
            && !function.parameters.is_empty()
            && !unit.sources.text(end.to(close)).contains(&b'#')
        {
            let aligned = self.indentation(last.previous());
            let aligned =
                String::from_utf8_lossy(aligned.strip_prefix(self.indentation(first)).unwrap_or(aligned));
            let lines: String = more.iter().map(|parameter| format!(",\n{aligned}{parameter}")).collect();
            self.wrap(Tokens::new(first.next(), last.previous()), "", lines);
        } else {
            self.append(last, more);
        }
    }

    /// Removes a pragma, or an attribute with the others in its brackets. Tells where it was.
    pub fn remove_hint(&mut self, program: &Program, hint: AnnotationId) -> Span {
        match program[hint].syntax {
            Syntax::Pragma(index) => {
                let site = pragma_site(self.unit, &self.unit.pragmas[index]);
                self.replace_span(site, "");
                site
            }
            Syntax::Attribute { specifier } => {
                self.remove(specifier);
                self.unit.locate(program[hint].tokens)
            }
        }
    }
}

/// The parameter list of each prototype of a function, with its parentheses.
pub fn prototype_parameters(program: &Program, id: FunctionId) -> impl Iterator<Item = Tokens> + '_ {
    program[id].prototypes.iter().filter_map(move |&prototype| {
        let name =
            program[prototype].tokens.iter().find(|&token| program.unit.text(token) == program[id].name)?;
        Some(Tokens::new(name.next(), program.unit.closing_bracket(name.next())?))
    })
}
