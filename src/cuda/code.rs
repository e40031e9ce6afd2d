//! The kernels as the build has embedded them: the committed PTX, and machine code if it found a CUDA toolkit.

/// One file of `kernels/ptx`.
pub(super) struct Code {
    name: &'static str,
    /// With a NUL at the end.
    pub ptx: &'static str,
    /// Each with its architecture, as in sm_90.
    cubins: &'static [(i32, &'static Cubin<[u8]>)],
}

/// An ELF file, whose headers the driver reads in place.
#[repr(C, align(8))]
struct Cubin<Bytes: ?Sized>(Bytes);

/// `kernels/embed.rs` writes it.
static ALL: &[Code] = include!(concat!(env!("OUT_DIR"), "/code.rs"));

impl Code {
    pub(super) fn named(name: &str) -> &'static Self {
        ALL.iter().find(|code| code.name == name).expect("every module has its PTX")
    }

    /// Machine code runs on GPUs of its own major version, from its own minor one on.
    pub(super) fn machine_code(&self, capability: i32) -> Option<&'static [u8]> {
        let runs = |architecture: i32| architecture / 10 == capability / 10 && architecture <= capability;
        let newest = self.cubins.iter().filter(|(architecture, _)| runs(*architecture)).max_by_key(|each| each.0);
        newest.map(|(_, cubin)| &cubin.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_gets_the_newest_machine_code_that_runs_on_it() {
        let code = Code { name: "", ptx: "", cubins: &[(80, &Cubin([80])), (86, &Cubin([86])), (100, &Cubin([100]))] };
        let chosen =
            [75, 80, 85, 86, 89, 90, 103, 120].map(|capability| code.machine_code(capability).map(|bytes| bytes[0]));
        assert_eq!(chosen, [None, Some(80), Some(80), Some(86), Some(86), None, Some(100), None]);
    }
}
