// The one-shot call. native.py includes one library's reader, and then this file.
#include "launch_list.h"

// Returns None if every pair was launched. Otherwise it returns how many were, the driver's
// status, and the list's signature or None.
extern "C" PyObject* copy_once(PyObject* dsts, PyObject* srcs, PyObject* arch, PyObject* library) try {
  PyObject* const classes = PyTuple_GetItem(library, 0);
  PyObject* const ask_recipe = PyTuple_GetItem(library, 1);
  PyObject* const ask_launcher = PyTuple_GetItem(library, 2);

  const List list(dsts, srcs, classes, ask_recipe);
  if (!list.is_readable) return Py_BuildValue("iis", 0, 0, nullptr);
  const auto [launched, status] = list.is_for_planner ? Outcome{0} : launch_list(list, ask_launcher, arch);
  for (u32 i = 0; i < launched; ++i) mark_written(PyList_GetItem(dsts, i));
  if (launched == list.length) return Py_BuildValue("");
  const std::string_view signature = bytes_of(list.signature.data(), list.signature.size());
  return Py_BuildValue("iiN", launched, status, PyBytes_FromStringAndSize(signature.data(), signature.size()));
} catch (const PythonError&) {
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}
