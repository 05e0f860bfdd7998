//! Short shift registers become registers.

use crate::dialect::{Design, Dialect, Hint};
use crate::facts::ShiftRegister;
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter, Rule, ShiftStyle};
use crate::sema::VarId;
use crate::source::Edit;

pub(super) const RULE: Rule = Rule {
    name: "shift-register",
    explanation: "\
Partitions a short shift register completely.

Intel's compiler sees that an array is shifted by an unrolled loop, and builds it from registers. Xilinx's
keeps the array in a memory with two ports unless told otherwise, and then needs a cycle for each element
that it moves. The partition goes on that declarator alone, and becomes `register` on the way back.
An array above `--partition-limit` is left to the `line-buffer` rule.

Intel:

```c
float sum, taps[8];
```

Xilinx:

```c
float sum, taps[8] __attribute__((xcl_array_partition(complete, 0)));
```
",
    apply,
};

fn apply(rewriter: &mut Rewriter) {
    for register in rewriter.design.facts().shift_registers() {
        port(rewriter, register);
    }
}

/// Whether the user has said how the array is to be stored.
pub(super) fn is_placed(design: &Design, array: VarId) -> bool {
    use Hint::{BankBits, BankWidth, Banks, Memory, Partition};
    let mut hints = design.hints(&design[array].annotations);
    hints.any(|(_, hint)| matches!(hint, Partition(_) | Memory(_) | Banks(_) | BankWidth(_) | BankBits(_)))
}

/// Whether the array has one of Xilinx's attributes already.
pub(super) fn is_ported(design: &Design, array: VarId) -> bool {
    design[array].annotations.iter().any(|&annotation| design.vendor_of(annotation) == Some(Dialect::Xilinx))
}

fn port(rewriter: &mut Rewriter, register: &ShiftRegister) {
    let (design, options) = (rewriter.design, rewriter.options);
    let var = &design[register.array];
    let (name, at) = (&var.name, rewriter.locate(var.declarator));
    if is_placed(design, register.array) || is_ported(design, register.array) || !register.is_unrolled() {
        return;
    }
    let left = |why: &str| {
        let message = format!("`{name}` is a shift register, but stays a memory on Xilinx: {why}");
        Report::new(at, Fidelity::Dropped, message).warning()
    };
    let Some(elements) = register.elements else {
        let help = "define the macros in its extents with -D";
        return rewriter.report(left("its length is not known").help(help));
    };
    let limit = options.partition_limit;
    if elements > limit && options.shift_register != ShiftStyle::Partition {
        return;
    }
    if register.is_member {
        let help = "to keep it in registers, move the array out of the struct";
        let message = format!("a member of `{name}` is shifted, but Xilinx partitions only whole variables");
        return rewriter.report(Report::new(at, Fidelity::Dropped, message).help(help));
    }
    let Some(end) = design.unit.spelled(var.declarator).or_else(|| design.unit.spelled(var.declarator.last))
    else {
        return rewriter.report(left("a macro puts its declaration together"));
    };
    let message =
        format!("`{name}` is a shift register of {elements} elements, so it is partitioned completely");
    let mut report = Report::new(at, Fidelity::Exact, message);
    if elements > limit {
        report = report.warning().help(format!("Xilinx may refuse more than {limit} pieces"));
    }
    rewriter.change(report, vec![Edit::insert_after(end, " __attribute__((register))")]);
}
