//! Treats the words of small private objects as registers, so that a struct is passed by value at little cost.
//!
//! A cell is four bytes of an object that needs no window, and that the kernel only reaches through its own
//! constant pointers. It gets a register number beyond the kernel's. Any access that is not to whole cells
//! goes to memory, after the cells have.

use std::ops::Range;

use cranelift_codegen::ir::InstBuilder;

use super::outline::short_length;
use super::translate::Translator;
use super::values::View;
use crate::interp::handlers::SHORT_COPY;
use crate::ir::{Instruction, Kernel, Kind, Op, Reg, pointer};

pub(super) const CELL_BYTES: u64 = 4;

/// The numbers of some cells side by side.
pub(super) type Cells = Range<u32>;

/// The pointers through which an instruction accesses memory.
pub(super) fn accessed(instruction: &Instruction) -> &[Reg] {
    let count = match instruction.op {
        Op::Copy | Op::Shift => 2,
        Op::Clear | Op::Undefine => 1,
        op => usize::from(op.is_load() || op.is_store()),
    };
    &instruction.operands[..count]
}

/// The numbers of the objects whose addresses may be used for anything else, in order.
pub(super) fn escaping_objects(kernel: &Kernel) -> Vec<usize> {
    let others =
        kernel.code.iter().flat_map(|instruction| instruction.uses().skip(accessed(instruction).len()));
    // An initialiser may hold an address as an integer.
    let tables =
        kernel.objects.iter().flat_map(|object| object.bytes.as_chunks().0).map(|&it| u64::from_le_bytes(it));
    let words = others.filter_map(|register| kernel.constant(register)).chain(tables);
    let mut objects: Vec<_> = words.map(pointer::object).collect();
    objects.sort_unstable();
    objects.dedup();
    objects
}

impl Translator<'_> {
    /// All cells of the object into which `register` points.
    pub fn cells_of_object(&self, register: Reg) -> Option<Cells> {
        let object = pointer::object(self.kernel.constant(register)?);
        let start =
            self.fixed_start(object).filter(|_| self.outline.escaping.binary_search(&object).is_err())?;
        let size = Some(self.instance.regions[object].size).filter(|&size| size <= SHORT_COPY)?;
        let first = (self.kernel.registers.len() + start as usize / CELL_BYTES as usize) as u32;
        Some(first..first + (size / CELL_BYTES) as u32)
    }

    /// The place of a cell in the frame. None for a register of the kernel.
    pub fn cell_offset(&self, register: Reg) -> Option<i32> {
        Some(register.index().checked_sub(self.kernel.registers.len())? as i32 * CELL_BYTES as i32)
    }

    /// Those of each pointer of an instruction, if it accesses whole cells and nothing else.
    pub fn whole_cells(&self, instruction: &Instruction) -> Option<Vec<Cells>> {
        let pointers = accessed(instruction);
        self.cells_of_object(*pointers.first()?)?;
        let (distance, length) = match (instruction.op.moved_scalar(), instruction.immediates) {
            (Some(scalar), [0, 0, distance]) if u64::from(scalar.size()) == CELL_BYTES => {
                (distance, CELL_BYTES)
            }
            (Some(_), _) => return None,
            (None, _) => (0, short_length(self.module, self.kernel, instruction)?),
        };
        let cells = |&register: &Reg| {
            let all = self.cells_of_object(register)?;
            let offset =
                u64::try_from(pointer::offset(self.kernel.constant(register)?) + i64::from(distance)).ok()?;
            let is_whole = offset % CELL_BYTES == 0 && length % CELL_BYTES == 0;
            let [start, end] =
                [offset, offset + length].map(|bytes| u64::from(all.start) + bytes / CELL_BYTES);
            (is_whole && end <= all.end.into()).then_some(start as u32..end as u32)
        };
        pointers.iter().map(cells).collect()
    }

    /// Runs an instruction on cells and gives true, or else makes the memory that it accesses ready for it.
    pub fn access_cells(&mut self, instruction: &Instruction) -> bool {
        let Some(cells) = self.whole_cells(instruction) else {
            for (index, &register) in accessed(instruction).iter().enumerate() {
                for cell in self.cells_of_object(register).unwrap_or_default().map(Reg) {
                    self.write_back(cell);
                    if index == 0 && !instruction.op.is_load() {
                        self.values.leave_in_frame(cell);
                    }
                }
            }
            return false;
        };
        let objects =
            accessed(instruction).iter().filter_map(|&it| self.kernel.constant(it)).map(pointer::object);
        self.assumed.fixed.extend(objects.map(|object| (object, self.instance.windows[object].base)));
        let (own, first) = (cells[0].clone(), Reg(cells[0].start));
        match instruction.op {
            Op::Copy | Op::Shift => {
                // All are read before any is written, since the two may overlap.
                let halves: Vec<_> =
                    cells[1].clone().map(|cell| self.low_half(Reg(cell), Kind::U32, false)).collect();
                own.zip(halves).for_each(|(cell, half)| self.values.replace(Reg(cell), half));
            }
            Op::Clear | Op::Undefine => {
                let word = self.filling(instruction);
                let half = self.cursor.ins().ireduce(View::Low.ty(), word);
                own.for_each(|cell| self.set(Reg(cell), Kind::U32, half));
            }
            Op::Store32 => {
                let half = self.low_half(instruction.d, Kind::U32, false);
                self.values.replace(first, half);
            }
            op => {
                let kind = if op == Op::LoadI32 { Kind::I32 } else { Kind::U32 };
                let half = self.low_half(first, kind, self.is_wanted_as_float(instruction.d));
                self.values.replace(instruction.d, half);
            }
        }
        true
    }
}
