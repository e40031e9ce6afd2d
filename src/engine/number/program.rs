//! A computation as a few steps over adjacent elements: convert each input, operate, convert the result.
//!
//! The steps hand their values on through registers, which are blocks of stack memory that stay in the first-level
//! cache. So any mix of types needs only a kernel for each conversion and one for each operation.

use super::formula::{Computation, Operation};
use super::op::Rounding;
use super::step::Step;
use crate::dtype::{DType, Numeric};
use crate::engine::layout::{List, MAX_OPERANDS, Pointers};
use crate::engine::simd::{Aligned, Tier};
use crate::engine::tuning::REGISTER_BYTES;

/// One for each input, and one for the step that is running.
const REGISTERS: usize = MAX_OPERANDS;
/// Three for each input, as from fp8 to `f32` to `f64` to complex, the operation, and two for the output.
const MAX_INSTRUCTIONS: usize = 12;

/// An operand by its number, or from `MAX_OPERANDS` on, a register.
type Location = u8;
const OUTPUT: Location = 0;

#[derive(Clone, Copy, Debug, Default)]
struct Instruction {
    step: Option<Step>,
    /// Of the step's output and inputs.
    places: [Location; MAX_OPERANDS],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Program {
    instructions: List<Instruction, MAX_INSTRUCTIONS>,
    /// Bytes in an element of each operand.
    sizes: [usize; MAX_OPERANDS],
    /// The elements that fit a register in every type on the way.
    block: usize,
}

struct Builder {
    instructions: List<Instruction, MAX_INSTRUCTIONS>,
    /// Where the value of each input is now. Once the operation has run, the first is its result.
    values: [Location; MAX_OPERANDS - 1],
    widest: usize,
    tier: Tier,
}

impl Builder {
    /// Adds a step whose result replaces one of the values.
    fn push(&mut self, step: Option<Step>, inputs: [Location; MAX_OPERANDS - 1], value: usize) {
        let registers = (MAX_OPERANDS..MAX_OPERANDS + REGISTERS).map(|place| place as Location);
        let free = registers.into_iter().find(|register| !self.values.contains(register)).unwrap_or(OUTPUT);
        self.instructions.push(Instruction { step, places: [free, inputs[0], inputs[1], inputs[2]] });
        self.values[value] = free;
    }

    fn convert(&mut self, value: usize, to: Numeric, mut from: Numeric) {
        while from != to {
            let (step, reached) = Step::towards(to, from, self.tier);
            self.push(Some(step), [self.values[value]; _], value);
            self.widest = self.widest.max(reached.size());
            from = reached;
        }
    }

    /// Converts the inputs, and operates. Returns the type of the result.
    fn operate(&mut self, &Computation { operation, work, types, scale, .. }: &Computation) -> Numeric {
        for input in 0..operation.inputs() {
            self.convert(input, work, types[1 + input]);
        }
        if operation != Operation::Convert {
            self.push(Step::operation(operation, work, scale, self.tier), self.values, 0);
        }
        work
    }

    /// The same for an exact computation, whose step knows which inputs are signed.
    fn operate_exactly(&mut self, computation: &Computation) -> Numeric {
        for input in 0..computation.operation.inputs() {
            let kind = computation.types[1 + input];
            self.convert(input, if kind.is_signed_integer() { Numeric::I64 } else { Numeric::U64 }, kind);
        }
        let (step, result) = Step::exact(computation, self.tier);
        self.push(Some(step), self.values, 0);
        result
    }

    /// Makes a float result whole, unless its cast is to truncate it. Returns its type.
    fn round(&mut self, result: Numeric, rounding: Rounding) -> Numeric {
        if rounding == Rounding::TowardZero {
            return result;
        }
        let float = if result.fits_f32() { Numeric::F32 } else { Numeric::F64 };
        self.convert(0, float, result);
        self.push(Some(Step::to_whole(float, rounding, self.tier)), [self.values[0]; _], 0);
        float
    }
}

impl Program {
    pub(crate) fn new(computation: &Computation, tier: Tier) -> Self {
        let Computation { work, types, rounding, .. } = *computation;
        let mut builder = Builder { instructions: List::default(), values: [1, 2, 3], widest: work.size(), tier };
        if let Some(step) = Step::whole(computation, tier) {
            builder.push(Some(step), builder.values, 0);
        } else {
            let result = if computation.is_exact() {
                builder.operate_exactly(computation)
            } else {
                builder.operate(computation)
            };
            let rounded = builder.round(result, rounding);
            builder.convert(0, types[0], rounded);
        }
        let mut instructions = builder.instructions;
        if let Some(last) = instructions.last_mut() {
            last.places[0] = OUTPUT;
        }
        Self { instructions, sizes: types.map(Numeric::size), block: REGISTER_BYTES / builder.widest }
    }

    /// For a scale and a bias that are one number each, if one step does that.
    pub(crate) fn affine(operation: Operation, dtypes: [DType; 3], tier: Tier) -> Option<Self> {
        let only = Instruction { step: Some(Step::affine(operation, dtypes, tier)?), places: [OUTPUT, 1, 2, 3] };
        Some(Self {
            instructions: [only].into_iter().collect(),
            sizes: [dtypes[0].size(), dtypes[1].size(), 0, 0],
            block: usize::MAX,
        })
    }

    #[cfg(test)]
    pub(crate) fn steps(&self) -> usize {
        self.instructions.len()
    }

    /// # Safety
    /// Each operand has `count` elements, and each input is the output or apart from it.
    #[inline]
    pub(crate) unsafe fn run(&self, operands: Pointers, count: usize) {
        // SAFETY: the steps were chosen for the types of these operands.
        unsafe {
            match &*self.instructions {
                [Instruction { step: Some(step), .. }] => step.run(operands, count),
                _ => self.run_through_registers(operands, count),
            }
        }
    }

    #[inline(never)]
    unsafe fn run_through_registers(&self, operands: Pointers, count: usize) {
        let mut registers = [Aligned::<REGISTER_BYTES>::NEW; REGISTERS];
        let mut addresses = [std::ptr::null_mut(); MAX_OPERANDS + REGISTERS];
        for (address, register) in addresses[MAX_OPERANDS..].iter_mut().zip(&mut registers) {
            *address = register.data();
        }
        for first in (0..count).step_by(self.block) {
            for operand in 0..MAX_OPERANDS {
                addresses[operand] = operands[operand].wrapping_add(first * self.sizes[operand]);
            }
            for Instruction { step, places } in self.instructions.iter() {
                let step = step.as_ref().expect("every working type has its operations");
                let pointers = places.map(|place| addresses[usize::from(place)]);
                // SAFETY: the block lies within each operand and fits each register.
                unsafe { step.run(pointers, self.block.min(count - first)) }
            }
        }
    }
}
