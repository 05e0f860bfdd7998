//! Writes the loops over work-groups and work-items around the regions of a kernel.

use super::homes::{Home, Homes};
use super::jumps::Jump;
use super::queries::{Quantity, Queries};
use super::range::Range;
use super::regions::Regions;
use crate::dialect::{Amount, Design, Dialect, Hint, Unroll};
use crate::edit::{Code, Declaration, Editor, Expr, unused_name};
use crate::preprocess::TokenId;
use crate::rules::loops::copies;
use crate::rules::loops::counting::hint_line;
use crate::sema::*;

pub struct Splitter<'e, 'a> {
    pub design: &'a Design,
    pub editor: &'e mut Editor<'a>,
    pub regions: &'e Regions,
    pub homes: &'e Homes,
    pub queries: &'e Queries<'a>,
    pub range: &'e Range<'a>,
    /// The most work-items in a group.
    pub capacity: Expr,
    /// How many work-items run side by side, by `num_simd_work_items`.
    pub lanes: Option<Amount>,
    pub jumps: Vec<Jump>,
}

impl Splitter<'_, '_> {
    pub fn kernel(mut self) {
        let (design, body) = (self.design, self.regions.body);
        self.replace_jumps();
        self.index_per_item_variables();
        let (start, indentation) =
            (self.editor.gap_after(design[body].tokens.first), self.editor.inner_indentation(design, body));
        let mask = self.jumps.iter().any(|jump| jump.skips.is_some()).then(|| self.declare_mask());
        let closing = self
            .editor
            .open(start, &indentation, |inside| self.range.each_group(Code::from(mask).then(inside)));
        self.block(body);
        let end = self.editor.gap_after(design[body].tokens.last.previous());
        self.editor.close(end, closing);
    }

    pub fn item(&self) -> Expr {
        Quantity::Item.variable(self.design)
    }

    fn named(&self, wanted: &str) -> Expr {
        Expr::name(unused_name(&self.design.unit, wanted))
    }

    /// The number of the place at which the work-item waits, or 0 while it runs.
    fn waits_at(&self) -> Expr {
        self.named("waits_at").index(self.item())
    }

    /// Whether a work-item may be waiting while the group runs the code at `token`.
    fn may_wait_at(&self, token: TokenId) -> bool {
        self.jumps.iter().any(|jump| jump.skips.is_some_and(|skipped| skipped.contains(token)))
    }

    /// Whether a shared loop must end when no work-item is left in it.
    fn may_be_deserted(&self, stmt: StmtId) -> bool {
        self.design.as_loop(stmt).is_some() && self.may_wait_at(self.design[stmt].tokens.last)
    }

    /// The variable that counts the work-items that do not wait, if a loop needs it.
    fn running(&self) -> Option<Expr> {
        self.regions.shared.iter().any(|&stmt| self.may_be_deserted(stmt)).then(|| self.named("running"))
    }

    fn declare_mask(&self) -> Code {
        let count = |name| Declaration::new("size_t", name).init(Quantity::GroupSize.variable(self.design));
        Code::comment("A work-item that has jumped past a barrier waits at a numbered place for the others.")
            .then(Declaration::new("ushort", self.named("waits_at")).array(self.capacity.clone()))
            .then(self.range.count(Quantity::Item, Quantity::GroupSize, self.waits_at().assign(0).into()))
            .then(self.running().map(count))
    }

    /// The number of the place after `token`, if a work-item waits there.
    fn place_after(&self, token: TokenId) -> Option<i64> {
        let ends_there = |jump: &Jump| jump.skips.is_some_and(|skipped| skipped.last == token);
        self.jumps.iter().position(ends_there).map(|position| position as i64 + 1)
    }

    fn end_label(&self, region: usize) -> Expr {
        self.named(&format!("next_item_{}", region + 1))
    }

