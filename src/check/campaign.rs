//! Shares the budget among the networks of a program, and searches each.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::inputs::{
    CHECK_STEPS, Goal, InputSpace, RESTART_STEPS, Recipe, Search, SearchReport, check_guides,
};
use super::narrowing::Narrowing;
use super::side::{Line, Side};
use super::trial::{Difference, Trial};
use super::{Case, Data, Layout, Options, Reason, Sink};
use crate::dialect::KernelShape;
use crate::interp::Settings;
use crate::ir::{KernelId, Site};
use crate::launch::LaunchFile;
use crate::sema::FunctionId;
use crate::source::{Diagnostic, Level};

/// Each integer is tried at these: past 8 bits, and past the depths and tiles that designs commonly have.
const SWEPT_SIZES: [u64; 2] = [300, 5_000];

pub(super) struct Campaign<'a> {
    pub original: &'a Side<'a>,
    pub options: &'a Options,
    pub launch_file: LaunchFile,
    pub evidence: Evidence,
    /// The places that must run, each with its side.
    pub wanted: Vec<(usize, Site)>,
    /// The changed shift registers of the original whose passes can only be counted by their loops.
    pub slow_lines: Vec<Line>,
    /// Those in the kernels that are not proved.
    pub narrowings: Vec<Narrowing>,
    /// See [`Goal`] for these two.
    pub sizes: Vec<u64>,
    pub distances: Vec<u64>,
    sides: Vec<&'a Side<'a>>,
    /// The work of the launch file, which the user has asked for on top of the budget.
    pub unbudgeted: u64,
    /// What did well when a compute unit of each kernel last ran alone.
    recipes: FxHashMap<FunctionId, Vec<Recipe>>,
}

impl<'a> Campaign<'a> {
    /// `sides` are the original, and the port if there is one.
    pub fn new(sides: Vec<&'a Side<'a>>, options: &'a Options) -> Result<Self, Diagnostic> {
        let launch_file = options.launch.as_deref().map(LaunchFile::read).transpose()?.unwrap_or_default();
        check_guides(sides[0].design, &launch_file)?;
        let evidence = Evidence::new(&sides);
        Ok(Self {
            original: sides[0],
            options,
            launch_file,
            evidence,
            wanted: Vec::new(),
            sizes: SWEPT_SIZES.into(),
            slow_lines: Vec::new(),
            narrowings: Vec::new(),
            distances: Vec::new(),
            sides,
            unbudgeted: 0,
            recipes: FxHashMap::default(),
        })
    }

    pub fn spent(&self) -> u64 {
        self.sides.iter().map(|side| side.work.get()).sum()
    }

    fn steps_left(&self) -> u64 {
        CHECK_STEPS.saturating_mul(self.options.budget).saturating_sub(self.spent() - self.unbudgeted)
    }

    /// The case that the launch file describes, if it launches anything.
    pub fn launched_case(&self) -> Result<Option<Case>, Diagnostic> {
        let (design, module) = (self.original.design, &self.original.module);
        let settings = Settings { undefined: super::expected::FILLS[0], ..Settings::default() };
        let (job, arrays) = self.launch_file.job(design, module, self.options.seed, settings)?;
        if job.launches.is_empty() && job.feeds.is_empty() {
            return Ok(None);
        }
        let data = |name, layout, bytes| Data { name, layout: Arc::new(layout), bytes, growth: None };
        let layout = |channel| Layout::of(&design.types, module.channels[channel].element);
        let buffers = job.buffers.into_iter().zip(arrays).enumerate().map(|(index, (buffer, array))| {
            // The kernel's view tells padding and floats inside structs.
            let view = job.launches.iter().find_map(|launch| {
                let position =
                    launch.arguments.iter().position(|it| *it == crate::interp::Argument::Buffer(index))?;
                design.types.pointee(design[module.kernels[launch.kernel].parameters[position].var].ty)
            });
            let view =
                view.map(|ty| design.types.dimensions(ty).0).filter(|&ty| design.types.scalar(ty).is_none());
            let view = view.map(|ty| Layout::of(&design.types, ty)).filter(|view| view.size > 1);
            data(buffer.name, view.unwrap_or(Layout::of_scalar(array.element)), buffer.bytes)
        });
        let mut case = Case {
            buffers: buffers.collect(),
            launches: job.launches,
            feeds: job
                .feeds
                .into_iter()
                .map(|(channel, feed)| (channel, data(feed.name, layout(channel), feed.bytes)))
                .collect(),
            sinks: job
                .capacities
                .into_iter()
                .map(|(channel, capacity)| Sink { channel, capacity, layout: Arc::new(layout(channel)) })
                .collect(),
            stand_ins: job.stand_ins.unwrap_or(self.options.seed >> 1),
            settings,
            ..Case::default()
        };
        for (id, kernel) in module.kernels.iter().filter(|(_, kernel)| kernel.shape.is_autorun) {
            case.launches.push(super::case::in_background(id, kernel));
        }
        case.launches.sort_by_key(|launch| launch.queue.is_none());
        Ok(Some(case))
    }

