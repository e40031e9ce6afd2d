//! Gives a graph that is being captured something to keep.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::driver::{call, driver};
use super::queue::Queue;
use super::sys::{CUuserObject_flags, CUuserObjectRetain_flags};
use crate::error::{Result, ensure};

impl Queue<'_> {
    /// Keeps `value` until the graph that this queue is captured into, its copies and their launches are gone. It is
    /// then dropped on a thread of the driver's, where it must not call CUDA.
    pub(crate) fn give_to_graph<T: Send + 'static>(self, value: T) -> Result {
        unsafe extern "C" fn destroy<T>(value: *mut c_void) {
            // SAFETY: it is the box that was made below, and this is called once.
            drop(unsafe { Box::from_raw(value.cast::<T>()) });
        }
        if !driver()?.knows_streams_and_graphs {
            // Nothing would tell us of the graph's end.
            std::mem::forget(value);
            return Ok(());
        }
        let create_flags = CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as u32;
        let retain_flags = CUuserObjectRetain_flags::CU_GRAPH_USER_OBJECT_MOVE as u32;
        // SAFETY: the stream is live, and the outputs are live locals. The box belongs to the object once that exists,
        // and our one reference to the object goes to the graph or is released.
        self.gpu.enter_relaxed(|| unsafe {
            let (mut status, mut graph, mut object) = (0u32, null_mut(), null_mut());
            let status = (&raw mut status).cast();
            call!(cuStreamGetCaptureInfo_v2(
                self.stream.handle(),
                status,
                null_mut(),
                &mut graph,
                null_mut(),
                null_mut()
            ))?;
            ensure!(!graph.is_null(), Cuda, "the stream has no valid capture");
            let boxed = Box::into_raw(Box::new(value)).cast();
            call!(cuUserObjectCreate(&mut object, boxed, Some(destroy::<T>), 1, create_flags))
                .inspect_err(|_| destroy::<T>(boxed))?;
            call!(cuGraphRetainUserObject(graph, object, 1, retain_flags))
                .inspect_err(|_| _ = call!(cuUserObjectRelease(object, 1)))
        })
    }
}
