//! The corpus kernels, there and back.

use hlsport::dialect::{Dialect, Input};
use hlsport::preprocess::Flags;

use crate::laws;

fn corpus() -> impl Iterator<Item = Input> {
    let walk = ignore::WalkBuilder::new(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus"))
        .sort_by_file_path(Ord::cmp)
        .build();
    let paths = walk.map(|entry| entry.unwrap().into_path());
    let kernels = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cl"));
    kernels.map(|path| Input::open(&path, Flags::default()).unwrap())
}

#[test]
fn every_kernel_keeps_the_laws() {
    for input in corpus() {
        laws::hold(&input, input.read_detecting().unwrap().dialect);
    }
}

#[test]
fn rodinia_there_and_back() {
    let mut count = 0;
    for input in corpus() {
        let name = input.path().file_stem().unwrap().to_str().unwrap();
        if ["pathfinder", "hotspot", "srad", "cfd"].contains(&name.trim_end_matches("_baseline")) {
            let laws::RoundTrip { there, back } = laws::hold(&input, Dialect::Intel);
            let [port, returned] = [there, back].map(|ported| laws::diff(&input, &ported.input));
            insta::assert_snapshot!(name, format!("{port}\n# There and back\n{returned}"), name);
            count += 1;
        }
    }
    assert_eq!(count, 8);
}
