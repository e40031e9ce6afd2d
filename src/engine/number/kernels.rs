//! The kernels that cast or compute over adjacent elements.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::exact::Exact;
use super::formula::Operation;
use super::minifloat::Minifloat;
use super::rules::{Arithmetic, Complex, Number, Whole, round_to_bf16, round_to_e8m0, widen_bf16, widen_e8m0};
use crate::dtype::Numeric;
use crate::engine::layout::Pointers;
use crate::engine::simd::{Kernel, Vector};

/// What a kernel needs besides its operands.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Constants {
    pub scale: u64,
    /// Only for [`Affine`], whose kernel fills both in by its operation.
    pub bias: u64,
    pub operation: Operation,
    pub format: Minifloat,
    /// For exact arithmetic: which inputs are signed, and the integer type of the result, unless that is an `f64`.
    pub signed: [bool; 3],
    pub integer: Option<Numeric>,
}

pub(super) struct Elements {
    /// The output and the inputs. Each input is the output or apart from it; none need be aligned.
    pub pointers: Pointers,
    pub count: usize,
    /// They outlive the call. A copy would wait for the narrower stores that have just made them.
    pub constants: *const Constants,
}

/// What becomes of a few elements.
pub(super) trait Rule {
    type In: Copy;
    type Out: Copy;
    const INPUTS: usize = 1;
    /// It has no vector form, so blocks would only make it longer.
    const IS_SCALAR: bool = false;

    /// Unused inputs repeat the first.
    ///
    /// # Safety
    /// The CPU has `V`'s instructions.
    unsafe fn apply<V: Vector, const N: usize>(inputs: [[Self::In; N]; 3], constants: Constants) -> [Self::Out; N];
}

/// `std::array::from_fn`, but always inlined, so that it takes on the tier's instructions.
#[inline(always)]
fn each<T: Copy, const N: usize>(make: impl Fn(usize) -> T) -> [T; N] {
    let mut results = [MaybeUninit::<T>::uninit(); N];
    for (index, result) in results.iter_mut().enumerate() {
        result.write(make(index));
    }
    // SAFETY: every entry was just written.
    unsafe { results.as_ptr().cast::<[T; N]>().read() }
}

/// Declares a rule that takes one input, a value at a time.
macro_rules! conversion {
    ($name:ident$(<$($parameter:ident),+>)?, |$value:ident: $from:ty, $constants:pat_param| -> $to:ty $body:block) => {
        pub(super) struct $name$(<$($parameter),+>(PhantomData<($($parameter,)+)>))?;

        impl$(<$($parameter: Number),+>)? Rule for $name$(<$($parameter),+>)? {
            type In = $from;
            type Out = $to;

            #[inline(always)]
            unsafe fn apply<V: Vector, const N: usize>(inputs: [[$from; N]; 3], $constants: Constants) -> [$to; N] {
                each(#[inline(always)] |index| {
                    let $value = inputs[0][index];
                    $body
                })
            }
        }
    };
}

conversion!(Cast<From, To>, |value: From, _| -> To { value.cast() });
conversion!(ToComplex<T>, |real: T, _| -> Complex<T> { Complex { real, imaginary: T::from_u64(0) } });
conversion!(CastComplex<From, To>, |value: Complex<From>, _| -> Complex<To> {
    Complex { real: value.real.cast(), imaginary: value.imaginary.cast() }
});
conversion!(FromFp8, |code: u8, constants| -> f32 { constants.format.widen(code.into()) });
conversion!(ToFp8, |value: f32, constants| -> u8 { constants.format.round(value) as u8 });
conversion!(FromE8m0, |code: u8, _| -> f32 { widen_e8m0(code) });
conversion!(ToE8m0, |value: f32, _| -> u8 { round_to_e8m0(value) });

/// A type that operands of arithmetic are stored in. The functions need a CPU with `V`'s instructions.
pub(super) trait Stored: Copy {
    type Work: Arithmetic;

