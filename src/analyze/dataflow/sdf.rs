//! Checks the rates of `sdf` pipes, and sizes them.

use super::{Basis, Dataflow};
use crate::dialect::Design;
use crate::dialect::pipe_models::{PipeSizes, RULE, is_sdf};
use crate::finding::Finding;
use crate::source::Level;

/// What the rule that lowers the pipes of `design` must know.
pub fn sizes(design: &Design) -> PipeSizes {
    let analysed = design
        .runnable()
        .ok()
        .filter(|_| design.has_pipe_models())
        .and_then(|it| super::Dataflow::of(it, None).ok());
    let mut dataflow = analysed.unwrap_or_default();
    review(design, &mut dataflow);
    let mut sizes = PipeSizes { faults: std::mem::take(&mut dataflow.findings), ..PipeSizes::default() };
    sizes.faults.retain(|finding| finding.level == Level::Error);
    for channel in &dataflow.channels {
        let depth = sizes.depths.entry(channel.variable().into()).or_default();
        *depth = channel.min_depth.max(*depth);
    }
    sizes
}

/// Holds the dataflow of a [`Design::runnable`] design against what its `sdf` pipes promise.
pub(in crate::analyze) fn review(original: &Design, dataflow: &mut Dataflow) {
    let mut fault = None;
    for channel in &mut dataflow.channels {
        let name = channel.variable().to_owned();
        if is_sdf(original, &name) {
            channel.declared_depth = None;
            let is_sound = channel.basis == Basis::Fixed && dataflow.consistent == Some(true);
            let why = match (&dataflow.varies, channel.basis) {
                _ if is_sound || dataflow.deadlocks => continue,
                (_, Basis::Open) => {
                    (channel.place.clone(), "it needs a kernel that writes it and one that reads it".into())
                }
                (Some((place, cause)), _) => (
                    place.clone(),
                    format!("its rates must be fixed, but the channel calls in line {} {cause}", place.line),
                ),
                _ => (channel.place.clone(), "its rates must balance, and they are inconsistent".into()),
            };
            fault.get_or_insert(Finding::new(
                RULE,
                Level::Error,
                why.0,
                format!("`{name}` is an `sdf` pipe, so {}", why.1),
            ));
        }
    }
    dataflow.findings.extend(fault);
}
