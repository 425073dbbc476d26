// The launch table, as table.py writes it. One block copies one tile.
#pragma once
#include "portable.cuh"

enum Route : u32 { DENSE, STRIDED, TRANSPOSED };

enum Flag : u32 {
  NEGATE = 1,
  CONJUGATE = 2,
  BYTEWISE = 4,  // elements are not aligned to their own size
};

// A dense tile needs no other record, so its block waits for memory once before it loads data.
struct alignas(16) Tile {
  char* dst;
  const char* src;
  u32 count;     // elements; for a transposed tile, elements along the destination's fastest axis
  u32 position;  // strided: index of its first element; transposed: elements along the other axis
  u32 first_axis;
  u8 body;  // a Route, run with AnyCast, or a higher number for a specialised body
  u8 src_type, dst_type, flags;
};

struct alignas(16) Axis {
  i64 dst_stride, src_stride;  // bytes
  u32 size;
  u32 multiplier, shift;  // replace the division by `size`
  u32 is_last;
};

static_assert(sizeof(Tile) == 32 && sizeof(Axis) == 32, "table.py relies on these sizes");
