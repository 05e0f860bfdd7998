//! One launch while it runs: its memory, and the state of its work-items.

use std::collections::BTreeMap;

use super::burst::Bursts;
use super::interleave::Interleaving;
use super::memory::{Region, Window};
use super::native::Tier;
use super::observer::{Item, Memory, MemoryId};
use super::parts::Part;
use super::process::Processes;
use super::turns::{Member, RoundEnd};
use super::{Argument, Device, Fault, FaultKind, Launch, Pause};
use crate::ir::builtins::word_from_bytes;
use crate::ir::{Kernel, Object, ParameterKind, Reg, RegisterKind, Site, pointer};
use crate::random::Random;
use crate::sema::Space;

/// An object of at least this many bytes slides when it is shifted.
const SLIDING_SIZE: u64 = 1024;

pub(super) struct Instance<'a> {
    pub kernel: &'a Kernel,
    pub launch: Launch,
    /// The work-item that is running, with its frame and its next instruction.
    pub item: Item,
    pub frame: *mut u64,
    pub frame_index: usize,
    pub next: usize,
    /// By object number.
    pub windows: Vec<Window>,
    pub regions: Vec<Region>,
    /// The device's count of growths that the windows reflect.
    pub growths: u64,
    /// Room for an element on its way between a channel and memory.
    pub scratch: Vec<u8>,
    pub tier: Tier<'a>,
    pub interleaving: Interleaving,
    pub processes: Processes,
    /// The open requests of each `hls::burst_maxi` port, by its pointer and the process that made them.
    pub bursts: BTreeMap<(u64, usize), Bursts>,

    /// Each holds the registers and then the private objects.
    pub frames: Vec<u64>,
    pub frame_words: usize,
    /// Keeps alive what the windows of local objects and struct arguments lead to.
    storage: Vec<Vec<u8>>,
    pub has_local_memory: bool,
    pub reserved: u64,
    /// A group's work-items, in the order in which they run.
    pub order: Vec<Member>,
    /// The place of the running work-item in `order`.
    pub turn: usize,
    pub group_counts: [u64; 3],
    pub groups_started: u64,
    /// How many will have started when it ends. That is all of them, unless it runs a [`Part`].
    pub group_end: u64,
    pub group_id: [u64; 3],
    /// Where the work-items start this round: 0, or after the last barrier.
    pub round_start: usize,
    /// That of the round's first work-item.
    pub round_end: RoundEnd,
}

impl<'a> Instance<'a> {
    /// Without a `part` it runs the whole launch.
    pub fn start(
        device: &mut Device<'a>,
        number: usize,
        launch: Launch,
        part: Option<&Part>,
    ) -> Result<Self, Fault> {
        let kernel = &device.module.kernels[launch.kernel];
        let item = Item { instance: number, kernel: launch.kernel, group: 0, local: 0, global_id: [0; 3] };
        let mut instance = Instance {
            kernel,
            launch,
            item,
            frame: std::ptr::null_mut(),
            frame_index: 0,
            next: 0,
            windows: Vec::new(),
            regions: Vec::new(),
            growths: 0,
            scratch: Vec::new(),
            tier: Tier::default(),
            interleaving: Interleaving::default(),
            processes: Processes::default(),
            bursts: BTreeMap::new(),
            frames: Vec::new(),
            frame_words: kernel.registers.len(),
            storage: Vec::new(),
            has_local_memory: false,
            reserved: 0,
            order: Vec::new(),
            turn: 0,
            group_counts: [1; 3],
            groups_started: 0,
            group_end: 0,
            group_id: [0; 3],
            round_start: 0,
            round_end: None,
        };
        instance.set_up(device, part).map_err(|kind| instance.fault(kind))?;
        Ok(instance)
    }

