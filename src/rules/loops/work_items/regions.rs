//! Divides a kernel into regions and the statements around them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::homes::Homes;
use super::jumps::{self, Jump};
use crate::dialect::Design;
use crate::preprocess::{TokenId, Tokens};
use crate::rules::loops::{is_barrier, reaches_barrier};
use crate::sema::*;

/// Statements of one block that a work-item runs without waiting for the others.
pub struct Region {
    pub stmts: Vec<StmtId>,
    pub tokens: Tokens,
}

pub struct Regions {
    pub body: StmtId,
    /// Whether the work-items have anything in common: a barrier or a `__local` variable.
    pub is_split: bool,
    /// The barriers, and the statements around them or around a `__local` variable. Also the jumps that all take.
    pub shared: FxHashSet<StmtId>,
    /// Declarations that start a region, since the code before them uses an outer variable of their name.
    hiding: FxHashSet<StmtId>,
    /// In source order.
    pub all: Vec<Region>,
    /// The statement that each `goto` out of its region leads to.
    pub far_gotos: FxHashMap<StmtId, StmtId>,
}

/// What cannot be split, and why.
pub type Refusal = (Tokens, &'static str);

impl Regions {
    pub fn of(design: &Design, body: StmtId) -> Result<Regions, Refusal> {
        let mut shared = FxHashSet::default();
        for expr in design.exprs_in(body) {
            let stmt = || design.stmt_of(expr).expect("it is in the body");
            match design[expr].kind {
                ExprKind::Call { function, .. } if reaches_barrier(design, function) => {
                    return Err((
                        design[expr].tokens,
                        "this call reaches a barrier, and could not be written out in place: make it a statement of its own",
                    ));
                }
                _ if !is_barrier(design, expr) => {}
                _ if matches!(design[stmt()].kind, StmtKind::Expr(whole) if whole == expr) => {
                    shared.extend(design.ancestors(stmt()).chain([stmt()]));
                }
                _ => return Err((design[expr].tokens, "a barrier must be a statement of its own")),
            }
        }
        for stmt in design.stmts_in(body) {
            match design[stmt].kind {
                StmtKind::Declaration(id)
                    if design[id].vars.iter().any(|&var| design[var].space == Space::Local) =>
                {
                    shared.extend(design.ancestors(stmt));
                }
                StmtKind::Switch { .. } if shared.contains(&stmt) => {
                    return Err((
                        design[stmt].tokens.first.into(),
                        "a `switch` cannot be split at a barrier: write it with `if`",
                    ));
                }
                _ => {}
            }
        }
        let is_split = !shared.is_empty();
        shared.insert(body);
        let hiding = if is_split { hiding_declarations(design, body, &shared) } else { FxHashSet::default() };
        let mut regions =
            Regions { body, is_split, shared, hiding, all: Vec::new(), far_gotos: FxHashMap::default() };
        // A target starts a region, which may put another `goto` out of reach of its own.
        loop {
            regions.divide(design);
            let before = regions.far_gotos.len();
            regions.find_far_gotos(design)?;
            if regions.far_gotos.len() == before {
                regions.share_uniform_jumps(design);
                return Ok(regions);
            }
        }
    }

    /// Where the whole group takes each `break` and `continue` together, no work-item has to wait for another.
    fn share_uniform_jumps(&mut self, design: &Design) {
        let mut waits = jumps::find(design, self);
        waits.retain(|jump| jump.skips.is_some());
        if waits.is_empty() {
            return;
        }
        let Homes { uniform_jumps, divergent, .. } = Homes::of(design, self);
        let is_uniform = |jump: &Jump| design.ancestors(jump.stmt).any(|it| uniform_jumps.contains(&it));
        if divergent.is_empty() && waits.iter().all(is_uniform) {
            self.shared.extend(uniform_jumps.iter().flat_map(|&test| design.stmts_in(test)));
            self.divide(design);
        }
    }

    fn is_target(&self, stmt: StmtId) -> bool {
        self.far_gotos.values().any(|&target| target == stmt)
    }

    fn divide(&mut self, design: &Design) {
        let mut all = Vec::new();
        for &block in &self.shared {
            let StmtKind::Block(children) = &design[block].kind else { continue };
            let runs = children.chunk_by(|a, b| {
                !self.shared.contains(a)
                    && !self.shared.contains(b)
                    && !self.is_target(*b)
                    && !self.hiding.contains(b)
            });
            all.extend(runs.filter(|run| !self.shared.contains(&run[0])).map(|run| Region {
                stmts: run.to_vec(),
                tokens: Tokens::new(design[run[0]].lead, design[run[run.len() - 1]].tokens.last),
            }));
        }
        all.sort_by_key(|region| region.tokens);
        self.all = all;
    }

    fn find_far_gotos(&mut self, design: &Design) -> Result<(), Refusal> {
        for goto in design.stmts_in(self.body) {
            let StmtKind::Goto(name) = &design[goto].kind else { continue };
            let has_label = |stmt: &StmtId| {
                design[*stmt]
                    .labels
                    .iter()
                    .any(|label| matches!(&label.kind, LabelKind::Named(own) if own == name))
            };
            let Some(target) = design.stmts_in(self.body).find(has_label) else { continue };
            let (from, to) = (design[goto].tokens.first, design[target].lead);
            if self.at(from) == self.at(to) && !self.is_target(target) {
                continue;
            }
            let leaves = design[target]
                .parent
                .is_some_and(|block| self.shared.contains(&block) && design[block].tokens.contains(from));
            if to < from || !leaves {
                return Err((
                    design[goto].tokens,
                    "a `goto` past a barrier must lead forwards, and into no block: write it as a loop or an `if`",
                ));
            }
            self.far_gotos.insert(goto, target);
        }
        Ok(())
    }

    /// The position in `all` of the region that holds `token`.
    pub fn at(&self, token: TokenId) -> Option<usize> {
        let index = self.all.partition_point(|region| region.tokens.last < token);
        self.all.get(index).filter(|region| region.tokens.contains(token)).map(|_| index)
    }
}

fn hiding_declarations(design: &Design, body: StmtId, shared: &FxHashSet<StmtId>) -> FxHashSet<StmtId> {
    let mut visible = FxHashMap::<&str, Vec<VarId>>::default();
    design.vars.iter().for_each(|(id, var)| visible.entry(&var.name).or_default().push(id));
    let hides = |stmt: &StmtId| {
        let (StmtKind::Declaration(id), Some(block)) =
            (&design[*stmt].kind, design[*stmt].parent.filter(|block| shared.contains(block)))
        else {
            return false;
        };
        let earlier = Tokens::new(design[block].tokens.first, design[*stmt].lead);
        let namesakes = design[*id].vars.iter().flat_map(|&var| &visible[design[var].name.as_str()]);
        let outer = namesakes.filter(|&&other| design[other].name_token < earlier.first);
        outer.flat_map(|&other| design.facts().uses(other)).any(|&used| earlier.contains(design[used].tokens))
    };
    design.stmts_in(body).filter(hides).collect()
}
