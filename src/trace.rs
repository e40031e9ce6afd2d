//! A hook for profilers: it is told when each job begins and ends.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::device::Device;
use crate::fork::{hold_across_fork, lock};
use crate::hook::Inside;

/// One piece of work. That of a queued call ends when it has been queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// Such as `"copy"`, `"convert"`, `"fill"`, `"eval"` or `"scatter"`. A later release may add names.
    pub operation: &'static CStr,
    /// Where the output is; the first of them, if there are several.
    pub dst: Device,
    /// The same for the input.
    pub src: Device,
    /// The bytes that are written.
    pub bytes: usize,
}

/// It is called on the thread that called the library, with no lock held, and spans nest. What it does with the library
/// itself is not traced.
pub trait Tracer: Send + Sync {
    /// Before the work.
    fn begin(&self, span: &Span);
    /// After it, on a failure too, and even if the tracer has been replaced meanwhile.
    fn end(&self, span: &Span);
}

static TRACER: Mutex<Option<Arc<dyn Tracer>>> = Mutex::new(None);
static IS_ON: AtomicBool = AtomicBool::new(false);

thread_local! {
    static CALLING: Cell<u128> = const { Cell::new(0) };
}

fn tracer() -> MutexGuard<'static, Option<Arc<dyn Tracer>>> {
    hold_across_fork!(TRACER: Option<Arc<dyn Tracer>>, |_| {});
    lock(&TRACER)
}

/// Sets the process's tracer, or removes it.
pub fn set_tracer(new: Option<Arc<dyn Tracer>>) {
    let mut current = tracer();
    IS_ON.store(new.is_some(), Relaxed);
    let old = std::mem::replace(&mut *current, new);
    drop(current);
    drop(old);
}

#[inline(always)]
pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// A span that ends on drop.
pub(crate) struct Open(Arc<dyn Tracer>, Span);

/// `describe` is called only if there is a tracer.
#[inline(always)]
pub(crate) fn begin(describe: impl FnOnce() -> Span) -> Option<Open> {
    if is_on() { Open::new(describe()) } else { None }
}

impl Open {
    #[cold]
    fn new(span: Span) -> Option<Self> {
        let tracer = tracer().clone().filter(|_| !Inside::is(&CALLING, 0))?;
        let _inside = Inside::enter(&CALLING, 0);
        tracer.begin(&span);
        Some(Self(tracer, span))
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let _inside = Inside::enter(&CALLING, 0);
        self.0.end(&self.1);
    }
}
