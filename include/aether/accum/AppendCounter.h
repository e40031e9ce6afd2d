// Lets kernels or host threads claim slots of an array's spare view.
#pragma once

#include "aether/array/Array.h"
#include "aether/err/DeviceFlag.h"

namespace aether::accum {

inline constexpr offset_t npos = offset_max;

// Passed to kernels by value.
class AppendCounterView {
public:
    constexpr AppendCounterView() = default;
    AETHER_HD_ constexpr AppendCounterView(uint32_t* counter, size_t capacity, DeviceFlagView overflow)
        : counter_(counter), capacity_(capacity), overflow_(overflow)
    {
    }

    // The next slot, or npos with the overflow flag set. The count includes refused attempts, and stops at 2^32 - 1.
    AETHER_HD_ offset_t tryAppend() const
    {
        const uint32_t slot = takeTicket();
        if (slot < capacity_ && slot != kFull) return static_cast<offset_t>(slot);
        overflow_.set();
        return npos;
    }

private:
    static constexpr uint32_t kFull = ~uint32_t{0};
    // A plain increment is much cheaper under contention. It is safe while the count is further from wrapping than
    // there can be threads between looking at it and incrementing it.
    static constexpr uint32_t kNearlyFull = kFull - (uint32_t{1} << 24);

    AETHER_HD_ uint32_t takeTicket() const
    {
#ifdef __CUDA_ARCH__
        uint32_t seen = *static_cast<volatile uint32_t*>(counter_);
        if (seen < kNearlyFull) return atomicAdd(counter_, 1U);
        for (uint32_t expected = 0; seen != kFull && seen != expected;)
            expected = seen, seen = atomicCAS(counter_, seen, seen + 1);
#else
        uint32_t seen = __atomic_load_n(counter_, __ATOMIC_RELAXED);
        if (seen < kNearlyFull) return __atomic_fetch_add(counter_, 1U, __ATOMIC_RELAXED);
        while (seen != kFull &&
               !__atomic_compare_exchange_n(counter_, &seen, seen + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
#endif
        return seen;
    }

    uint32_t* counter_ = nullptr;
    size_t capacity_ = 0;
    DeviceFlagView overflow_;
};

inline namespace AETHER_MODE_ {

// It starts at 0 with the flag clear. Its views stay valid when it is moved.
class AppendCounter {
public:
    explicit AppendCounter(size_t capacity) : AppendCounter(capacity, aether::detail::kDefaultDevice) {}
    AppendCounter(size_t capacity, Device device) : count_(device), overflow_(device), capacity_(capacity) {}

    [[nodiscard]] size_t capacity() const { return capacity_; }
    [[nodiscard]] AppendCounterView deviceView() const { return {count_.data(), capacity_, overflow_.deviceView()}; }
    [[nodiscard]] size_t rawCount() const { return count_.read(); }
    [[nodiscard]] bool overflowed() const { return overflow_.isSet(); }

    // Only this clears the flag.
    void checkOverflow(const std::string& context = "AppendCounter::checkOverflow")
    {
        overflow_.checkAndClear(context);
    }
    void reset() { count_.clear(); }

    // Commits the claimed slots, resets the count, and returns their number. It does not download the array.
    template <class T, size_t... Es> size_t commit(Array<T, Es...>& array)
    {
        const size_t attempts = rawCount(), claimed = attempts < capacity_ ? attempts : capacity_;
        array.commit(claimed);
        reset();
        return claimed;
    }

private:
    aether::detail::DeviceWord count_;
    DeviceFlag overflow_;
    size_t capacity_;
};

} // namespace AETHER_MODE_
} // namespace aether::accum
