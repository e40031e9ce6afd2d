//! Records in pinned memory, where a queued kernel notes a bad index for the next wait to report.
//!
//! Each stream has one. A graph may be launched on any stream, so all graphs share another, which every wait reads.

use std::collections::BTreeMap;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::driver::{call, driver};
use super::event::Event;
use super::memory::allocate_pinned;
use super::stream::Stream;
use crate::bound::{Fault, report};
use crate::error::Result;
use crate::fork::lock;

const RECORDS_PER_PAGE: usize = 256;

/// The address of a [`Fault`]. It is never freed, since a kernel may outlive its stream.
#[derive(Clone, Copy)]
struct FaultRecord(usize);

impl FaultRecord {
    /// Reads it and clears it.
    fn take(self) -> Fault {
        // SAFETY: it stays allocated, and a kernel writes both words in one store.
        let [bits, tag] = unsafe { &*with_exposed_provenance_mut::<[AtomicU64; 2]>(self.0) };
        let tag = if tag.load(SeqCst) == 0 { 0 } else { tag.swap(0, SeqCst) };
        [bits.load(SeqCst), tag]
    }
}

/// A handle, and the thread if it stands for a different stream in each. Both are reused.
type StreamKey = (usize, libc::pthread_t);

struct FaultRecords {
    /// With the serial number of the stream that had the name last.
    of_streams: BTreeMap<StreamKey, (FaultRecord, u64)>,
    /// That of the stream on which an event was recorded, by the event's handle.
    of_events: BTreeMap<usize, FaultRecord>,
    of_graphs: Option<FaultRecord>,
    spare: Vec<FaultRecord>,
}

static RECORDS: Mutex<FaultRecords> = Mutex::new(FaultRecords {
    of_streams: BTreeMap::new(),
    of_events: BTreeMap::new(),
    of_graphs: None,
    spare: Vec::new(),
});

impl FaultRecords {
    fn stock_up(&mut self) -> Result {
        if self.spare.is_empty() {
            let page = allocate_pinned(RECORDS_PER_PAGE * size_of::<Fault>())?.cast::<Fault>();
            // SAFETY: the page is new, and has this many records.
            unsafe { page.write_bytes(0, RECORDS_PER_PAGE) };
            self.spare
                .extend((0..RECORDS_PER_PAGE).map(|index| FaultRecord(page.wrapping_add(index).expose_provenance())));
        }
        Ok(())
    }

    fn fresh(&mut self) -> Result<FaultRecord> {
        self.stock_up()?;
        Ok(self.spare.pop().expect("it has been stocked"))
    }

    /// The record of a stream that is not being captured, without what an earlier stream of that name has left.
    fn find(&mut self, stream: Stream<'_>) -> Result<Option<FaultRecord>> {
        let Some((record, owner)) = self.of_streams.get_mut(&stream.name()) else { return Ok(None) };
        let serial = stream.serial()?;
        if std::mem::replace(owner, serial) != serial {
            record.take();
        }
        Ok(Some(*record))
    }

    fn report(&self, own: Option<FaultRecord>) -> Result {
        let mut faults = own.into_iter().chain(self.of_graphs).map(FaultRecord::take);
        faults.try_for_each(report).map_err(|error| error.during("a queued call"))
    }
}

/// Allocates now what a later stream's record needs.
pub(super) fn prepare() -> Result {
    lock(&RECORDS).stock_up()
}

impl Stream<'_> {
    fn name(self) -> StreamKey {
        let handle = if self.is_default() { 0 } else { self.as_raw().addr() };
        // SAFETY: no arguments.
        (handle, if self == Self::PER_THREAD { unsafe { libc::pthread_self() } } else { 0 })
    }

    /// Tells this stream from the earlier ones that had its name.
    fn serial(self) -> Result<u64> {
        let mut serial = 0;
        if self == Self::PER_THREAD {
            // SAFETY: no arguments.
            serial = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
        } else if !self.is_default() && driver()?.knows_streams_and_graphs {
            // SAFETY: the stream is live, and the output is a live local.
            unsafe { call!(cuStreamGetId(self.handle(), &mut serial)) }?;
        }
        Ok(serial)
    }

    /// Where a kernel that is queued on this stream, or `captured` from it, notes a fault.
    pub(crate) fn fault_record(self, captured: bool) -> Result<*mut u8> {
        driver()?;
        let mut records = lock(&RECORDS);
        let known = if captured { records.of_graphs } else { records.find(self)? };
        let record = match known {
            Some(record) => record,
            None if captured => {
                let record = records.fresh()?;
                *records.of_graphs.insert(record)
            }
            None => {
                let serial = self.serial()?;
                let record = records.fresh()?;
                records.of_streams.insert(self.name(), (record, serial));
                record
            }
        };
        Ok(with_exposed_provenance_mut(record.0))
    }

    /// Whether work on this stream may note a fault.
    pub(super) fn may_fault(self) -> bool {
        let records = lock(&RECORDS);
        records.of_graphs.is_some() || records.of_streams.contains_key(&self.name())
    }

    /// Fails, once, if the work that this stream has run noted a fault.
    pub(super) fn report_fault(self) -> Result {
        let mut records = lock(&RECORDS);
        let own = records.find(self)?;
        records.report(own)
    }

    /// Lets a wait for `event` report this stream's faults.
    pub(super) fn share_faults_with(self, event: &Event) -> Result {
        if self.may_fault() && !self.try_is_capturing()? {
            let mut records = lock(&RECORDS);
            if let Some(record) = records.find(self)? {
                records.of_events.insert(event.as_raw().addr(), record);
            }
        }
        Ok(())
    }
}

impl Event {
    pub(super) fn report_fault(&self) -> Result {
        let records = lock(&RECORDS);
        records.report(records.of_events.get(&self.as_raw().addr()).copied())
    }

    pub(super) fn forget_faults(&self) {
        // In the child of a fork, the lock may be held for ever.
        if driver().is_ok() {
            lock(&RECORDS).of_events.remove(&self.as_raw().addr());
        }
    }
}
