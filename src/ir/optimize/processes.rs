//! Finds the processes between the markers in a kernel's code, and which must wait for which.
//!
//! Vitis passes arrays and scalars from one process to the next when the first is done. So a process
//! waits for an earlier one if one of them writes a variable that the other reads. Streams and the
//! kernel's buffers order nothing. Two that only write a variable keep their order where no stream can hold up the
//! first, which may be its declaration.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Instruction, Op, Reg};
use crate::ir::{Process, pointer};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    Register(Reg),
    Object(usize),
}

/// The processes, with the work-item's own code first, and the number of each instruction's.
pub(super) fn find(code: &[Instruction]) -> (Vec<Process>, Vec<usize>) {
    let new = |parent, start, is_task| Process { parent, start, end: code.len(), is_task, after: Vec::new() };
    let (mut processes, mut owners, mut current) = (vec![new(0, 0, false)], Vec::new(), 0);
    for (at, instruction) in code.iter().enumerate() {
        owners.push(current);
        if matches!(instruction.op, Op::NextProcess | Op::Join) {
            processes[current].end = at;
            current = processes[current].parent;
        }
        if matches!(instruction.op, Op::Fork | Op::NextProcess | Op::Spawn) {
            processes.push(new(current, at + 1, instruction.op == Op::Spawn));
            current = processes.len() - 1;
        }
    }
    (processes, owners)
}

/// For each process, the earlier ones of its region that must end before it starts.
pub(super) fn order(code: &Code, processes: &[Process]) -> Vec<Vec<usize>> {
    let targets = Targets::of(code);
    let mut after = vec![Vec::new(); processes.len()];
    let mut is_prompt = vec![false; processes.len()];
    // For each parent: who has read and who has written each variable, in the region that it has open.
    let mut users: FxHashMap<usize, FxHashMap<Storage, [Vec<usize>; 2]>> = FxHashMap::default();
    for (number, process) in processes.iter().enumerate().skip(1).filter(|(_, process)| !process.is_task) {
        let users = users.entry(process.parent).or_default();
        if code.instructions[process.start - 1].op == Op::Fork {
            users.clear();
        }
        let own = &code.instructions[process.start..process.end];
        let accesses: FxHashSet<_> =
            own.iter().flat_map(|instruction| targets.accesses(instruction)).collect();
        for (storage, writes) in accesses {
            let users = users.entry(storage).or_default();
            after[number].extend(users[usize::from(!writes)].iter().filter(|&&other| other != number));
            after[number].extend(users[1].iter().filter(|&&other| is_prompt[other]));
            users[usize::from(writes)].push(number);
        }
        after[number].sort_unstable();
        after[number].dedup();
        is_prompt[number] =
            !own.iter().any(|it| it.op.uses_channel()) && after[number].iter().all(|&it| is_prompt[it]);
    }
    after
}

/// The objects that the pointers in each register and object may lead to.
struct Targets(FxHashMap<Storage, Vec<usize>>);

impl Targets {
    fn of(code: &Code) -> Targets {
        let constants = (0..code.roles.len() as u32).map(Reg).filter_map(|register| {
            let word = code
                .value_of(register)
                .filter(|&word| pointer::offset(word).unsigned_abs() <= u32::MAX.into())?;
            Some((Storage::Register(register), vec![pointer::object(word)]))
        });
        let mut targets = Targets(constants.collect());
        while code.instructions.iter().fold(false, |grew, instruction| targets.follow(instruction) | grew) {}
        targets
    }

    fn objects(&self, register: Reg) -> impl Iterator<Item = Storage> + '_ {
        self.0.get(&Storage::Register(register)).into_iter().flatten().map(|&object| Storage::Object(object))
    }

    /// Passes pointers on as `instruction` may, and tells whether that added any.
    fn follow(&mut self, instruction: &Instruction) -> bool {
        let ([a, b, c], d) = (instruction.operands, Storage::Register(instruction.d));
        let (from, to): (Vec<_>, Vec<_>) = match instruction.op {
            Op::Move | Op::Offset => (vec![Storage::Register(a)], vec![d]),
            Op::Select => (vec![Storage::Register(b), Storage::Register(c)], vec![d]),
            Op::Load64 => (self.objects(a).collect(), vec![d]),
            Op::Store64 => (vec![d], self.objects(a).collect()),
            Op::Copy => (self.objects(b).collect(), self.objects(a).collect()),
            _ => return false,
        };
        let passed: Vec<usize> =
            from.iter().filter_map(|storage| self.0.get(storage)).flatten().copied().collect();
        let mut grew = false;
        for (storage, object) in
            to.into_iter().flat_map(|storage| passed.iter().map(move |&object| (storage, object)))
        {
            let known = self.0.entry(storage).or_default();
            if !known.contains(&object) {
                known.push(object);
                grew = true;
            }
        }
        grew
    }

    /// What an instruction touches, and whether it writes that.
    fn accesses(&self, instruction: &Instruction) -> impl Iterator<Item = (Storage, bool)> + '_ {
        let [a, b, _] = instruction.operands;
        let (read, written) = match instruction.op {
            op if op.is_load() => (a, Reg::ZERO),
            op if op.is_store() => (Reg::ZERO, a),
            Op::Clear | Op::Undefine => (Reg::ZERO, a),
            Op::Copy | Op::Shift => (b, a),
            Op::Atomic | Op::CallExternal => (a, a),
            Op::Send | Op::TrySend => (b, Reg::ZERO),
            Op::Receive | Op::TryReceive => (Reg::ZERO, b),
            _ => (Reg::ZERO, Reg::ZERO),
        };
        let reads = instruction.uses().map(Storage::Register).chain(self.objects(read));
        let writes = instruction.result().map(Storage::Register).into_iter().chain(self.objects(written));
        reads.map(|storage| (storage, false)).chain(writes.map(|storage| (storage, true)))
    }
}
