//! The list of pinned and device blocks whose release has been put off.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::region::Region;
use crate::cuda::Queue;
use crate::error::{Error, ErrorKind};
use crate::fork::{hold_across_fork, lock};

/// Memory that its owner has let go of.
#[derive(Debug)]
pub(super) struct Release {
    pub region: Region,
    pub users: Users,
}

/// The GPU work that may still use a block.
#[derive(Clone, Copy, Debug)]
pub(super) enum Users {
    None,
    Stream(Queue<'static>),
    /// Any in the context, the program's own kernels included.
    Any,
    /// The same, for a block that a graph lets go of. That happens where no driver call is allowed.
    Graph,
}

const MAX_FAILURES: u8 = 3;

static WAITING: Mutex<Vec<Release>> = Mutex::new(Vec::new());
/// The length of `WAITING`, so that the usual empty case takes no lock.
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// Some of them may be stream-ordered. Those are drained often, and should not cost a search when there are none.
pub(super) static HAS_STREAM_ORDERED: AtomicBool = AtomicBool::new(false);

static ALWAYS_DEFER: AtomicBool = AtomicBool::new(false);

/// Freeing a plain block of pinned or device memory makes no driver call. With `true`, nor does freeing a stream-ordered
/// one, whose stream must then last until the next allocation of such memory, trim or drain.
pub fn set_frees_deferred(deferred: bool) {
    ALWAYS_DEFER.store(deferred, Relaxed);
}

pub(super) fn frees_are_deferred() -> bool {
    ALWAYS_DEFER.load(Relaxed)
}

pub(super) fn with_waiting<T>(change: impl FnOnce(&mut Vec<Release>) -> T) -> T {
    hold_across_fork!(WAITING: Vec<Release>, |waiting| {
        std::mem::forget(std::mem::take(waiting));
        COUNT.store(0, Relaxed);
    });
    let mut waiting = lock(&WAITING);
    let result = change(&mut waiting);
    COUNT.store(waiting.len(), Relaxed);
    result
}

impl Release {
    pub(super) fn put_off(self) {
        let is_stream_ordered = matches!(self.users, Users::Stream(_));
        with_waiting(|waiting| waiting.push(self));
        HAS_STREAM_ORDERED.fetch_or(is_stream_ordered, Relaxed);
    }

    /// After a fork the memory is the parent's, and a driver that keeps failing has shut down or lost the context, and
    /// the memory with it.
    pub(super) fn retry_later(mut self, error: &Error) {
        self.region.failures += 1;
        if error.kind() != ErrorKind::NoCuda && self.region.failures < MAX_FAILURES {
            self.put_off();
        }
    }
}

/// The number of frees that have been put off.
pub fn deferred_free_count() -> usize {
    COUNT.load(Relaxed)
}
