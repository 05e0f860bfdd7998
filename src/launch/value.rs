//! Numbers and by-value arguments, and their bytes on the device.

use std::fmt;

use half::f16;

use crate::limits::deep;
use crate::sema::{Scalar, Type, TypeId, Types};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Wide enough for both `long` and `ulong`.
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }

    /// The number's bits as a `scalar`. A float is rounded to nearest; an integer must fit.
    pub fn bits(self, scalar: Scalar) -> Result<u64, String> {
        if scalar.is_float() {
            let bits = float_bits(self.as_f64(), scalar);
            let overflows =
                self.as_f64().is_finite() && Number::from_bits(bits, scalar).as_f64().is_infinite();
            return if overflows { Err(format!("{self} does not fit in `{scalar}`")) } else { Ok(bits) };
        }
        match self {
            Number::Integer(value) if Number::from_bits(value as u64, scalar) == self => Ok(value as u64),
            Number::Integer(_) => Err(format!("{self} does not fit in `{scalar}`")),
            Number::Float(_) => Err(format!("`{scalar}` takes an integer, not {self}")),
        }
    }

    /// The number that the low bits of `bits` stand for. A NaN may lose its payload.
    pub fn from_bits(bits: u64, scalar: Scalar) -> Number {
        match scalar {
            Scalar::Half => Number::Float(f16::from_bits(bits as u16).into()),
            Scalar::Float => Number::Float(f32::from_bits(bits as u32).into()),
            Scalar::Double => Number::Float(f64::from_bits(bits)),
            _ if scalar.is_signed() => Number::Integer(scalar.wrap(bits as i64).into()),
            _ => Number::Integer((scalar.wrap(bits as i64) as u64).into()),
        }
    }

    /// The number in one element's bytes.
    pub fn from_bytes(bytes: &[u8], scalar: Scalar) -> Number {
        Number::from_bits(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), scalar)
    }

    /// The number's bytes as a `scalar`.
    pub fn bytes(self, scalar: Scalar) -> Result<Vec<u8>, String> {
        Ok(self.bits(scalar)?.to_le_bytes()[..scalar.size() as usize].to_vec())
    }

    /// The shortest number whose text gives these bytes back. A NaN with a payload has none.
    pub(super) fn spelling(bytes: &[u8], scalar: Scalar) -> Option<Number> {
        let exact = Number::from_bytes(bytes, scalar);
        let short = match exact {
            Number::Float(value) => (value as f32).to_string().parse().map_or(exact, Number::Float),
            Number::Integer(_) => exact,
        };
        [short, exact].into_iter().find(|number| number.bytes(scalar).is_ok_and(|own| own == bytes))
    }
}

#[inline]
pub(super) fn float_bits(value: f64, scalar: Scalar) -> u64 {
    match scalar {
        // Rust does not promise the bits of a converted NaN.
        Scalar::Half if value.is_nan() => 0x7E00,
        Scalar::Float if value.is_nan() => 0x7FC0_0000,
        _ if value.is_nan() => 0x7FF8 << 48,
        Scalar::Half => f16::from_f64_const(value).to_bits().into(),
        Scalar::Float => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// As TOML writes it.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Number::Integer(value) => write!(out, "{value}"),
            Number::Float(value) if value.is_nan() => out.write_str("nan"),
            Number::Float(value) => write!(out, "{value:?}"),
        }
    }
}

/// An argument that is passed by value. It gets its type from the kernel's parameter.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A scalar, or every lane of a vector.
    Number(Number),
    /// The lanes of a vector, the members of a struct or the elements of an array, in order.
    List(Vec<Value>),
    /// Any value, as it lies in memory.
    Bytes(Vec<u8>),
}

impl Value {
    /// The value's bytes as a `ty`, or why it cannot be one.
    #[doc(hidden)]
    pub fn encode(&self, types: &Types, ty: TypeId) -> Result<Vec<u8>, String> {
        let size = types.size(ty);
        if size > crate::limits::FILE_BYTES {
            return Err(format!("`{}` is too large to pass by value", types.name(ty)));
        }
        let mut bytes = vec![0; size as usize];
        self.store(types, ty, &mut bytes)?;
        Ok(bytes)
    }

