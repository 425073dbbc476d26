// Describes a list of arrays as bytes that differ whenever an array's address, device, dtype, shape
// or strides do. Python would take several times as long, mostly to make objects and collect them.
// The declarations below are stable ABI, so no Python or DLPack header is needed.
#include <stdint.h>
#include <stdlib.h>

struct PyObject;

extern "C" {
intptr_t PyList_Size(PyObject*);
PyObject* PyList_GetItem(PyObject*, intptr_t);
intptr_t PyTuple_Size(PyObject*);
PyObject* PyTuple_GetItem(PyObject*, intptr_t);
PyObject* PyObject_GetAttr(PyObject*, PyObject*);
PyObject* PyUnicode_InternFromString(const char*);
long long PyLong_AsLongLong(PyObject*);
PyObject* PyBytes_FromStringAndSize(const char*, intptr_t);
PyObject* PyErr_Occurred();
PyObject* PyErr_NoMemory();
void Py_DecRef(PyObject*);
}

namespace {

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

struct Description {
  int64_t* words = nullptr;
  size_t used = 0, capacity = 0;

  ~Description() { free(words); }

  void add(int64_t word) {
    if (used == capacity) {
      void* grown = realloc(words, (2 * capacity + 512) * sizeof word);
      if (!grown) return (void)PyErr_NoMemory();
      words = (int64_t*)grown, capacity = 2 * capacity + 512;
    }
    words[used++] = word;
  }

  void add_all(PyObject* tuple) {
    const intptr_t length = tuple ? PyTuple_Size(tuple) : 0;
    add(length);
    for (intptr_t i = 0; i < length; ++i) add(PyLong_AsLongLong(PyTuple_GetItem(tuple, i)));
  }

  PyObject* finish() {
    if (PyErr_Occurred()) return nullptr;
    return PyBytes_FromStringAndSize((const char*)words, used * sizeof *words);
  }
};

// After a failure `value` is null and Python's error is set, which `finish` then reports.
struct Attribute {
  PyObject* value;

  Attribute(PyObject* owner, PyObject* name) : value(owner ? PyObject_GetAttr(owner, name) : nullptr) {}
  ~Attribute() { Py_DecRef(value); }
  int64_t integer() const { return value ? PyLong_AsLongLong(value) : 0; }
};

}  // namespace

// Through DLPack's C exchange API. The last word is non-zero if any tensor is complex.
extern "C" PyObject* describe_tensors(PyObject* list, int (*read_tensor)(PyObject*, DLTensor*)) {
  Description description;
  bool any_complex = false;
  for (intptr_t i = 0; i < PyList_Size(list); ++i) {
    DLTensor tensor;
    if (read_tensor(PyList_GetItem(list, i), &tensor) != 0) return nullptr;
    any_complex |= tensor.type_code == COMPLEX_CODE;
    description.add((int64_t)(tensor.data + tensor.byte_offset));
    description.add(tensor.device);
    description.add(tensor.ndim << 16 | tensor.type_code << 8 | tensor.bits);
    for (int axis = 0; axis < tensor.ndim; ++axis) {
      description.add(tensor.shape[axis]);
      description.add(tensor.strides[axis]);
    }
  }
  description.add(any_complex ? -1 : 0);
  return description.finish();
}

// Through their attributes, as CuPy has no exchange API.
extern "C" PyObject* describe_cupy_arrays(PyObject* list) {
#define NAME(name) static PyObject* name = nullptr; if (!name) name = PyUnicode_InternFromString(#name);
  NAME(data) NAME(ptr) NAME(device_id) NAME(dtype) NAME(num) NAME(isnative)
  NAME(shape) NAME(strides) NAME(_c_contiguous)
  Description description;
  PyObject* previous_type = nullptr;
  int64_t type_number = 0;
  for (intptr_t i = 0; i < PyList_Size(list) && !PyErr_Occurred(); ++i) {
    PyObject* array = PyList_GetItem(list, i);
    const Attribute memory(array, data), type(array, dtype);
    if (type.value != previous_type) {
      type_number = 2 * Attribute(type.value, num).integer() + Attribute(type.value, isnative).integer();
      previous_type = type.value;
    }
    description.add(type_number);
    description.add(Attribute(memory.value, ptr).integer());
    description.add(Attribute(memory.value, device_id).integer());
    description.add_all(Attribute(array, shape).value);
    // Asking for the strides takes three times as long as asking whether they follow from the shape.
    if (Attribute(array, _c_contiguous).integer()) description.add(-1);
    else description.add_all(Attribute(array, strides).value);
  }
  return description.finish();
}
