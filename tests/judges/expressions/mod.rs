//! Random typed expressions, run here and on a judge.

mod calls;
mod generate;
mod operators;
mod types;

use std::fmt::Write;
use std::sync::LazyLock;

use hlsport::launch::{Argument, Buffer, Contents, Launch, LaunchFile, Number};
use hlsport::random::Random;
use hlsport::sema::Scalar::{self, *};
use rayon::prelude::*;
use regex::Regex;

use crate::opencl::Judge;
use crate::support::{Buffers, interpret};
use crate::tolerance::ulps_apart;
use generate::{Case, Generator, OPERANDS};
use types::{LANES, Ty, operand};

const EVERY_SCALAR: [Scalar; 11] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double, Half];

/// Each expression is evaluated by this many work-items, each with operands of its own.
const ROWS: u64 = 8;
/// Bytes for one result: those of the widest type.
const SLOT: usize = 128;
/// Compilers take more than twice as long for a function of twice the length.
const CASES_IN_FUNCTION: usize = 10;

/// Cases in one kernel file.
struct Batch<'a> {
    cases: Vec<&'a Case>,
    source: tempfile::NamedTempFile,
    launch: LaunchFile,
}

impl<'a> Batch<'a> {
    fn new(cases: &[&'a Case], scalars: &[Scalar], seed: u64) -> Self {
        let source = tempfile::NamedTempFile::with_suffix(".cl").unwrap();
        std::fs::write(&source, kernel_text(cases, scalars)).unwrap();

        let mut random = Random::new(seed);
        let buffer = |name: String, element, contents| Buffer::new(name, element, contents);
        let len = ROWS * (cases.len() * SLOT) as u64;
        let mut buffers =
            vec![buffer("results".into(), UChar, Contents::Fill { len, value: Number::Integer(0xA5) })];
        for &scalar in scalars {
            let bytes =
                (0..ROWS * OPERANDS).flat_map(|_| operand(&mut random, scalar).bytes(scalar).unwrap());
            buffers.push(buffer(format!("{scalar}s"), scalar, Contents::Bytes(bytes.collect())));
        }
        let arguments = (0..buffers.len()).map(Argument::Buffer).collect();
        let launch = Launch { kernel: "cases".into(), arguments, global: vec![ROWS], ..Launch::default() };
        Batch {
            cases: cases.to_vec(),
            source,
            launch: LaunchFile { buffers, launches: vec![launch], ..LaunchFile::default() },
        }
    }

    /// Where the two disagree: each such case, and its first differing lane. None if PoCL crashes or spins,
    /// as the code that it makes of a few expressions does.
    fn differences(&self, judge: Judge) -> Option<Vec<(&'a Case, String)>> {
        let ours = interpret(self.source.path(), &self.launch).unwrap_or_else(|error| panic!("{error}"));
        let theirs = match judge.run(self.source.path(), &self.launch) {
            Ok(theirs) => theirs,
            Err(complaint) if judge == Judge::Pocl && !complaint.starts_with("exit status") => return None,
            Err(complaint) => panic!("{judge:?}: {complaint}"),
        };
        let difference = |(index, &case): (usize, &&'a Case)| {
            let Ty { scalar, lanes } = case.ty;
            let width = scalar.size() as usize;
            let mut places =
                (0..ROWS as usize).flat_map(|row| (0..lanes as usize).map(move |lane| (row, lane)));
            places.find_map(|(row, lane)| {
                let at = (row * self.cases.len() + index) * SLOT + lane * width;
                let [own, other] = [&ours, &theirs].map(|side| &side["results"].bytes[at..at + width]);
                (ulps_apart(scalar, own, other) > case.ulps).then(|| {
                    let [own, other] = [own, other].map(|bytes| Number::from_bytes(bytes, scalar));
                    let operands = operands_of(case, &ours, row, lane);
                    (case, format!("lane {lane} is {own} here and {other} on {judge:?}, with{operands}"))
                })
            })
        };
        Some(self.cases.iter().enumerate().filter_map(difference).collect())
    }
}

/// The values that a case reads. For a vector, the one in `lane`, which is mostly what matters.
fn operands_of(case: &Case, buffers: &Buffers, row: usize, lane: usize) -> String {
    static READ: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\w+s)\[(\d+)\]|[a-z](\d+) \*\)(\w+s)\)\[(\d+)\]|vload(\d+)\((\d+), (\w+s)\)").unwrap()
    });
    let text = format!("{}{}", case.declarations, case.expression);
    let mut values = String::new();
    for found in READ.captures_iter(&text) {
        let number = |group: usize| found[group].parse::<usize>().unwrap();
        let (name, index) = match (found.get(1), found.get(4)) {
            (Some(name), _) => (name.as_str(), number(2)),
            (_, Some(name)) => (name.as_str(), number(5) * number(3).next_power_of_two() + lane % number(3)),
            _ => (&found[8], number(7) * number(6) + lane % number(6)),
        };
        let value = buffers[name].numbers().nth(row * OPERANDS as usize + index).unwrap();
        write!(values, " {value}").unwrap();
    }
    values
}

