// The one-shot call. builds.py includes one library's reader, and then this file.
#include "launch_list.h"

static Library library;

// Takes the two lists and the architecture's number. Returns None if every pair was launched, and
// otherwise how many were, the driver's status, and the list's signature or None.
static PyObject* copy_once(PyObject*, PyObject* const* arguments, intptr_t) try {
  PyObject *dsts = arguments[0], *srcs = arguments[1], *arch = arguments[2];
  const List list(dsts, srcs, library);
  if (!list.is_readable) return Py_BuildValue("iis", 0, 0, nullptr);
  const auto [launched, status] = list.is_for_planner ? Outcome{0} : launch_list(list, library, arch);
  for (u32 i = 0; i < launched; ++i) mark_written(PyList_GetItem(dsts, i));
  if (launched == list.length) return Py_BuildValue("");
  const std::string_view signature = bytes_of(list.signature.data(), list.signature.size());
  return Py_BuildValue("iiN", launched, status, PyBytes_FromStringAndSize(signature.data(), signature.size()));
} catch (const PythonError&) {
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

// Returns copy_once as a built-in function, which is called far sooner than one of ctypes.
// `parts` has the fields of Library.
extern "C" __attribute__((visibility("default"))) PyObject* make_copy_once(PyObject* parts) {
  const auto part = [&](int index) { return PyTuple_GetItem(parts, index); };
  library = {part(0), part(1), part(2), part(3), part(4)};
  Py_IncRef(parts);
  static PyMethodDef definition = {"copy_once", (void*)copy_once, METH_FASTCALL, nullptr};
  return PyCFunction_NewEx(&definition, nullptr, nullptr);
}
