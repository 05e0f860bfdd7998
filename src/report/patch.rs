//! Changes as a unified diff that `git apply` and `patch -p1` take.

use std::path::Path;

use anstyle::{AnsiColor, Style};

use super::Change;
use super::change::MarkedLine;

/// Appends the patch for one file, which it calls `name`. If `coloured`, changed words stand out.
pub fn write(change: &Change, name: &Path, coloured: bool, out: &mut Vec<u8>) {
    let style = |style: Style| if coloured { style } else { Style::new() };
    let name = name.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/');
    // A tab ends a name that has a space in it.
    let end: &[u8] = if name.contains(&b' ') { b"\t\n" } else { b"\n" };
    let old_name =
        if change.original.is_some() { [b"a/", &name[..], end].concat() } else { b"/dev/null\n".into() };
    line("--- ", &vec![(false, &old_name[..])], style(Style::new().bold()), out);
    line("+++ b/", &vec![(false, &name[..]), (false, end)], style(Style::new().bold()), out);
    for hunk in &change.hunks {
        let runs: Vec<_> = hunk.runs().collect();
        let range = |start: usize, length: usize| format!("{},{length}", start + usize::from(length > 0));
        let old = range(hunk.old_start, runs.iter().map(|run| run.old.len()).sum());
        let new = range(hunk.new_start, runs.iter().map(|run| run.new.len()).sum());
        line(
            &format!("@@ -{old} +{new} @@"),
            &vec![(false, b"\n")],
            style(AnsiColor::Cyan.on_default()),
            out,
        );
        for run in runs {
            let whole = |lines: &[_]| lines.iter().map(|&line| vec![(false, line)]).collect();
            let [old, new] = if coloured { run.marked() } else { [whole(&run.old), whole(&run.new)] };
            if run.is_equal {
                old.iter().for_each(|text| line(" ", text, Style::new(), out));
            } else {
                old.iter().for_each(|text| line("-", text, style(AnsiColor::Red.on_default()), out));
                new.iter().for_each(|text| line("+", text, style(AnsiColor::Green.on_default()), out));
            }
        }
    }
}

fn line(sign: &str, pieces: &MarkedLine, style: Style, out: &mut Vec<u8>) {
    out.extend(format!("{style}{sign}{style:#}").bytes());
    for &(is_changed, piece) in pieces {
        let style = if is_changed { style.invert() } else { style };
        out.extend(format!("{style}").bytes());
        out.extend(piece.strip_suffix(b"\n").unwrap_or(piece));
        out.extend(format!("{style:#}").bytes());
    }
    out.push(b'\n');
    if pieces.last().is_some_and(|(_, piece)| !piece.ends_with(b"\n")) {
        out.extend(b"\\ No newline at end of file\n");
    }
}
