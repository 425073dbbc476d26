// The kernel. variant.py defines four macros before it includes this file:
//   SPECIALISED_BODIES(X)  X(number, route, source type, destination type) for each fixed cast
//   GENERAL_BODIES         1 if some copy needs the run-time dtype switch
//   RESIDENT_BLOCKS        blocks that must fit on one multiprocessor, which caps the registers
//   ARGUMENT_SLOTS         the size of the table of a one-shot call's GPU kernel, or 0 for a plan's
#include "dense.cuh"
#include "planes.cuh"
#include "strided.cuh"
#include "transposed.cuh"

template <Route route, class Cast>
DEVICE void copy_tile(const Cast& cast, const Copy& copy, const Axis* axes, u32 number, char* staging) {
  if constexpr (route == DENSE) {
    const DenseTile tile = dense_tile(cast, copy, number);
    EACH_THREAD(thread) copy_vectors<VECTORS_PER_THREAD>(cast, tile, thread);
  } else if constexpr (route == STRIDED) {
    const StridedTile tile = strided_tile(copy, number);
    EACH_THREAD(thread) copy_strided(cast, tile, axes, thread);
  } else if constexpr (route == TRANSPOSED) {
    copy_transposed(cast, transposed_tile(copy, axes, number, staging));
  } else {
    copy_planes(cast, copy, axes, number, staging);
  }
}

DEVICE void run_block(const Copy copy, const Axis* all_axes, u32 block) {
  alignas(16) SHARED char staging[STAGING_BYTES];  // dropped from kernels that never transpose
  const Axis* axes = all_axes + copy.first_axis;
  const u32 number = block - copy.first_block;
  ASSUME_GLOBAL(copy.dst);
  ASSUME_GLOBAL(copy.src);
  switch (copy.body) {
#define BODY(body, route, from, to) \
  case body: return copy_tile<route>(FixedCast<from, to>{}, copy, axes, number, staging);
    SPECIALISED_BODIES(BODY)
#if GENERAL_BODIES
    case DENSE: return copy_tile<DENSE>(cast_of(copy), copy, axes, number, staging);
    case STRIDED: return copy_tile<STRIDED>(cast_of(copy), copy, axes, number, staging);
    case TRANSPOSED: return copy_tile<TRANSPOSED>(cast_of(copy), copy, axes, number, staging);
    case TRANSPOSED_PLANES: return copy_tile<TRANSPOSED_PLANES>(cast_of(copy), copy, axes, number, staging);
#endif
    default: __builtin_unreachable();  // lets a kernel of one body skip the test
  }
}

// A binary search for the last copy that starts at or before the block. Each step may wait for
// memory, so it starts from narrow bounds: copies of equal sizes need no step.
template <u32 SLOTS>
DEVICE const Copy& copy_of_block(const ArgumentTable<SLOTS>& table, u32 block) {
  u32 first = block / table.most_blocks;
  const u32 end = smaller(table.copy_count, block / table.fewest_blocks + 1);
  NO_UNROLL
  for (u32 count = end - first; count > 1; count -= count / 2)
    if (table.copies[first + count / 2].first_block <= block) first += count / 2;
  return table.copies[first];
}

#ifndef __CUDACC__

extern "C" void foreach_copy(const Copy* copies, const Axis* axes, u64 blocks) {
  for (u32 block = 0; block < blocks; ++block) run_block(copies[block], axes, block);
}

extern "C" void foreach_copy_once(const LargestTable* table, u32 blocks) {
  for (u32 block = 0; block < blocks; ++block) run_block(copy_of_block(*table, block), table->axes, block);
}

#else

// The tighter caps were tuned on Hopper. Code for other GPUs needs more registers.
constexpr u32 MIN_BLOCKS = __CUDA_ARCH__ == 900 || RESIDENT_BLOCKS < 4 ? RESIDENT_BLOCKS : 4;

#if ARGUMENT_SLOTS

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
foreach_copy(const __grid_constant__ ArgumentTable<ARGUMENT_SLOTS> table) {
  run_block(copy_of_block(table, blockIdx.x), table.axes, blockIdx.x);
}

#else

// About as many blocks as a large GPU holds at once.
constexpr u32 PREFETCH_DISTANCE = 1024;

// The table's start once more. It comes with the launch, so a short list waits for no table.
struct FirstCopies {
  Copy copies[16];
};

// A plan's table repeats each copy for each of its blocks, so that no block has to search.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
foreach_copy(const Copy* __restrict__ copies, const Axis* __restrict__ axes,
             const __grid_constant__ FirstCopies first) {
  // A later block then finds its record in L2, and waits for DRAM once instead of twice.
  if (threadIdx.x == 0 && blockIdx.x + PREFETCH_DISTANCE < gridDim.x)
    asm volatile("prefetch.global.L2 [%0];" : : "l"(copies + blockIdx.x + PREFETCH_DISTANCE));
  Copy copy;
  if (blockIdx.x < sizeof first / sizeof copy) copy = first.copies[blockIdx.x];
  else copy = copies[blockIdx.x];
  run_block(copy, axes, blockIdx.x);
}

#endif
#endif
