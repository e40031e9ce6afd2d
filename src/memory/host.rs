//! Large host blocks, mapped so that the kernel can back their data with huge pages.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result, error};
use crate::fork::{Setting, is_switched_on};

/// Blocks from this size on are mapped, and aligned to it.
pub(super) const LARGE_BLOCK: usize = 2 << 20;
/// In all blocks together. Each row that is advised by itself costs two of the process's 65,000 mappings.
const MOST_ADVISED_ROWS: usize = 2048;

static HUGE_PAGES: Setting = Setting::new();

pub(super) fn set_huge_pages(enabled: bool) {
    HUGE_PAGES.set(Some(enabled.into()));
}

fn page_size() -> usize {
    // SAFETY: it takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// 2 MiB beside pages of 4 KiB, and 512 MiB beside the 64 KiB of many Arm servers. A kernel with no huge pages does not
/// say.
fn huge_page_size() -> usize {
    static SIZE: Setting = Setting::new();
    SIZE.get(|| {
        let text = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").unwrap_or_default();
        text.trim().parse().unwrap_or(LARGE_BLOCK)
    })
}

pub(super) fn out_of_memory() -> Error {
    error!(OutOfMemory, "out of memory on the host")
}

static ADVISED_ROWS: AtomicUsize = AtomicUsize::new(0);

/// It is held while a block, or parts of it, are advised against huge pages.
#[derive(Debug)]
pub(super) struct Sparse {
    advised_rows: usize,
}

impl Drop for Sparse {
    fn drop(&mut self) {
        ADVISED_ROWS.fetch_sub(self.advised_rows, Relaxed);
    }
}

/// A block from [`Mapping::new`].
#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub base: *mut u8,
    pub bytes: usize,
}

impl Mapping {
    /// Maps zeroes, at a huge-page boundary if there is room for such a page.
    pub(super) fn new(bytes: usize) -> Result<Self> {
        let alignment = if bytes < huge_page_size() { LARGE_BLOCK } else { huge_page_size().max(LARGE_BLOCK) };
        let mapped = bytes.next_multiple_of(page_size());
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping aliases nothing.
        let start = unsafe { libc::mmap(null_mut(), mapped + alignment, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(out_of_memory());
        }
        let lead = start.addr().wrapping_neg() % alignment;
        // SAFETY: both trimmed ends lie in the mapping just made.
        unsafe {
            if lead > 0 {
                libc::munmap(start, lead);
            }
            libc::munmap(start.byte_add(lead + mapped), alignment - lead);
        }
        let mapping = Self { base: start.wrapping_byte_add(lead).cast(), bytes };
        mapping.expect_dense();
        Ok(mapping)
    }

    /// Chooses the size of the pages that are not resident yet.
    fn advise(self, range: Range<usize>, advice: c_int) {
        // SAFETY: the range lies in the mapping, and the advice leaves its contents alone.
        unsafe { libc::madvise(self.base.add(range.start).cast(), range.end.min(self.bytes) - range.start, advice) };
    }

    pub(super) fn expect_dense(self) {
        let huge = HUGE_PAGES.get(|| is_switched_on("AETHER_HUGE_PAGES").into()) != 0;
        self.advise(0..self.bytes, if huge { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE });
    }

    /// Whether huge pages at the ends of this many rows could waste much more than the `used` bytes.
    pub(super) fn is_sparse(self, used: usize, rows: usize) -> bool {
        used < (self.bytes / 3).min(rows.saturating_mul(huge_page_size()))
    }

    /// The first byte of a row would make a whole huge page resident. So each row gets small pages for at least half
    /// that size, and huge ones only once its data has come that far. Nobody has to tell us when: C++ appends inline.
    pub(super) fn expect_sparse(self, rows: usize, row_starts: impl Iterator<Item = usize>) -> Sparse {
        let add = |advised: usize| advised.checked_add(rows).filter(|&all| all <= MOST_ADVISED_ROWS);
        if ADVISED_ROWS.fetch_update(Relaxed, Relaxed, add).is_err() {
            self.advise(0..self.bytes, libc::MADV_NOHUGEPAGE);
            return Sparse { advised_rows: 0 };
        }
        let huge = huge_page_size();
        for start in row_starts {
            self.advise(start / huge * huge..(start + huge / 2).next_multiple_of(huge), libc::MADV_NOHUGEPAGE);
        }
        Sparse { advised_rows: rows }
    }

    /// Makes all bytes zero, and none resident. False if the system refuses, as for locked memory.
    ///
    /// # Safety
    /// Nothing uses the contents.
    pub(super) unsafe fn discard(self) -> bool {
        // SAFETY: the mapping is private, and the caller vouches for its contents.
        unsafe { libc::madvise(self.base.cast(), self.bytes, libc::MADV_DONTNEED) == 0 }
    }

    /// # Safety
    /// The block is not used again.
    pub(super) unsafe fn unmap(self) {
        // SAFETY: the caller vouches for the block.
        unsafe { libc::munmap(self.base.cast(), self.bytes) };
    }
}
