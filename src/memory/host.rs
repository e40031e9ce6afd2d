//! Large host blocks, mapped so that the kernel can back them with huge pages.

use std::ptr::null_mut;

use crate::error::{Error, Result, error};

pub(super) const HUGE_PAGE: usize = 2 << 20;

/// The C++ exception's name is in the text because callers of the original match on it.
pub(super) fn out_of_memory() -> Error {
    error!(OutOfMemory, "out of memory, std::bad_alloc")
}

/// Maps `bytes` of zeroes at a huge-page boundary. `bytes` is a multiple of the page size.
pub(super) fn map(bytes: usize) -> Result<*mut u8> {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping aliases nothing.
    let start = unsafe { libc::mmap(null_mut(), bytes + HUGE_PAGE, protection, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return Err(out_of_memory());
    }
    let lead = start.addr().wrapping_neg() % HUGE_PAGE;
    // SAFETY: both trimmed ends and the advised middle lie in the mapping just made.
    unsafe {
        let block = start.byte_add(lead);
        if lead > 0 {
            libc::munmap(start, lead);
        }
        libc::munmap(block.byte_add(bytes), HUGE_PAGE - lead);
        libc::madvise(block, bytes, libc::MADV_HUGEPAGE);
        Ok(block.cast())
    }
}

/// # Safety
/// The block came from [`map`] with this size, and is not used again.
pub(super) unsafe fn unmap(block: *mut u8, bytes: usize) {
    // SAFETY: the caller vouches for the block.
    unsafe { libc::munmap(block.cast(), bytes) };
}
