//! The embedded kernels.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use cudarc::driver::sys::{CUfunc_st, CUmodule};

use super::driver::{Shared, call, try_once};
use super::gpu::{Gpu, MAX_GPUS};
use super::queue::Queue;
use crate::error::{Result, error};

const PTX: &str = concat!(include_str!("../../kernels/kernels.ptx"), "\0");

type Functions = Vec<(&'static str, Shared<CUfunc_st>)>;

/// A kernel, by its name in `kernels/kernels.cu`, and the shape of its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub kernel: &'static str,
    pub blocks: u32,
    pub threads: [u32; 2],
}

/// Loads the kernels on a GPU now instead of at first use. Loading compiles them and may synchronise the GPU, so do
/// this before a graph capture or a timing.
pub fn warm_up(id: i32) -> Result {
    functions(Gpu::new(id)?).map(drop)
}

fn functions(gpu: Gpu) -> Result<&'static Functions> {
    static MODULES: [OnceLock<Functions>; MAX_GPUS] = [const { OnceLock::new() }; MAX_GPUS];
    static LOADING: Mutex<()> = Mutex::new(());
    try_once(&MODULES[gpu.index()], &LOADING, || {
        gpu.enter_relaxed(|| {
            let mut module = null_mut();
            // SAFETY: the image is NUL-terminated PTX, and the output is a live local.
            unsafe { call!(cuModuleLoadData(&mut module, PTX.as_ptr().cast())) }?;
            // SAFETY: nothing has been launched from the module.
            resolve(module).inspect_err(|_| _ = unsafe { call!(cuModuleUnload(module)) })
        })
    })
}

/// Fetches every kernel at once, because with lazy loading each fetch may synchronise.
fn resolve(module: CUmodule) -> Result<Functions> {
    let names = PTX.split(".entry ").skip(1).filter_map(|entry| entry.split('(').next());
    names
        .map(|name| {
            let (symbol, mut function) = (CString::new(name).unwrap_or_default(), null_mut());
            // SAFETY: the module is loaded, and the other arguments are live locals.
            unsafe { call!(cuModuleGetFunction(&mut function, module, symbol.as_ptr())) }?;
            Ok((name, Shared(function)))
        })
        .collect()
}

impl Queue<'_> {
    /// # Safety
    /// `argument` has the layout of the kernel's one parameter, and describes memory that this GPU can reach until
    /// the kernel has run.
    pub(crate) unsafe fn launch<T>(self, launch: Launch, argument: &T) -> Result {
        let Launch { kernel, blocks, threads: [x, y] } = launch;
        let found = functions(self.gpu)?.iter().find(|(name, _)| *name == kernel);
        let function = found.ok_or_else(|| error!(Internal, "the PTX has no kernel {kernel}"))?.1.0;
        let (mut arguments, stream) = ([std::ptr::from_ref(argument).cast_mut().cast()], self.stream.handle());
        // SAFETY: the caller vouches for the argument, which the driver copies before it returns.
        self.gpu.enter(|| unsafe {
            call!(cuLaunchKernel(function, blocks, 1, 1, x, y, 1, 0, stream, arguments.as_mut_ptr(), null_mut()))
        })
    }
}
