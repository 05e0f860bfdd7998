//! What must stay true of the user's macros for the layout of a line buffer to hold.

use super::positions::Position;
use crate::edit::{Assumption, Expr};
use crate::facts::{MacroName, Poly};
use crate::sema::BinaryOp;

const CONDITIONS_PER_LINE: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Conditions {
    fixed: Vec<MacroName>,
    /// Each is compared with zero.
    others: Vec<(Poly, BinaryOp)>,
    /// Those that are no arithmetic on positions.
    pub more: Vec<Assumption>,
}

impl Conditions {
    /// The value of `poly`, whose macros may not change from now on.
    pub fn fix(&mut self, poly: &Poly) -> i64 {
        for name in poly.macros() {
            if !self.fixed.contains(name) {
                self.fixed.push(name.clone());
            }
        }
        poly.now()
    }

    /// Tells whether the two are equal now, and if so keeps them equal.
    pub fn equal(&mut self, a: &Poly, b: &Poly) -> bool {
        let is_known = [a - b, b - a].into_iter().any(|gap| self.others.contains(&(gap, BinaryOp::Equal)));
        self.others.extend((a.now() == b.now() && !is_known).then(|| (a - b, BinaryOp::Equal)));
        a.now() == b.now()
    }

    pub fn at_most(&mut self, small: &Poly, large: &Poly) {
        let margin = large - small;
        // Of two conditions that differ by a number, the tighter says it all.
        let is_alike = |(known, op): &&mut (Poly, BinaryOp)| {
            *op == BinaryOp::GreaterEqual && (&margin - known).constant().is_some()
        };
        match self.others.iter_mut().find(is_alike) {
            Some((known, _)) if margin.now() < known.now() => *known = margin,
            Some(_) => {}
            None => self.others.push((margin, BinaryOp::GreaterEqual)),
        }
    }

    pub fn assumptions(&self) -> Vec<Assumption> {
        let fixed = self
            .fixed
            .iter()
            .map(|name| (Expr::name(&name.text).equals(name.value), name.suits_preprocessor));
        let open = self.others.iter().filter(|(gap, _)| gap.macros().any(|name| !self.fixed.contains(name)));
        let compared = open.map(|(gap, op)| {
            let [added, subtracted] =
                [1, -1].map(|sign| (gap * sign).filtered(|_, coefficient| coefficient > 0));
            let condition = match (added.constant(), op) {
                (None, _) => Expr::from(&added).binary(*op, &subtracted),
                (_, BinaryOp::Equal) => Expr::from(&subtracted).equals(&added),
                _ => Expr::from(&subtracted).le(&added),
            };
            (condition, gap.macros().all(|name| name.suits_preprocessor))
        });
        let all: Vec<_> = fixed.chain(compared).collect();
        let tested = |early: bool| all.iter().filter(move |it| it.1 == early).map(|it| it.0.clone());
        let early: Vec<_> = tested(true).collect();
        let lines: Vec<_> =
            early.chunks(CONDITIONS_PER_LINE).map(|it| Expr::all(it.to_vec()).to_string()).collect();
        let early = (!lines.is_empty()).then(|| Assumption::Holds(Expr::written(lines.join("\n&& "))));
        let own = early.into_iter().chain(tested(false).reduce(Expr::and).map(Assumption::HoldsInC));
        own.chain(self.more.iter().cloned()).collect()
    }
}
