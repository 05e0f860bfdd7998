//! Counts the words and the bursts that a sequence of tokens needs.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::{ControlFlow, Range};

use super::carried::Carried;
use crate::estimate::constants::{COMBINED_WORDS, LINE_WORDS, MEMORY_WORD, TABLE_WORDS};
use crate::estimate::counts::{Counts, Places, Point};
use crate::facts::{Atom, Poly, RegionId};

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
    /// Whether its lane is found at run time, so that a counter moves on with each element and not with each token.
    pub is_packed: bool,
}

/// The words that a unit has on chip when a token comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeps {
    Nothing,
    /// Those of the token before. Its bursts rise, or else fall.
    Last {
        rises: bool,
    },
    /// Those too that the next stream has had lately.
    Window,
    /// The last that it had in each slot of a table.
    Table,
    /// Those that it has begun last.
    Recent,
}

/// What turns tokens into words.
pub struct Unit<'a> {
    pub element_size: i64,
    pub keeps: Keeps,
    pub carried: Carried<'a>,
}

/// The words in which the elements of a token lie.
type Words = Range<i64>;

impl Keeps {
    /// How many stretches are replayed, how many tokens fill the unit in each, and how many are then measured.
    fn sample(self) -> (u64, usize, usize) {
        match self {
            Keeps::Nothing | Keeps::Last { .. } => (32, 1, 8),
            Keeps::Window => (4, 1, 32),
            Keeps::Table => (4, 4 * TABLE_WORDS as usize, 64),
            Keeps::Recent => (8, 2 * COMBINED_WORDS, 4 * COMBINED_WORDS),
        }
    }
}

impl Unit<'_> {
    /// In the whole launch. `events` are in the order of the source.
    pub fn demand(&self, events: &[Event], counts: &Counts) -> Demand {
        let sends: Vec<_> = events.iter().filter(|event| event.index.is_none()).collect();
        let (stretches, filling, measured) = self.keeps.sample();
        let stretches = (stretches / sends.len().next_power_of_two() as u64).max(4);
        let (mut all, places) = (Demand::default(), places_of(events, counts));
        for send in sends {
            let mut sample = Demand::default();
            for (number, start) in (0..).zip(counts.starts(send.region, stretches)) {
                let weight = start.runs();
                let tokens = self.replay((events, &places), counts, (start, number), &|all| {
                    all.len() >= filling + measured
                });
                sample.add(self.per_token(&tokens, &self.missing(&tokens), filling), weight);
            }
            all.add_sample(sample, counts.runs(send.region));
        }
        all
    }

    /// The same for each stream of a window. They send their tokens together, and are replayed until the first has
    /// come to the words with which those above it began.
    pub fn window_demands(&self, streams: &[Vec<Event>], counts: &Counts) -> Vec<Demand> {
        let (stretches, _, measured) = self.keeps.sample();
        let send = |events: &[Event]| events.iter().find(|it| it.index.is_none()).and_then(|it| it.region);
        let mut samples = vec![Demand::default(); streams.len()];
        for number in 0..stretches as usize {
            let start = |events: &[Event]| counts.starts(send(events), stretches).nth(number);
            let replay = |events: &[Event], is_enough: &dyn Fn(&[Words]) -> bool| {
                let places = places_of(events, counts);
                start(events)
                    .map_or(Vec::new(), |start| self.replay((events, &places), counts, (start, 0), is_enough))
            };
            let first_word = |events: &Vec<Event>| replay(events, &|_| true).first().map_or(0, |it| it.start);
            let firsts = Vec::from_iter(streams.iter().map(first_word));
            let gaps =
                firsts.windows(2).map(|pair| pair[1] - pair[0]).filter(|gap| (0..LINE_WORDS).contains(gap));
            let (gap, Some(top)) = (gaps.max().unwrap_or(0), streams.last()) else { break };
            let has_passed = |all: &[Words]| all[all.len() - 1].start > firsts[firsts.len() - 1] + gap;
            let filling = replay(top, &has_passed).len();
            let mut above = Vec::new();
            for (events, sample) in streams.iter().zip(&mut samples).rev() {
                let tokens = replay(events, &|all| all.len() >= filling + measured);
                let fresh = self.missing(&tokens);
                let fetched = not_in_line(&fresh, &std::mem::replace(&mut above, fresh.clone()));
                let own = self.per_token(&tokens, &fresh, filling);
                let own = Demand { cycles: own.cycles, ..self.per_token(&tokens, &fetched, filling) };
                sample.add(own, start(events).map_or(0.0, |it| it.runs()));
            }
        }
        let whole = |(events, sample): (&Vec<Event>, Demand)| {
            let mut all = Demand::default();
            all.add_sample(sample, counts.runs(send(events)));
            all
        };
        streams.iter().zip(samples).map(whole).collect()
    }

    /// The words of some consecutive tokens. The stretch has a start and a number.
    fn replay<'c>(
        &self,
        (events, places): (&[Event], &Places),
        counts: &'c Counts<'c>,
        (start, number): (Point<'c>, i64),
        is_enough: &dyn Fn(&[Words]) -> bool,
    ) -> Vec<Words> {
        // An output counter rises with each token that has elements. Each stretch finds it elsewhere in a word.
        let (mut tokens, mut wanted, mut counter) = (Vec::new(), None::<Words>, number * 8);
        let is_long = !matches!(self.keeps, Keeps::Nothing | Keeps::Last { .. });
        counts.replay(places, start, is_long, &mut |at, point| {
            let Some(index) = events[at].index else {
                counter += i64::from(wanted.is_some());
                tokens.push(wanted.take().unwrap_or_default());
                return if is_enough(&tokens) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            };
            counter += i64::from(events[at].is_packed && wanted.is_some());
            let byte = self.index(index, point, counter).wrapping_mul(self.element_size);
            let word = byte.div_euclid(MEMORY_WORD as i64);
            let all = wanted.get_or_insert(word..word + 1);
            *all = all.start.min(word)..all.end.max(word + 1);
            ControlFlow::Continue(())
        });
        tokens
    }

    /// What comes from data is scattered, as far as its type lets it be: it is another number in each iteration that
    /// may change it.
    fn index(&self, index: &Poly, point: &Point, counter: i64) -> i64 {
        let Carried { rising, changing, narrow } = &self.carried;
        let scattered = |atom: &Atom| {
            let is_kept = changing.iter().any(|(own, condition)| *own == atom && point.fails(condition));
            let moment = (!is_kept).then(|| point.digest(atom.variance()));
            let bits = narrow.iter().find(|it| it.0 == atom).map_or(24, |it| it.1);
            match rising.contains(&atom) {
                true => counter,
                false => (rustc_hash::FxBuildHasher.hash_one((atom, moment)) % (1 << bits)) as i64,
            }
        };
        index.value(&|atom| point.known(atom).or_else(|| Some(scattered(atom)))).unwrap_or(0)
    }

    /// For each token, the words that the unit does not hold.
    fn missing(&self, tokens: &[Words]) -> Vec<Words> {
        let (mut last, mut held) = (0..0, VecDeque::new());
        let missing = |wanted: &Words| match self.keeps {
            _ if wanted.is_empty() => 0..0,
            Keeps::Nothing => wanted.clone(),
            Keeps::Last { .. } | Keeps::Window => {
                let last = std::mem::replace(&mut last, wanted.clone());
                match (last.contains(&wanted.start), last.contains(&(wanted.end - 1))) {
                    (true, _) => last.end..wanted.end.max(last.end),
                    (_, true) => wanted.start..last.start,
                    _ => wanted.clone(),
                }
            }
            Keeps::Table | Keeps::Recent => {
                let fresh = Vec::from_iter(wanted.clone().take(8).filter(|it| !held.contains(it)));
                for &word in &fresh {
                    match self.keeps {
                        Keeps::Table => held.retain(|&it: &i64| (it - word) % TABLE_WORDS != 0),
                        _ => held.truncate(COMBINED_WORDS - 1),
                    }
                    held.push_front(word);
                }
                fresh.first().map_or(0..0, |&first| first..first + fresh.len() as i64)
            }
        };
        tokens.iter().map(missing).collect()
    }

    /// The mean of the tokens after the first ones, which are `filling` the unit. `moved` has the words of each.
    fn per_token(&self, tokens: &[Words], moved: &[Words], filling: usize) -> Demand {
        let (mut sum, mut last, filling) = (
            Demand::default(),
            i64::MIN..i64::MIN,
            if filling < tokens.len() { filling } else { tokens.len() / 2 },
        );
        for (at, (wanted, moved)) in tokens.iter().zip(moved).enumerate() {
            let joins = match self.keeps {
                Keeps::Nothing => false,
                Keeps::Last { rises: false } => moved.end == last.start,
                _ => moved.start == last.end,
            };
            let [words, spanned] = [moved, wanted].map(|it| (it.end - it.start) as f64);
            let cycles = if self.keeps == Keeps::Recent { spanned } else { words }.max(1.0);
            let own = Demand { tokens: 1.0, cycles, words, jumps: f64::from(!moved.is_empty() && !joins) };
            sum.add(own, f64::from(at >= filling));
            last = if moved.is_empty() { last } else { moved.clone() };
        }
        let mut mean = Demand::default();
        mean.add(sum, 1.0 / sum.tokens.max(1.0));
        mean
    }
}

