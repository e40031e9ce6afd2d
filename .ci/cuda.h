// What nvcc declares by itself, as far as the kernels use it, so that clang-tidy can read them without a toolkit.
#pragma once

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __launch_bounds__(threads) __attribute__((launch_bounds(threads)))

#include <__clang_cuda_builtin_vars.h>

__device__ void* memcpy(void* to, const void* from, unsigned long bytes);
template <class T> __device__ T min(T a, T b);
template <class T> __device__ T max(T a, T b);
template <class T> __device__ T atomicAdd(T* address, T term);
template <class T> __device__ T atomicCAS(T* address, T expected, T wanted);
template <class T> __device__ T __shfl_xor_sync(unsigned members, T value, int bits);
__device__ unsigned __ballot_sync(unsigned members, int vote);
__device__ void __syncwarp();
__device__ double rint(double x);
__device__ double fabs(double x);
__device__ unsigned __umulhi(unsigned a, unsigned b);
__device__ int __popc(unsigned bits);
__device__ int __ffs(unsigned bits);
__device__ __attribute__((const)) bool __isGlobal(const void* address);
__device__ unsigned long __cvta_generic_to_shared(const void* address);
__device__ void* __cvta_shared_to_generic(unsigned long address);
