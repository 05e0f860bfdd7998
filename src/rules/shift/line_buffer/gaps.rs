//! Chooses the stretches between taps that are cut out of the array.

use super::conditions::Conditions;
use super::positions::{Interval, Position, ROW};
use crate::facts::Poly;

/// Words in the shortest delay line. With fewer, a write would have to be read back before a
/// block RAM has finished it, and the loop could not start an iteration in every cycle.
pub const LEAST_DEPTH: i64 = 4;

/// Positions that stay in registers.
#[derive(Clone, Debug)]
pub struct Tap {
    pub interval: Interval,
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone, Debug)]
pub struct Gap {
    /// The whole words from `from` that fit before `to` are cut out. Both may depend on the row.
    pub interval: Interval,
    /// False if all that ever passes through it is one value, or if nothing reads what has passed.
    pub is_delayed: bool,
}

/// The array along the dimension in which it is shifted.
#[derive(Clone, Debug)]
pub struct Axis {
    pub length: Poly,
    /// Elements that one shift moves by, which make one word of a delay line.
    pub stride: Poly,
    /// Whether data moves towards index 0.
    pub descends: bool,
    /// How many rows there are, if each has its taps in other places.
    pub skewed_rows: Option<Poly>,
    /// Whether a word that no tap touches is left where each delay line hands its words on.
    /// The line may then be served at any time between two shifts.
    pub has_margin: bool,
}

impl Axis {
    /// `position` in the first row and in the last. What holds for both holds for those between.
    fn extremes(&self, position: &Poly) -> [Poly; 2] {
        let last = self.skewed_rows.as_ref().map_or_else(Poly::default, |rows| rows + -1);
        [Poly::default(), last].map(|row| position.with(&ROW, &row))
    }

    fn values(&self, position: &Poly) -> [i64; 2] {
        self.extremes(position).map(|extreme| extreme.now())
    }

    fn is_at_most(&self, small: &Poly, large: &Poly) -> bool {
        self.values(&(large - small)).iter().all(|&margin| margin >= 0)
    }

    fn assume_at_most(&self, small: &Poly, large: &Poly, conditions: &mut Conditions) {
        self.extremes(&(large - small))
            .iter()
            .for_each(|margin| conditions.at_most(&Poly::default(), margin));
    }

    /// What is left free below and above each gap.
    fn margins(&self) -> [Poly; 2] {
        [self.descends, !self.descends].map(|is_exit| &self.stride * i64::from(is_exit && self.has_margin))
    }

    /// The length of a gap in the row where it is longest.
    pub fn widest(&self, gap: &Gap) -> Poly {
        let [first, last] = self.extremes(&gap.interval.length());
        std::cmp::max_by_key(first, last, Poly::now)
    }

    pub fn depth(&self, gap: &Gap) -> i64 {
        self.widest(gap).now() / self.stride.now()
    }
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub axis: Axis,
    pub gaps: Vec<Gap>,
    /// In order. Gap `k` lies between the runs `k` and `k + 1`.
    runs: Vec<Vec<Tap>>,
}

