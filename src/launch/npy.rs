//! Arrays, and NumPy's `.npy` files.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::Number;
use crate::sema::Scalar;
use crate::source::Diagnostic;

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
        let opened = File::open(path).map_err(|cause| cause.to_string());
        opened
            .and_then(|file| Self::read_from(BufReader::new(file), budget))
            .map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", path.display())))
    }

    fn read_from(mut input: impl Read, budget: u64) -> Result<Array, String> {
        let header = NpyHeader::from_reader(&mut input).map_err(|cause| {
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
        super::write::save(path, |file| self.write_to(file))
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

    fn write_to(&self, output: impl Write) -> io::Result<()> {
        let dtype = DType::parse(&format!("'{}'", Self::type_code(self.element)))?;
        let options = WriteOptions::new_header_only().dtype(dtype).shape(&self.shape);
        options.writer(output).write_header_only()?.write_all(&self.bytes)
    }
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
