//! The (sample, destination) pairs that a halo is planned from.

use std::ops::Range;

use super::messages::{Messages, Payload};
use super::routes::{HostList, Integers, Share, Sorter, check_countable, placed};
use super::tags::DATA_TAG;
use super::{Group, settle};
use crate::batch::Batch;
use crate::cuda::Order;
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::view::RawView;

/// The pairs, sorted by destination.
pub(crate) struct Pairs {
    pub shares: Vec<Share>,
    pub samples: HostList<u32>,
    pub labels: HostList<i64>,
}

/// The three lists that describe the pairs.
#[derive(Clone, Copy)]
pub(crate) struct PairLists<'a> {
    pub samples: &'a RawView,
    pub destinations: &'a RawView,
    pub labels: Option<&'a RawView>,
}

impl Pairs {
    /// # Safety
    /// The lists are valid memory, which nothing writes during the call.
    pub(super) unsafe fn sort(group: &Group, batch: &Batch, lists: PairLists<'_>, order: Order<'_>) -> Result<Self> {
        check_countable(batch.len(), "samples")?;
        let read = |list, name| {
            RawView::validate(list)?;
            // SAFETY: the caller vouches for the list, which is waited for first.
            unsafe { Integers::read(list, name, settle(&[batch.device(), list.device], order)?) }
        };
        let samples = read(lists.samples, "samples")?;
        let destinations = read(lists.destinations, "destinations")?;
        let labels = lists.labels.map(|labels| read(labels, "labels")).transpose()?;
        let count = samples.len();
        let same_length = destinations.len() == count && labels.as_ref().is_none_or(|labels| labels.len() == count);
        ensure!(
            same_length,
            InvalidArgument,
            "shape mismatch: every list needs an entry for each of the {count} pairs"
        );

        let sorter = Sorter::new((0..count).map(|pair| group.destination(destinations.get(pair), "pair", pair)))?;
        let mut sorted_samples = HostList::zeroed(count)?;
        let mut sorted_labels = HostList::zeroed(count)?;
        let mut position_for = sorter.positions();
        for pair in 0..count {
            let sample = samples.get(pair);
            ensure!(
                (0..batch.len() as i64).contains(&sample),
                InvalidArgument,
                "sample {sample} of pair {pair} is out of range for {} samples",
                batch.len()
            );
            let position = position_for(destinations.get(pair) as usize);
            sorted_samples[position] = sample as u32;
            sorted_labels[position] = labels.as_ref().map_or(pair as i64, |labels| labels.get(pair));
        }
        drop(position_for);
        Ok(Self { shares: sorter.into_shares(), samples: sorted_samples, labels: sorted_labels })
    }

    /// Sends the labels of the pairs, and receives those of the ghosts.
    pub(super) fn trade_labels(&mut self, group: &Group, senders: &[Share], received: &mut [i64]) -> Result {
        let region = |labels: &mut [i64], range: Range<usize>| {
            let bytes = range.len() * size_of::<i64>();
            Payload { data: labels.as_mut_ptr().wrapping_add(range.start).cast(), bytes, device: Device::CPU }
        };
        let incoming: Vec<_> = placed(senders).map(|(peer, range)| (peer, region(received, range))).collect();
        let outgoing: Vec<_> =
            placed(&self.shares).map(|(peer, range)| (peer, region(&mut self.labels, range))).collect();
        let mut messages = Messages::new(group, DATA_TAG);
        // SAFETY: both lists are borrowed for longer than the messages live.
        unsafe {
            incoming.into_iter().try_for_each(|(peer, region)| messages.receive(peer, region, region.bytes))?;
            outgoing.into_iter().try_for_each(|(peer, region)| messages.send(peer, region, region.bytes))?;
        }
        messages.wait()
    }
}
