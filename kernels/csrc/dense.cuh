// Both arrays are one run of memory, in the same order.
#pragma once
#include "cast.cuh"

constexpr u32 VECTORS_PER_THREAD = 3;  // on an H200, 2 is slower for casts and 4 for copies

struct DenseTile {
  char* dst;
  const char* src;
  u32 count;
};

template <class Cast>
DEVICE DenseTile dense_tile(const Cast& cast, const Copy& copy, u32 number) {
  const u32 length = THREADS * VECTORS_PER_THREAD * 16 / larger(cast.src_size, cast.dst_size);
  const u64 start = number * length;
  return {copy.dst + start * cast.dst_size, copy.src + start * cast.src_size,
          smaller(length, copy.elements - (u32)start)};
}

// Neighbouring threads still touch neighbouring elements, so this costs little bandwidth.
template <class Cast>
DEVICE void copy_unaligned(const Cast& cast, const DenseTile& tile, u32 thread) {
  // Threads start a little before the tile, so that each warp stores to whole sectors.
  // That can take one more step than the vectors would.
  constexpr int BATCH = Cast::BATCH * VECTORS_PER_THREAD / 4 + 1, STEP = THREADS;
  const int skew = ((u32)(u64)tile.dst / cast.dst_size) % 32;
  NO_UNROLL
  for (int first = (int)thread - skew; first < (int)tile.count; first += BATCH * STEP) {
    const char* src = tile.src + first * (int)cast.src_size;
    char* dst = tile.dst + first * (int)cast.dst_size;
    const int left = tile.count - first;
    Cell held[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; ++k)
      if (k ? k * STEP < left : first >= 0) held[k] = LOAD(src + k * STEP * cast.src_size, cast.src_size);
    UNROLL
    for (int k = 0; k < BATCH; ++k)
      if (k ? k * STEP < left : first >= 0) STORE(dst + k * STEP * cast.dst_size, cast.dst_size, apply(cast, held[k]));
  }
}

template <u32 VECTORS, class Cast>
DEVICE void copy_vectors(const Cast& cast, const DenseTile& tile, u32 thread) {
  const u32 lanes = 16 / larger(cast.src_size, cast.dst_size);
  const u32 src_width = lanes * cast.src_size, dst_width = lanes * cast.dst_size;
  const bool aligned = ((u64)tile.src & (src_width - 1)) == 0 && ((u64)tile.dst & (dst_width - 1)) == 0;
  if (!aligned) return copy_unaligned(cast, tile, thread);

  const u32 vectors = tile.count / lanes;
  const u32 tail = vectors * lanes + thread;  // elements after the last whole vector: one a thread
  const char* src = tile.src + thread * src_width;
  char* dst = tile.dst + thread * dst_width;

  // Every load is issued before the first store, so that they wait for memory together.
  Cell held[VECTORS], held_tail;
  UNROLL
  for (u32 k = 0; k < VECTORS; ++k)
    if (thread + k * THREADS < vectors) held[k] = LOAD(src + k * THREADS * src_width, src_width);
  if (tail < tile.count) held_tail = LOAD(tile.src + tail * cast.src_size, cast.src_size);
  UNROLL
  for (u32 k = 0; k < VECTORS; ++k)
    if (thread + k * THREADS < vectors) STORE(dst + k * THREADS * dst_width, dst_width, apply(cast, held[k], lanes));
  if (tail < tile.count) STORE(tile.dst + tail * cast.dst_size, cast.dst_size, apply(cast, held_tail));
}
