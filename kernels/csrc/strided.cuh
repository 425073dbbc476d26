// Any layout: each element's address is worked out from its index.
#pragma once
#include "cast.cuh"

constexpr u32 STRIDED_BATCH = 3;  // each takes seven registers
constexpr u32 STRIDED_TILE = 3 * STRIDED_BATCH * THREADS;

struct StridedTile {
  char* dst;  // of the whole copy
  const char* src;
  u32 position, count;  // the index of its first element, and how many it has
};

DEVICE StridedTile strided_tile(const Copy& copy, u32 number) {
  const u32 position = number * STRIDED_TILE;
  return {copy.dst, copy.src, position, smaller(STRIDED_TILE, copy.elements - position)};
}

template <class Cast>
DEVICE void copy_bytewise(const Cast& cast, char* dst, const char* src) {
  Cell element = {0, 0};
  NO_UNROLL
  for (u32 i = 0; i < cast.src_size; ++i) element = with_element(element, i, 1, LOAD(src + i, 1));
  element = apply(cast, element);
  NO_UNROLL
  for (u32 i = 0; i < cast.dst_size; ++i) STORE(dst + i, 1, get_element(element, i, 1));
}

template <class Cast>
DEVICE void copy_strided(const Cast& cast, const StridedTile& tile, const Axis* axes, u32 thread) {
  NO_UNROLL
  for (u32 first = thread; first < tile.count; first += STRIDED_BATCH * THREADS) {
    const u32 left = tile.count - first;
    u32 index[STRIDED_BATCH];
    i64 dst_offset[STRIDED_BATCH] = {}, src_offset[STRIDED_BATCH] = {};
    UNROLL
    for (u32 k = 0; k < STRIDED_BATCH; ++k) index[k] = tile.position + first + k * THREADS;
    NO_UNROLL
    for (const Axis* next = axes;; ++next) {
      const Axis axis = *next;
      UNROLL
      for (u32 k = 0; k < STRIDED_BATCH; ++k) {
        const u32 outer = divide(index[k], axis), coordinate = index[k] - outer * axis.steps;
        dst_offset[k] += coordinate * axis.dst_stride;
        src_offset[k] += coordinate * axis.src_stride;
        index[k] = outer;
      }
      if (is_last(axis)) break;
    }

    if (cast.flags & BYTEWISE) {
      UNROLL
      for (u32 k = 0; k < STRIDED_BATCH; ++k)
        if (k * THREADS < left) copy_bytewise(cast, tile.dst + dst_offset[k], tile.src + src_offset[k]);
      continue;
    }
    Cell held[STRIDED_BATCH];
    UNROLL
    for (u32 k = 0; k < STRIDED_BATCH; ++k)
      if (k * THREADS < left) held[k] = LOAD(tile.src + src_offset[k], cast.src_size);
    UNROLL
    for (u32 k = 0; k < STRIDED_BATCH; ++k)
      if (k * THREADS < left) STORE(tile.dst + dst_offset[k], cast.dst_size, apply(cast, held[k]));
  }
}