impl Layout {
    /// Cuts out every stretch of at least `least_depth` words.
    pub fn new(axis: &Axis, mut taps: Vec<Tap>, least_depth: i64) -> Layout {
        let middle = |tap: &Tap| axis.values(&tap.interval.from).into_iter().fold(0, i64::saturating_add);
        taps.sort_by_key(middle);
        // For each tap, the lowest start from it on, if one is the lowest in every row.
        let mut starts: Vec<Option<&Poly>> = vec![None; taps.len()];
        let mut floor = [i64::MAX; 2];
        for (index, tap) in taps.iter().enumerate().rev() {
            let from = axis.values(&tap.interval.from);
            floor = [0, 1].map(|row| floor[row].min(from[row]));
            starts[index] = (from == floor).then_some(&tap.interval.from);
        }
        let mut layout = Layout { axis: axis.clone(), gaps: Vec::new(), runs: vec![Vec::new()] };
        // The ends of the taps so far, without those that another passes in every row.
        let mut ends: Vec<Poly> = Vec::new();
        let add_end = |ends: &mut Vec<Poly>, new: &Poly| {
            if !ends.iter().any(|end| axis.is_at_most(new, end)) {
                ends.retain(|end| !axis.is_at_most(end, new));
                ends.push(new.clone());
            }
        };
        let ([below, above], zero) = (axis.margins(), Poly::default());
        for (tap, start) in taps.iter().zip(starts) {
            if let ([end], Some(start)) = (&ends[..], start) {
                let gap =
                    Gap { interval: Interval { from: end + &below, to: start - &above }, is_delayed: true };
                // A branch that is never taken may hold an index outside the array.
                let is_inside = |edge| axis.is_at_most(&zero, edge) && axis.is_at_most(edge, &axis.length);
                if axis.depth(&gap) >= least_depth && is_inside(end) && is_inside(start) {
                    layout.gaps.push(gap);
                    layout.runs.push(Vec::new());
                    // A run holds a whole word, so that no word crosses two gaps in one shift.
                    add_end(&mut ends, &(start + &axis.stride));
                }
            }
            add_end(&mut ends, &tap.interval.to);
            layout.runs.last_mut().expect("there is a first run").push(tap.clone());
        }
        layout
    }

    /// Does without the delay lines that cannot matter, given that all elements of a row start alike.
    pub fn drop_idle_lines(&mut self) {
        for (index, gap) in self.gaps.iter_mut().enumerate() {
            let (below, above) = self.runs.split_at(index + 1);
            let (upstream, downstream) = if self.axis.descends { (above, below) } else { (below, above) };
            gap.is_delayed = upstream.iter().flatten().any(|tap| tap.writes)
                && downstream.iter().flatten().any(|tap| tap.reads);
        }
    }

    pub fn is_skewed(&self) -> bool {
        self.axis.skewed_rows.is_some()
    }

    /// The gaps that have a delay line, each with its number as the port shows it.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &Gap)> {
        (1..).zip(&self.gaps).filter(|(_, gap)| gap.is_delayed)
    }

    /// How many elements every row of a skewed array loses at least. A row keeps what is too short for a line.
    pub fn skewed_loss(&self) -> Poly {
        self.gaps.iter().fold(Poly::default(), |sum, gap| {
            let left_over = &(&self.axis.stride * if gap.is_delayed { LEAST_DEPTH } else { 1 }) + -1;
            &sum + &(&gap.interval.length() - &left_over)
        })
    }

    /// The length of a row once the gaps are cut out.
    pub fn kept(&self) -> i64 {
        let cut = |gap| self.axis.depth(gap) * self.axis.stride.now();
        self.axis.length.now()
            - if self.is_skewed() { self.skewed_loss().now() } else { self.gaps.iter().map(cut).sum() }
    }

    /// Whether cutting the gaps out leaves these positions where they are.
    pub fn is_unmoved(&self, interval: &Interval) -> bool {
        !self.is_skewed() && interval.to.now() <= self.gaps[0].interval.from.now()
    }

    /// Keeps each tap on its side of the gaps.
    pub fn assume(&self, conditions: &mut Conditions) {
        let (axis, [below, above]) = (&self.axis, self.axis.margins());
        for (index, Gap { interval: Interval { from, to }, .. }) in self.gaps.iter().enumerate() {
            for tap in &self.runs[index] {
                axis.assume_at_most(&(&tap.interval.to + &below), from, conditions);
            }
            for tap in &self.runs[index + 1] {
                axis.assume_at_most(&(to + &above), &tap.interval.from, conditions);
            }
            if let Some(Gap { interval: next, .. }) = self.gaps.get(index + 1) {
                axis.assume_at_most(&(to + &axis.stride), &next.from, conditions);
                // In some rows of a skewed array a gap ends before it starts.
                if self.is_skewed() {
                    axis.assume_at_most(from, &next.from, conditions);
                    axis.assume_at_most(to, &next.to, conditions);
                }
            }
        }
    }
}
