//! What the probes have seen of each comparison, which steers the search for inputs.

use std::cmp::Ordering;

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

    pub(super) fn unseen(site: Site, scalar: Scalar) -> Self {
        Self { site, scalar, outcomes: 0, nearest: [0; 2], distance: f64::INFINITY, last: [0; 2] }
    }

    #[inline(always)]
    pub(super) fn see(&mut self, words: [u64; 2]) {
        // Each case of a switch is a comparison at the same site.
        let is_settled = self.outcomes == Self::ALL && matches!(self.site, Site::Expr(_));
        let is_repeated = self.last == words && self.outcomes != 0;
        self.last = words;
        if !is_settled && !is_repeated {
            self.measure();
        }
    }

    fn measure(&mut self) {
        let [left, right] = self.last;
        let (order, distance) = if self.scalar.is_float() {
            let [left, right] = self.last.map(|word| float_from_word(self.scalar, word));
            (left.partial_cmp(&right), (left - right).abs())
        } else if self.scalar.is_signed() {
            (Some((left as i64).cmp(&(right as i64))), (left as i64).abs_diff(right as i64) as f64)
        } else {
            (Some(left.cmp(&right)), left.abs_diff(right) as f64)
        };
        if self.outcomes == 0 {
            self.nearest = self.last;
        }
        self.outcomes |= match order {
            Some(Ordering::Less) => Self::LESS,
            Some(Ordering::Equal) => Self::EQUAL,
            Some(Ordering::Greater) => Self::GREATER,
            None => 0,
        };
        if distance > 0.0 && distance < self.distance {
            (self.nearest, self.distance) = (self.last, distance);
        }
    }
}
