//! Casts and arithmetic over adjacent elements.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::number::{Arithmetic, Bf16, Bool, F16, Number};
use super::tier::{Instance, Kernel, Tier};
use super::vector::Vector;
use crate::dtype::Numeric;
use crate::engine::job::{Action, Op};

struct Args {
    /// The output and the inputs. Each input is the output or apart from it; none need be aligned.
    pointers: [*mut u8; 3],
    count: usize,
    scale: u64,
}

/// The kernel for one action.
#[derive(Clone, Copy)]
pub(super) struct Map {
    kernel: Instance<Args>,
    scale: u64,
}

/// Evaluates `$body` with `$name` as the Rust type of a [`Numeric`].
macro_rules! with_type {
    ($kind:expr, $name:ident => $body:expr) => {
        with_type!($kind, $name => $body; Bool Bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
            F16 F16, Bf16 Bf16, F32 f32, F64 f64)
    };
    ($kind:expr, $name:ident => $body:expr; $($variant:ident $type:ty),+) => {
        match $kind {
            $(Numeric::$variant => {
                type $name = $type;
                $body
            })+
        }
    };
}

impl Map {
    #[inline]
    pub(super) fn new(action: Action<'_>, tier: Tier) -> Self {
        match action {
            Action::Copy | Action::Fill(_) => Self { kernel: copy_bytes, scale: 0 },
            Action::Cast { from, to } => Self { kernel: cast_kernel(from, to, tier), scale: 0 },
            Action::Math { op, kind, scale } => {
                let kernel = match kind {
                    Numeric::Bool | Numeric::I8 | Numeric::U8 => math_kernel::<u8, u8>(op, tier),
                    Numeric::I16 | Numeric::U16 => math_kernel::<u16, u16>(op, tier),
                    Numeric::I32 | Numeric::U32 => math_kernel::<u32, u32>(op, tier),
                    Numeric::I64 | Numeric::U64 => math_kernel::<u64, u64>(op, tier),
                    Numeric::F16 => math_kernel::<F16, f32>(op, tier),
                    Numeric::Bf16 => math_kernel::<Bf16, f32>(op, tier),
                    Numeric::F32 => math_kernel::<f32, f32>(op, tier),
                    Numeric::F64 => math_kernel::<f64, f64>(op, tier),
                };
                Self { kernel, scale }
            }
        }
    }

    /// # Safety
    /// Each pointer that the action uses has `count` elements, and each input is the output or apart from it.
    #[inline]
    pub(super) unsafe fn apply(self, pointers: [*mut u8; 3], count: usize) {
        // SAFETY: passed on from the caller.
        unsafe { (self.kernel)(&Args { pointers, count, scale: self.scale }) }
    }
}

unsafe fn copy_bytes(args: &Args) {
    // SAFETY: passed on from the caller.
    unsafe { std::ptr::copy(args.pointers[1], args.pointers[0], args.count) }
}

fn cast_kernel(from: Numeric, to: Numeric, tier: Tier) -> Instance<Args> {
    #[cfg(target_arch = "x86_64")]
    match (from, to) {
        (Numeric::F32, Numeric::F16) if tier >= Tier::Avx2 => return f16c::narrow,
        (Numeric::F16, Numeric::F32) if tier >= Tier::Avx2 => return f16c::widen,
        _ => {}
    }
    with_type!(from, From => with_type!(to, To => tier.instance::<Elementwise<Cast<From, To>>>()))
}

#[inline]
fn math_kernel<T: Number, Work: Arithmetic>(op: Op, tier: Tier) -> Instance<Args> {
    macro_rules! by_op {
        ($($op:ident),+) => {
            match op { $(Op::$op => tier.instance::<Elementwise<Math<T, Work, { Op::$op as u8 }>>>()),+ }
        };
    }
    by_op!(Add, Sub, Scale, AddScaled, SubScaled)
}

/// What becomes of one element.
trait Rule {
    type In: Copy;
    type Out: Copy;
    const BINARY: bool;

    fn apply(a: Self::In, b: Self::In, scale: u64) -> Self::Out;
}

struct Cast<From, To>(PhantomData<(From, To)>);

