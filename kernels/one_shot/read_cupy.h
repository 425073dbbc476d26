// Through the arrays' attributes, as CuPy has no C interface.
#include "array.h"

#define ATTRIBUTE(owner, name)                                       \
  [&] {                                                              \
    static PyObject* const text = PyUnicode_InternFromString(#name); \
    return Owned(PyObject_GetAttr(owner, text));                     \
  }()

#define INTEGER(owner, name) PyLong_AsLongLong(ATTRIBUTE(owner, name).object)

struct Dtype {
  PyObject* object;
  int64_t meaning, itemsize;
};

// A list has few dtypes, so the last ones are remembered, and kept alive to keep their addresses.
static Dtype read_dtype(PyObject* object) {
  static Dtype recent[4];
  static unsigned next;
  for (const Dtype& dtype : recent)
    if (dtype.object == object) return dtype;
  const Dtype dtype = {object, 2 * INTEGER(object, num) + INTEGER(object, isnative), INTEGER(object, itemsize)};
  Dtype& slot = recent[next++ % 4];
  PyObject* const replaced = slot.object;
  Py_IncRef(object);
  slot = dtype;
  Py_DecRef(replaced);
  return dtype;
}

static bool copy_tuple(const Owned& tuple, int64_t* values, int& length) {
  length = PyTuple_Size(tuple.object);
  if (length > MAX_AXES) return false;
  for (int i = 0; i < length; ++i) values[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple.object, i));
  return true;
}

static bool read_array(PyObject* object, Array& array) {
  const Owned memory = ATTRIBUTE(object, data);
  const Dtype dtype = read_dtype(ATTRIBUTE(object, dtype).object);
  array.address = (char*)INTEGER(memory.object, ptr);
  array.device = INTEGER(memory.object, device_id);
  array.meaning = dtype.meaning;
  array.itemsize = dtype.itemsize;
  // Asking for the strides takes three times as long as asking whether they follow from the shape.
  array.is_contiguous = INTEGER(object, _c_contiguous);
  array.shape = array.own_shape;
  array.strides = array.own_strides;
  if (!array.is_contiguous && !copy_tuple(ATTRIBUTE(object, strides), array.own_strides, array.ndim)) return false;
  if (!copy_tuple(ATTRIBUTE(object, shape), array.own_shape, array.ndim)) return false;
  if (PyErr_Occurred()) throw PythonError{};
  // Only an empty array may lack a device, which must not be taken for the host.
  return array.device != HOST || !array.address;
}

static void mark_written(PyObject*) {}
