//! A port from Vitis HLS C or C++: one new file beside the original, which stays as it is.

use super::{File, Options, Port};
use crate::check::{self, Reason, Verdict};
use crate::dialect::{Design, Dialect, Input, Target, validate};
use crate::finding::{Fidelity, Finding};
use crate::from_cpp::{self, Translation};
use crate::source::{Diagnostic, Level, Place};

pub(super) fn port(original: &Design, options: &Options) -> Result<Port, Diagnostic> {
    let path = &original.unit.sources[original.unit.main].path;
    if options.rules.target != Target::Intel {
        let message = format!("`{}` is Vitis HLS C or C++ already", path.display());
        return Err(Diagnostic::error(message).help("`xilinx2intel` ports it to Intel's OpenCL"));
    }
    let plain = with_plain_accesses(original)?;
    let Translation { text, mut findings, renamed } =
        from_cpp::translate(plain.as_ref().unwrap_or(original), &options.rules)?;
    let file = File::new(path.with_extension("cl"), text);
    let input = Input::from_text(&file.path, &file.text[..], original.flags.clone());
    if !findings.iter().any(Finding::is_manual) {
        findings.extend(first_fault(&input).map(|fault| {
            let message = format!("the port would not compile: {fault}");
            let finding = Finding::new("hls-language", Level::Error, Place::top_of(path), message);
            Finding { fidelity: Some(Fidelity::Manual), ..finding }
        }));
    }
    let mut port =
        Port { findings, program: Some((input, Dialect::Intel)), ..Port::from_files(original, vec![file]) };
    match &options.check {
        Some(check) if port.findings.iter().any(Finding::is_manual) => {
            let reason = Reason::new("a construct was left unported, so the port was not run");
            port.verdict = Some(Verdict::inconclusive(check.seed, vec![reason]));
        }
        Some(check) => port.check(original, &check::Options { matches: renamed, ..check.clone() })?,
        None => {}
    }
    Ok(port)
}

/// One of hlsport's own ports without the processes that make its bursts, for which its header has plain loops.
/// The port is still checked against the program as it is.
fn with_plain_accesses(original: &Design) -> Result<Option<Design>, Diagnostic> {
    const SWITCH: &str = "OCL_PLAIN_ACCESSES";
    if original.cpp.own_header.is_none() || original.unit.symbols.find(SWITCH).is_none() {
        return Ok(None);
    }
    let mut input = original.input();
    input.flags.defines.push(SWITCH.into());
    input.read(original.dialect).map(Some)
}

/// What Intel's compiler would say first against a port, with the line that it is about.
fn first_fault(port: &Input) -> Option<String> {
    let describe = |fault: &Diagnostic| match &fault.place {
        Some(place) => format!("{} (line {} of the port)", fault.message, place.line),
        None => fault.message.clone(),
    };
    let design = match port.read(Dialect::Intel) {
        Ok(design) => design,
        Err(fault) => return Some(describe(&fault)),
    };
    let violations = validate(&design, Target::Intel).into_iter().filter(|it| it.level == Level::Error);
    let mut faults = violations.map(|it| Diagnostic::error(it.message).at(design.unit.sources.place(it.at)));
    design.errors.first().cloned().or_else(|| faults.next()).map(|fault| describe(&fault))
}
