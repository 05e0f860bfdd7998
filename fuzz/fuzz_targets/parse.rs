//! The parser, names and types, lowering, and a short run of what lowers.

#![no_main]

use hlsport::dialect::{Dialect, Input};
use hlsport::interp::{self, Argument, Buffer, Job, Launch, Settings};
use hlsport::ir::{self, ParameterKind, Probes};
use hlsport::preprocess::Flags;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // An include could name any file on the machine.
    if text.windows(6).any(|word| word == b"nclude") {
        return;
    }
    let Ok(design) = Input::from_text("k.cl", text, Flags::default()).read(Dialect::Intel) else { return };
    design.annotations.ids().for_each(|annotation| _ = design.hint(annotation));
    let Ok(module) = ir::lower(&design, Probes { coverage: text.len() % 2 == 0, ..Probes::default() }) else {
        return;
    };
    for (id, kernel) in module.kernels.iter().take(4) {
        let arguments = kernel.parameters.iter().map(|parameter| match parameter.kind {
            ParameterKind::Buffer => Argument::Buffer(0),
            ParameterKind::Local => Argument::Local(256),
            ParameterKind::Number(..) => Argument::Value([3, 0, 0, 0].repeat(32)),
            ParameterKind::Struct { size } => Argument::Value(vec![0; size.min(4096) as usize]),
        });
        let job = Job {
            buffers: vec![Buffer { bytes: vec![1; 4096], ..Buffer::default() }],
            launches: vec![Launch::task(id, arguments.collect(), Some(0))],
            settings: Settings {
                steps: 5_000,
                memory: 1 << 20,
                warns_of_uninitialised: true,
                ..Settings::default()
            },
            ..Job::default()
        };
        interp::run(&module, job, &mut ());
    }
});
