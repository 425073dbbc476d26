// The little of CUPTI's interface that the tracer uses. Its own headers need much of a CUDA
// toolkit, which a runner may lack. Later versions of a record only add fields at its end.
// tests/runners/tracing/test_tracer.py tries this against the headers of CUPTI 12 and 13.
#pragma once
#include <cstddef>
#include <cstdint>

namespace cupti {

constexpr int COPY = 1, FILL = 2, CONCURRENT_KERNEL = 10;     // kinds of record
constexpr int DRIVER_API = 1, RUNTIME_API = 2, RESOURCE = 3;  // domains of callbacks
constexpr int MODULE_LOADED = 6, API_ENTER = 0, FLUSH_FORCED = 1;

struct Kernel {
  int32_t kind;
  uint8_t cacheConfig, sharedMemoryConfig;
  uint16_t registersPerThread;
  int32_t partitionedGlobalCacheRequested, partitionedGlobalCacheExecuted;
  uint64_t start, end, completed;
  uint32_t deviceId, contextId, streamId;
  int32_t gridX, gridY, gridZ, blockX, blockY, blockZ, staticSharedMemory, dynamicSharedMemory;
  uint32_t localMemoryPerThread, localMemoryTotal, correlationId;
  int64_t gridId;
  const char* name;
};

// A memcpy or a memset.
struct Transfer {
  int32_t kind;
  uint8_t copyKind, unused[3];
  uint64_t bytes, start, end;
  uint32_t deviceId, contextId, streamId, correlationId;
};

struct Call {
  int32_t callbackSite;
  const char* functionName;
  const void* functionParams;
  void* functionReturnValue;
  const char* symbolName;
  void* context;
  uint32_t contextUid;
  uint64_t* correlationData;
  uint32_t correlationId;
};

struct Module {
  uint32_t moduleId;
  size_t cubinSize;
  const char* pCubin;
};

struct Resource {
  void *context, *resourceHandle;
  const Module* resourceDescriptor;
};

}  // namespace cupti
