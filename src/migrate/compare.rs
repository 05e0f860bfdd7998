//! Holds a port that a person wrote or edited against its original.

use super::{Setup, under_each_set};
use crate::check::{self, Outcome, Verdict};
use crate::dialect::{Design, Dialect, Input, Language};
use crate::preprocess::Flags;
use crate::source::Diagnostic;

/// One verdict for all the builds of `setup`. The port's own include folders are searched first.
pub fn compare(
    original: &Input,
    port: &Input,
    setup: &Setup,
    options: &check::Options,
) -> Result<Verdict, Diagnostic> {
    let options =
        &check::Options { launch: setup.launch_path.clone(), compares_hints: true, ..options.clone() };
    let mut verdicts = Vec::new();
    for (flags, _) in &setup.builds {
        let original = Input { flags: flags.clone(), ..original.clone() }.read_detecting()?;
        let port = Input { flags: port_flags(flags, &port.flags), ..port.clone() };
        let verdict = crate::port::compare(&original, &read_port(&port, original.dialect)?, options)?;
        let is_settled = verdict.outcome == Outcome::Different;
        verdicts.push(verdict);
        if is_settled {
            break;
        }
    }
    Ok(under_each_set(setup, verdicts).expect("there is at least one build"))
}

/// The `original`'s flags, with the include folders that the port has for its `own` in front.
fn port_flags(original: &Flags, own: &Flags) -> Flags {
    let others = original.include_dirs.iter().filter(|folder| !own.include_dirs.contains(folder));
    Flags { include_dirs: own.include_dirs.iter().chain(others).cloned().collect(), ..original.clone() }
}

/// A port is for the other vendor, unless it holds something that only the original's vendor knows.
fn read_port(input: &Input, original: Dialect) -> Result<Design, Diagnostic> {
    if input.language() != Language::OpenCl {
        let way_out = |fault: Diagnostic| Diagnostic {
            help: fault.help.or(Some(check::BEYOND_THE_READER.into())),
            ..fault
        };
        return input.read(Dialect::Xilinx).map_err(way_out);
    }
    let fits = |design: &Design| design.errors.is_empty() && design.count_constructs(original) == 0;
    input.read(original.other()).ok().filter(fits).map_or_else(|| input.read_detecting(), Ok)
}
