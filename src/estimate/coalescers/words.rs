//! Counts the words and the bursts that a sequence of tokens needs.

use std::hash::BuildHasher;
use std::ops::{ControlFlow, Range};

use super::carried::Carried;
use crate::estimate::constants::MEMORY_WORD;
use crate::estimate::counts::{Counts, Point};
use crate::facts::{Atom, Poly, RegionId};

/// The stretches that are replayed for one stream, and the tokens that are measured in each.
const STRETCHES: u64 = 32;
const TOKENS: usize = 8;

/// What the tokens of one stream, or of all, ask for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    pub tokens: f64,
    /// A token takes a cycle for each word that it moves, and at least one.
    pub cycles: f64,
    pub words: f64,
    /// The words that do not follow the one before.
    pub jumps: f64,
}

/// A place where a token is prepared or sent.
pub struct Event<'a> {
    pub region: Option<RegionId>,
    /// The index of an element that joins the next token. None where that token is sent.
    pub index: Option<&'a Poly>,
}

/// What turns tokens into words.
pub struct Unit<'a> {
    pub element_size: i64,
    /// Whether it keeps the words of one token for the next.
    pub holds_words: bool,
    pub carried: Carried<'a>,
}

impl Unit<'_> {
    /// In the whole launch. `events` are in the order of the source.
    pub fn demand(&self, events: &[Event], counts: &Counts) -> Demand {
        let regions: Vec<_> = events.iter().map(|event| event.region).collect();
        let sends: Vec<_> = events.iter().filter(|event| event.index.is_none()).collect();
        let stretches = (STRETCHES / sends.len().next_power_of_two() as u64).max(4);
        let mut all = Demand::default();
        for send in sends {
            let mut sample = Demand::default();
            for (number, start) in (0..).zip(counts.starts(send.region, stretches)) {
                let (weight, mut stretch) = (start.runs(), Stretch::new(self, number * TOKENS as i64));
                counts.replay(&regions, start, &mut |at, point| stretch.meet(&events[at], point));
                sample.add(stretch.per_token(), weight);
            }
            // Tokens that are too rare for the sample lie far apart.
            let alone = Demand { tokens: 1.0, cycles: 1.0, words: 1.0, jumps: 1.0 };
            let sample = if sample.tokens > 0.0 { sample } else { alone };
            all.add(sample, counts.runs(send.region) / sample.tokens);
        }
        all
    }
}

impl Demand {
    pub fn add(&mut self, other: Demand, times: f64) {
        self.tokens += other.tokens * times;
        self.cycles += other.cycles * times;
        self.words += other.words * times;
        self.jumps += other.jumps * times;
    }
}

/// What a unit does with some consecutive tokens. The first only tells what it holds.
struct Stretch<'a> {
    unit: &'a Unit<'a>,
    /// The words of the token that is being prepared, and of the last one that had any.
    wanted: Option<Range<i64>>,
    held: Range<i64>,
    /// The word that would continue the burst.
    next: i64,
    sent: usize,
    /// The value of an output counter, which rises with each token that has elements.
    filled: i64,
    first: Demand,
    rest: Demand,
}

impl<'a> Stretch<'a> {
    /// Output counters start at `filled`.
    fn new(unit: &'a Unit<'a>, filled: i64) -> Self {
        let (wanted, sent, first, rest) = Default::default();
        Self { unit, wanted, held: 0..0, next: i64::MIN, sent, filled, first, rest }
    }

    /// What comes from data is scattered: it is another number in each iteration that may change it.
    fn index(&self, index: &Poly, point: &Point) -> i64 {
        let Carried { rising, changing } = &self.unit.carried;
        let scattered = |atom: &Atom| {
            let is_kept = changing.iter().any(|(own, condition)| *own == atom && point.fails(condition));
            let moment = (!is_kept).then(|| point.digest(atom.variance()));
            match rising.contains(&atom) {
                true => self.filled,
                false => (rustc_hash::FxBuildHasher.hash_one((atom, moment)) % (1 << 24)) as i64,
            }
        };
        index.value(&|atom| point.known(atom).or_else(|| Some(scattered(atom)))).unwrap_or(0)
    }

    fn meet(&mut self, event: &Event, point: &Point) -> ControlFlow<()> {
        if let Some(index) = event.index {
            let word =
                self.index(index, point).wrapping_mul(self.unit.element_size).div_euclid(MEMORY_WORD as i64);
            let wanted = self.wanted.get_or_insert(word..word + 1);
            *wanted = wanted.start.min(word)..wanted.end.max(word + 1);
            return ControlFlow::Continue(());
        }
        let mut own = Demand { tokens: 1.0, cycles: 1.0, ..Demand::default() };
        if let Some(wanted) = self.wanted.take() {
            let fresh = match (self.held.contains(&wanted.start), self.held.contains(&(wanted.end - 1))) {
                (true, _) => self.held.end..wanted.end,
                (_, true) => wanted.start..self.held.start,
                _ => wanted.clone(),
            };
            if !fresh.is_empty() {
                own.words = (fresh.end - fresh.start) as f64;
                (own.cycles, own.jumps, self.next) =
                    (own.words, f64::from(fresh.start != self.next), fresh.end);
            }
            self.filled += 1;
            (self.held, self.next) =
                if self.unit.holds_words { (wanted, self.next) } else { (0..0, i64::MIN) };
        }
        if self.sent == 0 { &mut self.first } else { &mut self.rest }.add(own, 1.0);
        self.sent += 1;
        if self.sent > TOKENS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn per_token(&self) -> Demand {
        let (mut mean, measured) = (Demand::default(), if self.sent > 1 { self.rest } else { self.first });
        mean.add(measured, 1.0 / measured.tokens.max(1.0));
        mean
    }
}
