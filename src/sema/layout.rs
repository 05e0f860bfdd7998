//! Where the members of a struct lie, under `packed`, `aligned` and `#pragma pack`, as clang has it.

use super::{Member, Record, Scalar, Types};
use crate::preprocess::literal::Number;
use crate::preprocess::{Pragma, TokenId, TokenKind, Unit};

/// What the source says about the alignment of one member.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MemberAlignment {
    /// From an `aligned` on its typedef, which replaces the type's own alignment.
    pub of_typedef: Option<u64>,
    /// From an `aligned` on the member, which can only raise it.
    pub requested: Option<u64>,
    /// Whether the member or its struct is `packed`.
    pub is_packed: bool,
    /// From `#pragma pack`, which overrules all the others.
    pub limit: Option<u64>,
}

impl Record {
    /// Appends `member`, and sets its offset.
    pub(super) fn add(&mut self, types: &Types, member: Member, asked: MemberAlignment) {
        let natural =
            if asked.is_packed { 1 } else { asked.of_typedef.unwrap_or(types.alignment(member.ty)) };
        let alignment = natural.max(asked.requested.unwrap_or(1)).min(asked.limit.unwrap_or(u64::MAX));
        let offset = if self.is_union { 0 } else { round_up(self.size, alignment) };
        self.size = self.size.max(offset.saturating_add(types.size(member.ty)));
        self.alignment = self.alignment.max(alignment);
        self.has_volatile_member |= member.is_volatile || types.has_volatile_member(member.ty);
        self.members.push(Member { offset, ..member });
    }

    /// Pads it after its last member. `requested` comes from an `aligned` on the struct.
    pub(super) fn complete(&mut self, requested: Option<u64>) {
        self.alignment = self.alignment.max(requested.unwrap_or(1));
        (self.size, self.is_complete) = (round_up(self.size, self.alignment), true);
    }
}

fn round_up(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

/// The type of an enum with values from `least` to `most`. It is unsigned unless one is negative.
pub(super) fn enum_type(least: i64, most: i64, is_packed: bool) -> Scalar {
    let widths = [8, 16, 32].into_iter().filter(|&bits| is_packed || bits == 32);
    let mut types = widths.map(|bits| Scalar::integer(bits, least < 0));
    let holds = |scalar: &Scalar| scalar.wrap(least) == least && scalar.wrap(most) == most;
    types.find(holds).unwrap_or(Scalar::integer(64, least < 0))
}

/// The mode that clang's `#pragma options align=MODE` or `#pragma align=MODE` sets.
pub(crate) fn alignment_mode<'a>(unit: &'a Unit, pragma: &Pragma) -> Option<&'a str> {
    let words = Vec::from_iter(pragma.tokens.iter().map(|token| unit.text(token)));
    let (["options", "align", "=", mode] | ["align", "=", mode]) = words[..] else { return None };
    matches!(mode, "packed" | "natural" | "native" | "power" | "reset").then_some(mode)
}

/// The limit that `#pragma pack` puts on alignment, from each token on at which it changes.
pub(super) struct Packing(Vec<(TokenId, Option<u64>)>);

impl Packing {
    pub fn of(unit: &Unit) -> Packing {
        let (mut changes, mut limit) = (Vec::new(), None);
        let mut stack: Vec<(Option<&str>, Option<u64>)> = Vec::new();
        for pragma in &unit.pragmas {
            // These work on the same stack as `#pragma pack`.
            if let Some(mode) = alignment_mode(unit, pragma) {
                limit = if mode == "reset" {
                    stack.pop().and_then(|(_, outer)| outer)
                } else {
                    stack.push((None, limit));
                    (mode == "packed").then_some(1)
                };
                changes.push((pragma.before, limit));
            }
            if unit.text(pragma.tokens.first) != "pack" {
                continue;
            }
            let of_kind = |kind| {
                let tokens = pragma.tokens.iter().skip(1);
                tokens.filter(move |&token| unit[token].kind == kind).map(|token| unit.text(token))
            };
            let number = match of_kind(TokenKind::Number).next().map(Number::parse) {
                None => None,
                Some(Some(Number::Integer { value: value @ (0 | 1 | 2 | 4 | 8 | 16), .. })) => Some(value),
                // Compilers warn, and ignore the whole pragma.
                Some(_) => continue,
            };
            let mut words = of_kind(TokenKind::Identifier);
            match (words.next(), words.next()) {
                (None, _) => limit = None,
                (Some("push"), label) => stack.push((label, limit)),
                (Some("pop"), label) => {
                    if let Some(at) = stack.iter().rposition(|&(own, _)| label.is_none() || own == label) {
                        limit = stack[at].1;
                        stack.truncate(at);
                    }
                }
                _ => continue,
            }
            limit = number.or(limit).filter(|&bytes| bytes > 0);
            changes.push((pragma.before, limit));
        }
        Packing(changes)
    }

    /// The limit for a struct whose definition starts at `token`.
    pub fn at(&self, token: TokenId) -> Option<u64> {
        self.0[..self.0.partition_point(|&(from, _)| from <= token)].last()?.1
    }
}
