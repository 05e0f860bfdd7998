//! Runs each corpus kernel with its launch file, and compares it with a plain computation of its algorithm.

mod rodinia_grids;
mod rodinia_numeric;
mod rodinia_search;
mod streaming;
mod support;
mod xilinx;

use std::path::Path;

use hlsport::launch::Array;
use support::{Buffers, corpus, interpret, launch_beside};

/// The buffers before and after one run. Every value that the corpus uses is exact as an `f64`.
struct Run {
    name: String,
    before: Buffers,
    after: Buffers,
}

impl Run {
    fn of(name: &str) -> Run {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("corpus/{name}.cl"));
        let launch = launch_beside(&source);
        let names = launch.buffers.iter().map(|buffer| buffer.name.clone());
        let before = names.zip(launch.arrays(0, u64::MAX).unwrap()).collect();
        let after = interpret(&source, &launch).unwrap_or_else(|error| panic!("{name}: {error}"));
        Run { name: name.into(), before, after }
    }

    fn floats(&self, buffer: &str) -> Vec<f64> {
        floats(&self.before[buffer])
    }

    fn integers(&self, buffer: &str) -> Vec<i64> {
        self.floats(buffer).into_iter().map(|value| value as i64).collect()
    }

    #[track_caller]
    fn gives(&self, buffer: &str, expected: impl IntoIterator<Item = i64>) {
        self.gives_within(buffer, expected.into_iter().map(|value| value as f64), 0.0);
    }

    /// The kernels round to `float` at each step, and the computations here do not.
    #[track_caller]
    fn gives_about(&self, buffer: &str, expected: impl IntoIterator<Item = f64>) {
        self.gives_within(buffer, expected, 1e-5);
    }

    #[track_caller]
    fn gives_within(&self, buffer: &str, expected: impl IntoIterator<Item = f64>, tolerance: f64) {
        let (found, expected) = (floats(&self.after[buffer]), Vec::from_iter(expected));
        assert_eq!(found.len(), expected.len(), "{}: the length of {buffer}", self.name);
        assert_ne!(expected, self.floats(buffer), "{}: doing nothing to {buffer} would pass", self.name);
        for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
            let is_near = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
            assert!(is_near, "{}: {buffer}[{index}] is {found}, not {expected}", self.name);
        }
    }
}

fn floats(array: &Array) -> Vec<f64> {
    array.numbers().map(|number| number.as_f64()).collect()
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// The product of two matrices that are stored row by row. `left` has `depth` columns.
fn product(left: &[f64], right: &[f64], depth: usize) -> Vec<f64> {
    let cols = right.len() / depth;
    let element = |row: &[f64], col: usize| (0..depth).map(|k| row[k] * right[k * cols + col]).sum();
    left.chunks(depth).flat_map(|row| (0..cols).map(move |col| element(row, col))).collect()
}

#[test]
fn every_kernel_file_is_tested_here() {
    let tests = [
        include_str!("rodinia_grids.rs"),
        include_str!("rodinia_numeric.rs"),
        include_str!("rodinia_search.rs"),
        include_str!("streaming.rs"),
        include_str!("xilinx.rs"),
    ];
    for source in corpus() {
        let name = format!("/{}\"", source.file_stem().unwrap().display());
        assert!(tests.iter().any(|text| text.contains(&name)), "{} has no test", source.display());
    }
}
