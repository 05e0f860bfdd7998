//! Each change of structure leaves OpenCL C that the interpreter can hold against the original.

use hlsport::check::{self, Outcome};
use hlsport::dialect::{Input, Target};
use hlsport::preprocess::Flags;
use hlsport::rules::{Options, engine, loops};

use super::kernel;

#[test]
fn each_step_keeps_the_results() {
    for name in ["barriers", "order", "ranges"] {
        let original = Input::from_text("k.cl", kernel(name), Flags::default()).read_detecting().unwrap();
        let mut previous = kernel(name).into_bytes();
        for steps in 1..=loops::TO_TASKS.len() {
            let input = engine::run(&original, &loops::TO_TASKS[..steps], &Options::new(Target::VitisCpp))
                .unwrap()
                .input;
            let text = input.sources[input.main].bytes.clone();
            if std::mem::replace(&mut previous, text) == previous {
                continue;
            }
            let verdict =
                check::compare(&original, &input.read(original.dialect).unwrap(), &check::Options::default())
                    .unwrap();
            // A mask has code for work-items that part at a barrier, which those of a valid kernel never do.
            let is_unreached = |reason: &check::Reason| {
                let line = reason.place.as_ref().map_or("", |place| &place.line_text);
                reason.message.contains("reached")
                    && ["waits_at", "running"].iter().any(|it| line.contains(it))
            };
            let agrees = verdict.outcome != Outcome::Different
                && (verdict.runs > 0 || verdict.outcome == Outcome::Proved);
            let reasons = &verdict.reasons;
            assert!(agrees && reasons.iter().all(is_unreached), "{name}, step {steps}: {reasons:?}");
        }
    }
}

#[test]
fn a_second_run_finds_nothing_to_do() {
    for name in ["barriers", "order", "ranges", "pipes"] {
        let lower = |input: Input| {
            let design = input.read_detecting().unwrap();
            engine::run(&design, loops::TO_TASKS, &Options::new(Target::VitisCpp)).unwrap().input
        };
        let once = lower(Input::from_text("k.cl", kernel(name), Flags::default()));
        let twice = lower(once.clone());
        assert_eq!(twice.sources[twice.main].bytes, once.sources[once.main].bytes, "{name}");
    }
}
