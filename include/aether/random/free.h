// The factories of Generator, with the default seed.
#pragma once

#include "aether/random/Generator.h"

namespace aether::random {

template <class R = void, size_t D = dyn, class A = Item<R, D>, class B = Item<R, D>>
AETHER_HD_ constexpr auto uniform(const A& lo, const B& hi)
{
    return Generator().uniform<R, D>(lo, hi);
}

template <class R = void, size_t D = dyn, class A = Item<R, D>, class B = Item<R, D>>
AETHER_HD_ constexpr auto normal(const A& mean, const B& sd)
{
    return Generator().normal<R, D>(mean, sd);
}

template <class R = void, size_t D = dyn, class A = Item<R, D>, class B = Item<R, D>>
AETHER_HD_ constexpr auto lognormal(const A& mu, const B& sigma)
{
    return Generator().lognormal<R, D>(mu, sigma);
}

template <class R = void, size_t D = dyn, class A = Item<R, D>> AETHER_HD_ constexpr auto exponential(const A& lambda)
{
    return Generator().exponential<R, D>(lambda);
}

template <class R = void, size_t D = dyn, class A = Item<R, D>> AETHER_HD_ constexpr auto bernoulli(const A& p)
{
    return Generator().bernoulli<R, D>(p);
}

template <class I, size_t D> AETHER_HD_ constexpr auto uniformInt(I lo, I hi)
{
    return Generator().uniformInt<I, D>(lo, hi);
}

template <class R, size_t D>
AETHER_HD_ constexpr auto multivariateNormal(const Item<R, D>& mean, const LowerTriangular<R, D>& factor)
{
    return Generator().multivariateNormal(mean, factor);
}

} // namespace aether::random
