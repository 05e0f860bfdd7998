//! Guesses how a line buffer of the port stands for a shift register of the original.
//!
//! The guess rests on the names `A_line_K`, `A_head_K`, `A_age` and `A_initial`, and on the order of the
//! stores. [`super::line_buffers`] shows that it holds.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{Op, Reg};
use crate::sema::Type;
use crate::symbolic::machine::{Home, Leaf, Routine, Storage, leaves, region_at};
use crate::symbolic::term::{Term, Terms};

/// In one element of the shift register.
const MOST_SCALARS: usize = 64;

/// A private array.
#[derive(Clone, Copy)]
pub struct Array {
    pub slot: usize,
    pub region: u32,
    pub size: u64,
}

/// One scalar of each row of a delay line.
pub struct Lane {
    /// Where it lies in its element, and its type.
    pub leaf: Leaf,
    /// Where it lies in a row.
    pub offset: u64,
    /// Where the original has the value that comes out next.
    pub oldest: u64,
}

/// A circular buffer, which holds the gaps between some taps.
pub struct DelayLine {
    pub array: Array,
    /// The slot with the number of the oldest row.
    pub head: usize,
    pub depth: u64,
    pub row_size: u64,
    pub lanes: Vec<Lane>,
}

/// Bytes that lie side by side both among the taps and in the original.
pub struct Piece {
    pub start: u64,
    pub length: u64,
    pub original: u64,
}

/// No byte of the original is in two pieces or lanes.
pub struct LineBuffer {
    /// The slot of the shift register in the original.
    pub original: usize,
    pub taps: Array,
    /// The size of their smallest scalar.
    pub grain: u8,
    pub pieces: Vec<Piece>,
    pub lines: Vec<DelayLine>,
    /// From a value in the original to the one that follows it through a gap, in bytes.
    pub step: i64,
    /// The slot that counts the shifts. Until a line is full, it stands for the value in `initial`.
    pub age: Option<usize>,
    /// A slot for each scalar or one for all. Without any, the value is zero.
    pub initial: Vec<usize>,
}

/// What an instruction writes, if the variables in its address are 0.
struct Write {
    region: u32,
    at: u64,
    /// For a shift, how far it moves the bytes down.
    distance: Option<i64>,
}

pub fn line_buffers(terms: &mut Terms, routines: [&Routine; 2]) -> Vec<LineBuffer> {
    let port = routines[1];
    let mut lines: BTreeMap<&str, Vec<(u32, usize)>> = BTreeMap::new();
    for slot in 0..port.slots.len() {
        let parts = port.name(slot).and_then(|name| name.rsplit_once("_line_"));
        if let Some((stem, Ok(number))) = parts.map(|(stem, number)| (stem, number.parse())) {
            lines.entry(stem).or_default().push((number, slot));
        }
    }
    if lines.is_empty() {
        return Vec::new();
    }
    let writes = routines.map(|routine| writes(terms, routine));
    lines.into_iter().filter_map(|(stem, lines)| line_buffer(routines, &writes, stem, &lines)).collect()
}

