//! The guard at the boundary, and the conversions of pointers and flags.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::types::{AETHER_ASYNC, AETHER_HOST_ONLY, AETHER_OK, aether_flags, aether_status};
use crate::compat::reword;
use crate::error::{ensure, ensure_hot, error};
use crate::loader::at_thread_exit;
use crate::{Error, Order, Result, Stream};

/// A thread's last failure.
#[derive(Default)]
pub(super) struct LastFailure {
    /// It starts with the name of the C function.
    pub whole: CString,
    /// Without that name, unless there is no other for the operation, and in the original's words.
    pub for_cpp: CString,
    pub cause: CString,
}

thread_local! {
    static LAST: ManuallyDrop<RefCell<Option<LastFailure>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

pub(super) fn last_message(pick: fn(&LastFailure) -> &CString) -> *const c_char {
    LAST.with(|last| last.borrow().as_ref().map_or(c"".as_ptr(), |messages| pick(messages).as_ptr()))
}

/// Makes `error` the last failure, as one of the C function `name`.
#[cold]
pub(super) fn report(name: &str, error: Error) -> aether_status {
    let text = |text: &str| CString::new(text.replace('\0', " ")).unwrap_or_default();
    let error = error.during(name);
    let message = error.to_string();
    let whole = if message.starts_with(name) { text(&message) } else { text(&format!("{name}: {message}")) };
    let messages = LastFailure { whole, for_cpp: text(&reword(&message)), cause: text(error.cause()) };
    LAST.with(|last| last.replace(Some(messages)));
    at_thread_exit!(|| drop(LAST.with(|last| last.take())));
    error.kind() as aether_status
}

/// Runs the body of the C function `name`, and turns an error or a panic into a status and a message.
#[inline(always)]
pub(super) fn guard(name: &str, body: impl FnOnce() -> Result) -> aether_status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => AETHER_OK,
        Ok(Err(error)) => report(name, error),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            report(name, error!(Internal, "internal error: {}", text.unwrap_or("panic")))
        }
    }
}

/// Like [`guard`], for a function with an output. The body does not run if there is nowhere to put it.
///
/// # Safety
/// `out` is null or writable.
#[inline(always)]
pub(super) unsafe fn produce<T>(name: &str, out: *mut T, body: impl FnOnce() -> Result<T>) -> aether_status {
    guard(name, || {
        writable(out)?;
        // SAFETY: the caller vouches for the pointer.
        body().map(|value| unsafe { out.write(value) })
    })
}

#[inline(always)]
pub(super) fn writable<T>(out: *mut T) -> Result {
    ensure!(!out.is_null(), InvalidArgument, "the output pointer is null");
    Ok(())
}

/// # Safety
/// `pointer` is null or valid for reads for `'a`.
#[inline(always)]
pub(super) unsafe fn input<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: the caller vouches for a pointer that is not null.
    unsafe { pointer.as_ref() }.ok_or_else(move || error!(InvalidArgument, "`{name}` is null"))
}

/// # Safety
/// `pointer` is null or valid for reads and writes for `'a`, with no other use.
#[inline(always)]
pub(super) unsafe fn input_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: the caller vouches for a pointer that is not null, and for its sole use.
    unsafe { pointer.as_mut() }.ok_or_else(move || error!(InvalidArgument, "`{name}` is null"))
}

/// An empty list may be null.
///
/// # Safety
/// `pointer` is null or has `count` entries for `'a`.
#[inline]
pub(super) unsafe fn list<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    ensure!(!pointer.is_null(), InvalidArgument, "`{name}` is null");
    crate::error::checked_size(&[count, size_of::<T>()])?;
    // SAFETY: it is not null, its size fits an `isize`, and the caller vouches for the entries.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// # Safety
/// `pointer` is null or a C string for as long as the result is used.
pub(super) unsafe fn text(pointer: *const c_char, default: &str) -> Result<&str> {
    if pointer.is_null() {
        return Ok(default);
    }
    // SAFETY: it is not null, and the caller vouches for the string.
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_str().map_err(|_| error!(InvalidArgument, "malformed text {text:?}: it is not UTF-8, or held a NUL"))
}

/// A list of column names. None if it is null, which chooses all.
///
/// # Safety
/// `columns` is null or has `count` C strings, for as long as the result is used.
pub(super) unsafe fn chosen_columns<'a>(columns: *const *const c_char, count: usize) -> Result<Option<Vec<&'a str>>> {
    // SAFETY: the caller vouches for both levels.
    let names = unsafe { list(columns, count, "columns")?.iter().map(|&name| text(name, "")).collect::<Result<_>>() }?;
    Ok((!columns.is_null()).then_some(names))
}

/// Writes as `snprintf` does, and returns the whole length.
///
/// # Safety
/// `buffer` is null or has `capacity` bytes.
pub(super) unsafe fn print(value: impl Display, buffer: *mut c_char, capacity: usize) -> usize {
    let text = value.to_string();
    if !buffer.is_null() && capacity > 0 {
        let length = text.len().min(capacity - 1);
        // SAFETY: the text and its NUL fit the buffer.
        unsafe {
            std::ptr::copy_nonoverlapping(text.as_ptr(), buffer.cast(), length);
            buffer.add(length).write(0);
        }
    }
    text.len()
}

pub(super) fn boxed<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// # Safety
/// `handle` is null or came from [`boxed`], and is not used again.
pub(super) unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the box is ours, and is not used again.
        release(|| drop(unsafe { Box::from_raw(handle) }));
    }
}

/// The guard of a function that cannot report a failure.
#[inline(always)]
pub(super) fn release(body: impl FnOnce()) {
    _ = catch_unwind(AssertUnwindSafe(body));
}

/// # Safety
/// `stream` is a default or a live stream. With `AETHER_ASYNC`, the conditions of [`Order::queued`] hold.
#[inline(always)]
pub(super) unsafe fn order<'a>(stream: *mut c_void, flags: aether_flags) -> Result<Order<'a>> {
    ensure_hot!(flags & !(AETHER_ASYNC | AETHER_HOST_ONLY) == 0, InvalidArgument, "unknown flags {flags:#x}");
    // SAFETY: the caller vouches that the stream is live.
    let stream = unsafe { Stream::from_raw(stream) };
    Ok(Order { stream, blocking: flags & AETHER_ASYNC == 0, host_only: flags & AETHER_HOST_ONLY != 0 })
}

/// For an output that may be null.
///
/// # Safety
/// The conventions.
pub(super) unsafe fn write_if_wanted<T>(out: *mut T, value: T) {
    if !out.is_null() {
        // SAFETY: by the conventions, it can be written.
        unsafe { out.write(value) };
    }
}

#[test]
fn a_panic_becomes_a_status_and_a_message() {
    let status = guard("aether_example", || panic!("broken {}", "invariant"));
    assert_eq!(status, super::types::AETHER_ERROR_INTERNAL);
    // SAFETY: the message is a C string until this thread's next failure.
    let message = unsafe { CStr::from_ptr(last_message(|last| &last.whole)) };
    assert_eq!(message, c"aether_example failed (internal error: broken invariant)");
}
