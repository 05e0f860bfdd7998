//! Compiles the code that has run for long enough, with Cranelift.
//!
//! A kernel is cut into pieces of limited size, so that compiling stays linear and cold code is spared.
//! Each piece becomes a [`Routine`] that works on the interpreter's own frames and windows, counts the
//! same steps and calls the same slow paths. So a work-item can change between the two at any entry of a
//! piece, and nothing but the time shows which of them ran. Where no routine can be made, none is used.

mod builtins;
mod cells;
mod channels;
mod estimates;
mod float_parts;
mod host;
mod liveness;
mod memory;
mod operations;
mod outline;
mod probes;
mod translate;
mod turns;
mod values;

use std::collections::BTreeSet;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::sync::{Arc, LazyLock, Mutex, Weak};

use host::Executable;
use outline::Outline;
use translate::Translation;
use turns::Turns;

use super::handlers::CHAIN;
use super::instance::Instance;
use super::{Device, Pause};
use crate::ir::Reg;
use crate::threads::lock;

/// Interpreted steps from one look at the heat of a piece to the next.
const SAMPLE: u64 = 1 << 10;
/// What compiling any piece costs, in instructions.
const OVERHEAD: u64 = 40;
/// The steps that a checked access to a private object takes off the heat. Such checks soon end, and
/// code that is compiled after that reaches the object without its window.
const CHECK_COOLING: u64 = 64;
/// The pieces that may wait for the thread that compiles. With more, the thread that runs them does it.
const WAITING_ORDERS: usize = 1;

/// What all launches of a kernel share.
struct Compiled {
    outline: Outline,
    pieces: Arc<Mutex<Vec<Piece>>>,
}

#[derive(Clone, Default)]
struct Piece {
    /// The steps interpreted since it was last compiled.
    heat: u64,
    /// More than one if launches differ in what a routine may assume.
    routines: Vec<Arc<Routine>>,
    /// Whether another thread is compiling it.
    is_pending: bool,
    has_failed: bool,
}

impl Piece {
    fn add(&mut self, routine: Option<Routine>) {
        (self.heat, self.is_pending, self.has_failed) = (0, false, routine.is_none());
        self.routines.extend(routine.map(Arc::new));
    }
}

/// Compiles on another thread, if a core is free for that, while the run goes on. Otherwise gives `translation` back.
fn compile_aside(
    translation: Translation,
    pieces: &Arc<Mutex<Vec<Piece>>>,
    number: usize,
) -> Option<Translation> {
    type Order = (Translation, Weak<Mutex<Vec<Piece>>>, usize);
    static COMPILER: LazyLock<Option<SyncSender<Order>>> = LazyLock::new(|| {
        std::thread::available_parallelism().ok().filter(|cores| cores.get() > 1)?;
        let (sender, orders) = sync_channel::<Order>(WAITING_ORDERS);
        let work = move || {
            for (translation, pieces, number) in orders {
                let Some(pieces) = pieces.upgrade() else { continue };
                let routine = translation.compile();
                lock(&pieces)[number].add(routine);
            }
        };
        std::thread::Builder::new().spawn(work).ok().map(|_| sender)
    });
    let Some(compiler) = &*COMPILER else { return Some(translation) };
    match compiler.try_send((translation, Arc::downgrade(pieces), number)) {
        Ok(()) => None,
        Err(TrySendError::Full(order) | TrySendError::Disconnected(order)) => Some(order.0),
    }
}

struct Routine {
    code: Executable,
    assumed: Assumptions,
}

/// What a routine takes for granted about a launch.
#[derive(Default)]
struct Assumptions {
    /// The objects that it reaches without their windows, by number, each with its place in the frame.
    fixed: BTreeSet<(usize, usize)>,
    /// The pointer arguments whose windows it knows, each with its value.
    pointers: BTreeSet<(Reg, u64)>,
    tracks_writes: bool,
}

/// The native code that one launch uses.
#[derive(Default)]
pub(super) struct Tier<'a> {
    /// None until the launch has a routine.
    outline: Option<&'a Outline>,
    /// By piece.
    routines: Vec<Option<Arc<Routine>>>,
    /// Steps interpreted since the last sample.
    unsampled: u64,
    /// Accesses to private objects that were checked for uninitialised bytes in that time.
    pub private_checks: u64,
}

