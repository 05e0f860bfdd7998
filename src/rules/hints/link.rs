use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::{Banks, MemoryPort};
use crate::dialect::link::{Port, Setting};
use crate::dialect::placement::takes_buffer;
use crate::dialect::{Dialect, Hint};
use crate::finding::Fidelity::{Approximate, Exact};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "link",
    explanation: "\
Moves compute units and buffer locations into the linker's settings, where Xilinx has them.

Intel and XRT both share the work-groups of one launch among a kernel's compute units, so the host stays as it is.
A location is carried over if it is named as DDR, HBM,
PLRAM or host memory is, with or without a number. `--bank` sets another, and `--platform` spreads the other
kernels over the banks of a card.

```c
// Intel
__attribute__((num_compute_units(2)))
kernel void scale(global float *data __attribute__((buffer_location(\"HBM3\"))))

// Xilinx, in the configuration for v++ --link
[connectivity]
nk=scale:2
sp=scale_1.data:HBM[3]
sp=scale_2.data:HBM[3]
```",
    apply,
};

/// More compute units than any device has room for. A count beyond it is a mistake.
const MOST_UNITS: u64 = 1024;

/// The lines above the settings, in the comment that ends a port that is one text.
pub const LINK_HEADING: [&str; 2] = ["Link settings for `v++ --link --config FILE`:", "[connectivity]"];

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    if rw.goes_to_intel() {
        remove_comment(rw);
    }
    if design.dialect != Dialect::Intel {
        return;
    }
    let (mut banks, mut ports) = (Banks::of(design, &rw.options.placement), Vec::new());
    for (kernel, function) in design.kernels() {
        let (name, shape) = (&function.name, design.kernel_shape(kernel));
        let units = shape.compute_units.into_iter().fold(1, u64::saturating_mul).min(MOST_UNITS);
        for (id, hint) in rw.open_hints(&function.annotations) {
            if matches!(hint, Hint::ComputeUnits(_)) && units > 1 && !shape.is_autorun {
                let setting = Setting::units(name, units);
                let message = format!("`{}` became the link setting `{setting}`", rw.annotation_text(id));
                rw.link_setting(setting);
                rw.drop_hint(id, Report::new(rw.place_of(id), Approximate, message));
            }
        }
        for &argument in function.parameters.iter().filter(|&&var| takes_buffer(design, var)) {
            let bundle = banks.asked(argument).map(|bank| bank.to_string()).unwrap_or_default();
            let each = (1..=units).map(|unit| Port::of(name, unit, &design[argument].name));
            ports.push(MemoryPort { argument, bundle, ports: each.collect(), traffic: 0 });
            for (id, hint) in rw.open_hints(&design[argument].annotations) {
                if matches!(hint, Hint::BufferLocation(_)) {
                    let own =
                        banks.reports.iter().position(|report| report.at == rw.locate(design[id].tokens));
                    let report = own.map(|at| banks.reports.remove(at));
                    rw.drop_hint(id, report.unwrap_or_else(|| rw.dropped(id, "another bank is set")));
                }
            }
        }
        let own = ports.iter().filter(|it| function.parameters.contains(&it.argument));
        if BTreeSet::from_iter(own.map(|it| &it.bundle)).len() > 1 {
            let message =
                format!("the arguments of `{name}` are in several banks, and by default they share one port");
            let report = Report::new(rw.locate(function.name_token), Approximate, message).warning();
            rw.report(report.help(format!("compile it with `--max_memory_ports {name}`")));
        }
    }
    banks.settings(&ports, false).into_iter().for_each(|setting| rw.link_setting(setting));
    banks.reports.into_iter().for_each(|report| rw.report(report));
}

/// The hints that the settings came from are restored, and the next port writes them afresh.
/// A comment to which a person has added other lines stays.
fn remove_comment(rw: &mut Rewriter) -> Option<()> {
    let main = rw.design.unit.main;
    let bytes = &rw.design.unit.sources[main].bytes;
    let start = bytes.rfind(format!("\n// {}", LINK_HEADING[0]))? + 1;
    let is_ours = |line: &[u8]| {
        let is_known = |rest: &str| {
            LINK_HEADING.contains(&rest.trim_end()) || matches!(Setting::read(rest), Ok(Some(_)))
        };
        line.strip_prefix(b"// ").is_some_and(|rest| is_known(&rest.to_str_lossy()))
    };
    let above =
        bytes[..start].lines_with_terminator().next_back().filter(|line| line.trim_ascii().is_empty());
    let comment = Span::new(main, start, bytes.len());
    let edit = Edit::delete(Span::new(main, start - above.map_or(0, <[u8]>::len), bytes.len()));
    let report = Report::new(comment, Exact, "Intel needs no link settings, so their comment was removed");
    (bytes[start..].trim_ascii_end().lines().all(is_ours) && rw.change(report, vec![edit])).then_some(())
}