    unsafe fn widen<V: Vector, const N: usize>(values: [Self; N]) -> [Self::Work; N];
    unsafe fn round<V: Vector, const N: usize>(values: [Self::Work; N]) -> [Self; N];
}

impl<T: Arithmetic> Stored for T {
    type Work = T;

    #[inline(always)]
    unsafe fn widen<V: Vector, const N: usize>(values: [T; N]) -> [T; N] {
        values
    }

    #[inline(always)]
    unsafe fn round<V: Vector, const N: usize>(values: [T; N]) -> [T; N] {
        values
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Bf16(u16);

impl Stored for Bf16 {
    type Work = f32;

    #[inline(always)]
    unsafe fn widen<V: Vector, const N: usize>(values: [Self; N]) -> [f32; N] {
        each(|index| widen_bf16(values[index].0))
    }

    #[inline(always)]
    unsafe fn round<V: Vector, const N: usize>(values: [f32; N]) -> [Self; N] {
        each(|index| Self(round_to_bf16(values[index])))
    }
}

/// Every tier above the baseline has instructions for it, which give the same bits, NaN payloads aside.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct F16(u16);

impl Stored for F16 {
    type Work = f32;

    #[inline(always)]
    unsafe fn widen<V: Vector, const N: usize>(values: [Self; N]) -> [f32; N] {
        let mut singles = [0.0; N];
        // SAFETY: the caller vouches for the memory; both arrays have `N` elements.
        if unsafe { V::widen_halves::<N>(singles.as_mut_ptr(), values.as_ptr().cast()) } {
            return singles;
        }
        each(
            #[inline(always)]
            |index| Minifloat::F16.widen(values[index].0.into()),
        )
    }

    #[inline(always)]
    unsafe fn round<V: Vector, const N: usize>(values: [f32; N]) -> [Self; N] {
        let mut halves = [Self(0); N];
        // SAFETY: the caller vouches for the memory; both arrays have `N` elements.
        if unsafe { V::round_to_halves::<N>(halves.as_mut_ptr().cast(), values.as_ptr()) } {
            return halves;
        }
        each(
            #[inline(always)]
            |index| Self(Minifloat::F16.round(values[index]) as u16),
        )
    }
}

pub(super) struct Widen<T>(PhantomData<T>);

impl<T: Stored> Rule for Widen<T> {
    type In = T;
    type Out = T::Work;

    #[inline(always)]
    unsafe fn apply<V: Vector, const N: usize>(inputs: [[T; N]; 3], _: Constants) -> [T::Work; N] {
        // SAFETY: the CPU has `V`'s instructions.
        unsafe { T::widen::<V, N>(inputs[0]) }
    }
}

pub(super) struct Round<T>(PhantomData<T>);

impl<T: Stored> Rule for Round<T> {
    type In = T::Work;
    type Out = T;

    #[inline(always)]
    unsafe fn apply<V: Vector, const N: usize>(inputs: [[T::Work; N]; 3], _: Constants) -> [T; N] {
        // SAFETY: the CPU has `V`'s instructions.
        unsafe { T::round::<V, N>(inputs[0]) }
    }
}

/// An [`Operation`], by its number, on operands that are all of one type.
pub(super) struct Math<T, const OPERATION: usize>(PhantomData<T>);

impl<T: Stored, const OPERATION: usize> Rule for Math<T, OPERATION> {
    type In = T;
    type Out = T;
    const INPUTS: usize = Operation::ALL[OPERATION].inputs();

    #[inline(always)]
    unsafe fn apply<V: Vector, const N: usize>(inputs: [[T; N]; 3], constants: Constants) -> [T; N] {
        let s = T::Work::from_scale(constants.scale);
        // SAFETY: the CPU has `V`'s instructions.
        unsafe {
            let a = T::widen::<V, N>(inputs[0]);
            let b = T::widen::<V, N>(inputs[1]);
            let c = T::widen::<V, N>(inputs[2]);
            T::round::<V, N>(each(
                #[inline(always)]
                |index| match const { Operation::ALL[OPERATION] } {
                    Operation::Convert => a[index],
                    Operation::Add => a[index].add(b[index]),
                    Operation::Sub => a[index].sub(b[index]),
                    Operation::Scale => s.mul(a[index]),
                    Operation::AddScaled => a[index].add(s.mul(b[index])),
                    Operation::SubScaled => a[index].sub(s.mul(b[index])),
                    Operation::Multiply => a[index].mul(b[index]),
                    Operation::MultiplyAdd => a[index].mul(b[index]).add(c[index]),
                },
            ))
        }
    }
}

/// Rounds floats to whole ones.
pub(super) struct ToWhole<T, const DOWN: bool>(PhantomData<T>);

impl<T: Whole, const DOWN: bool> Rule for ToWhole<T, DOWN> {
    type In = T;
    type Out = T;

    #[inline(always)]
    unsafe fn apply<V: Vector, const N: usize>([values, ..]: [[T; N]; 3], _: Constants) -> [T; N] {
        each(
            #[inline(always)]
            |index| if DOWN { values[index].down() } else { values[index].nearest() },
        )
    }
}

/// The [`Operation`] of a scaled conversion, by its number, on integers that have been widened to 64 bits.
pub(super) struct ExactMath<const OPERATION: usize>;

impl<const OPERATION: usize> Rule for ExactMath<OPERATION> {
    type In = u64;
    type Out = u64;
    const INPUTS: usize = Operation::ALL[OPERATION].inputs();
    const IS_SCALAR: bool = true;

    #[inline(always)]
    unsafe fn apply<V: Vector, const N: usize>(inputs: [[u64; N]; 3], constants: Constants) -> [u64; N] {
        each(
            #[inline(always)]
            |index| {
                let read = |input: usize| Exact::new(inputs[input][index], constants.signed[input]);
                let result = match const { Operation::ALL[OPERATION] } {
                    Operation::Add => read(0).plus(read(1)),
                    Operation::Multiply => read(0).times(read(1)),
                    _ => read(0).times(read(1)).plus(read(2)),
                };
                constants.integer.map_or_else(|| result.to_f64().to_bits(), |kind| result.saturated(kind))
            },
        )
    }
}

/// `a * scale + bias` between two conversions, all in registers. The scale and the bias are one number each, of the
/// working type.
pub(super) struct Affine<Before, After>(PhantomData<(Before, After)>);

impl<Before: Rule<Out: Arithmetic>, After: Rule<In = Before::Out>> Rule for Affine<Before, After> {
    type In = Before::In;
    type Out = After::Out;

    #[inline(always)]
    unsafe fn apply<V: Vector, const N: usize>(inputs: [[Self::In; N]; 3], constants: Constants) -> [Self::Out; N] {
        let (scale, bias) = (Before::Out::from_scale(constants.scale), Before::Out::from_scale(constants.bias));
        // SAFETY: the CPU has `V`'s instructions.
        unsafe {
            let values = Before::apply::<V, N>(inputs, constants);
            After::apply::<V, N>(
                [each(
                    #[inline(always)]
                    |index| values[index].mul(scale).add(bias),
                ); 3],
                constants,
            )
        }
    }
}

impl<Before: Rule<Out: Arithmetic>, After: Rule<In = Before::Out>> Kernel for Affine<Before, After> {
    type Args = Elements;

    #[inline(always)]
    unsafe fn run<V: Vector>(elements: &Elements) {
        let ([dst, src, first, second], count) = (elements.pointers, elements.count);
        // SAFETY: the constants outlive the call, and each term is one number of the working type.
        unsafe {
            let [scale, bias] = read_terms((*elements.constants).operation, size_of::<Before::Out>(), first, second);
            let constants = Constants { scale, bias, ..Constants::default() };
            let span = Elements { pointers: [dst, src, src, src], count, constants: &constants };
            let done = blocks::<V, Self, 8>(&span, blocks::<V, Self, 32>(&span, 0));
            blocks::<V, Self, 1>(&span, blocks::<V, Self, 4>(&span, done));
        }
    }
}

/// The bits of the scale and the bias of a scaled conversion, from its second and third input.
///
/// # Safety
/// Each that the operation has is a float of `size` bytes, which is 4 or 8.
#[inline(always)]
pub(crate) unsafe fn read_terms(operation: Operation, size: usize, first: *const u8, second: *const u8) -> [u64; 2] {
    let is_double = size == size_of::<f64>();
    let bits = |value: f64| if is_double { value.to_bits() } else { (value as f32).to_bits().into() };
    // SAFETY: only terms that the operation has are read.
    let read = |term: *const u8| unsafe {
        if is_double { term.cast::<u64>().read_unaligned() } else { term.cast::<u32>().read_unaligned().into() }
    };
    // Multiplying by 1 and adding -0 change no value, not even the sign of a zero.
    match operation {
        Operation::Convert => [bits(1.0), bits(-0.0)],
        Operation::Multiply => [read(first), bits(-0.0)],
        Operation::Add => [bits(1.0), read(first)],
        _ => [read(first), read(second)],
    }
}

/// A float type that small integers are scaled into, within another kernel's loop.
pub(crate) trait Scaling: Copy {
    /// # Safety
    /// The CPU has `V`'s instructions.
    unsafe fn scaled<V: Vector, const N: usize>(values: [i32; N], terms: [u64; 2]) -> [Self; N];
}

impl<T: Stored<Work = f32>> Scaling for T {
    #[inline(always)]
    unsafe fn scaled<V: Vector, const N: usize>(values: [i32; N], [scale, bias]: [u64; 2]) -> [T; N] {
        // SAFETY: the CPU has the instructions.
        unsafe {
            Affine::<Cast<i32, f32>, Round<T>>::apply::<V, N>(
                [values; 3],
                Constants { scale, bias, ..Constants::default() },
            )
        }
    }
}

/// Applies a rule to a span.
pub(super) struct Map<R>(PhantomData<R>);

impl<R: Rule> Kernel for Map<R> {
    type Args = Elements;

    #[inline(always)]
    unsafe fn run<V: Vector>(span: &Elements) {
        // SAFETY: each call goes on where the last one stopped, within the count.
        unsafe {
            let widest = size_of::<R::In>().max(size_of::<R::Out>());
            let done = if widest < 16 && !R::IS_SCALAR { blocks::<V, R, 32>(span, 0) } else { 0 };
            let done = if R::IS_SCALAR { 0 } else { blocks::<V, R, 8>(span, done) };
            blocks::<V, R, 1>(span, done);
        }
    }
}

/// Does whole blocks of `N` elements from `done` on, and returns where it stopped. A block is read before it is
/// written, which lets the compiler vectorise it even though the output may be an input.
#[inline(always)]
unsafe fn blocks<V: Vector, R: Rule, const N: usize>(span: &Elements, mut done: usize) -> usize {
    let Elements { pointers, count, .. } = *span;
    // SAFETY: the constants outlive the call.
    let constants = unsafe { *span.constants };
    while count - done >= N {
        // SAFETY: the block lies within `count` elements. Memory that C never initialised may hold any value, but is
        // only ever turned into another value.
        unsafe {
            let read = |input: usize| {
                let operand = if input <= R::INPUTS { input } else { 1 };
                pointers[operand].cast::<R::In>().add(done).cast::<[R::In; N]>().read_unaligned()
            };
            let results = R::apply::<V, N>([read(1), read(2), read(3)], constants);
            pointers[0].cast::<R::Out>().add(done).cast::<[R::Out; N]>().write_unaligned(results);
            // Keeps the compiler from vectorising across blocks as well, which it does with gathers, six times slower.
            std::arch::asm!("", options(nomem, nostack, preserves_flags));
        }
        done += N;
    }
    done
}
