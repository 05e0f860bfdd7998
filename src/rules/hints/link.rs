use bstr::ByteSlice;

use crate::dialect::Hint;
use crate::dialect::link::{Port, Setting};
use crate::finding::Fidelity::{Approximate, Exact};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "link",
    explanation: "\
Moves compute units and buffer locations into the linker's settings, where Xilinx has them.

Intel shares the work-groups of one launch among a kernel's compute units. On Xilinx each launch runs on one
unit, so the host must split the range to use them all. A location is carried over if it is named as DDR, HBM,
PLRAM or host memory is, with or without a number.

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
    for (kernel, function) in design.kernels().filter(|_| design.dialect == crate::dialect::Dialect::Intel) {
        let (name, shape) = (&function.name, design.kernel_shape(kernel));
        let units = shape.compute_units.into_iter().fold(1, u64::saturating_mul).min(MOST_UNITS);
        for (id, hint) in rw.open_hints(&function.annotations) {
            if matches!(hint, Hint::ComputeUnits(_)) && units > 1 && !shape.is_autorun {
                let setting = Setting::units(name, units);
                let message = format!("`{}` became the link setting `{setting}`", rw.annotation_text(id));
                rw.link_setting(setting);
                let report = Report::new(rw.place_of(id), Approximate, message).warning();
                rw.drop_hint(
                    id,
                    report.help("each launch runs on one unit, so the host must split the work among them"),
                );
            }
        }
        for parameter in function.parameters.iter().map(|&parameter| &design[parameter]) {
            for (id, hint) in rw.open_hints(&parameter.annotations) {
                let Hint::BufferLocation(location) = hint else { continue };
                let setting = |unit, memory: &str| Setting::Memory {
                    port: Port::of(name, unit, &parameter.name),
                    bank: memory.into(),
                };
                let report = match memory_named(&location) {
                    Some(memory) => {
                        (1..=units).for_each(|unit| rw.link_setting(setting(unit, &memory)));
                        let message =
                            format!("`{location}` became the link setting `{}`", setting(1, &memory));
                        Report::new(rw.place_of(id), Approximate, message)
                    }
                    None => (rw.dropped(id, "Xilinx has no memory of that name").warning())
                        .help(format!("choose one in the link settings, as in `{}`", setting(1, "DDR[0]"))),
                };
                rw.drop_hint(id, report);
            }
        }
    }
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

/// Xilinx's name for a memory that an Intel board calls `location`.
pub fn memory_named(location: &str) -> Option<String> {
    let kind = location.trim_end_matches(|digit: char| digit.is_ascii_digit());
    let number = location[kind.len()..].parse().unwrap_or(0u32);
    let kind = kind.trim_end_matches('_').to_ascii_uppercase();
    matches!(&*kind, "DDR" | "HBM" | "PLRAM" | "HOST").then(|| format!("{kind}[{number}]"))
}
