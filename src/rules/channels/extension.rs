//! The pragma that switches Intel's channels on.

use bstr::ByteSlice;

use super::declared;
use crate::dialect::{Design, Dialect, Target};
use crate::edit::guard::unconditional_start;
use crate::edit::{Code, Text, layout};
use crate::finding::Fidelity;
use crate::preprocess::{Pragma, Unit};
use crate::rules::engine::marks::Memo;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "channel-extension",
    explanation: "\
Makes a comment of the pragma that enables Intel's channels, and adds it where a port to Intel lacks it.

Pipes need no extension. The older `cl_altera_channels` goes too, and so do misspellings such as `OPENCL_EXTENSION`.

```c
#pragma OPENCL EXTENSION cl_intel_channels : enable
```",
    apply: |rewriter| if rewriter.target() == Target::Intel { enable(rewriter) } else { remove(rewriter) },
};

const ENABLE: &str = "OPENCL EXTENSION cl_intel_channels : enable";

fn names_channels(unit: &Unit, pragma: &Pragma) -> bool {
    let written = unit.sources.text(pragma.string.map_or(pragma.span, |string| string.span));
    ["cl_intel_channels", "cl_altera_channels"].iter().any(|name| written.contains_str(name))
}

fn remove(rewriter: &mut Rewriter) {
    let unit = &rewriter.design.unit;
    for pragma in unit.pragmas.iter().filter(|pragma| names_channels(unit, pragma)) {
        let report = Report::new(pragma.span, Fidelity::Exact, "pipes need no extension");
        let mended = if pragma.string.is_some() {
            format!("_Pragma(\"{ENABLE}\")")
        } else {
            format!("#pragma {ENABLE}")
        };
        rewriter.change(
            report,
            vec![Edit::replace(pragma.span, Memo::Only(Dialect::Intel, &mended).to_string())],
        );
    }
}

fn enable(rewriter: &mut Rewriter) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let Some((_, first)) = declared(design, "pipe").next() else { return };
    if !unit.pragmas.iter().any(|pragma| pragma.before <= first.name_token && names_channels(unit, pragma))
        && let Some(top) = top(design, &rewriter.text(), "pipe")
    {
        let edit = layout::lines_above(unit, top, Code::pragma(ENABLE));
        rewriter
            .change(Report::new(top, Fidelity::Exact, "channels need their extension enabled"), vec![edit]);
    }
}

/// Where a directive must stand to come before every declaration with `keyword`.
pub(super) fn top(design: &Design, text: &Text, keyword: &str) -> Option<Span> {
    let unit = &design.unit;
    let mut starts =
        declared(design, keyword).map(|(_, var)| unit.use_site(design[var.declaration].tokens.first));
    let first = starts.next()?;
    Some(unconditional_start(unit, text, first, starts.last().unwrap_or(first)))
}
