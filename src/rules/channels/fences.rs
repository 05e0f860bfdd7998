//! `CLK_CHANNEL_MEM_FENCE`.

use crate::dialect::Target;
use crate::edit::{Text, line_of};
use crate::finding::Fidelity;
use crate::rules::engine::marks::comment;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::Edit;

pub(super) const RULE: Rule = Rule {
    name: "channel-fence",
    explanation: "\
Drops `CLK_CHANNEL_MEM_FENCE`, and keeps a fence's other flags.

Xilinx has no such flag, and its value means the image fence there. A fence for channels alone stays as a comment.
One that also covers global memory gets a warning: Intel lets running kernels hand over a buffer that way,
and Xilinx makes no such promise.

```c
mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_CHANNEL_MEM_FENCE);
```

```c
mem_fence(CLK_GLOBAL_MEM_FENCE /* hlsport: dropped | CLK_CHANNEL_MEM_FENCE */);
```",
    apply: |rewriter| if rewriter.target() == Target::Intel { restore(rewriter) } else { drop_flags(rewriter) },
};

const VERB: &str = "dropped";
const FLAG: &str = "CLK_CHANNEL_MEM_FENCE";

fn restore(rewriter: &mut Rewriter) {
    for mark in rewriter.marks().iter() {
        let Some(dropped) = mark.strip(VERB).filter(|dropped| dropped.contains(FLAG)) else { continue };
        let text = rewriter.text();
        let before = text.position(mark.span).saturating_sub(1);
        let span = if dropped == FLAG && text.word(before) == "0" {
            text.tokens[before].span.to(mark.span)
        } else {
            mark.span
        };
        rewriter.change(
            Report::new(span, Fidelity::Exact, "the channel fence is restored"),
            vec![Edit::replace(span, dropped)],
        );
    }
}

fn drop_flags(rewriter: &mut Rewriter) {
    let unit = &rewriter.design.unit;
    if !unit.files.iter().any(|&file| {
        !unit.sources[file].built_in
            && memchr::memmem::find(&unit.sources[file].bytes, FLAG.as_bytes()).is_some()
    }) {
        return;
    }
    let text = rewriter.text();
    for at in (0..text.tokens.len()).filter(|&at| text.word(at) == FLAG) {
        let directive = text.directive_around(at);
        if directive.is_some_and(|line| text.word(line.start + 1) != "define" || at == line.start + 2) {
            continue;
        }
        let is_alone = text.word_before(at, 2).ends_with("mem_fence")
            && [text.word(at + 1), text.word(at + 2)] == [")", ";"];
        let is_statement = is_alone && starts_block_item(&text, at - 2);
        let (tokens, stand_in) = match (text.word_before(at, 1), text.word(at + 1)) {
            _ if is_statement => (at - 2..at + 3, ""),
            ("|", _) => (at - 1..at + 1, ""),
            (_, "|") => (at..at + 2, ""),
            _ => (at..at + 1, "0 "),
        };
        let span = text.span(tokens);
        let memo = format!("{stand_in}{}", comment(format_args!("{VERB} {}", line_of(unit, span))));
        let mut flags = (at.saturating_sub(4)..at + 5).map(|near| text.word(near));
        let report = if !is_alone && flags.any(|word| word == "CLK_GLOBAL_MEM_FENCE") {
            let message =
                "Xilinx does not promise that a running kernel sees another's stores after this fence";
            Report::new(span, Fidelity::Dropped, message)
                .warning()
                .help("send the data through a pipe, or let the kernel end first")
        } else {
            Report::new(span, Fidelity::Dropped, "Xilinx has no fence that orders pipe calls")
        };
        rewriter.change(report, vec![Edit::replace(span, memo)]);
    }
}

/// Whether a statement at `start` can go without the next one taking its place under an `if` or a label.
fn starts_block_item(text: &Text, mut start: usize) -> bool {
    while let Some(directive) = start.checked_sub(1).and_then(|last| text.directive_around(last)) {
        if matches!(text.word(directive.start + 1), "else" | "elif") || directive.contains(&start) {
            break;
        }
        start = directive.start;
    }
    matches!(text.word_before(start, 1), ";" | "{" | "}")
}
