use crate::dialect::Design;
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::FunctionId;

pub const RULE: Rule = Rule {
    name: "pointer-overlap",
    explanation: "\
States that Vitis takes a kernel's pointers never to overlap.

Intel keeps the order of the accesses through two pointers unless they are `restrict`. Vitis does not, so a
host must not pass one buffer for two pointers if the kernel writes through either. Where a launch file or a
`--host` source does, the finding is `manual`.

```c
kernel void scan(global const int *in, global int *out, int n)
```",
    apply: |rw| {
        for (kernel, function) in rw.design.kernels().filter(|_| !rw.goes_to_intel()).collect::<Vec<_>>() {
            if let Some(&(first, second)) = ordered_pairs(rw.design, kernel).first() {
                state(rw, kernel, [first, second].map(|at| &rw.design[function.parameters[at]].name[..]));
            }
        }
    },
};

fn state(rw: &mut Rewriter, kernel: FunctionId, [first, second]: [&str; 2]) {
    let message = format!(
        "Vitis takes the pointers of `{}`, such as `{first}` and `{second}`, never to overlap",
        rw.design[kernel].name
    );
    let report = Report::new(rw.locate(rw.design[kernel].name_token), Fidelity::Exact, message);
    rw.report(
        Report { fidelity: None, ..report }.help("pass each a buffer of its own, and say so with `restrict`"),
    );
}

/// The positions of each two parameters whose accesses must keep their order if both get one buffer.
pub fn ordered_pairs(design: &Design, kernel: FunctionId) -> Vec<(usize, usize)> {
    let (facts, function) = (design.facts(), &design[kernel]);
    let is_buffer = |&(_, var): &(usize, _)| {
        let var = &design.vars[var];
        design.types.is_buffer(var.ty) && !var.is_restrict
    };
    let buffers: Vec<_> = function.parameters.iter().copied().enumerate().filter(is_buffer).collect();
    let Some(effects) = function.body.filter(|_| buffers.len() > 1).map(|body| facts.effects(body)) else {
        return Vec::new();
    };
    let is_written = |var| effects.is_opaque || effects.writes.contains(&var);
    let is_used = |var| is_written(var) || effects.reads.contains(&var);
    let pairs = buffers
        .iter()
        .enumerate()
        .flat_map(|(at, first)| buffers[at + 1..].iter().map(move |second| (first, second)));
    let clash = |a, b| is_written(a) && is_used(b);
    pairs
        .filter(|&(&(_, a), &(_, b))| clash(a, b) || clash(b, a))
        .map(|(first, second)| (first.0, second.0))
        .collect()
}