impl<From: Number, To: Number> Rule for Cast<From, To> {
    type In = From;
    type Out = To;
    const BINARY: bool = false;

    #[inline(always)]
    fn apply(a: From, _: From, _: u64) -> To {
        a.cast()
    }
}

struct Math<T, Work, const OP: u8>(PhantomData<(T, Work)>);

impl<T: Number, Work: Arithmetic, const OP: u8> Rule for Math<T, Work, OP> {
    type In = T;
    type Out = T;
    const BINARY: bool = OP != Op::Scale as u8;

    #[inline(always)]
    fn apply(a: T, b: T, scale: u64) -> T {
        let (a, b, scale): (Work, Work, _) = (a.cast(), b.cast(), Work::from_scale(scale));
        match OP {
            _ if OP == Op::Add as u8 => a.add(b),
            _ if OP == Op::Sub as u8 => a.sub(b),
            _ if OP == Op::Scale as u8 => scale.mul(a),
            _ if OP == Op::AddScaled as u8 => a.add(scale.mul(b)),
            _ => a.sub(scale.mul(b)),
        }
        .cast()
    }
}

struct Elementwise<R>(PhantomData<R>);

impl<R: Rule> Kernel for Elementwise<R> {
    type Args = Args;

    #[inline(always)]
    unsafe fn run<V: Vector>(args: &Args) {
        // SAFETY: passed on from the caller.
        unsafe {
            let done = blocks::<R, 32>(args, 0);
            let done = blocks::<R, 8>(args, done);
            blocks::<R, 1>(args, done);
        }
    }
}

/// Does whole blocks of `N` elements from `done` on, and returns where it stopped. A block is read before it is
/// written, which lets the compiler vectorise it even though the output may be an input.
#[inline(always)]
unsafe fn blocks<R: Rule, const N: usize>(args: &Args, mut done: usize) -> usize {
    let Args { pointers: [out, a, b], count, scale } = *args;
    while count - done >= N {
        // SAFETY: the block lies within `count` elements. Memory that C never initialised may hold any value, but is
        // only ever turned into another value.
        unsafe {
            let a = a.cast::<R::In>().add(done).cast::<[R::In; N]>().read_unaligned();
            let b = if R::BINARY { b.cast::<R::In>().add(done).cast::<[R::In; N]>().read_unaligned() } else { a };
            let mut results = [MaybeUninit::<R::Out>::uninit(); N];
            for index in 0..N {
                results[index].write(R::apply(a[index], b[index], scale));
            }
            out.cast::<R::Out>().add(done).cast::<[MaybeUninit<R::Out>; N]>().write_unaligned(results);
            // Keeps the compiler from vectorising across blocks as well, which it does with gathers, six times slower.
            std::arch::asm!("", options(nomem, nostack, preserves_flags));
        }
        done += N;
    }
    done
}

/// Casts between `f32` and `f16` by the CPU's own instructions, which every tier above the baseline has. They give the
/// same bits as [`F16`]'s rules, NaN payloads aside, and several times as fast.
#[cfg(target_arch = "x86_64")]
mod f16c {
    use std::arch::x86_64::*;

    use super::{Args, Cast, F16, blocks};

    #[target_feature(enable = "avx2,f16c")]
    pub(super) unsafe fn narrow(args: &Args) {
        let ([out, a, _], whole) = (args.pointers, args.count / 8 * 8);
        // SAFETY: every block lies within `count` elements.
        unsafe {
            for at in (0..whole).step_by(8) {
                let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(a.add(4 * at).cast()));
                _mm_storeu_si128(out.add(2 * at).cast(), halves);
            }
            blocks::<Cast<f32, F16>, 1>(args, whole);
        }
    }

    #[target_feature(enable = "avx2,f16c")]
    pub(super) unsafe fn widen(args: &Args) {
        let ([out, a, _], whole) = (args.pointers, args.count / 8 * 8);
        // SAFETY: every block lies within `count` elements.
        unsafe {
            for at in (0..whole).step_by(8) {
                _mm256_storeu_ps(out.add(4 * at).cast(), _mm256_cvtph_ps(_mm_loadu_si128(a.add(2 * at).cast())));
            }
            blocks::<Cast<F16, f32>, 1>(args, whole);
        }
    }
}
