// The table of a fused launch. Each block copies one chunk of one pair.
#pragma once
#include "types.h"

constexpr int MAX_PAIRS = 64, MAX_BLOCKS = 320, CHUNK = 65536, BLOCK = 512, PER_THREAD = 4;

struct Table {
  char* dst[MAX_PAIRS];
  const char* src[MAX_PAIRS];
  long long count[MAX_PAIRS];
  int chunk_of_block[MAX_BLOCKS];
  unsigned char pair_of_block[MAX_BLOCKS];
  int dst_type, src_type;
};

template <class Dst, class Src>
struct Chunk {
  Dst* dst;
  const Src* src;
  int count;
};

template <class Dst, class Src>
DEVICE Chunk<Dst, Src> chunk_of(const Table& table) {
  const int pair = table.pair_of_block[blockIdx.x];
  const long long start = (long long)table.chunk_of_block[blockIdx.x] * CHUNK;
  const long long left = table.count[pair] - start;
  const int count = left < CHUNK ? left : CHUNK;
  return {(Dst*)table.dst[pair] + start, (const Src*)table.src[pair] + start, count};
}
