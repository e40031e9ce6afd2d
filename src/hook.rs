//! Code of the caller's that the library calls: it may be replaced at any time, and may call the library itself.

use std::cell::Cell;
use std::thread::LocalKey;

/// Marks a thread as being inside a hook, so that what the hook does is not sent to it again.
pub(crate) struct Inside {
    marks: &'static LocalKey<Cell<u128>>,
    before: u128,
}

impl Inside {
    /// `marks` has a bit for each hook of one kind.
    pub(crate) fn enter(marks: &'static LocalKey<Cell<u128>>, hook: usize) -> Self {
        Self { marks, before: marks.replace(marks.get() | 1 << hook) }
    }

    pub(crate) fn is(marks: &'static LocalKey<Cell<u128>>, hook: usize) -> bool {
        marks.get() >> hook & 1 != 0
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        self.marks.set(self.before);
    }
}
