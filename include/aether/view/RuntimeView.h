// A view whose type and shape are known only at run time. aether::Tensor holds what this cannot.
#pragma once

#include "aether/dtype/DType.h"
#include "aether/view/View.h"

namespace aether {

inline constexpr size_t RuntimeRankCap = 6;

struct RuntimeView {
    void* data = nullptr;
    DType dtype{};
    Device device{};
    size_t rank = 0;
    // In elements. Only the first `rank` count.
    detail::Carray<offset_t, RuntimeRankCap> extents{}, strides{};

    AETHER_HD_ constexpr offset_t size() const
    {
        offset_t count = 1;
        for (size_t mode = 0; mode < rank; ++mode) count *= extents[mode];
        return count;
    }

    // nvcc's device pass parses host code too, so only NVRTC must not see this.
#ifndef __CUDACC_RTC__
    // The same memory as a typed view, after checks. It is defined in MakeRuntimeView.h.
    template <class StaticViewT, bool CudaMode = backend_enabled<kDLCUDA>> StaticViewT as() const;
#endif
};

} // namespace aether
