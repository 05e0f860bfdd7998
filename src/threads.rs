//! Shares a few long jobs among the cores.
//!
//! A thread that waits in rayon's pool takes up other jobs meanwhile. Such a job may be a whole other port, or may ask
//! for the very value that the thread is working out. A thread that waits here does nothing else.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Takes the lock even if another thread has panicked with it.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The results, in the order of `items`. Starting a thread takes some tens of microseconds, so unless the jobs
/// `are_long` this one does them all.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    are_long: bool,
    job: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items);
    let threads = if are_long && items.len() > 1 { rayon::current_num_threads().min(items.len()) } else { 1 };
    if threads == 1 {
        return items.into_iter().map(job).collect();
    }
    let left = Mutex::new(items.into_iter().enumerate());
    let next = || lock(&left).next();
    let work = || Vec::from_iter(std::iter::from_fn(next).map(|(position, item)| (position, job(item))));
    let mut done = std::thread::scope(|scope| {
        // Where the system gives no more threads, this one does their share.
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers = Vec::from_iter((1..threads).filter_map(start));
        let mut done = work();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|&(position, _)| position);
    done.into_iter().map(|(_, result)| result).collect()
}