    fn store(&self, types: &Types, ty: TypeId, bytes: &mut [u8]) -> Result<(), String> {
        let mismatch = |needs: String| Err(format!("`{}` takes {needs}, not {self}", types.name(ty)));
        match (self, types.words(ty)) {
            (Value::Bytes(own), _) if own.len() == bytes.len() => bytes.copy_from_slice(own),
            (Value::Bytes(_), _) => return mismatch(format!("{} bytes", bytes.len())),
            (Value::Number(number), _) if types.scalar(ty).is_some_and(Scalar::is_wide) => {
                let Number::Integer(value) = *number else { return mismatch("an integer".into()) };
                bytes.fill(if value < 0 { u8::MAX } else { 0 });
                bytes[..size_of::<i128>()].copy_from_slice(&value.to_le_bytes());
            }
            (_, Some((scalar, lanes))) => {
                let items = match self {
                    Value::List(items) if lanes > 1 && items.len() == usize::from(lanes) => &items[..],
                    _ => std::slice::from_ref(self),
                };
                let slots = bytes.chunks_mut(scalar.size() as usize).take(lanes.into());
                for (slot, item) in slots.zip(items.iter().cycle()) {
                    match item {
                        Value::Number(number) => slot.copy_from_slice(&number.bytes(scalar)?),
                        _ if lanes == 1 => return mismatch("a number".into()),
                        _ => return mismatch(format!("a number or a list of {lanes} numbers")),
                    }
                }
            }
            (_, None) => match (self, parts(types, ty)) {
                (Value::List(items), parts) if items.len() == parts.len() => {
                    for (item, (part, range)) in items.iter().zip(parts) {
                        deep(|| item.store(types, part, &mut bytes[range]))?;
                    }
                }
                (_, parts) => return mismatch(format!("a list of {} values", parts.len())),
            },
        }
        Ok(())
    }

    /// The most readable value that encodes to exactly `bytes`.
    #[doc(hidden)]
    pub fn decode(types: &Types, ty: TypeId, bytes: &[u8]) -> Value {
        let spelled = || match types.words(ty) {
            _ if types.size(ty) != bytes.len() as u64 => None,
            Some((scalar, 1)) => Number::spelling(bytes, scalar).map(Value::Number),
            Some((scalar, lanes)) => {
                let slots = bytes.chunks(scalar.size() as usize).take(lanes.into());
                let numbers = slots.map(|slot| Number::spelling(slot, scalar).map(Value::Number));
                numbers.collect::<Option<_>>().map(Value::List)
            }
            None => {
                let parts = parts(types, ty).into_iter();
                Some(Value::List(
                    parts.map(|(part, range)| deep(|| Value::decode(types, part, &bytes[range]))).collect(),
                ))
            }
        };
        spelled()
            .filter(|value| value.encode(types, ty).is_ok_and(|own| own == bytes))
            .unwrap_or_else(|| Value::Bytes(bytes.to_vec()))
    }
}

/// The types and bytes of what a list gives values to. For a union, that is its first member.
fn parts(types: &Types, ty: TypeId) -> Vec<(TypeId, std::ops::Range<usize>)> {
    let part = |ty, offset: u64| (ty, offset as usize..(offset + types.size(ty)) as usize);
    match types[ty] {
        Type::Array { element, length } => {
            (0..length.unwrap_or(0)).map(|index| part(element, index * types.size(element))).collect()
        }
        Type::Record(record) => {
            let record = &types.records[record];
            let count = if record.is_union { 1 } else { usize::MAX };
            record.members.iter().take(count).map(|member| part(member.ty, member.offset)).collect()
        }
        _ => Vec::new(),
    }
}

/// As TOML writes it.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        super::write::by_value(self).fmt(out)
    }
}
