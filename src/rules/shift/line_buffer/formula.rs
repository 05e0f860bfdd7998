//! Positions as polynomials over the user's macros, and the conditions under which they hold.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Add, Mul, Sub};

use crate::sema::StmtId;

/// A constant under the user's spelling: a macro, an enumerator, or text such as `N / 2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// In parentheses if it needs them beside an operator.
    pub text: String,
    pub value: i64,
    /// Whether `#if` can evaluate it, which a cast or an enumerator prevents.
    pub suits_preprocessor: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Factor {
    /// The row of an array whose taps differ from row to row.
    Row,
    Counter(StmtId),
    Name(Name),
}

/// Each product of factors, sorted, with its coefficient, which is never zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Formula(BTreeMap<Vec<Factor>, i64>);

impl From<i64> for Formula {
    fn from(value: i64) -> Self {
        Self::sum([(Vec::new(), value)])
    }
}

impl From<Factor> for Formula {
    fn from(factor: Factor) -> Self {
        Self::sum([(vec![factor], 1)])
    }
}

impl Formula {
    fn sum(terms: impl IntoIterator<Item = (Vec<Factor>, i64)>) -> Self {
        let mut sum = BTreeMap::new();
        for (factors, coefficient) in terms {
            let total: &mut i64 = sum.entry(factors).or_default();
            *total = total.saturating_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }

    /// How many numbers and factors it holds.
    pub fn size(&self) -> usize {
        self.0.keys().map(|factors| factors.len() + 1).sum()
    }

    pub fn factors(&self) -> impl Iterator<Item = &Factor> {
        self.0.keys().flatten()
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.factors().filter_map(|factor| if let Factor::Name(name) = factor { Some(name) } else { None })
    }

    /// The outermost loop whose counter it holds.
    pub fn counter(&self) -> Option<StmtId> {
        let counter = |factor: &Factor| if let Factor::Counter(stmt) = *factor { Some(stmt) } else { None };
        self.factors().filter_map(counter).max()
    }

    pub fn has_row(&self) -> bool {
        self.factors().any(|factor| *factor == Factor::Row)
    }

    /// With the macros as they are now, in row 0 and with every counter at 0.
    pub fn value(&self) -> i64 {
        let value = |factor: &Factor| if let Factor::Name(name) = factor { name.value } else { 0 };
        let product = |(factors, &coefficient): (&Vec<_>, &i64)| {
            factors.iter().map(value).fold(coefficient, i64::saturating_mul)
        };
        self.0.iter().map(product).fold(0, i64::saturating_add)
    }

    pub fn with(&self, factor: &Factor, value: &Formula) -> Formula {
        self.0.iter().fold(Formula::default(), |sum, (factors, &coefficient)| {
            let (replaced, others): (Vec<_>, Vec<_>) = factors.iter().cloned().partition(|it| it == factor);
            &sum + &replaced.iter().fold(Self::sum([(others, coefficient)]), |product, _| &product * value)
        })
    }

    /// How much it grows with `factor`. None if that growth is no constant.
    pub fn slope(&self, factor: &Factor) -> Option<Formula> {
        let slope = &self.with(factor, &(&Formula::from(factor.clone()) + 1)) - self;
        (slope.counter().is_none() && !slope.has_row()).then_some(slope)
    }

    /// Fit to be multiplied or divided.
    pub fn operand(&self) -> String {
        let is_single = |(factors, &coefficient): (&Vec<_>, &i64)| match factors.len() {
            0 => coefficient > 0,
            count => count == 1 && coefficient == 1,
        };
        if self.0.len() <= 1 && self.0.iter().all(is_single) { self.to_string() } else { format!("({self})") }
    }

    /// The terms that are added, and those that are subtracted.
    fn sides(&self) -> [Formula; 2] {
        [1, -1].map(|sign: i64| {
            let terms = self.0.iter().map(|(factors, value)| (factors.clone(), value.saturating_mul(sign)));
            Self::sum(terms.filter(|&(_, coefficient)| coefficient > 0))
        })
    }
}

impl Add for &Formula {
    type Output = Formula;
    fn add(self, other: &Formula) -> Formula {
        Formula::sum(self.0.clone().into_iter().chain(other.0.clone()))
    }
}

impl Add<i64> for &Formula {
    type Output = Formula;
    fn add(self, other: i64) -> Formula {
        self + &Formula::from(other)
    }
}

impl Sub for &Formula {
    type Output = Formula;
    fn sub(self, other: &Formula) -> Formula {
        self.add(&other.mul(-1))
    }
}

impl Mul for &Formula {
    type Output = Formula;
    fn mul(self, other: &Formula) -> Formula {
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        Formula::sum(pairs.map(|((left, a), (right, b))| {
            let mut factors = [&left[..], right].concat();
            factors.sort();
            (factors, a.saturating_mul(*b))
        }))
    }
}

impl Mul<i64> for &Formula {
    type Output = Formula;
    fn mul(self, other: i64) -> Formula {
        self * &Formula::from(other)
    }
}

/// As C. The row is the macro parameter `row`.
impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut terms: Vec<_> = self.0.iter().collect();
        terms.sort_by_key(|&(factors, &coefficient)| (coefficient < 0, factors.is_empty()));
        if terms.is_empty() {
            return out.write_str("0");
        }
        for (index, (factors, coefficient)) in terms.into_iter().enumerate() {
            out.write_str(match (index, *coefficient < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            })?;
            let number = coefficient.unsigned_abs();
            let number = (number != 1 || factors.is_empty()).then(|| number.to_string());
            let spelled = factors.iter().map(|factor| match factor {
                Factor::Name(name) => name.text.clone(),
                Factor::Row => "(row)".into(),
                Factor::Counter(_) => unreachable!("counters are replaced by their bounds"),
            });
            out.write_str(&number.into_iter().chain(spelled).collect::<Vec<_>>().join(" * "))?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Assumption {
    Zero(Formula),
    NotNegative(Formula),
    /// A macro that had to be read into, since it is no operand by itself: its name and its body.
    Defined(String, String),
}

/// What must stay true when the user's macros change.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    fixed: Vec<Name>,
    others: Vec<Assumption>,
}

/// A C condition that holds when an assumption is broken.
pub struct Breach {
    pub condition: String,
    pub suits_preprocessor: bool,
}

impl Assumptions {
    fn add(&mut self, assumption: Assumption) {
        if !self.others.contains(&assumption) {
            self.others.push(assumption);
        }
    }

