//! What holds for each design with channels: both ports compute what it does, and it comes back whole.

use std::path::Path;

use hlsport::dialect::{Design, Dialect, Input, Target};
use hlsport::finding::Finding;
use hlsport::launch::LaunchFile;
use hlsport::preprocess::Flags;
use hlsport::{rules, run};

pub fn input(text: &str, defines: &[&str]) -> Input {
    Input::from_text(
        "k.cl",
        text,
        Flags { defines: defines.iter().map(|&it| it.into()).collect(), ..Flags::default() },
    )
}

pub fn port(text: &str, target: Target) -> (String, Vec<Finding>) {
    let design = input(text, &[]).read(target.dialect().other()).unwrap();
    let port = rules::rewrite(&design, &rules::Options::new(target))
        .unwrap_or_else(|error| panic!("{error}\n{text}"));
    (String::from_utf8(port.input.sources[port.input.main].bytes.clone()).unwrap(), port.findings)
}

pub fn finished_port(text: &str, target: Target) -> String {
    let (ported, findings) = port(text, target);
    let manual: Vec<_> =
        findings.iter().filter(|it| it.is_manual()).map(|it| it.to_diagnostic().to_string()).collect();
    assert!(manual.is_empty(), "{}\n{ported}", manual.join("\n"));
    ported
}

/// The buffer `out` after all kernels have run together. Each parameter names the buffer `in` or `out`.
pub fn results(text: &str, defines: &[&str]) -> Vec<u8> {
    let input = input(text, defines);
    let design = input.read_detecting().unwrap_or_else(|error| panic!("{error}\n{text}"));
    let mut launch = "[buffers]\nin = { type = \"int\", len = 16, random = [1, 999] }\nout = { type = \"int\", len = 16 }\n".to_owned();
    for (queue, (_, kernel)) in
        design.kernels().filter(|&(id, _)| !design.kernel_shape(id).is_autorun).enumerate()
    {
        let arguments: Vec<_> = kernel.parameters.iter().map(|&var| &design[var].name).collect();
        launch += &format!("[[launch]]\nkernel = {:?}\nargs = {arguments:?}\nqueue = {queue}\n", kernel.name);
    }
    let launch = LaunchFile::parse(Path::new("k.launch.toml"), launch.as_bytes()).unwrap();
    let run =
        run::run(&input, &launch, &run::Options::default()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    // An endless kernel is left waiting for input, which a run reports.
    let is_endless = design.dialect == Dialect::Xilinx && text.contains("autorun");
    assert!(is_endless || run.error().is_none(), "{}\n{text}", run.error().unwrap());
    run.array("out").unwrap().bytes.clone()
}

/// The channels and the kernels, with all that a port must restore of them.
fn outline(design: &Design) -> Vec<String> {
    let channels = design.channels().map(|(id, var)| {
        let depth = design.declared_depth(id).and_then(|depth| depth.value);
        format!("{} {} {depth:?}", var.name, design.types.name(var.ty))
    });
    let kernels =
        design.kernels().map(|(id, kernel)| format!("{} {:?}", kernel.name, design.kernel_shape(id)));
    channels.chain(kernels).chain(design.functions.values().map(|function| function.name.clone())).collect()
}

/// Ports `original` once, and holds the port to the laws under each of `builds`. Gives what came back.
pub fn hold(original: &str, builds: &[&[&str]]) -> String {
    let there = finished_port(original, Target::Sdaccel);
    let back = finished_port(&there, Target::Intel);
    assert_eq!(finished_port(&there, Target::Sdaccel), there);
    assert_eq!(finished_port(&back, Target::Intel), back);
    for defines in builds {
        let wanted = results(original, defines);
        assert!(wanted.iter().any(|&byte| byte != 0), "nothing was computed:\n{original}");
        assert_eq!(results(&there, defines), wanted, "{defines:?}\n{there}");
        assert_eq!(results(&back, defines), wanted, "{defines:?}\n{back}");
        let [before, after] =
            [original, &back].map(|text| outline(&input(text, defines).read(Dialect::Intel).unwrap()));
        assert_eq!(before, after, "{back}");
        let ported = input(&there, defines).read(Dialect::Xilinx).unwrap();
        let broken = hlsport::dialect::validate(&ported, Target::Sdaccel);
        assert!(broken.iter().all(|it| it.level != hlsport::source::Level::Error), "{broken:?}\n{there}");
    }
    back
}
