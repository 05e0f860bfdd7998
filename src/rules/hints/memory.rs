use crate::dialect::{Banking, Hint, Split, SplitKind, banks_for, partition_for_banks};
use crate::finding::Fidelity::{self, Approximate, Exact};
use crate::rules::engine::marks::Memo;
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule, Unseen};
use crate::rules::partitions;
use crate::sema::{AnnotationId, Scope, Space, VarId};
use crate::source::Span;

pub(super) const REGISTERS: Rule = Rule {
    name: "register",
    explanation: "\
Partitions completely the arrays that Intel keeps in registers.

Those are the arrays marked `register`, and the private ones that have only constant indexes once their loops
are unrolled, up to `--partition-limit` elements. Where that holds for one dimension of up to 64 lanes, as in
`line[LANES][WIDTH]`, that dimension is partitioned, since the lanes would otherwise share two ports.
Any other array that a pipeline reaches more than twice in a cycle gets the cyclic or block partition that
parts those accesses, as Intel's banks would.
Going to Intel, a private array that is partitioned completely becomes `register`.

```c
// Intel
float taps[8];

// Xilinx
float taps[8] __attribute__((xcl_array_partition(complete, 0)));
```",
    apply: registers,
};

pub(super) const BANKS: Rule = Rule {
    name: "banks",
    explanation: "\
Translates between Intel's banks and Xilinx's partitions and reshapes.

`numbanks(N)` with `bankwidth(B)` spreads N words of B bytes over the banks, which is a cyclic partition of the
last dimension. `bank_bits` is a partition of the dimension that owns those bits. An array takes one partition,
so banks that span two dimensions are approximated by the last. Going to Intel, a reshape becomes a bank width,
and a partition becomes banks where its factor and the extents allow powers of two.

```c
// Intel
local float tile[64][16] __attribute__((numbanks(4), bankwidth(4)));

// Xilinx
local float tile[64][16] __attribute__((xcl_array_partition(cyclic, 4, 2)));
```",
    apply: banks,
};

/// The arrays that may take a memory hint and have none for the target yet.
fn arrays(rw: &Rewriter) -> Vec<VarId> {
    let design = rw.design;
    let is_candidate = |id: &VarId| {
        let var = &design[*id];
        !matches!(var.scope, Scope::Parameter(_))
            && design.types.is_array(var.ty)
            && design.types.channel_element(var.ty).is_none()
            && var.annotations.iter().all(|&it| design.vendor_of(it) != Some(rw.target().dialect()))
    };
    design.vars.ids().filter(is_candidate).collect()
}

fn elements(rw: &Rewriter, var: VarId) -> u64 {
    rw.design.types.dimensions(rw.design[var].ty).1.into_iter().fold(1, u64::saturating_mul)
}

/// The hints of the source vendor on each array. Those that several arrays share are in the list of each.
fn hints_of_arrays(rw: &Rewriter) -> Vec<(VarId, Vec<(AnnotationId, Hint)>)> {
    arrays(rw).into_iter().map(|var| (var, rw.open_hints(&rw.design[var].annotations))).collect()
}

fn registers(rw: &mut Rewriter) {
    let (design, facts, unseen) = (rw.design, rw.design.facts(), Unseen::new(rw));
    let limit = rw.options.partition_limit;
    let needed = std::cell::LazyCell::new(|| partitions::needed(design, limit));
    let mut marked = rustc_hash::FxHashSet::default();
    // One place in a macro's body declares arrays that must all want the hint.
    let mut unmarked = std::collections::BTreeMap::<Span, Vec<VarId>>::new();
    for (var, hints) in hints_of_arrays(rw) {
        let partitions = hints.iter().filter(|(_, hint)| matches!(hint, Hint::Partition(_)));
        let partitions: Vec<_> = partitions.map(|&(id, _)| id).collect();
        let can_be = !rw.goes_to_intel() || design[var].space == Space::Private;
        if !partitions.is_empty() && can_be && facts.is_register(var) {
            marked.extend(
                rw.annotation_site(partitions[0]).filter(|&site| design.unit.macro_around(site).is_some()),
            );
            put(rw, var, &partitions, &[Hint::Partition(Split::registers())], Keep::Nothing, Exact);
        } else if let Some(anchor) = rw.anchor(Owner::Var(var)) {
            unmarked.entry(anchor).or_default().push(var);
        }
    }
    // A macro that marks arrays may mark scalars too, and has only one body.
    for (id, _) in design
        .annotations
        .iter()
        .filter(|(_, hint)| matches!(&*hint.name, "register" | "xcl_array_partition"))
    {
        if !rw.is_taken(id) && rw.annotation_site(id).is_some_and(|site| marked.contains(&site)) {
            rw.translate(id, Hint::Partition(Split::registers()), Keep::Nothing, Exact, "");
        }
    }
    for vars in unmarked.into_values() {
        let wants = |&var: &VarId| {
            facts.is_register_by_default(var) && elements(rw, var) <= rw.options.partition_limit
        };
        let (var, declaration) = (&design[vars[0]], design[design[vars[0]].declaration].tokens);
        let is_decided =
            |end| unseen.precedes(declaration.first, end, &["__attribute__", "__attribute", "hlsport"]);
        if design.unit.written(declaration.last).is_some_and(is_decided) {
            continue;
        }
        let (owner, at, name) = (Owner::Var(vars[0]), rw.locate(var.name_token), &var.name);
        if vars.iter().all(wants) {
            let message =
                format!("`{name}` is partitioned completely: Intel keeps it in registers by default");
            rw.annotate(
                owner,
                rw.spell(&[Hint::Partition(Split::registers())]),
                None,
                Report::new(at, Exact, message),
            );
        } else if let Some(dimension) = facts.lane_dimension(vars[0])
            && vars.iter().all(|&var| facts.lane_dimension(var) == Some(dimension))
            && design.types.dimensions(var.ty).1[dimension - 1] <= rw.options.partition_limit
            && !rw.is_generated(at)
        {
            let split =
                Hint::Partition(Split { kind: SplitKind::Complete, dimension: (dimension as i64).into() });
            let message = format!(
                "`{name}` is partitioned in dimension {dimension}: Intel gives each unrolled lane a memory"
            );
            let memo = Memo::Implied(rw.source());
            rw.annotate(owner, rw.spell(&[split]), Some(memo), Report::new(at, Approximate, message));
        } else if let [only] = vars[..]
            && var.annotations.iter().all(|&it| design.vendor_of(it).is_none())
            && let Some([split, ..]) = needed.get(&only).map(Vec::as_slice)
            && !rw.is_generated(at)
        {
            let (hint, memo) = (Hint::Partition(split.clone()), Memo::Implied(rw.source()));
            let report = Report::new(at, Approximate, partitions::reason(name));
            rw.annotate(owner, rw.spell(&[hint]), Some(memo), report);
        }
    }
}

