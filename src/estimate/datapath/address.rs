//! Addresses in unrolled code. Each is evaluated at a few points of the loops around it, which is much
//! quicker than a polynomial for each copy. What is the same at all points is taken to be constant.

use std::hash::BuildHasher;

use super::Builder;
use crate::dialect::Target;
use crate::estimate::constants::MOST_INFERRED_BANKS;
use crate::estimate::pipelining::Level;
use crate::estimate::storage::Ram;
use crate::facts::{Access, Atom, LoopId, Poly, gcd, iteration_among};
use crate::sema::WorkItemQuery;

/// The first iteration of every loop, the last, and two others.
const POINTS: usize = 4;
/// What is unknown is taken to be less than this. It is odd, so that the last point falls on no boundary.
const RANGE: u64 = 1021;

/// A value at each point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// How it differs from `position` at the points. Two with one base are a constant distance apart.
    pub base: [i64; POINTS],
    pub position: i64,
}

impl Address {
    fn of(values: [i64; POINTS]) -> Address {
        Address { base: values.map(|value| value.wrapping_sub(values[0])), position: values[0] }
    }

    fn values(self) -> [i64; POINTS] {
        self.base.map(|step| step.wrapping_add(self.position))
    }

    pub fn map(self, change: impl Fn(i64) -> i64) -> Address {
        Address::of(self.values().map(change))
    }

    /// The cyclic pieces that Vitis infers for an index: as many as leave its piece a constant.
    fn inferred_pieces(self, extent: u64) -> i64 {
        match self.base.iter().fold(0, |all, step| all | step) {
            0 if extent <= Target::PARTITION_LIMIT => extent.max(1) as i64,
            0 => 1,
            steps => (steps & steps.wrapping_neg()).clamp(1, MOST_INFERRED_BANKS),
        }
    }

    /// What never changes of an index. Steps of 16 leave it the same modulo 16.
    fn residue(self) -> i64 {
        let period = self.base.iter().map(|step| step.unsigned_abs()).fold(0, gcd);
        self.position.rem_euclid(period.clamp(1, i64::MAX as u64) as i64)
    }

    fn constant(self) -> Option<i64> {
        (self.base == [0; POINTS]).then_some(self.position)
    }
}

/// Where an element of a divided array lies.
pub struct Word {
    /// The piece in each dimension where the compiler can tell it, as one number.
    pub bank: u64,
    /// The piece in the others at the first point. Cyclic pieces rotate together if their number
    /// is a power of two or a hint asks for an interval, so words of one `group`
    /// that differ here never meet. Words of different groups may.
    pub rotation: u64,
    pub group: u64,
    /// Whether a branch picks the bank.
    pub is_switched: bool,
    /// The same for elements that a reshape joins.
    pub address: Address,
}

impl Builder<'_> {
    /// The value in this copy of the code, if it is a constant there.
    pub(super) fn constant(&self, value: &Poly) -> Option<i64> {
        value.value(&|atom| self.fixed(atom))
    }

    pub(super) fn fixed(&self, atom: &Atom) -> Option<i64> {
        let is_unit = matches!(atom, Atom::Query(WorkItemQuery::ComputeId, _));
        iteration_among(&self.copies, atom).or(is_unit.then_some(0))
    }

    pub(super) fn address(&self, value: &Poly) -> Address {
        Address::of(std::array::from_fn(|point| value.value(&|atom| Some(self.at(point, atom))).unwrap_or(0)))
    }

    fn at(&self, point: usize, atom: &Atom) -> i64 {
        let random = |seed: u64, range: u64| {
            (rustc_hash::FxBuildHasher.hash_one((point, atom, seed)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
                >> 32)
                % range
        };
        let Atom::Iteration(id, _) = *atom else {
            // A value that changes with an unrolled loop is another in each copy.
            let varies =
                |(id, _): &&(LoopId, i64)| atom.variance().meets(self.trace.iteration(*id).variance());
            let copy = self.copies.iter().chain(&self.lanes).filter(varies);
            let seed = copy.fold(0u64, |seed, &(_, at)| seed.wrapping_mul(RANGE).wrapping_add(at as u64));
            return self.fixed(atom).unwrap_or_else(|| random(seed, RANGE) as i64);
        };
        self.fixed(atom).unwrap_or_else(|| {
            let own = self.synthesis.loops[id];
            let trips = own.fixed_trips.map_or(RANGE + 1, |trips| (trips / own.factor).max(1));
            let iteration = match point {
                0 => 0,
                1 => trips - 1,
                _ => random(0, trips),
            };
            (iteration * own.factor) as i64 + iteration_among(&self.lanes, atom).unwrap_or(0)
        })
    }

    pub(super) fn word(&self, ram: &Ram, access: &Access, address: Address) -> Word {
        let mut word = Word { bank: 0, rotation: 0, group: 0, is_switched: false, address };
        let partitions_itself = ram.can_partition && self.context.is_pipelined;
        let subscripts = access.subscripts.as_ref().filter(|all| all.len() >= ram.dimensions.len());
        let has_target =
            matches!(self.context.level, Some(Level::Loop(id)) if self.synthesis.loops[id].target.is_some());
        let mut step = ram.element_size as i64;
        for (at, dimension) in ram.dimensions.iter().enumerate().rev() {
            let extent = dimension.extent.max(1) as i64;
            let partitions_itself = partitions_itself && dimension.pieces == 1;
            if dimension.pieces > 1 || partitions_itself {
                let index = match subscripts {
                    Some(all) => self.address(&all[at]),
                    None => address.map(|offset| offset.div_euclid(step).rem_euclid(extent)),
                };
                let piece = match partitions_itself {
                    true => index.map(|it| it.rem_euclid(index.inferred_pieces(dimension.extent))),
                    false => index.map(|it| dimension.locate(it).0),
                };
                if dimension.is_reshape {
                    let (own, within) = (index.values(), index.values().map(|it| dimension.locate(it).1));
                    let moved = |point: usize| (within[point] - own[point]).wrapping_mul(step);
                    let values = word.address.values();
                    word.address = Address::of(std::array::from_fn(|at| values[at].wrapping_add(moved(at))));
                } else {
                    let known = piece.constant();
                    let is_complete = dimension.pieces == dimension.extent;
                    let fixed = known.or(is_complete.then(|| index.residue())).unwrap_or(0);
                    word.bank = word.bank.wrapping_mul(extent as u64).wrapping_add(fixed as u64);
                    if known.is_none() {
                        let rotates = dimension.is_cyclic
                            && dimension.pieces > 1
                            && (dimension.pieces.is_power_of_two() || has_target);
                        word.is_switched |= !rotates && dimension.pieces > 1;
                        let (base, first) =
                            if rotates { (index.base, piece.position) } else { Default::default() };
                        word.rotation = word.rotation.wrapping_mul(extent as u64).wrapping_add(first as u64);
                        word.group = rustc_hash::FxBuildHasher.hash_one((word.group, at + 1, base));
                    }
                }
            }
            step = step.saturating_mul(extent);
        }
        word
    }
}
