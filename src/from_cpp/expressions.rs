//! Expressions as OpenCL C spells them.

use super::Translator;
use super::types::{Written, holder};
use crate::edit::Expr;
use crate::preprocess::{TokenKind, Tokens};
use crate::sema::{BinaryOp, Constant, ExprId, ExprKind, Scalar, Type, UnaryOp, VarId};

/// A literal with the value and, once promoted, the type of an integer.
pub(super) fn integer_literal(value: i64, scalar: Scalar) -> Expr {
    match holder(scalar).promoted() {
        Scalar::UInt => Expr::name(format!("{value}u")),
        Scalar::ULong => Expr::name(format!("{}ul", value as u64)),
        Scalar::Long if value == i64::MIN => Expr::name("LONG_MIN"),
        Scalar::Long if value < 0 => -Expr::name(format!("{}l", -value)),
        Scalar::Long => Expr::name(format!("{value}l")),
        _ if value == i64::from(i32::MIN) => Expr::name("INT_MIN"),
        _ => value.into(),
    }
}

fn float_literal(value: f64, scalar: Scalar) -> Expr {
    let magnitude = match scalar {
        _ if value.is_nan() => Expr::name("NAN").cast(scalar),
        _ if value.is_infinite() => Expr::name("INFINITY").cast(scalar),
        Scalar::Double => Expr::name(format!("{:?}", value.abs())),
        _ => Expr::name(format!("{:?}f", value.abs() as f32)),
    };
    if value.is_sign_negative() { -magnitude } else { magnitude }
}

pub(super) fn unary(op: UnaryOp, operand: Expr) -> Expr {
    match op {
        UnaryOp::Plus => operand,
        UnaryOp::Negate => -operand,
        UnaryOp::Complement => operand.prefix("~"),
        UnaryOp::Not => !operand,
    }
}

