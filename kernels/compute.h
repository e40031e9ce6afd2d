// What a kernel does between loading and storing. Each policy has a `Raw`, and turns inputs into outputs.
// `fetch` gives it the decoded values of an input after the first: as many as that has, or one for all.
//
// The kinds of number and the operation are chosen at run time, and the whole grid takes the same branches. So a few
// kernels serve every pair of dtypes, which matters because the driver may have to compile them at first use.
#pragma once

#include "number.h"

template <class Bits> struct Move {
    using Raw = Bits;

    template <int N> static INLINE auto decode(const KernelFormula&, u32, const Values<Raw, N>& raw) { return raw; }

    template <int N, class Fetch> static INLINE auto apply(const KernelFormula&, const Values<Raw, N>& first, Fetch)
    {
        return first;
    }
};

// Converts the inputs to the working type of `Numbers`, operates, and converts the result.
template <class Numbers> struct Compute {
    using Raw = typename Numbers::Raw;
    using Work = typename Numbers::Work;

    template <int N> static INLINE auto decode(const KernelFormula& formula, u32 input, const Values<Raw, N>& raw)
    {
        return Numbers{formula}.decode(formula.types[input], raw);
    }

    template <int N, class Fetch>
    static INLINE auto apply(const KernelFormula& formula, const Values<Raw, N>& first, Fetch fetch)
    {
        const Numbers numbers{formula};
        const Operation operation = formula.operation;
        const auto scale = [&](Work a) { return numbers.multiply(numbers.scale(), a); };
        auto result = decode(formula, 1, first);
        if (operation == Operation::Scale) result = result.map(scale);
#pragma unroll 1
        for (u32 input = 2; input < formula.operands; ++input) {
            auto other = fetch(input);
            if (operation == Operation::AddScaled || operation == Operation::SubScaled) other = other.map(scale);
            if (operation == Operation::Multiply || (operation == Operation::MultiplyAdd && input == 2))
                result = result.zip(other, [&](Work a, Work b) { return numbers.multiply(a, b); });
            else if (operation == Operation::Sub || operation == Operation::SubScaled)
                result = result.zip(other, [&](Work a, Work b) { return numbers.subtract(a, b); });
            else
                result = result.zip(other, [&](Work a, Work b) { return numbers.add(a, b); });
        }
        return numbers.encode(formula.types[0], result);
    }
};

template <class Bits, class Number> struct Builtin {
    using Raw = Bits;
    using Work = Number;

    const KernelFormula& formula;

    INLINE Work scale() const { return bitCast<Work>(static_cast<Raw>(formula.scale)); }
    INLINE Work add(Work a, Work b) const { return a + b; }
    INLINE Work subtract(Work a, Work b) const { return a - b; }
    INLINE Work multiply(Work a, Work b) const { return a * b; }
};

// Wrapping arithmetic does not depend on the sign, and neither does storing its result.
template <class Raw> struct Integers : Builtin<Raw, Raw> {

    template <int N> INLINE Values<Raw, N> decode(const Type& type, const Values<Raw, N>& raw) const
    {
        if (type.kind == NumberKind::Signed) return raw.map([&](Raw bits) { return Raw(signExtend(bits, type.size)); });
        return encode(type, raw);
    }

    template <int N> INLINE Values<Raw, N> encode(const Type& type, const Values<Raw, N>& values) const
    {
        return type.kind == NumberKind::Bool ? values.map([](Raw value) { return Raw(value != 0); }) : values;
    }
};

