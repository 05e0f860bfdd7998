//! What holds each array and what stands behind each pointer: registers, RAMs or a bus.

use rustc_hash::FxHashMap;

use super::constants::{BURST_LENGTH, OUTSTANDING, RAM_PORTS};
use super::{Flow, Synthesis};
use crate::arena::{Arena, handle};
use crate::dialect::hls::{Interface, Mode, PortOption, Pragma};
use crate::dialect::{Dialect, Hint, Split, SplitKind, partition_for_banks};
use crate::facts::Access;
use crate::sema::{AnnotationId, Space, VarId};

handle! {
    /// An `m_axi` port, which one or more pointers share.
    BundleId
}

#[derive(Debug, Default)]
pub struct Memories {
    pub objects: FxHashMap<Option<VarId>, Storage>,
    pub bundles: Arena<BundleId, Bundle>,
}

#[derive(Debug)]
pub enum Storage {
    Registers,
    /// A pointer of the IP flow with no size and no interface, which Vitis takes for one value.
    Wire,
    Ram(Ram),
    Bus(BundleId),
}

#[derive(Debug)]
pub struct Bundle {
    pub name: String,
    /// The bank of DDR that it reaches. Empty for the default one.
    pub bank: String,
    pub latency: u32,
    /// In bytes.
    pub widest: u64,
    /// For reads, and for writes.
    pub outstanding: [u32; 2],
    pub burst_length: [u32; 2],
    /// The words in a line of its cache, if it has one.
    pub cache_line: Option<u32>,
    pub cache_lines: u32,
}

#[derive(Debug)]
pub struct Ram {
    pub element_size: u64,
    /// Leftmost first.
    pub dimensions: Vec<Dimension>,
    pub ports: u32,
    /// Whether the compiler may copy it to gain ports for reading.
    pub can_replicate: bool,
    /// Whether the compiler may partition it unasked.
    pub can_partition: bool,
}

/// How a partition or a reshape divides one dimension.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub extent: u64,
    pub pieces: u64,
    pub is_cyclic: bool,
    /// A reshape joins the pieces into wide words again.
    pub is_reshape: bool,
}

impl Dimension {
    /// The piece that holds an index, and the index within that piece.
    pub fn locate(self, index: i64) -> (i64, i64) {
        let (pieces, block) = (self.pieces as i64, self.extent.div_ceil(self.pieces).max(1) as i64);
        match self.is_cyclic {
            true => (index.rem_euclid(pieces), index.div_euclid(pieces)),
            false => (index.div_euclid(block).rem_euclid(pieces), index.rem_euclid(block)),
        }
    }
}

impl Ram {
    pub fn banks(&self) -> u64 {
        self.dimensions.iter().filter(|it| !it.is_reshape).fold(1, |all, it| all.saturating_mul(it.pieces))
    }
}

