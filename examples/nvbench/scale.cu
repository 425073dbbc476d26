// Multiplies a vector by a number, and times that with NVBench.
#include <nvbench/nvbench.cuh>

constexpr int THREADS = 256;

__global__ void scale(float* values, int count, float factor) {
  const int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < count) values[i] *= factor;
}

void scale_vector(nvbench::state& state) {
  const int count = static_cast<int>(state.get_int64("Elements"));
  float* values;
  NVBENCH_CUDA_CALL(cudaMalloc(&values, count * sizeof(float)));
  NVBENCH_CUDA_CALL(cudaMemset(values, 0, count * sizeof(float)));
  state.exec(nvbench::exec_tag::no_batch, [&](nvbench::launch& launch) {
    scale<<<(count + THREADS - 1) / THREADS, THREADS, 0, launch.get_stream()>>>(values, count, 2);
  });
  NVBENCH_CUDA_CALL(cudaFree(values));
}

NVBENCH_BENCH(scale_vector).add_int64_axis("Elements", {1'000'003, 16'000'003});
