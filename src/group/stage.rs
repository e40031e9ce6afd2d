//! The buffer that a call packs its windows in.

use std::cell::RefCell;
use std::rc::Rc;

use crate::cuda::Order;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::Result;
use crate::memory::Chunk;
use crate::view::RawView;

/// Clones share the buffer, so that the columns of a batch, which go one after another, need only one.
#[derive(Clone, Default)]
pub(super) struct Stage(Rc<RefCell<Option<Chunk>>>);

impl Stage {
    /// For before its first use. All who share it ask for the same device.
    pub(super) fn reserve(&self, device: Device, bytes: usize, order: Order<'_>) -> Result {
        let mut chunk = self.0.borrow_mut();
        if chunk.as_ref().is_none_or(|chunk| chunk.size() < bytes) {
            *chunk = None;
            *chunk = Some(Chunk::for_call(device, bytes, order)?);
        }
        Ok(())
    }

    /// Its start, as elements with no gaps.
    pub(super) fn view(&self, dtype: DType, shape: &[i64]) -> Result<RawView> {
        let chunk = self.0.borrow();
        let chunk = chunk.as_ref().expect("the stage has been reserved");
        RawView::unchecked(chunk.data().cast(), dtype, chunk.device(), shape, None)
    }
}
