//! Rates, repetitions and depths. The interpreter is the judge of depths.

use hlsport::analyze::Workload;
use hlsport::analyze::dataflow::{Basis, Dataflow};
use hlsport::arena::Handle;
use hlsport::dialect::Design;
use hlsport::interp::{self, FaultKind, Job, Launch};
use hlsport::ir::{self, Probes};
use hlsport::launch::LaunchFile;
use hlsport::random::Random;

use crate::{Folder, corpus, design};

/// Kernels that take the number of periods as `n`, with channels `c0`, `c1` and so on.
fn program(channels: usize, bodies: &[String]) -> String {
    let declarations = (0..channels).map(|at| format!("channel int c{at};\n"));
    let kernels =
        bodies.iter().enumerate().map(|(at, body)| format!("kernel void k{at}(int n) {{ {body} }}\n"));
    let macros = "#define R(c, k) for (int j = 0; j < k; j++) read_channel_intel(c);\n#define W(c, k) for (int j = 0; j < k; j++) write_channel_intel(c, j);\n";
    std::iter::once(macros.into()).chain(declarations).chain(kernels).collect()
}

fn fixed(channel_count: usize, bodies: &[&str]) -> Dataflow {
    let bodies: Vec<_> =
        bodies.iter().map(|body| body.replace("LOOP", "for (int i = 0; i < n; i++)")).collect();
    Dataflow::of(&design(&program(channel_count, &bodies)), None).unwrap()
}

fn depths(dataflow: &Dataflow) -> Vec<u64> {
    dataflow.channels.iter().map(|channel| channel.min_depth).collect()
}

/// A connected graph with balanced rates, calls in any order, and initial tokens on its backward channels.
fn generate(random: &mut Random, form: u64) -> String {
    let count = 2 + random.below(4) as usize;
    let firings: Vec<_> = (0..count).map(|_| 1 + random.below(3)).collect();
    let mut edges: Vec<_> = (1..count).map(|to| (random.below(to as u64) as usize, to)).collect();
    edges.extend(
        (0..1 + random.below(4))
            .map(|_| (random.below(count as u64) as usize, random.below(count as u64) as usize)),
    );
    edges.retain(|(from, to)| from != to);
    let (mut before, mut calls) = (vec![String::new(); count], vec![Vec::new(); count]);
    for (at, &(from, to)) in edges.iter().enumerate() {
        let scale = 1 + random.below(2);
        calls[from].push(format!("W(c{at}, {})", scale * firings[to]));
        calls[to].push(format!("R(c{at}, {})", scale * firings[from]));
        if from > to {
            before[from] += &format!("W(c{at}, {}) ", scale * firings[from] * firings[to] * random.below(3));
        }
    }
    let body = |(at, calls): (usize, &mut Vec<String>)| {
        random.shuffle(calls);
        let (times, calls) = (firings[at], calls.join(" "));
        match form {
            0 => format!("{} for (int i = 0; i < n * {times}; i++) {{ {calls} }}", before[at]),
            1 => format!("{} for (int i = 0; i < 6 * {times}; i++) {{ {calls} }}", before[at]),
            // Only a run can tell that this test always holds.
            _ => format!("{} for (int i = 0; i < n * {times}; i++) if (n > 0) {{ {calls} }}", before[at]),
        }
    };
    program(edges.len(), &calls.iter_mut().enumerate().map(body).collect::<Vec<_>>())
}

const PERIODS: i32 = 6;

/// Whether the interpreter gets through, with each kernel on a queue of its own.
fn runner(design: &Design) -> impl Fn(&[u64]) -> bool {
    let module = ir::lower(design, Probes::default()).unwrap();
    move |depths| {
        let argument = || vec![interp::Argument::Value(PERIODS.to_le_bytes().into())];
        let launches = module.kernels.ids().map(|id| Launch::task(id, argument(), Some(id.0))).collect();
        let capacities = module.channels.ids().map(|id| (id, depths[id.index()])).collect();
        let fault = interp::run(&module, Job { launches, capacities, ..Job::default() }, &mut ()).fault;
        assert!(fault.as_ref().is_none_or(|fault| matches!(fault.kind, FaultKind::Deadlock(_))), "{fault:?}");
        fault.is_none()
    }
}

