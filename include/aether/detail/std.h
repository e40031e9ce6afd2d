// Fixed-width integers, for C and C++. NVRTC has no standard headers unless the program supplies them.
#pragma once

#if defined(__CUDACC_RTC__) && !__has_include(<stdint.h>)
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long;
#elif defined(__CUDACC_RTC__)
#include <stdint.h> // NOLINT(modernize-deprecated-headers)
#else
#include <stddef.h> // NOLINT(modernize-deprecated-headers)
#include <stdint.h> // NOLINT(modernize-deprecated-headers)
#endif
