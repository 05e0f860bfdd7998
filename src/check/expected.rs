//! What the original gives for a case, less what it leaves undefined or to the schedule.

use std::borrow::Cow;

use super::run::{Run, sorted_lines};
use super::side::Side;
use super::{Case, Layout, Results};
use crate::interp::Settings;
use crate::ir::ChannelId;
use crate::ir::builtins::{float_from_word, word_from_bytes};
use crate::sema::Scalar;

/// Bytes for undefined memory. As a `float` the first two are of ordinary size, so that a sum which
/// starts from one of them shows it.
pub(super) const FILLS: [u8; 8] = [0x42, 0xC1, 0x00, 0xFF, 0x01, 0x3F, 0x80, 0x7E];
/// Other fills and schedules under which a result must hold before a port is blamed for missing it.
pub(super) const CONFIRMATIONS: usize = 12;

/// One part of the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Buffer(usize),
    Sink(usize),
    Calls,
    Printed,
}

/// The first place where two results differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mismatch {
    pub output: Output,
    /// The start of a scalar, or the length of the shorter output.
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tolerance {
    /// Units in the last place.
    pub ulp: u64,
    /// Whether an error that is small beside the largest result passes too, as cancellation causes.
    pub is_relative_to_largest: bool,
    pub ignores_line_order: bool,
    /// Whether the port may have come further, since the original was cut short.
    pub ignores_length: bool,
}

#[derive(Clone, Default)]
struct Mask {
    /// May be shorter than the output.
    bytes: Vec<bool>,
    /// Where an output whose length varies stops being compared.
    end: Option<usize>,
}

#[derive(Clone)]
pub struct Expected {
    pub results: Results,
    /// Buffers, sinks, calls and printed text, in that order.
    masks: Vec<Mask>,
    steps: u64,
    /// How many other fills and schedules it has been held against.
    variations: usize,
}

impl Results {
    fn outputs(&self) -> impl Iterator<Item = Output> + use<> {
        let sinks = (0..self.sinks.len()).map(Output::Sink);
        (0..self.buffers.len()).map(Output::Buffer).chain(sinks).chain([Output::Calls, Output::Printed])
    }

    pub(crate) fn bytes(&self, output: Output) -> Cow<'_, [u8]> {
        match output {
            Output::Buffer(index) => self.buffers.get(index).map_or(&[][..], Vec::as_slice).into(),
            Output::Sink(index) => self.sinks.get(index).map_or(&[][..], Vec::as_slice).into(),
            Output::Printed => self.printed[..].into(),
            Output::Calls => self.calls.iter().flat_map(super::Call::bytes).collect::<Vec<_>>().into(),
        }
    }

    /// One output of each, with buffers made equally long.
    pub(super) fn both<'a>(&'a self, other: &'a Results, case: &Case, output: Output) -> [Cow<'a, [u8]>; 2] {
        let Output::Buffer(index) = output else { return [self.bytes(output), other.bytes(output)] };
        let buffers = [self, other].map(|results| results.buffers.get(index).map_or(&[][..], Vec::as_slice));
        let length = buffers[0].len().max(buffers[1].len());
        buffers.map(|bytes| case.buffers[index].continued(bytes, length))
    }
}

impl super::Call {
    /// What is compared of it.
    pub(super) fn bytes(&self) -> Vec<u8> {
        [self.name.as_bytes(), &[0], &self.arguments.concat()].concat()
    }
}

impl Case {
    pub(super) fn layout(&self, output: Output) -> Cow<'_, Layout> {
        match output {
            Output::Buffer(index) => Cow::Borrowed(&self.buffers[index].layout),
            Output::Sink(index) => Cow::Borrowed(&self.sinks[index].layout),
            Output::Calls | Output::Printed => Cow::Owned(Layout::of_scalar(Scalar::UChar)),
        }
    }

    /// The same input under another fill of undefined memory and another schedule.
    pub(super) fn variation(&self, number: usize) -> Case {
        let own = FILLS.iter().position(|&fill| fill == self.settings.undefined).unwrap_or(0);
        let undefined = FILLS[(own + 1 + number % (FILLS.len() - 1)) % FILLS.len()];
        let schedule = if number == 1 && self.settings.schedule != 0 {
            0
        } else {
            self.settings.schedule + 1 + number as u64
        };
        Case { settings: Settings { undefined, schedule, ..self.settings }, ..self.clone() }
    }
}

