// Each kernel takes (out, x, count), where count is a multiple of 2^16.
#define KERNEL extern "C" __global__ void

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL scale(float* out, const float* x, int count) {
  const int i = thread_index();
  const float4 v = ((const float4*)x)[i];
  ((float4*)out)[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
}

KERNEL __launch_bounds__(256, 1) center(float* out, const float* x, int count) {
  const int stride = count / 64;
  float held[64], total = 0;
#pragma unroll
  for (int k = 0; k < 64; ++k) total += held[k] = x[thread_index() + k * stride];
#pragma unroll
  for (int k = 0; k < 64; ++k) out[thread_index() + k * stride] = held[k] - total / 64;
}

KERNEL reverse(float* out, const float* x, int count) {
  __shared__ float tile[128];
  tile[threadIdx.x] = x[thread_index()];
  __syncthreads();
  out[thread_index()] = tile[127 - threadIdx.x];
}

KERNEL damp(float* out, const float* x, int count) {
  float value = x[thread_index()];
  for (int k = 0; k < 16; ++k) value = value * 0.9f + 0.1f;
  out[thread_index()] = value;
}

KERNEL negate(float* out, const float* x, int count) { out[thread_index()] = -x[thread_index()]; }

KERNEL square(float* out, const float* x, int count) {
  out[thread_index()] = x[thread_index()] * x[thread_index()];
}

// These two take x for a square of 2048 by 2048.
KERNEL transpose(float* out, const float* x, int count) {
  __shared__ float square[32][33];
  const int lane = threadIdx.x % 32, top = blockIdx.x / 64 * 32, left = blockIdx.x % 64 * 32;
  for (int row = threadIdx.x / 32; row < 32; row += 8)
    square[row][lane] = x[(top + row) * 2048 + left + lane];
  __syncthreads();
  for (int row = threadIdx.x / 32; row < 32; row += 8)
    out[(left + row) * 2048 + top + lane] = square[lane][row];
}

KERNEL increment(float* out, const float* x, int count) {
  const int row = thread_index() / 2048, column = thread_index() % 2048;
  out[row * 2048 + column] = x[row * 2048 + column] + 1;
}

KERNEL settle(float* out, const float* x, int count) {
  const float target = x[thread_index()];
  float value = 0;
#pragma unroll 1
  for (int step = 0; step < 24; ++step) value = (value + target) / 2;
  out[thread_index()] = value;
}

KERNEL approach(float* out, const float* x, int count) {
  const float goal = x[thread_index()];
  const int steps = thread_index() / 32 % 32 == 0 ? 400 : 24;
  float value = 0;
#pragma unroll 1
  for (int k = 0; k < steps; ++k) value = (value + goal) / 2;
  out[thread_index()] = value;
}
