//! How many threads a large job gets, and on which CPUs they run.
//!
//! A new thread would inherit the CPUs of whoever starts it, and that caller may be pinned. So workers get the
//! process's CPUs instead: those that it had when the library was loaded, those of its main thread, and those of the
//! OpenMP places, since an OpenMP runtime may have bound the main thread even earlier. None lies outside a launcher's
//! binding.

use std::ffi::{CString, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::openmp;
use crate::error::{Result, ensure};
use crate::fork::{Setting, at_load};

const MAX_THREADS: usize = 1024;
/// Jobs need 32 KiB, and a handler of the program's may run there. The system also puts the thread-local data of all
/// that was loaded at the start on the stack, so that is added.
const STACK_BYTES: usize = 1 << 20;
/// Under a limit on the address space, stacks leave this much of it for the program.
const HEADROOM_BYTES: usize = 32 << 20;

static WANTED: Setting = Setting::new();
/// Lowered when the system refuses a thread.
static AFFORDABLE: AtomicUsize = AtomicUsize::new(MAX_THREADS);

/// The threads that a large job uses, the caller's included. Unless it was set, that is `AETHER_NUM_THREADS`, else
/// `OMP_NUM_THREADS`, else the process's CPUs within its cgroup's quota. It drops if the system refuses threads.
pub fn thread_count() -> usize {
    WANTED.get(default_count).min(AFFORDABLE.load(Relaxed))
}

/// Sets [`thread_count`], up to 1024, for the jobs that start from now on. 0 brings the default back.
pub fn set_thread_count(count: usize) -> Result {
    ensure!(count <= MAX_THREADS, InvalidArgument, "{count} threads exceed the limit of {MAX_THREADS}");
    WANTED.set((count > 0).then_some(count));
    AFFORDABLE.store(MAX_THREADS, Relaxed);
    Ok(())
}

fn default_count() -> usize {
    let setting = |name| std::env::var(name).ok()?.split(',').next()?.trim().parse().ok().filter(|&count| count > 0);
    setting("AETHER_NUM_THREADS").or_else(|| setting("OMP_NUM_THREADS")).unwrap_or_else(usable_cpus).min(MAX_THREADS)
}

/// The standard library knows the cgroup's quota, but counts only the calling thread's CPUs, so it is lent the
/// process's.
fn usable_cpus() -> usize {
    // SAFETY: no arguments.
    let caller = unsafe { libc::pthread_self() };
    let own = Cpus::of_thread(CALLING_THREAD);
    Cpus::of_process().bind(caller);
    let count = std::thread::available_parallelism().map_or(1, usize::from);
    own.bind(caller);
    count
}

const CALLING_THREAD: libc::pid_t = 0;
const CPU_WORDS: usize = libc::CPU_SETSIZE as usize / 64;

static WHEN_LOADED: [AtomicU64; CPU_WORDS] = [const { AtomicU64::new(0) }; _];
static THREAD_LOCAL_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Notes, at load, what may have changed later, and what it takes the loader's lock to find.
extern "C" fn look_around() {
    unsafe extern "C" fn add_thread_locals(file: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader describes a file, which has this many segments.
        let segments = unsafe { std::slice::from_raw_parts((*file).dlpi_phdr, (*file).dlpi_phnum.into()) };
        for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_TLS) {
            THREAD_LOCAL_BYTES.fetch_add((segment.p_memsz + segment.p_align) as usize, Relaxed);
        }
        0
    }
    WHEN_LOADED.iter().zip(Cpus::of_thread(CALLING_THREAD).0).for_each(|(kept, word)| kept.store(word, Relaxed));
    // SAFETY: the callback uses no argument of ours.
    unsafe { libc::dl_iterate_phdr(Some(add_thread_locals), null_mut()) };
    openmp::search();
}

/// While it lives, the calling thread blocks every signal but those of its own faults. New threads inherit that.
struct SignalsBlocked {
    before: libc::sigset_t,
}

