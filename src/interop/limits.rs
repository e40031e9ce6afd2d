//! The one validator for descriptors that come from another library.

use crate::dtype::DType;
use crate::error::{Error, Result, ensure_hot};
use crate::view::{MAX_RANK, RawView};

/// What the type that receives a descriptor can hold. Unless it says otherwise, that is any valid view.
pub(crate) trait Limits: Copy {
    /// What a refusal of packed, structured or big-endian data adds.
    const RECORD_HINT: &'static str = "; describe such data with a record layout, and unpack it to columns";
    const HOLDS_COMPLEX: bool = true;

    #[inline(always)]
    fn check_rank(self, rank: i64) -> Result<usize> {
        let fits = (0..=MAX_RANK as i64).contains(&rank);
        ensure_hot!(fits, InvalidArgument, "rank {rank} exceeds AETHER_MAX_RANK={MAX_RANK} or is negative");
        Ok(rank as usize)
    }

    #[inline(always)]
    fn check_dtype(self, dtype: DType) -> Result {
        dtype.validate()
    }

    #[inline(always)]
    fn check_byte_offset(self, _offset: u64) -> Result {
        Ok(())
    }

    /// Checks the modes, and may change strides that are never used.
    #[inline(always)]
    fn fit_modes(self, _view: &mut RawView, _has_given_strides: bool) -> Result {
        Ok(())
    }

    /// Names the operation in a refusal, if the receiver has its own name for it.
    fn name(self, error: Error) -> Error {
        error
    }

    /// Completes a blank view, checking the dtype, the device, each mode and the span, in that order. It works in place
    /// because moving a descriptor that was just written takes as long as all the checks.
    #[inline(always)]
    fn admit(self, view: &mut RawView, shape: &[i64], strides: Option<&[i64]>) -> Result {
        self.check_rank(shape.len() as i64)?;
        self.check_dtype(view.dtype)?;
        view.device.kind.validate()?;
        view.set_modes(shape, strides)?;
        self.fit_modes(view, strides.is_some())?;
        view.validate().map(drop)
    }
}

#[derive(Clone, Copy)]
pub(super) struct AnyView;

impl Limits for AnyView {}
