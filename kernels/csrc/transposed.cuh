// The arrays' fastest axes differ. A tile is read along the source's and written along the
// destination's, through shared memory, so that both sides are coalesced.
//
// A row of the tile runs along the source's fastest axis, a column along the destination's.
// Tiles need not be square: a matrix of 8 columns is cut into tiles of 256 by 8.
#pragma once
#include "cast.cuh"

constexpr u32 STAGING_BYTES = 20 * 1024;

// A tile's extents, read at run time.
template <class Cast>
struct AnyShape {
  u32 rows, columns;
  static constexpr bool IS_FULL = false;
  static constexpr u32 BATCH = larger(2, Cast::BATCH / 2);  // the bounds tests need registers too
};

// Nearly every tile of a large transpose. Its divisions and bounds tests fold away.
struct SquareShape {
  static constexpr u32 rows = 64, columns = 64, BATCH = 16;
  static constexpr bool IS_FULL = true;
};

struct TransposedTile {
  char* dst;
  const char* src;
  Axis down, across;
  u32 rows, columns;
  char* staging;
};

// Moves the tile along one axis, and leaves in `number` what the slower axes account for.
// Returns the tile's extent on that axis.
DEVICE u32 place_on(const Axis axis, TransposedTile& tile, u32& number) {
  const u32 outer = divide(number, axis), start = (number - outer * axis.steps) * tile_of(axis);
  tile.dst += start * axis.dst_stride;
  tile.src += start * axis.src_stride;
  number = outer;
  return smaller(tile_of(axis), axis.size - start);
}

// Tiles are numbered down first, so that neighbouring blocks write neighbouring memory.
DEVICE TransposedTile transposed_tile(const Copy& copy, const Axis* axes, u32 number, char* staging) {
  TransposedTile tile = {copy.dst, copy.src, axes[0], axes[1], 0, 0, staging};
  tile.rows = place_on(tile.down, tile, number);
  tile.columns = place_on(tile.across, tile, number);
  NO_UNROLL
  for (const Axis* outer = axes + 2; number; ++outer) place_on(*outer, tile, number);
  return tile;
}

// The pitch is odd, so that a column is spread over all the banks.
template <class Shape>
DEVICE u32 slot_of(const Shape& shape, u32 row, u32 column) {
  return row * (shape.columns | 1) + column;
}

template <class Cast, class Shape>
DEVICE void stage_rows(const Cast& cast, const Shape& shape, const TransposedTile& tile, u32 thread) {
  const u32 slot_size = larger(4, cast.dst_size), step = THREADS / shape.columns;
  const u32 first_row = thread / shape.columns, column = thread % shape.columns;
  if (!Shape::IS_FULL && first_row >= step) return;
  const char* src = tile.src + first_row * tile.down.src_stride + column * tile.across.src_stride;
  const i64 src_step = step * tile.down.src_stride;
  NO_UNROLL
  for (u32 passed = 0; passed < shape.rows; passed += Shape::BATCH * step) {
    const u32 row = first_row + passed;
    Cell held[Shape::BATCH];
    UNROLL
    for (u32 k = 0; k < Shape::BATCH; ++k, src += src_step)
      if (Shape::IS_FULL || row + k * step < shape.rows) held[k] = LOAD(src, cast.src_size);
    UNROLL
    for (u32 k = 0; k < Shape::BATCH; ++k) {
      char* slot = tile.staging + slot_of(shape, row + k * step, column) * slot_size;
      if (Shape::IS_FULL || row + k * step < shape.rows) STORE(slot, slot_size, apply(cast, held[k]));
    }
  }
}

template <class Cast, class Shape>
DEVICE void write_columns(const Cast& cast, const Shape& shape, const TransposedTile& tile, u32 thread) {
  const u32 slot_size = larger(4, cast.dst_size), step = THREADS / shape.rows;
  const u32 first_column = thread / shape.rows, row = thread % shape.rows;
  if (!Shape::IS_FULL && first_column >= step) return;
  char* dst = tile.dst + row * tile.down.dst_stride + first_column * tile.across.dst_stride;
  const i64 dst_step = step * tile.across.dst_stride;
  for (u32 passed = 0; passed < shape.columns; passed += step, dst += dst_step) {
    const char* slot = tile.staging + slot_of(shape, row, first_column + passed) * slot_size;
    if (Shape::IS_FULL || first_column + passed < shape.columns)
      STORE(dst, cast.dst_size, LOAD(slot, slot_size));
  }
}

template <class Cast, class Shape>
DEVICE void transpose(const Cast& cast, const Shape& shape, const TransposedTile& tile) {
  EACH_THREAD(thread) stage_rows(cast, shape, tile, thread);
  BARRIER();
  EACH_THREAD(thread) write_columns(cast, shape, tile, thread);
}

template <class Cast>
DEVICE void copy_transposed(const Cast& cast, const TransposedTile& tile) {
  if constexpr (Cast::BATCH == SquareShape::BATCH) {
    if (tile.rows == SquareShape::rows && tile.columns == SquareShape::columns)
      return transpose(cast, SquareShape{}, tile);
  }
  transpose(cast, AnyShape<Cast>{tile.rows, tile.columns}, tile);
}
