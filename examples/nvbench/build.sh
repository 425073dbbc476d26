#!/bin/sh
# NVBench's headers and library come from NVIDIA's wheel: pip install cuda-bench
set -e
cuda=$(nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
package=$(python3 -c 'import importlib.util as u; print(u.find_spec("cuda.bench").submodule_search_locations[0])')
nvbench=$package/cu$cuda/nvbench
nvcc -std=c++17 -O2 -arch=native -I "$nvbench/include" scale.cu -o scale \
  -L "$nvbench/lib" -lnvbench_main -lnvbench -lcuda -Xlinker -rpath,"$nvbench/lib"
