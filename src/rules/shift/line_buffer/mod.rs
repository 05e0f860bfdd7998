//! Long shift registers become line buffers. docs/line-buffers.md shows one.
//!
//! The array stays a shift register, with the long gaps between its taps cut out. Its loops get shorter
//! bounds, and a macro finds each tap in what is left. After every shift, the word that has just crossed
//! a cut changes places with the oldest word of a circular buffer, which makes up for the time that it
//! would have spent in the gap. So the ends, stale lanes and conditions need no thought: they are
//! still the user's own code.
//!
//! `family` finds the accesses, `nest` the loops that shift and fill, and `positions` what each index reaches,
//! in terms of the user's macros. `plan` has `gaps` lay the array out and `schedule` place the exchange.
//! `code` and `edits` write it all down, `conditions` and `guards` say for which builds it holds, and
//! `restore` takes it out again.

mod assignment;
mod code;
mod conditions;
mod edits;
mod family;
mod gaps;
mod guards;
mod naming;
mod nest;
mod plan;
mod positions;
mod restore;
mod schedule;
mod statements;

use rustc_hash::FxHashSet;

use super::partition::{is_placed, is_ported};
use crate::dialect::{Amount, Dependence, Design, Dialect, Hint, Target};
use crate::edit::{Assumption, Code, layout, portable_text};
use crate::facts::ShiftRegister;
use crate::finding::Fidelity;
use crate::preprocess::{TokenId, Tokens};
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule, ShiftStyle};
use crate::sema::{StmtId, VarId};
use code::{GUARD_SUBJECT, VERB, Writer};
use edits::Changes;
use family::Family;
use naming::Naming;
pub use naming::is_delay_line_of;
use nest::Rows;
use plan::{LineBuffer, Role};
use positions::Position;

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

struct Conversion<'a> {
    buffer: LineBuffer,
    naming: Naming,
    changes: Changes<'a>,
    assumptions: Vec<(TokenId, Assumption)>,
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
    let mut registers = Vec::from_iter(design.facts().shift_registers());
    registers.retain(|it| may_gain(it) && rewriter.counts(rewriter.locate(design[it.array].declarator)));
    // Below the limit, a hint on the array has the last word.
    registers.retain(|it| !is_ported(design, it.array) && (is_long(it) || !is_placed(design, it.array)));
    // Arrays may share a loop, so all that are converted must be known before any is.
    registers.retain(|it| !rewriter.is_switched_off(rewriter.locate(design[it.array].declarator)));
    let (mut conversions, mut taken) = (Vec::<Conversion>::new(), FxHashSet::default());
    for register in &registers {
        if conversions.iter().any(|it| it.buffer.family.contains(register.array)) {
            continue;
        }
        match convert(rewriter, register, &mut taken) {
            Ok(it)
                if options.shift_register == ShiftStyle::Auto
                    && !is_long(register)
                    && it.buffer.untapped_bits < RAM_BITS => {}
            Ok(conversion) => conversions.push(conversion),
            Err(obstacle) if is_long(register) => leave(rewriter, register, obstacle),
            Err(_) => {}
        }
    }
    let leaving: Vec<_> = conversions.iter().flat_map(|it| it.changes.leaving.iter().copied()).collect();
    let anchors: Vec<_> = conversions.iter().flat_map(|it| it.changes.anchors.iter().copied()).collect();
    let emptied = statements::emptied(design, &leaving, &anchors);
    for Conversion { buffer, naming, changes: Changes { mut editor, leaving, .. }, assumptions } in
        conversions
    {
        let is_own = |&&outer: &&StmtId| {
            leaving.iter().any(|&stmt| design[outer].tokens.contains(design[stmt].tokens))
        };
        let removals =
            emptied.iter().filter(is_own).flat_map(|&stmt| crate::edit::statements::remove(design, stmt));
        removals.for_each(|edit| editor.add(edit));
        let mut reports = buffer.family.arrays.iter().map(|&array| describe(design, &buffer, array));
        if rewriter.commit(reports.next().expect("a family has an array"), editor) {
            reports.for_each(|report| rewriter.report(report));
            adjust_hints(rewriter, &buffer, &naming);
            let declared = design.unit.use_site(design[buffer.family.arrays[0]].name_token);
            for (token, assumption) in assumptions {
                let at = Some(design.unit.use_site(token)).filter(|&at| rewriter.counts(at));
                rewriter.guard(at.unwrap_or(declared), GUARD_SUBJECT, &[assumption]);
            }
        }
    }
}

