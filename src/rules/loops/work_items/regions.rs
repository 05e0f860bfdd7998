//! Divides a kernel into regions and the statements around them.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::homes::{Home, Homes};
use super::jumps::{self, Jump};
use crate::dialect::Design;
use crate::preprocess::{TokenId, Tokens};
use crate::rules::loops::reaches_barrier;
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
    /// Declarations that start a region, since the code before them gives their name an outer meaning.
    hiding: FxHashSet<StmtId>,
    /// The variables that change alike in all work-items. The statements that change them are shared.
    pub uniform: BTreeSet<VarId>,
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
                _ if !design.is_barrier(expr) => {}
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
        let (uniform, all, far_gotos) = Default::default();
        let mut regions = Regions { body, is_split, shared, hiding, uniform, all, far_gotos };
        // A target starts a region, which may put another `goto` out of reach of its own.
        loop {
            regions.divide(design);
            let before = regions.far_gotos.len();
            regions.find_far_gotos(design)?;
            if regions.far_gotos.len() == before {
                regions.share_uniform_variables(design);
                regions.share_uniform_jumps(design);
                return Ok(regions);
            }
        }
    }

    /// Starts from the hope that each variable which the group could change is uniform, and gives up those that
    /// rest on one that is not.
    fn share_uniform_variables(&mut self, design: &Design) {
        let facts = design.facts();
        let setters = |var: VarId| facts.assignments(var).iter().filter_map(|&it| design.stmt_of(it));
        let can_share = |stmt: StmtId| match design[stmt].kind {
            StmtKind::Loop(_) => self.shared.contains(&stmt),
            StmtKind::Expr(_) => {
                design[stmt].labels.is_empty()
                    && design[stmt].parent.is_some_and(|it| self.shared.contains(&it))
            }
            _ => false,
        };
        let is_candidate = |&var: &VarId| {
            design.types.scalar(design[var].ty).is_some()
                && facts.is_assigned(var)
                && !(facts.is_addressed(var) || design[var].is_volatile)
                && setters(var).all(can_share)
        };
        let kept = self.is_split.then(|| Homes::of(design, self).of).into_iter().flatten();
        self.uniform =
            kept.filter(|&(_, home)| home == Home::PerItem).map(|it| it.0).filter(is_candidate).collect();
        let (waits, end) = (self.waits(design), design[self.body].tokens.last.previous());
        // A work-item that goes on after a wait must not see what the group has changed meanwhile.
        let none_resumes = waits.iter().all(|jump| jump.skips.is_some_and(|skipped| skipped.last == end));
        while !self.uniform.is_empty() {
            let homes = Homes::of(design, self);
            if !(homes.divergent.is_empty() && (none_resumes || homes.has_only_uniform(design, &waits))) {
                self.uniform.clear();
            } else if homes.not_uniform.is_empty() {
                let in_blocks = self.uniform.iter().flat_map(|&var| setters(var));
                self.shared.extend(in_blocks.filter(|&it| design.is_in_block(it)));
                return self.divide(design);
            }
            self.uniform.retain(|var| !homes.not_uniform.contains(var));
        }
    }

    /// The jumps after which a work-item waits for the others.
    fn waits(&self, design: &Design) -> Vec<Jump> {
        jumps::find(design, self).into_iter().filter(|jump| jump.skips.is_some()).collect()
    }

    /// Where the whole group takes each `break` and `continue` together, no work-item has to wait for another.
    fn share_uniform_jumps(&mut self, design: &Design) {
        let waits = self.waits(design);
        let homes = (!waits.is_empty()).then(|| Homes::of(design, self));
        if let Some(homes) = homes.filter(|it| it.divergent.is_empty() && it.has_only_uniform(design, &waits))
        {
            self.shared.extend(homes.uniform_jumps.iter().flat_map(|&test| design.stmts_in(test)));
            self.divide(design);
        }
    }

    fn is_target(&self, stmt: StmtId) -> bool {
        self.far_gotos.values().any(|&target| target == stmt)
    }

    /// Whether a region must start here, whatever stands before it.
    pub fn starts_region(&self, stmt: StmtId) -> bool {
        self.is_target(stmt) || self.hiding.contains(&stmt)
    }

    pub fn divide(&mut self, design: &Design) {
        let mut all = Vec::new();
        for &block in &self.shared {
            let StmtKind::Block(children) = &design[block].kind else { continue };
            let runs = children.chunk_by(|a, b| {
                !self.shared.contains(a) && !self.shared.contains(b) && !self.starts_region(*b)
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
    let unit = &design.unit;
    let own = design.vars.iter().filter(|(_, var)| design[body].tokens.contains(var.name_token));
    let names = own.flat_map(|(id, var)| {
        let uses = design.facts().uses(id).iter().map(|&used| design[used].tokens.first);
        uses.chain([var.name_token]).map(|token| (token, var.name_token))
    });
    let declared_at: FxHashMap<_, _> = names.collect();
    let mut spelled = FxHashMap::<&str, Vec<TokenId>>::default();
    for token in design[body].tokens.iter().filter(|it| !matches!(unit.text(it.previous()), "." | "->")) {
        spelled.entry(unit.text(token)).or_default().push(token);
    }
    let hides = |stmt: &StmtId| {
        design[*stmt].parent.filter(|block| shared.contains(block)).is_some_and(|block| {
            let earlier = Tokens::new(design[block].tokens.first, design[*stmt].lead.previous());
            let namesakes = design.declared_by(*stmt).filter_map(|var| spelled.get(&design[var].name[..]));
            let mut namesakes = namesakes.flatten().filter(|&&token| earlier.contains(token));
            namesakes.any(|token| declared_at.get(token).is_none_or(|&it| it < earlier.first))
        })
    };
    design.stmts_in(body).filter(hides).collect()
}