    /// Searches one network, with a fair part of what is left for it and `later` others.
    /// If its kernels can finish together but leave places unreached, each is then run alone.
    pub fn search(
        &mut self,
        network: &[KernelId],
        is_changed: bool,
        later: usize,
        mut trial: Option<&mut Trial<'a>>,
    ) -> SearchReport {
        let share = (self.steps_left() / (later as u64 + 1) * 2)
            .min(self.steps_left() * 5 / if later == 0 { 5 } else { 6 });
        let end = self.steps_left() - share;
        let mut all = self.search_part(
            network,
            false,
            is_changed,
            share / network.len().min(3) as u64,
            trial.as_deref_mut(),
        );
        if network.len() == 1 || !all.has_run_whole {
            return all;
        }
        for (position, &kernel) in network.iter().enumerate() {
            let is_wanting = |id: &&KernelId| self.is_wanting(**id, is_changed, trial.as_deref());
            if all.difference.is_none() && is_wanting(&&kernel) {
                let left = network[position..].iter().filter(is_wanting);
                let mut functions: Vec<_> =
                    left.map(|&id| self.original.module.kernels[id].function).collect();
                functions.dedup();
                let rest = self.steps_left().saturating_sub(end);
                // Filling a shift register takes far longer than reaching statements.
                let has_lines = !self.original.traits[kernel].lines.is_empty();
                let sharers = if has_lines { functions.len().min(6) } else { functions.len() };
                let allowance = (rest / sharers as u64 * 2).min(rest * 2 / 3);
                let report = self.search_part(&[kernel], true, is_changed, allowance, trial.as_deref_mut());
                all.difference = report.difference;
            }
        }
        all
    }

    fn kernels(&self, part: &[KernelId], trial: Option<&Trial>) -> [Vec<KernelId>; 2] {
        [
            part.to_vec(),
            trial.map(|trial| trial.pairing.port_kernels(part.iter().copied())).unwrap_or_default(),
        ]
    }

    /// The wanted places in these kernels that have not run.
    fn unreached(&self, kernels: &[Vec<KernelId>; 2]) -> Vec<(usize, Site, Vec<usize>)> {
        let is_within = |side: usize, counter: &usize| {
            kernels[side]
                .iter()
                .any(|&id| self.sides[side].traits[id].counters.binary_search(counter).is_ok())
        };
        let unreached = |&(side, site): &(usize, Site)| {
            let counters = self.sides[side].counters.get(&site)?;
            let is_left = !self.evidence.has_reached(side, counters);
            (is_left && counters.iter().any(|counter| is_within(side, counter)))
                .then(|| (side, site, counters.clone()))
        };
        self.wanted.iter().filter_map(unreached).collect()
    }

    /// Whether running `kernel` alone could add what the runs so far lack.
    fn is_wanting(&self, kernel: KernelId, is_changed: bool, trial: Option<&Trial>) -> bool {
        let kernels = self.kernels(&[kernel], trial);
        let has_unflushed_line = |(side, kernels): (usize, &Vec<KernelId>)| {
            let mut lines = kernels.iter().flat_map(|&id| &self.sides[side].traits[id].lines);
            lines.any(|line| {
                self.wanted.contains(&(side, Site::Stmt(line.stmt)))
                    && !self.evidence.flushed.contains(&(side, line.var))
            })
        };
        // Compute units share their statements, so one of them may have done for all.
        let module = &self.original.module;
        let units =
            module.kernels.ids().filter(|&id| module.kernels[id].function == module.kernels[kernel].function);
        let units: Vec<_> = units.collect();
        self.original.coverage(units.iter().copied(), |counter| self.evidence.reached[0][counter]) < 0.8
            || is_changed && !units.iter().any(|unit| self.evidence.productive.contains(unit))
            || !self.unreached(&kernels).is_empty()
            || kernels.iter().enumerate().any(has_unflushed_line)
    }

