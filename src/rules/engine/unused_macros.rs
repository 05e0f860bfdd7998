//! Reaches the hints in macros that nothing uses, by reading the program again with a use after its end.
//! A header is shared by kernels that each use some of its macros, and must be ported alike for all.

use rustc_hash::FxHashSet;

use super::Rewritten;
use super::branches::Reading;
use crate::dialect::{Design, vocabulary};
use crate::preprocess::{Branch, Macro};
use crate::source::text::words;

/// Macros tried for one program. What lies beyond them is reported by the `leftover` rule.
const MOST_MACROS: usize = 64;

/// Places for a use, at the `@`.
const BEFORE_LOOP: &str = "kernel void hlsport_use(void) { @ for (int i = 0; i < 2; i++); }";
const BEFORE_KERNEL: &str = "@ kernel void hlsport_use(void) {}";
const AFTER_ARRAY: &str = "kernel void hlsport_use(void) { int a[16] @; }";
const AS_STATEMENT: &str = "kernel void hlsport_use(void) { @; }";

pub(super) fn explore(active: &Design, inactive: &[Reading], state: &Rewritten) -> Vec<Reading> {
    let designs =
        || [(active, &[][..])].into_iter().chain(inactive.iter().map(|it| (&it.design, &it.forced[..])));
    let mut candidates = Vec::new();
    for (design, forced) in designs() {
        let defined = design.unit.defined.values().map(|&id| &*design.unit.macros[id]);
        candidates.extend(
            defined.filter_map(|definition| Some((definition, places(design, definition)?, design, forced))),
        );
    }
    if candidates.is_empty() {
        return Vec::new();
    }
    let calls =
        designs().flat_map(|(design, _)| design.unit.groups.values().map(move |group| (design, group)));
    let mut seen: FxHashSet<_> =
        calls.filter_map(|(design, group)| Some(design.unit.macros[group.called?].directive)).collect();
    candidates.retain(|(definition, ..)| seen.insert(definition.directive));
    candidates.sort_by_key(|(definition, ..)| definition.directive);
    let read = |&(definition, places, design, forced): &(&Macro, &[&str], &Design, &[Branch])| {
        let arguments = definition
            .parameters
            .as_ref()
            .map(|all| format!("({})", vec!["hlsport_any"; all.len()].join(", ")));
        let call = format!("{}{}", &design.unit.symbols[definition.name], arguments.unwrap_or_default());
        let design = places.iter().find_map(|place| {
            let mut input = state.input.clone();
            let text = [&input.sources[input.main].bytes[..], b"\n\n", place.replace('@', &call).as_bytes()]
                .concat();
            input.sources.replace(input.main, text);
            input.read_with_branches(active.dialect, forced).ok()
        })?;
        Some(Reading {
            design,
            region: vec![definition.directive],
            forced: forced.to_vec(),
            is_made_up: true,
        })
    };
    candidates.iter().take(MOST_MACROS).filter_map(read).collect()
}

/// Where a macro could be used, if its body holds a hint of the dialect that it is read in.
fn places(design: &Design, definition: &Macro) -> Option<&'static [&'static str]> {
    let body = words(design.unit.sources.text(definition.directive)).skip(2);
    let mut body = body.skip_while(|word| {
        !matches!(*word, "__attribute__" | "__attribute" | "_Pragma" | super::PRAGMA_MACRO)
    });
    let is_ours = |word: &&str| {
        *word == "opencl_unroll_hint"
            || vocabulary::attribute(word).or(vocabulary::pragma(word)) == Some(design.dialect)
    };
    Some(match body.find(is_ours)? {
        "depth" | "io" | "xcl_reqd_pipe_depth" => return None,
        "task" | "autorun" | "xcl_dataflow" => &[BEFORE_KERNEL],
        name if name.contains("work_") || name.starts_with("num_") => &[BEFORE_KERNEL],
        name if vocabulary::pragma(name).is_some()
            || name.contains("_loop")
            || name.contains("unroll")
            || name == "xcl_dependence" =>
        {
            &[BEFORE_LOOP, AS_STATEMENT, BEFORE_KERNEL]
        }
        _ => &[AFTER_ARRAY, AS_STATEMENT, BEFORE_KERNEL],
    })
}
