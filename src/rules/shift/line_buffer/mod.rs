//! Long shift registers become line buffers. docs/line-buffers.md shows one.
//!
//! The array stays a shift register, with the long gaps between its taps cut out. Its loops get shorter
//! bounds, and a macro finds each tap in what is left. After every shift, the word that has just crossed
//! a cut changes places with the oldest word of a circular buffer, which makes up for the time that it
//! would have spent in the gap. So the ends, stale lanes and conditions need no thought: they are
//! still the user's own code.
//!
//! `family` finds the accesses, `nest` the loops that shift and fill, and `evaluate` the positions, as
//! `formula`s over the user's macros. `plan` has `gaps` lay the array out and `schedule` place the
//! exchange. `code` and `edits` write it all down, and `restore` takes it out again.

mod assignment;
mod code;
mod edits;
mod evaluate;
mod family;
mod formula;
mod gaps;
mod names;
mod naming;
mod nest;
mod plan;
mod restore;
mod schedule;
mod statements;
mod text;

use rustc_hash::FxHashSet;

use super::partition::{is_placed, is_ported};
use super::{ShiftRegister, shift_registers};
use crate::dialect::{Design, Hint, Spelling, Target};
use crate::finding::Fidelity;
use crate::preprocess::Tokens;
use crate::rules::engine::ShiftStyle;
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule};
use crate::sema::{ExprId, ExprKind, StmtId, Type, VarId};
use code::Code;
use edits::Changes;
use family::{Family, Usage};
use naming::Naming;
pub use naming::is_delay_line_of;
use nest::Rows;
use plan::{Plan, Role};

pub const LINE_BUFFER_RULE: &str = "line-buffer";

pub(super) const RULE: Rule = Rule {
    name: LINE_BUFFER_RULE,
    explanation: "\
Turns a long shift register into registers for its taps and delay lines for the gaps between them.

Intel's compiler puts a shifted array of any length into block RAM by itself. Xilinx's refuses to partition
more than 1,024 elements, and without a partition it copies the whole array in every iteration. A delay line
is a circular buffer that is read once and written once in each shift, so the loop can still start an
iteration in every cycle.

It is the default for an array above `--partition-limit`, and for one with 16 kbit or more between its taps.
`--shift-register` overrides that. The way back restores the plain shift loop.

Intel:

```c
float row[W + 1];
...
#pragma unroll
for (int i = 0; i < W; i++) row[i] = row[i + 1];
row[W] = in[n];
out[n] = row[W] - row[0];
```

Xilinx, without its macros and hints:

```c
float row[ROW_KEPT(W + 1)], row_line_1[ROW_DEPTH_1];
...
for (int i = 0; i < ROW_KEPT(W); i++) row[i] = row[i + 1];
row_oldest = row_line_1[row_head_1];
row_line_1[row_head_1] = row[0];
row[0] = row_oldest;
row_head_1 = row_head_1 + 1 < ROW_DEPTH_1 ? row_head_1 + 1 : 0;
row[ROW_TAP(W)] = in[n];
out[n] = row[ROW_TAP(W)] - row[0];
```
",
    apply,
};

/// With this much between its taps, an array is better off in RAM although it could be partitioned.
const RAM_BITS: i64 = 16 << 10;

/// Why an array cannot become a line buffer.
struct Obstacle {
    why: String,
    at: Option<Tokens>,
}

impl Obstacle {
    fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), at: None }
    }

    fn at(tokens: Tokens, why: &str) -> Self {
        Self { at: Some(tokens), ..Self::new(why) }
    }
}

struct Conversion {
    plan: Plan,
    naming: Naming,
    changes: Changes,
}

