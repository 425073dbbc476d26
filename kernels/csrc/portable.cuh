// All that differs between the GPU build (NVRTC) and the host build (any C++17 compiler).
// No CUDA header is included, so NVRTC alone is enough and compiling stays quick.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

constexpr u32 THREADS = 256;

#ifdef __CUDACC__

#define DEVICE __device__ __forceinline__
#define DEVICE_CALL __device__ __noinline__
#define FOLDED
#define SHARED __shared__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define EACH_THREAD(thread) if (const u32 thread = threadIdx.x; true)
#define BARRIER() __syncthreads()
// A pointer read from a table could be in any address space, which costs a slower instruction.
#define ASSUME_GLOBAL(pointer) __builtin_assume(__isGlobal(pointer))

#else

#define DEVICE static inline
#define DEVICE_CALL static __attribute__((noinline))
#define FOLDED __attribute__((flatten))  // inline the callees, so that constant dtypes fold
#define SHARED
#define UNROLL
#define NO_UNROLL
// Each thread runs to the end of its phase before the next starts, so a barrier has nothing to do.
#define EACH_THREAD(thread) for (u32 thread = 0; thread < THREADS; ++thread)
#define BARRIER()
#define ASSUME_GLOBAL(pointer)

#endif

template <class To, class From>
DEVICE To bit_cast(From from) {
  union {
    From from;
    To to;
  } both = {from};
  return both.to;
}

DEVICE constexpr u32 larger(u32 a, u32 b) { return a > b ? a : b; }
DEVICE constexpr u32 smaller(u32 a, u32 b) { return a < b ? a : b; }