fn kernel_text(cases: &[&Case], scalars: &[Scalar]) -> String {
    let list = |item: fn(Scalar) -> String| scalars.iter().copied().map(item).collect::<String>();
    let parameters = list(|scalar| format!(", global const {scalar} *{scalar}s"));
    let mut text = String::from("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    if scalars.contains(&Half) {
        text += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
    }
    for &scalar in scalars.iter().filter(|scalar| scalar.is_float()) {
        for ty in LANES.map(|lanes| Ty { scalar, lanes }) {
            writeln!(text, "{ty} finite_{ty}({ty} x) {{ return isfinite(x) ? x : ({ty})1.5f; }}").unwrap();
        }
    }
    let mut calls = String::new();
    for (function, cases) in cases.chunks(CASES_IN_FUNCTION).enumerate() {
        writeln!(text, "void part{function}(global uchar *results{parameters}) {{").unwrap();
        for (index, Case { ty, declarations, expression, .. }) in (function * CASES_IN_FUNCTION..).zip(cases)
        {
            let result = format!("*(global {ty} *)(results + {})", index * SLOT);
            writeln!(text, "    {{ {declarations}{result} = {expression}; }}").unwrap();
        }
        text += "}\n";
        writeln!(calls, "    part{function}(results{});", list(|scalar| format!(", {scalar}s"))).unwrap();
    }
    writeln!(text, "kernel void cases(global uchar *results{parameters}) {{").unwrap();
    writeln!(text, "    results += get_global_id(0) * {};", cases.len() * SLOT).unwrap();
    text + &list(|scalar| format!("    {scalar}s += get_global_id(0) * {OPERANDS};\n")) + &calls + "}\n"
}

fn cases(seed: u64, scalars: &[Scalar]) -> impl Iterator<Item = Case> {
    let mut seeds = Random::new(seed);
    std::iter::repeat_with(move || Generator::case(seeds.bits(), scalars))
}

/// The number of cases that agree with `judge`, and those that do not. All get the operands of `seed`.
fn judge_cases<'a>(
    cases: &[&'a Case],
    scalars: &[Scalar],
    seed: u64,
    judge: Judge,
) -> (usize, Vec<&'a Case>) {
    // A judge takes seconds to start, and the emulator far longer for each case.
    let files = cases.par_chunks(if judge == Judge::Pocl { 2000 } else { 500 });
    let judge_file =
        |file: &[&'a Case]| Some((file.len(), Batch::new(file, scalars, seed).differences(judge)?));
    let (counts, disputes): (Vec<_>, Vec<_>) = files.filter_map(judge_file).unzip();
    let (judged, mut disputes) = (counts.iter().sum::<usize>(), disputes.concat());

    println!(
        "seed {seed}: {judge:?} ran {judged} of {} expressions and disputes {}",
        cases.len(),
        disputes.len()
    );
    disputes.sort_by_key(|(case, _)| case.expression.len());
    // What the emulator disputes fails the test, and PoCL is mostly wrong itself.
    for (case, why) in disputes.iter().take(if judge == Judge::Pocl { 3 } else { 50 }) {
        println!("  {}{}\n    {why}", case.declarations, case.expression);
    }
    (judged - disputes.len(), disputes.into_iter().map(|(case, _)| case).collect())
}

/// PoCL has faults of its own, so the emulator settles disputes.
#[test]
fn a_hundred_thousand_agree_with_pocl() {
    let scalars = &EVERY_SCALAR[..10];
    let (mut agreed, mut settled, mut unsettled) = (0, 0, 0);
    for seed in 0..20 {
        // PoCL's remainders of `double` vectors may never return.
        let is_fit = |case: &Case| {
            let has = |word| case.expression.contains(word);
            !(has("double") && ["fmod", "remainder", "remquo"].into_iter().any(has))
        };
        let cases: Vec<_> = cases(seed, scalars).filter(is_fit).take(12_000).collect();
        let (with_pocl, disputed) = judge_cases(&Vec::from_iter(&cases), scalars, seed, Judge::Pocl);
        let (with_emulator, wrong) = judge_cases(&disputed, scalars, seed, Judge::Emulator);
        (agreed, settled, unsettled) = (agreed + with_pocl, settled + with_emulator, unsettled + wrong.len());
        println!(
            "so far {agreed} agree with PoCL, {settled} only with the emulator, {unsettled} with neither"
        );
        if agreed >= 100_000 {
            break;
        }
    }
    assert!(agreed >= 100_000 && unsettled == 0);
}

/// PoCL has no `half` arithmetic.
#[test]
fn those_with_half_agree_with_the_emulator() {
    // The emulator gets these wrong, or lacks them. PoCL judges rounding to `half` through `vstore_half`.
    let faulty = Regex::new(r"half\d*_rt[zpn]|tgamma|fract|mad_sat|dot|length|distance|normalize").unwrap();
    let is_fit = |case: &Case| case.expression.contains("half") && !faulty.is_match(&case.expression);
    let cases: Vec<_> = cases(3, &EVERY_SCALAR).filter(is_fit).take(1000).collect();
    assert_eq!(judge_cases(&Vec::from_iter(&cases), &EVERY_SCALAR, 3, Judge::Emulator).0, cases.len());
}
