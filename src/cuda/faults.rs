//! For each stream, a record in pinned memory where a queued kernel can leave two words for the host.

use std::collections::BTreeMap;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Mutex;

use super::driver::driver;
use super::memory::allocate_pinned;
use super::stream::Stream;
use crate::error::Result;
use crate::fork::lock;

type Record = [u64; 2];

const RECORDS_PER_PAGE: usize = 256;

/// Records are never freed, since a graph may hold the address of one.
struct Records {
    /// Addresses, by stream and thread.
    used: BTreeMap<(usize, libc::pthread_t), usize>,
    spare: Vec<usize>,
}

static RECORDS: Mutex<Records> = Mutex::new(Records { used: BTreeMap::new(), spare: Vec::new() });

impl Records {
    fn stock_up(&mut self) -> Result {
        if self.spare.is_empty() {
            let page = allocate_pinned(RECORDS_PER_PAGE * size_of::<Record>())?.cast::<Record>();
            // SAFETY: the page is new, and has this many records.
            unsafe { page.write_bytes(0, RECORDS_PER_PAGE) };
            self.spare.extend((0..RECORDS_PER_PAGE).map(|index| page.wrapping_add(index).expose_provenance()));
        }
        Ok(())
    }
}

/// Allocates now what a later stream's record needs.
pub(super) fn prepare() -> Result {
    lock(&RECORDS).stock_up()
}

impl Stream<'_> {
    /// The legacy stream has two handles, and one handle stands for a different stream in each thread.
    fn identity(self) -> (usize, libc::pthread_t) {
        let handle = if self.is_default() { 0 } else { self.as_raw().addr() };
        // SAFETY: no arguments.
        (handle, if self == Self::PER_THREAD { unsafe { libc::pthread_self() } } else { 0 })
    }

    pub(crate) fn fault_record(self) -> Result<*mut u8> {
        driver()?;
        let mut records = lock(&RECORDS);
        if !records.used.contains_key(&self.identity()) {
            records.stock_up()?;
            let record = records.spare.pop().unwrap_or_default();
            records.used.insert(self.identity(), record);
        }
        Ok(with_exposed_provenance_mut(records.used[&self.identity()]))
    }

    /// Reads the record and clears it. The stream is idle.
    pub(crate) fn take_fault(self) -> Record {
        let records = lock(&RECORDS);
        let record = records.used.get(&self.identity()).map(|&address| with_exposed_provenance_mut::<Record>(address));
        // SAFETY: a record stays allocated, and no kernel is writing this one.
        record.map_or([0; 2], |record| unsafe { record.replace([0; 2]) })
    }
}
