// Lets the kernels build for a GPU, or for the host with the threads run one after another.
#pragma once

#ifdef __CUDACC__
#define DEVICE __device__ __forceinline__
#define DEVICE_CALL __device__ __noinline__
#define KERNEL(name, Argument, argument) \
  extern "C" __global__ void name(const __grid_constant__ Argument argument)
#else
#define DEVICE static inline
#define DEVICE_CALL static __attribute__((noinline))
static struct { int x; } blockIdx, blockDim, threadIdx;
#define KERNEL(name, Argument, argument)                                                    \
  static void name##_thread(const Argument&);                                               \
  extern "C" void name(int blocks, int threads, const Argument* given) {                    \
    blockDim.x = threads;                                                                   \
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)                                 \
      for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) name##_thread(*given);    \
  }                                                                                         \
  static void name##_thread(const Argument& argument)
#endif
