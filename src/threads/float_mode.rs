//! Keeps results independent of the caller's rounding mode, flush-to-zero and floating-point traps.

/// While this lives, the thread is in IEEE's default mode. Dropping it brings the earlier mode back.
///
/// The compiler does not know that arithmetic depends on the mode, so the work must be behind a call that it cannot
/// see through, such as a kernel's pointer.
pub(crate) struct DefaultFloatMode {
    earlier: Option<u64>,
}

impl DefaultFloatMode {
    #[inline(always)]
    pub(crate) fn enter() -> Self {
        let current = register::read();
        if current & register::MODE_BITS == register::DEFAULT {
            return Self { earlier: None };
        }
        register::write(register::DEFAULT);
        Self { earlier: Some(current) }
    }
}

impl Drop for DefaultFloatMode {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(earlier) = self.earlier {
            register::write(earlier);
        }
    }
}

/// MXCSR, whose low six bits record exceptions and are no part of the mode.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub(super) const MODE_BITS: u64 = 0xffc0;
    pub(super) const DEFAULT: u64 = 0x1f80;

    #[inline(always)]
    pub(super) fn read() -> u64 {
        let mut value = 0u32;
        // SAFETY: it stores four bytes in a live local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
        value.into()
    }

    #[inline(always)]
    pub(super) fn write(value: u64) {
        let value = value as u32;
        // SAFETY: the value is the default, which Rust assumes, or the one that the thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub(super) const MODE_BITS: u64 = u64::MAX;
    pub(super) const DEFAULT: u64 = 0;

    #[inline(always)]
    pub(super) fn read() -> u64 {
        let value;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) value, options(nostack, preserves_flags)) };
        value
    }

    #[inline(always)]
    pub(super) fn write(value: u64) {
        // SAFETY: the value is the default, which Rust assumes, or the one that the thread came with.
        unsafe { asm!("msr fpcr, {}", in(reg) value, options(nostack, preserves_flags)) };
    }
}

/// On other processors the caller's mode stays in force.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub(super) const MODE_BITS: u64 = 0;
    pub(super) const DEFAULT: u64 = 0;

    pub(super) fn read() -> u64 {
        0
    }

    pub(super) fn write(_: u64) {}
}
