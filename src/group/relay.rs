//! Sends, receives and broadcasts views of any layout, dtype and place.
//!
//! A view travels in windows of samples, as one message for each component of a window. A process whose components are
//! runs that the communicator reaches gives it those, and does not wait. Any other passes each window through a staging
//! buffer. The messages are the same either way, so each process chooses alone.
//!
//! A window with many short components would be a flood of small messages. All processes stage such a one, and send it
//! whole.

use super::Group;
use super::messages::{Messages, Payload};
use super::stage::Stage;
use super::tags::DATA_TAG;
use crate::cuda::Order;
use crate::device::{Device, DeviceKind};
use crate::dtype::DType;
use crate::engine;
use crate::error::{Result, checked_size};
use crate::view::{RawView, SelfOverlap};

/// The most bytes in a window, unless one sample has more.
const WINDOW_BYTES: usize = 32 << 20;
/// With more components than this, each shorter than that, packing a window costs less than a message for each.
const MANY_COMPONENTS: usize = 32;
const SHORT_COMPONENT_BYTES: usize = 64 << 10;

/// For views whose last mode is the samples, and whose other modes and wire dtype are the same on all processes.
///
/// Its steps return nothing: after a failed copy it goes on with the messages, and [`Self::finish`] has the error. Each
/// has one safety condition: its views are parts of those that the relay was made for, and stay valid and otherwise
/// unused until then.
pub(super) struct Relay<'a> {
    // This comes first, so that it is waited for before the stage is freed.
    messages: Messages,
    group: &'a Group,
    wire: DType,
    /// The samples in a window.
    window: usize,
    has_many_components: bool,
    stage: Stage,
    order: Order<'a>,
    outcome: Result,
}

pub(super) fn samples_of(view: &RawView) -> usize {
    view.shape().last().map_or(0, |&samples| samples as usize)
}

/// Whether a copy between the two needs pinned memory.
fn crosses_the_bus(a: &RawView, b: &RawView) -> bool {
    let kinds = [a.device.kind, b.device.kind];
    kinds.contains(&DeviceKind::CPU) && kinds.contains(&DeviceKind::CUDA)
}

impl<'a> Relay<'a> {
    /// Checks that the views can be cast to and from the wire's dtype, and allocates all that will be needed.
    pub(super) fn new(
        group: &'a Group,
        wire: DType,
        views: &[RawView],
        stage: Stage,
        order: Order<'a>,
    ) -> Result<Self> {
        let item_shape = &views[0].shape()[..views[0].rank() - 1];
        let components = item_shape.iter().try_fold(1, |count, &extent| checked_size(&[count, extent as usize]))?;
        let sample_bytes = checked_size(&[components, wire.size()])?;
        let window = (WINDOW_BYTES.min(group.0.largest_message) / sample_bytes.max(1)).max(1);
        let messages = Messages::new(group, DATA_TAG);
        let has_many_components = components > MANY_COMPONENTS;
        let relay = Self { messages, group, wire, window, has_many_components, stage, order, outcome: Ok(()) };

        views.iter().try_for_each(|view| engine::check_place(view, wire))?;
        let is_staged = |view: &RawView| !relay.can_pass(view) || crosses_the_bus(view, &views[0]);
        if has_many_components || views.iter().any(is_staged) {
            let all_pageable = views.iter().all(|view| view.device.kind == DeviceKind::CPU);
            let samples = views.iter().map(samples_of).max().unwrap_or(0).min(window);
            let device = if all_pageable { Device::CPU } else { Device::PINNED };
            relay.stage.reserve(device, samples * sample_bytes, order)?;
        }
        Ok(relay)
    }

    /// Whether the communicator can be given the components of the view.
    fn can_pass(&self, view: &RawView) -> bool {
        let has_runs = samples_of(view) <= 1 || view.strides().last() == Some(&1);
        let is_plain = view.validate().is_ok_and(|footprint| view.self_overlap(footprint) == SelfOverlap::Never);
        view.is_empty()
            || (view.dtype == self.wire
                && has_runs
                && is_plain
                && self.group.reaches_block(view.device, view.data.cast()))
    }

    fn goes_whole(&self, window: &RawView) -> bool {
        self.has_many_components && samples_of(window) * self.wire.size() < SHORT_COMPONENT_BYTES
    }

