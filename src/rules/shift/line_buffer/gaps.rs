//! Chooses the stretches between taps that are cut out of the array.

use super::evaluate::Interval;
use super::formula::{Assumptions, Factor, Formula};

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
    pub length: Formula,
    /// Elements that one shift moves by, which make one word of a delay line.
    pub stride: Formula,
    /// Whether data moves towards index 0.
    pub descends: bool,
    /// How many rows there are, if each has its taps in other places.
    pub skewed_rows: Option<Formula>,
    /// Whether a word that no tap touches is left where each delay line hands its words on.
    /// The line may then be served at any time between two shifts.
    pub has_margin: bool,
}

impl Axis {
    /// `formula` in the first row and in the last. What holds for both holds for those between.
    fn extremes(&self, formula: &Formula) -> [Formula; 2] {
        let last = self.skewed_rows.as_ref().map_or_else(Formula::default, |rows| rows + -1);
        [Formula::default(), last].map(|row| formula.with(&Factor::Row, &row))
    }

    fn values(&self, formula: &Formula) -> [i64; 2] {
        self.extremes(formula).map(|extreme| extreme.value())
    }

    fn is_at_most(&self, small: &Formula, large: &Formula) -> bool {
        self.values(&(large - small)).iter().all(|&margin| margin >= 0)
    }

    fn assume_at_most(&self, small: &Formula, large: &Formula, assumptions: &mut Assumptions) {
        self.extremes(&(large - small))
            .iter()
            .for_each(|margin| assumptions.at_most(&Formula::default(), margin));
    }

    /// What is left free below and above each gap.
    fn margins(&self) -> [Formula; 2] {
        [self.descends, !self.descends].map(|is_exit| &self.stride * i64::from(is_exit && self.has_margin))
    }

    /// The length of a gap in the row where it is longest.
    pub fn widest(&self, gap: &Gap) -> Formula {
        let [first, last] = self.extremes(&(&gap.interval.to - &gap.interval.from));
        std::cmp::max_by_key(first, last, Formula::value)
    }

    pub fn depth(&self, gap: &Gap) -> i64 {
        self.widest(gap).value() / self.stride.value()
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
        let mut starts: Vec<Option<&Formula>> = vec![None; taps.len()];
        let mut floor = [i64::MAX; 2];
        for (index, tap) in taps.iter().enumerate().rev() {
            let from = axis.values(&tap.interval.from);
            floor = [0, 1].map(|row| floor[row].min(from[row]));
            starts[index] = (from == floor).then_some(&tap.interval.from);
        }
        let mut layout = Layout { axis: axis.clone(), gaps: Vec::new(), runs: vec![Vec::new()] };
        // The ends of the taps so far, without those that another passes in every row.
        let mut ends: Vec<Formula> = Vec::new();
        let add_end = |ends: &mut Vec<Formula>, new: &Formula| {
            if !ends.iter().any(|end| axis.is_at_most(new, end)) {
                ends.retain(|end| !axis.is_at_most(end, new));
                ends.push(new.clone());
            }
        };
        let ([below, above], zero) = (axis.margins(), Formula::default());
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
    pub fn skewed_loss(&self) -> Formula {
        self.gaps.iter().fold(Formula::default(), |sum, gap| {
            let left_over = &(&self.axis.stride * if gap.is_delayed { LEAST_DEPTH } else { 1 }) + -1;
            &sum + &(&(&gap.interval.to - &gap.interval.from) - &left_over)
        })
    }

    /// The length of a row once the gaps are cut out.
    pub fn kept(&self) -> i64 {
        let cut = |gap| self.axis.depth(gap) * self.axis.stride.value();
        self.axis.length.value()
            - if self.is_skewed() { self.skewed_loss().value() } else { self.gaps.iter().map(cut).sum() }
    }

    /// Whether cutting the gaps out leaves these positions where they are.
    pub fn is_unmoved(&self, interval: &Interval) -> bool {
        !self.is_skewed() && interval.to.value() <= self.gaps[0].interval.from.value()
    }

    /// Keeps each tap on its side of the gaps.
    pub fn assume(&self, assumptions: &mut Assumptions) {
        let (axis, [below, above]) = (&self.axis, self.axis.margins());
        for (index, Gap { interval: Interval { from, to }, .. }) in self.gaps.iter().enumerate() {
            for tap in &self.runs[index] {
                axis.assume_at_most(&(&tap.interval.to + &below), from, assumptions);
            }
            for tap in &self.runs[index + 1] {
                axis.assume_at_most(&(to + &above), &tap.interval.from, assumptions);
            }
            if let Some(Gap { interval: next, .. }) = self.gaps.get(index + 1) {
                axis.assume_at_most(&(to + &axis.stride), &next.from, assumptions);
                // In some rows of a skewed array a gap ends before it starts.
                if self.is_skewed() {
                    axis.assume_at_most(from, &next.from, assumptions);
                    axis.assume_at_most(to, &next.to, assumptions);
                }
            }
        }
    }
}
