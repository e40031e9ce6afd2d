//! Compiles a kernel once for each instruction set, and picks one at run time.

use std::ffi::CStr;

#[cfg(target_arch = "x86_64")]
use super::vector::{Avx2, Avx512};
use super::vector::{Baseline, Vector};
use crate::fork::Setting;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    Baseline,
    Avx2,
    Avx512,
}

/// A build for tests leaves out the kernels that its machine cannot run, which are a fifth of its code.
#[cfg(target_arch = "x86_64")]
const HAS_AVX512_KERNELS: bool = cfg!(any(cpu_has_avx512, not(any(test, sanitized))));

/// A loop that is compiled for every tier.
pub(crate) trait Kernel {
    type Args;

    /// Implementations are `#[inline(always)]`, so that they take on the caller's instruction set.
    ///
    /// # Safety
    /// The CPU has `V`'s instructions, and `args` meets the kernel's own conditions.
    unsafe fn run<V: Vector>(args: &Self::Args);
}

/// A kernel compiled for one tier.
pub(crate) type Instance<Args> = unsafe fn(&Args);

/// The vector instructions in use: `"baseline"`, `"avx2"` or `"avx512"`. Setting `AETHER_SIMD` to one of these
/// lowers it.
pub fn vector_tier() -> &'static str {
    vector_tier_c_str().to_str().unwrap_or_default()
}

pub(crate) fn vector_tier_c_str() -> &'static CStr {
    Tier::best().name()
}

macro_rules! compiled {
    ($vector:ty $(, $features:literal)?) => {{
        $(#[target_feature(enable = $features)])?
        unsafe fn instance<K: Kernel>(args: &K::Args) {
            // SAFETY: an instance is made only for a tier that the CPU has.
            unsafe { K::run::<$vector>(args) }
        }
        instance::<K>
    }};
}

impl Tier {
    /// The tiers that this CPU has, lowest first.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        [Self::Baseline, Self::Avx2, Self::Avx512].into_iter().take_while(|tier| match tier {
            Self::Baseline => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => {
                is_x86_feature_detected!("avx2")
                    && is_x86_feature_detected!("f16c")
                    && is_x86_feature_detected!("popcnt")
                    && is_x86_feature_detected!("bmi1")
                    && is_x86_feature_detected!("bmi2")
            }
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                HAS_AVX512_KERNELS
                    && is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512dq")
                    && is_x86_feature_detected!("avx512vl")
            }
            #[cfg(not(target_arch = "x86_64"))]
            _ => false,
        })
    }

    #[inline(always)]
    pub(crate) fn best() -> Self {
        static BEST: Setting = Setting::new();
        let find = || {
            let asked = std::env::var("AETHER_SIMD").unwrap_or_default();
            let named = Tier::available().find(|tier| tier.name().to_bytes().eq_ignore_ascii_case(asked.as_bytes()));
            named.or(Tier::available().last()).unwrap_or(Tier::Baseline) as usize
        };
        match BEST.get(find) {
            0 => Self::Baseline,
            1 => Self::Avx2,
            _ => Self::Avx512,
        }
    }

    /// The 16-byte lanes in a vector.
    #[inline(always)]
    pub(crate) fn lanes(self) -> usize {
        1 << self as usize
    }

    fn name(self) -> &'static CStr {
        [c"baseline", c"avx2", c"avx512"][self as usize]
    }

    #[inline]
    pub(crate) fn instance<K: Kernel>(self) -> Instance<K::Args> {
        self.wide_instance::<K>().unwrap_or(compiled!(Baseline))
    }

    /// Runs a plain loop with this tier's instructions, up to AVX2. Its closure must be marked `#[inline(always)]`.
    #[inline]
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if self >= Self::Avx2 {
            #[target_feature(enable = "avx2,bmi1,bmi2")]
            fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: the CPU has this tier.
            return unsafe { with_avx2(work) };
        }
        work()
    }

    /// For a kernel that needs more than the baseline has.
    #[inline]
    pub(crate) fn wide_instance<K: Kernel>(self) -> Option<Instance<K::Args>> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 if HAS_AVX512_KERNELS => {
                Some(compiled!(Avx512, "avx512bw,avx512dq,avx512vl,popcnt,bmi1,bmi2"))
            }
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Some(compiled!(Avx2, "avx2,f16c,popcnt,bmi1,bmi2")),
            _ => None,
        }
    }
}
