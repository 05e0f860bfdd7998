//! Gates and the arithmetic that is made of them, as clauses for CaDiCaL.

use rustc_hash::FxHashMap;

use crate::random::Random;

/// A variable of the solver, or with a minus sign its negation.
pub type Bit = i32;
pub const TRUE: Bit = 1;
pub const FALSE: Bit = -1;

pub struct Circuit {
    /// Each ends with a 0. They are held back, since constants alone settle many questions.
    clauses: Vec<Bit>,
    /// The inputs of each gate. An `and` has a third of 0.
    gates: FxHashMap<[Bit; 3], Bit>,
    /// What each variable is, from 1 on: the inputs of its gate, or zeros if it is free.
    definitions: Vec<[Bit; 3]>,
    /// The clauses that are no gate's.
    required: Vec<Bit>,
    solver: Option<cadical::Solver>,
}

pub fn constant(word: u64, width: usize) -> Vec<Bit> {
    (0..width).map(|bit| if word >> bit & 1 == 1 { TRUE } else { FALSE }).collect()
}

pub fn inverted(bits: &[Bit]) -> Vec<Bit> {
    bits.iter().map(|bit| -bit).collect()
}

impl Circuit {
    pub fn new() -> Self {
        let (clauses, definitions) = (vec![TRUE, 0], vec![[0; 3]]);
        Self { clauses, gates: FxHashMap::default(), definitions, required: Vec::new(), solver: None }
    }

    pub fn size(&self) -> u64 {
        self.definitions.len() as u64
    }

    pub fn input(&mut self) -> Bit {
        self.definitions.push([0; 3]);
        self.definitions.len() as Bit
    }

    fn gate(&mut self, inputs: [Bit; 3]) -> Bit {
        self.definitions.push(inputs);
        self.gates.insert(inputs, self.definitions.len() as Bit);
        self.definitions.len() as Bit
    }

    /// One of `bits` must hold.
    pub fn require(&mut self, bits: &[Bit]) {
        self.clauses.extend(bits.iter().chain(&[0]));
        self.required.extend(bits.iter().chain(&[0]));
    }

    /// Whether all that is required holds on one of some hundred random inputs. Where it can hold, that mostly
    /// shows at a small part of what it costs to start the solver.
    pub fn holds_by_chance(&self) -> bool {
        let (mut random, mut values) = (Random::new(0), Vec::with_capacity(self.definitions.len()));
        let value = |values: &[u64], bit: Bit| {
            let word = values[bit.unsigned_abs() as usize - 1];
            if bit < 0 { !word } else { word }
        };
        // The bits of a number follow each other, so the rarer a change, the smaller or rounder the numbers.
        [1, 2, 3, 3, 4, 4, 5, 6].into_iter().any(|rarity| {
            let mut free = 0;
            values.clear();
            values.push(u64::MAX);
            for &[a, b, c] in &self.definitions[1..] {
                values.push(match (a, c) {
                    (0, _) => {
                        free ^= (0..rarity).fold(u64::MAX, |all, _| all & random.bits());
                        free
                    }
                    (_, 0) => value(&values, a) & value(&values, b),
                    _ => value(&values, a) & value(&values, b) | value(&values, -a) & value(&values, c),
                });
            }
            let holds = |clause: &[Bit]| clause.iter().fold(0, |any, &bit| any | value(&values, bit));
            let clauses = self.required.split(|&bit| bit == 0).filter(|it| !it.is_empty());
            clauses.fold(u64::MAX, |all, clause| all & holds(clause)) != 0
        })
    }

    /// Whether all that is required can hold, and the `assumed` bits too. None if that takes more than so many conflicts to tell.
    pub fn solve(&mut self, assumed: &[Bit], conflicts: u64) -> Option<bool> {
        if self
            .required
            .split(|&bit| bit == 0)
            .any(|clause| !clause.is_empty() && clause.iter().all(|&bit| bit == FALSE))
        {
            return Some(false);
        }
        let solver = self.solver.get_or_insert_with(cadical::Solver::new);
        for clause in std::mem::take(&mut self.clauses).split(|&bit| bit == 0).filter(|it| !it.is_empty()) {
            solver.add_clause(clause.iter().copied());
        }
        solver.set_limit("conflicts", conflicts as i32).ok()?;
        solver.solve_with(assumed.iter().copied())
    }

