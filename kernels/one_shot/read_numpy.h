// The structures are those of NumPy 2's ABI.
#include "array.h"

struct NumpyDtype : PyObject {
  PyObject* scalar_type;
  char kind, letter, byte_order, unused;
  int number;
  uint64_t flags;
  intptr_t itemsize;
};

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
  array.meaning = (int64_t)numpy.dtype->number * 512 + numpy.dtype->byte_order * 2 + is_writable;
  array.itemsize = numpy.dtype->itemsize;
  array.is_contiguous = numpy.flags & C_CONTIGUOUS;
  array.ndim = numpy.ndim;
  array.shape = numpy.shape;
  array.strides = numpy.strides;
  return true;
}

static void mark_written(PyObject*) {}
