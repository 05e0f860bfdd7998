//! Statements, declarations, functions and directives.

use std::fmt::{self, Display};

use bstr::ByteSlice;

use super::{Expr, joined};

/// Lines of C. A tab stands for each level of indentation, and [`layout`](crate::edit::layout) gives
/// them the indentation and line ends of the place that they go to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// Each line but the last ends in `\n`.
    text: Vec<u8>,
    lines: usize,
    /// Whether it is exactly one statement, and so needs no braces as the body of another.
    is_statement: bool,
}

impl Code {
    /// The user's own lines, in any encoding.
    pub fn written(text: impl Into<Vec<u8>>) -> Self {
        let text = text.into();
        Self { lines: 1 + text.find_iter("\n").count(), text, is_statement: false }
    }

    fn line(text: impl Display) -> Self {
        Self::written(text.to_string())
    }

    pub(in crate::edit) fn one_statement(self) -> Self {
        Self { is_statement: true, ..self }
    }

    pub fn blank() -> Self {
        Self::line("")
    }

    pub fn is_empty(&self) -> bool {
        self.lines == 0
    }

    /// This, and `next` on the lines below it.
    pub fn then(mut self, next: impl Into<Code>) -> Self {
        let next = next.into();
        if self.is_empty() {
            return next;
        }
        self.is_statement &= next.is_empty();
        self.text.extend((!next.is_empty()).then_some(b'\n'));
        self.text.extend(next.text);
        Self { lines: self.lines + next.lines, ..self }
    }

    /// This, with `rest` at the end of its last line.
    pub fn followed_by(mut self, rest: impl Display) -> Self {
        self.text.extend(format!(" {rest}").bytes());
        self
    }

    pub fn indented(self) -> Self {
        let indent = |line: &[u8]| [if line.is_empty() { "" } else { "\t" }.as_bytes(), line].concat();
        Self { text: bstr::join("\n", self.text.split_str("\n").map(indent)), ..self }
    }

    /// It must hold no directive and no `//` comment.
    pub fn on_one_line(self) -> Self {
        let text = bstr::join(" ", self.text.lines().map(<[u8]>::trim_ascii).filter(|it| !it.is_empty()));
        Self { text, lines: self.lines.min(1), ..self }
    }

    /// `body` in braces, of which the first follows `head`.
    pub fn braced(head: impl Display, body: impl Into<Code>) -> Self {
        let opening = Self::line(format!("{head} {{").trim_start());
        opening.then(body.into().indented()).then(Self::line("}")).one_statement()
    }

    pub fn block(body: impl Into<Code>) -> Self {
        Self::braced("", body)
    }

    /// In braces, unless it is one statement already.
    pub fn into_statement(self) -> Self {
        if self.is_statement { self } else { Self::block(self) }
    }

    pub fn when(condition: Expr, body: impl Into<Code>) -> Self {
        Self::braced(format_args!("if ({condition})"), body)
    }

    /// `if (condition) statement` on one line. An `else` after it would join it, so it counts as no statement.
    pub fn when_briefly(condition: Expr, statement: impl Into<Code>) -> Self {
        Self::line(format_args!("if ({condition}) {}", statement.into().into_statement().on_one_line()))
    }

    pub fn when_else(condition: Expr, then: impl Into<Code>, otherwise: impl Into<Code>) -> Self {
        let first = Self::when(condition, then).followed_by("else {");
        first.then(otherwise.into().indented()).then(Self::line("}")).one_statement()
    }

    /// `init` is one statement or declaration, or empty.
    pub fn for_loop(
        init: impl Into<Code>,
        condition: impl Into<Option<Expr>>,
        step: impl Into<Option<Expr>>,
        body: impl Into<Code>,
    ) -> Self {
        Self::braced(Self::for_head(init, condition, step), body)
    }

    /// The same without a body, to stand before the user's.
    pub fn for_head(
        init: impl Into<Code>,
        condition: impl Into<Option<Expr>>,
        step: impl Into<Option<Expr>>,
    ) -> String {
        let init = Some(init.into()).filter(|init| !init.is_empty()).unwrap_or_else(|| Self::line(";"));
        let [condition, step] = [condition.into(), step.into()]
            .map(|part| part.map_or_else(String::new, |part| format!(" {part}")));
        format!("for ({init}{condition};{step})")
    }

    /// A loop in which a new `int` goes up from `from` to just below `to`.
    pub fn counting(
        counter: &str,
        from: impl Into<Expr>,
        to: impl Into<Expr>,
        body: impl Into<Code>,
    ) -> Self {
        let init = Declaration::new("int", counter).init(from);
        Self::for_loop(init, Expr::name(counter).lt(to), Expr::name(counter).increment(), body)
    }