    /// In the solution that was just found.
    pub fn value(&self, bits: &[Bit]) -> u64 {
        let Some(solver) = &self.solver else { return 0 };
        let holds = |bit: Bit| {
            (bit.abs() <= solver.max_variable() && solver.value(bit.abs()) == Some(true)) == (bit > 0)
        };
        bits.iter().rev().fold(0, |word, &bit| word << 1 | u64::from(holds(bit)))
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (FALSE, _) | (_, FALSE) => FALSE,
            (TRUE, other) | (other, TRUE) => other,
            _ if a == b => a,
            _ if a == -b => FALSE,
            (a, b) => self.gates.get(&[a, b, 0]).copied().unwrap_or_else(|| {
                let out = self.gate([a, b, 0]);
                self.clauses.extend([-out, a, 0, -out, b, 0, out, -a, -b, 0]);
                out
            }),
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        -self.and(-a, -b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let (low, high) = (a.abs().min(b.abs()), a.abs().max(b.abs()));
        self.choose(low, -high, high) * a.signum() * b.signum()
    }

    pub fn choose(&mut self, test: Bit, then: Bit, otherwise: Bit) -> Bit {
        match (test, then, otherwise) {
            (..0, ..) => self.choose(-test, otherwise, then),
            _ if test == TRUE || then == otherwise => then,
            _ if then == TRUE || then == test => self.or(test, otherwise),
            _ if then == FALSE || then == -test => self.and(-test, otherwise),
            _ if otherwise == TRUE || otherwise == -test => self.or(-test, then),
            _ if otherwise == FALSE || otherwise == test => self.and(test, then),
            _ => self.gates.get(&[test, then, otherwise]).copied().unwrap_or_else(|| {
                let out = self.gate([test, then, otherwise]);
                self.clauses.extend([-test, -then, out, 0, -test, then, -out, 0]);
                self.clauses.extend([test, -otherwise, out, 0, test, otherwise, -out, 0]);
                out
            }),
        }
    }

    pub fn choose_word(&mut self, test: Bit, then: &[Bit], otherwise: &[Bit]) -> Vec<Bit> {
        then.iter().zip(otherwise).map(|(&a, &b)| self.choose(test, a, b)).collect()
    }

    /// With the carry out of the top bit.
    fn add_with_carry(&mut self, a: &[Bit], b: &[Bit], mut carry: Bit) -> (Vec<Bit>, Bit) {
        let add = |(&a, &b): (&Bit, &Bit)| {
            let differ = self.xor(a, b);
            let sum = self.xor(differ, carry);
            carry = self.choose(differ, carry, a.min(b));
            sum
        };
        (a.iter().zip(b).map(add).collect(), carry)
    }

    pub fn add(&mut self, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        self.add_with_carry(a, b, FALSE).0
    }

    pub fn subtract(&mut self, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        self.add_with_carry(a, &inverted(b), TRUE).0
    }

    pub fn negate_if(&mut self, test: Bit, bits: &[Bit]) -> Vec<Bit> {
        let flipped: Vec<_> = bits.iter().map(|&bit| self.xor(bit, test)).collect();
        self.add_with_carry(&flipped, &vec![FALSE; bits.len()], test).0
    }

    pub fn multiply(&mut self, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        let mut product = vec![FALSE; a.len()];
        // The copies of a sign bit together weigh minus as much as the first of them.
        let sign = b.iter().rposition(|bit| Some(bit) != b.last()).map_or(0, |last| last + 1);
        for (shift, &bit) in b.iter().enumerate().take(sign + 1).filter(|(_, bit)| **bit != FALSE) {
            let row: Vec<_> = a[..a.len() - shift].iter().map(|&own| self.and(own, bit)).collect();
            let sum = if shift == sign {
                self.subtract(&product[shift..], &row)
            } else {
                self.add(&product[shift..], &row)
            };
            product[shift..].copy_from_slice(&sum);
        }
        product
    }

    /// The quotient and the remainder of two unsigned numbers, or zeros if `b` is 0.
    pub fn divide(&mut self, a: &[Bit], b: &[Bit]) -> [Vec<Bit>; 2] {
        let used = b.iter().rposition(|&bit| bit != FALSE).map_or(0, |last| last + 1);
        let divisor = inverted(&[&b[..used], &[FALSE]].concat());
        let (mut quotient, mut remainder) = (vec![FALSE; a.len()], vec![FALSE; used]);
        for position in (0..a.len()).rev() {
            remainder.insert(0, a[position]);
            let (reduced, fits) = self.add_with_carry(&remainder, &divisor, TRUE);
            (quotient[position], remainder) = (fits, self.choose_word(fits, &reduced[..used], &remainder));
        }
        remainder.resize(a.len(), FALSE);
        let is_zero = self.equal(b, &vec![FALSE; b.len()]);
        [quotient, remainder].map(|bits| bits.into_iter().map(|bit| self.and(bit, -is_zero)).collect())
    }

    /// Moves the bits towards the start, with `fill` coming in at the end.
    pub fn shift_down(&mut self, mut bits: Vec<Bit>, count: &[Bit], fill: Bit) -> Vec<Bit> {
        for (stage, &test) in count.iter().enumerate() {
            let moved: Vec<_> =
                (0..bits.len()).map(|at| *bits.get(at + (1 << stage)).unwrap_or(&fill)).collect();
            bits = self.choose_word(test, &moved, &bits);
        }
        bits
    }

    pub fn equal(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        a.iter().zip(b).fold(TRUE, |all, (&a, &b)| {
            let differ = self.xor(a, b);
            self.and(all, -differ)
        })
    }

    pub fn less(&mut self, a: &[Bit], b: &[Bit], signed: bool) -> Bit {
        (0..a.len()).fold(FALSE, |is_less, at| {
            let differ = self.xor(a[at], b[at]);
            self.choose(differ, if signed && at + 1 == a.len() { a[at] } else { b[at] }, is_less)
        })
    }
}
