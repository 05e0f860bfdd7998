//! Tells the makefile of a C++ port which sources its host is built from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Host;
use super::sources::nearness;
use crate::port::File;
use crate::preprocess::split_define;
use crate::report::Entry;
use crate::source::paths;

/// Kinds of node that no C program has.
const CPP_ONLY: [&str; 4] =
    ["new_expression", "using_declaration", "template_declaration", "namespace_identifier"];

fn prerequisite(path: &Path) -> String {
    Vec::from_iter(path.iter().map(|part| paths::make_prerequisite(&part.to_string_lossy()))).join("/")
}

/// How many letters the names of two files end alike with, as `host-2d.c` and `kernel-2d.cl` do.
fn shared_ending(a: &Path, b: &Path) -> usize {
    let [a, b] = [a, b].map(|path| path.file_stem().unwrap_or_default().as_encoded_bytes().iter().rev());
    a.zip(b).take_while(|(ours, theirs)| ours == theirs).count()
}

impl Host {
    /// `STEM_host.mk` for a port that has a makefile. Its host is the `main` among `files` that lies nearest.
    pub(super) fn build_file(&self, files: &BTreeSet<usize>, program: &Entry) -> Option<File> {
        let mut made = program.changes.iter().map(|change| &change.path);
        let makefile = made.find(|path| path.extension().is_some_and(|it| it == "mk"))?;
        let path = |at: usize| self.files[at].path();
        let is_compiled = |&at: &usize| {
            path(at)
                .extension()
                .is_some_and(|it| it.as_encoded_bytes().to_ascii_lowercase().starts_with(b"c"))
        };
        let included: BTreeSet<_> =
            files.iter().flat_map(|&at| &self.includes[at]).map(|it| it.file).collect();
        let (mains, others): (Vec<_>, Vec<_>) = files
            .difference(&included)
            .copied()
            .filter(is_compiled)
            .partition(|&at| self.files[at].defines_main);
        let kernels_named = |at| {
            let (kernels, read) =
                (program.outlines.iter().flat_map(|it| &it.original.kernels), self.with_includes([at]));
            kernels
                .filter(|kernel| {
                    read.iter().any(|&it| self.files[it].mentions(&format!("\"{}\"", kernel.name)))
                })
                .count()
        };
        let fit = |&at: &usize| {
            (nearness(path(at), makefile), kernels_named(at), shared_ending(path(at), makefile))
        };
        let main = mains.iter().copied().rev().max_by_key(fit)?;

        // With several programs, a source belongs to the one whose folder holds it, or which includes its header.
        let (home, headers) = (paths::folder_at(path(main)), self.with_includes([main]));
        let belongs = |&at: &usize| {
            mains.len() == 1
                || paths::folder_at(path(at)).starts_with(&home)
                || self.includes[at]
                    .iter()
                    .any(|it| headers.contains(&it.file) && path(it.file).file_stem() == path(at).file_stem())
        };
        let sources: Vec<_> = std::iter::once(main).chain(others.into_iter().filter(belongs)).collect();
        let base = paths::folder_at(makefile);
        let from_makefile = |path: &Path| {
            Some(paths::relative(&paths::spelled(path), &base))
                .filter(|it| it.iter().count() > 0)
                .unwrap_or(".".into())
        };
        let read = self.with_includes(sources.iter().copied());
        let folders: BTreeSet<_> =
            read.iter().flat_map(|&at| &self.includes[at]).filter_map(|it| it.folder.as_deref()).collect();
        // The host must agree with the kernels on the macros that both use.
        let is_shared =
            |define: &&String| read.iter().any(|&at| self.files[at].mentions(split_define(define).0));
        let defines = program
            .outlines
            .iter()
            .flat_map(|it| &it.defines)
            .filter(is_shared)
            .map(|it| ("-D", PathBuf::from(it)));
        let flags = defines.chain(folders.into_iter().map(|it| ("-I", from_makefile(it))));
        let flags = flags.map(|(flag, word)| {
            format!(" {flag}{}", paths::shell_word(word).replace('$', "$$").replace('#', "\\#"))
        });
        let names = sources.iter().map(|&at| format!(" {}", prerequisite(&from_makefile(path(at)))));
        // Such files are named as C, and built with a C++ compiler.
        let is_cpp_in_c = |&at: &usize| {
            path(at).extension().is_some_and(|it| it == "c")
                && self.files[at].nodes().any(|it| CPP_ONLY.contains(&it.kind()))
        };
        let compiler = if sources.iter().any(is_cpp_in_c) { "CC = $(CXX)\n" } else { "" };
        let text = format!(
            "# Written by hlsport: what the host is built from.\nHOST_SOURCES :={}\nHOST_FLAGS :={}\n{compiler}",
            names.collect::<String>(),
            flags.collect::<String>()
        );
        let stem = makefile.file_stem()?.to_string_lossy();
        Some(File::new(makefile.with_file_name(format!("{stem}_host.mk")), text))
    }
}
