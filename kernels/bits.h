// Elements as raw bits in registers, whatever their type: a `Raw` is u32, u64 or Bytes16, with an element in its low
// bytes and zeroes above. Moving them depends only on their size.
#pragma once

#include "device.h"

#include <type_traits>

template <class To, class From> INLINE To bitCast(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <int kBytes> struct UnsignedOf;
template <> struct UnsignedOf<1> {
    using Type = u8;
};
template <> struct UnsignedOf<2> {
    using Type = u16;
};
template <> struct UnsignedOf<4> {
    using Type = u32;
};
template <> struct UnsignedOf<8> {
    using Type = u64;
};
template <> struct UnsignedOf<16> {
    using Type = Bytes16;
};
template <int kBytes> using Unsigned = typename UnsignedOf<kBytes>::Type;

// Truncates, or extends with zeroes.
template <class To, class From> INLINE To resize(From from)
{
    if constexpr (std::is_same_v<To, From>)
        return from;
    else if constexpr (std::is_same_v<From, Bytes16>)
        return static_cast<To>(from.low);
    else if constexpr (std::is_same_v<To, Bytes16>)
        return {from, 0};
    else
        return static_cast<To>(from);
}

// Calls `use` with a value of the unsigned type that has `bytes` bytes, which is no wider than `Raw`. The whole grid
// takes the same branch.
template <class Raw, class Use> INLINE void withWord(u32 bytes, Use use)
{
    if (bytes == 1) return use(u8{});
    if (bytes == 2) return use(u16{});
    if constexpr (sizeof(Raw) >= 8)
        if (bytes == 8) return use(u64{});
    if constexpr (sizeof(Raw) == 16)
        if (bytes == 16) return use(Bytes16{});
    use(u32{});
}

template <Space space, class Raw> INLINE Raw loadSized(const char* address, u32 bytes, bool active)
{
    Raw value;
    withWord<Raw>(bytes, [&](auto word) { value = resize<Raw>(load<space, decltype(word)>(address, active)); });
    return value;
}

template <Space space, class Raw> INLINE void storeSized(char* address, u32 bytes, Raw value, bool active)
{
    withWord<Raw>(bytes, [&](auto word) { store<space>(address, resize<decltype(word)>(value), active); });
}

// What one thread works on at a time. A choice by type is made once for all of them.
template <class T, int N> struct Values {
    T at[N];

    static INLINE Values allOf(T value)
    {
        Values values;
#pragma unroll
        for (int index = 0; index < N; ++index) values.at[index] = value;
        return values;
    }

    template <class Rule> INLINE auto map(Rule rule) const
    {
        Values<decltype(rule(at[0])), N> results;
#pragma unroll
        for (int index = 0; index < N; ++index) results.at[index] = rule(at[index]);
        return results;
    }

    // The other has as many values, or one for all.
    template <int M, class Rule> INLINE Values zip(const Values<T, M>& other, Rule rule) const
    {
        Values results;
#pragma unroll
        for (int index = 0; index < N; ++index) results.at[index] = rule(at[index], other.at[index % M]);
        return results;
    }
};
