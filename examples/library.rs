//! Ports a kernel, checks a wrong port of it, and runs it, all through the library.

use std::path::Path;

use hlsport::launch::LaunchFile;
use hlsport::{Diagnostic, Dialect, Flags, Input, Target};

const KERNEL: &str = "
kernel void prefix_sum(global int *data, int count) {
    #pragma unroll 2
    for (int i = 1; i < count; i++)
        data[i] += data[i - 1];
}";

const LAUNCH: &str = r#"
buffers.data = { type = "int", values = [3, 1, 4, 1, 5] }
launch = [{ kernel = "prefix_sum", args = ["data", 5] }]
"#;

fn main() -> Result<(), Diagnostic> {
    let original = Input::from_text("prefix_sum.cl", KERNEL, Flags::default());

    let port = hlsport::port(&original, &hlsport::port::Options::new(Target::Vitis))?;
    let text = String::from_utf8_lossy(&port.files[0].text);
    println!("{text}\n{:?}", port.verdict.as_ref().map(|verdict| verdict.outcome));

    let wrong = Input::from_text("by_hand.cl", text.replace("i = 1", "i = 2"), Flags::default());
    let verdict = hlsport::compare(
        &original.read(Dialect::Intel)?,
        &wrong.read(Dialect::Xilinx)?,
        &Default::default(),
    )?;
    println!("{:?}: {}", verdict.outcome, verdict.reasons[0].message);

    let launch = LaunchFile::parse(Path::new("prefix_sum.launch.toml"), LAUNCH)?;
    for (name, array) in hlsport::run(&original, &launch, &Default::default())?.arrays {
        println!("{name} = {:?}", array.numbers().map(|number| number.as_f64()).collect::<Vec<_>>());
    }
    Ok(())
}
