//! How two GPUs reach each other.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::driver::{call, driver};
use super::gpu::Gpu;
use super::sys::CUresult;
use crate::device::Device;
use crate::error::Result;
use crate::fork::lock;

/// The way that data takes between two devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Both ends are on one GPU.
    Same = 0,
    /// Each GPU can address the other's memory.
    Peer = 1,
    /// Through pinned host memory.
    Staged = 2,
    /// At least one end is not a GPU.
    Host = 3,
}

/// The route between two devices. The first [`Route::Peer`] answer for a pair enables peer access both ways.
pub fn route(a: Device, b: Device, force_staging: bool) -> Result<Route> {
    static KNOWN: Mutex<BTreeMap<(i32, i32), Route>> = Mutex::new(BTreeMap::new());
    if !a.is_cuda() || !b.is_cuda() {
        return Ok(Route::Host);
    } else if force_staging {
        return Ok(Route::Staged);
    } else if a == b {
        return Ok(Route::Same);
    }
    let (key, a, b) = ((a.id.min(b.id), a.id.max(b.id)), Gpu::new(a.id)?, Gpu::new(b.id)?);
    let mut known = lock(&KNOWN);
    if let Some(&route) = known.get(&key) {
        return Ok(route);
    }
    let direct = can_access(a, b)? && can_access(b, a)? && enable(a, b)? && enable(b, a)?;
    Ok(*known.entry(key).or_insert(if direct { Route::Peer } else { Route::Staged }))
}

fn can_access(from: Gpu, to: Gpu) -> Result<bool> {
    let (from, to, mut answer) = (from.handle()?, to.handle()?, 0);
    // SAFETY: the output is a live local.
    unsafe { call!(cuDeviceCanAccessPeer(&mut answer, from, to)) }.map(|()| answer != 0)
}

/// False if the hardware has run out of peer connections.
fn enable(from: Gpu, to: Gpu) -> Result<bool> {
    const ENABLED: u32 = CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED as u32;
    const TOO_MANY: u32 = CUresult::CUDA_ERROR_TOO_MANY_PEERS as u32;
    const UNSUPPORTED: u32 = CUresult::CUDA_ERROR_PEER_ACCESS_UNSUPPORTED as u32;
    let (driver, peer) = (driver()?, to.context()?);
    // SAFETY: the context is retained.
    match from.enter_relaxed(|| Ok(unsafe { (driver.cuCtxEnablePeerAccess)(peer, 0) }))? {
        TOO_MANY | UNSUPPORTED => return Ok(false),
        ENABLED => {}
        code => driver.check(code, "cuCtxEnablePeerAccess")?,
    }
    Ok(true)
}
