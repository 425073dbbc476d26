// Records what a process asks of the GPU. CUDA's driver loads it from CUDA_INJECTION64_PATH.
// It writes PID.trace and each cubin to COPYHUNT_TRACE_FOLDER; tracer/records.py reads them.
#include <cxxabi.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "cupti_abi.h"

namespace {

constexpr size_t BUFFER_BYTES = 4 << 20;
constexpr long MAX_LINES = 1000000;
// Only calls with one of these in their names are recorded.
constexpr const char* NOTABLE[] = {"Launch", "Synchronize", "Memcpy",     "Memset",     "alloc",
                                   "Alloc",  "Free",        "ModuleLoad", "LibraryLoad", "Elapsed"};

void* library;
FILE* trace;
pid_t traced_process;
std::atomic<long> lines;
std::atomic<bool> has_launched;
std::atomic<uint32_t> last_correlation, module_count;
thread_local int depth;  // the runtime calls the driver, and only the outermost call counts
thread_local long long entered_at;

template <class... Arguments>
int call(const char* function, Arguments... arguments) {
  void* address = dlsym(library, function);
  return address ? reinterpret_cast<int (*)(Arguments...)>(address)(arguments...) : -1;
}

template <class... Values>
void write_line(const char* format, Values... values) {
  const long line = ++lines;
  if (line < MAX_LINES) fprintf(trace, format, values...);
  if (line == MAX_LINES) fprintf(trace, "error\tit calls CUDA too often: make it shorter\n");
}

long long nanoseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

std::string own_file(const std::string& ending) {
  return std::string(getenv("COPYHUNT_TRACE_FOLDER")) + "/" + std::to_string(getpid()) + ending;
}

// A template's name can take kilobytes, so each is written once.
size_t number_of_name(const char* symbol) {
  static auto& numbers = *new std::map<std::string, size_t>;  // must outlive the flush at exit
  static std::mutex lock;
  const std::lock_guard<std::mutex> held(lock);
  const auto [entry, is_new] = numbers.try_emplace(symbol, numbers.size());
  if (is_new) {
    const bool is_mangled = strncmp(symbol, "_Z", 2) == 0;
    char* name = is_mangled ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr;
    write_line("name\t%zu\t%s\t%s\n", entry->second, symbol, name ? name : symbol);
    free(name);
  }
  return entry->second;
}

void write_record(const void* record) {
  const int kind = *static_cast<const int32_t*>(record);
  if (kind == cupti::CONCURRENT_KERNEL) {
    const auto& k = *static_cast<const cupti::Kernel*>(record);
    write_line("kernel\t%u\t%lu\t%lu\t%u\t%zu\t%d,%d,%d\t%d,%d,%d\t%u\t%d\n", k.correlationId,
               k.start, k.end, k.streamId, number_of_name(k.name ? k.name : "?"), k.gridX, k.gridY,
               k.gridZ, k.blockX, k.blockY, k.blockZ, unsigned{k.registersPerThread},
               k.staticSharedMemory + k.dynamicSharedMemory);
  } else if (kind == cupti::COPY || kind == cupti::FILL) {
    const auto& t = *static_cast<const cupti::Transfer*>(record);
    write_line("transfer\t%u\t%lu\t%lu\t%u\t%d\t%lu\n", t.correlationId, t.start, t.end,
               t.streamId, kind == cupti::FILL ? -1 : t.copyKind, t.bytes);
  }
}

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(calloc(1, BUFFER_BYTES));
  *size = *buffer ? BUFFER_BYTES : 0;
  *most_records = 0;
}

void take_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t, size_t filled) {
  void* record = nullptr;
  while (call("cuptiActivityGetNextRecord", buffer, filled, &record) == 0) write_record(record);
  size_t dropped = 0;
  call("cuptiActivityGetNumDroppedRecords", context, stream, &dropped);
  if (dropped) write_line("error\tCUPTI dropped %zu records\n", dropped);
  free(buffer);
}