    pub fn while_loop(condition: Expr, body: impl Into<Code>) -> Self {
        Self::braced(format_args!("while ({condition})"), body)
    }

    /// Each case takes one line, and ends with a `break`.
    pub fn switch(value: Expr, cases: impl IntoIterator<Item = (Expr, Code)>) -> Self {
        let case =
            |(label, body): (_, Code)| Self::line(format!("case {label}: {} break;", body.on_one_line()));
        let cases: Code = cases.into_iter().map(case).collect();
        Self::line(format_args!("switch ({value}) {{")).then(cases).then(Self::line("}")).one_statement()
    }

    pub fn returns(value: impl Into<Option<Expr>>) -> Self {
        value.into().map_or_else(|| Self::jump("return"), |value| Self::jump(format_args!("return {value}")))
    }

    /// `break` or `continue`.
    pub fn jump(keyword: impl Display) -> Self {
        Self::line(format_args!("{keyword};")).one_statement()
    }

    pub fn goto(label: impl Display) -> Self {
        Self::jump(format_args!("goto {label}"))
    }

    /// A label with an empty statement, so that it may end a block.
    pub fn label(name: impl Display) -> Self {
        Self::line(format_args!("{name}:;")).one_statement()
    }

    pub fn comment(text: impl Display) -> Self {
        text.to_string().lines().map(|line| Self::line(format_args!("// {line}"))).collect()
    }

    pub fn pragma(text: impl Display) -> Self {
        Self::directive("pragma", text)
    }

    /// A line break in `rest` becomes a continuation.
    pub fn directive(name: &str, rest: impl Display) -> Self {
        Self::line(format!("#{name} {rest}").trim_end().replace('\n', " \\\n\t"))
    }

    pub fn define(name: impl Display, parameters: Option<&[&str]>, body: impl Display) -> Self {
        let parameters = parameters.map_or_else(String::new, |all| format!("({})", all.join(", ")));
        Self::directive("define", format_args!("{name}{parameters} {body}"))
    }

    /// `body` between `opening`, which is an `#if` of some kind, and an `#endif`.
    pub fn conditional(opening: Code, body: impl Into<Code>) -> Self {
        opening.then(body).then(Self::line("#endif"))
    }
}

impl From<Expr> for Code {
    fn from(expr: Expr) -> Self {
        Self::line(format_args!("{expr};")).one_statement()
    }
}

impl From<Declaration> for Code {
    fn from(declaration: Declaration) -> Self {
        Self::line(format_args!("{declaration};"))
    }
}

impl<Part: Into<Code>> From<Option<Part>> for Code {
    fn from(part: Option<Part>) -> Self {
        part.into_iter().collect()
    }
}

impl<Part: Into<Code>> FromIterator<Part> for Code {
    fn from_iter<Parts: IntoIterator<Item = Part>>(parts: Parts) -> Self {
        parts.into_iter().fold(Self::default(), Self::then)
    }
}

impl AsRef<[u8]> for Code {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}

impl Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.text.as_bstr().fmt(out)
    }
}

/// A variable or a parameter. It displays without a semicolon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration(String);

impl Declaration {
    /// `ty` is all that stands before the name, such as `const global float *`.
    pub fn new(ty: impl Display, name: impl Display) -> Self {
        let ty = ty.to_string();
        Self(format!("{ty}{}{name}", if ty.ends_with(['*', '&']) { "" } else { " " }))
    }

    pub fn array(self, extent: impl Into<Expr>) -> Self {
        Self(format!("{self}[{}]", extent.into()))
    }

    pub fn attribute(self, attribute: impl Display) -> Self {
        Self(format!("{self} __attribute__(({attribute}))"))
    }

    pub fn init(self, value: impl Into<Expr>) -> Self {
        Self(format!("{self} = {}", value.into().item()))
    }

    /// Goes on to another variable of the same type, to which the next calls apply.
    pub fn and(self, name: impl Display) -> Self {
        Self(format!("{self}, {name}"))
    }
}

impl Display for Declaration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// The head of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function(Declaration);

impl Function {
    /// `returns` is all that stands before the name, such as `static inline void`.
    pub fn new(
        returns: impl Display,
        name: impl Display,
        parameters: impl IntoIterator<Item = impl Display>,
    ) -> Self {
        let parameters = joined(parameters, ", ");
        let parameters = if parameters.is_empty() { "void" } else { &parameters };
        Self(Declaration::new(returns, format_args!("{name}({parameters})")))
    }

    pub fn prototype(&self) -> Code {
        self.0.clone().into()
    }

    pub fn define(&self, body: impl Into<Code>) -> Code {
        Code::braced(self, body)
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
