use crate::edit::Text;
use crate::finding::Fidelity::Exact;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::Edit;

pub(super) const RULE: Rule = Rule {
    name: "old-spellings",
    explanation: "\
Gives a port to Intel today's spelling of what Altera's compiler spelled otherwise.

Intel's compiler now refuses or ignores the old ones: the `_altera` channel calls and extension, `ALTERA_CL`,
`task`, `num_vector_lanes`, `stall_enable`, `max_concurrency` on a variable, `reassoc`, and
`max_work_group_size` with fewer than three sizes. A name that the program defines itself stays.

```c
// Altera
__attribute__((task)) kernel void source(void) { write_channel_altera(out, 1); }

// Intel
__attribute__((max_global_work_dim(0))) kernel void source(void) { write_channel_intel(out, 1); }
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    // The tokens as written reach every branch at once.
    if rw.is_inactive_reading() {
        return;
    }
    let text = rw.text();
    let defined: Vec<_> = text.positions(|word| word == "define").map(|at| text.word(at + 1)).collect();
    for at in 0..text.tokens.len() {
        let Some((place, new)) = respelled(&text, at).filter(|_| !defined.contains(&text.word(at))) else {
            continue;
        };
        let report =
            Report::new(text.tokens[at].span, Exact, format!("`{}` got today's spelling", text.word(at)));
        rw.change(report, vec![Edit::replace(text.tokens[place].span, new)]);
    }
}

/// The position of the token to replace if the word at `at` is an old spelling, and its new text.
fn respelled(text: &Text, at: usize) -> Option<(usize, String)> {
    let word = text.word(at);
    let is_attribute =
        || text.enclosing(at).next().is_some_and(|open| text.word_before(open, 2).starts_with("__attribute"));
    let is_pragma = |name| {
        text.directive_around(at)
            .is_some_and(|it| [1, 2].map(|n| text.word(it.start + n)) == ["pragma", name])
    };
    let new = match word {
        "read_channel_altera"
        | "write_channel_altera"
        | "read_channel_nb_altera"
        | "write_channel_nb_altera" => word.replace("_altera", "_intel"),
        "cl_altera_channels" => "cl_intel_channels".into(),
        // A program that tests both tells the compilers apart.
        "ALTERA_CL" if text.symbols.find("INTELFPGA_CL").is_none() => "INTELFPGA_CL".into(),
        "OPENCL_EXTENSION" if is_pragma(word) => "OPENCL EXTENSION".into(),
        "reassoc" if is_pragma("clang") => "reassociate".into(),
        "task" if is_attribute() => "max_global_work_dim(0)".into(),
        "num_vector_lanes" if is_attribute() => "num_simd_work_items".into(),
        "stall_enable" if is_attribute() => "use_stall_enable_clusters".into(),
        "max_concurrency" if is_attribute() => "private_copies".into(),
        "max_work_group_size" if is_attribute() && text.word(at + 1) == "(" => {
            let missing = 3usize
                .checked_sub(text.arguments(at + 1)?.len())
                .filter(|missing| (1..3).contains(missing))?;
            return Some((text.partner(at + 1)?, ", 1".repeat(missing) + ")"));
        }
        _ if word.starts_with('"') && word.contains("cl_altera_channels") => {
            word.replace("_altera_", "_intel_")
        }
        _ => return None,
    };
    Some((at, new))
}
