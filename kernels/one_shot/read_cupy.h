// CuPy has no C interface, and its attributes cost more than all the rest of the call. So this
// reads its objects' fields, at the offsets that builds.py has found in the installed version.
#include "array.h"
#include "numpy_dtype.h"

template <class Field>
static Field field_of(const void* object, int offset) {
  return *(const Field*)((const char*)object + offset);
}

struct Vector {
  const int64_t *begin, *end;
};

static bool read_array(PyObject* object, Array& array) {
  const auto memory = field_of<PyObject*>(object, DATA_OFFSET);
  const auto dtype = field_of<NumpyDtype*>(object, DTYPE_OFFSET);
  const auto shape = field_of<Vector>(object, SHAPE_OFFSET);
  if (memory == &_Py_NoneStruct) return false;  // it was never initialised
  array.address = field_of<char*>(memory, POINTER_OFFSET);
  array.device = field_of<int>(memory, DEVICE_OFFSET);
  array.meaning = meaning_of(*dtype);
  array.itemsize = dtype->itemsize;
  array.ndim = shape.end - shape.begin;
  array.shape = shape.begin;
  array.strides = field_of<Vector>(object, STRIDES_OFFSET).begin;
  array.is_contiguous = true;
  int64_t step = array.itemsize;
  for (int axis = array.ndim; axis-- > 0; step *= array.shape[axis])
    array.is_contiguous &= array.shape[axis] == 1 || array.strides[axis] == step;
  // Only an empty array may lack a device, which must not be taken for the host.
  return array.device != HOST || !array.address;
}

static const void* array_record(PyObject* object) { return field_of<Vector>(object, SHAPE_OFFSET).begin; }

static const void* memory_record(PyObject* object) { return field_of<void*>(object, DATA_OFFSET); }

static bool is_intercepted() { return false; }

static void mark_written(PyObject*) {}
