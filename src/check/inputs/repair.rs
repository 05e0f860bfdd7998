//! Turns a recipe on which the original fails into one on which it may not.

use super::budget::CHEAP_STEPS;
use super::influence::Question;
use super::odds;
use super::pattern::{Kind, Pattern};
use super::rates::MOST_LAUNCHES;
use super::recipe::{Recipe, integer};
use super::space::{InputSpace, Role, Variable};
use crate::check::run::{Run, operands};
use crate::interp::{Comparison, Fault, FaultKind, Waiter};
use crate::ir::Site;
use crate::launch::Number;
use crate::random::Random;
use crate::sema::{BinaryOp, ExprId, ExprKind, Space};

impl InputSpace<'_> {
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
        let variables = |question| self.integer_variables(question);
        match fault.kind {
            FaultKind::Deadlock(ref waiters) => self.fit_counts(&mut recipe, run, waiters, random),
            _ if fault.is_budget() => self.shorten(&mut recipe, run, fault, most_steps, random)?,
            FaultKind::BarrierDivergence { .. } => {
                self.mutate(&mut recipe, &variables(Question::Guards(stmt)), random)
            }
            FaultKind::OutOfBounds { offset, space, .. } => {
                let mut suspects = variables(Question::Value(fault.site));
                if suspects.is_empty() || random.one_in(odds::OUTER_CONDITIONS) {
                    suspects.extend(variables(Question::Guards(stmt)));
                }
                let member = self.members.iter().find(|member| member.kernel == fault.item.kernel)?;
                let is_small = suspects.iter().all(|&variable| recipe.size(variable) <= 2);
                match member.offset.filter(|&field| offset < 0 && recipe.size(Variable::Field(field)) == 0) {
                    // A host leaves out the border of a stencil with an offset.
                    Some(field) if space == Space::Global && random.one_in(odds::GLOBAL_OFFSET) => {
                        self.set(&mut recipe, field, Number::Integer(1))
                    }
                    _ if space == Space::Global && offset > 0 && is_small && recipe.steps < most_steps => {
                        recipe.steps = (offset as u64 / 2).max(recipe.steps * 2).min(most_steps)
                    }
                    _ if suspects.is_empty() => self.mutate(&mut recipe, &self.all_variables(), random),
                    _ if offset < 0 || random.one_in(odds::BLIND_INDEX) => {
                        self.mutate(&mut recipe, &suspects, random)
                    }
                    _ => self.reduce(&mut recipe, &suspects, random),
                }
            }
            FaultKind::DivisionByZero | FaultKind::ChannelIndex { .. } => {
                let suspects = variables(Question::Value(fault.site));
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

    /// Makes one of `variables` smaller, or all.
    fn reduce(&self, recipe: &mut Recipe, variables: &[Variable], random: &mut Random) {
        let (old, only) =
            (recipe.clone(), random.one_in(2).then(|| random.below(variables.len() as u64) as usize));
        for (_, &variable) in
            variables.iter().enumerate().filter(|&(at, _)| only.is_none_or(|only| only == at))
        {
            let size = match old.size(variable) {
                _ if only.is_some() && random.one_in(odds::SHRINK_TO_ZERO) => 0,
                ..0 | 100_000.. => random.between(1, 8).into(),
                size => (size / i128::from(random.between(2, 4))).max(size.min(1)),
            };
            match variable {
                Variable::Source(source)
                    if !matches!(old.patterns[source].kind, Kind::Positive | Kind::Constant) =>
                {
                    self.set_pattern(recipe, source, &Pattern::new(Kind::FromZero, size.min(16) as u64))
                }
                _ => self.resize(recipe, variable, size),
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
            let variables = Some(self.integer_variables(Question::Value(test.site)))
                .filter(|variables| !variables.is_empty())?;
            self.aim(recipe, *random.pick(&variables), operands(test, test.nearest), random);
            return Some(());
        }
        let mut variables = self.integer_variables(Question::Repeats(self.side.stmt_of(fault.site)?));
        let member = self.members.iter().position(|member| member.kernel == fault.item.kernel)?;
        let is_work_size = |&field: &usize| {
            self.fields[field].member == member
                && matches!(self.fields[field].role, Role::Local | Role::Groups)
        };
        variables.extend((0..self.fields.len()).filter(is_work_size).map(Variable::Field));
        let large: Vec<_> =
            variables.iter().copied().filter(|&variable| !(0..=2).contains(&recipe.size(variable))).collect();
        let is_data = |variable: &Variable| matches!(variable, Variable::Source(_));
        // A bound that has wrapped around is never reached.
        let is_hopeless = |test: &&Comparison| {
            test.outcomes & Comparison::EQUAL == 0 && (1e9..f64::MAX).contains(&test.distance)
        };
        let has_wrapped = self.exit_tests(run, fault.site).iter().any(is_hopeless);
        let can_wait =
            recipe.steps < most_steps && matches!(fault.kind, FaultKind::OutOfSteps { .. }) && !has_wrapped;
        let is_worth_a_try = recipe.steps < CHEAP_STEPS
            && random.one_in(if large.iter().all(is_data) {
                odds::WAIT_FOR_DATA
            } else {
                odds::WAIT_FOR_SIZES
            });
        let buffers = Vec::from_iter(large.iter().filter_map(|variable| match *variable {
            Variable::Source(source) => Some(source),
            Variable::Field(_) => None,
        }));
        match () {
            // The difference of two neighbours is a length only if they rise, as the rows of a sparse matrix do.
            _ if has_wrapped && !buffers.is_empty() && random.one_in(odds::RISING_OFFSETS) => {
                let ramp = Pattern::new(Kind::Ramp, Pattern::UNIT * (1 + random.below(4)));
                self.set_pattern(recipe, *random.pick(&buffers), &ramp)
            }
            _ if can_wait && (large.is_empty() || is_worth_a_try) => {
                recipe.steps = (recipe.steps * 8).min(most_steps)
            }
            _ if large.is_empty() && variables.is_empty() => return None,
            _ if large.is_empty() => self.mutate(recipe, &variables, random),
            _ => self.reduce(recipe, &large, random),
        }
        Some(())
    }

    /// Kernels wait for ever. Those whose partners have finished asked for too much, or sent too much.
    fn fit_counts(&self, recipe: &mut Recipe, run: &Run, waiters: &[Waiter], random: &mut Random) {
        let (kernels, traits) = (&self.side.module.kernels, &self.side.traits);
        let member_of =
            |waiter: &Waiter| self.members.iter().position(|member| member.kernel == waiter.item.kernel);
        let is_partner = |waiter: &Waiter, kernel| {
            if waiter.writes { &kernels[kernel].reads } else { &kernels[kernel].writes }
                .contains(&waiter.channel)
        };
        let finite: Vec<_> = waiters.iter().filter(|waiter| !traits[waiter.item.kernel].is_endless).collect();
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
                .for_each(|member| recipe.launches[member] = 0);
            return;
        }
        if let Some(fitted) =
            random.one_in(odds::FITTED_RATES).then(|| self.fit_rates(recipe, random)).flatten()
        {
            *recipe = fitted;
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
                    self.resize(
                        recipe,
                        Variable::Field(length),
                        old.size(Variable::Field(length)).max(4) * 8,
                    );
                }
                continue;
            }
            let partner = self.members.iter().position(|other| is_partner(waiter, other.kernel));
            match partner {
                Some(partner) if old.launches[partner] == 0 => recipe.launches[partner] = 1,
                _ if self.finished_launches(&old, waiter, member) > 0 => {
                    recipe.launches[member] = self.finished_launches(&old, waiter, member)
                }
                Some(partner)
                    if random.one_in(odds::OVERSUPPLY)
                        && self.oversupply(recipe, partner, random).is_some() => {}
                _ if !random.one_in(odds::GUESSED_COUNT)
                    && self.stop_here(recipe, run, waiter, member, random).is_some() => {}
                _ => self.change_count(recipe, [Some(member), partner], random),
            }
        }
    }

    /// How many launches of a waiting kernel came before the one that waits.
    fn finished_launches(&self, recipe: &Recipe, waiter: &Waiter, member: usize) -> u32 {
        let first: u32 = recipe.launches[..member].iter().sum();
        (waiter.item.instance as u32).saturating_sub(first) * u32::from(recipe.earlier.is_none())
    }

    /// Makes a kernel that has finished too soon go on for far too long. It will then be the one that
    /// waits, and where it stands tells the count that fits.
    fn oversupply(&self, recipe: &mut Recipe, member: usize, random: &mut Random) -> Option<()> {
        let is_count = |&field: &usize| {
            self.fields[field].member == member
                && self.fields[field].counts
                && self.is_integer(Variable::Field(field))
        };
        let counts: Vec<_> = (0..self.fields.len()).filter(is_count).collect();
        match counts.is_empty() || random.one_in(odds::MORE_LAUNCHES) {
            true => recipe.launches[member] = self.members[member].queue.map(|_| MOST_LAUNCHES)?,
            false => self.set_alone(recipe, *random.pick(&counts), Number::Integer(1 << 20)),
        }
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
        let is_own = |variable: &Variable| match *variable {
            Variable::Field(field) => {
                self.fields[field].member == member && matches!(self.fields[field].role, Role::Argument(_))
            }
            Variable::Source(_) => false,
        };
        let tests = self.exit_tests(run, waiter.site).into_iter().filter(|test| test.last[0] != test.last[1]);
        let choices: Vec<_> = tests
            .flat_map(|test| {
                let variables = self.integer_variables(Question::Value(test.site));
                variables.into_iter().filter(is_own).map(move |variable| (test, variable))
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
        let &(test, Variable::Field(field)) = (if random.one_in(2) {
            choices.last()?
        } else {
            choices.first().map(|_| random.pick(&choices))?
        }) else {
            return None;
        };
        let value = self.aimed_value(recipe.values[field], operands(test, test.last), random);
        (integer(value) >= 0).then(|| self.set_alone(recipe, field, value))
    }

    /// Changes one count in one of two kernels.
    fn change_count(&self, recipe: &mut Recipe, members: [Option<usize>; 2], random: &mut Random) {
        let is_count = |&field: &usize| {
            let field = &self.fields[field];
            members.contains(&Some(field.member)) && !field.scalar.is_float() && field.role != Role::Offset
        };
        let mut fields: Vec<_> = (0..self.fields.len()).filter(is_count).collect();
        if fields.iter().any(|&field| self.fields[field].counts) && !random.one_in(odds::ANY_INTEGER) {
            fields.retain(|&field| {
                self.fields[field].counts || !matches!(self.fields[field].role, Role::Argument(_))
            });
        }
        if fields.is_empty() || random.one_in(odds::ANY_VARIABLE) {
            return self.mutate(recipe, &self.all_variables(), random);
        }
        let field = *random.pick(&fields);
        match random.below(3) {
            0 => self.set(recipe, field, recipe.values[*random.pick(&fields)]),
            _ => self.mutate_variable(recipe, Variable::Field(field), random),
        }
    }
}
