//! Arrays, and NumPy's `.npy` files.

use std::io::{self, BufReader, Read};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::Number;
use crate::sema::Scalar;
use crate::source::{Diagnostic, access};

/// The header of an array of scalars is short, and has one pair of braces and one of parentheses.
/// The parser's time, memory and stack are only safe within such limits.
const MOST_HEADER_BYTES: u64 = 1 << 16;
const MOST_HEADER_TEXT: usize = 400;
const MOST_HEADER_BRACKETS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub element: Scalar,
    pub shape: Vec<u64>,
    /// Little-endian, with the last index running fastest.
    pub bytes: Vec<u8>,
}

impl Array {
    /// An array of one dimension.
    pub fn flat(element: Scalar, bytes: Vec<u8>) -> Array {
        Array { element, shape: vec![bytes.len() as u64 / u64::from(element.size())], bytes }
    }

    pub fn numbers(&self) -> impl ExactSizeIterator<Item = Number> {
        self.bytes.chunks_exact(self.element.size() as usize).map(|one| Number::from_bytes(one, self.element))
    }

    /// The bytes in an array of this shape, if they are within `budget`.
    pub(super) fn size_within(element: Scalar, shape: &[u64], budget: u64) -> Result<usize, String> {
        let size = shape.iter().fold(u64::from(element.size()), |size, &extent| size.saturating_mul(extent));
        if size > budget.min(isize::MAX as u64) {
            return Err(format!("it needs {size} bytes, and the memory budget has {budget} left"));
        }
        Ok(size as usize)
    }

    /// Reads a `.npy` file whose data takes at most `budget` bytes.
    pub fn read(path: &Path, budget: u64) -> Result<Array, Diagnostic> {
        let opened = access::open(path).map_err(|cause| cause.to_string());
        opened
            .and_then(|file| Self::read_from(BufReader::new(file), budget))
            .map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", path.display())))
    }

    fn read_from(mut input: impl Read, budget: u64) -> Result<Array, String> {
        let header = read_header(&mut input).map_err(|cause| {
            let cause = cause.to_string();
            format!("it has no valid .npy header ({})", cause.lines().next().unwrap_or_default())
        })?;
        let (element, endianness) = element_of(&header.dtype())
            .ok_or_else(|| format!("its type {} is no OpenCL scalar type", header.dtype().descr()))?;
        let shape = header.shape().to_vec();
        let size = Self::size_within(element, &shape, budget)?;

        let mut bytes = Vec::new();
        input.take(size as u64 + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
        if bytes.len() != size {
            let found = if bytes.len() > size { "more".into() } else { format!("only {}", bytes.len()) };
            return Err(format!(
                "it is damaged: its header promises {size} bytes of data, and it has {found}"
            ));
        }
        let width = element.size() as usize;
        if endianness == Endianness::Big {
            bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        if header.order() == Order::Fortran {
            bytes = in_row_order(&bytes, width, &shape, header.strides());
        }
        Ok(Array { element, shape, bytes })
    }

    /// Writes a `.npy` file.
    pub fn write(&self, path: &Path) -> Result<(), Diagnostic> {
        crate::write::file(path, &self.clone().into_npy()).map(drop)
    }

    /// NumPy's name for an element type, such as `<f4`.
    pub fn type_code(element: Scalar) -> String {
        let kind = match element {
            Scalar::Bool => 'b',
            element if element.is_float() => 'f',
            element if element.is_signed() => 'i',
            _ => 'u',
        };
        let order = if element.size() == 1 { '|' } else { '<' };
        format!("{order}{kind}{}", element.size())
    }

    /// The bytes of its `.npy` file.
    pub(crate) fn into_npy(mut self) -> Vec<u8> {
        let header = self.header().expect("each scalar has a type code, and writing to memory does not fail");
        self.bytes.reserve_exact(header.len());
        self.bytes.splice(..0, header);
        self.bytes
    }

    fn header(&self) -> io::Result<Vec<u8>> {
        let (dtype, mut header) =
            (DType::parse(&format!("'{}'", Self::type_code(self.element)))?, Vec::new());
        WriteOptions::new_header_only()
            .dtype(dtype)
            .shape(&self.shape)
            .writer(&mut header)
            .write_header_only()?;
        Ok(header)
    }
}

fn read_header(input: &mut impl Read) -> io::Result<NpyHeader> {
    // The magic string, the version, and the header's length: two bytes in version 1, and else four.
    let mut header = Vec::new();
    input.take(8).read_to_end(&mut header)?;
    if header.starts_with(b"\x93NUMPY") {
        input.take(if header.get(6) == Some(&1) { 2 } else { 4 }).read_to_end(&mut header)?;
        let length = header.iter().skip(8).rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        let start = header.len();
        input.take(length.min(MOST_HEADER_BYTES)).read_to_end(&mut header)?;
        let text = &header[start..];
        let brackets = text.iter().filter(|byte| b"([{".contains(byte)).count();
        if text.len() as u64 != length {
            return Err(io::Error::other(format!("it claims a length of {length} bytes")));
        } else if text.trim_ascii().len() > MOST_HEADER_TEXT || brackets > MOST_HEADER_BRACKETS {
            return Err(io::Error::other("it describes no array of scalars"));
        }
    }
    NpyHeader::from_reader(&header[..])
}

fn element_of(dtype: &DType) -> Option<(Scalar, Endianness)> {
    let DType::Plain(plain) = dtype else { return None };
    let element = match (plain.type_char(), plain.size_field()) {
        (TypeChar::Bool, 1) => Scalar::Bool,
        (TypeChar::Int, size @ (1 | 2 | 4 | 8)) => Scalar::integer(size as u32 * 8, true),
        (TypeChar::Uint, size @ (1 | 2 | 4 | 8)) => Scalar::integer(size as u32 * 8, false),
        (TypeChar::Float, 2) => Scalar::Half,
        (TypeChar::Float, 4) => Scalar::Float,
        (TypeChar::Float, 8) => Scalar::Double,
        _ => return None,
    };
    Some((element, plain.endianness()))
}

fn in_row_order(bytes: &[u8], width: usize, shape: &[u64], strides: &[u64]) -> Vec<u8> {
    let stored_at = |mut index: u64| {
        let mut stored = 0;
        for (extent, stride) in shape.iter().zip(strides).rev() {
            stored += index % extent * stride;
            index /= extent;
        }
        stored as usize * width
    };
    (0..(bytes.len() / width) as u64).flat_map(|index| &bytes[stored_at(index)..][..width]).copied().collect()
}
