// The squared norm of each row of a matrix, with one thread for each row.
#include "device.h"

struct Rows {
  float* out;
  const float* x;
  long long rows, cols;
};

KERNEL(squared_norms, Rows, matrix) {
  const long long row = (long long)blockIdx.x * blockDim.x + threadIdx.x, cols = matrix.cols;
  if (row >= matrix.rows) return;
  const float* x = matrix.x + row * cols;
  double total = 0;
  for (long long i = 0; i < cols; ++i) total += x[i] * x[i];
  matrix.out[row] = (float)total;
}
