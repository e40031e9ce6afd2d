//! What a consumer needs of a buffer.

use std::fmt::Display;

use super::buffer::{Access, Buffer};
use crate::device::DeviceKind;
use crate::dtype::DType;
use crate::error::{Result, Tuple, ensure};
use crate::view::RawView;

/// What a consumer needs of a buffer. Whatever is left at its default is not checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Requirements<'a> {
    /// The element type.
    pub dtype: Option<DType>,
    /// The number of elements.
    pub count: Option<i64>,
    /// The extents.
    pub shape: Option<&'a [i64]>,
    /// Row-major with no gaps.
    pub contiguous: bool,
    /// A number of bytes that the address is a multiple of.
    pub alignment: usize,
    /// The kind of device.
    pub device_kind: Option<DeviceKind>,
    /// The device's id.
    pub device_id: Option<i32>,
    /// Read-write, or assumed to be.
    pub writable: bool,
}

fn differs<T: PartialEq + Display>(name: &str, wanted: Option<T>, unit: &str, got: T) -> Option<String> {
    wanted.filter(|wanted| *wanted != got).map(|wanted| format!("{name}: required {wanted}{unit}, got {got}"))
}

impl Requirements<'_> {
    /// The view need not be valid.
    fn refusals(&self, view: &RawView, access: Access, writable: bool) -> Vec<String> {
        let (shape, strides) = (Tuple(view.shape()), Tuple(view.strides()));
        let count = view.shape().iter().fold(1i64, |count, &extent| count.saturating_mul(extent));
        let (address, alignment) = (view.data.addr(), self.alignment);
        let refusals = [
            differs("dtype", self.dtype, "", view.dtype),
            differs("count", self.count, " elements", count),
            self.shape
                .filter(|&wanted| wanted != view.shape())
                .map(|wanted| format!("shape: required {}, got {shape}", Tuple(wanted))),
            (self.contiguous && view.first_gap().is_some()).then(|| {
                format!("stride: required C-contiguous with unit stride, got strides {strides} for shape {shape}")
            }),
            address.checked_rem(alignment).filter(|&past| past > 0).map(|past| {
                format!(
                    "alignment: required {alignment}-byte aligned, got address {address} ({past} bytes past a boundary)"
                )
            }),
            differs("device", self.device_kind, "", view.device.kind),
            differs("device id", self.device_id, "", view.device.id),
            (self.writable && !writable).then(|| match access {
                Access::Unknown => {
                    "access: required read-write, got unknown (assert writability explicitly to accept it)".into()
                }
                _ => "access: required read-write, got read-only".into(),
            }),
        ];
        refusals.into_iter().flatten().collect()
    }

    pub(crate) fn check(&self, view: &RawView, access: Access, writable: bool) -> Result {
        let refusals = self.refusals(view, access, writable);
        ensure!(refusals.is_empty(), InvalidArgument, "{}", refusals.join("; "));
        Ok(())
    }
}

impl Buffer {
    /// One line for each requirement that the buffer does not meet.
    pub fn refusals(&self, wanted: &Requirements<'_>) -> Vec<String> {
        wanted.refusals(self.raw(), self.access(), self.is_writable())
    }

    /// Fails, with all the refusals joined by `"; "`, unless the buffer meets every requirement.
    pub fn require(&self, wanted: &Requirements<'_>) -> Result {
        let checked = wanted.check(self.raw(), self.access(), self.is_writable());
        checked.map_err(|error| error.on("Buffer::require", self.raw().device))
    }
}
