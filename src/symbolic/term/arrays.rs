//! Arrays of bytes. They have no bounds, and words are stored with their low byte first.

use super::{Kind, Node, Range, Term, Terms};
use crate::limits::deep;

/// How many stores are looked through for the size of the value at one position.
const MOST_STORES: usize = 256;

/// Where the bytes that are read lie, relative to those that were written.
enum Overlap {
    Apart,
    /// They start so far in.
    Inside(u64),
    Partial,
    Unknown,
}

impl Terms {
    pub fn filled(&mut self, byte: Term) -> Term {
        let byte = self.wrap(byte, 8, false);
        self.make(Kind::Filled, &[byte])
    }

    pub fn table(&mut self, bytes: &[u8]) -> Term {
        let number = self.tables.iter().position(|known| known == bytes).unwrap_or_else(|| {
            self.tables.push(bytes.to_vec());
            self.tables.len() - 1
        });
        self.make(Kind::Table(number as u32), &[])
    }

    pub fn view(&mut self, array: Term, from: Term) -> Term {
        match self.node(array) {
            Node { kind, .. } if from == Term::ZERO || kind == Kind::Filled => array,
            Node { kind: Kind::View, operands: [whole, start, _] } => {
                let from = self.add(start, from);
                self.view(whole, from)
            }
            _ => self.make(Kind::View, &[array, from]),
        }
    }

    /// `size` is 1, 2, 4 or 8.
    pub fn store(&mut self, mut array: Term, at: Term, size: u8, value: Term) -> Term {
        let latest = self.node(array);
        if latest.kind == Kind::Store(size) && latest.operands[1] == at {
            array = latest.operands[0];
        }
        let value = self.wrap(value, u32::from(size) * 8, false);
        self.make(Kind::Store(size), &[array, at, value])
    }

    pub fn splice(&mut self, array: Term, at: Term, length: u64, source: Term) -> Term {
        self.make(Kind::Splice(length), &[array, at, source])
    }

    fn overlap(&mut self, (read, size): (Term, u64), (written, length): (Term, u64)) -> Overlap {
        self.spend(1);
        let [(base, offset), (its_base, its_offset)] = [read, written].map(|at| self.split(at));
        let (size, length) = (size as i64, length as i64);
        if base == its_base {
            return match offset.wrapping_sub(its_offset) as i64 {
                distance if distance <= -size || distance >= length => Overlap::Apart,
                distance if distance >= 0 && distance + size <= length => Overlap::Inside(distance as u64),
                _ => Overlap::Partial,
            };
        }
        let (own, its) = (self.range(read), self.range(written));
        let is_near = Range::of_bits(62, true).contains(own.union(its));
        if is_near && (own.high + size <= its.low || its.high + length <= own.low) {
            Overlap::Apart
        } else {
            Overlap::Unknown
        }
    }