fn places_of(events: &[Event], counts: &Counts) -> Places {
    counts.places(events.iter().map(|event| event.region))
}

/// The `fresh` words of each token that are not in a line buffer, into which those of the load `above` go.
fn not_in_line(fresh: &[Words], above: &[Words]) -> Vec<Words> {
    let (mut latest, mut earlier) = (0..0, 0..0);
    let fetched = |(at, wanted): (usize, &Words)| {
        let passed = above.get(at).cloned().unwrap_or_default();
        if !passed.is_empty() && passed.start != latest.end {
            earlier = std::mem::replace(&mut latest, passed.start..passed.start);
        }
        latest.end += passed.end - passed.start;
        let age = |run: &Words| {
            (run.start <= wanted.start && wanted.end <= run.end).then_some(run.end - wanted.start)
        };
        let age = age(&latest).or_else(|| Some(age(&earlier)? + latest.end - latest.start));
        if age.is_some_and(|it| (passed.end - passed.start..=LINE_WORDS).contains(&it)) {
            0..0
        } else {
            wanted.clone()
        }
    };
    fresh.iter().enumerate().map(fetched).collect()
}

impl Demand {
    pub fn add(&mut self, other: Demand, times: f64) {
        self.tokens += other.tokens * times;
        self.cycles += other.cycles * times;
        self.words += other.words * times;
        self.jumps += other.jumps * times;
    }

    /// Adds so many `tokens` like those of a `sample`. Tokens that are too rare for it lie far apart.
    fn add_sample(&mut self, sample: Demand, tokens: f64) {
        let alone = Demand { tokens: 1.0, cycles: 1.0, words: 1.0, jumps: 1.0 };
        let sample = if sample.tokens > 0.0 { sample } else { alone };
        self.add(sample, tokens / sample.tokens);
    }
}