impl Synthesis<'_> {
    pub fn storage(&self, access: &Access) -> &Storage {
        &self.memories.objects[&access.object]
    }

    /// The copies of an access in one iteration of the innermost loop around it that stays a loop.
    pub fn lanes(&self, access: &Access) -> u64 {
        let mut lanes = 1u64;
        for own in self.trace.loops_around(access.region).map(|id| self.loops[id]) {
            if !own.is_unrolled {
                return lanes.saturating_mul(own.factor);
            }
            lanes = lanes.saturating_mul(own.fixed_trips.unwrap_or(1));
        }
        lanes
    }

    pub fn place_memories(&self) -> Memories {
        let (design, mut memories) = (self.design, Memories::default());
        // A hint on a helper's parameter is about the array that is passed for it.
        let mut hints = FxHashMap::<VarId, Vec<AnnotationId>>::default();
        for (function, (caller, call)) in
            self.trace.frames.values().filter_map(|it| Some((it.function, it.caller?)))
        {
            for &parameter in
                design[function].parameters.iter().filter(|&&it| !design[it].annotations.is_empty())
            {
                let passed =
                    self.facts.argument(call, parameter).and_then(|it| self.trace.object(caller, it));
                passed
                    .into_iter()
                    .for_each(|it| hints.entry(it).or_default().extend(&design[parameter].annotations));
            }
        }
        let mut widest_stores = FxHashMap::<_, u64>::default();
        for access in self.trace.accesses.values().filter(|it| it.writes) {
            let widest = widest_stores.entry(access.object).or_default();
            *widest = self.lanes(access).max(*widest);
        }
        let shifted = std::cell::LazyCell::new(|| self.shift_registers());
        for access in self.trace.accesses.values() {
            if memories.objects.contains_key(&access.object) {
                continue;
            }
            let interface = access.object.and_then(|var| self.interface(var));
            let is_bus = match interface.as_ref().map(|it| it.mode) {
                Some(mode) => mode == Mode::MAxi,
                // A `static` array lies on the chip.
                None => {
                    access.is_global(design)
                        && access.object.is_none_or(|var| {
                            self.settings.flow == Flow::Kernel
                                && design.types.pointee(design[var].ty).is_some()
                        })
                }
            };
            let storage = match access.object {
                _ if is_bus => Storage::Bus(self.bundle(access.object, interface, &mut memories.bundles)),
                None => Storage::Registers,
                Some(var) if self.extents(var).is_empty() => match access.space {
                    Space::Global if design.types.pointee(design[var].ty).is_some() => Storage::Wire,
                    _ => Storage::Registers,
                },
                Some(var) if self.settings.is_intel() && shifted.contains(&var) => Storage::Registers,
                Some(var) => {
                    let all =
                        [&design[var].annotations, hints.get(&var).unwrap_or(&Vec::new())].map(Vec::clone);
                    self.array(var, &all.concat(), widest_stores.get(&access.object).copied().unwrap_or(0))
                }
            };
            memories.objects.insert(access.object, storage);
        }
        memories
    }

    /// The arrays that Intel's compiler builds as shift registers.
    fn shift_registers(&self) -> Vec<VarId> {
        let is_divided = |it: VarId| {
            self.has_hint(&self.design[it].annotations, |it| matches!(it, Hint::Banks(_) | Hint::Memory(_)))
        };
        let unrolled = self.facts.shift_registers().iter().filter(|register| register.is_unrolled());
        unrolled.map(|register| register.array).filter(|&array| !is_divided(array)).collect()
    }

    /// The pragma that gives a parameter its port. `s_axilite` only says how a pointer's value arrives.
    fn interface(&self, var: VarId) -> Option<Interface> {
        let design = self.design;
        let own = [&design[var].annotations, &design[self.kernel].annotations];
        let mut pragmas = own.into_iter().flat_map(|annotations| design.hls_pragmas(annotations));
        design[self.kernel].parameters.contains(&var).then_some(())?;
        pragmas.find_map(|pragma| match pragma {
            Pragma::Interface(it)
                if it.mode != Mode::SAxiLite && it.port.as_ref() == Some(&design[var].name) =>
            {
                Some(it)
            }
            _ => None,
        })
    }

    fn bundle(
        &self,
        var: Option<VarId>,
        port: Option<Interface>,
        all: &mut Arena<BundleId, Bundle>,
    ) -> BundleId {
        let (settings, pointer) = (self.settings, var.map_or("", |var| &self.design[var].name));
        let default =
            if settings.has_port_for_each_pointer || settings.is_intel() { pointer } else { "gmem" };
        let name = port.as_ref().and_then(|it| it.bundle.clone()).unwrap_or_else(|| default.into());
        let option = |wanted| u16::try_from(port.as_ref()?.option(wanted)?.value?).ok().map(u32::from);
        let known = all.iter().find(|(_, bundle)| bundle.name == name).map(|(id, _)| id);
        known.unwrap_or_else(|| {
            let bank = settings.banks.get(&(self.design[self.kernel].name.clone(), pointer.into()));
            let burst_length = [PortOption::MaxReadBurstLength, PortOption::MaxWriteBurstLength]
                .map(|it| option(it).unwrap_or(BURST_LENGTH).max(1));
            let mut caches = self.design.hls_pragmas(&self.design[self.kernel].annotations);
            let cache =
                caches.find(|it| it.other_option("cache", "port").is_some_and(|port| port.text == pointer));
            let number = |key| u32::try_from(cache.as_ref()?.other_option("cache", key)?.value?).ok();
            all.push(Bundle {
                burst_length,
                cache_line: cache.is_some().then(|| number("depth").unwrap_or(burst_length[0]).max(1)),
                cache_lines: number("lines").unwrap_or(1),
                name,
                bank: bank.cloned().unwrap_or_default(),
                latency: option(PortOption::Latency).unwrap_or(settings.memory_latency),
                widest: option(PortOption::MaxWidenBitwidth)
                    .map_or(settings.widest_port, |bits| u64::from(bits) / 8),
                outstanding: [PortOption::NumReadOutstanding, PortOption::NumWriteOutstanding]
                    .map(|it| option(it).unwrap_or(OUTSTANDING).max(1)),
            })
        })
    }

    /// Of an array, or of a parameter that is declared as one or points to local memory. 0 is unknown.
    fn extents(&self, var: VarId) -> Vec<u64> {
        let (design, declared) = (self.design, &self.design[var]);
        let Some(row) = design.types.pointee(declared.ty) else {
            return design.types.dimensions(declared.ty).1;
        };
        let first = declared.extents.first().and_then(|&extent| design.constant_integer(extent?));
        let first = first.or((self.facts.space(var) == Space::Local).then_some(0));
        first.map_or(Vec::new(), |first| [vec![first.max(0) as u64], design.types.dimensions(row).1].concat())
    }

    /// `widest_store` is the most lanes that any store to it has.
    fn array(&self, var: VarId, annotations: &[AnnotationId], widest_store: u64) -> Storage {
        let (design, settings, extents) = (self.design, self.settings, self.extents(var));
        let whole = |&extent: &u64| Dimension { extent, pieces: 1, is_cyclic: true, is_reshape: false };
        let mut dimensions: Vec<_> = extents.iter().map(whole).collect();
        let hinted = design.hints(annotations).filter_map(|(_, hint)| match hint {
            Hint::Partition(split) => Some((split, false)),
            Hint::Reshape(split) => Some((split, true)),
            _ => None,
        });
        let banked = (design.dialect == Dialect::Intel).then(|| partition_for_banks(design, var)).flatten();
        for (Split { kind, dimension }, is_reshape) in hinted.chain(banked.map(|it| (it.hints, false))) {
            let named = dimensions
                .iter_mut()
                .zip(1..)
                .filter(|&(_, at)| [Some(0), Some(at)].contains(&dimension.value));
            for (own, _) in named {
                let pieces = match &kind {
                    SplitKind::Complete => own.extent,
                    SplitKind::Cyclic(factor) | SplitKind::Block(factor) => factor.value.unwrap_or(1) as u64,
                };
                let is_cyclic = !matches!(kind, SplitKind::Block(_));
                *own = Dimension { pieces: pieces.min(own.extent).max(1), is_cyclic, is_reshape, ..*own };
            }
        }
        let bound = design.hls_pragmas(annotations).find_map(|pragma| match pragma {
            Pragma::BindStorage { kind, .. } => kind,
            _ => None,
        });
        let is_local = design.types.pointee(design[var].ty).is_none();
        let elements = extents.iter().copied().fold(1, u64::saturating_mul);
        let is_small = is_local && !settings.is_intel() && elements < settings.register_threshold;
        if is_small
            || dimensions.iter().all(|it| it.pieces == it.extent)
            || self.facts.is_register_by_default(var)
        {
            return Storage::Registers;
        }
        let element =
            design.types.dimensions(design.types.pointee(design[var].ty).unwrap_or(design[var].ty)).0;
        let mut ram = Ram {
            element_size: design.types.size(element).max(1),
            dimensions,
            ports: if bound.as_ref().is_some_and(|kind| kind.ends_with("_1p")) { 1 } else { RAM_PORTS },
            can_replicate: false,
            can_partition: is_local && settings.partitions_for_throughput,
        };
        ram.can_replicate =
            is_local && bound.is_none_or(|it| it == "ram_1wnr") && widest_store <= ram.banks();
        Storage::Ram(ram)
    }
}
