// The build mode, and the qualifiers of code that serves both host and device.
#pragma once

#if __cplusplus < 202002L
#error "aether's C++ headers need C++20: add -std=c++20, or use <aether/c_api.h>"
#endif

// The mode is the consumer's choice. Without one, a CUDA compiler means CUDA mode.
#if defined(AETHER_CPP_MODE) && defined(AETHER_HAS_CUDA)
#error "define only one of AETHER_CPP_MODE and AETHER_HAS_CUDA"
#elif !defined(AETHER_CPP_MODE) && !defined(AETHER_HAS_CUDA)
#ifdef __CUDACC__
#define AETHER_HAS_CUDA 1
#else
#define AETHER_CPP_MODE 1
#endif
#endif

// What differs by mode sits in an inline namespace of this name, so that mixing modes fails to link.
#ifdef AETHER_HAS_CUDA
#define AETHER_MODE_ cuda_mode
#else
#define AETHER_MODE_ cpp_mode
#endif

// So do loops, which launch kernels only in a file that nvcc compiles: the linker must not take one kind for the other.
#if defined(AETHER_HAS_CUDA) && defined(__NVCC__)
#define AETHER_KERNELS_
#define AETHER_LOOPS_ kernel_loops
#elif defined(AETHER_HAS_CUDA)
#define AETHER_LOOPS_ cuda_host_loops
#else
#define AETHER_LOOPS_ host_loops
#endif

// AETHER_INDEPENDENT_ says that no pass of the next loop needs another. AETHER_EITHER_SIDE_ lets the next function
// call what only the host has, as long as no kernel calls it.
#if defined(__NVCC__)
#define AETHER_INDEPENDENT_
#define AETHER_EITHER_SIDE_ _Pragma("nv_exec_check_disable")
#elif defined(__clang__)
#define AETHER_INDEPENDENT_
#define AETHER_EITHER_SIDE_
#else
#define AETHER_INDEPENDENT_ _Pragma("GCC ivdep")
#define AETHER_EITHER_SIDE_
#endif

// For the one function that holds a host loop and its body. A view's stride is known only at run time, so GCC must make
// a version of the loop for a stride of 1, which -O2 does not do. Before GCC 12, asking for it would reset other
// options.
#if __GNUC__ >= 12 && !defined(__clang__) && !defined(__NVCC__) && defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define AETHER_HOST_LOOP_                                                                                              \
    __attribute__((noipa, flatten, optimize("O3", "unroll-loops", "no-tree-loop-distribute-patterns")))
#else
#define AETHER_HOST_LOOP_ __attribute__((noinline, flatten))
#endif

#ifdef __CUDACC__
#define AETHER_DEVICE_COMPILER 1
#else
#define AETHER_DEVICE_COMPILER 0
#endif

#ifdef __CUDA_ARCH__
#define AETHER_DEVICE_COMPILE
#endif

#if __cplusplus >= 202302L
#define AETHER_HAS_CXX23
#endif

// Whether the compiler keeps to IEEE arithmetic, as far as it says.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) ||                         \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#define AETHER_IEEE_MATH_ 0
#else
#define AETHER_IEEE_MATH_ 1
#endif

#if defined(AETHER_HAS_CUDA) && defined(__CUDACC__)
#define AETHER_DEVICE(...) __device__
#define AETHER_HOST(...) __host__
#define AETHER_DEVICEANDHOST(...) __device__ __host__
#define AETHER_KERNEL(...) __global__
#define AETHER_NOINLINE(...) __noinline__
#ifdef __CUDA_ARCH__
#define AETHER_DEVICEHOST(...) __device__
#define AETHER_SHARED(...) __shared__
#define AETHER_FORCEINLINE(...) __forceinline__
#else
#define AETHER_DEVICEHOST(...) __host__
#define AETHER_SHARED(...)
#define AETHER_FORCEINLINE(...) inline
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define AETHER_GRID_CONSTANT(...) const __grid_constant__
#else
#define AETHER_GRID_CONSTANT(...) const
#endif
// Our own functions for both sides, those among them that must vanish into their caller, and those that seldom run.
#define AETHER_HD_ __host__ __device__
#define AETHER_INLINE_ __host__ __device__ __forceinline__
#define AETHER_COLD_ __host__ __device__ __noinline__
#else
#define AETHER_DEVICE(...)
#define AETHER_HOST(...)
#define AETHER_DEVICEANDHOST(...)
#define AETHER_DEVICEHOST(...)
#define AETHER_NOINLINE(...) __attribute__((noinline))
#define AETHER_FORCEINLINE(...) inline
#ifdef AETHER_HAS_CUDA
#define AETHER_SHARED(...)
#define AETHER_GRID_CONSTANT(...)
#endif
#define AETHER_HD_
#define AETHER_COLD_ __attribute__((cold, noinline))
// GCC refuses to force inlining into a function with its own target("arch=...").
#ifdef AETHER_NO_FORCED_INLINE
#define AETHER_INLINE_ inline
#else
#define AETHER_INLINE_ __attribute__((always_inline)) inline
#endif
#endif

// AETHER_BITCOPY copies bytes. AETHER_NO_UNROLL keeps the next loop rolled. AETHER_FP_BARRIER stops the host compiler
// from fusing or reassociating through a float or double variable. AETHER_ROLLED_ keeps a loop rolled on a GPU alone,
// where unrolling costs registers.
#ifdef __CUDA_ARCH__
#define AETHER_BITCOPY(dst, src, n) memcpy(dst, src, n)
#define AETHER_NO_UNROLL(...) _Pragma("unroll 1")
#define AETHER_ROLLED_ _Pragma("unroll 1")
#define AETHER_FP_BARRIER(x) ((void)0)
#else
#define AETHER_ROLLED_
#define AETHER_BITCOPY(dst, src, n) __builtin_memcpy(dst, src, n)
#ifdef __CUDACC__
#define AETHER_NO_UNROLL(...)
#else
#define AETHER_NO_UNROLL(...) _Pragma("GCC unroll 1")
#endif
#ifdef __x86_64__
#define AETHER_FP_BARRIER(x) __asm__("" : "+x"(x))
#else
#define AETHER_FP_BARRIER(x) __asm__("" : "+m"(x))
#endif
#endif