    fn set_up(&mut self, device: &mut Device, part: Option<&Part>) -> Result<(), FaultKind> {
        if let Some(refusal) = self.launch.refusal(self.kernel, device.buffers.len()) {
            return Err(FaultKind::BadLaunch(refusal));
        }
        self.group_counts = std::array::from_fn(|axis| self.launch.global[axis] / self.launch.local[axis]);
        let groups = part.map_or(0..self.group_counts.iter().product(), |part| part.groups.clone());
        (self.groups_started, self.group_end) = (groups.start, groups.end);
        let [width, height, depth] = self.launch.local;
        self.order = (0..width * height * depth)
            .map(|n| Member {
                number: n as u32,
                local_id: [n % width, n / width % height, n / width / height],
            })
            .collect();
        if self.is_shuffled(device) {
            Random::new(device.settings.schedule).shuffle(&mut self.order);
        }
        let mut registers = self.kernel.registers.clone();
        registers[Reg::DIMENSIONS.index()] = self.launch.dimensions.into();
        for (first, sizes) in [
            (Reg::GLOBAL_SIZE, self.launch.global),
            (Reg::LOCAL_SIZE, self.launch.local),
            (Reg::GROUP_COUNT, self.group_counts),
        ] {
            registers[first.index()..][..3].copy_from_slice(&sizes);
        }
        self.add(device, Memory::NOTHING, 0, 0);
        for (index, object) in device.module.statics.iter().enumerate() {
            let base = if object.space == Space::Constant {
                object.bytes.as_ptr()
            } else {
                device.globals[index].as_mut_ptr()
            };
            self.add(
                device,
                Memory { id: MemoryId::Static(index), space: object.space, var: object.var },
                object.size,
                base.expose_provenance(),
            );
        }
        for object in &self.kernel.objects {
            self.add_own(device, object)?;
        }
        if !device.module.channels.is_empty() {
            self.add_all_buffers(device);
        }
        self.bind_arguments(device, &mut registers)?;
        if device.settings.warns_of_uninitialised {
            self.look_for_unset_reads(part);
        }
        self.refresh_buffers(device);
        self.reserve(device, (self.frame_words as u64 * 8).saturating_mul(self.frame_count() as u64))?;
        self.frames = vec![0; self.frame_words * self.frame_count()];
        self.frames
            .chunks_mut(self.frame_words)
            .for_each(|frame| frame[..registers.len()].copy_from_slice(&registers));
        self.adopt_native_code(device);
        device.observer.launch_started(&self.item);
        self.start_group(device)
    }

    pub fn frame_count(&self) -> usize {
        if self.kernel.has_barriers { self.order.len() } else { 1 }
    }

    fn reserve(&mut self, device: &mut Device, bytes: u64) -> Result<(), FaultKind> {
        device.reserve(bytes)?;
        self.reserved += bytes;
        Ok(())
    }

    /// Gives a pointer to the new object.
    fn add(&mut self, device: &mut Device, memory: Memory, size: u64, base: usize) -> u64 {
        let region = Region::new(memory, size, device);
        let mut window = Window {
            origin: pointer::to(self.windows.len()),
            base,
            frame_mask: if memory.space == Space::Private { usize::MAX } else { 0 },
            ..Window::default()
        };
        region.open(&mut window);
        self.regions.push(region);
        self.windows.push(window);
        window.origin
    }

    fn keep(&mut self, mut bytes: Vec<u8>) -> usize {
        let base = bytes.as_mut_ptr().expose_provenance();
        self.storage.push(bytes);
        base
    }

    fn add_own(&mut self, device: &mut Device, object: &Object) -> Result<u64, FaultKind> {
        let memory = Memory { id: MemoryId::Own(self.windows.len()), space: object.space, var: object.var };
        let slides = object.is_shifted
            && object.size >= SLIDING_SIZE
            && object.space == Space::Private
            && self.frame_count() == 1;
        let base = match object.space {
            Space::Private if object.size > device.free_bytes => {
                return Err(FaultKind::OutOfMemory { budget: device.settings.memory });
            }
            Space::Private => {
                let base = self.frame_words * 8;
                self.frame_words += object.size.div_ceil(8) as usize * if slides { 2 } else { 1 };
                base
            }
            Space::Local => {
                self.reserve(device, object.size)?;
                self.has_local_memory = true;
                self.keep(vec![0; object.size as usize])
            }
            _ => object.bytes.as_ptr().expose_provenance(),
        };
        let pointer = self.add(device, memory, object.size, base);
        self.regions[pointer::object(pointer)].slack = slides.then_some((base, base + object.size as usize));
        Ok(pointer)
    }

