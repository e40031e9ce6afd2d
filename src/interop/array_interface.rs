//! The fields of `__array_interface__` and `__cuda_array_interface__`.

use std::ffi::c_void;

use super::buffer::{Access, Buffer, Callback, Keeper, Name};
use super::limits::{AnyView, Limits};
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Result, ensure, error};
use crate::view::{MAX_RANK, RawView};

/// What a binding reads from `__array_interface__` or `__cuda_array_interface__`.
#[derive(Clone, Copy, Debug)]
pub struct ArrayInterface<'a> {
    /// The first element.
    pub data: *mut c_void,
    /// Whether the elements must not be written.
    pub read_only: bool,
    /// The extent of each mode.
    pub shape: &'a [i64],
    /// The step of each mode in bytes; empty for row-major with no gaps.
    pub strides: &'a [i64],
    /// The element type, such as `"<f8"`.
    pub typestr: &'a str,
    /// Where the elements live.
    pub device: Device,
}

fn parse_typestr<L: Limits>(typestr: &str) -> Result<DType> {
    let malformed = || error!(InvalidArgument, "malformed typestr {typestr:?}");
    let [order, kind, digits @ ..] = typestr.as_bytes() else { return Err(malformed()) };
    ensure!(!digits.is_empty(), InvalidArgument, "{}", malformed());
    let native = matches!(order, b'<' | b'|' | b'=') || (*order == b'>' && digits == b"1");
    ensure!(native, Unsupported, "typestr {typestr:?} is not little-endian{}", L::RECORD_HINT);
    ensure!(digits[0].is_ascii_digit(), InvalidArgument, "{}", malformed());
    let code = match kind {
        b'i' => DType::I8.code,
        b'u' => DType::U8.code,
        b'f' => DType::F32.code,
        b'b' => DType::BOOL.code,
        b'c' if L::HOLDS_COMPLEX => DType::COMPLEX64.code,
        b'V' => return Err(error!(Unsupported, "typestr {typestr:?} has an unsupported kind{}", L::RECORD_HINT)),
        _ => return Err(error!(Unsupported, "typestr {typestr:?} has an unsupported kind")),
    };
    let size = typestr.get(2..).and_then(|size| size.parse::<u32>().ok()).ok_or_else(malformed)?;
    ensure!((1..=16).contains(&size), Unsupported, "unsupported dtype: typestr {typestr:?} has {size}-byte items");
    Ok(DType { code, bits: size as u8 * 8, lanes: 1 })
}

impl ArrayInterface<'_> {
    pub(crate) fn describe<L: Limits>(&self, limits: L) -> Result<(RawView, Access)> {
        let (dtype, rank, given) = (parse_typestr::<L>(self.typestr)?, self.shape.len(), self.strides.len());
        ensure!(given == 0 || given == rank, InvalidArgument, "strides has {given} entries, and shape has {rank}");
        let (size, mut strides) = (dtype.size() as i64, [0; MAX_RANK]);
        for (mode, (&bytes, stride)) in self.strides.iter().zip(&mut strides).enumerate() {
            let whole = bytes % size == 0 || self.shape[mode] == 1 || self.shape.contains(&0);
            ensure!(
                whole,
                InvalidArgument,
                "strides[{mode}]={bytes} bytes is not a multiple of the item size {size}{}",
                L::RECORD_HINT
            );
            *stride = bytes / size;
        }
        if dtype.numeric().is_none() {
            // NumPy's other sizes, such as its long double, have no DLPack type.
            limits.check_rank(rank as i64).and(Err(dtype.unsupported(""))).map_err(|error| limits.name(error))?;
        }
        let strides = strides.get(..given).filter(|strides| !strides.is_empty());
        let mut view = RawView::blank(self.data, dtype, self.device);
        limits.admit(&mut view, self.shape, strides).map_err(|error| limits.name(error))?;
        Ok((view, if self.read_only { Access::ReadOnly } else { Access::ReadWrite }))
    }

    fn import(&self, producer: &str, keeper: Keeper) -> Result<Buffer> {
        self.describe(AnyView)
            .and_then(|(view, access)| Buffer::assemble(view, access, Name::EXTERNAL, producer, keeper))
            .map_err(|error| error.on("Buffer::from_array_interface", self.device))
    }

    pub(crate) fn import_with_callback(&self, producer: &str, release: Callback) -> Result<Buffer> {
        self.import(producer, Keeper::Callback(release))
    }
}

impl Buffer {
    /// Imports with no copy. `keep_alive` is dropped with the last clone or export, or at once on an error.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub unsafe fn from_array_interface(
        fields: &ArrayInterface<'_>,
        producer: &str,
        keep_alive: impl Send + 'static,
    ) -> Result<Self> {
        fields.import(producer, Keeper::Boxed(Box::new(keep_alive)))
    }
}