impl SignalsBlocked {
    fn new() -> Self {
        // SAFETY: both sets are live locals, for which zeroes are valid.
        unsafe {
            let (mut blocked, mut before) = std::mem::zeroed();
            libc::sigfillset(&mut blocked);
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS] {
                libc::sigdelset(&mut blocked, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
            Self { before }
        }
    }
}

impl Drop for SignalsBlocked {
    fn drop(&mut self) {
        // SAFETY: the set is the one that the system gave.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, null_mut()) };
    }
}

/// A `cpu_set_t`.
#[derive(Clone, Copy)]
struct Cpus([u64; CPU_WORDS]);

impl Cpus {
    /// Empty if the system does not say.
    fn of_thread(id: libc::pid_t) -> Self {
        let mut cpus = Self([0; _]);
        // SAFETY: the set has the stated size.
        unsafe { libc::sched_getaffinity(id, size_of::<Self>(), cpus.0.as_mut_ptr().cast()) };
        cpus
    }

    fn of_process() -> Self {
        at_load!(look_around);
        let mut cpus = Self::of_thread(std::process::id() as libc::pid_t);
        cpus.0.iter_mut().zip(&WHEN_LOADED).for_each(|(word, kept)| *word |= kept.load(Relaxed));
        let Some(places) = openmp::cpus_of_places() else { return cpus.with_those_of_all_threads() };
        for cpu in places.into_iter().filter(|cpu| (0..libc::CPU_SETSIZE as c_int).contains(cpu)) {
            cpus.0[cpu as usize / 64] |= 1 << (cpu % 64);
        }
        cpus
    }

    /// A runtime that cannot be asked binds the main thread as it starts its team, whose threads then show the places.
    fn with_those_of_all_threads(mut self) -> Self {
        let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        for id in tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()) {
            self.0.iter_mut().zip(Self::of_thread(id).0).for_each(|(word, theirs)| *word |= theirs);
        }
        self
    }

    /// If the system refuses, the thread stays where it is.
    fn bind(&self, thread: libc::pthread_t) {
        // SAFETY: the thread is live, and the set has the stated size.
        unsafe { libc::pthread_setaffinity_np(thread, size_of::<Self>(), self.0.as_ptr().cast()) };
    }
}

/// Has a thread look for an OpenMP runtime, if one has been loaded since we were. If the system refuses, we do without.
pub(super) fn look_for_openmp() {
    extern "C" fn search(_: *mut c_void) -> *mut c_void {
        openmp::search();
        null_mut()
    }
    if openmp::has_appeared() {
        let _signals = SignalsBlocked::new();
        let mut thread = 0;
        // SAFETY: the output is a live local. `std::thread` would take the loader's lock on this thread.
        unsafe {
            if libc::pthread_create(&mut thread, std::ptr::null(), search, null_mut()) == 0 {
                libc::pthread_detach(thread);
            }
        }
    }
}

/// Starts threads that run `serve(argument)` for ever, until there are `wanted` workers or the system refuses. Returns
/// how many there are then.
///
/// `std::thread` is not used because its threads allocate as they start, which aborts the process if memory is short.
pub(super) fn start_workers<T: Sync>(
    running: usize,
    wanted: usize,
    serve: extern "C" fn(&'static T) -> !,
    argument: &'static T,
) -> usize {
    crate::loader::stay_loaded();
    let cpus = Cpus::of_process();
    let _signals = SignalsBlocked::new();
    // SAFETY: the headroom is a new mapping that nothing uses. A reference is passed as a pointer is, and a function
    // that never returns may have any result type.
    unsafe {
        let entry =
            std::mem::transmute::<extern "C" fn(&'static T) -> !, extern "C" fn(*mut c_void) -> *mut c_void>(serve);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let mut attributes = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES + THREAD_LOCAL_BYTES.load(Relaxed));
        let mut started = running;
        while started < wanted {
            let headroom = libc::mmap(null_mut(), HEADROOM_BYTES, libc::PROT_NONE, flags, -1, 0);
            if headroom == libc::MAP_FAILED {
                break;
            }
            let mut thread = 0;
            let code =
                libc::pthread_create(&mut thread, &attributes, entry, std::ptr::from_ref(argument).cast_mut().cast());
            libc::munmap(headroom, HEADROOM_BYTES);
            if code != 0 {
                break;
            }
            cpus.bind(thread);
            libc::pthread_setname_np(thread, CString::new(format!("aether-{started}")).unwrap_or_default().as_ptr());
            started += 1;
        }
        libc::pthread_attr_destroy(&mut attributes);
        if started < wanted {
            AFFORDABLE.store(started + 1, Relaxed);
        }
        started
    }
}
