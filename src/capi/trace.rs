//! The hook for profilers.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::ffi::release;
use super::types::aether_deleter;
use crate::Device;
use crate::interop::Callback;
use crate::trace::{self, Span, Tracer};

/// One piece of work. That of a queued call ends when it has been queued.
#[repr(C)]
pub struct aether_span {
    /// A static text, such as "copy", "convert", "fill", "eval" or "scatter". A later release may add names.
    pub operation: *const c_char,
    /// Where the output is; the first of them, if there are several.
    pub dst: Device,
    /// The same for the input.
    pub src: Device,
    /// The bytes that are written.
    pub bytes: usize,
}

/// It may be null.
pub type aether_span_function = Option<unsafe extern "C" fn(context: *mut c_void, span: *const aether_span)>;

/// It is called on the thread that called the library, with no lock held, and spans nest. What it does with the library
/// itself is not traced.
#[repr(C)]
pub struct aether_tracer {
    /// Before the work.
    pub begin: aether_span_function,
    /// After it, on a failure too, and even if the tracer has been replaced meanwhile.
    pub end: aether_span_function,
    /// Runs once the tracer has been replaced and its spans have ended.
    pub deleter: aether_deleter,
    /// Passed to all three.
    pub context: *mut c_void,
}

struct CustomHook {
    begin: aether_span_function,
    end: aether_span_function,
    owner: Callback,
}

// SAFETY: whoever gives us a tracer accepts that any threads may call it.
unsafe impl Sync for CustomHook {}

impl CustomHook {
    fn call(&self, function: aether_span_function, &Span { operation, dst, src, bytes }: &Span) {
        if let Some(function) = function {
            // SAFETY: the function and its context were given for this.
            unsafe { function(self.owner.context, &aether_span { operation: operation.as_ptr(), dst, src, bytes }) };
        }
    }
}

impl Tracer for CustomHook {
    fn begin(&self, span: &Span) {
        self.call(self.begin, span);
    }

    fn end(&self, span: &Span) {
        self.call(self.end, span);
    }
}

/// Sets the process's tracer, or with null removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_set_tracer(tracer: *const aether_tracer) {
    // SAFETY: the conventions.
    let custom = unsafe { tracer.as_ref() }.map(|&aether_tracer { begin, end, deleter, context }| CustomHook {
        begin,
        end,
        owner: Callback { context, function: deleter },
    });
    release(|| trace::set_tracer(custom.map(|custom| Arc::new(custom) as _)));
}
