// The integer type of element indices. Byte counts, sample counts and capacities are size_t.
#pragma once

#include "aether/detail/Traits.h"

#ifndef AETHER_INDEX_T
#define AETHER_INDEX_T ::uint32_t
#endif

namespace aether {

using index_base_t = AETHER_INDEX_T;
using idx_t = index_base_t;
using dims_t = index_base_t;

} // namespace aether
