// The base of every expression, with the operations that are spelt as members.
//
// An expression has `element_type`, `element_extents`, `isLeaf` and `template <size_t... Is> eval(SampleIndex) const`;
// users may write their own. Operations are lazy. They refer to a named leaf, and keep anything else by value.
#pragma once

#include "aether/detail/Number.h"

namespace aether {

// Through this base, an unqualified call finds the functions of expr/Elementwise.h.
namespace detail::elementwise {
template <class Derived> struct Found {};
} // namespace detail::elementwise

// Each lazy member comes twice: its node refers to a named object, and copies a temporary one. The parameter `D` is
// never given; it delays the checks until Derived is complete.
//
// Our constructors name this empty base, or nvcc 12.0 would take it for uninitialised in a constant expression.
template <class Derived, class T> class Expression : public detail::elementwise::Found<Derived> {
    static constexpr bool kIsMask = detail::kSame<const T, const bool>;

public:
    using element_type = T;
    using working_type = working_type_t<T>;

    // Each element converted as by static_cast, so that expressions of different types can meet.
    template <class To> AETHER_INLINE_ constexpr auto cast() const& { return detail::castOf<To>(named()); }
    template <class To> AETHER_INLINE_ constexpr auto cast() const&& { return detail::castOf<To>(temporary()); }

    // Parts of a vector or a matrix, for reading.
    template <size_t First, size_t N, detail::HasSegment<First, N> D = Derived>
    AETHER_INLINE_ constexpr auto segment() const&
    {
        return detail::lineOf<First, N>(named());
    }
    template <size_t First, size_t N, detail::HasSegment<First, N> D = Derived>
    AETHER_INLINE_ constexpr auto segment() const&&
    {
        return detail::lineOf<First, N>(temporary());
    }

    template <size_t N, detail::HasSegment<0, N> D = Derived> AETHER_INLINE_ constexpr auto head() const&
    {
        return detail::lineOf<0, N>(named());
    }
    template <size_t N, detail::HasSegment<0, N> D = Derived> AETHER_INLINE_ constexpr auto head() const&&
    {
        return detail::lineOf<0, N>(temporary());
    }

    template <size_t N, detail::HasSegment<0, N> D = Derived> AETHER_INLINE_ constexpr auto tail() const&
    {
        return detail::lineOf<detail::kSizeOf<D> - N, N>(named());
    }
    template <size_t N, detail::HasSegment<0, N> D = Derived> AETHER_INLINE_ constexpr auto tail() const&&
    {
        return detail::lineOf<detail::kSizeOf<D> - N, N>(temporary());
    }

    template <detail::OfRank<2> D = Derived> AETHER_INLINE_ constexpr auto transpose() const&
    {
        return detail::transposeOf(named());
    }
    template <detail::OfRank<2> D = Derived> AETHER_INLINE_ constexpr auto transpose() const&&
    {
        return detail::transposeOf(temporary());
    }

    template <size_t R, detail::HasAtLeast<R + 1, 0> D = Derived> AETHER_INLINE_ constexpr auto row() const&
    {
        return detail::lineOf<R * detail::kExtent<D, 1>, detail::kExtent<D, 1>>(named());
    }
    template <size_t R, detail::HasAtLeast<R + 1, 0> D = Derived> AETHER_INLINE_ constexpr auto row() const&&
    {
        return detail::lineOf<R * detail::kExtent<D, 1>, detail::kExtent<D, 1>>(temporary());
    }

    template <size_t C, detail::HasAtLeast<0, C + 1> D = Derived> AETHER_INLINE_ constexpr auto col() const&
    {
        return detail::lineOf<C, detail::kExtent<D, 0>, detail::kExtent<D, 1>>(named());
    }
    template <size_t C, detail::HasAtLeast<0, C + 1> D = Derived> AETHER_INLINE_ constexpr auto col() const&&
    {
        return detail::lineOf<C, detail::kExtent<D, 0>, detail::kExtent<D, 1>>(temporary());
    }

    template <size_t R0, size_t C0, size_t Rows, size_t Cols, detail::HasAtLeast<R0 + Rows, C0 + Cols> D = Derived>
    AETHER_INLINE_ constexpr auto block() const&
    {
        return detail::blockOf<R0, C0, Rows, Cols>(named());
    }
    template <size_t R0, size_t C0, size_t Rows, size_t Cols, detail::HasAtLeast<R0 + Rows, C0 + Cols> D = Derived>
    AETHER_INLINE_ constexpr auto block() const&&
    {
        return detail::blockOf<R0, C0, Rows, Cols>(temporary());
    }

    // Geometry. A zero vector or a singular matrix gives infinities or NaN.
    template <class B, detail::Alike<B> D = Derived> AETHER_INLINE_ constexpr auto cwiseMul(B&& b) const&
    {
        return detail::zip<detail::Multiply>(named(), static_cast<B&&>(b));
    }
    template <class B, detail::Alike<B> D = Derived> AETHER_INLINE_ constexpr auto cwiseMul(B&& b) const&&
    {
        return detail::zip<detail::Multiply>(temporary(), static_cast<B&&>(b));
    }

    template <detail::Partner<Derived, 3> B, detail::OfShape<3> D = Derived>
    AETHER_INLINE_ constexpr auto cross(B&& b) const&
    {
        return detail::zip<detail::Cross>(named(), static_cast<B&&>(b));
    }
    template <detail::Partner<Derived, 3> B, detail::OfShape<3> D = Derived>
    AETHER_INLINE_ constexpr auto cross(B&& b) const&&
    {
        return detail::zip<detail::Cross>(temporary(), static_cast<B&&>(b));
    }

    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto unitVector() const&
    {
        return detail::zip<detail::Unit>(named());
    }
    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto unitVector() const&&
    {
        return detail::zip<detail::Unit>(temporary());
    }

    template <detail::SmallSquare D = Derived> AETHER_INLINE_ constexpr auto inverse() const&
    {
        return detail::zip<detail::Inverse<detail::kExtent<D, 0>>>(named());
    }
    template <detail::SmallSquare D = Derived> AETHER_INLINE_ constexpr auto inverse() const&&
    {
        return detail::zip<detail::Inverse<detail::kExtent<D, 0>>>(temporary());
    }

    // Quaternions, as (w, x, y, z). quatRotate is an active rotation, and does not normalise.
    template <detail::Partner<Derived, 4> B, detail::OfShape<4> D = Derived>
    AETHER_INLINE_ constexpr auto quatMul(B&& b) const&
    {
        return detail::zip<detail::QuatProduct>(named(), static_cast<B&&>(b));
    }
    template <detail::Partner<Derived, 4> B, detail::OfShape<4> D = Derived>
    AETHER_INLINE_ constexpr auto quatMul(B&& b) const&&
    {
        return detail::zip<detail::QuatProduct>(temporary(), static_cast<B&&>(b));
    }

    template <detail::Partner<Derived, 3> B, detail::OfShape<4> D = Derived>
    AETHER_INLINE_ constexpr auto quatRotate(B&& b) const&
    {
        return detail::node<detail::QuatRotate, extents<3>>(named(), static_cast<B&&>(b));
    }
    template <detail::Partner<Derived, 3> B, detail::OfShape<4> D = Derived>
    AETHER_INLINE_ constexpr auto quatRotate(B&& b) const&&
    {
        return detail::node<detail::QuatRotate, extents<3>>(temporary(), static_cast<B&&>(b));
    }

    template <detail::OfShape<4> D = Derived> AETHER_INLINE_ constexpr auto quatConj() const&
    {
        return detail::zip<detail::QuatConjugate>(named());
    }
    template <detail::OfShape<4> D = Derived> AETHER_INLINE_ constexpr auto quatConj() const&&
    {
        return detail::zip<detail::QuatConjugate>(temporary());
    }

    template <detail::OfShape<4> D = Derived> AETHER_INLINE_ constexpr auto quatReciprocal() const&
    {
        return detail::zip<detail::QuatReciprocal>(named());
    }
    template <detail::OfShape<4> D = Derived> AETHER_INLINE_ constexpr auto quatReciprocal() const&&
    {
        return detail::zip<detail::QuatReciprocal>(temporary());
    }

    template <detail::OfShape<3> D = Derived> AETHER_INLINE_ constexpr auto asPureQuaternion() const&
    {
        return detail::node<detail::PureQuat, extents<4>>(named());
    }
    template <detail::OfShape<3> D = Derived> AETHER_INLINE_ constexpr auto asPureQuaternion() const&&
    {
        return detail::node<detail::PureQuat, extents<4>>(temporary());
    }

    template <detail::OfShape<4> D = Derived> AETHER_INLINE_ constexpr auto asBack3DVector() const&
    {
        return detail::lineOf<1, 3>(named());
    }
    template <detail::OfShape<4> D = Derived> AETHER_INLINE_ constexpr auto asBack3DVector() const&&
    {
        return detail::lineOf<1, 3>(temporary());
    }

    // Reductions. That of items is a plain number. That of a view is lazy, and is the number of the sample being
    // assigned, as in x[i] = v / v.norm(). It converts to a plain number only if the view has one sample, and otherwise
    // throws: write v[i].norm().
    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto sum() const
    {
        return detail::reduction<detail::Sum<detail::kSizeOf<D>>>(named());
    }

    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto squaredNorm() const
    {
        return detail::reduction<detail::SquaredNorm>(named());
    }

    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto norm() const
    {
        return detail::reduction<detail::Norm>(named());
    }

    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto cubedNorm() const
    {
        return detail::reduction<detail::CubedNorm>(named());
    }

    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto rNorm() const
    {
        return detail::reduction<detail::RNorm>(named());
    }

    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto rSquaredNorm() const
    {
        return detail::reduction<detail::RSquaredNorm>(named());
    }

    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto rCubedNorm() const
    {
        return detail::reduction<detail::RCubedNorm>(named());
    }

    template <detail::OfRank<1> D = Derived> AETHER_INLINE_ constexpr auto maxNorm() const
    {
        return detail::reduction<detail::MaxNorm>(named());
    }

    // Of the bools that a comparison gives.
    template <detail::Mask D = Derived> AETHER_INLINE_ constexpr auto all() const
    {
        return detail::reduction<detail::Quantifier<false>>(named());
    }

    template <detail::Mask D = Derived> AETHER_INLINE_ constexpr auto any() const
    {
        return detail::reduction<detail::Quantifier<true>>(named());
    }

    template <detail::SmallSquare D = Derived> AETHER_INLINE_ constexpr auto det() const
    {
        return detail::reduction<detail::Determinant<detail::kExtent<D, 0>>>(named());
    }

    template <detail::Square D = Derived> AETHER_INLINE_ constexpr auto trace() const
    {
        return detail::reduction<detail::Sum<detail::kExtent<D, 0>, detail::kExtent<D, 0> + 1>>(named());
    }

    template <detail::Alike<Derived> B, detail::OfRank<1> D = Derived>
    AETHER_INLINE_ constexpr auto dot(const B& b) const
    {
        return detail::reduction<detail::Product<detail::kSizeOf<D>, 1>>(named(), detail::unwrap(b));
    }

    template <detail::Alike<Derived> B, detail::OfRank<2> D = Derived>
    AETHER_INLINE_ constexpr auto matDot(const B& b) const
    {
        return detail::reduction<detail::Product<detail::kSizeOf<D>, 1>>(named(), detail::unwrap(b));
    }

    // clang-format off
    explicit operator bool() const requires kIsMask = delete; // pick a sample, as in m[i] > 0; or use all() or any()
    // clang-format on
    template <class = void> void dot(detail::Mismatched) const = delete; // give vectors of one length and one type

private:
    AETHER_INLINE_ constexpr const Derived& named() const { return static_cast<const Derived&>(*this); }
    AETHER_INLINE_ constexpr const Derived&& temporary() const { return static_cast<const Derived&&>(*this); }
};

template <class Extents, class T> AETHER_INLINE_ constexpr auto constant(const T& value)
{
    if constexpr (detail::IsNumber<T>)
        return detail::like<detail::Constant<detail::ElementOf<T>, Extents>>(value);
    else
        return detail::Constant<T, Extents>(WorkingType<T>::toWorking(value));
}

} // namespace aether
