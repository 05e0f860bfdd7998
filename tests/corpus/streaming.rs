//! Designs with channels.

use std::iter::{repeat, successors};

use crate::{Run, product};

#[test]
fn fir_filter() {
    let run = Run::of("streaming/fir");
    let samples = run.integers("samples");
    let taps = [-312, -590, 905, 4210, 7711, 8920, 7711, 4210, 905, -590, -312];
    let filtered = |now: usize| {
        let sum: i64 = samples[..=now].iter().rev().zip(taps).map(|(sample, tap)| sample * tap).sum();
        (sum + 16384).div_euclid(32768).clamp(-32768, 32767)
    };
    run.gives("filtered", (0..96).map(filtered));
}

#[test]
fn systolic_product() {
    let run = Run::of("streaming/systolic");
    let (left, right) = (run.floats("a"), run.floats("b"));
    run.gives_about(
        "c",
        left.chunks(14).zip(right.chunks(21)).flat_map(|(left, right)| product(left, right, 7)),
    );
}

#[test]
fn diffusion() {
    let run = Run::of("streaming/diffusion");
    let mut rod = run.floats("before");
    for _ in 0..3 {
        rod = [&[0.0], &rod[..], &[0.0]]
            .concat()
            .windows(3)
            .map(|at| (at[0] + 2.0 * at[1] + at[2]) / 4.0)
            .collect();
    }
    run.gives_about("after", rod);
}

#[test]
fn collatz_farm() {
    let run = Run::of("streaming/collatz");
    let next =
        |&number: &i64| (number > 1).then_some(if number % 2 == 0 { number / 2 } else { 3 * number + 1 });
    run.gives(
        "steps",
        run.integers("numbers").into_iter().map(|from| successors(Some(from), next).count() as i64 - 1),
    );
}

#[test]
fn run_length_coding() {
    let run = Run::of("streaming/run_length");
    let above: Vec<_> = run.integers("signal").into_iter().map(|sample| sample >= 200).collect();
    let lengths = above.chunk_by(|left, right| left == right).map(|same| same.len() as i64);
    let runs: Vec<_> = above[0].then_some(0).into_iter().chain(lengths).collect();
    run.gives("run_count", [runs.len() as i64]);
    run.gives("runs", runs.into_iter().chain(repeat(0)).take(161));
}

#[test]
fn power_iteration() {
    let run = Run::of("streaming/power_iteration");
    let (mut vector, mut largest) = (vec![1.0; 12], 1.0);
    for _ in 0..5 {
        vector = product(&run.floats("matrix"), &vector, 12);
        largest = vector.iter().copied().fold(0.0, f64::max);
        vector.iter_mut().for_each(|element| *element /= largest);
    }
    run.gives_about("eigenvector", vector);
    run.gives_about("eigenvalue", [largest]);
}