#[test]
fn generated_graphs_run_at_their_depths_and_at_no_less() {
    let graphs = std::env::var("HLSPORT_GRAPHS").map_or(90, |count| count.parse().unwrap());
    let (mut live, mut lowered) = (0, 0);
    for seed in 0..graphs {
        let text = generate(&mut Random::new(seed), seed % 3);
        let design = design(&text);
        let launches = design.kernels().zip(0..).map(|((_, kernel), queue)| hlsport::launch::Launch {
            kernel: kernel.name.clone(),
            arguments: vec![hlsport::launch::Argument::Value(hlsport::launch::Value::Number(
                hlsport::launch::Number::Integer(PERIODS.into()),
            ))],
            global: vec![1],
            queue,
            ..Default::default()
        });
        let workload = Workload {
            launch: Some(LaunchFile { launches: launches.collect(), ..Default::default() }),
            ..Default::default()
        };
        let needs_run = seed % 3 == 2 || seed % 2 == 0;
        let dataflow = Dataflow::of(&design, needs_run.then_some(&workload)).unwrap();
        let (runs, mut depths) = (runner(&design), depths(&dataflow));
        if !runs(&vec![u64::MAX; depths.len()]) {
            assert!(dataflow.channels.iter().all(|channel| channel.basis == Basis::Unknown), "{text}");
            assert!(dataflow.deadlocks, "{text}");
            continue;
        }
        let basis = if seed % 3 == 2 { Basis::Measured } else { Basis::Fixed };
        assert!(
            dataflow.channels.iter().all(|channel| channel.basis == basis),
            "{text}{:?}",
            dataflow.findings
        );
        assert!(runs(&depths), "{depths:?} deadlocks:\n{text}");
        live += 1;
        for at in (0..depths.len()).filter(|&at| dataflow.channels[at].min_depth > 1) {
            depths[at] -= 1;
            assert!(!runs(&depths), "{depths:?} runs too:\n{text}");
            depths[at] += 1;
            lowered += 1;
        }
    }
    println!("{live} of {graphs} graphs are live, and {lowered} depths could not be lowered");
    assert!(live > graphs / 3 && lowered > graphs / 3);
}

#[test]
fn rates_give_repetitions_and_a_schedule() {
    let dataflow = fixed(2, &["LOOP { W(c0, 2) }", "LOOP { R(c0, 3) W(c1, 1) }", "LOOP { R(c1, 2) }"]);
    let times = |firings: &[hlsport::analyze::dataflow::Firing]| {
        firings.iter().map(|it| format!("{} {}", it.kernel, it.times)).collect::<Vec<_>>()
    };
    assert_eq!(times(&dataflow.repetitions), ["k0 3", "k1 2", "k2 1"]);
    assert_eq!(times(&dataflow.schedule), ["k0 3", "k1 2", "k2 1"]);
    assert_eq!((dataflow.channels[0].produced, dataflow.channels[0].consumed), (Some(2), Some(3)));
    assert_eq!(depths(&fixed(2, &["LOOP { W(c0, 5) W(c1, 1) }", "LOOP { R(c1, 1) R(c0, 5) }"])), [5, 1]);
}

#[test]
fn initial_tokens_need_room_unless_the_reader_takes_them() {
    assert_eq!(depths(&fixed(1, &["W(c0, 3) LOOP { W(c0, 1) }", "LOOP { R(c0, 1) }"])), [3]);
    assert_eq!(
        depths(&fixed(1, &["W(c0, 3) LOOP { W(c0, 1) }", "for (int i = 0; i < n + 3; i++) R(c0, 1)"])),
        [1]
    );
}

