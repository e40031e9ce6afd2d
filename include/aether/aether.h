// Most of the C++ API. docs/api.md marks the headers that it has.
#pragma once

#include "aether/accum/AccumPlane.h"
#include "aether/accum/AppendCounter.h"
#include "aether/accum/run.h"
#include "aether/backend/cpu/Tiled.h"
#include "aether/backend/cuda/Launch.h"
#include "aether/chunk/Memory.h"
#include "aether/chunk/TextureBinding.h"
#include "aether/device.h"
#include "aether/eval/Runtime.h"
#include "aether/expr/Rt.h"
#include "aether/interop/Buffer.h"
#include "aether/interop/Tensor.h"
#include "aether/linalg/linalg.h"
#include "aether/loop/Statements.h"
#include "aether/random/random.h"
#include "aether/residency/PartitionedArray.h"
#include "aether/residency/Replica.h"
#include "aether/version.h"
#include "aether/view/Copy.h"
#include "aether/view/Tile.h"
#include "aether/view/Transfer.h"

// Programs written for the original lean on these.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace aether {

inline constexpr int version_major = 0;

template <class T, size_t N> using Vec = Item<T, N>;
template <class T, size_t R, size_t C> using Mat = Item<T, R, C>;
template <class T> using ScalarView = View<T, extents<dyn>>;
template <class T, size_t N> using VecView = View<T, extents<N, dyn>>;
template <class T, size_t R, size_t C> using MatView = View<T, extents<R, C, dyn>>;

using Vec3d = Vec<double, 3>;
using Vec4d = Vec<double, 4>;
using Vec6d = Vec<double, 6>;
using Mat33d = Mat<double, 3, 3>;
using Mat36d = Mat<double, 3, 6>;
using Vec3dView = VecView<double, 3>;
using Mat33dView = MatView<double, 3, 3>;

} // namespace aether
