//! The readers of hlsport.toml, HLS configuration files, link settings, manifests and build scripts.

#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hlsport::dialect::link;
use hlsport::estimate::HlsConfig;
use hlsport::migrate::{self, Setup};
use hlsport::preprocess::Flags;
use hlsport::source::access;
use hlsport::write::Folder;

/// Settings can name any file on the machine, and none outside this folder is read.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    std::fs::write(folder.join("k.cl"), "kernel void k(global int *a) { *a = N; }").unwrap();
    access::confine(&folder, std::iter::empty());
    folder
});

/// Reads `text` under this name in the folder, and leaves no such file behind.
fn with_file(name: &str, text: &[u8], read: impl FnOnce(&Path)) {
    let path = FOLDER.join(name);
    std::fs::write(&path, text).unwrap();
    read(&path);
    std::fs::remove_file(path).unwrap();
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    _ = link::read(&String::from_utf8_lossy(text));
    with_file("k.cfg", text, |path| _ = HlsConfig::read(path));
    with_file("hlsport.toml", text, |_| _ = Setup::of(&FOLDER.join("k.cl"), None, &Flags::default(), None));
    with_file(".hlsport.manifest", text, |_| {
        _ = Folder::open(&FOLDER, "intel2xilinx", false).map(|it| it.merge(&FOLDER.join("k.cl"), b"new\n"));
    });
    with_file(if text.len() % 2 == 0 { "Makefile" } else { "CMakeLists.txt" }, text, |_| {
        migrate::init(&FOLDER).into_iter().for_each(|drafted| std::fs::remove_file(drafted.path).unwrap());
    });
});
