// Times the step that its argument names. Like most benchmarks, it repeats it for a set time.
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

constexpr int COUNT = 1 << 23, THREADS = 256;

__global__ void fill(float* values) { values[blockIdx.x * THREADS + threadIdx.x] = threadIdx.x; }

template <int Terms>
__global__ void decay(float* values) {
  float& value = values[blockIdx.x * THREADS + threadIdx.x];
  float total = value;
  for (int k = 0; k < Terms; ++k) total = total * 0.9f + 0.3f;
  value = total;
}

__global__ void halve(float* values) { values[blockIdx.x * THREADS + threadIdx.x] *= 0.5f; }

void run(const std::string& step, float* values) {
  if (step == "decay") decay<16><<<COUNT / THREADS, THREADS>>>(values);
  if (step == "halve") halve<<<COUNT / THREADS, THREADS>>>(values);
  if (step == "chain") {
    for (int k = 0; k < 8; ++k) {
      halve<<<1024, THREADS>>>(values);
    }
  }
}

int main(int, char** arguments) {
  float* values;
  cudaMalloc(&values, COUNT * sizeof(float));
  fill<<<COUNT / THREADS, THREADS>>>(values);
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  run(arguments[1], values);
  std::vector<float> milliseconds;
  for (float total = 0; total < 10 || milliseconds.size() < 10; total += milliseconds.back()) {
    cudaEventRecord(start);
    run(arguments[1], values);
    cudaEventRecord(stop);
    if (cudaEventSynchronize(stop) != cudaSuccess) return 1;
    cudaEventElapsedTime(&milliseconds.emplace_back(), start, stop);
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  printf("name,time_ms\nstep,%f\n", milliseconds[milliseconds.size() / 2]);
}
