//! Turns a recipe on which the original fails into one on which it may not.

use super::blueprint::{Blueprint, Gene, Role};
use super::influence::Question;
use super::pattern::{Kind, Pattern};
use super::recipe::{Recipe, integer};
use crate::check::run::{Run, operands};
use crate::interp::{Comparison, Fault, FaultKind, Waiter};
use crate::ir::Site;
use crate::launch::Number;
use crate::random::Random;
use crate::sema::{BinaryOp, ExprId, ExprKind, Space};

impl Blueprint<'_> {
    /// The next run may take up to `most_steps`. None if there is nothing to try.
    pub(super) fn repair(
        &self,
        failed: &Recipe,
        run: &Run,
        most_steps: u64,
        random: &mut Random,
    ) -> Option<Recipe> {
        let (fault, mut recipe) = (run.fault.as_ref()?, failed.clone());
        let stmt = self.side.stmt_of(fault.site)?;
        let genes = |question| self.integer_genes(question);
        match fault.kind {
            FaultKind::Deadlock(ref waiters) => self.fit_counts(&mut recipe, run, waiters, random),
            FaultKind::OutOfSteps { .. } | FaultKind::OutOfMemory { .. } => {
                self.shorten(&mut recipe, run, fault, most_steps, random)?
            }
            FaultKind::BarrierDivergence { .. } => {
                self.mutate(&mut recipe, &genes(Question::Guards(stmt)), random)
            }
            FaultKind::OutOfBounds { offset, space, .. } => {
                let mut suspects = genes(Question::Value(fault.site));
                if suspects.is_empty() || random.one_in(3) {
                    suspects.extend(genes(Question::Guards(stmt)));
                }
                let member = self.members.iter().find(|member| member.kernel == fault.item.kernel)?;
                let is_small = suspects.iter().all(|&gene| recipe.size(gene) <= 2);
                match member.offset.filter(|&knob| offset < 0 && recipe.size(Gene::Knob(knob)) == 0) {
                    // A host leaves out the border of a stencil with an offset.
                    Some(knob) if space == Space::Global && random.one_in(4) => {
                        self.set(&mut recipe, knob, Number::Integer(1))
                    }
                    _ if space == Space::Global && offset > 0 && is_small && recipe.steps < most_steps => {
                        recipe.steps = (offset as u64 / 2).max(recipe.steps * 2).min(most_steps)
                    }
                    _ if suspects.is_empty() => self.mutate(&mut recipe, &self.all_genes(), random),
                    _ if offset < 0 || random.one_in(4) => self.mutate(&mut recipe, &suspects, random),
                    _ => self.reduce(&mut recipe, &suspects, random),
                }
            }
            FaultKind::DivisionByZero | FaultKind::ChannelIndex { .. } => {
                let suspects = genes(Question::Value(fault.site));
                let is_index = fault.kind != FaultKind::DivisionByZero;
                if is_index && random.one_in(2) {
                    self.reduce(&mut recipe, &suspects, random)
                } else {
                    self.mutate(&mut recipe, &suspects, random)
                }
            }
            _ => return None,
        }
        Some(recipe)
    }

    pub(super) fn integer_genes(&self, question: Question) -> Vec<Gene> {
        self.genes(self.side, question).into_iter().filter(|&gene| self.is_integer(gene)).collect()
    }

    /// Makes one of `genes` smaller, or all.
    fn reduce(&self, recipe: &mut Recipe, genes: &[Gene], random: &mut Random) {
        let (old, only) =
            (recipe.clone(), random.one_in(2).then(|| random.below(genes.len() as u64) as usize));
        for (_, &gene) in genes.iter().enumerate().filter(|&(at, _)| only.is_none_or(|only| only == at)) {
            let size = match old.size(gene) {
                _ if only.is_some() && random.one_in(4) => 0,
                ..0 | 100_000.. => random.between(1, 8).into(),
                size => (size / i128::from(random.between(2, 4))).max(size.min(1)),
            };
            match gene {
                Gene::Source(source)
                    if !matches!(old.patterns[source].kind, Kind::Positive | Kind::Constant) =>
                {
                    self.set_pattern(recipe, source, &Pattern::new(Kind::FromZero, size.min(16) as u64))
                }
                _ => self.resize(recipe, gene, size),
            }
        }
    }

    /// What the conditions that end the loops around `site` last compared, innermost first.
    fn exit_tests<'r>(&self, run: &'r Run, site: Site) -> Vec<&'r Comparison> {
        let design = self.side.design;
        let exits =
            self.side.stmt_of(site).map(|stmt| self.side.influences().exits_around(stmt)).unwrap_or_default();
        let tests = exits.into_iter().flat_map(|exit| design.subexprs(exit));
        let tests =
            tests.filter(|&test| matches!(design[test].kind, ExprKind::Binary(op, ..) if op.is_comparison()));
        tests
            .take(64)
            .filter_map(|test| run.comparisons.iter().find(|seen| seen.site == Site::Expr(test)))
            .collect()
    }

    /// A run was too long: make it shorter if an input says how long it is, and else allow more.
    fn shorten(
        &self,
        recipe: &mut Recipe,
        run: &Run,
        fault: &Fault,
        most_steps: u64,
        random: &mut Random,
    ) -> Option<()> {
        let design = self.side.design;
        // A loop that waits for a counter to equal its bound may have stepped over it.
        let has_missed = |test: &&Comparison| {
            let is_equality = |expr: ExprId| {
                matches!(design[expr].kind, ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..))
            };
            test.outcomes == Comparison::LESS | Comparison::GREATER
                && matches!(test.site, Site::Expr(expr) if is_equality(expr))
        };
        if let Some(test) = self.exit_tests(run, fault.site).into_iter().find(has_missed) {
            let genes =
                Some(self.integer_genes(Question::Value(test.site))).filter(|genes| !genes.is_empty())?;
            self.aim(recipe, *random.pick(&genes), operands(test, test.nearest), random);
            return Some(());
        }
        let mut genes = self.integer_genes(Question::Repeats(self.side.stmt_of(fault.site)?));
        let member = self.members.iter().position(|member| member.kernel == fault.item.kernel)?;
        let is_work_size = |&knob: &usize| {
            self.knobs[knob].member == member && matches!(self.knobs[knob].role, Role::Local | Role::Groups)
        };
        genes.extend((0..self.knobs.len()).filter(is_work_size).map(Gene::Knob));
        let large: Vec<_> =
            genes.iter().copied().filter(|&gene| !(0..=2).contains(&recipe.size(gene))).collect();
        let is_data = |gene: &Gene| matches!(gene, Gene::Source(_));
        // A bound that has wrapped around is never reached.
        let is_hopeless = |test: &&Comparison| {
            test.outcomes & Comparison::EQUAL == 0 && (1e9..f64::MAX).contains(&test.distance)
        };
        let can_wait = recipe.steps < most_steps
            && matches!(fault.kind, FaultKind::OutOfSteps { .. })
            && !self.exit_tests(run, fault.site).iter().any(is_hopeless);
        let is_worth_a_try =
            recipe.steps < 2_000_000 && random.one_in(if large.iter().all(is_data) { 2 } else { 4 });
        match () {
            _ if can_wait && (large.is_empty() || is_worth_a_try) => {
                recipe.steps = (recipe.steps * 8).min(most_steps)
            }
            _ if large.is_empty() && genes.is_empty() => return None,
            _ if large.is_empty() => self.mutate(recipe, &genes, random),
            _ => self.reduce(recipe, &large, random),
        }
        Some(())
    }

    /// Kernels wait for ever. Those whose partners have finished asked for too much, or sent too much.
    fn fit_counts(&self, recipe: &mut Recipe, run: &Run, waiters: &[Waiter], random: &mut Random) {
        let (kernels, facts) = (&self.side.module.kernels, &self.side.facts);
        let member_of =
            |waiter: &Waiter| self.members.iter().position(|member| member.kernel == waiter.item.kernel);
        let is_partner = |waiter: &Waiter, kernel| {
            if waiter.writes { &kernels[kernel].reads } else { &kernels[kernel].writes }
                .contains(&waiter.channel)
        };
        let finite: Vec<_> = waiters.iter().filter(|waiter| !facts[waiter.item.kernel].is_endless).collect();
        let is_root = |waiter: &&Waiter| finite.iter().all(|other| !is_partner(waiter, other.item.kernel));
        let mut roots: Vec<_> = finite.iter().copied().filter(is_root).collect();
        if roots.is_empty() {
            roots.extend((!finite.is_empty()).then(|| *random.pick(&finite)));
        }
        let is_idle = |waiter: &Waiter| {
            let kernel = &kernels[waiter.item.kernel];
            kernel.reads.iter().all(|&channel| run.traffic[channel].received == 0)
                && kernel.writes.iter().all(|&channel| run.traffic[channel].sent == 0)
        };
        if finite.len() < self.members.len()
            && finite.iter().all(|waiter| is_idle(waiter))
            && random.one_in(2)
        {
            finite
                .iter()
                .filter_map(|waiter| member_of(waiter))
                .for_each(|member| recipe.is_launched[member] = false);
            return;
        }
        let old = recipe.clone();
        for waiter in roots {
            let Some(member) = member_of(waiter) else { continue };
            let feed = self.feeds.iter().find(|feed| feed.channel == waiter.channel);
            if let Some(length) = feed.and_then(|feed| feed.length) {
                // A poll fails only once its feed is used up. That the kernel ends was seen in its network.
                recipe.ends_with_feeds = self.alone && waiter.polls && random.one_in(2);
                if !recipe.ends_with_feeds {
                    self.resize(recipe, Gene::Knob(length), old.size(Gene::Knob(length)).max(4) * 8);
                }
                continue;
            }
            let partner = self.members.iter().position(|other| is_partner(waiter, other.kernel));
            match partner {
                Some(partner) if !old.is_launched[partner] => recipe.is_launched[partner] = true,
                Some(partner) if random.one_in(3) && self.oversupply(recipe, partner, random).is_some() => {}
                _ if !random.one_in(5) && self.stop_here(recipe, run, waiter, member, random).is_some() => {}
                _ => self.change_count(recipe, [Some(member), partner], random),
            }
        }
    }

    /// Makes a kernel that has finished too soon go on for far too long. It will then be the one that
    /// waits, and where it stands tells the count that fits.
    fn oversupply(&self, recipe: &mut Recipe, member: usize, random: &mut Random) -> Option<()> {
        let is_count = |&knob: &usize| {
            self.knobs[knob].member == member && self.knobs[knob].counts && self.is_integer(Gene::Knob(knob))
        };
        let counts: Vec<_> = (0..self.knobs.len()).filter(is_count).collect();
        let knob = counts.first().map(|_| *random.pick(&counts))?;
        self.set_alone(recipe, knob, Number::Integer(1 << 20));
        Some(())
    }

    /// Makes a waiting kernel end where it stands.
    fn stop_here(
        &self,
        recipe: &mut Recipe,
        run: &Run,
        waiter: &Waiter,
        member: usize,
        random: &mut Random,
    ) -> Option<()> {
        let is_own = |gene: &Gene| match *gene {
            Gene::Knob(knob) => {
                self.knobs[knob].member == member && matches!(self.knobs[knob].role, Role::Argument(_))
            }
            Gene::Source(_) => false,
        };
        let tests = self.exit_tests(run, waiter.site).into_iter().filter(|test| test.last[0] != test.last[1]);
        let choices: Vec<_> = tests
            .flat_map(|test| {
                let genes = self.integer_genes(Question::Value(test.site));
                genes.into_iter().filter(is_own).map(move |gene| (test, gene))
            })
            .collect();
        let axes = &self.members[member].axes;
        if !axes.is_empty() && waiter.item.group > 0 && (choices.is_empty() || random.one_in(2)) {
            for (axis, &(_, groups)) in axes.iter().enumerate() {
                self.set_alone(
                    recipe,
                    groups,
                    Number::Integer(if axis == 0 { waiter.item.group.into() } else { 1 }),
                );
            }
            return Some(());
        }
        // The outermost loop is the one that can stop after whole rounds.
        let &(test, Gene::Knob(knob)) = (if random.one_in(2) {
            choices.last()?
        } else {
            choices.first().map(|_| random.pick(&choices))?
        }) else {
            return None;
        };
        let value = self.aimed_value(recipe.values[knob], operands(test, test.last), random);
        (integer(value) >= 0).then(|| self.set_alone(recipe, knob, value))
    }

    /// Changes one count in one of two kernels.
    fn change_count(&self, recipe: &mut Recipe, members: [Option<usize>; 2], random: &mut Random) {
        let is_count = |&knob: &usize| {
            let knob = &self.knobs[knob];
            members.contains(&Some(knob.member)) && !knob.scalar.is_float() && knob.role != Role::Offset
        };
        let mut knobs: Vec<_> = (0..self.knobs.len()).filter(is_count).collect();
        if knobs.iter().any(|&knob| self.knobs[knob].counts) && !random.one_in(3) {
            knobs.retain(|&knob| {
                self.knobs[knob].counts || !matches!(self.knobs[knob].role, Role::Argument(_))
            });
        }
        if knobs.is_empty() || random.one_in(8) {
            return self.mutate(recipe, &self.all_genes(), random);
        }
        let knob = *random.pick(&knobs);
        match random.below(3) {
            0 => self.set(recipe, knob, recipe.values[*random.pick(&knobs)]),
            _ => self.mutate_gene(recipe, Gene::Knob(knob), random),
        }
    }
}
