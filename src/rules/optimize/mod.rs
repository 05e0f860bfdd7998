//! Rules that tune a kernel within its dialect, and those that take it to plain OpenCL C.

mod depths;
mod factors;
mod loads;
mod pipelined;
pub mod pipes;
mod portable;
mod reuse;

pub use portable::portable;

use super::engine::{self, Options, Pass, Reads, Rewritten, Rule};
use crate::dialect::{Design, Dialect, Target};
use crate::preprocess::{Tokens, Unit};
use crate::sema::{StmtId, VarId};
use crate::source::{Diagnostic, Span};

/// Those that no port runs.
pub const RULES: &[&Rule] = &[&reuse::RULE, &pipelined::RULE, &depths::RULE, &factors::RULE, &portable::RULE];

/// What to change. Handles are those of the design that is tuned.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    pub reuse_loads: bool,
    pub pipelined_loads: bool,
    /// Whether `sdf` and `bsp` pipes become channels, in Intel's dialect.
    pub lowers_pipes: bool,
    pub depths: Vec<(VarId, u64)>,
    /// 0 unrolls a loop fully, and partitions an array completely.
    pub unrolls: Vec<(StmtId, u64)>,
    pub partitions: Vec<(VarId, u64)>,
}

fn pass(rules: &'static [&'static Rule]) -> Pass {
    Pass { reads: Reads::Source, rules }
}

/// The target that keeps a design in its own dialect.
pub fn own_target(design: &Design) -> Target {
    if design.dialect == Dialect::Intel { Target::Intel } else { Target::Vitis }
}

pub fn tune(design: &Design, tuning: &Tuning) -> Result<Rewritten, Diagnostic> {
    /// Each pass reuses one more level of `a[b[i]]`.
    const LEVELS: usize = 3;
    // The handles in `tuning` hold only until the text changes.
    let mut passes = vec![pass(&[&depths::RULE, &factors::RULE])];
    passes.extend((design.dialect == Dialect::Intel && tuning.lowers_pipes).then_some(pipes::TO_XILINX[0]));
    passes.extend([pass(&[&reuse::RULE]); LEVELS].into_iter().filter(|_| tuning.reuse_loads));
    passes.extend(tuning.pipelined_loads.then(|| pass(&[&pipelined::RULE])));
    engine::run(design, &passes, &Options { tuning: tuning.clone(), ..Options::new(own_target(design)) })
}

/// The text of `tokens`, if it stands in plain code and not inside a macro's body or argument.
fn plain(unit: &Unit, tokens: Tokens) -> Option<Span> {
    let (first, last) = (unit.use_site(tokens.first), unit.use_site(tokens.last));
    unit.written(tokens).filter(|span| span.before() == first.before() && span.after() == last.after())
}

fn text(unit: &Unit, tokens: Tokens) -> String {
    crate::dialect::one_line(&unit.written_text(tokens))
}
