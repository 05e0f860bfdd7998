//! What happens on Ctrl-C or a request to terminate: work that must not stop half way is finished,
//! child processes and temporary folders are cleared away, and only then does the process end.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};

/// As shells report a process that was interrupted.
const EXIT_STATUS: i32 = 130;

struct State {
    delays: usize,
    /// In the order in which they were asked for.
    cleanups: BTreeMap<u64, Box<dyn FnOnce() + Send>>,
}

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static STATE: Mutex<State> = Mutex::new(State { delays: 0, cleanups: BTreeMap::new() });
static DELAY_ENDED: Condvar = Condvar::new();

/// Lets this module take over the signals. A program that uses the library keeps its own handlers.
pub fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

fn state() -> MutexGuard<'static, State> {
    // Until there is something to protect, signals keep the meaning that the shell gave them.
    static HANDLER: Once = Once::new();
    if IS_ENABLED.load(Ordering::Relaxed) {
        HANDLER.call_once(|| _ = ctrlc::set_handler(end_process));
    }
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn end_process() {
    let waited = DELAY_ENDED.wait_while(state(), |state| state.delays > 0);
    let mut state = waited.unwrap_or_else(PoisonError::into_inner);
    std::mem::take(&mut state.cleanups).into_values().rev().for_each(|cleanup| cleanup());
    std::process::exit(EXIT_STATUS);
}

/// While it lives, an interrupt waits.
pub struct Delay(());

pub fn delay() -> Delay {
    state().delays += 1;
    Delay(())
}

impl Drop for Delay {
    fn drop(&mut self) {
        state().delays -= 1;
        DELAY_ENDED.notify_all();
    }
}

/// While it lives, an interrupt runs its action.
pub struct Cleanup(u64);

pub fn cleanup(action: impl FnOnce() + Send + 'static) -> Cleanup {
    let mut state = state();
    let number = state.cleanups.last_key_value().map_or(0, |(last, _)| last + 1);
    state.cleanups.insert(number, Box::new(action));
    Cleanup(number)
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        state().cleanups.remove(&self.0);
    }
}