#[test]
fn rates_that_cannot_work_are_told() {
    let inconsistent = fixed(2, &["LOOP { W(c0, 2) W(c1, 1) }", "LOOP { R(c0, 1) R(c1, 1) }"]);
    assert_eq!(inconsistent.consistent, Some(false));
    assert!(inconsistent.findings[0].message.contains("inconsistent"));
    let empty = fixed(2, &["LOOP { R(c1, 2) W(c0, 2) }", "LOOP { R(c0, 1) W(c1, 1) }"]);
    assert!(empty.deadlocks && empty.findings[0].message.contains("no initial tokens"));
    let scarce = fixed(2, &["LOOP { R(c1, 2) W(c0, 2) }", "W(c1, 1) LOOP { R(c0, 1) W(c1, 1) }"]);
    assert!(scarce.findings[0].message.contains("too few initial tokens"));
}

#[test]
fn branches_that_agree_keep_rates_fixed() {
    let basis = |body: &str| fixed(1, &[body, "LOOP { R(c0, 1) }"]).channels[0].basis;
    assert_eq!(basis("LOOP { if (i & 1) { W(c0, 1) } else { W(c0, 1) } }"), Basis::Fixed);
    assert_eq!(basis("LOOP { W(c0, 1) if (i & 1) continue; }"), Basis::Fixed);
    assert_eq!(basis("LOOP { switch (i) { case 0: W(c0, 1) break; default: W(c0, 1) } }"), Basis::Fixed);
    assert_eq!(basis("LOOP { if (i & 1) continue; W(c0, 1) }"), Basis::Unknown);
    assert_eq!(basis("LOOP { W(c0, 1) if (i == 7) break; }"), Basis::Unknown);
}

#[test]
fn a_barrier_makes_a_whole_group_wait() {
    let text = "channel int a, b;\n__attribute__((reqd_work_group_size(4, 1, 1)))\n\
        kernel void both() { write_channel_intel(a, 1); barrier(CLK_LOCAL_MEM_FENCE); write_channel_intel(b, 1); }\n\
        kernel void sink(global int *p) { int x = read_channel_intel(b); p[get_global_id(0)] = x + read_channel_intel(a); }";
    assert_eq!(depths(&Dataflow::of(&design(text), None).unwrap()), [4, 1]);
    let leader = text.replace(
        "write_channel_intel(b, 1);",
        "if (get_local_id(0) == 0) for (int i = 0; i < 4; i++) write_channel_intel(b, 1);",
    );
    assert_eq!(depths(&Dataflow::of(&design(&leader), None).unwrap()), [4, 1]);
}

#[test]
fn rates_that_depend_on_data_are_measured_and_said_to_be() {
    let folder =
        Folder::with(&[("k.cl", &std::fs::read_to_string(corpus("streaming/run_length.cl")).unwrap())]);
    for (path, inputs) in
        [(&*corpus("streaming/run_length.cl"), "running the launch file"), ("k.cl", "generated inputs")]
    {
        let outcome = folder.done(&["analyze", path]);
        assert!(outcome.err.contains("depend on data") && outcome.err.contains(inputs), "{}", outcome.err);
        assert_eq!(outcome.entry()["channels"][1]["basis"], "measured");
    }
}

#[test]
fn a_token_sent_after_a_loop_is_no_deadlock() {
    let waits_for_the_end: [&[&str]; 4] = [
        &["LOOP { W(c0, 1) } W(c1, 1)", "R(c1, 1) LOOP { R(c0, 1) }"],
        &["for (int i = 0; i < 9; i++) { W(c0, 1) } W(c1, 1)", "R(c1, 1) LOOP { R(c0, 1) }"],
        &["LOOP { W(c0, 1) } W(c1, 1)", "R(c1, 1) W(c2, 1)", "R(c2, 1) LOOP { R(c0, 1) }"],
        &["LOOP { W(c0, 1) } W(c1, 2)", "R(c1, 2) LOOP { R(c0, 1) }"],
    ];
    for bodies in waits_for_the_end {
        let dataflow = fixed(bodies.len(), bodies);
        assert!(!dataflow.deadlocks && dataflow.consistent != Some(false), "{bodies:?}");
        assert_eq!(dataflow.channels[0].basis, Basis::Unknown, "the depth grows with `n`");
    }
    assert!(fixed(2, &["LOOP { R(c0, 1) } W(c1, 1)", "R(c1, 1) LOOP { W(c0, 1) }"]).deadlocks);
}
