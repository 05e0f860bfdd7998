//! One choice of everything that an input space lets vary.

use std::rc::Rc;

use super::budget::FIRST_STEPS;
use super::pattern::{Kind, Pattern, within};
use super::space::{Field, InputSpace, LARGEST_GROUP, Role, Variable};
use crate::check::expected::FILLS;
use crate::ir::KernelId;
use crate::launch::Number;
use crate::random::Random;
use crate::sema::Scalar;

#[derive(Clone, Debug)]
pub(in crate::check) struct Recipe {
    pub values: Vec<Number>,
    pub(super) patterns: Vec<Pattern>,
    /// How often each member is launched. A design may have several modes, each with some of its kernels,
    /// and a host may launch one kernel many times for one launch of its partner.
    pub launches: Vec<u32>,
    /// Whether kernels get one buffer for their arguments of one name, and not equal ones.
    pub shares_buffers: bool,
    /// A kernel, and the positions of two of its arguments that get one buffer.
    pub overlap: Option<(KernelId, [usize; 2])>,
    /// Decides the contents of buffers.
    pub seed: u64,
    pub undefined: u8,
    pub schedule: u64,
    pub steps: u64,
    pub allows_stray_reads: bool,
    /// Whether the run ends when the feeds are used up, and not when the kernel does.
    pub ends_with_feeds: bool,
    /// What is launched before this in the same run.
    pub earlier: Option<Rc<Recipe>>,
    pub(super) solved: Option<Rc<super::solve::Solved>>,
}

impl Recipe {
    /// The value of a field, or the bound of a source.
    pub(super) fn size(&self, variable: Variable) -> i128 {
        match variable {
            Variable::Field(field) => integer(self.values[field]),
            Variable::Source(source) => self.patterns[source].bound.into(),
        }
    }
}

pub(super) fn integer(number: Number) -> i128 {
    match number {
        Number::Integer(value) => value,
        Number::Float(value) => (value as i64).into(),
    }
}

impl Field {
    /// The nearest value that it can take.
    fn fit(&self, number: Number) -> Number {
        if self.scalar.is_float() {
            let [low, high] = self.range.map_or([f64::MIN, f64::MAX], |range| range.map(Number::as_f64));
            return Number::Float(
                if number.as_f64().is_nan() { 1.0 } else { number.as_f64() }.clamp(low, high),
            );
        }
        let top = 1i128 << (self.scalar.bits() - u32::from(self.scalar.is_signed()));
        let [low, high] = match self.role {
            Role::Argument(_) if self.scalar.is_signed() => [-top, top - 1],
            Role::Argument(_) => [0, top - 1],
            Role::Local => [1, LARGEST_GROUP.into()],
            Role::Groups => [1, 1 << 16],
            Role::Offset | Role::FeedLength => [0, 1 << 24],
        };
        let [least, most] = self.range.map_or([low, high], |range| range.map(integer));
        Number::Integer(integer(number).clamp(least, most).clamp(low, high))
    }
}

/// How the first recipes are made.
#[derive(Clone, Copy)]
pub(super) struct Start {
    /// The values of integers that decide how often loops run, and of other integers.
    pub counts: [i64; 2],
    pub others: [i64; 2],
    pub local: u64,
    pub groups: u64,
    /// The kind of contents that nothing is steered by.
    pub data: Kind,
}

impl Start {
    pub const fn all(value: i64, local: u64, groups: u64, data: Kind) -> Self {
        Self { counts: [value; 2], others: [value; 2], local, groups, data }
    }
}

