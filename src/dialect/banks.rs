//! Intel's banks and Xilinx's partitions, each in terms of the other.
//!
//! Intel picks a bank by bits of the address, and Xilinx by the index in one dimension. The two meet
//! where extents are powers of two, since each dimension then owns a range of address bits.

use std::ops::Range;

use super::{Amount, Design, Hint, Split, SplitKind};
use crate::sema::{Space, Types, VarId};

/// How the other vendor comes closest to a way of dividing an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Banking<T> {
    pub hints: T,
    /// Whether the elements are divided in just the same way.
    pub is_exact: bool,
}

struct Shape {
    /// Bytes in an element.
    size: i64,
    extents: Vec<u64>,
}

impl Shape {
    fn of(design: &Design, var: VarId) -> Option<Shape> {
        // A `__local` argument stands for an array whose first extent is not known.
        let row = design.types.pointee(design[var].ty).filter(|_| design.facts().space(var) == Space::Local);
        let (element, mut extents) = design.types.dimensions(row.unwrap_or(design[var].ty));
        extents.splice(..0, row.map(|_| 0));
        let size = design.types.size(element) as i64;
        (!extents.is_empty() && element != Types::UNKNOWN && size > 0).then_some(Shape { size, extents })
    }

    fn rank(&self) -> i64 {
        self.extents.len() as i64
    }

    fn last_extent(&self) -> u64 {
        self.extents[self.extents.len() - 1]
    }

    /// The bits of an element's position that hold its index in `dimension`, counted from 1.
    fn bits(&self, dimension: i64) -> Option<Range<u32>> {
        let (&extent, inner) =
            self.extents.get(usize::try_from(dimension).ok()?.checked_sub(1)?..)?.split_first()?;
        let low = inner.iter().map(|&extent| exact_log(extent as i64)).sum::<Option<u32>>()?;
        Some(low..low + extent.checked_next_power_of_two()?.ilog2()).filter(|bits| bits.end < 48)
    }
}

fn exact_log(number: i64) -> Option<u32> {
    (number > 0 && number.count_ones() == 1).then(|| number.ilog2())
}

/// The elements in a word of `bytes`. People write `4 * LANES`, and that gives `LANES`.
fn elements_in(bytes: &Amount, size: i64) -> Amount {
    let value = bytes.value.map(|bytes| bytes / size);
    if let Some(count) = value.filter(|&count| bytes.is_literal() || count == 0) {
        return count.max(1).into();
    }
    let factors = bytes.text.split_once('*').map(|(a, b)| (a.trim(), b.trim()));
    let rest = factors.and_then(|(a, b)| [(a, b), (b, a)].into_iter().find(|(it, _)| it.parse() == Ok(size)));
    let name = rest.map(|(_, name)| Amount { value, text: name.into() }).filter(Amount::is_word);
    name.unwrap_or_else(|| match size {
        1 => bytes.clone(),
        _ => Amount { value, text: format!("{} / {size}", bytes.operand()) },
    })
}

/// The partition that Intel's `numbanks`, `bankwidth` and `bank_bits` on an array amount to.
/// None if they leave it in one piece, or divide it as no partition does.
pub fn partition_for_banks(design: &Design, var: VarId) -> Option<Banking<Split>> {
    let shape = Shape::of(design, var)?;
    let (mut banks, mut lanes, mut bits) = (Amount::from(1), Amount::from(1), Vec::new());
    let mut is_exact = true;
    for (_, hint) in design.hints(&design[var].annotations) {
        match hint {
            Hint::Banks(count) => banks = count,
            Hint::BankWidth(bytes) => {
                is_exact = bytes.value == Some(shape.size);
                lanes = elements_in(&bytes, shape.size);
            }
            Hint::BankBits(all) => bits = all.iter().map(|bit| bit.value).collect::<Option<_>>()?,
            _ => {}
        }
    }
    if let Some(&lowest) = bits.iter().min() {
        let count = Some(bits.len() as u32).filter(|&count| count < 32)?;
        if lowest > 0 {
            let low = u32::from(u8::try_from(lowest).ok()?) + exact_log(lanes.value?)?;
            return Some(Banking { hints: split_by_bits(&shape, low..low + count)?, is_exact });
        }
        banks = (1 << count).into();
    }
    let factor = Some(banks.times(&lanes)).filter(|factor| factor.text != "1")?;
    let total = shape.extents.iter().fold(1u64, |total, &extent| total.saturating_mul(extent));
    let (last, pieces) = (shape.last_extent(), factor.value.map_or(0, |pieces| pieces.max(0) as u64));
    // Banks go on round the ends of rows, and a partition starts again in each.
    let fits_rows = shape.rank() == 1 || last.is_multiple_of(pieces);
    let (kind, dimension, is_same) = match pieces {
        _ if last == 0 || pieces <= last => (SplitKind::Cyclic(factor), shape.rank(), fits_rows),
        _ if pieces >= total && total > 0 => (SplitKind::Complete, 0, true),
        _ => (SplitKind::Complete, shape.rank(), false),
    };
    Some(Banking { hints: Split { kind, dimension: dimension.into() }, is_exact: is_exact && is_same })
}

