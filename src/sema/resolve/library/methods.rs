//! The methods and constructors of `ap_int` and `ap_fixed`.

use super::*;

impl Resolver {
    pub(in crate::sema::resolve) fn library_method(
        &mut self,
        object: ExprId,
        name: &str,
        arguments: &[ExprId],
        tokens: Tokens,
    ) -> Option<ExprId> {
        match self.type_of(object) {
            Type::Channel(element) => self.stream_method(object, element, name, arguments, tokens),
            Type::Pointer { to, .. } => self.burst_method(object, to, name, arguments, tokens),
            Type::Scalar(scalar) if self.has_bits(object) => match arguments {
                [] => self
                    .query(object, scalar, name, tokens)
                    .or_else(|| self.change(object, scalar, name, &[], tokens)),
                _ => self
                    .selection(object, scalar, name, arguments, tokens)
                    .or_else(|| self.change(object, scalar, name, arguments, tokens)),
            },
            _ => None,
        }
    }

    /// The methods without arguments that change nothing.
    fn query(&mut self, object: ExprId, scalar: Scalar, name: &str, tokens: Tokens) -> Option<ExprId> {
        let not =
            |this: &mut Self, value| this.push(ExprKind::Unary(UnaryOp::Not, value), Types::INT, tokens);
        let top = i64::from(scalar.bits()) - 1;
        if let Some(to) = name.strip_prefix("to_").and_then(conversion_target) {
            // These use all the bits of a wide integer, where a cast takes the low 64.
            let value = match scalar {
                _ if to == Scalar::Bool => self.is_nonzero(object, tokens),
                _ if to.is_float() && scalar.is_wide() => {
                    self.convert_to_numeric(object, Scalar::Fixed(FixedPoint::of(scalar)), 1)
                }
                _ => object,
            };
            let plain = self.program.types.numeric(to, 1);
            let to = if name.ends_with("64") || name == "to_schar" { self.twin_of(plain) } else { plain };
            return Some(self.explicit_conversion(value, to, tokens));
        }
        Some(match name {
            "range" => {
                let (high, low) = (self.int(top, tokens), self.int(0, tokens));
                self.bits(object, high, Some(low), tokens)
            }
            "length"
                if matches!(self.program[object].kind, ExprKind::Bits { .. } | ExprKind::Builtin { .. }) =>
            {
                self.intrinsic(Intrinsic::Length, vec![object], Types::INT, tokens)
            }
            "length" | "wl" => self.push(ExprKind::Integer(top + 1), Types::INT, tokens),
            "iwl" => {
                self.push(ExprKind::Integer(FixedPoint::of(scalar).integer_bits.into()), Types::INT, tokens)
            }
            "get" | "read" => self.cast_number(object, scalar, tokens),
            "to_ap_int_base" | "to_ap_int" => {
                let bits = FixedPoint::of(scalar).integer_bits.max(1) as u16;
                self.cast_number(
                    object,
                    Scalar::Exact { bits, signed: scalar.is_signed() || name == "to_ap_int" },
                    tokens,
                )
            }
            "iszero" | "is_zero" | "nor_reduce" => not(self, object),
            "or_reduce" => self.is_nonzero(object, tokens),
            "and_reduce" => self.intrinsic(Intrinsic::AllSet, vec![object], Types::BOOL, tokens),
            "xor_reduce" => self.intrinsic(Intrinsic::Parity, vec![object], Types::BOOL, tokens),
            "nand_reduce" | "xnor_reduce" => {
                let positive = self.query(object, scalar, &name.replacen('n', "", 1), tokens)?;
                not(self, positive)
            }
            "countLeadingZeros" => self.intrinsic(Intrinsic::LeadingZeros, vec![object], Types::INT, tokens),
            "sign" | "is_neg" => {
                let zero = self.int(0, tokens);
                self.library_binary(BinaryOp::Less, object, zero, tokens)?
            }
            _ => return None,
        })
    }

    fn selection(
        &mut self,
        object: ExprId,
        scalar: Scalar,
        name: &str,
        arguments: &[ExprId],
        tokens: Tokens,
    ) -> Option<ExprId> {
        match (name, arguments) {
            ("range" | "()", &[high, low]) => Some(self.bits(object, high, Some(low), tokens)),
            ("bit", &[index]) => Some(self.bits(object, index, None, tokens)),
            // A fixed-point number's `get_bit` counts from its point.
            ("test" | "get_bit", &[index]) => {
                let point = self.int(FixedPoint::of(scalar).fraction_bits().into(), tokens);
                let index = self.convert(index, Types::INT);
                let index = self.push(
                    ExprKind::Binary(BinaryOp::Add, index, point),
                    Types::INT,
                    self.program[index].tokens,
                );
                let bit = self.bits(object, index, None, tokens);
                Some(self.cast_number(bit, Scalar::Bool, tokens))
            }
            ("concat", &[low]) => self.library_comma(object, low, tokens),
            _ => None,
        }
    }

