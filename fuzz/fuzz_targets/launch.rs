//! The launch-file reader.

#![no_main]

use std::path::Path;

use hlsport::launch::{Contents, LaunchFile};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    match LaunchFile::parse(Path::new("k.launch.toml"), text) {
        // A buffer could name any file on the machine.
        Ok(file) if file.buffers.iter().any(|buffer| matches!(buffer.contents, Contents::File { .. })) => {}
        Ok(file) => _ = file.arrays(0, 1 << 16),
        Err(error) => _ = error.render(None),
    }
});
