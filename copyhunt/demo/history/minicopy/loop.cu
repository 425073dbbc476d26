// Copies one pair, choosing the cast at run time for every element.
#include "types.h"

struct Pair {
  char* dst;
  const char* src;
  long long count;
  int dst_type, src_type;
};

struct Value {
  double real, imaginary;
  long long integer;
  float single;  // rounded once from the source, as the narrow floats need
};

DEVICE Value of_integer(long long x) { return {(double)x, 0, x, (float)x}; }
DEVICE Value of_parts(double real, double imaginary = 0) {
  return {real, imaginary, (long long)real, (float)real};
}

DEVICE_CALL Value load(const char* src, int type, long long i) {
  switch (type) {
    case BOOL: return of_integer(src[i] != 0);
    case INT32: return of_integer(((const int*)src)[i]);
    case INT64: return of_integer(((const long long*)src)[i]);
    case FLOAT16: return of_parts(read(((const Half*)src)[i]));
    case BFLOAT16: return of_parts(read(((const Brain*)src)[i]));
    case FLOAT32: return of_parts(((const float*)src)[i]);
    case FLOAT64: return of_parts(((const double*)src)[i]);
    case COMPLEX64: return of_parts(((const float*)src)[2 * i], ((const float*)src)[2 * i + 1]);
    default: return of_parts(((const double*)src)[2 * i], ((const double*)src)[2 * i + 1]);
  }
}

DEVICE_CALL void store(char* dst, int type, long long i, const Value& x) {
  switch (type) {
    case BOOL: dst[i] = x.real != 0 || x.imaginary != 0; break;
    case INT32: ((int*)dst)[i] = (int)x.integer; break;
    case INT64: ((long long*)dst)[i] = x.integer; break;
    case FLOAT16: write(((Half*)dst)[i], x.single); break;
    case BFLOAT16: write(((Brain*)dst)[i], x.single); break;
    case FLOAT32: ((float*)dst)[i] = x.single; break;
    case FLOAT64: ((double*)dst)[i] = x.real; break;
    case COMPLEX64: ((float*)dst)[2 * i] = x.single, ((float*)dst)[2 * i + 1] = x.imaginary; break;
    default: ((double*)dst)[2 * i] = x.real, ((double*)dst)[2 * i + 1] = x.imaginary;
  }
}

KERNEL(copy_pair, Pair, pair) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pair.count) return;
  if (pair.dst_type == pair.src_type) {  // byte by byte, which keeps the payload of a NaN
    const int size = size_of(pair.src_type);
    for (int k = 0; k < size; ++k) pair.dst[i * size + k] = pair.src[i * size + k];
    return;
  }
  Value value = load(pair.src, pair.src_type, i);
  store(pair.dst, pair.dst_type, i, value);
}
