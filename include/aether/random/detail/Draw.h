// A draw: a distribution and a key, as an expression.
//
// A distribution computes a component from a source, which hands it the variates of one sample or of a packet. Only
// those are drawn with vector code. The distribution's formula is written once, for a scalar, and the source applies it
// to each lane.
#pragma once

#include "aether/random/detail/ById.h"

namespace aether::random::detail {

template <class T> struct OneSample {
    uint64_t key;
    offset_t sample;

    AETHER_INLINE_ T uniform(size_t component) const { return uniform01<T>(key, sample, component); }
    AETHER_INLINE_ T normal(size_t component) const { return standardNormal<T>(key, sample, component); }
    AETHER_INLINE_ uint64_t bits(uint64_t counter) const
    {
        const Block<uint32_t> block = blockAt(key, sample, counter);
        return uint64_t{block.w1} << 32 | block.w0;
    }

    template <class Formula, class... V> AETHER_INLINE_ static T apply(const Formula& formula, V... values)
    {
        return formula(values...);
    }
};

#ifndef __CUDACC__
template <class T, size_t W> struct PacketOfSamples {
    using Values = aether::detail::wide::Vector<T, W>;
    uint64_t key;
    size_t first;

    Values uniform(size_t component) const
    {
        return aether::detail::wide::uniformsFrom<T, W, offset_t>(key, first, component);
    }
    Values normal(size_t component) const
    {
        return aether::detail::wide::normalsFrom<T, W, offset_t>(key, first, component);
    }

    template <class Formula, class... V> AETHER_INLINE_ static Values apply(const Formula& formula, V... values)
    {
        T lanes[W];
        for (size_t k = 0; k < W; ++k) lanes[k] = formula(values[k]...);
        return simd::Packet<T, W>::load(lanes).value();
    }
};
#endif

template <class Distribution>
class Draw : public Expression<Draw<Distribution>, typename Distribution::Parameters::element_type> {
    using T = typename Distribution::Parameters::element_type;
    static constexpr size_t kComponents = Distribution::Parameters::Size;

public:
    using element_extents = extents<kComponents>;
    static constexpr bool isLeaf = false;

    AETHER_INLINE_ constexpr Draw(uint64_t generatorKey, const Distribution& distribution)
        : Expression<Draw, T>(), key_(generatorKey ^ Distribution::salt), distribution_(distribution)
    {
    }

    template <size_t C>
        requires(C < kComponents)
    AETHER_INLINE_ T get(offset_t sample) const
    {
        return distribution_.template component<C>(OneSample<T>{key_, sample});
    }

    template <size_t C>
        requires(C < kComponents)
    AETHER_INLINE_ T get(const SampleIndex& i) const
    {
        return get<C>(i.global());
    }

    // A value that belongs to no sample.
    template <size_t C>
        requires(C < kComponents)
    AETHER_INLINE_ T get() const
    {
        return distribution_.template component<C>(OneSample<T>{key_ ^ 0xD1B54A32D192ED03, 0});
    }

    template <size_t C>
        requires(C < kComponents)
    AETHER_INLINE_ T eval(const SampleIndex& i) const
    {
        return get<C>(i.global());
    }

    // The draw for each sample's own id, from a view or an expression of integers. It follows a particle through every
    // sort and to every process, and a double has all 53 random bits.
    template <aether::detail::Operand Ids> AETHER_INLINE_ auto byId(const Ids& ids) const
    {
        using Column = aether::detail::Expr<Ids>;
        static_assert(aether::detail::Integer<aether::detail::ElementOf<Column>> && aether::detail::OfRank<Column, 0>,
                      "give one integer for each sample as its id");
        return DrawById<Distribution, Column>(key_, distribution_, aether::detail::unwrap(ids));
    }

    // The same for one id: an Item, or a number if there is one component.
    template <aether::detail::PlainNumber Id> AETHER_INLINE_ auto byId(const Id& id) const
    {
        using Plain = aether::detail::Plain<Id>;
        const auto draw = byId(aether::constant<extents<>>(static_cast<Plain>(id)));
        if constexpr (kComponents == 1)
            return draw.template eval<>(SampleIndex{});
        else
            return Item<T, kComponents>(draw);
    }

private:
#ifndef __CUDACC__
    friend aether::detail::Access;

    // A packet that is not a register is read lane by lane.
    template <size_t C, size_t W>
        requires(aether::detail::Real<T> && W * sizeof(T) >= 16 && W * sizeof(T) <= simd::RegisterBytes)
    AETHER_INLINE_ simd::Packet<T, W> readElement_(const aether::detail::Group<simd::Packet, W>& at) const
    {
        return simd::Packet<T, W>(distribution_.template component<C>(PacketOfSamples<T, W>{key_, at.base}));
    }
#endif

    uint64_t key_;
    Distribution distribution_;
};

} // namespace aether::random::detail

namespace aether::detail {

template <class Distribution>
inline constexpr bool kStandsForScalar<random::detail::Draw<Distribution>> = Distribution::Parameters::Size == 1;

} // namespace aether::detail
