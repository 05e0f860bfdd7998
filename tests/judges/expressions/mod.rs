//! Random typed expressions, run here and on a judge.

mod calls;
mod generate;
mod operators;
mod types;

use std::fmt::Write;

use hlsport::launch::{Argument, Buffer, Contents, Launch, LaunchFile, Number};
use hlsport::random::Random;
use hlsport::sema::Scalar::{self, *};
use rayon::prelude::*;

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
/// Disputes that are printed, the shortest first.
const SHOWN: usize = 4000;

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
        let buffer = |name, element, contents| Buffer { name, element, contents, place: None };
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

    /// Where the two disagree: each such case, and its first differing lane.
    fn differences(&self, judge: Judge) -> Vec<(&'a Case, String)> {
        let ours = interpret(self.source.path(), &self.launch).unwrap_or_else(|error| panic!("{error}"));
        let theirs = judge
            .run(self.source.path(), &self.launch)
            .unwrap_or_else(|complaint| panic!("{judge:?}: {complaint}"));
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
        self.cases.iter().enumerate().filter_map(difference).collect()
    }
}

/// The values that a case reads. For a vector, the one in `lane`, which is mostly what matters.
fn operands_of(case: &Case, buffers: &Buffers, row: usize, lane: usize) -> String {
    let pattern = r"(\w+s)\[(\d+)\]|[a-z](\d+) \*\)(\w+s)\)\[(\d+)\]|vload(\d+)\((\d+), (\w+s)\)";
    let text = format!("{}{}", case.declarations, case.expression);
    let mut values = String::new();
    for found in regex::Regex::new(pattern).unwrap().captures_iter(&text) {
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

/// The cases that `judge` disputes, each with the reason. All get the operands of `seed`.
fn disputed<'a>(cases: &[&'a Case], scalars: &[Scalar], seed: u64, judge: Judge) -> Vec<(&'a Case, String)> {
    // A judge takes seconds to start, and the emulator far longer for each case.
    let cases_in_file = if judge == Judge::Pocl { 2000 } else { 500 };
    cases
        .par_chunks(cases_in_file)
        .flat_map(|cases| Batch::new(cases, scalars, seed).differences(judge))
        .collect()
}

/// Gives the number of cases that agree with the first judge. Each of the others must agree with a later one.
fn judge_cases(seed: u64, count: usize, scalars: &[Scalar], judges: &[Judge]) -> usize {
    let mut seeds = Random::new(seed);
    let cases: Vec<_> = (0..count).map(|_| Generator::case(seeds.bits(), scalars)).collect();
    let mut open: Vec<_> = cases.iter().collect();
    let mut agreed = Vec::new();
    for &judge in judges {
        let mut disputes = disputed(&open, scalars, seed, judge);
        agreed.push(open.len() - disputes.len());
        println!("seed {seed}: {judge:?} disputes {} of {} expressions", disputes.len(), open.len());
        disputes.sort_by_key(|(case, _)| case.expression.len());
        for (Case { declarations, expression, .. }, why) in disputes.iter().take(SHOWN) {
            println!("  {declarations}{expression}\n    {why}");
        }
        open = disputes.into_iter().map(|(case, _)| case).collect();
    }
    assert_eq!(open.len(), 0, "expressions that agree with no judge");
    agreed[0]
}

/// PoCL has faults of its own, so the emulator settles disputes. They must stay rare.
#[test]
fn a_hundred_thousand_agree_with_pocl() {
    let n = std::env::var("N").map_or(34_000, |n| n.parse().unwrap());
    let agreed = |seed| judge_cases(seed, n, &EVERY_SCALAR[..10], &[Judge::Pocl, Judge::Emulator]);
    assert!((0..3).map(agreed).sum::<usize>() >= 100_000);
}

/// PoCL has no `half` arithmetic.
#[test]
fn those_with_half_agree_with_the_emulator() {
    judge_cases(3, 1000, &EVERY_SCALAR, &[Judge::Emulator]);
}
