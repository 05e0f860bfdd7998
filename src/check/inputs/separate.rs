//! Turns a recipe on which the original races into one whose work-items keep apart.

use super::influence::Question;
use super::odds;
use super::pattern::{Kind, Pattern};
use super::recipe::Recipe;
use super::search::Search;
use super::space::{Role, Variable};
use crate::check::Case;
use crate::check::trial::Ruling;
use crate::interp::Race;
use crate::launch::Number;
use crate::sema::Space;

/// The arguments that are tried as pitches for one race, and the races that this is done for.
const MOST_SUSPECTS: usize = 6;
const MOST_FITTINGS: usize = 6;
/// Room for a halo, or for a tile that is wider than its group.
const MARGIN: u64 = 64;
/// A launch that is too small for its size to be under suspicion.
const FEW_ITEMS: u64 = 64;

/// The least value of an argument that keeps work-items apart, as the pitch of the rows that they write.
#[derive(Clone, Copy)]
struct Floor {
    field: usize,
    extent: Extent,
}

#[derive(Clone, Copy)]
enum Extent {
    /// That of the range along this axis, which is what most hosts pass.
    Axis(usize),
    /// So many times that of the longest axis, and a margin.
    Ample(u64),
}

/// What a search has learnt from the races that it met.
#[derive(Default)]
pub(super) struct Pitches {
    floors: Vec<Floor>,
    fittings: usize,
}

impl Search<'_, '_> {
    /// Applies what is known to avoid races. None if `racing` has all that already.
    pub(super) fn fit_to_range(&self, racing: &Recipe) -> Option<Recipe> {
        let mut recipe = self.raised(racing, &self.pitches.floors);
        for member in &self.space.members {
            let is_told = self.space.side.traits[member.kernel].tells_groups_apart;
            // Such groups all do the same work.
            for (&(_, groups), _) in member.axes.iter().zip(is_told).filter(|(_, is_told)| !is_told) {
                self.space.set_alone(&mut recipe, groups, Number::Integer(1));
            }
        }
        (recipe.values != racing.values).then_some(recipe)
    }

    fn raised(&self, recipe: &Recipe, floors: &[Floor]) -> Recipe {
        let mut raised = recipe.clone();
        for &Floor { field, extent } in floors {
            let range =
                recipe.launch(&self.space.members[self.space.fields[field].member], Vec::new()).global;
            let least = match extent {
                Extent::Axis(axis) => range[axis],
                Extent::Ample(times) => range.into_iter().max().unwrap_or(1) * times + MARGIN,
            };
            let value = raised.size(Variable::Field(field)).max(least.into());
            self.space.set(&mut raised, field, Number::Integer(value));
        }
        raised
    }

    /// Whether the two sides, which differ beside a race on `racing`, still do with no more work-items than have
    /// agreed without one. If not, the size of the launch may be the cause, and not its race.
    pub(super) fn differs_at_compared_size(&mut self, mut racing: Recipe) -> bool {
        let (space, mut case) = (self.space, self.space.case(&racing));
        let is_too_large = |case: &Case| case.most_items() > self.most_items.max(FEW_ITEMS);
        if !is_too_large(&case) {
            return true;
        }
        let sizes = || {
            (0..space.fields.len()).filter(|&it| matches!(space.fields[it].role, Role::Groups | Role::Local))
        };
        while is_too_large(&case) {
            let size = |field: usize| racing.size(Variable::Field(field));
            let order =
                |&field: &usize| (size(field) > 2, space.fields[field].role == Role::Groups, size(field));
            let Some(field) = sizes().max_by_key(order) else { break };
            let before = size(field);
            space.set_alone(&mut racing, field, Number::Integer((before + 1) / 2));
            if racing.size(Variable::Field(field)) == before {
                break;
            }
            case = space.case(&racing);
        }
        let run = self.sides[0].run(&case);
        let Some(trial) = self.trial.as_mut().filter(|_| run.fault.is_none()) else { return false };
        trial.keep_provisional_doubt();
        if let Ruling::Same(port) = trial.compare(&case, &run, &[]) {
            trial.find_hazard(&case, [&run, &port], true);
        }
        trial.provisional_doubt.take().is_some()
    }

