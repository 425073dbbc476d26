// Stands in for libcupti. It is built on CUPTI's real headers, with KERNEL and COPY defined as their
// newest records, so the tracer reads what a real one would hand it.
#include <cupti_activity.h>

#include <cstdlib>
#include <vector>

namespace {
union Record {
  KERNEL kernel;
  COPY copy;
};
CUpti_CallbackFunc callback;
CUpti_BuffersCallbackRequestFunc request;
CUpti_BuffersCallbackCompleteFunc complete;
std::vector<Record>& records = *new std::vector<Record>;
bool has_domain[CUPTI_CB_DOMAIN_SIZE], has_modules;
uint64_t kinds;
uint32_t correlation;

void cross(CUpti_CallbackDomain domain, CUpti_ApiCallbackSite site, const char* name, void* first) {
  CUpti_CallbackData data{};
  data.callbackSite = site, data.functionName = name, data.functionParams = &first;
  data.correlationId = correlation;
  if (has_domain[domain]) callback(nullptr, domain, 1, &data);
}
}  // namespace

extern "C" {
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc function, void*) {
  callback = function;
  return getenv("STAND_IN_PROFILER") ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}
CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  return *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED", CUPTI_SUCCESS;
}
CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain) {
  return has_domain[domain] = on, CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  has_modules = domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_LOADED;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed) {
  return request = requested, complete = completed, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return kinds |= 1 << kind, CUPTI_SUCCESS; }
CUptiResult cuptiActivityFlushAll(uint32_t) {
  uint8_t* buffer;
  size_t size, most;
  request(&buffer, &size, &most);
  memcpy(buffer, records.data(), records.size() * sizeof(Record));
  complete(nullptr, 0, buffer, size, records.size() * sizeof(Record));
  return records.clear(), CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t filled, CUpti_Activity** record) {
  uint8_t* next = *record ? (uint8_t*)*record + sizeof(Record) : buffer;
  *record = (CUpti_Activity*)next;
  return next < buffer + filled ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

// With no function's handle it is a call to the runtime, which calls the driver in turn.
void call(const char* name, void* function) {
  ++correlation;
  if (!function) cross(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_API_ENTER, name, nullptr);
  for (auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT})
    cross(CUPTI_CB_DOMAIN_DRIVER_API, site, function ? name : "cuCtxSynchronize", function);
  if (!function) cross(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_API_EXIT, name, nullptr);
}

void load(const char* cubin, int size) {
  call("cudaLibraryLoadData", nullptr);
  CUpti_ModuleResourceData module{0, size_t(size), cubin};
  CUpti_ResourceData data{};
  data.resourceDescriptor = &module;
  if (has_modules) callback(nullptr, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &data);
}

void launch(const char* symbol, int function, int blocks, int nanoseconds) {
  call(function ? "cuLaunchKernel" : "cudaLaunchKernel", (char*)nullptr + function);
  KERNEL k{};
  k.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, k.name = strdup(symbol);
  k.correlationId = correlation, k.start = 1000, k.end = 1000 + nanoseconds, k.streamId = 7;
  k.gridX = blocks, k.gridY = 2, k.gridZ = 1, k.blockX = 32, k.blockY = 4, k.blockZ = 2;
  k.registersPerThread = 40, k.staticSharedMemory = 100, k.dynamicSharedMemory = 28;
  if (kinds >> k.kind & 1) records.emplace_back().kernel = k;
}

void copy_to_host(int bytes, int nanoseconds) {
  call("cudaMemcpy", nullptr);
  COPY c{};
  c.kind = CUPTI_ACTIVITY_KIND_MEMCPY, c.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  c.correlationId = correlation, c.start = 1000, c.end = 1000 + nanoseconds, c.bytes = bytes;
  if (kinds >> c.kind & 1) records.emplace_back().copy = c;
}
}