impl InputSpace<'_> {
    /// Cheap inputs that suit many kernels, the most productive first.
    pub(super) fn starts(&self) -> Vec<Start> {
        let mixed = Start { counts: [5, 12], others: [3, 12], local: 4, groups: 2, data: Kind::Positive };
        let mut starts = vec![mixed, Start::all(16, 16, 1, Kind::Signed)];
        let tiled =
            |&tile: &u64| Start { others: [0, 2], ..Start::all(tile as i64 * 2, tile, 2, Kind::Positive) };
        starts.extend(self.tiles.iter().take(3).map(tiled));
        starts.extend([
            Start { counts: [30, 70], others: [0, 3], local: 8, groups: 3, data: Kind::Wide },
            Start::all(1, 1, 1, Kind::Positive),
            Start::all(2, 2, 2, Kind::Scattered),
            Start::all(0, 1, 1, Kind::Positive),
            Start { counts: [2, 4], others: [20, 70], local: 32, groups: 2, data: Kind::FromZero },
            Start::all(64, 64, 1, Kind::Sparse),
        ]);
        starts
    }

    pub(super) fn recipe(&self, start: Start, random: &mut Random) -> Recipe {
        let mut values: Vec<Number> = Vec::new();
        for (position, field) in self.fields.iter().enumerate() {
            let twin = self.fields[..position].iter().position(|other| other.name == field.name);
            let [low, high] = if field.counts { start.counts } else { start.others };
            values.push(field.fit(match (twin, field.range, field.role) {
                (Some(twin), ..) => values[twin],
                (_, Some(range), _) if low != high => within(range, field.scalar, random),
                _ if field.scalar.is_float() => Number::Float(0.25 + random.fraction()),
                _ if field.scalar == Scalar::Bool => Number::Integer(random.below(2).into()),
                (.., Role::Argument(_)) => Number::Integer(random.between(low, high).into()),
                (.., Role::Local) => Number::Integer(start.local.into()),
                (.., Role::Groups) => Number::Integer(start.groups.into()),
                (.., Role::Offset) => Number::Integer(0),
                (.., Role::FeedLength) => Number::Integer((start.counts[1] * 8).into()),
            }));
        }
        let pattern = |source: &super::space::Source| match start.counts {
            _ if !source.steers => Pattern::new(start.data, Pattern::UNIT),
            [0, 0] => Pattern::new(Kind::Constant, 0),
            [1, 1] => Pattern::new(Kind::Constant, 1),
            [.., 2] => Pattern::new(Kind::FromZero, 2),
            _ => Pattern::new(
                if start.data == Kind::Positive { Kind::Positive } else { Kind::FromZero },
                Pattern::UNIT,
            ),
        };
        Recipe {
            values,
            patterns: self.sources.iter().map(pattern).collect(),
            launches: vec![1; self.members.len()],
            shares_buffers: false,
            overlap: None,
            seed: random.bits(),
            undefined: FILLS[0],
            schedule: 0,
            steps: FIRST_STEPS,
            allows_stray_reads: false,
            ends_with_feeds: false,
            earlier: None,
            solved: None,
        }
    }

    /// Whether a recipe of another input space chooses all that this one lets vary.
    pub(super) fn suits(&self, recipe: &Recipe) -> bool {
        [recipe.values.len(), recipe.patterns.len(), recipe.launches.len()]
            == [self.fields.len(), self.sources.len(), self.members.len()]
    }

    pub(super) fn set_alone(&self, recipe: &mut Recipe, field: usize, value: Number) {
        recipe.values[field] = self.fields[field].fit(value);
    }

    /// Sets a field, and those of the same name that had the same value.
    pub(super) fn set(&self, recipe: &mut Recipe, field: usize, value: Number) {
        let old = recipe.values[field];
        for twin in (0..self.fields.len()).filter(|&twin| self.fields[twin].name == self.fields[field].name) {
            if recipe.values[twin] == old {
                self.set_alone(recipe, twin, value);
            }
        }
    }

    /// Sets a pattern, and those of the same name.
    pub(super) fn set_pattern(&self, recipe: &mut Recipe, source: usize, pattern: &Pattern) {
        let twins = self.sources.iter().zip(&mut recipe.patterns);
        twins
            .filter(|(twin, _)| twin.name == self.sources[source].name)
            .for_each(|(_, own)| *own = pattern.clone());
    }

    pub(super) fn resize(&self, recipe: &mut Recipe, variable: Variable, size: i128) {
        match variable {
            Variable::Field(field) => self.set(recipe, field, Number::Integer(size)),
            Variable::Source(source) => {
                let old = recipe.patterns[source].kind;
                let kind = if old.is_unbounded() { Kind::Positive } else { old };
                self.set_pattern(recipe, source, &Pattern::new(kind, size.clamp(0, 1 << 40) as u64));
            }
        }
    }
}
