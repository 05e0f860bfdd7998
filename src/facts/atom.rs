//! The factors of polynomials: what only a run can tell, macros, and operations that are no sums or products.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use super::{LoopId, Poly};
use crate::edit::Expr;
use crate::sema::{BinaryOp, Scalar, VarId, WorkItemQuery};

/// The most iterations through which a recurrence is followed. Doubling or halving ends sooner.
const LONGEST_RECURRENCE: i64 = 64;

/// A factor of a term. Equal atoms have equal values at any one moment of a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A variable that the user of a polynomial brings in, with its text in C.
    Symbol(&'static str),
    /// How many iterations of a loop came before this one, and how many loops are around that loop.
    Iteration(LoopId, usize),
    Macro(Arc<MacroName>),
    /// A parameter of the function that is traced.
    Argument(VarId),
    Query(WorkItemQuery, u8),
    Operation(Arc<Operation>),
    /// Equal to no other atom.
    Unknown(u32, Variance),
}

/// A constant under the user's spelling: a macro, an enumerator, or text such as `N / 2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MacroName {
    /// In parentheses if it needs them beside an operator.
    pub text: String,
    pub value: i64,
    /// Whether `#if` can evaluate it, which a cast or an enumerator prevents.
    pub suits_preprocessor: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    /// A hash of the rest, so that comparing two seldom looks inside.
    digest: u64,
    pub operator: Operator,
    pub operands: Vec<Poly>,
    variance: Variance,
    pub(super) size: usize,
}

impl Ord for Operation {
    fn cmp(&self, other: &Operation) -> std::cmp::Ordering {
        self.digest.cmp(&other.digest)
    }
}

impl PartialOrd for Operation {
    fn partial_cmp(&self, other: &Operation) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Operation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// On operands of this type.
    Binary(BinaryOp, Scalar),
    /// `a ? b : c`
    Choice,
    /// The conversion to a type of less than 32 bits.
    Narrow(Scalar),
    /// What an object that nothing writes holds at an offset in bytes.
    Load(VarId, Scalar),
    /// An entry of a table of constants. The operands are its index, and then the macros in the table.
    Entry(Arc<[i64]>),
    /// The operands are a count, a start, and the next value in terms of [`Atom::PREVIOUS`].
    Recurrence(Scalar),
}

/// What a value may change with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variance {
    /// A bit for each loop around it, the outermost first.
    pub loops: u64,
    /// Whether the work-items of one group may see different values.
    pub work_item: bool,
    pub work_group: bool,
    /// Whether it comes from memory or a channel.
    pub data: bool,
}

impl Variance {
    pub fn of_loop(depth: usize) -> Self {
        Self { loops: 1 << depth.min(63), ..Self::default() }
    }

    /// The loop at `depth` and all inside it.
    pub fn of_loops_from(depth: usize) -> Self {
        Self { loops: !0 << depth.min(63), ..Self::default() }
    }

    pub fn with(self, other: Variance) -> Self {
        Self {
            loops: self.loops | other.loops,
            work_item: self.work_item || other.work_item,
            work_group: self.work_group || other.work_group,
            data: self.data || other.data,
        }
    }

    /// Whether both change with one loop, with the work-item or with the group.
    pub fn meets(self, other: Variance) -> bool {
        self.loops & other.loops != 0
            || (self.work_item && other.work_item)
            || (self.work_group && other.work_group)
    }
}

/// The values of atoms, where they are known.
pub type Known<'a> = &'a dyn Fn(&Atom) -> Option<i64>;

impl Atom {
    pub const PREVIOUS: Atom = Atom::Symbol("previous");

    pub fn variance(&self) -> Variance {
        use WorkItemQuery::{GlobalId, GroupId, LocalId};
        match *self {
            Atom::Iteration(_, depth) => Variance::of_loop(depth),
            Atom::Query(query, _) => Variance {
                work_item: matches!(query, GlobalId | LocalId),
                work_group: matches!(query, GlobalId | GroupId),
                ..Variance::default()
            },
            Atom::Operation(ref operation) => operation.variance,
            Atom::Unknown(_, variance) => variance,
            Atom::Symbol(_) | Atom::Macro(_) | Atom::Argument(_) => Variance::default(),
        }
    }

