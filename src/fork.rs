//! Keeps process-wide locks usable in the child of a `fork`.

/// Holds the static `Mutex` named `$lock` across every later `fork`, so that the child never inherits it locked.
/// In the child, `$reset` is applied to the contents first.
macro_rules! hold_across_fork {
    ($lock:ident: $contents:ty, $reset:expr) => {{
        use std::cell::Cell;
        use std::mem::ManuallyDrop;
        use std::sync::{MutexGuard, Once};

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
        static REGISTER: Once = Once::new();
        // SAFETY: the handlers are plain functions of a library that is never unloaded.
        REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(Some(prepare), Some(parent), Some(child)) });
    }};
}

pub(crate) use hold_across_fork;

/// Locks a mutex whose contents are valid at every point where a panic could have poisoned it.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
