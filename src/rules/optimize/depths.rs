use std::collections::BTreeMap;

use super::rates;
use crate::dialect::pipe_models;
use crate::dialect::{Hint, Target};
use crate::finding::Fidelity::{Approximate, Manual};
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule};

pub(super) const RULE: Rule = Rule {
    name: "size-channels",
    explanation: "\
Gives each channel or pipe the least depth with which the kernels do not deadlock.

`hlsport optimize --size-channels` applies this rule. A guard stops a build with macros that change the rates.
Where rates had to be measured, a channel is only ever made deeper. An array of channels gets the largest depth of its elements,
and a pipe's depth is rounded up to one that Xilinx takes.

```c
// before
channel int taps __attribute__((depth(512)));

// after
channel int taps __attribute__((depth(3)));
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    // Several variables may share one attribute.
    let mut wanted = BTreeMap::new();
    for &(var, depth) in rw
        .options
        .tuning
        .depths
        .iter()
        .filter(|&&(var, _)| !rw.is_inactive_reading() && !pipe_models::is_extended(design, var))
    {
        let annotation = design
            .hints(&design[var].annotations)
            .find(|(_, hint)| matches!(hint, Hint::Depth(_)))
            .map(|(id, _)| id);
        let site = annotation.and_then(|id| rw.annotation_site(id)).ok_or(var);
        let (most, sharers): &mut (u64, Vec<_>) = wanted.entry(site).or_default();
        *most = depth.max(*most);
        sharers.push((var, annotation));
    }
    let mut is_any_shallower = false;
    for (least, sharers) in wanted.into_values() {
        let depth = if rw.target() == Target::Intel { least } else { Target::pipe_depth(least) };
        for (var, annotation) in sharers {
            let (at, name) = (rw.locate(design[var].name_token), &design[var].name);
            let old = design.declared_depth(var).and_then(|depth| depth.value).unwrap_or(0).max(1) as u64;
            let hints = rw.spell(&[Hint::Depth((depth as i64).into())]);
            let report =
                Report::new(at, Approximate, format!("`{name}` now has depth {depth}, where it had {old}"));
            is_any_shallower |= depth < old;
            match annotation {
                _ if old == depth => {}
                _ if rw.target() != Target::Intel && !Target::PIPE_DEPTHS.contains(&depth) => {
                    rw.report(Report::new(
                        at,
                        Manual,
                        format!("`{name}` needs depth {least}, which is more than a pipe can have"),
                    ));
                }
                Some(id) => rw.replace_annotation(id, hints, Keep::Nothing, report),
                None if rw.annotate(Owner::Var(var), hints, None, report) => {}
                None => rw.report(Report::new(
                    at,
                    Manual,
                    format!("`{name}` needs depth {depth}, but macros leave no place to say so"),
                )),
            }
        }
    }
    // A channel that has become deeper deadlocks no sooner than it did.
    if is_any_shallower {
        rates::guard(rw, "the depths of the channels");
    }
}
