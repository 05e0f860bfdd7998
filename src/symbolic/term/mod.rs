//! Terms: one graph of 64-bit words and arrays of bytes, in which equal nodes are one node.
//!
//! Terms are normalised as they are built, so most values that are equal are also the same term.
//! Sums and products are polynomials, truths are binary decision diagrams, and each word has a range.

mod arrays;
mod bits;
mod logic;
mod polynomial;
mod range;
mod samples;

pub use range::Range;
use rustc_hash::FxHashMap;
pub use samples::Samples;

use crate::ir::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    /// It is also "false", and fills the operands that a node does not use.
    pub const ZERO: Term = Term(0);
    /// It is also "true".
    pub const ONE: Term = Term(1);
}

/// What a node computes from its operands `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Constant(u64),
    /// Any word in its range, or any array. They are numbered in the order in which they are made.
    Variable(u32),
    /// Where a region of memory starts: a multiple of [`ALIGNMENT`].
    Address(u32),

    /// `a` plus a constant.
    Plus(u64),
    /// `a` times a constant, plus the other monomials `b`.
    Scaled(u64),
    /// The monomial `a` times the factor `b`.
    Product,
    /// `a * b`, where the polynomial would be too long.
    Multiply,
    /// Some bits of `a`, extended to a word.
    Field {
        low: u8,
        bits: u8,
        signed: bool,
    },
    And,
    Or,
    Xor,
    /// In these two, `b` is below 64.
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    /// These two give 0 if `b` is 0.
    Quotient {
        signed: bool,
    },
    Remainder {
        signed: bool,
    },
    Equal,
    Less {
        signed: bool,
    },
    /// `a ? b : c` of truths. `a` is no decision, and is newer than all that `b` and `c` test.
    Decision,
    /// `a ? b : c` of words or arrays.
    Choice,
    /// An instruction with these immediates, of which a proof knows only that it is a function.
    Apply(Op, [i32; 3]),

    /// An array that holds the byte `a` everywhere.
    Filled,
    /// An array with known contents.
    Table(u32),
    /// The array `a` with so many bytes of `c` at position `b`.
    Store(u8),
    /// The array `a` with so many bytes of the array `c` at position `b`.
    Splice(u64),
    /// The array `a` from position `b` on.
    View,
    /// So many bytes of the array `a` at position `b`, extended by zeros.
    Load(u8),
}

/// Of buffers, as of the widest vector.
pub const ALIGNMENT: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub operands: [Term; 3],
}

/// A node, and what follows from it.
#[derive(Clone, Copy)]
struct Entry {
    node: Node,
    range: Range,
    is_array: bool,
    /// Whether it is made from an [`Kind::Address`] by sums and choices.
    is_pointer: bool,
    /// Whether it is a constant, or a choice among constants.
    is_enumerated: bool,
    /// The number of the newest variable in it.
    newest: u32,
    /// One bit for each variable in it. Variables share bits.
    variables: u64,
}

pub struct Terms {
    entries: Vec<Entry>,
    /// The term for each node that has been built or simplified.
    known: FxHashMap<Node, Term>,
    restrictions: FxHashMap<[Term; 2], Term>,
    tables: Vec<Vec<u8>>,
    variables: u32,
    /// What is left of the work that may be done, in nodes.
    allowance: i64,
}

impl Terms {
    pub fn new(allowance: u64) -> Self {
        let (entries, known, restrictions, tables) = Default::default();
        let mut terms =
            Self { entries, known, restrictions, tables, variables: 0, allowance: allowance as i64 };
        for word in [0, 1] {
            terms.constant(word);
        }
        terms
    }

    pub fn spend(&mut self, work: u64) {
        self.allowance -= work as i64;
    }

    pub fn allowance(&self) -> u64 {
        self.allowance.max(0) as u64
    }

    /// Once this holds, long computations are cut short and their terms mean nothing.
    pub fn is_exhausted(&self) -> bool {
        self.allowance <= 0
    }

    fn entry(&self, term: Term) -> &Entry {
        &self.entries[term.0 as usize]
    }

    pub fn node(&self, term: Term) -> Node {
        self.entry(term).node
    }

    pub fn kind(&self, term: Term) -> Kind {
        self.node(term).kind
    }

    pub fn range(&self, term: Term) -> Range {
        self.entry(term).range
    }

    pub fn is_array(&self, term: Term) -> bool {
        self.entry(term).is_array
    }

    pub fn is_pointer(&self, term: Term) -> bool {
        self.entry(term).is_pointer
    }

    pub fn is_truth(&self, term: Term) -> bool {
        Range::TRUTH.contains(self.range(term))
    }

    pub fn value(&self, term: Term) -> Option<u64> {
        if let Kind::Constant(word) = self.kind(term) { Some(word) } else { None }
    }

