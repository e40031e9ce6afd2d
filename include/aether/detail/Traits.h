// The few type traits that device code needs, since NVRTC has no standard library.
#pragma once

#include "aether/detail/std.h"
#include "aether/macros.h"

#ifndef __CUDACC_RTC__
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#endif

namespace aether::detail {

template <class T> struct Type {
    using type = T;
};

template <class A, class B> inline constexpr bool kSame = false;
template <class A> inline constexpr bool kSame<A, A> = true;

template <class T, class... Options>
concept OneOf = (kSame<T, Options> || ...);

template <class T> struct Strip : Type<T> {};
template <class T> struct Strip<const T> : Type<T> {};
template <class T> struct Strip<volatile T> : Type<T> {};
template <class T> struct Strip<const volatile T> : Type<T> {};
template <class T> struct Strip<T&> : Strip<T> {};
template <class T> struct Strip<T&&> : Strip<T> {};
// Without const, volatile and references.
template <class T> using Bare = typename Strip<T>::type;

template <bool Condition, class Then, class Else> struct Choose : Type<Then> {};
template <class Then, class Else> struct Choose<false, Then, Else> : Type<Else> {};
template <bool Condition, class Then, class Else> using If = typename Choose<Condition, Then, Else>::type;

template <class T> inline constexpr bool kIsConst = kSame<T, const T>;

template <class T>
concept Real = OneOf<T, float, double>;

template <class T>
concept Integer = OneOf<T, char, signed char, short, int, long, long long, unsigned char, unsigned short, unsigned,
                        unsigned long, unsigned long long>;

template <class From, class To>
concept CastsTo = requires(From value) { static_cast<To>(value); };

// For decltype alone.
template <class T> AETHER_HD_ const T& declared();

template <size_t... Is> struct Indices {};

#if defined(__CUDACC__) || defined(__clang__)
template <class Low, class High> struct Join;
template <size_t... Low, size_t... High>
struct Join<Indices<Low...>, Indices<High...>> : Type<Indices<Low..., (sizeof...(Low) + High)...>> {};
template <size_t N> struct Count : Join<typename Count<N / 2>::type, typename Count<N - N / 2>::type> {};
template <> struct Count<0> : Type<Indices<>> {};
template <> struct Count<1> : Type<Indices<0>> {};
// 0, 1, ..., N - 1.
template <size_t N> using Below = typename Count<N>::type;
#else
template <size_t N> using Below = Indices<__integer_pack(N)...>;
#endif

} // namespace aether::detail
