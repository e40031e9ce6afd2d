// Random numbers without state. A value depends only on the key, the distribution, the sample and the component, so it
// is the same for any thread, order or packet width. Asking twice gives the same number; substream gives fresh ones.
//
// The sample is its place in a view. For particles that are sorted or move between processes, add `.byId(ids)` to a
// draw.
#pragma once

#include "aether/random/detail/Distributions.h"

namespace aether::random {

inline constexpr uint64_t DEFAULT_SEED = 0xFE7A5EED0C0FFEE5;

// Each factory returns a draw: an expression of D components of type R, which keeps copies of its parameters. A
// parameter is one number, or an Item with one for each component; with an Item, R and D need not be given, and without
// one D is 1 by default. Parameters are not checked.
class Generator {
public:
    AETHER_HD_ constexpr Generator() : Generator(DEFAULT_SEED) {}
    AETHER_HD_ constexpr explicit Generator(uint64_t seed, uint64_t streamId = 0)
        : key_(detail::mix(seed ^ detail::mix(streamId)))
    {
    }

    // An independent generator, such as one for each time step.
    AETHER_HD_ constexpr Generator substream(uint64_t k) const { return Generator(key_, k ^ 0x2545F4914F6CDD1D); }
    AETHER_HD_ constexpr uint64_t key() const { return key_; }

    // At least `lo`, and below `hi`. Without byId a double has 32 random bits, so a million draws hold
    // about a hundred repeats.
    template <class R = void, size_t D = dyn, class A = Item<R, D>, class B = Item<R, D>>
    AETHER_HD_ constexpr auto uniform(const A& lo, const B& hi) const
    {
        return detail::drawOf<detail::Uniform, R, D>(key_, lo, hi);
    }

    template <class R = void, size_t D = dyn, class A = Item<R, D>, class B = Item<R, D>>
    AETHER_HD_ constexpr auto normal(const A& mean, const B& sd) const
    {
        return detail::drawOf<detail::Normal, R, D>(key_, mean, sd);
    }

    // exp(mu + sigma * z) for a standard normal z.
    template <class R = void, size_t D = dyn, class A = Item<R, D>, class B = Item<R, D>>
    AETHER_HD_ constexpr auto lognormal(const A& mu, const B& sigma) const
    {
        return detail::drawOf<detail::Lognormal, R, D>(key_, mu, sigma);
    }

    template <class R = void, size_t D = dyn, class A = Item<R, D>>
    AETHER_HD_ constexpr auto exponential(const A& lambda) const
    {
        return detail::drawOf<detail::Exponential, R, D>(key_, lambda);
    }

    // 1 with probability p, and otherwise 0.
    template <class R = void, size_t D = dyn, class A = Item<R, D>>
    AETHER_HD_ constexpr auto bernoulli(const A& p) const
    {
        return detail::drawOf<detail::Bernoulli, R, D>(key_, p);
    }

    // Both ends are included, and `hi < lo` gives `lo`.
    template <class I, size_t D> AETHER_HD_ constexpr auto uniformInt(I lo, I hi) const
    {
        static_assert(I(1) / I(2) == 0, "uniformInt draws integers");
        return detail::Draw<detail::UniformInt<Item<I, D>>>(key_, {lo, hi});
    }

    // `factor` comes from random::cholesky of the covariance.
    template <aether::detail::Real R, size_t D>
    AETHER_HD_ constexpr auto multivariateNormal(const Item<R, D>& mean, const LowerTriangular<R, D>& factor) const
    {
        return detail::Draw<detail::MultivariateNormal<Item<R, D>>>(key_, {mean, factor});
    }

private:
    uint64_t key_;
};

// It sets nothing: use the generator that it returns.
AETHER_HD_ constexpr Generator seed(uint64_t value) { return Generator(value); }

} // namespace aether::random
