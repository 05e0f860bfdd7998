//! The values of number, character and string literals.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer { value: u64, decimal: bool, unsigned: bool, long: bool },
    Half(f64),
    Float(f32),
    Double(f64),
}

impl Number {
    pub fn parse(spelling: &str) -> Option<Number> {
        let text = spelling.to_ascii_lowercase().replace('\'', "");
        match text.strip_prefix("0x") {
            Some(digits) if digits.contains('p') => {
                float(digits, hexadecimal_float, |text| hexadecimal_float(text).map(|value| value as f32))
            }
            Some(digits) => integer(digits, 16),
            None if text.contains(['.', 'e']) => {
                float(&text, |text| text.parse().ok(), |text| text.parse().ok())
            }
            None => match text.strip_prefix("0b") {
                Some(digits) => integer(digits, 2),
                None => integer(&text, if text.starts_with('0') { 8 } else { 10 }),
            },
        }
    }
}

fn integer(text: &str, radix: u32) -> Option<Number> {
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    ["", "u", "l", "ul", "lu", "ll", "ull", "llu"].contains(&suffix).then_some(Number::Integer {
        value: u64::from_str_radix(digits, radix).ok()?,
        decimal: radix == 10,
        unsigned: suffix.contains('u'),
        long: suffix.contains('l'),
    })
}

/// A `float` has a reader of its own, because rounding through `double` would round twice.
fn float(text: &str, double: fn(&str) -> Option<f64>, single: fn(&str) -> Option<f32>) -> Option<Number> {
    if let Some(digits) = text.strip_suffix('f') {
        single(digits).map(Number::Float)
    } else if let Some(digits) = text.strip_suffix('h') {
        double(digits).map(Number::Half)
    } else {
        double(text.strip_suffix('l').unwrap_or(text)).map(Number::Double)
    }
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32);
    Some(libm::scalbn(mantissa as f64, exponent))
}

/// The bytes between the quotes of a string or character literal, with escapes resolved.
pub fn unquote(spelling: &str) -> Vec<u8> {
    let mut rest = &spelling.as_bytes()[1..spelling.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len());
    while let [first, tail @ ..] = rest {
        let (byte, length) = match (first, tail) {
            (b'\\', [b'x', digits @ ..]) => numeric_escape(digits, 16, usize::MAX, 2),
            (b'\\', [b'0'..=b'7', ..]) => numeric_escape(tail, 8, 3, 1),
            (b'\\', [letter, ..]) => {
                let position = b"abtnvfr".iter().position(|known| known == letter);
                (position.map_or(if *letter == b'e' { 27 } else { *letter }, |at| 7 + at as u8), 2)
            }
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

fn numeric_escape(text: &[u8], radix: u32, most_digits: usize, prefix: usize) -> (u8, usize) {
    let digits = text.iter().take(most_digits).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, prefix), |(value, length), digit| {
        (value.wrapping_mul(radix as u8).wrapping_add(digit as u8), length + 1)
    })
}

/// The `int` value of a character literal. `char` is signed in OpenCL C.
pub fn character_value(spelling: &str) -> i32 {
    match unquote(spelling)[..] {
        [byte] => i32::from(byte as i8),
        ref bytes => bytes.iter().fold(0, |value, &byte| (value << 8) | i32::from(byte)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_numbers() {
        let hexadecimal = Number::Integer { value: 0xE1F, decimal: false, unsigned: true, long: true };
        assert_eq!(Number::parse("0xE1FUL"), Some(hexadecimal));
        assert_eq!(Number::parse("0x1.8p1f"), Some(Number::Float(3.0)));
        assert_eq!(Number::parse("1.e-1"), Some(Number::Double(0.1)));
        assert_eq!(Number::parse("09"), None);
        assert_eq!(Number::parse("1f"), None);
    }

    #[test]
    fn resolves_escapes() {
        assert_eq!(unquote(r#""a\n\x41\101\"\0""#), b"a\nAA\"\0");
        assert_eq!(character_value(r"'\377'"), -1);
    }
}
