// Reads a list of tensors through DLPack's C exchange API, several times faster than Python can.
// The few declarations below are stable ABI, so no Python or DLPack header is needed.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct PyObject;

struct DLTensor {
  char* data;
  int64_t device;  // type and index
  int32_t ndim;
  uint8_t type_code, bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

constexpr uint8_t COMPLEX_CODE = 5;

extern "C" {

intptr_t PyList_Size(PyObject*);
PyObject* PyList_GetItem(PyObject*, intptr_t);
PyObject* PyBytes_FromStringAndSize(const char*, intptr_t);
PyObject* PyErr_NoMemory();

// Returns bytes that differ whenever a tensor's place, dtype, shape or strides do.
// The first is non-zero if any tensor is complex.
PyObject* describe_tensors(PyObject* list, int (*read_tensor)(PyObject*, DLTensor*)) {
  size_t used = 1, capacity = 0;
  char* bytes = nullptr;
  bool any_complex = false;
  for (intptr_t i = 0; i < PyList_Size(list); ++i) {
    DLTensor tensor;
    if (read_tensor(PyList_GetItem(list, i), &tensor) != 0) return free(bytes), nullptr;
    any_complex |= tensor.type_code == COMPLEX_CODE;
    const int64_t head[] = {(int64_t)(tensor.data + tensor.byte_offset), tensor.device,
                            tensor.ndim << 16 | tensor.type_code << 8 | tensor.bits};
    const size_t axes = tensor.ndim * sizeof(int64_t), needed = used + sizeof head + 2 * axes;
    if (needed > capacity) {
      char* grown = (char*)realloc(bytes, capacity = 2 * needed + 4096);
      if (!grown) return free(bytes), PyErr_NoMemory();
      bytes = grown;
    }
    memcpy(bytes + used, head, sizeof head);
    if (axes) {
      memcpy(bytes + used + sizeof head, tensor.shape, axes);
      memcpy(bytes + used + sizeof head + axes, tensor.strides, axes);
    }
    used = needed;
  }
  if (!bytes) return PyBytes_FromStringAndSize("", 1);
  bytes[0] = any_complex;
  PyObject* result = PyBytes_FromStringAndSize(bytes, used);
  free(bytes);
  return result;
}
}
