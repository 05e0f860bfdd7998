//! The preprocessor, and the way back from each token to the text.

#![no_main]

use hlsport::preprocess::{Environment, Flags, Tokens, preprocess};
use hlsport::source::Sources;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // An include could name any file on the machine.
    if text.windows(6).any(|word| word == b"nclude") {
        return;
    }
    let mut sources = Sources::default();
    let main = sources.add("k.cl", text);
    let environment = Environment { predefined: "", header: |_| None, forced: &[], joined: &[], folds_constants: true };
    match preprocess(sources, main, &Flags::default(), &environment) {
        Ok(unit) => {
            for (first, last) in unit.tokens.ids().zip(unit.tokens.ids().skip(2)).take(500) {
                unit.written_text(Tokens::new(first, last));
                unit.place(Tokens::new(first, last));
            }
        }
        Err(error) => _ = error.render(None),
    }
});