fn banks(rw: &mut Rewriter) {
    let design = rw.design;
    for (var, hints) in hints_of_arrays(rw) {
        let divides = |hint: &Hint| {
            matches!(
                hint,
                Hint::Banks(_)
                    | Hint::BankWidth(_)
                    | Hint::BankBits(_)
                    | Hint::Partition(_)
                    | Hint::Reshape(_)
            )
        };
        if !hints.iter().any(|(_, hint)| divides(hint)) {
            continue;
        }
        let (banking, is_told_back) = if rw.goes_to_intel() {
            (banks_for(design, var), true)
        } else {
            let banking = partition_for_banks(design, var);
            let is_cyclic = banking.as_ref().is_some_and(|it| matches!(it.hints.kind, SplitKind::Cyclic(_)));
            let is_plain = matches!(&hints[..], [(_, Hint::Banks(_)), (_, Hint::BankWidth(bytes))] if bytes.is_literal());
            let banking =
                banking.map(|it| Banking { hints: vec![Hint::Partition(it.hints)], is_exact: it.is_exact });
            (banking, is_cyclic && is_plain)
        };
        let Some(Banking { hints: new, is_exact }) = banking else { continue };
        // The other hints on how it is built go into the same comment.
        let (old, others): (Vec<_>, Vec<_>) = hints.iter().partition(|(_, hint)| divides(hint));
        for &(id, _) in others {
            rw.report(rw.dropped(id, super::dropped::NO_COUNTERPART));
        }
        let keep =
            if is_exact && is_told_back && old.len() == hints.len() { Keep::Nothing } else { Keep::Original };
        let all: Vec<_> = hints.iter().map(|&(id, _)| id).collect();
        put(rw, var, &all, &new, keep, if is_exact { Exact } else { Approximate });
    }
}

/// Replaces the hints `old` of an array. Xilinx's go after the declarator, where they bind to it alone.
fn put(rw: &mut Rewriter, var: VarId, old: &[AnnotationId], new: &[Hint], keep: Keep, fidelity: Fidelity) {
    let (with, anchor) = (rw.spell(new), rw.anchor(Owner::Var(var)));
    let text = old.iter().map(|&id| rw.memo_text(id)).collect::<Vec<_>>().join(", ");
    let report = rw.became(old[0], &with, fidelity, "").map(|report| {
        let new = with.iter().map(|hint| hint.inner()).collect::<Vec<_>>().join(", ");
        Report { message: format!("`{text}` became `{new}`"), ..report }
    });
    let is_moved = old.iter().all(|&id| rw.can_move(id, anchor))
        && (!rw.goes_to_intel() || rw.design[rw.design[var].declaration].vars.len() > 1);
    if is_moved {
        let source = rw.source();
        rw.annotate(
            Owner::Var(var),
            with,
            (keep == Keep::Original).then_some(Memo::Instead(source, &text)),
            report,
        );
    } else {
        rw.replace_annotation(old[0], with, keep, report);
    }
    for &id in old {
        rw.replace_annotation(id, vec![], if is_moved { Keep::Nothing } else { keep }, None);
    }
}
