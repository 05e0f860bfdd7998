//! Buffers and their first contents.

use std::path::PathBuf;

use super::value::float_bits;
use super::{Array, Number, error_at};
use crate::random::Random;
use crate::sema::Scalar;
use crate::source::{Diagnostic, Place};

/// What one thread fills at a time.
const CHUNK_BYTES: usize = 1 << 18;

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Buffer {
    /// Safe as a file name.
    pub name: String,
    pub element: Scalar,
    pub contents: Contents,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Contents {
    Fill {
        len: u64,
        value: Number,
    },
    /// Evenly spread, both ends included.
    Random {
        len: u64,
        low: Number,
        high: Number,
    },
    /// A `.npy` file, and the length that it must have.
    File {
        path: PathBuf,
        len: Option<u64>,
    },
    /// Whole elements, little-endian. Saved as `values` if there are few, and else as a `.npy` file.
    Bytes(Vec<u8>),
}

impl Buffer {
    pub fn new(name: impl Into<String>, element: Scalar, contents: Contents) -> Self {
        Self { name: name.into(), element, contents, place: None }
    }

    /// What the buffer holds before the first launch. It may take `budget` bytes.
    pub fn array(&self, seed: u64, budget: u64) -> Result<Array, Diagnostic> {
        self.load(seed, budget)
            .map_err(|cause| error_at(&self.place, format!("buffer `{}`: {cause}", self.name)))
    }

    fn load(&self, seed: u64, budget: u64) -> Result<Array, String> {
        let element = self.element;
        let room_for = |len: u64| Array::size_within(element, &[len], budget);
        let bytes = match self.contents {
            Contents::Fill { len, value } => match value.bytes(element)? {
                // Zeroed pages cost nothing until they are touched.
                one if one.iter().all(|&byte| byte == 0) => vec![0; room_for(len)?],
                one => one.repeat(room_for(len)? / one.len()),
            },
            Contents::Random { len, low, high } => {
                let mut bytes = vec![0; room_for(len)?];
                let first = Random::named(seed, &self.name);
                let ends = [low.bits(element)?, high.bits(element)?];
                let range = [low, high].map(Number::as_f64);
                crate::threads::map(bytes.chunks_mut(CHUNK_BYTES).enumerate(), true, |(number, chunk)| {
                    let before = (number * CHUNK_BYTES) as u64 / u64::from(element.size());
                    fill_randomly(chunk, element, ends, range, first.after(before));
                });
                bytes
            }
            Contents::Bytes(ref bytes) => {
                room_for(bytes.len() as u64 / u64::from(element.size()))?;
                bytes.clone()
            }
            Contents::File { ref path, len } => {
                let array = Array::read(path, budget).map_err(|error| error.message)?;
                let (path, found) = (path.display(), array.numbers().len() as u64);
                return match len {
                    _ if array.element != element => {
                        Err(format!("its type is `{element}`, but {path} holds `{}`", array.element))
                    }
                    Some(len) if len != found => {
                        Err(format!("`len` is {len}, but {path} holds {found} elements"))
                    }
                    _ => Ok(array),
                };
            }
        };
        Ok(Array::flat(element, bytes))
    }
}

/// Takes one number from `random` for each element. The bounds come as the bits of an element, and as reals.
fn fill_randomly(
    bytes: &mut [u8],
    element: Scalar,
    ends: [u64; 2],
    [low, high]: [f64; 2],
    mut random: Random,
) {
    let real = |random: &mut Random| {
        let share = random.fraction();
        (low * (1.0 - share) + high * share).max(low).min(high)
    };
    match element {
        // The commonest gets a loop without calls.
        Scalar::Float if !(low.is_nan() || high.is_nan()) => {
            bytes.as_chunks_mut().0.fill_with(|| (real(&mut random) as f32).to_le_bytes())
        }
        _ if element.is_float() => fill(bytes, element, || float_bits(real(&mut random), element)),
        _ => fill(bytes, element, || random.between(ends[0] as i64, ends[1] as i64) as u64),
    }
}

/// Sets each element to the low bytes of a word. A loop for each size is several times as fast as one for all.
fn fill(bytes: &mut [u8], element: Scalar, mut next: impl FnMut() -> u64) {
    match element.size() {
        1 => bytes.fill_with(|| next() as u8),
        2 => bytes.as_chunks_mut().0.fill_with(|| (next() as u16).to_le_bytes()),
        4 => bytes.as_chunks_mut().0.fill_with(|| (next() as u32).to_le_bytes()),
        _ => bytes.as_chunks_mut().0.fill_with(|| next().to_le_bytes()),
    }
}
