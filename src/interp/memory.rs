//! The objects that a running kernel can reach, and the slow path of every access to them.
//!
//! The fast path compares an offset with a [`Window`]. Whatever else must happen on an access, be it
//! a fault, growth, an observer or a check for uninitialised bytes, comes about by closing the window.

use super::instance::Instance;
use super::observer::{Access, AccessKind, Memory, MemoryId, Watch};
use super::parts::Part;
use super::{Device, Fault, FaultKind, Growth};
use crate::ir::{Op, Site, pointer};
use crate::sema::Space;

/// Accesses to one variable in one launch that are checked for uninitialised bytes.
const CHECKED_ACCESSES: u32 = 1 << 15;

/// The part of an object that can be accessed at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    /// The pointer to its first byte.
    pub origin: u64,
    /// The host address, or for a private object the distance from the start of a frame.
    pub base: usize,
    /// All ones for a private object, else zero.
    pub frame_mask: usize,
    /// The distance from each byte to the flag that says that it was written, or 0 if it has none.
    pub marks: usize,
    /// For reads and for writes of 1, 2, 4 and 8 bytes: the first offset that is too far.
    pub limits: [[u64; 4]; 2],
    /// Whether reads of its undefined bytes are no longer looked for.
    pub is_unchecked: bool,
}

impl Window {
    #[inline(always)]
    pub fn address(&self, frame: *mut u64, offset: u64) -> *mut u8 {
        let start = self.base.wrapping_add(frame.expose_provenance() & self.frame_mask);
        std::ptr::with_exposed_provenance_mut(start.wrapping_add(offset as usize))
    }

    /// The start of the `length` bytes at `at`, a pointer to its object, if it is open for them.
    #[inline(always)]
    pub fn span(&self, frame: *mut u64, at: u64, length: u64, writes: bool) -> Option<*mut u8> {
        let (offset, size) = (at.wrapping_sub(self.origin), self.limits[usize::from(writes)][0]);
        (offset < size && length <= size - offset).then(|| self.address(frame, offset))
    }

    /// Notes that these bytes are written.
    ///
    /// # Safety
    /// They must lie within the object.
    #[inline(always)]
    pub unsafe fn mark(&self, start: *mut u8, length: usize) {
        if self.marks != 0 {
            let flags = std::ptr::with_exposed_provenance_mut::<u8>(start.addr().wrapping_add(self.marks));
            // SAFETY: a buffer has as many flags as bytes.
            unsafe { flags.write_bytes(true.into(), length) };
        }
    }
}

/// The rest of what is known about an object.
pub(super) struct Region {
    pub memory: Memory,
    pub size: u64,
    pub watch: Watch,
    /// The range that the window's base may take, for an object that slides when it is shifted.
    pub slack: Option<(usize, usize)>,
    /// Which bytes are undefined, for each frame in turn. Empty unless that is being checked.
    undefined: Vec<bool>,
    checks_left: u32,
}

impl Region {
    pub fn new(memory: Memory, size: u64, device: &mut Device) -> Self {
        Self {
            memory,
            size,
            watch: device.observer.watches(&memory),
            slack: None,
            undefined: Vec::new(),
            checks_left: 0,
        }
    }

    /// Whether it is private, stays where it is in the frame, and is open for the rest of the launch.
    pub fn is_fixed(&self) -> bool {
        self.memory.space == Space::Private
            && self.watch == Watch::Nothing
            && self.checks_left == 0
            && self.slack.is_none()
    }

    /// Opens `window` as far as nothing needs to see the accesses.
    pub fn open(&self, window: &mut Window) {
        let size = if self.undefined.is_empty() { self.size } else { 0 };
        let is_closed =
            [self.watch.has_reads(), self.watch.has_writes() || self.memory.space == Space::Constant];
        window.is_unchecked = self.checks_left == 0;
        window.limits = is_closed
            .map(|is_closed| [0, 1, 3, 7].map(|rest| if is_closed { 0 } else { size.saturating_sub(rest) }));
    }
}

