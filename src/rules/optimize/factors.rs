use crate::dialect::{Hint, Split, SplitKind, Target, Unroll};
use crate::finding::Fidelity::{Exact, Manual};
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule};
use crate::sema::AnnotationId;
use crate::source::Span;

pub(super) const RULE: Rule = Rule {
    name: "factors",
    explanation: "\
Sets the unroll and partition factors of one variant in a sweep.

A factor takes the place of the hints that the loop or array had. A partition is cyclic, in the last dimension.
On Intel that is as many banks, each one element wide.

```c
// with --partition line=4
float line[1024] __attribute__((xcl_array_partition(cyclic, 4, 1)));
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let (design, tuning) = (rw.design, &rw.options.tuning);
    if rw.is_inactive_reading() {
        return;
    }
    for &(stmt, factor) in &tuning.unrolls {
        let unroll = if factor == 0 { Unroll::Full } else { Unroll::By((factor as i64).into()) };
        let old = design[stmt]
            .annotations
            .iter()
            .copied()
            .filter(|&id| design[id].name.contains("unroll"))
            .collect();
        set(rw, Owner::Stmt(stmt), rw.locate(design[stmt].tokens.first), old, &[Hint::Unroll(unroll)]);
    }
    for &(var, factor) in &tuning.partitions {
        let (element, extents) = design.types.dimensions(design[var].ty);
        let hints = match (factor as i64, rw.target()) {
            (0, _) => vec![Hint::Partition(Split::registers())],
            (banks, Target::Intel) => {
                vec![Hint::Banks(banks.into()), Hint::BankWidth((design.types.size(element) as i64).into())]
            }
            (1, _) => Vec::new(),
            (pieces, _) => vec![Hint::Partition(Split {
                kind: SplitKind::Cyclic(pieces.into()),
                dimension: (extents.len() as i64).into(),
            })],
        };
        let divides = |hint: &Hint| {
            matches!(
                hint,
                Hint::Partition(_)
                    | Hint::Reshape(_)
                    | Hint::Banks(_)
                    | Hint::BankWidth(_)
                    | Hint::BankBits(_)
            )
        };
        let old = design
            .hints(&design[var].annotations)
            .filter(|(_, hint)| divides(hint))
            .map(|(id, _)| id)
            .collect();
        set(rw, Owner::Var(var), rw.locate(design[var].name_token), old, &hints);
    }
}

/// Puts `hints` in the place of the first of the `old` ones, and removes the others.
fn set(rw: &mut Rewriter, owner: Owner, at: Span, old: Vec<AnnotationId>, hints: &[Hint]) {
    let (mut new, report) = (rw.spell(hints), Report::new(at, Exact, "the factor of this variant was set"));
    for id in old {
        rw.replace_annotation(id, std::mem::take(&mut new), Keep::Nothing, report.clone());
    }
    if !new.is_empty() && !rw.annotate(owner, new, None, report) {
        rw.report(Report::new(at, Manual, "macros leave no place for this factor"));
    }
}
