//! Proofs, and inputs that are solved for.

mod generated;
mod line_buffers;
mod operations;
mod pairs;
mod proofs;
mod solving;

use hlsport::check::{self, Options, Verdict};
use hlsport::{Design, Flags, Input};

/// A text that has `extern "C"` is C++.
fn read(stem: &str, text: &str) -> Design {
    let name = format!("{stem}.{}", if text.contains("extern \"C\"") { "cpp" } else { "cl" });
    let design = Input::from_text(name, text, Flags::default()).read_detecting().unwrap();
    assert!(design.errors.is_empty(), "{:?}\n{text}", design.errors[0]);
    design
}

/// Whether proofs alone, with no run, cover the port.
fn is_proved(original: &str, port: &str) -> bool {
    check::proves(&read("original", original), &read("port", port))
}

fn verdict(original: &str, port: &str) -> Verdict {
    check::compare(&read("original", original), &read("port", port), &Options::default()).unwrap()
}

/// `port` is proved, and is not with any one of these edits.
#[track_caller]
fn assert_proved_unless(original: &str, port: &str, mistakes: &[(&str, &str)]) {
    assert!(is_proved(original, port), "{:?}\n{port}", verdict(original, port).parts);
    for (old, new) in mistakes {
        assert!(!is_proved(original, &edited(port, old, new)), "with `{new}` for `{old}`:\n{port}");
    }
}

#[track_caller]
fn edited(source: &str, old: &str, new: &str) -> String {
    assert!(source.contains(old), "there is no `{old}` to replace");
    source.replace(old, new)
}