/// The scalars in which two outputs differ, as far as both go. Padding is passed over.
fn differences<'a>(layout: &'a Layout, [a, b]: [&'a [u8]; 2]) -> impl Iterator<Item = (usize, Scalar)> + 'a {
    const CHUNK: usize = 256;
    let (length, mut at) = (a.len().min(b.len()), 0);
    std::iter::from_fn(move || {
        while at < length {
            let end = (at + CHUNK).min(length);
            if a[at..end] == b[at..end] {
                at = end;
                continue;
            }
            let byte = (at..end).find(|&byte| a[byte] != b[byte])?;
            let scalar = layout.scalar_at(byte);
            at = scalar.map_or(byte + 1, |(start, scalar)| start + scalar.size() as usize);
            if scalar.is_some() {
                return scalar;
            }
        }
        None
    })
}

fn word_at(bytes: &[u8], start: usize, scalar: Scalar) -> Option<u64> {
    Some(word_from_bytes(scalar, bytes.get(start..start + scalar.size() as usize)?))
}

fn float_at(bytes: &[u8], start: usize, scalar: Scalar) -> Option<f64> {
    word_at(bytes, start, scalar).filter(|_| scalar.is_float()).map(|word| float_from_word(scalar, word))
}

/// How many floating-point numbers lie between those at `start`. None unless both are finite.
pub(super) fn ulp_distance(both: [&[u8]; 2], start: usize, scalar: Scalar) -> Option<u64> {
    let rank = |bytes: &[u8]| {
        float_at(bytes, start, scalar).filter(|value| value.is_finite())?;
        let (word, sign) = (word_at(bytes, start, scalar)?, 1 << (scalar.bits() - 1));
        Some(if word & sign == 0 { word as i64 } else { -((word & (sign - 1)) as i64) })
    };
    Some(rank(both[0])?.abs_diff(rank(both[1])?))
}

/// A NaN's sign and payload depend on the order of operands, which no compiler keeps.
fn are_nan(both: [&[u8]; 2], start: usize, scalar: Scalar) -> bool {
    both.iter().all(|bytes| float_at(bytes, start, scalar).is_some_and(f64::is_nan))
}

impl Expected {
    pub(super) fn new(run: &Run) -> Self {
        let masks = vec![Mask::default(); run.results.outputs().count()];
        Self { results: run.results.clone(), masks, steps: run.steps, variations: 0 }
    }

    fn mask(&self, output: Output) -> &Mask {
        let (buffers, sinks) = (self.results.buffers.len(), self.results.sinks.len());
        &self.masks[match output {
            Output::Buffer(index) => index,
            Output::Sink(index) => buffers + index,
            Output::Calls => buffers + sinks,
            Output::Printed => buffers + sinks + 1,
        }]
    }

    /// Whether this byte depends on an undefined value or on the schedule.
    pub fn is_left_out(&self, output: Output, byte: usize) -> bool {
        let mask = self.mask(output);
        mask.bytes.get(byte) == Some(&true) || mask.end.is_some_and(|end| byte >= end)
    }

    pub(super) fn bytes_left_out(&self) -> usize {
        let count = |(output, mask): (Output, &Mask)| {
            let rest = mask.end.map_or(0, |end| self.results.bytes(output).len().saturating_sub(end));
            mask.bytes.iter().take(mask.end.unwrap_or(usize::MAX)).filter(|&&is_left_out| is_left_out).count()
                + rest
        };
        self.results.outputs().zip(&self.masks).map(count).sum()
    }

    /// Runs the original under further fills and schedules, up to `variations` in all, and leaves out
    /// what changes. Every other one has the channels as deep as `depths`, as a compiler may make them.
    /// False if it fails under one of them: the case is then no evidence.
    pub(super) fn vary(
        &mut self,
        side: &Side,
        case: &Case,
        depths: &[(ChannelId, u64)],
        variations: usize,
    ) -> bool {
        while self.variations < variations {
            let mut varied = case.variation(self.variations);
            varied.settings.steps = case.settings.steps.max(self.steps * 4 + 100_000);
            if self.variations % 2 == 1 {
                varied.depths = depths.to_vec();
            }
            self.variations += 1;
            let run = side.run(&varied);
            if run.fault.is_some() {
                return false;
            }
            self.leave_out(case, &run.results);
        }
        true
    }

    fn leave_out(&mut self, case: &Case, other: &Results) {
        for (output, mask) in self.results.outputs().zip(&mut self.masks) {
            let [own, other] = self.results.both(other, case, output);
            let both = [&own[..], &other[..]];
            for (start, scalar) in differences(&case.layout(output), both) {
                if !are_nan(both, start, scalar) {
                    let end = start + scalar.size() as usize;
                    mask.bytes.resize(mask.bytes.len().max(end), false);
                    mask.bytes[start..end].fill(true);
                }
            }
            let end = match output {
                // The digits of an undefined number may agree by chance.
                Output::Printed if own != other => Some(0),
                _ if own.len() != other.len() => Some(
                    mask.bytes
                        .iter()
                        .position(|&is_left_out| is_left_out)
                        .unwrap_or(own.len().min(other.len())),
                ),
                _ => None,
            };
            mask.end = mask.end.into_iter().chain(end).min();
        }
    }

    /// Whether anything was produced that a wrong port could get wrong: not undefined, and no NaN.
    pub(super) fn is_productive(&self, case: &Case, written: &[Vec<bool>]) -> bool {
        self.results.outputs().any(|output| {
            let (bytes, layout) = (self.results.bytes(output), case.layout(output));
            let is_produced = |&byte: &usize| match output {
                Output::Buffer(index) => written[index].get(byte) == Some(&true),
                _ => true,
            };
            let is_number = |(start, scalar)| !float_at(&bytes, start, scalar).is_some_and(f64::is_nan);
            let mut produced = (0..bytes.len()).filter(is_produced);
            produced
                .any(|byte| !self.is_left_out(output, byte) && layout.scalar_at(byte).is_some_and(is_number))
        })
    }

    pub(super) fn mismatch(&self, case: &Case, other: &Results, tolerance: Tolerance) -> Option<Mismatch> {
        self.results.outputs().find_map(|output| {
            let [mut own, mut other] = self.results.both(other, case, output);
            if output == Output::Printed && tolerance.ignores_line_order {
                [own, other] = [own, other].map(|text| sorted_lines(&text).into());
            }
            let (both, layout) = ([&own[..], &other[..]], case.layout(output));
            let largest = tolerance.is_relative_to_largest.then(|| largest_float(&own, &layout));
            let is_near = |start, scalar| {
                let [a, b] = both.map(|bytes| float_at(bytes, start, scalar));
                tolerance.ulp > 0 && ulp_distance(both, start, scalar).is_some_and(|ulp| ulp <= tolerance.ulp)
                    || largest
                        .zip(a.zip(b))
                        .is_some_and(|(largest, (a, b))| (a - b).abs() <= largest / 1024.0)
            };
            let counts = |&(start, scalar): &(usize, Scalar)| {
                !(self.is_left_out(output, start) || are_nan(both, start, scalar) || is_near(start, scalar))
            };
            let is_uneven = self.mask(output).end.is_none()
                && (own.len() > other.len() || own.len() < other.len() && !tolerance.ignores_length);
            let first = differences(&layout, both).find(counts).map(|(start, _)| start);
            first.or(is_uneven.then(|| own.len().min(other.len()))).map(|offset| Mismatch { output, offset })
        })
    }
}

/// At least 1, the size of the generated inputs.
fn largest_float(bytes: &[u8], layout: &Layout) -> f64 {
    let starts = (0..bytes.len()).step_by(layout.size);
    let floats = starts.flat_map(|start| {
        layout.scalars.iter().filter_map(move |&(offset, scalar)| float_at(bytes, start + offset, scalar))
    });
    floats.filter(|value| value.is_finite()).fold(1.0, |largest, value| value.abs().max(largest))
}
