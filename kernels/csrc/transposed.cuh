// The arrays' fastest axes differ. A tile is read along the source's and written along the
// destination's, through shared memory, so that both sides are coalesced.
//
// A row of the tile runs along the source's fastest axis, a column along the destination's.
// Tiles need not be square: a 3x3 convolution's weights go channels-last in tiles of 256 by 9.
#pragma once
#include "cast.cuh"

constexpr u32 STAGING_BYTES = 17 * 1024;

struct Transpose {
  u32 rows, columns;
  u32 pitch;  // odd, so that a column is spread over all the banks
  Axis down, across;
};

DEVICE Transpose transpose_of(const Tile& tile, const Axis* axes) {
  return {tile.count, tile.position, tile.position | 1, axes[0], axes[1]};
}

template <class Cast>
DEVICE void stage_rows(const Cast& cast, const Tile& tile, const Transpose& shape, char* staging, u32 thread) {
  const u32 slot = larger(4, cast.dst_size), step = THREADS / shape.columns;
  const u32 first_row = thread / shape.columns, column = thread % shape.columns;
  if (first_row >= step) return;
  const char* src = tile.src + first_row * shape.down.src_stride + column * shape.across.src_stride;
  const i64 src_step = step * shape.down.src_stride;
  u32 staged = (first_row * shape.pitch + column) * slot;
  NO_UNROLL
  for (u32 row = first_row; row < shape.rows; row += Cast::BATCH * step) {
    Cell held[Cast::BATCH];
    UNROLL
    for (u32 k = 0; k < Cast::BATCH; ++k, src += src_step)
      if (row + k * step < shape.rows) held[k] = LOAD(src, cast.src_size);
    UNROLL
    for (u32 k = 0; k < Cast::BATCH; ++k, staged += step * shape.pitch * slot)
      if (row + k * step < shape.rows) STORE(staging + staged, slot, apply(cast, held[k]));
  }
}

template <class Cast>
DEVICE void write_columns(const Cast& cast, const Tile& tile, const Transpose& shape, const char* staging, u32 thread) {
  const u32 slot = larger(4, cast.dst_size), step = THREADS / shape.rows;
  const u32 first_column = thread / shape.rows, row = thread % shape.rows;
  if (first_column >= step) return;
  char* dst = tile.dst + row * shape.down.dst_stride + first_column * shape.across.dst_stride;
  const i64 dst_step = step * shape.across.dst_stride;
  for (u32 column = first_column; column < shape.columns; column += step, dst += dst_step)
    STORE(dst, cast.dst_size, LOAD(staging + (row * shape.pitch + column) * slot, slot));
}
