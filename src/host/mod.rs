//! Host code: ports C and C++ sources along with their kernels, and writes a host for a launch file.
//!
//! A real host computes kernel names, argument numbers and sizes at run time. So its launches are not rewritten
//! one by one: it includes a header of helpers, which fit each call to a table of the ported kernels.

mod banks;
mod buffers;
mod build;
mod file;
mod flow;
mod generate;
mod helpers;
mod launches;
mod names;
mod operands;
mod rewrite;
mod sources;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use generate::{Api, Request, generate};
pub use helpers::settle_findings;
pub use sources::Host;

use crate::dialect::Dialect;
use crate::port::{File, Status};
use crate::report::{Change, Entry};
use crate::source::{Diagnostic, access, paths};
use flow::Flow;
use rewrite::Rewrite;

/// The host sources to port.
#[derive(Clone, Debug)]
pub struct Sources {
    /// Files, and folders to search for C and C++.
    pub paths: Vec<PathBuf>,
    /// The vendor to port them to.
    pub vendor: Dialect,
}

/// The kernels that a host is ported along with.
pub struct Kernels<'a> {
    pub programs: Vec<&'a Entry>,
    /// The absolute paths of the files that they were read from.
    pub sources: BTreeSet<PathBuf>,
    /// Whether their ports take the place of the sources, which a later run then finds ported already.
    pub are_replaced: bool,
}

impl Host {
    /// An entry for each file that changes or needs attention. The first also brings the other files that the host needs.
    pub fn port(&self, vendor: Dialect, kernels: &Kernels) -> Vec<Entry> {
        let changes = kernels.programs.iter().flat_map(|program| &program.changes);
        let made: BTreeMap<_, _> =
            changes.map(|it| (paths::absolute(&it.path), it.original.is_none())).collect();
        let absolute: Vec<_> = self.files.iter().map(|file| paths::absolute(file.path())).collect();
        let is_kernels =
            |at: usize| kernels.sources.contains(&absolute[at]) || made.contains_key(&absolute[at]);
        let mut needed = self.with_includes((0..self.named).filter(|&at| !is_kernels(at)));
        needed.retain(|&at| !made.contains_key(&absolute[at]));
        let ported = needed.iter().copied().filter(|&at| !is_kernels(at) && !self.files[at].is_opencls_own());
        let mut rewrites: BTreeMap<_, _> = ported.map(|at| (at, Rewrite::new(&self.files[at]))).collect();

        let header = (vendor == Dialect::Xilinx).then(|| self.connect(&mut rewrites, kernels)).flatten();
        self.respell(&mut rewrites, vendor, kernels);
        let each = needed
            .iter()
            .map(|at| rewrites.remove(at).unwrap_or_else(|| Rewrite::new(&self.files[*at])).into_entry());
        let (mut entries, mut quiet): (Vec<_>, Vec<_>) =
            each.partition(|it| it.status != Status::Unchanged || !it.findings.is_empty());
        if entries.is_empty() && !quiet.is_empty() {
            entries.push(quiet.remove(0));
        }
        let builds = kernels.programs.iter().filter_map(|program| self.build_file(&needed, program));
        let new = header.into_iter().chain(builds).map(|file| Change::of(&file));
        if let Some(first) = entries.first_mut() {
            first.changes.extend(quiet.into_iter().flat_map(|entry| entry.changes).chain(new));
        }
        let is_displaced = |&at: &usize| {
            made.get(&absolute[at]) == Some(&true) && self.files[at].first_kernel_call().is_some()
        };
        let displaced = (0..self.files.len()).filter(is_displaced).map(|at| {
            let cause = Diagnostic::error("the port of the kernels has a file of this name");
            Entry::failed(self.files[at].path(), cause.help("rename this file, or the kernels' file"))
        });
        entries.extend(
            displaced.chain(self.unreadable.iter().map(|(path, cause)| Entry::failed(path, cause.clone()))),
        );
        entries.into_iter().map(|entry| Entry { is_host: true, ..entry }).collect()
    }

    /// Ports what is the vendor's own, and points at the launches that a person must change.
    fn respell(&self, rewrites: &mut BTreeMap<usize, Rewrite>, vendor: Dialect, kernels: &Kernels) {
        let outlines: Vec<_> =
            kernels.programs.iter().filter_map(|program| program.outlines.as_ref()).collect();
        let (libraries, sets, always_read) =
            (names::Libraries::among(&self.files), self.buffers().sets, self.always_read());
        let is_opencl = |program: &&Entry| paths::has_extension(&program.path, &["cl"]);
        for (&at, rewrite) in rewrites {
            if !names::serves_both_vendors(rewrite) {
                if vendor == Dialect::Xilinx {
                    banks::to_xilinx(rewrite, &sets)
                } else {
                    banks::to_intel(rewrite)
                }
                names::port(rewrite, vendor, &libraries);
                if !always_read.contains(&at) {
                    rewrite.excuse();
                }
            }
            if vendor == Dialect::Xilinx {
                let flow = || Flow::of(self.with_includes([at]).into_iter().map(|it| &self.files[it]));
                launches::refuse_overlaps(rewrite, flow, &outlines);
                helpers::refuse_unsupported(rewrite);
            } else {
                helpers::disconnect(rewrite, kernels.programs.iter().all(is_opencl));
            }
            launches::report(rewrite, vendor, &outlines);
        }
    }

    /// Sends the calls of all files through the launch helpers. Gives their header, unless nothing is launched.
    fn connect(&self, rewrites: &mut BTreeMap<usize, Rewrite>, kernels: &Kernels) -> Option<File> {
        rewrites.values().find_map(|rewrite| rewrite.file.first_kernel_call())?;
        let has_bindings =
            |at| self.with_includes([at]).iter().any(|&it| self.files[it].bindings().next().is_some());
        let entrances: Vec<_> = rewrites
            .keys()
            .filter_map(|&at| Some((at, helpers::entrance(&self.files[at], has_bindings(at))?)))
            .collect();
        let folder = paths::common_folder(
            entrances
                .first()
                .map(|_| entrances.iter().map(|&(at, _)| paths::folder_at(self.files[at].path())))?,
        );
        let path = folder.join(helpers::NAME);
        let text = header(&path, kernels)?;
        for (at, entrance) in &entrances {
            helpers::connect(rewrites.get_mut(at)?, entrance, &path);
        }
        Some(File::new(paths::typed(&path), text))
    }
}

/// The text of the header at the absolute `path`. None if no program has a port.
fn header(path: &Path, kernels: &Kernels) -> Option<String> {
    let sound = kernels.programs.iter().filter(|program| program.status != Status::Failed);
    let rows = sound.filter_map(|program| {
        let (outlines, label) =
            (program.outlines.as_ref()?, paths::relative(&paths::spelled(&program.path), path.parent()?));
        Some(table::rows(&paths::with_slashes(&label), &outlines.original, outlines.calls.as_ref()?))
    });
    let rows = Some(rows.collect::<String>()).filter(|rows| !rows.is_empty())?;
    let earlier = kernels.are_replaced.then(|| access::peek(path).ok()).flatten().unwrap_or_default();
    let earlier = String::from_utf8_lossy(&earlier);
    let has_banks =
        kernels.programs.iter().flat_map(|program| &program.link).any(|line| line.starts_with("sp="));
    let kept = table::other_programs(&earlier, &rows);
    let had_banks = !kept.is_empty() && table::has_several_banks(&earlier);
    Some(table::header(&(kept + &rows), has_banks || had_banks))
}