    pub fn input_space(&self, part: &[KernelId], alone: bool, trial: Option<&Trial>) -> InputSpace<'a> {
        let shape = |id: KernelId| -> KernelShape {
            trial.map_or(self.original.module.kernels[id].shape, |trial| trial.pairing.common_shape(id))
        };
        let shaped: Vec<_> = part.iter().map(|&id| (id, shape(id))).collect();
        InputSpace::new(self.original, &shaped, &self.launch_file, alone)
    }

    pub fn search_part(
        &mut self,
        part: &[KernelId],
        alone: bool,
        is_changed: bool,
        allowance: u64,
        trial: Option<&mut Trial<'a>>,
    ) -> SearchReport {
        let (space, kernels) =
            (self.input_space(part, alone, trial.as_deref()), self.kernels(part, trial.as_deref()));
        if trial
            .as_ref()
            .is_some_and(|trial| space.open_ends().any(|end| trial.pairing.channels[end].is_none()))
        {
            return SearchReport::default();
        }
        let (wanted, sizes) = (self.unreached(&kernels), self.sizes.clone());
        let function = alone.then(|| self.original.module.kernels[part[0]].function);
        let recipes = function.and_then(|function| self.recipes.remove(&function)).unwrap_or_default();
        let is_open = |(position, narrowing): &(usize, Narrowing)| {
            let port = self.sides[1];
            let counters =
                port.design.stmt_of(narrowing.exprs[0]).and_then(|it| port.counters.get(&Site::Stmt(it)));
            let is_within = |counter| kernels[1].iter().any(|&id| port.traits[id].counters.contains(counter));
            !self.evidence.overflowed.contains(position) && counters.into_iter().flatten().any(is_within)
        };
        let goal = Goal {
            narrowings: self.narrowings.iter().cloned().enumerate().filter(is_open).collect(),
            is_changed,
            kernels,
            wanted,
            changed: self.wanted.clone(),
            // Any reordering of floating point is far off somewhere, as where a product underflows.
            may_solve: is_changed && self.options.is_symbolic && self.options.ulp == 0,
            sizes,
            distances: self.distances.clone(),
            allowance,
            effort: self.options.budget,
            recipes,
            ..Goal::default()
        };
        let report = self.search_until_fit(&space, trial, goal);
        self.recipes.extend(function.map(|function| (function, report.recipes.clone())));
        report
    }

    /// If the two sides differ on an input that makes the original race, forgets all that the search has shown
    /// and starts again without such inputs.
    fn search_until_fit(
        &mut self,
        space: &InputSpace<'a>,
        mut trial: Option<&mut Trial<'a>>,
        mut goal: Goal,
    ) -> SearchReport {
        let (before, start, seed) = (self.evidence.clone(), self.spent(), self.options.seed);
        let end = start + goal.allowance;
        let mut report =
            Search::new(space, trial.as_deref_mut(), &mut self.evidence, goal.clone(), seed).run();
        let (Some((recipe, doubt)), Some(trial)) = (report.misfit.take(), trial) else { return report };

        self.evidence = Evidence { solver_work: self.evidence.solver_work, ..before };
        // A kernel that was slow to show the difference needs as much longer to get past it.
        let enough = RESTART_STEPS * goal.effort + 4 * (self.spent() - start);
        let allowance = end.saturating_sub(self.spent()).min(enough);
        goal = Goal { misfitting: Some(recipe), allowance, ..goal };
        report = Search::new(space, Some(&mut *trial), &mut self.evidence, goal.clone(), seed).run();
        if report.has_misfits {
            trial.doubt(doubt);
            if report.difference.is_none() {
                goal.allowance = end.saturating_sub(self.spent()).min(RESTART_STEPS * goal.effort);
                report.difference = self.search_among_races(space, trial, goal, &report);
            }
        }
        report
    }

    /// A last look at an original that races however it is launched. That excuses no difference of a port whose
    /// work-items race in the same way, in a result that no schedule changes. Runs that agree are no evidence.
    fn search_among_races(
        &self,
        space: &InputSpace<'a>,
        trial: &mut Trial<'a>,
        goal: Goal,
        earlier: &SearchReport,
    ) -> Option<Box<Difference>> {
        let keeps_range =
            |id: KernelId| trial.pairing.kernels[id].as_ref().is_some_and(|it| it.added.is_empty());
        let &site = earlier.inherent_races.iter().min().filter(|_| space.kernels().all(keeps_range))?;
        trial.inherent_races.clone_from(&earlier.inherent_races);
        let found =
            Search::new(space, Some(&mut *trial), &mut self.evidence.clone(), goal, self.options.seed)
                .run()
                .difference;
        trial.inherent_races.clear();
        if found.is_some() {
            let message =
                "the original races here on every launch that was tried, and so does the port".into();
            trial.warn(self.original.place(site), message, "a barrier is missing".into());
        }
        found
    }

    pub fn coverage(&self) -> f64 {
        self.original
            .coverage(self.original.module.kernels.ids(), |counter| self.evidence.reached[0][counter])
    }

    /// Why no run of a network gave results.
    pub fn no_results(&self, network: &[KernelId], report: &SearchReport) -> Reason {
        let (original, first) = (self.original, network[0]);
        let others = if network.len() > 1 { " and the kernels joined to it" } else { "" };
        let mut message = format!(
            "no input was found on which `{}`{others} gave results",
            original.module.kernels[first].name
        );
        let mut place = original.kernel_place(first);
        if let Some(fault) = &report.failure {
            message += &format!(
                "; one ended with: {}",
                fault.to_diagnostic(Level::Note, original.design, &original.module).message
            );
            place = original.place(fault.site);
        }
        Reason::new(message).at(place).advice(self.advice())
    }

    pub fn advice(&self) -> String {
        format!(
            "give sizes and data that fit in a launch file, or search longer with `--budget {}`",
            self.options.budget * 4
        )
    }
}
