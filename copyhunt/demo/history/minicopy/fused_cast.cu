// Casts between floating-point types in one launch.
#include "chunks.h"

template <class T>
struct alignas(sizeof(T) * PER_THREAD) Vector {
  T element[PER_THREAD];
};

template <class T>
DEVICE bool is_aligned(const T* pointer) {
  return (unsigned long long)pointer % sizeof(Vector<T>) == 0;
}

template <class Dst, class Src>
DEVICE void cast_chunk(const Table& table) {
  const auto [dst, src, count] = chunk_of<Dst, Src>(table);
  if (count % PER_THREAD == 0 && is_aligned(dst) && is_aligned(src)) {
    for (int i = threadIdx.x; i < count / PER_THREAD; i += BLOCK) {
      const Vector<Src> loaded = ((const Vector<Src>*)src)[i];
      Vector<Dst> result;
      for (int k = 0; k < PER_THREAD; ++k) write(result.element[k], read(loaded.element[k]));
      ((Vector<Dst>*)dst)[i] = result;
    }
    return;
  }
  for (int start = 0; start < count; start += BLOCK * PER_THREAD) {
    const int base = start + threadIdx.x;
    Src held[PER_THREAD];
    // Volatile, so that all four loads are issued before the first store.
    for (int k = 0; k < PER_THREAD; ++k)
      held[k].bits = ((const volatile Src*)src)[base + k * BLOCK].bits;
    for (int k = 0; k < PER_THREAD; ++k)
      if (base + k * BLOCK < count) write(dst[base + k * BLOCK], read(held[k]));
  }
}

template <class Dst>
DEVICE void cast_to(const Table& table) {
  switch (table.src_type) {
    case FLOAT16: return cast_chunk<Dst, Half>(table);
    case BFLOAT16: return cast_chunk<Dst, Brain>(table);
    case FLOAT32: return cast_chunk<Dst, Single>(table);
    default: return cast_chunk<Dst, Double>(table);
  }
}

KERNEL(fused_cast, Table, table) {
  switch (table.dst_type) {
    case FLOAT16: return cast_to<Half>(table);
    case BFLOAT16: return cast_to<Brain>(table);
    case FLOAT32: return cast_to<Single>(table);
    default: return cast_to<Double>(table);
  }
}
