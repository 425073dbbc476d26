// The kernel. variant.py defines three macros before it includes this file:
//   SPECIALISED_BODIES(X)  X(number, route, source type, destination type) for each fixed cast
//   GENERAL_BODIES         1 if some tile needs the run-time dtype switch
//   RESIDENT_BLOCKS        blocks that must fit on one multiprocessor, which caps the registers
#include "dense.cuh"
#include "strided.cuh"
#include "transposed.cuh"

template <Route route, class Cast>
DEVICE void copy_tile(const Cast& cast, const Tile& tile, const Axis* axes, char* staging) {
  if constexpr (route == DENSE) {
    EACH_THREAD(thread) copy_vectors(cast, tile, thread);
  } else if constexpr (route == STRIDED) {
    EACH_THREAD(thread) copy_strided(cast, tile, axes, thread);
  } else {
    copy_transposed(cast, tile, {axes[0], axes[1], staging});
  }
}

DEVICE void run_block(const Tile tile, const Axis* all_axes) {
  alignas(16) SHARED char staging[STAGING_BYTES];  // dropped from kernels that never transpose
  const Axis* axes = all_axes + tile.first_axis;
  ASSUME_GLOBAL(tile.dst);
  ASSUME_GLOBAL(tile.src);
  switch (tile.body) {
#define BODY(number, route, from, to) \
  case number: return copy_tile<route>(FixedCast<from, to>{}, tile, axes, staging);
    SPECIALISED_BODIES(BODY)
#if GENERAL_BODIES
    case DENSE: return copy_tile<DENSE>(cast_of(tile), tile, axes, staging);
    case STRIDED: return copy_tile<STRIDED>(cast_of(tile), tile, axes, staging);
    case TRANSPOSED: return copy_tile<TRANSPOSED>(cast_of(tile), tile, axes, staging);
#endif
    default: __builtin_unreachable();  // lets a kernel of one body skip the test
  }
}

#ifdef __CUDACC__

// About as many blocks as a large GPU holds at once.
constexpr u32 PREFETCH_DISTANCE = 1024;

// The tighter caps were tuned on Hopper. Code for other GPUs needs more registers.
constexpr u32 MIN_BLOCKS = __CUDA_ARCH__ == 900 || RESIDENT_BLOCKS < 4 ? RESIDENT_BLOCKS : 4;

// A copy of the table's start. It comes with the launch, so a short list waits for no table.
struct FirstTiles {
  Tile tiles[16];
};

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
foreach_copy(const Tile* __restrict__ tiles, const Axis* __restrict__ axes,
             const __grid_constant__ FirstTiles first) {
  // A later block then finds its tile in L2, and waits for DRAM once instead of twice.
  if (threadIdx.x == 0 && blockIdx.x + PREFETCH_DISTANCE < gridDim.x)
    asm volatile("prefetch.global.L2 [%0];" : : "l"(tiles + blockIdx.x + PREFETCH_DISTANCE));
  Tile tile;
  if (blockIdx.x < sizeof first / sizeof tile) tile = first.tiles[blockIdx.x];
  else tile = tiles[blockIdx.x];
  run_block(tile, axes);
}

#else

extern "C" void foreach_copy(const Tile* tiles, const Axis* axes, u64 blocks) {
  for (u64 block = 0; block < blocks; ++block) run_block(tiles[block], axes);
}

#endif
