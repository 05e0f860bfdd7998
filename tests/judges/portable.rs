//! The `portable` form of each corpus kernel without channels, against PoCL.

use crate::corpus::{compare, judge_each, port};
use crate::opencl::Judge;
use crate::support::{interpret, launch_beside};

#[test]
fn portable_kernels_give_their_originals_results_on_pocl() {
    judge_each(
        |design| design.channels().next().is_none(),
        |source, design| {
            let (scratch, launch) = (tempfile::tempdir().unwrap(), launch_beside(source));
            let plain = port(&["portable"], source, &scratch.path().join("plain"))?;
            compare(design, &interpret(source, &launch)?, &Judge::Pocl.run(&plain, &launch)?)
        },
    );
}