    /// The methods that assign to their object.
    fn change(
        &mut self,
        object: ExprId,
        scalar: Scalar,
        name: &str,
        arguments: &[ExprId],
        tokens: Tokens,
    ) -> Option<ExprId> {
        let top = i64::from(scalar.bits()) - 1;
        let (op, target, value) = match (name, arguments) {
            ("set" | "set_bit", &[index, value]) => (None, self.bits(object, index, None, tokens), value),
            ("set", &[value]) if self.has_bits(value) => (None, object, value),
            ("write", &[value]) => (None, object, value),
            ("setBits", &[value]) => {
                (None, self.query(object, scalar, "range", tokens)?, self.convert(value, Types::ULONG))
            }
            ("set" | "clear" | "invert", &[index]) => {
                let op = (name == "invert").then_some(BinaryOp::BitXor);
                (op, self.bits(object, index, None, tokens), self.int((name != "clear").into(), tokens))
            }
            ("b_not", []) => {
                let ones = self.int(-1, tokens);
                (Some(BinaryOp::BitXor), object, self.convert_to_numeric(ones, scalar, 1))
            }
            ("reverse", []) => {
                let (again, first, last) =
                    (self.duplicate(object)?, self.int(0, tokens), self.int(top, tokens));
                (None, object, self.bits(again, first, Some(last), tokens))
            }
            ("lrotate" | "rrotate", &[count]) => {
                (None, object, self.rotated(object, scalar, name == "lrotate", count, tokens)?)
            }
            _ => return None,
        };
        self.library_assignment(op, target, value, tokens)
    }

    /// The bits of `object` twice over, shifted so that the low ones are those of `object` rotated.
    fn rotated(
        &mut self,
        object: ExprId,
        scalar: Scalar,
        is_left: bool,
        count: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let copies = (self.duplicate(object)?, self.duplicate(object)?);
        let (doubled, mut count) =
            (self.library_comma(copies.0, copies.1, tokens)?, self.convert(count, Types::INT));
        if is_left {
            let width = self.int(scalar.bits().into(), tokens);
            count = self.push(ExprKind::Binary(BinaryOp::Subtract, width, count), Types::INT, tokens);
        }
        self.library_binary(BinaryOp::ShiftRight, doubled, count, tokens)
    }

    pub(in crate::sema::resolve) fn library_construct(
        &mut self,
        ty: TypeId,
        arguments: &[ExprId],
        tokens: Tokens,
    ) -> Option<ExprId> {
        self.number_from_text(self.program.types.scalar(ty)?, arguments, tokens)
    }

    /// `ap_uint<96>("0x1234")` or `ap_int<96>("-ff", 16)`.
    pub(super) fn number_from_text(
        &mut self,
        to: Scalar,
        arguments: &[ExprId],
        tokens: Tokens,
    ) -> Option<ExprId> {
        let (&text, radix) = arguments.split_first().filter(|_| to.is_arbitrary())?;
        let ExprKind::String(text) = &self.program[self.program.written_expr(text)].kind else { return None };
        let radix = radix.first().map(|&radix| self.program.constant_integer(radix));
        let Some((is_negative, words)) =
            parse_integer(&String::from_utf8_lossy(text), radix, to.bits()).filter(|_| !to.is_fixed())
        else {
            return Some(self.invalid(
                arguments.to_vec(),
                tokens,
                "hlsport reads only whole numbers in a string, for an `ap_int` or `ap_uint`",
            ));
        };
        let mut words = words
            .into_iter()
            .map(|word| self.push(ExprKind::Integer(word as i64), Types::ULONG, tokens))
            .collect::<Vec<_>>()
            .into_iter();
        let lowest = words.next()?;
        let lowest = self.convert_to_numeric(lowest, Scalar::Exact { bits: 64, signed: false }, 1);
        let whole = words.try_fold(lowest, |lower, word| self.library_comma(word, lower, tokens))?;
        let signed = if is_negative { self.library_unary(UnaryOp::Negate, whole, tokens)? } else { whole };
        Some(self.cast_number(signed, to, tokens))
    }
}

/// The `T` of `to_T()`.
fn conversion_target(name: &str) -> Option<Scalar> {
    match name {
        "schar" => Some(Scalar::Char),
        "int64" => Some(Scalar::Long),
        "uint64" => Some(Scalar::ULong),
        _ => Scalar::named(name),
    }
}

/// The sign and the low `bits` bits of a number, lowest word first. `radix` is Some if one was given.
fn parse_integer(text: &str, radix: Option<Option<i64>>, bits: u32) -> Option<(bool, Vec<u64>)> {
    let unsigned = text.trim_start_matches(['-', '+']).to_ascii_lowercase();
    let given =
        radix.map_or(Some(0), |radix| radix.filter(|radix| matches!(radix, 0 | 2 | 8 | 10 | 16)))? as u32;
    let prefixed =
        [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().filter(|&(_, own)| given == 0 || given == own);
    let mut prefixed = prefixed.filter_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.next().unwrap_or((&unsigned, if given == 0 { 10 } else { given }));
    // AMD skips a prefix that is not that of the given radix.
    (digits.len() < unsigned.len() || !digits.starts_with("0b")).then_some(())?;
    let mut words = vec![0u64; bits.div_ceil(64) as usize];
    for digit in digits.chars() {
        let mut carry = u128::from(digit.to_digit(radix)?);
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            (*word, carry) = (carry as u64, carry >> 64);
        }
    }
    Some((text.starts_with('-'), words))
}
