//! Loads the embedded kernels, and launches them.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use super::code::Code;
use super::driver::{Handle, call, try_once};
use super::gpu::{Gpu, MAX_GPUS};
use super::queue::Queue;
use super::sys::{CUfunc_st, CUmodule};
use crate::error::{Result, error};

type Functions = Vec<(&'static str, Handle<CUfunc_st>)>;

/// A file of `kernels/`. The driver may have to compile each at its first use, so a job loads only its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Module {
    Move,
    Integer,
    Single,
    Double,
    Complex,
    Indexed,
    Deposit,
    Sort,
    Reduce,
    Segments,
    Records,
    Positions,
}

impl Module {
    pub(crate) const ALL: [Self; 12] = [
        Self::Move,
        Self::Integer,
        Self::Single,
        Self::Double,
        Self::Complex,
        Self::Indexed,
        Self::Deposit,
        Self::Sort,
        Self::Reduce,
        Self::Segments,
        Self::Records,
        Self::Positions,
    ];

    /// The name of its file for a GPU of this compute capability, as in 90.
    fn file(self, capability: i32) -> &'static str {
        match self {
            Self::Move => "move",
            Self::Integer => "integer",
            Self::Single => "single",
            Self::Double => "double",
            Self::Complex => "complex",
            Self::Indexed => "indexed",
            Self::Deposit if capability >= 60 => "deposit_60",
            Self::Deposit => "deposit",
            Self::Sort => "sort",
            Self::Reduce => "reduce",
            Self::Segments => "segments",
            Self::Records => "records",
            Self::Positions => "positions",
        }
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

/// Loads all the kernels on a GPU now instead of at first use. Loading may compile them and synchronise the GPU, so do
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
        let capability = gpu.capability()?;
        let code = Code::named(module.file(capability));
        gpu.enter_relaxed(|| {
            // A driver refuses machine code from a much newer toolkit, and can then still compile the PTX.
            let prebuilt = code.machine_code(capability).and_then(|image| load(image, code).ok());
            prebuilt.map_or_else(|| load(code.ptx.as_bytes(), code), Ok)
        })
    })
}

fn load(image: &[u8], code: &Code) -> Result<Functions> {
    let mut handle = null_mut();
    // SAFETY: the image is a cubin or NUL-terminated PTX, and the output is a live local.
    unsafe { call!(cuModuleLoadData(&mut handle, image.as_ptr().cast())) }?;
    // SAFETY: nothing has been launched from the module.
    resolve(handle, code.ptx).inspect_err(|_| _ = unsafe { call!(cuModuleUnload(handle)) })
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
