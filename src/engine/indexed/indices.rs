//! Lists of indices or keys, their checks, and the moves by them.
//!
//! For a value that is out of range the host, and a GPU in a blocking call, return an error. A queued call has returned
//! by then, so its kernel notes the value in its stream's record, where the next wait for the stream finds it.

use super::job::{Indexed, Indices, Movement, Trust};
use super::{cpu, gpu};
use crate::bound::{Bound, Fault, Role, report};
use crate::dtype::DType;
use crate::engine::site::{Form, Site};
use crate::error::{Result, Tuple, ensure};
use crate::view::RawView;

/// Checks that a view is a list of integers, and returns its length.
pub(crate) fn check_index_list(view: &RawView, name: &str) -> Result<usize> {
    let count = check_list(view, name)?;
    let is_integer = view.dtype.numeric().is_some_and(|kind| kind.is_integer());
    ensure!(is_integer, Unsupported, "unsupported dtype: `{name}` must be integers, not {}", view.dtype);
    Ok(count)
}

pub(crate) fn check_list(view: &RawView, name: &str) -> Result<usize> {
    let count = view.validate()?.count;
    ensure!(
        view.rank == 1,
        InvalidArgument,
        "rank mismatch: `{name}` must be a list, not of shape {}",
        Tuple(view.shape())
    );
    Ok(count)
}

/// The narrowest dtype for positions up to `count`.
pub(crate) fn position_dtype(count: usize) -> DType {
    if u32::try_from(count).is_ok() { DType::U32 } else { DType::U64 }
}

impl<'a> Site<'a> {
    /// Prepares a list of integers as indices below `extent`. They stay as they are while `outputs` are written.
    pub(crate) unsafe fn indices(&self, list: &RawView, extent: usize, outputs: &[&RawView]) -> Result<Indices<'a>> {
        let dtype = if list.dtype.size() < 4 { DType::I32 } else { list.dtype };
        let bound = Bound { extent, wide: dtype.size() == 8, signed: dtype.code == DType::I32.code, role: Role::Index };
        // SAFETY: the caller vouches for the list.
        let list = unsafe { self.input(list, dtype, Form::Dense, outputs) }?;
        Ok(Indices { list, bound, trust: Trust::Unchecked })
    }

    /// The indices of a mask's entries that are not zero, in scratch memory. The call blocks.
    pub(crate) unsafe fn true_entries(&self, mask: &RawView) -> Result<Indices<'a>> {
        let entries = mask.shape[0] as usize;
        let mut list = self.list(position_dtype(entries), entries)?;
        // SAFETY: the caller vouches for the mask. The list is new, and then holds positions in that.
        unsafe {
            list.view = list.view.narrow(0, 0..self.nonzero(&list.view, mask)?)?;
            let indices = self.indices(&list.view, entries, &[])?.trusted();
            Ok(Indices { list, ..indices })
        }
    }

    /// Afterwards, work with these indices writes nothing if one of them is bad for its role.
    pub(crate) unsafe fn check(&self, indices: &mut Indices<'a>) -> Result {
        if indices.len() == 0 || !matches!(indices.trust, Trust::Unchecked) {
            return Ok(());
        }
        // SAFETY: the caller vouches for the memory; the gate has room for a fault.
        unsafe {
            let Some(queue) = self.queue else {
                return cpu::check_indices(indices).map(|()| indices.trust = Trust::Checked);
            };
            let gate = self.scratch(size_of::<Fault>())?;
            queue.set_bytes(gate.data(), 0, size_of::<Fault>())?;
            gpu::check_indices(queue, indices, gate.data(), self.fault_record()?)?;
            if self.is_queued() {
                indices.trust = Trust::Gated(gate);
                return Ok(());
            }
            let mut fault = Fault::default();
            self.download(&mut fault, gate.data())?;
            report(fault).map(|()| indices.trust = Trust::Checked)
        }
    }

    /// For views that the site can use, with an output that is apart from all else. They have one dtype, unless `f32`
    /// terms are added to `f64`. It allocates nothing.
    pub(crate) unsafe fn move_by_index(
        &self,
        movement: Movement,
        dst: &RawView,
        src: &RawView,
        mode: usize,
        indices: &Indices<'_>,
    ) -> Result {
        let Some(job) = Indexed::new(movement, dst, src, mode, indices)? else { return Ok(()) };
        // SAFETY: the caller vouches for the memory; both kernels skip an index that is out of range.
        unsafe {
            match (self.queue, &indices.trust) {
                (None, _) => cpu::move_by_index(&job),
                (Some(queue), Trust::Unchecked) => gpu::move_by_index(queue, &job, self.fault_record()?),
                (Some(queue), _) => gpu::move_by_index(queue, &job, std::ptr::null_mut()),
            }
        }
    }

    /// Where a kernel notes a bad value; null if the call has other means.
    pub(super) fn fault_record(&self) -> Result<*mut u8> {
        match self.queue {
            Some(queue) if self.is_queued() => self.caller.stream.fault_record(queue.is_capturing()?),
            _ => Ok(std::ptr::null_mut()),
        }
    }
}
