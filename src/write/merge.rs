//! Merges a person's edits of a file with a new version of it, three ways and by lines.

use bstr::ByteSlice;
use similar::{MergeResolution, TextMerge};

use super::manifest::hash;

/// Hex digits for each line. An edit is missed only if it keeps all 48 bits of its line's hash.
const DIGITS: usize = 12;
const OPENING: &str = "<<<<<<< edited by hand";
const MIDDLE: &str = "=======";
const CLOSING: &str = ">>>>>>> ported again";

/// The lines of a text, as hashes. That is all that a merge needs of the common ancestor, since each
/// line of the result comes from one of the two later versions.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Ancestor(String);

impl TryFrom<String> for Ancestor {
    type Error = &'static str;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        let is_whole = digits.len().is_multiple_of(DIGITS) && digits.bytes().all(|it| it.is_ascii_hexdigit());
        is_whole.then_some(Self(digits)).ok_or("expected twelve hex digits for each line")
    }
}

impl Ancestor {
    pub fn of(text: &[u8]) -> Self {
        Self(text.lines().map(|line| hash(line)[..DIGITS].to_owned()).collect())
    }

    pub fn digits(&self) -> &str {
        &self.0
    }

    fn as_lines(&self) -> String {
        (0..self.0.len()).step_by(DIGITS).flat_map(|at| [&self.0[at..at + DIGITS], "\n"]).collect()
    }

    /// The result has the line ends of `edited`, and holds both sides of each conflict between markers.
    pub fn merge(&self, edited: &[u8], new: &[u8]) -> Vec<u8> {
        let (base, ours, theirs) = (self.as_lines(), Self::of(edited).as_lines(), Self::of(new).as_lines());
        let line_end = if edited.contains_str("\r\n") { "\r\n" } else { "\n" };
        let ended = |line: &[u8]| [line, line_end.as_bytes()].concat();
        let own: Vec<_> = edited.lines_with_terminator().map(<[u8]>::to_vec).collect();
        let ported: Vec<_> = new.lines().map(ended).collect();
        let [opening, middle, closing] = [OPENING, MIDDLE, CLOSING].map(|mark| [ended(mark.as_bytes())]);
        let mut merged = Vec::new();
        for region in TextMerge::from_lines(&base, &ours, &theirs).regions() {
            let (own, ported) = (&own[region.ours_range()], &ported[region.theirs_range()]);
            let parts = match region.resolution() {
                MergeResolution::Theirs => vec![ported],
                MergeResolution::Conflict => vec![&opening[..], own, &middle, ported, &closing],
                _ => vec![own],
            };
            for line in parts.into_iter().flatten() {
                // The edited file's last line may have no end.
                if merged.last().is_some_and(|&last| last != b'\n') {
                    merged.extend(line_end.bytes());
                }
                merged.extend(line);
            }
        }
        merged
    }
}

/// Where each conflict that is marked in `text` starts.
pub fn conflicts(text: &[u8]) -> impl Iterator<Item = usize> {
    text.find_iter(OPENING).filter(|&at| at == 0 || text[at - 1] == b'\n')
}
