// Up to 16 bytes in registers: one element of any dtype, or a vector of narrow ones.
#pragma once
#include "portable.cuh"

struct alignas(16) Cell {
  u64 low, high;
};

// Macros, so that a sanitizer names the line that computed the address and not a helper.
#define LOAD(address, width)                                    \
  ((width) == 16  ? *(const Cell*)(address)                     \
   : (width) == 8 ? Cell{*(const u64*)(address), 0}             \
   : (width) == 4 ? Cell{*(const u32*)(address), 0}             \
   : (width) == 2 ? Cell{*(const u16*)(address), 0}             \
                  : Cell{*(const u8*)(address), 0})

#define STORE(address, width, value)                            \
  do {                                                          \
    const Cell stored = (value);                                \
    if ((width) == 16) *(Cell*)(address) = stored;              \
    else if ((width) == 8) *(u64*)(address) = stored.low;       \
    else if ((width) == 4) *(u32*)(address) = (u32)stored.low;  \
    else if ((width) == 2) *(u16*)(address) = (u16)stored.low;  \
    else *(u8*)(address) = (u8)stored.low;                      \
  } while (false)

DEVICE u64 low_bytes(u64 bits, u32 count) { return bits & (~0ull >> (64 - 8 * count)); }

DEVICE Cell get_element(Cell cell, u32 index, u32 size) {
  if (size == 16) return cell;
  const u32 bit = 8 * index * size;
  return {low_bytes((bit < 64 ? cell.low : cell.high) >> (bit % 64), size), 0};
}

// The element's place in `cell` must still be zero.
DEVICE Cell with_element(Cell cell, u32 index, u32 size, Cell element) {
  if (size == 16) return element;
  const u32 bit = 8 * index * size;
  const u64 shifted = element.low << (bit % 64);
  return bit < 64 ? Cell{cell.low | shifted, cell.high} : Cell{cell.low, cell.high | shifted};
}
