//! Process-wide state that stays usable in the child of a `fork`.
//!
//! The child has only the thread that forked, so whatever another thread had half done stays so for ever. That rules
//! out `Once`, `OnceLock` and `LazyLock` for anything that the child needs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Has a function run when the library is loaded. Where this is written makes no difference to when, but mentioning the
/// entry there makes a static link keep it.
macro_rules! at_load {
    ($function:expr) => {{
        #[used]
        #[unsafe(link_section = ".init_array")]
        static AT_LOAD: extern "C" fn() = $function;
        std::hint::black_box(&AT_LOAD);
    }};
}

/// Holds the static `Mutex` named `$lock` across every `fork`, so that the child never inherits it locked. In the
/// child, `$reset` is applied to the contents first. No thread may hold two such locks at once.
macro_rules! hold_across_fork {
    ($lock:ident: $contents:ty, $reset:expr) => {{
        use std::cell::Cell;
        use std::mem::ManuallyDrop;
        use std::sync::MutexGuard;

        thread_local! {
            static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, $contents>>>> = const { Cell::new(None) };
        }
        extern "C" fn prepare() {
            HELD.set(Some(ManuallyDrop::new($crate::fork::lock(&$lock))));
        }
        extern "C" fn parent() {
            drop(HELD.take().map(ManuallyDrop::into_inner));
        }
        extern "C" fn child() {
            let reset: fn(&mut $contents) = $reset;
            if let Some(mut guard) = HELD.take().map(ManuallyDrop::into_inner) {
                reset(&mut guard);
            }
        }
        extern "C" fn register() {
            // SAFETY: the handlers are plain functions of a library that is never unloaded.
            unsafe { libc::pthread_atfork(Some(prepare), Some(parent), Some(child)) };
        }
        $crate::fork::at_load!(register);
    }};
}

pub(crate) use {at_load, hold_across_fork};

/// Locks a mutex whose contents are valid at every point where a panic could have poisoned it.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A number that is found at first need, unless it was set. Nobody waits for it: threads that race each find it.
pub(crate) struct Setting(AtomicUsize);

impl Setting {
    const UNKNOWN: usize = usize::MAX;

    pub(crate) const fn new() -> Self {
        Self(AtomicUsize::new(Self::UNKNOWN))
    }

    #[inline(always)]
    pub(crate) fn get(&self, find: fn() -> usize) -> usize {
        match self.0.load(Relaxed) {
            Self::UNKNOWN => self.settle(find),
            known => known,
        }
    }

    #[cold]
    fn settle(&self, find: fn() -> usize) -> usize {
        let found = find();
        self.0.compare_exchange(Self::UNKNOWN, found, Relaxed, Relaxed).err().unwrap_or(found)
    }

    /// With `None`, it is found again.
    pub(crate) fn set(&self, value: Option<usize>) {
        self.0.store(value.unwrap_or(Self::UNKNOWN), Relaxed);
    }
}

/// Whether a switch that is on by default is so in the environment.
pub(crate) fn is_switched_on(variable: &str) -> bool {
    std::env::var_os(variable).is_none_or(|value| value != "0")
}