    fn replace_jumps(&mut self) {
        let (design, running) = (self.design, self.running());
        for jump in &self.jumps {
            let wait = jump.skips.and_then(|skipped| self.place_after(skipped.last)).map(|place| {
                Code::from(self.waits_at().assign(place)).then(running.clone().map(Expr::decrement))
            });
            let skip = if jump.is_in_loop {
                Code::goto(self.end_label(jump.region))
            } else {
                Code::jump("continue")
            };
            self.editor.replace(
                design[jump.stmt].tokens,
                Code::from(wait).then(skip).into_statement().on_one_line(),
            );
        }
        for (&goto, &target) in &self.regions.far_gotos {
            let StmtKind::Goto(name) = &design[goto].kind else { continue };
            let is_bare = matches!(design[target].kind, StmtKind::Empty) && design[target].labels.len() == 1;
            for label in
                design[target].labels.iter().filter(|label| design.unit.text(label.tokens.first) == name)
            {
                self.editor.remove(if is_bare {
                    label.tokens.to(design[target].tokens)
                } else {
                    label.tokens
                });
            }
        }
    }

    /// Lets the work-items that wait after `token` go on.
    fn resume_after(&mut self, token: TokenId, indentation: &[u8]) {
        let is_end = token.next() == self.design[self.regions.body].tokens.last;
        if let Some(place) = self.place_after(token).filter(|_| !is_end) {
            let wake = Code::from(self.waits_at().assign(0)).then(self.running().map(Expr::increment));
            let wake = Code::when_briefly(self.waits_at().equals(place), wake);
            let at = self.editor.gap_after(token);
            self.editor.lines(at, indentation, self.range.count(Quantity::Item, Quantity::GroupSize, wake));
        }
    }

    fn block(&mut self, block: StmtId) {
        let (design, regions) = (self.design, self.regions);
        let indentation = self.editor.inner_indentation(design, block);
        for stmt in design[block].kind.children() {
            self.resume_after(design[stmt].lead.previous(), &indentation);
            match regions.at(design[stmt].lead) {
                Some(index) if regions.all[index].stmts[0] == stmt => self.region(index, &indentation),
                Some(_) => {}
                None => {
                    if design.unit.text(design[stmt].lead) == "{" {
                        let before = self.editor.gap_after(design[stmt].lead.previous());
                        self.editor.break_line(before, &indentation);
                    }
                    crate::limits::deep(|| self.shared(stmt))
                }
            }
        }
        let last = design[block].tokens.last.previous();
        self.resume_after(last, &indentation);
    }

    /// Makes a shared loop end when no work-item is left in it.
    fn end_when_deserted(&mut self, stmt: StmtId, parts: crate::sema::Loop) {
        let (design, is_running) = (self.design, self.named("running").differs(0));
        match parts.condition {
            Some(condition) => {
                let own = self.editor.expr(design, condition);
                self.editor.replace(design[condition].outer_tokens(), is_running.and(own));
            }
            None => {
                let semicolon = design[stmt].tokens.iter().find(|&token| design.unit.text(token) == ";");
                semicolon.into_iter().for_each(|token| self.editor.wrap(token, "", format!(" {is_running}")));
            }
        }
    }

    /// A statement that the group runs once.
    fn shared(&mut self, stmt: StmtId) {
        let kind = &self.design[stmt].kind;
        match kind {
            StmtKind::Block(_) => self.block(stmt),
            StmtKind::Break | StmtKind::Continue => {}
            &StmtKind::Expr(expr) if !self.design.is_barrier(expr) => {}
            StmtKind::If { .. } => kind.children().for_each(|branch| self.block(branch)),
            &StmtKind::Loop(parts) => {
                self.block(parts.body);
                if self.may_be_deserted(stmt) {
                    self.end_when_deserted(stmt, parts);
                }
            }
            _ => self.replace_by_comment(stmt, "barrier"),
        }
    }

    fn replace_by_comment(&mut self, stmt: StmtId, comment: &str) {
        let tokens = self.design[stmt].tokens;
        let span = self.editor.before(tokens.first).to(self.editor.after(tokens.last));
        self.editor.replace_span(span, format!("/* {comment} */"));
    }

