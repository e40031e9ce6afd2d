// Packets, masks and traits, with the intrinsics that a packet's register can be given to.
#pragma once

#include "aether/backend/cpu/simd/Packet.h"

#if defined(__x86_64__) && !defined(__CUDACC__)
#include <immintrin.h>
#endif