    /// How many variables have been made.
    pub fn clock(&self) -> u32 {
        self.variables
    }

    /// Whether all of its variables were there at that time.
    pub fn predates(&self, term: Term, clock: u32) -> bool {
        self.entry(term).newest <= clock
    }

    /// The one that is made next.
    pub fn next(&self) -> Term {
        Term(self.entries.len() as u32)
    }

    pub fn before(&self, end: Term) -> impl Iterator<Item = Term> {
        (0..end.0).map(Term)
    }

    /// Equal for two terms with the same variables.
    pub fn variables_of(&self, term: Term) -> u64 {
        self.entry(term).variables
    }

    /// False only if the two have no variable in common.
    pub fn may_be_related(&self, a: Term, b: Term) -> bool {
        self.entry(a).variables & self.entry(b).variables != 0
    }

    /// A rough measure of how much two terms look alike.
    pub fn likeness(&self, a: Term, b: Term) -> u32 {
        let (own, its) = (self.entry(a), self.entry(b));
        4 * u32::from(a == b)
            + 2 * u32::from(own.variables == its.variables)
            + u32::from(own.node.kind == its.node.kind)
    }

    pub fn constant(&mut self, word: u64) -> Term {
        self.make(Kind::Constant(word), &[])
    }

    pub fn variable(&mut self, range: Range) -> Term {
        if range.low == range.high {
            return self.constant(range.low as u64);
        }
        self.variables += 1;
        self.push(Node { kind: Kind::Variable(self.variables), operands: [Term::ZERO; 3] }, range)
    }

    pub fn array(&mut self) -> Term {
        let array = self.variable(Range::ALL);
        self.entries[array.0 as usize].is_array = true;
        array
    }

    pub fn address(&mut self, region: u32, may_be_null: bool) -> Term {
        let range = Range { low: if may_be_null { 0 } else { 1 << 44 }, high: 1 << 61 };
        self.make_within(Kind::Address(region), &[], range)
    }

    /// Makes later builds of `term` give `meaning`, which the caller knows to be equal.
    pub fn define(&mut self, term: Term, meaning: Term) {
        self.known.values_mut().filter(|known| **known == term).for_each(|known| *known = meaning);
    }

    /// The same, at no cost, for a choice that has just been built for the first time. Any other term stays.
    pub fn replace(&mut self, choice: Term, meaning: Term) {
        if self.kind(choice) == Kind::Choice {
            self.known.insert(self.node(choice), meaning);
        }
    }

    /// A node as it stands, with the range that follows from its operands.
    fn make(&mut self, kind: Kind, operands: &[Term]) -> Term {
        self.remembered(kind, operands, |terms, node| terms.push(node, terms.range_of(node)))
    }

    /// The same for a node whose range only the caller knows.
    pub fn make_within(&mut self, kind: Kind, operands: &[Term], range: Range) -> Term {
        self.remembered(kind, operands, |terms, node| terms.push(node, range))
    }

    /// What `build` gives for this node, which it is asked only once.
    fn remembered(
        &mut self,
        kind: Kind,
        operands: &[Term],
        build: impl FnOnce(&mut Self, Node) -> Term,
    ) -> Term {
        self.allowance -= 1;
        let mut node = Node { kind, operands: [Term::ZERO; 3] };
        node.operands[..operands.len()].copy_from_slice(operands);
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let term = build(self, node);
        self.known.insert(node, term);
        term
    }

    fn push(&mut self, node: Node, range: Range) -> Term {
        let mut entry = Entry {
            node,
            range,
            is_array: false,
            is_pointer: false,
            is_enumerated: false,
            newest: 0,
            variables: 0,
        };
        match node.kind {
            Kind::Constant(_) => entry.is_enumerated = true,
            Kind::Variable(number) => (entry.newest, entry.variables) = (number, 1 << (number % 64)),
            Kind::Address(_) => entry.is_pointer = true,
            _ if range.low == range.high => return self.constant(range.low as u64),
            kind => {
                let [a, b, c] = node.operands.map(|operand| self.entry(operand));
                entry.newest = a.newest.max(b.newest).max(c.newest);
                entry.variables = a.variables | b.variables | c.variables;
                match kind {
                    Kind::Plus(_) | Kind::Scaled(_) => entry.is_pointer = a.is_pointer || b.is_pointer,
                    Kind::Choice => {
                        entry.is_array = b.is_array;
                        entry.is_pointer = b.is_pointer || c.is_pointer;
                        entry.is_enumerated = b.is_enumerated && c.is_enumerated;
                    }
                    Kind::Filled | Kind::Table(_) | Kind::Store(_) | Kind::Splice(_) | Kind::View => {
                        entry.is_array = true
                    }
                    _ => {}
                }
            }
        }
        self.entries.push(entry);
        Term(self.entries.len() as u32 - 1)
    }
}
