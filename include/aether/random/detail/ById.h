// Draws that belong to a 64-bit id, and not to a sample's place.
#pragma once

#include "aether/random/detail/Backend.h"
#include "aether/view/Item.h"

namespace aether::random::detail {

// The source of one id. Its salt keeps id k apart from sample k.
template <class T> struct OneId {
    static constexpr uint64_t salt = 0x9216D5D98979FB1B;
    uint64_t key;
    uint64_t id;

    // Never 0 or 1. A double is a multiple of 2^-53, with half of that in place of 0.
    AETHER_INLINE_ T uniform(size_t component) const
    {
        if constexpr (sizeof(T) == 8) {
            const uint64_t steps = bits(component) >> 11;
            return steps == 0 ? 0x1p-54 : static_cast<double>(steps) * 0x1p-53;
        } else {
            return uniformFloatFromWord(static_cast<uint32_t>(bits(component)));
        }
    }

    AETHER_INLINE_ T normal(size_t component) const { return normalOf<T>(key ^ salt, id, component); }

    AETHER_INLINE_ uint64_t bits(uint64_t counter) const
    {
        const Block<uint32_t> block = blockOf<uint32_t>(key ^ salt, id, counter);
        return uint64_t{block.w1} << 32 | block.w0;
    }

    template <class Formula, class... V> AETHER_INLINE_ static T apply(const Formula& formula, V... values)
    {
        return formula(values...);
    }
};

// The draw for the id of each sample. One of a single component is an expression of scalars.
template <class Distribution, class Ids>
class DrawById : public Expression<DrawById<Distribution, Ids>, typename Distribution::Parameters::element_type> {
    using T = typename Distribution::Parameters::element_type;
    static constexpr size_t kComponents = Distribution::Parameters::Size;

public:
    using element_extents = aether::detail::If<kComponents == 1, extents<>, extents<kComponents>>;
    static constexpr bool isLeaf = false;

    AETHER_INLINE_ DrawById(uint64_t key, const Distribution& distribution, const Ids& ids)
        : Expression<DrawById, T>(), key_(key), distribution_(distribution), ids_(ids)
    {
    }

    template <size_t... C>
        requires aether::detail::kInside<element_extents, C...>
    AETHER_INLINE_ T eval(const SampleIndex& i) const
    {
        const auto id = static_cast<uint64_t>(aether::detail::read<0>(ids_, i));
        return distribution_.template component<(C + ... + 0)>(OneId<T>{key_, id});
    }

private:
    friend aether::detail::Access;

    AETHER_HD_ aether::detail::SampleCounts sampleCounts_() const { return aether::detail::sampleCountsOf(ids_); }

    template <class F> AETHER_INLINE_ auto mapLeaves_(F& f) const
    {
        const auto ids = aether::detail::mapLeaves(ids_, f);
        return DrawById<Distribution, aether::detail::Bare<decltype(ids)>>(key_, distribution_, ids);
    }

    uint64_t key_;
    Distribution distribution_;
    Ids ids_;
};

} // namespace aether::random::detail

namespace aether::detail {

template <class Distribution, class Ids>
inline constexpr bool kNeedsSample<random::detail::DrawById<Distribution, Ids>> = true;

} // namespace aether::detail
