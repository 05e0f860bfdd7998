//! What holds for every port: it is valid, it is a fixed point, and it comes back with the original's hints.

use std::collections::BTreeSet;

use hlsport::check::Outcome;
use hlsport::dialect::{Amount, Design, Dialect, Hint, Input, Split, SplitKind, Target, Unroll, vocabulary};
use hlsport::preprocess::Flags;
use hlsport::rules::{self, Options, Rewritten};
use hlsport::sema::AnnotationId;

pub fn input(text: impl Into<Vec<u8>>) -> Input {
    Input::from_text("kernel.cl", text, Flags::default())
}

pub fn bytes(input: &Input) -> &[u8] {
    &input.sources[input.main].bytes
}

pub fn text(input: &Input) -> String {
    String::from_utf8_lossy(bytes(input)).into()
}

/// SDAccel stands for Xilinx, since it takes every design that Vitis does.
pub fn target_from(source: Dialect) -> Target {
    if source == Dialect::Intel { Target::Sdaccel } else { Target::Intel }
}

pub fn port(input: &Input, source: Dialect) -> Rewritten {
    let ported =
        input.read(source).and_then(|design| rules::rewrite(&design, &Options::new(target_from(source))));
    ported.unwrap_or_else(|error| panic!("{error}\n{}", text(input)))
}

pub fn diff(before: &Input, after: &Input) -> String {
    let (before, after) = (text(before), text(after));
    similar::TextDiff::from_lines(&before, &after).unified_diff().context_radius(1).to_string()
}

pub struct RoundTrip {
    pub there: Rewritten,
    pub back: Rewritten,
}

pub fn hold(original: &Input, source: Dialect) -> RoundTrip {
    let there = lawful_port(original, source);
    let back = lawful_port(&there.input, source.other());
    let [before, after] = [original, &back.input].map(|input| hints(&input.read(source).unwrap()));
    // Xilinx's defaults are a subset of Intel's, and a port from Intel spells those out.
    let is_default = |hint: &&String| {
        source == Dialect::Xilinx
            && ["Pipeline(None)", "registers", "partition[\"complete", "one work-item"]
                .iter()
                .any(|it| hint.contains(it))
    };
    // So are Intel's banks, whose partitions say that they are implied.
    let is_banking = |hint: &&String| {
        let array = hint.split(':').next().unwrap_or_default();
        let marked = format!(r"\b{array}\[[^;]*partition\((cyclic|block)[^;]*implied on Intel");
        source == Dialect::Xilinx
            && hint.contains("xcl_array_partition")
            && regex::Regex::new(&marked).is_ok_and(|it| it.is_match(&text(&back.input)))
    };
    let lost: Vec<_> = before.difference(&after).collect();
    let gained: Vec<_> =
        after.difference(&before).filter(|hint| !is_default(hint) && !is_banking(hint)).collect();
    let (there_diff, back_diff) = (diff(original, &there.input), diff(original, &back.input));
    assert!(
        lost.is_empty() && gained.is_empty(),
        "lost {lost:?}, gained {gained:?}\n{}\nthere:\n{there_diff}\nand back:\n{back_diff}",
        text(original)
    );
    RoundTrip { there, back }
}

/// `rewrite` reports as `manual` whatever is left over, does not compile or breaks the target's rules.
fn lawful_port(input: &Input, source: Dialect) -> Rewritten {
    let errors = input.read(source).unwrap().program.errors;
    assert!(errors.is_empty(), "{}\n{}", errors[0], text(input));
    let ported = port(input, source);
    let manual: Vec<_> =
        ported.findings.iter().filter(|it| it.is_manual()).map(|it| it.to_diagnostic().to_string()).collect();
    assert!(manual.is_empty(), "{manual:#?}\n{}", diff(input, &ported.input));
    let again = hlsport::port::port(
        &ported.input,
        &hlsport::port::Options { check: None, ..hlsport::port::Options::new(target_from(source)) },
    );
    if let Some(file) = again.unwrap().files.iter().find(|file| file.is_changed()) {
        panic!("porting the port changed it:\n{}", diff(&ported.input, &self::input(file.text.clone())));
    }
    ported
}

