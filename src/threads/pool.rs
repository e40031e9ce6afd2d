//! The private thread pool.
//!
//! It is ours because we are a guest in someone else's process. A library's pool, such as rayon's, hangs in the child
//! of a `fork`, inherits the CPUs and the signals of whoever starts it, aborts if memory is short, and makes callers
//! queue for it. OpenMP would tie us to one runtime, and the program may have another.
//!
//! One call at a time has the pool, and works alongside it. A call that finds it taken, or that comes from inside an
//! OpenMP region, stays on its own thread: so nothing waits for the pool, and threads do not multiply.
//!
//! The caller posts its work on a board with a number of seats, and starts on it. Workers take a seat when they notice.
//! When no task is left, the caller takes the work down, and waits only for those who are in the middle of one. A
//! worker watches the board for a moment before it sleeps, since waking it costs as much as a medium job.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use super::float_mode::DefaultFloatMode;
use super::openmp;
use super::workers::{look_for_openmp, start_workers, thread_count};
use crate::fork::{hold_across_fork, lock};

/// How long a thread with nothing to do stays awake: a few times what waking it costs.
const WATCH_TIME: Duration = Duration::from_micros(50);
/// Looking reads the process's list of mappings, which may take a millisecond.
const TIME_BETWEEN_LOOKS_FOR_OPENMP: Duration = Duration::from_secs(1);

static POOL: Mutex<Option<Pool>> = Mutex::new(None);

/// The threads that one call may use.
#[derive(Clone, Copy)]
pub(crate) struct Crew {
    pub threads: usize,
    tasks: usize,
    worth_waking: bool,
}

impl Crew {
    /// Makes each of so many units a task, for units whose costs differ.
    pub(crate) fn one_by_one(self, units: usize) -> Self {
        Self { tasks: units.max(1), ..self }
    }

    /// For at most `tasks` tasks. A medium job, which is not `worth_waking` a thread for, has one task for each thread,
    /// so that a repeated one finds its part in the same core's cache.
    #[inline]
    pub(crate) fn new(tasks: usize, worth_waking: bool) -> Self {
        let threads = if tasks > 1 { thread_count().min(tasks) } else { 1 };
        Self { threads, tasks: if worth_waking { tasks } else { threads }, worth_waking }
    }
}

/// Calls `work(thread, range)` with ranges that together cover `0..units` once. `thread` is below `crew.threads`, and
/// no two calls that run at once have the same. The caller has set the default floating-point mode; workers keep it.
#[inline]
pub(crate) fn split(units: usize, crew: Crew, work: &(impl Fn(usize, Range<usize>) + Sync)) {
    if crew.threads <= 1 || !try_in_parallel(units, crew, work) {
        work(0, 0..units);
    }
}

fn try_in_parallel(units: usize, crew: Crew, work: &(dyn Fn(usize, Range<usize>) + Sync)) -> bool {
    if openmp::in_parallel_region() {
        return false;
    }
    // The child has none of the workers, so it starts a new pool.
    hold_across_fork!(POOL: Option<Pool>, |pool| *pool = None);
    let mut pool = match POOL.try_lock() {
        Ok(pool) => pool,
        Err(TryLockError::Poisoned(pool)) => pool.into_inner(),
        Err(TryLockError::WouldBlock) => return false,
    };
    let pool = pool.get_or_insert_with(Pool::new);

    let next = AtomicUsize::new(0);
    let step = units.div_ceil(crew.tasks);
    let claim_tasks = |thread| {
        while let start = next.fetch_add(step, Relaxed)
            && start < units
        {
            work(thread, start..units.min(start + step));
        }
    };
    // A medium job pays for waking the workers only as one of a series.
    if crew.worth_waking || pool.last_end.is_some_and(|end| end.elapsed() < WATCH_TIME) {
        pool.hire(crew.threads - 1);
        pool.board.share(crew.threads - 1, &claim_tasks);
    } else {
        work(0, 0..units);
    }
    let now = Instant::now();
    pool.last_end = Some(now);
    if crew.worth_waking && pool.last_look.is_none_or(|look| now - look > TIME_BETWEEN_LOOKS_FOR_OPENMP) {
        pool.last_look = Some(now);
        look_for_openmp();
    }
    true
}

struct Pool {
    board: &'static Board,
    workers: usize,
    last_end: Option<Instant>,
    last_look: Option<Instant>,
}

