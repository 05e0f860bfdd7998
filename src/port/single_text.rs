//! A port as one text.

use super::{File, Port};
use crate::preprocess::includes::Search;
use crate::preprocess::inline_includes;
use crate::rules::hints::LINK_HEADING;
use crate::source::{Diagnostic, FileId, Sources};

impl Port {
    /// The complete port: changed includes are written in place, and link settings stand in a comment.
    pub fn single_text(&self) -> Result<Vec<u8>, Diagnostic> {
        let has_changed_include = self.files[1..].iter().any(File::is_changed);
        let mut text = if has_changed_include { self.with_includes()? } else { self.files[0].text.clone() };
        if !self.link.is_empty() {
            let line_break = if text.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
            if !text.ends_with(b"\n") {
                text.extend(line_break.bytes());
            }
            text.extend(line_break.bytes());
            for line in LINK_HEADING.into_iter().chain(self.link.iter().map(String::as_str)) {
                text.extend(format!("// {line}{line_break}").bytes());
            }
        }
        Ok(text)
    }

    fn with_includes(&self) -> Result<Vec<u8>, Diagnostic> {
        let Some((input, dialect)) = &self.program else {
            let mut sources = Sources::default();
            let ids: Vec<_> = self.files.iter().map(|file| sources.add(&file.path, &file.text[..])).collect();
            return inline_includes(&sources, Search { include_dirs: &[], main: ids[0] }, &[], |_| true);
        };
        let design = input.read(*dialect)?;
        let unit = &design.unit;
        let is_changed = |id: FileId| {
            self.files.iter().any(|file| file.path == unit.sources[id].path && file.is_changed())
        };
        let search = Search { include_dirs: &input.flags.include_dirs, main: input.main };
        inline_includes(&unit.sources, search, &unit.includes, is_changed)
    }
}
