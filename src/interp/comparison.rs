//! What the probes have seen of each comparison, which steers the search for inputs.

use crate::ir::Site;
use crate::ir::builtins::float_from_word;
use crate::sema::Scalar;

/// What one comparison in the source saw. Operands are as registers hold them.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub site: Site,
    pub scalar: Scalar,
    /// Those of `LESS`, `EQUAL` and `GREATER` that came about.
    pub outcomes: u8,
    /// The unequal operands that were nearest to each other, and how near.
    pub nearest: [u64; 2],
    pub distance: f64,
    pub last: [u64; 2],
}

impl Comparison {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const ALL: u8 = 7;
}

/// What one comparison has seen so far. Native code updates it as [`Probe::see`] does.
pub(super) struct Probe {
    site: Site,
    scalar: Scalar,
    pub outcomes: u8,
    pub nearest: [u64; 2],
    /// Orders pairs of operands by their distance, with equal ones after all others.
    pub rank: u64,
    pub last: [u64; 2],
}

impl Probe {
    pub const EQUAL_RANK: u64 = u64::MAX - 1;
    /// That of no operands, and of a NaN.
    pub const NO_RANK: u64 = u64::MAX;

    pub fn new(site: Site, scalar: Scalar) -> Self {
        Self { site, scalar, outcomes: 0, nearest: [0; 2], rank: Self::NO_RANK, last: [0; 2] }
    }

    /// Whether there is no more to learn at `site` once all outcomes have come about. That is not so
    /// for a switch, where each case is a comparison at the same site.
    pub fn settles(site: Site) -> bool {
        matches!(site, Site::Expr(_))
    }

    #[inline(always)]
    pub fn see(&mut self, words: [u64; 2]) {
        self.last = words;
        if self.outcomes != Comparison::ALL || !Self::settles(self.site) {
            self.measure();
        }
    }

    fn measure(&mut self) {
        let [left, right] = self.last;
        let (order, gap) = if self.scalar.is_float() {
            let [left, right] = self.last.map(|word| float_from_word(self.scalar, word));
            // The bits of positive floats are in the order of their values.
            (left.partial_cmp(&right), (left - right).abs().to_bits())
        } else if self.scalar.is_signed() {
            (Some((left as i64).cmp(&(right as i64))), (left as i64).abs_diff(right as i64))
        } else {
            (Some(left.cmp(&right)), left.abs_diff(right))
        };
        let Some(order) = order else { return };
        self.outcomes |= 1 << (order as i8 + 1);
        let rank = if order.is_eq() { Self::EQUAL_RANK } else { gap - 1 };
        if rank < self.rank {
            (self.nearest, self.rank) = (self.last, rank);
        }
    }

    /// None if it was not reached.
    pub fn seen(&self) -> Option<Comparison> {
        let Probe { site, scalar, outcomes, nearest, rank, last } = *self;
        (outcomes != 0).then(|| {
            let distance = match rank {
                Self::EQUAL_RANK => f64::INFINITY,
                _ if scalar.is_float() => f64::from_bits(rank + 1),
                _ => (rank + 1) as f64,
            };
            Comparison { site, scalar, outcomes, nearest, distance, last }
        })
    }
}
