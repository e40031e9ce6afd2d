// Reducing what a body gives for each sample, in one order for any threads, vector width and device.
//
// The samples are cut into tiles. Sample k of a tile goes to lane k % kLanes, and a lane takes its values in turn. The
// upper half of the lanes is then folded onto the lower half until one is left. The results of the tiles are reduced in
// the same way, on the host.
#pragma once

#include "aether/loop/detail/Each.h"

#include <limits>

namespace aether::detail {
inline namespace AETHER_LOOPS_ {

// So few fit in the host's registers.
inline constexpr offset_t kLanes = 16;
inline constexpr offset_t kTile = 1024;

// Each kind of reduction has the type that it works in, its neutral value and its step.
struct Adding {
    template <class T>
    using Total =
        If<OneOf<T, float>, double, If<Integer<T> || kSame<T, bool>, If<std::is_signed_v<T>, int64_t, uint64_t>, T>>;
    template <class T> static constexpr T kNeutral = 0;
    template <class T> AETHER_INLINE_ static T step(T total, T value) { return total + value; }
};

// A NaN is never replaced, since it compares with nothing.
template <bool Upward> struct Seeking {
    template <class T> using Total = T;
    template <class T>
    static constexpr T kNeutral =
        std::numeric_limits<T>::has_infinity ? static_cast<T>(Upward ? -std::numeric_limits<double>::infinity()
                                                                     : std::numeric_limits<double>::infinity())
        : Upward                             ? std::numeric_limits<T>::lowest()
                                             : std::numeric_limits<T>::max();
    template <class T> AETHER_INLINE_ static T step(T total, T value)
    {
        const bool isBeyond = Upward ? value > total : value < total;
        return isBeyond || value != value ? value : total;
    }
};

// What a body gives, as an Item: it is a number, an item or a sample, or an expression to be read at the sample.
template <class R> struct ValueOf : Type<Item<Plain<R>>> {};
template <Operand R> struct ValueOf<R> : Type<ItemOf<Expr<R>>> {};

template <class Body> using ResultOf = Bare<decltype(detail::callAt(declared<Body>(), SampleIndex{}))>;

template <class Body>
concept ValueBody = LoopBody<Body> && Argument<ResultOf<Body>>;

// A reduction of a body's values. A Partial has one total for each of their elements.
template <class Kind, class Body> struct Folding {
    using Result = ResultOf<Body>;
    static_assert(!kRefersToItem<Result>,
                  "the result would outlive an item in it: return its value, as in Vec3d(2 * d)");
    using Value = typename ValueOf<Result>::type;
    static_assert(BuiltIn<ElementOf<Value>>, "the body must return a built-in number, or an item of them");
    using Total = typename Kind::template Total<ElementOf<Value>>;
    using Partial = typename Shape<ExtentsOf<Value>>::template As<Item, Total>;
    static constexpr Total kNeutral = Kind::template kNeutral<Total>;

    AETHER_INLINE_ static Partial valueAt(const Body& body, const SampleIndex& i)
    {
        Partial value;
        if constexpr (Operand<Result>)
            detail::assign(value, detail::castOf<Total>(detail::callAt(body, i)), i);
        else
            value() = static_cast<Total>(static_cast<Plain<Result>>(detail::callAt(body, i)));
        return value;
    }
};

// The body's value for the samples that the marks pick, and the neutral one for the others.
template <class Kind, class Body> struct PickedValues {
    static constexpr bool isForKernels = detail::hasKernel<Body>();
    If<isForKernels, Body, Local<Body>> body;
    Marks marks;

    AETHER_INLINE_ auto operator()(const SampleIndex& i) const
    {
        using F = Folding<Kind, Body>;
        if (marks.picks(i.global())) return F::valueAt(body, i);
        return F::Partial::filled(typename F::Total{F::kNeutral});
    }
};

// Writes the Partial of each tile. The range began at `origin`.
template <class Kind, class Body> struct FoldOnHost {
    using F = Folding<Kind, Body>;
    using Partial = typename F::Partial;
    const Body& shared;
    offset_t origin;
    Partial* partials;

    AETHER_HOST_LOOP_ void run(offset_t first, offset_t end) const
    {
        Local<Body> body = shared;
        while (first < end) {
            const offset_t tileEnd = end - first > kTile ? first + kTile : end;
            partials[(first - origin) / kTile] = foldTile(body, first, tileEnd);
            first = tileEnd;
        }
    }

    static Partial foldTile(const Body& body, offset_t first, offset_t end)
    {
        alignas(64) typename F::Total lanes[Partial::Size][kLanes];
        for (auto& row : lanes)
            for (auto& lane : row) lane = F::kNeutral;

        const auto take = [&](size_t lane, offset_t k) {
            const Partial value = F::valueAt(body, {k, k});
            for (size_t c = 0; c < Partial::Size; ++c) lanes[c][lane] = Kind::step(lanes[c][lane], value.data()[c]);
        };
#ifndef __clang__
        // In this form GCC keeps the lanes in registers, and Clang would gather the elements one by one. The second
        // condition follows from the first, and tells the compiler that no index wraps round.
        for (; end - first >= kLanes && first <= offset_max - kLanes; first += kLanes) {
            AETHER_INDEPENDENT_
            for (offset_t lane = 0; lane < kLanes; ++lane) take(lane, first + lane);
        }
#endif
        while (first < end) {
            const offset_t rowEnd = end - first > kLanes ? first + kLanes : end;
            size_t lane = 0;
            AETHER_INDEPENDENT_
            for (offset_t k = first; k < rowEnd; ++k, ++lane) take(lane, k);
            first = rowEnd;
        }

        Partial partial;
        for (size_t c = 0; c < Partial::Size; ++c) {
            foldHalves<kLanes / 2>(lanes[c]);
            partial.data()[c] = lanes[c][0];
        }
        return partial;
    }

    template <size_t Half> static void foldHalves(typename F::Total* lanes)
    {
        // Unrolled, it would not be vectorised.
        AETHER_NO_UNROLL()
        for (size_t lane = 0; lane < Half; ++lane) lanes[lane] = Kind::step(lanes[lane], lanes[lane + Half]);
        if constexpr (Half > 1) foldHalves<Half / 2>(lanes);
    }
};

#ifdef AETHER_KERNELS_
// A block takes a tile, in passes. In each, every thread finds one value, and the first threads, as the lanes, take
// them.
template <class Kind, class Body>
__global__ void foldKernel(Body body, offset_t first, offset_t count, typename Folding<Kind, Body>::Partial* partials)
{
    using F = Folding<Kind, Body>;
    using Partial = typename F::Partial;
    using Total = typename F::Total;
    const offset_t thread = threadIdx.x;
    const offset_t tileStart = static_cast<offset_t>(blockIdx.x) * kTile;
    const offset_t inTile = count - tileStart < kTile ? count - tileStart : kTile;
    __shared__ Total values[kBlockThreads];

    Partial own = Partial::filled(Total{F::kNeutral});
    for (offset_t passStart = 0; passStart < inTile; passStart += kBlockThreads) {
        const offset_t k = passStart + thread;
        Partial value = Partial::filled(Total{F::kNeutral});
        if (k < inTile) value = F::valueAt(body, {first + tileStart + k, thread});
        for (size_t c = 0; c < Partial::Size; ++c) {
            values[thread] = value.data()[c];
            __syncthreads();
            if (thread < kLanes) {
                for (offset_t row = 0; row < kBlockThreads; row += kLanes)
                    own.data()[c] = Kind::step(own.data()[c], values[row + thread]);
            }
            __syncthreads();
        }
    }

    for (size_t c = 0; c < Partial::Size; ++c) {
        values[thread] = own.data()[c];
        for (offset_t half = kLanes / 2; half > 0; half /= 2) {
            __syncthreads();
            if (thread < half) values[thread] = Kind::step(values[thread], values[thread + half]);
        }
        if (thread == 0) partials[blockIdx.x].data()[c] = values[0];
        __syncthreads();
    }
}
#endif

// Reduces the results of tiles, in place.
template <class Kind, class Partial> Partial foldPartials(Partial* partials, offset_t count)
{
    struct Earlier {
        const Partial* partials;
        AETHER_INLINE_ Partial operator()(const SampleIndex& i) const { return partials[i.global()]; }
    };
    const Earlier earlier{partials};
    for (; count > 1; count = (count - 1) / kTile + 1) FoldOnHost<Kind, Earlier>{earlier, 0, partials}.run(0, count);
    return partials[0];
}

// `place` comes from Devices::place. It blocks.
template <class Kind, class Body>
auto foldOn([[maybe_unused]] Device place, offset_t first, offset_t end, const Body& body, [[maybe_unused]] When when)
{
    using F = Folding<Kind, Body>;
    using Partial = typename F::Partial;
    if (first == end) return Partial::filled(F::kNeutral);

    const offset_t tiles = (end - first - 1) / kTile + 1;
    Partial only;
    const std::unique_ptr<Partial[]> several(tiles > 1 ? new Partial[tiles] : nullptr);
    Partial* const partials = tiles > 1 ? several.get() : &only;
#ifdef AETHER_KERNELS_
    if constexpr (detail::hasKernel<Body>()) {
        if (!place.is_cpu()) {
            when = detail::blocking(when);
            const size_t bytes = tiles * sizeof(Partial);
            const Chunk onGpu = detail::scratchOn(place, bytes, when);
            detail::launchKernel(place, when, foldKernel<Kind, Body>, tiles, kBlockThreads, body, first, end - first,
                                 reinterpret_cast<Partial*>(onGpu.data()));
            detail::download(partials, onGpu, when);
            return detail::foldPartials<Kind>(partials, tiles);
        }
    }
#endif
    detail::runOnHost(FoldOnHost<Kind, Body>{body, first, partials}, first, end, kTile);
    return detail::foldPartials<Kind>(partials, tiles);
}

} // namespace AETHER_LOOPS_
} // namespace aether::detail