void save_module(const cupti::Module& module) {
  const uint32_t number = module_count++;
  FILE* file = fopen(own_file("-" + std::to_string(number) + ".cubin").c_str(), "wbe");
  if (!file) return;
  const bool is_whole = fwrite(module.pCubin, 1, module.cubinSize, file) == module.cubinSize;
  if (fclose(file) == 0 && is_whole) write_line("module\t%u\t%u\n", last_correlation.load(), number);
}

// Kernels of several modules can share a name. The handle tells them apart.
const void* launched_function(const cupti::Call& api) {
  const auto parameters = static_cast<const void* const*>(api.functionParams);
  if (strncmp(api.functionName, "cuLaunchKernel", 14) != 0) return nullptr;
  return parameters[strncmp(api.functionName, "cuLaunchKernelEx", 16) == 0 ? 1 : 0];
}

void on_call(const cupti::Call& api) {
  if (api.callbackSite == cupti::API_ENTER) {
    if (api.correlationId > last_correlation) last_correlation = api.correlationId;
    if (depth++ == 0) entered_at = nanoseconds();
    return;
  }
  if (depth == 0 || --depth > 0) return;  // at 0, it was entered before the tracer was loaded
  const auto is_in_name = [&](const char* word) { return strstr(api.functionName, word); };
  if (std::any_of(std::begin(NOTABLE), std::end(NOTABLE), is_in_name))
    write_line("call\t%u\t%lld\t%lld\t%s\t%p\n", api.correlationId, entered_at, nanoseconds(),
               api.functionName, launched_function(api));
  // Or a process that is killed could leave no sign of its launches, and pass for an idle one.
  if (strstr(api.functionName, "Launch") && !has_launched.exchange(true)) fflush(trace);
}

void on_event(void*, int domain, uint32_t event, const void* data) {
  if (getpid() != traced_process) return;
  if (domain != cupti::RESOURCE) return on_call(*static_cast<const cupti::Call*>(data));
  if (event == cupti::MODULE_LOADED)
    save_module(*static_cast<const cupti::Resource*>(data)->resourceDescriptor);
}

// PyTorch brings a CUPTI of its own, and a process must not have two.
void* open_cupti() {
  for (const char* name : {"libcupti.so.13", "libcupti.so.12"})
    if (void* loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return loaded;
  return dlopen(getenv("COPYHUNT_TRACE_CUPTI"), RTLD_LAZY);
}

int subscribe() {
  void* subscriber = nullptr;
  int error = call("cuptiSubscribe", &subscriber, on_event, static_cast<void*>(nullptr));
  for (int domain : {cupti::DRIVER_API, cupti::RUNTIME_API})
    if (!error) error = call("cuptiEnableDomain", 1, subscriber, domain);
  if (!error)
    error = call("cuptiEnableCallback", 1, subscriber, cupti::RESOURCE, cupti::MODULE_LOADED);
  if (!error) error = call("cuptiActivityRegisterCallbacks", give_buffer, take_buffer);
  for (int kind : {cupti::CONCURRENT_KERNEL, cupti::COPY, cupti::FILL})
    if (!error) error = call("cuptiActivityEnable", kind);
  return error;
}

}  // namespace

extern "C" void copyhunt_flush() {
  if (getpid() != traced_process) return;
  call("cuptiActivityFlushAll", cupti::FLUSH_FORCED);
  fprintf(trace, "flushed\n");
  fflush(trace);
}

// A call of the subject lies between a mark that names its case and a mark with an empty name.
extern "C" void copyhunt_mark(const char* name) {
  if (getpid() != traced_process) return;
  write_line("mark\t%u\t%lld\t%s\n", last_correlation.load(), nanoseconds(), name);
}

extern "C" int InitializeInjection() {
  if (trace || !(trace = fopen(own_file(".trace").c_str(), "we"))) return 1;
  if (!(library = open_cupti())) {
    write_line("error\t%s\n", dlerror());
  } else if (const int error = subscribe()) {
    const char* name = "an unknown error";
    call("cuptiGetResultString", error, &name);
    write_line("error\tCUPTI answered %s\n", name);
  } else {
    traced_process = getpid();
    atexit(copyhunt_flush);
  }
  fflush(trace);
  return 1;
}
