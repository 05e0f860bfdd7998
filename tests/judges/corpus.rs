//! The corpus and its ports, against PoCL and the emulator.

use std::path::{Path, PathBuf};
use std::process::Command;

use hlsport::dialect::{Design, Dialect, Hint, Input};
use hlsport::launch::Number;
use hlsport::preprocess::Flags;
use hlsport::sema::{Builtin, Math};

use crate::opencl::Judge;
use crate::support::{Buffers, corpus, interpret, launch_beside};
use crate::tolerance::ulps_apart;

fn read(source: &Path) -> Design {
    Input::open(source, Flags::default()).unwrap().read_detecting().unwrap()
}

/// Whether any name in the program is that of a built-in which is `wanted`.
fn mentions(design: &Design, wanted: impl Fn(Builtin) -> bool) -> bool {
    design
        .unit
        .code()
        .any(|token| Builtin::named(design.unit.text(token)).is_some_and(|(one, _)| wanted(one)))
}

/// Results must be the same bit for bit, unless the program calls a function that OpenCL lets be a few
/// ULP off. Sums of such values must agree to a millionth of the buffer's largest element.
pub fn compare(design: &Design, ours: &Buffers, theirs: &Buffers) -> Result<(), String> {
    let is_loose = mentions(design, |one| one == Builtin::Math(Math::Exp));
    for (name, array) in ours {
        let (element, width) = (array.element, array.element.size() as usize);
        let largest = array.numbers().map(|number| number.as_f64().abs()).fold(0.0, f64::max);
        for (index, (own, other)) in
            array.bytes.chunks(width).zip(theirs[name].bytes.chunks(width)).enumerate()
        {
            let [left, right] = [own, other].map(|bytes| Number::from_bytes(bytes, element));
            let is_near = is_loose && (left.as_f64() - right.as_f64()).abs() <= largest * 1e-6;
            if ulps_apart(element, own, other) != 0 && !is_near {
                return Err(format!("{name}[{index}] is {left} here and {right} there"));
            }
        }
    }
    Ok(())
}

/// Tries every corpus file that `applies`, and fails with all the complaints.
pub fn judge_each(applies: impl Fn(&Design) -> bool, judge: impl Fn(&Path, &Design) -> Result<(), String>) {
    let (mut count, mut complaints) = (0, Vec::new());
    for source in corpus() {
        let design = read(&source);
        if applies(&design) {
            count += 1;
            complaints
                .extend(judge(&source, &design).err().map(|why| format!("{}: {why}", source.display())));
        }
    }
    println!("{} of {count} files agree", count - complaints.len());
    assert!(count > 0 && complaints.is_empty(), "{}", complaints.join("\n"));
}

/// Whether `variant` gives on the judge what `source` gives here.
fn agrees(judge: Judge, variant: &Path, source: &Path, design: &Design) -> Result<(), String> {
    let launch = launch_beside(source);
    compare(design, &interpret(source, &launch)?, &judge.run(variant, &launch)?)
}

#[test]
fn plain_opencl_gives_pocls_results() {
    let is_vendors = |one| matches!(one, Builtin::Channel(_) | Builtin::Load(_) | Builtin::Store(_));
    judge_each(
        |design| design.dialect == Dialect::Intel && !mentions(design, is_vendors),
        |source, design| {
            // PoCL takes minutes to unroll a long shift register, so it gets the code without the pragmas.
            let code: Vec<_> = design.unit.code().map(|token| design.unit.text(token)).collect();
            let plain = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&plain, code.join(" ")).unwrap();
            agrees(Judge::Pocl, plain.path(), source, design)
        },
    );
}

#[test]
fn intel_kernels_give_the_emulators_results() {
    judge_each(
        |design| design.dialect == Dialect::Intel,
        |source, design| agrees(Judge::Emulator, source, source, design),
    );
}

/// Ports `source` into `folder`, and gives the port's path.
pub fn port(command: &[&str], source: &Path, folder: &Path) -> Result<PathBuf, String> {
    std::fs::create_dir(folder).unwrap();
    let mut hlsport = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    let output = hlsport.args(command).arg(source).args(["--no-check", "-o"]).arg(folder).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(folder.join(source.file_name().unwrap()))
}

/// Each hint, in one spelling and with its function or variable. An array that Intel keeps in registers by
/// itself counts as marked.
fn hints(design: &Design) -> Vec<String> {
    let statements = design.stmts.values().map(|stmt| (&design[stmt.function].name, &stmt.annotations));
    let variables = design.vars.values().map(|var| (&var.name, &var.annotations));
    let functions = design.functions.values().map(|function| (&function.name, &function.annotations));
    let mut hints = Vec::new();
    for (owner, annotations) in statements.chain(variables).chain(functions) {
        for (id, hint) in design.hints(annotations).filter(|(_, hint)| !matches!(hint, Hint::Partition(_))) {
            let spelling = hint.write(Dialect::Intel).map(|spelling| format!("{spelling:?}"));
            let written = || design.unit.expanded_text(design[id].tokens);
            hints.push(format!("{owner}: {}", spelling.unwrap_or_else(written)));
        }
    }
    let hardware = design.facts();
    let registers = design.vars.iter().filter(|&(id, _)| hardware.is_register(id));
    hints.extend(registers.map(|(_, var)| format!("{}: register", var.name)));
    hints.sort();
    hints
}

#[test]
fn intel_kernels_come_back_from_xilinx_with_their_results_and_hints() {
    judge_each(
        |design| design.dialect == Dialect::Intel,
        |source, design| {
            let polls = mentions(design, |one| matches!(one, Builtin::Channel(call) if !call.blocks()));
            let target = if polls { "sdaccel" } else { "vitis" };
            let scratch = tempfile::tempdir().unwrap();
            let there = port(&["intel2xilinx", "--target", target], source, &scratch.path().join("there"))?;
            let back = port(&["xilinx2intel"], &there, &scratch.path().join("back"))?;
            agrees(Judge::Emulator, &back, source, design)?;

            let (before, after) = (hints(design), hints(&read(&back)));
            if before == after { Ok(()) } else { Err(format!("the hints {before:?} came back as {after:?}")) }
        },
    );
}

/// Without its comments, a line buffer is not taken apart on the way back, and so the emulator can run it.
#[test]
fn line_buffers_give_the_emulators_results_of_their_shift_registers() {
    let is_long = |design: &Design| design.facts().shift_registers().iter().any(|it| it.elements > Some(64));
    judge_each(is_long, |source, design| {
        let scratch = tempfile::tempdir().unwrap();
        let command = ["intel2xilinx", "--shift-register", "line-buffer"];
        let there = port(&command, source, &scratch.path().join("there"))?;
        let text = std::fs::read_to_string(&there).unwrap();
        std::fs::write(&there, text.replace("/* hlsport: line-buffer", "/*")).unwrap();
        let back = port(&["xilinx2intel"], &there, &scratch.path().join("back"))?;
        assert!(std::fs::read_to_string(&back).unwrap().contains("_line_1["), "{}", source.display());
        let launch = launch_beside(source);
        compare(design, &Judge::Emulator.run(source, &launch)?, &Judge::Emulator.run(&back, &launch)?)
    });
}

#[test]
fn xilinx_kernels_keep_their_results_on_the_emulator() {
    judge_each(
        |design| design.dialect == Dialect::Xilinx,
        |source, design| {
            let scratch = tempfile::tempdir().unwrap();
            let port = port(&["xilinx2intel"], source, &scratch.path().join("port"))?;
            agrees(Judge::Emulator, &port, source, design)
        },
    );
}
