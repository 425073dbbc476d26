// The one-shot call. builds.py includes one library's reader, and then this file.
#include "launch_list.h"

static Library library;

// Takes the two lists and the architecture's number. Returns None if every pair was launched, and
// otherwise how many were, and the driver's status.
static PyObject* copy_once(PyObject*, PyObject* const* arguments, intptr_t) try {
  PyObject *dsts = arguments[0], *srcs = arguments[1], *arch = arguments[2];
  const List list(dsts, srcs, library);
  const auto [launched, status] = list.is_ready ? launch_list(list, library, arch) : Outcome{0};
  for (u32 i = 0; i < launched; ++i) mark_written(PyList_GetItem(dsts, i));
  return launched == list.length ? Py_BuildValue("") : Py_BuildValue("ii", launched, status);
} catch (const PythonError&) {
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

// Takes destinations and sources. Returns a signature of their addresses and layouts, or
// None if one is not plain, and whether our kernel may copy them now.
static PyObject* describe(PyObject*, PyObject* const* arguments, intptr_t) try {
  Reader reader{library};
  bool is_fit = !is_intercepted();
  std::vector<int64_t> words;
  words.reserve(8 * (PyList_Size(arguments[0]) + PyList_Size(arguments[1])));
  for (const int side : {0, 1}) {
    for (intptr_t i = 0, length = PyList_Size(arguments[side]); i < length; ++i) {
      Array array;
      if (!reader.read(PyList_GetItem(arguments[side], i), array)) return Py_BuildValue("si", nullptr, 0);
      is_fit &= !array.is_recorded && !(side == 0 && array.is_frozen);
      for (const i64 word : {(i64)array.address, (i64)array.device, (i64)array.meaning, (i64)array.ndim})
        words.push_back(word);
      for (int axis = 0; axis < array.ndim; ++axis) {
        words.push_back(array.shape[axis]);
        words.push_back(array.strides[axis]);
      }
    }
  }
  const std::string_view signature = bytes_of(words);
  return Py_BuildValue("Ni", PyBytes_FromStringAndSize(signature.data(), signature.size()), is_fit);
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

// Returns the two as built-in functions, which are called far sooner than those of ctypes.
// `parts` has the fields of Library.
extern "C" __attribute__((visibility("default"))) PyObject* make_functions(PyObject* parts) {
  const auto part = [&](int index) { return PyTuple_GetItem(parts, index); };
  library = {part(0), part(1), part(2), part(3), part(4)};
  Py_IncRef(parts);
  static PyMethodDef definitions[] = {{"copy_once", (void*)copy_once, METH_FASTCALL, nullptr},
                                      {"describe", (void*)describe, METH_FASTCALL, nullptr}};
  return Py_BuildValue("NN", PyCFunction_NewEx(&definitions[0], nullptr, nullptr),
                       PyCFunction_NewEx(&definitions[1], nullptr, nullptr));
}
