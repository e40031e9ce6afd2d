//! The private thread pool.
//!
//! One call at a time has the pool, and works alongside it. A call that finds it taken, or that comes from inside an
//! OpenMP region, stays on its own thread: so nothing waits for the pool, and threads do not multiply.

use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, TryLockError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::fork::hold_across_fork;

const MAX_THREADS: usize = 1024;

static POOL: Mutex<Option<ThreadPool>> = Mutex::new(None);

/// The threads that a large job uses, the caller's included: `AETHER_NUM_THREADS`, else `OMP_NUM_THREADS`, else the
/// CPUs available.
pub fn thread_count() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| {
        let setting =
            |name| std::env::var(name).ok()?.split(',').next()?.trim().parse().ok().filter(|&count| count > 0);
        let available = || match openmp_cpus().len() {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            count => count,
        };
        setting("AETHER_NUM_THREADS").or_else(|| setting("OMP_NUM_THREADS")).unwrap_or_else(available).min(MAX_THREADS)
    });
    *COUNT
}

/// Calls `work(thread, range)` with ranges that together cover `0..units` once, about `tasks` of them. `thread` is
/// below [`thread_count`], and no two calls that run at once have the same.
#[inline]
pub(super) fn split(units: usize, tasks: usize, work: &(impl Fn(usize, Range<usize>) + Sync)) {
    if tasks.min(units) <= 1 || !try_in_parallel(units, tasks, work) {
        work(0, 0..units);
    }
}

fn try_in_parallel(units: usize, tasks: usize, work: &(dyn Fn(usize, Range<usize>) + Sync)) -> bool {
    // SAFETY: the signature is OpenMP's.
    let in_region = || unsafe { openmp::<extern "C" fn() -> c_int>(c"omp_in_parallel") }.is_some_and(|ask| ask() != 0);
    if thread_count() == 1 || in_region() {
        return false;
    }
    // The child has none of the workers, so it starts a new pool.
    hold_across_fork!(POOL: Option<ThreadPool>, |pool| std::mem::forget(pool.take()));
    let mut pool = match POOL.try_lock() {
        Ok(pool) => pool,
        Err(TryLockError::Poisoned(pool)) => pool.into_inner(),
        Err(TryLockError::WouldBlock) => return false,
    };
    if pool.is_none() {
        *pool = start();
    }
    let Some(pool) = pool.as_ref() else { return false };

    let (next, step) = (AtomicUsize::new(0), units.div_ceil(tasks));
    let claim_tasks = &|thread| {
        while let start = next.fetch_add(step, Relaxed)
            && start < units
        {
            work(thread, start..units.min(start + step));
        }
    };
    pool.in_place_scope(|scope| {
        for thread in 1..thread_count().min(tasks) {
            scope.spawn(move |_| claim_tasks(thread));
        }
        claim_tasks(0);
    });
    true
}

/// None if the system has no threads to give.
fn start() -> Option<ThreadPool> {
    let cpus = openmp_cpus();
    ThreadPoolBuilder::new()
        .num_threads(thread_count() - 1)
        .thread_name(|index| format!("aether-{index}"))
        .start_handler(move |_| run_on(&cpus))
        .build()
        .ok()
}

/// A function of the program's OpenMP runtime, if it has one.
///
/// # Safety
/// `F` is that function's pointer type.
unsafe fn openmp<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!symbol.is_null()).then(|| std::mem::transmute_copy(&symbol))
    }
}

/// The CPUs of all OpenMP places; none unless OpenMP binds its threads. It then binds the calling thread to one
/// place, which our workers would inherit. Its places still respect `taskset` and an MPI launcher's binding.
fn openmp_cpus() -> Vec<c_int> {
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

fn run_on(cpus: &[c_int]) {
    if cpus.is_empty() {
        return;
    }
    // SAFETY: an all-zero set is valid, and each CPU is within its size.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        cpus.iter().filter(|&&cpu| cpu < libc::CPU_SETSIZE).for_each(|&cpu| libc::CPU_SET(cpu as usize, &mut set));
        libc::sched_setaffinity(0, size_of_val(&set), &set);
    }
}
