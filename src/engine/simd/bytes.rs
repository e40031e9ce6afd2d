//! Copies a few bytes.

/// `memmove`, without the call for the sizes where that is most of the cost.
///
/// # Safety
/// Both spans are valid.
#[inline(always)]
pub(crate) unsafe fn move_bytes(dst: *mut u8, src: *const u8, bytes: usize) {
    /// For `N` to `2 * N` bytes: the first and the last `N`, both read before either is written.
    #[inline(always)]
    unsafe fn ends<const N: usize>(dst: *mut u8, src: *const u8, bytes: usize) {
        type End<const N: usize> = std::mem::MaybeUninit<[u8; N]>;
        // SAFETY: both ends lie within the spans.
        unsafe {
            let (first, last) = (src.cast::<End<N>>().read(), src.add(bytes - N).cast::<End<N>>().read());
            dst.cast::<End<N>>().write(first);
            dst.add(bytes - N).cast::<End<N>>().write(last);
        }
    }
    // SAFETY: each size is within what its way of copying takes, and the caller vouches for the spans.
    unsafe {
        match bytes {
            32..=64 => ends::<32>(dst, src, bytes),
            16..32 => ends::<16>(dst, src, bytes),
            8..16 => ends::<8>(dst, src, bytes),
            0 => {}
            _ => std::ptr::copy(src, dst, bytes),
        }
    }
}
