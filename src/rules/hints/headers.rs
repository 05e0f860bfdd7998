use crate::edit::{Code, Declaration};
use crate::finding::Fidelity::{Exact, Manual};
use crate::preprocess::Include;
use crate::rules::engine::marks::Memo;
use crate::rules::engine::{Piece, Report, Rewriter, Rule};
use crate::source::text::one_line;

pub(super) const RULE: Rule = Rule {
    name: "vendor-headers",
    explanation: "\
Removes the headers that only one vendor ships, and refuses integers of odd widths.

SDAccel's `clc.h` holds nothing that OpenCL C lacks. Intel's `ihc_apint.h` gives `int7_t` and its kin, whose
arithmetic wraps at their own width, so a wider type would change results. Their uses are `manual`, but for
the types of 32 and 64 bits, which are plain ones.

```c
// Xilinx
#include <clc.h>

// Intel
/* hlsport: only on Xilinx: #include <clc.h> */
```",
    apply,
};

const PLAIN_TYPES: [(&str, &str); 4] =
    [("int32_t", "int"), ("uint32_t", "uint"), ("int64_t", "long"), ("uint64_t", "ulong")];

fn apply(rw: &mut Rewriter) {
    let unit = &rw.design.unit;
    for &Include { directive, file } in unit.includes.iter().filter(|it| unit.sources[it.file].built_in) {
        let text = rw.text();
        let is_from_header = |name: &str| {
            let bits =
                name.trim_start_matches('u').strip_prefix("int").and_then(|rest| rest.strip_suffix("_t"));
            bits.is_some_and(|bits| bits.parse::<u8>().is_ok()) && !unit.sources[file].bytes.is_empty()
        };
        let mut typedefs = Vec::new();
        let mut is_portable = true;
        for name in text.symbols.iter().filter(|name| is_from_header(name)) {
            if let Some((_, plain)) = PLAIN_TYPES.iter().find(|(exact, _)| *exact == name) {
                typedefs.push(Declaration::new(format_args!("typedef {plain}"), name));
            } else if let Some(at) = (0..text.tokens.len()).find(|&at| text.word(at) == name) {
                let message = format!(
                    "`{name}` has no counterpart in Xilinx's OpenCL C, and a wider type would wrap differently"
                );
                rw.report(
                    Report::new(text.tokens[at].span, Manual, message)
                        .help("use `--target vitis-cpp`, or a wider type and a mask"),
                );
                is_portable = false;
            }
        }
        if is_portable {
            let include = one_line(unit.sources.text(directive));
            let mut code = Code::written(Memo::Only(rw.source(), &include).to_string());
            if !typedefs.is_empty() {
                let opening = Code::directive("if", 1).followed_by(Memo::Implied(rw.source()));
                code = code.then(Code::conditional(opening, Code::from_iter(typedefs).on_one_line()));
            }
            let lines = code.to_string().lines().map(|line| Piece(line.into())).collect();
            let report = Report::new(
                directive,
                Exact,
                format!("`{include}` is not needed on {}", rw.target().dialect()),
            );
            rw.replace_with_pieces(directive, lines, report);
        }
    }
}
