//! The reader of HLS C++, and lowering of what it reads.

#![no_main]

use hlsport::dialect::{Dialect, Input};
use hlsport::ir::{self, Probes};
use hlsport::preprocess::Flags;
use hlsport::source::access;

libfuzzer_sys::fuzz_target!(init: access::confine(&tempfile::tempdir().unwrap().keep(), std::iter::empty()), |text: &[u8]| {
    match Input::from_text("k.cpp", text, Flags::default()).read(Dialect::Xilinx) {
        Ok(design) => {
            design.annotations.ids().for_each(|annotation| _ = design.hint(annotation));
            _ = ir::lower(&design, Probes::default());
        }
        Err(error) => _ = error.render(None),
    }
});