    /// `size` is 1, 2, 4 or 8.
    pub fn load(&mut self, mut array: Term, mut at: Term, size: u8) -> Term {
        loop {
            let Node { kind, operands: [a, b, c] } = self.node(array);
            let length = match kind {
                Kind::Filled => return self.scale(a, (u64::MAX / 255) >> (64 - size * 8)),
                Kind::Table(number) => {
                    let bytes = &self.tables[number as usize];
                    let known = self.value(at).and_then(|at| bytes.get(at as usize..)?.get(..size.into()));
                    let Some(known) = known else { break };
                    return self
                        .constant(known.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
                }
                Kind::View => {
                    (array, at) = (a, self.add(b, at));
                    continue;
                }
                Kind::Choice if self.value(at).is_some() || self.kind(b) == Kind::View => {
                    return self.remembered(Kind::Load(size), &[array, at], |terms, _| {
                        let [then, otherwise] = [b, c].map(|arm| deep(|| terms.load(arm, at, size)));
                        terms.choose(a, then, otherwise)
                    });
                }
                Kind::Store(length) => length.into(),
                Kind::Splice(length) => length,
                _ => break,
            };
            match self.overlap((at, size.into()), (b, length)) {
                Overlap::Apart => array = a,
                Overlap::Inside(distance) if self.is_array(c) => (array, at) = (c, self.constant(distance)),
                Overlap::Inside(distance) => return self.field(c, distance as u8 * 8, size * 8, false),
                Overlap::Partial => return self.load_halves(array, at, size),
                Overlap::Unknown => break,
            }
        }
        self.make(Kind::Load(size), &[array, at])
    }

    /// The same, but it also looks into each choice, and into a copy that covers all that `at` can be.
    pub fn load_throughout(&mut self, array: Term, at: Term, size: u8) -> Term {
        let word = self.load(array, at, size);
        let Node { kind: Kind::Load(size), operands: [array, at, _] } = self.node(word) else { return word };
        // A third operand sets this question apart from the load itself.
        self.remembered(Kind::Load(size), &[array, at, Term::ONE], |terms, _| {
            let Node { kind, operands: [a, b, c] } = terms.node(array);
            match kind {
                Kind::Choice => {
                    let [then, otherwise] = [b, c].map(|arm| deep(|| terms.load_throughout(arm, at, size)));
                    terms.choose(a, then, otherwise)
                }
                Kind::Splice(length) => {
                    let distance = terms.subtract(at, b);
                    let inside = Range { low: 0, high: length as i64 - i64::from(size) };
                    match inside.contains(terms.range(distance)) {
                        true => deep(|| terms.load_throughout(c, distance, size)),
                        false => word,
                    }
                }
                _ => word,
            }
        })
    }

    fn load_halves(&mut self, array: Term, at: Term, size: u8) -> Term {
        let middle = self.plus(at, u64::from(size / 2));
        let [low, high] = [at, middle].map(|at| self.load(array, at, size / 2));
        self.join(low, high, size / 2)
    }

    /// The word of which these are the halves, with `size` bytes each.
    pub fn join(&mut self, low: Term, high: Term, size: u8) -> Term {
        let (first, second, bits) = (self.node(low), self.node(high), size * 8);
        let [whole, at, _] = first.operands;
        if first.kind == Kind::Load(size)
            && second == (Node { operands: [whole, self.plus(at, size.into()), Term::ZERO], ..first })
        {
            return self.make(Kind::Load(size * 2), &[whole, at]);
        }
        if let Kind::Field { low: start, .. } = second.kind
            && let Some(start) = start.checked_sub(bits).filter(|start| start + bits * 2 <= 64)
        {
            let both = self.field(second.operands[0], start, bits * 2, false);
            if [0, bits].map(|part| self.field(both, part, bits, false)) == [low, high] {
                return both;
            }
        }
        self.add_scaled(low, high, 1 << bits)
    }

    /// The size of the value that was stored at `at`, if that is plain to see. A copy that keeps such values
    /// whole leaves the same terms as assignments would.
    pub fn stored_size(&mut self, mut array: Term, mut at: Term) -> Option<u8> {
        for _ in 0..MOST_STORES {
            let Node { kind, operands: [a, b, c] } = self.node(array);
            match kind {
                Kind::View => (array, at) = (a, self.add(b, at)),
                Kind::Choice => array = b,
                Kind::Store(size) => match self.overlap((at, 1), (b, size.into())) {
                    Overlap::Apart => array = a,
                    Overlap::Inside(0) => return Some(size),
                    _ => return None,
                },
                Kind::Splice(length) => match self.overlap((at, 1), (b, length)) {
                    Overlap::Apart => array = a,
                    Overlap::Inside(distance) => (array, at) = (c, self.constant(distance)),
                    _ => return None,
                },
                _ => return None,
            }
        }
        None
    }

    /// A load as a choice between the latest write and what was there before. None for a load from a
    /// variable, or from a table of more than `most_entries`.
    pub fn expand_load(&mut self, load: Term, most_entries: usize) -> Option<Term> {
        let Node { kind: Kind::Load(size), operands: [array, at, _] } = self.node(load) else { return None };
        let Node { kind, operands: [a, b, c] } = self.node(array);
        let length = match kind {
            Kind::Choice => {
                let [then, otherwise] = [b, c].map(|arm| self.load(arm, at, size));
                return Some(self.choose(a, then, otherwise));
            }
            Kind::Table(number) => return self.look_up(number, at, size, most_entries),
            Kind::Store(length) => length.into(),
            Kind::Splice(length) => length,
            _ => return None,
        };
        let distance = self.subtract(at, b);
        if !self.is_multiple(distance, size.into()) || length % u64::from(size) != 0 {
            let middle = self.plus(at, u64::from(size / 2));
            let [low, high] = [at, middle].map(|at| self.load(array, at, size / 2));
            return Some(self.add_scaled(low, high, 1 << (size * 4)));
        }
        let (is_hit, written) = if kind == Kind::Store(size) {
            (self.equal(at, b), c)
        } else if self.is_array(c) {
            (self.is_within(distance, 0, length as i64 - 1), self.load(c, distance, size))
        } else {
            let count = self.scale(distance, 8);
            let shifted = self.shift_right(c, count, false);
            (self.is_within(distance, 0, length as i64 - 1), self.wrap(shifted, u32::from(size) * 8, false))
        };
        let earlier = self.load(a, at, size);
        Some(self.choose(is_hit, written, earlier))
    }

    /// Beyond the table, the result is any word.
    fn look_up(&mut self, table: u32, at: Term, size: u8, most_entries: usize) -> Option<Term> {
        let stride = if self.is_multiple(at, size.into()) { size.into() } else { 1 };
        let last = self.tables[table as usize].len().checked_sub(size.into())?;
        (last / stride < most_entries).then_some(())?;
        let (array, beyond) =
            (self.make(Kind::Table(table), &[]), self.variable(Range::of_bits(u32::from(size) * 8, false)));
        Some((0..=last as u64).step_by(stride).fold(beyond, |others, position| {
            let position = self.constant(position);
            let (is_hit, entry) = (self.equal(at, position), self.load(array, position, size));
            self.choose(is_hit, entry, others)
        }))
    }
}
