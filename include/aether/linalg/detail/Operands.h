// How the factorisations read and write their operands. They work on local row-major copies, so an output may be an
// input.
#pragma once

#include "aether/detail/FloatBits.h"
#include "aether/detail/Indexed.h"

namespace aether {
namespace linalg {

inline constexpr size_t max_dim = 32;

} // namespace linalg

namespace detail::dense {

template <class T, size_t N>
concept Supported = Real<T> && N >= 1 && N <= linalg::max_dim;

// The length of a C array or a std::array, and otherwise dyn.
template <class X> inline constexpr size_t kArrayLength = dyn;
template <class T, size_t N> inline constexpr size_t kArrayLength<T[N]> = N;
template <template <class, size_t> class Array, class T, size_t N>
    requires(sizeof(Array<T, N>) == N * sizeof(T))
inline constexpr size_t kArrayLength<Array<T, N>> = N;

template <class X>
concept Nested = !Shaped<X> && requires(const Bare<X>& x) { x[0][0]; };
template <class X>
concept Flat = !Operand<X> && !Shaped<X> && !Nested<X> && requires(const Bare<X>& x) { x[0]; };

// Entry (r, c) of an operand with this many columns. A vector is one column.
template <size_t Columns, class X> AETHER_INLINE_ decltype(auto) place(X& x, size_t r, [[maybe_unused]] size_t c)
{
    if constexpr (Nested<X>)
        return x[r][c];
    else if constexpr (Flat<X>)
        return x[r * Columns + c];
    else if constexpr (ExtentsOf<X>::Rank == 2)
        return detail::entryOf(x, r, c);
    else
        return detail::entryOf(x, r);
}

template <class X> struct ScalarOfOperand;
template <Shaped X> struct ScalarOfOperand<X> : Type<ElementOf<X>> {};
template <Flat X> struct ScalarOfOperand<X> : Type<Bare<decltype(declared<X>()[0])>> {};
template <Nested X> struct ScalarOfOperand<X> : Type<Bare<decltype(declared<X>()[0][0])>>{};
template <class X> using Scalar = typename ScalarOfOperand<Bare<X>>::type;

// The rows of an operand that has a shape, and otherwise dyn.
template <class X> inline constexpr size_t kRows = dyn;
template <Shaped X> inline constexpr size_t kRows<X> = ExtentsOf<X>::static_extent(0);
template <Nested X> inline constexpr size_t kRows<X> = kArrayLength<Bare<X>>;

// N if it was given, and otherwise the size of the matrix A.
template <size_t N, class A> inline constexpr size_t kSize = N == dyn ? kRows<A> : N;

// A shape must match, and a flat array must be long enough. A pointer is trusted.
template <class X, size_t Rows, size_t Columns> AETHER_HD_ constexpr bool fits()
{
    if constexpr (Shaped<X>)
        return kSame<ExtentsOf<X>, extents<Rows, Columns>> || (Columns == 1 && kSame<ExtentsOf<X>, extents<Rows>>);
    else if constexpr (Nested<X>)
        return (kRows<X> == Rows || kRows<X> == dyn) && kArrayLength<Bare<decltype(declared<X>()[0])>> == Columns;
    else
        return kArrayLength<X> >= Rows * Columns;
}

template <class X, size_t Rows, size_t Columns>
concept Input = Supported<Scalar<X>, Rows> && Columns >= 1 && fits<Bare<X>, Rows, Columns>();

template <class X, size_t Rows, size_t Columns>
concept Output = Input<X, Rows, Columns> && !Lazy<X> &&
                 requires(X& x) { requires kMutable<decltype(dense::place<Columns>(x, 0, 0))>; };

// A square matrix of size N or, if that is dyn, of the size that its type has.
template <class A, size_t N>
concept Square = Input<A, kSize<N, A>, kSize<N, A>>;

template <class A, class T, size_t N>
concept SquareOf = Square<A, N> && kSame<Scalar<A>, T>;

template <size_t Columns, class T, size_t Size, class X>
AETHER_INLINE_ void load(T (&to)[Size], const X& operand, const SampleIndex& i)
{
    const auto& from = detail::indexable(operand, i);
    AETHER_ROLLED_
    for (size_t r = 0; r < Size / Columns; ++r) {
        AETHER_ROLLED_
        for (size_t c = 0; c < Columns; ++c) to[r * Columns + c] = static_cast<T>(dense::place<Columns>(from, r, c));
    }
}

// Stores the values if `info` is 0, and otherwise zeros.
template <size_t Columns, class X, class T, size_t Size>
AETHER_INLINE_ void store(X& to, const T (&from)[Size], int32_t info = 0)
{
    AETHER_ROLLED_
    for (size_t r = 0; r < Size / Columns; ++r) {
        AETHER_ROLLED_
        for (size_t c = 0; c < Columns; ++c)
            dense::place<Columns>(to, r, c) = static_cast<Scalar<X>>(info == 0 ? from[r * Columns + c] : T{0});
    }
}

// Loads the symmetric part of a square operand. Halving first cannot overflow.
template <size_t N, class T, class X> AETHER_INLINE_ void loadSymmetric(T (&to)[N * N], const X& operand)
{
    dense::load<N>(to, operand, detail::sampleAmong(operand));
    AETHER_ROLLED_
    for (size_t r = 1; r < N; ++r) {
        AETHER_ROLLED_
        for (size_t c = 0; c < r; ++c) {
            const T lower = to[r * N + c];
            const T upper = to[c * N + r];
            to[r * N + c] = lower == upper ? lower : lower / 2 + upper / 2;
            to[c * N + r] = to[r * N + c];
        }
    }
}

template <class T> AETHER_INLINE_ void exchange(T& a, T& b)
{
    const T first = a;
    a = b;
    b = first;
}

template <size_t Columns, class T> AETHER_INLINE_ void exchangeRows(T* matrix, size_t a, size_t b)
{
    AETHER_ROLLED_
    for (size_t c = 0; c < Columns; ++c) dense::exchange(matrix[a * Columns + c], matrix[b * Columns + c]);
}

template <size_t N, class T> AETHER_INLINE_ void setIdentity(T (&matrix)[N * N])
{
    AETHER_ROLLED_
    for (size_t k = 0; k < N * N; ++k) matrix[k] = k % (N + 1) == 0 ? T{1} : T{0};
}

} // namespace detail::dense
} // namespace aether
