//! OpenCL C's `printf`, which is C's with a vector specifier.

use super::FaultKind;
use crate::ir::Packed;
use crate::ir::builtins::{float_from_word, word_from_bytes};
use crate::sema::Scalar;

/// Keeps a wild width or precision from filling the memory.
const WIDEST: usize = 4096;

/// Up to eight little-endian bytes.
pub(super) fn word(bytes: &[u8]) -> u64 {
    word_from_bytes(Scalar::ULong, &bytes[..bytes.len().min(8)])
}

struct Specifier<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    /// The width of an integer, if a length modifier gives one.
    bits: Option<u32>,
    conversion: u8,
}

type Strings<'a> = &'a mut dyn FnMut(u64) -> Result<Vec<u8>, FaultKind>;

/// The first argument is the format.
pub(super) fn format(arguments: &[(Packed, Vec<u8>)], string_at: Strings) -> Result<Vec<u8>, FaultKind> {
    let format = string_at(word(&arguments[0].1))?;
    let (mut rest, mut arguments, mut text) =
        (&format[..], arguments[1..].iter(), Vec::with_capacity(format.len()));
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        let specifier =
            Specifier::parse(&mut rest, || arguments.next().map_or(0, |(_, bytes)| word(bytes) as i32));
        if specifier.conversion == b'%' {
            text.push(b'%');
        } else if let Some((slot, bytes)) = arguments.next() {
            let (scalar, lanes) = slot.lanes.unwrap_or((Scalar::ULong, 1));
            for (index, lane) in bytes.chunks(scalar.size() as usize).take(lanes.into()).enumerate() {
                text.extend((index > 0).then_some(b','));
                text.extend(specifier.convert(scalar, word_from_bytes(scalar, lane), string_at)?);
            }
        }
    }
    Ok(text)
}

fn take<'a>(rest: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    rest.split_off(..rest.iter().take_while(|byte| allowed.contains(byte)).count()).unwrap_or_default()
}

impl<'a> Specifier<'a> {
    fn parse(rest: &mut &'a [u8], mut star: impl FnMut() -> i32) -> Self {
        const DIGITS: &[u8] = b"0123456789";
        let mut number = |rest: &mut &[u8]| match take(rest, b"*") {
            [] => take(rest, DIGITS)
                .iter()
                .fold(0, |value, digit| (value * 10 + usize::from(digit - b'0')).min(WIDEST)),
            _ => (star().unsigned_abs() as usize).min(WIDEST),
        };
        let (flags, width) = (take(rest, b"-+ #0"), number(rest));
        let precision = (!take(rest, b".").is_empty()).then(|| number(rest));
        // The argument's own type tells how many lanes it has.
        take(rest, b"v0123456789");
        let bits = match take(rest, b"hlzjtL") {
            b"hh" => Some(8),
            b"h" => Some(16),
            b"" | b"hl" => None,
            _ => Some(64),
        };
        Self { flags, width, precision, bits, conversion: rest.split_off_first().copied().unwrap_or(b'%') }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn convert(&self, scalar: Scalar, word: u64, string_at: Strings) -> Result<Vec<u8>, FaultKind> {
        let sign = |is_negative| {
            if is_negative {
                "-"
            } else {
                ["+", " "].into_iter().find(|sign| self.has(sign.as_bytes()[0])).unwrap_or("")
            }
        };
        let [signed, unsigned] =
            [true, false].map(|signed| Scalar::integer(self.bits.unwrap_or(32), signed).wrap(word as i64));
        let alternate = |prefix| if self.has(b'#') && unsigned != 0 { prefix } else { "" };
        let (prefix, digits) = match self.conversion.to_ascii_lowercase() {
            b'c' => return Ok(self.pad(b"", &[word as u8], false)),
            b's' => {
                let string = string_at(word)?;
                return Ok(self.pad(
                    b"",
                    &string[..string.len().min(self.precision.unwrap_or(usize::MAX))],
                    false,
                ));
            }
            b'd' | b'i' => (sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", (unsigned as u64).to_string()),
            b'o' => (alternate("0"), format!("{unsigned:o}")),
            b'x' => (alternate("0x"), format!("{unsigned:x}")),
            b'p' => ("0x", format!("{word:x}")),
            style => {
                let value = float_from_word(if scalar.is_float() { scalar } else { Scalar::Double }, word);
                let prefix = sign(value.is_sign_negative() && !value.is_nan()).to_owned()
                    + if style == b'a' && value.is_finite() { "0x" } else { "" };
                return Ok(self.cased(self.pad(
                    prefix.as_bytes(),
                    self.real(value.abs(), style).as_bytes(),
                    value.is_finite(),
                )));
            }
        };
        let digits = if self.precision == Some(0) && digits == "0" {
            String::new()
        } else {
            format!("{digits:0>0$}", self.precision.unwrap_or(0))
        };
        Ok(self.cased(self.pad(prefix.as_bytes(), digits.as_bytes(), self.precision.is_none())))
    }

    fn cased(&self, text: Vec<u8>) -> Vec<u8> {
        if self.conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn pad(&self, prefix: &[u8], body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let fill = |byte: u8| vec![byte; self.width.saturating_sub(prefix.len() + body.len())];
        match (self.has(b'-'), self.has(b'0') && takes_zeros) {
            (true, _) => [prefix, body, &fill(b' ')].concat(),
            (_, true) => [prefix, &fill(b'0'), body].concat(),
            _ => [&fill(b' '), prefix, body].concat(),
        }
    }

    /// `value` is not negative.
    fn real(&self, value: f64, style: u8) -> String {
        if !value.is_finite() {
            return if value.is_nan() { "nan" } else { "inf" }.into();
        }
        let precision = self.precision.unwrap_or(6);
        let (digits, exponent) = match style {
            b'e' | b'g' => {
                let places = if style == b'g' { precision.max(1) - 1 } else { precision };
                let text = format!("{value:.places$e}");
                let (digits, exponent) = text.split_once('e').expect("Rust writes an exponent");
                match exponent.parse::<i32>().expect("and writes it in decimal") {
                    exponent if style == b'g' && (-4..=places as i32).contains(&exponent) => {
                        (format!("{value:.0$}", (places as i32 - exponent) as usize), String::new())
                    }
                    exponent => (digits.to_owned(), format!("e{exponent:+03}")),
                }
            }
            b'a' => {
                let (fraction, exponent) = libm::frexp(value);
                let places = self.precision.unwrap_or(13).min(13);
                let scaled = libm::ldexp(fraction, 1 + 4 * places as i32).round_ties_even() as u64;
                let digits = format!("{scaled:00$x}", places + 1);
                (
                    format!("{}.{}", &digits[..1], &digits[1..]),
                    format!("p{:+}", if value == 0.0 { 0 } else { exponent - 1 }),
                )
            }
            _ => (format!("{value:.precision$}"), String::new()),
        };
        let drops_zeros = (style == b'g' || (style == b'a' && self.precision.is_none()))
            && !self.has(b'#')
            && digits.contains('.');
        let digits = if drops_zeros { digits.trim_end_matches('0') } else { &digits }.trim_end_matches('.');
        format!("{digits}{}{exponent}", if self.has(b'#') && !digits.contains('.') { "." } else { "" })
    }
}