    /// Gives each buffer the same number in every kernel, so that a pointer can travel through a channel.
    fn add_all_buffers(&mut self, device: &mut Device) {
        let kernels = device.module.kernels.values();
        let most_objects =
            *device.most_objects.get_or_init(|| kernels.map(|it| it.objects.len()).max().unwrap_or(0));
        for _ in self.kernel.objects.len()..most_objects {
            self.add(device, Memory::NOTHING, 0, 0);
        }
        for index in 0..device.buffers.len() {
            let position = self.launch.arguments.iter().position(|given| *given == Argument::Buffer(index));
            let var = position.map(|position| self.kernel.parameters[position].var);
            self.add(device, Memory { id: MemoryId::Buffer(index), space: Space::Global, var }, 0, 0);
        }
    }

    fn bind_arguments(&mut self, device: &mut Device, registers: &mut [u64]) -> Result<(), FaultKind> {
        for (parameter, argument) in self.kernel.parameters.iter().zip(self.launch.arguments.clone()) {
            let var = Some(parameter.var);
            registers[parameter.registers[0].index()] = match (argument, parameter.kind) {
                (Argument::Buffer(index), _) => {
                    match self.regions.iter().position(|region| region.memory.id == MemoryId::Buffer(index)) {
                        Some(object) => pointer::to(object),
                        None => self.add(
                            device,
                            Memory { id: MemoryId::Buffer(index), space: Space::Global, var },
                            0,
                            0,
                        ),
                    }
                }
                (Argument::Local(size), _) => self.add_own(
                    device,
                    &Object { var, space: Space::Local, size, is_shifted: false, bytes: Vec::new() },
                )?,
                (Argument::Value(bytes), ParameterKind::Number(scalar, _)) => {
                    for (register, lane) in
                        parameter.registers.iter().zip(bytes.chunks(scalar.size() as usize))
                    {
                        registers[register.index()] = word_from_bytes(scalar, lane);
                    }
                    continue;
                }
                (Argument::Value(bytes), _) => {
                    let (memory, size) = (
                        Memory { id: MemoryId::Own(self.windows.len()), space: Space::Constant, var: None },
                        bytes.len(),
                    );
                    let base = self.keep(bytes);
                    self.add(device, memory, size as u64, base)
                }
            };
        }
        Ok(())
    }

    /// Runs until the launch is done or must wait, or `fuel` is spent. An autorun kernel is never done.
    pub fn resume(&mut self, device: &mut Device, fuel: &mut i64) -> Pause {
        if self.growths != device.growths {
            self.refresh_buffers(device);
        }
        if self.kernel.interleaves {
            return self.resume_interleaved(device, fuel);
        }
        loop {
            let has_processes = self.kernel.processes.len() > 1;
            let pause =
                if has_processes { self.execute_processes(device, fuel) } else { self.execute(device, fuel) };
            let end = match pause {
                Pause::Done => None,
                Pause::Barrier(flags) => Some((self.next, flags)),
                other => return other,
            };
            if let Err(pause) = self.end_round(end, self.turn == 0).and_then(|()| self.pass_turn(device)) {
                return pause;
            }
        }
    }

    pub fn site(&self) -> Site {
        self.kernel.code[self.next].site
    }

    pub fn fault(&self, kind: FaultKind) -> Fault {
        Fault { kind, item: self.item, site: self.site() }
    }

    /// All that the running work-item holds, to detect that it is in an endless loop.
    pub fn state(&self) -> (usize, usize, impl Iterator<Item = u64>) {
        let frame = &self.frames[self.frame_index * self.frame_words..][..self.frame_words];
        // Native code leaves other values in dead registers than the interpreter does.
        let is_live =
            |&(index, _): &(usize, _)| self.kernel.register_kinds.get(index) != Some(&RegisterKind::Scratch);
        (self.turn, self.next, frame.iter().copied().enumerate().filter(is_live).map(|(_, word)| word))
    }
}
