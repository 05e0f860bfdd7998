//! Conditionals that ask which vendor's compiler is reading.

use bstr::ByteSlice;

use super::marks::Memo;
use crate::dialect::{Design, Dialect, vocabulary};
use crate::preprocess::Branch;
use crate::source::text::words;

/// The vendor that a macro in a condition stands for. A board's macro stands for less than that.
pub fn vendor_of_macro(name: &str) -> Option<Dialect> {
    match name {
        "cl_intel_channels" | "cl_altera_channels" => Some(Dialect::Intel),
        _ => vocabulary::identifying_macro(name).filter(|_| !name.starts_with("AOCL_BOARD_")),
    }
}

#[derive(Clone, Copy, Default)]
struct Test {
    /// Whether no flag can change its outcome.
    is_vendors_alone: bool,
    /// Whether it names the vendor that the file was not written for.
    names_other: bool,
}

/// In a port, what counts is the condition that its comment keeps.
fn test(design: &Design, branch: &Branch) -> Test {
    let file = &design.unit.sources[branch.directive.file];
    let rest = &file.bytes[branch.directive.end as usize..file.line_end(branch.directive.end) as usize];
    let comment =
        rest.split_once_str("hlsport:").and_then(|(_, text)| text.split_once_str("*/")?.0.to_str().ok());
    let (home, condition) = match comment.and_then(|text| Memo::parse(text.trim())) {
        Some(Memo::Instead(dialect, condition)) => (dialect, condition.as_bytes()),
        _ => (design.dialect, design.unit.sources.text(branch.directive)),
    };
    let is_name = |word: &&str| *word != "defined" && !word.starts_with(|first: char| first.is_ascii_digit());
    let vendors: Vec<_> = words(condition).skip(1).filter(is_name).map(vendor_of_macro).collect();
    Test {
        is_vendors_alone: !vendors.is_empty() && !vendors.contains(&None),
        names_other: vendors.contains(&Some(home.other())),
    }
}

/// The arms that hold the other vendor's version of the code: in a conditional that names that vendor,
/// those that no flag can switch on. They are neither ported nor reported.
pub fn foreign(design: &Design) -> impl Iterator<Item = &Branch> {
    let mut conditionals = rustc_hash::FxHashMap::<_, Test>::default();
    design.unit.branches.iter().filter(move |branch| {
        let (own, earlier) = (test(design, branch), conditionals.entry(branch.conditional).or_default());
        earlier.names_other |= own.names_other;
        earlier.is_vendors_alone |= own.is_vendors_alone && branch.taken;
        !branch.taken && earlier.names_other && (own.is_vendors_alone || earlier.is_vendors_alone)
    })
}

/// Whether a conditional has code for the other vendor: it names that vendor, or an arm that a test of
/// vendors alone switches off holds its constructs.
pub fn has_other_vendors_arm(design: &Design) -> bool {
    let (branches, other) = (&design.unit.branches, design.dialect.other());
    let by_vendor: Vec<_> = branches.iter().filter(|branch| test(design, branch).is_vendors_alone).collect();
    let holds_constructs = |branch: &Branch| {
        let mut words = words(design.unit.sources.text(branch.body));
        words.any(|word| {
            [vocabulary::attribute, vocabulary::pragma, vocabulary::identifier]
                .iter()
                .any(|of| of(word) == Some(other))
        })
    };
    let is_off_by_vendor =
        |branch: &&Branch| !branch.taken && by_vendor.iter().any(|it| it.conditional == branch.conditional);
    branches.iter().any(|branch| test(design, branch).names_other)
        || branches.iter().filter(is_off_by_vendor).any(holds_constructs)
}
