//! The embedded kernels.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use cudarc::driver::sys::{CUfunc_st, CUmodule};

use super::driver::{Handle, call, try_once};
use super::gpu::{Gpu, MAX_GPUS};
use super::queue::Queue;
use crate::error::{Result, error};

type Functions = Vec<(&'static str, Handle<CUfunc_st>)>;

/// A file of `kernels/`. The driver compiles each at its first use, so a job loads only its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Module {
    Move,
    Integer,
    Single,
    Double,
    Complex,
    Indexed,
    Sort,
    Reduce,
    Records,
}

impl Module {
    pub(crate) const ALL: [Self; 9] = [
        Self::Move,
        Self::Integer,
        Self::Single,
        Self::Double,
        Self::Complex,
        Self::Indexed,
        Self::Sort,
        Self::Reduce,
        Self::Records,
    ];

    /// With a NUL at the end.
    pub(crate) fn ptx(self) -> &'static str {
        macro_rules! embed {
            ($name:literal) => {
                concat!(include_str!(concat!("../../kernels/ptx/", $name, ".ptx")), "\0")
            };
        }
        static TEXTS: [&str; Module::ALL.len()] = [
            embed!("move"),
            embed!("integer"),
            embed!("single"),
            embed!("double"),
            embed!("complex"),
            embed!("indexed"),
            embed!("sort"),
            embed!("reduce"),
            embed!("records"),
        ];
        TEXTS[self as usize]
    }
}

/// A kernel, by its name in a module, and the shape of its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub module: Module,
    pub kernel: &'static str,
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
}

/// Loads all the kernels on a GPU now instead of at first use. Loading compiles them and may synchronise the GPU, so do
/// this before a graph capture or a timing.
pub fn warm_up(id: i32) -> Result {
    let gpu = Gpu::new(id)?;
    Module::ALL.into_iter().try_for_each(|module| functions(gpu, module).map(drop))?;
    super::faults::prepare()
}

fn functions(gpu: Gpu, module: Module) -> Result<&'static Functions> {
    type Modules = [OnceLock<Functions>; Module::ALL.len()];
    static LOADED: [Modules; MAX_GPUS] = [const { [const { OnceLock::new() }; _] }; MAX_GPUS];
    static LOADING: Mutex<()> = Mutex::new(());
    try_once(&LOADED[gpu.index()][module as usize], &LOADING, || {
        gpu.enter_relaxed(|| {
            let mut handle = null_mut();
            // SAFETY: the image is NUL-terminated PTX, and the output is a live local.
            unsafe { call!(cuModuleLoadData(&mut handle, module.ptx().as_ptr().cast())) }?;
            // SAFETY: nothing has been launched from the module.
            resolve(handle, module.ptx()).inspect_err(|_| _ = unsafe { call!(cuModuleUnload(handle)) })
        })
    })
}

/// Fetches every kernel at once, because with lazy loading each fetch may synchronise.
fn resolve(module: CUmodule, ptx: &'static str) -> Result<Functions> {
    let names = ptx.split(".entry ").skip(1).filter_map(|entry| entry.split('(').next());
    names
        .map(|name| {
            let (symbol, mut function) = (CString::new(name).unwrap_or_default(), null_mut());
            // SAFETY: the module is loaded, and the other arguments are live locals.
            unsafe { call!(cuModuleGetFunction(&mut function, module, symbol.as_ptr())) }?;
            Ok((name, Handle(function)))
        })
        .collect()
}

impl Queue<'_> {
    /// # Safety
    /// `argument` has the layout of the kernel's one parameter, and describes memory that this GPU can reach until
    /// the kernel has run.
    pub(crate) unsafe fn launch<T>(self, launch: Launch, argument: &T) -> Result {
        let Launch { module, kernel, .. } = launch;
        let [blocks, threads, shared] = [launch.blocks, launch.threads, launch.shared_bytes].map(|count| count as u32);
        let found = functions(self.gpu, module)?.iter().find(|(name, _)| *name == kernel);
        let function = found.ok_or_else(|| error!(Internal, "the PTX has no kernel {kernel}"))?.1.0;
        let (mut arguments, stream) = ([std::ptr::from_ref(argument).cast_mut().cast()], self.stream.handle());
        // SAFETY: the caller vouches for the argument, which the driver copies before it returns.
        self.gpu.enter(|| unsafe {
            call!(cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared,
                stream,
                arguments.as_mut_ptr(),
                null_mut()
            ))
        })
    }
}