impl Instance<'_> {
    fn name(&self, device: &Device, object: usize) -> String {
        match self.regions[object].memory {
            Memory { id: MemoryId::Buffer(index), .. } => format!("`{}`", device.buffers[index].name),
            Memory { var: Some(var), .. } => format!("`{}`", device.module.names[var]),
            _ => "memory".into(),
        }
    }

    /// Starts to check the variables that can be undefined: local ones, and those declared without a value.
    pub(super) fn look_for_unset_reads(&mut self, part: Option<&Part>) {
        let declarations = self.kernel.code.iter().filter(|instruction| instruction.op == Op::Undefine);
        let unset = declarations.filter_map(|it| self.kernel.constant(it.operands[0])).map(pointer::object);
        let local =
            (0..self.regions.len()).filter(|&object| self.regions[object].memory.space == Space::Local);
        for object in unset.chain(local).collect::<Vec<_>>() {
            let region = &mut self.regions[object];
            let checks = part.map_or(CHECKED_ACCESSES, |part| part.checks_left[object]);
            region.checks_left = if region.memory.var.is_some() { checks } else { 0 };
            region.open(&mut self.windows[object]);
        }
    }

    /// By object, how many more accesses are checked for that.
    pub(super) fn checks_left(&self) -> Vec<u32> {
        self.regions.iter().map(|region| region.checks_left).collect()
    }

    /// Brings the windows up to date after buffers have grown.
    pub(super) fn refresh_buffers(&mut self, device: &mut Device) {
        for (region, window) in self.regions.iter_mut().zip(&mut self.windows) {
            if let MemoryId::Buffer(index) = region.memory.id {
                let bytes = &mut device.buffers[index].bytes;
                (region.size, window.base) = (bytes.len() as u64, bytes.as_mut_ptr().expose_provenance());
                if let Some(flags) = device.written.get_mut(index) {
                    flags.resize(bytes.len(), false);
                    window.marks = flags.as_mut_ptr().expose_provenance().wrapping_sub(window.base);
                }
                region.open(window);
            }
        }
        self.growths = device.growths;
    }

    fn grow(&mut self, device: &mut Device, index: usize, needed: u64) -> Result<(), FaultKind> {
        let Some(growth) = device.buffers[index].growth.clone().filter(|growth| needed <= growth.limit)
        else {
            return Ok(());
        };
        let old = device.buffers[index].bytes.len();
        let new = needed.max(old as u64 * 3 / 2).min(growth.limit).next_multiple_of(Growth::STEP);
        device.reserve(new - old as u64)?;
        let bytes = &mut device.buffers[index].bytes;
        bytes.resize(new as usize, 0);
        (growth.fill)(old, &mut bytes[old..]);
        device.growths += 1;
        self.refresh_buffers(device);
        Ok(())
    }

    /// The bytes of an access. None for a read outside a private or local object.
    pub(super) fn bytes<'m>(
        &mut self,
        device: &mut Device,
        site: Site,
        at: u64,
        length: u64,
        writes: bool,
    ) -> Result<Option<&'m mut [u8]>, FaultKind> {
        let (object, offset) = (pointer::object(at), pointer::offset(at));
        let Some(&Region { memory, .. }) =
            self.regions.get(object).filter(|region| region.memory != Memory::NOTHING)
        else {
            return Err(FaultKind::InvalidPointer);
        };
        if writes && memory.space == Space::Constant {
            return Err(FaultKind::WriteToConstant { name: self.name(device, object) });
        }
        if let (MemoryId::Buffer(index), Ok(start)) = (memory.id, u64::try_from(offset))
            && start.saturating_add(length) > self.regions[object].size
        {
            self.grow(device, index, start.saturating_add(length))?;
        }
        let size = self.regions[object].size;
        if (offset as u64).checked_add(length).is_some_and(|end| end <= size) {
            let start = self.windows[object].address(self.frame, offset as u64);
            // SAFETY: a window's base leads to `size` live bytes, and callers drop the slice before the next access.
            return Ok(Some(unsafe { std::slice::from_raw_parts_mut(start, length as usize) }));
        }
        let fault = |this: &Self, device: &Device| FaultKind::OutOfBounds {
            name: this.name(device, object),
            space: memory.space,
            writes,
            offset,
            length,
            size,
        };
        let is_stray =
            device.settings.allows_stray_reads && (-super::Settings::STRAY_BYTES..0).contains(&offset);
        let is_on_chip = matches!(memory.space, Space::Private | Space::Local);
        if writes || !(is_stray || is_on_chip) {
            return Err(fault(self, device));
        }
        device.reads_beyond += u64::from(is_on_chip);
        self.warn(device, site, fault);
        Ok(None)
    }

    pub(super) fn warn(
        &self,
        device: &mut Device,
        site: Site,
        kind: impl FnOnce(&Self, &Device) -> FaultKind,
    ) {
        if device.warnings.iter().all(|warning| warning.site != site) {
            device.warnings.push(Fault { kind: kind(self, device), item: self.item, site });
        }
    }

    /// A buffer on a card ends with a whole word, which a burst port may read. Makes what lies past the
    /// buffer's own end undefined, and gives the rest.
    fn without_padding<'m>(&self, device: &Device, at: u64, into: &'m mut [u8]) -> &'m mut [u8] {
        let Some(&Region { memory: Memory { id: MemoryId::Buffer(_), .. }, size, .. }) =
            self.regions.get(pointer::object(at)).filter(|_| !self.bursts.is_empty())
        else {
            return into;
        };
        let (start, length) = (pointer::offset(at) as u64, into.len() as u64);
        let is_last_word =
            start < size && start + length <= size.next_multiple_of(super::Settings::WORD_BYTES);
        let (own, padding) =
            into.split_at_mut(if is_last_word { length.min(size - start) } else { length } as usize);
        padding.fill(device.settings.undefined);
        own
    }

    /// `is_use` is false for a copy, which may carry undefined bytes along.
    pub(super) fn read(
        &mut self,
        device: &mut Device,
        site: Site,
        at: u64,
        into: &mut [u8],
        kind: AccessKind,
        is_use: bool,
    ) -> Result<(), FaultKind> {
        let into = self.without_padding(device, at, into);
        let Some(bytes) = self.bytes(device, site, at, into.len() as u64, false)? else {
            into.fill(device.settings.undefined);
            // A copy that starts before its object still gets what lies inside.
            let before = -pointer::offset(at);
            return match into.get_mut(before as usize..).filter(|inside| before > 0 && !inside.is_empty()) {
                Some(inside) => self.read(device, site, pointer::add(at, before), inside, kind, is_use),
                None => Ok(()),
            };
        };
        into.copy_from_slice(bytes);
        let (object, offset) = (pointer::object(at), pointer::offset(at) as u64);
        if is_use && self.shadow(at, into.len()).is_some_and(|shadow| shadow.contains(&true)) {
            self.warn(device, site, |this, device| FaultKind::Uninitialised {
                name: this.name(device, object),
                offset,
            });
        }
        self.count_check(object);
        let Region { memory, watch, .. } = self.regions[object];
        if watch.has_reads() {
            device
                .observer
                .access(&self.item, &Access { memory, kind, site, offset, bytes: into, old: into });
        }
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        device: &mut Device,
        site: Site,
        at: u64,
        bytes: &[u8],
        kind: AccessKind,
    ) -> Result<(), FaultKind> {
        let old = self
            .bytes(device, site, at, bytes.len() as u64, true)?
            .expect("a write out of bounds is a fault");
        let (object, offset) = (pointer::object(at), pointer::offset(at) as u64);
        let Region { memory, watch, .. } = self.regions[object];
        if watch.has_writes() {
            device.observer.access(&self.item, &Access { memory, kind, site, offset, bytes, old });
        }
        old.copy_from_slice(bytes);
        // SAFETY: `old` lies within the object.
        unsafe { self.windows[object].mark(old.as_mut_ptr(), old.len()) };
        self.shadow(at, bytes.len()).into_iter().for_each(|shadow| shadow.fill(false));
        self.count_check(object);
        Ok(())
    }

    /// Whether each of these bytes is undefined, while that is being checked.
    fn shadow(&mut self, at: u64, length: usize) -> Option<&mut [bool]> {
        let region = &mut self.regions[pointer::object(at)];
        let frame = if region.memory.space == Space::Private { self.frame_index } else { 0 };
        let start = frame * region.size as usize + pointer::offset(at) as usize;
        region.undefined.get_mut(start..start + length)
    }

    fn count_check(&mut self, object: usize) {
        let region = &mut self.regions[object];
        if !region.undefined.is_empty() {
            region.checks_left -= 1;
            self.tier.private_checks += u64::from(region.memory.space == Space::Private);
            if region.checks_left == 0 {
                region.undefined = Vec::new();
                region.open(&mut self.windows[object]);
            }
        }
    }

    pub(super) fn undefine(
        &mut self,
        device: &mut Device,
        site: Site,
        object: usize,
    ) -> Result<(), FaultKind> {
        let (start, frames) = (pointer::to(object), self.frame_count());
        let Region { memory, size, watch, checks_left, .. } = self.regions[object];
        self.bytes(device, site, start, size, true)?
            .into_iter()
            .for_each(|bytes| bytes.fill(device.settings.undefined));
        let shadow_size = size as usize * if memory.space == Space::Private { frames } else { 1 };
        if checks_left > 0 && shadow_size <= 1 << 24 {
            self.regions[object].undefined.resize(shadow_size, false);
            self.regions[object].open(&mut self.windows[object]);
            self.shadow(start, size as usize).into_iter().for_each(|shadow| shadow.fill(true));
            self.count_check(object);
        }
        if watch != Watch::Nothing && memory.space == Space::Private {
            device.observer.undefine(&self.item, &memory);
        }
        Ok(())
    }

    /// Moves `length` bytes within one object. Lowering has checked the bounds.
    pub(super) fn shift(
        &mut self,
        device: &mut Device,
        site: Site,
        [to, from, length]: [u64; 3],
        element: u64,
    ) -> Result<(), FaultKind> {
        let object = pointer::object(to);
        let Region { memory, size, watch, slack, .. } = self.regions[object];
        let [to, from] = [to, from].map(|at| pointer::offset(at) as usize);
        let (size, moved) = (size as usize, from..from + length as usize);
        if watch != Watch::Nothing {
            device.observer.shift(
                &self.item,
                site,
                &memory,
                from as u64..moved.end as u64,
                to as u64,
                element,
            );
        }
        if let Some(shadow) = self.shadow(pointer::to(object), size) {
            shadow.copy_within(moved.clone(), to);
            // Shifting the shadow of a long register costs as much as many accesses.
            let region = &mut self.regions[object];
            region.checks_left = region.checks_left.saturating_sub(length as u32 / 256).max(1);
            self.count_check(object);
        }
        let Some((lowest, highest)) = slack.filter(|_| moved.len() > size / 2) else {
            self.bytes(device, site, pointer::to(object), size as u64, true)?
                .into_iter()
                .for_each(|bytes| bytes.copy_within(moved.clone(), to));
            return Ok(());
        };
        // Move the object's start by the same distance instead, and carry along what must stay put.
        let (window, distance) = (&mut self.windows[object], from as isize - to as isize);
        // SAFETY: a sliding object has the one frame to itself from `lowest` to `highest + size`.
        let room = unsafe {
            std::slice::from_raw_parts_mut(self.frame.cast::<u8>().add(lowest), highest - lowest + size)
        };
        let mut old = window.base - lowest;
        if old.checked_add_signed(distance).is_none_or(|new| new > highest - lowest) {
            let restart = if distance > 0 { 0 } else { highest - lowest };
            room.copy_within(old..old + size, restart);
            old = restart;
        }
        let new = old.wrapping_add_signed(distance);
        for kept in [0..to, to + moved.len()..size] {
            room.copy_within(old + kept.start..old + kept.end, new + kept.start);
        }
        window.base = lowest + new;
        Ok(())
    }
}