impl<'a> Instance<'a> {
    /// Runs native code for as long as there is some and the fuel is sure to last. Gives the number of
    /// instructions to interpret before that may be so again, or 0 at one that only the slow path runs.
    #[inline]
    pub(super) fn run_natively(&mut self, device: &mut Device, fuel: &mut i64) -> Result<u64, Pause> {
        let Some(outline) = self.tier.outline else { return Ok(CHAIN) };
        loop {
            let position = &outline.positions[self.next];
            let Some(routine) = &self.tier.routines[position.piece as usize] else { return Ok(CHAIN) };
            let Some(entry) = position.entry.filter(|_| *fuel >= position.reach.into()) else {
                return Ok(position.stretch.into());
            };
            let (function, before) = (routine.code.function(), *fuel);
            let mut turns = outline.passes_turns.then(|| Turns::new(self, device, outline));
            // SAFETY: the routine was made for this kernel and `suits` this launch, which keeps it alive.
            let outcome = unsafe { host::enter(function, entry, turns.as_mut(), self, device, fuel) };
            device.native_steps += (before - *fuel) as u64;
            if outcome? {
                return Ok(0);
            }
        }
    }

    /// At the start of a launch, takes the routines that earlier ones have left.
    pub(super) fn adopt_native_code(&mut self, device: &Device) {
        if device.settings.warm_up == Some(0) || self.kernel.compiled.get().is_some() {
            self.heat(device, None);
        }
    }

    /// Notes that `steps` were interpreted, from the instruction `first` on.
    #[inline]
    pub(super) fn warm_up(&mut self, device: &Device, first: usize, steps: u64) {
        self.tier.unsampled += steps;
        if self.tier.unsampled >= SAMPLE {
            self.heat(device, Some(first));
        }
    }

    /// Puts the unsampled steps down to the piece with the instruction `at`, and gets a routine for that
    /// if it has one or deserves one. Without an instruction it does so for all pieces.
    #[inline(never)]
    fn heat(&mut self, device: &Device, at: Option<usize>) {
        let cooling = std::mem::take(&mut self.tier.private_checks) * CHECK_COOLING;
        let (kernel, steps) = (self.kernel, std::mem::take(&mut self.tier.unsampled).saturating_sub(cooling));
        let Some(warm_up) = device.settings.warm_up else { return };
        let compiled = kernel.compiled.get_or_init(|| {
            let outline = Outline::of(device.module, kernel);
            Box::new(Compiled {
                pieces: Arc::new(vec![Piece::default(); outline.pieces.len()].into()),
                outline,
            })
        });
        let Compiled { outline, pieces: shared } =
            compiled.downcast_ref().expect("nothing else is kept there");
        let mut pieces = lock(shared);
        self.tier.routines.resize(pieces.len(), None);
        let sampled = at.map(|at| outline.positions[at].piece as usize);
        for number in sampled.map_or(0..pieces.len(), |number| number..number + 1) {
            let (piece, range) = (&mut pieces[number], outline.pieces[number].clone());
            if self.tier.routines[number].is_some() || piece.has_failed {
                continue;
            }
            let suitable = |piece: &Piece| piece.routines.iter().find(|it| self.suits(device, it)).cloned();
            piece.heat += steps;
            let is_hot = piece.heat >= warm_up.saturating_mul(range.len() as u64 + OVERHEAD);
            if is_hot && !piece.is_pending && suitable(piece).is_none() {
                match translate::translate(self, device, outline, range) {
                    Some(translation) if warm_up > 0 => match compile_aside(translation, shared, number) {
                        Some(translation) => piece.add(translation.compile()),
                        None => piece.is_pending = true,
                    },
                    translation => piece.add(translation.and_then(Translation::compile)),
                }
            }
            let found = suitable(piece);
            self.tier.outline = self.tier.outline.or(found.as_ref().map(|_| outline));
            self.tier.routines[number] = found;
        }
    }

    /// Whether what `routine` assumes holds for the rest of this launch.
    fn suits(&self, device: &Device, routine: &Routine) -> bool {
        let is_there = |&(object, start): &(usize, usize)| {
            self.regions[object].is_fixed() && self.windows[object].base == start
        };
        let Assumptions { fixed, pointers, tracks_writes } = &routine.assumed;
        *tracks_writes != device.written.is_empty()
            && fixed.iter().all(is_there)
            && pointers.iter().all(|&(register, word)| self.frames[register.index()] == word)
    }
}
