// The records that describe a launch, as table.py writes them.
#pragma once
#include "portable.cuh"

enum Route : u32 { DENSE, STRIDED, TRANSPOSED, TRANSPOSED_PLANES };

enum Flag : u32 {
  NEGATE = 1,
  CONJUGATE = 2,
  BYTEWISE = 4,  // elements are not aligned to their own size
};

constexpr u64 MAX_ELEMENTS = 1ull << 31;

// A pair, or a part of one that has MAX_ELEMENTS or more. Each of its blocks copies one tile.
struct alignas(16) Copy {
  char* dst;
  const char* src;
  u32 elements;
  u32 first_block;
  u32 first_axis;  // a dense copy has no axes
  u8 body;         // a Route, run with AnyCast, or a higher number for a specialised body
  u8 src_type, dst_type, flags;
};

struct alignas(16) Axis {
  i64 dst_stride, src_stride;  // bytes from one element to the next
  u32 size;                    // elements
  u32 steps;                   // tiles, each of which is often one element
  u32 multiplier;              // with the shift, it replaces the division by `steps`
  u32 packed;  // one word, because ptxas 13.0 loses the upper half of two 16-bit fields on sm_90
};

DEVICE u32 shift_of(const Axis& axis) { return axis.packed & 0xFF; }
DEVICE bool is_last(const Axis& axis) { return axis.packed & 0x100; }
DEVICE u32 tile_of(const Axis& axis) { return axis.packed >> 16; }

static_assert(sizeof(Copy) == 32 && sizeof(Axis) == 32, "table.py relies on these sizes");

// Exact below MAX_ELEMENTS.
DEVICE u32 divide(u32 index, const Axis& axis) {
  return ((u32)((u64)index * axis.multiplier >> 32) + index) >> shift_of(axis);
}

// The table of a one-shot launch, which travels as the kernel's argument and so needs no upload.
// A kernel takes only as many slots as it was compiled for.
template <u32 SLOTS>
struct ArgumentTable {
  u32 copy_count;
  u32 fewest_blocks, most_blocks;  // that one copy has
  union {  // the copies fill it from the start, and their axes from the end
    Copy copies[SLOTS];
    Axis axes[SLOTS];
  };
};

constexpr u32 MOST_SLOTS = 1023;
using LargestTable = ArgumentTable<MOST_SLOTS>;

static_assert(sizeof(ArgumentTable<127>) <= 4096, "a kernel takes no more before CUDA 12.1");
static_assert(sizeof(LargestTable) <= 32764, "no kernel takes more");