fn line_buffer(
    [original, port]: [&Routine; 2],
    writes: &[Vec<Write>; 2],
    stem: &str,
    numbered: &[(u32, usize)],
) -> Option<LineBuffer> {
    let (register, taps) = (array_named(original, stem)?, array_named(port, stem)?);
    let step = writes[0].iter().filter(|it| it.region == register.region).find_map(|it| it.distance)?;
    let (types, word) = (&port.subject.design.types, step.unsigned_abs());
    let element = types.dimensions(port.slots[taps.slot].label?.ty).0;
    let (scalars, element_size) = (leaves(types, element, MOST_SCALARS)?, types.size(element));
    (word > 0 && word.is_multiple_of(element_size) && word <= taps.size).then_some(())?;
    // Each gap, by the place where it is cut out of the taps: its line, and its place in a row of that.
    let (mut lines, mut gaps) = (Vec::new(), BTreeMap::new());
    for &(number, slot) in numbered {
        let array = array_named(port, port.name(slot)?)?;
        let Type::Array { length: Some(depth @ 2..), .. } = types[port.slots[slot].label?.ty] else {
            return None;
        };
        // A line shares the head of an earlier one that is as deep.
        let earlier = || lines.iter().find(|it: &&DelayLine| it.depth == depth).map(|it| it.head);
        let head = register_named(port, &format!("{stem}_head_{number}")).or_else(earlier)?;
        let mut offset = None;
        for write in &writes[1] {
            if write.region == array.region {
                offset = Some(write.at);
            } else if write.region == taps.region
                && let Some(offset) = offset.take().filter(|offset| offset % word == 0)
            {
                gaps.insert(write.at.checked_add(if step > 0 { word } else { 0 })?, (lines.len(), offset));
            }
        }
        lines.push(DelayLine { array, head, depth, row_size: array.size / depth, lanes: Vec::new() });
    }
    let (mut pieces, mut start, mut position) = (Vec::new(), 0, 0);
    for (cut, (line, offset)) in gaps {
        let line = &mut lines[line];
        (cut <= taps.size && offset.checked_add(word)? <= line.row_size).then_some(())?;
        pieces.push(Piece { start, length: cut - start, original: position });
        let gap = position + cut - start;
        (start, position) = (cut, gap + line.depth * word);
        let oldest = if step > 0 { gap } else { position - word };
        for element in (0..word).step_by(element_size as usize) {
            line.lanes.extend(scalars.iter().filter(|leaf| !leaf.is_padding).map(|&leaf| Lane {
                leaf,
                offset: offset + element + leaf.offset,
                oldest: oldest + element + leaf.offset,
            }));
        }
    }
    pieces.push(Piece { start, length: taps.size - start, original: position });
    // Lines that share a head must go round together.
    let is_in_step = |line: &DelayLine| lines.iter().all(|it| it.head != line.head || it.depth == line.depth);
    let is_whole = position + taps.size - start == register.size && taps.region == register.region;
    (is_whole && lines.iter().all(is_in_step)).then(|| LineBuffer {
        original: register.slot,
        taps,
        grain: port.objects[&taps.region].grain.unwrap_or(1),
        pieces,
        lines,
        step,
        age: register_named(port, &format!("{stem}_age")),
        initial: slots_named(port, &format!("{stem}_initial")),
    })
}

fn slots_named(routine: &Routine, name: &str) -> Vec<usize> {
    (0..routine.slots.len()).filter(|&slot| routine.name(slot) == Some(name)).collect()
}

/// These two give nothing unless the name is that of just one slot.
fn register_named(routine: &Routine, name: &str) -> Option<usize> {
    let [slot] = slots_named(routine, name)[..] else { return None };
    (!routine.slots[slot].is_array).then_some(slot)
}

fn array_named(routine: &Routine, name: &str) -> Option<Array> {
    let [slot] = slots_named(routine, name)[..] else { return None };
    let mut objects = routine.objects.iter();
    let (&region, object) =
        objects.find(|(_, it)| matches!(it.storage, Storage::Private(own) if own == slot))?;
    Some(Array { slot, region, size: object.size? })
}

fn writes(terms: &mut Terms, routine: &Routine) -> Vec<Write> {
    let (mut pointers, mut all) = (FxHashMap::<Reg, Term>::default(), Vec::new());
    for instruction in &routine.code {
        let operands = instruction.operands.map(|register| match routine.homes[register.index()] {
            Home::Value(value) => pointers.get(&register).copied().unwrap_or(value),
            Home::Slot(_) => Term::ZERO,
        });
        let pointer = match instruction.op {
            Op::Copy | Op::Shift => operands[0],
            op if op.is_store() || op == Op::Offset => terms.offset(instruction, operands),
            _ => continue,
        };
        let (start, at) = terms.split(pointer);
        if instruction.op == Op::Offset {
            pointers.insert(instruction.d, pointer);
        } else if let Some(region) = region_at(terms, start) {
            let distance = terms.split(operands[1]).1.wrapping_sub(at) as i64;
            all.push(Write { region, at, distance: (instruction.op == Op::Shift).then_some(distance) });
        }
    }
    all
}