impl Pool {
    fn new() -> Self {
        Self { board: Box::leak(Box::default()), workers: 0, last_end: None, last_look: None }
    }

    fn hire(&mut self, wanted: usize) {
        extern "C" fn serve(board: &'static Board) -> ! {
            let _mode = DefaultFloatMode::enter();
            board.serve()
        }
        if self.workers < wanted {
            self.workers = start_workers(self.workers, wanted, serve, self.board);
        }
    }
}

type Work<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
struct Notice {
    work: Option<Work<'static>>,
    /// Each has its own thread number, from this one down to 1.
    free_seats: usize,
    working: usize,
    sleeping: usize,
    caller_sleeps: bool,
    panicked: bool,
}

/// The mutex orders everything. The atomics only tell a watching thread when it is worth taking.
#[derive(Default)]
struct Board {
    notice: Mutex<Notice>,
    posted: Condvar,
    finished: Condvar,
    posts: AtomicUsize,
    working: AtomicUsize,
}

/// Spins while the condition holds, but no longer than [`WATCH_TIME`].
pub(crate) fn watch(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while condition() && start.elapsed() < WATCH_TIME {
        std::hint::spin_loop();
    }
}

fn sleep<'a>(signal: &Condvar, notice: MutexGuard<'a, Notice>) -> MutexGuard<'a, Notice> {
    signal.wait(notice).unwrap_or_else(PoisonError::into_inner)
}

impl Board {
    /// Runs `work(0)`, and lets up to `seats` workers run it too.
    fn share(&self, seats: usize, work: Work<'_>) {
        let mut notice = lock(&self.notice);
        // SAFETY: no worker has the reference once this function returns, or unwinds.
        notice.work = Some(unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) });
        notice.free_seats = seats;
        let sleeping = notice.sleeping;
        drop(notice);
        self.posts.fetch_add(1, Relaxed);
        if sleeping > seats {
            (0..seats).for_each(|_| self.posted.notify_one());
        } else if sleeping > 0 {
            self.posted.notify_all();
        }

        let own_part = catch_unwind(AssertUnwindSafe(|| work(0)));

        watch(|| self.working.load(Relaxed) > 0);
        let mut notice = lock(&self.notice);
        notice.work = None;
        while notice.working > 0 {
            notice.caller_sleeps = true;
            notice = sleep(&self.finished, notice);
        }
        notice.caller_sleeps = false;
        let panicked = std::mem::take(&mut notice.panicked);
        drop(notice);
        assert!(own_part.is_ok() && !panicked, "a task panicked");
    }

    fn serve(&self) -> ! {
        loop {
            let mut notice = lock(&self.notice);
            let work = loop {
                if let Some(work) = notice.work.filter(|_| notice.free_seats > 0) {
                    break work;
                }
                notice = self.await_post(notice);
            };
            let thread = notice.free_seats;
            notice.free_seats -= 1;
            notice.working += 1;
            drop(notice);
            self.working.fetch_add(1, Relaxed);

            let result = catch_unwind(AssertUnwindSafe(|| work(thread)));

            let seen = self.posts.load(Relaxed);
            let mut notice = lock(&self.notice);
            // No task is left, so nobody else need sit down.
            notice.free_seats = 0;
            notice.working -= 1;
            notice.panicked |= result.is_err();
            if notice.caller_sleeps {
                self.finished.notify_one();
            }
            drop(notice);
            self.working.fetch_sub(1, Relaxed);
            watch(|| self.posts.load(Relaxed) == seen);
        }
    }

    /// Sleeps until there has been a post. If its work is gone by then, watches for the next of the series.
    fn await_post<'a>(&'a self, mut notice: MutexGuard<'a, Notice>) -> MutexGuard<'a, Notice> {
        notice.sleeping += 1;
        notice = sleep(&self.posted, notice);
        notice.sleeping -= 1;
        if notice.work.is_some() {
            return notice;
        }
        let seen = self.posts.load(Relaxed);
        drop(notice);
        watch(|| self.posts.load(Relaxed) == seen);
        lock(&self.notice)
    }
}

/// Memory that the threads of one job share, each with parts of its own.
#[derive(Clone, Copy)]
pub(crate) struct Shared<T>(pub T);

// SAFETY: whoever makes one answers for how its threads use it.
unsafe impl<T> Sync for Shared<T> {}

impl<T: Copy> Shared<T> {
    #[inline(always)]
    pub(crate) fn get(&self) -> T {
        self.0
    }
}
