// The structure is that of NumPy 2's ABI.
#include "array.h"
#include "numpy_dtype.h"

struct NumpyArray : PyObject {
  char* data;
  int ndim;
  int64_t *shape, *strides;
  PyObject* base;
  NumpyDtype* dtype;
  int flags;
};

static bool read_array(PyObject* object, Array& array) {
  constexpr int C_CONTIGUOUS = 0x1, WRITEABLE = 0x400, WARNS_ON_WRITE = 1 << 31;
  const NumpyArray& numpy = *(NumpyArray*)object;
  const bool is_writable = (numpy.flags & (WRITEABLE | WARNS_ON_WRITE)) == WRITEABLE;
  array.address = numpy.data;
  array.device = HOST;
  array.meaning = 2 * meaning_of(*numpy.dtype) + is_writable;
  array.itemsize = numpy.dtype->itemsize;
  array.is_contiguous = numpy.flags & C_CONTIGUOUS;
  array.ndim = numpy.ndim;
  array.shape = numpy.shape;
  array.strides = numpy.strides;
  return true;
}

static const void* array_record(PyObject* object) { return ((NumpyArray*)object)->shape; }

static const void* memory_record(PyObject* object) { return object; }

static bool is_intercepted() { return false; }

static void mark_written(PyObject*) {}
