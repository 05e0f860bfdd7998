//! Reads the other source files of a program. Each sees none of the macros of another, and they share their headers.

use super::{Preprocessor, TokenId, Unit};
use crate::source::{Diagnostic, FileId, Span};

impl Preprocessor<'_> {
    pub(super) fn read_joined(&mut self) -> Result<(), Diagnostic> {
        let (joined, mut hidden) = (self.environment.joined, Vec::new());
        for (&last, &file) in [self.unit.main].iter().chain(joined).zip(joined) {
            let Unit { defined, macros, files, .. } = &mut self.unit;
            hidden.extend(defined.extract_if(|_, id| macros[*id].directive.file == last));
            self.shared.clone_from(files);
            self.unit.joined_starts.push(TokenId(self.code.len() as u32));
            self.read(file)?;
        }
        for (name, id) in hidden {
            self.unit.defined.entry(name).or_insert(id);
        }
        Ok(())
    }

    /// Whether an earlier source file's reading of `header` serves this `#include` too. Data inside a declaration is read again.
    pub(super) fn shares(&mut self, header: FileId, directive: Span) -> bool {
        let is_shared = self.shared.contains(&header) && !self.unit.sources[header].built_in;
        let is_data = self.code.last().is_some_and(|last| !matches!(self.text(last), ";" | "}"));
        if is_shared && let Some(name) = self.macro_behind(header) {
            let problem =
                format!("two source files include this header, and one of them sets `{name}` for it");
            let help = "define the macro with `-D`, or in the header";
            self.unit
                .problems
                .push(Diagnostic::error(problem).at(self.unit.sources.place(directive)).help(help));
        }
        is_shared && !is_data
    }

    /// A macro that a source file defines before an `#include`, and that `header` or one of its own headers names.
    fn macro_behind(&self, header: FileId) -> Option<String> {
        let (unit, mut headers, mut next) = (&self.unit, vec![header], 0);
        while let Some(&outer) = headers.get(next) {
            let inner = unit.includes.iter().filter(|it| it.directive.file == outer).map(|it| it.file);
            headers.extend(Vec::from_iter(
                inner.filter(|it| !headers.contains(it) && !unit.sources[*it].built_in),
            ));
            next += 1;
        }
        let is_setting = |at: Span| {
            (at.file == unit.main || unit.joined.contains(&at.file))
                && unit
                    .includes
                    .iter()
                    .any(|it| it.directive.file == at.file && it.directive.start > at.start)
        };
        let settings =
            Vec::from_iter(unit.macros.values().filter(|it| is_setting(it.directive)).map(|it| it.name));
        let mut tokens = headers.iter().filter_map(|file| self.lexed.get(file)).flat_map(|all| all.iter());
        tokens.find(|token| settings.contains(&token.symbol)).map(|token| self.text(token).into())
    }
}