impl Translator<'_> {
    /// The user's text if OpenCL C reads it the same, and else what it must be.
    pub(super) fn expr(&mut self, expr: ExprId) -> Expr {
        let design = self.design;
        let written = &design[design.written_expr(expr)];
        let is_kept = !self.is_trial
            && self.copier.is_users(written.tokens.first)
            && self.is_unchanged(written.tokens, |this| this.print(expr));
        if is_kept {
            Expr::spelled(design, expr, self.copy(written.outer_tokens()))
        } else {
            self.print(expr)
        }
    }

    pub(super) fn scalar_of(&self, expr: ExprId) -> Option<Scalar> {
        self.design.types.scalar(self.design[expr].ty)
    }

    /// An expression that is tested for being other than zero.
    pub(super) fn condition(&mut self, expr: ExprId) -> Expr {
        match self.scalar_of(expr) {
            Some(scalar) if scalar.is_wide() => {
                let value = self.expr(expr);
                self.convert(expr, value, scalar, Scalar::Bool)
            }
            _ => self.expr(expr),
        }
    }

    fn print(&mut self, expr: ExprId) -> Expr {
        let value = crate::limits::deep(|| self.arbitrary(expr).unwrap_or_else(|| self.print_plain(expr)));
        self.widened(expr).into_iter().fold(value, Expr::cast)
    }

    pub(super) fn print_plain(&mut self, id: ExprId) -> Expr {
        let (design, expr) = (self.design, &self.design[id]);
        match expr.kind {
            // Only a plain zero is a null pointer into any address space.
            _ if design.types.pointee(expr.ty).is_some() && self.is_zero(id) => 0.into(),
            ExprKind::Integer(value) => self.integer(id, value),
            ExprKind::Float(value) => {
                let spelling = design.unit.text(expr.tokens.first);
                if self.is_number(expr.tokens) && !spelling.ends_with(['l', 'L']) {
                    return Expr::name(self.copy(expr.tokens));
                }
                self.hold(expr.tokens);
                float_literal(value, self.scalar_of(id).unwrap_or(Scalar::Double))
            }
            ExprKind::String(_) => Expr::name(self.copy(expr.tokens)),
            ExprKind::Var(var) => self.variable(var, expr.tokens),
            ExprKind::Unary(op, operand) => unary(op, self.expr(operand)),
            ExprKind::Binary(op, left, right) => {
                let is_object =
                    |it: ExprId| design.types.pointee(design[it].ty).is_some() && !self.is_zero(it);
                if op.is_comparison() && is_object(left) && is_object(right) {
                    let [own, its] = [left, right].map(|it| self.space_of_pointer(it).unwrap_or_default());
                    if own != its {
                        self.refuse(expr.tokens, "a comparison of pointers into two kinds of memory");
                    }
                }
                let [left, right] = [left, right].map(|operand| match self.condition(operand) {
                    // Adding zero changes the sign of a floating-point zero, so it must stay.
                    zero if zero.as_ref() == b"0"
                        && self.scalar_of(operand).is_some_and(Scalar::is_float) =>
                    {
                        zero.parenthesized()
                    }
                    same if self.is_trial && matches!(same.as_ref(), b"0" | b"1") => same.parenthesized(),
                    other => other,
                });
                left.binary(op, right)
            }
            ExprKind::Offset { pointer, index, backwards } => self
                .expr(pointer)
                .binary(if backwards { BinaryOp::Subtract } else { BinaryOp::Add }, self.expr(index)),
            ExprKind::Distance(first, second) => self.expr(first) - self.expr(second),
            ExprKind::Assign { target, value } => self.assignment(target, value),
            ExprKind::Update { op, target, value, .. } => self.place(target).update(op, self.expr(value)),
            ExprKind::Step { target, up, postfix } => self.place(target).step(up, postfix),
            ExprKind::Conditional { condition, then, otherwise } => {
                let mut test = self.condition(condition);
                if self.scalar_of(design.written_expr(condition)).is_some_and(Scalar::is_float) {
                    test = test.differs(0);
                }
                if let Some(space) = self.space_of_pointer(then) {
                    self.require_space(otherwise, Some(space));
                }
                // In C the last arm ends before an `=`, so it needs parentheses that a trial does not see.
                if self.is_trial
                    && matches!(design[otherwise].kind, ExprKind::Assign { .. } | ExprKind::Update { .. })
                {
                    test = test.postfix(" with parentheses");
                }
                // The arms have been given one type, which C would find by other rules.
                let [then, otherwise] = [then, otherwise].map(|arm| self.expr(arm));
                Expr::choose(test, then, otherwise)
            }
            // Nobody wrote this comma, so only what it does matters.
            ExprKind::Comma(first, second)
                if design[second].tokens == expr.tokens
                    && !design.is_value_used(id)
                    && !design.facts().has_side_effects(second) =>
            {
                if design.facts().has_side_effects(first) {
                    self.expr(first)
                } else {
                    Expr::from(0).cast("void")
                }
            }
            ExprKind::Comma(first, second) => Expr::sequence([self.expr(first), self.expr(second)]),
            ExprKind::Convert { operand, is_cast } => self.conversion(id, operand, is_cast),
            ExprKind::Decay(array) => self.expr(array),
            ExprKind::AddressOf(place) => match design[place].kind {
                ExprKind::Deref(pointer) => self.expr(pointer),
                ExprKind::Member { .. }
                    if self.is_temporary(place) && design.types.is_array(design[place].ty) =>
                {
                    self.in_temporary(place).address()
                }
                _ if self.is_temporary(place) => self.temporary(place),
                // A function gets such an array as a pointer to its first element.
                ExprKind::Var(var)
                    if !self.frame.is_kernel
                        && design[var].is_static
                        && self.design.facts().is_state(var)
                        && design.types.is_array(design[var].ty) =>
                {
                    self.place(place).cast(self.type_name(expr.ty, crate::sema::Space::Private))
                }
                _ => self.place(place).address(),
            },
            ExprKind::Deref(pointer) => match design[pointer].kind {
                ExprKind::AddressOf(place) if !self.is_temporary(place) => self.place(place),
                _ => self.expr(pointer).deref(),
            },
            ExprKind::Index { base, index } => self.expr(base).index(self.expr(index)),
            ExprKind::Member { base, member } => {
                let Type::Record(record) = design.types[design[base].ty] else {
                    return self.unported(id, "this member");
                };
                if self.takes_no_room(record, member) {
                    let (space, whole) = (self.space_of_place(base), self.place(base).address());
                    return whole.cast(self.declare(expr.ty, "*", space, &Written::default())).deref();
                }
                let name = self.member_name(record, member);
                match design[base].kind {
                    ExprKind::Deref(pointer) => self.expr(pointer).postfix(format_args!("->{name}")),
                    _ => self.expr(base).member(name),
                }
            }
            ExprKind::Aggregate(_)
                if matches!(design.types[expr.ty], Type::Record(_) | Type::Array { .. }) =>
            {
                let (ty, value) =
                    (self.type_name(expr.ty, Default::default()), self.initializer(id, expr.ty));
                match value.as_ref().starts_with(b"{") {
                    // C++'s `T{...}` has the same tokens but for parentheses.
                    true if self.is_trial => value.postfix(" of a literal"),
                    true if design.types.is_array(expr.ty) => value.cast(format!("private {ty}")).operand(),
                    true => value.cast(ty).operand(),
                    false => value,
                }
            }
            ExprKind::Aggregate(_) => self.initializer(id, expr.ty),
            ExprKind::Call { function, ref arguments } => self.call(id, function, arguments, None),
            ExprKind::Builtin { builtin, ref arguments } => self.built_in(id, builtin, arguments),
            ExprKind::Bits { .. } => self.unported(id, "a reference to a range of bits"),
            ExprKind::Swizzle { base, ref lanes } => self
                .expr(base)
                .member(lanes.iter().fold("s".to_string(), |name, lane| format!("{name}{lane:x}"))),
            ExprKind::Vector(ref parts) => {
                let parts: Vec<_> = parts.iter().map(|&part| self.typed_argument(part)).collect();
                Expr::sequence(parts).parenthesized().cast(design.types.name(expr.ty)).operand()
            }
            ExprKind::Invalid(_) => self.unported(id, "this expression"),
        }
    }

    /// Leaves `expr` as it is written, for a person to port.
    pub(super) fn unported(&mut self, expr: ExprId, construct: &str) -> Expr {
        self.refuse(self.design[expr].tokens, construct);
        Expr::written(self.copy(self.design[expr].tokens))
    }

    /// An expression that is assigned to or pointed at, and so not read.
    pub(super) fn place(&mut self, expr: ExprId) -> Expr {
        if self.is_trial || self.needs_wrapping_when_read(expr) || self.widened(expr).is_some() {
            self.print_plain(expr)
        } else {
            self.expr(expr)
        }
    }

    /// Whether C can take no address of `value`, where C++ makes a temporary.
    pub(super) fn is_temporary(&self, value: ExprId) -> bool {
        match self.design[value].kind {
            ExprKind::Member { base, .. } => self.is_temporary(base),
            ExprKind::Var(_)
            | ExprKind::Deref(_)
            | ExprKind::Index { .. }
            | ExprKind::String(_)
            | ExprKind::Bits { .. } => false,
            _ => true,
        }
    }

    fn is_zero(&self, expr: ExprId) -> bool {
        match self.design[expr].kind {
            ExprKind::Convert { operand, .. } => self.is_zero(operand),
            ref kind => matches!(kind, ExprKind::Integer(0)),
        }
    }

    /// An array in a temporary, which C cannot copy by itself.
    fn in_temporary(&mut self, place: ExprId) -> Expr {
        let design = self.design;
        if let ExprKind::Member { base, member } = design[place].kind
            && let Type::Record(record) = design.types[design[base].ty]
        {
            return self.in_temporary(base).member(self.member_name(record, member));
        }
        self.temporary(place).operand().index(0)
    }

    fn is_number(&self, tokens: Tokens) -> bool {
        let unit = &self.design.unit;
        tokens.first == tokens.last
            && unit[tokens.first].kind == TokenKind::Number
            && !unit.text(tokens.first).contains('\'')
    }

    fn integer(&mut self, id: ExprId, value: i64) -> Expr {
        let (design, unit, tokens) = (self.design, &self.design.unit, self.design[id].tokens);
        let (spelling, scalar) = (unit.text(tokens.first), self.scalar_of(id).unwrap_or(Scalar::Int));
        let lower = spelling.to_ascii_lowercase();
        let has_value = matches!(crate::preprocess::literal::Number::parse(spelling),
            Some(crate::preprocess::literal::Number::Integer { value: own, .. }) if own as i64 == value);
        if self.is_number(tokens) && has_value && !lower.starts_with("0b") {
            return Expr::name(if lower.contains("ll") {
                lower.replace("ll", "l")
            } else {
                self.copy(tokens)
            });
        }
        let is_character = tokens.first == tokens.last && spelling.starts_with('\'');
        if is_character
            || (tokens.first == tokens.last && spelling == ["false", "true"][usize::from(value != 0)])
        {
            return Expr::name(self.copy(tokens));
        }
        if let Some(size) = self.size_of_type(tokens, value) {
            return size;
        }
        if let Some(name) =
            self.enumerator(unit.text(tokens.last), value).filter(|_| design.types.is_integer(design[id].ty))
        {
            // In C each enumerator is an `int`.
            let promoted = holder(scalar).promoted();
            return if promoted == Scalar::Int { Expr::name(name) } else { Expr::name(name).cast(promoted) };
        }
        self.hold(tokens);
        if scalar == Scalar::Bool { Expr::name(value != 0) } else { integer_literal(value, scalar) }
    }

    /// `sizeof(T)`, if that is what `tokens` say of a type whose `size` the port keeps.
    fn size_of_type(&mut self, tokens: Tokens, size: i64) -> Option<Expr> {
        let (design, unit) = (self.design, &self.design.unit);
        let is_call = unit.text(tokens.first) == "sizeof"
            && unit.text(tokens.first.next()) == "("
            && unit.closing_bracket(tokens.first.next()) == Some(tokens.last);
        let inside =
            Some(Tokens::new(tokens.first.next().next(), tokens.last.previous())).filter(|_| is_call)?;
        let is_primitive = |token| {
            crate::syntax::Keyword::of(unit.text(token)) == Some(crate::syntax::Keyword::PrimitiveType)
        };
        let name = match inside.iter().all(is_primitive) {
            true if inside.iter().filter(|&token| matches!(unit.text(token), "long" | "double")).count()
                < 2 =>
            {
                self.hold(inside);
                self.copy(inside)
            }
            _ => {
                let mut named =
                    design.cpp.type_names.iter().filter(|it| it.0 == inside && it.2 == self.frame.function);
                let ty = named
                    .next()
                    .map(|it| it.1)
                    .filter(|&ty| design.types.size(ty) == size as u64 && !self.has_narrow_part(ty))?;
                let written = Written { specifiers: Some(inside), ..Written::default() };
                self.declare(ty, "", Default::default(), &written)
            }
        };
        Some(Expr::call("sizeof", [Expr::name(name)]))
    }

    fn variable(&mut self, id: VarId, at: Tokens) -> Expr {
        let var = &self.design[id];
        let is_own = var.scope.function().is_some_and(|owner| Some(owner) == self.frame.function);
        match var.constant {
            _ if self.design.types.is_stream(var.ty) => {
                self.refuse(at, "this use of a stream");
                Expr::name(&var.name)
            }
            _ if is_own && !var.is_static => Expr::name(self.local_name(id)),
            // What has moved out of a function cannot name the constants that have stayed there.
            Some(value) if !var.is_static || !self.copier.is_users(var.name_token) => {
                self.hold(var.tokens);
                let scalar = self.design.types.scalar(var.ty).unwrap_or(Scalar::Long);
                match value {
                    Constant::Integer(value) => integer_literal(value, scalar),
                    Constant::Float(value) => float_literal(value, scalar),
                }
            }
            _ => self.static_variable(id),
        }
    }

    fn assignment(&mut self, target: ExprId, value: ExprId) -> Expr {
        let ty = self.design[target].ty;
        if let Type::Array { .. } = self.design.types[ty] {
            self.hold(self.design[target].tokens);
            let place = (self.expr(target), self.space_of_place(target));
            return self.array_assignment(place, value);
        }
        let space = self.space_of_pointer(target);
        self.require_space(value, space);
        self.place(target).assign(self.expr(value))
    }

    fn conversion(&mut self, id: ExprId, operand: ExprId, is_cast: bool) -> Expr {
        let (design, types, unit) = (self.design, &self.design.types, &self.design.unit);
        let (ty, tokens) = (design[id].ty, design[id].tokens);
        let is_same_target = types.pointee(ty).is_none()
            || types.pointee(design[operand].ty).is_none_or(|it| Some(it) == types.pointee(ty));
        let is_half = [id, operand].iter().any(|&it| self.scalar_of(it) == Some(Scalar::Half));
        // A number that fills a vector must have the type of its lanes.
        if let (Type::Vector(lane, _), Some(own)) = (types[ty], self.scalar_of(design.written_expr(operand)))
            && self.scalar_of(operand).is_some()
        {
            let value = self.expr(operand);
            return if own == lane { value } else { value.cast(lane) }.parenthesized().cast(types.name(ty));
        }
        // C makes only the last of two conversions in a row by itself.
        let is_converted_again = ty == crate::sema::Types::BOOL
            && design.parent_expr(id).is_some_and(|it| matches!(design[it].kind, ExprKind::Convert { .. }));
        if !is_cast && is_same_target && !is_half && !is_converted_again {
            return self.expr(operand);
        }
        let value = self.expr(operand);
        let is_in_c_form =
            is_cast && unit.text(tokens.first) == "(" && design[operand].tokens.first > tokens.first;
        let specifiers = match is_in_c_form {
            true => unit
                .closing_bracket(tokens.first)
                .map(|close| Tokens::new(tokens.first.next(), close.previous())),
            false => None,
        };
        let space = self.space_of_pointer(id).unwrap_or_default();
        value.cast(self.declare(ty, "", space, &Written { specifiers, ..Written::default() }))
    }
}
