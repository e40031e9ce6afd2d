//! What the program's OpenMP runtime, if it has one, says about threads.
//!
//! Looking a function up takes the loader's lock, so no job does that. The runtime is looked for when we are loaded,
//! and again, by a thread that nobody waits for, when a job notices that one has appeared.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

struct Runtime {
    in_parallel: extern "C" fn() -> c_int,
    /// None for LLVM's and Intel's, which bind the first thread that asks about places.
    places: Option<Places>,
}

struct Places {
    count: extern "C" fn() -> c_int,
    size: extern "C" fn(c_int) -> c_int,
    list: unsafe extern "C" fn(c_int, *mut c_int),
}

static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(std::ptr::null_mut());

fn runtime() -> Option<&'static Runtime> {
    // SAFETY: only leaked boxes are stored.
    unsafe { RUNTIME.load(Ordering::Acquire).as_ref() }
}

/// # Safety
/// `library` is a handle of the loader's, and `F` is the function's pointer type.
unsafe fn function<F: Copy>(library: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the rest.
    unsafe {
        let symbol = libc::dlsym(library, name.as_ptr());
        (!symbol.is_null()).then(|| std::mem::transmute_copy(&symbol))
    }
}

/// # Safety
/// `library` is a handle of the loader's.
unsafe fn runtime_in(library: *mut c_void) -> Option<Runtime> {
    // SAFETY: the signatures are OpenMP's. glibc keeps a library loaded once we have opened it or found a symbol in it.
    unsafe {
        let in_parallel = function(library, c"omp_in_parallel")?;
        let places = || {
            let count = function(library, c"omp_get_num_places")?;
            let size = function(library, c"omp_get_place_num_procs")?;
            Some(Places { count, size, list: function(library, c"omp_get_place_proc_ids")? })
        };
        let binds_when_asked = function::<extern "C" fn()>(library, c"__kmpc_fork_call").is_some();
        Some(Runtime { in_parallel, places: if binds_when_asked { None } else { places() } })
    }
}

/// The file of a runtime that has been loaded, whether or not its symbols are global. A Python module's are not.
fn mapped_runtime() -> Option<CString> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let mut paths = maps.lines().filter_map(|line| line.find('/').map(|start| &line[start..]));
    let names = ["/libgomp.", "/libgomp-", "/libomp.", "/libomp-", "/libiomp5"];
    CString::new(paths.find(|path| names.iter().any(|name| path.contains(name)))?).ok()
}

/// It takes the loader's lock.
pub(super) fn search() {
    // SAFETY: the path is a C string, and nothing new is loaded. `dlerror` clears what a miss has left for the program.
    let found = unsafe {
        let private = || {
            let library = libc::dlopen(mapped_runtime()?.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if library.is_null() { None } else { runtime_in(library) }
        };
        let found = runtime_in(libc::RTLD_DEFAULT).or_else(private);
        libc::dlerror();
        found
    };
    if let Some(found) = found {
        RUNTIME.store(Box::leak(Box::new(found)), Ordering::Release);
    }
}

/// Whether a search would find a runtime that has been loaded since the last. It takes no lock.
pub(super) fn has_appeared() -> bool {
    runtime().is_none() && mapped_runtime().is_some()
}

/// Whether the calling thread is in a parallel region.
pub(super) fn in_parallel_region() -> bool {
    runtime().is_some_and(|runtime| (runtime.in_parallel)() != 0)
}

/// The CPUs of all OpenMP places, which may overlap; none unless OpenMP binds its threads. `None` if the runtime must
/// not be asked.
pub(super) fn cpus_of_places() -> Option<Vec<c_int>> {
    let Some(runtime) = runtime() else { return Some(Vec::new()) };
    let Places { count, size, list } = runtime.places.as_ref()?;
    let cpus_of = |place| {
        let mut cpus = vec![0; size(place) as usize];
        // SAFETY: the buffer has the size that the runtime asks for.
        unsafe { list(place, cpus.as_mut_ptr()) };
        cpus
    };
    Some((0..count()).flat_map(cpus_of).collect())
}