fn convert<'a>(
    rewriter: &mut Rewriter<'a>,
    register: &ShiftRegister,
    taken: &mut FxHashSet<String>,
) -> Result<Conversion<'a>, Obstacle> {
    let design = rewriter.design;
    if register.is_member {
        return Err(Obstacle::new("it is a member of a struct"));
    }
    let family = Family::of(design, register.array)?;
    for &array in &family.arrays {
        let mut hints = design.hints(&design[array].annotations);
        if is_placed(design, array) && !hints.any(|(_, hint)| matches!(hint, Hint::Partition(_))) {
            return Err(Obstacle::at(design[array].declarator, "its attributes ask for a memory"));
        }
    }
    let extents = design.types.dimensions(design[register.array].ty).1;
    let shift =
        register.shifts.iter().max_by_key(|shift| extents.get(shift.dimension)).expect("it is shifted");
    let buffer = plan::plan(design, family, shift.dimension, rewriter.options.partition_limit)?;
    let naming = Naming::new(rewriter, &buffer.family, taken);
    // The type as it is written, unless that says where the array lives.
    let tokens = design[design[register.array].declaration].type_tokens;
    let is_plain = |text: &String| {
        let is_qualifier = |word: &str| matches!(word.trim_matches('_'), "local" | "private");
        text.chars().all(|it| it.is_alphanumeric() || "_ ".contains(it)) && !text.split(' ').any(is_qualifier)
    };
    let written = tokens.map(|tokens| portable_text(&design.unit, tokens)).filter(is_plain);
    let fixed_type = tokens.filter(|_| written.is_none()).map(Assumption::Expansion);
    let ty = written.unwrap_or_else(|| design.types.name(buffer.element));
    let mut changes = Changes::of(design, &Writer { design, buffer: &buffer, naming: &naming, ty: &ty })?;

    let (text, sources) = (rewriter.text(), guards::sources(design, &buffer));
    let changed: Vec<_> = changes.editor.edits().into_iter().map(|planned| planned.edit.span).collect();
    // What only some readings compile cannot change the code that they all share.
    if !changed.iter().all(|&span| rewriter.counts(span)) {
        return Err(Obstacle::new("it is declared in an inactive branch and used outside it"));
    }
    for branch in guards::blocked_branches(design, &text, &buffer, &sources, &changed) {
        let why = format!(
            "hlsport: {VERB} {} was made without this branch: port the Intel kernel again with it",
            naming.prefix
        );
        changes.editor.add(layout::lines_after(
            &design.unit,
            branch.directive,
            Code::directive("error", format_args!("{why:?}")),
        ));
    }
    changes.editor.assume_all(buffer.conditions.assumptions().into_iter().chain(fixed_type));
    let assumptions = guards::assumptions(design, &text, &buffer, &sources);
    Ok(Conversion { buffer, naming, changes, assumptions })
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

fn describe(design: &Design, buffer: &LineBuffer, array: VarId) -> Report {
    let (layout, rows) = (&buffer.layout, buffer.rows().now());
    let words: i64 = layout.lines().map(|(_, gap)| layout.axis.depth(gap)).sum();
    let (lines, stored) = (layout.lines().count(), words * layout.axis.stride.now() * rows);
    let moved = buffer.shifts.iter().map(|shift| {
        let counts = shift.nest.rows.iter().zip(buffer.other_extents()).map(|(rows, extent)| match rows {
            Rows::All => extent.now(),
            Rows::Between(interval) => interval.length().now(),
            Rows::One(..) => 1,
        });
        counts.product::<i64>() * shift.nest.targets.length().now()
    });
    let message = format!(
        "`{}`, a shift register of {} elements, becomes a line buffer: {} registers, and {stored} elements in {lines} \
         delay line{}. For a shift, memory ports bound the initiation interval at 1; with the loop as written, at {}",
        design[array].name,
        layout.axis.length.now() * rows,
        layout.kept() * rows,
        if lines == 1 { "" } else { "s" },
        moved.max().unwrap_or(0),
    );
    let report = Report::new(design.unit.locate(design[array].declarator), Fidelity::Approximate, message);
    let at_run_time =
        buffer.family.accesses.iter().zip(&buffer.roles).filter(|(_, role)| matches!(role, Role::RunTime(_)));
    let is_repeated = |stmt| buffer.shifts.iter().any(|shift| shift.repeats_in(design, stmt));
    match at_run_time.map(|(access, _)| is_repeated(access.stmt)).max() {
        Some(true) => report.warning().help(
            "the loop also indexes it at run time, so the delay lines are plain circular buffers: \
             each such access takes a port, and no dependence hint would be true",
        ),
        Some(false) => report.help("the loops that load or read all of it now take a cycle for each element"),
        None => report,
    }
}

/// Tells the compiler how far apart the accesses to each delay line are, and keeps the user's hints true.
fn adjust_hints(rewriter: &mut Rewriter, buffer: &LineBuffer, naming: &Naming) {
    let design = rewriter.design;
    for claim in &buffer.claims {
        let is_off =
            design.hints(&design[claim.repeater].annotations).any(|(_, hint)| hint == Hint::NoPipeline);
        if !is_off {
            let hint = Hint::Dependence(Dependence {
                variable: Some(naming.of_line(design, claim.array, claim.line)),
                distance: Some(Amount { value: None, text: claim.distance.to_string() }),
                ..Dependence::default()
            });
            rewriter.annotate(
                Owner::Stmt(claim.repeater),
                Vec::from_iter(hint.write(Dialect::Intel)),
                None,
                None,
            );
        }
    }
    for role in &buffer.roles {
        let Role::RunTime(loops) = role else { continue };
        let hints = loops.iter().flat_map(|&stmt| design.hints(&design[stmt].annotations));
        for (annotation, _) in hints.filter(|(_, hint)| matches!(hint, Hint::Unroll(_))) {
            rewriter.replace_annotation(annotation, Vec::new(), Keep::Original, None);
        }
    }
    for stmt in
        buffer.shifts.iter().flat_map(|shift| schedule::loops_around(design, shift.anchor, shift.nest.array))
    {
        for (annotation, hint) in design.hints(&design[stmt].annotations) {
            let Hint::Dependence(claim @ Dependence { variable: None, .. }) = hint else {
                continue;
            };
            let named = |var: VarId| {
                let claim = Dependence { variable: Some(design[var].name.clone()), ..claim.clone() };
                Hint::Dependence(claim).write(Dialect::Intel)
            };
            let message =
                "this claim is made array by array, since it would be false for the new delay lines";
            let report = Report::new(rewriter.locate(design[annotation].tokens), Fidelity::Exact, message);
            let hints = design.facts().claimed_arrays(stmt).into_iter().filter_map(named).collect();
            rewriter.replace_annotation(annotation, hints, Keep::Original, report);
        }
    }
}
