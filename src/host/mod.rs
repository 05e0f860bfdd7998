//! Host code: ports C and C++ sources along with their kernels, and writes a host for a launch file.
//!
//! Host sources are read as tokens, in every branch and macro, since their headers are seldom at hand.

mod banks;
mod file;
pub mod flow;
mod generate;
mod launches;
mod names;

use std::path::PathBuf;

pub use generate::{Request, generate};

use crate::dialect::Dialect;
use crate::port::{Outlines, Status};
use crate::report::Entry;
use file::HostFile;

/// The host sources to port.
#[derive(Clone, Debug)]
pub struct Sources {
    /// Files, and folders to search for C and C++.
    pub paths: Vec<PathBuf>,
    /// The vendor to port them to.
    pub vendor: Dialect,
}

/// An entry for each of `paths` that changes or needs attention, given the kernels that were ported.
pub fn port_all(paths: &[PathBuf], vendor: Dialect, programs: &[&Outlines]) -> Vec<Entry> {
    let helpers = names::Helpers::among(paths);
    let port = |path: &PathBuf| {
        let mut file = HostFile::open(path)?;
        if !names::serves_both_vendors(&mut file) {
            banks::port(&mut file, vendor);
            names::port(&mut file, vendor, &helpers);
        }
        let first = file.positions(|word| word.contains("KernelArg") || word == "setArg").next();
        if let Some(at) = first.filter(|_| vendor == Dialect::Xilinx) {
            let (launched, place) =
                (flow::read(std::slice::from_ref(path))?, file.sources.place(file.tokens[at].span));
            let overlaps = programs.iter().flat_map(|it| it.original.overlaps(&launched, |_| place.clone()));
            overlaps.for_each(|finding| file.report(finding));
        }
        launches::findings(&file, vendor, programs).into_iter().for_each(|finding| file.report(finding));
        Ok(file.into_entry())
    };
    let entries = paths.iter().map(|path| port(path).unwrap_or_else(|cause| Entry::failed(path, cause)));
    let notable = entries.filter(|entry| entry.status != Status::Unchanged || !entry.findings.is_empty());
    notable.map(|entry| Entry { is_host: true, ..entry }).collect()
}
