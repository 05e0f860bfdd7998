//! Byte edits, and how places move under them.

use super::{Sources, Span};

/// Replaces `span` by `text`. An empty span inserts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub span: Span,
    pub text: Vec<u8>,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<Vec<u8>>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert_before(span: Span, text: impl Into<Vec<u8>>) -> Self {
        Self::replace(span.before(), text)
    }

    pub fn insert_after(span: Span, text: impl Into<Vec<u8>>) -> Self {
        Self::replace(span.after(), text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, [])
    }
}

/// Edits that do not overlap. Insertions at one place keep the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    by_span: std::collections::BTreeMap<Span, Vec<Vec<u8>>>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.by_span.is_empty()
    }

    pub fn contains(&self, edit: &Edit) -> bool {
        self.by_span.get(&edit.span).is_some_and(|texts| texts.contains(&edit.text))
    }

    /// The span of another edit that touches the same bytes.
    pub fn conflict(&self, edit: &Edit) -> Option<Span> {
        if self.contains(edit) {
            return None;
        }
        // Spans are disjoint, so only the last one that starts before this one's end can reach it.
        let (&other, _) = self.by_span.range(..edit.span.after()).next_back()?;
        let span = edit.span;
        (other.file == span.file && other.start < span.end && span.start < other.end).then_some(other)
    }

    /// Adds the edits of one change, all or none. A change that is here already, as when a macro
    /// body is reached through each of its uses, is not made twice.
    pub fn add(&mut self, change: Vec<Edit>) -> Result<(), Span> {
        let mut own = Edits::default();
        for edit in &change {
            if let Some(other) = self.conflict(edit).or_else(|| own.conflict(edit)) {
                return Err(other);
            }
            own.by_span.entry(edit.span).or_default().push(edit.text.clone());
        }
        if change.iter().all(|edit| self.contains(edit)) {
            return Ok(());
        }
        for edit in change {
            // Two changes may each need the same insertion, such as a closing bracket.
            if edit.span.start == edit.span.end || !self.contains(&edit) {
                self.by_span.entry(edit.span).or_default().push(edit.text);
            }
        }
        Ok(())
    }

    /// Adds an insertion that comes before all others at its place.
    pub fn add_first(&mut self, edit: Edit) -> Result<(), Span> {
        if let Some(other) = self.conflict(&edit) {
            return Err(other);
        }
        self.by_span.entry(edit.span).or_default().insert(0, edit.text);
        Ok(())
    }

    fn in_file(&self, file: super::FileId) -> impl Iterator<Item = (Span, &[u8])> {
        let whole = Span { file, start: 0, end: 0 }..=Span { file, start: u32::MAX, end: u32::MAX };
        self.by_span.range(whole).flat_map(|(&span, texts)| texts.iter().map(move |text| (span, &text[..])))
    }

    /// The bytes of `span` with the edits inside it made.
    pub fn apply_within(&self, sources: &Sources, span: Span) -> Vec<u8> {
        let bytes = &sources[span.file].bytes;
        let mut result = Vec::with_capacity(span.range().len());
        let mut copied = span.start as usize;
        for (edited, text) in self.in_file(span.file).filter(|&(edited, _)| span.contains(edited)) {
            result.extend_from_slice(&bytes[copied..edited.start as usize]);
            result.extend_from_slice(text);
            copied = edited.end as usize;
        }
        result.extend_from_slice(&bytes[copied..span.end as usize]);
        result
    }

    pub fn apply(&self, sources: &Sources) -> Sources {
        let mut edited = sources.clone();
        for (id, file) in sources.iter().filter(|&(id, _)| self.in_file(id).next().is_some()) {
            edited.replace(id, self.apply_within(sources, Span::new(id, 0, file.bytes.len())));
        }
        edited
    }

    pub fn trail(&self) -> Trail {
        let mut moves: Vec<(Span, Span)> = Vec::new();
        for (&old, texts) in &self.by_span {
            let earlier = moves.last().filter(|(_, new)| new.file == old.file);
            let start = earlier.map_or(old.start, |(earlier, new)| new.end + (old.start - earlier.end));
            let length = texts.iter().map(Vec::len).sum::<usize>() as u32;
            moves.push((old, Span { start, end: start + length, ..old }));
        }
        Trail(moves)
    }
}

/// The span of each edit before and after it was made, in order.
#[derive(Clone, Debug)]
pub struct Trail(Vec<(Span, Span)>);

impl Trail {
    /// Where a span of the edited text was before. New text maps to what it replaced.
    pub fn original_span(&self, span: Span) -> Span {
        let (before, after) =
            self.0.split_at(self.0.partition_point(|(_, new)| new.after() <= span.before()));
        let in_file = |(old, _): &&(Span, Span)| old.file == span.file;
        let start =
            before.last().filter(in_file).map_or(span.start, |(old, new)| old.end + (span.start - new.end));
        let end = start.saturating_add(span.end - span.start);
        match after.first().filter(in_file) {
            Some(&(old, new)) if new.start <= span.start => old,
            next => Span { start, end: next.map_or(end, |(old, _)| end.min(old.start)), ..span },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_apply_once_and_never_overlap() {
        let mut sources = Sources::default();
        let file = sources.add("k.cl", "abcdef");
        let span = |start, end| Span::new(file, start, end);
        let mut edits = Edits::default();
        let change = vec![Edit::replace(span(1, 3), "XYZ"), Edit::insert_after(span(1, 3), "!")];
        assert_eq!(edits.add(change.clone()), Ok(()));
        assert_eq!(edits.add(change), Ok(()));
        assert_eq!(edits.add(vec![Edit::delete(span(5, 6)), Edit::delete(span(0, 2))]), Err(span(1, 3)));
        assert_eq!(edits.add(vec![Edit::replace(span(2, 2), "?")]), Err(span(1, 3)));
        assert_eq!(edits.add(vec![Edit::replace(span(1, 1), "<")]), Ok(()));
        assert_eq!(edits.apply(&sources)[file].bytes, b"a<XYZ!def");
        assert_eq!(edits.trail().original_span(span(3, 4)), span(1, 3));
        assert_eq!(edits.trail().original_span(span(7, 8)), span(4, 5));
    }
}
