//! Proofs, and inputs that are solved for.

mod from_cpp;
mod generated;
mod line_buffers;
mod masks;
mod operations;
mod pairs;
mod proofs;
mod reshaped;
mod solving;

use hlsport::check::{self, Options, Verdict};
use hlsport::rules::ShiftStyle;
use hlsport::{Design, Flags, Input, Target, port};

/// A text that has `extern "C"` is C++.
fn input(stem: &str, text: &str) -> Input {
    let name = format!("{stem}.{}", if text.contains("extern \"C\"") { "cpp" } else { "cl" });
    Input::from_text(name, text, Flags::default())
}

fn read(stem: &str, text: &str) -> Design {
    let design = input(stem, text).read_detecting().unwrap();
    assert!(design.errors.is_empty(), "{:?}\n{text}", design.errors[0]);
    design
}

/// Literally, and with a line buffer for each shift register that has a gap.
fn ported(source: &str, target: Target) -> String {
    let mut options = port::Options::new(target);
    (options.check, options.rules.literal, options.rules.shift_register) =
        (None, true, ShiftStyle::LineBuffer);
    let port = hlsport::port(&input("k", source), &options).unwrap();
    String::from_utf8(port.single_text().unwrap()).unwrap()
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
