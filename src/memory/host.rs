//! Large host blocks, mapped so that the kernel can back them with huge pages.

use std::ptr::null_mut;

use crate::error::{Error, Result, error};
use crate::fork::{Setting, is_switched_on};

pub(super) const HUGE_PAGE: usize = 2 << 20;

static HUGE_PAGES: Setting = Setting::new();

pub(super) fn set_huge_pages(enabled: bool) {
    HUGE_PAGES.set(Some(enabled.into()));
}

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
    let huge = HUGE_PAGES.get(|| is_switched_on("AETHER_HUGE_PAGES").into()) != 0;
    // SAFETY: both trimmed ends and the advised middle lie in the mapping just made.
    unsafe {
        let block = start.byte_add(lead);
        if lead > 0 {
            libc::munmap(start, lead);
        }
        libc::munmap(block.byte_add(bytes), HUGE_PAGE - lead);
        libc::madvise(block, bytes, if huge { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE });
        Ok(block.cast())
    }
}

/// # Safety
/// The block came from [`map`] with this size, and is not used again.
pub(super) unsafe fn unmap(block: *mut u8, bytes: usize) {
    // SAFETY: the caller vouches for the block.
    unsafe { libc::munmap(block.cast(), bytes) };
}