fn apply(rewriter: &mut Rewriter) {
    if rewriter.target() == Target::Intel {
        return restore::apply(rewriter);
    }
    let (design, options) = (rewriter.design, rewriter.options);
    let is_long = |register: &ShiftRegister| register.elements > Some(options.partition_limit);
    let may_gain = |register: &ShiftRegister| match options.shift_register {
        ShiftStyle::Auto => {
            (design.types.size(design[register.array].ty) >= RAM_BITS as u64 / 8 && register.is_unrolled())
                || is_long(register)
        }
        ShiftStyle::LineBuffer => register.elements.is_some(),
        ShiftStyle::Partition => false,
    };
    let mut registers = shift_registers(design);
    registers.retain(|it| may_gain(it) && rewriter.counts(rewriter.locate(design[it.array].declarator)));
    // Below the limit, a hint on the array has the last word.
    registers.retain(|it| !is_ported(design, it.array) && (is_long(it) || !is_placed(design, it.array)));
    // Arrays may share a loop, so all that are converted must be known before any is.
    registers.retain(|it| !rewriter.is_switched_off(rewriter.locate(design[it.array].declarator)));
    if registers.is_empty() {
        return;
    }
    let hardware = rewriter.hardware();
    let (usage, mut taken) = (Usage::of(design, &hardware), FxHashSet::default());
    let mut conversions: Vec<Conversion> = Vec::new();
    for register in &registers {
        if conversions.iter().any(|it| it.plan.family.contains(register.array)) {
            continue;
        }
        match convert(rewriter, &usage, register, &mut taken) {
            Ok(it)
                if options.shift_register == ShiftStyle::Auto
                    && !is_long(register)
                    && it.plan.untapped_bits < RAM_BITS => {}
            // What only some readings compile cannot change the code that they all share.
            Ok(it) if !it.changes.edits.iter().all(|edit| rewriter.counts(edit.span)) => {
                leave(
                    rewriter,
                    register,
                    Obstacle::new("it is declared in an inactive branch and used outside it"),
                );
            }
            Ok(conversion) => conversions.push(conversion),
            Err(obstacle) if is_long(register) => leave(rewriter, register, obstacle),
            Err(_) => {}
        }
    }
    let leaving: Vec<_> = conversions.iter().flat_map(|it| it.changes.leaving.iter().copied()).collect();
    let anchors: Vec<_> = conversions.iter().flat_map(|it| it.changes.anchors.iter().copied()).collect();
    let emptied = statements::emptied(design, &leaving, &anchors);
    for Conversion { plan, naming, changes: Changes { mut edits, leaving, .. } } in conversions {
        let is_own = |&&outer: &&StmtId| {
            leaving.iter().any(|&stmt| design[outer].tokens.contains(design[stmt].tokens))
        };
        edits.extend(emptied.iter().filter(is_own).flat_map(|&stmt| text::remove_statement(design, stmt)));
        let code = Code { design, plan: &plan, naming: &naming };
        let mut reports = plan.family.arrays.iter().map(|&array| describe(design, &plan, array));
        if rewriter.change(reports.next().expect("a family has an array"), edits) {
            reports.for_each(|report| rewriter.report(report));
            adjust_hints(rewriter, &code);
        }
    }
}

fn convert(
    rewriter: &Rewriter,
    usage: &Usage,
    register: &ShiftRegister,
    taken: &mut FxHashSet<String>,
) -> Result<Conversion, Obstacle> {
    let design = rewriter.design;
    if register.is_member {
        return Err(Obstacle::new("it is a member of a struct"));
    }
    let family = Family::of(usage, register.array)?;
    for &array in &family.arrays {
        let mut hints = design.hints(&design[array].annotations);
        if is_placed(design, array) && !hints.any(|(_, hint)| matches!(hint, Hint::Partition(_))) {
            return Err(Obstacle::at(design[array].declarator, "its attributes ask for a memory"));
        }
    }
    let extents = design.types.dimensions(design[register.array].ty).1;
    let shift =
        register.shifts.iter().max_by_key(|shift| extents.get(shift.dimension)).expect("it is shifted");
    let plan = plan::plan(usage, family, shift.dimension, rewriter.options.partition_limit)?;
    let naming = Naming::new(rewriter, &plan.family, taken);
    let changes = edits::changes(usage, &Code { design, plan: &plan, naming: &naming })?;
    Ok(Conversion { plan, naming, changes })
}

/// Warns that a shift register above the limit keeps its loop.
fn leave(rewriter: &mut Rewriter, register: &ShiftRegister, Obstacle { why, at }: Obstacle) {
    let var = &rewriter.design[register.array];
    let Some(elements) = register.elements.filter(|&it| it > rewriter.options.partition_limit) else {
        return;
    };
    let message = format!(
        "`{}` keeps its shift loop: its {elements} elements are too many to partition, and it cannot become a line \
         buffer. Each shift copies them through the two ports of a memory, which takes about {elements} cycles",
        var.name
    );
    let help = match at.map(|tokens| rewriter.original_place(rewriter.locate(tokens))) {
        Some(place) => format!("see {}:{}: {why}", place.path.display(), place.line),
        None => why,
    };
    rewriter.report(
        Report::new(rewriter.locate(var.declarator), Fidelity::Dropped, message).warning().help(help),
    );
}

