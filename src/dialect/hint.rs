//! What a program asks of the hardware, in terms of neither vendor.

use super::spelling::stringified_argument;
use crate::preprocess::Tokens;
use crate::sema::{Annotation, Argument, ExprId, Program};
use crate::source::text::one_line;

/// A number in a hint, with its spelling, so that `LANES` stays `LANES`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amount {
    /// None if it depends on a macro that is not defined.
    pub value: Option<i64>,
    /// As it is written where the hint is: a macro's parameter, for a hint in a macro's body.
    pub text: String,
}

impl Amount {
    pub(super) fn read(program: &Program, hint: &Annotation, argument: &Argument) -> Amount {
        let unit = &program.unit;
        let Tokens { first, last } = argument.tokens;
        let written = unit.spelled(hint.tokens).and_then(|outer| {
            // A pragma's argument loses its parentheses, though they may be part of the macro.
            let is_wrapped = last < hint.tokens.last && unit.text(first.previous()) == "(";
            let wrapped = is_wrapped.then(|| Tokens::new(first.previous(), last.next()));
            unit.written_within(argument.tokens, outer).or_else(|| unit.written_within(wrapped?, outer))
        });
        let text = (written.map(|span| one_line(unit.sources.text(span))))
            .or_else(|| stringified_argument(unit, hint))
            .unwrap_or_else(|| unit.expanded_text(argument.tokens));
        Amount { value: argument.value.and_then(|value| program.constant_integer(value)), text }
    }

    /// Whether it is a plain number, which no `-D` can change.
    pub fn is_literal(&self) -> bool {
        self.text.parse().ok().is_some_and(|number| Some(number) == self.value)
    }

    /// Its text as an operand. A name gets parentheses too, since a macro may stand for `N + 1`.
    pub fn operand(&self) -> String {
        let mut depths = (0..self.text.len()).scan(0, |depth, at| {
            *depth += self.text.get(at..=at).map_or(0, crate::preprocess::nesting);
            Some(*depth)
        });
        let is_wrapped =
            self.text.starts_with('(') && depths.position(|depth| depth == 0) == Some(self.text.len() - 1);
        if is_wrapped || self.is_literal() { self.text.clone() } else { format!("({self})") }
    }

    pub fn times(&self, other: &Amount) -> Amount {
        let value = self.value.zip(other.value).and_then(|(a, b)| a.checked_mul(b));
        match value {
            Some(value) if self.is_literal() && other.is_literal() => value.into(),
            _ if self.text == "1" => other.clone(),
            _ if other.text == "1" => self.clone(),
            _ => Amount { value, text: format!("{} * {}", self.operand(), other.operand()) },
        }
    }

    /// Whether it is one name or number.
    pub fn is_word(&self) -> bool {
        crate::source::text::is_word(&self.text)
    }
}

impl From<i64> for Amount {
    fn from(value: i64) -> Self {
        Self { value: Some(value), text: value.to_string() }
    }
}

impl std::fmt::Display for Amount {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unroll {
    Full,
    Off,
    /// The factor may be 1, which is `Off` under a name that the user can change.
    By(Amount),
}

/// A claim about the memory dependences of a loop.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dependence {
    /// The array or pointer as written, without quotes. None makes the claim for all of them.
    pub variable: Option<String>,
    /// The same, resolved. None if it was quoted.
    pub expr: Option<ExprId>,
    /// Whether it speaks of one iteration, and not of different ones.
    pub within_iteration: bool,
    /// `RAW`, `WAR` or `WAW`, if it is only about one of them.
    pub direction: Option<String>,
    /// False claims that there is no dependence. True claims that none is closer than `distance`.
    pub exists: bool,
    pub distance: Option<Amount>,
}

impl Dependence {
    /// Whether it rules out every dependence between iterations, for the variables that it covers.
    pub fn denies_all(&self) -> bool {
        !self.exists && !self.within_iteration && self.direction.is_none()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SplitKind {
    Complete,
    Cyclic(Amount),
    Block(Amount),
}

/// How a partition or reshape divides an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    pub kind: SplitKind,
    /// 1 is the leftmost, and 0 means all.
    pub dimension: Amount,
}

impl Split {
    /// Every element on its own: what Intel calls `register`.
    pub fn registers() -> Split {
        Split { kind: SplitKind::Complete, dimension: 0.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    // On loops and blocks.
    Unroll(Unroll),
    /// With the initiation interval, if one is asked for.
    Pipeline(Option<Amount>),
    NoPipeline,
    Dependence(Dependence),
    /// Merge this many levels of loops from this one inwards, or all.
    Coalesce(Option<Amount>),
    /// Whether to merge this loop into the one around it.
    Flatten(bool),
    PipelineWorkItems(Option<Amount>),
    Dataflow,

    // On variables and parameters.
    /// Intel's `register` is a complete partition of all dimensions.
    Partition(Split),
    Reshape(Split),
    /// Keep it in RAM, of the named kind if any.
    Memory(Option<String>),
    Banks(Amount),
    /// In bytes.
    BankWidth(Amount),
    BankBits(Vec<Amount>),
    BufferLocation(String),

    // On channels and pipes.
    Depth(Amount),
    Io(String),
    Blocking,

    // On kernels.
    SingleWorkItem,
    RequiredGroupSize(Vec<Amount>),
    MaxGroupSize(Vec<Amount>),
    ZeroGlobalOffset,
    Autorun,
    ComputeUnits(Vec<Amount>),
    Simd(Amount),

    /// Any other hint of this vendor, or one with arguments that make no sense.
    Other,
}

/// The arguments of one annotation, for the dialects' readers.
pub(super) struct Arguments<'a> {
    pub program: &'a Program,
    pub hint: &'a Annotation,
}

impl Arguments<'_> {
    pub(super) fn amount(&self, index: usize) -> Option<Amount> {
        self.hint.arguments.get(index).map(|argument| Amount::read(self.program, self.hint, argument))
    }

    pub(super) fn amounts(&self) -> Vec<Amount> {
        (0..self.hint.arguments.len()).filter_map(|index| self.amount(index)).collect()
    }

    pub(super) fn word(&self, index: usize) -> Option<String> {
        self.program.word(self.hint.arguments.get(index)?)
    }

    pub(super) fn position(&self, key: &str) -> Option<usize> {
        self.hint.arguments.iter().position(|argument| argument.key.as_deref() == Some(key))
    }

    /// A claim about the variable under `key`, or about all if there is none.
    pub(super) fn dependence_on(&self, key: &str) -> Dependence {
        let Some(index) = self.position(key) else { return Dependence::default() };
        let text = self.amount(index).map(|written| written.text).unwrap_or_default();
        let expr = self.hint.arguments[index].value.filter(|_| !text.starts_with('"'));
        Dependence { variable: Some(text.trim_matches('"').into()), expr, ..Dependence::default() }
    }

    /// The factor of an unroll, where 0 means `zero`.
    pub(super) fn unroll(&self, zero: Unroll) -> Hint {
        Hint::Unroll(match self.amount(0) {
            None => Unroll::Full,
            Some(factor) if factor.value == Some(0) => zero,
            Some(factor) if factor.text == "1" => Unroll::Off,
            Some(factor) => Unroll::By(factor),
        })
    }
}