    /// The messages of a window whose components are runs, and that has no gaps if it goes whole.
    fn regions<'w>(&self, window: &'w RawView) -> impl Iterator<Item = Payload> + use<'w> {
        let run_bytes = samples_of(window) * self.wire.size();
        let (count, bytes) = if self.goes_whole(window) { (1, window.packed_bytes()) } else { (usize::MAX, run_bytes) };
        window.rows().take(count).map(move |data| Payload { data, bytes, device: window.device })
    }

    /// Calls `step` for each window of the view.
    fn each_window(&mut self, view: &RawView, mut step: impl FnMut(&mut Self, &RawView) -> Result) {
        let samples = if view.is_empty() { 0 } else { samples_of(view) };
        for first in (0..samples).step_by(self.window) {
            let window = view.narrow(view.rank() - 1, first..samples.min(first + self.window));
            let outcome = window.and_then(|window| step(self, &window));
            self.note(outcome);
        }
    }

    fn note(&mut self, outcome: Result) {
        if self.outcome.is_ok() {
            self.outcome = outcome;
        }
    }

    unsafe fn copy_unless_failed(&mut self, dst: &RawView, src: &RawView) {
        if self.outcome.is_ok() {
            // SAFETY: the caller vouches for the memory; the stage is this relay's own.
            self.outcome = unsafe { dst.copy_from(src, self.order) };
        }
    }

    pub(super) unsafe fn send(&mut self, to: usize, view: &RawView) {
        let can_pass = self.can_pass(view);
        // SAFETY: the caller vouches for the memory; the stage is waited for before it is used again.
        self.each_window(view, |relay, window| unsafe {
            if can_pass && !relay.goes_whole(window) {
                return relay.regions(window).try_for_each(|run| relay.messages.send(to, run, run.bytes));
            }
            let staged = relay.stage.view(relay.wire, window.shape())?;
            relay.copy_unless_failed(&staged, window);
            let started = relay.regions(&staged).try_for_each(|run| relay.messages.send(to, run, run.bytes));
            started.and(relay.messages.wait())
        });
    }

    pub(super) unsafe fn receive(&mut self, from: usize, view: &RawView) {
        let can_pass = self.can_pass(view);
        // SAFETY: as in `send`.
        self.each_window(view, |relay, window| unsafe {
            if can_pass && !relay.goes_whole(window) {
                return relay.regions(window).try_for_each(|run| relay.messages.receive(from, run, run.bytes));
            }
            let staged = relay.stage.view(relay.wire, window.shape())?;
            let started = relay.regions(&staged).try_for_each(|run| relay.messages.receive(from, run, run.bytes));
            started.and(relay.messages.wait())?;
            relay.copy_unless_failed(window, &staged);
            Ok(())
        });
    }

    /// The root's view is copied to the others'. Some of MPI's algorithms also write the root's bytes back to it, so a
    /// view that is read-only goes through the stage, which the relay must then have.
    pub(super) unsafe fn broadcast(&mut self, root: usize, view: &RawView) {
        let can_pass = self.can_pass(view) && !view.is_read_only();
        let is_root = root == self.group.rank();
        // SAFETY: the caller keeps the view until the messages are done.
        self.each_window(view, |relay, window| unsafe {
            let directly = can_pass && !relay.goes_whole(window);
            let carrier = if directly { *window } else { relay.stage.view(relay.wire, window.shape())? };
            if !directly && is_root {
                relay.copy_unless_failed(&carrier, window);
            }
            relay.regions(&carrier).try_for_each(|run| relay.group.broadcast_region(root, run))?;
            if !directly && !is_root {
                relay.copy_unless_failed(window, &carrier);
            }
            Ok(())
        });
    }

    /// A copy within this process, which needs no more pinned memory than the stage.
    pub(super) unsafe fn copy(&mut self, dst: &RawView, src: &RawView) {
        if !crosses_the_bus(dst, src) {
            // SAFETY: the caller vouches for both views.
            return unsafe { self.copy_unless_failed(dst, src) };
        }
        let mut done = 0;
        self.each_window(src, |relay, window| {
            let staged = relay.stage.view(relay.wire, window.shape())?;
            let target = dst.narrow(dst.rank() - 1, done..done + samples_of(window))?;
            done += samples_of(window);
            // SAFETY: each window lies within the caller's views, and fits the stage.
            unsafe {
                relay.copy_unless_failed(&staged, window);
                relay.copy_unless_failed(&target, &staged);
            }
            Ok(())
        });
    }

    /// Waits for the messages so far.
    pub(super) fn wait(&mut self) {
        let outcome = self.messages.wait();
        self.note(outcome);
    }

    pub(super) fn finish(mut self) -> Result {
        self.wait();
        self.outcome
    }
}
