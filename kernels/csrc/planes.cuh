// A run of small matrices, each transposed in its own place, as when a convolution's weights go
// channels-last. A tile holds whole planes, so it is one run of memory on both sides.
#pragma once
#include "dense.cuh"

constexpr u32 PLANE_VECTORS_PER_THREAD = 5;

// Its axes are the destination's fastest, the source's fastest, and the one from plane to plane.
template <class Cast>
DEVICE void copy_planes(const Cast& cast, const Copy& copy, const Axis* axes, u32 number, char* staging) {
  const Axis down = axes[0], across = axes[1], outer = axes[2];
  const u32 rows = down.size, columns = across.size, first_plane = number * tile_of(outer);
  const u32 count = rows * columns * smaller(tile_of(outer), outer.size - first_plane);
  const DenseTile staged = {staging, copy.src + first_plane * outer.src_stride, count};
  EACH_THREAD(thread) copy_vectors<PLANE_VECTORS_PER_THREAD>(cast, staged, thread);
  BARRIER();

  // The planner sends only an odd number of columns here, which spreads a column over the banks.
  char* const dst = copy.dst + first_plane * outer.dst_stride;
  EACH_THREAD(thread) {
    for (u32 index = thread; index < count; index += THREADS) {
      const u32 line = divide(index, down), row = index - line * rows;
      const u32 plane = divide(line, across), column = line - plane * columns;
      const u32 slot = (plane * rows + row) * columns + column;
      STORE(dst + index * cast.dst_size, cast.dst_size, LOAD(staging + slot * cast.dst_size, cast.dst_size));
    }
  }
}