    pub(super) fn value(&self, known: Known) -> Option<i64> {
        match self {
            Atom::Macro(name) => Some(name.value),
            Atom::Operation(operation) => {
                operation.operator.apply(&operation.operands, known).or_else(|| known(self))
            }
            _ => known(self),
        }
    }
}

impl Operator {
    fn apply(&self, operands: &[Poly], known: Known) -> Option<i64> {
        let operand = |position: usize| operands[position].value(known);
        match *self {
            Operator::Binary(op, scalar) => match (op, operand(0), operand(1)) {
                (BinaryOp::And, Some(0), _) | (BinaryOp::And, _, Some(0)) => Some(0),
                (BinaryOp::Or, Some(one), _) | (BinaryOp::Or, _, Some(one)) if one != 0 => Some(1),
                (_, a, b) => Some(scalar.wrap(op.on_integers(scalar, scalar.wrap(a?), scalar.wrap(b?))?)),
            },
            Operator::Choice => operand(if operand(0)? != 0 { 1 } else { 2 }),
            Operator::Narrow(scalar) => Some(scalar.wrap(operand(0)?)),
            Operator::Load(..) => None,
            Operator::Entry(ref table) => table.get(usize::try_from(operand(0)?).ok()?).copied(),
            Operator::Recurrence(scalar) => {
                let count = operand(0).filter(|&count| count <= LONGEST_RECURRENCE)?;
                (0..count).try_fold(operand(1)?, |previous, _| {
                    let now =
                        |atom: &Atom| if *atom == Atom::PREVIOUS { Some(previous) } else { known(atom) };
                    Some(scalar.wrap(operands[2].value(&now)?))
                })
            }
        }
    }
}

impl Poly {
    /// `a op b` on operands of type `scalar`.
    pub fn binary(op: BinaryOp, scalar: Scalar, a: &Poly, b: &Poly) -> Poly {
        Poly::operation(Operator::Binary(op, scalar), vec![a.clone(), b.clone()])
    }

    pub fn choice(condition: &Poly, then: &Poly, otherwise: &Poly) -> Poly {
        Poly::operation(Operator::Choice, vec![condition.clone(), then.clone(), otherwise.clone()])
    }

    pub fn and(&self, other: &Poly) -> Poly {
        Poly::binary(BinaryOp::And, Scalar::Long, self, other)
    }

    pub fn or(&self, other: &Poly) -> Poly {
        Poly::binary(BinaryOp::Or, Scalar::Long, self, other)
    }

    /// `!self`
    pub fn negated(&self) -> Poly {
        use BinaryOp::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        let Some((&Operator::Binary(op, scalar), [a, b])) = self.as_operation() else {
            return Poly::binary(Equal, Scalar::Long, self, &0.into());
        };
        let opposites = [(Equal, NotEqual), (Less, GreaterEqual), (Greater, LessEqual)];
        match opposites.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|&(own, _)| own == op) {
            Some((_, opposite)) => Poly::binary(opposite, scalar, a, b),
            None => Poly::binary(Equal, Scalar::Long, self, &0.into()),
        }
    }

    /// `self != 0`
    pub fn truth(&self) -> Poly {
        match self.as_operation() {
            Some((Operator::Binary(op, _), _)) if op.is_comparison() || op.is_logical() => self.clone(),
            _ => Poly::binary(BinaryOp::NotEqual, Scalar::Long, self, &0.into()),
        }
    }

    /// The result of an operator, as simple as the operands allow.
    pub fn operation(operator: Operator, operands: Vec<Poly>) -> Poly {
        let assumes_no_wrap = operands.iter().any(Poly::assumes_no_wrap);
        let is_closed = operands.iter().flat_map(Poly::atoms).all(|atom| *atom == Atom::PREVIOUS);
        let folded = is_closed.then(|| operator.apply(&operands, &|_| None));
        let simple = folded.flatten().map(Poly::from).or_else(|| simplified(&operator, &operands));
        let whole = || {
            let variance = operands.iter().fold(Variance::default(), |all, it| all.with(it.variance()));
            let variance =
                Variance { data: variance.data || matches!(operator, Operator::Load(..)), ..variance };
            let size = 1 + operands.iter().map(Poly::size).sum::<usize>();
            let digest = rustc_hash::FxBuildHasher.hash_one((&operator, &operands));
            Atom::Operation(Arc::new(Operation { digest, operator, operands, variance, size })).into()
        };
        simple.unwrap_or_else(whole).assuming_no_wrap(assumes_no_wrap)
    }
}

