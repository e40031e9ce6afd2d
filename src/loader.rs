//! Keeps the library loaded, and its host calls away from the dynamic loader's lock.
//!
//! `dlopen` holds that lock while constructors run, and one of those may wait for a thread that calls us.

use crate::fork::at_load;

/// Makes `dlclose` leave the file with this code alone, since threads and the deleters of exports point into it. That
/// file may be a plug-in that links the static library. The work is done at load; calling this makes a link keep it.
pub(crate) fn stay_loaded() {
    extern "C" fn pin() {
        // SAFETY: the output is a live local, and the name is the loader's own. Nothing new is loaded.
        unsafe {
            let mut own: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr(pin as *const _, &mut own) != 0 {
                libc::dlopen(own.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
                libc::dlerror();
            }
        }
    }
    at_load!(pin);
}

/// Has a function run when the calling thread ends. It stands in for the destructor of a thread-local, whose first use
/// takes the loader's lock.
macro_rules! at_thread_exit {
    ($function:expr) => {{
        const NO_KEY: usize = libc::pthread_key_t::MAX as usize;
        static KEY: $crate::fork::Setting = $crate::fork::Setting::new();
        unsafe extern "C" fn run(_: *mut std::ffi::c_void) {
            let function: fn() = $function;
            function();
        }
        let key = KEY.get(|| {
            $crate::loader::stay_loaded();
            let mut key = 0;
            // SAFETY: the output is a live local.
            if unsafe { libc::pthread_key_create(&mut key, Some(run)) } == 0 { key as usize } else { NO_KEY }
        });
        if key != NO_KEY {
            // SAFETY: the key exists, and its value only has to be other than null.
            unsafe { libc::pthread_setspecific(key as libc::pthread_key_t, std::ptr::dangling()) };
        }
    }};
}

pub(crate) use at_thread_exit;
