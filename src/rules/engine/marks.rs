//! The `hlsport:` comments, in which a port keeps what its dialect cannot say. See docs/targets.md.
//!
//! They are a stored format: ports that hold them live on in people's repositories.
//! A rule that restores something of its own starts its comments with a word of its own.

use bstr::ByteSlice;

use crate::dialect::Dialect;
use crate::edit::Text;
use crate::preprocess::Unit;
use crate::source::Span;

const TAG: &str = "hlsport:";

/// The comment that says `text`. It is a block comment, so it may stand anywhere, in a macro too.
pub fn comment(text: impl std::fmt::Display) -> String {
    format!("/* {TAG} {} */", text.to_string().replace("*/", "* /"))
}

/// What the `restore` rule acts on. The dialect is the one that a port must go to for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memo<'a> {
    /// `on Intel: TEXT`: there, the text stands in place of the construct before the comment.
    Instead(Dialect, &'a str),
    /// `only on Intel: TEXT`: there, the text stands in place of the comment.
    Only(Dialect, &'a str),
    /// `implied on Intel`: there, the construct before the comment is not needed.
    Implied(Dialect),
}

impl<'a> Memo<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (head, payload) = text.split_once(':').map_or((text, ""), |(head, rest)| (head, rest.trim()));
        let (verb, vendor) = head.rsplit_once(' ')?;
        let dialect = [Dialect::Intel, Dialect::Xilinx].into_iter().find(|it| it.to_string() == vendor)?;
        match (verb, payload.is_empty()) {
            ("on", false) => Some(Memo::Instead(dialect, payload)),
            ("only on", false) => Some(Memo::Only(dialect, payload)),
            ("implied on", true) => Some(Memo::Implied(dialect)),
            _ => None,
        }
    }

    pub fn dialect(self) -> Dialect {
        let (Memo::Instead(dialect, _) | Memo::Only(dialect, _) | Memo::Implied(dialect)) = self;
        dialect
    }
}

/// The whole comment.
impl std::fmt::Display for Memo<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&match self {
            Memo::Instead(dialect, text) => comment(format_args!("on {dialect}: {text}")),
            Memo::Only(dialect, text) => comment(format_args!("only on {dialect}: {text}")),
            Memo::Implied(dialect) => comment(format_args!("implied on {dialect}")),
        })
    }
}

/// What a rule keeps for its own way back, as `VERB KEY=VALUE ...`. A value holds no blanks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    verb: String,
    fields: Vec<(String, String)>,
}

impl Record {
    pub fn new(verb: &str) -> Self {
        Self { verb: verb.into(), fields: Vec::new() }
    }

    /// A key may be given several times.
    pub fn with(mut self, key: &str, value: impl std::fmt::Display) -> Self {
        self.fields.push((key.into(), value.to_string()));
        self
    }

    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.fields.iter().filter(move |(known, _)| known == key).map(|(_, value)| &value[..])
    }
}

/// The whole comment.
impl std::fmt::Display for Record {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let fields: String = self.fields.iter().map(|(key, value)| format!(" {key}={value}")).collect();
        out.write_str(&comment(format_args!("{}{fields}", self.verb)))
    }
}

#[derive(Clone, Debug)]
pub struct Mark {
    /// The whole comment.
    pub span: Span,
    /// What follows `hlsport:`.
    pub text: String,
    /// From the end of the token before it to the start of the token after it.
    pub gap: Span,
    /// The directive, attribute or `_Pragma` that it directly follows.
    pub subject: Option<Span>,
}

impl Mark {
    /// The rest of its text, if that starts with the word `verb`.
    pub fn strip(&self, verb: &str) -> Option<&str> {
        self.text.strip_prefix(verb).filter(|rest| rest.is_empty() || rest.starts_with(' ')).map(str::trim)
    }

    /// Its fields, if it starts with the word `verb`. Other words among them are for people.
    pub fn record(&self, verb: &str) -> Option<Record> {
        let fields = self.strip(verb)?.split(' ').filter_map(|word| word.split_once('='));
        Some(fields.fold(Record::new(verb), |record, (key, value)| record.with(key, value)))
    }

    pub fn memo(&self) -> Option<Memo<'_>> {
        Memo::parse(&self.text)
    }
}

/// The marks of a program in order, those in inactive branches and macro bodies too.
#[derive(Default)]
pub struct Marks(Vec<Mark>);

impl Marks {
    pub fn of(unit: &Unit) -> Marks {
        let has_tag = |file: &_| unit.sources[*file].bytes.contains_str(TAG);
        let mut files: Vec<_> = unit.files.iter().copied().filter(has_tag).collect();
        files.sort();
        let mut marks = Vec::new();
        for file in files {
            let text = Text::of_files(&unit.sources, [file].into_iter());
            let bytes = &unit.sources[file].bytes;
            let mut searched = 0;
            for found in bytes.find_iter(TAG) {
                let next = text.position(Span::new(file, found, found));
                let start = next.checked_sub(1).map_or(0, |previous| text.tokens[previous].span.end as usize);
                let end = text.tokens.get(next).map_or(bytes.len(), |token| token.span.start as usize);
                // One that starts inside a token is part of a string.
                if start <= found && searched <= found {
                    marks.extend(marks_in_gap(
                        bytes,
                        Span::new(file, start, end),
                        subject_before(&text, next),
                    ));
                    searched = end;
                }
            }
        }
        Marks(marks)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Mark> {
        self.0.iter()
    }

    /// Those between `span` and the token after it.
    pub fn after(&self, span: Span) -> &[Mark] {
        let later = &self.0[self.0.partition_point(|mark| mark.span < span.after())..];
        &later[..later.partition_point(|mark| mark.gap.before() == span.after())]
    }
}

fn marks_in_gap(bytes: &[u8], gap: Span, mut subject: Option<Span>) -> Vec<Mark> {
    let (mut marks, mut at, end) = (Vec::new(), gap.start as usize, gap.end as usize);
    while let Some(start) = bytes[at..end].find_byte(b'/').map(|offset| at + offset) {
        let inside = &bytes[(start + 2).min(end)..end];
        let (length, closer) = match bytes.get(start + 1) {
            Some(b'*') => (inside.find("*/"), 2),
            _ => (inside.find_byteset("\r\n"), 0),
        };
        let length = length.unwrap_or(inside.len());
        at = (start + 2 + length + closer).min(end);
        if let Some(text) = inside[..length].trim_start().strip_prefix(TAG.as_bytes()) {
            // A formatter may have wrapped it.
            let text = text.to_str_lossy().split_whitespace().collect::<Vec<_>>().join(" ");
            marks.push(Mark { span: Span::new(gap.file, start, at), text, gap, subject: subject.take() });
        }
    }
    marks
}

fn subject_before(text: &Text, next: usize) -> Option<Span> {
    let last = next.checked_sub(1)?;
    if let Some(directive) = text.directive_around(last).filter(|it| text.word(it.start + 1) != "define") {
        return Some(text.span(directive));
    }
    let name = text.partner(last).filter(|_| text.word(last) == ")")?.checked_sub(1)?;
    let is_hint =
        matches!(text.word(name), "__attribute__" | "__attribute" | "_Pragma" | super::sites::PRAGMA_MACRO);
    is_hint.then(|| text.span(name..next))
}