    fn region(&mut self, index: usize, indentation: &[u8]) {
        let (design, region) = (self.design, &self.regions.all[index]);
        let in_place = region.stmts.iter().take_while(|&&stmt| self.homes.is_for_group(design, stmt)).count();
        let stmts = &region.stmts[in_place..];
        let Some(&first) = stmts.first() else { return };
        let start = self.editor.gap_after(design[first].lead.previous());
        let (mut before, mut has_work) = (Code::default(), false);
        let body_end = design[self.regions.body].tokens.last;
        for &stmt in stmts {
            has_work |= match design[stmt].kind {
                StmtKind::Declaration(id) => self.move_variables(stmt, &design[id].vars, index, &mut before),
                StmtKind::Expr(expr) if design.is_barrier(expr) => {
                    self.replace_by_comment(stmt, "barrier");
                    false
                }
                StmtKind::Expr(_) if self.homes.restorers.contains(&stmt) => {
                    self.replace_by_comment(stmt, "the next loop starts afresh");
                    false
                }
                StmtKind::Return(None) if !has_work && design[stmt].tokens.last.next() == body_end => {
                    self.editor.replace(design[stmt].tokens, ";");
                    false
                }
                ref kind => !matches!(kind, StmtKind::Empty),
            };
        }
        self.editor.lines(start, indentation, before);
        if !has_work {
            return;
        }
        let (hints, [ids, variables]) = (self.loop_hints(stmts), self.opening(index));
        let is_running = self.may_wait_at(region.tokens.first).then(|| !self.waits_at());
        // A `goto` may not pass a declaration in its label's own block.
        let label = self.jumps.iter().any(|jump| jump.region == index && jump.is_in_loop);
        let label = label.then(|| Code::label(self.end_label(index)));
        let closing = self.editor.open(start, indentation, |inside| {
            let inside = match label {
                Some(label) => Code::block(inside).then(label),
                None => inside,
            };
            let work = match is_running {
                Some(is_running) => Code::when(is_running, variables.then(inside)),
                None => variables.then(inside),
            };
            self.range.each_item(hints, ids.then(work))
        });
        let end = self.editor.gap_after(region.tokens.last);
        self.editor.close(end, closing);
    }

    /// What each work-item declares before the statements of a region: its IDs, and what it computes from them.
    fn opening(&mut self, index: usize) -> [Code; 2] {
        let (design, region, needed) = (self.design, &self.regions.all[index], &self.homes.needed[index]);
        let recomputed = needed.iter().copied().filter(|var| self.homes.of[var] == Home::Recomputed);
        let recomputed: Vec<_> =
            recomputed.filter(|&var| !region.tokens.contains(design[var].name_token)).collect();
        let roots = self
            .homes
            .computed_in(design, region, index)
            .chain(recomputed.iter().filter_map(|&var| design[var].init));
        let mut asked = self.queries.of_exprs(roots.flat_map(|root| design.subexprs(root)));
        let may_wait = self.may_wait_at(region.tokens.first);
        let has_element = may_wait
            || self.jumps.iter().any(|jump| jump.region == index && jump.skips.is_some())
            || needed.iter().any(|var| self.homes.of[var] == Home::PerItem);
        asked.extend(has_element.then_some(Quantity::Item));
        [
            self.range.ids(&asked),
            recomputed.into_iter().map(|var| copies::alone(design, self.editor, var)).collect(),
        ]
    }

    /// Work-items follow each other through a pipeline, as many at a time as there are lanes.
    fn loop_hints(&self, stmts: &[StmtId]) -> Code {
        let (design, facts) = (self.design, self.design.facts());
        let is_rolled = |&stmt: &StmtId| facts.holds_rolled_loop(stmt) || facts.is_rolled(stmt);
        // Intel pipelines without being asked.
        let is_asked = design.dialect == Dialect::Xilinx && !stmts.iter().any(is_rolled);
        let unroll = self.lanes.clone().map(|lanes| Hint::Unroll(Unroll::By(lanes)));
        let hints = is_asked.then_some(Hint::Pipeline(None)).into_iter().chain(unroll);
        hints.map(|hint| hint_line(design, &hint)).collect()
    }
}
