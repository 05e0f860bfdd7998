//! Expressions whose root is an operator.

use hlsport::sema::Scalar;

use super::generate::Generator;
use super::types::{LANES, Ty};

/// C promotes a narrow scalar, so the result is cast back to the type that was asked for.
fn narrowed(ty: Ty, text: String) -> String {
    if ty.is_vector() || ty.scalar == ty.scalar.promoted() {
        format!("({text})")
    } else {
        format!("(({ty})({text}))")
    }
}

impl Generator<'_> {
    /// The types of two operands that are brought to `ty`, or for a narrow scalar to `int`.
    fn operand_types(&mut self, ty: Ty) -> [Ty; 2] {
        let mut types = [ty; 2];
        if !ty.is_vector() {
            types = loop {
                let [left, right] = [self.any_scalar(), self.any_scalar()];
                if left.common(right) == ty.scalar.promoted() {
                    break [left, right].map(Ty::one);
                }
            };
        } else if self.random.one_in(3) {
            // A scalar is widened to the vector, unless it has a higher rank than the elements.
            let is_lower =
                |other: Scalar| !other.is_float() && (ty.is_float() || other.bits() < ty.scalar.bits());
            let scalar = self.scalar_where(|other| other == ty.scalar || is_lower(other)).unwrap();
            types[self.random.below(2) as usize] = Ty::one(scalar);
        }
        types
    }

    /// Neither 0 nor -1, once it has the type `within`.
    fn divisor(&mut self, ty: Ty, within: Ty) -> String {
        let text = self.expression(ty);
        if within.is_float() { text } else { narrowed(ty, format!("({text} | ({ty})1) & ~({ty})2")) }
    }

    /// An operand small enough that `operator` cannot overflow a signed scalar of type `within`.
    fn bounded(&mut self, ty: Ty, operator: &str, within: Ty) -> String {
        let bits = within.scalar.promoted().bits();
        let room = match operator {
            _ if within.is_vector() || !within.scalar.promoted().is_signed() => bits,
            "*" => bits / 2 - 1,
            "+" | "-" => bits - 2,
            _ => bits,
        };
        let text = self.expression(ty);
        match ty.scalar.bits().saturating_sub(room) {
            0 => text,
            excess => narrowed(ty, format!("{text} >> {excess}")),
        }
    }

    fn arithmetic_operator(&mut self, ty: Ty) -> &'static str {
        self.choose(&["+", "-", "*", "/", "%", "&", "|", "^"][..if ty.is_float() { 4 } else { 8 }])
    }

    pub(super) fn arithmetic(&mut self, ty: Ty) -> Option<String> {
        let ([left, right], operator) = (self.operand_types(ty), self.arithmetic_operator(ty));
        let left = self.bounded(left, operator, ty);
        let right =
            if "/%".contains(operator) { self.divisor(right, ty) } else { self.bounded(right, operator, ty) };
        Some(narrowed(ty, format!("{left} {operator} {right}")))
    }

    /// OpenCL takes the count modulo the width, so any count will do.
    pub(super) fn shift(&mut self, ty: Ty) -> Option<String> {
        if ty.is_float() {
            return None;
        }
        let scalar = self.scalar_where(|scalar| !scalar.is_float())?;
        let count = if ty.is_vector() && self.random.one_in(2) { ty } else { Ty::one(scalar) };
        let operator = self.choose(&["<<", ">>"]);
        Some(narrowed(ty, format!("{} {operator} {}", self.expression(ty), self.expression(count))))
    }

    /// A comparison or a logical operator.
    pub(super) fn truth(&mut self, ty: Ty) -> Option<String> {
        let compared = match ty.lanes {
            1 if ty.scalar.promoted() == Scalar::Int => self.any_scalar(),
            2.. if ty.scalar.is_signed() => self.scalar_where(|scalar| scalar.bits() == ty.scalar.bits())?,
            _ => return None,
        };
        let [left, right] = self.operand_types(ty.of(compared));
        let text = match self.choose(&["<", "<=", ">", ">=", "==", "!=", "&&", "||", "!"]) {
            "!" => format!("!{}", self.expression(ty.of(compared))),
            operator => format!("{} {operator} {}", self.expression(left), self.expression(right)),
        };
        // To clang a comparison of `long` vectors may give `long long`, which no built-in takes.
        Some(if ty.is_vector() { format!("as_{ty}({text})") } else { narrowed(ty, text) })
    }

    pub(super) fn unary(&mut self, ty: Ty) -> Option<String> {
        let operator = self.choose(&["+", "-", "~"][..if ty.is_float() { 2 } else { 3 }]);
        Some(narrowed(ty, format!("{operator}{}", self.bounded(ty, operator, ty))))
    }

    pub(super) fn conditional(&mut self, ty: Ty) -> Option<String> {
        let by_lane = ty.is_vector() && self.random.one_in(2);
        let scalar =
            self.scalar_where(|one| !one.is_float() && (!by_lane || one.bits() == ty.scalar.bits()))?;
        let condition = if by_lane { ty.of(scalar) } else { Ty::one(scalar) };
        let [yes, no] = if ty.is_vector() { [ty; 2] } else { self.operand_types(ty) };
        let [condition, yes, no] = [condition, yes, no].map(|ty| self.expression(ty));
        // A scalar is seldom 0 by itself.
        let test = if by_lane { "" } else { self.choose(&["", " & 1"]) };
        Some(narrowed(ty, format!("{condition}{test} ? {yes} : {no}")))
    }

    /// An assignment to a temporary or to some of its lanes, and then its value or the temporary's.
    pub(super) fn assignment(&mut self, ty: Ty) -> Option<String> {
        let name = self.temporary(ty);
        let lanes = self.choose(&LANES);
        let (target, part) = match lanes < ty.lanes {
            true => (format!("{name}.{}", self.selector(ty.lanes, lanes, false)), ty.with_lanes(lanes)),
            false => (name.clone(), ty),
        };
        let may_overflow =
            !part.is_vector() && matches!(part.scalar, Scalar::Int | Scalar::Long | Scalar::UShort);
        let text = match (self.random.below(6), self.arithmetic_operator(part)) {
            (0, _) if !part.is_float() && !may_overflow => {
                self.choose(&["++@", "--@", "@++", "@--"]).replace('@', &target)
            }
            (1, _) if !part.is_float() => {
                format!("{target} {} {}", self.choose(&["<<=", ">>="]), self.expression(part))
            }
            (2.., operator @ ("/" | "%")) => format!("{target} {operator}= {}", self.divisor(part, part)),
            (2.., operator) if !may_overflow || "&|^".contains(operator) => {
                // With a scalar the operation may be done in a wider type, and its result converted back.
                let is_safe = |other: Scalar| match part.is_float() {
                    true => true,
                    false => {
                        !other.is_float()
                            && ("&|^".contains(operator) || !other.common(part.scalar).is_signed())
                    }
                };
                let scalar =
                    self.scalar_where(|other| other == part.scalar || !part.is_vector() && is_safe(other))?;
                format!("{target} {operator}= {}", self.expression(part.of(scalar)))
            }
            _ => format!("{target} = {}", self.expression(part)),
        };
        Some(if part == ty && self.random.one_in(2) {
            format!("({text})")
        } else {
            format!("({text}, {name})")
        })
    }
}
