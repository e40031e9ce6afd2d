//! What the program's OpenMP runtime, if it has one, says about threads.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::fork::Setting;

/// Whether the calling thread is in a parallel region. Looking for a runtime that is not there takes a microsecond, so
/// that is done again only if `search` is set.
pub(super) fn in_parallel_region(search: bool) -> bool {
    extern "C" fn no_runtime() -> c_int {
        0
    }
    type Ask = extern "C" fn() -> c_int;
    static ASK: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());
    let mut ask = ASK.load(Relaxed);
    if search || ask.is_null() {
        // SAFETY: the signature is OpenMP's.
        ask = unsafe { openmp::<Ask>(c"omp_in_parallel") }.unwrap_or(no_runtime) as *mut ();
        ASK.store(ask, Relaxed);
    }
    // SAFETY: only an `Ask` is ever stored. glibc keeps a library loaded once we have looked a symbol up in it.
    unsafe { std::mem::transmute::<*mut (), Ask>(ask)() != 0 }
}

/// A function of the program's OpenMP runtime, if it has one.
///
/// # Safety
/// `F` is that function's pointer type.
unsafe fn openmp<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe {
        let mut symbol = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        if symbol.is_null() {
            symbol = libc::dlsym(private_runtime()?, name.as_ptr());
        }
        (!symbol.is_null()).then(|| std::mem::transmute_copy(&symbol))
    }
}

/// A runtime whose symbols are not global, as a Python module's are not. It is looked for once, among the mapped files.
fn private_runtime() -> Option<*mut c_void> {
    static HANDLE: Setting = Setting::new();
    fn open() -> Option<usize> {
        let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
        let mut paths = maps.lines().filter_map(|line| line.find('/').map(|start| &line[start..]));
        let names = ["/libgomp.", "/libgomp-", "/libomp.", "/libomp-", "/libiomp5"];
        let path = CString::new(paths.find(|path| names.iter().any(|name| path.contains(name)))?).ok()?;
        // SAFETY: the path is a C string, and nothing new is loaded.
        Some(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.expose_provenance())
    }
    let handle = HANDLE.get(|| open().unwrap_or(0));
    (handle != 0).then(|| std::ptr::with_exposed_provenance_mut(handle))
}

/// The CPUs of all OpenMP places; none unless OpenMP binds its threads. Places may overlap.
pub(super) fn cpus_of_places() -> Vec<c_int> {
    // SAFETY: the signatures are OpenMP's, and the buffer has the size that it asks for.
    let ask = || unsafe {
        let places = openmp::<extern "C" fn() -> c_int>(c"omp_get_num_places")?;
        let size = openmp::<extern "C" fn(c_int) -> c_int>(c"omp_get_place_num_procs")?;
        let list = openmp::<unsafe extern "C" fn(c_int, *mut c_int)>(c"omp_get_place_proc_ids")?;
        let cpus_of = |place| {
            let mut cpus = vec![0; size(place) as usize];
            list(place, cpus.as_mut_ptr());
            cpus
        };
        Some((0..places()).flat_map(cpus_of).collect())
    };
    ask().unwrap_or_default()
}