/// What a design asks of the hardware, by values and whatever the spelling.
fn hints(design: &Design) -> BTreeSet<String> {
    let hardware = design.facts();
    let mut all = BTreeSet::new();
    for (function_id, function) in design.functions.iter() {
        let name = &function.name;
        let is_alone = function.is_kernel && design.kernel_shape(function_id).is_single_work_item;
        let is_marked = design.dialect == Dialect::Intel
            || design.kernel_shape(function_id).required_group_size.is_some();
        all.extend((is_alone && is_marked).then(|| format!("{name}: one work-item")));
        for (id, hint) in design.hints(&function.annotations) {
            let says_alone = matches!(hint, Hint::SingleWorkItem | Hint::RequiredGroupSize(_));
            all.extend(
                (!(is_alone && says_alone)).then(|| format!("{name}: {}", describe(design, id, hint))),
            );
        }
        let stmts = function.body.into_iter().flat_map(|body| design.stmts_in(body));
        let mut number = 0;
        for stmt in stmts {
            let is_loop = design.as_loop(stmt).is_some();
            number += usize::from(is_loop);
            let is_unrolled = is_loop && hardware.is_unrolled(stmt);
            all.extend(is_unrolled.then(|| format!("{name}, loop {number}: unrolled")));
            for (id, hint) in design.hints(&design[stmt].annotations) {
                let is_said = is_unrolled && hint == Hint::Unroll(Unroll::Full);
                all.extend(
                    (!is_said).then(|| format!("{name}, loop {number}: {}", describe(design, id, hint))),
                );
            }
        }
    }
    for (var_id, var) in design.vars.iter() {
        let is_register = hardware.is_register(var_id);
        all.extend(is_register.then(|| format!("{}: registers", var.name)));
        for (id, hint) in
            design.hints(&var.annotations).filter(|&(id, _)| !vocabulary::is_for_loops(&design[id]))
        {
            // A pipe comes back as a channel, whose calls say whether they block.
            let is_said = hint == Hint::Blocking
                || is_register && matches!(hint, Hint::Partition(Split { kind: SplitKind::Complete, .. }));
            all.extend((!is_said).then(|| format!("{}: {}", var.name, describe(design, id, hint))));
        }
    }
    all
}

fn describe(design: &Design, id: AnnotationId, hint: Hint) -> String {
    let values = || {
        (0..)
            .map_while(|index| design.amount(id, index))
            .map(|amount| amount.value.map_or(amount.text, |it| it.to_string()))
    };
    match hint {
        Hint::Unroll(Unroll::By(Amount { value: Some(1), .. }) | Unroll::Off) => "not unrolled".into(),
        Hint::Unroll(Unroll::By(factor)) => format!("unrolled by {:?}", factor.value),
        Hint::Unroll(Unroll::Full) | Hint::Flatten(_) | Hint::NoPipeline | Hint::Pipeline(None) => {
            format!("{hint:?}")
        }
        Hint::Pipeline(Some(Amount { value: Some(1), .. })) if design.dialect == Dialect::Xilinx => {
            "Pipeline(None)".into()
        }
        Hint::MaxGroupSize(_) => {
            format!("at most {:?}", values().chain(["1".into(), "1".into()]).take(3).collect::<Vec<_>>())
        }
        Hint::Dependence(claim) => {
            let distance = claim.distance.and_then(|distance| distance.value);
            format!("{:?}", (claim.variable, claim.within_iteration, claim.direction, claim.exists, distance))
        }
        _ => format!("{}{:?}", design[id].name, values().collect::<Vec<_>>()),
    }
}

pub fn assert_equivalent(original: &Input, source: Dialect) {
    let ported = hlsport::port::port(original, &hlsport::port::Options::new(target_from(source))).unwrap();
    let verdict = ported.verdict.unwrap();
    assert!(matches!(verdict.outcome, Outcome::Proved | Outcome::Tested), "{verdict:?}\n{}", text(original));
}