fn simplified(operator: &Operator, operands: &[Poly]) -> Option<Poly> {
    use BinaryOp::*;
    Some(match (operator, operands) {
        (&Operator::Binary(op, scalar), [a, b]) => {
            let may_wrap = !scalar.is_signed() || scalar.bits() < 32;
            match (op, a.constant(), b.constant()) {
                // Adding `~0u` is taking away 1.
                (Add, _, Some(large @ 0x8000_0000..=0xffff_ffff)) if scalar.bits() == 32 => {
                    (a + &Poly::from(large - (1 << 32))).assuming_no_wrap(true)
                }
                (Add, ..) => (a + b).assuming_no_wrap(may_wrap),
                (Subtract, ..) => (a - b).assuming_no_wrap(may_wrap),
                (Multiply, ..) => (a * b).assuming_no_wrap(may_wrap),
                (ShiftLeft, _, Some(count @ 0..31)) => (a * (1 << count)).assuming_no_wrap(true),
                (Divide, _, Some(1)) => a.clone(),
                // What has wrapped does not come back, and `(i << 16) >> 16` is meant to wrap.
                (Divide | ShiftRight, None, Some(1..)) if a.assumes_no_wrap() => return None,
                (Divide, None, Some(divisor @ 2..)) => a.divided_by(divisor)?.assuming_no_wrap(may_wrap),
                (ShiftRight, None, Some(count @ 1..31)) => {
                    a.divided_by(1 << count)?.assuming_no_wrap(may_wrap)
                }
                (And, Some(0), _) | (And, _, Some(0)) => 0.into(),
                (And, Some(_), _) | (Or, Some(0), _) => b.truth(),
                (And, _, Some(_)) | (Or, _, Some(0)) => a.truth(),
                (Or, Some(_), _) | (Or, _, Some(_)) => 1.into(),
                (Remainder, None, None) if a == b => 0.into(),
                (Equal | NotEqual, ..) => {
                    i64::from((scalar.wrap((a - b).constant()?) == 0) == (op == Equal)).into()
                }
                _ if op.is_comparison() && a == b => i64::from(matches!(op, LessEqual | GreaterEqual)).into(),
                _ => return None,
            }
        }
        (Operator::Choice, [condition, then, otherwise]) => match condition.constant() {
            Some(0) => otherwise.clone(),
            None if then != otherwise => return None,
            _ => then.clone(),
        },
        (Operator::Recurrence(_), [count, start, _]) if count.is_zero() => start.clone(),
        _ => return None,
    })
}

impl From<&Atom> for Expr {
    fn from(atom: &Atom) -> Expr {
        match atom {
            Atom::Symbol(text) => Expr::name(text),
            Atom::Macro(name) => Expr::name(&name.text),
            Atom::Iteration(_, depth) => Expr::name(format_args!("iteration{depth}")),
            Atom::Argument(var) => Expr::name(format_args!("argument{}", var.0)),
            Atom::Query(query, axis) => Expr::call(format_args!("{query:?}"), [i64::from(*axis).into()]),
            Atom::Unknown(number, _) => Expr::name(format_args!("unknown{number}")),
            Atom::Operation(operation) => match (&operation.operator, &operation.operands[..]) {
                (&Operator::Binary(op, _), [a, b]) => Expr::from(a).binary(op, b),
                (Operator::Choice, [a, b, c]) => Expr::choose(a.into(), b.into(), c.into()),
                (Operator::Narrow(scalar), [a]) => Expr::from(a).cast(scalar),
                (other, operands) => Expr::call(format_args!("{other:?}"), operands.iter().map(Expr::from)),
            },
        }
    }
}
