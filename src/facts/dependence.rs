//! After how many iterations of a loop one access touches the bytes of another.

use std::ops::Range;

use super::{Access, LoopId, Poly, Trace, Variance};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    Never,
    /// No sooner than after this many, which is at least 1.
    Exactly(u64),
    Unknown,
}

/// What an access covers: bytes of its object, or elements along one dimension.
#[derive(Clone, Copy)]
struct Stretch<'a> {
    access: &'a Access,
    start: &'a Poly,
    length: u64,
}

impl<'a> Stretch<'a> {
    fn in_bytes(access: &'a Access) -> Self {
        Self { access, start: &access.offset, length: access.size }
    }
}

impl Trace {
    /// How many iterations after `first` the access `second` touches one of its bytes, if both are in
    /// one object. It holds as far as their offsets do: see [`super::Poly::assumes_no_wrap`].
    pub fn distance(&self, id: LoopId, first: &Access, second: &Access) -> Distance {
        self.constant_distance(id, [first, second].map(Stretch::in_bytes)).unwrap_or(Distance::Unknown)
    }

    /// The same for an estimate, which takes subscripts to stay within their dimensions, and rows of a length
    /// that only a run can tell not to overlap.
    pub fn likely_distance(&self, id: LoopId, first: &Access, second: &Access) -> Distance {
        let in_rows = || {
            let (gap, stride) = self.gap_and_stride(id, &first.offset, &second.offset)?;
            let rows = if stride.is_zero() { i64::from(gap.is_zero()) } else { gap.quotient(&stride)? };
            Some(if rows > 0 { Distance::Exactly(rows as u64) } else { Distance::Never })
        };
        let subscripts = first.subscripts.iter().zip(&second.subscripts).filter(|(a, b)| a.len() == b.len());
        let mut dimensions = subscripts.flat_map(|(a, b)| a.iter().zip(b)).map(|(a, b)| {
            [(first, a), (second, b)].map(|(access, start)| Stretch { access, start, length: 1 })
        });
        if dimensions.any(|both| self.constant_distance(id, both) == Some(Distance::Never)) {
            return Distance::Never;
        }
        self.constant_distance(id, [first, second].map(Stretch::in_bytes))
            .or_else(in_rows)
            .unwrap_or(Distance::Unknown)
    }

    /// How far `first` lies ahead of `second` in one iteration, and how far both move in each.
    fn gap_and_stride(&self, id: LoopId, first: &Poly, second: &Poly) -> Option<(Poly, Poly)> {
        let stride = self.stride(first, id).filter(|it| self.stride(second, id).as_ref() == Some(it))?;
        let inside = Variance::of_loops_from(self.loops[id].depth);
        Some((&first.without(inside) - &second.without(inside), stride))
    }

    fn constant_distance(&self, id: LoopId, [first, second]: [Stretch; 2]) -> Option<Distance> {
        let (gap, stride) = self.gap_and_stride(id, first.start, second.start)?;
        let (gap, stride) = (i128::from(gap.constant()?), i128::from(stride.constant()?));
        let (earlier, later) = (self.reach(id, first)?, self.reach(id, second)?);
        // The two overlap after `d` iterations if `low < d * stride < high`.
        let (low, high) = (gap + earlier.start - later.end, gap + earlier.end - later.start);
        let (low, high) = if stride < 0 { (-high, -low) } else { (low, high) };
        let least = low.checked_div_euclid(stride.abs()).map_or(1, |steps| (steps + 1).max(1));
        let overlap = low < least * stride.abs() && least * stride.abs() < high;
        let is_reached = self.trip_count(id, &|_| None).is_none_or(|trips| least < trips.into());
        Some(if overlap && is_reached { Distance::Exactly(least as u64) } else { Distance::Never })
    }

    /// What a stretch covers in one iteration of `id`, as the loops inside it run.
    fn reach(&self, id: LoopId, Stretch { access, start, length }: Stretch) -> Option<Range<i128>> {
        (access.route != super::Route::Copy).then_some(())?;
        let mut inner = self.loops_around(access.region).take_while(|&inner| inner != id);
        inner.try_fold(0..i128::from(length), |range, inner| {
            let stride = self.stride(start, inner)?.constant()?;
            let trips =
                if stride == 0 { 1 } else { u32::try_from(self.trip_count(inner, &|_| None)?).ok()? };
            let last = i128::from(stride) * i128::from(trips.saturating_sub(1));
            Some(range.start + last.min(0)..range.end + last.max(0))
        })
    }
}