fn describe(design: &Design, plan: &Plan, array: VarId) -> Report {
    let (layout, rows) = (&plan.layout, plan.rows().value());
    let words: i64 = layout.lines().map(|(_, gap)| layout.axis.depth(gap)).sum();
    let (lines, stored) = (layout.lines().count(), words * layout.axis.stride.value() * rows);
    let moved = plan.shifts.iter().map(|site| {
        let counts = site.nest.rows.iter().zip(plan.other_extents()).map(|(rows, extent)| match rows {
            Rows::All => extent.value(),
            Rows::Between(interval) => interval.length(),
            Rows::One(_) => 1,
        });
        counts.product::<i64>() * site.nest.targets.length()
    });
    let message = format!(
        "`{}`, a shift register of {} elements, becomes a line buffer: {} registers, and {stored} elements in {lines} \
         delay line{}. For a shift, memory ports bound the initiation interval at 1; with the loop as written, at {}",
        design[array].name,
        layout.axis.length.value() * rows,
        layout.kept() * rows,
        if lines == 1 { "" } else { "s" },
        moved.max().unwrap_or(0),
    );
    let report = Report::new(design.unit.locate(design[array].declarator), Fidelity::Approximate, message);
    let roaming =
        plan.family.accesses.iter().zip(&plan.roles).filter(|(_, role)| matches!(role, Role::Roaming(_)));
    let is_repeated = |stmt| plan.shifts.iter().any(|site| site.repeats_in(design, stmt));
    match roaming.map(|(access, _)| is_repeated(access.stmt)).max() {
        Some(true) => report.warning().help(
            "the loop also indexes it at run time, so the delay lines are plain circular buffers: \
             each such access takes a port, and no dependence hint would be true",
        ),
        Some(false) => report.help("the loops that load or read all of it now take a cycle for each element"),
        None => report,
    }
}

/// Tells the compiler how far apart the accesses to each delay line are, and keeps the user's hints true.
fn adjust_hints(rewriter: &mut Rewriter, code: &Code) {
    let (design, plan) = (code.design, code.plan);
    for claim in &plan.claims {
        let is_off =
            design.hints(&design[claim.repeater].annotations).any(|(_, hint)| hint == Hint::NoPipeline);
        if !is_off {
            let hint =
                format!("ivdep array({}) safelen({})", code.line(claim.array, claim.line), claim.distance);
            rewriter.annotate(Owner::Stmt(claim.repeater), vec![Spelling::Pragma(hint)], None, None);
        }
    }
    for role in &plan.roles {
        let Role::Roaming(loops) = role else { continue };
        let hints = loops.iter().flat_map(|&stmt| design.hints(&design[stmt].annotations));
        for (annotation, _) in hints.filter(|(_, hint)| matches!(hint, Hint::Unroll(_))) {
            rewriter.replace_annotation(annotation, Vec::new(), Keep::Original, None);
        }
    }
    for stmt in
        plan.shifts.iter().flat_map(|site| schedule::loops_around(design, site.anchor, site.nest.array))
    {
        for (annotation, hint) in design.hints(&design[stmt].annotations) {
            let Hint::Dependence(crate::dialect::Dependence { variable: None, distance, .. }) = hint else {
                continue;
            };
            let distance = distance.map_or(String::new(), |distance| format!(" safelen({distance})"));
            let named = |var: VarId| Spelling::Pragma(format!("ivdep array({}){distance}", design[var].name));
            let message =
                "this claim is made array by array, since it would be false for the new delay lines";
            let report = Report::new(rewriter.locate(design[annotation].tokens), Fidelity::Exact, message);
            let hints = written_memories(design, stmt).into_iter().map(named).collect();
            rewriter.replace_annotation(annotation, hints, Keep::Original, report);
        }
    }
}

/// The arrays and pointers from outside a loop that it may write through, shift registers aside.
fn written_memories(design: &Design, stmt: StmtId) -> Vec<VarId> {
    let written = design.exprs_in(stmt).flat_map(|expr| match &design[expr].kind {
        ExprKind::Call { arguments, .. } | ExprKind::Builtin { arguments, .. } => {
            let is_writable =
                |it: &ExprId| matches!(design.types[design[*it].ty], Type::Pointer { is_const: false, .. });
            arguments.iter().copied().filter(is_writable).collect()
        }
        other => Vec::from_iter(other.target().filter(|&place| design.as_var(place).is_none())),
    });
    let registers = shift_registers(design);
    let is_memory = |&var: &VarId| {
        matches!(design.types[design[var].ty], Type::Array { .. } | Type::Pointer { .. })
            && !design[stmt].tokens.contains(design[var].name_token)
            && !registers.iter().any(|register| register.array == var)
    };
    let mut vars: Vec<_> = written.filter_map(|place| design.root_var(place)).filter(is_memory).collect();
    vars.sort();
    vars.dedup();
    vars
}
