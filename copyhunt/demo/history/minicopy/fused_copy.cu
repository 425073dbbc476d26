// Copies a list of one dtype in one launch.
#include "chunks.h"

template <int Size>
struct alignas(Size > 8 ? 8 : Size) Bytes {
  char bytes[Size];
};

template <class T>
DEVICE void copy_chunk(const Table& table) {
  const auto [dst, src, count] = chunk_of<T, T>(table);
  for (int i = threadIdx.x; i < count; i += BLOCK) dst[i] = src[i];
}

KERNEL(fused_copy, Table, table) {
  switch (size_of(table.src_type)) {
    case 1: return copy_chunk<Bytes<1>>(table);
    case 2: return copy_chunk<Bytes<2>>(table);
    case 4: return copy_chunk<Bytes<4>>(table);
    case 8: return copy_chunk<Bytes<8>>(table);
    default: return copy_chunk<Bytes<16>>(table);
  }
}
