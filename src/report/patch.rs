//! Changes as a unified diff that `git apply` and `patch -p1` take.

use std::path::Path;

use similar::ChangeTag;

use super::Change;

/// Appends the patch for one file, which it calls `name`.
pub fn write(change: &Change, name: &Path, out: &mut Vec<u8>) {
    let name = name.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/');
    // A tab ends a name that has a space in it.
    let end: &[u8] = if name.contains(&b' ') { b"\t\n" } else { b"\n" };
    out.extend(if change.original.is_some() {
        [b"--- a/", &name[..], end].concat()
    } else {
        b"--- /dev/null\n".into()
    });
    out.extend([b"+++ b/", &name[..], end].concat());
    for hunk in &change.hunks {
        let range = |start: usize, length: usize| format!("{},{length}", start + usize::from(length > 0));
        let (old, new) =
            (range(hunk.old_start, hunk.old_length()), range(hunk.new_start, hunk.new_lines().count()));
        out.extend(format!("@@ -{old} +{new} @@\n").bytes());
        for (tag, line) in &hunk.lines {
            out.push(match tag {
                ChangeTag::Equal => b' ',
                ChangeTag::Delete => b'-',
                ChangeTag::Insert => b'+',
            });
            out.extend(line);
            if !line.ends_with(b"\n") {
                out.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}
