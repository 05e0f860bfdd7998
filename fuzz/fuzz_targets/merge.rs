//! The three-way merge. Zero bytes part the ancestor, the edited text and the new one.

#![no_main]

use bstr::ByteSlice;
use hlsport::write::Ancestor;

libfuzzer_sys::fuzz_target!(|texts: &[u8]| {
    let [base, edited, new] = texts.splitn_str(3, "\0").collect::<Vec<_>>()[..] else { return };
    let ancestor = Ancestor::of(base);
    assert_eq!(ancestor.merge(edited, base), edited, "an unchanged original changes nothing");
    let merged = ancestor.merge(edited, new);
    for line in edited.lines().chain(new.lines()).filter(|&line| base.lines().all(|old| old != line)) {
        assert!(merged.contains_str(line), "a new line is lost");
    }
});
