//! Turns a recipe into the buffers and launches that it stands for.

use super::pattern::word;
use super::recipe::{Recipe, integer};
use super::space::{InputSpace, LARGEST_GROUP, Member, Slot, Variable};
use crate::check::{Case, Data};
use crate::interp::{Argument, Growth, Launch, Settings};
use crate::random::Random;

/// In bytes. They keep a check within a few hundred megabytes.
const LARGEST_BUFFER: u64 = 96 << 20;
const MEMORY: u64 = 112 << 20;

impl InputSpace<'_> {
    pub(super) fn case(&self, recipe: &Recipe) -> Case {
        // Filling a buffer takes time too, so a short run gets small ones.
        let room = recipe.steps.saturating_mul(8).clamp(2 << 20, LARGEST_BUFFER);
        let data = |position: usize, limit: u64| {
            let (pattern, source) = (&recipe.patterns[position], &self.sources[position]);
            let fill =
                pattern.fill(&source.layout, source.range, Random::named(recipe.seed, &source.name).bits());
            let (name, layout) = (source.name.clone(), source.layout.clone());
            let mut data =
                Data { name, layout, bytes: Vec::new(), growth: Some(Growth::remembering(limit, fill)) };
            recipe.solved.iter().for_each(|solved| solved.write(position, &mut data));
            data
        };
        let Recipe { undefined, schedule, steps, allows_stray_reads, .. } = *recipe;
        let is_float = |variable: &Variable| !self.is_integer(*variable);
        let is_tame = |variable: Variable| match variable {
            Variable::Field(field) => (0.25..=2.0).contains(&recipe.values[field].as_f64()),
            Variable::Source(source) => recipe.patterns[source].is_tame(),
        };
        let mut case = Case {
            sinks: self.sinks.clone(),
            alone: self.alone,
            stand_ins: recipe.seed >> 32,
            may_cancel: !self.all_variables().into_iter().filter(is_float).all(is_tame),
            largest_size: self.largest_size(recipe),
            settings: Settings {
                undefined,
                schedule,
                steps,
                allows_stray_reads,
                memory: MEMORY,
                ..Settings::default()
            },
            ..Case::default()
        };
        for (member, &times) in self.members.iter().zip(&recipe.launches).filter(|(_, times)| **times > 0) {
            let earlier = case.buffers.len();
            let arguments = member.arguments.iter().map(|slot| match slot {
                Slot::Buffer(source) => {
                    let new = data(*source, room);
                    let is_shared = |old: &Data| {
                        recipe.shares_buffers && (&old.name, &old.layout) == (&new.name, &new.layout)
                    };
                    Argument::Buffer(case.buffers[..earlier].iter().position(is_shared).unwrap_or_else(
                        || {
                            case.buffers.push(new);
                            case.buffers.len() - 1
                        },
                    ))
                }
                Slot::Local(bytes) => Argument::Local(*bytes),
                Slot::Value(layout, fields) => {
                    let mut bytes = vec![0; layout.size];
                    for (&(offset, scalar), field) in layout.scalars.iter().zip(fields.clone().cycle()) {
                        let word = word(recipe.values[field], scalar).to_le_bytes();
                        bytes
                            .iter_mut()
                            .skip(offset)
                            .zip(&word[..scalar.size() as usize])
                            .for_each(|(to, from)| *to = *from);
                    }
                    Argument::Value(bytes)
                }
            });
            let mut launch = recipe.launch(member, arguments.collect());
            if let Some((_, [first, second])) = recipe.overlap.filter(|&(kernel, _)| kernel == launch.kernel)
            {
                launch.arguments[second] = launch.arguments[first].clone();
            }
            case.launches.extend(std::iter::repeat_n(launch, times as usize));
        }
        for feed in &self.feeds {
            let size = self.side.module.channels[feed.channel].element_size;
            let length = feed.length.map(|field| integer(recipe.values[field]) as u64 * size);
            let most = LARGEST_BUFFER / self.feeds.len() as u64 / size.max(1) * size;
            case.feeds.push((feed.channel, data(feed.source, length.unwrap_or(most).min(most))));
        }
        match &recipe.earlier {
            Some(earlier) => case.after(self.case(&Recipe { steps, ..Recipe::clone(earlier) })),
            None => case,
        }
    }

    fn largest_size(&self, recipe: &Recipe) -> u64 {
        let size = |variable| match variable {
            Variable::Field(field) if !self.steers(field) => 0,
            Variable::Source(source) if !self.sources[source].steers => 0,
            Variable::Source(source) if recipe.patterns[source].kind.is_unbounded() => u32::MAX.into(),
            _ => recipe.size(variable).unsigned_abs() as u64,
        };
        self.all_variables().into_iter().filter(|&it| self.is_integer(it)).map(size).max().unwrap_or(0)
    }
}

impl Recipe {
    pub(super) fn launch(&self, member: &Member, arguments: Vec<Argument>) -> Launch {
        let value = |field: usize| integer(self.values[field]) as u64;
        let mut local = member.shape.required_group_size.unwrap_or([1; 3]);
        if member.shape.required_group_size.is_none() {
            for (size, (field, _)) in local.iter_mut().zip(&member.axes) {
                *size = field.map_or(1, value);
            }
            let most = member.shape.max_group_size.unwrap_or([LARGEST_GROUP; 3]);
            local = std::array::from_fn(|axis| local[axis].min(most[axis]));
            while local.iter().product::<u64>() > LARGEST_GROUP {
                local.iter_mut().max().into_iter().for_each(|largest| *largest /= 2);
            }
        }
        let groups = |axis: usize| member.axes.get(axis).map_or(1, |&(_, groups)| value(groups));
        let widest = local.iter().rposition(|&size| size > 1).map_or(1, |axis| axis + 1);
        Launch {
            kernel: member.kernel,
            arguments,
            dimensions: member.axes.len().max(widest) as u32,
            global: std::array::from_fn(|axis| local[axis].saturating_mul(groups(axis))),
            local,
            offset: std::array::from_fn(|axis| {
                member.offset.filter(|_| axis < member.axes.len()).map_or(0, value)
            }),
            queue: member.queue.filter(|_| !self.ends_with_feeds),
        }
    }
}