    /// Another recipe that may not have `race`.
    pub(super) fn separate(&mut self, racing: &Recipe, race: &Race) -> Option<Recipe> {
        let space = self.space;
        let member = space.members.iter().position(|member| member.kernel == race.accesses[0].0.kernel)?;
        let behind = race.accesses.map(|(_, site, _)| space.integer_variables(Question::Value(site)));
        let mut suspects = space.all_variables();
        suspects.retain(|suspect| behind.iter().any(|variables| variables.contains(suspect)));
        if let Some(floors) = self.find_floors(racing, race, member, &suspects) {
            self.pitches.floors.extend(floors);
            return self.fit_to_range(racing);
        }
        let mut recipe = racing.clone();
        let sizes = Vec::from_iter(space.members[member].axes.iter().filter_map(|&(local, _)| local));
        let is_data = |suspect: &Variable| matches!(suspect, Variable::Source(_));
        match () {
            _ if self.random.one_in(odds::BLIND_SEPARATION) => {
                space.mutate(&mut recipe, &suspects, &mut self.random)
            }
            _ if !sizes.is_empty()
                && (race.memory.space == Space::Local || !suspects.iter().any(is_data)) =>
            {
                // Groups that share a tile must mostly have its shape.
                let tile = *self.random.pick(&[&space.tiles[..], &[4, 8, 16]].concat());
                let size = tile << u32::from(self.random.one_in(odds::TWO_TILES));
                sizes
                    .into_iter()
                    .for_each(|field| space.set(&mut recipe, field, Number::Integer(size.into())));
            }
            _ if suspects.iter().any(is_data) => self.scatter(&mut recipe, &suspects),
            _ => space.mutate(&mut recipe, &suspects, &mut self.random),
        }
        Some(recipe)
    }

    /// Spreads out the indexes that are read from buffers, and makes the values that meet there equal.
    fn scatter(&mut self, recipe: &mut Recipe, suspects: &[Variable]) {
        let counts = self.space.integer_variables(Question::AllRepeats);
        for suspect in suspects.iter().filter(|suspect| !counts.contains(suspect)) {
            let Variable::Source(source) = *suspect else { continue };
            let pattern = match self.space.sources[source].steers {
                true if self.random.one_in(2) => {
                    Pattern::new(Kind::Ramp, Pattern::UNIT << self.random.below(5))
                }
                true => Pattern::new(Kind::Positive, 1 << self.random.between(10, 15)),
                false if self.random.one_in(2) => Pattern::new(Kind::Constant, self.random.below(100)),
                false => continue,
            };
            self.space.set_pattern(recipe, source, &pattern);
        }
    }

    /// Tries arguments as pitches, the tightest fit first, until the memory of `race` has none.
    fn find_floors(
        &mut self,
        racing: &Recipe,
        race: &Race,
        member: usize,
        suspects: &[Variable],
    ) -> Option<Vec<Floor>> {
        let space = self.space;
        let argument = |suspect: &Variable| match *suspect {
            Variable::Field(field) => Some(field).filter(|&it| {
                space.fields[it].member == member && matches!(space.fields[it].role, Role::Argument(_))
            }),
            Variable::Source(_) => None,
        };
        let fields: Vec<_> = suspects.iter().filter_map(argument).take(MOST_SUSPECTS).collect();
        (!fields.is_empty() && self.pitches.fittings < MOST_FITTINGS).then_some(())?;
        self.pitches.fittings += 1;
        let axes = (0..space.members[member].axes.len()).map(Extent::Axis);
        let all = |extent| Vec::from_iter(fields.iter().map(|&field| Floor { field, extent }));
        let each = |extent| all(extent).into_iter().map(|floor| vec![floor]);
        let in_order = |fields: &[usize]| {
            Vec::from_iter(fields.iter().zip(axes.clone()).map(|(&field, extent)| Floor { field, extent }))
        };
        let exact = axes.clone().flat_map(each).chain(fields.windows(axes.len().max(2)).map(in_order));
        let ample = [2, 16].map(Extent::Ample).into_iter().flat_map(|it| each(it).chain([all(it)]));
        exact.chain(ample).find(|floors| {
            let raised = self.raised(racing, floors);
            raised.values != racing.values && self.spent() < self.goal.allowance && {
                let case = space.case(&raised);
                let run = space.side.run(&case);
                let is_there = |other: &Race| other.memory == race.memory;
                run.fault.is_none()
                    && run.has_results()
                    && !space.side.find_races(&case, &run).races.iter().any(is_there)
            }
        })
    }
}
