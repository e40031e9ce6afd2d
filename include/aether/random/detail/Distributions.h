// The formulas of the distributions. `Parameters` is the Item that has one parameter for each component, and the salt
// gives each distribution a stream of its own.
#pragma once

#include "aether/detail/FloatBits.h"
#include "aether/random/LowerTriangular.h"
#include "aether/random/detail/Draw.h"

namespace aether::random::detail {

template <class P> struct Uniform {
    using Parameters = P;
    using R = typename P::element_type;
    static constexpr uint64_t salt = 0x243F6A8885A308D3;
    P lo, hi;
    // Rounding can reach the upper bound, which is not in the range, so a draw is held to this.
    P highest;

    AETHER_INLINE_ constexpr Uniform(const P& start, const P& end) : lo(start), hi(end), highest(start)
    {
        for (size_t c = 0; c < P::Size; ++c)
            if (lo(c) < hi(c)) highest(c) = aether::detail::justBelow(hi(c));
    }

    template <size_t C, class Source> AETHER_INLINE_ auto component(const Source& source) const
    {
        const R start = lo(C);
        const R end = hi(C);
        const auto u = source.uniform(C);
        const auto inRange = [top = highest(C)](auto values) { return values > top ? top : values; };
        if (aether::detail::hasFiniteBits(end - start))
            return inRange(source.apply([=](R share) { return start + (end - start) * share; }, u));
        // The width of the range overflows. Half of it does not.
        const R halfWidth = aether::detail::roundedSum(end / 2, start / -2);
        return inRange(
            source.apply([=](R share) { return 2 * aether::detail::roundedSum(start / 2, halfWidth * share); }, u));
    }
};

template <class P> struct Normal {
    using Parameters = P;
    static constexpr uint64_t salt = 0x13198A2E03707344;
    P mean, sd;

    template <size_t C, class Source> AETHER_INLINE_ auto component(const Source& source) const
    {
        return source.apply([&](auto z) { return mean(C) + sd(C) * z; }, source.normal(C));
    }
};

template <class P> struct Lognormal {
    using Parameters = P;
    static constexpr uint64_t salt = 0xA4093822299F31D0;
    P mu, sigma;

    template <size_t C, class Source> AETHER_INLINE_ auto component(const Source& source) const
    {
        return source.apply([&](auto z) { return math::exp(mu(C) + sigma(C) * z); }, source.normal(C));
    }
};

template <class P> struct Exponential {
    using Parameters = P;
    static constexpr uint64_t salt = 0x082EFA98EC4E6C89;
    P lambda;

    template <size_t C, class Source> AETHER_INLINE_ auto component(const Source& source) const
    {
        return source.apply([&](auto u) { return -math::log(u) / lambda(C); }, source.uniform(C));
    }
};

template <class P> struct Bernoulli {
    using Parameters = P;
    using R = typename P::element_type;
    static constexpr uint64_t salt = 0x452821E638D01377;
    P probability;

    template <size_t C, class Source> AETHER_INLINE_ auto component(const Source& source) const
    {
        return source.apply([&](R u) { return u < probability(C) ? R{1} : R{0}; }, source.uniform(C));
    }
};

template <class P> struct UniformInt {
    using Parameters = P;
    using I = typename P::element_type;
    static constexpr uint64_t salt = 0xBE5466CF34E90C6C;
    I lo, hi;

    template <size_t C, class Source> AETHER_INLINE_ I component(const Source& source) const
    {
        if (hi < lo) return lo;
        // The count of all 64-bit numbers wraps to 0.
        const uint64_t count = static_cast<uint64_t>(hi) - static_cast<uint64_t>(lo) + 1;
        if (count == 0) return static_cast<I>(static_cast<uint64_t>(lo) + source.bits(C));
        // The 64-bit numbers fall into runs of `count`, and a draw is its place in its run. The last run is cut short
        // and would favour the low places, so a draw from it is made again, with the counter's unused high word.
        for (uint64_t counter = C;; counter += uint64_t{1} << 32) {
            const uint64_t bits = source.bits(counter);
            const uint64_t place = bits % count;
            const bool runIsWhole = bits - place <= 0 - count;
            if (runIsWhole) return static_cast<I>(static_cast<uint64_t>(lo) + place);
        }
    }
};

template <class P> struct MultivariateNormal {
    using Parameters = P;
    using R = typename P::element_type;
    static constexpr uint64_t salt = 0xC0AC29B7C97C50DD;
    P mean;
    LowerTriangular<R, P::Size> factor;

    template <size_t C, class Source> AETHER_INLINE_ auto component(const Source& source) const
    {
        auto value = source.apply([&](R z) { return mean(C) + factor.at(C, 0) * z; }, source.normal(0));
        for (size_t k = 1; k < C + 1; ++k)
            value = source.apply([&](R sum, R z) { return sum + factor.at(C, k) * z; }, value, source.normal(k));
        return value;
    }
};

// The Item for the parameters of a draw: Item<R, D> if both were given, and otherwise like the first argument that is
// an expression, or of one component.
template <class R, size_t D, class... Arguments>
struct ParametersFor : aether::detail::Type<Item<R, D == dyn ? 1 : D>> {};
template <class R, class First, class... Rest>
struct ParametersFor<R, dyn, First, Rest...> : ParametersFor<R, dyn, Rest...> {};
template <class R, aether::detail::Operand First, class... Rest>
struct ParametersFor<R, dyn, First, Rest...>
    : aether::detail::Type<Item<aether::detail::ScalarFor<First>, aether::detail::kExtent<First, 0>>> {};

template <class P, class Argument> AETHER_INLINE_ constexpr P perComponent(const Argument& argument)
{
    if constexpr (aether::detail::Operand<Argument>)
        return P(argument);
    else
        return P::filled(static_cast<typename P::element_type>(argument));
}

template <template <class> class Distribution, class R, size_t D, class... Arguments>
AETHER_INLINE_ constexpr auto drawOf(uint64_t key, const Arguments&... arguments)
{
    using P = typename ParametersFor<R, D, Arguments...>::type;
    static_assert(aether::detail::Real<typename P::element_type>, "this distribution draws float or double");
    return Draw<Distribution<P>>(key, {detail::perComponent<P>(arguments)...});
}

} // namespace aether::random::detail
