// Stands in for libcuda.so.1, with the host's memory as the GPU's. tests/stand_ins.py sets it up.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

static int setting(const char* name, int index) {
  const char* list = getenv(name);
  while (list && index-- > 0) list = strchr(list, ',') + 1;
  return list ? atoi(list) : 0;
}

int cuInit(void) { return setting("STAND_IN_INIT_ERROR", 0); }
int cuDriverGetVersion(int* version) { *version = setting("STAND_IN_VERSION", 0); return 0; }
int cuDeviceGetCount(int* count) { *count = setting("STAND_IN_COUNT", 0); return 0; }
int cuDeviceGet(int* device, int index) { *device = index; return 0; }
int cuDeviceGetName(char* name) { strcpy(name, "Stand-in"); return 0; }
int cuDeviceTotalMem_v2(size_t* size) { *size = 1ull << 34; return 0; }

int cuGetErrorName(int code, const char** name) {
  *name = code == 803 ? "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" : NULL;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int capability = setting("STAND_IN_CAPABILITIES", device);
  if (attribute == 75) *value = capability / 10;
  if (attribute == 76) *value = capability % 10;
  static const int h100[] = {[16] = 132, [39] = 2048, [81] = 233472, [82] = 65536, [106] = 32, [111] = 1024};
  if (attribute <= 111 && h100[attribute]) *value = h100[attribute];
  if (attribute == 20) *value = getenv("STAND_IN_EXCLUSIVE_LOCK") ? 3 : 0;
  return 0;
}

// Slices of one GPU differ only in _v2.
int cuDeviceGetUuid(int* uuid, int device) {
  uuid[0] = setting("STAND_IN_SERIAL", 0) + (setting("STAND_IN_MIG", 0) ? 0 : device);
  return 0;
}

int cuDeviceGetUuid_v2(int* uuid, int device) {
  cuDeviceGetUuid(uuid, device);
  if (setting("STAND_IN_MIG", 0)) uuid[0] += device + 1;
  return 0;
}

int cuDevicePrimaryCtxRetain(void) {
  const char* lock = getenv("STAND_IN_EXCLUSIVE_LOCK");
  return lock && flock(open(lock, O_CREAT | O_RDWR, 0600), LOCK_EX | LOCK_NB) ? 46 : 0;
}

int cuGetExportTable(void) { return 801; }  // NVRTC calls this on any driver that it finds
int cuCtxSetCurrent(void) { return 0; }
int cuCtxSynchronize(void) { return 0; }
int cuModuleLoad(void) { return 0; }
int cuMemAlloc_v2(void** address, size_t size) { return posix_memalign(address, 512, size); }
int cuMemFree_v2(void* address) { free(address); return 0; }
int cuMemcpyHtoD_v2(void* dst, void* src, size_t size) { memmove(dst, src, size); return 0; }
int cuMemcpyDtoH_v2(void* dst, void* src, size_t size) { memmove(dst, src, size); return 0; }
int cuMemcpyDtoD_v2(void* dst, void* src, size_t size) { memmove(dst, src, size); return 0; }

int cuModuleGetFunction(char** kernel, void* module, const char* name) {
  *kernel = strdup(name);
  return 0;
}

// No kernel runs. Under the stand-in sanitizer, each one is reported as an over-read.
int cuLaunchKernel(const char* kernel) {
  const char* path = getenv("STAND_IN_SANITIZER_LOG");
  if (!path) return 0;
  FILE* log = fopen(path, "a");
  fprintf(log, "========= Invalid __global__ read of size 1 bytes\n");
  fprintf(log, "=========     at %s+0x10 in kernel.cu:1\n========= \n", kernel);
  return fclose(log);
}