fn split_by_bits(shape: &Shape, bits: Range<u32>) -> Option<Split> {
    (1..=shape.rank()).find_map(|dimension| {
        let owned =
            shape.bits(dimension).filter(|owned| owned.start <= bits.start && bits.end <= owned.end)?;
        let pieces = Amount::from(1 << bits.len());
        let kind = match (owned.start == bits.start, owned.end == bits.end) {
            (true, true) => SplitKind::Complete,
            (true, false) => SplitKind::Cyclic(pieces),
            (false, true) => SplitKind::Block(pieces),
            (false, false) => return None,
        };
        Some(Split { kind, dimension: dimension.into() })
    })
}

/// Intel's bank attributes for Xilinx's partitions and reshapes of an array. None if it has no such banks.
pub fn banks_for(design: &Design, var: VarId) -> Option<Banking<Vec<Hint>>> {
    let shape = Shape::of(design, var).filter(|shape| exact_log(shape.size).is_some())?;
    let size = Amount::from(shape.size);
    let hints: Vec<_> = design.hints(&design[var].annotations).map(|(_, hint)| hint).collect();
    let lanes_of = |split: &Split| match &split.kind {
        _ if split.dimension.value != Some(shape.rank()) => None,
        SplitKind::Cyclic(factor) => {
            factor.value.is_none_or(|it| exact_log(it).is_some()).then(|| factor.clone())
        }
        SplitKind::Complete => exact_log(shape.last_extent() as i64).map(|bits| (1 << bits).into()),
        SplitKind::Block(_) => None,
    };
    match &hints[..] {
        [Hint::Reshape(split)] => {
            let hints = vec![Hint::BankWidth(size.times(&lanes_of(split)?))];
            return Some(Banking { hints, is_exact: false });
        }
        [Hint::Partition(split)] if lanes_of(split).is_some() => {
            let banks = lanes_of(split)?;
            let is_exact = matches!(split.kind, SplitKind::Cyclic(_))
                && (shape.rank() == 1 || shape.last_extent().is_multiple_of(banks.value.unwrap_or(1) as u64));
            return Some(Banking { hints: vec![Hint::Banks(banks), Hint::BankWidth(size)], is_exact });
        }
        _ => {}
    }
    let splits =
        hints.iter().filter_map(|hint| if let Hint::Partition(split) = hint { Some(split) } else { None });
    let mask = splits.filter_map(|split| address_bits(&shape, split)).fold(0u64, |mask, bits| mask | bits);
    // Intel takes one run of bits only.
    let low = Some(mask.trailing_zeros()).filter(|_| mask != 0)?;
    let count = (mask >> low).trailing_ones();
    let banks = match low {
        0 => Hint::Banks((1 << count).into()),
        _ => Hint::BankBits((low..low + count).rev().map(|bit| i64::from(bit).into()).collect()),
    };
    Some(Banking { hints: vec![banks, Hint::BankWidth(size)], is_exact: false })
}

/// The bits of an element's position that tell the pieces of a partition apart, as a mask.
fn address_bits(shape: &Shape, split: &Split) -> Option<u64> {
    let dimension = split.dimension.value?;
    let owned = if dimension == 0 { 0..shape.bits(1)?.end } else { shape.bits(dimension)? };
    let count = |factor: &Amount| Some(exact_log(factor.value?)?.min(owned.len() as u32));
    let bits = match &split.kind {
        SplitKind::Complete => owned.clone(),
        SplitKind::Cyclic(factor) => owned.start..owned.start + count(factor)?,
        SplitKind::Block(factor) => {
            exact_log(*shape.extents.get((dimension as usize).checked_sub(1)?)? as i64)?;
            owned.end - count(factor)?..owned.end
        }
    };
    Some((1 << bits.end) - (1 << bits.start))
}