template <class Raw, class Real> struct Reals : Builtin<Raw, Real> {
    static constexpr bool kDouble = sizeof(Real) == 8;

    template <int N> INLINE Values<Real, N> decode(const Type& type, const Values<Raw, N>& raw) const
    {
        const auto each = [&](auto rule) { return raw.map([&](Raw bits) { return static_cast<Real>(rule(bits)); }); };
        switch (type.kind) {
        case NumberKind::Bool: return each([](Raw bits) { return bits != 0; });
        case NumberKind::Signed: return each([&](Raw bits) { return prepared(signExtend(bits, type.size)); });
        case NumberKind::Unsigned: return each([&](Raw bits) { return prepared(bits); });
        case NumberKind::F16: return each([](Raw bits) { return widenF16(static_cast<u16>(bits)); });
        case NumberKind::Bf16: return each([](Raw bits) { return widenBf16(static_cast<u32>(bits)); });
        case NumberKind::Fp8: return each([&](Raw bits) { return widenFp8(type.format, static_cast<u32>(bits)); });
        case NumberKind::E8m0: return each([](Raw bits) { return widenE8m0(static_cast<u32>(bits)); });
        case NumberKind::F32: return each([](Raw bits) { return bitCast<float>(static_cast<u32>(bits)); });
        default: return each([](Raw bits) { return bitCast<Real>(bits); });
        }
    }

    template <int N> INLINE Values<Raw, N> encode(const Type& type, const Values<Real, N>& values) const
    {
        const auto each = [&](auto rule) {
            return values.map([&](Real value) { return static_cast<Raw>(rule(value)); });
        };
        switch (type.kind) {
        case NumberKind::Bool: return each([](Real value) { return value != 0; });
        case NumberKind::Signed:
        case NumberKind::Unsigned: return whole(values).map([&](Real value) { return saturate<Raw>(value, type); });
        case NumberKind::F16: return each([](Real value) { return roundToF16(sticky(value)); });
        case NumberKind::Bf16: return each([](Real value) { return roundToBf16(sticky(value)); });
        case NumberKind::Fp8: return each([&](Real value) { return roundToFp8(type.format, sticky(value)); });
        case NumberKind::E8m0: return each([](Real value) { return roundToE8m0(sticky(value)); });
        case NumberKind::F32: return each([](Real value) { return bitCast<u32>(static_cast<float>(value)); });
        default: return each([](Real value) { return bitCast<Raw>(value); });
        }
    }

private:
    template <int N> INLINE Values<Real, N> whole(const Values<Real, N>& values) const
    {
        const Rounding rounding = this->formula.rounding;
        if (rounding == Rounding::TowardZero) return values;
        return values.map([&](Real value) { return toWhole(value, rounding); });
    }

    // In a plain cast to something narrower than a double, only that last step may round.
    template <class Integer> INLINE Integer prepared(Integer value) const
    {
        if constexpr (kDouble) {
            const KernelFormula& formula = this->formula;
            const NumberKind output = formula.types[0].kind;
            const bool narrows = output != NumberKind::F64 && output != NumberKind::Complex128;
            if (formula.operation == Operation::Convert && narrows) return sticky(value);
        }
        return value;
    }
};

// For any formula with a complex output. It works in doubles; rounding each result to a float gives exactly what
// arithmetic in floats would.
struct Complexes {
    using Raw = Bytes16;
    struct Work {
        double real, imaginary;
    };

    const KernelFormula& formula;

    INLINE Work scale() const { return {bitCast<double>(formula.scale), 0}; }
    INLINE Work add(Work a, Work b) const { return {rounded(a.real + b.real), rounded(a.imaginary + b.imaginary)}; }
    INLINE Work subtract(Work a, Work b) const { return add(a, {-b.real, -b.imaginary}); }

    INLINE Work multiply(Work a, Work b) const
    {
        const Work byReal{rounded(a.real * b.real), rounded(a.real * b.imaginary)};
        if (formula.work == NumberKind::F32 || formula.work == NumberKind::F64) return {byReal.real, 0};
        return add(byReal, {-rounded(a.imaginary * b.imaginary), rounded(a.imaginary * b.real)});
    }

    template <int N> INLINE Values<Work, N> decode(const Type& type, const Values<Raw, N>& raw) const
    {
        if (type.kind == NumberKind::Complex128) return raw.map([](Raw bits) { return bitCast<Work>(bits); });
        const auto low = raw.map([](Raw bits) { return bits.low; });
        if (type.kind == NumberKind::Complex64) {
            return low.map([](u64 bits) {
                return Work{bitCast<float>(static_cast<u32>(bits)), bitCast<float>(static_cast<u32>(bits >> 32))};
            });
        }
        return Reals<u64, double>{{formula}}.decode(type, low).map([](double real) { return Work{real, 0}; });
    }

    template <int N> INLINE Values<Raw, N> encode(const Type& type, const Values<Work, N>& values) const
    {
        if (type.kind == NumberKind::Complex128) return values.map([](Work value) { return bitCast<Raw>(value); });
        const auto bitsOf = [](double part) { return u64{bitCast<u32>(static_cast<float>(part))}; };
        return values.map([&](Work value) { return Raw{bitsOf(value.real) | bitsOf(value.imaginary) << 32, 0}; });
    }

private:
    INLINE double rounded(double value) const
    {
        return formula.work == NumberKind::F32 || formula.work == NumberKind::Complex64 ? static_cast<float>(value)
                                                                                        : value;
    }
};
