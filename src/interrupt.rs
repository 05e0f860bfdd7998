//! What happens on Ctrl-C or a request to terminate: work that must not stop half way is finished,
//! and only then does the process end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, Once};

use crate::threads::lock;

/// As shells report a process that was interrupted.
const EXIT_STATUS: i32 = 130;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static DELAYS: Mutex<usize> = Mutex::new(0);
static DELAY_ENDED: Condvar = Condvar::new();

/// Lets this module take over the signals. A program that uses the library keeps its own handlers.
pub fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

fn delays() -> MutexGuard<'static, usize> {
    // Until there is something to protect, signals keep the meaning that the shell gave them.
    static HANDLER: Once = Once::new();
    if IS_ENABLED.load(Ordering::Relaxed) {
        HANDLER.call_once(|| _ = ctrlc::set_handler(end_process));
    }
    lock(&DELAYS)
}

fn end_process() {
    // The lock is kept, so that no new delay begins.
    let _none = DELAY_ENDED.wait_while(delays(), |count| *count > 0);
    std::process::exit(EXIT_STATUS);
}

/// While it lives, an interrupt waits.
pub struct Delay(());

pub fn delay() -> Delay {
    *delays() += 1;
    Delay(())
}

impl Drop for Delay {
    fn drop(&mut self) {
        *delays() -= 1;
        DELAY_ENDED.notify_all();
    }
}
