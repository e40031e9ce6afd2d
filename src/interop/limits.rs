//! The one validator for descriptors that come from, or go to, another library.

use crate::dtype::DType;
use crate::error::{Error, Result, ensure, ensure_hot};
use crate::view::{MAX_RANK, RawView};

/// What the receiving type can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limits {
    /// Any valid view.
    View,
    /// The C++ `RuntimeView`: rank 6, one lane, and unsigned extents, strides and offsets up to `offset_max`.
    RuntimeView { offset_max: u64 },
}

const RUNTIME_RANK_CAP: usize = 6;
const USE_TENSOR: &str = "; aether::Tensor holds what a RuntimeView cannot";

impl Limits {
    #[inline(always)]
    pub(crate) fn check_rank(self, rank: i64) -> Result<usize> {
        let (cap, name, hint) = match self {
            Self::View => (MAX_RANK, "AETHER_MAX_RANK", ""),
            Self::RuntimeView { .. } => (RUNTIME_RANK_CAP, "RuntimeRankCap", USE_TENSOR),
        };
        ensure_hot!(
            (0..=cap as i64).contains(&rank),
            InvalidArgument,
            "rank {rank} exceeds {name}={cap} or is negative{hint}"
        );
        Ok(rank as usize)
    }

    #[inline(always)]
    pub(crate) fn check_dtype(self, dtype: DType) -> Result {
        dtype.validate()?;
        let plain = dtype.numeric().is_some() && dtype.code <= DType::BOOL.code;
        if plain || self == Self::View { Ok(()) } else { Err(dtype.unsupported(USE_TENSOR)) }
    }

    /// The original reports what any import refuses under the name of `fromDLPack`.
    pub(crate) fn name(self, error: Error) -> Error {
        if self == Self::View { error } else { error.sized("aether::interop::fromDLPack", "DLPack", 0) }
    }

    /// Completes a blank view, checking in the order that callers of the original rely on: dtype, device, each mode,
    /// span. It works in place because moving a descriptor that was just written takes as long as all the checks.
    #[inline(always)]
    pub(crate) fn admit(self, view: &mut RawView, shape: &[i64], strides: Option<&[i64]>) -> Result {
        self.check_rank(shape.len() as i64)?;
        self.check_dtype(view.dtype)?;
        view.device.kind.validate()?;
        view.set_modes(shape, strides)?;
        if let Self::RuntimeView { offset_max } = self {
            // Like a typed view's, these strides are the products of the later extents, also when that is 0.
            if strides.is_none()
                && let Some(empty) = shape.iter().rposition(|&extent| extent == 0)
            {
                view.strides[..empty].fill(0);
            }
            narrow(view, offset_max)?;
        }
        view.validate().map(drop)
    }
}

/// Checks that every extent, stride and offset is in `0..=most`, and zeroes unused strides that are not.
#[inline(always)]
pub(crate) fn narrow(view: &mut RawView, most: u64) -> Result {
    let (fits, empty) = (|value: i64| u64::try_from(value).is_ok_and(|value| value <= most), view.is_empty());
    let (mut span, mut count) = (1u64, 1u64);
    for mode in 0..view.rank() {
        let (extent, stride) = (view.shape[mode], &mut view.strides[mode]);
        ensure!(fits(extent), Overflow, "shape[{mode}]={extent} is outside 0 to {most}{USE_TENSOR}");
        if !fits(*stride) {
            ensure!(empty || extent == 1, Overflow, "strides[{mode}]={stride} is outside 0 to {most}{USE_TENSOR}");
            *stride = 0;
        }
        span = span.saturating_add((extent.max(1) as u64 - 1).saturating_mul(*stride as u64));
        count = count.saturating_mul(extent as u64);
    }
    ensure!(empty || span <= most, Overflow, "the required span of {span} elements exceeds {most}{USE_TENSOR}");
    ensure!(count <= most, Overflow, "the element count {count} exceeds {most}{USE_TENSOR}");
    Ok(())
}
