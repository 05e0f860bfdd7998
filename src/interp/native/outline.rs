//! Cuts a kernel into pieces, and finds where a work-item can enter their native code.

use std::ops::Range;

use super::cells::escaping_objects;
use crate::interp::channel::transfer_steps;
use crate::interp::handlers::{CHAIN, SHORT_COPY};
use crate::ir::{ChannelId, Instruction, Kernel, Module, Op, pointer};

/// The most instructions in a piece. Register allocation takes more than linear time.
const LONGEST_PIECE: usize = 1_000;

pub(super) struct Outline {
    pub pieces: Vec<Range<usize>>,
    /// By instruction.
    pub positions: Vec<Position>,
    /// See [`escaping_objects`].
    pub escaping: Vec<usize>,
    /// Whether routines go on from one work-item to the next.
    pub passes_turns: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub piece: u32,
    /// Its number among the entries of its piece, if it is one.
    pub entry: Option<u16>,
    /// The most steps from here until native code looks at the fuel, which it does on jumping back.
    pub reach: u32,
    /// The instructions from here to the next jump or entry. 0 if native code leaves this one undone.
    pub stretch: u16,
    /// The first and the last instruction that jump here.
    pub sources: Option<[u32; 2]>,
}

impl Position {
    pub fn is_exit(&self) -> bool {
        self.stretch == 0
    }
}

impl Outline {
    pub fn of(module: &Module, kernel: &Kernel) -> Self {
        let code = &kernel.code;
        let pieces = cut(code);
        let mut positions = vec![Position::default(); code.len()];
        for (at, target) in jumps(code) {
            positions[target].sources.get_or_insert([at as u32; 2])[1] = at as u32;
        }
        let is_exit: Vec<_> =
            code.iter().map(|instruction| !is_native(module, kernel, instruction)).collect();
        for (number, piece) in pieces.iter().enumerate() {
            let mut entries = 0..;
            for at in piece.clone() {
                let is_jumped_into =
                    |[first, last]: [u32; 2]| (first as usize) < piece.start || last as usize >= at;
                // A channel call may have to wait, and the slow path then makes it or comes back to it.
                let is_entry = at == piece.start
                    || is_exit[at - 1]
                    || code[at - 1..=at].iter().any(|it| it.op.uses_channel())
                    || positions[at].sources.is_some_and(is_jumped_into);
                positions[at].entry = if is_entry && !is_exit[at] { entries.next() } else { None };
                positions[at].piece = number as u32;
            }
            for at in piece.clone().rev().filter(|&at| !is_exit[at]) {
                let later = |next: usize| positions.get(next).filter(|_| at < next && next < piece.end);
                let successors = [Some(at + 1), code[at].target(at)].into_iter().flatten().filter_map(later);
                let reach = successors.map(|next| next.reach).max().unwrap_or(0);
                let element = short_element(module, kernel, &code[at]).filter(|_| code[at].op.uses_channel());
                let steps = 1 + element.map_or(0, |(_, size)| transfer_steps(size) as u32);
                let straight = later(at + 1).filter(|next| next.entry.is_none() && !code[at].op.is_jump());
                let stretch = straight.map_or(0, |next| next.stretch);
                (positions[at].reach, positions[at].stretch) =
                    (reach + steps, (stretch + 1).min(CHAIN as u16));
            }
        }
        let is_alone = kernel.reads.is_empty() && kernel.writes.is_empty() && kernel.processes.len() == 1;
        Self {
            pieces,
            positions,
            escaping: escaping_objects(kernel),
            passes_turns: is_alone && !kernel.interleaves && !kernel.shape.is_single_work_item,
        }
    }
}

/// The position and the target of each jump.
fn jumps(code: &[Instruction]) -> impl Iterator<Item = (usize, usize)> {
    code.iter().enumerate().filter_map(|(at, instruction)| Some((at, instruction.target(at)?)))
}

/// Cuts where the fewest loops are open, so that inner loops stay whole.
fn cut(code: &[Instruction]) -> Vec<Range<usize>> {
    let mut depths = vec![0; code.len() + 1];
    for (at, head) in jumps(code).filter(|(at, head)| head <= at) {
        depths[head + 1] += 1;
        depths[at + 1] -= 1;
    }
    for at in 1..depths.len() {
        depths[at] += depths[at - 1];
    }
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < code.len() {
        let candidates = (start + LONGEST_PIECE / 4..=start + LONGEST_PIECE).rev();
        let fits = code.len() - start <= LONGEST_PIECE;
        let end = candidates.filter(|_| !fits).min_by_key(|&end| depths[end]).unwrap_or(code.len());
        pieces.push(start..end);
        start = end;
    }
    pieces
}

/// Whether native code runs it. That is so if its steps are known.
fn is_native(module: &Module, kernel: &Kernel, instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Copy | Op::Shift | Op::Clear | Op::Undefine => {
            short_length(module, kernel, instruction).is_some()
        }
        Op::Send | Op::Receive | Op::TrySend | Op::TryReceive => {
            short_element(module, kernel, instruction).is_some()
        }
        Op::Atomic | Op::Count | Op::ProbeComparison | Op::ProbeLoop => true,
        Op::Require | Op::CheckDivisor | Op::CheckChannelIndex | Op::CheckSubscript => true,
        op => op.is_pure() || op.is_load() || op.is_store() || op.is_jump(),
    }
}

/// The bytes that a copy, shift or fill writes, if they are known and few.
pub(super) fn short_length(module: &Module, kernel: &Kernel, instruction: &Instruction) -> Option<u64> {
    let [a, b, c] = instruction.operands.map(|operand| kernel.constant(operand));
    let length = match instruction.op {
        Op::Clear => b?,
        Op::Undefine => module.object(kernel, pointer::object(a.filter(|&a| pointer::offset(a) == 0)?))?.size,
        _ => c?,
    };
    (1..=SHORT_COPY).contains(&length).then_some(length)
}

/// The channel of a call and the size of its elements, if that is known and small.
pub(super) fn short_element(
    module: &Module,
    kernel: &Kernel,
    call: &Instruction,
) -> Option<(ChannelId, u64)> {
    let number = kernel.constant(call.operands[0]).filter(|&number| number < module.channels.len() as u64)?;
    let (channel, size) = (ChannelId(number as u32), module.channels[ChannelId(number as u32)].element_size);
    (1..=SHORT_COPY).contains(&size).then_some((channel, size))
}
