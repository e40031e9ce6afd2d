//! What fits the original's `RuntimeView`.

use crate::dtype::DType;
use crate::error::{Error, Result, ensure, ensure_hot};
use crate::interop::Limits;
use crate::view::RawView;

const RANK_CAP: i64 = 6;
const USE_TENSOR: &str = "; aether::Tensor holds what a RuntimeView cannot";

/// Rank 6, one lane, and unsigned extents, strides and offsets up to `offset_max`.
#[derive(Clone, Copy)]
pub(crate) struct RuntimeView {
    pub offset_max: u64,
    pub adds_byte_offset: bool,
}

impl RuntimeView {
    #[inline(always)]
    pub(crate) fn up_to(offset_max: u64) -> Self {
        Self { offset_max, adds_byte_offset: false }
    }
}

impl Limits for RuntimeView {
    const RECORD_HINT: &'static str = "";
    const HOLDS_COMPLEX: bool = false;

    #[inline(always)]
    fn check_rank(self, rank: i64) -> Result<usize> {
        let fits = (0..=RANK_CAP).contains(&rank);
        ensure_hot!(fits, InvalidArgument, "rank {rank} exceeds RuntimeRankCap={RANK_CAP} or is negative{USE_TENSOR}");
        Ok(rank as usize)
    }

    #[inline(always)]
    fn check_dtype(self, dtype: DType) -> Result {
        dtype.validate()?;
        let plain = dtype.numeric().is_some() && dtype.code <= DType::BOOL.code;
        if plain { Ok(()) } else { Err(dtype.unsupported(USE_TENSOR)) }
    }

    #[inline(always)]
    fn check_byte_offset(self, offset: u64) -> Result {
        let is_fine = self.adds_byte_offset || offset == 0;
        ensure!(is_fine, Unsupported, "byte_offset={offset} is not supported; importDLPack adds it");
        Ok(())
    }

    #[inline(always)]
    fn fit_modes(self, view: &mut RawView, has_given_strides: bool) -> Result {
        // Like a typed view's, these strides are the products of the later extents, also when that is 0.
        if !has_given_strides && let Some(empty) = view.shape().iter().rposition(|&extent| extent == 0) {
            view.strides[..empty].fill(0);
        }
        narrow(view, self.offset_max)
    }

    /// The original reports what any import refuses under the name of `fromDLPack`.
    fn name(self, error: Error) -> Error {
        error.sized("aether::interop::fromDLPack", "DLPack", 0)
    }
}

/// Checks that every extent, stride and offset is in `0..=most`, and zeroes unused strides that are not.
#[inline(always)]
pub(super) fn narrow(view: &mut RawView, most: u64) -> Result {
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
