//! Gives a file that several programs include one port that serves them all.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;

use super::program::{Program, Runner};
use crate::report::Change;
use crate::source::{Diagnostic, paths};

/// Merges the programs' changes to each file. A program that gets more than it asked for is checked
/// again with the merged text, and one whose change clashes with an earlier program's fails.
pub(super) fn agree(programs: &mut [Program], runner: &Runner) {
    // Each with the first program that changed it.
    let mut agreed: BTreeMap<PathBuf, (Change, PathBuf)> = BTreeMap::new();
    for program in programs.iter_mut().filter(|program| program.is_sound()) {
        let entry = &mut program.entry;
        let merge = |change: &Change| {
            let key = paths::absolute(&change.path);
            let merged = match agreed.get(&key) {
                None => (change.clone(), entry.path.clone()),
                Some((known, first)) => {
                    (known.merged(change).ok_or_else(|| clash(change, first))?, first.clone())
                }
            };
            Ok((key, merged))
        };
        match entry
            .changes
            .iter()
            .filter(|change| change.is_changed())
            .map(merge)
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(merged) => agreed.extend(merged),
            Err(cause) => entry.refuse(cause),
        }
    }
    programs.par_iter_mut().with_max_len(1).filter(|program| program.is_sound()).for_each(|program| {
        let differing = program.entry.changes.iter().filter_map(|own| {
            agreed
                .get(&paths::absolute(&own.path))
                .map(|(change, _)| change)
                .filter(|change| change.hunks != own.hunks)
        });
        let differing: Vec<_> = differing.cloned().collect();
        if let Some(candidate) = program.candidate.as_ref().filter(|_| !differing.is_empty())
            && let Ok(again) = runner.run(candidate, &differing)
        {
            *program = again;
        }
    });
}

fn clash(change: &Change, first: &std::path::Path) -> Diagnostic {
    let (shared, first) = (change.path.display(), first.display());
    Diagnostic::error(format!("this program needs another port of {shared} than {first} does"))
        .help("port it by itself with `-o FILE`, which writes the shared file into it")
}