    /// The value of `formula`, whose names may not change from now on.
    pub fn fix(&mut self, formula: &Formula) -> i64 {
        for name in formula.names() {
            if !self.fixed.contains(name) {
                self.fixed.push(name.clone());
            }
        }
        formula.value()
    }

    /// Tells whether the two are equal now, and if so keeps them equal.
    pub fn equal(&mut self, a: &Formula, b: &Formula) -> bool {
        let is_equal = a.value() == b.value();
        if is_equal && !self.others.contains(&Assumption::Zero(b - a)) {
            self.add(Assumption::Zero(a - b));
        }
        is_equal
    }

    pub fn at_most(&mut self, small: &Formula, large: &Formula) {
        let margin = large - small;
        // Of two conditions that differ by a number, the tighter says it all.
        for other in &mut self.others {
            if let Assumption::NotNegative(known) = other
                && (&margin - known).factors().next().is_none()
            {
                if margin.value() < known.value() {
                    *known = margin;
                }
                return;
            }
        }
        self.others.push(Assumption::NotNegative(margin));
    }

    pub fn defined_as(&mut self, name: &str, body: String) {
        self.add(Assumption::Defined(name.into(), body));
    }

    pub fn breaches(&self) -> Vec<Breach> {
        let fixed = self.fixed.iter().map(|name| Breach {
            condition: format!("{} != {}", name.text, name.value),
            suits_preprocessor: name.suits_preprocessor,
        });
        let compared = |difference: &Formula, [operator, mirrored]: [&str; 2]| {
            let [added, subtracted] = difference.sides();
            difference.names().any(|name| !self.fixed.contains(name)).then(|| Breach {
                condition: match added.names().next() {
                    Some(_) => format!("{added} {operator} {subtracted}"),
                    None => format!("{subtracted} {mirrored} {added}"),
                },
                suits_preprocessor: difference.names().all(|name| name.suits_preprocessor),
            })
        };
        let others = self.others.iter().filter_map(|assumption| match assumption {
            Assumption::Zero(difference) => compared(difference, ["!=", "!="]),
            Assumption::NotNegative(margin) => compared(margin, ["<", ">"]),
            Assumption::Defined(name, body) => {
                Some(Breach { condition: format!("({name}) != ({body})"), suits_preprocessor: true })
            }
        });
        fixed.chain(others).collect()
    }
}
