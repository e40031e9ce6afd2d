//! Facts about the loaded library, and the last error.

use std::ffi::c_char;

use super::ffi::{guard, last_message};
use super::types::aether_status;

/// The version of the loaded library, such as "0.8.0".
#[unsafe(no_mangle)]
pub extern "C" fn aether_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The message of this thread's last failed call: the function, the device, the numbers and the cause. It is valid
/// until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn aether_last_error() -> *const c_char {
    last_message(|last| &last.whole)
}

/// Like `aether_last_error`, but the cause alone.
#[unsafe(no_mangle)]
pub extern "C" fn aether_last_error_cause() -> *const c_char {
    last_message(|last| &last.cause)
}

/// The vector instructions in use: "baseline", "avx2" or "avx512".
#[unsafe(no_mangle)]
pub extern "C" fn aether_vector_tier() -> *const c_char {
    crate::engine::vector_tier_c_str().as_ptr()
}

/// The threads that a large job uses, the caller's included. Unless it was set, that is `AETHER_NUM_THREADS`, else
/// `OMP_NUM_THREADS`, else the process's CPUs within its cgroup's quota. It drops if the system refuses threads.
#[unsafe(no_mangle)]
pub extern "C" fn aether_thread_count() -> usize {
    crate::thread_count()
}

/// Sets the thread count, up to 1024, for the jobs that start from now on. 0 brings the default back.
#[unsafe(no_mangle)]
pub extern "C" fn aether_set_thread_count(count: usize) -> aether_status {
    guard("aether_set_thread_count", || crate::set_thread_count(count))
}
