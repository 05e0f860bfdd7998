//! Changes to recipes: blind ones, and ones that aim at a comparison.

use super::odds;
use super::pattern::{Kind, Pattern, within};
use super::recipe::{Recipe, integer};
use super::space::{InputSpace, Role, Variable};
use crate::check::expected::FILLS;
use crate::launch::Number;
use crate::random::Random;

impl InputSpace<'_> {
    /// Changes a few of `variables`, and what no variable stands for.
    pub(super) fn mutate(&self, recipe: &mut Recipe, variables: &[Variable], random: &mut Random) {
        for _ in 0..if variables.is_empty() { 0 } else { 1 << random.below(3) } {
            self.mutate_variable(recipe, *random.pick(variables), random);
        }
        if !random.one_in(odds::SAME_CONTENTS) {
            recipe.seed = random.bits();
        }
        if random.one_in(odds::OTHER_SCHEDULE) {
            recipe.undefined = *random.pick(&FILLS[..4]);
            recipe.schedule = random.below(2) * random.below(1000);
        }
        if self.members.len() > 1 && random.one_in(odds::OTHER_SHARING) {
            recipe.shares_buffers ^= true;
        }
        if random.one_in(odds::ALL_KERNELS) {
            recipe.launches.fill(1);
        }
    }

    pub(super) fn mutate_variable(&self, recipe: &mut Recipe, variable: Variable, random: &mut Random) {
        match variable {
            Variable::Field(field) => {
                let value = self.other_value(recipe, field, random);
                if random.one_in(odds::WITHOUT_NAMESAKES) {
                    self.set_alone(recipe, field, value)
                } else {
                    self.set(recipe, field, value)
                }
            }
            Variable::Source(source) => {
                self.set_pattern(recipe, source, &self.other_pattern(recipe, source, random))
            }
        }
    }

    /// Any integer argument or work size of the recipe.
    fn some_size(&self, recipe: &Recipe, random: &mut Random) -> i128 {
        let fields = self.fields.iter().zip(&recipe.values).filter(|(field, _)| !field.scalar.is_float());
        let sizes: Vec<_> = fields.map(|(_, &value)| integer(value)).chain([2]).collect();
        *random.pick(&sizes)
    }

    fn other_value(&self, recipe: &Recipe, position: usize, random: &mut Random) -> Number {
        let (field, old) = (&self.fields[position], recipe.values[position]);
        if let Some(range) = field.range.filter(|_| random.one_in(2)) {
            return within(range, field.scalar, random);
        }
        if field.scalar.is_float() {
            return Number::Float(match random.below(10) {
                0 => 0.0,
                1 => -old.as_f64(),
                2 => old.as_f64() * 16.0,
                3 => old.as_f64() / 16.0,
                4 => *random.pick(&self.floats),
                5 => random.between(1, 100) as f64,
                6 => random.fraction() * 4.0 - 2.0,
                _ => 0.25 + random.fraction(),
            });
        }
        let (old, constant) = (integer(old), *random.pick(&self.integers));
        let mut between = |low, high| i128::from(random.between(low, high));
        let (choice, few, nudge) = (between(0, 17), between(2, 4), between(-1, 1));
        Number::Integer(match (field.role, choice) {
            (Role::Local, 0..6) => 1 << between(0, 8),
            (Role::Local, 6..10) if !self.tiles.is_empty() => {
                i128::from(*random.pick(&self.tiles)) + nudge.min(0) * 2 * (choice & 1)
            }
            (Role::Groups, 0..12) => between(1, 4),
            (_, 0) => 0,
            (_, 1) => between(1, 3),
            (_, 2 | 3) => between(4, 40),
            (_, 4) => old + 1,
            (_, 5) => (old - 1).max(old.min(0)),
            (_, 6) => old.max(1) * few,
            (_, 7) => old / few,
            (_, 8) => old.max(1) * between(5, 40),
            (_, 9) => constant,
            (_, 10) => (constant + nudge).max(0),
            (_, 11) => constant * few + nudge.max(0),
            (_, 12) => 1 << between(1, 10),
            (_, 13) => self.some_size(recipe, random),
            (_, 14) => self.some_size(recipe, random).saturating_mul(self.some_size(recipe, random)),
            (_, 15) => self.some_size(recipe, random).saturating_mul(constant),
            // Sizes are not negative, and a port may rely on that.
            _ if field.counts || self.steers(position) => between(1, 300),
            (_, 16) => between(-20, -1),
            _ => Number::from_bits((random.bits() as i64 >> random.below(64)) as u64, field.scalar).as_f64()
                as i128,
        })
    }

    /// Whether indexes or loop bounds are made of this field.
    pub(super) fn steers(&self, field: usize) -> bool {
        let Role::Argument(var) = self.fields[field].role else { return true };
        self.side.influences().answer(super::influence::Question::AllSteering).vars.contains(&var)
    }

    fn other_pattern(&self, recipe: &Recipe, source: usize, random: &mut Random) -> Pattern {
        const MODEST: [Kind; 6] =
            [Kind::Positive, Kind::FromZero, Kind::FromZero, Kind::Ramp, Kind::Constant, Kind::Sparse];
        let mut pattern = recipe.patterns[source].clone();
        let is_integer = self.is_integer(Variable::Source(source));
        if random.one_in(odds::SPECIAL_ELEMENTS) {
            let special = |random: &mut Random| match is_integer {
                true => Number::Integer(random.pick(&self.integers) * if random.one_in(8) { -1 } else { 1 }),
                false => Number::Float(*random.pick(&self.floats)),
            };
            pattern.specials = (0..random.between(1, 4)).map(|_| special(random)).collect();
            pattern.rarity = 1 << random.below(4);
            return pattern;
        }
        let is_modest = self.sources[source].steers && !random.one_in(odds::WILD_INDEXES);
        let bound = match random.below(8) {
            0 => random.below(3).into(),
            1 => *random.pick(&self.integers),
            2 => self.some_size(recipe, random) - 1,
            3 => 255,
            4 => 1 << random.below(16),
            _ => Pattern::UNIT.into(),
        };
        Pattern::new(
            *random.pick(if is_modest { &MODEST } else { &Kind::ALL }),
            bound.clamp(0, 1 << 40) as u64,
        )
    }

    /// A value for a field that may make the two operands equal, if one of them is made of it.
    pub(super) fn aimed_value(&self, old: Number, [left, right]: [Number; 2], random: &mut Random) -> Number {
        // The operand that has the field's value is most likely the field itself.
        let is_left = if old == left || old == right { old == left } else { random.one_in(2) };
        let [own, wanted] = if is_left { [left, right] } else { [right, left] };
        if let (Number::Integer(old), Number::Integer(own), Number::Integer(wanted)) = (old, own, wanted) {
            return Number::Integer(match random.below(4) {
                _ if old == own => wanted,
                0 | 1 if own != 0 => old.saturating_mul(wanted) / own,
                2 => old - (wanted - own),
                _ => old + (wanted - own),
            });
        }
        let [old, own, wanted] = [old, own, wanted].map(Number::as_f64);
        Number::Float(if own != 0.0 && random.one_in(2) { old * wanted / own } else { old + (wanted - own) })
    }

    /// Changes a variable so that a comparison of these operands may come out equal, or the other way.
    pub(super) fn aim(
        &self,
        recipe: &mut Recipe,
        variable: Variable,
        operands: [Number; 2],
        random: &mut Random,
    ) {
        match variable {
            Variable::Field(field) => {
                let old = recipe.values[field];
                let value = match (self.aimed_value(old, operands, random), random.below(3)) {
                    (Number::Integer(value), 0) => Number::Integer(
                        value
                            + (value - integer(old)).signum()
                                * (1 + value.abs() * i128::from(random.below(2))),
                    ),
                    (Number::Float(value), 0) => {
                        Number::Float(value + (value - old.as_f64()) * 2.0 * random.fraction())
                    }
                    (value, _) => value,
                };
                let is_size = self.steers(field)
                    && value.as_f64() < 0.0
                    && operands.iter().all(|it| it.as_f64() != value.as_f64());
                self.set(recipe, field, if is_size { Number::Integer(0) } else { value });
            }
            Variable::Source(source) => {
                let mut pattern = recipe.patterns[source].clone();
                let wanted = operands[usize::from(!random.one_in(3))];
                if random.one_in(odds::WIDER_RANGE) {
                    let scale = if self.is_integer(variable) { 2.0 } else { 2.0 * Pattern::UNIT as f64 };
                    let kind = if wanted.as_f64() < 0.0 { Kind::Signed } else { Kind::FromZero };
                    pattern = Pattern::new(kind, (wanted.as_f64().abs() * scale).min(1e12) as u64 + 1);
                } else {
                    let near = [-1, 1].map(|step| Number::Integer(integer(wanted) + step));
                    pattern.specials.truncate(random.below(6) as usize);
                    pattern
                        .specials
                        .extend(std::iter::once(wanted).chain(near.into_iter().filter(|_| random.one_in(3))));
                    pattern.rarity = 1 << random.below(4);
                }
                self.set_pattern(recipe, source, &pattern);
            }
        }
    }
}
