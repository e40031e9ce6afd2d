//! Adds the narrow floats of a halo's ghosts to their owners in `f64`, as an adding put does, but with memory that the
//! plan keeps.

use super::parcels::Slot;
use super::routes::{DeviceList, HostList};
use crate::batch::Batch;
use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::DType;
use crate::engine::{Indices, Movement, Site, Tally, is_narrow_float};
use crate::error::{Result, checked_size};
use crate::memory::Chunk;
use crate::storage::Item;
use crate::view::RawView;

pub(super) struct Totals {
    /// For each exported entry, the first that is of the same sample.
    leaders: DeviceList,
    /// For each component of each entry: an `f64`, and then two rooms of an `f32` each.
    memory: Chunk,
}

impl Totals {
    /// None if no narrow float can get more than one term, which a plain addition rounds once too.
    pub(super) fn new(batch: &Batch, exported: &HostList<u32>, order: Order<'_>) -> Result<Option<Self>> {
        let narrow = batch.columns.iter().map(|column| column.item).filter(|item| is_narrow_float(item.dtype));
        let Some(components) = narrow.map(|item| item.components()).max().filter(|_| exported.len() > 1) else {
            return Ok(None);
        };
        let leaders = HostList::<u32>::zeroed(exported.len())?;
        // SAFETY: both lists are borrowed, and the new one is ours alone.
        Site::run(&[Device::CPU], Order::HOST_ONLY, |site| unsafe {
            let found = site.leaders(&site.indices(&exported.view()?, batch.len(), &[])?)?;
            site.copy(&leaders.view()?, &found.view)
        })?;
        if leaders.iter().copied().eq(0..leaders.len() as u32) {
            return Ok(None);
        }
        let bytes = checked_size(&[exported.len(), components, 2 * size_of::<f64>()])?;
        let memory = Chunk::for_call(batch.device(), bytes, order)?;
        Ok(Some(Self { leaders: leaders.place_for(batch.device(), order)?, memory }))
    }

    /// Adds one parcel's share of a column. The shares come in order, and the last writes the owners.
    ///
    /// # Safety
    /// As for the functions of a [`Site`]. `exported` has all the entries, and has been checked.
    pub(super) unsafe fn add(
        &self,
        site: &Site<'_>,
        owners: &RawView,
        item: Item,
        exported: &Indices<'_>,
        slot: &Slot,
    ) -> Result {
        let (count, mode) = (exported.len(), owners.rank() - 1);
        let room = |eighths: usize, dtype| {
            let data = self.memory.data().wrapping_add(self.memory.size() / 8 * eighths);
            Item { dtype, ..item }.view(data, self.memory.device(), count, count)
        };
        let tally = Tally { mode, indices: exported, totals: room(0, DType::F64)?, cells: room(4, item.dtype)? };
        let terms = room(6, DType::F32)?.narrow(mode, slot.samples.clone())?;
        // SAFETY: the caller vouches for the memory; the rooms lie apart, and every leader is an entry.
        unsafe {
            let leaders = |entries| Ok(site.indices(&self.leaders.view(entries)?, count, &[])?.trusted());
            if slot.samples.start == 0 {
                tally.begin(site, owners)?;
            }
            site.copy(&terms, &slot.view)?;
            site.move_by_index(Movement::PutAdd, &tally.totals, &terms, mode, &leaders(slot.samples.clone())?)?;
            if slot.samples.end == count {
                tally.end(site, owners, &leaders(0..count)?, &room(6, item.dtype)?)?;
            }
        }
        Ok(())
    }
}
